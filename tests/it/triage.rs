//! `acclint triage`: from logs written for these tests, and one real one, to the right line.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Run, Tree, acclint, repository, run};

const ROD: &str = "\
module rod
contains
  subroutine conduct(heat, flux, n)
    integer :: n, i
    real(8) :: heat(n), flux(n)
    !$acc parallel loop present(heat, flux)
    do i = 1, n
      flux(i) = heat(i)
    end do
  end subroutine
end module
";

const MAIN: &str = "\
program main
  use rod
  real(8) :: heat(100), flux(100)
  heat = 1
  !$acc data copyout(flux)
  call conduct(heat, flux, 100)
  !$acc end data
end program
";

fn absent(name: &str, place: &str) -> String {
    format!("FATAL ERROR: data in PRESENT clause was not found on device 1: name={name} host:0x7000\n file:{place}\n")
}

fn triage(tree: &Tree, log: impl AsRef<[u8]>, arguments: &[&str]) -> Run {
    tree.write("job.log", log);
    tree.run(&[&["triage", "job.log"], arguments].concat())
}

/// The one failure of a log.
#[track_caller]
fn failure(files: &[(&str, &str)], log: &str) -> Value {
    only_failure(&triage(&Tree::new(files), log, &["--output-format", "json"]))
}

#[track_caller]
fn only_failure(run: &Run) -> Value {
    let failures = run.json()["failures"].as_array().unwrap().clone();
    assert_eq!((run.code, failures.len()), (0, 1), "{run:#?}");
    failures[0].clone()
}

fn line(place: &Value) -> String {
    format!("{}:{}", place["file"].as_str().unwrap_or("-"), place["line"])
}

/// Each of a failure's findings as `FILE:LINE RULE`.
fn findings(failure: &Value, key: &str) -> Vec<String> {
    let findings = failure[key].as_array().unwrap().iter();
    findings.map(|finding| format!("{} {}", line(finding), finding["rule"].as_str().unwrap())).collect()
}

/// A failure in the faulty program of a rule, which must lead to that rule's marked line.
#[track_caller]
fn assert_leads_to(rule: &str, key: &str, log: &str) -> Value {
    let source = std::fs::read_to_string(repository(&format!("corpus/rules/{rule}/faulty.f90"))).unwrap();
    let marked = source.lines().position(|line| line.contains("!~") && line.contains(rule)).unwrap() + 1;
    let failure = failure(&[("case.f90", &source)], log);
    assert_eq!(findings(&failure, key), [format!("case.f90:{marked} {rule}")], "{failure:#}");
    failure
}

#[test]
fn an_abort_on_four_ranks_is_one_failure_with_its_finding() {
    let log: String = (0..4).map(|_| absent("heat(:)", "/scratch/build/gpu/rod.F90 conduct line:6")).collect();
    let host_only = ROD.replace("!$acc", "!").replace("module rod", "module plain_rod");
    let failure = failure(&[("cpu/rod.F90", &host_only), ("gpu/rod.F90", ROD), ("gpu/main.f90", MAIN)], &log);
    assert_eq!((&failure["symbol"], &failure["log"]["copies"]), (&json!("heat"), &json!(4)));
    assert_eq!(
        failure["source"],
        json!({"file": "gpu/rod.F90", "line": 6, "column": 33, "procedure": "conduct", "moved": false})
    );
    assert_eq!(findings(&failure, "findings"), ["gpu/rod.F90:6 not-present"]);
}

