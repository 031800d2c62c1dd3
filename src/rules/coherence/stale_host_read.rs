use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane, Severity};
use crate::domain::FaultKind;
use crate::engine::Fault;
use crate::rules::repair;
use crate::rules::story::Story;

/// Reports the host reading data that the device has changed since.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    if fault.kind == FaultKind::StaleHostRead {
        Story::new(
            findings,
            Severity::Warning,
            fault,
            Lane::Host,
            format!("the host reads `{}`, but the device has newer values", fault.named()),
        )
        .written(Lane::Device, "written on the device here; no update follows")
        .calls()
        .finish(
            "this reads the old values",
            format!(
                "add `update self({})` before this, or do this on the device (`acclint offload` ports a loop)",
                fault.named()
            ),
        )
        .fixes(repair::update(fault, facts, false));
    }
}
