; The parts of one OpenACC directive, in the grammar of tree-sitter-openacc.
; src/syntax/directive/parts.rs reads these captures in the order of the text.

(directive name: (_) @name)
(end_directive name: (_) @name)

; The list of `cache` or `wait`, or the name on `routine`.
(arguments) @arguments

(clause) @clause

(directive "," @comma)
(end_directive "," @comma)
