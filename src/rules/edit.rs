//! Edits that follow a file's letter case, indentation, source form, line limit and line ends.
//!
//! Each gives `None` where the text is not the user's own, as inside a macro.

use bstr::ByteSlice;

use super::foreign::Preamble;
use super::letter_case::{in_case_of, with_names_as_near};
use crate::diagnostic::{Edit, Fix};
use crate::ir::{Clause, ClauseKind, Directive, File, Unit};
use crate::preprocess::{SourceForm, is_sequence_number};
use crate::source::{Sources, Span};

const FREE_LINE_LIMIT: usize = 132;
const FIXED_LINE_LIMIT: usize = 72;

#[derive(Clone, Copy)]
pub struct Editor<'a> {
    sources: &'a Sources,
    form: SourceForm,
}

/// A fix, if every one of its edits could be made.
pub fn fix(message: impl Into<String>, is_safe: bool, edits: impl IntoIterator<Item = Option<Edit>>) -> Option<Fix> {
    Some(Fix { message: message.into(), is_safe, edits: edits.into_iter().collect::<Option<_>>()? })
}

impl<'a> Editor<'a> {
    pub fn new(sources: &'a Sources, file: &File) -> Self {
        Self { sources, form: file.form }
    }

    fn limit(self) -> usize {
        if self.form == SourceForm::Fixed { FIXED_LINE_LIMIT } else { FREE_LINE_LIMIT }
    }

    /// The limit for a directive's line, which a later fix may have to end with ` &`.
    fn open_limit(self) -> usize {
        self.limit() - if self.form == SourceForm::Fixed { 0 } else { " &".len() }
    }

    /// The physical line that holds an offset, without its line end.
    fn line_at(self, span: Span, offset: u32) -> Span {
        let file = &self.sources[span.file];
        let range = file.line_range(file.line_of(offset));
        Span::new(span.file, range.start as u32, range.end as u32)
    }

