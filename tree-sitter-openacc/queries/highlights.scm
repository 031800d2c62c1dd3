[(sentinel) (continuation)] @keyword.directive
(comment) @comment

(directive name: (_) @keyword.directive)
(end_directive name: (_) @keyword.directive)
(clause_name) @keyword
[(modifier) (label)] @keyword.modifier

(identifier) @variable
(type_member) @variable.member
(keyword_argument name: (_) @variable.parameter)
(common_block name: (_) @module)

(number_literal) @number
(boolean_literal) @boolean
(string_literal) @string

(_ operator: _ @operator)
[(assumed_size) "%" "="] @operator
["(" ")" "[" "]" "(/" "/)"] @punctuation.bracket
["," ":" "::"] @punctuation.delimiter

; A word that is not OpenACC keeps the colour of a comment, so that a slip shows.
(unknown_name) @comment
