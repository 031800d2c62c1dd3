use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane, Severity};
use crate::domain::{FaultKind, Role};
use crate::engine::Fault;
use crate::rules::repair;
use crate::rules::story::Story;

/// Reports a copy clause that moves nothing because the data is already present, where the old values are then read.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    let (FaultKind::IneffectiveCopy { is_on_device }, Some(skipped)) = (fault.kind, fault.evidence(Role::Skipped))
    else {
        return;
    };
    let name = skipped.named.unwrap_or(fault.location);
    let (lane, reader, writer, update) = if is_on_device {
        (Lane::SkippedUpload, Lane::Device, Lane::Host, "device")
    } else {
        (Lane::SkippedDownload, Lane::Host, Lane::Device, "self")
    };
    Story::at(
        findings,
        Severity::Warning,
        fault,
        skipped,
        lane,
        format!("this does not copy `{name}`, because something else holds it on the device"),
    )
    .event(Role::Mapped, Lane::Device, "mapped here")
    .written(writer, "the new values are written here")
    .calls()
    .step(fault.at.span, reader, "the old values are read here")
    .finish("only the reference count changes", format!("use `update {update}({name})` to move the values"))
    .fixes(repair::update(fault, facts, is_on_device))
    .fixes(repair::release(fault, facts));
}
