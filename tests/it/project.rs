//! Which files make up a project, which findings are shown, and what happens to files that cannot be read.

use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use crate::support::{CLEAN, FAULTY, Run, Tree, acclint, run};

fn files(run: Run) -> Vec<String> {
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout.lines().map(String::from).collect()
}

#[test]
fn the_exit_code_says_whether_there_are_findings() {
    let tree = Tree::new(&[("bad.f90", FAULTY), ("good.f90", CLEAN)]);
    assert_eq!(tree.check(&["good.f90"]).code, 0);
    assert_eq!(tree.check(&[]).code, 1);
    assert_eq!(tree.check(&["--exit-zero"]).code, 0);
    assert_eq!(tree.check(&["--exit-zero", "bad.f90", "absent.f90"]).code, 2);
}

#[test]
fn the_project_is_the_nearest_settings_else_the_git_root_else_the_paths() {
    let tree = Tree::new(&[("top.f90", CLEAN), ("a/one.f90", CLEAN), ("a/b/two.f90", CLEAN)]);
    let listed = |flags: &[&str]| files(run(&tree.path().join("a/b"), &[&["check", "--show-files"], flags].concat()));
    assert_eq!(listed(&[]), ["two.f90"]);
    tree.git(&["init"]);
    assert_eq!(listed(&[]), ["two.f90", "../one.f90", "../../top.f90"]);
    tree.write("a/acclint.toml", "");
    assert_eq!(listed(&["two.f90"]), ["two.f90", "../one.f90"]);
    assert_eq!(listed(&["--isolated"]), ["two.f90"]);
}

#[test]
fn paths_of_two_projects_are_refused() {
    let tree = Tree::new(&[("a/acclint.toml", ""), ("a/a.f90", CLEAN), ("b/acclint.toml", ""), ("b/b.f90", CLEAN)]);
    tree.check(&["a", "b"]).assert_fails_with("two projects");
}

#[test]
fn the_whole_project_is_read_but_only_the_paths_are_shown() {
    let tree = Tree::new(&[("acclint.toml", ""), ("a/one.f90", FAULTY), ("ab/two.f90", FAULTY)]);
    let run = tree.check(&["./ab/../a/"]);
    assert_eq!(run.lines(), ["a/one.f90:2"]);
    assert_eq!(run.json()["summary"]["files"], 2);
}

#[test]
fn ignored_excluded_and_hidden_files_are_left_out_unless_named() {
    let names = ["a.F90", "build/b.f90", "src/made.f90", "src/kept.for", "old/c.f90", ".cache/d.f90", "e.c", "f.pf"];
    let tree = Tree::new(&names.map(|name| (name, CLEAN)));
    tree.git(&["init"]);
    tree.write(".gitignore", "build/\r\n*.for\r\n");
    tree.write("src/.gitignore", "made.f90\n!kept.for\n");
    tree.write("acclint.toml", "exclude = ['old']");
    let listed = |flags: &[&str]| files(tree.run(&[&["check", "--show-files"], flags].concat())).join(" ");
    assert_eq!(listed(&[]), "a.F90 src/kept.for");
    assert_eq!(listed(&["build", "old/c.f90"]), "a.F90 build/b.f90 old/c.f90 src/kept.for");
    assert_eq!(listed(&["--force-exclude", "old/c.f90"]), "a.F90 src/kept.for");
    assert_eq!(listed(&["--no-respect-gitignore"]), "a.F90 build/b.f90 src/kept.for src/made.f90");
    assert_eq!(listed(&["--extend-exclude", "src", "--extend-file-extensions", "pf"]), "a.F90 f.pf");
    assert_eq!(tree.check(&["--force-exclude", "old/c.f90"]).code, 0);
}

#[test]
fn includes_are_found_beside_a_lone_file_and_in_include_folders() {
    let main = "subroutine s\n#include \"near.h\"\n#include \"sub/far.h\"\nend\n";
    let bad = "!$acc frobnicate\n";
    let tree = Tree::new(&[("src/main.F90", main), ("src/near.h", bad), ("lib/sub/far.h", bad)]);
    assert_eq!(tree.check(&["src"]).lines(), ["src/near.h:1"]);
    assert_eq!(tree.check(&["-I", "lib", "src/main.F90"]).lines(), ["lib/sub/far.h:1", "src/near.h:1"]);
}

