//! Which steps are drawn as transfers. A rule tells every mapping alike, though only some of them move values.

use rustc_hash::FxHashSet;

use crate::diagnostic::{Finding, Lane};
use crate::ir::{ClauseKind, Directive, StmtKind, Unit, walk};
use crate::report::Report;
use crate::source::Span;

/// How the names of the runtime's procedures that copy nothing end.
const STILL_CALLS: [&str; 6] = ["create", "map_data", "attach", "detach", "delete", "delete_finalize"];

pub struct Lanes {
    /// The clauses and calls that copy nothing, in order.
    still: Vec<Span>,
}

impl Lanes {
    pub fn of(report: &Report) -> Self {
        let drawn = report.findings.iter().filter(|finding| finding.lane.is_some());
        let files: FxHashSet<_> = drawn.flat_map(Finding::spans).map(|span| span.file).collect();
        let mut lanes = Self { still: Vec::new() };
        for file in report.project.parsed_files() {
            if file.includes.iter().chain([&file.id]).any(|id| files.contains(id)) {
                file.units.iter().for_each(|unit| lanes.add_unit(unit));
            }
        }
        lanes.still.sort();
        lanes
    }

    fn add_unit(&mut self, unit: &Unit) {
        unit.directives.iter().for_each(|directive| self.add_directive(directive));
        walk(&unit.body, &mut |stmt| match &stmt.kind {
            StmtKind::Call(call) => {
                let name = call.callee.as_reference().and_then(|callee| callee.name.as_str().strip_prefix("acc_"));
                let is_still = |name: &str| STILL_CALLS.iter().any(|it| name.trim_end_matches("_async").ends_with(it));
                self.still.extend(name.is_some_and(is_still).then_some(stmt.span));
            }
            _ => stmt.directive().into_iter().for_each(|directive| self.add_directive(directive)),
        });
        unit.contained.iter().for_each(|unit| self.add_unit(unit));
    }

    fn add_directive(&mut self, directive: &Directive) {
        use ClauseKind::*;
        let still = directive.clauses.iter().filter(|it| !matches!(it.kind, Copy | CopyIn | CopyOut | Host | Device));
        self.still.extend(still.map(|clause| clause.span));
    }

    pub fn name(&self, lane: Lane, span: Span) -> &'static str {
        let before = &self.still[..self.still.partition_point(|it| (it.file, it.start) <= (span.file, span.start))];
        let is_still = before.last().is_some_and(|still| still.contains(span));
        match lane {
            Lane::Host => "host",
            Lane::Device => "device",
            Lane::Upload | Lane::Download if is_still => "device",
            Lane::Upload => "upload",
            Lane::Download => "download",
            Lane::SkippedUpload => "skipped upload",
            Lane::SkippedDownload => "skipped download",
        }
    }
}
