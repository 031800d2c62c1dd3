//! A position in the tokens of one logical line.

use super::lexer::{Token, TokenKind};
use crate::ir::{Name, Operator};
use crate::preprocess::LogicalLine;
use crate::source::Span;

pub const MAX_PARENTHESES: usize = 200;

/// Each name that an enclosing BLOCK or ASSOCIATE introduces, with its distinct name; innermost last.
pub type Renames = [(Name, Name)];

/// Cheap to copy, which is how to look ahead.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub line: &'a LogicalLine<'a>,
    tokens: &'a [Token],
    renames: &'a Renames,
    /// The index of the next token.
    pub at: usize,
    /// How deep in an expression the cursor is.
    pub(super) depth: u32,
}

impl<'a> Cursor<'a> {
    pub fn new(line: &'a LogicalLine<'a>, tokens: &'a [Token], renames: &'a Renames) -> Self {
        Self { line, tokens, renames, at: 0, depth: 0 }
    }

    /// At the start of other tokens of the same line.
    pub fn over<'t>(&self, tokens: &'t [Token]) -> Cursor<'t>
    where
        'a: 't,
    {
        Cursor::new(self.line, tokens, self.renames)
    }

    /// The tokens from the one at index `first` to the last one consumed.
    pub fn tokens_from(&self, first: usize) -> &'a [Token] {
        &self.tokens[first..self.at]
    }

    /// The tokens that are left, of which the last is `End`.
    pub fn rest(&self) -> &'a [Token] {
        &self.tokens[self.at..]
    }

    pub fn token(&self, ahead: usize) -> Token {
        self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self) -> TokenKind {
        self.token(0).kind
    }

    pub fn advance(&mut self) -> TokenKind {
        let kind = self.peek();
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        kind
    }

    pub fn skipping(mut self, tokens: usize) -> Self {
        self.at = (self.at + tokens).min(self.tokens.len() - 1);
        self
    }

    pub fn is_at_end(&self) -> bool {
        self.peek() == TokenKind::End
    }

    pub fn is_at(&self, symbol: u8) -> bool {
        self.is_ahead(0, symbol)
    }

    pub fn is_ahead(&self, ahead: usize, symbol: u8) -> bool {
        self.token(ahead).kind == TokenKind::Symbol(symbol)
    }

    pub fn eat_kind(&mut self, kind: TokenKind) -> bool {
        let found = self.peek() == kind;
        if found {
            self.advance();
        }
        found
    }

    pub fn eat(&mut self, symbol: u8) -> bool {
        self.eat_kind(TokenKind::Symbol(symbol))
    }

    pub fn eat_operator(&mut self, operator: Operator) -> bool {
        self.eat_kind(TokenKind::Operator(operator))
    }

    pub fn eat_double_colon(&mut self) -> bool {
        self.is_at(b':') && self.is_ahead(1, b':') && self.eat(b':') && self.eat(b':')
    }

    pub fn expect(&mut self, symbol: u8) -> Option<()> {
        self.eat(symbol).then_some(())
    }

    /// The next token's text, if it is a name; else empty.
    pub fn word(&self) -> &'static str {
        match self.peek() {
            TokenKind::Name(name) => name.as_str(),
            _ => "",
        }
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.word() == word && self.advance() != TokenKind::End
    }

    /// The next name, as spelt.
    pub fn name(&mut self) -> Option<Name> {
        let TokenKind::Name(name) = self.peek() else { return None };
        self.advance();
        Some(name)
    }

    /// The next name, as the unit knows it.
    pub fn variable_name(&mut self) -> Option<Name> {
        self.name().map(|name| self.renamed(name))
    }

    pub fn renamed(&self, name: Name) -> Name {
        self.renames.iter().rev().find(|(spelt, _)| *spelt == name).map_or(name, |(_, distinct)| *distinct)
    }

    /// Skips a parenthesised or bracketed group; fails if the cursor is not at one, or it never closes.
    pub fn skip_group(&mut self) -> Option<()> {
        let mut depth = 0usize;
        loop {
            match self.peek() {
                TokenKind::Symbol(b'(' | b'[') => depth += 1,
                TokenKind::End => return None,
                _ if depth == 0 => return None,
                TokenKind::Symbol(b')' | b']') => depth -= 1,
                _ => {}
            }
            self.advance();
            if depth == 0 {
                return Some(());
            }
        }
    }

    pub fn label(&mut self) -> Option<u32> {
        let TokenKind::Integer(value) = self.peek() else { return None };
        self.advance();
        u32::try_from(value).ok()
    }

    /// `value`, if nothing is left of the line.
    pub fn finish<T>(&self, value: T) -> Option<T> {
        self.is_at_end().then_some(value)
    }

    /// Two keywords, which Fortran also allows to be written as one.
    pub fn eat_words(&mut self, first: &str, second: &str) -> bool {
        let mut ahead = *self;
        let Some(rest) = ahead.name().and_then(|name| name.as_str().strip_prefix(first)) else { return false };
        let found = rest == second || (rest.is_empty() && ahead.eat_word(second));
        if found {
            *self = ahead;
        }
        found
    }

    /// Skips the `real(8) ::` that may open an array constructor or an ALLOCATE.
    pub fn skip_type_prefix(&mut self) {
        let mut ahead = *self;
        while ahead.name().is_some() {}
        if ahead.at > self.at && (!ahead.is_at(b'(') || ahead.skip_group().is_some()) && ahead.eat_double_colon() {
            *self = ahead;
        }
    }

    /// Whether the rest of the line is past [`MAX_PARENTHESES`].
    pub fn is_nested_too_deep(&self) -> bool {
        let mut depth = 0usize;
        self.rest().len() > MAX_PARENTHESES
            && self.rest().iter().any(|token| {
                match token.kind {
                    TokenKind::Symbol(b'(' | b'[') => depth += 1,
                    TokenKind::Symbol(b')' | b']') => depth = depth.saturating_sub(1),
                    _ => {}
                }
                depth > MAX_PARENTHESES
            })
    }

    /// Whether the cursor is at the `%` of `%val(a)` or its kin.
    pub fn is_at_passing_mark(&self) -> bool {
        self.is_at(b'%') && matches!(self.skipping(1).word(), "val" | "ref" | "loc" | "descr") && self.is_ahead(2, b'(')
    }

    /// The span of the next token.
    pub fn span(&self) -> Span {
        let token = self.token(0);
        self.line.span_of(token.start, token.end)
    }

    /// From the token at index `first` to the last one consumed.
    pub fn span_from(&self, first: usize) -> Span {
        let last = self.at.saturating_sub(1).max(first);
        self.line.span_of(self.tokens[first].start, self.tokens[last].end)
    }

    /// The cleaned text from the token at index `first` to the last one consumed.
    pub fn text_from(&self, first: usize) -> &'a [u8] {
        let last = self.at.saturating_sub(1).max(first);
        &self.line.text[self.tokens[first].start as usize..self.tokens[last].end as usize]
    }

    /// The names from here to the end of the line.
    pub fn remaining_names(&self) -> Vec<Name> {
        let names = self.tokens[self.at..].iter().filter_map(|token| match token.kind {
            TokenKind::Name(name) => Some(self.renamed(name)),
            _ => None,
        });
        names.collect()
    }
}