#[test]
fn procedure_and_variable_outlast_lines_and_file_names() {
    for place in ["/b/rod.f90 conduct line:373", "/b/rod.F90-pp.f90 conduct line:2", "/b/old.f90 conduct line:90"] {
        let failure = failure(&[("rod.f90", ROD), ("main.f90", MAIN)], &absent("heat", place));
        assert_eq!((line(&failure["source"]), &failure["source"]["moved"]), ("rod.f90:6".into(), &json!(true)));
        assert_eq!(findings(&failure, "findings"), ["rod.f90:6 not-present"], "{place}");
    }
    let cray = "ACC: find_in_present_table failed for 'heat(:)' (0x100-0x420) from ../rod.f90:40";
    assert_eq!(
        findings(&failure(&[("rod.f90", ROD), ("main.f90", MAIN)], cray), "findings"),
        ["rod.f90:6 not-present"]
    );
}

#[test]
fn a_finding_about_another_variable_explains_nothing() {
    let failure = failure(&[("rod.f90", ROD), ("main.f90", MAIN)], &absent("flux", "rod.f90 conduct line:6"));
    assert_eq!((&failure["findings"], &failure["possible_findings"]), (&json!([]), &json!([])));
    assert_eq!(failure["source"]["column"], 39);
}

#[test]
fn a_moved_line_goes_to_the_clause_and_not_to_a_nearer_use_under_it() {
    let source = "subroutine cool(heat)\n  real :: heat(9)\n  !$acc data present(heat)\n  !$acc kernels\n  heat = 0\n  \
                  !$acc end kernels\n  !$acc end data\nend\n";
    assert_eq!(line(&failure(&[("a.f90", source)], &absent("heat", "a.f90 cool line:5"))["source"]), "a.f90:3");
}

#[test]
fn where_presence_is_unknown_the_doubtful_paths_are_listed() {
    let library = "subroutine from_outside(rod_heat, rod_flux)\n  use rod\n  real(8) :: rod_heat(9), rod_flux(9)\n  \
                   call conduct(rod_heat, rod_flux, 9)\nend\nsubroutine mapped\n  use rod\n  real(8) :: a(9), b(9)\n  \
                   a = 0\n  !$acc data copy(a, b)\n  call conduct(a, b, 9)\n  !$acc end data\nend\n";
    let (tree, log) =
        (Tree::new(&[("rod.f90", ROD), ("library.f90", library)]), absent("heat", "rod.f90 conduct line:6"));
    let trace = &only_failure(&triage(&tree, &log, &["--output-format", "json"]))["trace"];
    let storage: Vec<_> = trace["timelines"].as_array().unwrap().iter().map(|path| &path["storage"]).collect();
    assert_eq!((&trace["verdict"], storage), (&json!("unknown"), vec![&json!("rod_heat")]));
    let text = triage(&tree, &log, &[]).stdout;
    assert!(text.contains("on this path") && text.contains("library.f90:4"), "{text}");
}

#[test]
fn a_log_that_contradicts_a_proof_is_said_to() {
    let run =
        triage(&Tree::new(&[("rod.f90", ROD), ("main.f90", MAIN)]), absent("flux", "rod.f90 conduct line:6"), &[]);
    assert!(run.stdout.contains("`flux` is always present there"), "{run:#?}");
}

#[test]
fn the_log_overrules_what_silences_a_finding() {
    let allowed = ROD.replace("    !$acc", "    ! allow(not-present)\n    !$acc");
    let files = [("rod.f90", &*allowed), ("main.f90", MAIN), ("acclint.toml", "ignore = ['lifetime']")];
    let failure = failure(&files, &absent("heat", "rod.f90 conduct line:7"));
    assert_eq!(findings(&failure, "findings"), ["rod.f90:7 not-present"]);
}

