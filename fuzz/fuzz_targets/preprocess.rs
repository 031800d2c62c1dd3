//! Preprocesses and parses a file in each source form. A form feed starts a second file, `h.h`, which it may include.
#![no_main]

use acclint_fuzz::preprocess::{Options, Outlines, preprocess};
use acclint_fuzz::source::{FileId, SourceFile, Sources};
use acclint_fuzz::syntax;
use bstr::ByteSlice;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (main, header) = bytes.split_once_str("\x0C").unwrap_or((bytes, b""));
    let name = ["a.f90", "a.f", "a.fpp"][bytes.len() % 3];
    let files = [(name, main), ("h.h", header)].map(|(name, text)| SourceFile::in_memory(name.into(), text.into()));
    let sources = Sources::new(files.into());
    let plain = Options::default();
    let guards = Outlines::new(&sources, &plain).branches(&[FileId(0)]).guards(&plain, |_| false);
    let options = Options { defines: guards.into_iter().flat_map(|guard| guard.switches).collect(), ..plain };
    let Ok(preprocessed) = preprocess(&sources, FileId(0), &options) else { return };
    let Ok(file) = syntax::parse(FileId(0), &preprocessed, &[]) else { return };
    for span in preprocessed.lines().map(|line| line.span).chain(file.problems.iter().map(|problem| problem.span)) {
        assert!(sources[span.file].bytes().get(span.range()).is_some(), "{span:?} is outside its file");
    }
});
