use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane, Severity};
use crate::domain::{FaultKind, Lifetime, Role};
use crate::engine::Fault;
use crate::rules::edit::fix;
use crate::rules::repair;
use crate::rules::story::{Story, editor};

/// Reports a mapping that outlives its variable, or that piles up.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    let name = fault.named();
    let (severity, message, label) = match fault.kind {
        FaultKind::PileUp => (
            Severity::Warning,
            format!("`{name}` is mapped again in every iteration, and never released"),
            "its count grows, and no data moves after the first time",
        ),
        FaultKind::Leak(Lifetime::Local) => (
            Severity::Warning,
            format!("`{name}` is still mapped when it goes out of scope"),
            "other data will get its address, and seem to be present",
        ),
        FaultKind::Leak(Lifetime::MainProgram) => (
            Severity::Warning,
            format!("`{name}` is still mapped when the program ends"),
            "no `exit data` matches this",
        ),
        FaultKind::Leak(Lifetime::Static) => {
            (Severity::Note, format!("`{name}` stays mapped until the program ends"), "no `exit data` matches this")
        }
        _ => return,
    };
    let is_repaired_at_end =
        fault.kind != FaultKind::PileUp && fault.evidence(Role::Bypassed).is_none() && name == fault.location;
    let at_end = fault.scope_end.filter(|_| is_repaired_at_end && severity != Severity::Note).and_then(|end| {
        let release = editor(facts, end)?.insert_before(end, &format!("!$acc exit data delete({name})"));
        fix(format!("release `{name}` at the end"), false, [release])
    });
    let with_siblings = if severity == Severity::Note { Vec::new() } else { repair::release(fault, facts) };
    let mut story = Story::new(findings, severity, fault, Lane::Upload, message).calls();
    if let Some((span, callee)) = fault.evidence(Role::Mapped).and_then(|mapped| mapped.via) {
        story = story.step(span, Lane::Host, format!("given to `{callee}`, which maps it"));
    }
    story = story.event(Role::Bypassed, Lane::Host, "the release is skipped here");
    if let Some(end) = fault.scope_end {
        story = story.step(end, Lane::Host, format!("`{}` ends here", fault.location.variable()));
    }
    story
        .finish(label, "release it with `exit data` on every path, or use a `data` region")
        .fixes(with_siblings)
        .fixes(at_end);
}
