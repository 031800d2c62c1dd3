; The parts of the statements that `syntax` hands to tree-sitter-fortran.
; src/syntax/grammar.rs reads the captures of one statement in source order.

; Storage that several names or units share.
(common_statement (variable_group (name) @common.block))
(common_statement (variable_group [(identifier) (sized_declarator)] @common.member))
(common_statement [(identifier) (sized_declarator)] @common.member)
(equivalence_set) @equivalence
(equivalence_set [(identifier) (call_expression)] @overlaid)

(namelist_statement (variable_group (name) @namelist.group))
(namelist_statement (variable_group (identifier) @namelist.member))

(implicit_statement [(intrinsic_type) (derived_type)] @implicit.type)
(implicit_range) @implicit.letters

; DO CONCURRENT and FORALL.
[(concurrent_control) (triplet_spec)] @counter
(concurrent_mask) @mask
(forall_statement [(logical_expression) (relational_expression)] @mask)
(concurrent_locality) @locality

; Computed and assigned GO TO, and arithmetic IF.
(keyword_statement (statement_label_reference) @label)
(arithmetic_if_statement (statement_label_reference) @label)
(keyword_statement [(identifier) (call_expression) (math_expression) (parenthesized_expression)] @selector)
(arithmetic_if_statement (parenthesized_expression) @selector)
