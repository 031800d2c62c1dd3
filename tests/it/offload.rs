//! `acclint offload`.

use crate::support::Tree;

/// The verdict on the first loop of a body, whose lines are parted by `;`.
fn verdict(body: &str) -> String {
    let text = format!(
        "module m\ntype grid\ninteger :: n\nreal :: v(9)\nend type\ntype(grid) :: g\nreal :: outer\ncontains\n\
         subroutine s(a, b, n, total)\ninteger, intent(in) :: n\nreal :: a(n, n), b(n, n), total, t, w(4)\n\
         real, pointer :: p(:), q(:)\ninteger :: i, j, k, map(n)\n{}\nend subroutine\n\
         subroutine half(x, y)\nreal, intent(in) :: x\nreal, intent(out) :: y\ny = x / 2\nend subroutine\n\
         subroutine note(x)\nreal :: x\nouter = x\nend subroutine\nend module\n",
        body.replace(';', "\n")
    );
    let list = Tree::new(&[("a.f90", &text)]).run(&["offload", "a.f90"]).stdout;
    list.lines().next().unwrap().split_once(": ").unwrap().1.to_owned()
}

#[test]
fn a_nest_that_is_proved_parallel_gets_its_clauses() {
    for (body, clauses) in [
        (
            "do j = 1, n;do i = 1, n;t = b(i, j);a(i, j) = t;end do;end do",
            "collapse(2) private(t) copyin(b) copyout(a)",
        ),
        ("do j = 1, n;do i = 2, n;a(i, j) = a(i - 1, j);end do;end do", "copy(a)"),
        ("do i = 1, n;total = max(total, b(i, 1));end do", "reduction(max:total) copyin(b)"),
        ("do i = 1, n;do k = 1, 4;w(k) = b(i, k);end do;a(i, 1) = w(1) + w(4);end do", "private(w) copyin(b) copy(a)"),
        ("do i = 1, n, 2;k = i + 1;a(k, 1) = a(i, 1);end do", "private(k) copy(a)"),
        ("do i = 1, g%n;g%v(i) = 0;end do", "copyin(g%n) copy(g%v)"),
        ("do i = 1, 2;a(i, 1) = a(i + 2, 1);end do", "copy(a)"),
        ("do i = 1, n;call half(b(i, 1), t);a(i, 1) = t;end do;t = 0;total = t", "private(t) copyin(b) copy(a)"),
    ] {
        assert_eq!(verdict(body), format!("yes: parallel loop {clauses}"), "{body}");
    }
}

#[test]
fn whatever_is_not_proved_is_refused_with_its_cause() {
    for (body, cause) in [
        ("do i = 2, n;a(i, 1) = a(i - 1, 1);end do", "that another writes"),
        ("do i = 1, n;a(map(i), 1) = 0;end do", "the same element"),
        ("do i = 1, n;a(i + map(i), 1) = 0;end do", "the same element"),
        ("do i = 1, n;if (b(i, 1) > 0) t = 1;a(i, 1) = t;end do", "`t` may carry"),
        ("do i = 1, n;total = total + b(i, 1);a(i, 1) = total;end do", "`total` may carry"),
        ("do i = 1, n;do k = 1, n;t = b(i, k);end do;a(i, 1) = t;end do", "`t` may carry"),
        ("do i = 1, n;do k = 1, 3;w(k) = b(i, k);end do;a(i, 1) = w(4);end do", "`w(k)`"),
        ("do i = 1, n;t = b(i, 1);a(i, 1) = t;end do;total = t", "leaves in `t`"),
        ("do i = 1, n;a(i, 1) = 0;end do;total = i", "leaves in `i`"),
        ("do i = 1, n;outer = b(i, 1);a(i, 1) = outer;end do", "leaves in `outer`"),
        ("do i = 1, n;p(i) = q(i);end do", "share its storage"),
        ("do i = 1, n;if (b(i, 1) > 0) exit;a(i, 1) = 0;end do", "leave the loop"),
        ("do i = 1, n;g%n = i;g%v(i) = 0;end do", "`g%n`"),
        ("do i = 1, n;print *, i;end do", "input or output"),
        ("do i = 1, n;call elsewhere(a(i, 1));end do", "`elsewhere`"),
        ("do i = 1, n;call note(a(i, 1));end do", "uses `outer`"),
    ] {
        let verdict = verdict(body);
        assert!(verdict.starts_with("no: ") && verdict.contains(cause), "{body}: {verdict}");
    }
}

const PROGRAM: &str = "\
module m
contains
  pure real function twice(x)
    real, intent(in) :: x
    twice = 2 * x
  end function
end module
program p
  use m
  real :: a(8, 4), b(8)
  integer :: i, k
  a = 1
  b = 0
  !$acc data copyin(a, b)
  do i = 1, 8
    do k = 1, 4
      b(i) = b(i) + twice(a(i, k))
    end do
  end do
  print *, b
  !$acc end data
end program
";

#[test]
fn the_patch_fits_what_is_mapped_and_keeps_the_hosts_copy_current() {
    let tree = Tree::new(&[("a.f90", PROGRAM)]);
    let patch = tree.run(&["offload", "a.f90:17"]);
    let added: Vec<_> = patch.stdout.lines().filter_map(|line| line.strip_prefix("+ ")).map(str::trim).collect();
    let directives = ["routine seq", "parallel loop present(b, a)", "loop seq", "update self(b)"];
    assert_eq!((patch.code, tree.read("a.f90")), (0, PROGRAM.into()));
    assert_eq!(added, directives.map(|it| format!("!$acc {it}")));
    assert_eq!(tree.run(&["offload", "--fix", "a.f90:15"]).code, 0);
    assert!(tree.read("a.f90").contains("parallel loop") && tree.check(&[]).findings().is_empty());
}

#[test]
fn a_refusal_exits_with_1_and_a_line_with_no_loop_with_2() {
    let text = PROGRAM.replace("b(i) + ", "b(9 - i) + ");
    let tree = Tree::new(&[("a.f90", &text)]);
    let refusal = tree.run(&["offload", "--fix", "a.f90:15"]);
    assert!(refusal.code == 1 && refusal.stdout.contains("this may be the same element"), "{refusal:?}");
    assert_eq!(tree.read("a.f90"), text);
    tree.run(&["offload", "a.f90:12"]).assert_fails_with("no loop");
}

#[test]
fn a_long_directive_is_continued_in_fixed_form() {
    let names: Vec<_> = (1..=8).map(|at| format!("array{at}")).collect();
    let each = |line: &dyn Fn(&String) -> String| names.iter().map(line).collect::<String>();
    let (declared, set) = (each(&|it| format!("      real {it}(9)\n")), each(&|it| format!("      {it}(i) = 0\n")));
    let tree = Tree::new(&[(
        "a.f",
        &format!("      program p\n{declared}      do 10 i = 1, 9\n{set}   10 continue\n      end\n"),
    )]);
    assert_eq!(tree.run(&["offload", "--fix", "a.f:10"]).code, 0);
    assert!(tree.read("a.f").contains("\n!$acc& ") && tree.read("a.f").lines().all(|line| line.len() <= 72));
}
