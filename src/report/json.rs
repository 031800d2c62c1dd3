//! One JSON object with the findings and the summary. `docs/output.md` is its contract.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use super::{Place, Report, write_json};
use crate::diagnostic::{Finding, Fix};
use crate::source::Sources;

/// Rises only when a field is removed or changes its meaning.
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    findings: Vec<Entry<'a>>,
    summary: Value,
}

#[derive(Serialize)]
pub struct Entry<'a> {
    rule: &'a str,
    category: &'a str,
    severity: &'a str,
    possible: bool,
    message: &'a str,
    symbol: Option<&'a str>,
    #[serde(flatten)]
    place: Place,
    label: Option<&'a str>,
    related: Vec<Related<'a>>,
    help: Option<&'a str>,
    fix: Option<FixEntry<'a>>,
}

#[derive(Serialize)]
struct Related<'a> {
    #[serde(flatten)]
    place: Place,
    message: &'a str,
}

#[derive(Serialize)]
struct FixEntry<'a> {
    message: &'a str,
    applicability: &'a str,
    edits: Vec<EditEntry<'a>>,
}

#[derive(Serialize)]
struct EditEntry<'a> {
    #[serde(flatten)]
    place: Place,
    content: &'a str,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (lines, presence) = (report.summary.directive_lines, report.summary.presence);
    let summary = json!({
        "files": report.summary.files,
        "directive_lines": {
            "total": lines.total(), "analyzed": lines.analyzed, "inactive": lines.inactive, "unparsed": lines.unparsed,
        },
        "presence": {"proved": presence.proved, "violated": presence.violated, "unknown": presence.unknown},
        "known_findings": report.summary.known_findings,
        "possible_findings": report.summary.possible_findings,
        "assumed_macros": report.summary.assumed_macros,
    });
    let findings = report.findings.iter().map(|finding| entry(report.sources, finding)).collect();
    write_json(&Document { version: FORMAT_VERSION, findings, summary }, out)
}

pub fn entry<'a>(sources: &Sources, finding: &'a Finding) -> Entry<'a> {
    let steps = finding.steps.iter();
    Entry {
        rule: finding.rule,
        category: finding.category.name(),
        severity: finding.severity.name(),
        possible: finding.is_possible,
        message: &finding.message,
        symbol: finding.symbol.as_deref(),
        place: Place::of(sources, finding.span),
        label: finding.label.as_deref(),
        related: steps.map(|step| Related { place: Place::of(sources, step.span), message: &step.message }).collect(),
        help: finding.help.as_deref(),
        fix: finding.fix.as_ref().map(|fix| fix_entry(sources, fix)),
    }
}

fn fix_entry<'a>(sources: &Sources, fix: &'a Fix) -> FixEntry<'a> {
    let edits = fix.edits.iter().map(|edit| EditEntry { place: Place::of(sources, edit.span), content: &edit.text });
    FixEntry {
        message: &fix.message,
        applicability: if fix.is_safe { "safe" } else { "unsafe" },
        edits: edits.collect(),
    }
}
