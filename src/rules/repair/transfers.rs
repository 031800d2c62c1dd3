//! Repairs that remove a needless transfer, or take it out of a loop.

use super::mapping::enter_after;
use super::subject::{Subject, listing_at, spelling};
use super::unsafe_fix;
use crate::analysis::ProgramFacts;
use crate::diagnostic::{Edit, Fix};
use crate::engine::{Crossing, Refuge};
use crate::ir::{ClauseKind, DirectiveKind, Name, Stmt, StmtKind, walk, walk_exprs};
use crate::rules::edit::Editor;
use crate::rules::placement::{after, around, just_before};
use crate::semantics::Scope;
use crate::source::Span;

/// Moves the variable at `item` to the clause that `choose` picks for its own.
pub fn with_other_clause(
    item: Span,
    facts: &ProgramFacts,
    choose: impl Fn(ClauseKind) -> Option<ClauseKind>,
) -> Option<Fix> {
    let scope = facts.program.scope_at(item)?;
    let (directive, editor) = (listing_at(scope, item)?, Editor::new(facts.program.sources, scope.file()));
    let (clause, variable) = directive.variables().find(|(_, it)| it.span == item)?;
    let new = choose(clause.kind).filter(|_| clause.modifiers.is_empty())?.spelling();
    let edits = match clause.arguments.len() {
        1 => vec![editor.clause_text(clause).and_then(|_| editor.replace(clause.name_span, new))],
        _ => {
            let text = editor.spelling(item, &variable.to_string())?;
            vec![editor.remove_item(directive, item), editor.add_clause(directive, &format!("{new}({text})"))]
        }
    };
    unsafe_fix(format!("use `{new}` for `{}`", variable.as_reference()?.symbol()), edits)
}

/// Ways to do without a needless transfer.
pub fn hoist(crossing: &Crossing, facts: &ProgramFacts) -> Vec<Fix> {
    let mappings = ["create", "copyin"].into_iter().filter_map(|clause| for_life(crossing, clause, facts));
    out_of_loop(crossing, facts).into_iter().chain(mappings).collect()
}

/// Maps storage from its allocation on. That needs no name for it outside the loop.
fn for_life(crossing: &Crossing, clause: &str, facts: &ProgramFacts) -> Option<Fix> {
    let (location, home) = (crossing.location, facts.program.scope_at(crossing.declaration?)?);
    let mut names: Vec<_> = location.prefixes().map(|it| it.name()).collect();
    let root = home.variable(names.pop()?)?;
    let leaf = names.into_iter().rev().try_fold(root, |outer, name| outer.derived()?.component(name))?;
    let [allocation] = &facts.allocations().shapes(leaf)[..] else { return None };
    let subject = Subject { facts, location, declaration: Some(leaf.span), uses: Vec::new() };
    let is_new = leaf.is_indirect() && facts.listings().of(leaf.span).next().is_none();
    enter_after(&subject, &subject.spot(allocation.span, Some(location.variable())).filter(|_| is_new)?, clause, false)
}

/// Keeps a variable on the device for as long as the host leaves it alone.
fn out_of_loop(crossing: &Crossing, facts: &ProgramFacts) -> Option<Fix> {
    let Refuge { unit, repeated, path } = crossing.refuge?;
    let (scope, name) = (facts.program.scope(unit), spelling(path)?);
    let variable = scope.variable(path.variable().name()).filter(|it| !it.is_assumed_size());
    // A module's variable may have another name here, or none.
    let variable = variable.filter(|it| path.is_dummy() || Some(it.span) == crossing.declaration)?;
    let Some(repeated) = repeated else {
        let (first, last) = extent_of_uses(scope, variable.name)?;
        let edits = around(scope, first, last, &format!("create({name})"), facts)?;
        return unsafe_fix(format!("keep `{name}` on the device, in a `data` region"), edits.into_iter().map(Some));
    };
    let message = format!("move the transfer of `{name}` out of the loop in `{}`", scope.name());
    if let Some(removal) = without_update(crossing.span, facts) {
        let moved = match crossing.is_upload {
            true => just_before(scope, repeated, &format!("!$acc update device({name})"), facts),
            false => after(scope, repeated, &format!("!$acc update self({name})"), facts),
        };
        return unsafe_fix(message, [removal, moved]);
    }
    let clause = if crossing.is_written || variable.is_intent_out() { "copy" } else { "copyin" };
    unsafe_fix(message, around(scope, repeated, repeated, &format!("{clause}({name})"), facts)?.into_iter().map(Some))
}

/// Takes the variable at `item` out of its `update`.
pub fn without_upload(item: Span, facts: &ProgramFacts) -> Option<Fix> {
    unsafe_fix("remove it from the update".into(), [without_update(item, facts)?])
}

/// If `item` is in an `update`, the edit that takes it out.
fn without_update(item: Span, facts: &ProgramFacts) -> Option<Option<Edit>> {
    let scope = facts.program.scope_at(item)?;
    let directive = listing_at(scope, item).filter(|it| it.kind == DirectiveKind::Update)?;
    Some(Editor::new(facts.program.sources, scope.file()).remove_item(directive, item))
}

/// The first and the last of a procedure's outermost statements that use a variable.
fn extent_of_uses(scope: Scope, name: Name) -> Option<(Span, Span)> {
    let uses = |stmt: &&Stmt| {
        let (own, mut found) = (std::slice::from_ref(*stmt), false);
        walk_exprs(own, &mut |expr| found |= expr.as_reference().is_some_and(|it| it.name == name));
        walk(own, &mut |it| found |= it.directive().is_some_and(|it| it.variables().any(|it| it.1.mentions(name))));
        found && !matches!(stmt.kind, StmtKind::Allocate(_) | StmtKind::Deallocate(_))
    };
    let mut body = &scope.unit().body;
    // A region that an earlier repair has made takes this variable too.
    loop {
        let (first, last) = (body.iter().find(uses)?, body.iter().rfind(uses)?);
        match &first.kind {
            StmtKind::Construct(region) if first.span == last.span && region.directive.kind == DirectiveKind::Data => {
                match region.directive.variables().any(|(_, item)| item.mentions(name)) {
                    true => return Some((first.span, last.span)),
                    false => body = &region.body,
                }
            }
            _ => return Some((first.span, last.span)),
        }
    }
}
