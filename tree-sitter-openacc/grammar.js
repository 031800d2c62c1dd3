/**
 * @file OpenACC's directives in Fortran.
 *
 * The grammar gives a directive its structure, and is lenient about the rest: any word can name a directive or a
 * clause, and any clause can have any list. acclint's table says which are valid, and so can word the errors.
 * A test in src/syntax/directive/tests.rs holds the words below to that table.
 *
 * The nodes of expressions have the names that tree-sitter-fortran gives them.
 */

const CONSTRUCTS = [
  "parallel", "serial", "kernels", "parallel loop", "serial loop", "kernels loop", "data", "host_data", "loop",
  "atomic",
];
const STANDALONE = ["enter data", "exit data", "cache", "declare", "init", "shutdown", "set", "update", "routine"];

/** Each is also a field of `directive`, so that a query can ask for a clause, or for its absence, by name. */
const CLAUSES = [
  "copy", "copyin", "copyout", "create", "no_create", "present", "deviceptr", "attach", "detach", "delete",
  "device_resident", "link", "use_device", "host", "device", "private", "firstprivate", "reduction", "default", "if",
  "self", "if_present", "finalize", "async", "wait", "num_gangs", "num_workers", "vector_length", "device_type",
  "device_num", "default_async", "collapse", "tile", "gang", "worker", "vector", "seq", "independent", "auto", "bind",
  "nohost", "read", "write", "update", "capture",
];

/** @type {Record<string, string[]>} */
const ALIASES = {
  copy: ["pcopy", "present_or_copy"],
  copyin: ["pcopyin", "present_or_copyin"],
  copyout: ["pcopyout", "present_or_copyout"],
  create: ["pcreate", "present_or_create"],
  device_type: ["dtype"],
};

/** In their lists, a word before a colon labels one argument. In the others, it modifies them all. */
const LABELLED = ["gang", "worker", "vector", "wait"];
const MODIFIERS = ["readonly", "zero", "always", "alwaysin", "alwaysout", "capture", "force"];

const PRECEDENCE = {
  defined: 1, equivalence: 2, or: 3, and: 4, not: 5, relation: 6, concatenation: 7, sum: 8, product: 9, power: 10,
  definedUnary: 11, suffix: 12,
};

/** @param {string} word */
const anyCase = (word) => word.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);

/** @param {string} word */
const keyword = (word) => new RegExp(anyCase(word));

/** @param {string} word */
const dotted = (word) => alias(new RegExp(`\\.${anyCase(word)}\\.`), `.${word}.`);

/** @param {string} name */
const nodeName = (name) => name.replace(" ", "_");

/** @param {RuleOrLiteral[]} rules */
const anyOf = (rules) => (rules.length === 1 ? rules[0] : choice(...rules));

/** @param {RuleOrLiteral} item */
const commaSeparated = (item) => seq(item, repeat(seq(",", item)));

/**
 * Each way to write the words of a name, between which blanks are optional.
 * @param {string[]} words
 * @returns {string[][]}
 */
function spacings([first, ...rest]) {
  if (rest.length === 0) return [[first]];
  return spacings(rest).flatMap(([next, ...later]) => [[first, next, ...later], [first + next, ...later]]);
}

/** @param {string[]} words */
const phrase = (words) => (words.length === 1 ? keyword(words[0]) : seq(...words.map(keyword)));

/** @param {string} name */
const spaced = (name) => anyOf(spacings(name.split(" ")).map(phrase));

/**
 * What stands between a clause's parentheses. A comma too many or too few is for the reader of the tree to report.
 * @param {GrammarSymbols<string>} $
 * @param {RuleOrLiteral} argument
 */
const items = ($, argument) => repeat(choice(field("argument", argument), ",", ":", $.unexpected));

/**
 * @param {GrammarSymbols<string>} $
 * @param {string} name
 */
function clause($, name) {
  const spellings = [name, ...(ALIASES[name] ?? [])].map((word) => alias(keyword(word), $.clause_name));
  const list = name === "reduction" ? $._reduction_list : LABELLED.includes(name) ? $._labelled_list : $._list;
  return seq(field("name", anyOf(spellings)), optional(list));
}

/**
 * @param {GrammarSymbols<string>} $
 * @param {number} precedence
 * @param {RuleOrLiteral[]} operators
 */
