//! The closing lines of a run: what was found, and how much of the project that covers.

use super::Report;
use crate::diagnostic::Severity;

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn possible_line(number: usize) -> String {
    format!("{} not shown; `acclint check --show-possible` lists such findings", count(number, "possible finding"))
}

pub fn lines(report: &Report) -> Vec<String> {
    let (summary, directives, presence) = (report.summary, report.summary.directive_lines, report.summary.presence);
    let mut lines = vec![format!(
        "checked {}: {} analyzed, {} inactive, {} unparsed",
        count(summary.files, "file"),
        count(directives.analyzed as usize, "directive line"),
        directives.inactive,
        directives.unparsed,
    )];
    if presence.proved + presence.violated + presence.unknown > 0 {
        let (proved, violated, unknown) = (presence.proved, presence.violated, presence.unknown);
        lines.push(format!("presence on the device: {proved} proved, {violated} violated, {unknown} unknown"));
    }
    if !summary.assumed_macros.is_empty() {
        lines.push(format!("assumed to be defined: {} (-U overrules)", summary.assumed_macros.join(", ")));
    }
    if summary.possible_findings > 0 {
        lines.push(possible_line(summary.possible_findings));
    }
    if summary.known_findings > 0 {
        lines.push(format!("{} hidden", count(summary.known_findings, "old finding")));
    }
    if summary.stale_baseline_entries > 0 {
        let stale = count(summary.stale_baseline_entries, "finding");
        lines.push(format!("{stale} of the baseline no longer found; --write-baseline drops such entries"));
    }
    let found: Vec<_> = [Severity::Error, Severity::Warning, Severity::Note]
        .into_iter()
        .map(|severity| (report.findings.iter().filter(|finding| finding.severity == severity).count(), severity))
        .filter(|&(number, _)| number > 0)
        .map(|(number, severity)| count(number, severity.name()))
        .collect();
    lines.push(if found.is_empty() { "no findings".into() } else { format!("found {}", found.join(", ")) });
    lines
}
