//! Following one variable to one line of a project.

use super::Project;
use crate::engine::Engine;
use crate::engine::trace::Trace;
use crate::policy::is_firm;
use crate::source::{FileId, Span};

/// A variable as the analysis names it: in lower case, without subscripts and blanks.
fn plain_name(written: &str) -> String {
    let mut depth = 0;
    let is_outside = |character: &char| {
        depth += i32::from(*character == '(');
        let is_outside = depth == 0;
        depth -= i32::from(*character == ')');
        is_outside && !character.is_whitespace()
    };
    written.chars().filter(is_outside).collect::<String>().to_ascii_lowercase()
}

impl Project {
    /// The life of the variable `name` up to a line, which counts from 1, or up to its use nearest to that line.
    pub fn trace(&self, file: FileId, line: u32, name: &str) -> Result<Trace, String> {
        let (source, place) = (&self.sources()[file], format!("{}:{line}", self.sources().name(file)));
        if line == 0 || line as usize > source.line_starts().len() {
            return Err(format!("{place}: the file has no such line"));
        }
        let range = source.line_range(line);
        let (span, name) = (Span::new(file, range.start as u32, range.end as u32), plain_name(name));
        self.find_in_programs(|program, target| {
            Engine::with(program, target, false, None, |engine| engine.trace(span, &name, is_firm))
        })
        .ok_or_else(|| format!("{place}: the procedure here uses no variable `{name}` that could be on the device"))
    }
}
