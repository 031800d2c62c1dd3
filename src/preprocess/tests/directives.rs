use super::*;

#[test]
fn directives_join_their_continuations() {
    let text = "!$ACC Data & ! c\n\n! c\n!$acc ! c\n!$acc& copy(a, &\n!$acc b)\n!!$acc off\n!$acc wait";
    assert_eq!(free(text), ["acc data copy(a, b)", "acc wait"]);
    assert_eq!(fixed("c$acc data\nc remark\n*$ACC&copy(a)\n!$acc0wait"), ["acc data copy(a)", "acc wait"]);
}

#[test]
fn other_directives_have_their_own_kinds() {
    assert_eq!(free("!$omp do &\n!$omp simd\n!$cuf kernel do\n!dir$ ivdep"), ["omp do simd", "cuf kernel do"]);
}

#[test]
fn lines_that_make_no_directive_are_still_counted() {
    assert_eq!(free("!$acc ! c\n!$accwait\n!$acc"), ["dead", "dead", "dead"]);
}

#[test]
fn a_dead_directive_keeps_its_text() {
    assert_eq!(free("#define N 2\n#if 0\n!$acc loop &\n!$acc tile(N)\nx = 1\n#endif"), ["dead loop tile(2)"]);
}

#[test]
fn a_partly_dead_directive_leaves_no_fragment() {
    let middle = "!$acc data &\n#if 0\n!$acc copy(a) &\n#endif\n!$acc copy(b)";
    assert_eq!(free(middle), ["acc data copy(b)", "dead"]);
    let endings = "!$acc data &\n#if 1\n!$acc copy(a)\n#else\n!$acc copy(b)\n#endif\n";
    assert_eq!(free(endings), ["acc data copy(a)", "dead"]);
    assert_eq!(free(&format!("#if 0\n{endings}#endif")), ["dead", "dead"]);
    let starts =
        |first| format!("#if {first}\n!$acc serial &\n#else\n!$acc kernels &\n#endif\n!$acc async\n!$acc loop");
    assert_eq!(free(&starts(0)), ["dead", "acc kernels async", "acc loop"]);
    assert_eq!(free(&starts(1)), ["acc serial async", "dead", "acc loop"]);
    assert_eq!(free("#if 0\n!$acc serial &\n#endif\n!$acc async\nx = 1"), ["dead", "x = 1"]);
    assert_eq!(free("!$acc serial &\n#if 0\n!$acc async\n#endif\nx = 1"), ["acc serial", "dead", "x = 1"]);
    assert_eq!(fixed("c$acc data\n#if 0\nc$acc&copy(a)\n#endif\nc$acc&copy(b)"), ["acc data copy(b)", "dead"]);
}

#[track_caller]
fn assert_slip(name: &str, text: &str, slip: Irregularity, expected: &[&str]) {
    let result = run(name, text);
    assert_eq!(irregularities(&result), [slip]);
    assert_eq!(show(&result), expected);
}

#[test]
fn a_dangling_continuation_is_reported_once() {
    let slip = Irregularity::DanglingContinuation;
    assert_slip("a.f90", "!$acc serial &\nx = 1", slip, &["acc serial", "x = 1"]);
    assert_slip("a.f90", "!$acc wait &", slip, &["acc wait"]);
    assert_slip("a.f90", "!$acc data copy(a, &\n b) &\n!$acc& copy(c)", slip, &["acc data copy(a, b) copy(c)"]);
    assert_slip("a.f90", "!$acc data &\n copy(a) &\n!$acc copy(c)", slip, &["acc data copy(a) copy(c)"]);
}

#[test]
fn an_orphan_continuation_is_reported_once() {
    let slip = Irregularity::OrphanContinuation;
    assert_slip("a.f90", "!$acc data\n!$acc& copy(a)", slip, &["acc data copy(a)"]);
    assert_slip("a.f90", "x = 1\n!$acc& copy(a) &\n!$acc& copy(b)", slip, &["x = 1", "dead"]);
    assert_slip("a.f", "      x = 1\nc$acc&copy(a)\nc$acc&copy(b)", slip, &["x = 1", "dead"]);
}

#[test]
fn a_directive_inside_a_statement_follows_it() {
    let slip = Irregularity::InsideStatement;
    assert_slip("a.f90", "x = &\n!$acc wait\n1", slip, &["x = 1", "acc wait"]);
    assert_slip("a.f", "      x =\nc$acc wait\n     &1", slip, &["x = 1", "acc wait"]);
}

#[test]
fn a_directive_past_the_line_length_is_reported_and_kept_whole() {
    let long = format!("{:70}copy(a)\n", "c$acc data");
    assert_slip("a.f", &long, Irregularity::Truncated { limit: 72 }, &["acc data copy(a)"]);
    assert_eq!(fixed(&format!("{long}{:70}f(a)", "      x =")).len(), 2);
    assert_eq!(fixed(&format!("{:70}! remark", "c$acc wait")), ["acc wait"]);
    assert_eq!(fixed(&format!("{:72}MAIN0010", "c$acc wait")), ["acc wait"]);
    let long = format!("{:130}copy(a)", "!$acc data");
    assert_eq!(free(&long), ["acc data copy(a)"]);
    let result = run_with(&[("a.f90", &long)], &Options { line_length: Some(132), ..Options::default() }).unwrap();
    assert_eq!(irregularities(&result), [Irregularity::Truncated { limit: 132 }]);
}
