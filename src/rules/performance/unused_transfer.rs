use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane, Severity};
use crate::domain::{FaultKind, Role};
use crate::engine::Fault;
use crate::ir::ClauseKind::{Copy, CopyIn, CopyOut, Create};
use crate::rules::repair::with_other_clause;
use crate::rules::story::Story;

/// Reports a copy to the device whose values are never read there.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    if fault.kind == FaultKind::UnusedDownload {
        let message = format!("`{}` is copied back, though the host's copy is current", fault.named());
        Story::new(findings, Severity::Note, fault, Lane::Download, message)
            .calls()
            .finish("nothing has changed on the device", "use `copyin`")
            .fix(with_other_clause(fault.at.span, facts, |kind| (kind == Copy).then_some(CopyIn)));
    }
    if let (FaultKind::UnusedUpload, Some(upload)) = (fault.kind, fault.evidence(Role::Mapped)) {
        Story::at(
            findings,
            Severity::Note,
            fault,
            upload,
            Lane::Upload,
            format!(
                "`{}` is copied to the device, where its values are never read",
                upload.named.unwrap_or(fault.location)
            ),
        )
        .step(fault.at.region_end.unwrap_or(fault.at.span), Lane::Device, "overwritten or released here")
        .finish("this copy is not needed", "use `create` or `copyout`, or remove it from the clause")
        .fix(with_other_clause(upload.span, facts, |kind| match kind {
            Copy => Some(CopyOut),
            // A read under a constant that another build sets otherwise may need the values.
            CopyIn if fault.at.is_write => Some(Create),
            _ => None,
        }));
    }
}
