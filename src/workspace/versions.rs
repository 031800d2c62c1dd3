//! Which files are left out of the program because the build takes another version of what they define.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builds::names_the_device;
use crate::ir::{File, Name, UnitKind};
use crate::source::{FileId, Sources};

/// More files than this with one name are separate programs, and no overlay.
const MOST_VERSIONS: usize = 8;

fn globals(file: &File) -> impl Iterator<Item = Name> {
    file.units.iter().filter(|unit| unit.kind == UnitKind::Module || unit.is_procedure()).map(|unit| unit.name)
}

/// The `unlisted` files that define a module or procedure which a compilation database takes from a listed one.
pub fn superseded(files: &[Arc<File>], unlisted: &[FileId]) -> Vec<FileId> {
    if unlisted.is_empty() {
        return Vec::new();
    }
    let (outside, built): (Vec<_>, Vec<_>) = files.iter().partition(|file| unlisted.binary_search(&file.id).is_ok());
    let names: FxHashSet<_> = built.into_iter().flat_map(|file| globals(file)).collect();
    outside.into_iter().filter(|file| globals(file).any(|name| names.contains(&name))).map(|file| file.id).collect()
}

/// The files without directives whose every module and procedure has a version with some in a folder such as `gpu`.
///
/// A name is otherwise resolved to its nearest definition, which for `src/step.f90` is never `gpu/kernel.f90`.
pub fn overlaid(files: &[Arc<File>], sources: &Sources) -> Vec<FileId> {
    let path = |file: &File| sources[file.id].path();
    let has_main = |file: &File| file.units.iter().any(|unit| unit.kind == UnitKind::Program);
    let mut ported = FxHashMap::<Name, Vec<&Path>>::default();
    for file in files.iter().filter(|file| file.has_directives) {
        globals(file).for_each(|name| ported.entry(name).or_default().push(path(file)));
    }
    let with_mains: FxHashSet<_> =
        files.iter().filter(|file| has_main(file)).flat_map(|file| path(file).ancestors()).collect();
    let overlays = |device: &Path, host: &Path| {
        let shared = device.iter().zip(host).take_while(|(a, b)| a == b).count();
        let Some(folder) = device.ancestors().nth(device.iter().count().saturating_sub(shared + 1)) else {
            return false;
        };
        // Where the two folders are a pair, each is whole, and a caller outside them takes the one with directives.
        let is_pair = host
            .iter()
            .nth(shared)
            .is_some_and(|part| ["cpu", "host"].iter().any(|word| part.eq_ignore_ascii_case(word)));
        let is_farther = host.iter().count() > shared + 1;
        is_farther
            && !is_pair
            && !with_mains.contains(folder)
            && folder.file_name().is_some_and(|name| names_the_device(&name.to_string_lossy()))
    };
    let is_overlaid = |file: &&Arc<File>| {
        let has_version = |name| {
            let versions = ported.get(&name).filter(|versions| versions.len() <= MOST_VERSIONS);
            versions.is_some_and(|versions| versions.iter().any(|version| overlays(version, path(file))))
        };
        !file.has_directives && !has_main(file) && globals(file).next().is_some() && globals(file).all(has_version)
    };
    files.iter().filter(is_overlaid).map(|file| file.id).collect()
}
