use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane, Severity};
use crate::domain::{FaultKind, Lifetime, Role};
use crate::engine::Fault;
use crate::ir::{IfKind, Stmt, StmtKind, walk};
use crate::rules::edit::fix;
use crate::rules::placement::just_before;
use crate::rules::repair;
use crate::rules::story::{Story, editor, severity};
use crate::source::Span;

/// Reports host data that is freed while it is mapped, or mapped before it is allocated.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    let name = fault.named();
    match (fault.kind, fault.evidence(Role::Mapped)) {
        (FaultKind::FreedWhileMapped, mapped) => {
            let is_dynamic = mapped.is_some_and(|mapped| mapped.is_dynamic)
                && repair::is_wanted(fault, facts)
                && name.name() == fault.location.name();
            let just_in_time = statement_at(&facts.program.scope(fault.unit).unit().body, fault.at.span)
                .filter(|_| is_dynamic)
                .and_then(|statement| {
                    let editor = editor(facts, statement)?;
                    let text =
                        format!("!$acc exit data delete({})", editor.spelling(fault.at.span, &name.to_string())?);
                    let release = just_before(facts.program.scope(fault.unit), fault.at.span, &text, facts);
                    fix(format!("release `{name}` first"), false, [release])
                });
            let is_component = fault.location.parent().is_some() && name.name() != fault.location.name();
            let held = if is_component { format!("its component `{}`", fault.location.name()) } else { "it".into() };
            let message = format!("`{name}` is deallocated while {held} is still mapped");
            Story::new(findings, severity(fault), fault, Lane::Host, message)
                .event(Role::Mapped, Lane::Upload, "mapped here")
                .event(Role::Bypassed, Lane::Host, "the release is skipped here")
                .calls()
                .finish("the next data at this address will seem to be present", "release it with `exit data` first")
                .fixes(repair::release(fault, facts))
                .fixes(just_in_time);
        }
        (FaultKind::Leak(Lifetime::Unfinalized), _) => {
            Story::new(
                findings,
                Severity::Warning,
                fault,
                Lane::Upload,
                format!("`{}` is freed while it is still mapped", fault.location),
            )
            .step(
                fault.declaration.unwrap_or(fault.at.span),
                Lane::Host,
                "this is an array, and its type's finalizer takes only a scalar, so it never runs",
            )
            .finish("mapped here", "make the finalizer `impure elemental`");
        }
        (FaultKind::MappedBeforeAllocation, Some(mapped)) => {
            Story::at(
                findings,
                severity(fault),
                fault,
                mapped,
                Lane::Upload,
                format!("`{}` is mapped before it is allocated", mapped.named.unwrap_or(name)),
            )
            .event(Role::Allocated, Lane::Host, "allocated here")
            .calls()
            .step(fault.at.span, Lane::Device, "so it is absent here")
            .finish("there is nothing to map yet", "move the `enter data` after the `allocate`")
            .fixes(repair::map_later(fault, facts))
            .steps_before = Some(0);
        }
        _ => {}
    }
}

/// The statement around `span`, if a directive can stand before it and run whenever it does.
fn statement_at(body: &[Stmt], span: Span) -> Option<Span> {
    let mut innermost = None;
    walk(body, &mut |stmt| {
        let is_inline = matches!(&stmt.kind, StmtKind::If(choice) if choice.kind == IfKind::Inline);
        let mut holds = stmt.span.contains(span);
        stmt.for_each_body(|inner| holds |= is_inline && inner.iter().any(|inner| inner.span.contains(span)));
        if holds {
            innermost.get_or_insert((stmt.label.is_none() && !is_inline).then_some(stmt.span));
        }
    });
    innermost.flatten()
}
