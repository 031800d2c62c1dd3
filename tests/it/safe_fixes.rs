//! A fix never breaks code.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::process::Stdio;

use crate::support::{FAULTY, Tree, acclint};

/// Asserts that `--fix` makes `expected` of it without its lines that end in `!+`, and that the rest is quiet or not.
#[track_caller]
fn assert_adds(name: &str, expected: &str, code: i32) {
    let source: String = expected.split_inclusive('\n').filter(|line| !line.ends_with("!+\n")).collect();
    let tree = Tree::new(&[(name, &source)]);
    let run = tree.run(&["check", "--fix"]);
    assert_eq!((tree.read(name), run.code), (expected.replace(" !+\n", "\n"), code), "{run:?}");
}

/// A procedure that leaves a download of `a` running, and then does `rest`.
fn after_download(rest: &str) -> String {
    format!(
        "subroutine s(t)\nreal a(9), t\n!$acc data create(a)\n!$acc kernels async(1)\na = 1\n!$acc end kernels\n\
         !$acc update self(a) async(1)\n{rest}!$acc wait\n!$acc end data\nend\n"
    )
}

const SUM: &str = "do j = 1, 9\nt = t + a(j)\nend do\n";

#[test]
fn a_wait_goes_before_the_directives_of_a_loop() {
    for directives in [
        "continue !+\n!$omp parallel do &\n!$omp reduction(+:t)\n! why\n",
        "#ifdef VECTOR\n!dir$ ivdep\n#else\n!$omp simd\n#endif\n",
        "!MY_OMP_PARALLEL_DO\n",
    ] {
        assert_adds("s.F90", &after_download(&format!("!$acc wait(1) !+\n{directives}{SUM}")), 0);
    }
}

#[test]
fn a_wait_stays_out_of_openmp_regions_and_one_line_ifs() {
    let region = format!("!$omp parallel\ncall other\n!$omp do\n{SUM}!$omp end do\n!$omp end parallel\n");
    assert_adds("s.f90", &after_download(&format!("!$acc wait(1) !+\n{region}")), 0);
    assert_adds("s.f90", &after_download("!$acc wait(1) !+\nif (t > 0) t = a(1)\n"), 0);
    let closed = "!$omp parallel\n!$omp end parallel\n!$acc wait(1) !+\nt = a(1)\n";
    assert_adds("s.f90", &after_download(closed), 0);
}

#[test]
fn no_wait_is_offered_where_it_would_come_before_the_work() {
    let source = after_download("t = a(1)\n!$omp end single\n").replace("!$acc update", "!$omp single\n!$acc update");
    assert_adds("s.f90", &source, 1);
}

#[test]
fn a_wait_for_a_use_in_a_pure_or_device_procedure_goes_before_its_call() {
    for callee in ["pure subroutine get(a, t)\n", "subroutine get(a, t)\n!$acc routine seq\n"] {
        let callee = format!("{callee}real, intent(in) :: a(9)\nreal, intent(out) :: t\nt = a(1)\nend\n");
        assert_adds("s.f90", &(after_download("!$acc wait(1) !+\ncall get(a, t)\n") + &callee), 0);
    }
}

const SCRATCH: &str = "!$acc parallel loop copy(a)\ndo i = 1, 9\nw(1) = a(i)\nw(2) = w(1)\na(i) = w(2)\nend do\n";

#[test]
fn a_namelist_member_is_not_made_private() {
    let fix = |more: &str| {
        let source = format!("subroutine s(a)\nreal a(9), w(2)\n{more}{SCRATCH}end\n");
        Tree::new(&[("s.f90", &source)]).check(&[]).findings()[0]["fix"].clone()
    };
    assert!(fix("").is_object() && fix("namelist /g/ w\n").is_null());
}

#[test]
fn sequence_numbers_stay_in_their_columns() {
    let numbered = |text: &str| -> String { text.lines().map(|line| format!("{line:72}SUM00010\n")).collect() };
    let (head, tail) = ("      subroutine s(a)\n      real a(9)\n      t = 0\n", "      print *, t\n      end\n");
    let body = numbered(&format!("      do i = 1, 9\n      t = t + a(i)\n      end do\n{tail}"));
    let tree = Tree::new(&[("s.f", &(numbered(&format!("{head}c$acc parallell loop")) + &body))]);
    assert_eq!(tree.run(&["check", "--fix"]).code, 0);
    assert_eq!(tree.read("s.f"), numbered(&format!("{head}c$acc parallel loop")) + "c$acc& reduction(+:t)\n" + &body);
}

