;; extends

; For editors: has tree-sitter-openacc read the lines that tree-sitter-fortran takes for comments.
; They are combined, since a directive can go on over several.
((comment) @injection.content
  (#match? @injection.content "^![$][aA][cC][cC]([^a-zA-Z_]|$)")
  (#set! injection.language "openacc")
  (#set! injection.combined))
