use super::hazards::evidence;
use crate::analysis::ProgramFacts;
use crate::diagnostic::Findings;
use crate::ir::ExprKind;
use crate::semantics::Class;

/// Reports a character variable of assumed or deferred length in a compute construct.
pub fn check(facts: &ProgramFacts, findings: &mut Findings) {
    let Some(evidence) = evidence("open-length-character", facts.target) else { return };
    for (text, used) in facts.device().kernels().flat_map(|code| &code.variables) {
        let is_open =
            text.ty.kind.as_ref().is_some_and(|length| matches!(length.kind, ExprKind::Star | ExprKind::Range(_)));
        if text.class() == Class::Character && is_open {
            findings
                .warn(used.span, format!("a kernel uses `{}`, a string whose length is left open", text.name))
                .symbol(text.name)
                .label(&evidence)
                .step(text.span, "declared here")
                .help("test or copy it on the host, and give the kernel a logical or a string of a stated length");
        }
    }
}
