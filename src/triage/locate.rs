//! Finds a failure's place in the project. Names count for more than line numbers, which drift.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use super::log::{Failure, Kind, Site};
use super::names::{are_related, likeness, readings};
use super::stops;
use crate::analysis::ProgramFacts;
use crate::ir::{ClauseKind, Directive, Name, Stmt, StmtKind, walk, walk_exprs};
use crate::semantics::{Program, Scope};
use crate::source::{FileId, Sources, Span};

#[derive(Clone, Copy)]
pub struct Location {
    /// The variable, statement or directive; else the procedure's name, or the start of the file.
    pub span: Span,
    /// The whole of the directive, kernel or statement, if one was found.
    pub construct: Option<Span>,
    /// The whole of the procedure, or of the file.
    pub unit: Span,
    pub procedure: Option<Name>,
    /// The log's line number does not fit this source.
    pub has_moved: bool,
}

impl Location {
    pub fn of_unit(scope: Scope) -> Self {
        let (span, procedure) = (scope.unit().name_span, Some(scope.name()));
        Self { span, construct: None, unit: extent(scope), procedure, has_moved: false }
    }

    fn of_file(sources: &Sources, file: FileId) -> Self {
        let unit = Span::new(file, 0, sources[file].bytes().len() as u32);
        Self { span: Span::new(file, 0, 0), construct: None, unit, procedure: None, has_moved: false }
    }

    pub fn is_whole_file(&self) -> bool {
        self.span.end == 0
    }
}

pub fn locate(failure: &Failure, facts: &ProgramFacts) -> Option<Location> {
    let program = facts.program;
    if failure.kind == Kind::MissingDeviceSymbol {
        let site = Site { procedure: failure.name.clone(), ..failure.outer_site.clone() };
        return named_units(program, &site).0.first().map(|&scope| Location::of_unit(scope));
    }
    let stop = (failure.kind == Kind::DeviceStop).then(|| stops::locate(failure, facts.device())).flatten();
    stop.or_else(|| [&failure.site, &failure.outer_site].into_iter().find_map(|site| at_site(failure, site, program)))
}

/// A unit without the procedures that it contains.
fn extent(scope: Scope) -> Span {
    scope.unit().header.to(scope.unit().end)
}

/// The unit that a span lies in.
pub fn unit_at<'p>(program: &'p Program<'p>, span: Span) -> Option<Scope<'p>> {
    program.scopes().find(|&scope| !scope.is_interface() && extent(scope).contains(span))
}

/// All the items that share the highest merit.
fn best<T: Copy>(items: impl Iterator<Item = T>, merit: impl Fn(T) -> usize) -> (Vec<T>, usize) {
    let rated: Vec<_> = items.map(|item| (item, merit(item))).collect();
    let highest = rated.iter().map(|&(_, merit)| merit).max().unwrap_or(0);
    (rated.into_iter().filter(|&(_, merit)| merit == highest).map(|(item, _)| item).collect(), highest)
}

/// The procedures that a site may name, and the line in the name of its kernel.
fn named_units<'p>(program: &'p Program<'p>, site: &Site) -> (Vec<Scope<'p>>, Option<u32>) {
    let fit =
        |scope: Scope| site.file.as_ref().map_or(0, |file| likeness(file, program.sources[scope.file().id].path()));
    for reading in site.procedure.iter().flat_map(|symbol| readings(symbol)) {
        let (units, fit) = best(program.scopes().filter(|&scope| !scope.is_interface() && reading.is_unit(scope)), fit);
        if !units.is_empty() && (fit > 0 || site.file.is_none() || !reading.is_main()) {
            return (units, reading.line);
        }
    }
    (Vec::new(), None)
}

fn named_files(program: &Program, site: &Site) -> Vec<FileId> {
    let Some(logged) = &site.file else { return Vec::new() };
    let files = program.files.iter().flat_map(|file| std::iter::once(&file.id).chain(&file.includes));
    let (files, fit) = best(files.copied(), |file| likeness(logged, program.sources[file].path()));
    if fit > 0 { files } else { Vec::new() }
}

