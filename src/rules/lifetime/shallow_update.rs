use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane, Severity};
use crate::domain::{FaultKind, Role};
use crate::engine::Fault;
use crate::rules::repair;
use crate::rules::story::Story;

/// Reports a transfer of a whole object that overwrites the address of an attached component.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    let (update, lane, side, other) = match (fault.kind, fault.evidence(Role::Parent)) {
        (FaultKind::ShallowUpload, Some(update)) => (update, Lane::Upload, "device", "host"),
        (FaultKind::ShallowDownload, _) => (fault.at, Lane::Download, "host", "device"),
        _ => return,
    };
    let message = format!(
        "updating all of `{}` overwrites the address of its component `{}`",
        update.named.unwrap_or(fault.location),
        fault.location.name()
    );
    Story::at(findings, Severity::Warning, fault, update, lane, message)
        .event(Role::Mapped, Lane::Upload, "the component is attached here")
        .calls()
        .step(fault.at.span, Lane::Device, "device code follows that address here")
        .finish(&format!("the {side}'s copy gets a {other} address"), "update only the components that have changed")
        .fixes(repair::is_wanted(fault, facts).then(|| repair::without_addresses(update.span, facts)).flatten());
}
