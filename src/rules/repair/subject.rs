//! The storage that is to be repaired, and the names by which it is known in each place.

use rustc_hash::FxHashSet;

use crate::analysis::ProgramFacts;
use crate::analysis::listings::Listed;
use crate::diagnostic::Edit;
use crate::domain::{Path, Role};
use crate::engine::{Evidence, Fault};
use crate::ir::{Directive, Expr, Name, Part, Reference, walk, walk_exprs};
use crate::rules::edit::Editor;
use crate::rules::placement::skipped_indices;
use crate::semantics::{Scope, Var};
use crate::source::Span;

/// A place in a procedure that has to do with the storage.
#[derive(Clone)]
pub struct Spot<'p> {
    pub scope: Scope<'p>,
    pub span: Span,
    /// What a directive next to it can call the storage.
    pub name: Option<String>,
}

impl<'p> Spot<'p> {
    /// The variable that its name starts with.
    pub fn variable(&self) -> Option<Var<'p>> {
        self.scope.variable(Name::new(self.name.as_ref()?.split(['%', '(']).next()?))
    }
}

pub struct Subject<'f, 'p> {
    pub facts: &'f ProgramFacts<'p>,
    pub location: Path,
    /// That of the variable or the component.
    pub declaration: Option<Span>,
    /// The use that fails, then each call that leads to it, innermost first.
    pub uses: Vec<Spot<'p>>,
}

/// The reference that a statement or a directive has at a span.
pub fn reference_at<'p>(scope: Scope<'p>, span: Span) -> Option<&'p Expr> {
    let mut found = listing_at(scope, span).and_then(|it| it.variables().find(|it| it.1.span == span)).map(|it| it.1);
    walk_exprs(&scope.unit().body, &mut |expr| {
        found = found.or(Some(expr.without_keyword()).filter(|it| expr.span == span || it.span == span));
    });
    found.filter(|expr| expr.as_reference().is_some())
}

/// The directive that has a span in its text.
pub fn listing_at<'p>(scope: Scope<'p>, span: Span) -> Option<&'p Directive> {
    let mut found = None;
    walk(&scope.unit().body, &mut |stmt| found = found.or(stmt.directive().filter(|it| it.span.contains(span))));
    found
}

fn written(part: Part) -> String {
    Reference::new(part.name, part.arguments.map(Box::from), Vec::new()).to_string()
}

/// The objects that a reference goes through, each followed by `%`.
fn parents(reference: &Reference) -> String {
    reference.parts().take(reference.members().len()).map(|part| written(part) + "%").collect()
}

/// A reference without the subscripts of its last part.
pub fn without_section(reference: &Reference) -> String {
    parents(reference) + reference.last().name.as_str()
}

/// A path as a clause can have it, which is only if it goes through no array.
pub fn spelling(path: Path) -> Option<String> {
    let is_plain = path.prefixes().all(|it| it.name() != "" && it.property().is_none());
    (is_plain && !path.is_several()).then(|| path.to_string())
}

impl<'f, 'p> Subject<'f, 'p> {
    pub fn of(fault: &Fault, facts: &'f ProgramFacts<'p>) -> Self {
        let location = fault.location;
        let mut subject = Self { facts, location, declaration: fault.declaration, uses: Vec::new() };
        if location.parent().is_some() {
            let events = [Some(fault.at), fault.origin, fault.evidence(Role::Allocated), fault.evidence(Role::Mapped)];
            subject.declaration = events.into_iter().flatten().find_map(|event| {
                let scope = facts.program.scope_at(event.span)?;
                scope.leaf(reference_at(scope, event.span)?).filter(|it| it.name == location.name()).map(|it| it.span)
            });
        }
        let calls = fault.calls.iter().rev().map(|hop| {
            let passed = hop.argument.map(|(_, _, inner)| inner).filter(|inner| inner.is_dummy());
            subject.spot(hop.span, passed)
        });
        let own = subject.spots(fault.at).into_iter().take(1);
        subject.uses = own.chain(calls.flatten()).collect();
        subject
    }

