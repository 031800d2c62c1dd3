//! Blanks mean nothing in fixed form, so there `enterdatacopyin(a)` and `copy in(a)` are good OpenACC.

use std::sync::LazyLock;

use super::table::{CLAUSES, ClauseRow, DIRECTIVES};
use crate::ir::Name;
use crate::syntax::lexer::{Token, TokenKind};

/// No directive has a longer stretch without a parenthesis or a comma.
const MOST_LETTERS: usize = 128;

/// The words of directives and clauses, the longest first.
static KEYWORDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let names = DIRECTIVES.iter().flat_map(|row| row.kind.spelling().split(' '));
    let mut words: Vec<_> = names.chain(CLAUSES.iter().flat_map(ClauseRow::spellings)).chain(["end"]).collect();
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    words
});

/// Divides each stretch of words outside parentheses into keywords, if it is not and can be.
pub fn respace(text: &[u8], tokens: &mut Vec<Token>) {
    let is_word = |token: &Token| matches!(token.kind, TokenKind::Name(_));
    let is_keyword = |token: &Token| matches!(token.kind, TokenKind::Name(name) if KEYWORDS.contains(&name.as_str()));
    let mut depth = 0;
    for stretch in std::mem::take(tokens).chunk_by(|a, b| is_word(a) && is_word(b)) {
        match stretch[0].kind {
            TokenKind::Symbol(b'(') => depth += 1,
            TokenKind::Symbol(b')') => depth -= 1,
            _ => {}
        }
        let is_in_doubt = depth == 0 && is_word(&stretch[0]) && !stretch.iter().all(is_keyword);
        tokens.extend(is_in_doubt.then(|| divide(text, stretch)).flatten().as_deref().unwrap_or(stretch));
    }
}

fn divide(text: &[u8], stretch: &[Token]) -> Option<Vec<Token>> {
    let offsets: Vec<_> = stretch.iter().flat_map(|token| token.start..token.end).collect();
    let letters: Vec<_> = offsets.iter().map(|&at| text[at as usize]).collect();
    if letters.len() > MOST_LETTERS {
        return None;
    }
    // For each letter, the keyword that starts there and leaves only keywords.
    let mut starting = vec![None; letters.len()];
    for at in (0..letters.len()).rev() {
        let fits = |word: &&str| {
            letters[at..].starts_with(word.as_bytes()) && starting.get(at + word.len()).is_none_or(Option::is_some)
        };
        starting[at] = KEYWORDS.iter().copied().find(fits);
    }
    let (mut words, mut at) = (Vec::new(), 0);
    while at < letters.len() {
        let word = starting[at]?;
        words.push(Token {
            kind: TokenKind::Name(Name::new(word)),
            start: offsets[at],
            end: offsets[at + word.len() - 1] + 1,
        });
        at += word.len();
    }
    Some(words)
}
