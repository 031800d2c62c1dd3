use super::hazards::evidence;
use crate::analysis::ProgramFacts;
use crate::diagnostic::Findings;
use crate::ir::Attributes;

/// Reports ALLOCATED, in device code, of a component that is reached through a pointer component.
pub fn check(facts: &ProgramFacts, findings: &mut Findings) {
    let Some(evidence) = evidence("allocated-behind-pointer", facts.target) else { return };
    for (code, stmt) in facts.device().statements() {
        stmt.for_each_expr(|outermost| {
            outermost.walk(&mut |expr| {
                let call = expr.as_reference().filter(|call| call.name == "allocated");
                let Some(subject) = call.and_then(|call| call.arguments().next()?.without_keyword().as_reference())
                else {
                    return;
                };
                let parts = code.scope.designator(subject).map(|found| found.parts).unwrap_or_default();
                if parts.iter().skip(1).any(|part| part.is(Attributes::POINTER)) {
                    findings
                        .warn(
                            expr.span,
                            format!("device code asks whether `{}` is allocated, through a pointer", subject.symbol()),
                        )
                        .symbol(subject.symbol())
                        .label(&evidence)
                        .reached(facts.device(), code)
                        .help("ask on the host, and give the kernel the answer");
                }
            })
        });
    }
}
