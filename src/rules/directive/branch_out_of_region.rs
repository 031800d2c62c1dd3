use rustc_hash::FxHashMap;

use super::{GFORTRAN, GFORTRAN_AND_FLANG, error_under, is_among};
use crate::analysis::{ProgramFacts, UnitFacts, nest_depth};
use crate::diagnostic::{Finding, Findings, Severity};
use crate::ir::{ClauseKind, Construct, Directive, DirectiveKind, Name, Stmt, StmtKind};
use crate::policy::portability::Extension;
use crate::source::Span;

/// Reports each `return`, `exit`, `cycle` and `go to` that crosses the edge of a region.
pub fn check(unit: &UnitFacts, _: &ProgramFacts, findings: &mut Findings) {
    let (mut labels, mut jumps) = (FxHashMap::default(), Vec::new());
    visit(&unit.scope.unit().body, &mut Vec::new(), &mut |stmt, around| {
        if let Some(label) = stmt.label {
            labels.insert(label, regions(around));
        }
        let (keyword, left) = match &stmt.kind {
            StmtKind::Return => ("return", regions(around)),
            StmtKind::Cycle(name) => {
                ("cycle", target(around, *name).map(|at| regions(&around[at..])).unwrap_or_default())
            }
            StmtKind::Exit(name) => {
                ("exit", target(around, *name).map(|at| left_by_exit(around, at, unit)).unwrap_or_default())
            }
            StmtKind::GoTo(jump) => return jumps.push((stmt.span, &jump.labels, regions(around))),
            _ => return,
        };
        let finding = report(stmt.span, &format!("`{keyword}` leaves"), &left, unit, findings);
        let ends_own_loop = keyword == "exit" && matches!(left[..], [only] if is_plain_loop(only, unit));
        if let Some(finding) = finding.filter(|_| ends_own_loop) {
            finding.unless_accepted(Extension::ExitFromLoop, unit.target);
        }
    });
    for (span, targets, from) in jumps {
        for to in targets.iter().filter_map(|label| labels.get(label)) {
            let shared = from.iter().zip(to).take_while(|(a, b)| std::ptr::eq(**a, **b)).count();
            report(span, "this jump leaves", &from[shared..], unit, findings);
            report(span, "this jump enters", &to[shared..], unit, findings);
        }
    }
}

/// Visits each statement with the constructs around it, outermost first.
fn visit<'p>(body: &'p [Stmt], around: &mut Vec<&'p Stmt>, see: &mut impl FnMut(&'p Stmt, &[&'p Stmt])) {
    for stmt in body {
        see(stmt, around);
        around.push(stmt);
        stmt.for_each_body(|inner| visit(inner, around, see));
        around.pop();
    }
}

/// Without those that lack their end, whose extent is a guess.
fn regions<'p>(around: &[&'p Stmt]) -> Vec<&'p Directive> {
    let is_closed =
        |found: &Construct| !(found.directive.is_damaged && found.directive.kind.needs_end() && found.end.is_none());
    let closed = around.iter().filter(|stmt| matches!(&stmt.kind, StmtKind::Construct(found) if is_closed(found)));
    closed.filter_map(|stmt| stmt.directive()).collect()
}

/// The index of the construct that an EXIT or CYCLE belongs to.
fn target(around: &[&Stmt], name: Option<Name>) -> Option<usize> {
    around.iter().rposition(|stmt| match &stmt.kind {
        StmtKind::Do(repeated) => name.is_none() || repeated.name == name,
        StmtKind::If(choice) => name.is_some() && choice.name == name,
        StmtKind::Select(select) => name.is_some() && select.name == name,
        StmtKind::Block(block) => name.is_some() && block.name == name,
        _ => false,
    })
}

/// To end a loop early is also to leave the directive that shares it out.
fn left_by_exit<'p>(around: &[&'p Stmt], at: usize, unit: &UnitFacts) -> Vec<&'p Directive> {
    let loops = around[..=at].iter().rev().take_while(|stmt| stmt.as_loop().is_some()).count();
    let owner = at.checked_sub(loops).filter(|&owner| {
        around[owner].directive().is_some_and(|found| found.kind.is_loop() && loops <= nest_depth(found, unit.scope))
    });
    regions(&around[owner.unwrap_or(at)..])
}

/// A `loop` of one level that spreads no work over gangs, so that a single thread can run it in order.
fn is_plain_loop(directive: &Directive, unit: &UnitFacts) -> bool {
    directive.kind == DirectiveKind::Loop && !directive.has(ClauseKind::Gang) && nest_depth(directive, unit.scope) == 1
}

fn report<'f>(
    span: Span,
    action: &str,
    crossed: &[&Directive],
    unit: &UnitFacts,
    findings: &'f mut Findings,
) -> Option<&'f mut Finding> {
    let severity = |directive: &Directive| match (directive.kind, directive.has(ClauseKind::Seq)) {
        (DirectiveKind::Loop, true) => is_among(unit.target, GFORTRAN).then_some(Severity::Error),
        (DirectiveKind::Loop, false) => Some(error_under(unit.target, GFORTRAN)),
        (_, true) => Some(error_under(unit.target, GFORTRAN_AND_FLANG)),
        (_, false) => Some(Severity::Error),
    };
    let worst = crossed
        .iter()
        .filter_map(|directive| Some((severity(directive)?, directive)))
        .max_by_key(|(severity, _)| *severity);
    let (severity, directive) = worst?;
    let help = match directive.kind {
        DirectiveKind::Loop if directive.has(ClauseKind::Seq) => {
            "gfortran rejects this; remove the `loop seq` directive"
        }
        kind if kind.is_loop() || kind.is_compute() => "set a flag inside the region, and branch on it afterwards",
        _ => "branch before the region begins or after it ends",
    };
    let finding = findings.add(severity, span, format!("{action} a `{}` region", directive.kind.spelling()));
    Some(finding.step(directive.name_span, "the region begins here").help(help))
}
