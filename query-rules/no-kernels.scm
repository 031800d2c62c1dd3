; A `kernels` construct leaves it to each compiler which loops run in parallel.

((directive name: [(kernels) (kernels_loop)] @finding)
  (#set! message "`kernels` is not used in this code")
  (#set! help "write `parallel`, with a `loop` directive on each loop"))
