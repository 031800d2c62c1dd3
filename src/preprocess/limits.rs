//! The sizes past which a file is refused. Each is far above what real code has.

pub const FILE_BYTES: usize = 64 << 20;
pub const STATEMENT_BYTES: usize = 4 << 20;
pub const INCLUDE_DEPTH: usize = 64;
/// All that one file includes, and all that its templates repeat.
pub const INCLUDED_BYTES: usize = 64 << 20;
/// The calls, blocks and operations of a template within one another.
pub const TEMPLATE_DEPTH: usize = 400;
/// The bytes of all the values that the templates of one file compute.
pub const TEMPLATE_STEPS: usize = 256 << 20;
pub const MACRO_DEPTH: usize = 128;
/// The text that macros may make or scan again for one line.
pub const LINE_EXPANSION_BYTES: usize = 1 << 20;
/// The same for one file.
pub const FILE_EXPANSION_BYTES: usize = 64 << 20;
/// The lines that one macro's arguments may span.
pub const ARGUMENT_LINES: u32 = 500;
/// Parentheses and operators within one another, in an `#if` or a template's expression.
pub const EXPRESSION_DEPTH: usize = 128;

pub fn exceeded(what: &str, limit: usize) -> String {
    format!("{what} is over the limit of {} MiB", limit >> 20)
}

/// Refuses bytes that cannot be Fortran source.
pub fn check_content(bytes: &[u8]) -> Result<(), String> {
    if bytes.len() > FILE_BYTES {
        Err(exceeded("the file's size", FILE_BYTES))
    } else if matches!(
        bytes,
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..]
    ) {
        Err("the file is encoded as UTF-16; save it as UTF-8".into())
    } else if memchr::memchr(0, &bytes[..bytes.len().min(1024)]).is_some() {
        Err("the file is binary, not Fortran source".into())
    } else if memchr::memchr(b'\n', bytes.trim_ascii_end()).is_none() && bytes.trim_ascii().contains(&b'\r') {
        Err("the file's lines end in CR alone; save it with LF or CRLF line ends".into())
    } else {
        Ok(())
    }
}
