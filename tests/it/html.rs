//! The data in the HTML report. `tests/browser` tests the page that shows it.

use serde_json::{Value, json};

use crate::support::{CLEAN, FAULTY, Tree};

fn page(tree: &Tree) -> (String, Value) {
    let page = tree.run(&["check", "--output-format", "html"]).stdout;
    let data = page.split_once(r#"type="application/json">"#).unwrap().1.split_once("</script>").unwrap().0;
    let data = serde_json::from_str(data).unwrap();
    (page, data)
}

#[test]
fn source_text_cannot_end_the_script_or_stand_for_a_placeholder() {
    let comment = r#"! </script><!-- <script> "DATA" /* SCRIPT */"#;
    let (page, data) = page(&Tree::new(&[("a.f90", &format!("{comment}\n{FAULTY}"))]));
    assert_eq!(data["files"][0]["lines"]["1"], comment);
    assert_eq!((page.matches("</script").count(), page.matches("<!--").count()), (2, 0));
}

#[test]
fn only_the_lines_near_a_finding_are_kept() {
    let padding = "! far away\n".repeat(500);
    let (_, data) = page(&Tree::new(&[("a.f90", &format!("{padding}{FAULTY}{padding}")), ("b.f90", CLEAN)]));
    assert_eq!(data["files"].as_array().unwrap().len(), 1);
    assert_eq!(data["files"][0]["lines"].as_object().unwrap().len(), 13);
}

#[test]
fn coverage_gives_each_files_gaps_with_their_reasons() {
    let guarded =
        "subroutine guarded\n#if 1\n  !$acc wait\n#else\n#  if 0\n  !$acc wait\n  !$acc wait\n#  endif\n#endif\nend\n";
    let (_, data) = page(&Tree::new(&[("a.f90", FAULTY), ("sub/c.F90", guarded), ("no/d.f90", "end")]));
    let dead = "in `#  if 0` (line 5), within the `#else` of `#if 1` (line 2)";
    assert_eq!(
        data["coverage"]["files"],
        json!([{"name": "a.f90", "analyzed": 0, "inactive": 0, "unparsed": 1,
                "gaps": [{"kind": "unparsed", "line": 2, "count": 1, "reason": "`!$acc frobnicate` is not understood"}]},
               {"name": "sub/c.F90", "analyzed": 1, "inactive": 2, "unparsed": 0,
                "gaps": [{"kind": "inactive", "line": 6, "count": 2, "reason": dead}]}])
    );
}

#[test]
fn a_findings_name_outlasts_moved_lines_but_not_the_loss_of_its_twin() {
    let ids = |source: &str| {
        let (_, data) = page(&Tree::new(&[("a.f90", source)]));
        Vec::from_iter(data["findings"].as_array().unwrap().iter().map(|finding| finding["id"].clone()))
    };
    assert_eq!(ids(FAULTY), ids(&format!("\n\n{FAULTY}")));
    let twins = ids(&format!("{FAULTY}{}", FAULTY.replace("faulty", "twin")));
    assert!(twins[0] != twins[1] && !twins.contains(&ids(FAULTY)[0]), "{twins:?}");
}

#[test]
fn only_a_mapping_that_copies_is_a_transfer() {
    let cases = [
        ("!$acc enter data copyin(a)", "upload"),
        ("call acc_copyin(a)", "upload"),
        ("!$acc enter data create(a)", "device"),
        ("call acc_create(a)", "device"),
    ];
    for (mapping, lane) in cases {
        let source = format!("subroutine s\n  use openacc\n  real :: a(4)\n  a = 0\n  {mapping}\nend\n");
        let (_, data) = page(&Tree::new(&[("a.f90", &source)]));
        let steps = data["findings"][0]["steps"].as_array().unwrap();
        assert_eq!(steps.iter().find(|step| step["range"][0] == 5).unwrap()["lane"], lane, "{mapping}");
    }
}

#[test]
fn a_fix_is_given_as_lines_whatever_their_ends() {
    let source = "subroutine s\n  real :: a(4)\n  !$acc enter data create(a)\nend";
    for text in [source.to_owned(), source.replace('\n', "\r\n"), format!("\u{feff}{source}\n")] {
        let (_, data) = page(&Tree::new(&[("a.f90", &text)]));
        let patch = &data["findings"][0]["fix"]["patches"][0];
        let lines = Vec::from_iter(patch["lines"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()));
        assert_eq!((&patch["line"], lines.len(), lines[3]), (&json!(2), 4, " end"));
        assert!(lines[2].starts_with('+') && lines[2].ends_with("!$acc exit data delete(a)"), "{lines:?}");
    }
}

#[test]
fn a_finding_at_its_cause_comes_before_the_harm_that_it_does() {
    let source = "program main\n  real :: a(4)\n  !$acc data create(a)\n  !$acc kernels\n  a = 1\n  !$acc end kernels\n  \
                  !$acc data copyout(a)\n  !$acc end data\n  print *, a\n  !$acc end data\nend program\n";
    let (_, data) = page(&Tree::new(&[("a.f90", source)]));
    assert_eq!(data["findings"][0]["rule"], "ineffective-copy");
    let steps = data["findings"][0]["steps"].as_array().unwrap();
    let lines: Vec<_> = steps.iter().map(|step| step["range"][0].as_u64().unwrap()).collect();
    assert!(lines.len() > 2 && lines.is_sorted() && steps.iter().all(|step| step["lane"].is_string()), "{steps:?}");
}

#[test]
fn a_query_rules_page_stays_text() {
    let query = "; </template><script> \"DATA\" <!-- RULES --> ![x](http://example.com/x.png)\n((clause) @finding (#set! message \"no\"))\n";
    let source = "subroutine s\n  !$acc wait async\nend\n";
    let tree = Tree::new(&[("acclint.toml", "query-rules = ['own.scm']"), ("own.scm", query), ("a.f90", source)]);
    let (page, data) = page(&tree);
    assert_eq!(data["findings"][0]["rule"], "own");
    assert_eq!(["<script", "</template", "<img"].map(|markup| page.matches(markup).count()), [2, 1, 0]);
    assert!(page.contains("&lt;/template&gt;&lt;script&gt;"));
}
