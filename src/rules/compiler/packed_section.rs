use super::hazards::evidence;
use crate::analysis::ProgramFacts;
use crate::diagnostic::Findings;
use crate::ir::Expr;

/// Reports a section that device code passes to an explicit-shape dummy, and that is not plainly contiguous.
pub fn check(facts: &ProgramFacts, findings: &mut Findings) {
    let Some(evidence) = evidence("packed-section", facts.target) else { return };
    for (code, call) in facts.device().calls() {
        let [target] = &call.targets[..] else { continue };
        let actuals = target.procedure.arguments(&call.site.reference, call.site.span);
        for (position, actual) in actuals.iter().enumerate() {
            let Some((actual, reference)) = actual.as_ref().and_then(|it| Some((it, it.as_reference()?))) else {
                continue;
            };
            let needs_contiguous = target.procedure.dummy(position).is_some_and(|dummy| dummy.has_explicit_shape());
            if needs_contiguous && reference.last().arguments.is_some_and(has_leading_bound) {
                findings
                    .warn(actual.span, format!("this section of `{}` is packed for the call", reference.symbol()))
                    .symbol(reference.symbol())
                    .label(&evidence)
                    .reached(facts.device(), code)
                    .help("write a bare `:` in every dimension but the last of the section");
            }
        }
    }
}

/// `a(1:, :)`, but not `a(:, 1:)`.
fn has_leading_bound(subscripts: &[Expr]) -> bool {
    subscripts
        .iter()
        .filter_map(Expr::as_range)
        .rev()
        .skip(1)
        .any(|range| range.lower.is_some() || range.upper.is_some())
}
