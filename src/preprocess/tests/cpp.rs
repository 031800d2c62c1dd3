use super::*;

#[test]
fn conditions_are_integer_expressions() {
    let holds = |test| free(&format!("#define A 3\n#define F(x) x+1\n#if {test}\nyes\n#endif")) == ["yes"];
    for test in [
        "defined A && !defined(B)",
        "_OPENACC >= 202211",
        "1 + 2 * A == 7 && (1 << A) % 5 == 3",
        "B ? 0 : 0x10 == 020L",
        "F(A) == 4 /* c */ // c",
        "-1 < 0 .AND. ~0",
        "B(1, 2) || \\\n 1",
    ] {
        assert!(holds(test), "{test}");
    }
    for test in ["B", "1 / 0", "(1", "", "A - 2 - 1"] {
        assert!(!holds(test), "{test}");
    }
}

#[test]
fn one_branch_is_live() {
    let text = "#ifndef _OPENACC\na\n#if 1\nb\n#else\nc\n#endif\n#elif 1\nd\n#elif 1\ne\n#else\nf\n#endif\n#endif\ng";
    assert_eq!(free(text), ["d", "g"]);
}

#[test]
fn options_define_and_undefine() {
    let defines = vec!["A".into(), "B=2".into(), "F(x)=x*x".into()];
    let options = Options { defines, undefines: vec!["_OPENACC".into()], ..Options::default() };
    assert_eq!(show(&run_with(&[("a.f90", "x = A + F(B) + _OPENACC")], &options).unwrap()), ["x = 1 + 2*2 + _openacc"]);
}

#[test]
fn macros_expand_in_code_alone() {
    assert_eq!(
        free("#define N 4\nx = N + n + NN // 'N&\n&N' ! N\n#undef N\ny = N"),
        ["x = 4 + n + nn // 'NN'", "y = n"]
    );
    assert_eq!(free("#define x x + 1\n#define F(a) (a)\ny = x + F(F(2)) + F"), ["y = x + 1 + ((2)) + f"]);
    assert_eq!(free("#define F(a) a*2\n#define G F\ny = G(3)"), ["y = 3*2"]);
    assert_eq!(free("# 7 \"b.f90\"\ncall f(__FILE__, __LINE__)"), ["call f(\"a.f90\", 2)"]);
}

#[test]
fn macros_paste_quote_and_take_any_number_of_arguments() {
    assert_eq!(free("#define F(a, b) a ## b + a/**/_/**/b // #a\nx = F(P, q)"), ["x = pq + p_q // \"P\""]);
    assert_eq!(
        free("#define F(a, ...) call a(0, ##__VA_ARGS__)\nF(f, 1, (2, 3))\nF(g)"),
        ["call f(0,1, (2, 3))", "call g(0)"]
    );
}

#[test]
fn arguments_span_lines() {
    let define = "#define F(a, b) call g(b, a)\n";
    assert_eq!(free(&format!("{define}F(1, & ! c\n! c\n#if 0\n3, &\n#endif\n & 2)")), ["call g(2, 1)"]);
    assert_eq!(fixed(&format!("{define}      F(1,\n     & 2)")), ["call g(2, 1)"]);
    assert_eq!(free("#define C(a) copy(a)\n!$acc data C(x &\n!$acc %y)"), ["acc data copy(x %y)"]);
}

#[test]
fn c_comments_vanish() {
    assert_eq!(free("/* it's\n#error\n*/ x = 1 /* c */\n#define A 2 /* c\n c */\n! a/*\ny = A"), ["x = 1", "y = 2"]);
}

#[test]
fn macros_make_statements_directives_and_comments() {
    assert_eq!(free("#define TWO a = 1; \\\n b = 2\nTWO"), ["a = 1", "b = 2"]);
    assert_eq!(free("#define ACC !$acc\nACC data &\nACC copy(a)"), ["acc data copy(a)"]);
    assert_eq!(free("#define WAIT(q) $acc wait(q)\n!WAIT(1)"), ["acc wait(1)"]);
    assert_eq!(free("#define OFF !\nx = 1 &\nOFF + 2 &\n+ 3"), ["x = 1 + 3"]);
}

#[test]
fn an_expansion_maps_to_its_use() {
    let text = "#define F(a) inner(a)\nx = F(1) + After";
    assert_eq!(origin("a.f90", text, "inner"), "F(1)");
    assert_eq!(origin("a.f90", text, "after"), "After");
}

#[test]
fn includes_are_found_beside_then_on_the_path_then_nearest() {
    let main = ("p/src/a.f90", "#include \"x.h\"\ninclude 'y.h'\n#define Z <sub/z.h>\n#include Z\ninclude \"../up.h\"");
    let files = [
        main,
        ("p/src/x.h", "beside"),
        ("inc/x.h", "no"),
        ("inc/y.h", "path"),
        ("p/y.h", "no"),
        ("o/sub/z.h", "no"),
        ("p/sub/z.h", "near"),
        ("p/src/z.h", "no"),
        ("p/up.h", "!$acc wait"),
    ];
    let result = run_with(&files, &Options { include_paths: vec!["inc".into()], ..Options::default() }).unwrap();
    assert_eq!(show(&result), ["beside", "path", "near", "acc wait"]);
    assert_eq!(result.includes.len(), 4);
}

#[test]
fn an_include_takes_its_includers_form_and_may_be_missing() {
    let files = [("a.f", "      include 'SIZE'\n      include 'gone'\n      x = N"), ("SIZE", "c remark\n#define N 2")];
    assert_eq!(show(&run_with(&files, &Options::default()).unwrap()), ["missing", "x = 2"]);
}

#[test]
fn a_macro_can_make_a_defined() {
    assert_eq!(free("#define ON (defined(_OPENACC) && !defined OFF)\n#if ON\nyes\n#endif"), ["yes"]);
}

#[test]
fn a_backslash_joins_any_two_lines_but_not_after_a_comment() {
    assert_eq!(free("!$acc data copy(a, \\\n b)\nx = 1 + \\\n 2 ! c \\\ny"), ["acc data copy(a, b)", "x = 1 + 2", "y"]);
    assert_eq!(free("#if 0\n!$acc data copy(a, \\\n b)\n#endif"), ["dead data copy(a, b)"]);
}

#[test]
fn a_slash_and_a_star_in_a_format_start_no_comment() {
    assert_eq!(free("10 format(a/*(f8.2))\nx /* (c) */"), ["10: format(a/*(f8.2))", "x"]);
    assert_eq!(free("10 FORMAT (a, &\n /* (f8.2))\nx"), ["10: format (a, /* (f8.2))", "x"]);
    assert_eq!(fixed("   10 format(a\n     &/*(i2))\n      x"), ["10: format(a /*(i2))", "x"]);
}

#[test]
fn what_would_hide_the_rest_of_a_file_is_refused() {
    let refusal = |files: &[(&str, &str)]| run_with(files, &Options::default()).err().unwrap();
    assert_eq!(refusal(&[("a.f90", "x\n#if 0\n#if 1\n#endif\ny")]), "an `#if` has no `#endif`, at a.f90:2");
    assert_eq!(refusal(&[("a.f90", "#include 'b.h'\n#endif"), ("b.h", "#if 1")]), "an `#if` has no `#endif`, at b.h:1");
    assert_eq!(refusal(&[("a.f90", "x /* c\ny")]), "a `/*` has no `*/`, at a.f90:1");
}
