//! One pass over one unit: what it calls, and what it says of each declaration.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::naming::Naming;
use crate::domain::{DeclarationKey, Path, fingerprint};
use crate::ir::{
    Assignment, Branch, Directive, DirectiveKind, Expr, ExprKind, Name, Pass, Reference, Stmt, StmtKind, Variables,
    walk,
};
use crate::models::{Model, Models};
use crate::offload::{Form, Offload, Queue};
use crate::semantics::{CallSite, Callee, Class, Entity, Procedure, Scope, TypeRef, UnitId, Var};

/// What a call reaches.
#[derive(Clone)]
pub enum Reached<'p> {
    Procedures(SmallVec<[Procedure<'p>; 1]>),
    /// A procedure by its ENTRY statement, counted from 1.
    Entry(Scope<'p>, usize),
    /// Whatever a dummy procedure or a procedure pointer holds.
    Through(DeclarationKey, Pass),
    Model(&'p Model),
    /// Code with no source, and its interface if there is one.
    Outside(Option<Procedure<'p>>),
}

/// What may be put in a dummy procedure or a procedure pointer.
#[derive(Clone, Copy)]
pub enum Source {
    Procedure(UnitId),
    Variable(DeclarationKey),
    Outside,
}

/// What resolving a call needs besides the program.
pub struct Context<'a, 'p> {
    pub naming: &'a Naming<'p>,
    pub models: &'p Models,
    pub entries: FxHashMap<Name, (Scope<'p>, usize)>,
    pub has_stdpar: bool,
}

#[derive(Default)]
pub struct Outline<'p> {
    /// By the address of the reference, or of a defined assignment. Intrinsics are left out.
    pub calls: FxHashMap<usize, Reached<'p>>,
    pub finalizers: Vec<UnitId>,
    /// The procedures that it hands to code with no source.
    pub callbacks: Vec<UnitId>,
    /// It holds a directive, or calls a routine that acts as one.
    pub offloads: bool,
    /// It waits for a queue or a message, or starts one.
    pub is_asynchronous: bool,
    pub sets_default_queue: bool,
    /// It holds an OpenACC directive that moves data.
    pub moves_data: bool,
    /// The scalars that a directive names, or that device code reads as components.
    pub device_scalars: Vec<DeclarationKey>,
    /// The arrays and objects that a directive or device code names.
    pub device_data: Vec<DeclarationKey>,
    /// Pairs of which the second may reach a device if the first does: a dummy and its actual, a pointer and its target.
    pub carriers: Vec<(DeclarationKey, DeclarationKey)>,
    /// The static variables that it keeps on the device for good, and whether their values are copied.
    pub resident: Vec<(Path, bool)>,
    /// The arrays whose elements a condition tests.
    pub tested_arrays: Vec<DeclarationKey>,
    /// The scalars that a condition tests, or whose values flow on to others that one may.
    pub tested: Vec<DeclarationKey>,
    /// What is read from a file or the command line.
    pub inputs: Vec<DeclarationKey>,
    /// Each scalar that another is set to or is passed for, and that other.
    pub copies: Vec<(DeclarationKey, DeclarationKey)>,
    /// Each scalar dummy that may be set, and the variable that it passes for it.
    pub results: Vec<(DeclarationKey, DeclarationKey)>,
    /// The scalars that the `if` clauses of its kernels test.
    pub device_switches: Vec<Name>,
    /// The dummies that it passes a constant or an expression for.
    pub computed: Vec<DeclarationKey>,
    /// The scalars that bound its loops.
    pub sizes: Vec<DeclarationKey>,
    pub assigned: Vec<DeclarationKey>,
    /// The scalars that decide whether it stops the program.
    pub error_flags: Vec<DeclarationKey>,
    /// For each branch that returns and prints nothing, the variables that it tests or sets.
    pub silent_returns: Vec<Vec<DeclarationKey>>,
    /// Some branch returns.
    pub returns_early: bool,
    pub initials: Vec<(DeclarationKey, i64)>,
    pub procedure_values: Vec<(DeclarationKey, Source)>,
}

/// The intrinsics whose second argument gets a text from the user.
const ENVIRONMENT: [&str; 4] = ["get_command_argument", "getarg", "get_environment_variable", "getenv"];

pub fn address<T>(of: &T) -> usize {
    std::ptr::from_ref(of).addr()
}

/// The number that stands for a text. Trailing blanks mean nothing in a comparison.
pub fn text_number(text: &[u8]) -> i64 {
    (fingerprint(text.trim_ascii_end()) >> 2) as i64
}

/// The types of the objects that are finalized with a variable: its own, and those of the components that it owns.
pub fn finalized_parts<'p>(ty: TypeRef<'p>, depth: u8, visit: &mut impl FnMut(&[Name], TypeRef<'p>, usize)) {
    fn inside<'p>(
        ty: TypeRef<'p>,
        way: &mut Vec<Name>,
        depth: u8,
        visit: &mut impl FnMut(&[Name], TypeRef<'p>, usize),
    ) {
        for component in ty.components().filter(|it| depth > 0 && !it.is(crate::ir::Attributes::POINTER)) {
            if let Some(inner) = component.derived().filter(|inner| *inner != ty) {
                way.push(component.name);
                visit(way, inner, component.rank().unwrap_or(0));
                inside(inner, way, depth - 1, visit);
                way.pop();
            }
        }
    }
    inside(ty, &mut Vec::new(), depth, visit);
}

struct Outliner<'a, 'p> {
    scope: Scope<'p>,
    context: &'a Context<'a, 'p>,
    outline: Outline<'p>,
}

pub fn outline<'p>(scope: Scope<'p>, context: &Context<'_, 'p>) -> Outline<'p> {
    let mut outliner = Outliner { scope, context, outline: Outline::default() };
    if !scope.is_interface() {
        outliner.declarations();
        let is_routine = scope.unit().directives.iter().any(|directive| directive.kind == DirectiveKind::Routine);
        if is_routine && scope.unit().is_procedure() {
            outliner.device_code(&scope.unit().body);
        }
        walk(&scope.unit().body, &mut |stmt| outliner.statement(stmt));
    }
    outliner.outline.tested.sort_unstable();
    outliner.outline.tested.dedup();
    outliner.outline.carriers.sort_unstable();
    outliner.outline.carriers.dedup();
    outliner.outline
}

impl<'p> Outliner<'_, 'p> {
    fn leaf(&self, expr: &Expr) -> Option<(Var<'p>, DeclarationKey)> {
        self.context.naming.leaf(expr.without_keyword().as_reference()?, self.scope)
    }

    fn key(&self, expr: &Expr) -> Option<DeclarationKey> {
        self.leaf(expr).map(|(_, key)| key)
    }

    /// The data that an expression names, unless it is a plain scalar. What holds it goes to a device with it.
    fn data(&mut self, expr: &Expr) -> Option<DeclarationKey> {
        let reference = expr.without_keyword().as_reference()?;
        let chain = self.context.naming.chain(reference, self.scope);
        let Some(&(leaf, key)) = chain
            .last()
            .filter(|(leaf, _)| !leaf.is(crate::ir::Attributes::RESULT) || reference.is_bare() || leaf.shape.is_some())
        else {
            let Some(Callee::Procedures(functions)) = self.scope.function_at(reference) else { return None };
            let result = functions[0].scope.variable(functions[0].scope.unit().result?)?;
            return Some(self.context.naming.declaration_key(result, functions[0].scope));
        };
        let is_plain = chain.len() == 1
            && leaf.shape.is_none()
            && leaf.selector.is_none()
            && !leaf.is_indirect()
            && leaf.derived().is_none();
        self.outline.carriers.extend(chain.windows(2).map(|pair| (pair[1].1, pair[0].1)));
        (!is_plain).then_some(key)
    }

    fn on_device(&mut self, expr: &Expr) {
        let key = self.data(expr);
        self.outline.device_data.extend(key);
    }

    fn alias(&mut self, pointer: Option<DeclarationKey>, target: &Expr) {
        let Some((pointer, data)) = pointer.zip(self.data(target)) else { return };
        self.outline.carriers.extend([(pointer, data), (data, pointer)]);
        // What a dummy stands for is for its callers to say.
        if self.leaf(target).is_some_and(|(leaf, _)| leaf.is(crate::ir::Attributes::DUMMY)) {
            self.outline.device_data.push(pointer);
        }
    }

    fn declarations(&mut self) {
        let (scope, unit, naming) = (self.scope, self.scope.unit(), self.context.naming);
        let with_initial = |variables: &'p Variables| variables.iter().filter(|variable| variable.initial.is_some());
        let own = with_initial(&unit.variables).map(|variable| Var { scope, variable });
        let own = own.filter(|variable| variable.is_static()).map(|it| (it, naming.path(it, scope).declaration()));
        let components = unit.types.iter().flat_map(|definition| {
            let components = with_initial(&definition.components);
            components.filter_map(move |it| Naming::component(TypeRef { scope, definition }, it.name))
        });
        for (variable, key) in own.chain(components.map(|(variable, part)| (variable, part.declaration))) {
            let Some(initial) = variable.initial.as_deref() else { continue };
            match &initial.kind {
                _ if variable.is_procedure() => self.procedure_value(key, initial),
                _ if variable.shape.is_some() => {}
                ExprKind::Text(text) => self.outline.initials.push((key, text_number(text))),
                _ if variable.ty.base == crate::ir::BaseType::Real => {}
                _ => self.outline.initials.extend(scope.constant(initial).map(|value| (key, value))),
            }
        }
        let members = unit.namelist_members.iter().filter_map(|(_, member)| scope.variable(*member));
        self.outline.inputs.extend(members.map(|member| naming.path(member, scope).declaration()));
        for directive in &unit.directives {
            self.directive(directive);
            self.resident(Offload(directive));
        }
        for (variable, selector) in unit.variables.iter().filter_map(|it| Some((it, it.selector.as_deref()?))) {
            self.alias(Some(naming.declaration_key(Var { scope, variable }, scope)), selector);
        }
        if unit.is_procedure() {
            unit.variables.iter().for_each(|variable| self.finalizers(Var { scope, variable }));
        }
    }

    fn resident(&mut self, offload: Offload) {
        use crate::offload::{Operation, Transfer};
        for item in offload.items().into_iter().filter(|_| offload.is_declaration()) {
            let Some(&Operation::Map { transfer, .. }) = item.on_entry.first() else { continue };
            let is_named = |variable: &Var| match &item.variable.kind {
                ExprKind::CommonBlock(block) => variable.common == Some(*block),
                _ => false,
            };
            let members = self.scope.unit().variables.iter().map(|variable| Var { scope: self.scope, variable });
            let named = item.variable.as_reference().and_then(|reference| self.scope.variable(reference.name));
            for variable in members.filter(is_named).chain(named).filter(|variable| variable.is_static()) {
                let path = self.context.naming.path(variable, self.scope);
                self.outline.device_scalars.push(path.declaration());
                self.outline.device_data.push(path.declaration());
                self.outline.resident.push((path, transfer != Transfer::None));
            }
        }
    }

    fn finalizers(&mut self, variable: Var<'p>) {
        let Some(ty) = variable.derived() else { return };
        let (earlier, found) = (self.outline.finalizers.len(), &mut self.outline.finalizers);
        let mut add = |_: &[Name], ty, rank| found.extend(Scope::finalizer(ty, rank).map(|it| it.scope.id));
        add(&[], ty, variable.rank().unwrap_or(0));
        finalized_parts(ty, crate::domain::budget::FINALIZED_DEPTH, &mut add);
        if self.outline.finalizers.len() > earlier {
            self.outline.device_data.push(self.context.naming.declaration_key(variable, self.scope));
        }
    }

    fn directive(&mut self, directive: &Directive) {
        let offload = Offload(directive);
        self.outline.offloads |= offload.form() != Form::Other && !self.scope.unit().is_module();
        self.outline.sets_default_queue |= offload.sets_default_queue();
        let items = offload.items();
        items.iter().for_each(|item| self.on_device(item.variable));
        // The result of a reduction is copied back in its queue's order.
        let reduced = offload.reduced().filter(|_| !matches!(offload.queue(), Queue::Synchronous));
        let listed: Vec<_> =
            items.iter().map(|item| item.variable).chain(reduced).filter_map(|item| self.leaf(item)).collect();
        self.outline.device_scalars.extend(listed.into_iter().filter(|(it, _)| it.shape.is_none()).map(|(_, key)| key));
    }

    /// The conditions of a directive are evaluated as any other.
    fn directive_conditions(&mut self, directive: &'p Directive) {
        let queue = if let Queue::Numbered(number) = Offload(directive).queue() { Some(number) } else { None };
        Offload(directive).waits().into_iter().chain([queue]).flatten().for_each(|number| self.condition(number));
        for condition in Offload(directive).conditions().filter_map(|(condition, _)| condition) {
            self.condition(condition);
            condition.walk(&mut |expr| {
                self.outline
                    .device_switches
                    .extend(self.leaf(expr).filter(|_| directive.kind.is_compute()).map(|(it, _)| it.name));
                let Some((reference, callee)) =
                    expr.as_reference().and_then(|it| Some((it, self.scope.function_at(it)?)))
                else {
                    return;
                };
                let site = CallSite { span: expr.span, reference: std::borrow::Cow::Borrowed(reference), callee };
                self.outline.calls.extend(self.resolve(&site).map(|reached| (address(reference), reached)));
            });
        }
    }

    fn device_code(&mut self, body: &[Stmt]) {
        let mut seen = rustc_hash::FxHashSet::default();
        crate::ir::walk_exprs(body, &mut |expr| {
            if expr.as_reference().is_some_and(|it| it.has_members() || seen.insert(it.name)) {
                self.on_device(expr);
            }
            if expr.as_reference().is_some_and(Reference::has_members) {
                let scalar = self.leaf(expr).filter(|(leaf, _)| leaf.shape.is_none());
                self.outline.device_scalars.extend(scalar.map(|(_, key)| key));
            }
        });
    }

    fn condition(&mut self, condition: &Expr) {
        condition.walk(&mut |expr| {
            let Some((leaf, key)) = self.leaf(expr) else { return };
            self.outline.tested.push(key);
            if leaf.shape.is_some() && expr.as_reference().is_some_and(|reference| reference.last().arguments.is_some())
            {
                self.outline.tested_arrays.push(key);
            }
        });
    }

    fn procedure_value(&mut self, holder: DeclarationKey, value: &Expr) {
        let Some(reference) = value.without_keyword().as_reference().filter(|it| it.name != "null") else { return };
        let variable =
            self.leaf(value).filter(|(it, _)| it.is(crate::ir::Attributes::DUMMY | crate::ir::Attributes::POINTER));
        let source = match (variable, self.scope.callee(reference)) {
            (Some((_, key)), _) => Source::Variable(key),
            (_, Callee::Procedures(found)) if !found[0].scope.is_interface() => Source::Procedure(found[0].scope.id),
            _ => Source::Outside,
        };
        self.outline.tested.push(holder);
        self.outline.procedure_values.push((holder, source));
    }

    fn assignment(&mut self, Assignment { target, value }: &Assignment) {
        // Most assignments are to elements of arrays, which hold no switch.
        let is_bare = target.as_reference().is_some_and(|reference| reference.last().arguments.is_none());
        let Some((leaf, key)) = is_bare.then(|| self.leaf(target)).flatten() else { return };
        if leaf.is_static() || target.as_name().is_none() {
            self.outline.assigned.push(key);
        }
        if let Some(located) =
            value.as_reference().filter(|call| call.name == "loc").and_then(|call| call.arguments().next())
        {
            self.on_device(located);
        }
        match leaf.class() {
            _ if leaf.shape.is_some() => {}
            Class::Logical => self.condition(value),
            Class::Integer | Class::Character => self.outline.tested.extend(self.key(value)),
            _ => {}
        }
        self.outline.copies.extend(self.key(value).map(|source| (source, key)));
    }

    /// The variable behind `trim(name)` and its like.
    fn text_source(&self, text: &Expr) -> Option<DeclarationKey> {
        self.key(text).or_else(|| self.text_source(text.as_reference()?.arguments().next()?))
    }

    /// Notes a branch that ends by leaving the procedure or the program.
    fn exit(&mut self, branch: &Branch) {
        let Some(last) = branch.body.last().filter(|it| matches!(it.kind, StmtKind::Return | StmtKind::Stop)) else {
            return;
        };
        let (mut involved, mut prints) = (Vec::new(), false);
        branch.condition.iter().for_each(|test| {
            test.walk(&mut |expr| {
                involved
                    .extend(self.leaf(expr).filter(|(it, _)| !it.is(crate::ir::Attributes::PARAMETER)).map(|it| it.1))
            })
        });
        if matches!(last.kind, StmtKind::Stop) {
            return self.outline.error_flags.extend(involved);
        }
        walk(&branch.body, &mut |stmt| match &stmt.kind {
            StmtKind::Io(io) => prints |= io.keyword == "write" || io.keyword == "print",
            StmtKind::Assign(assignment) => involved.extend(self.key(&assignment.target)),
            _ => {}
        });
        self.outline.returns_early = true;
        self.outline.silent_returns.extend((!prints).then_some(involved));
    }

    fn statement(&mut self, stmt: &'p Stmt) {
        if let StmtKind::If(choice) = &stmt.kind {
            choice.branches.iter().for_each(|branch| self.exit(branch));
        } else if let StmtKind::Select(select) = &stmt.kind {
            // A name that the user gives is often turned into a number.
            let is_text = self.scope.type_of(&select.selector).class == Class::Character;
            let name = Some(&select.selector).filter(|_| is_text).and_then(|it| self.text_source(it));
            for set in select.cases.iter().flat_map(|case| &case.body) {
                if let StmtKind::Assign(assignment) = &set.kind {
                    self.outline.copies.extend(name.zip(self.key(&assignment.target)));
                }
            }
        } else if let StmtKind::Call(call) = &stmt.kind
            && let Some(call) = call.callee.as_reference().filter(|it| ENVIRONMENT.contains(&it.name.as_str()))
        {
            self.outline.inputs.extend(call.arguments().nth(1).and_then(|value| self.key(value)));
        } else if let StmtKind::Do(repeated) = &stmt.kind
            && !repeated.counters().is_empty()
        {
            stmt.for_each_expr(|bound| self.outline.sizes.extend(self.key(bound)));
        }
        match &stmt.kind {
            StmtKind::Assign(assignment) => self.assignment(assignment),
            StmtKind::PointerAssign(assignment) => {
                if let Some((_, key)) = self.leaf(&assignment.target).filter(|(leaf, _)| leaf.is_procedure()) {
                    self.procedure_value(key, &assignment.value);
                }
                let pointer = self.data(&assignment.target);
                self.alias(pointer, &assignment.value);
            }
            StmtKind::If(_) | StmtKind::Select(_) => stmt.for_each_expr(|condition| self.condition(condition)),
            StmtKind::Io(io) if io.keyword == "read" => {
                let read: Vec<_> = io.writes.iter().filter_map(|item| self.key(item)).collect();
                self.outline.inputs.extend(read);
            }
            StmtKind::Deallocate(objects) => {
                let freed: Vec<_> = objects.iter().filter_map(|object| self.leaf(object)).collect();
                freed.into_iter().for_each(|(leaf, _)| self.finalizers(leaf));
            }
            StmtKind::Do(repeated) if repeated.counters().is_empty() => {
                stmt.for_each_expr(|condition| self.condition(condition))
            }
            StmtKind::Do(repeated) if self.context.has_stdpar && is_concurrent(repeated) => {
                self.outline.offloads = true;
                self.device_code(&repeated.body);
            }
            StmtKind::OpenMpData(directive) => self.directive(directive),
            StmtKind::Construct(construct) if construct.directive.kind.is_compute() => {
                self.device_code(&construct.body)
            }
            _ => {}
        }
        if let Some(directive) = stmt.directive() {
            self.directive(directive);
            self.directive_conditions(directive);
            self.outline.moves_data |= Offload(directive).form() == Form::Data && directive.kind != DirectiveKind::Wait;
        }
        self.scope.for_each_call_of(stmt, &mut |site| {
            let key = match (&site.reference, &stmt.kind) {
                (std::borrow::Cow::Owned(_), StmtKind::Assign(assignment)) => address(&**assignment),
                (reference, _) => address(&**reference),
            };
            if let Some(reached) = self.resolve(&site) {
                self.note_arguments(&reached, &site);
                self.outline.calls.insert(key, reached);
            }
        });
    }

    fn resolve(&self, site: &CallSite<'p>) -> Option<Reached<'p>> {
        let Context { models, entries, naming, .. } = self.context;
        let described = |name: Name| models.get(name.as_str()).or_else(|| Models::built_in().get(name.as_str()));
        let unseen = |name: Name, interface| match (entries.get(&name), described(name)) {
            (Some(&(scope, entry)), _) => Reached::Entry(scope, entry),
            (_, Some(model)) => Reached::Model(model),
            _ => Reached::Outside(interface),
        };
        Some(match &site.callee {
            Callee::Intrinsic(name) => Reached::Model(Models::built_in().exactly(name.as_str())?),
            Callee::Outside(name) => unseen(*name, None),
            Callee::Procedures(found) if found.iter().all(|it| it.scope.is_interface()) => {
                let name = site.reference.last().name;
                unseen(if described(name).is_some() { name } else { found[0].scope.name() }, Some(found[0]))
            }
            Callee::Procedures(found) => {
                // A tree's own copy of a library is a stub for serial builds, or does what the library does.
                let library = Models::built_in().exactly(found[0].scope.name().as_str());
                match library.filter(|_| found[0].scope.host().is_none() && !found[0].scope.unit().has_directives) {
                    Some(model) => Reached::Model(model),
                    None => Reached::Procedures(found.iter().copied().filter(|it| !it.scope.is_interface()).collect()),
                }
            }
            Callee::Indirect => match naming.leaf(&site.reference, self.scope) {
                Some((_, key)) => {
                    Reached::Through(key, if site.reference.has_members() { Pass::First } else { Pass::None })
                }
                None => Reached::Outside(None),
            },
        })
    }

    fn note_arguments(&mut self, reached: &Reached<'p>, site: &CallSite<'p>) {
        let arguments = site.reference.last().arguments.unwrap_or_default();
        match reached {
            Reached::Model(model) => {
                self.outline.offloads |= model.is_offload();
                self.outline.is_asynchronous |= model.waits_for.is_some() || !model.receives.is_empty();
                self.outline.sets_default_queue |= model.sets_default_queue;
                for actual in arguments.iter().filter(|_| model.is_offload()) {
                    self.outline.device_scalars.extend(self.key(actual));
                    self.on_device(actual);
                }
            }
            Reached::Procedures(targets) => targets.iter().for_each(|&target| self.bind(target, site)),
            Reached::Through(..) | Reached::Entry(..) => arguments.iter().for_each(|actual| self.on_device(actual)),
            Reached::Outside(_) => arguments.iter().for_each(|actual| {
                actual.walk(&mut |expr| {
                    if let Some(Entity::Procedure(_)) = expr.as_name().map(|name| self.scope.lookup(name))
                        && let Some(Callee::Procedures(found)) = expr.as_reference().map(|it| self.scope.callee(it))
                    {
                        self.outline.callbacks.extend(found.iter().map(|it| it.scope.id));
                    }
                })
            }),
        }
    }

    fn bind(&mut self, target: Procedure<'p>, site: &CallSite<'p>) {
        for (index, actual) in target.arguments(&site.reference, site.span).iter().enumerate() {
            let Some((dummy, actual)) = target.dummy(index).zip(actual.as_deref()) else { continue };
            let key = self.context.naming.declaration_key(dummy, target.scope);
            let is_untyped = dummy.ty.base == crate::ir::BaseType::Implicit && dummy.shape.is_none();
            if dummy.shape.is_none() && dummy.derived().is_none() {
                match self.leaf(actual).filter(|(it, _)| !it.is(crate::ir::Attributes::PARAMETER)) {
                    Some((_, source)) => {
                        self.outline.copies.push((source, key));
                        self.outline.results.extend((!dummy.is_intent_in()).then_some((key, source)));
                    }
                    None => self.outline.computed.push(key),
                }
            }
            if dummy.is_procedure()
                || is_untyped
                    && actual.as_name().is_some_and(|name| {
                        matches!(self.scope.lookup(name), Entity::Procedure(_))
                            || self.scope.variable(name).is_some_and(|it| it.is_procedure())
                    })
            {
                self.procedure_value(key, actual);
                self.condition(actual);
            } else if dummy.shape.is_none() && matches!(dummy.class(), Class::Logical | Class::Integer) {
                if dummy.class() == Class::Logical {
                    self.condition(actual)
                } else {
                    self.outline.tested.extend(self.key(actual))
                }
            } else if dummy.shape.is_some() || dummy.is_indirect() || dummy.derived().is_some() {
                let Some(data) = self.data(actual) else { continue };
                self.outline.carriers.push((key, data));
                self.outline.tested.extend(
                    dummy
                        .is(crate::ir::Attributes::OPTIONAL
                            | crate::ir::Attributes::POINTER
                            | crate::ir::Attributes::ALLOCATABLE)
                        .then_some(data),
                );
                self.outline.carriers.extend(dummy.is(crate::ir::Attributes::POINTER).then_some((data, key)));
            }
        }
    }
}

pub fn is_concurrent(repeated: &crate::ir::Loop) -> bool {
    matches!(&repeated.control, crate::ir::LoopControl::Concurrent(concurrent) if !concurrent.is_forall)
}
