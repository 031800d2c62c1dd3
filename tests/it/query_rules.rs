//! The rules that users write as tree-sitter queries, and `acclint tree`.

use std::fs;

use crate::support::{Tree, repository};

const NO_WAIT: &str = "; Nothing waits.\n((clause name: (_) @name) @finding\n  (#eq? @name \"wait\")\n  \
                       (#set! message \"no <{finding}> here\"))\n";
const SETTINGS: &str = "query-rules = ['rules/no-wait.scm']\n";
const SOURCE: &str = "subroutine s\n  !$acc enter data &\n  !$acc WAIT(1) create(a)\nend\n";
const FOUND: [&str; 1] = ["a.f90:3 warning no-wait"];

fn project(settings: &str) -> Tree {
    let settings = format!("select = ['query', 'meta']\n{SETTINGS}{settings}");
    Tree::new(&[("acclint.toml", &settings), ("rules/no-wait.scm", NO_WAIT), ("a.f90", SOURCE)])
}

#[test]
fn a_file_is_a_rule_with_its_name() {
    let tree = project("");
    tree.write("acclint.toml", SETTINGS);
    let run = tree.check(&[]);
    let findings = run.findings();
    let finding = findings.iter().find(|finding| finding["rule"] == "no-wait").unwrap();
    assert_eq!(
        (&finding["message"], &finding["line"], &finding["column"]),
        (&"no <wait(1)> here".into(), &3.into(), &9.into())
    );
    assert_eq!((&finding["severity"], run.code), (&"warning".into(), 1));
    assert!(tree.run(&["explain", "no-wait"]).stdout.starts_with("# no-wait\n\nNothing waits.\n\n```scheme\n((clause"));
    assert!(tree.run(&["explain", "query"]).stdout.contains("Nothing waits."));
    tree.run(&["check", "-o", "rules/no-wait.scm"]).assert_fails_with("no-wait.scm");
}

#[test]
fn a_query_may_be_saved_with_crlf_and_a_bom() {
    let tree = project("");
    tree.write("rules/no-wait.scm", format!("\u{feff}{}", NO_WAIT.replace('\n', "\r\n")));
    assert_eq!(tree.check(&[]).places(), FOUND);
}

#[test]
fn the_settings_and_the_flags_know_its_name() {
    assert_eq!(project("[severity]\nno-wait = 'error'").check(&[]).places(), ["a.f90:3 error no-wait"]);
    assert_eq!(project("ignore = ['no-wait']").check(&[]).places(), [""; 0]);
    assert_eq!(project("[per-file-ignores]\n'a.f90' = ['no-wait']").check(&[]).places(), [""; 0]);
    assert_eq!(project("ignore = ['query']").check(&["--select", "No-Wait"]).places(), FOUND);
    project("").check(&["--ignore", "no-wiat"]).assert_fails_with("did you mean `no-wait`?");
    project("ignore = ['no-wiat']").check(&[]).assert_fails_with("acclint.toml:3: `no-wiat` is not a rule");
}

#[test]
fn a_comment_allows_it_and_a_baseline_hides_it() {
    let tree = project("");
    tree.write("a.f90", SOURCE.replace("  !$acc enter", "  ! allow(no-wait)\n  !$acc enter"));
    assert_eq!(tree.check(&[]).places(), [""; 0]);
    tree.write("a.f90", "subroutine s\n  ! allow(no-wait)\n  !$acc wait\nend\n");
    assert_eq!(tree.check(&[]).places(), ["a.f90:2 note unused-allow"]);

    tree.write("a.f90", SOURCE);
    assert_eq!(tree.run(&["check", "--write-baseline", "known.json"]).code, 0);
    tree.write("a.f90", SOURCE.replace("s\n", "s\n  !$acc update host(a) wait\n"));
    assert_eq!(tree.check(&["--baseline", "known.json"]).places(), ["a.f90:2 warning no-wait"]);
}

#[test]
fn every_format_reports_it() {
    let tree = project("");
    let report = |format| tree.run(&["check", "--output-format", format]);
    for format in ["full", "concise", "json", "sarif", "github", "gitlab", "junit", "html"] {
        let text = report(format).stdout;
        assert!(text.contains("no-wait") && text.contains("wait(1)"), "{format}: {text}");
    }
    let rules = &report("sarif").json()["runs"][0]["tool"]["driver"]["rules"];
    let rule = rules.as_array().unwrap().iter().find(|rule| rule["id"] == "no-wait").unwrap();
    assert_eq!(rule["shortDescription"]["text"], "Nothing waits.");
    let page = report("html").stdout;
    assert!(page.contains("Nothing waits.") && !page.contains("<wait(1)>"));
}

