//! What one unit calls and assigns.

use rustc_hash::FxHashMap;

use crate::analysis::refusal::{refused_options, tested_names};
use crate::ir::{Attributes, BaseType, ClauseKind, DirectiveKind, Expr, ExprKind, Name, Stmt, StmtKind, walk};
use crate::semantics::{CallSite, Callee, Class, Entity, Scope, UnitId};
use crate::source::Span;

/// A call that may reach more procedures than this is treated as unresolved.
pub const MAX_CALL_TARGETS: usize = 24;

#[derive(Default)]
pub struct Outline<'p> {
    /// By the call's span and name. Intrinsics are left out.
    pub calls: FxHashMap<(Span, Name), Callee<'p>>,
    pub has_defined_assignments: bool,
    pub callees: Vec<UnitId>,
    /// Procedures that it names without calling.
    pub passed: Vec<UnitId>,
    pub uses_openacc: bool,
    /// It has a `data` or an `enter data` directive that maps something.
    pub maps_data: bool,
    /// It has an `enter data`, `exit data` or `update`, or calls the runtime.
    pub moves_data: bool,
    pub sets_default_queue: bool,
    /// Of data that outlives the unit, by the last name: logical or set to a constant, assigned, and set otherwise.
    pub flags: Vec<Name>,
    pub assigned: Vec<Name>,
    pub counted: Vec<Name>,
    pub inputs: Vec<Name>,
    /// The logical arrays in which it sets an element to a constant.
    pub switched: Vec<Name>,
    /// The variables for some value of which it refuses to run on a GPU, and those that `if` clauses test.
    pub refused: Vec<Name>,
    pub device_switches: Vec<Name>,
}

pub fn last_name(expr: &Expr) -> Option<Name> {
    expr.without_keyword().as_reference().map(|reference| reference.last().name)
}

/// Whether a variable is passed only to dummies with `intent(in)`.
fn only_reads(call: &CallSite, name: Name) -> bool {
    let Callee::Procedures(targets) = &call.callee else { return false };
    targets.iter().all(|target| {
        target.arguments(&call.reference, call.span).iter().enumerate().all(|(index, actual)| {
            actual.as_deref().and_then(Expr::as_name) != Some(name)
                || target.dummy(index).is_some_and(|dummy| dummy.is_intent_in())
        })
    })
}

impl<'p> Outline<'p> {
    pub fn new(scope: Scope<'p>) -> Self {
        let unit = scope.unit();
        let mut outline = Self {
            uses_openacc: unit.has_directives && !unit.is_module(),
            inputs: unit.namelist_members.iter().map(|(_, member)| *member).collect(),
            ..Self::default()
        };
        walk(&unit.body, &mut |stmt| {
            outline.note_assignments(scope, stmt);
            outline.moves_data |=
                matches!(&stmt.kind, StmtKind::Directive(directive) if directive.kind != DirectiveKind::Wait);
            outline.sets_default_queue |=
                stmt.directive().is_some_and(|directive| directive.has(ClauseKind::DefaultAsync));
            outline.maps_data |= stmt.directive().is_some_and(|directive| {
                matches!(directive.kind, DirectiveKind::Data | DirectiveKind::EnterData)
                    && directive.variables().any(|(clause, _)| clause.kind != ClauseKind::Present)
            });
            if let Some(test) = stmt.directive().and_then(|directive| directive.argument(ClauseKind::If)) {
                tested_names(test, &mut outline.device_switches);
            }
            if let StmtKind::If(choice) = &stmt.kind {
                choice.branches.iter().for_each(|branch| refused_options(branch, scope, &mut outline.refused));
            }
            scope.for_each_call_of(stmt, &mut |call| {
                match &call.callee {
                    Callee::Intrinsic(_) => return,
                    Callee::Procedures(targets) if targets.len() <= MAX_CALL_TARGETS => {
                        outline.callees.extend(targets.iter().map(|target| target.scope.id))
                    }
                    Callee::Procedures(targets) => outline.passed.extend(targets.iter().map(|target| target.scope.id)),
                    Callee::Outside(name) if name.as_str().starts_with("acc_") => {
                        outline.sets_default_queue |= *name == "acc_set_default_async";
                        (outline.uses_openacc, outline.moves_data) = (true, true)
                    }
                    Callee::Outside(_) => {}
                    Callee::Indirect => {}
                }
                outline.note_arguments(scope, &call);
                outline.has_defined_assignments |= matches!(call.reference, std::borrow::Cow::Owned(_));
                outline.calls.insert((call.span, call.reference.last().name), call.callee);
            });
        });
        let finalizers =
            unit.variables.iter().filter(|_| !unit.is_module() && !scope.is_interface()).filter_map(|variable| {
                match variable.ty.base {
                    BaseType::Derived(name) | BaseType::Class(name) => {
                        Scope::finalizer(scope.derived_type(name)?, variable.dimensions().len())
                    }
                    _ => None,
                }
            });
        outline.callees.extend(finalizers.map(|finalizer| finalizer.scope.id));
        outline.callees.retain(|&id| !scope.program.scope(id).is_interface());
        outline.callees.sort_unstable();
        outline.callees.dedup();
        outline
    }

