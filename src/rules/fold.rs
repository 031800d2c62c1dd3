//! Runs the rules about device data, and folds a flood of findings with one cause into one.

use rustc_hash::FxHashMap;

use crate::analysis::ProgramFacts;
use crate::analysis::data::{Fault, FaultKind};
use crate::diagnostic::{Finding, Findings, Origin, fold_flood, merge_repeats};
use crate::semantics::UnitId;

/// The procedure that is to blame, for the faults that may be folded.
fn culprit(fault: &Fault, facts: &ProgramFacts) -> Option<UnitId> {
    match fault.kind {
        // Each variable that a list of clauses lacks is a slip of its own, unless the caller is not ported at all.
        FaultKind::NotPresent(_) => {
            let owner = facts.program.scope(fault.owner);
            (!owner.unit().has_directives && !owner.is_main_program()).then_some(fault.owner)
        }
        FaultKind::Leak(_) => Some(fault.owner),
        _ => Some(fault.unit),
    }
}

pub fn check_faults(
    check: fn(&Fault, &ProgramFacts, &mut Findings),
    faults: &[Fault],
    facts: &ProgramFacts,
    findings: &mut Findings,
) {
    let mut groups = FxHashMap::<_, Vec<Finding>>::default();
    for fault in faults {
        let before = findings.len();
        check(fault, facts, findings);
        for mut finding in findings.split_off(before) {
            let owner = facts.program.scope(fault.owner).name();
            finding.origin = Some(Origin { storage: fault.location.to_string(), owner: owner.to_string() });
            match culprit(fault, facts) {
                Some(culprit) => {
                    let cause = (culprit, std::mem::discriminant(&fault.kind), finding.severity, finding.is_possible);
                    groups.entry(cause).or_default().push(finding);
                }
                None => findings.extend(vec![finding]),
            }
        }
    }
    for group in groups.into_values() {
        findings.extend(fold_flood(merge_repeats(group)));
    }
}
