//! Compilation databases.

use serde_json::json;

use crate::builds::{mapped_if, messages, program, racy_if};
use crate::support::{FAULTY, Tree};

/// Writes a database of files and the commands that compile them.
fn describe(tree: &Tree, name: &str, commands: &[(&str, &str)]) {
    let entry = |(file, command): &(&str, &str)| json!({"directory": tree.path(), "file": file, "command": command});
    tree.write(name, serde_json::Value::from_iter(commands.iter().map(entry)).to_string());
}

fn is_absent(source: &str, command: &str) -> bool {
    let tree = Tree::new(&[("a.F90", source), ("flags.rsp", "-O2\r\n@more.rsp"), ("more.rsp", "'-DX' @flags.rsp")]);
    describe(&tree, "db.json", &[("a.F90", command)]);
    let run = tree.check(&["--compile-commands", "db.json"]);
    assert_ne!(run.code, 2, "{run:?}");
    !messages(&run, "not-present").is_empty()
}

#[test]
fn every_part_of_a_command_that_sets_a_macro_is_read() {
    for (test, with, without) in [
        ("defined(__GFORTRAN__)", "ccache /usr/bin/gfortran-13 -fopenacc", "flang -fopenacc"),
        ("__NVCOMPILER_MAJOR__ > 20", "mpif90 -acc", "mpif90 -fopenacc"),
        ("defined(_CRAYFTN)", "ftn -h acc", "ftn -acc"),
        ("_OPENACC == 201711", "gfortran -fopenacc", "flang -fopenacc"),
        ("defined(_CUDA)", "nvfortran -acc -cuda", "nvfortran -acc"),
        ("defined(_OPENMP)", "nvfortran -acc -mp", "nvfortran -acc"),
        ("X", "gfortran -fopenacc -Wp,-DY,-DX", "gfortran -fopenacc -DX -UX"),
        ("X", "gfortran -fopenacc @flags.rsp", "gfortran -fopenacc @absent.rsp"),
    ] {
        assert_eq!([with, without].map(|command| is_absent(&mapped_if(test), command)), [false, true], "{test}");
    }
}

#[test]
fn the_memory_mode_and_the_line_length_are_read() {
    assert!(!is_absent(&program(""), "nvfortran -acc -gpu=mem:managed"));
    assert!(is_absent(&program(""), "nvfortran -acc -stdpar -gpu=mem:separate"));
    let tree = Tree::new(&[("a.f", &format!("      subroutine s\n{:74}async\n      end\n", "c$acc wait(1)"))]);
    for (command, code) in [("gfortran -fopenacc", 1), ("gfortran -fopenacc -ffixed-line-length-none", 0)] {
        describe(&tree, "db.json", &[("a.f", command)]);
        assert_eq!(tree.check(&["--compile-commands", "db.json"]).code, code, "{command}");
    }
}

#[test]
fn one_in_a_build_folder_is_used_only_if_it_builds_with_openacc() {
    let tree = Tree::new(&[("a.f90", &program(""))]);
    describe(&tree, "build/cpu/compile_commands.json", &[("a.f90", "gfortran")]);
    tree.write("compile_commands.json", "{");
    let run = tree.check(&[]);
    assert!(run.code == 1 && run.stderr.matches("not used").count() == 2, "{run:?}");
    describe(&tree, "build/gpu/compile_commands.json", &[("a.f90", "nvfortran -acc -gpu=managed")]);
    let run = tree.check(&["--select", "not-present"]);
    assert!(run.code == 0 && run.stderr.contains("from build/gpu/compile_commands.json"), "{run:?}");
    assert_eq!(tree.run(&["init"]).code, 0);
    assert!(tree.read("acclint.toml").contains("compile-commands = \"build/gpu/compile_commands.json\""));
}

#[test]
fn a_file_that_it_lacks_is_checked_unless_it_lists_another_version() {
    let tree = Tree::new(&[
        ("gpu/s.F90", &racy_if("0")),
        ("old/s.F90", &racy_if("1")),
        ("gpu/new.F90", &racy_if("FLAG == 7").replace("subroutine s", "subroutine t")),
    ]);
    describe(&tree, "db.json", &[("gpu/s.F90", "nvfortran -acc -DFLAG=7"), ("build/made.f90", "nvfortran -acc")]);
    let run = tree.check(&["--compile-commands", "db.json"]);
    assert_eq!((run.code, run.lines()), (1, vec!["gpu/new.F90:7".into()]));
    assert!(run.stderr.contains("names build/made.f90, which the build has not made yet"), "{run:?}");
    assert!(run.stderr.contains("not checked: 1 file for which"), "{run:?}");
}

#[test]
fn a_file_is_checked_in_each_way_that_it_is_compiled_with_openacc() {
    let tree = Tree::new(&[("a.F90", &mapped_if("X"))]);
    describe(&tree, "db.json", &[("a.F90", "gfortran"), ("a.F90", "gfortran -fopenacc -DX")]);
    assert!(messages(&tree.check(&["--compile-commands", "db.json"]), "not-present").is_empty());
    describe(&tree, "db.json", &[("a.F90", "gfortran -fopenacc -DX"), ("a.F90", "gfortran -fopenacc")]);
    let run = tree.check(&["--compile-commands", "db.json"]);
    assert!(messages(&run, "not-present")[0].contains("`database-2`: -UX"), "{run:?}");
}

#[cfg(unix)]
#[test]
fn it_may_name_files_through_a_link() {
    let tree = Tree::new(&[("real/a.f90", FAULTY)]);
    std::os::unix::fs::symlink("real", tree.path().join("link")).unwrap();
    describe(&tree, "db.json", &[("link/a.f90", "gfortran -fopenacc")]);
    let run = tree.check(&["--compile-commands", "db.json", "real"]);
    assert_eq!((run.lines(), &run.json()["summary"]["files"]), (vec!["real/a.f90:2".into()], &json!(1)));
}