    fn line_end(self, span: Span) -> &'static str {
        let first = self.line_at(span, 0);
        if self.sources[span.file].bytes().get(first.end as usize) == Some(&b'\r') { "\r\n" } else { "\n" }
    }

    fn indentation(self, span: Span) -> String {
        let line = self.sources.text(self.line_at(span, span.start));
        let blanks = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t'));
        blanks.map(|&byte| char::from(byte)).collect()
    }

    /// The first word at `span`, which shows the case that the author writes keywords in.
    fn first_word(self, span: Span) -> &'a [u8] {
        self.sources
            .text(span)
            .fields_with(|letter| !letter.is_ascii_alphabetic())
            .find(|word| word.len() > 1)
            .unwrap_or_default()
    }

    /// `text` with its keywords in the case of the first word at `model`, and its names as they are written nearby.
    fn in_manner_of(self, model: Span, text: &str) -> String {
        with_names_as_near(&in_case_of(self.first_word(model), text), self.sources, model)
    }

    /// The source text of `span`, if it reads as `expected` apart from case and blanks.
    pub fn spelling(self, span: Span, expected: &str) -> Option<&'a str> {
        let text = self.sources.text(span).to_str().ok()?;
        let significant = |text: &str| {
            text.bytes()
                .filter(|byte| !byte.is_ascii_whitespace())
                .map(|byte| byte.to_ascii_lowercase())
                .collect::<Vec<_>>()
        };
        (significant(text) == significant(expected)).then_some(text)
    }

    /// Replaces text on one line, in its case. The caller has checked that it is not a macro.
    pub fn replace(self, span: Span, text: &str) -> Option<Edit> {
        let line = self.line_at(span, span.start);
        let (length, grown) = (line.range().len(), text.len().saturating_sub(span.range().len()));
        let fits = grown == 0 || length + grown <= self.limit();
        (fits && line.contains(span)).then(|| self.keeping_columns(Edit { span, text: self.in_manner_of(span, text) }))
    }

    /// Makes up with blanks for what an edit takes out of a line that has a sequence number or a mark past column 72.
    fn keeping_columns(self, edit: Edit) -> Edit {
        let line = self.line_at(edit.span, edit.span.start);
        let tail = self.sources.text(line).get(FIXED_LINE_LIMIT..).unwrap_or_default().trim_end();
        let last_column = line.start + FIXED_LINE_LIMIT as u32;
        let is_numbered = self.form == SourceForm::Fixed && (is_sequence_number(tail) || tail.trim() == b"&");
        if !is_numbered || edit.span.end > last_column {
            return edit;
        }
        let rest = self.sources.text(Span { start: edit.span.end, end: last_column, ..line }).to_str();
        let (end, rest) = rest.map_or((edit.span.end, ""), |rest| (last_column, rest));
        let width = edit.span.range().len().saturating_sub(edit.text.len());
        Edit { span: Span { end, ..edit.span }, text: format!("{}{rest}{:width$}", edit.text, "") }
    }

    fn is_written_out(self, directive: Span) -> bool {
        self.sources.text(directive).get(1..5).is_some_and(|sentinel| sentinel.eq_ignore_ascii_case(b"$acc"))
    }

    /// Adds a clause's variables to a like clause, if they fit there. Else adds it at the end of the directive,
    /// on a continuation line if need be.
    pub fn add_clause(self, directive: &Directive, clause: &str) -> Option<Edit> {
        let span = Some(directive.span).filter(|&span| self.is_written_out(span))?;
        let sentinel = self.sources.text(span).get(..5)?.to_str().ok()?;
        let clause = self.in_manner_of(directive.name_span, clause);
        if let Some(edit) = directive.clauses.iter().rev().find_map(|like| self.extend(directive, like, &clause)) {
            return Some(edit);
        }
        // No clause with variables may follow `device_type`.
        if let Some(first) = directive.clause(ClauseKind::DeviceType) {
            return self.insert_in(directive, first, first.span.start, format!("{clause} "));
        }
        let last_line = self.line_at(span, span.end);
        let text = if last_line.range().len() + 1 + clause.len() <= self.open_limit() {
            format!(" {clause}")
        } else {
            let (indentation, line_end) = (self.indentation(span), self.line_end(span));
            let next = format!("{indentation}{sentinel}& {clause}");
            let has_room = self.form == SourceForm::Fixed || (span.end - last_line.start) as usize + 2 <= self.limit();
            let ampersand = if self.form == SourceForm::Fixed { "" } else { " &" };
            (has_room && next.len() <= self.limit()).then(|| format!("{ampersand}{line_end}{next}"))?
        };
        // A fixed-form line may go on with a sequence number.
        let at = if self.form == SourceForm::Fixed && text.contains('\n') { last_line.end } else { span.end };
        Some(Edit { span: Span::new(span.file, at, at), text })
    }

    fn extend(self, directive: &Directive, like: &Clause, clause: &str) -> Option<Edit> {
        let (name, list) = clause.strip_suffix(')')?.split_once('(').filter(|(_, list)| !list.contains(") "))?;
        let (operator, list) = list.split_once(':').map_or((None, list), |(operator, list)| (Some(operator), list));
        let is_like = self.sources.text(like.name_span).eq_ignore_ascii_case(name.as_bytes())
            && like.kind.takes_variables()
            && like.modifiers.is_empty()
            && like.operator.map(|it| it.spelling()) == operator.map(str::to_ascii_lowercase).as_deref();
        self.insert_in(directive, like, like.span.end - 1, format!(", {list}")).filter(|_| is_like)
    }

    /// Inserts text in or beside a clause that every build with the directive has.
    fn insert_in(self, directive: &Directive, clause: &Clause, at: u32, text: String) -> Option<Edit> {
        self.clause_text(clause)?;
        let fits = self.line_at(clause.span, at).range().len() + text.len() <= self.open_limit();
        let span = Span::new(clause.span.file, at, at);
        (fits && self.is_unconditional(directive.span.to(clause.span))).then_some(Edit { span, text })
    }

    /// A clause as it is written, if that is on one line and not by a macro.
    pub fn clause_text(self, clause: &Clause) -> Option<&'a str> {
        let is_alias = clause.kind == ClauseKind::Host && self.spelling(clause.name_span, "self").is_some();
        self.spelling(clause.name_span, clause.kind.spelling()).or(is_alias.then_some(""))?;
        self.sources.text(clause.span).to_str().ok().filter(|text| !text.contains('\n'))
    }

    /// Removes a clause and the separator before it, unless it is the first on a continuation line.
    pub fn remove_clause(self, clause: &Clause) -> Option<Edit> {
        self.clause_text(clause)?;
        let line = self.line_at(clause.span, clause.span.start);
        let before = self.sources.text(Span { end: clause.span.start, ..line });
        let kept = before.trim_end_with(|letter| letter.is_whitespace() || letter == ',');
        let span = Span { start: line.start + kept.len() as u32, ..clause.span };
        (kept.trim_start().len() > "!$acc &".len()).then(|| self.keeping_columns(Edit { span, text: String::new() }))
    }

    /// Removes a variable from a directive, with its clause or the whole directive if nothing else is left of that.
    pub fn remove_item(self, directive: &Directive, item: Span) -> Option<Edit> {
        let (clause, variable) = directive.variables().find(|(_, it)| it.span == item)?;
        self.spelling(item, &variable.to_string())?;
        let at = clause.arguments.iter().position(|it| it.span == item)?;
        let (before, after) = (at.checked_sub(1).map(|at| &clause.arguments[at]), clause.arguments.get(at + 1));
        let with_commas =
            [after.map(|it| Span { end: it.span.start, ..item }), before.map(|it| Span { start: it.span.end, ..item })];
        if clause.arguments.len() > 1 {
            let span = with_commas.into_iter().flatten().find(|span| self.line_at(item, item.start).contains(*span))?;
            return Some(self.keeping_columns(Edit { span, text: String::new() }));
        } else if directive.variables().count() > 1 {
            return self.remove_clause(clause);
        }
        let (file, whole) = (&self.sources[item.file], directive.span);
        let end = *file.line_starts().get(file.line_of(whole.end) as usize)?;
        let span = Span::new(whole.file, self.line_at(whole, whole.start).start, end);
        let is_plain = self.is_written_out(whole) && !self.sources.text(whole).contains(&b'#');
        (is_plain && !directive.has(ClauseKind::Wait)).then_some(Edit { span, text: String::new() })
    }

    /// Whether every build that has the start of `span` has its end too.
    pub fn is_unconditional(self, span: Span) -> bool {
        let commands = self.sources.text(span).lines().filter_map(|line| line.trim_start().strip_prefix(b"#"));
        let mut words = commands.map(|command| command.trim_start_with(|letter| letter == ':' || letter == ' '));
        let depth = words.try_fold(0u32, |depth, word| match word {
            [b'i', b'f', ..] | [b'f', b'o', b'r', ..] => Some(depth + 1),
            [b'e', b'l', ..] => (depth > 0).then_some(depth),
            [b'e', b'n', b'd', ..] => depth.checked_sub(1),
            _ => Some(depth),
        });
        depth == Some(0)
    }

    /// Whether an OpenMP or compiler directive is attached to the statement at `span`, so that nothing may come between.
    pub fn follows_foreign_directive(self, unit: &Unit, span: Span) -> bool {
        Preamble::of(self.sources, unit, span, self.form == SourceForm::Fixed)
            .is_none_or(|it| it.has_attached(span.start))
    }

    /// The same, or it lies in an OpenMP region.
    pub fn is_under_foreign_directive(self, unit: &Unit, span: Span) -> bool {
        Preamble::of(self.sources, unit, span, self.form == SourceForm::Fixed)
            .is_none_or(|it| it.has_attached(span.start) || it.open_region().is_some())
    }

    /// Adds a line at the end of a unit's declarations.
    pub fn declare(self, unit: &Unit, text: &str) -> Option<Edit> {
        let last = unit.last_specification;
        let is_plain = last.file == unit.header.file && self.is_unconditional(unit.header.to(last));
        self.insert_after(last, text).filter(|_| is_plain)
    }

    /// One new line in the manner of `model`. `text` is a statement, or a directive that starts with `!$acc`.
    fn new_line(self, model: Span, text: &str) -> Option<String> {
        let indentation = self.indentation(model);
        let indentation = match self.form {
            SourceForm::Free => indentation,
            SourceForm::Fixed if text.starts_with('!') => String::new(),
            SourceForm::Fixed => " ".repeat(indentation.len().max(6)),
        };
        let text = self.in_manner_of(model, text);
        let (mut lines, line_end) = (vec![indentation.clone()], self.line_end(model));
        for word in text.split_inclusive(' ') {
            let last = lines.last_mut()?;
            if text.starts_with('!') && last.len() + word.trim_end().len() > self.open_limit() {
                *last = last.trim_end().to_owned() + if self.form == SourceForm::Free { " &" } else { "" };
                lines.push(format!("{indentation}{}& ", &text[.."!$acc".len()]));
            }
            *lines.last_mut()? += word;
        }
        lines.iter().all(|line| line.len() <= self.limit()).then(|| lines.join(line_end) + line_end)
    }

    /// Adds a line before the statement or directive at `next`, which must be the first thing on its line.
    pub fn insert_before(self, next: Span, text: &str) -> Option<Edit> {
        let line = self.line_at(next, next.start);
        let starts_line = self.sources.text(Span { end: next.start, ..line }).trim().is_empty();
        Some(Edit { span: Span { end: line.start, ..line }, text: self.new_line(next, text).filter(|_| starts_line)? })
    }

    /// Adds a line after `previous`, in the manner of `model`.
    pub fn insert_like(self, model: Span, previous: Span, text: &str) -> Option<Edit> {
        Some(Edit { text: self.new_line(model, text)?, ..self.insert_after(previous, text)? })
    }

    /// Adds a line after the statement or directive at `previous`, which must be the last thing on its line.
    pub fn insert_after(self, previous: Span, text: &str) -> Option<Edit> {
        let line = self.line_at(previous, previous.end);
        let rest = self.sources.text(Span { start: previous.end, ..line }).trim();
        let file = &self.sources[previous.file];
        let start = *file.line_starts().get(file.line_of(previous.end) as usize)?;
        let text = self.new_line(previous, text).filter(|_| rest.is_empty() || rest.starts_with(b"!"))?;
        Some(Edit { span: Span::new(previous.file, start, start), text })
    }
}