#[test]
fn a_partial_presence_names_the_entry_in_its_way() {
    let source = "program main\n  real :: a(100)\n  !$acc enter data copyin(a(1:50))\n  !$acc data copy(a(1:100))\n  \
                  !$acc end data\n  !$acc exit data delete(a(1:50))\nend program\n";
    let log = "a lives at 0x5000 size 400 partially present\n\
        Present table dump for device[1]: NVIDIA Tesla GPU 0, compute capability 9.0, threadid=1\n\
        host:0x5000 device:0x9000 size:200 presentcount:0+1 line:3 name:a(:50)\n\
        host:0x6000 device:0x9200 size:200 presentcount:0+1 line:3 name:b\n\
        FATAL ERROR: variable in data clause is partially present on the device: name=a(:)\n file:main.f90 main line:4\n";
    let failure = failure(&[("main.f90", source)], log);
    assert_eq!(findings(&failure, "findings"), ["main.f90:4 partially-present"]);
    assert_eq!(failure["log"]["present_table"]["overlapping"], json!([{"name": "a(:50)", "bytes": 200, "line": 3}]));
}

const FILL: &str = "\
subroutine fill(a)
  real, allocatable :: a(:, :)
  integer :: i, j
  !$acc parallel loop collapse(2)
  do j = 1, 4
    do i = 1, 4
      a(i, j) = 0
    end do
  end do
  !$acc parallel loop collapse(2)
  do j = lbound(a, 2), ubound(a, 2)
    do i = lbound(a, 1), ubound(a, 1)
      a(i, j) = 1
    end do
  end do
end subroutine
";

#[test]
fn an_invalid_access_leads_to_its_kernel_and_statement() {
    let access =
        |place: &str| format!("========= Invalid __global__ write of size 4 bytes\n=========     at {place}\n");
    for place in ["fill_10+0x90 in /b/fill.f90:13", "fill_30_gpu+0x90 in /b/fill.f90:33"] {
        let failure = failure(&[("fill.f90", FILL)], &access(place).repeat(50));
        assert_eq!(line(&failure["source"]), "fill.f90:13");
        assert_eq!(findings(&failure, "findings"), ["fill.f90:10 collapse-intrinsic-bound"]);
    }
    let other_kernel = failure(&[("fill.f90", FILL)], &access("0x000001a8 in fill_4_gpu"));
    assert_eq!((line(&other_kernel["source"]), &other_kernel["findings"]), ("fill.f90:4".into(), &json!([])));
}

#[test]
fn a_compiler_crash_leads_to_a_known_trigger_in_its_file() {
    let crash = |driver: &str, stage: &str, signal: u32| {
        format!(
            "{driver}-Fatal-{stage} TERMINATED by signal {signal}\nArguments to {stage}\n\
             {stage} /tmp/x.ilm -fn renamed.f90 -opt 2 -cmdline '+{driver} -acc case.f90 -c' -asm /tmp/x.sm\n"
        )
    };
    let rule = "worker-vector-reduction";
    let failure = assert_leads_to(rule, "findings", &crash("pgf90", "/pgi/linux86-64/13.10/bin/pgf902", 11));
    assert_eq!(failure["message"], "PGI 13.10 crashed in its `pgf902` stage, with signal 11");
    assert_leads_to(rule, "possible_findings", &crash("nvfortran", "/sdk/24.5/bin/tools/fort2", 11));

    let source = std::fs::read_to_string(repository("corpus/rules/worker-vector-reduction/faulty.f90")).unwrap();
    let killed = self::failure(&[("case.f90", &source)], &crash("pgf90", "/pgi/13.10/bin/pgf902", 9));
    assert!(killed["findings"] == json!([]) && killed["meaning"].as_str().unwrap().contains("memory"));
}

