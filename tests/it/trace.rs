//! `acclint trace`: timelines, verdicts, and each reason for "unknown".

use serde_json::{Value, json};

use crate::support::{Run, Tree, repository, run};

const LIFE: &str = "\
program main
  real, allocatable :: heat(:)
  allocate(heat(8))
  !$acc enter data create(heat)
  !$acc data present(heat)
  heat(:) = 1
  !$acc update device(heat)
  !$acc kernels async(2)
  heat(:) = 2
  !$acc end kernels
  !$acc wait(2)
  !$acc update self(heat)
  !$acc end data
  !$acc exit data delete(heat)
  print *, heat
end program
";

const CALLED_UNSEEN: &str = "\
module store
  real :: a(8)
contains
  subroutine upload()
    !$acc enter data copyin(a)
  end subroutine
end module
program main
  use store
  call set_callback(upload)
  !$acc update device(a)
end program
";

fn trace_in(tree: &Tree, arguments: &[&str]) -> Value {
    let run = tree.run(&[&["trace", "--output-format", "json"], arguments].concat());
    assert_eq!(run.code, 0, "{run:#?}");
    run.json()
}

fn trace(source: &str, line: usize, name: &str) -> Value {
    trace_in(&Tree::new(&[("main.f90", source)]), &[&format!("main.f90:{line}"), name])
}

/// A main program that ends, on its last line but one, by needing `a` on the device.
fn needing_a(statements: &str) -> String {
    format!("program main\n{statements}\n!$acc update device(a)\nend program\n")
}

fn trace_last_use(source: &str) -> Value {
    trace(source, source.lines().count() - 1, "a")
}

/// Each step of a timeline as `LINE EVENT`, indented by its depth.
fn steps(timeline: &Value) -> Vec<String> {
    let describe = |step: &Value| {
        let indent = " ".repeat(step["depth"].as_u64().unwrap() as usize);
        format!("{indent}{} {}", step["line"], step["event"].as_str().unwrap())
    };
    timeline["steps"].as_array().unwrap().iter().map(describe).collect()
}

fn in_demo(arguments: &[&str]) -> Run {
    run(&repository("corpus/demo"), &[&["trace", "--isolated"], arguments].concat())
}

#[test]
fn a_timeline_has_each_change_of_state() {
    let trace = trace(LIFE, 15, "heat");
    let timeline = &trace["timelines"][0];
    let expected =
        ["3 allocate", "4 map", "7 update-device", "9 device-write", "11 wait", "12 update-host", "14 release"];
    assert_eq!(steps(timeline), expected);
    assert_eq!(
        timeline["steps"][3]["state"],
        json!({"presence": "present", "structured": 1, "dynamic": 1, "current": "device", "pending": true, "queues": [2]})
    );
    assert_eq!((&timeline["state"]["presence"], &timeline["state"]["current"]), (&json!("absent"), &json!("host")));
    assert_eq!((&trace["verdict"], &trace["needs_presence"]), (&json!("violated"), &json!(false)));
}

#[test]
fn the_page_shows_what_the_command_prints() {
    let page = std::fs::read_to_string(repository("docs/trace.md")).unwrap();
    let run = in_demo(&["physics.f90:9", "salt"]);
    assert!(run.code == 0 && run.stdout.contains("proved: `salt`") && page.contains(&run.stdout), "{}", run.stdout);
}

#[test]
fn a_dummy_leads_back_to_its_callers_variable() {
    let run = in_demo(&["physics.f90:9", "rate", "--output-format", "json"]);
    let trace = run.json();
    assert_eq!(run.code, 0, "a violation is an answer, not a failure");
    assert_eq!(
        [&trace["version"], &trace["symbol"], &trace["procedure"], &trace["verdict"], &trace["needs_presence"]],
        [&json!(1), &json!("rate"), &json!("add_salt"), &json!("violated"), &json!(true)]
    );
    let timeline = &trace["timelines"][0];
    assert_eq!(
        [&timeline["storage"], &timeline["start"], &timeline["declared"]["file"]],
        ["inflow", "ocean", "grid.f90"]
    );
    assert_eq!(steps(timeline), ["7 call", " 10 allocate", "9 call"]);
}

#[test]
fn absent_storage_comes_first_and_a_flood_is_counted() {
    let names: Vec<_> = (1..=10).map(|number| format!("a{number}")).collect();
    let calls: String = names.iter().map(|name| format!("call push({name})\n")).collect();
    let source = format!(
        "subroutine push(x)\nreal :: x(8)\n!$acc update device(x)\nend subroutine\n\
         program main\nreal, dimension(8) :: {}\n!$acc data create({})\n{calls}!$acc end data\nend program\n",
        names.join(", "),
        names[..9].join(", ")
    );
    let trace = trace(&source, 3, "x");
    let timelines = trace["timelines"].as_array().unwrap();
    assert_eq!((timelines.len(), &trace["more_timelines"]), (8, &json!(2)));
    assert_eq!([&timelines[0]["storage"], &trace["verdict"]], ["a10", "violated"]);
    assert_eq!(timelines[1]["state"]["structured"], 1);
}

#[test]
fn what_a_calls_arguments_rule_out_is_not_told() {
    let helper = "subroutine make(x, on)\nreal, allocatable :: x(:)\nlogical :: on\nallocate(x(8))\n\
                  !$acc enter data create(x) if(on)\nend subroutine\n";
    let told = |on| {
        let main = needing_a(&format!("real, allocatable :: a(:)\ncall make(a, {on})"));
        steps(&trace_last_use(&format!("{helper}{main}"))["timelines"][0])
    };
    assert_eq!(told(".true."), ["9 call", " 4 allocate", " 5 map"]);
    assert_eq!(told(".false."), ["9 call", " 4 allocate"]);
}

