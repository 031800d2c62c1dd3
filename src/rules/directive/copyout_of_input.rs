use crate::analysis::{ProgramFacts, UnitFacts};
use crate::diagnostic::Findings;
use crate::ir::{Attributes, ClauseKind, DirectiveKind};

/// Reports a region that copies out an `intent(in)` dummy, which nothing in it may set.
pub fn check(unit: &UnitFacts, _: &ProgramFacts, findings: &mut Findings) {
    for region in unit.regions().filter(|region| region.kind() != DirectiveKind::ExitData) {
        for (_, item) in region.directive().variables().filter(|(clause, _)| clause.kind == ClauseKind::CopyOut) {
            let Some(reference) = item.as_reference() else { continue };
            let Some(designator) = unit.scope.designator(reference).filter(|found| found.is_complete) else { continue };
            // The intent of a pointer says nothing of its target, and an object may be named for its pointers' sake.
            let is_protected = designator.parts.iter().all(|part| !part.is(Attributes::POINTER))
                && designator.leaf().is_some_and(|leaf| leaf.derived().is_none());
            let (dummy, symbol) = (designator.root(), reference.symbol());
            if dummy.is_intent_in() && is_protected {
                findings
                    .warn(item.span, format!("`{symbol}` is in `copyout`, but is an input"))
                    .symbol(symbol)
                    .label("unless it is already present, the caller's values are overwritten")
                    .step(dummy.span, "declared `intent(in)` here")
                    .help("name it only in `copyin`, or in `present`");
            }
        }
    }
}
