//! Respells the forms that compilers accept and tree-sitter-fortran 0.6 does not, in ways that leave their `ir` alone.

use super::keywords::is_keyword;
use crate::ir::{Name, Operator};
use crate::syntax::cursor::Cursor;
use crate::syntax::lexer::{Token, TokenKind};
use crate::syntax::statement::is_assignment;

const OPEN: TokenKind = TokenKind::Symbol(b'(');
const CLOSE: TokenKind = TokenKind::Symbol(b')');
const COMMA: TokenKind = TokenKind::Symbol(b',');
const COLON: TokenKind = TokenKind::Symbol(b':');
const SLASH: TokenKind = TokenKind::Operator(Operator::Divide);
const LESS: TokenKind = TokenKind::Operator(Operator::Less);
const STAR: TokenKind = TokenKind::Operator(Operator::Multiply);

const GLUED: [(&str, &str); 4] = [("do", "while"), ("do", "concurrent"), ("error", "stop"), ("module", "procedure")];
const PREFIXES: [&str; 19] = [
    "pure",
    "impure",
    "simple",
    "elemental",
    "recursive",
    "module",
    "attributes",
    "integer",
    "real",
    "complex",
    "logical",
    "character",
    "byte",
    "double",
    "precision",
    "doubleprecision",
    "doublecomplex",
    "type",
    "class",
];

fn word(text: &str) -> TokenKind {
    TokenKind::Name(Name::new(text))
}

/// Copies tokens from a cursor, leaving some out and adding others.
struct Repair<'a> {
    cursor: Cursor<'a>,
    tokens: Vec<Token>,
    /// The chevrons of a CUDA Fortran launch have begun.
    is_launch: bool,
}

pub fn repaired(cursor: Cursor) -> Vec<Token> {
    let mut repair = Repair { cursor, tokens: Vec::with_capacity(cursor.rest().len()), is_launch: false };
    if !is_assignment(cursor) {
        repair.opening();
    }
    while !repair.cursor.is_at_end() {
        repair.next();
    }
    repair.keep();
    repair.tokens
}

