//! The output formats, and the subcommands that print something about acclint itself.

use std::fs;

use serde_json::json;

use crate::support::{CLEAN, FAULTY, Run, Tree, acclint, repository, run};

fn written(tree: &Tree, format: &str) -> Run {
    tree.run(&["check", "--output-format", format])
}

#[test]
fn json_counts_columns_in_characters_from_one() {
    let tree = Tree::new(&[("src/a.f90", "\u{feff}x = 'é' ! allow(directive)\r\nend\r\n")]);
    let mut finding = tree.check(&[]).findings().remove(0);
    assert!(finding["message"].take().is_string());
    let edit = json!({"file": "src/a.f90", "line": 1, "column": 8, "end_line": 1, "end_column": 27, "content": ""});
    let expected = json!({
        "rule": "unused-allow", "category": "meta", "severity": "note", "possible": false, "message": null, "symbol": null,
        "file": "src/a.f90", "line": 1, "column": 17, "end_line": 1, "end_column": 26,
        "label": null, "related": [], "help": "remove it",
        "fix": {"message": "remove the comment", "applicability": "unsafe", "edits": [edit]},
    });
    assert_eq!(finding, expected);
}

#[test]
fn full_shows_the_line_and_nothing_that_a_terminal_would_act_on() {
    let tree = Tree::new(&[]);
    tree.write("a\x1b[2J.f90", b"subroutine s\r\n\t!$acc frobnicate ! caf\xe9 \x1b[2J\x07\r\nend");
    let text = written(&tree, "full").stdout;
    let lines: Vec<_> = text.lines().collect();
    assert!(lines[0].starts_with("error[invalid-directive]: ") && lines[1].ends_with(".f90:2:8"), "{text}");
    assert!(lines[3].ends_with("!$acc frobnicate ! caf? ?[2J?"), "{text}");
    assert_eq!(lines[3].find("frob").map(|at| at - '2'.len_utf8()), lines[4].find('^').map(|at| at - 1), "{text}");
    for format in ["full", "concise", "json", "sarif", "github", "gitlab", "junit"] {
        assert!(!written(&tree, format).stdout.contains(['\x1b', '\x07', '\r']), "{format}");
    }
}

#[test]
fn a_terminal_gets_errors_first_and_one_line_for_like_notes() {
    let notes = "subroutine n(a)\n".to_owned() + &"!$acc wait(1) async_cr(a)\n".repeat(3) + "end\n";
    let tree = Tree::new(&[("a.f90", &notes), ("b.f90", "subroutine w\n!acc wait\nend\n"), ("c.f90", FAULTY)]);
    let concise = written(&tree, "concise").stdout;
    assert_eq!(concise.lines().map(|line| &line[..1]).collect::<String>(), "cbaaa", "{concise}");
    let full = written(&tree, "full").stdout;
    let last = full.lines().last().unwrap();
    assert!(full.starts_with("error[") && full.matches("note[").count() == 1, "{full}");
    assert!(last.starts_with("a.f90:2:15: note[") && last.ends_with("(and 2 more, at lines 3, 4)"), "{full}");
}

#[test]
fn a_long_path_loses_its_middle_to_fit_a_screen() {
    let tree = Tree::new(&[("main.f90", "!$acc serial\ncall s0\n!$acc end serial\nend\n")]);
    for depth in 0..11 {
        let last = if depth < 10 { format!("call s{}", depth + 1) } else { "if (x > 0) stop".to_owned() };
        tree.write(&format!("s{depth}.f90"), format!("subroutine s{depth}\n!$acc routine seq\n{last}\nend\n"));
    }
    let text = tree.run(&["check", "--select", "device-stop"]).stdout;
    assert!(text.lines().count() <= 40 && text.contains("steps not shown"), "{text}");
    assert!(
        text.contains("1. device code starts") && text.contains("12. calls `s10`") && !text.contains("`s5`"),
        "{text}"
    );
}