#[test]
fn a_device_stop_is_told_from_the_others_by_its_last_words() {
    let source = "\
module solver
  real :: scratch
  !$acc declare create(scratch)
contains
  subroutine solve(x)
    !$acc routine seq
    real :: x
    scratch = x
    if (scratch < 0) then
      print *, 'negative input'
      stop
    end if
    if (scratch > 9) then
      print *, 'no convergence', x
      stop
    end if
  end subroutine
  subroutine solve_all(x)
    real :: x(8)
    integer :: i
    !$acc parallel loop copy(x)
    do i = 1, 8
      call solve(x(i))
    end do
  end subroutine
end module
";
    let stop = "FORTRAN STOP: 0: Block (2,1,1), Thread (1,1,1)\n";
    let told = failure(&[("solver.f90", source)], &format!(" no convergence    12.5\n{stop}"));
    assert_eq!(line(&told["source"]), "solver.f90:15");
    assert_eq!(findings(&told, "findings"), ["solver.f90:11 device-stop"]);
    assert_eq!(findings(&told, "possible_findings"), ["solver.f90:8 shared-device-scratch"]);
    let silent = failure(&[("solver.f90", source)], stop);
    assert_eq!((&silent["source"], findings(&silent, "possible_findings").len()), (&Value::Null, 1));
}

#[test]
fn an_exception_in_a_transfer_leads_to_the_oversized_element() {
    let source = "program main\n  type lattice\n    real(8) :: site(5000000)\n  end type\n  type(lattice) :: links(4)\n  \
                  !$acc data copy(links)\n  !$acc end data\nend program\n";
    let signal = "Floating point exception (core dumped)\n";
    let upload = "upload CUDA data  file=/b/main.f90 function=main line=6 device=0 variable=links(:) bytes=160000000\n";
    let placed = failure(&[("main.f90", source)], &format!("{upload}{signal}"));
    assert_eq!(findings(&placed, "findings"), ["main.f90:6 oversized-element"]);
    assert_eq!(
        findings(&failure(&[("main.f90", source)], signal), "possible_findings"),
        ["main.f90:6 oversized-element"]
    );
}

#[test]
fn a_link_error_leads_to_the_missing_directive() {
    let library = "module gas\n  real :: gamma\ncontains\n  real function pressure(e)\n    !$acc routine seq\n    \
                   real :: e\n    pressure = gamma * e\n  end function\n  real function sound(e)\n    real :: e\n    \
                   sound = e\n  end function\nend module\n";
    let main = "program main\n  use gas\n  real :: a(4)\n  integer :: i\n  !$acc parallel loop copyout(a)\n  do i = 1, 4\n    \
                a(i) = pressure(1.) + sound(1.)\n  end do\nend program\n";
    let cases = [
        ("nvlink error   : Undefined reference to 'gas_sound_' in 'main.o'", "main.f90:7 missing-routine"),
        ("lld: error: undefined symbol: sound$gas_", "main.f90:7 missing-routine"),
        ("unresolved symbol __gas_MOD_sound", "main.f90:7 missing-routine"),
        ("nvlink error   : Undefined reference to '_gas_16' in 'gas.o'", "gas.f90:7 missing-declare"),
        ("unresolved symbol __gas_MOD_gamma", "gas.f90:7 missing-declare"),
    ];
    for (log, expected) in cases {
        assert_eq!(
            findings(&failure(&[("gas.f90", library), ("main.f90", main)], log), "findings"),
            [expected],
            "{log}"
        );
    }
    assert_leads_to("device-io", "possible_findings", "unresolved symbol _gfortran_st_write_done");
}

#[test]
fn the_real_libgomp_log_leads_to_the_models_fault() {
    let tree = Tree::new(&[]);
    for folder in ["src", "faulty"] {
        for file in std::fs::read_dir(repository("corpus/icosa").join(folder)).unwrap().map(Result::unwrap) {
            tree.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
        }
    }
    let log = std::fs::read(repository("corpus/icosa/abort.log")).unwrap();
    let failure = only_failure(&triage(&tree, log, &["--output-format", "json"]));
    assert_eq!(findings(&failure, "findings"), ["operators.f90:11 not-present"]);
    assert_eq!(failure["findings"][0]["symbol"], "speed");
}

