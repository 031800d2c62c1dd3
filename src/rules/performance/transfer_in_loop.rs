use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane, Severity};
use crate::domain::FaultKind;
use crate::engine::Fault;
use crate::rules::story::Story;

/// Reports data that is copied to the device in every iteration of a loop, though the host does not change it.
pub fn check(fault: &Fault, _: &ProgramFacts, findings: &mut Findings) {
    if fault.kind == FaultKind::RepeatedUpload {
        Story::new(
            findings,
            Severity::Note,
            fault,
            Lane::Upload,
            format!(
                "`{}` is copied to the device in every iteration, though the host does not change it",
                fault.named()
            ),
        )
        .calls()
        .finish("the same values are copied again", "map it once, in a `data` region around the loop");
    }
}
