use super::hazards::evidence;
use crate::analysis::ProgramFacts;
use crate::diagnostic::Findings;
use crate::ir::{Attributes, ClauseKind};

/// Reports the first `intent(in)` pointer dummy that each tiled construct reads.
pub fn check(facts: &ProgramFacts, findings: &mut Findings) {
    let Some(evidence) = evidence("tiled-pointer", facts.target) else { return };
    for code in facts.device().kernels() {
        let Some(tile) = code.directives().find_map(|directive| directive.clause(ClauseKind::Tile)) else { continue };
        let mut inputs = code.variables.iter().filter(|(it, _)| it.is_intent_in() && it.shape.is_some());
        if let Some((pointer, used)) = inputs.find(|(it, _)| it.is(Attributes::POINTER)) {
            findings
                .warn(used.span, format!("a tiled loop reads the pointer dummy `{}`", pointer.name))
                .symbol(pointer.name)
                .label(&evidence)
                .step(tile.span, "the loops are tiled here")
                .help("drop the `pointer` attribute from the dummy");
        }
    }
}
