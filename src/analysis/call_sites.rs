//! The CALL statements that reach a subroutine, and whether they can run.

use rustc_hash::{FxHashMap, FxHashSet};

use super::device::for_each_live_body;
use crate::ir::{Expr, Name, Reference, Stmt, StmtKind};
use crate::semantics::{Callee, Procedure, Program, Scope, UnitId};
use crate::source::Span;

#[derive(Clone, Copy)]
pub struct Call<'p> {
    pub caller: Scope<'p>,
    pub reference: &'p Reference,
    pub span: Span,
    pub is_in_kernel: bool,
}

impl Call<'_> {
    /// Whether no named constant rules its branch out.
    pub fn is_live(&self) -> bool {
        self.is_live_in(&self.caller.unit().body)
    }

    fn is_live_in(&self, body: &[Stmt]) -> bool {
        body.iter().any(|stmt| {
            let mut is_found = matches!(&stmt.kind, StmtKind::Call(call) if call.callee.span == self.span);
            for_each_live_body(self.caller, stmt, |inner| is_found = is_found || self.is_live_in(inner));
            is_found
        })
    }
}

pub struct CallSites<'p> {
    program: &'p Program<'p>,
    by_name: FxHashMap<Name, Vec<Call<'p>>>,
    /// The generic names, bindings and `use` renames that a procedure goes by.
    aliases: FxHashMap<Name, Vec<Name>>,
    /// The names that are passed on or pointed at, and so may be called in ways that are not seen.
    escaped: FxHashSet<Name>,
}

impl<'p> CallSites<'p> {
    pub fn new(program: &'p Program<'p>) -> Self {
        let mut sites = Self {
            program,
            by_name: FxHashMap::default(),
            aliases: FxHashMap::default(),
            escaped: FxHashSet::default(),
        };
        for scope in program.scopes() {
            let unit = scope.unit();
            let generics = unit.generics.iter().chain(unit.types.iter().flat_map(|ty| &ty.generics));
            let generics = generics.flat_map(|generic| generic.specifics.iter().map(|&own| (own, generic.name)));
            let bindings = unit.types.iter().flat_map(|ty| &ty.bindings).map(|it| (it.procedure, it.name));
            let renames = unit.uses.iter().flat_map(|used| &used.items).map(|item| (item.remote, item.local));
            for (own, alias) in generics.chain(bindings).chain(renames).filter(|(own, alias)| own != alias) {
                sites.aliases.entry(own).or_default().push(alias);
            }
            sites.read(scope, &unit.body, false);
        }
        sites
    }

    fn read(&mut self, caller: Scope<'p>, body: &'p [Stmt], is_in_kernel: bool) {
        for stmt in body {
            match &stmt.kind {
                StmtKind::Call(call) => {
                    let Some(reference) = call.callee.as_reference() else { continue };
                    let call = Call { caller, reference, span: call.callee.span, is_in_kernel };
                    self.by_name.entry(reference.last().name).or_default().push(call);
                    self.escaped.extend(reference.arguments().map(Expr::without_keyword).filter_map(Expr::as_name));
                }
                StmtKind::PointerAssign(assignment) => self.escaped.extend(assignment.value.as_name()),
                StmtKind::Opaque(names) => self.escaped.extend(names),
                _ => {
                    let is_in_kernel = is_in_kernel
                        || matches!(stmt.kind, StmtKind::Offloaded(_))
                        || stmt.directive().is_some_and(|directive| directive.kind.is_compute());
                    stmt.for_each_body(|inner| self.read(caller, inner, is_in_kernel));
                }
            }
        }
    }

    /// The calls that may reach a subroutine, each with the subroutine as that call sees it.
    pub fn of(&self, id: UnitId) -> Vec<(Call<'p>, Procedure<'p>)> {
        let (mut names, mut next) = (vec![self.program.scope(id).name()], 0);
        while let Some(name) = names.get(next) {
            for &alias in self.aliases.get(name).into_iter().flatten() {
                if !names.contains(&alias) {
                    names.push(alias);
                }
            }
            next += 1;
        }
        let reaching = |call: &Call<'p>| match call.caller.callee(call.reference) {
            Callee::Procedures(targets) => Some((*call, targets.into_iter().find(|target| target.scope.id == id)?)),
            _ => None,
        };
        names.iter().filter_map(|name| self.by_name.get(name)).flatten().filter_map(reaching).collect()
    }

    /// Whether a subroutine is called, only in ways that are seen, and every call passes the test.
    pub fn all(&self, id: UnitId, test: impl Fn(&Call<'p>) -> bool) -> bool {
        let name = self.program.scope(id).name();
        let mut calls = self.by_name.get(&name).into_iter().flatten().peekable();
        !self.escaped.contains(&name) && !self.aliases.contains_key(&name) && calls.peek().is_some() && calls.all(test)
    }
}
