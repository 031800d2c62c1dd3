use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane, Severity};
use crate::domain::{FaultKind, Role};
use crate::engine::Fault;
use crate::rules::repair;
use crate::rules::story::Story;

/// Reports a component and its parent that are mapped or released in an order that leaves a wrong address.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    let location = fault.location;
    match (fault.kind, fault.evidence(Role::Parent)) {
        (FaultKind::ParentMappedLater, Some(parent)) => {
            Story::at(
                findings,
                Severity::Warning,
                fault,
                parent,
                Lane::Upload,
                format!("`{}` is mapped after its component `{}`", parent.named.unwrap_or(location), location.name()),
            )
            .event(Role::Mapped, Lane::Upload, "the component is mapped here, with no parent to attach it to")
            .calls()
            .step(fault.at.span, Lane::Device, "device code follows that address here")
            .finish(
                "its copy holds the component's host address",
                "map the parent first, or `attach` the component afterwards",
            )
            .fixes(repair::attach(fault, facts));
        }
        (FaultKind::ParentNotMapped, _) => {
            Story::new(
                findings,
                Severity::Warning,
                fault,
                Lane::Device,
                format!("`{}` is on the device, but the object that holds it is not", fault.named()),
            )
            .event(Role::Mapped, Lane::Upload, "only the component is mapped here")
            .calls()
            .finish("device code goes through the parent here", "map the parent before the component")
            .fixes(repair::attach(fault, facts));
        }
        (FaultKind::ParentCopiedBack, _) => {
            Story::new(
                findings,
                Severity::Warning,
                fault,
                Lane::Download,
                format!("`{}` is copied back while its component `{}` is attached", fault.named(), location.name()),
            )
            .event(Role::Mapped, Lane::Upload, "the component is attached here")
            .calls()
            .finish("the host gets a device address", "release the component first")
            .fixes(repair::attach(fault, facts));
        }
        _ => {}
    }
}
