//! The clauses of one directive, and the checks on them as a whole.

use super::table::{self, ClauseRow, DIRECTIVES, Shape, clause_named, clause_row, clause_spellings, directive_row};
use super::{Parser, listed, nearest};
use crate::ir::{Clause, ClauseKind, Directive, DirectiveKind, Expr, ProblemKind, Verdict};
use crate::source::Span;

pub(super) fn without_arguments(kind: ClauseKind, span: Span) -> Clause {
    Clause { kind, span, name_span: span, arguments: Vec::new(), modifiers: Vec::new(), operator: None }
}

impl Parser<'_, '_> {
    /// The clauses, and the arguments of those that may be macros.
    pub(super) fn clauses(&mut self, on: DirectiveKind) -> (Vec<Clause>, Vec<Expr>) {
        let (mut clauses, mut of_macros) = (Vec::new(), Vec::new());
        loop {
            if self.cursor.eat(b',') && (self.cursor.is_at_end() || self.cursor.is_at(b',')) {
                self.fault(self.span_at(self.cursor.at - 1), "no clause follows this comma");
                while self.cursor.eat(b',') {}
            }
            if self.cursor.is_at_end() {
                return (clauses, of_macros);
            }
            let start = self.cursor;
            match self.clause(on) {
                Some(clause) if self.fits(on, &clause, &clauses) => clauses.push(clause),
                Some(_) => self.is_damaged = true,
                None => {
                    self.cursor = start;
                    if let Some(arguments) = self.macro_clause() {
                        of_macros.extend(arguments);
                    } else {
                        self.is_damaged = true;
                        self.skip_to_next_clause(on);
                    }
                }
            }
        }
    }

    /// Reads the list of variables after an unknown word that has just been reported, if it may be a macro.
    fn macro_clause(&mut self) -> Option<Box<[Expr]>> {
        let problem = self.problems.last()?;
        let mut ahead = self.cursor.skipping(1);
        let is_call =
            problem.verdict == Verdict::InvalidUnlessMacro && problem.span == self.cursor.span() && ahead.is_at(b'(');
        let arguments: Box<[Expr]> = is_call.then(|| ahead.arguments())??.into_iter().collect();
        let is_list = !arguments.is_empty() && arguments.iter().all(|argument| argument.as_reference().is_some());
        is_list.then(|| {
            self.cursor = ahead;
            arguments
        })
    }

    /// Passes over what is left of a faulty clause, however many tokens it has.
    fn skip_to_next_clause(&mut self, on: DirectiveKind) {
        loop {
            if self.cursor.is_at(b'(') {
                self.cursor.skip_group();
            } else {
                self.cursor.advance();
            }
            if self.cursor.is_at_end() || clause_named(self.cursor.word(), on).is_some() {
                return;
            }
        }
    }

    fn clause(&mut self, on: DirectiveKind) -> Option<Clause> {
        let (first, word) = (self.cursor.at, self.cursor.word());
        let row = self.clause_name(on)?;
        let mut clause = without_arguments(row.kind, self.cursor.span());
        self.cursor.advance();
        if self.cursor.is_at(b'(') {
            if row.shape == Shape::Nothing {
                self.fault(clause.span, format!("`{word}` takes no arguments"));
                return None;
            }
            self.expect_closed(word)?;
            self.arguments(word, row.shape, row.modifiers, &mut clause)?;
            clause.span = self.cursor.span_from(first);
        } else if !row.may_be_bare {
            let needs = if row.kind.takes_variables() { "a list of variables" } else { "an argument" };
            self.fault(clause.span, format!("`{word}` needs {needs} in parentheses"));
            return None;
        }
        Some(clause)
    }

    pub(super) fn expect_closed(&mut self, owner: &str) -> Option<()> {
        let closed = { self.cursor }.skip_group();
        if closed.is_none() {
            self.fault(self.cursor.span(), format!("the parenthesis of `{owner}` is never closed")).help =
                Some("add `)`, or end the line with `&` if the directive goes on".into());
        }
        closed
    }