#[test]
fn checking_nothing_is_an_error() {
    let tree = Tree::new(&[("docs/notes.txt", ""), ("a.f90", FAULTY)]);
    tree.check(&["docs"]).assert_fails_with("docs: no Fortran files");
    tree.check(&["docs/notes.txt"]).assert_fails_with("docs/notes.txt: not a Fortran file");
    let run = tree.check(&["a.f90", "typo.f90"]);
    run.assert_fails_with("typo.f90: no such file");
    assert_eq!(run.lines(), ["a.f90:2"]);
}

#[test]
fn a_file_that_is_not_source_is_named_and_the_rest_are_checked() {
    let tree = Tree::new(&[("a.f90", FAULTY), ("uses.F90", "#include \"pipe.f90\"\n#include \"device.f90\"\nend\n")]);
    tree.write("binary.f90", b"\x7fELF\x02\x01\0\0\0\0");
    tree.write("wide.f90", b"\xff\xfee\0n\0d\0");
    assert!(Command::new("mkfifo").arg(tree.path().join("pipe.f90")).status().unwrap().success());
    symlink("/dev/zero", tree.path().join("device.f90")).unwrap();
    symlink("loop.f90", tree.path().join("loop.f90")).unwrap();
    std::fs::File::create(tree.path().join("huge.f90")).unwrap().set_len(1 << 30).unwrap();
    let run = tree.check(&[]);
    for text in ["pipe.f90: not a regular", "device.f90: not a regular", "huge.f90: larger than", "loop.f90: too many"]
    {
        run.assert_fails_with(text);
    }
    run.assert_fails_with("binary.f90: the file is binary");
    run.assert_fails_with("wide.f90: the file is encoded as UTF-16");
    assert_eq!(run.lines(), ["a.f90:2"]);
}

#[test]
fn links_neither_loop_nor_double_a_finding() {
    let tree = Tree::new(&[("acclint.toml", ""), ("src/é t é.f90", FAULTY)]);
    symlink("..", tree.path().join("src/up")).unwrap();
    symlink("src/é t é.f90", tree.path().join("alias.f90")).unwrap();
    symlink("src", tree.path().join("same")).unwrap();
    for path in [".", "alias.f90", "same"] {
        assert_eq!(tree.check(&[path]).lines(), ["src/é t é.f90:2"]);
    }
}