fn at_site<'p>(failure: &Failure, site: &Site, program: &'p Program<'p>) -> Option<Location> {
    let sources = program.sources;
    let (mut units, kernel_line) = named_units(program, site);
    let files = named_files(program, site);
    let fallback = match units.iter().max_by_key(|scope| scope.unit().has_directives) {
        Some(&scope) => Location::of_unit(scope),
        None => {
            let has_directives = |file: &&FileId| {
                program.file(**file).is_some_and(|it| it.has_directives || !it.loose_directives.is_empty())
            };
            Location::of_file(sources, *files.iter().find(has_directives).or(files.first())?)
        }
    };
    if units.is_empty() {
        let holds =
            |scope: &Scope| files.iter().any(|file| scope.file().id == *file || scope.file().includes.contains(file));
        units = program.scopes().filter(holds).collect();
    }
    // A procedure that is gone takes the meaning of the line numbers with it.
    let is_foreign = site.procedure.is_some() && fallback.procedure.is_none();
    let search = Search { sources, failure, units, line: site.line };
    let found = match failure.kind {
        Kind::NotPresent | Kind::PartiallyPresent | Kind::FloatingPointException => search.clause(),
        Kind::InvalidAccess | Kind::DeviceStop if !is_foreign => search.kernel(kernel_line),
        _ => None,
    };
    let at_line = || {
        let range = sources[fallback.span.file].line_range(site.line?);
        let span = Span::new(fallback.span.file, range.start as u32, range.end as u32);
        (!range.is_empty() && fallback.unit.contains(span)).then_some(Location { span, ..fallback })
    };
    let unplaced = Location { has_moved: site.line.is_some(), ..fallback };
    found.or_else(|| at_line().filter(|_| !is_foreign && failure.name.is_none())).or(Some(unplaced))
}

struct Search<'s, 'p> {
    sources: &'s Sources,
    failure: &'s Failure,
    units: Vec<Scope<'p>>,
    line: Option<u32>,
}

/// A directive, with the statements of its kernel if it begins one.
struct Construct<'p> {
    scope: Scope<'p>,
    directive: &'p Directive,
    kernel: &'p [Stmt],
    extent: Span,
    /// For a kernel, the directives whose clauses hold in it.
    visible: Vec<&'p Directive>,
}

impl<'p> Construct<'p> {
    fn alone(scope: Scope<'p>, directive: &'p Directive) -> Self {
        Self { scope, directive, kernel: &[], extent: directive.span, visible: Vec::new() }
    }

    fn has_clause_for(&self, name: Name) -> bool {
        let mut items = self.visible.iter().flat_map(|directive| directive.variables());
        items.any(|(_, item)| item.as_reference().is_some_and(|item| item.name == name))
    }

    fn location(&self, span: Span, has_moved: bool) -> Location {
        Location { span, construct: Some(self.extent), has_moved, ..Location::of_unit(self.scope) }
    }
}

/// The directives of `body` that are outside its kernels.
fn collect<'p>(scope: Scope<'p>, body: &'p [Stmt], around: &[&'p Directive], constructs: &mut Vec<Construct<'p>>) {
    for stmt in body {
        let StmtKind::Construct(construct) = &stmt.kind else {
            constructs.extend(stmt.directive().map(|directive| Construct::alone(scope, directive)));
            stmt.for_each_body(|inner| collect(scope, inner, around, constructs));
            continue;
        };
        let (alone, visible) =
            (Construct::alone(scope, &construct.directive), [around, &[&construct.directive]].concat());
        if construct.directive.kind.is_compute() {
            let mut extent = alone.extent.to(construct.end.unwrap_or(alone.extent));
            walk(&construct.body, &mut |inner| extent = extent.to(inner.as_loop().map_or(inner.span, |it| it.end)));
            constructs.push(Construct { kernel: &construct.body, extent, visible, ..alone });
        } else {
            constructs.push(alone);
            collect(scope, &construct.body, &visible, constructs);
        }
    }
}

fn distance(lines: &RangeInclusive<u32>, line: Option<u32>) -> u32 {
    line.map_or(0, |line| lines.start().saturating_sub(line).max(line.saturating_sub(*lines.end())))
}

