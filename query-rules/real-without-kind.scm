; A real literal with no kind has single precision, whatever it is multiplied by.

((number_literal !kind) @finding
  (#match? @finding "^[0-9]*[.e][^dq]*$")
  (#set! message "`{finding}` has single precision")
  (#set! help "write `{finding}_wp`")
  (#set! region "parallel serial kernels routine"))
