//! Prints the logical lines that acclint reads, for `preprocessors.py` to compare.
//!
//! Standard input is JSON: `tree`, the paths that may be included, and `jobs`, each a `path` with its `defines` and,
//! to overrule the guess, `is_fixed`. Standard output is a line of JSON for each job.
#![allow(dead_code, unused_imports, reason = "the library keeps these layers private, so they are compiled in whole")]

#[path = "../src/preprocess/mod.rs"]
mod preprocess;
#[path = "../src/source/mod.rs"]
mod source;

use std::path::PathBuf;

use preprocess::{LineKind, Options, SourceForm};
use serde::Deserialize;
use serde_json::json;
use source::{SourceFile, Sources};

#[derive(Deserialize)]
struct Request {
    tree: Vec<PathBuf>,
    jobs: Vec<Job>,
}

#[derive(Deserialize)]
struct Job {
    path: PathBuf,
    defines: Vec<String>,
    is_fixed: Option<bool>,
}

fn main() -> Result<(), serde_json::Error> {
    let Request { tree, jobs } = serde_json::from_reader(std::io::stdin().lock())?;
    let paths = tree.into_iter().chain(jobs.iter().map(|job| job.path.clone()));
    let lazy = |path| SourceFile::lazy(path, |path| std::fs::read(path).map_err(|error| error.to_string()));
    let sources = Sources::new(paths.map(lazy).collect());
    for Job { path, defines, is_fixed } in jobs {
        let form = is_fixed.map(|is_fixed| if is_fixed { SourceForm::Fixed } else { SourceForm::Free });
        let file = sources.find(&path).expect("every job's file is among the sources");
        let answer = match preprocess::preprocess(&sources, file, &Options { defines, form, ..Options::default() }) {
            Ok(result) => {
                let live = result.lines().filter(|line| line.kind != LineKind::InactiveDirective);
                let lines = live.map(|line| format!("{:?} {}", line.kind, String::from_utf8_lossy(line.text)));
                json!({
                    "lines": lines.collect::<Vec<_>>(),
                    "includes": result.includes.iter().map(|&id| sources[id].path()).collect::<Vec<_>>(),
                    "is_fixed": result.form == SourceForm::Fixed,
                })
            }
            Err(reason) => json!({"error": reason}),
        };
        println!("{answer}");
    }
    Ok(())
}
