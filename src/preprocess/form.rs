//! A file's source form and line length, from its name and its content.

use std::path::Path;

use bstr::ByteSlice;

use super::Options;
use super::card::{Card, FIXED_WIDTH, Layout, code_end, is_name_byte, skip_blanks};
use super::output::{LineKind, SourceForm};

/// The lead in evidence at which the rest of a file is not looked at.
const DECISIVE: i32 = 20;

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Other files are templates only from their first fypp command on.
pub fn is_template(path: &Path) -> bool {
    matches!(extension(path).as_str(), "fpp" | "fypp")
}

pub fn detect(path: &Path, bytes: &[u8], options: &Options) -> Layout {
    let form = options.form.unwrap_or_else(|| match extension(path).as_str() {
        "f90" | "f95" | "f03" | "f08" | "f18" | "f23" | "cuf" | "fypp" => SourceForm::Free,
        "f" | "for" | "ftn" | "f77" => form_of_content(bytes).unwrap_or(SourceForm::Fixed),
        _ => form_of_content(bytes).unwrap_or(SourceForm::Free),
    });
    let width = (form == SourceForm::Fixed).then_some(FIXED_WIDTH);
    let of_form = if form == SourceForm::Fixed { options.fixed_line_length } else { options.free_line_length };
    match options.line_length.or(of_form) {
        Some(length) => Layout { form, width: Some(length as usize).filter(|&length| length > 0) },
        None => widen(Layout { form, width }, bytes),
    }
}

/// Lifts fixed form's limit of 72 columns if statements evidently go past it.
pub fn widen(layout: Layout, bytes: &[u8]) -> Layout {
    let is_long = layout.form == SourceForm::Fixed && layout.width.is_some() && fortran_lines(bytes).any(has_long_code);
    if is_long { Layout { width: None, ..layout } } else { layout }
}

/// The lines that cpp leaves to the compiler.
fn fortran_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (mut spliced, mut in_comment) = (false, false);
    bytes.lines().map(<[u8]>::trim_ascii_end).filter(move |line| {
        let code = line.trim_ascii_start();
        let is_cpp = spliced || (code.starts_with(b"#") && !line.starts_with(b"     #"));
        let is_comment = in_comment || code.starts_with(b"/*");
        spliced = is_cpp && line.ends_with(b"\\");
        in_comment = is_comment && !line.contains_str("*/");
        !is_cpp && !is_comment && !line.is_empty()
    })
}

fn has_long_code(line: &[u8]) -> bool {
    if line.len() <= FIXED_WIDTH - 6 {
        return false;
    }
    let layout = Layout { form: SourceForm::Fixed, width: Some(FIXED_WIDTH) };
    let Some(card) = Card::read(line, skip_blanks(line, 0), layout) else { return false };
    let end = code_end(line, card.body, &mut None);
    if card.kind != LineKind::Statement || end <= card.end {
        return false;
    }
    let tail = &line[card.end..end];
    !is_sequence_number(tail) && tail.trim_ascii() != b"&"
}

/// Whether the text past the last column numbers the card, like `MAIN0010`, rather than going on with the line.
pub fn is_sequence_number(tail: &[u8]) -> bool {
    let is_plain = tail.iter().all(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b' ' | b'.'));
    is_plain && matches!(tail, [_, _, _, _, _, _, b' ' | b'0'..=b'9', b'0'..=b'9'])
}

/// Weighs the lines that only one of the forms allows.
fn form_of_content(bytes: &[u8]) -> Option<SourceForm> {
    let (mut for_free, mut continued) = (0i32, false);
    for line in fortran_lines(bytes) {
        let start = skip_blanks(line, 0);
        let in_column_6 = line.starts_with(b"     ") && start == 5;
        let is_indented = start >= 5 || line[..start].contains(&b'\t');
        if line[start] == b'!' {
            continue;
        }
        if start == 0 && !continued && is_fixed_comment(line) {
            for_free -= 1;
        } else {
            if continued && !in_column_6 {
                for_free += 1;
            } else if !continued && in_column_6 && !line[5].is_ascii_alphanumeric() {
                for_free -= 1;
            } else if !is_indented && line[start].is_ascii_alphabetic() {
                for_free += i32::from(start > 0 || !b"cCdD".contains(&line[0]));
            }
            let end = code_end(line, start, &mut None);
            continued = end > 6 && line[end - 1] == b'&' && !(start == 0 && b"cC*".contains(&line[0]));
        }
        if for_free.abs() >= DECISIVE {
            break;
        }
    }
    (for_free != 0).then_some(if for_free > 0 { SourceForm::Free } else { SourceForm::Fixed })
}

fn is_fixed_comment(line: &[u8]) -> bool {
    match line {
        [b'*', ..] | [b'c' | b'C'] => true,
        [b'c' | b'C', next, ..] if !is_name_byte(*next) => {
            !matches!(line[1..].trim_ascii_start(), [b'=' | b'(' | b'%', ..])
        }
        _ => false,
    }
}
