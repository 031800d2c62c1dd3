mod differential;

use crate::ir::{
    Attributes, BaseType, DirectiveKind, File, LoopControl, Name, ProblemKind, Stmt, StmtKind, UnitKind, walk,
};
use crate::preprocess::{Options, preprocess};
use crate::source::{FileId, SourceFile, Sources};

fn parse(text: &str) -> File {
    let sources = Sources::new(vec![SourceFile::in_memory("a.f90".into(), text.into())]);
    super::parse(FileId(0), &preprocess(&sources, FileId(0), &Options::default()).unwrap(), &[]).unwrap()
}

fn opaque_count(body: &[Stmt]) -> usize {
    let mut count = 0;
    walk(body, &mut |stmt| count += usize::from(matches!(stmt.kind, StmtKind::Opaque(_))));
    count
}

#[test]
fn every_statement_form_is_understood() {
    for statement in [
        "real(kind=8), dimension(0:n, *), intent(in out) :: a, b(3)",
        "character a*(n), c(2)*4",
        "integer k /3/",
        "data x, (y(i), i=1,3) /1, 3*0/",
        "equivalence (a(1), b)",
        "pointer (p, block(10))",
        "namelist /setup/ a, b",
        "implicit real*8 (a-h, o-z), integer (i)",
        "save /work/, a",
        "rank = rank + 1",
        "if (a) read(5, *, iostat=k) b(1:n), (c(i), i=1,3)",
        "open(newunit=u, file='a'//b, status='old')",
        "write(6, '(a)', advance='no') 'it''s', a%b(:)",
        "print *, (a(i), i=1,n)",
        "go to (10, 20), k",
        "if (x) 10, 20, 30",
        "forall (i=1:3, j=1:n:2, a(i) > 0) a(i) = j",
        "where (a > 0) a = 1",
        "allocate(real(8) :: a(n), b%c(0:n), stat=k)",
        "call run<<<grid, 128>>>(a, n)",
        "call table(i)%next%run(a, b=2)",
        "error stop 'no'",
        "sync all",
        "common // a, /b/ c",
        "forall (integer :: i=1:3) a(i) = 0",
        "if (a) where (b) c = 1",
        "external function",
        "call run<<<*, *, 0, stream>>>",
        "public operator(/), operator(//), operator(/=), assignment(=), write(formatted)",
        "generic :: read(unformatted) => a, b",
        "final a",
        "assign 10 to k",
        "go to k, (10, 20)",
        "dowhile (a)",
        "selectcase (a)",
        "do concurrent (integer(8) :: i=1:n:2) reduce(max:a) default(none)",
        "10 format(-2p, f8.3)",
    ] {
        let file = parse(&format!("subroutine s\n{statement}\nend\n"));
        assert_eq!(opaque_count(&file.units[0].body), 0, "{statement}");
    }
}

#[test]
fn the_grammar_reads_what_the_fast_path_does() {
    for statement in [
        "a = -b*c**d**e - f/g + (.not. h .eqv. i .xor. .minus. j .dot. k)",
        "a = b // c // 'd''e'(1:2) // z'ff'",
        "rank = integer%type(1)(2:3) + real(1.eq.n) + 1._wp + .5d0",
        "a(::2, 1:, :n) = [real(8) :: (1, -2.), (b(i), i=1,n,2)] + (/ t :: c /)",
        "if (if) print = 1",
        "p(1:n) => null()",
        "call a%b(i)%c(%val(d), *10, e=f)",
        "call s",
        "rows: do 10, i = 1, n, 2",
        "do while (a)",
        "else if (a) then rows",
        "elsewhere",
        "end do rows",
        "case (:1, 3:4, 'a')",
        "go to 10",
        "stop 1, quiet=.true.",
        "allocate(t :: a(0:n), b%c(2), d, source=e, stat=k)",
        "read(u) a, b",
        "read *, a",
        "write(unit=*, fmt=*, iostat=k) (a(i), i=1,n)",
        "print 10",
        "rewind(u)",
        "rewind 5",
        "flush(u)",
        "character(len=:), allocatable, public :: a(:), b*4 = 'x'",
        "character*(*) a, b*(*)",
        "complex*16 a(..), b /1/",
        "real, pointer contiguous_if_known :: a(:) => null()",
        "procedure(f), pointer :: p",
        "class(*), intent(in out) :: a",
        "dimension a(2), value(3)",
        "save a, /b/",
        "use, intrinsic :: m, only: a => b, operator(+), only",
        "data a, (b(i), i=1,2) /3*0/ c /-1./",
        "format(-2p, f8.3, 3habc)",
    ] {
        let [fast, grammar] = differential::read_by_both(statement);
        assert!(fast.is_some(), "{statement}");
        assert_eq!(fast, grammar, "{statement}");
    }
}

