//! Repairs of data movement: where they go, and that one which does harm is not offered.

use crate::support::Tree;

const MODEL: &str = "\
module fields
  real, allocatable :: u(:), v(:)
contains
  subroutine start()
    allocate(u(8), v(8))
    u = 1
    v = 2
    !$acc enter data copyin(u, v)
  end subroutine
  subroutine step()
    integer :: i
    !$acc parallel loop present(u, v) async(1)
    do i = 1, 8
      u(i) = u(i) + v(i)
      v(i) = v(i) / 2
    end do
  end subroutine
  subroutine show()
    !$acc update host(u, v) wait(1)
    print *, u, v
  end subroutine
  subroutine finish()
    !$acc exit data delete(u, v)
    deallocate(u, v)
  end subroutine
end module
program main
  use fields
  integer :: member
  do member = 1, 3
    call start()
    call step()
    call show()
    call finish()
  end do
end program
";

/// What `--fix --unsafe-fixes` makes of a faulty program, which must then have no finding.
#[track_caller]
fn repaired(faulty: &str, flags: &[&str]) -> String {
    let tree = Tree::new(&[("a.f90", faulty)]);
    assert_eq!(tree.check(&[]).code, 1);
    tree.run(&[&["check", "--fix", "--unsafe-fixes"], flags].concat());
    assert_eq!(tree.check(&[]).places(), [""; 0], "{}", tree.read("a.f90"));
    tree.read("a.f90")
}

#[test]
fn a_name_goes_back_to_its_siblings() {
    for clause in ["copyin", "host", "delete"] {
        let faulty = MODEL.replace(&format!("{clause}(u, v)"), &format!("{clause}(u)"));
        assert_eq!(repaired(&faulty, &[]), MODEL, "{clause}");
    }
}

#[test]
fn a_possible_finding_is_repaired_when_it_is_new() {
    let model = MODEL.replace("    call step()", "    if (is_due(member)) call step()");
    let tree = Tree::new(&[("a.f90", &model)]);
    tree.run(&["check", "--write-baseline", "old.json"]);
    tree.write("a.f90", model.replace("host(u, v)", "host(u)"));
    assert_eq!(tree.check(&["--baseline", "old.json"]).findings()[0]["possible"], true);
    tree.run(&["check", "--baseline", "old.json", "--fix", "--unsafe-fixes"]);
    assert_eq!(tree.read("a.f90"), model);
}

#[test]
fn a_new_mapping_comes_with_its_release() {
    let faulty = MODEL.replace("copyin(u, v)", "copyin(u)").replace("delete(u, v)", "delete(u)");
    assert_eq!(repaired(&faulty, &[]), MODEL);
}

#[test]
fn a_new_update_waits_for_the_queue_and_keeps_the_files_case_and_line_ends() {
    let typed = |text: &str| text.to_uppercase().replace('\n', "\r\n");
    let faulty = MODEL.replace("    !$acc update host(u, v) wait(1)\n", "").replace("print *, u, v", "print *, u");
    let fixed = faulty.replace("    print", "    !$acc update self(u) wait(1)\n    print");
    assert_eq!(repaired(&typed(&faulty), &[]), typed(&fixed));
}

#[test]
fn a_local_array_joins_the_region_with_the_least_copying_that_is_right() {
    let program = |clauses: &str, first: &str| {
        format!(
            "program p\nreal :: a(8), w(8)\na = 1\nw = 2\n!$acc data copy(a){clauses}\n\
             !$acc kernels default(present)\n{first}a = a + w\n!$acc end kernels\n!$acc end data\nprint *, a\nend\n"
        )
    };
    assert!(repaired(&program("", ""), &[]).contains("!$acc data copy(a) copyin(w)\n"));
    let scratch = |clauses| program(clauses, "w = a\n").replace("program p", "subroutine p");
    assert_eq!(repaired(&scratch(""), &[]), scratch(" create(w)"));
}

