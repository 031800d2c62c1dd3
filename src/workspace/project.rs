//! A project held in memory: read and parsed once, then edited and checked any number of times.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::allow::{self, Allow};
use super::discovery::Listing;
use super::{Settings, compile_commands, disk, in_pool};
use crate::analysis::PresenceCounts;
use crate::diagnostic::Finding;
use crate::ir::{DirectiveLines, File};
use crate::semantics::Program;
use crate::source::{FileId, SourceFile, Sources};
use crate::{preprocess, rules, syntax};

/// How many files have been parsed, for another thread to watch.
#[derive(Default)]
pub struct Progress {
    pub done: AtomicUsize,
    pub total: AtomicUsize,
}

/// Counts over the whole project, whichever paths were asked about.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub files: usize,
    pub directive_lines: DirectiveLines,
    pub directive_lines_by_file: Vec<(FileId, DirectiveLines)>,
    pub presence: PresenceCounts,
    pub assumed_macros: Vec<String>,
    /// Hidden by a baseline or a revision.
    pub known_findings: usize,
    pub stale_baseline_entries: usize,
    /// Counted, and not shown.
    pub possible_findings: usize,
}

#[derive(Default)]
pub struct Checked {
    /// For the whole project, in the order of their places.
    pub findings: Vec<Finding>,
    /// The possible findings, which are not among `findings`.
    pub possible: Vec<Finding>,
    pub summary: Summary,
    /// What could not be done, each with its file's name. The findings cover the rest.
    pub errors: Vec<String>,
}

struct Parsed {
    file: Arc<File>,
    allows: Vec<Allow>,
}

/// Cloning one is cheap, and the clone does not see later edits.
#[derive(Clone)]
pub struct Project {
    settings: Arc<Settings>,
    sources: Sources,
    /// The files to check, in order.
    fortran: Vec<FileId>,
    /// For each of `fortran`, its tree or why it has none.
    parsed: Vec<Result<Arc<Parsed>, String>>,
    /// The flags of each file, where a compilation database gives them.
    build: Arc<BTreeMap<PathBuf, preprocess::Options>>,
    /// The parsed files, less those that are only a part of another.
    files: Vec<Arc<File>>,
    assumed_macros: Vec<String>,
    listing_errors: Vec<String>,
}