#[test]
fn the_size_in_a_libgomp_log_picks_among_the_findings() {
    let source = "subroutine one\n  real :: a(10)\n  !$acc update self(a)\nend\n\
                  subroutine two\n  real :: b(20)\n  !$acc update self(b)\nend\n";
    let abort = |bytes| {
        failure(&[("a.f90", source)], &format!("libgomp: present clause: !acc_is_present (0x10, {bytes} (0x0))"))
    };
    assert_eq!(findings(&abort(80), "findings"), ["a.f90:7 not-present"]);
    assert_blames_nothing(&abort(7), 2);
}

#[track_caller]
fn assert_blames_nothing(failure: &Value, untied: u32) {
    let blamed = [&failure["findings"], &failure["possible_findings"], &failure["untied_findings"]];
    assert_eq!(blamed, [&json!([]), &json!([]), &json!(untied)], "{failure:#}");
}

#[test]
fn a_finding_with_no_tie_to_the_log_is_only_counted() {
    let files = [("fill.f90", FILL), ("rod.f90", ROD), ("main.f90", MAIN)];
    assert_blames_nothing(&failure(&files, "call to cuStreamSynchronize returned error 700: Illegal address"), 2);
    let elsewhere = "call to cuStreamSynchronize returned error 700\n File: other.f90\n Function: other:1\n Line: 3";
    let other = "subroutine other\n  real :: heat(9)\n  !$acc kernels\n  heat = 0\n  !$acc end kernels\nend\n";
    let files = [&files[..], &[("other.f90", other)]].concat();
    assert_blames_nothing(&failure(&files, elsewhere), 0);
}

#[test]
fn a_trace_of_launches_leads_to_the_kernel_and_its_finding() {
    let launch = |line| format!("launch CUDA kernel  file=/b/fill.f90 function=fill line={line} device=0 threadid=1\n");
    let log = format!("{}{}call to cuStreamSynchronize returned error 700: Illegal address\n", launch(4), launch(10));
    assert_eq!(findings(&failure(&[("fill.f90", FILL)], &log), "findings"), ["fill.f90:10 collapse-intrinsic-bound"]);
}

#[test]
fn a_name_with_no_place_leads_to_the_clauses_that_can_fail_so() {
    let log = "FATAL ERROR: data in PRESENT clause was not found on device 1: name=heat host:0x7000";
    let copying = ROD.replace("present", "copy").replace("module rod", "module copying");
    let one = failure(&[("rod.f90", ROD), ("copying.f90", &copying), ("main.f90", MAIN)], log);
    assert_eq!(
        (line(&one["source"]), findings(&one, "findings")),
        ("rod.f90:6".into(), vec!["rod.f90:6 not-present".into()])
    );
    let two = failure(&[("a.f90", ROD), ("b.f90", &copying.replace("copy(heat, flux)", "default(present)"))], log);
    assert_eq!(two["source"], Value::Null);
    assert_eq!(Vec::from_iter(two["candidates"].as_array().unwrap().iter().map(line)), ["a.f90:6", "b.f90:8"]);
}

const LEAKS: &str = "\
subroutine early
  real :: pad(4000)
  !$acc enter data create(pad)
end
subroutine grow(n)
  real, allocatable :: work(:)
  allocate(work(n))
  !$acc enter data create(work)
  deallocate(work)
end
subroutine late(n)
  real :: board(n)
  !$acc data create(board)
  !$acc end data
end
program main
  call early
  call grow(9)
  call late(9000)
end
";

fn entry(host: u32, line: u32, name: &str) -> String {
    format!("host:{host:#x} device:0x9000 size:4096 presentcount:0+1 line:{line} name:{name}\n")
}

#[test]
fn an_overlap_leads_to_the_data_that_was_left_mapped() {
    let abort =
        "FATAL ERROR: variable in data clause is partially present on the device: name=board\n file:a.f90 late line:13";
    let blamed = findings(&failure(&[("a.f90", LEAKS)], abort), "possible_findings");
    assert_eq!(blamed, ["a.f90:3 unmatched-enter-data"]);
    let dumped = |entry: String| format!("board lives at 0x5000 size 36000 partially present\n{entry}{abort}");
    let by_table = failure(&[("a.f90", LEAKS)], &dumped(entry(0x6000, 8, "work(:)")));
    assert_eq!(findings(&by_table, "findings"), ["a.f90:9 freed-while-mapped"]);
    assert_blames_nothing(&failure(&[("a.f90", LEAKS)], &dumped(entry(0x6000, 70, "other"))), 0);
}

