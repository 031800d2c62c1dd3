use super::{Query, show};
use crate::ir::File;
use crate::preprocess::{Options, Preprocessed, preprocess};
use crate::source::{FileId, SourceFile, Sources, Span};

const KERNELS: &str = "\
subroutine s
print *, 'host'
!$acc data copy(a)
print *, 'data'
!$ACC Parallel  Loop &
!$ACC   Async(Q) pcopyin(readonly: b(1:n), /c/)
do 10 j = 1, m
  !$acc loop
  do 10 i = 1, n
    if (a ?? b) then
      rank(i) = 2.5_wp * &
         Sqrt(b(i))
    end if
10 print *, 'kernel'
!$acc end data
contains
subroutine t
real x
!$acc routine
print *, 'routine'
end subroutine
end
";

fn preprocessed(name: &str, text: &str) -> Preprocessed {
    let sources = Sources::new(vec![SourceFile::in_memory(name.into(), text.into())]);
    preprocess(&sources, FileId(0), &Options::default()).unwrap()
}

fn run(name: &str, text: &str, query: &str) -> File {
    crate::syntax::parse(FileId(0), &preprocessed(name, text), &[&Query::new("rule", query).unwrap()]).unwrap()
}

/// The user's text at each finding of `pattern`.
fn found<'t>(text: &'t str, pattern: &str) -> Vec<&'t str> {
    let file = run("a.F90", text, &format!("({pattern} (#set! message \"m\"))"));
    assert!(file.stopped_queries.is_empty());
    file.query_matches.iter().map(|found| &text[found.span.range()]).collect()
}