impl Project {
    /// `unsaved` gives files, by absolute path, whose bytes are not those on disk.
    pub fn load(settings: Settings, unsaved: Vec<(PathBuf, Vec<u8>)>, progress: &Progress) -> Result<Self, String> {
        let unsaved_paths: Vec<_> = unsaved.iter().map(|(path, _)| path.as_path()).collect();
        let mut listing = Listing::of(&settings, &unsaved_paths);
        let build = settings.compile_commands.as_deref().map(|path| compile_commands::read(path, &settings));
        let build = build.transpose()?.unwrap_or_default();
        if !build.is_empty() {
            listing.check_only(build.keys().cloned());
        }
        let all_options = build.values().chain([&settings.preprocess]);
        for folder in all_options.flat_map(|options| &options.include_paths).collect::<BTreeSet<_>>() {
            listing.add_include_folder(folder);
        }
        let in_memory = unsaved.into_iter().map(|(path, bytes)| SourceFile::in_memory(path, bytes));
        let on_disk = listing.fortran.iter().cloned().chain(listing.others);
        let on_disk = on_disk.map(|path| SourceFile::lazy(path, disk::read_source));
        let sources = Sources::new(in_memory.chain(on_disk).collect()).named_from(disk::working_folder());
        let mut fortran: Vec<_> = listing.fortran.iter().filter_map(|path| sources.find(path)).collect();
        fortran.sort();
        fortran.dedup();
        let mut project = Self {
            settings: Arc::new(settings),
            sources,
            parsed: vec![Err(String::new()); fortran.len()],
            fortran,
            build: Arc::new(build),
            files: Vec::new(),
            assumed_macros: Vec::new(),
            listing_errors: listing.errors,
        };
        in_pool(|| {
            let assume = || preprocess::assume_macros(&project.sources, &project.fortran, &project.settings.preprocess);
            // A file that makes this panic does so again when it is parsed, and is named then.
            if project.build.is_empty() {
                project.assumed_macros = guarded(assume).unwrap_or_default();
            }
            project.parse((0..project.fortran.len()).collect(), progress);
        });
        Ok(project)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// The Fortran files, in the order of their paths.
    pub fn fortran_files(&self) -> &[FileId] {
        &self.fortran
    }

    /// Gives files new bytes, and parses them and the files that include them again.
    /// The assumed macros stay as they are. A file that is new or gone takes a new [`Project::load`].
    pub fn replace(&mut self, changes: impl IntoIterator<Item = (FileId, Vec<u8>)>) {
        let mut changed = FxHashSet::default();
        for (id, bytes) in changes {
            self.sources.replace(id, bytes);
            changed.insert(id);
        }
        // A file that was refused may have been refused for what it includes.
        let is_stale = |index: &usize| match &self.parsed[*index] {
            Ok(parsed) => {
                changed.contains(&parsed.file.id) || parsed.file.includes.iter().any(|id| changed.contains(id))
            }
            Err(_) => true,
        };
        let stale = (0..self.fortran.len()).filter(is_stale).collect();
        in_pool(|| self.parse(stale, &Progress::default()));
    }

    fn parse(&mut self, mut indices: Vec<usize>, progress: &Progress) {
        progress.total.store(indices.len(), Relaxed);
        let mut options = self.settings.preprocess.clone();
        options.defines.extend_from_slice(&self.assumed_macros);
        // Largest first, so that no thread is left alone with a large file at the end.
        indices.par_sort_by_cached_key(|&index| std::cmp::Reverse(self.sources[self.fortran[index]].bytes().len()));
        let parse = |index: usize| {
            let id = self.fortran[index];
            let options = self.build.get(self.sources[id].path()).unwrap_or(&options);
            let parse = || {
                let preprocessed = preprocess::preprocess(&self.sources, id, options)?;
                let file =
                    syntax::parse(id, &preprocessed).map(Arc::new).map_err(|syntax::Excess { reason, span }| {
                        format!("{reason}, at {}:{}", self.sources.name(span.file), self.sources.line(span))
                    })?;
                Ok(Arc::new(Parsed { allows: allow::scan(&self.sources, &preprocessed, &file), file }))
            };
            let file = guarded(parse).flatten();
            progress.done.fetch_add(1, Relaxed);
            (index, file)
        };
        for (index, file) in indices.into_iter().par_bridge().map(parse).collect::<Vec<_>>() {
            self.parsed[index] = file;
        }
        self.files = whole_files(self.parsed_files());
    }

    fn parsed_files(&self) -> impl Iterator<Item = &Arc<File>> + Clone {
        self.parsed.iter().flatten().map(|parsed| &parsed.file)
    }

    /// `None` for a file that is not a Fortran file, or was refused.
    pub fn parsed_file(&self, id: FileId) -> Option<&File> {
        Some(&self.parsed[self.fortran.binary_search(&id).ok()?].as_ref().ok()?.file)
    }

    /// Lends the whole program to `job`, on the pool.
    pub fn with_program<T: Send>(&self, job: impl FnOnce(&Program) -> T + Send) -> T {
        in_pool(|| job(&Program::new(&self.sources, &self.files)))
    }

    /// Runs the selected rules, then applies the severities, the per-file ignores and the `allow` comments.
    pub fn check(&self) -> Checked {
        self.check_by(true, |program| rules::run(program, &self.settings.target, &self.settings.rules))
    }

    /// Only a `run` that `is_whole` can tell that an `allow` comment is unused.
    pub(super) fn check_by(&self, is_whole: bool, run: impl FnOnce(&Program) -> rules::Outcome + Send) -> Checked {
        let Self { settings, sources, .. } = self;
        let mut errors = self.errors();
        let outcome = guarded(|| self.with_program(run));
        let outcome = outcome.unwrap_or_else(|error| {
            errors.push(error);
            rules::Outcome::default()
        });
        errors.extend(outcome.crashes.iter().map(|crash| {
            format!("{}:{}: {}", sources.name(crash.span.file), sources.line(crash.span), internal(&crash.message))
        }));

        let mut findings = outcome.findings;
        if !settings.ignore_allow_comments {
            let allows: Vec<_> = self.parsed.iter().flatten().flat_map(|parsed| &parsed.allows).collect();
            allow::apply(&allows, settings, is_whole && errors.is_empty(), &mut findings);
        }
        findings.sort_by_key(|finding| finding.span);
        findings.retain(|finding| !settings.ignores(finding, sources[finding.span.file].path()));
        for finding in &mut findings {
            finding.set_severity(&|finding| settings.severity_of(finding));
        }
        let possible: Vec<_> = findings.extract_if(.., |finding| finding.is_possible).collect();

        let mut directive_lines = DirectiveLines::default();
        self.parsed_files().for_each(|file| directive_lines += file.directive_lines);
        let files = self.parsed_files().count();
        let assumed_macros = self.assumed_macros.clone();
        Checked {
            findings,
            summary: Summary {
                files,
                directive_lines,
                directive_lines_by_file: self.parsed_files().map(|file| (file.id, file.directive_lines)).collect(),
                presence: outcome.presence,
                assumed_macros,
                possible_findings: possible.len(),
                ..Summary::default()
            },
            possible,
            errors,
        }
    }

    /// The paths that are missing and the files that could not be read or parsed.
    pub fn errors(&self) -> Vec<String> {
        let refused = self.fortran.iter().zip(&self.parsed).filter_map(|(&id, file)| Some((id, file.as_ref().err()?)));
        let refused = refused.map(|(id, reason)| format!("{}: {reason}", self.sources.name(id)));
        self.listing_errors.iter().cloned().chain(refused).collect()
    }

    /// The files in the paths asked about, and those whose text is part of theirs.
    pub fn files_asked_about(&self) -> FxHashSet<FileId> {
        let is_asked_about = |id: &FileId| self.settings.is_asked_about(self.sources[*id].path());
        let included = self.parsed_files().filter(|file| is_asked_about(&file.id)).flat_map(|file| &file.includes);
        self.files_read().into_iter().filter(is_asked_about).chain(included.copied()).collect()
    }

    /// The Fortran files and all that they include, in order.
    pub fn files_read(&self) -> Vec<FileId> {
        let included = self.parsed_files().flat_map(|file| &file.includes);
        let mut ids: Vec<_> = self.fortran.iter().chain(included).copied().collect();
        ids.sort();
        ids.dedup();
        ids
    }
}

/// A file that another includes is checked there, where its names are declared, and not also alone.
fn whole_files<'a>(parsed: impl Iterator<Item = &'a Arc<File>> + Clone) -> Vec<Arc<File>> {
    let included: FxHashSet<_> = parsed.clone().flat_map(|file| &file.includes).collect();
    let outermost = parsed.clone().filter(|file| !included.contains(&file.id));
    let parts: FxHashSet<_> = outermost.flat_map(|file| &file.includes).collect();
    parsed.filter(|file| !parts.contains(&file.id)).cloned().collect()
}

