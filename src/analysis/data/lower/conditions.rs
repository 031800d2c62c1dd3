//! The values of guard variables, and the conditions that are made from them.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::super::guard::{Cond, Origin, Symbol, Test};
use super::super::path::{Path, Root, Storage};
use super::super::store::Value;
use super::Lowerer;
use super::places::{Resolved, Shape};
use crate::ir::{
    Attributes, BaseType, Branch, Expr, ExprKind, Name, Operator, Reference, Stmt, StmtKind, walk, walk_exprs,
};
use crate::semantics::{Class, Entity, Var, intrinsic};

impl<'p> Lowerer<'_, 'p> {
    /// A condition about which nothing is known, and that no other is the same as.
    pub(super) fn opaque_cond(&mut self) -> Cond {
        let subject = Path::new(Root::Local, self.unit(), Name::new(""), Storage::Inline);
        Cond::test(self.fresh_symbol(subject, Origin::Opaque), Test::True)
    }

    /// A test that is not understood. It is the same wherever it is written, if the procedure changes nothing in it.
    fn computed_cond(&mut self, expr: &Expr) -> Cond {
        let scope = self.scope;
        let assigned = self.assigned.get_or_insert_with(|| assigned_names(&scope.unit().body));
        let may_change = |operand: &Expr| {
            operand.as_reference().is_some_and(|reference| {
                let is_function = scope.variable(reference.name).is_none_or(|variable| variable.is_procedure());
                assigned.contains(&reference.name) || (is_function && intrinsic(reference.name).is_none())
            })
        };
        let is_changing = !self.varying.is_empty() || expr.any(&mut { may_change });
        let is_table_of_flags =
            |leaf: Var| leaf.class() == Class::Logical && leaf.shape.is_some() && self.survey.is_record(leaf.name);
        if expr.as_reference().and_then(|_| scope.leaf(expr)).is_some_and(is_table_of_flags) {
            let subject = Path::new(Root::Local, self.unit(), Name::new(""), Storage::Inline);
            return Cond::test(self.fresh_symbol(subject, Origin::Bookkeeping), Test::True);
        } else if is_changing {
            return self.opaque_cond();
        }
        let subject = Path::new(Root::Local, self.unit(), Name::new(""), Storage::Inline);
        Cond::test(Symbol { subject, version: 0, origin: Origin::Opaque }, Test::Other(FxBuildHasher.hash_one(expr)))
    }

    /// An exact condition for a logical expression, as simple as what holds here allows.
    pub(super) fn cond(&mut self, expr: &Expr) -> Cond {
        let cond = self.plain_cond(expr).filter(Cond::is_exact).unwrap_or_else(|| self.computed_cond(expr));
        self.simplify(cond)
    }

    pub(super) fn simplify(&self, cond: Cond) -> Cond {
        if self.reach.atoms().next().is_none() {
            return cond;
        }
        if self.reach.implies(&cond) {
            return Cond::TRUE;
        }
        let settled = |simpler: Cond, atom| match Cond::of(atom) {
            test if self.reach.implies(&test) => simpler.assume(atom, true),
            test if self.reach.implies(&test.not()) => simpler.assume(atom, false),
            _ => simpler,
        };
        if self.reach.and(&cond).is_false() { Cond::FALSE } else { cond.atoms().fold(cond, settled) }
    }

    fn plain_cond(&mut self, expr: &Expr) -> Option<Cond> {
        match &expr.kind {
            ExprKind::Parenthesized(inner) => self.plain_cond(inner),
            ExprKind::Unary(Operator::Not, inner) => {
                self.plain_cond(inner).filter(Cond::is_exact).map(|inner| inner.not())
            }
            ExprKind::Binary(operator, pair) if operator.is_comparison() => {
                self.comparison(*operator, &pair[0], &pair[1])
            }
            ExprKind::Binary(operator, pair) => {
                let (left, right) = (self.cond(&pair[0]), self.cond(&pair[1]));
                match operator {
                    Operator::And => Some(left.and(&right)),
                    Operator::Or => Some(left.or(&right)),
                    Operator::Equivalent => Some(left.and(&right).or(&left.not().and(&right.not()))),
                    Operator::NotEquivalent => Some(left.and(&right.not()).or(&left.not().and(&right))),
                    _ => None,
                }
            }
            ExprKind::Reference(reference) => {
                self.inquiry(reference).or_else(|| self.scalar_value(expr)?.satisfies(Test::True))
            }
            _ => self.scope.constant(expr).map(|value| Cond::constant(value != 0)),
        }
    }

    /// The test of one branch of a SELECT TYPE, the same wherever the same object meets the same type.
    pub(super) fn type_guard(&mut self, branch: &Branch) -> Cond {
        let Some(StmtKind::Block(block)) = branch.body.first().map(|first| &first.kind) else {
            return self.opaque_cond();
        };
        let Some(name) = block.locals.first().and_then(|&name| self.variable(name)) else { return self.opaque_cond() };
        let (BaseType::Derived(ty) | BaseType::Class(ty)) = name.declared.ty.base else {
            return if name.declared.ty.base == BaseType::Implicit { Cond::TRUE } else { self.opaque_cond() };
        };
        let object = name.declared.variable.selector.as_deref().and_then(|selector| self.resolve_expr(selector));
        match object.as_ref().map(|object| &object.targets[..]) {
            Some([(_, place)]) => {
                Cond::test(Symbol { subject: place.path, version: 0, origin: Origin::Opaque }, Test::HasType(ty))
            }
            _ => self.opaque_cond(),
        }
    }

    /// `associated(pointer, target)`, if the pointer may have been given that target here.
    fn points_at(&mut self, pointer: &Expr, target: &Expr) -> Option<Cond> {
        let (pointees, targets) = (self.resolve_expr(pointer)?.targets, self.resolve_expr(target)?.targets);
        let pairs = pointees.iter().flat_map(|pointee| targets.iter().map(move |target| (pointee, target)));
        let same = pairs.filter(|((_, a), (_, b))| a.path == b.path).map(|((a, _), (b, _))| a.and(b));
        same.reduce(|any, next| any.or(&next))
    }

    /// `present`, `allocated` and the like.
    fn inquiry(&mut self, call: &Reference) -> Option<Cond> {
        let arguments = call.first().arguments.filter(|_| !call.has_members() && self.variable(call.name).is_none())?;
        let first = arguments.first()?.without_keyword();
        let test = match (call.name.as_str(), &first.kind) {
            ("present", _) => {
                return Some(Cond::test(
                    Symbol { subject: self.variable(first.as_name()?)?.named, version: 0, origin: Origin::Input },
                    Test::Given,
                ));
            }
            ("any", ExprKind::Array(items)) => {
                return Some(items.iter().fold(Cond::FALSE, |any, item| any.or(&self.cond(item))));
            }
            ("allocated" | "associated", _) if arguments.len() == 1 => Test::Allocated,
            ("associated", _) => return self.points_at(first, arguments.get(1)?.without_keyword()),
            ("acc_is_present", _) => Test::Mapped,
            _ => return None,
        };
        let mut cond = Cond::FALSE;
        for (alternative, place) in self.resolve_expr(first)?.targets {
            cond = cond.or(&alternative.and(&Cond::test(self.fresh_symbol(place.path, Origin::Bookkeeping), test)));
        }
        Some(cond)
    }

    pub(super) fn comparison(&mut self, operator: Operator, left: &Expr, right: &Expr) -> Option<Cond> {
        let text = |expr: &Expr| {
            if let ExprKind::Text(bytes) = &expr.kind { Some(Name::from_bytes(bytes.trim_ascii_end())) } else { None }
        };
        if let Some((subject, word)) =
            text(right).map(|word| (left, word)).or_else(|| text(left).map(|word| (right, word)))
        {
            let is_spelt = self.scalar_value(subject)?.satisfies(Test::Spells(word))?;
            return matches!(operator, Operator::Equal | Operator::NotEqual)
                .then(|| if operator == Operator::Equal { is_spelt } else { is_spelt.not() });
        }
        let (value, limit, operator) = match (self.scalar_value(left)?, self.scalar_value(right)?) {
            (value, Value::Constant(limit)) => (value, limit, operator),
            (Value::Constant(limit), value) => (value, limit, mirrored(operator)),
            (Value::Symbol(a), Value::Symbol(b)) => {
                let is_lasting = |symbol: Symbol| symbol.subject.root() == Root::Static && symbol.version == 0;
                let subject = if is_lasting(a) { b } else { a };
                let (positive, is_negated) = match operator {
                    Operator::NotEqual => (Operator::Equal, true),
                    Operator::GreaterOrEqual => (Operator::Less, true),
                    Operator::LessOrEqual => (Operator::Greater, true),
                    other => (other, false),
                };
                // A record is compared with a constant, or for equality. An order between variables is computed.
                let is_record =
                    positive == Operator::Equal && [a, b].iter().any(|side| side.origin == Origin::Bookkeeping);
                let origin = if is_record { Origin::Bookkeeping } else { Origin::Opaque };
                let symbol = Symbol { version: a.version.max(b.version), origin, ..subject };
                let cond = Cond::test(symbol, Test::Other(FxBuildHasher.hash_one((a, positive, b))));
                return Some(if is_negated { cond.not() } else { cond });
            }
            _ => return None,
        };
        let (test, is_negated) = match operator {
            Operator::Equal => (Test::Equals(limit), false),
            Operator::NotEqual => (Test::Equals(limit), true),
            Operator::Less => (Test::Below(limit), false),
            Operator::GreaterOrEqual => (Test::Below(limit), true),
            Operator::LessOrEqual => (Test::Below(limit.checked_add(1)?), false),
            _ => (Test::Below(limit.checked_add(1)?), true),
        };
        value.satisfies(test).map(|cond| if is_negated { cond.not() } else { cond })
    }

    /// The value of a logical, integer or character expression, if it is a constant or a variable's.
    pub(super) fn scalar_value(&mut self, expr: &Expr) -> Option<Value> {
        let expr = expr.without_parentheses();
        let Some(reference) = expr.as_reference() else { return self.scope.constant(expr).map(Value::Constant) };
        if let (Some([text]), "trim" | "adjustl") = (reference.first().arguments, reference.name.as_str()) {
            return self.scalar_value(text);
        }
        let Some(found) = self.resolve(reference) else {
            let is_foreign =
                matches!(self.scope.lookup(reference.name), Entity::Foreign(_) | Entity::Unknown | Entity::Undeclared);
            let constant = self.scope.constant(expr).map(Value::Constant);
            let foreign = || {
                (is_foreign && reference.is_bare()).then(|| {
                    let subject = Path::new(Root::Local, self.unit(), reference.name, Storage::Inline);
                    let version = if self.varying.contains(&reference.name) { self.next_version() } else { 0 };
                    Value::Symbol(Symbol { subject, version, origin: Origin::Opaque })
                })
            };
            return constant.or_else(foreign);
        };
        let path = self.guard_variable(&found).filter(|_| reference.last().arguments.is_none())?;
        Some(self.unchanging_value(&found).map_or_else(|| self.value_at(path), Value::Constant))
    }

    /// The initial value of one of the procedure's saved variables, if nothing can change it.
    fn unchanging_value(&mut self, found: &Resolved<'p>) -> Option<i64> {
        let (unit, variable) = (self.scope.unit(), found.leaf);
        let is_own = variable.scope == self.scope
            && variable.common.is_none()
            && !variable.is(Attributes::TARGET | Attributes::OVERLAID | Attributes::POINTER);
        let initial = variable
            .variable
            .initial
            .as_deref()
            .filter(|_| is_own && found.named.parent().is_none() && unit.contained.is_empty())?;
        let assigned = self.assigned.get_or_insert_with(|| assigned_names(&unit.body));
        if assigned.contains(&variable.name) || variable.class() != Class::Logical {
            return None;
        }
        let mut is_passed = unit.namelist_members.iter().any(|(_, member)| *member == variable.name);
        walk_exprs(&unit.body, &mut |expr| {
            let is_call = |call: &&Reference| {
                call.has_members() || self.scope.variable(call.name).is_none_or(|callee| callee.is_procedure())
            };
            is_passed |= expr.as_reference().filter(is_call).is_some_and(|call| {
                call.arguments().any(|actual| actual.without_keyword().as_name() == Some(variable.name))
            })
        });
        self.scope.constant(initial).filter(|_| !is_passed)
    }

    /// The location of a scalar that could be a guard.
    pub(super) fn guard_variable(&self, found: &Resolved<'p>) -> Option<Path> {
        let is_discrete = found.is_complete
            && found.shape == Shape::Scalar
            && matches!(found.leaf.class(), Class::Logical | Class::Integer | Class::Character);
        match found.targets[..] {
            [(_, place)] if is_discrete => Some(place.path),
            _ => None,
        }
    }

    pub(super) fn value_at(&self, path: Path) -> Value {
        match self.latest.get(&path) {
            Some(&symbol) if !self.store.values.contains_key(&path) => Value::Symbol(symbol),
            _ => self.store.value(path, self.unit(), self.survey),
        }
    }

    /// The value of any expression that a guard variable could be given.
    pub(super) fn value(&mut self, expr: &Expr) -> Option<Value> {
        match &expr.without_parentheses().kind {
            ExprKind::Unary(Operator::Not, _) => Value::from_cond(self.cond(expr)),
            ExprKind::Binary(operator, _)
                if operator.is_comparison() || matches!(operator, Operator::And | Operator::Or) =>
            {
                Value::from_cond(self.cond(expr))
            }
            ExprKind::Reference(call) => {
                self.inquiry(call).and_then(Value::from_cond).or_else(|| self.scalar_value(expr))
            }
            _ => self.scalar_value(expr),
        }
    }

    /// Whether assignments to a scalar are followed. Other lasting variables count as set once and for all.
    fn is_guard(&self, path: Path) -> bool {
        let is_own = path.unit() == self.unit() && matches!(path.root(), Root::Local | Root::Dummy);
        (is_own && path.parent().is_none()) || self.survey.is_flag(path)
    }

    /// Gives a scalar a value; with none, a new unknown one of this origin.
    pub(super) fn set_value(&mut self, path: Path, value: Option<Value>, origin: Origin) {
        if !self.is_guard(path) {
            return;
        }
        let is_local = path.is_private_to(self.unit()) && !self.survey.is_flag(path);
        match value {
            Some(value) => {
                if self.store.values.get(&path) != Some(&value) {
                    self.store_mut().values.insert(path, value);
                    let is_seen = !is_local || !self.scope.unit().contained.is_empty();
                    self.published.extend(Some(value).filter(|value| is_seen && value.subjects().any(Path::is_dummy)));
                }
            }
            None if is_local => {
                let symbol = self.fresh_symbol(path, origin);
                self.latest.insert(path, symbol);
                if self.store.values.contains_key(&path) {
                    self.store_mut().values.remove(&path);
                }
            }
            None => {
                let is_mere_setting = self.survey.is_flag(path) && self.survey.origin(path) == Origin::Opaque;
                let origin = if is_mere_setting && origin == Origin::Bookkeeping { Origin::Opaque } else { origin };
                let symbol = self.fresh_symbol(path, origin);
                self.store_mut().values.insert(path, Value::Symbol(symbol));
            }
        }
    }

    /// Forgets the value of a scalar, or those of an object's components.
    pub(super) fn forget_value(&mut self, found: &Resolved<'p>, origin: Origin) {
        if let Some(path) = self.guard_variable(found) {
            self.set_value(path, None, origin);
        } else if found.shape == Shape::Object {
            for (_, place) in &found.targets {
                let inside: Vec<_> =
                    self.store.values.keys().copied().filter(|path| path.starts_with(place.path)).collect();
                inside.into_iter().for_each(|path| self.set_value(path, None, Origin::Bookkeeping));
            }
        }
    }

    /// Gives the flags of a new object their default values.
    pub(super) fn initialize_flags(&mut self, object: Path, variable: crate::semantics::Var<'p>) {
        for component in variable
            .derived()
            .into_iter()
            .flat_map(|ty| ty.components())
            .filter(|component| component.shape.is_none() && !component.is_indirect())
        {
            let initial = component.variable.initial.as_deref().and_then(|initial| component.scope.constant(initial));
            if let Some((initial, path)) =
                initial.and_then(|initial| Some((initial, object.child(component.name, Storage::Inline)?)))
            {
                self.set_value(path, Some(Value::Constant(initial)), Origin::Bookkeeping);
            }
        }
    }
}