impl Repair<'_> {
    fn keep(&mut self) {
        self.tokens.push(self.cursor.token(0));
        self.cursor.advance();
    }

    /// Keeps the parentheses at the cursor, if there are any.
    fn keep_group(&mut self) {
        let first = self.cursor.at;
        self.cursor.skip_group();
        self.tokens.extend(self.cursor.tokens_from(first));
    }

    /// Adds tokens that stand where the next one does.
    fn add<const N: usize>(&mut self, kinds: [TokenKind; N]) {
        self.tokens.extend(kinds.map(|kind| Token { kind, ..self.cursor.token(0) }));
    }

    fn skip_rest(&mut self) {
        self.cursor = self.cursor.skipping(self.cursor.rest().len());
    }

    fn last(&self, back: usize) -> TokenKind {
        self.tokens.iter().nth_back(back).map_or(TokenKind::End, |token| token.kind)
    }

    /// The repairs that depend on what kind of statement it is.
    fn opening(&mut self) {
        let first = self.cursor.word();
        if let Some((head, tail)) = GLUED.iter().find(|(head, tail)| first.strip_prefix(head) == Some(tail)) {
            self.add([word(head), word(tail)]);
            self.cursor.advance();
            return;
        }
        match first {
            // Nothing reads the descriptors.
            "format" if self.cursor.is_ahead(1, b'(') => {
                self.keep();
                self.keep();
                self.add([word("x")]);
                self.cursor = self.cursor.skipping(self.cursor.rest().len().saturating_sub(2));
            }
            "final" if !self.cursor.is_ahead(1, b':') => {
                self.keep();
                self.add([COLON, COLON]);
            }
            // The files after the name are from before Fortran 77.
            "program" if self.cursor.is_ahead(2, b'(') => {
                self.keep();
                self.keep();
                self.skip_rest();
            }
            "common" | "namelist" => self.groups(),
            "entry" => self.signature(),
            _ if is_procedure(self.cursor) => self.procedure(),
            _ if has_attributes(self.cursor) => self.attributes(),
            _ => {}
        }
    }

    /// The repairs that can be anywhere.
    fn next(&mut self) {
        let starts_item = matches!(self.last(0), OPEN | COMMA);
        match (self.cursor.peek(), self.cursor.token(1).kind) {
            _ if starts_item && self.cursor.is_at_passing_mark() => {
                self.cursor.advance();
                self.keep();
            }
            // An alternate return, `*10`.
            (STAR, TokenKind::Integer(_)) if starts_item => {
                self.tokens.push(Token { end: self.cursor.token(1).end, ..self.cursor.token(0) });
                self.cursor = self.cursor.skipping(2);
            }
            // A launch may leave its sizes to the compiler, with `*`.
            (STAR, _) if self.is_launch && matches!(self.last(0), LESS | COMMA) => {
                self.add([word("x")]);
                self.cursor.advance();
            }
            (LESS, LESS) => {
                self.is_launch = true;
                self.keep();
            }
            _ => self.keep(),
        }
        let takes_type = match (self.last(1), self.last(0)) {
            (_, TokenKind::Symbol(b'[')) | (OPEN, SLASH) => true,
            (TokenKind::Name(owner), OPEN) => matches!(owner.as_str(), "allocate" | "concurrent" | "forall"),
            _ => false,
        };
        // The grammar takes no name of a derived type there, and none at all in a FORALL.
        let mut ahead = self.cursor;
        if takes_type {
            ahead.skip_type_prefix();
        }
        if ahead.is_at(b']') || ahead.peek() == SLASH {
            // An empty constructor needs its type.
            return;
        }
        self.cursor = ahead;
    }

    /// Blank common needs a name, and no comma may stand before a group.
    fn groups(&mut self) {
        self.keep();
        while !self.cursor.is_at_end() {
            let blank = TokenKind::Operator(Operator::Concatenate);
            match (self.cursor.peek(), self.cursor.token(1).kind) {
                (OPEN, _) => self.keep_group(),
                (COMMA, next) if next == SLASH || next == blank => _ = self.cursor.advance(),
                (SLASH, SLASH) => {
                    self.keep();
                    self.add([word("")]);
                }
                (kind, _) if kind == blank => {
                    self.add([SLASH, word(""), SLASH]);
                    self.cursor.advance();
                }
                _ => self.keep(),
            }
        }
    }

    /// Leaves out the words that are macros of the build, or hints such as `launch_bounds(256)`.
    fn procedure(&mut self) {
        while !starts_signature(self.cursor) {
            let (first, is_known) = (self.cursor.at, PREFIXES.contains(&self.cursor.word()));
            skip_prefix(&mut self.cursor);
            self.tokens.extend(self.cursor.tokens_from(first).iter().filter(|_| is_known));
        }
        self.signature();
    }

    /// From the keyword before a procedure's name.
    fn signature(&mut self) {
        self.keep();
        if !self.cursor.is_at_end() {
            self.keep();
        }
        // `real function f*8(x)`
        if self.cursor.eat_operator(Operator::Multiply) {
            self.cursor.advance();
        }
        if self.cursor.is_at(b'(') {
            self.keep();
            // Dummies under an `#if` can leave a comma too many or too few.
            while !self.cursor.is_at(b')') && !self.cursor.is_at_end() {
                if let Some(dummy) =
                    self.cursor.skipping(0).name().or((self.cursor.peek() == STAR).then(|| Name::new("*")))
                {
                    if self.last(0) != OPEN {
                        self.add([COMMA]);
                    }
                    self.add([TokenKind::Name(dummy)]);
                }
                self.cursor.advance();
            }
            if self.cursor.is_at(b')') {
                self.keep();
            }
        }
        while !self.cursor.word().is_empty() {
            if matches!(self.cursor.word(), "result" | "bind") {
                self.keep();
                self.keep_group();
            } else {
                // Only a macro for `bind` can stand here.
                self.add([word("bind"), OPEN, word("c"), CLOSE]);
                self.cursor.advance();
                self.cursor.skip_group();
            }
        }
    }

    /// Leaves out the words before `::` that are no attributes, such as a macro for `, contiguous`.
    fn attributes(&mut self) {
        self.keep();
        while !self.cursor.is_at(b':') && !self.cursor.is_at_end() {
            if self.cursor.is_at(b'(') || self.cursor.is_at(b'[') {
                self.keep_group();
            } else if self.cursor.word().is_empty() || is_keyword(self.cursor.word()) {
                self.keep();
            } else {
                self.tokens.pop_if(|last| last.kind == COMMA);
                self.cursor.advance();
                self.cursor.skip_group();
            }
        }
    }
}

fn starts_signature(cursor: Cursor) -> bool {
    matches!(cursor.word(), "subroutine" | "function") && !cursor.skipping(1).word().is_empty()
}

/// A word, with its size or its parentheses.
fn skip_prefix(cursor: &mut Cursor) {
    cursor.advance();
    if cursor.eat_operator(Operator::Multiply) && !cursor.is_at(b'(') {
        cursor.advance();
    }
    cursor.skip_group();
}

fn is_procedure(mut cursor: Cursor) -> bool {
    while !starts_signature(cursor) {
        // A macro may well be called `DEVICE`, and no statement that starts so is like a header.
        let word = cursor.word();
        let is_other_keyword =
            is_keyword(word) && !PREFIXES.contains(&word) && !matches!(word, "device" | "global" | "host" | "static");
        if word.is_empty() || is_other_keyword {
            return false;
        }
        skip_prefix(&mut cursor);
    }
    true
}

/// Whether the statement has a `::` before which only attributes can stand.
fn has_attributes(mut cursor: Cursor) -> bool {
    while !cursor.is_at(b':') && !cursor.is_at_end() {
        if cursor.skip_group().is_none() {
            cursor.advance();
        }
    }
    cursor.eat_double_colon()
}
