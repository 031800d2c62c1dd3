//! What became of a project's directives, so that nothing is skipped in silence.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use rayon::prelude::*;
use regex::bytes::Regex;
use rustc_hash::FxHashSet;

use super::disk;
use super::variant::Variant;
use crate::ir::File;
use crate::preprocess::{LineKind, Preprocessed};
use crate::source::{FileId, Sources, Span};

/// Files with other suffixes are looked into up to this size.
const LARGEST_STRAY_FILE: u64 = 512 << 10;
/// They may quote a directive, or are not worth opening.
const NEVER_FORTRAN: &str = "md rst txt tex html ipynb pdf png jpg svg c cc cpp cu py sh pl json yml yaml toml xml csv dat \
    nc npy gz o a so mod smod log out lst patch diff orig bak cmake nml";

/// The lines that hold or make directives, by what became of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DirectiveLines {
    pub analyzed: u32,
    pub inactive: u32,
    pub unparsed: u32,
}

impl DirectiveLines {
    pub fn total(self) -> u32 {
        self.analyzed + self.inactive + self.unparsed
    }
}

impl std::ops::AddAssign for DirectiveLines {
    fn add_assign(&mut self, other: Self) {
        self.analyzed += other.analyzed;
        self.inactive += other.inactive;
        self.unparsed += other.unparsed;
    }
}

/// What became of a line; the last that holds for it in any configuration counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// Inactive, since the build takes another version of its file.
    Unbuilt,
    Inactive,
    Guessed,
    Analyzed,
    Unparsed,
}

/// The directives of one parsed file, with those of its includes and macros.
pub struct Tally {
    /// By the user's own file and line.
    lines: Vec<((FileId, u32), Fate)>,
    openmp_kernels: Vec<Span>,
}

impl Tally {
    pub fn of(sources: &Sources, preprocessed: &Preprocessed, file: &File) -> Self {
        let mut tally = Self { lines: Vec::new(), openmp_kernels: Vec::new() };
        let unparsed: FxHashSet<_> = file.unparsed_directives.iter().collect();
        for line in preprocessed.lines() {
            let fate = match line.kind {
                LineKind::Directive if unparsed.contains(&line.span) => Fate::Unparsed,
                LineKind::Directive => Fate::Analyzed,
                LineKind::InactiveDirective => Fate::Inactive,
                LineKind::OpenMp if is_openmp_kernel(line.text) => {
                    tally.openmp_kernels.push(line.span);
                    continue;
                }
                _ => continue,
            };
            let starts = line.origins().chain([line.span]).map(|span| (span.file, sources.line(span)));
            tally.lines.extend(starts.map(|place| (place, fate)));
        }
        tally.lines.sort_unstable();
        tally.lines.dedup();
        tally
    }
}

fn is_openmp_kernel(directive: &[u8]) -> bool {
    let rest = directive.trim_ascii_start().strip_prefix(b"target").map(<[u8]>::trim_ascii_start);
    rest.is_some_and(|rest| !["data", "enter", "exit", "update"].iter().any(|word| rest.starts_with(word.as_bytes())))
}

/// Each line counts once, however many files include it and configurations compile it.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    pub directive_lines: DirectiveLines,
    pub directive_lines_by_file: Vec<(FileId, DirectiveLines)>,
    /// The lines that were not analyzed, or only under a guess, in order.
    pub gaps: Vec<((FileId, u32), Fate)>,
    /// The analyzed lines that only a guess makes live.
    pub guessed_lines: u32,
    /// The `!$omp target` regions, which no rule looks into.
    pub openmp_kernels: usize,
}

impl Coverage {
    pub fn of(variants: &[Variant]) -> Self {
        let (mut lines, mut kernels, mut seen) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
        for variant in variants {
            let is_guess = variant.configuration.is_guess();
            let in_program: FxHashSet<_> =
                variant.files.iter().flat_map(|file| file.includes.iter().chain([&file.id])).collect();
            for parsed in variant.parsed.iter().flatten().filter(|parsed| seen.insert(Arc::as_ptr(parsed))) {
                let fate_here = |fate| match fate {
                    _ if !in_program.contains(&parsed.file.id) => Fate::Unbuilt,
                    Fate::Analyzed if is_guess => Fate::Guessed,
                    Fate::Unparsed if is_guess => Fate::Inactive,
                    fate => fate,
                };
                lines.extend(parsed.tally.lines.iter().map(|&(place, fate)| (place, fate_here(fate))));
                kernels.extend(parsed.tally.openmp_kernels.iter().filter(|_| !is_guess));
            }
        }
        lines.sort();
        let mut coverage = Self { openmp_kernels: FxHashSet::<&Span>::len(&kernels), ..Self::default() };
        let mut by_file = BTreeMap::<FileId, DirectiveLines>::new();
        for &((file, line), fate) in lines.chunk_by(|a, b| a.0 == b.0).filter_map(<[_]>::last) {
            let counts = by_file.entry(file).or_default();
            *match fate {
                Fate::Unbuilt | Fate::Inactive => &mut counts.inactive,
                Fate::Guessed | Fate::Analyzed => &mut counts.analyzed,
                Fate::Unparsed => &mut counts.unparsed,
            } += 1;
            coverage.guessed_lines += u32::from(fate == Fate::Guessed);
            coverage.gaps.extend((fate != Fate::Analyzed).then_some(((file, line), fate)));
        }
        by_file.values().for_each(|&counts| coverage.directive_lines += counts);
        Self { directive_lines_by_file: by_file.into_iter().collect(), ..coverage }
    }
}

/// Those of `paths`, whose suffixes are not Fortran's, that have directives all the same.
pub fn holding_directives<'p>(paths: &[&'p Path]) -> Vec<&'p Path> {
    static DIRECTIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?im-u)^(?:[ \t]*!|[c*])\$acc\b").expect("it is valid"));
    let holds = |path: &&Path| {
        let extension = path.extension().unwrap_or_default();
        !NEVER_FORTRAN.split(' ').any(|never| extension.eq_ignore_ascii_case(never))
            && path.metadata().is_ok_and(|metadata| metadata.len() <= LARGEST_STRAY_FILE)
            && disk::read_source(path).is_ok_and(|bytes| DIRECTIVE.is_match(&bytes))
    };
    paths.par_iter().copied().filter(holds).collect()
}