#[test]
fn a_query_sees_joined_text_and_reports_the_users_bytes() {
    assert_eq!(found(KERNELS, r#"(clause name: (_) @name (#eq? @name "async")) @finding"#), ["Async(Q)"]);
    assert_eq!(found(KERNELS, "(directive copyin: (clause argument: (_) @finding))"), ["b(1:n)", "/c/"]);
    assert_eq!(found(KERNELS, "(directive name: (_) @finding !async !copy)"), ["loop", "routine"]);
    assert_eq!(found(KERNELS, r#"(math_expression) @finding (#match? @finding "^2.5_wp . +sqrt")"#).len(), 1);
    assert_eq!(found(KERNELS, "(number_literal kind: (_) @finding)"), ["wp"]);
    assert_eq!(found(KERNELS, "(assignment_statement left: (call_expression . (identifier) @finding))"), ["rank"]);
}

#[test]
fn text_from_a_macro_is_reported_at_its_use() {
    let text = "#define QUEUE async(2)\n!$acc wait QUEUE\n#if 0\n!$acc wait async(3)\n#endif\nend\n";
    assert_eq!(found(text, "(clause argument: (number_literal) @finding)"), ["QUEUE"]);
}

#[test]
fn fixed_form_blanks_mean_nothing() {
    let text = "c$acc enterdata copy in(a)\n      end\n";
    let file = run("a.f", text, r#"((directive name: (enter_data) copyin: (_) @finding) (#set! message "m"))"#);
    assert_eq!(&text[file.query_matches[0].span.range()], "copy in(a)");
}

#[test]
fn fortran_is_matched_in_device_code_unless_a_region_is_named() {
    let prints = |regions: &str| found(KERNELS, &format!("(print_statement (output_item_list) @finding) {regions}"));
    assert_eq!(prints(""), ["'kernel'", "'routine'"]);
    assert_eq!(prints(r#"(#set! region "data")"#), ["'data'", "'kernel'"]);
    assert_eq!(prints(r#"(#set! region "kernels routine")"#), ["'routine'"]);
    assert_eq!(found(KERNELS, r#"(directive name: (_) @finding) (#set! region "parallel")"#), ["loop"]);
}

#[test]
fn a_statement_that_is_not_fortran_leaves_its_region_whole() {
    assert_eq!(found(KERNELS, "(do_loop (do_loop) @finding)"), ["do 10 i = 1, n"]);
    assert_eq!(found(KERNELS, "(if_statement) @finding"), [""; 0]);
    let unbalanced = "!$acc kernels\nelse\nprint *\nif (a) stop\n!$acc end kernels\nend\n";
    assert_eq!(found(unbalanced, "[(print_statement) (stop_statement)] @finding"), ["print *", "stop"]);
}

#[test]
fn a_message_quotes_captures() {
    let query = r#"((clause name: (_) @c . argument: (_) @finding) (#set! message "{c}: {finding}\n{d}") (#set! help "no {c}"))"#;
    let found = &run("a.f90", "!$acc wait async(Q)\nend\n", query).query_matches[0];
    assert_eq!((found.message.as_str(), found.help.as_deref()), ("async: q {d}", Some("no async")));
}

#[test]
fn matching_has_a_limit() {
    let names: Vec<_> = (0..2000).map(|index| format!("a{index}")).collect();
    let text = format!("!$acc wait\n!$acc update host({})\nend\n", names.join(", "));
    assert_eq!(found(&text, "(clause argument: (_) @finding)").len(), 2000);
    let query = r#"((clause (_) @a (_) @b (_) @finding) (#eq? @a @b) (#set! message "m"))"#;
    let stopped = run("a.f90", &text, query).stopped_queries;
    assert_eq!(stopped.iter().map(|(rule, span)| (*rule, span.start)).collect::<Vec<_>>(), [("rule", 11)]);
}

#[test]
fn a_bad_query_has_a_cause_and_a_place() {
    let deep = "(clause ".repeat(5000);
    for (query, at, message) in [
        ("(directive (clase)) @finding", "clase", "`clase` is not a node; did you mean `clause`?"),
        ("(directive asinc: (_))", "asinc", "`asinc` is not a field; did you mean `async`?"),
        ("(do_loop (clause))", "clause", "`clause` is a node of a directive, and the query is about Fortran;"),
        ("(clause (directive))", "(directive", "no tree has this node in this place"),
        ("((clause) @finding", "", "the query ends too soon"),
        ("(clause) )", ")", "this is not the syntax of a tree-sitter query"),
        ("((clause) @finding (#eq? @other \"a\"))", "other", "`@other` is not a capture of this pattern"),
        ("; a\n((clause) @finding (#match? @finding \"(\"))", "((clause", "Invalid regex"),
        ("((clause) @finding (#lua-match? @finding \"a\"))", "((clause", "`#lua-match?` is not a predicate"),
        (
            "((clause) @finding (#set! message \"m\"))\n(modifier) @it",
            "(modifier",
            "the pattern has no capture `@finding`",
        ),
        ("(clause) @finding", "(clause", "the pattern has no `(#set! message"),
        (
            "((clause) @finding (#set! severity \"error\"))",
            "((clause",
            "`severity` is not a property of a rule; set it",
        ),
        ("((clause) @finding (#set! message \"m\") (#set! region \"gpu\"))", "((clause", "`gpu` is not a region"),
        ("; nothing", ";", "the file holds no pattern"),
        (&deep, "(clause", "the pattern is nested more than 100 deep"),
    ] {
        let fault = Query::new("rule", query).err().expect(query);
        assert!(fault.message.starts_with(message) && query[fault.offset..].starts_with(at), "{query:.80}: {fault:?}");
    }
}

#[test]
fn the_queries_extract_data_clauses_and_loop_nests() {
    let start = KERNELS.find("Async").unwrap() as u32;
    let shown = show(FileId(0), &preprocessed("a.f90", KERNELS), Span::new(FileId(0), start, start + 1)).unwrap();
    assert_eq!(shown[0].extracts, [["pcopyin", "b(1:n)"], ["pcopyin", "/c/"]]);
    assert_eq!(shown[1].extracts, [["j", "i"]]);
    assert!(KERNELS[shown[1].lines[1].range()].ends_with("'kernel'"));
}