#[test]
fn a_call_that_cannot_get_to_the_line_is_not_the_one_told() {
    let source = "subroutine push(x, lacc)\nreal :: x(8)\nlogical :: lacc\n!$acc update device(x) if(lacc)\nend subroutine\n\
                  program main\nreal :: a(8)\ncall push(a, .false.)\n\
                  !$acc data create(a)\ncall push(a, .true.)\n!$acc end data\nend program\n";
    let trace = trace(source, 4, "x");
    assert_eq!(steps(&trace["timelines"][0]), ["9 map", "10 call"]);
    assert_eq!(trace["verdict"], "proved");
}

#[test]
fn unallocated_data_is_not_on_the_device() {
    let trace = trace(LIFE, 3, "heat");
    assert_eq!([&trace["timelines"][0]["state"]["presence"], &trace["verdict"]], ["unallocated", "violated"]);
}

#[test]
fn each_unknown_says_what_blocked_the_proof() {
    let cases = [
        ("subroutine push(a)\nreal :: a(8)\n!$acc update device(a)\nend\n".into(), "no call of `push`", Some(1)),
        (needing_a("real :: a(8)\ncall register(a)"), "code that is not followed", Some(3)),
        (CALLED_UNSEEN.into(), "called through a pointer", None),
        (needing_a("real, pointer :: a(:)\ncall c_f_pointer(address(), a, [8])"), "target is not known", None),
        (needing_a("real, target :: a(8)\ntype(c_ptr) :: p\np = c_loc(a)"), "under another name", Some(4)),
        (needing_a("real :: a(8)\nif (wanted()) then\n!$acc enter data create(a)\nend if"), "a condition", Some(4)),
        (
            needing_a(
                "real :: a(8, 4)\ndo j = 1, 4\n!$acc enter data create(a(:, j))\nend do\n!$acc exit data delete(a(:, 1))",
            ),
            "not told apart",
            None,
        ),
    ];
    let page = std::fs::read_to_string(repository("docs/trace.md")).unwrap();
    for (source, reason, line) in cases {
        let trace = trace_last_use(&source);
        let blocked = &trace["timelines"][0]["blocked"];
        assert_eq!(trace["verdict"], "unknown", "{source}");
        assert!(blocked["reason"].as_str().is_some_and(|text| text.contains(reason)), "{source}{blocked:#}");
        assert_eq!(blocked["at"]["line"].as_u64(), line, "{source}");
        assert!(page.contains(&reason.replace("push", "NAME")), "the page lacks `{reason}`");
    }
}

#[test]
fn the_setting_that_the_help_names_lifts_the_unknown() {
    let tree = Tree::new(&[("main.f90", &needing_a("real :: a(8)\ncall register(a)"))]);
    let text = tree.run(&["trace", "main.f90:4", "a"]).stdout;
    assert!(text.contains("  blocked: ") && text.contains("[outside-procedures.NAME]"), "{text}");
    assert!(text.ends_with("main.f90:4:21: unknown: `a` may or may not be on the device here\n"), "{text}");

    tree.write("acclint.toml", "[outside-procedures.register]\nmaps = [1]\n");
    let trace = trace_in(&tree, &["main.f90:4", "a"]);
    assert_eq!((&trace["verdict"], &trace["timelines"][0]["blocked"]), (&json!("proved"), &Value::Null));
}

#[test]
fn the_flags_of_the_build_apply() {
    let source = needing_a("real :: a(8)\n#ifndef LATE\n!$acc enter data create(a)\n#endif");
    let tree = Tree::new(&[("main.F90", &source)]);
    let verdict = |flags: &[&str]| trace_in(&tree, &[&["main.F90:6", "a"], flags].concat())["verdict"].clone();
    assert_eq!(verdict(&[]), "proved");
    assert_eq!(verdict(&["-D", "LATE"]), "violated");
    assert_eq!(verdict(&["-D", "LATE", "--memory", "unified"]), "proved");
}

#[test]
fn a_place_and_a_name_are_taken_as_people_paste_them() {
    let source = "program main\ntype tile\nreal, allocatable :: mass(:)\nend type\ntype(tile) :: tiles(2)\n\
                  allocate(tiles(1)%mass(8))\n!$acc data create(tiles(1)%mass)\n\
                  !$acc update device(tiles(1)%mass)\n! a comment\n!$acc end data\nend program\n";
    let tree = Tree::new(&[("main.f90", source)]);
    let plain = trace_in(&tree, &["main.f90:8", "tiles%mass"]);
    assert_eq!([&plain["symbol"], &plain["verdict"]], ["tiles%mass", "proved"]);
    assert_eq!(trace_in(&tree, &["./main.f90:8:21", "TILES(k(1)) % Mass(:)"]), plain);
    assert_eq!(trace_in(&tree, &["main.f90:9", "tiles%mass"]), plain, "the nearest use stands in for the line");
}

#[test]
fn bad_input_is_named() {
    let tree = Tree::new(&[("main.f90", LIFE)]);
    let fails = |place, name, text| tree.run(&["trace", place, name]).assert_fails_with(text);
    fails("main.f90", "heat", "expected FILE:LINE");
    fails("mian.f90:4", "heat", "mian.f90: no such file");
    fails("main.f90:0", "heat", "no such line");
    fails("main.f90:99", "heat", "main.f90:99: the file has no such line");
    fails("main.f90:4", "cold", "no variable `cold`");
}
