use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane, Severity};
use crate::domain::{FaultKind, Role};
use crate::engine::Fault;
use crate::rules::repair;
use crate::rules::story::Story;

/// Reports device code reading data that the host has changed since.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    if fault.kind == FaultKind::StaleDeviceRead {
        Story::new(
            findings,
            Severity::Warning,
            fault,
            Lane::Device,
            format!("the device reads `{}`, but the host has newer values", fault.named()),
        )
        .event(Role::Mapped, Lane::Upload, "mapped here")
        .written(Lane::Host, "written on the host here; no update follows")
        .calls()
        .finish("this reads the old values", format!("add `update device({})` after the host's write", fault.location))
        .fixes(repair::update(fault, facts, true));
    }
}
