//! Parses one statement as host code, which the fast path reads first, and as device code, which the grammar does.
#![no_main]

use std::sync::LazyLock;

use acclint_fuzz::preprocess::{Options, SourceForm, preprocess};
use acclint_fuzz::source::{FileId, SourceFile, Sources};
use acclint_fuzz::syntax::{self, query::Query};

static EVERY_NODE: LazyLock<Query> =
    LazyLock::new(|| Query::new("all", r#"((_) @finding (#set! message "{finding}"))"#).expect("it is valid"));

/// The `ir` of the statement, after a directive that opens a region. All such directives must be of one length.
fn read(directive: &str, statement: &str) -> Option<String> {
    let text = format!("subroutine s\n!$acc {directive}\n{statement}\nend\n");
    let sources = Sources::new(vec![SourceFile::in_memory("a.f90".into(), text.clone().into())]);
    let preprocessed = preprocess(&sources, FileId(0), &Options { form: Some(SourceForm::Free), ..Options::default() });
    let file = syntax::parse(FileId(0), &preprocessed.ok()?, &[&EVERY_NODE]).ok()?;
    for found in &file.query_matches {
        assert!(text.as_bytes().get(found.span.range()).is_some(), "{found:?} is outside the text");
    }
    Some(format!("{:?}", file.units))
}

libfuzzer_sys::fuzz_target!(|statement: &str| {
    if !statement.contains(['\n', '\r', '!', ';', '&', '#']) {
        let on_host = read("host_data", statement).map(|ir| ir.replacen("kind: HostData", "kind: Parallel", 1));
        assert_eq!(on_host, read("paral lel", statement));
    }
});
