//! One pass over every unit: who calls whom, and which names are worth following.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::builds;
use super::guard::Origin;
use super::outline::{Outline, last_name};
use super::path::{COMMON, Path, Root};
use crate::ir::{Attributes, ClauseKind, DirectiveKind, Expr, ExprKind, Name, StmtKind, walk, walk_exprs};
use crate::semantics::{Callee, Program, Scope, UnitId, Var};
use crate::source::Span;

/// A chain of calls longer than this is cut, as recursion is, to bound the stack.
const MAX_CALL_DEPTH: u32 = 5_000;

type Names = FxHashSet<Name>;

pub struct Survey<'p> {
    pub program: &'p Program<'p>,
    pub outlines: Vec<Outline<'p>>,
    /// The units to lower, callees before callers. A unit that calls none of them is on the first level.
    pub levels: Vec<Vec<UnitId>>,
    level_of: Vec<Option<u32>>,
    /// The units that lead to OpenACC and that no other such unit calls, or that may be called unseen.
    roots: FxHashSet<UnitId>,
    pub called_unseen: FxHashSet<UnitId>,
    pub leads_to_openacc: Vec<bool>,
    pub sets_default_queue: bool,
    /// The units that have no directives and are likely no part of a build for the device.
    pub host_only: FxHashSet<UnitId>,
    /// The last names of the arrays and objects that could ever be mapped.
    pub device_names: Names,
    /// The names that a data clause lists. No other scalar is followed.
    pub listed_names: Names,
    /// Module and common variables that `declare` keeps on the device.
    pub declared: FxHashMap<Path, (ClauseKind, Span)>,
    /// The last names of what `if` clauses test.
    pub switches: Names,
    flags: Names,
    /// The flags that are set where data is mapped or moved, and so may record that.
    records: Names,
    varying: Names,
    inputs: Names,
    /// Common blocks that units lay out in different ways.
    irregular_blocks: Names,
}

/// The last names of what a unit could put on the device: in clauses, and anywhere else that leads there.
fn mappable_names(scope: Scope, survey: &Survey) -> (Vec<Name>, Vec<Name>) {
    let (mut listed, mut others) = (Vec::new(), Names::default());
    let declared_name = |expr: &Expr| scope.leaf(expr).map(|leaf| leaf.name).or_else(|| last_name(expr));
    scope.unit().for_each_directive(|directive| {
        let items = directive
            .variables()
            .filter(|(clause, _)| !matches!(clause.kind, ClauseKind::Private | ClauseKind::FirstPrivate));
        listed.extend(items.filter_map(|(_, item)| declared_name(item)));
    });
    others.extend(scope.unit().variables.iter().filter_map(|variable| declared_name(variable.selector.as_deref()?)));
    if scope.unit().directives.iter().any(|directive| directive.kind == DirectiveKind::Routine) {
        walk_exprs(&scope.unit().body, &mut |expr| {
            others.extend(
                expr.as_reference().filter(|reference| reference.has_members()).and_then(|_| declared_name(expr)),
            )
        });
    }
    walk(&scope.unit().body, &mut |stmt| match &stmt.kind {
        StmtKind::Construct(construct) if construct.directive.kind.is_compute() => {
            walk_exprs(&construct.body, &mut |expr| {
                others.extend(expr.as_reference().and_then(|_| declared_name(expr)))
            });
        }
        StmtKind::PointerAssign(assignment) => {
            others.extend([&assignment.target, &assignment.value].into_iter().filter_map(declared_name))
        }
        StmtKind::Call(call) => {
            let Some(reference) = call.callee.as_reference() else { return };
            let arguments = reference
                .last()
                .arguments
                .unwrap_or_default()
                .iter()
                .filter_map(|actual| declared_name(actual.without_keyword()));
            match survey.outlines[scope.id.index()].calls.get(&(call.callee.span, reference.last().name)) {
                Some(Callee::Procedures(targets))
                    if targets.iter().any(|target| survey.leads_to_openacc[target.scope.id.index()]) =>
                {
                    others.extend(arguments)
                }
                Some(Callee::Outside(name)) if name.as_str().starts_with("acc_") => listed.extend(arguments),
                _ => {}
            }
        }
        _ => {}
    });
    (listed, others.into_iter().collect())
}

impl<'p> Survey<'p> {
    pub fn new(program: &'p Program<'p>) -> Self {
        let scopes: Vec<_> = program.scopes().collect();
        let mut survey = Self {
            program,
            outlines: scopes.par_iter().map(|&scope| Outline::new(scope)).collect(),
            levels: Vec::new(),
            level_of: vec![None; scopes.len()],
            roots: FxHashSet::default(),
            called_unseen: FxHashSet::default(),
            leads_to_openacc: Vec::new(),
            sets_default_queue: false,
            host_only: FxHashSet::default(),
            device_names: Names::default(),
            listed_names: Names::default(),
            declared: FxHashMap::default(),
            switches: Names::default(),
            flags: Names::default(),
            records: Names::default(),
            varying: Names::default(),
            inputs: Names::default(),
            irregular_blocks: irregular_blocks(&scopes),
        };
        survey.sets_default_queue = survey.outlines.iter().any(|outline| outline.sets_default_queue);
        survey.mark_callers_of_openacc();
        survey.order(&scopes);
        survey.host_only = builds::host_only(&survey, &scopes);
        survey.collect_names(&scopes);
        for (outline, _) in survey.outlines.iter_mut().zip(&survey.level_of).filter(|(_, level)| level.is_none()) {
            outline.calls = FxHashMap::default();
        }
        survey
    }