    /// Where an event is, and then the call that gave its procedure the storage.
    pub fn spots(&self, event: Evidence) -> Vec<Spot<'p>> {
        let own = self.spot(event.span, event.named.map(Path::variable));
        let call = event.via.and_then(|(span, _)| self.spot(span, event.named));
        own.into_iter().chain(call).collect()
    }

    /// The reference at `span` stands for the variable that `inner` starts with.
    pub fn spot(&self, span: Span, inner: Option<Path>) -> Option<Spot<'p>> {
        let scope = self.facts.program.scope_at(span)?;
        let as_written = || {
            let (reference, inner) = (reference_at(scope, span)?.as_reference()?, inner?);
            let components = spelling(inner)?.split_off(inner.variable().name().as_str().len());
            let last =
                if components.is_empty() { reference.last().name.to_string() } else { written(reference.last()) };
            // A directive stands outside the loops that a kernel or a plain nest runs.
            let subscripts = reference.parts().take(reference.members().len() + usize::from(!components.is_empty()));
            let mut subscripts = subscripts.flat_map(|part| part.arguments.unwrap_or_default());
            let indices = skipped_indices(scope, span);
            let is_fixed = subscripts.all(|it| indices.iter().all(|&index| !it.mentions(index)));
            is_fixed.then(|| parents(reference) + &last + &components)
        };
        Some(Spot { scope, span, name: as_written().or_else(|| self.own_name(scope)) })
    }

    /// The variable's own name, if that means it in a scope.
    fn own_name(&self, scope: Scope) -> Option<String> {
        let variable = scope.variable(self.location.name()).filter(|_| self.location.parent().is_none())?;
        (Some(variable.span) == self.declaration).then(|| variable.name.to_string())
    }

    /// What a directive can call it. A component is reached as those in the directive are.
    pub fn name_in(&self, scope: Scope<'p>, directive: &'p Directive) -> Option<String> {
        let Some(parent) = self.location.parent() else { return self.own_name(scope) };
        let siblings = directive.variables().filter_map(|(_, item)| {
            let reference = item.as_reference()?;
            let holder = *scope.designator(reference)?.parts.get(reference.members().len().checked_sub(1)?)?;
            let component = holder.derived()?.component(self.location.name())?;
            (Some(component.span) == self.declaration).then(|| (holder.name != parent.name(), parents(reference)))
        });
        Some(siblings.min()?.1 + self.location.name().as_str())
    }

    /// Adds it to a directive, unless that has it. `known` is a name that it has in the same procedure.
    pub fn add_to(&self, scope: Scope<'p>, to: &'p Directive, clause: &str, known: Option<&str>) -> Option<Edit> {
        let plain = known.filter(|name| !name.contains('(')).map(String::from);
        let name = plain.or_else(|| self.name_in(scope, to))?;
        // gfortran refuses an object and its component in one directive.
        let is_it = |item: &Expr| {
            let Some(other) = item.as_reference().map(without_section) else { return false };
            let is_within =
                |outer: &str, inner: &str| inner.strip_prefix(outer).is_some_and(|it| it.starts_with(['%', '(']));
            other == name || is_within(&other, &name) || is_within(&name, &other)
        };
        if to.is_damaged || to.variables().any(|(_, item)| is_it(item)) {
            return None;
        }
        self.editor(scope).add_clause(to, &format!("{clause}({name})"))
    }

    pub fn editor(&self, scope: Scope) -> Editor<'p> {
        Editor::new(self.facts.program.sources, scope.file())
    }

    /// The directives that list its neighbours and are wanted. First come those that share the most variables with
    /// `model`, then those with a variable that is declared nearest to it.
    pub fn siblings(&self, model: Option<(Scope, &Directive)>, is_wanted: impl Fn(&Listed) -> bool) -> Vec<Listed<'p>> {
        let Some(own) = self.declaration else { return Vec::new() };
        let items = model.iter().flat_map(|(scope, it)| it.variables().filter_map(|(_, item)| scope.leaf(item)));
        let modelled: FxHashSet<_> = items.map(|leaf| leaf.span).collect();
        let all: Vec<_> = self.facts.listings().beside(own).filter(is_wanted).collect();
        let rank = |same: &[Listed<'p>]| {
            let shared = same.iter().filter(|it| modelled.contains(&it.declaration)).count();
            let distance = same.iter().map(|it| it.declaration.start.abs_diff(own.start)).min();
            ((std::cmp::Reverse(shared), distance), same[0])
        };
        let directives = all.chunk_by(|a, b| a.directive.span == b.directive.span);
        let nameable = directives.filter(|same| self.name_in(same[0].scope, same[0].directive).is_some());
        let mut ranked: Vec<_> = nameable.map(rank).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, listed)| listed).collect()
    }

    /// How a fix's message names a directive. Lines move while fixes are made, so it has no number.
    pub fn addition(&self, scope: Scope, to: &Directive, clause: &str) -> String {
        format!("add `{clause}({})` to the `{}` in `{}`", self.location, to.kind.spelling(), scope.name())
    }
}