#[test]
fn a_full_device_leads_to_the_leak_in_its_table() {
    let full = |entries: String| {
        let start = "Out of memory allocating 4096 bytes of device memory\nPresent table dump for device[1]: GPU 0";
        failure(&[("a.f90", LEAKS)], &format!("{start}\n{entries}call to cuMemAlloc returned error 2: Out of memory\n"))
    };
    let leaked = full((1..4).map(|index| entry(index << 16, 8, "work(:)")).collect());
    assert_eq!(findings(&leaked, "findings"), ["a.f90:9 freed-while-mapped"]);
    assert!(leaked["evidence"].to_string().contains("takes 12.00 KiB in 3 mappings"), "{leaked:#}");
    assert_blames_nothing(&full(entry(0x6000, 70, "other")), 2);
}

#[test]
fn an_error_at_an_end_directive_leads_to_its_region() {
    let log = "call to cuMemcpy2DAsync returned error 1: Invalid value\n File: main.f90\n Function: main:1\n Line: 7";
    let source = &failure(&[("rod.f90", ROD), ("main.f90", MAIN)], log)["source"];
    assert_eq!((line(source), &source["moved"]), ("main.f90:5".into(), &json!(false)));
}

#[test]
fn a_device_address_in_mpi_leads_to_the_call_under_host_data() {
    let source = "subroutine send(a)\n  real :: a(9)\n  call MPI_Send(a)\n  !$acc host_data use_device(a)\n  \
                  call MPI_Recv(a)\n  call MPI_Send(a)\n  !$acc end host_data\nend\n";
    let log = "[n1:7] Signal code: Invalid permissions (2)\n[n1:7] [ 4] libmpi.so(PMPI_Send+0x2a)[0x7f1]\n";
    assert_eq!(line(&failure(&[("a.f90", source)], log)["source"]), "a.f90:6");
}

#[test]
fn a_compile_error_leads_to_the_finding_at_its_line_or_about_its_name() {
    let source = "subroutine s(a)\n  implicit none\n  real :: a(9)\n  !$acc update self(a) frobnicate\n  a = 1\n  a = 2\n  \
                  a = 3\n  !$acc exit data delete(tilt)\nend\n";
    let error = |text: &str| failure(&[("a.f90", source)], &format!("NVFORTRAN-S-{text}"));
    assert_eq!(
        findings(&error("0034-Syntax error at or near frobnicate (a.f90: 4)"), "findings"),
        ["a.f90:4 invalid-clause"]
    );
    let undeclared = error("0038-Symbol, tilt, has not been explicitly declared (a.f90)");
    assert_eq!(line(&undeclared["source"]), "a.f90:8");
    assert_eq!(findings(&undeclared, "findings"), ["a.f90:8 undeclared-variable"]);
    let moved = error("0034-Syntax error at or near frobnicate (a.f90: 40)\n 0 inform, 1 severes, 0 fatal for s");
    assert!(findings(&moved, "possible_findings").contains(&"a.f90:4 invalid-clause".into()), "{moved:#}");
    assert_blames_nothing(&error("0074-Illegal number or type of arguments to max (a.f90: 7)"), 0);
}

#[test]
fn code_that_only_a_guess_makes_live_is_found() {
    let source = format!("#ifdef SPARE\n{FILL}#else\nsubroutine other\n!$acc wait\nend\n#endif\n");
    let log = "call to cuStreamSynchronize returned error 700\n File: a.F90\n Function: fill:2\n Line: 11";
    assert_eq!(findings(&failure(&[("a.F90", &source)], log), "findings"), ["a.F90:11 collapse-intrinsic-bound"]);
}

