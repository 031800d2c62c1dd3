//! Code actions, completion, inlay hints and hover.

use serde_json::Value;

use super::editor::Editor;
use super::{MAIN, TWICE, unmapped};

fn labels(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(|item| item["label"].as_str().unwrap()).collect()
}

/// The items at the `|` in a subroutine's body.
fn completed(name: &str, body: &str) -> Value {
    let before = &body[..body.find('|').unwrap()];
    let mut editor = Editor::new(&[(name, &format!("      subroutine s\n{}\n      end\n", body.replace('|', "")))]);
    editor.open(name);
    editor.wait_until(|editor| editor.published(name).count() > 0);
    editor.ask("completion", name, before.split('\n').count() as u32, before.rsplit('\n').next().unwrap().len() as u32)
}

#[test]
fn a_quick_fix_mends_its_finding() {
    let mut editor = Editor::new(&[("a.f90", "subroutine s\n  !$ACC WAIT ASINC\nend\n")]);
    editor.open("a.f90");
    assert_eq!(editor.act("a.f90", 1, "async"), "subroutine s\n  !$ACC WAIT ASYNC\nend\n");
    editor.expect("a.f90", &[]);
}

#[test]
fn fix_all_does_what_the_command_line_does() {
    let kernel = "!$acc parallel loop collapse(2)\ndo j = 1, 2\ndo i = 1, ubound(a, 1)\na(i, j) = 0\nend do\nend do\n";
    let text = format!("subroutine s(a)\nreal :: a(:, :)\ninteger :: i, j\n{kernel}{kernel}end\n");
    let mut editor = Editor::new(&[("a.f90", &text)]);
    editor.open("a.f90");
    let fixed = editor.act("a.f90", 0, "safe fixes");
    editor.expect("a.f90", &[]);
    editor.tree.run(&["check", "--fix"]);
    assert_eq!(fixed, editor.tree.read("a.f90"));
    assert_ne!(fixed, text);
}

#[test]
fn allow_here_goes_above_the_whole_directive_in_the_files_manner() {
    let free = TWICE.replace(" present", " &\n  !$acc present").replace('\n', "\r\n");
    let mut editor = Editor::new(&[("main.f90", &unmapped()), ("twice.f90", &free)]);
    editor.open("twice.f90");
    editor.expect("twice.f90", &["5 not-present"]);
    assert!(editor.act("twice.f90", 4, "allow").contains(":: i\r\n  ! allow(not-present)\r\n  !$acc parallel"));
    editor.expect("twice.f90", &[]);

    editor.open_with("a.f", "      subroutine s\nc$acc wait\nc$acc& asinc\n      end\n");
    assert!(editor.act("a.f", 2, "allow").contains("s\n! allow(invalid-clause)\nc$acc wait"));
    editor.expect("a.f", &[]);
}

#[test]
fn completion_reads_the_whole_directive_in_either_form() {
    let free = completed("a.f90", "!$acc exit data & ! why\n! note\n!$acc& async(1) de| &\n!$acc finalize");
    assert_eq!(labels(&free), ["copyout", "detach", "delete", "if", "wait"]);
    assert_eq!((&free[0]["insertText"], &free[4]["insertText"]), (&"copyout($1)$0".into(), &Value::Null));
    assert_eq!(labels(&completed("a.f", "C$ACC WAIT\nC$ACC1 |")), ["IF", "ASYNC"]);
    assert_eq!(labels(&completed("a.f90", "!$acc enter |")), ["data"]);
}

#[test]
fn nothing_is_completed_outside_a_directive() {
    for body in ["x = |", "! !$acc loop |", "!$acc loop ! |", "!$omp do |", "!$acc|", "!$a|cc loop"] {
        assert_eq!(completed("a.f90", body), Value::Null, "{body}");
    }
}

#[test]
fn hints_show_the_implicit_clauses() {
    let hints = |directive: &str| {
        let text = format!(
            "subroutine s(a, b, c, x, n)\nreal :: a(n), b(n), c(n), x\nreal, parameter :: two = 2\n\
             !$acc data copy(c)\n!$acc {directive} ! why\ndo i = 1, n\na(i) = two * x * b(i) + c(i)\nend do\n\
             !$acc end data\nend\n"
        );
        let mut editor = Editor::new(&[("a.f90", &text)]);
        editor.open("a.f90");
        assert_eq!(labels(&editor.ask("inlayHint", "a.f90", 5, 0)), [""; 0]);
        let hints = editor.ask("inlayHint", "a.f90", 0, 0);
        for hint in hints.as_array().unwrap() {
            assert_eq!([&hint["position"]["line"], &hint["position"]["character"]], [4, 6 + directive.len()]);
        }
        labels(&hints).join(" ")
    };
    assert_eq!(hints("parallel loop"), "copy(a, b) firstprivate(n, x)");
    assert_eq!(hints("kernels loop copyin(b)"), "copy(a, n, x)");
    assert_eq!(hints("serial loop default(present)"), "present(a, b) firstprivate(n, x)");
    assert_eq!(hints("parallel loop default(none)"), "");
}

#[test]
fn hover_says_where_a_variable_was_mapped_and_which_copy_is_current() {
    let mut editor = Editor::new(&[("main.f90", MAIN), ("twice.f90", TWICE)]);
    editor.open("twice.f90");
    editor.open("main.f90");
    let says = |editor: &mut Editor, name, line, column, phrases: &[&str]| {
        let text = editor.ask("hover", name, line, column)["contents"]["value"].to_string();
        assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{text}");
    };
    says(&mut editor, "twice.f90", 3, 30, &["is on the device", "main.f90:4: mapped", "both copies current"]);
    says(&mut editor, "main.f90", 5, 26, &["device copy current", "written on the device"]);
    assert_eq!(editor.ask("hover", "twice.f90", 3, 10), Value::Null);
    editor.change("main.f90", &unmapped());
    says(&mut editor, "twice.f90", 3, 30, &["`a` is not on the device"]);
}

#[test]
fn a_loop_becomes_a_kernel_and_a_kernels_clauses_are_written_out() {
    let program = |directive: &str| {
        format!("program p\nreal :: a(8), s\nread *, a, s\n{directive}do i = 1, 8\na(i) = a(i) * s\nend do\nend\n")
    };
    let mut editor = Editor::new(&[("a.f90", &program(""))]);
    editor.open("a.f90");
    assert_eq!(editor.act("a.f90", 3, "a kernel"), program("!$acc parallel loop copy(a)\n"));
    assert_eq!(editor.act("a.f90", 3, "implicit clauses"), program("!$acc parallel loop copy(a) firstprivate(s)\n"));
}

#[test]
fn hover_answers_on_a_use_in_a_kernel_and_in_host_code() {
    let text = "program p\nreal :: a(8)\n!$acc data create(a)\n!$acc kernels\na(:) = 1\n!$acc end kernels\nprint *, a(1)\n!$acc end data\nend\n";
    let mut editor = Editor::new(&[("a.f90", text)]);
    editor.open("a.f90");
    for (line, character) in [(4, 0), (6, 9)] {
        let hover = editor.ask("hover", "a.f90", line, character);
        assert!(hover["contents"]["value"].as_str().unwrap().contains("a.f90:3: "), "{hover}");
    }
}
