//! A fix as the lines that it takes out and puts in.

use bstr::ByteSlice;
use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use super::excerpts::shown;
use crate::diagnostic::{Edit, Fix};
use crate::report::printable;
use crate::source::Sources;

const CONTEXT_LINES: u32 = 2;

/// Neighbouring edits.
#[derive(Serialize)]
pub struct Patch {
    file: String,
    line: u32,
    /// Each begins with `-`, `+` or a space.
    lines: Vec<String>,
}

pub fn of(fix: &Fix, sources: &Sources) -> Vec<Patch> {
    let mut edits: Vec<_> = fix.edits.iter().collect();
    edits.sort_by_key(|edit| edit.span);
    let are_near = |a: &&Edit, b: &&Edit| {
        a.span.file == b.span.file
            && sources.line(b.span) <= sources[a.span.file].line_of(a.span.end) + 2 * CONTEXT_LINES
    };
    edits.chunk_by(are_near).map(|edits| patch(edits, sources)).collect()
}

fn patch(edits: &[&Edit], sources: &Sources) -> Patch {
    let (first, last) = (edits[0].span, edits[edits.len() - 1].span);
    let (file, line) = (&sources[first.file], sources.line(first).saturating_sub(CONTEXT_LINES).max(1));
    let start_of = |line: u32| file.line_starts().get(line as usize - 1).map_or(file.bytes().len(), |&at| at as usize);
    let (start, end) = (start_of(line).min(first.start as usize), start_of(file.line_of(last.end) + CONTEXT_LINES + 1));
    let before = &file.bytes()[start..end];
    let mut after = before.to_vec();
    for edit in edits.iter().rev() {
        after.splice(edit.span.start as usize - start..edit.span.end as usize - start, edit.text.bytes());
    }
    let diff = TextDiff::from_lines(before, &after[..]);
    let lines = diff.iter_all_changes().map(|change| {
        let sign = match change.tag() {
            ChangeTag::Equal => ' ',
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
        };
        format!("{sign}{}", shown(change.value().trim_end_with(|it| matches!(it, '\r' | '\n'))))
    });
    Patch { file: printable(&sources.name(first.file)).into(), line, lines: lines.collect() }
}
