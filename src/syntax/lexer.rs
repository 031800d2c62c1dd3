//! The tokens of one logical line.

use crate::ir::{Name, Operator};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Name(Name),
    Integer(i64),
    Real,
    Logical(bool),
    /// A character or BOZ literal.
    Text,
    Operator(Operator),
    /// `=>`
    Arrow,
    /// Any other byte: `(`, `,`, `:`, `=`, `%` and so on. `::` is two of them.
    Symbol(u8),
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub start: u32,
    pub end: u32,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

/// Replaces the content of `tokens` by those of `text`. The last is always `End`.
pub fn tokenize(text: &[u8], tokens: &mut Vec<Token>) {
    tokens.clear();
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        if byte.is_ascii_whitespace() {
            at += 1;
            continue;
        }
        let (kind, end) = token_at(text, at);
        tokens.push(Token { kind, start: at as u32, end: end as u32 });
        at = end;
    }
    tokens.push(Token { kind: TokenKind::End, start: at as u32, end: at as u32 });
}

/// Blanks mean nothing in fixed form, so there `1 000 000` is one number.
pub fn join_digits(text: &[u8], tokens: &mut Vec<Token>) {
    tokens.dedup_by(|next, last| {
        let (TokenKind::Integer(value), TokenKind::Integer(_)) = (last.kind, next.kind) else { return false };
        *last = Token {
            kind: TokenKind::Integer(with_digits(value, &text[next.start as usize..])),
            end: next.end,
            ..*last
        };
        true
    });
}

/// `value`, with the digits that `text` starts with written after its own.
fn with_digits(value: i64, text: &[u8]) -> i64 {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit());
    digits.fold(value, |sum, digit| sum.saturating_mul(10).saturating_add(i64::from(digit - b'0')))
}

fn skip(text: &[u8], from: usize, test: impl Fn(u8) -> bool) -> usize {
    from + text[from..].iter().take_while(|&&byte| test(byte)).count()
}

fn token_at(text: &[u8], at: usize) -> (TokenKind, usize) {
    let operator = |operator, length: usize| (TokenKind::Operator(operator), at + length);
    match (text[at], text.get(at + 1).copied().unwrap_or(0)) {
        (b'b' | b'o' | b'z' | b'x', b'\'' | b'"') => quoted(text, at + 1),
        (b'a'..=b'z' | b'A'..=b'Z' | b'_', _) => {
            let end = skip(text, at, is_name_byte);
            if text[end - 1] == b'_' && matches!(text.get(end), Some(b'\'' | b'"')) {
                return quoted(text, end);
            }
            (TokenKind::Name(Name::from_bytes(&text[at..end])), end)
        }
        (b'0'..=b'9', _) | (b'.', b'0'..=b'9') => number(text, at),
        (b'.', _) => dotted(text, at).unwrap_or((TokenKind::Symbol(b'.'), at + 1)),
        (b'\'' | b'"', _) => quoted(text, at),
        (b'=', b'>') => (TokenKind::Arrow, at + 2),
        (b'=', b'=') => operator(Operator::Equal, 2),
        (b'/', b'=') => operator(Operator::NotEqual, 2),
        (b'<', b'=') => operator(Operator::LessOrEqual, 2),
        (b'>', b'=') => operator(Operator::GreaterOrEqual, 2),
        (b'*', b'*') => operator(Operator::Power, 2),
        (b'/', b'/') => operator(Operator::Concatenate, 2),
        (b'<', _) => operator(Operator::Less, 1),
        (b'>', _) => operator(Operator::Greater, 1),
        (b'+', _) => operator(Operator::Add, 1),
        (b'-', _) => operator(Operator::Subtract, 1),
        (b'*', _) => operator(Operator::Multiply, 1),
        (b'/', _) => operator(Operator::Divide, 1),
        (byte, _) => (TokenKind::Symbol(byte), at + 1),
    }
}

fn quoted(text: &[u8], open: usize) -> (TokenKind, usize) {
    let quote = text[open];
    let mut at = open + 1;
    while let Some(offset) = memchr::memchr(quote, &text[at..]) {
        at += offset + 1;
        if text.get(at) != Some(&quote) {
            return (TokenKind::Text, at);
        }
        at += 1;
    }
    (TokenKind::Symbol(quote), open + 1)
}

fn skip_kind(text: &[u8], at: usize) -> usize {
    if text.get(at) == Some(&b'_') { skip(text, at, is_name_byte) } else { at }
}

/// `.and.`, `.true.` or a user's operator. Fixed form allows blanks inside the dots.
fn dotted(text: &[u8], at: usize) -> Option<(TokenKind, usize)> {
    let start = skip(text, at + 1, |byte| byte == b' ');
    let stop = skip(text, start, |byte| byte.is_ascii_alphabetic());
    let close = skip(text, stop, |byte| byte == b' ');
    if start == stop || text.get(close) != Some(&b'.') {
        return None;
    }
    let operator = match &text[start..stop] {
        word @ (b"true" | b"false") => return Some((TokenKind::Logical(word == b"true"), skip_kind(text, close + 1))),
        b"eq" => Operator::Equal,
        b"ne" => Operator::NotEqual,
        b"lt" => Operator::Less,
        b"le" => Operator::LessOrEqual,
        b"gt" => Operator::Greater,
        b"ge" => Operator::GreaterOrEqual,
        b"not" => Operator::Not,
        b"and" => Operator::And,
        b"or" => Operator::Or,
        b"eqv" => Operator::Equivalent,
        b"neqv" | b"xor" => Operator::NotEquivalent,
        _ => Operator::Defined,
    };
    Some((TokenKind::Operator(operator), close + 1))
}

fn number(text: &[u8], start: usize) -> (TokenKind, usize) {
    let digits = |from| skip(text, from, |byte| byte.is_ascii_digit());
    let whole = digits(start);
    let mut at = whole;
    // In `1.eq.n` the dot belongs to the operator.
    if text.get(at) == Some(&b'.') && dotted(text, at).is_none() {
        at = digits(at + 1);
    }
    if matches!(text.get(at), Some(b'e' | b'd' | b'q')) {
        let exponent = at + 1 + usize::from(matches!(text.get(at + 1), Some(b'+' | b'-')));
        if text.get(exponent).is_some_and(u8::is_ascii_digit) {
            at = digits(exponent);
        }
    }
    let kind = if at == whole { TokenKind::Integer(with_digits(0, &text[start..])) } else { TokenKind::Real };
    (kind, skip_kind(text, at))
}
