//! Parses the text after `!$acc`.
#![no_main]

use acclint_fuzz::ir::ProblemKind;
use acclint_fuzz::preprocess::{LineKind, Preprocessed};
use acclint_fuzz::source::FileId;
use acclint_fuzz::syntax;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(file) = syntax::parse(FileId(0), &Preprocessed::of_line(LineKind::Directive, text), &[]) else { return };
    assert_ne!(file.has_directives, file.unparsed_directives.len() == 1);
    for problem in file.problems {
        assert_ne!(problem.kind, ProblemKind::Unparsed);
        assert!(text.as_bytes().get(problem.span.range()).is_some(), "{problem:?} is outside the text");
    }
});
