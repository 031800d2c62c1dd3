; Every compute construct has `default(present)`, so that a missing mapping is an abort and not a silent copy.

((directive
  name: [(parallel) (parallel_loop) (serial) (serial_loop) (kernels) (kernels_loop)] @finding
  !default)
  (#set! message "`{finding}` has no `default(present)`"))

((directive default: (clause argument: (_) @kind) @finding)
  (#not-eq? @kind "present")
  (#set! message "`{finding}` is not `default(present)`"))