#[test]
fn a_repair_is_judged_by_rules_that_are_not_selected_too() {
    let text = "program p\nreal :: a(8)\ninteger :: n\na = 0\ndo n = 1, 9\n!$acc kernels copy(a)\na = a + 1\n\
                !$acc end kernels\nif (n == 5) print *, a\nend do\nend\n";
    let tree = Tree::new(&[("a.f90", text)]);
    tree.run(&["check", "--select", "performance", "--fix", "--unsafe-fixes"]);
    let fixed = tree.read("a.f90");
    assert!(fixed.contains("!$acc data copyin(a)\ndo n") && fixed.contains("!$acc update self(a)\nif"), "{fixed}");
    assert_eq!(tree.check(&[]).places(), [""; 0]);
}

#[test]
fn an_update_that_overwrites_newer_values_is_removed() {
    let text = "program p\nreal :: a(8)\ninteger :: i\na = 0\n!$acc data copyin(a)\n!$acc parallel loop\n\
                do i = 1, 8\na(i) = i\nend do\n!$acc update device(a)\n!$acc end data\nend\n";
    let findings = Tree::new(&[("a.f90", text)]).check(&[]).findings();
    assert_eq!(findings[0]["fix"]["message"], "remove it from the update");
}

#[test]
fn a_section_is_widened_and_a_mapping_follows_its_allocation() {
    let partial = MODEL.replace("copyin(u, v)", "copyin(u, v(1:4))").replace("delete(u, v)", "delete(u, v(1:4))");
    assert_eq!(
        repaired(
            &partial
                .replace("allocatable :: u(:), v(:)", "allocatable :: u(:)\n  real :: v(8)")
                .replace(", v(8))", ")")
                .replace("deallocate(u, v)", "deallocate(u)"),
            &[]
        )
        .matches("v(1:4)")
        .count(),
        0
    );
    let program = |body: &str| {
        format!(
            "program p\nreal, allocatable :: a(:)\n{body}!$acc kernels present(a)\na = 1\n!$acc end kernels\n!$acc exit data delete(a)\nend\n"
        )
    };
    let (map, allocate) = ("!$acc enter data create(a)\n", "allocate(a(8))\n");
    assert_eq!(repaired(&program(&[map, allocate].concat()), &[]), program(&[allocate, map].concat()));
}

#[test]
fn a_component_is_not_listed_beside_its_object_and_an_update_leaves_addresses_alone() {
    let program = |body: &str| {
        format!(
            "program main\ntype pipe\ninteger :: n\nreal, allocatable :: bore(:)\nend type\ntype(pipe) :: p\n\
             allocate(p%bore(8), source=1.0)\n!$acc enter data copyin(p)\n{body}!$acc kernels present(p)\np%bore(1) = 2\n\
             !$acc end kernels\n!$acc exit data delete(p%bore)\n!$acc exit data delete(p)\nend\n"
        )
    };
    assert!(!repaired(&program(""), &[]).contains("(p, p%bore)"));
    let update = |item| program(&format!("!$acc enter data copyin(p%bore)\np%n = 1\n!$acc update device({item})\n"));
    assert_eq!(repaired(&update("p"), &[]), update("p%n"));
    let (parent, component) = ("!$acc enter data copyin(p)\n", "!$acc enter data copyin(p%bore)\n");
    let reversed = program("").replace(parent, &[component, parent].concat());
    assert_eq!(repaired(&reversed, &[]), program(component));
}

#[test]
fn a_callee_that_takes_a_device_address_is_given_one() {
    let program = |call: &str| {
        format!(
            "subroutine zero(a)\nreal :: a(8)\n!$acc kernels deviceptr(a)\na = 0\n!$acc end kernels\nend\n\
             program p\nreal :: b(8)\n!$acc data copyout(b)\n{call}!$acc end data\nend\n"
        )
    };
    let wrapped = "!$acc host_data use_device(b)\ncall zero(b)\n!$acc end host_data\n";
    assert_eq!(repaired(&program("call zero(b)\n"), &[]), program(wrapped));
}

#[test]
fn a_kernel_is_made_to_wait_for_the_other_queue() {
    let kernel = |clauses: &str| format!("!$acc kernels present(a) {clauses}\na = a + 1\n!$acc end kernels\n");
    let program = |second| {
        let kernels = kernel("async(1)") + &kernel(second);
        format!("program p\nreal :: a(8)\na = 0\n!$acc data copy(a)\n{kernels}!$acc wait\n!$acc end data\nend\n")
    };
    assert_eq!(repaired(&program("async(2)"), &[]), program("async(2) wait(1)"));
}
