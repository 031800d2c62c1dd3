use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane, Severity};
use crate::domain::{FaultKind, Role};
use crate::engine::Fault;
use crate::rules::repair;
use crate::rules::story::Story;

/// Reports an `exit data` of something that no `enter data` has mapped.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    if fault.kind != FaultKind::UnmatchedExit {
        return;
    }
    let story = Story::new(
        findings,
        Severity::Warning,
        fault,
        Lane::Device,
        format!("`{}` is released here, but no `enter data` holds it", fault.named()),
    );
    let story = if fault.evidence(Role::Released).is_some() {
        story.event(Role::Released, Lane::Device, "already released here")
    } else {
        story.origin("")
    };
    story
        .event(Role::Bypassed, Lane::Host, "the mapping is skipped here")
        .calls()
        .finish(
            "this does nothing, and some compilers crash on it",
            "remove it, or add the `enter data` that is missing",
        )
        .fixes(repair::map(fault, facts));
}
