//! What one physical line is, and which of its columns hold text.

use super::output::{LineKind, SourceForm};

pub const FIXED_WIDTH: usize = 72;

#[derive(Clone, Copy)]
pub struct Layout {
    pub form: SourceForm,
    /// The last column that is read.
    pub width: Option<usize>,
}

/// A physical line that is no comment. Positions are offsets in the line.
#[derive(Clone, Copy)]
pub struct Card {
    pub kind: LineKind,
    /// Where the sentinel or the code starts.
    pub start: usize,
    /// The text after any sentinel, label field and continuation mark is `body..end`.
    pub body: usize,
    pub end: usize,
    pub label: Option<u32>,
    /// It says that it continues the line before: by a leading `&`, or in column 6.
    pub marked: bool,
    /// Nothing separates the sentinel from the text, which only a continuation line may do.
    pub glued: bool,
    pub fixed: bool,
    /// It reaches the last column of fixed form, so no blank lies between it and the next line.
    pub full: bool,
}

pub fn is_name_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0;
        while byte < 256 {
            table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_';
            byte += 1;
        }
        table
    };
    TABLE[byte as usize]
}

pub fn name_end(text: &[u8], from: usize) -> usize {
    from + text[from..].iter().take_while(|&&byte| is_name_byte(byte)).count()
}

pub fn skip_blanks(text: &[u8], mut from: usize) -> usize {
    while text.get(from..from + 4) == Some(b"    ") {
        from += 4;
    }
    text.len() - text[from..].trim_ascii_start().len()
}

/// The offset after the quote that ends a string whose content starts at `from`.
pub fn string_end(text: &[u8], from: usize, quote: u8) -> Option<usize> {
    memchr::memchr(quote, &text[from..]).map(|offset| from + offset + 1)
}

/// Where the code ends, before any comment and trailing blanks. `quote` is the string left open, before and after.
pub fn code_end(text: &[u8], from: usize, quote: &mut Option<u8>) -> usize {
    let mut at = from;
    let end = loop {
        if let Some(open) = *quote {
            let Some(after) = string_end(text, at, open) else { break text.len() };
            (at, *quote) = (after, None);
        }
        let Some(offset) = memchr::memchr3(b'!', b'\'', b'"', &text[at..]) else { break text.len() };
        if text[at + offset] == b'!' {
            break at + offset;
        }
        (at, *quote) = (at + offset + 1, Some(text[at + offset]));
    };
    from + text[from..end].trim_ascii_end().len()
}

/// The kind of line that the text after a comment character starts, and the sentinel's length with that character.
fn sentinel(rest: &[u8]) -> Option<(LineKind, usize)> {
    if !matches!(rest.first(), Some(b'$' | b'@')) {
        return None;
    }
    let word = rest.first_chunk::<4>().map(|word| word.map(|byte| byte.to_ascii_lowercase()));
    let ends_at = |at: usize| rest.get(at).is_some_and(|byte| matches!(byte, b' ' | b'\t' | b'&'));
    match word.as_ref() {
        Some(b"$acc") => Some((LineKind::Directive, 5)),
        Some(b"$omp") => Some((LineKind::OpenMp, 5)),
        Some(b"$cuf") => Some((LineKind::CudaKernel, 5)),
        Some(b"@acc" | b"@cuf") if ends_at(4) => Some((LineKind::Statement, 5)),
        _ if rest[0] == b'$' && ends_at(1) && !is_split_sentinel(&rest[1..]) => Some((LineKind::Statement, 2)),
        _ => None,
    }
}

/// `!$ acc loop` is a mistyped directive, not conditional code.
fn is_split_sentinel(text: &[u8]) -> bool {
    let Some((word, rest)) = text.trim_ascii_start().split_at_checked(4) else { return false };
    let starts_word = rest.trim_ascii_start().first().is_some_and(u8::is_ascii_alphabetic);
    starts_word && (word.eq_ignore_ascii_case(b"acc ") || word.eq_ignore_ascii_case(b"omp "))
}

impl Card {
    /// `None` for a comment or a blank line. `start` is the first byte that is no blank.
    pub fn read(text: &[u8], start: usize, layout: Layout) -> Option<Card> {
        match layout.form {
            SourceForm::Free => Card::free(text, start),
            SourceForm::Fixed => Card::fixed(text, start, layout.width),
        }
    }

    pub fn free(text: &[u8], start: usize) -> Option<Card> {
        let (kind, after, first) = if *text.get(start)? == b'!' {
            let (kind, length) = sentinel(&text[start + 1..])?;
            (kind, start + length, skip_blanks(text, start + length))
        } else {
            (LineKind::Statement, start, start)
        };
        let marked = text.get(first) == Some(&b'&');
        Some(Card {
            kind,
            start,
            body: first + usize::from(marked),
            end: text.len(),
            label: None,
            marked,
            glued: kind != LineKind::Statement && first == after && text.get(first).is_some_and(|&b| is_name_byte(b)),
            fixed: false,
            full: false,
        })
    }

    fn fixed(text: &[u8], start: usize, width: Option<usize>) -> Option<Card> {
        let first = *text.get(start)?;
        let (kind, after) = match (start, first) {
            (0, b'c' | b'C' | b'*' | b'!') => sentinel(&text[1..])?,
            (0, b'd' | b'D') => return None,
            (_, b'!') if !text.starts_with(b"     !") => return Some(Card { fixed: true, ..Card::free(text, start)? }),
            _ => (LineKind::Statement, 0),
        };
        let (mut at, mut label) = (after, None);
        while let (0..5, Some(&byte @ (b' ' | b'0'..=b'9'))) = (at, text.get(at)) {
            if byte != b' ' {
                label = Some(label.unwrap_or(0) * 10 + u32::from(byte - b'0'));
            }
            at += 1;
        }
        let (body, marked) = match text.get(at) {
            Some(b'\t') if kind == LineKind::Statement && matches!(text.get(at + 1), Some(b'1'..=b'9')) => {
                (at + 2, true)
            }
            Some(b'\t') => (at + 1, false),
            Some(&mark) if at == 5 => (6, !matches!(mark, b' ' | b'0')),
            Some(b'&') => (at + 1, true),
            // With text in its label field, a conditional line is a comment.
            _ if after > 0 => return None,
            _ => (at, false),
        };
        let limit = width.map_or(usize::MAX, |width| body + width.saturating_sub(6));
        // A directive is kept whole: being cut off is reported, and should not also make it invalid.
        let end = if kind == LineKind::Statement { text.len().min(limit) } else { text.len() };
        let full = text.len() >= limit;
        Some(Card { kind, start, body, end, label, marked, glued: false, fixed: true, full })
    }
}