function binary($, precedence, ...operators) {
  const operation = seq(
    field("left", $._expression),
    field("operator", anyOf(operators)),
    field("right", $._expression),
  );
  return precedence === PRECEDENCE.power ? prec.right(precedence, operation) : prec.left(precedence, operation);
}

/**
 * @param {GrammarSymbols<string>} $
 * @param {number} precedence
 * @param {RuleOrLiteral[]} operators
 */
const unary = ($, precedence, ...operators) =>
  prec.left(precedence, seq(field("operator", anyOf(operators)), field("argument", $._expression)));

const SENTINEL = `!\\$${anyCase("acc")}`;
// An editor joins the comments that it injects with no line break, so a comment ends where the next begins.
const COMMENT = "!([^$!\\n][^!\\n]*)?";

export default grammar({
  name: "openacc",

  word: ($) => $.identifier,
  extras: ($) => [/\s/, $.continuation, $.comment],
  inline: ($) => [$._name, $._modifier],
  // Only the colon tells `copy(always, capture: a)` from `copy(always, capture)`.
  conflicts: ($) => [[$._modifiers, $._reference]],

  rules: {
    // acclint gives one directive with no sentinel, and an editor the lines as they are written.
    source_file: ($) => seq(optional($._line), repeat(seq($.sentinel, optional($._line)))),
    _line: ($) => choice($.directive, $.end_directive),

    sentinel: () => new RegExp(SENTINEL),
    continuation: () => new RegExp(`&(\\s*(${COMMENT}\\s*)*${SENTINEL}(\\s*&)?)?|${SENTINEL}[ \\t]*&`),
    comment: () => new RegExp(COMMENT),

    directive: ($) => {
      const names = [...CONSTRUCTS, ...STANDALONE].map((name) => $[nodeName(name)]);
      const words = [$.identifier, ...["end", "enter", "exit"].map(keyword)];
      const unknown = words.map((word) => alias(word, $.unknown_name));
      return seq(
        choice(
          seq(field("name", choice(...names, ...unknown)), optional(alias($._list, $.arguments))),
          seq(field("name", $.wait), optional(alias($._labelled_list, $.arguments))),
        ),
        repeat($._clause),
      );
    },

    end_directive: ($) => {
      const names = CONSTRUCTS.map(nodeName).map((name) => alias($[`_end_${name}`], $[name]));
      return seq(field("name", choice(...names)), optional(alias($._list, $.arguments)), repeat($._clause));
    },

    ...Object.fromEntries([...CONSTRUCTS, ...STANDALONE, "wait"].map((name) => [nodeName(name), () => spaced(name)])),
    ...Object.fromEntries(CONSTRUCTS.map((name) => [`_end_${nodeName(name)}`, () => spaced(`end ${name}`)])),

    _clause: ($) => choice(",", $.clause, ...CLAUSES.map((name) => field(name, alias($[`_${name}_clause`], $.clause)))),
    clause: ($) => seq(field("name", alias($.identifier, $.unknown_name)), optional($._list)),
    ...Object.fromEntries(
      CLAUSES.map((name) => [`_${name}_clause`, (/** @type {GrammarSymbols<string>} */ $) => clause($, name)]),
    ),

    _list: ($) => seq("(", optional($._modifiers), items($, $._argument), ")"),
    _modifiers: ($) => {
      const last = field("modifier", choice($._modifier, alias($.identifier, $.modifier)));
      return prec.dynamic(1, seq(repeat(seq(field("modifier", $._modifier), ",")), last, ":"));
    },
    _modifier: ($) => choice(...MODIFIERS.map((word) => alias(keyword(word), $.modifier))),

    _labelled_list: ($) => seq("(", items($, choice($._argument, $.labelled_argument)), ")"),
    labelled_argument: ($) =>
      prec(1, seq(field("label", alias($.identifier, $.label)), ":", field("value", $._argument))),

    _reduction_list: ($) => {
      const named = prec(1, seq(field("operator", alias($.identifier, $.reduction_operator)), ":"));
      return seq("(", optional(choice(field("operator", $.reduction_operator), named)), items($, $._argument), ")");
    },
    reduction_operator: () => token(prec(1, /[-+*/|^<>=]+|\.[a-zA-Z]+\./)),

    _argument: ($) => prec(-1, choice($._expression, $.assumed_size, $.common_block)),
    common_block: ($) => seq("/", field("name", $._name), "/"),
    unexpected: () => /[.;=^]/,

    _expression: ($) =>
      choice(
        prec(-1, $._reference),
        $.number_literal,
        $.boolean_literal,
        $.string_literal,
        $.complex_literal,
        $.array_literal,
        $.implied_do_loop_expression,
        $.parenthesized_expression,
        $.unary_expression,
        $.math_expression,
        $.concatenation_expression,
        $.relational_expression,
        $.logical_expression,
      ),

    _reference: ($) => choice($._name, $.call_expression, $.derived_type_member_expression, $.coarray_expression),
    _name: ($) => choice($.identifier, ...MODIFIERS.map((word) => alias(keyword(word), $.identifier))),
    call_expression: ($) => prec(PRECEDENCE.suffix, seq($._reference, $.argument_list)),
    derived_type_member_expression: ($) => seq($._reference, "%", alias($.identifier, $.type_member)),
    coarray_expression: ($) => prec(PRECEDENCE.suffix, seq($._reference, $.coarray_index)),
    coarray_index: ($) => seq("[", commaSeparated($._subscript), "]"),
    argument_list: ($) => seq("(", optional(commaSeparated(choice($._subscript, $.keyword_argument))), ")"),
    _subscript: ($) => choice($._expression, $.extent_specifier, $.assumed_size),
    keyword_argument: ($) => seq(field("name", $._name), "=", field("value", $._expression)),
    extent_specifier: ($) =>
      seq(
        optional(field("lower", $._expression)),
        ":",
        optional(field("upper", choice($._expression, $.assumed_size))),
        optional(seq(":", optional(field("stride", $._expression)))),
      ),
    assumed_size: () => "*",

    parenthesized_expression: ($) => seq("(", $._expression, ")"),
    complex_literal: ($) => seq("(", $._expression, ",", $._expression, ")"),
    implied_do_loop_expression: ($) => seq("(", $._expression, ",", $._implied_items, ")"),
    _implied_items: ($) => choice($.loop_control_expression, seq($._expression, ",", $._implied_items)),
    loop_control_expression: ($) => seq($._name, "=", commaSeparated($._expression)),
    array_literal: ($) => choice(seq("[", $._values, "]"), seq("(/", $._values, "/)")),
    _values: ($) => seq(optional(seq(field("type", $._reference), "::")), commaSeparated($._expression)),

    unary_expression: ($) =>
      choice(unary($, PRECEDENCE.sum, "+", "-"), unary($, PRECEDENCE.definedUnary, $.user_defined_operator)),
    math_expression: ($) =>
      choice(
        binary($, PRECEDENCE.sum, "+", "-"),
        binary($, PRECEDENCE.product, "*", "/"),
        binary($, PRECEDENCE.power, "**"),
        binary($, PRECEDENCE.defined, $.user_defined_operator),
      ),
    concatenation_expression: ($) => binary($, PRECEDENCE.concatenation, "//"),
    relational_expression: ($) => {
      const words = ["eq", "ne", "lt", "le", "gt", "ge"].map(dotted);
      return binary($, PRECEDENCE.relation, "==", "/=", "<", "<=", ">", ">=", ...words);
    },
    logical_expression: ($) =>
      choice(
        unary($, PRECEDENCE.not, dotted("not")),
        binary($, PRECEDENCE.and, dotted("and")),
        binary($, PRECEDENCE.or, dotted("or")),
        binary($, PRECEDENCE.equivalence, dotted("eqv"), dotted("neqv")),
      ),

    // A last point is a token of its own, since in `1.eq.n` it is the operator's.
    number_literal: ($) => prec.right(seq($._digits, optional(token.immediate(".")))),
    _digits: () => /(\d+(\.\d+)?|\.\d+)([eEdDqQ][-+]?\d+)?(_\w+)?|\d+\.([eEdDqQ][-+]?\d+(_\w+)?|_\w+)/,
    boolean_literal: () => new RegExp(`\\.(${anyCase("true")}|${anyCase("false")})\\.(_\\w+)?`),
    string_literal: () => /(\w+_|[bBoOzZ])?('([^'\n]|'')*'|"([^"\n]|"")*")/,
    user_defined_operator: () => /\.[a-zA-Z]+\./,
    identifier: () => /[a-zA-Z_][a-zA-Z0-9_$]*/,
  },
});
