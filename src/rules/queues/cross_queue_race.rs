use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane, Severity};
use crate::domain::FaultKind;
use crate::engine::Fault;
use crate::rules::repair;
use crate::rules::story::Story;

/// Reports work on one queue that conflicts with unfinished work on another.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    if fault.kind == FaultKind::CrossQueue {
        Story::new(
            findings,
            Severity::Warning,
            fault,
            Lane::Device,
            format!("two queues use `{}` at the same time, and one writes it", fault.named()),
        )
        .pending()
        .calls()
        .finish("this runs on another queue", "add a `wait` clause for the first queue, or use one queue")
        .fixes(repair::wait_for_queue(fault, facts, true));
    }
}
