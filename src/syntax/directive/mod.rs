//! The directive parser. Directives never pass through the Fortran grammar, which sees them as comments.

mod arguments;
mod blanks;
mod clauses;
mod completion;
mod name;
mod table;
#[cfg(test)]
mod tests;

pub(super) use blanks::respace;
pub use completion::{Word, next_words};
use name::MAX_WORDS;
pub use name::{Heading, nearest, recognize};
use smallvec::SmallVec;
use table::{Shape, clause_named};

use super::cursor::Cursor;
use super::lexer::tokenize;
use crate::ir::{ClauseKind, Directive, DirectiveKind, Expr, Modifier, Problem, ProblemKind, Verdict};
use crate::preprocess::{LineKind, Preprocessed};
use crate::source::Span;

pub enum Parsed {
    Begin(Directive),
    /// `end parallel`, `end atomic` and so on.
    End(DirectiveKind),
    /// No directive has this name.
    Unknown,
}

/// Parses one directive, and records what is wrong with it that needs no context.
/// A misspelt name is read as the directive that was meant, so that its region still has two ends.
pub fn parse(cursor: Cursor, problems: &mut Vec<Problem>) -> Parsed {
    Parser { cursor, problems, is_damaged: false }.directive().unwrap_or(Parsed::Unknown)
}

/// Reads text that is not in a source file as a directive. Gives nothing unless it is valid; its spans mean nothing.
pub fn parse_valid(text: &str) -> Option<Parsed> {
    let preprocessed = Preprocessed::of_line(LineKind::Directive, &text.to_ascii_lowercase());
    let line = preprocessed.lines().next()?;
    let (mut tokens, mut problems) = (Vec::new(), Vec::new());
    tokenize(line.text, &mut tokens);
    Some(parse(Cursor::new(&line, &tokens, &[]), &mut problems)).filter(|_| problems.is_empty())
}

/// Whether a word in lower case is the name of any clause.
pub fn is_clause_name(word: &str) -> bool {
    clause_named(word, DirectiveKind::Parallel).is_some()
}

/// "`a`, `b` or `c`"
fn listed<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let words: Vec<_> = words.into_iter().map(|word| format!("`{word}`")).collect();
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

struct Parser<'a, 'p> {
    cursor: Cursor<'a>,
    problems: &'p mut Vec<Problem>,
    is_damaged: bool,
}

impl Parser<'_, '_> {
    fn directive(&mut self) -> Option<Parsed> {
        let first = self.cursor.at;
        let heading @ Heading { kind, .. } = self.heading()?;
        let name_span = self.cursor.span_from(first);
        if heading.is_end {
            if !self.cursor.is_at_end() {
                let message = format!("unexpected `{}` after `{}`", self.next_text(), heading.spelling());
                let verdict = self.verdict_on_word();
                self.directive_fault(self.cursor.span(), message).verdict = verdict;
            }
            return Some(Parsed::End(kind));
        }
        let arguments = self.own_arguments(kind, name_span);
        let (clauses, of_macros) = self.clauses(kind);
        let span = self.cursor.line.span;
        let macro_arguments = (!of_macros.is_empty() && !self.is_damaged).then_some(of_macros);
        self.is_damaged |= macro_arguments.is_some();
        let is_damaged = self.is_damaged;
        let directive = Directive { kind, span, name_span, arguments, clauses, is_damaged, macro_arguments };
        self.check_required(&directive);
        Some(Parsed::Begin(directive))
    }

    fn heading(&mut self) -> Option<Heading> {
        let mut ahead = self.cursor;
        let words: SmallVec<[&str; MAX_WORDS]> =
            std::iter::from_fn(|| Some(ahead.name()?.as_str())).take(MAX_WORDS).collect();
        let exact = name::exact(&words);
        // A word that is no clause may be the rest of the name, as in `parallel lop`.
        let is_whole =
            |heading: &Heading| words.get(heading.words).is_none_or(|next| clause_named(next, heading.kind).is_some());
        let heading = match exact {
            Some(heading) if is_whole(&heading) => heading,
            Some(heading) => name::misspelt(&words)
                .filter(|meant| meant.words > heading.words && meant.kind != heading.kind)
                .unwrap_or(heading),
            None => self.guess_heading(&words)?,
        };
        let first = self.cursor.at;
        self.cursor.at += heading.words;
        if Some(heading) != exact {
            let message = format!("`{}` is not a directive", words[..heading.words].join(" "));
            self.directive_fault(self.cursor.span_from(first), message).suggestion = Some(heading.spelling());
        }
        Some(heading)
    }

