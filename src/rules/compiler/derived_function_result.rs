use super::hazards::evidence;
use crate::analysis::ProgramFacts;
use crate::diagnostic::Findings;
use crate::ir::ClauseKind;

/// Reports a call, in a vector loop, of a function whose result is of a derived type.
pub fn check(facts: &ProgramFacts, findings: &mut Findings) {
    let Some(evidence) = evidence("derived-function-result", facts.target) else { return };
    for (code, call) in facts.device().calls().filter(|(_, call)| call.enclosing(ClauseKind::Vector).is_some()) {
        let [target] = &call.targets[..] else { continue };
        let function = target.procedure.interface;
        if function.unit().result.and_then(|result| function.variable(result)?.derived()).is_some() {
            findings
                .warn(
                    call.site.span,
                    format!("a vector loop calls `{}`, whose result is of a derived type", call.name()),
                )
                .symbol(call.name())
                .label(&evidence)
                .reached(facts.device(), code)
                .help("call a subroutine that sets a private variable");
        }
    }
}
