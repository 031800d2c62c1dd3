//! A directive's tree as a row of words, each with its list. Which of them are its name is not known yet, as a
//! misspelt name looks like a clause.

use super::mend::{mend, prepare, tree};
use crate::source::Span;
use crate::syntax::cursor::Cursor;
use crate::syntax::lexer::{Token, TokenKind};
use crate::syntax::shape::Prepared;
use crate::syntax::tree::{Node, Tree};

/// A word, a comma, or something that belongs nowhere.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub token: Token,
    pub span: Span,
    pub text: &'a [u8],
    /// Empty if it is no word.
    pub word: &'static str,
    pub list: Option<List<'a>>,
}

#[derive(Clone, Copy)]
pub struct List<'a> {
    /// Its opening parenthesis.
    pub open: Span,
    pub content: Content<'a>,
}

#[derive(Clone, Copy)]
pub enum Content<'a> {
    /// The `clause` or `arguments` whose children it is.
    Read(Node<'a>),
    Unclosed,
    /// With the first argument that is not Fortran.
    Unreadable(Span),
}

impl<'a> Part<'a> {
    pub fn at(cursor: Cursor<'a>) -> Self {
        let (token, text) = (cursor.token(0), cursor.text_from(cursor.at));
        Self { token, span: cursor.span(), text, word: cursor.word(), list: None }
    }

    pub fn is_comma(&self) -> bool {
        self.token.kind == TokenKind::Symbol(b',')
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.text).into_owned()
    }
}

/// The tokens of a directive that the grammar can read.
pub fn readable(cursor: Cursor) -> Prepared {
    let whole = prepare(cursor.rest().to_vec());
    if tree("", &whole, cursor).is_some() { whole } else { mend(cursor).0 }
}

/// Lends the parts of the directive at the cursor to `job`. Fails only if the parser gives up.
pub fn with_parts<T>(cursor: Cursor, job: impl FnOnce(&[Part]) -> T) -> Option<T> {
    if let Some(tree) = tree("", &prepare(cursor.rest().to_vec()), cursor) {
        return Some(job(&parts(&tree)));
    }
    let (prepared, mut faulty) = mend(cursor);
    let tree = tree("", &prepared, cursor)?;
    faulty.extend(parts(&tree));
    // A word that lost its list is in both.
    faulty.sort_by_key(|part| part.token.start);
    faulty.dedup_by_key(|part| part.token.start);
    Some(job(&faulty))
}

fn parts<'a>(tree: &'a Tree) -> Vec<Part<'a>> {
    let mut parts: Vec<Part> = Vec::new();
    for node in tree.roots() {
        let words = match node.role() {
            "name" => node.tokens().len(),
            "clause" | "comma" => 1,
            _ => 0,
        };
        parts.extend((0..words).map(|ahead| Part::at(node.cursor().skipping(ahead))));
        if let Some((open, owner)) = node.child("(").zip(parts.last_mut()) {
            owner.list = Some(List { open: open.span(), content: Content::Read(node) });
        }
    }
    parts
}
