//! The reads, writes and allocations of ordinary statements.

use super::super::flow::{Accessor, Action, Cover, Label, Place};
use super::super::guard::Origin;
use super::super::path::{Path, Root, Storage};
use super::super::store::{Targets, only};
use super::Lowerer;
use super::places::{Resolved, Shape};
use crate::ir::{
    Allocate, Assignment, Attributes, BaseType, Block, Expr, ExprKind, Io, Name, Reference, Stmt, StmtKind, walk,
};
use crate::semantics::{Intrinsic, Scope, intrinsic};
use crate::source::Span;

fn is_namelist(variable: &crate::ir::Variable) -> bool {
    variable.is(Attributes::NAMELIST) && variable.ty.base == BaseType::Implicit
}

impl<'p> Lowerer<'_, 'p> {
    pub(super) fn procedure(&mut self) {
        let unit = self.scope.unit();
        walk(&unit.body, &mut |stmt| {
            if let StmtKind::GoTo(jump) = &stmt.kind {
                self.jump_targets.extend(&jump.labels);
            }
        });
        let is_own_object = |variable: &&crate::ir::Variable| {
            matches!(variable.ty.base, BaseType::Derived(_) | BaseType::Class(_)) && variable.selector.is_none()
        };
        let objects: Vec<_> =
            unit.variables.iter().filter(is_own_object).filter_map(|object| self.variable(object.name)).collect();
        let objects: Vec<_> = objects
            .into_iter()
            .filter(|object| object.named.root() == Root::Local && !object.declared.is(Attributes::POINTER))
            .collect();
        for object in &objects {
            self.initialize_flags(object.location, object.declared);
        }
        let declared = self.enter_declared();
        self.statements(&unit.body);
        self.arrive(Label::Return, unit.end);
        if !self.reach.is_false() {
            if !self.scope.is_main_program() {
                objects
                    .iter()
                    .for_each(|object| self.finalize(&Expr::name(object.declared.name, object.declared.span)));
            }
            self.exit_region(declared, unit.end);
        }
    }

    pub(super) fn statements(&mut self, body: &'p [Stmt]) {
        for (index, stmt) in body.iter().enumerate() {
            if let Some(label) = stmt.label.filter(|label| self.jump_targets.contains(label)) {
                self.arrive(Label::Statement(label), stmt.span);
                let mut is_loop_head = false;
                walk(&body[index..], &mut |later| {
                    is_loop_head |= matches!(&later.kind, StmtKind::GoTo(jump) if jump.labels.contains(&label))
                });
                if is_loop_head {
                    let (_, moved) = self.forget_changes(&body[index..]);
                    moved.into_iter().for_each(|holder| self.lose_pointer(holder, stmt.span));
                }
            }
            if !self.reach.is_false() {
                self.statement(stmt);
            }
        }
    }

    fn statement(&mut self, stmt: &'p Stmt) {
        let span = stmt.span;
        match &stmt.kind {
            StmtKind::Assign(assignment) => self.assign(assignment),
            StmtKind::PointerAssign(assignment) => self.assign_pointer(assignment, span),
            StmtKind::Call(call) => self.call_statement(call),
            StmtKind::If(choice) => self.if_construct(choice, span),
            StmtKind::Select(select) => self.select(select, span),
            StmtKind::Do(repeated) => self.do_loop(stmt, repeated),
            StmtKind::Block(block) => self.block(block, span),
            StmtKind::Allocate(allocate) => self.allocate(allocate),
            StmtKind::Deallocate(objects) => objects.iter().for_each(|object| self.deallocate(object)),
            StmtKind::Nullify(pointers) => pointers.iter().for_each(|pointer| self.nullify(pointer)),
            StmtKind::Io(io) => self.input_output(io),
            StmtKind::Stop => self.stop(span),
            StmtKind::Return => self.jump(Label::Return, span),
            StmtKind::Exit(name) => self.exit_or_cycle(*name, false, span),
            StmtKind::Cycle(name) => self.exit_or_cycle(*name, true, span),
            StmtKind::GoTo(jump) => self.go_to(jump, span),
            StmtKind::Continue | StmtKind::OpenMpData(_) => {}
            StmtKind::Directive(directive) => self.standalone_directive(directive),
            StmtKind::Construct(construct) => self.construct(construct),
            StmtKind::Offloaded(body) => {
                let was_offloaded = std::mem::replace(&mut self.is_offloaded, true);
                self.statements(body);
                self.is_offloaded = was_offloaded;
            }
            StmtKind::Opaque(names) => names.iter().for_each(|&name| self.lose(&Expr::name(name, span))),
        }
    }

    /// Records that anything may have happened to a variable.
    pub(super) fn lose(&mut self, expr: &Expr) {
        let Some(found) = self.resolve_expr(expr) else { return };
        self.forget_value(&found, Origin::Opaque);
        if found.shape != Shape::Scalar || self.survey.listed_names.contains(&found.leaf.name) {
            self.events(Action::Lose, &found.targets, found.named, expr.span);
        }
        if found.leaf.is(Attributes::POINTER) && expr.as_reference().is_some_and(Reference::is_bare) {
            found.holders.iter().for_each(|(_, holder)| self.lose_pointer(holder.path, expr.span));
        }
    }

    /// Adds an access to data, if it is worth following.
    pub(super) fn access(&mut self, action: Action, expr: &Expr) {
        let Some(reference) = expr.as_reference().filter(|reference| self.may_be_followed(reference)) else { return };
        let Some(found) = self.resolve(reference) else { return };
        let is_plain_dummy =
            found.shape == Shape::Scalar && reference.is_bare() && !self.survey.listed_names.contains(&found.leaf.name);
        if is_plain_dummy && matches!(action, Action::Read(_)) && !self.read_scalars.insert(found.named) {
            return;
        }
        self.access_resolved(action, &found, expr.span);
    }

    pub(super) fn access_resolved(&mut self, action: Action, found: &Resolved<'p>, span: Span) {
        let is_unsure = self.is_offloaded || !found.is_complete || self.is_device_address(found);
        if self.kernel_privates.is_some() {
            self.device_roots.extend(found.targets.iter().map(|(_, place)| place.path.variable()));
        }
        self.events(if is_unsure { Action::Touch } else { action }, &found.targets, found.named, span);
    }

    pub(super) fn is_device_address(&self, found: &Resolved) -> bool {
        self.device_addresses.iter().any(|&listed| found.named.starts_with(listed))
    }

    /// Adds the reads and calls of an expression.
    pub(super) fn read(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Reference(reference) if reference.is_bare() => {
                self.access(Action::Read(Accessor::Statement), expr)
            }
            ExprKind::Reference(reference) => {
                if self.function_call(expr).is_some() {
                    return;
                }
                let is_inquiry =
                    self.variable(reference.name).is_none() && intrinsic(reference.name) == Some(Intrinsic::Inquiry);
                match reference.first().arguments.filter(|_| is_inquiry) {
                    Some([address]) if reference.name.as_str().ends_with("loc") => {
                        self.resolve_expr(address).into_iter().for_each(|found| self.escape(&found.targets, expr.span));
                    }
                    Some(_) => {}
                    None => {
                        self.read_subscripts(expr);
                        let is_stencil = self.kernel_privates.is_some() && self.is_stencil(reference);
                        self.access(
                            Action::Read(if is_stencil { Accessor::Stencil } else { Accessor::Statement }),
                            expr,
                        );
                    }
                }
            }
            ExprKind::ImpliedDo(implied) => {
                self.varying.push(implied.index);
                expr.for_each_child(|child| self.read(child));
                self.varying.pop();
            }
            _ => expr.for_each_child(|child| self.read(child)),
        }
    }

    pub(super) fn read_subscripts(&mut self, expr: &Expr) {
        expr.for_each_child(|child| self.read(child));
    }

    fn assign(&mut self, assignment: &Assignment) {
        let Assignment { target, value } = assignment;
        if self.defined_assignment(assignment) {
            return;
        }
        self.read(value);
        self.read_subscripts(target);
        let literal = if let ExprKind::Unary(_, inner) = &value.kind { inner } else { value };
        let is_constant = match &literal.kind {
            ExprKind::Reference(name) => name.is_bare() && self.variable(name.name).is_none(),
            kind => {
                matches!(kind, ExprKind::Integer(_) | ExprKind::Real(_) | ExprKind::Logical(_) | ExprKind::Complex(_))
            }
        };
        let accessor = match target.as_reference() {
            _ if is_constant => Accessor::Constant,
            Some(whole)
                if whole.last().arguments.is_none()
                    && self.may_be_followed(whole)
                    && self.resolve(whole).is_some_and(|found| found.named.storage() == Storage::Allocatable) =>
            {
                Accessor::Allocating
            }
            _ => Accessor::Statement,
        };
        let grows = matches!(&value.kind, ExprKind::Array(items) if items.len() > 1 && items.contains(target));
        if let Some(found) = (grows && accessor == Accessor::Allocating).then(|| self.resolve_expr(target)).flatten() {
            self.events(Action::Deallocate, &found.targets, found.named, target.span);
        }
        // Compilers let a function build its result in the target, so its kernels may write the device's copy.
        self.access(if self.is_device_function(value) { Action::Touch } else { Action::Write(accessor) }, target);

        let Some(reference) = target.as_reference() else { return };
        let is_numeric = self.variable(reference.name).is_none_or(|root| {
            root.shape == Shape::Array || matches!(root.declared.ty.base, BaseType::Real | BaseType::Complex)
        });
        let Some(found) = Some(reference).filter(|_| !is_numeric).and_then(|reference| self.resolve(reference)) else {
            return;
        };
        if let Some(path) = self.guard_variable(&found) {
            let is_plain = reference.last().arguments.is_none() && self.kernel_privates.is_none();
            let value = if is_plain { self.value(value) } else { None };
            self.set_value(path, value, Origin::Opaque);
        } else if found.shape == Shape::Object {
            self.assign_object(&found, value, target.span);
        }
    }

    /// Intrinsic assignment of a derived type, which replaces every component.
    fn assign_object(&mut self, object: &Resolved<'p>, value: &Expr, span: Span) {
        self.forget_value(object, Origin::Opaque);
        let has = |test: fn(&crate::ir::Variable) -> bool| {
            object.leaf.derived().is_some_and(|ty| ty.components().any(|component| test(&component)))
        };
        if has(|component| component.is_indirect() || matches!(component.ty.base, BaseType::Derived(_))) {
            object.targets.iter().for_each(|(_, place)| self.forget_pointers_in(place.path));
            self.events(Action::Replace, &object.targets, object.named, span);
        }
        if has(|component| component.is(Attributes::POINTER)) {
            let sources = value
                .as_reference()
                .filter(|built| self.variable(built.name).is_none())
                .and_then(|built| built.first().arguments);
            for source in sources.unwrap_or(std::slice::from_ref(value)) {
                self.resolve_expr(source.without_keyword())
                    .into_iter()
                    .for_each(|shared| self.escape(&shared.targets, span));
            }
        }
    }

    /// What an expression denotes as the target of a pointer or an associate name.
    fn pointee(&mut self, value: &Expr, name: Name) -> Targets {
        if let Some(result) = self.function_call(value) {
            return result;
        }
        match self.resolve_expr(value) {
            Some(found) if found.is_complete => {
                self.read_subscripts(value);
                found.targets
            }
            _ if value.as_reference().is_some_and(|call| call.name == "null") => Targets::new(),
            _ => {
                self.read(value);
                self.anonymous(name)
            }
        }
    }

    fn assign_pointer(&mut self, assignment: &Assignment, span: Span) {
        let pointer = self.resolve_expr(&assignment.target).filter(|pointer| pointer.is_complete);
        let targets =
            self.pointee(&assignment.value, pointer.as_ref().map_or(Name::new(""), |pointer| pointer.leaf.name));
        match pointer {
            Some(pointer) if targets.is_empty() => self.nullify_resolved(&pointer, span),
            Some(pointer) => self.point(&pointer.holders, targets, span),
            None => self.escape(&targets, span),
        }
    }

    fn nullify(&mut self, pointer: &Expr) {
        self.resolve_expr(pointer).into_iter().for_each(|found| self.nullify_resolved(&found, pointer.span));
    }

    /// Only a local pointer is made null. Nothing can be reached through another until it is set again.
    fn nullify_resolved(&mut self, pointer: &Resolved<'p>, span: Span) {
        if pointer.named.parent().is_none() && pointer.named.is_private_to(self.unit()) {
            self.point(&pointer.holders, Targets::new(), span);
        }
    }

    fn block(&mut self, block: &'p Block, span: Span) {
        for &name in &block.locals {
            let Some(local) = self.variable(name) else { continue };
            if let Some(selector) = &local.declared.variable.selector {
                let targets = self.pointee(selector, name);
                self.store_mut().pointers.insert(local.location, targets);
            }
        }
        self.named(block.name, span, |this| this.statements(&block.body));
        if block.locals.iter().any(|&name| self.variable(name).is_some_and(|local| local.declared.selector.is_some())) {
            self.store_mut()
                .pointers
                .retain(|holder| holder.parent().is_some() || !block.locals.contains(&holder.name()));
        }
    }

    fn allocate(&mut self, allocate: &Allocate) {
        allocate.source.iter().for_each(|source| self.read(source));
        for object in &allocate.objects {
            let Some(found) = self.resolve_expr(object).filter(|found| found.is_complete) else { continue };
            for &(cond, holder) in &found.holders {
                let storage = if holder.path.storage() == Storage::Pointer {
                    self.renew(holder, object.span)
                } else {
                    only(holder)
                };
                for (_, mut place) in storage {
                    place.cover = Cover::Whole;
                    if found.shape == Shape::Object {
                        self.forget_pointers_in(place.path);
                        self.initialize_flags(place.path, found.leaf);
                    }
                    self.events(
                        Action::Allocate { is_copy: allocate.source.is_some() },
                        &[(cond, place)].into(),
                        found.named,
                        object.span,
                    );
                }
            }
        }
    }

    fn deallocate(&mut self, object: &Expr) {
        let Some(found) = self.resolve_expr(object).filter(|found| found.is_complete) else { return };
        if found.leaf.derived().is_some_and(|ty| ty.lineage().any(|ty| !ty.definition.finalizers.is_empty())) {
            // Its finalizer may release it.
            return self.events(Action::Lose, &found.targets, found.named, object.span);
        }
        self.events(Action::Deallocate, &found.targets, found.named, object.span);
    }

    fn input_output(&mut self, io: &Io) {
        io.writes.iter().for_each(|item| self.input(item));
        for item in &io.reads {
            let group = item.as_name().and_then(|name| self.variable(name)).map(|group| group.declared);
            match group.filter(|group| is_namelist(group) && io.keyword == "read") {
                Some(group) => self.read_namelist(group.scope, item.span),
                None => self.read(item),
            }
        }
    }

    fn read_namelist(&mut self, home: Scope<'p>, span: Span) {
        // The members of a unit's groups are not kept apart.
        let is_only_group = home.unit().variables.iter().filter(|variable| is_namelist(variable)).count() == 1;
        for member in home.unit().namelist_members.iter().filter_map(|&(_, member)| home.variable(member)) {
            let path = self.survey.storage_of(member);
            if member.shape.is_none() {
                self.set_value(path, None, Origin::Input);
            }
            if is_only_group && self.survey.listed_names.contains(&member.name) && !member.is(Attributes::POINTER) {
                self.events(Action::Write(Accessor::Statement), &only(Place::whole(path)), Path::of(member), span);
            }
        }
    }

    fn input(&mut self, item: &Expr) {
        if let ExprKind::ImpliedDo(implied) = &item.kind {
            self.varying.push(implied.index);
            implied.items.iter().for_each(|inner| self.input(inner));
            self.varying.pop();
            return;
        }
        self.access(Action::Write(Accessor::Statement), item);
        let origin = if self.varying.is_empty() { Origin::Input } else { Origin::Opaque };
        self.resolve_expr(item).into_iter().for_each(|found| self.forget_value(&found, origin));
    }
}