    /// Records why not, if no directive is likely to have been meant.
    fn guess_heading(&mut self, words: &[&str]) -> Option<Heading> {
        let span = self.cursor.span();
        let Some(&word) = words.first() else {
            if !self.cursor.is_at_end() {
                self.directive_fault(span, format!("a directive cannot start with `{}`", self.next_text()));
            }
            return None;
        };
        let meant = name::misspelt(words);
        if is_clause_name(word) && meant.is_none_or(|meant| meant.words == 1) {
            if let Some(late) = self.heading_after_clause() {
                let message = format!("the clause `{word}` stands before the name of its directive");
                self.directive_fault(span, message).help = Some(format!("start with `{}`", late.spelling()));
                return None;
            }
            self.fault(span, format!("`{word}` is a clause, not a directive")).kind = ProblemKind::LostContinuation;
            return None;
        }
        if meant.is_some() {
            return meant;
        }
        if word == "end" {
            let message = match name::exact(&words[1..]) {
                Some(opened) => format!("`{}` has no end directive", opened.spelling()),
                None => "`end` must name the construct that it closes".to_owned(),
            };
            self.directive_fault(self.cursor.line.span, message);
        } else if word == "compare" {
            let message = "`compare` is an extension of nvfortran, which other compilers reject";
            self.directive_fault(span, message).verdict = Verdict::NvidiaExtension;
        } else {
            self.directive_fault(span, format!("`{word}` is not a directive")).verdict = Verdict::InvalidUnlessMacro;
        }
        None
    }

    /// The `update` of `if(n > 0) update host(a)`.
    fn heading_after_clause(&self) -> Option<Heading> {
        let mut ahead = self.cursor.skipping(1);
        ahead.skip_group()?;
        let words: SmallVec<[&str; MAX_WORDS]> =
            std::iter::from_fn(|| Some(ahead.name()?.as_str())).take(MAX_WORDS).collect();
        // `wait` is a clause too.
        name::exact(&words).filter(|heading| heading.kind != DirectiveKind::Wait)
    }

    /// The list of `cache` or `wait`, or the name on `routine`.
    fn own_arguments(&mut self, kind: DirectiveKind, name_span: Span) -> Vec<Expr> {
        let (shape, modifiers) = match kind {
            DirectiveKind::Cache => (Shape::Variables, &[Modifier::ReadOnly][..]),
            DirectiveKind::Wait => (Shape::Queues, &[][..]),
            DirectiveKind::Routine => (Shape::NameOrText, &[][..]),
            _ => return Vec::new(),
        };
        let (start, known) = (self.cursor, self.problems.len());
        let mut holder = clauses::without_arguments(ClauseKind::Wait, name_span);
        if self.cursor.is_at(b'(') {
            let owner = kind.spelling();
            if self.expect_closed(owner).and_then(|()| self.arguments(owner, shape, modifiers, &mut holder)).is_none() {
                self.is_damaged = true;
                self.cursor = start;
                self.cursor.skip_group();
            }
        } else if kind == DirectiveKind::Cache {
            self.fault(name_span, "`cache` needs a list of variables in parentheses");
        }
        for problem in &mut self.problems[known..] {
            problem.kind = ProblemKind::Directive;
        }
        holder.arguments
    }

    fn fault(&mut self, span: Span, message: impl Into<String>) -> &mut Problem {
        self.problems.push_mut(Problem::new(ProblemKind::Clause, span, message))
    }

    fn directive_fault(&mut self, span: Span, message: impl Into<String>) -> &mut Problem {
        self.problems.push_mut(Problem::new(ProblemKind::Directive, span, message))
    }

    /// Records that the next word is none of those that may stand here.
    fn unknown_word(&mut self, message: String, known: &[&'static str]) {
        let suggestion = nearest(self.cursor.word(), known.iter().copied());
        let verdict = if suggestion.is_some() { Verdict::Invalid } else { self.verdict_on_word() };
        let problem = self.fault(self.cursor.span(), message);
        (problem.suggestion, problem.verdict) = (suggestion, verdict);
    }

    /// On a token that does not belong where it is.
    fn verdict_on_word(&self) -> Verdict {
        let word = self.cursor.word();
        let is_known = word.is_empty() || is_clause_name(word);
        if is_known { Verdict::Invalid } else { Verdict::InvalidUnlessMacro }
    }

    /// On a name that only a macro could make right. In a live branch, macros have been expanded.
    fn verdict_if_unexpanded(&self) -> Verdict {
        if self.cursor.line.kind == LineKind::InactiveDirective {
            Verdict::InvalidUnlessMacro
        } else {
            Verdict::Invalid
        }
    }

    fn span_at(&self, token: usize) -> Span {
        let mut there = self.cursor;
        there.at = token;
        there.span()
    }

    fn next_text(&self) -> String {
        String::from_utf8_lossy(self.cursor.text_from(self.cursor.at)).into_owned()
    }
}
