//! Configurations that nobody is known to build, to reach the other branches of fypp templates.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Configuration, Standing};
use crate::preprocess::{self, LineKind, Options, Preprocessed};
use crate::source::{FileId, Sources, Span};
use crate::workspace::Settings;

const MOST_GUESSES: usize = 16;
const MOST_TRIED_IN_A_FILE: usize = 32;

fn live_text(preprocessed: &Preprocessed) -> impl Iterator<Item = Span> {
    preprocessed.lines().filter(|line| line.kind != LineKind::InactiveDirective).flat_map(|line| line.origins())
}

/// The values, each as `NAME=VALUE`, with which a template that has directives keeps text that it otherwise drops.
fn telling_values(sources: &Sources, file: FileId, options: Options) -> Vec<String> {
    let usual = preprocess::preprocess(sources, file, &options).unwrap_or_default();
    if !usual.lines().any(|line| matches!(line.kind, LineKind::Directive | LineKind::InactiveDirective)) {
        return Vec::new();
    }
    let mut seen: FxHashSet<_> = live_text(&usual).collect();
    let is_telling = |value: &&String| {
        let options = Options { template_values: vec![value.to_string()], ..options.clone() };
        let before = seen.len();
        seen.extend(live_text(&preprocess::preprocess(sources, file, &options).unwrap_or_default()));
        seen.len() > before
    };
    usual.template_alternatives.iter().take(MOST_TRIED_IN_A_FILE).filter(is_telling).cloned().collect()
}

/// Each is `first` with one variable set, and is named for it.
pub fn guess(
    first: &Configuration,
    settings: &Settings,
    sources: &Sources,
    fortran: &[FileId],
    follows_data: bool,
) -> Vec<Configuration> {
    let templates = fortran.par_iter().filter(|&&id| preprocess::is_template(sources[id].path()));
    let found: Vec<_> =
        templates.map(|&id| (id, telling_values(sources, id, first.options(settings, sources[id].path())))).collect();
    let mut files = BTreeMap::<String, Vec<FileId>>::new();
    for (id, values) in found {
        values.into_iter().for_each(|value| files.entry(value).or_default().push(id));
    }
    let configuration = |(value, files): (String, _)| Configuration {
        name: value.clone(),
        standing: Standing::Guessed { files, follows_data },
        template_values: vec![value],
        assumed: Vec::new(),
        evidence: Vec::new(),
        ..first.clone()
    };
    files.into_iter().take(MOST_GUESSES).map(configuration).collect()
}