    fn mark_callers_of_openacc(&mut self) {
        let mut callers = vec![Vec::new(); self.outlines.len()];
        for (caller, outline) in self.outlines.iter().enumerate() {
            outline.callees.iter().for_each(|callee| callers[callee.index()].push(caller));
        }
        let mut marked: Vec<bool> = self.outlines.iter().map(|outline| outline.uses_openacc).collect();
        let mut pending: Vec<usize> = (0..marked.len()).filter(|&unit| marked[unit]).collect();
        while let Some(unit) = pending.pop() {
            pending.extend(callers[unit].iter().filter(|&&caller| !std::mem::replace(&mut marked[caller], true)));
        }
        self.leads_to_openacc = marked;
    }

    fn order(&mut self, scopes: &[Scope<'p>]) {
        let is_called: FxHashSet<UnitId> =
            self.outlines.iter().flat_map(|outline| outline.callees.iter().copied()).collect();
        let bound = scopes.iter().flat_map(|scope| {
            let names = scope.unit().types.iter().flat_map(|ty| ty.bindings.iter().map(|binding| binding.procedure));
            names.filter_map(|name| Some(scope.procedure(name)?.id))
        });
        let foreign = scopes
            .iter()
            .filter(|scope| scope.unit().attributes.has(Attributes::BIND_C) || !scope.unit().entries.is_empty())
            .map(|scope| scope.id);
        let passed = self.outlines.iter().flat_map(|outline| outline.passed.iter().copied());
        self.called_unseen = bound.chain(foreign).filter(|id| !is_called.contains(id)).chain(passed).collect();

        let mut starts: Vec<_> =
            scopes.iter().filter(|scope| self.leads_to_openacc[scope.id.index()] && !scope.is_interface()).collect();
        starts.sort_by_key(|scope| (!scope.is_main_program(), is_called.contains(&scope.id)));
        let mut is_entered = vec![false; scopes.len()];
        for scope in starts {
            if !is_entered[scope.id.index()] || self.called_unseen.contains(&scope.id) {
                self.roots.insert(scope.id);
            }
            self.place(scope.id, 0, &mut is_entered);
        }
    }

    /// Gives a unit a level above those of its callees, but for the ones that it is itself called from.
    fn place(&mut self, unit: UnitId, depth: u32, is_entered: &mut [bool]) {
        if depth > MAX_CALL_DEPTH || std::mem::replace(&mut is_entered[unit.index()], true) {
            return;
        }
        let mut level = 0;
        for index in 0..self.outlines[unit.index()].callees.len() {
            let callee = self.outlines[unit.index()].callees[index];
            self.place(callee, depth + 1, is_entered);
            level = level.max(
                self.level_of[callee.index()].filter(|&below| below < MAX_CALL_DEPTH).map_or(0, |below| below + 1),
            );
        }
        self.level_of[unit.index()] = Some(level);
        if self.levels.len() <= level as usize {
            self.levels.resize_with(level as usize + 1, Vec::new);
        }
        self.levels[level as usize].push(unit);
    }

    pub fn is_root(&self, unit: UnitId) -> bool {
        self.roots.contains(&unit)
    }

    /// Whether a call is followed, rather than cut as recursive.
    pub fn is_followed(&self, caller: UnitId, callee: UnitId) -> bool {
        self.level_of[callee.index()].zip(self.level_of[caller.index()]).is_some_and(|(below, above)| below < above)
    }

    fn collect_names(&mut self, scopes: &[Scope<'p>]) {
        let is_wanted = |scope: &&Scope| scope.unit().has_directives || self.leads_to_openacc[scope.id.index()];
        let found: Vec<_> = scopes.par_iter().filter(is_wanted).map(|&scope| mappable_names(scope, self)).collect();
        for (listed, others) in found {
            self.device_names.extend(listed.iter().chain(&others));
            self.listed_names.extend(listed);
        }
        // What the user sets is no record, even where the program overrules it.
        let settings: Names =
            scopes.iter().flat_map(|scope| &scope.unit().namelist_members).map(|(_, member)| *member).collect();
        // One that it refuses on a GPU is as little a free choice as a record is.
        self.switches = self.outlines.iter().flat_map(|outline| &outline.device_switches).copied().collect();
        let refused = self.outlines.iter().flat_map(|outline| &outline.refused);
        self.records.extend(refused.filter(|name| settings.contains(name) && !self.switches.contains(name)));
        for (outline, &leads_to_openacc) in self.outlines.iter().zip(&self.leads_to_openacc) {
            self.inputs.extend(&outline.inputs);
            self.varying.extend(&outline.counted);
            if leads_to_openacc {
                self.flags.extend(&outline.flags);
                if outline.moves_data || outline.callees.iter().any(|callee| self.outlines[callee.index()].moves_data) {
                    self.records.extend(outline.flags.iter().filter(|name| !settings.contains(name)));
                }
                self.records.extend(outline.switched.iter().filter(|_| outline.maps_data));
                self.varying.extend(&outline.assigned);
            } else {
                self.inputs.extend(outline.flags.iter().chain(&outline.assigned));
            }
        }
        for &scope in scopes {
            for directive in scope.unit().directives.iter().filter(|directive| directive.kind == DirectiveKind::Declare)
            {
                for (clause, item) in directive.variables().filter(|(clause, _)| clause.kind != ClauseKind::Link) {
                    let members =
                        scope.unit().variables.iter().filter(|member| {
                            member.common.is_some_and(|block| item.kind == ExprKind::CommonBlock(block))
                        });
                    let names =
                        members.map(|member| member.name).chain(item.as_reference().map(|reference| reference.name));
                    for variable in
                        names.filter_map(|name| scope.variable(name)).filter(|variable| variable.is_static())
                    {
                        self.declared.insert(self.storage_of(variable), (clause.kind, item.span));
                    }
                }
            }
        }
    }

    /// The location of a variable. Members of a common block meet by their position in it.
    pub fn storage_of(&self, variable: Var) -> Path {
        let own = Path::of(variable);
        let Some(block) = variable.common else { return own };
        let name = if self.irregular_blocks.contains(&block) {
            variable.name
        } else {
            block.distinct(variable.common_position + 1)
        };
        Path::new(Root::Static, COMMON, name, own.storage())
    }

    /// Whether other names may share this static storage.
    pub fn is_overlaid(&self, path: Path) -> bool {
        let root = path.variable().name();
        path.unit() == COMMON && root == Name::new(root.as_str())
    }

    pub fn is_record(&self, name: Name) -> bool {
        self.records.contains(&name)
    }

    /// Whether assignments to this lasting variable are followed from procedure to procedure.
    pub fn is_flag(&self, path: Path) -> bool {
        self.flags.contains(&path.name())
    }

    /// That of the value which a variable has when a procedure begins.
    pub fn origin(&self, path: Path) -> Origin {
        let name = path.name();
        match (path.root(), path.parent()) {
            (Root::Dummy, None) => Origin::Input,
            (Root::Anonymous, _) => Origin::Bookkeeping,
            _ if self.records.contains(&name) => Origin::Bookkeeping,
            // A saved local remembers an earlier call.
            (Root::Static, None) if path.unit() != COMMON && self.program.scope(path.unit()).unit().is_procedure() => {
                Origin::Bookkeeping
            }
            _ if self.flags.contains(&name) => Origin::Opaque,
            (Root::Local, _) => Origin::Opaque,
            _ if self.varying.contains(&name) || path.unit() == COMMON => Origin::Opaque,
            _ => Origin::Input,
        }
    }

    /// The value with which a static variable starts, if `unit` is a main program that would know of a change.
    pub fn initial_value(&self, path: Path, unit: UnitId, has_lost_flags: bool) -> Option<i64> {
        let name = path.name();
        let is_followed = if self.flags.contains(&name) {
            !has_lost_flags
        } else {
            !self.inputs.contains(&name) && !self.varying.contains(&name)
        };
        if path.root() != Root::Static
            || path.unit() == COMMON
            || !is_followed
            || !self.program.scope(unit).is_main_program()
        {
            return None;
        }
        let starts_by_default = |object: Path| {
            self.declaration(object).is_some_and(|object| object.initial.is_none() && !object.is_indirect())
        };
        if !path.prefixes().skip(1).all(|object| self.flags.contains(&name) && starts_by_default(object)) {
            return None;
        }
        let variable = self.declaration(path)?;
        variable.scope.constant(variable.variable.initial.as_deref()?)
    }

    /// The variable or component that a path ends with.
    pub fn declaration(&self, path: Path) -> Option<Var<'p>> {
        match path.parent() {
            Some(parent) => self.declaration(parent)?.derived()?.component(path.name()),
            None if path.unit() == COMMON => None,
            None => self.program.scope(path.unit()).variable(path.name()),
        }
    }
}

fn irregular_blocks(scopes: &[Scope]) -> Names {
    let mut layouts = FxHashMap::<Name, u32>::default();
    let mut irregular = Names::default();
    for scope in scopes {
        let mut sizes = FxHashMap::<Name, u32>::default();
        scope
            .unit()
            .variables
            .iter()
            .filter_map(|variable| variable.common)
            .for_each(|block| *sizes.entry(block).or_default() += 1);
        irregular.extend(
            sizes
                .into_iter()
                .filter(|&(block, size)| *layouts.entry(block).or_insert(size) != size)
                .map(|(block, _)| block),
        );
    }
    irregular
}
