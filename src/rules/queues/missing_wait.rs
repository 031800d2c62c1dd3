use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane, Severity};
use crate::domain::FaultKind;
use crate::engine::Fault;
use crate::policy::is_firm;
use crate::rules::edit::fix;
use crate::rules::placement::between;
use crate::rules::story::Story;

/// Reports the host, or synchronous work on the device, touching data on which asynchronous work is pending.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    let name = fault.named();
    let (lane, message, label) = match fault.kind {
        FaultKind::HostDoesNotWait => (
            Lane::Host,
            format!("the host uses `{name}` while asynchronous work on it may be running"),
            "nothing has waited for it",
        ),
        FaultKind::DeviceDoesNotWait => (
            Lane::Device,
            format!("this uses `{name}` without waiting for the asynchronous work on it"),
            "synchronous work does not wait for other queues",
        ),
        _ => return,
    };
    let queue = fault.origin.and_then(|work| work.queue.number());
    let wait = queue.map_or("wait".into(), |queue| format!("wait({queue})"));
    // Waiting cannot change the result of a program that was correct.
    let work = fault.origin.map(|work| work.span);
    let end = fault.at.region_end.filter(|end| end.start > fault.at.span.start);
    let uses = end.or(Some(fault.at.span)).into_iter().chain(fault.calls.iter().rev().map(|call| call.span));
    let place = || between(work, facts.program.scope(fault.unit), uses, &format!("!$acc {wait}"), facts);
    let edit = is_firm(fault).then(place).flatten();
    let repair = fix(format!("add `{wait}`"), true, [edit]);
    Story::new(findings, Severity::Warning, fault, lane, message)
        .pending()
        .calls()
        .finish(label, format!("add `!$acc {wait}` before this"))
        .fix(repair);
}
