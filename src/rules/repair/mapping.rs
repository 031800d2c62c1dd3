//! Repairs that map a variable, release it, or attach it to its parent.

use super::subject::{Spot, Subject, listing_at, spelling};
use super::{is_wanted, unsafe_fix};
use crate::analysis::ProgramFacts;
use crate::analysis::listings::Listed;
use crate::diagnostic::{Edit, Fix};
use crate::domain::{FaultKind, Role, Root};
use crate::engine::Fault;
use crate::ir::{ClauseKind, Directive, DirectiveKind, StmtKind, walk};
use crate::offload::Need;
use crate::rules::placement::{after, around, constructs_around, just_before};
use crate::semantics::Scope;
use crate::source::Span;

/// So many directives of one kind are tried.
const MOST_SIBLINGS: usize = 2;

fn is_exit(listed: &Listed) -> bool {
    listed.directive.kind == DirectiveKind::ExitData
}

/// Ways to have a variable on the device at its use.
pub fn map(fault: &Fault, facts: &ProgramFacts) -> Vec<Fix> {
    if !is_wanted(fault, facts) || fault.calls.iter().any(|hop| hop.is_copied) {
        return Vec::new();
    }
    let subject = &Subject::of(fault, facts);
    let exit = subject.declaration.and_then(|own| facts.listings().of(own).find(is_exit));
    let allocation = fault.evidence(Role::Allocated).and_then(|it| subject.spots(it).into_iter().next());
    let (entered, in_region) = (enter(subject, exit, allocation.as_ref()), join_region(subject, fault));
    let mut fixes = if exit.is_some() { [entered, in_region] } else { [in_region, entered] }.concat();
    fixes.extend(allocation.and_then(|it| enter_after(subject, &it, "create", exit.is_some())));
    if !matches!(fault.kind, FaultKind::NotPresent(Need::Update) | FaultKind::UnmatchedExit) {
        fixes.extend(subject.uses.iter().rev().filter_map(|spot| new_region(subject, spot)).take(1));
    }
    fixes
}

/// What a region must copy of a variable whose values come from outside it.
fn copying_clause(spot: &Spot) -> &'static str {
    if spot.variable().is_some_and(|it| it.is_intent_in()) { "copyin" } else { "copy" }
}

/// Adds it to the outermost `data` region around its use that maps anything.
fn join_region(subject: &Subject, fault: &Fault) -> Vec<Fix> {
    let maps = |it: &&Directive| {
        it.kind == DirectiveKind::Data && it.variables().any(|(clause, _)| clause.kind != ClauseKind::Present)
    };
    let regions = subject.uses.iter().rev().filter(|_| fault.kind != FaultKind::UnmatchedExit).filter_map(|spot| {
        let mut around = constructs_around(spot.scope, spot.span).into_iter().filter(|it| !it.span.contains(spot.span));
        let region = around.clone().find(maps).or_else(|| around.find(|it| it.kind == DirectiveKind::Data))?;
        let is_scratch = fault.location.root() == Root::Local && spot.scope.id == fault.owner;
        let clauses = is_scratch.then_some("create").into_iter().chain([copying_clause(spot)]);
        let add = |clause| {
            let edit = subject.add_to(spot.scope, region, clause, spot.name.as_deref());
            unsafe_fix(subject.addition(spot.scope, region, clause), [edit])
        };
        Some(clauses.filter_map(add).collect::<Vec<_>>()).filter(|fixes| !fixes.is_empty())
    });
    regions.take(MOST_SIBLINGS).flatten().collect()
}

/// Adds it to an `enter data` of its siblings, and to their `exit data` unless it is in one.
fn enter<'p>(subject: &Subject<'_, 'p>, exit: Option<Listed<'p>>, allocation: Option<&Spot<'p>>) -> Vec<Fix> {
    let next = allocation.and_then(|spot| {
        let mut next = None;
        spot.scope.unit().for_each_directive(|it| {
            next = next.or(Some(it).filter(|it| it.kind == DirectiveKind::EnterData && it.span > spot.span));
        });
        Some((spot.scope, next?, spot.name.as_deref()))
    });
    // A pointer or a dummy has no siblings by its declaration, but its own procedure may map others.
    let own = subject.uses.iter().find_map(|spot| {
        let mut last = None;
        spot.scope.unit().for_each_directive(|it| {
            last = Some(it).filter(|it| it.kind == DirectiveKind::EnterData && it.span < spot.span).or(last);
        });
        Some((spot.scope, last?, spot.name.as_deref()))
    });
    let model = exit.map(|exit| (exit.scope, exit.directive));
    let others = subject.siblings(model, |listed| listed.directive.kind == DirectiveKind::EnterData);
    let add = |(scope, directive, known): (Scope<'p>, &'p Directive, Option<&str>)| {
        let release = exit.is_none().then(|| releases(subject, Some((scope, directive)), "delete").next()).flatten();
        let edits = [subject.add_to(scope, directive, "copyin", known)].into_iter().chain(release.map(|it| Some(it.1)));
        unsafe_fix(subject.addition(scope, directive, "copyin"), edits)
    };
    let others = others.into_iter().map(|it| (it.scope, it.directive, None)).filter_map(add).take(MOST_SIBLINGS);
    next.and_then(add).into_iter().chain(others).chain(own.and_then(add)).collect()
}