const SUM_OR_SCAN: &str = "!$acc parallel loop\ndo i = 1, 9\nt = t + a(i)\n#ifdef SCAN\na(i) = t\n#endif\nend do\n";

#[test]
fn an_included_file_is_fixed_only_if_every_includer_asks_for_it() {
    let includer =
        |name: &str| format!("subroutine {name}(a)\nreal a(9)\nt = 0\n#include \"body.inc\"\nprint *, t\nend\n");
    for (macros, is_fixed) in [("#undef SCAN\n", true), ("#define SCAN\n", false)] {
        let [first, second] =
            [format!("#undef SCAN\n{}", includer("first")), format!("{macros}{}", includer("second"))];
        let tree = Tree::new(&[("a.F90", &first), ("b.F90", &second), ("body.inc", SUM_OR_SCAN)]);
        tree.run(&["check", "--fix", "--unsafe-fixes"]);
        assert_eq!(tree.read("body.inc") != SUM_OR_SCAN, is_fixed);
    }
}

#[test]
fn a_line_is_fixed_only_if_every_configuration_asks_for_it() {
    let source = format!("subroutine s(a)\nreal a(9)\nt = 0\n{SUM_OR_SCAN}print *, t\nend\n");
    let tree = Tree::new(&[("s.F90", &source)]);
    tree.run(&["check", "--fix"]);
    assert_eq!(tree.read("s.F90"), source);
    tree.run(&["check", "--fix", "-U", "SCAN"]);
    assert!(tree.read("s.F90").contains("reduction(+:t)"));
}

#[test]
fn a_fix_that_brings_a_finding_is_not_offered_and_its_neighbours_are() {
    let unit = |name: &str, clauses: &str| {
        format!("subroutine {name}(a)\nreal a(9), w(2)\n{}end\n", SCRATCH.replace("copy(a)", clauses))
    };
    let [short, long] = [unit("short", "copy(a)"), unit("long", "copy(a) gang vector")];
    let tree = Tree::new(&[("s.f90", &(short.clone() + &long))]);
    let findings = tree.check(&["--line-length", "45"]).findings();
    assert_eq!(findings.iter().map(|finding| finding["fix"].is_object()).collect::<Vec<_>>(), [true, false]);
    let run = tree.run(&["check", "--fix", "--line-length", "45"]);
    assert_eq!(tree.read("s.f90"), short.replace("copy(a)", "copy(a) private(w)") + &long);
    assert!(!run.stderr.contains("can be fixed"), "{run:?}");
}

const MISSPELT: &str = "subroutine s\n!$acc waitt\nend\n";

#[test]
fn the_owner_and_group_are_kept() {
    let tree = Tree::new(&[("a.f90", MISSPELT)]);
    let path = tree.path().join("a.f90");
    // Only root can give a file away; for anyone else it stays theirs.
    _ = chown(&path, Some(1234), Some(5678));
    let owners = || path.metadata().map(|it| (it.uid(), it.gid())).unwrap();
    let before = owners();
    assert_eq!((tree.run(&["check", "--fix"]).code, owners()), (0, before));
    assert_ne!(tree.read("a.f90"), MISSPELT);
}

#[test]
fn an_interrupt_leaves_no_temporary_file_and_no_half_fix() {
    let names: Vec<_> = (0..400).map(|number| format!("{number}.f90")).collect();
    let tree = Tree::new(&names.iter().map(|name| (name.as_str(), MISSPELT)).collect::<Vec<_>>());
    let count = || fs::read_dir(tree.path()).unwrap().count();
    let mut child = acclint(tree.path()).args(["check", "--fix"]).stderr(Stdio::null()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        if count() > names.len() {
            _ = rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT);
            child.wait().unwrap();
        }
    }
    assert_eq!(count(), names.len());
    assert!(names.iter().all(|name| tree.read(name) == tree.read("0.f90")));
}

#[test]
fn a_report_does_not_overwrite_a_file_that_the_run_reads() {
    let files =
        [("a.f90", "include 'part.h'\nend\n"), ("b.f90", FAULTY), ("part.h", "x = 1\n"), ("acclint.toml", "\n")];
    let tree = Tree::new(&files);
    tree.run(&["check", "--write-baseline", "known.json"]);
    fs::hard_link(tree.path().join("part.h"), tree.path().join("alias.txt")).unwrap();
    for name in ["part.h", "alias.txt", "acclint.toml", "known.json"] {
        let before = tree.read(name);
        tree.run(&["check", "--baseline", "known.json", "-o", name]).assert_fails_with("not overwritten");
        assert_eq!(tree.read(name), before);
    }
    tree.write("report.txt", "old");
    assert_eq!(tree.run(&["check", "-o", "report.txt"]).code, 1);
}