    fn note_procedure(&mut self, scope: Scope<'p>, name: Name) {
        let named = match scope.lookup(name) {
            Entity::Procedure(found) if !found.is_interface() => Some(found),
            Entity::Procedure(_) => scope.external(name),
            Entity::Variable(declared) if declared.is(Attributes::EXTERNAL) => scope.external(name),
            _ => None,
        };
        self.passed.extend(named.map(|procedure| procedure.id));
    }

    fn note_arguments(&mut self, scope: Scope<'p>, call: &CallSite<'p>) {
        let actuals = call.reference.last().arguments.unwrap_or_default();
        for name in actuals.iter().filter_map(|actual| actual.without_keyword().as_name()) {
            match scope.variable(name) {
                Some(variable) if !variable.is_procedure() => {
                    let has_default =
                        variable.initial.is_some() && variable.is_static() && !variable.is(Attributes::PARAMETER);
                    self.inputs.extend((has_default && !only_reads(call, name)).then_some(name))
                }
                _ => self.note_procedure(scope, name),
            }
        }
    }

    fn note_assignments(&mut self, scope: Scope<'p>, stmt: &'p Stmt) {
        match &stmt.kind {
            StmtKind::Assign(assignment) => {
                if matches!(assignment.value.kind, ExprKind::Logical(_)) {
                    self.switched.extend(last_name(&assignment.target).filter(|_| {
                        assignment.target.as_reference().is_some_and(|element| element.last().arguments.is_some())
                    }));
                }
                let Some(target) =
                    assignment.target.as_reference().filter(|target| target.has_members() || target.is_bare())
                else {
                    return;
                };
                let Some(designator) = scope.designator(target) else { return };
                let is_lasting =
                    target.has_members() || designator.root().is_static() || designator.root().scope != scope;
                let Some(leaf) = designator.leaf().filter(|leaf| is_lasting && leaf.shape.is_none()) else { return };
                let name = leaf.name;
                match leaf.class() {
                    Class::Logical => self.flags.push(name),
                    Class::Integer if scope.constant(&assignment.value).is_some() => self.flags.push(name),
                    Class::Integer | Class::Character => self.assigned.push(name),
                    _ => return,
                }
                self.counted
                    .extend(assignment.value.any(&mut |operand| last_name(operand) == Some(name)).then_some(name));
            }
            StmtKind::PointerAssign(assignment) => {
                assignment.value.as_name().into_iter().for_each(|name| self.note_procedure(scope, name))
            }
            StmtKind::Do(repeated) => {
                let lasting = repeated
                    .counters()
                    .iter()
                    .filter(|counter| scope.variable(counter.index).is_some_and(|index| index.is_static()));
                self.counted.extend(lasting.map(|counter| counter.index));
            }
            StmtKind::Io(io) => self.inputs.extend(io.writes.iter().filter_map(last_name)),
            StmtKind::Opaque(names) => {
                self.inputs.extend(names);
                names.iter().for_each(|&name| self.note_procedure(scope, name));
                self.passed.extend(names.iter().filter_map(|&name| scope.external(name)).map(|procedure| procedure.id));
            }
            _ => {}
        }
    }
}
