//! Finds the options that were never ported: the switches behind which faults crowd.

use rustc_hash::{FxHashMap, FxHashSet};

use super::data::{is_firm, lacks_its_own};
use crate::domain::FaultKind;
use crate::engine::{Fault, Share};

/// With fewer variables at fault behind it, a switch leads to ported code that has a slip.
const FEWEST_VARIABLES: usize = 4;

/// Gives each such fault its switch. The switch that accounts for the most goes first.
pub fn name_unported_options(faults: &mut [Fault]) {
    let is_candidate = |fault: &&mut Fault| {
        fault.share == Share::All
            && !fault.switches.is_empty()
            && is_firm(fault)
            && !matches!(
                fault.kind,
                FaultKind::FreedWhileMapped | FaultKind::PartiallyPresent | FaultKind::MappedBeforeAllocation
            )
    };
    let mut open: Vec<_> = faults.iter_mut().filter(is_candidate).collect();
    let mut lacking = FxHashMap::<_, FxHashSet<_>>::default();
    open.iter()
        .filter(|it| lacks_its_own(it))
        .for_each(|it| _ = lacking.entry(it.owner).or_default().insert(it.location));
    open.retain(|fault| !lacks_its_own(fault) || lacking[&fault.owner].len() >= FEWEST_VARIABLES);
    loop {
        let mut behind = FxHashMap::<_, FxHashSet<_>>::default();
        for (fault, switch) in open.iter().flat_map(|fault| fault.switches.iter().map(move |it| (fault, it))) {
            behind.entry(switch.key()).or_default().insert(fault.location);
        }
        let most = behind.into_iter().map(|(key, variables)| (variables.len(), key)).max();
        let Some((_, key)) = most.filter(|(count, _)| *count >= FEWEST_VARIABLES) else { return };
        open.retain_mut(|fault| {
            fault.option = fault.switches.iter().find(|it| it.key() == key).cloned();
            fault.option.is_none()
        });
    }
}
