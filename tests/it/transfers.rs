//! `acclint transfers`.

use serde_json::{Value, json};

use crate::support::Tree;

const MODEL: &str = "\
module physics
  integer :: n
  real(8), allocatable, target :: heat(:, :)
  real :: forcing(4), table(16)
contains
  subroutine step(first)
    logical, intent(in) :: first
    real(8), pointer :: view(:, :)
    integer :: i
    view => heat
    if (first) then
      !$acc enter data copyin(table)
    end if
    !$acc parallel loop copyin(forcing) present(table)
    do i = 1, n
      view(i, :) = view(i, :) + forcing(1) * table(1)
    end do
  end subroutine
end module
program main
  use physics
  integer :: time
  read *, n, table
  allocate(heat(n, 0:n))
  heat = 0
  do time = 1, 100
    read *, forcing
    call step(time == 1)
  end do
  print *, heat
end program
";

fn listed(tree: &Tree) -> Vec<Value> {
    let row = |it: &Value| json!([it["storage"], it["direction"], it["implicit"], it["loop_depth"], it["needed"]]);
    let list = tree.run(&["transfers", "--output-format", "json"]).json();
    list["transfers"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn it_lists_what_crosses_in_each_pass_largest_first() {
    let tree = Tree::new(&[("a.f90", MODEL)]);
    let expected = [
        json!(["heat", "to device", true, 1, false]),
        json!(["heat", "to host", true, 1, false]),
        json!(["forcing", "to device", false, 1, true]),
    ];
    assert_eq!(listed(&tree), expected);
    let table = tree.run(&["transfers"]).stdout;
    let lines: Vec<_> = table.lines().collect();
    assert!(lines[1].ends_with("8 * n * (n + 1)") && lines[3].ends_with(" 16"), "{lines:?}");
}

#[test]
fn the_fix_hoists_what_is_needless_and_leaves_the_rest() {
    let tree = Tree::new(&[("a.f90", MODEL)]);
    assert!(tree.run(&["transfers", "--diff"]).stdout.contains("+  !$acc data copy(heat)\n"));
    assert_eq!(tree.read("a.f90"), MODEL);
    tree.run(&["transfers", "--fix"]);
    assert_eq!(listed(&tree), [json!(["forcing", "to device", false, 1, true])]);
}

#[test]
fn a_table_of_fields_is_mapped_where_it_is_allocated_and_the_hosts_values_follow() {
    let text = "program p\ntype field\nreal, pointer :: values(:)\nend type\ntype(field) :: table(3)\ninteger :: d, n\n\
                do d = 1, 3\nallocate(table(d)%values(8))\nread *, table(d)%values\nend do\ndo n = 1, 9\ndo d = 1, 3\n\
                call step(table(d)%values)\nend do\nend do\ndo d = 1, 3\ndeallocate(table(d)%values)\nend do\nend\n\
                subroutine step(a)\nreal :: a(8)\n!$acc kernels copy(a)\na = a + 1\n!$acc end kernels\nend\n";
    let tree = Tree::new(&[("a.f90", text)]);
    tree.run(&["transfers", "--fix"]);
    let fixed = tree.read("a.f90");
    let added = ["enter data create", "update device", "exit data delete"].map(|it| format!("{it}(table(d)%values)"));
    assert!(added.iter().all(|it| fixed.contains(it)), "{fixed}");
}

#[test]
fn an_upload_that_restores_what_the_device_changed_is_needed() {
    let text = "program p\nreal :: a(8), s\ninteger :: n\na = 0\ndo n = 1, 9\n!$acc kernels copyin(a)\na = a + n\n\
                s = sum(a)\n!$acc end kernels\nend do\nend\n";
    assert!(listed(&Tree::new(&[("a.f90", text)])).contains(&json!(["a", "to device", false, 1, true])));
}

#[test]
fn a_local_array_that_only_the_device_uses_is_created() {
    let text = "subroutine s(a)\nreal :: a(8), w(8)\n!$acc kernels present(a) copyout(w)\nw = a\n!$acc end kernels\n\
                !$acc kernels present(a) copyin(w)\na = w + 1\n!$acc end kernels\nend\n\
                program p\nreal :: a(8)\na = 0\n!$acc data copy(a)\ndo n = 1, 9\ncall s(a)\nend do\n!$acc end data\nend\n";
    let tree = Tree::new(&[("a.f90", text)]);
    tree.run(&["transfers", "--fix"]);
    assert!(tree.read("a.f90").contains("!$acc data create(w)\n"));
    assert_eq!(listed(&tree), [Value::Null; 0]);
}