impl<'p> Search<'_, 'p> {
    fn lines(&self, span: Span) -> RangeInclusive<u32> {
        self.sources.line(span)..=self.sources[span.file].line_of(span.end)
    }

    fn constructs(&self) -> Vec<Construct<'p>> {
        let mut constructs = Vec::new();
        for &scope in &self.units {
            let declarations: Vec<_> = scope.unit().directives.iter().collect();
            constructs.extend(declarations.iter().map(|directive| Construct::alone(scope, directive)));
            collect(scope, &scope.unit().body, &declarations, &mut constructs);
        }
        constructs
    }

    /// The lines by which a runtime may know a construct: its directive's, or a loop's in it.
    fn is_start(&self, construct: &Construct, line: u32) -> bool {
        let mut is_start = self.lines(construct.directive.span).contains(&line);
        walk(construct.kernel, &mut |stmt| {
            is_start |=
                (stmt.as_loop().is_some() || stmt.directive().is_some()) && self.lines(stmt.span).contains(&line);
        });
        is_start
    }

    /// Where the failure's variable is named in a clause, or else used by a kernel.
    fn clause(&self) -> Option<Location> {
        let name = self.failure.name.as_deref();
        let mut uses = Vec::new();
        let constructs = self.constructs();
        for construct in &constructs {
            for (clause, item) in construct.directive.variables() {
                uses.push((construct, item, self.can_fail(clause.kind)));
            }
            walk_exprs(construct.kernel, &mut |expr| {
                if expr
                    .as_reference()
                    .is_some_and(|it| name.is_some() && (it.has_members() || !construct.has_clause_for(it.name)))
                {
                    uses.push((construct, expr, true));
                }
            });
        }
        let rated = uses.into_iter().filter_map(|(construct, item, can_fail)| {
            let symbol = item.as_reference()?.symbol();
            let distance = distance(&self.lines(construct.extent), self.line);
            let merit = (can_fail, Reverse(distance), name == Some(&symbol));
            name.is_none_or(|name| are_related(name, &symbol)).then_some((merit, construct, item))
        });
        let (_, construct, item) = rated.rev().max_by_key(|(merit, ..)| *merit)?;
        let span = if name.is_some() { item.span } else { construct.directive.span };
        Some(construct.location(span, self.line.is_some_and(|line| !self.is_start(construct, line))))
    }

    fn can_fail(&self, clause: ClauseKind) -> bool {
        use ClauseKind::*;
        match (self.failure.kind, self.failure.agent.as_deref()) {
            (Kind::NotPresent, Some("present")) => clause == Present,
            (Kind::NotPresent, Some("use_device")) => clause == UseDevice,
            (Kind::NotPresent, Some(agent)) if agent.starts_with("update") => matches!(clause, Host | Device),
            _ => !matches!(clause, Private | FirstPrivate | Reduction),
        }
    }

    /// The statement of a kernel, which keeps its distance from the kernel's start when both have moved.
    fn kernel(&self, kernel_line: Option<u32>) -> Option<Location> {
        let constructs = self.constructs();
        // A driver notices a failed kernel at whichever directive next waits for it.
        let candidates = constructs.iter().filter(|it| self.failure.is_echo || !it.kernel.is_empty());
        let anchor = kernel_line.or(self.line);
        let is_unmoved = |it: &Construct| match kernel_line {
            Some(line) => self.is_start(it, line),
            None => distance(&self.lines(it.extent), self.line) == 0,
        };
        let construct = candidates.min_by_key(|it| (!is_unmoved(it), distance(&self.lines(it.extent), anchor)))?;
        let has_moved = !is_unmoved(construct);
        let start = self.sources.line(construct.extent);
        let line = match (has_moved, self.line.zip(kernel_line)) {
            (false, _) => self.line,
            (true, both) => both.and_then(|(line, kernel)| line.checked_sub(kernel)?.checked_add(start)),
        };
        let mut span = construct.directive.span;
        walk(construct.kernel, &mut |stmt| {
            if line.is_some_and(|line| self.lines(stmt.span).contains(&line)) {
                span = stmt.span;
            }
        });
        Some(construct.location(span, has_moved))
    }
}
