use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane};
use crate::domain::{FaultKind, Role};
use crate::engine::Fault;
use crate::rules::story::{Story, severity};

/// Reports a clause that names more of an array than the part that is mapped.
pub fn check(fault: &Fault, _: &ProgramFacts, findings: &mut Findings) {
    if fault.kind == FaultKind::PartiallyPresent {
        Story::new(
            findings,
            severity(fault),
            fault,
            Lane::Device,
            format!("only a part of `{}` is on the device here", fault.named()),
        )
        .event(Role::Mapped, Lane::Upload, "a smaller section is mapped here")
        .calls()
        .finish("the program aborts here", "map all of it the first time, or name the same section here");
    }
}
