//! Code that runs on the device, and what becomes of the variables in it that no clause names.

use rustc_hash::FxHashSet;

use super::Lowerer;
use super::directives::OpenRegion;
use super::places::Place;
use crate::analysis::nest_depth;
use crate::domain::{Guard, Path, Region, Storage};
use crate::graph::flow::QueueName;
use crate::ir::{Counter, DirectiveKind, Expr, LoopControl, Name, Reference, Stmt, StmtKind, walk};
use crate::offload::{Accessor, Count, Need, Offload, Operation, Transfer};
use crate::semantics::{Intrinsic, intrinsic};
use crate::source::Span;

pub(super) struct Kernel {
    /// The statement that it is.
    span: Span,
    /// When it runs on the device.
    pub launch: Guard,
    pub queue: QueueName,
    privates: FxHashSet<Name>,
    /// The loops whose bounds compilers evaluate on the host, to size the launch.
    launched: Vec<Span>,
    /// It is a `kernels` construct, where each array assignment is a launch, sized by its sections.
    pub launches_sections: bool,
}

/// What a kernel's text says about the variables in it.
#[derive(Default)]
struct Contents<'p> {
    privates: FxHashSet<Name>,
    /// Every reference whose value is used, in order.
    references: Vec<&'p Expr>,
    launches_sections: bool,
}

impl<'p> Contents<'p> {
    fn note_references(&mut self, expr: &'p Expr) {
        if self.launches_sections && expr.as_range().is_some() {
            return;
        }
        if let Some(reference) = expr.as_reference() {
            if reference.first().arguments.is_some() && intrinsic(reference.name) == Some(Intrinsic::Inquiry) {
                return;
            }
            self.references.push(expr);
        }
        expr.for_each_child(|child| self.note_references(child));
    }
}

