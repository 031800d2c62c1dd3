//! Tells the words of a statement that may be keywords from those that can only be names.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use crate::syntax::cursor::Cursor;
use crate::syntax::lexer::TokenKind;
use crate::syntax::statement::{construct_name, is_assignment};
use crate::syntax::tree::FORTRAN;

static KEYWORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    let language = &FORTRAN.language;
    let anonymous = (0..language.node_kind_count() as u16).filter(|&id| !language.node_kind_is_named(id));
    // `null()` is read as the function that it is.
    anonymous.filter_map(|id| language.node_kind_for_id(id)).filter(|&word| word != "null").collect()
});

pub fn is_keyword(word: &str) -> bool {
    KEYWORDS.contains(word)
}

/// For each token, whether it may be a keyword.
pub fn mark(mut cursor: Cursor) -> Vec<bool> {
    let mut marks = vec![false; cursor.rest().len()];
    let names_from = assignment_start(cursor).unwrap_or(marks.len() - 1);
    construct_name(&mut cursor);
    if cursor.word() == "implicit" && names_from > 0 {
        // The grammar tells its letters by their length.
        marks.fill(true);
        return marks;
    }
    let (mut depth, mut owner, mut is_in_list, mut previous) = (0usize, "", false, TokenKind::End);
    while cursor.at < names_from {
        let (word, next) = (cursor.word(), cursor.token(1).kind);
        let may_be_keyword = match word {
            _ if matches!(next, TokenKind::Symbol(b'=' | b'%') | TokenKind::Arrow) => word == "quiet" && depth == 0,
            _ if previous == TokenKind::Symbol(b'%') => false,
            "formatted" | "unformatted" => true,
            _ if depth > 0 => depth == 1 && holds_keywords(owner),
            "operator" | "assignment" | "read" | "write" if next == TokenKind::Symbol(b'(') => true,
            "only" => next == TokenKind::Symbol(b':'),
            _ => !is_in_list,
        };
        marks[cursor.at] = may_be_keyword && is_keyword(word);
        match cursor.peek() {
            TokenKind::Symbol(b'(' | b'[') => depth += 1,
            TokenKind::Symbol(b')' | b']') => depth = depth.saturating_sub(1),
            TokenKind::Symbol(b':') if depth == 0 => is_in_list = true,
            _ if depth == 0 => owner = if marks[cursor.at] { word } else { "" },
            _ => {}
        }
        previous = cursor.advance();
    }
    marks
}

/// Whether the parentheses after a keyword can hold another.
fn holds_keywords(owner: &str) -> bool {
    matches!(owner, "intent" | "attributes" | "default" | "type" | "class" | "is" | "typeis" | "classis" | "procedure")
}

/// The first token of the assignment that the statement is, or ends with.
fn assignment_start(mut cursor: Cursor) -> Option<usize> {
    while !is_assignment(cursor) {
        matches!(cursor.name()?.as_str(), "if" | "where" | "forall").then_some(())?;
        cursor.skip_group()?;
    }
    Some(cursor.at)
}