#[test]
fn standard_input_takes_the_place_of_a_file() {
    let tree = Tree::new(&[("acclint.toml", ""), ("saved.f90", CLEAN), ("other.f90", FAULTY)]);
    for name in ["saved.f90", "unsaved.f90"] {
        let mut command = acclint(tree.path());
        command.args(["check", "--output-format", "json", "--stdin-filename", name, "-"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(FAULTY.as_bytes()).unwrap();
        assert_eq!(Run::from(child.wait_with_output().unwrap()).lines(), [format!("{name}:2")]);
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly_and_a_full_disk_does_not() {
    let tree = Tree::new(&[("a.f90", FAULTY)]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::from(acclint(tree.path()).args(["check", "--quiet"]).stdout(writer).output().unwrap());
    assert_eq!((run.code, run.stderr.as_str()), (1, ""));
    if let Ok(full) = std::fs::File::options().write(true).open("/dev/full") {
        Run::from(acclint(tree.path()).arg("check").stdout(full).output().unwrap()).assert_fails_with("no space left");
    }
}

#[test]
fn a_compilation_database_gives_the_flags_of_each_file() {
    let guarded = "subroutine s\n#include \"which.h\"\n#if LEVEL == WANTED\n!$acc frobnicate\n#endif\nend\n";
    let database = r#"[
        {"directory": ".", "file": "../a.F90", "command": "fc -DLEVEL=1 -D 'LEVEL=2' -I../two -c ../a.F90"},
        {"directory": "..", "file": "b.F90", "arguments": ["fc", "-DLEVEL=2", "-I", "three", "b.F90"]},
        {"directory": "..", "file": "c.c", "command": "cc c.c"}]"#;
    let tree = Tree::new(&[("a.F90", guarded), ("b.F90", guarded), ("build/db.json", database)]);
    tree.write("two/which.h", "#define WANTED 2\n");
    tree.write("three/which.h", "#define WANTED 3\n");
    let flags = ["--compile-commands", "build/db.json"];
    let inactive = |run: Run| run.json()["summary"]["directive_lines"]["inactive"].clone();
    assert_eq!(inactive(tree.check(&flags)), 1);
    assert_eq!(inactive(tree.check(&[&flags[..], &["-DLEVEL=7"]].concat())), 2);
    tree.check(&["--compile-commands", "a.F90"]).assert_fails_with("not a compilation database");
}

#[test]
fn what_git_tracks_is_checked_though_it_is_ignored() {
    let tree = Tree::new(&["a.f90", "b.f90", "gen/c.f90", "gen/d.f90", "gen/deep/e.f90"].map(|name| (name, CLEAN)));
    tree.git(&["init"]);
    tree.git(&["add", "a.f90", "gen/c.f90"]);
    tree.write(".gitignore", "a.f90\nb.f90\ngen/\n");
    assert_eq!(files(tree.run(&["check", "--show-files"])), ["a.f90", "gen/c.f90"]);
}

#[test]
fn a_linked_folder_is_checked_once() {
    let tree = Tree::new(&[("project/a.f90", CLEAN), ("shared/b.f90", CLEAN), ("shared/inner/c.f90", CLEAN)]);
    for (target, link) in
        [("../shared/inner", "project/in"), ("../shared", "project/lib"), (".", "shared/again"), ("..", "project/up")]
    {
        symlink(target, tree.path().join(link)).unwrap();
    }
    assert_eq!(
        files(run(&tree.path().join("project"), &["check", "--show-files"])),
        ["a.f90", "in/c.f90", "lib/b.f90"]
    );
}

#[test]
fn the_summary_lists_the_assumed_macros() {
    let tree = Tree::new(&[("a.F90", "subroutine s\n#ifdef ON_GPU\n!$acc wait\n#endif\nend\n")]);
    let run = tree.check(&[]);
    assert_eq!(run.json()["summary"]["assumed_macros"][0], "ON_GPU");
    assert!(run.stderr.contains("assumed to be defined: ON_GPU"), "{run:?}");
    assert_eq!(tree.check(&["-UON_GPU"]).json()["summary"]["directive_lines"]["inactive"], 1);
}

#[test]
fn a_cap_on_address_space_leaves_room_to_work() {
    let tree = Tree::new(&[("a.f90", FAULTY)]);
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -v 400000; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_acclint"), "check"]);
    let run = Run::from(shell.current_dir(tree.path()).env("RAYON_NUM_THREADS", "64").output().unwrap());
    assert_eq!(run.code, 1, "{run:?}");
}

#[test]
fn in_a_large_project_only_the_data_that_the_paths_touch_is_followed() {
    let arrays: String = (0..4100).map(|index| format!("real :: a{index}(8)\n")).collect();
    let mappings: String = (1..4100).map(|index| format!("!$acc enter data create(a{index})\n")).collect();
    let tree = Tree::new(&[
        ("main.f90", &format!("program main\n{arrays}{mappings}call push(a0)\ncall push(a1)\nend program\n")),
        ("push.f90", "subroutine push(x)\nreal :: x(8)\n!$acc update device(x)\nend subroutine\n"),
    ]);
    tree.write("acclint.toml", "select = [\"not-present\"]\n");
    let [all, some] = [".", "push.f90"].map(|path| tree.check(&[path]));
    assert_eq!((some.places(), some.findings()), (vec!["push.f90:3 error not-present".into()], all.findings()));
    assert_eq!([all, some].map(|run| run.json()["summary"]["partial"].as_bool()), [Some(false), Some(true)]);
}