/// Maps it where it is allocated, and releases it wherever its file frees it.
pub(super) fn enter_after<'p>(
    subject: &Subject<'_, 'p>,
    allocation: &Spot<'p>,
    clause: &str,
    is_released: bool,
) -> Option<Fix> {
    let (facts, name) = (subject.facts, allocation.name.as_ref()?);
    let mut edits =
        vec![after(allocation.scope, allocation.span, &format!("!$acc enter data {clause}({name})"), facts)];
    for scope in facts.program.scopes_of(allocation.scope.file()).filter(|_| !is_released) {
        walk(&scope.unit().body, &mut |stmt| {
            let StmtKind::Deallocate(objects) = &stmt.kind else { return };
            let own = objects.iter().filter(|it| scope.leaf(it).is_some_and(|it| Some(it.span) == subject.declaration));
            edits.extend(own.map(|it| just_before(scope, it.span, &format!("!$acc exit data delete({it})"), facts)));
        });
    }
    unsafe_fix(format!("map `{name}` with `{clause}` where it is allocated"), edits)
}

fn new_region<'p>(subject: &Subject<'_, 'p>, spot: &Spot<'p>) -> Option<Fix> {
    let clause = format!("{}({})", copying_clause(spot), spot.name.as_ref()?);
    let edits = around(spot.scope, spot.span, spot.span, &clause, subject.facts)?;
    unsafe_fix(format!("put `data {clause}` around the use in `{}`", spot.scope.name()), edits.into_iter().map(Some))
}

/// Additions to the `exit data` directives that release what `mapping` maps, each with its message.
fn releases<'s, 'p>(
    subject: &'s Subject<'_, 'p>,
    mapping: Option<(Scope<'p>, &'p Directive)>,
    clause: &'s str,
) -> impl Iterator<Item = (String, Edit)> + 's {
    subject.siblings(mapping, is_exit).into_iter().filter_map(move |Listed { scope, directive, .. }| {
        Some((subject.addition(scope, directive, clause), subject.add_to(scope, directive, clause, None)?))
    })
}

/// Ways to release a variable that `enter data` has mapped, beside its siblings.
pub fn release(fault: &Fault, facts: &ProgramFacts) -> Vec<Fix> {
    let Some(mapped) = fault.evidence(Role::Mapped).filter(|it| it.is_dynamic && is_wanted(fault, facts)) else {
        return Vec::new();
    };
    let subject = &Subject::of(fault, facts);
    let Some(spot) = subject.spots(mapped).into_iter().next() else { return Vec::new() };
    let mapping = listing_at(spot.scope, spot.span).map(|directive| (spot.scope, directive));
    let mut exits = Vec::new();
    spot.scope.unit().for_each_directive(|it| {
        exits.extend(Some(it).filter(|it| it.kind == DirectiveKind::ExitData && it.span > spot.span));
    });
    // A dummy or a pointer has no siblings by its declaration, but its own procedure may release others.
    let own = |clause| {
        let add = |exit| {
            Some((
                subject.addition(spot.scope, exit, clause),
                subject.add_to(spot.scope, exit, clause, spot.name.as_deref())?,
            ))
        };
        exits.iter().copied().rev().find_map(add)
    };
    let with = |clause| releases(subject, mapping, clause).take(MOST_SIBLINGS).chain(own(clause));
    let all = with("delete").chain(with("copyout").take(1));
    all.filter_map(|(message, edit)| unsafe_fix(message, [Some(edit)])).collect()
}

/// Ways to leave a component's address right in its parent's copy.
pub fn attach(fault: &Fault, facts: &ProgramFacts) -> Vec<Fix> {
    if !is_wanted(fault, facts) {
        return Vec::new();
    }
    let (subject, component) = (&Subject::of(fault, facts), fault.location.name());
    let spot_of = |event| subject.spots(event).into_iter().next();
    let repair = || match fault.kind {
        FaultKind::ParentMappedLater => {
            let Spot { scope, span, name } = spot_of(fault.evidence(Role::Parent)?)?;
            // An `attach` would do by the specification, but libgomp refuses the parent of what is mapped.
            let early = spot_of(fault.evidence(Role::Mapped)?).filter(|it| is_standalone(it.scope, it.span))?;
            let directive = listing_at(early.scope, early.span)?;
            let (clause, _) = directive.variables().find(|(_, item)| item.span == early.span)?;
            let text = format!("!$acc enter data {}({}%{component})", clause.kind.spelling(), name?);
            let later = after(scope, span, &text, facts).filter(|_| is_standalone(scope, span));
            let removal = subject.editor(early.scope).remove_item(directive, early.span);
            unsafe_fix(format!("map `{component}` after its parent"), [removal, later])
        }
        FaultKind::ParentCopiedBack => {
            let Spot { scope, span, name } = spot_of(fault.at)?;
            let edit = just_before(scope, span, &format!("!$acc exit data detach({}%{component})", name?), facts);
            unsafe_fix(format!("detach `{component}` first"), [edit.filter(|_| is_standalone(scope, span))])
        }
        _ => {
            let Spot { scope, span, name } = spot_of(fault.evidence(Role::Mapped)?)?;
            let parent = name?.rsplit_once('%')?.0.to_owned();
            let message = format!("map `{}` first", fault.location.parent().and_then(spelling)?);
            if is_standalone(scope, span) {
                return unsafe_fix(
                    message,
                    [just_before(scope, span, &format!("!$acc enter data copyin({parent})"), facts)],
                );
            }
            unsafe_fix(message, around(scope, span, span, &format!("copyin({parent})"), facts)?.into_iter().map(Some))
        }
    };
    repair().into_iter().collect()
}

fn is_standalone(scope: Scope, item: Span) -> bool {
    listing_at(scope, item).is_some_and(|it| matches!(it.kind, DirectiveKind::EnterData | DirectiveKind::ExitData))
}