impl<'p> Lowerer<'_, 'p> {
    pub(super) fn is_private(&self, name: Name) -> bool {
        self.kernel.as_ref().is_some_and(|kernel| kernel.privates.contains(&name))
    }

    fn launched_loops(&self, stmt: &Stmt) -> Vec<Span> {
        let StmtKind::Construct(construct) = &stmt.kind else { return vec![stmt.span] };
        let depth = if construct.directive.kind.is_loop() { nest_depth(&construct.directive, self.scope) } else { 0 };
        let inner = |body: &'_ [Stmt]| body.iter().position(|stmt| stmt.as_loop().is_some());
        let (mut body, mut spans) = (&construct.body[..], Vec::new());
        while let Some(stmt) = inner(body).map(|at| &body[at]).filter(|_| spans.len() < depth) {
            spans.push(stmt.span);
            body = stmt.as_loop().map_or(&[], |repeated| &repeated.body);
        }
        spans
    }

    pub(super) fn read_bounds(&mut self, counter: &'p Counter, of: &Stmt) {
        if self.reach.is_false() || self.kernel.as_ref().is_some_and(|kernel| kernel.launched.contains(&of.span)) {
            // Which copy is read depends on the compiler.
            return;
        }
        counter.bounds().for_each(|bound| self.read(bound));
    }

    fn contents(&self, kernel: &'p Stmt, launched: &[Span], launches_sections: bool) -> Contents<'p> {
        let mut contents = Contents { launches_sections, ..Contents::default() };
        walk(std::slice::from_ref(kernel), &mut |stmt| {
            let listed = stmt.directive().into_iter().flat_map(|directive| Offload(directive).privates());
            contents.privates.extend(listed.filter_map(|item| Some(item.as_reference()?.name)));
            match &stmt.kind {
                StmtKind::Do(repeated) => {
                    contents.privates.extend(repeated.counters().iter().map(|counter| counter.index));
                    if let LoopControl::Concurrent(concurrent) = &repeated.control {
                        contents.privates.extend(&concurrent.locals);
                    }
                }
                StmtKind::PointerAssign(assignment) => contents.privates.extend(assignment.target.as_name()),
                StmtKind::Block(block) => {
                    contents.privates.extend(&block.locals);
                    let variables = &self.scope.unit().variables;
                    let selectors = block.locals.iter().filter_map(|&name| variables.get(name)?.selector.as_deref());
                    selectors.for_each(|selector| contents.note_references(selector));
                }
                _ => {}
            }
            if !launched.contains(&stmt.span) {
                stmt.for_each_expr(|expr| contents.note_references(expr));
            }
        });
        contents
    }

    pub(super) fn enter_kernel(&mut self, stmt: &'p Stmt, offload: Option<Offload<'p>>, maps_scalars: bool) {
        if self.kernel.is_some() {
            return;
        }
        offload
            .iter()
            .flat_map(|it| it.passed_by_value())
            .for_each(|it| self.access(Operation::Read(Accessor::Statement), it));
        match offload {
            Some(offload) => self.enter_region(offload),
            None => self.regions.push(OpenRegion { presumes_presence: Some(false), ..OpenRegion::default() }),
        }
        let mut region = self.regions.pop().expect("a region was just entered");
        let launched = self.launched_loops(stmt);
        let launches_sections = stmt.directive().is_some_and(|directive| directive.kind == DirectiveKind::Kernels);
        let Contents { mut privates, references, .. } = self.contents(stmt, &launched, launches_sections);
        let reduced: Vec<_> = offload.iter().flat_map(|offload| offload.reduced()).collect();
        let mut seen = FxHashSet::default();
        for (index, expr) in reduced.iter().copied().chain(references).enumerate() {
            let Some(reference) = expr.as_reference().filter(|it| !privates.contains(&it.name)) else { continue };
            let Some(root) = self.variable(reference.name).filter(|root| root.declared.is_some()) else { continue };
            let is_reduced = index < reduced.len();
            if root.named.is_scalar()
                && (root.named.storage() == Storage::Inline || root.declared.is_some_and(|it| it.selector.is_some()))
            {
                let is_placed = self.is_placed(root.named, &region) || self.survey.resident.contains_key(&root.path);
                let is_mapped = (is_reduced || maps_scalars) && self.is_followed(root.path);
                if !is_placed && !is_mapped && !seen.contains(&root.named) {
                    privates.insert(reference.name);
                    continue;
                }
            }
            if let Some(place) = self.block_of(reference, &region).filter(|place| seen.insert(place.named)) {
                self.implicit_attribute(&place, is_reduced, expr.span, &mut region);
            }
        }
        // An associate name or a pointer that is set inside stands for data that is not private.
        privates.retain(|&name| {
            self.variable(name).is_none_or(|it| it.path.storage() != Storage::Pointer || it.path.is_scalar())
        });
        let mut extent = stmt.span;
        walk(std::slice::from_ref(stmt), &mut |inner| {
            extent.end = extent.end.max(if inner.span.file == extent.file { inner.span.end } else { 0 })
        });
        self.flow.kernels.push((extent, region.guard.and(&self.reach)));
        let (launch, queue) = (region.guard.clone(), region.queue.unwrap_or(QueueName::NONE));
        self.regions.push(region);
        self.kernel = Some(Kernel { span: stmt.span, launch, queue, privates, launched, launches_sections });
        self.recent.clear();
        self.open_nest();
        reduced.into_iter().for_each(|item| self.access(Operation::Read(Accessor::Statement), item));
    }

    pub(super) fn leave_kernel(&mut self, stmt: &Stmt, end: Span) {
        if self.kernel.take_if(|kernel| kernel.span == stmt.span).is_some() {
            self.close_nest();
            self.recent.clear();
            self.leave_region(end);
        }
    }

    /// A `do concurrent` is a kernel if the build says so. With no compiler known, it may run on either side.
    pub(super) fn enter_concurrent(&mut self, stmt: &'p Stmt) {
        if self.survey.target.has_stdpar {
            self.enter_kernel(stmt, None, false);
        } else if self.is_either_side() {
            self.offloaded += 1;
        }
    }

    pub(super) fn leave_concurrent(&mut self, stmt: &Stmt) {
        if self.survey.target.has_stdpar {
            self.leave_kernel(stmt, stmt.as_loop().map_or(stmt.span, |repeated| repeated.end));
        } else if self.is_either_side() {
            self.offloaded -= 1;
        }
    }

    fn is_either_side(&self) -> bool {
        self.kernel.is_none() && self.survey.target.compiler.is_none()
    }

    fn is_placed(&self, named: Path, own: &OpenRegion) -> bool {
        self.regions.iter().chain([own]).any(|region| region.placed.contains(&named))
    }

    /// The variable, or the allocatable or pointer component, that a reference's storage must be mapped with.
    fn block_of(&mut self, reference: &Reference, region: &OpenRegion) -> Option<Place<'p>> {
        let place = self.place(reference).filter(|place| place.is_complete)?;
        let block = place.named.block();
        let listed = place.named.prefixes().take_while(|it| *it != block).find(|it| self.is_placed(*it, region));
        let wanted = listed.unwrap_or(block);
        let mut place = if wanted == place.named {
            place
        } else {
            let members =
                reference.members().take(wanted.depth().into()).map(|part| (part.name, part.arguments.map(Box::from)));
            self.place(&Reference::new(reference.name, reference.first().arguments.map(Box::from), members.collect()))?
        };
        place.is_one_element &= place.named.is_several();
        Some(place)
    }

    fn implicit_attribute(&mut self, place: &Place<'p>, is_reduced: bool, span: Span, region: &mut OpenRegion) {
        let (named, guard) = (place.named, region.guard.clone());
        let is_resident = place.holders.iter().any(|holder| self.survey.resident.contains_key(&holder.path.variable()));
        let is_member = named.parent().is_some();
        let presumes_presence =
            self.regions.iter().chain([&*region]).rev().find_map(|it| it.presumes_presence) == Some(true);
        let is_scalar = !is_member && named.is_scalar() && named.storage() == Storage::Inline;
        let operation = match () {
            _ if region.placed.contains(&named) => return,
            // Compilers differ on a scalar pointer, which has a rule of its own.
            _ if presumes_presence
                && !is_member
                && named.is_scalar()
                && named.storage() == Storage::Pointer
                && !self.is_placed(named, region) =>
            {
                return;
            }
            _ if presumes_presence && !is_scalar && !is_reduced => Operation::Need(Need::DefaultPresent),
            _ if self.is_placed(named, region) && is_member => Operation::Follow,
            _ if self.is_placed(named, region) || is_resident && !is_member => return,
            _ if is_resident || named.prefixes().any(|prefix| self.is_placed(prefix, region)) => {
                Operation::Need(Need::Member)
            }
            _ => {
                let unmap = Operation::Unmap { count: Count::Implicit, transfer: Transfer::Usual, is_final: false };
                self.defer(unmap, place, Region::WHOLE, span, region);
                Operation::Map { count: Count::Implicit, transfer: Transfer::Usual, attaches: true }
            }
        };
        self.perform(operation, place, Region::WHOLE, &guard, region.queue, span);
    }
}