/// The variables that statements assign, or pass whole to a subroutine.
fn assigned_names(body: &[Stmt]) -> FxHashSet<Name> {
    let mut names = FxHashSet::default();
    let root = |expr: &Expr| expr.without_keyword().as_reference().map(|reference| reference.name);
    walk(body, &mut |stmt| match &stmt.kind {
        StmtKind::Assign(assignment) | StmtKind::PointerAssign(assignment) => names.extend(root(&assignment.target)),
        StmtKind::Call(call) => {
            let actuals = call.callee.as_reference().into_iter().flat_map(|callee| callee.arguments());
            names.extend(actuals.filter_map(|actual| actual.without_keyword().as_name()))
        }
        StmtKind::Do(repeated) => names.extend(repeated.counters().iter().map(|counter| counter.index)),
        StmtKind::Io(io) => names.extend(io.writes.iter().filter_map(root)),
        StmtKind::Opaque(mentioned) => names.extend(mentioned),
        _ => {}
    });
    names
}

/// The comparison that says the same with its sides exchanged.
fn mirrored(operator: Operator) -> Operator {
    match operator {
        Operator::Less => Operator::Greater,
        Operator::Greater => Operator::Less,
        Operator::LessOrEqual => Operator::GreaterOrEqual,
        Operator::GreaterOrEqual => Operator::LessOrEqual,
        other => other,
    }
}
