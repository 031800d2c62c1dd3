use super::hazards::evidence;
use crate::analysis::ProgramFacts;
use crate::analysis::UnitFacts;
use crate::diagnostic::Findings;
use crate::ir::{BaseType, ClauseKind, Expr};

/// Reports an object that a region maps by its declared class, and that a clause inside names by its dynamic type.
pub fn check(facts: &ProgramFacts, findings: &mut Findings) {
    let Some(evidence) = evidence("mapped-as-base-class", facts.target) else { return };
    for scope in facts.program.scopes().filter(|scope| scope.unit().has_directives) {
        for region in UnitFacts::new(scope, facts.target).regions() {
            for (_, item) in region.directive().variables().filter(|(clause, _)| clause.kind.is_data()) {
                let Some(selected) = item.as_name().and_then(|name| scope.variable(name)) else { continue };
                let Some(name) = selected.selector.as_deref().and_then(Expr::as_name) else { continue };
                let Some(object) = scope.variable(name).filter(|it| matches!(it.ty.base, BaseType::Class(_))) else {
                    continue;
                };
                let mut outer = region.enclosing().flat_map(|outer| outer.directive().variables());
                let mapping = outer.find(|(clause, it)| {
                    clause.kind.is_data() && clause.kind != ClauseKind::Present && it.as_name() == Some(name)
                });
                if let Some((_, mapping)) = mapping.filter(|_| selected.derived() != object.derived()) {
                    findings
                        .warn(
                            item.span,
                            format!("`{name}` was mapped as its base class, and is named here as an extension"),
                        )
                        .symbol(name)
                        .label(&evidence)
                        .step(mapping.span, "mapped here, with the size of the base class")
                        .help("map it inside each branch of the `select type`");
                }
            }
        }
    }
}
