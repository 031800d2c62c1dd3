; Each counted loop whose whole body is one more, as `collapse` and `tile` need. In the grammar of tree-sitter-fortran.

(do_loop
  (do_statement (loop_control_expression . (identifier) @outer))
  .
  (comment)*
  .
  (do_loop (do_statement (loop_control_expression . (identifier) @inner)))
  .
  (comment)*
  .
  [(end_do_loop_statement) (end_do_label_loop_statement)])
