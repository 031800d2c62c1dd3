; Every kernel and every update goes on queue 1, so that none waits for the host and none overtakes another.

((directive
  name: [(parallel) (parallel_loop) (serial) (serial_loop) (kernels) (kernels_loop) (update)] @finding
  !async)
  (#set! message "`{finding}` is on no queue")
  (#set! help "add `async(1)`"))

((clause name: (_) @name) @finding
  (#eq? @name "async")
  (#not-match? @finding "^async *[(] *1 *[)]$")
  (#set! message "`{finding}` is not queue 1"))
