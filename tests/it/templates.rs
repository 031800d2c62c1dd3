//! What the preprocessor makes of a file, as the rules see it.

use crate::support::Tree;

#[test]
fn a_fault_in_some_items_of_a_template_loop_is_reported_once() {
    let source = "program p
        real :: q_x(9), q_y(9), q_z(9)
        !$acc declare create(q_x)
        #:for D in ['x', 'y', 'z']
        !$acc update device(q_${D}$)
        #:endfor
        end";
    let tree = Tree::new(&[("a.fypp", source)]);
    assert_eq!(tree.check(&[]).places(), ["a.fypp:5 error not-present"]);
    tree.run(&["check", "--write-baseline", "known.json"]);
    let run = tree.check(&["--baseline", "known.json"]);
    assert!(run.code == 0 && !run.stderr.contains("no longer"), "{run:?}");
}

#[test]
fn a_directive_that_python_builds_under_a_macro_is_checked() {
    let macros = "#:def NEED(name)\n#ifdef WITH_ACC\n$:'!$acc update device({})'.format(name)\n#endif\n#:enddef\n";
    let source = "#:include 'macros.fypp'\nprogram p\nreal a(9)\n$:NEED('a')\nend\n";
    assert_eq!(
        Tree::new(&[("a.fypp", source), ("macros.fypp", macros)]).check(&[]).places(),
        ["a.fypp:4 error not-present"]
    );
}

#[test]
fn blanks_mean_nothing_in_a_fixed_form_directive() {
    let with = |directive: &str| {
        let source =
            format!("      real a(9)\nc$acc {directive}\n      do i = 1, 9\n      a(i) = 0\n      end do\n      end\n");
        Tree::new(&[("a.f", &source)]).check(&["--select", "directive"]).places()
    };
    assert_eq!(with("parallelloopgangvectorcopyout(a)"), [""; 0]);
    assert_eq!(with("par allel loop copy out(a)"), [""; 0]);
    assert_eq!(with("parallel loop gangvektor"), ["a.f:2 error invalid-clause"]);
}

#[test]
fn every_alternative_of_a_string_test_is_checked() {
    let kernel = |statement: &str| format!("!$acc parallel loop\ndo i = 2, 9\n{statement}\nend do");
    let [right, racy] = ["a(i) = 0", "a(i) = a(i - 1)"].map(kernel);
    let source = format!("subroutine s(a)\nreal a(9)\n#:if C == 'x'\n{right}\n#:elif C == 'y'\n{racy}\n#:endif\nend\n");
    let tree = Tree::new(&[("a.fypp", &source)]);
    let run = tree.check(&[]);
    assert_eq!(run.places(), ["a.fypp:11 warning loop-carried-dependence"]);
    assert!(run.findings()[0]["message"].as_str().unwrap().contains("C='y'"));
    assert_eq!(tree.check(&["-D", "C='x'"]).places(), [""; 0]);
}
