use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane, Severity};
use crate::domain::{FaultKind, Role};
use crate::engine::Fault;
use crate::ir::ClauseKind;
use crate::policy::is_firm;
use crate::rules::repair;
use crate::rules::story::Story;

/// Reports a transfer or release that destroys the only current copy of a result that is read later.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    if fault.kind == FaultKind::Overwritten {
        // A new possible one is more often an update that was dropped than one that is left over.
        let removal = is_firm(fault).then(|| repair::without_upload(fault.at.span, facts)).flatten();
        let message = format!("this overwrites the device's newer values of `{}` with old ones", fault.named());
        Story::new(findings, Severity::Warning, fault, Lane::Upload, message)
            .written(Lane::Device, "written on the device here; no update follows")
            .calls()
            .finish("the host's copy is out of date", "remove the update, or make it `update self`")
            .fixes(removal)
            .fixes(repair::update(fault, facts, false));
    }
    let (FaultKind::LostWrite { is_on_device }, Some(loss)) = (fault.kind, fault.evidence(Role::Released)) else {
        return;
    };
    let is_from_device = fault.written().is_some_and(|written| written.is_on_device);
    let copying = |kind| match (kind, is_from_device) {
        (ClauseKind::Delete | ClauseKind::Create, true) => Some(ClauseKind::CopyOut),
        (ClauseKind::CopyIn, true) => Some(ClauseKind::Copy),
        _ => None,
    };
    let by_clause = repair::is_wanted(fault, facts).then(|| repair::with_other_clause(loss.span, facts, copying));
    let name = loss.named.unwrap_or(fault.location);
    Story::at(
        findings,
        Severity::Warning,
        fault,
        loss,
        Lane::Device,
        format!("the latest values of `{name}` are lost here, and are needed later"),
    )
    .written(if is_from_device { Lane::Device } else { Lane::Host }, "they are written here")
    .calls()
    .step(fault.at.span, if is_on_device { Lane::Device } else { Lane::Host }, "the old values are read here")
    .finish(
        "this releases or overwrites the only current copy",
        "copy the values the other way first, with `copyout` or `update`",
    )
    .fixes(by_clause.flatten())
    .fixes(repair::update(fault, facts, !is_from_device));
}
