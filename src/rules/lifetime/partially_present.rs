use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane};
use crate::domain::{FaultKind, Role};
use crate::engine::Fault;
use crate::rules::repair;
use crate::rules::story::{Story, severity};

/// Reports a clause that names more of an array than the part that is mapped.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    if fault.kind == FaultKind::PartiallyPresent {
        let mapped = fault.evidence(Role::Mapped).filter(|_| repair::is_wanted(fault, facts));
        Story::new(
            findings,
            severity(fault),
            fault,
            Lane::Device,
            format!("only a part of `{}` is on the device here", fault.named()),
        )
        .event(Role::Mapped, Lane::Upload, "a smaller section is mapped here")
        .calls()
        .finish("the program aborts here", "map all of it the first time, or name the same section here")
        .fixes(mapped.and_then(|it| repair::whole_array(it.span, facts)));
    }
}
