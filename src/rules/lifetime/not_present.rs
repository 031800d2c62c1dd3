use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane};
use crate::domain::{FaultKind, Role};
use crate::engine::Fault;
use crate::offload::Need;
use crate::rules::repair;
use crate::rules::story::{Story, severity};

/// Reports data that a directive or a kernel needs on the device, where it is absent.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    let FaultKind::NotPresent(need) = fault.kind else { return };
    let name = fault.named();
    let label = match need {
        Need::Member => "device code follows a host address here",
        Need::DefaultPresent => "`default(present)` makes the program abort here",
        Need::Present | Need::Update | Need::UseDevice => "the program aborts here",
    };
    let is_copied = fault.calls.iter().any(|hop| hop.is_copied);
    let was_released = fault.evidence(Role::Released).is_some() && !is_copied;
    let is_never_mapped = !is_copied && !was_released && fault.evidence(Role::Bypassed).is_none();
    let help = if fault.calls.iter().any(|hop| hop.is_copied && hop.is_expression()) {
        "compute it into a mapped array, and pass that".into()
    } else if is_copied {
        "pass the whole array, or make the dummy assumed-shape".into()
    } else if was_released {
        format!("keep `{}` mapped until after this, or map it again", fault.location)
    } else {
        format!("map `{}` before this, in a `data` region or with `enter data`", fault.location)
    };
    let mut story =
        Story::new(findings, severity(fault), fault, Lane::Device, format!("`{name}` is not on the device here"));
    if was_released {
        story =
            story.event(Role::Mapped, Lane::Upload, "mapped here").event(Role::Released, Lane::Device, "released here");
    } else if !is_copied {
        story = story.origin(if is_never_mapped { "; nothing maps it" } else { "" }).event(
            Role::Bypassed,
            Lane::Host,
            "the mapping is skipped here",
        );
    }
    story.calls().finish(label, help).fixes(repair::map(fault, facts));
}