/// `docs/source-files.md` lists these.
#[test]
fn a_gap_in_the_grammar_costs_no_statement_that_the_fast_path_reads() {
    let gaps = "character a*(n); character*8, a; read(5, *), a; stop (1); goto10; a = [integer ::]; b = a(1:n:); \
                use m, only: operator(.a.) => operator(.b.)";
    for statement in gaps.split("; ") {
        assert!(matches!(differential::read_by_both(statement), [Some(_), None]), "{statement}");
        let file = parse(&format!("subroutine s\n!$acc routine\n{statement}\nend\n"));
        assert_eq!(opaque_count(&file.units[0].body), 0, "{statement}");
    }
}

#[test]
fn device_code_is_known_wherever_its_directive_stands() {
    let text = "subroutine a\nreal x\nend\nsubroutine b\n!$acc routine(a)\n!$acc kernels\nx = 1\n!$acc end kernels\nx = 2\nend\n";
    let sources = Sources::new(vec![SourceFile::in_memory("a.f90".into(), text.into())]);
    let (_, contexts) =
        super::parse_in_context(FileId(0), &preprocess(&sources, FileId(0), &Options::default()).unwrap()).unwrap();
    let lines = (1..).zip(contexts).filter(|(_, context)| context.before.meets(super::Regions::DEVICE));
    assert_eq!(lines.map(|(line, _)| line).collect::<Vec<_>>(), [2, 3, 7, 8]);
}

#[test]
fn a_header_keeps_its_meaning_among_macros_and_extensions() {
    let file = parse(
        "MAYBE_PURE attributes(host, device) launch_bounds(8) real*8 function f(a, *,, b) result(r) C_NAME\nend\n",
    );
    let unit = &file.units[0];
    assert_eq!(format!("{} {:?} {:?}", unit.name, unit.dummies, unit.result), "f [a, *, b] Some(r)");
    assert_eq!(unit.attributes, Attributes::DEVICE | Attributes::BIND_C);
    assert_eq!(unit.variables.get(Name::new("r")).unwrap().ty.base, BaseType::Real);
}

#[test]
fn a_keyword_is_no_macro_before_a_header() {
    assert_eq!(differential::read_by_both("data a function b")[1], None);
    assert!(differential::read_by_both("device function b()")[1].is_some());
}

#[test]
fn a_stray_percent_sign_is_read_by_neither_parser() {
    assert_eq!(differential::read_by_both("allocate(%t :: a)"), [None, None]);
}

#[test]
fn blanks_in_a_number_mean_nothing_in_fixed_form() {
    let sources = Sources::new(vec![SourceFile::in_memory("a.f".into(), "      parameter (n = 5 000 010)\n".into())]);
    let file = super::parse(FileId(0), &preprocess(&sources, FileId(0), &Options::default()).unwrap(), &[]).unwrap();
    assert_eq!(file.units[0].variables.iter().next().unwrap().initial.as_ref().unwrap().to_string(), "5000010");
}

#[test]
fn common_blocks_keep_their_members_and_shapes() {
    let file = parse("subroutine s\nreal a\ncommon /one/ a(3), b /two/ c\nend\n");
    let variable = |name| file.units[0].variables.get(Name::new(name)).unwrap();
    assert_eq!(variable("a").common, Some(Name::new("one")));
    assert_eq!((variable("a").ty.base, variable("a").dimensions().len()), (BaseType::Real, 1));
    assert_eq!(variable("c").common, Some(Name::new("two")));
}

#[test]
fn data_saves_each_variable_and_read_writes_its_list() {
    let file = parse("subroutine s\ndata a%b, (c(i/2), i=2,4,2) /3*0/ d(1) /'/'/\nread(u, *, iostat=k) x, y\nend\n");
    let unit = &file.units[0];
    let saved: Vec<_> = unit.variables.iter().filter(|it| it.is(Attributes::SAVE)).map(|it| it.name).collect();
    assert_eq!(saved, ["a", "c", "d"]);
    let StmtKind::Io(io) = &unit.body[0].kind else { panic!("not a read") };
    assert_eq!(io.writes.iter().map(ToString::to_string).collect::<Vec<_>>(), ["k", "x", "y"]);
}

