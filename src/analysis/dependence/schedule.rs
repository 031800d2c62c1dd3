//! Which loops run in parallel, and at which levels.

use crate::analysis::{Level, routine_directive};
use crate::ir::{ClauseKind, Directive, DirectiveKind, Reference, Stmt, StmtKind, walk};
use crate::semantics::{Callee, Scope};

#[derive(Clone, Copy, Default)]
pub struct Schedule {
    pub has_gangs: bool,
    /// Its iterations are spread over the workers or vector lanes of a gang.
    pub has_lanes: bool,
    /// No level is left for the loops inside.
    pub is_vector: bool,
    /// The compiler picks its levels, and may pick none.
    pub is_open: bool,
    /// A `worker` or `vector` loop that compilers may or may not spread over gangs too.
    pub may_have_gangs: bool,
}

impl Schedule {
    pub fn is_parallel(self) -> bool {
        self.has_gangs || self.has_lanes || self.is_open
    }
}

/// The parallelism that a compute construct or a device procedure has to give.
#[derive(Clone, Copy)]
pub struct Launch {
    /// A loop is parallel only if it says `independent`.
    pub is_kernels: bool,
    pub has_gangs: bool,
    has_lanes: bool,
}

impl Launch {
    /// A DO CONCURRENT on its own, whose iterations may all run at once.
    pub const CONCURRENT: Self = Self { is_kernels: false, has_gangs: false, has_lanes: true };

    pub fn of_construct(directive: &Directive, scope: Scope) -> Self {
        let is_one = |kind| {
            directive.clause(kind).is_some_and(|size| size.arguments.iter().all(|n| scope.constant(n) == Some(1)))
        };
        let is_serial = directive.kind.compute() == Some(DirectiveKind::Serial);
        let has_one_worker = is_one(ClauseKind::NumWorkers) || !directive.has(ClauseKind::NumWorkers);
        Self {
            is_kernels: directive.kind.compute() == Some(DirectiveKind::Kernels),
            has_gangs: !is_serial && !is_one(ClauseKind::NumGangs),
            has_lanes: !(is_serial || (is_one(ClauseKind::VectorLength) && has_one_worker)),
        }
    }

    pub fn of_procedure(scope: Scope) -> Self {
        let level = routine_directive(scope, scope).and_then(Level::of).unwrap_or(Level::Seq);
        Self { is_kernels: false, has_gangs: level == Level::Gang, has_lanes: level != Level::Seq }
    }

    /// `outer` holds the schedules of the loops around. A DO CONCURRENT needs no directive.
    pub fn schedule(self, directive: Option<&Directive>, body: &[Stmt], outer: &[Schedule]) -> Schedule {
        let has = |kind| directive.is_some_and(|directive| directive.has(kind));
        let is_independent = if self.is_kernels {
            has(ClauseKind::Independent)
        } else {
            !has(ClauseKind::Seq) && !has(ClauseKind::Auto)
        };
        if !is_independent || has(ClauseKind::DeviceType) || outer.iter().any(|outer| outer.is_vector) {
            return Schedule::default();
        }
        let (mut holds_gangs, mut holds_lanes) = (false, false);
        walk(body, &mut |stmt| {
            let inner = stmt.directive().filter(|inner| inner.kind.is_loop());
            holds_gangs |= inner.is_some_and(|inner| inner.has(ClauseKind::Gang));
            holds_lanes |= inner.is_some_and(|inner| !inner.has(ClauseKind::Seq));
        });
        let names_lanes = has(ClauseKind::Worker) || has(ClauseKind::Vector);
        let is_open = !names_lanes && !has(ClauseKind::Gang);
        let is_outermost = self.has_gangs && !holds_gangs && !outer.iter().any(|outer| outer.is_parallel());
        if is_open && (holds_gangs || !self.has_lanes) && !is_outermost {
            return Schedule::default();
        }
        Schedule {
            has_gangs: (self.has_gangs && has(ClauseKind::Gang)) || (is_open && is_outermost),
            has_lanes: self.has_lanes && (names_lanes || (is_open && !holds_lanes && !calls_in(body))),
            is_vector: has(ClauseKind::Vector),
            is_open,
            may_have_gangs: names_lanes && is_outermost,
        }
    }
}

/// A callee may take the lanes for itself.
fn calls_in(body: &[Stmt]) -> bool {
    let mut found = false;
    walk(body, &mut |stmt| found |= matches!(stmt.kind, StmtKind::Call(_)));
    found
}

/// The level that the `routine` directive of a called subroutine gives.
pub fn level_of_call(scope: Scope, call: &Reference) -> Option<Level> {
    let Callee::Procedures(targets) = scope.callee(call) else { return None };
    let target = targets.first()?;
    Level::of(routine_directive(target.interface, scope).or_else(|| routine_directive(target.scope, scope))?)
}
