//! One page that works offline. The findings travel as JSON, and the page's script shows them as text.

mod excerpts;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use serde::Serialize;

use self::excerpts::{Excerpts, File};
use super::{Report, printable, rule_summary};
use crate::diagnostic::{Finding, Lane};
use crate::source::Span;
use crate::workspace::DirectiveLines;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPTS: [&str; 4] = [
    include_str!("script/dom.js"),
    include_str!("script/source.js"),
    include_str!("script/life.js"),
    include_str!("script/page.js"),
];

/// `script/report.d.ts` describes these types to the script.
#[derive(Serialize)]
struct Data<'a> {
    summary: Vec<String>,
    rules: BTreeMap<&'a str, String>,
    files: Vec<File>,
    findings: Vec<Entry<'a>>,
    folders: Vec<Folder>,
}

#[derive(Serialize)]
struct Entry<'a> {
    rule: &'a str,
    severity: &'a str,
    message: String,
    symbol: Option<&'a str>,
    help: Option<String>,
    fix: Option<String>,
    /// In the order in which they happen, with the finding's own place at `primary`.
    steps: Vec<Step>,
    primary: usize,
}

#[derive(Serialize)]
struct Step {
    file: usize,
    /// A line and a column, for the start and for the end.
    range: [u32; 4],
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    lane: Option<&'static str>,
}

#[derive(Serialize)]
struct Folder {
    name: String,
    files: usize,
    analyzed: u32,
    inactive: u32,
    unparsed: u32,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut excerpts = Excerpts::new(report.sources);
    let findings = report.findings.iter().map(|finding| entry(finding, &mut excerpts)).collect();
    let used: BTreeSet<_> = report.findings.iter().map(|finding| finding.rule).collect();
    let rules =
        crate::rules::all().chain(report.summary.query_rules.iter().copied()).filter(|rule| used.contains(rule.name));
    let data = Data {
        summary: super::summary::lines(report),
        rules: rules.map(|rule| (rule.name, rule_summary(rule))).collect(),
        files: excerpts.into_files(),
        findings,
        folders: folders(report),
    };
    // Only `<` can end a script element or open a comment in one, and in JSON it occurs only inside strings.
    let data = serde_json::to_string(&data)?.replace('<', "\\u003c");
    // The data goes in last, so that nothing in it is taken for a placeholder.
    let page = PAGE.replace("/* STYLE */", STYLE).replace("/* SCRIPT */", &SCRIPTS.concat());
    out.write_all(page.replacen("\"DATA\"", &data, 1).as_bytes())
}

fn entry<'a>(finding: &'a Finding, excerpts: &mut Excerpts) -> Entry<'a> {
    let mut step = |span: Span, message: &str, lane: Option<Lane>| {
        let (file, range) = excerpts.add(span);
        Step { file, range, message: printable(message).into(), lane: lane.map(lane_name) }
    };
    let mut steps: Vec<_> = finding.steps.iter().map(|it| step(it.span, &it.message, it.lane)).collect();
    let primary = steps_before(finding);
    steps.insert(primary, step(finding.span, finding.label.as_ref().unwrap_or(&finding.message), finding.lane));
    Entry {
        rule: finding.rule,
        severity: finding.severity.name(),
        message: printable(&finding.message).into(),
        symbol: finding.symbol.as_deref(),
        help: finding.help.as_deref().map(|help| printable(help).into()),
        fix: finding.fix.as_ref().map(|fix| {
            format!("{} (--fix{})", printable(&fix.message), if fix.is_safe { "" } else { " --unsafe-fixes" })
        }),
        steps,
        primary,
    }
}

/// Most findings stand where their trace ends. Some stand at the cause, and their last step is the harm that it does.
fn steps_before(finding: &Finding) -> usize {
    // A data finding's steps that have no lane are about other variables, and come last.
    let own = finding.steps.iter().take_while(|step| step.lane.is_some() == finding.lane.is_some()).count();
    finding.steps_before.unwrap_or(own)
}

fn lane_name(lane: Lane) -> &'static str {
    match lane {
        Lane::Host => "host",
        Lane::Device => "device",
        Lane::Upload => "upload",
        Lane::Download => "download",
    }
}

/// The folders that hold directives, each with only its own files.
fn folders(report: &Report) -> Vec<Folder> {
    let mut folders = BTreeMap::<String, (usize, DirectiveLines)>::new();
    for &(file, lines) in report.summary.coverage.directive_lines_by_file.iter().filter(|(_, lines)| lines.total() > 0)
    {
        let name = report.sources.name(file);
        let (files, sum) = folders.entry(printable(name.rsplit_once('/').map_or(".", |it| it.0)).into()).or_default();
        *files += 1;
        *sum += lines;
    }
    let folder = |(name, (files, DirectiveLines { analyzed, inactive, unparsed }))| Folder {
        name,
        files,
        analyzed,
        inactive,
        unparsed,
    };
    folders.into_iter().map(folder).collect()
}