#[test]
fn do_concurrent_has_counters_a_mask_and_locals() {
    let file = parse("do concurrent (i=1:n, j=2:m, a(i) > 0) local(t, u) shared(a)\nend do\n");
    assert_eq!(file.units[0].kind, UnitKind::Fragment);
    let LoopControl::Concurrent(header) = &file.units[0].body[0].as_loop().unwrap().control else {
        panic!("not concurrent")
    };
    assert_eq!((header.counters.len(), header.mask.is_some(), header.locals.len()), (2, true, 2));
}

#[test]
fn loops_that_share_a_label_end_together() {
    let file = parse("subroutine s\n!$acc parallel loop\ndo 10 i = 1, n\ndo 10 j = 1, n\n10 a(i, j) = 0\nb = 1\nend\n");
    let body = &file.units[0].body;
    assert_eq!(body.len(), 2);
    assert_eq!(body[0].directive().unwrap().kind, DirectiveKind::ParallelLoop);
    assert!(file.problems.is_empty());
}

#[test]
fn a_directive_at_the_end_of_a_branch_stays_in_it() {
    let file = parse("subroutine s\nif (a) then\nelse\n!$acc wait\nend if\nend\n");
    let StmtKind::If(choice) = &file.units[0].body[0].kind else { panic!("not an if") };
    assert_eq!(choice.branches[1].body.len(), 1);
}

#[test]
fn a_block_gives_its_variables_distinct_names() {
    let file = parse("subroutine s\nreal x\nblock\ninteger x\nx = 1\nend block\nx = 2\nend\n");
    let unit = &file.units[0];
    let StmtKind::Block(block) = &unit.body[0].kind else { panic!("not a block") };
    let inner = unit.variables.get(block.locals[0]).unwrap();
    assert!(inner.is(Attributes::BLOCK_LOCAL) && inner.ty.base == BaseType::Integer);
    assert_eq!(unit.variables.get(Name::new("x")).unwrap().ty.base, BaseType::Real);
}

#[test]
fn one_bad_statement_costs_only_itself() {
    let file = parse("subroutine s\n!$acc kernels\nif (a ?? b) then\nc = @\nend if\nd = 1\n!$acc end kernels\nend\n");
    assert_eq!(opaque_count(&file.units[0].body), 2);
    assert_eq!(file.problems.iter().map(|problem| problem.kind).collect::<Vec<_>>(), [ProblemKind::Unparsed]);
}

#[test]
fn a_misplaced_end_is_one_problem() {
    let file = parse("subroutine s\nif (a) then\n!$acc data copy(b)\nend if\n!$acc end data\nend\n");
    assert_eq!(file.problems.iter().map(|problem| problem.kind).collect::<Vec<_>>(), [ProblemKind::UnmatchedEnd]);
}

#[test]
fn storage_statements_say_which_names_belong_together() {
    let text = "namelist /g/ a, b /h/ c\nequivalence (d(1), e), (f, k)\npointer (p, q(3))\nentry more(x, y)";
    let file = parse(&format!("subroutine s\n{text}\nend\n"));
    let unit = &file.units[0];
    assert_eq!(format!("{:?}", unit.namelist_members), "[(g, a), (g, b), (h, c)]");
    assert_eq!(format!("{:?} {:?}", unit.equivalences, unit.cray_pointers), "[[d, e], [f, k]] [(p, q)]");
    assert_eq!(format!("{} {:?}", unit.entries[0].name, unit.entries[0].dummies), "more [x, y]");
}

#[test]
fn a_main_program_needs_no_program_statement() {
    assert_eq!(parse("real a\na = 1\nend\n").units[0].kind, UnitKind::Program);
}

#[test]
fn an_openmp_data_region_enters_and_exits() {
    let file = parse("subroutine s\n!$omp target data map(to: a)\nb = 1\n!$omp end target data\nend\n");
    let moves = file.units[0].body.iter().filter_map(|stmt| match &stmt.kind {
        StmtKind::OpenMpData(directive) => Some((directive.kind.spelling(), directive.clauses[0].kind.spelling())),
        _ => None,
    });
    assert_eq!(moves.collect::<Vec<_>>(), [("enter data", "copyin"), ("exit data", "delete")]);
}
