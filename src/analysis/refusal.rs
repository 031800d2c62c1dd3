//! What never runs on a device, because the program refuses to go on first.

use crate::ir::{ClauseKind, Directive, Stmt, StmtKind, walk};
use crate::models::Models;
use crate::semantics::{Callee, Scope};

/// Error handlers wrap one another, but not deeply.
const MAX_WRAPPERS: u32 = 4;

/// Whether a statement always ends the program.
fn is_fatal(stmt: &Stmt, scope: Scope, wrappers: u32) -> bool {
    let StmtKind::Call(call) = &stmt.kind else { return matches!(stmt.kind, StmtKind::Stop) };
    let Some(reference) = call.callee.as_reference() else { return false };
    match scope.callee(reference) {
        Callee::Procedures(targets) if targets.iter().all(|target| !target.scope.is_interface()) => {
            wrappers > 0 && targets.iter().all(|target| always_stops(target.scope, wrappers - 1))
        }
        _ => Models::built_in().get(reference.last().name.as_str()).is_some_and(|model| model.stops),
    }
}

fn always_stops(procedure: Scope, wrappers: u32) -> bool {
    let (body, mut may_return) = (&procedure.unit().body, false);
    walk(body, &mut |stmt| may_return |= matches!(stmt.kind, StmtKind::Return));
    !may_return && body.last().is_some_and(|last| is_fatal(last, procedure, wrappers))
}

/// Whether an earlier statement stops the program, always or under the very condition that `kernel` needs.
pub fn is_refused(kernel: &Directive, body: &[Stmt], scope: Scope) -> bool {
    let stops = |body: &[Stmt]| body.iter().any(|stmt| is_fatal(stmt, scope, MAX_WRAPPERS));
    let is_before = |stmt: &&Stmt| stmt.span.file == kernel.span.file && stmt.span.start < kernel.span.start;
    let Some(position) = body.iter().take_while(is_before).count().checked_sub(1) else { return false };
    let refuses = |stmt: &Stmt| match &stmt.kind {
        StmtKind::If(choice) => choice.branches.first().is_some_and(|first| {
            first.condition.as_ref().is_some_and(|test| Some(test) == kernel.argument(ClauseKind::If))
                && stops(&first.body)
        }),
        _ => stops(std::slice::from_ref(stmt)),
    };
    let mut is_refused_inside = false;
    body[position].for_each_body(|inner| {
        let mut holds_kernel = false;
        walk(inner, &mut |stmt| holds_kernel |= stmt.directive().is_some_and(|own| std::ptr::eq(own, kernel)));
        is_refused_inside |= holds_kernel && is_refused(kernel, inner, scope);
    });
    let has_labels = body.iter().any(|stmt| stmt.label.is_some());
    is_refused_inside || (!has_labels && body[..=position].iter().any(refuses))
}