fn guarded<T>(job: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(job)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        internal(text.unwrap_or("a panic"))
    })
}

fn internal(message: &str) -> String {
    format!("not checked, because of a bug in acclint: {message}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Category;
    use crate::rules::{Check, Rule};
    use crate::workspace::{Config, ConfigFile};

    fn load(files: &[(&str, &str)], more_rules: &[&'static Rule]) -> Project {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        let mut settings =
            Settings::resolve(&[folder.path().into()], &ConfigFile::Isolated, &Config::default()).unwrap();
        settings.rules.extend(more_rules);
        Project::load(settings, Vec::new(), &Progress::default()).unwrap()
    }

    #[test]
    fn replacing_a_file_parses_only_it_and_its_includers() {
        let before = load(&[("a.f90", "include 'c.inc'\nend\n"), ("b.f90", "end\n"), ("c.inc", "")], &[]);
        let mut after = before.clone();
        after.replace([(FileId(2), b"!$acc frobnicate\n".into())]);
        assert_eq!((before.check().findings.len(), after.check().findings.len()), (0, 1));
        assert!(Arc::ptr_eq(&before.files[1], &after.files[1]));
    }

    #[test]
    fn a_panic_in_one_unit_is_placed_and_the_rest_are_checked() {
        static FRAGILE: Rule = Rule {
            name: "fragile",
            category: Category::Meta,
            page: "",
            check: Check::Unit(|_, _, _| panic!("it broke")),
        };
        let files = [("a.f90", "\nsubroutine s\n!$acc wait\nend\n"), ("b.f90", "!$acc frobnicate\nend\n")];
        let checked = load(&files, &[&FRAGILE]).check();
        assert!(checked.errors[0].contains("a.f90:2: ") && checked.errors[0].contains("it broke"));
        assert_eq!(checked.findings[0].rule, "invalid-directive");
    }
}
