//! The names that occur in a program, outside its directives.

use rustc_hash::FxHashSet;

use crate::ir::{Name, walk_exprs};
use crate::semantics::Program;

pub fn of<'p>(program: &'p Program<'p>) -> FxHashSet<Name> {
    let mut names = FxHashSet::default();
    for unit in program.scopes().map(|scope| scope.unit()) {
        names.extend(unit.variables.iter().map(|variable| variable.name));
        names.extend(unit.uses.iter().flat_map(|used| &used.items).flat_map(|item| [item.local, item.remote]));
        walk_exprs(&unit.body, &mut |expr| names.extend(expr.as_reference().map(|reference| reference.name)));
    }
    names
}