#[test]
fn it_reaches_the_other_branches_of_an_if() {
    let tree = project("");
    tree.write(
        "b.F90",
        "subroutine t\n#ifdef EITHER\n!$acc update host(a) wait\n#else\n!$acc update host(b) wait\n#endif\nend\n",
    );
    assert_eq!(tree.check(&["b.F90"]).lines(), ["b.F90:3", "b.F90:5"]);
}

#[test]
fn a_bad_rule_stops_the_run_with_its_place() {
    let tree = project("");
    tree.write("rules/no-wait.scm", "; é\n(directive (clase)) @finding");
    tree.check(&[]).assert_fails_with("rules/no-wait.scm:2:13: `clase` is not a node; did you mean `clause`?");
    assert_eq!(tree.run(&["tree", "a.f90:2"]).code, 0);
    for (paths, message) in [
        ("'gone.scm'", "gone.scm: "),
        ("'race.scm'", "`race` is one of acclint's own rules or categories"),
        ("'a b.scm'", "a rule's name has only letters"),
        ("'one.scm', 'rules/One.scm'", "one.scm is already the rule `One`"),
    ] {
        let tree = Tree::new(&[
            ("acclint.toml", &format!("query-rules = [{paths}]")),
            ("one.scm", NO_WAIT),
            ("a.f90", SOURCE),
        ]);
        tree.check(&[]).assert_fails_with(message);
    }
}

#[test]
fn a_rule_that_is_stopped_fails_the_run_and_costs_no_other() {
    let tree = project("");
    tree.write("acclint.toml", "query-rules = ['rules/no-wait.scm', 'pairs.scm']\nselect = ['query']");
    tree.write("pairs.scm", "((clause (_) @a (_) @b (_) @finding) (#eq? @a @b) (#set! message \"m\"))");
    let names: Vec<_> = (0..200).map(|index| format!("a{index}")).collect();
    tree.write("a.f90", SOURCE.replace("(a)", &format!("({})", names.join(", "))));
    let run = tree.check(&[]);
    run.assert_fails_with("a.f90:2: `pairs` has too many partial matches here");
    assert_eq!(run.places(), FOUND);
}

#[test]
fn the_examples_find_what_they_say_and_nothing_in_code_that_keeps_them() {
    let mut paths: Vec<_> =
        fs::read_dir(repository("query-rules")).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let settings = format!("select = ['query']\nquery-rules = {paths:?}");
    let faulty = "subroutine s\n!$acc kernels\nprint *, 0.5, 1e3\n!$acc end kernels\n\
                  !$acc serial default(none) async(2)\n!$acc end serial\n!$acc update host(a) async\nend\n";
    let tidy = "subroutine t\nprint *, 0.5\n!$ACC PARALLEL DEFAULT(PRESENT) ASYNC( 1 )\na = 0.5_wp + 1d0 + 2.d0 + 3\n\
                !$ACC END PARALLEL\n!$acc wait(2)\nend\n";
    let tree = Tree::new(&[("acclint.toml", &settings), ("faulty.f90", faulty), ("tidy.f90", tidy)]);
    let found: Vec<_> =
        tree.check(&[]).places().iter().map(|place| place.replace("faulty.f90:", "").replace(" warning", "")).collect();
    assert_eq!(
        found.join(", "),
        "2 async-one, 2 default-present, 2 no-kernels, 3 no-io-on-device, 3 real-without-kind, 3 real-without-kind, \
         5 default-present, 5 async-one, 7 async-one"
    );
}

const NEST: &str = "\
subroutine s
  !$acc parallel loop &
  !$acc COPY(a)
  do j = 1, m
    do i = 1, n
      a(i) = -b
    end do
  end do
  !$acc wait
  a = 0
end
";

#[test]
fn tree_shows_a_directive_and_its_region() {
    let tree = Tree::new(&[("a.f90", NEST)]);
    let shown = tree.run(&["tree", "a.f90:3"]).stdout;
    let (directive, region) = shown.split_once("\n\n").unwrap();
    assert_eq!(
        directive,
        "\
; The directive at a.f90:2
; data clause: copy a
(directive
  name: (parallel_loop)  ; parallel loop
  copy: (clause
    name: (clause_name)  ; copy
    argument: (identifier)))  ; a"
    );
    assert!(region.starts_with("; The region from a.f90:2 to line 8\n; perfect nest: j around i\n"), "{region}");
    assert!(region.contains("\n      right: (unary_expression\n        operator: \"-\"\n"), "{region}");
    assert_eq!(tree.run(&["tree", "a.f90:6:7"]).stdout, shown);
    assert_eq!(
        tree.run(&["tree", "a.f90:9"]).stdout,
        "; The directive at a.f90:9\n(directive\n  name: (wait))  ; wait\n"
    );
    tree.run(&["tree", "a.f90:10"]).assert_fails_with("a.f90:10: no directive");
    tree.run(&["tree", "a.f90:99"]).assert_fails_with("a.f90 has no line 99");
}