#[test]
fn colour_is_for_those_who_ask() {
    let tree = Tree::new(&[("a.f90", FAULTY)]);
    let has_colour = |names: &[&str]| {
        let output = acclint(tree.path()).arg("check").envs(names.iter().map(|name| (name, "1"))).output();
        output.unwrap().stdout.contains(&0x1b)
    };
    assert!(has_colour(&["CLICOLOR_FORCE"]));
    assert!(!has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]) && !has_colour(&[]));
}

#[test]
fn each_format_escapes_a_name_in_its_own_way() {
    let tree = Tree::new(&[("a, <b>&%.f90", FAULTY)]);
    assert!(written(&tree, "concise").stdout.starts_with("a, <b>&%.f90:2:9: error[invalid-directive]: "));
    let command = "::error title=acclint (invalid-directive),file=a%2C <b>&%25.f90,line=2,endLine=2,col=9,";
    assert!(written(&tree, "github").stdout.starts_with(command));
    let junit = written(&tree, "junit").stdout;
    assert!(junit.contains("classname=\"a, &lt;b&gt;&amp;%.f90\"") && junit.contains("failures=\"1\""), "{junit}");
    let sarif = written(&tree, "sarif").json();
    let location = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "a%2C%20%3Cb%3E%26%25.f90");
    assert_eq!(location["region"]["startLine"], 2);
}

#[test]
fn fingerprints_differ_and_survive_moved_lines() {
    let tree = Tree::new(&[("a.f90", &FAULTY.repeat(2))]);
    let fingerprints = || [0, 1].map(|index| written(&tree, "gitlab").json()[index]["fingerprint"].to_string());
    let before = fingerprints();
    assert_ne!(before[0], before[1]);
    tree.write("a.f90", format!("{CLEAN}{FAULTY}{FAULTY}"));
    assert_eq!(fingerprints(), before);
}

#[test]
fn statistics_count_each_rule() {
    let tree = Tree::new(&[("a.f90", FAULTY), ("b.f90", FAULTY)]);
    assert_eq!(tree.run(&["check", "--statistics"]).stdout, "     2  error    invalid-directive\n");
    assert_eq!(tree.check(&["--statistics"]).json()[0]["count"], 2);
}

#[test]
fn output_is_the_same_for_any_number_of_threads() {
    let with = |threads| {
        let mut command = acclint(&repository("corpus"));
        command.args(["check", "--isolated", "--select", "ALL"]).env("RAYON_NUM_THREADS", threads);
        Run::from(command.output().unwrap()).stdout
    };
    let alone = with("1");
    assert!(!alone.is_empty() && alone == with("7"));
}

#[test]
fn explain_lists_every_page_and_shows_one() {
    let explain = |names: &[&str]| run(&repository(""), &[&["explain"], names].concat());
    let list = explain(&[]).stdout;
    for page in fs::read_dir(repository("docs/rules")).unwrap().map(|entry| entry.unwrap().path()) {
        let name = page.file_stem().unwrap().to_str().unwrap();
        if name != "README" {
            assert!(list.contains(&format!("  {name} ")), "{name} is not listed");
            assert_eq!(explain(&[name]).stdout, fs::read_to_string(&page).unwrap());
        }
    }
    explain(&["unused-alow"]).assert_fails_with("did you mean `unused-allow`?");
}

#[test]
fn every_flag_is_in_the_completions_the_man_page_and_the_docs() {
    let print = |arguments: &[&str]| run(&repository(""), arguments).stdout;
    let docs =
        ["command-line", "settings"].map(|page| fs::read_to_string(repository(&format!("docs/{page}.md"))).unwrap());
    let texts = [print(&["completions", "bash"]), print(&["man"]).replace("\\-", "-"), docs.concat()];
    let help = print(&["check", "-h"]);
    let flags: Vec<_> = help.split_whitespace().filter(|word| word.starts_with("--") && *word != "--help").collect();
    assert!(flags.contains(&"--select"));
    for (flag, (index, text)) in flags.iter().flat_map(|flag| texts.iter().enumerate().map(move |text| (flag, text))) {
        assert!(text.contains(flag), "{flag} is not in the {}", ["completions", "man page", "docs"][index]);
    }
}
