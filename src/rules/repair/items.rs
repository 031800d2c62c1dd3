//! Repairs of a directive that names the wrong part of a variable or names it too early, and of a wrong address.

use super::subject::{Spot, Subject, listing_at, reference_at, without_section};
use super::{is_wanted, unsafe_fix};
use crate::analysis::ProgramFacts;
use crate::diagnostic::Fix;
use crate::domain::Role;
use crate::engine::Fault;
use crate::ir::DirectiveKind;
use crate::rules::edit::Editor;
use crate::rules::placement::{after, around_call};
use crate::source::Span;

/// Names the whole array in the place of the section at `item`, and of the same section where it is released.
pub fn whole_array(item: Span, facts: &ProgramFacts) -> Option<Fix> {
    let scope = facts.program.scope_at(item)?;
    let (section, mut places) = (reference_at(scope, item)?, vec![(scope, item)]);
    let array = scope.leaf(section).filter(|it| !it.is_assumed_size())?;
    for exit in facts.listings().of(array.span).filter(|it| it.directive.kind == DirectiveKind::ExitData) {
        let same = exit.directive.variables().filter(|(_, other)| *other == section && other.span != item);
        places.extend(same.map(|(_, other)| (exit.scope, other.span)));
    }
    let name = without_section(section.as_reference().filter(|it| it.last().arguments.is_some())?);
    let edits = places.into_iter().map(|(scope, span)| {
        let editor = Editor::new(facts.program.sources, scope.file());
        editor.spelling(span, &section.to_string()).and_then(|_| editor.replace(span, &name))
    });
    unsafe_fix(format!("map all of `{name}`"), edits)
}

/// Moves a variable from its `enter data` to one that follows its allocation.
pub fn map_later(fault: &Fault, facts: &ProgramFacts) -> Option<Fix> {
    let mapped = fault.evidence(Role::Mapped).filter(|_| is_wanted(fault, facts))?.span;
    let (subject, scope) = (Subject::of(fault, facts), facts.program.scope_at(mapped)?);
    let (early, allocation) =
        (listing_at(scope, mapped)?, subject.spots(fault.evidence(Role::Allocated)?).into_iter().next()?);
    let (clause, _) = early.variables().find(|(_, item)| item.span == mapped)?;
    let text = format!("!$acc enter data {}({})", clause.kind.spelling(), allocation.name?);
    let edits =
        [subject.editor(scope).remove_item(early, mapped), after(allocation.scope, allocation.span, &text, facts)];
    unsafe_fix(format!("map `{}` after it is allocated", fault.location), edits)
}

/// Makes an update of the object at `item` one of those components that hold no address.
pub fn without_addresses(item: Span, facts: &ProgramFacts) -> Option<Fix> {
    let scope = facts.program.scope_at(item)?;
    let (object, editor) = (reference_at(scope, item)?, Editor::new(facts.program.sources, scope.file()));
    let ty = scope.leaf(object)?.derived().filter(|ty| ty.is_complete() && scope.type_of(object).rank == Some(0))?;
    let (text, inline) = (editor.spelling(item, &object.to_string())?, ty.components().filter(|it| !it.is_indirect()));
    let parts = inline.map(|it| it.derived().is_none().then(|| format!("{text}%{}", it.name)));
    let parts = parts.collect::<Option<Vec<_>>>().filter(|parts| !parts.is_empty())?;
    let is_update = listing_at(scope, item)?.kind == DirectiveKind::Update;
    unsafe_fix(
        "update only the components that hold no address".into(),
        [editor.replace(item, &parts.join(", ")).filter(|_| is_update)],
    )
}

/// Ways to give a callee the device's address, from the innermost call outwards.
pub fn pass_device_address(fault: &Fault, facts: &ProgramFacts) -> Vec<Fix> {
    let calls = if is_wanted(fault, facts) { Subject::of(fault, facts).uses } else { Vec::new() };
    let wrap = |Spot { scope, span, name }| {
        let clause = format!("use_device({})", name?);
        let edits = around_call(scope, span, &clause, facts)?.into_iter().map(Some);
        unsafe_fix(format!("put `host_data {clause}` around the call in `{}`", scope.name()), edits)
    };
    calls.into_iter().filter_map(wrap).collect()
}