    fn clause_name(&mut self, on: DirectiveKind) -> Option<&'static ClauseRow> {
        let (word, span, directive) = (self.cursor.word(), self.cursor.span(), on.spelling());
        if word.is_empty() {
            self.fault(span, format!("unexpected `{}` where a clause should start", self.next_text()));
            return None;
        }
        let Some(row) = clause_named(word, on) else {
            let suggestion = nearest(word, clause_spellings(on));
            let problem = self.fault(span, format!("`{word}` is not a clause of `{directive}`"));
            problem.suggestion = suggestion;
            problem.help = advice_on_foreign_clause(word).map(String::from);
            if word == "shortloop" {
                problem.verdict = Verdict::NvidiaExtension;
            } else if suggestion.is_none() && problem.help.is_none() {
                problem.verdict = Verdict::InvalidUnlessMacro;
            }
            return None;
        };
        if !directive_row(on).allowed.contains(row.kind) {
            let homes = DIRECTIVES.iter().filter(|home| clause_spellings(home.kind).any(|known| known == word));
            let help = format!("it belongs on {}", listed(homes.map(|home| home.kind.spelling())));
            self.fault(span, format!("`{word}` is not allowed on `{directive}`")).help = Some(help);
            return None;
        }
        Some(row)
    }

    /// Whether a clause agrees with those before it.
    pub(super) fn fits(&mut self, on: DirectiveKind, clause: &Clause, earlier: &[Clause]) -> bool {
        let (row, name) = (directive_row(on), clause.kind.spelling());
        let opener = earlier.iter().rposition(|other| other.kind == ClauseKind::DeviceType);
        let opener = opener.filter(|_| !row.per_device.is_empty());
        if let Some(opener) = opener.filter(|_| !row.per_device.contains(clause.kind))
            && clause.kind != ClauseKind::DeviceType
        {
            let problem = self.fault(clause.name_span, format!("`{name}` cannot follow `device_type`"));
            problem.related = Some((earlier[opener].span, "the clauses after this apply to some devices only".into()));
            problem.help = Some("move it before the first `device_type`".into());
            return false;
        }
        let may_repeat = clause_row(clause.kind).may_repeat && on != DirectiveKind::Set;
        let clashes = earlier[opener.unwrap_or(0)..].iter().filter(|other| {
            (other.kind == clause.kind && !may_repeat) || table::are_exclusive(on, other.kind, clause.kind)
        });
        // gfortran accepts `independent` beside `seq` or `auto`.
        let is_tolerated =
            |other: &Clause| (other.kind == ClauseKind::Independent) != (clause.kind == ClauseKind::Independent);
        let Some(other) = clashes.min_by_key(|other| is_tolerated(other)) else { return true };
        let (message, note) = match other.kind == clause.kind {
            true => (format!("`{name}` is given twice"), "first given here"),
            false => (format!("`{name}` contradicts `{}`", other.kind.spelling()), "only one of the two may be given"),
        };
        let problem = self.fault(clause.name_span, message);
        problem.related = Some((other.span, note.into()));
        if is_tolerated(other) {
            problem.verdict = Verdict::Tolerated;
        }
        is_tolerated(other)
    }

    pub(super) fn check_required(&mut self, directive: &Directive) {
        let required = directive_row(directive.kind).required;
        if required.is_empty() || self.is_damaged || directive.clauses.iter().any(|given| required.contains(given.kind))
        {
            return;
        }
        let message = format!("`{}` has no clause that says what to do", directive.kind.spelling());
        let problem = self.fault(directive.name_span, message);
        problem.kind = ProblemKind::Directive;
        problem.help = Some(format!("add {}", listed(required.iter().map(ClauseKind::spelling))));
        // Such a directive does nothing, and only these two does every compiler reject.
        problem.verdict = match directive.kind {
            DirectiveKind::Update | DirectiveKind::Set => Verdict::Invalid,
            DirectiveKind::Data => Verdict::ClauselessData,
            _ => Verdict::Tolerated,
        };
    }
}

/// For the clauses that people bring from OpenMP or from one compiler's dialect.
fn advice_on_foreign_clause(word: &str) -> Option<&'static str> {
    Some(match word {
        "nowait" => "that is OpenMP; OpenACC has `async`",
        "shared" | "map" => "that is OpenMP; OpenACC has data clauses such as `copy` and `present`",
        "schedule" | "simd" => "that is OpenMP; OpenACC has `gang`, `worker` and `vector`",
        "num_threads" | "num_teams" | "thread_limit" => "that is OpenMP; OpenACC has `num_gangs` and `vector_length`",
        "lastprivate" => "that is OpenMP; OpenACC has nothing like it",
        "shortloop" => "it is an extension that only some compilers know",
        _ => return None,
    })
}