#[test]
fn the_cause_is_sought_in_each_configuration() {
    let main = MAIN.replace(
        "  !$acc data copyout(flux)",
        "#ifdef LEAN\n!$acc data copy(flux)\n#else\n!$acc data copy(flux, heat)\n#endif",
    );
    let settings = "[[configurations]]\nname = 'full'\n[[configurations]]\nname = 'lean'\ndefines = ['LEAN']\n";
    let files = [("rod.f90", ROD), ("main.F90", &*main), ("acclint.toml", settings)];
    assert_eq!(
        findings(&failure(&files, &absent("heat", "rod.f90 conduct line:6")), "findings"),
        ["rod.f90:6 not-present"]
    );
}

#[test]
fn without_the_source_it_still_says_what_the_log_means() {
    let dump =
        "Present table dump for device[1]: GPU 0\nhost:0x10 device:0x90 size:8 presentcount:0+1 line:-1 name:_rod_21\n";
    let run = triage(&Tree::new(&[]), format!("{dump}{}", absent("heat", "/b/rod.f90 conduct line:6")), &[]);
    assert_eq!(run.code, 0);
    for text in ["/b/rod.f90:6", "not in this project", "only module data", "never mapped", "NVCOMPILER_ACC_NOTIFY"] {
        assert!(run.stdout.contains(text), "`{text}` in {}", run.stdout);
    }
}

#[test]
fn the_log_may_come_from_standard_input_and_the_project_from_elsewhere() {
    let tree = Tree::new(&[("model/rod.f90", ROD), ("model/main.f90", MAIN), ("runs/none", "")]);
    let mut command = acclint(&tree.path().join("runs"));
    command.args(["triage", "-", "--project", "../model"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(absent("heat", "rod.f90 conduct line:6").as_bytes()).unwrap();
    let run = Run::from(child.wait_with_output().unwrap());
    assert!(run.stdout.contains("this finding explains it") && run.stdout.contains("../model/rod.f90:6"), "{run:#?}");
}

#[test]
fn the_logs_text_cannot_drive_the_terminal() {
    let log = absent("a\x07\u{9b}2J\u{202e}b", "/x\x08\x1b]0;title\x07/rod.f90 conduct line:6");
    let run = triage(&Tree::new(&[]), log, &[]);
    assert!(run.code == 0 && run.stdout.contains("rod.f90:6"), "{run:#?}");
    assert!(!run.stdout.contains(|it: char| (it.is_control() && it != '\n') || it == '\u{202e}'));
}

#[test]
fn exit_codes_tell_no_failure_from_trouble() {
    let tree = Tree::new(&[("rod.f90", ROD)]);
    let clean = triage(&tree, "all is well\n", &["--output-format", "json"]);
    assert_eq!((clean.code, &clean.json()["failures"]), (1, &json!([])));
    assert_eq!(triage(&tree, "", &[]).code, 1);

    let wide: Vec<_> = absent("heat", "").encode_utf16().flat_map(u16::to_le_bytes).collect();
    triage(&tree, &wide, &[]).assert_fails_with("UTF-16");
    triage(&tree, [b"\xff\xfe", &wide[..]].concat(), &[]).assert_fails_with("UTF-16");
    triage(&tree, b"\x1f\x8b\x08\x00", &[]).assert_fails_with("compressed");
    triage(&tree, b"BZh91AY&SY", &[]).assert_fails_with("compressed");
    triage(&tree, "", &["--project", "nowhere"]).assert_fails_with("nowhere: no such file");
    run(tree.path(), &["triage", "lost.log"]).assert_fails_with("lost.log: no such file");
    run(tree.path(), &["triage", "."]).assert_fails_with("directory");
}
