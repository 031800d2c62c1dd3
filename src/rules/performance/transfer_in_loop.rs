use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane};
use crate::engine::Crossing;
use crate::rules::repair;

/// Reports data that is copied in every iteration of a loop, though the host does not change it, or does not read it.
pub fn check(crossing: &Crossing, facts: &ProgramFacts, findings: &mut Findings) {
    let (Some(refuge), name) = (crossing.refuge, crossing.named) else { return };
    let (lane, message, label) = match crossing.is_upload {
        true => (Lane::Upload, "to the device in every iteration, though the host does not change it", "again"),
        false => (Lane::Download, "to the host in every iteration, though the host has no use for it", "back"),
    };
    let finding = findings.note(crossing.span, format!("`{name}` is copied {message}"));
    finding.lane = Some(lane);
    match refuge.repeated {
        Some(repeated) => finding
            .step(repeated, "this loop comes round again")
            .help("map it once, in a `data` region around the loop"),
        None => finding.help("only the device uses it, so `create` it in a `data` region"),
    };
    finding
        .symbol(name)
        .label(format!("the values are copied {label} for nothing"))
        .fixes(repair::hoist(crossing, facts));
}
