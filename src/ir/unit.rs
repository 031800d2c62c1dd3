//! Program units and what they declare.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Directive, Expr, ExprKind, Name, Stmt};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitKind {
    Program,
    Module,
    Submodule {
        ancestor: Name,
        parent: Option<Name>,
    },
    Subroutine,
    Function,
    /// `module procedure`, which takes its dummies from its interface.
    SeparateProcedure,
    BlockData,
    /// Statements with no unit around them, as pasted from a larger file.
    Fragment,
}

/// A set of attributes of a variable or a procedure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes(u32);

impl Attributes {
    pub const NONE: Self = Self(0);
    pub const ALLOCATABLE: Self = Self(1);
    pub const POINTER: Self = Self(1 << 1);
    pub const TARGET: Self = Self(1 << 2);
    pub const PARAMETER: Self = Self(1 << 3);
    /// Also implied, by an initial value or DATA.
    pub const SAVE: Self = Self(1 << 4);
    pub const OPTIONAL: Self = Self(1 << 5);
    pub const VALUE: Self = Self(1 << 6);
    /// `intent(inout)` sets both this and [`Self::INTENT_OUT`].
    pub const INTENT_IN: Self = Self(1 << 7);
    pub const INTENT_OUT: Self = Self(1 << 8);
    pub const CONTIGUOUS: Self = Self(1 << 9);
    pub const EXTERNAL: Self = Self(1 << 10);
    pub const INTRINSIC: Self = Self(1 << 11);
    pub const DUMMY: Self = Self(1 << 12);
    pub const RESULT: Self = Self(1 << 13);
    /// Shares storage with another variable, by EQUIVALENCE or as a Cray pointee.
    pub const OVERLAID: Self = Self(1 << 14);
    /// CUDA Fortran's `device`, `constant` or `texture`, or `attributes(device)` on a procedure.
    pub const DEVICE: Self = Self(1 << 15);
    pub const MANAGED: Self = Self(1 << 16);
    /// CUDA Fortran's `shared`.
    pub const SHARED: Self = Self(1 << 17);
    /// `attributes(global)`: a CUDA Fortran kernel.
    pub const GLOBAL: Self = Self(1 << 18);
    pub const PURE: Self = Self(1 << 19);
    pub const ELEMENTAL: Self = Self(1 << 20);
    pub const BIND_C: Self = Self(1 << 21);
    /// The `module` prefix of a separate module procedure or its interface.
    pub const SEPARATE: Self = Self(1 << 22);
    pub const STATEMENT_FUNCTION: Self = Self(1 << 23);
    /// Declared by a BLOCK construct.
    pub const BLOCK_LOCAL: Self = Self(1 << 24);
    /// A namelist group's name, or a member of one.
    pub const NAMELIST: Self = Self(1 << 25);

    /// Whether it has any of `other`.
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOr for Attributes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::BitOrAssign for Attributes {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BaseType {
    /// No type was declared.
    #[default]
    Implicit,
    Integer,
    Real,
    Complex,
    Logical,
    Character,
    Derived(Name),
    /// `class(name)`
    Class(Name),
    /// `class(*)` or `type(*)`
    Any,
    /// `procedure(interface)`
    Procedure(Option<Name>),
}

#[derive(Clone, Debug, Default)]
pub struct Type {
    pub base: BaseType,
    /// The kind, with `real*8` and `double precision` as 8; for a character, the length.
    pub kind: Option<Arc<Expr>>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub span: Span,
    pub ty: Type,
    pub attributes: Attributes,
    /// One item a dimension: an upper bound, a range, `*` or `..`.
    pub shape: Option<Arc<[Expr]>>,
    pub initial: Option<Box<Expr>>,
    /// Its common block, with an empty name for blank common.
    pub common: Option<Name>,
    /// How many members of its common block come before it.
    pub common_position: u32,
    /// For an associate name, what it stands for.
    pub selector: Option<Box<Expr>>,
}

impl Variable {
    pub fn new(name: Name, span: Span) -> Self {
        Self {
            name,
            span,
            ty: Type::default(),
            attributes: Attributes::NONE,
            shape: None,
            initial: None,
            common: None,
            common_position: 0,
            selector: None,
        }
    }

    pub fn is(&self, attributes: Attributes) -> bool {
        self.attributes.has(attributes)
    }

    /// Allocatable or a pointer: its data lies elsewhere.
    pub fn is_indirect(&self) -> bool {
        self.is(Attributes::ALLOCATABLE | Attributes::POINTER)
    }

    pub fn is_procedure(&self) -> bool {
        matches!(self.ty.base, BaseType::Procedure(_)) || self.is(Attributes::EXTERNAL)
    }

    pub fn is_intent_in(&self) -> bool {
        self.is(Attributes::INTENT_IN) && !self.is(Attributes::INTENT_OUT)
    }

    pub fn is_intent_out(&self) -> bool {
        self.is(Attributes::INTENT_OUT) && !self.is(Attributes::INTENT_IN)
    }

    pub fn dimensions(&self) -> &[Expr] {
        self.shape.as_deref().unwrap_or_default()
    }

    /// `a(*)` or `a(0:*)`
    pub fn is_assumed_size(&self) -> bool {
        let Some(last) = self.dimensions().last() else { return false };
        let upper = last.as_range().map_or(Some(last), |range| range.upper.as_ref());
        upper.is_some_and(|upper| upper.kind == ExprKind::Star) && !self.is(Attributes::PARAMETER)
    }

    /// An array whose declaration gives its bounds, or all but the last.
    pub fn has_explicit_shape(&self) -> bool {
        self.dimensions().first().is_some_and(|first| match &first.kind {
            ExprKind::Range(range) => range.upper.is_some(),
            kind => *kind != ExprKind::AssumedRank,
        })
    }
}

/// Variables in the order of their declaration.
#[derive(Debug, Default)]
pub struct Variables {
    list: Vec<Variable>,
    index: FxHashMap<Name, u32>,
}

impl Variables {
    pub fn get(&self, name: Name) -> Option<&Variable> {
        self.index.get(&name).map(|&at| &self.list[at as usize])
    }

    /// The variable of this name, which is added if it is new.
    pub fn declare(&mut self, name: Name, span: Span) -> &mut Variable {
        let at = *self.index.entry(name).or_insert(self.list.len() as u32) as usize;
        if at == self.list.len() {
            self.list.push(Variable::new(name, span));
        }
        &mut self.list[at]
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Variable> {
        self.list.iter()
    }

    pub fn shrink_to_fit(&mut self) {
        self.list = super::without_room(&mut self.list);
    }
}

#[derive(Debug)]
pub struct Use {
    pub module: Name,
    pub is_only: bool,
    pub items: Vec<UseItem>,
}

/// Operators and assignment have names such as `operator(+)` and `assignment(=)`.
#[derive(Debug)]
pub struct UseItem {
    pub local: Name,
    pub remote: Name,
    pub span: Span,
}

#[derive(Debug)]
pub struct DerivedType {
    pub name: Name,
    pub span: Span,
    pub parent: Option<Name>,
    pub components: Variables,
    pub bindings: Vec<Binding>,
    pub generics: Vec<Generic>,
    pub finalizers: Vec<(Name, Span)>,
    /// Some of its definition could not be read.
    pub is_incomplete: bool,
}

#[derive(Debug)]
pub struct Binding {
    pub name: Name,
    /// For a deferred binding, its interface.
    pub procedure: Name,
    pub pass: Pass,
    pub is_deferred: bool,
}

/// Which dummy receives the object of a type-bound call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    First,
    Named(Name),
    None,
}

#[derive(Debug)]
pub struct Generic {
    pub name: Name,
    pub specifics: Vec<Name>,
}

#[derive(Debug)]
pub struct Unit {
    pub kind: UnitKind,
    pub name: Name,
    pub name_span: Span,
    /// Its first statement.
    pub header: Span,
    /// The last statement before its executable part: a new declaration can follow it.
    pub last_specification: Span,
    /// Its END or CONTAINS statement.
    pub end: Span,
    pub attributes: Attributes,
    pub dummies: Vec<Name>,
    pub result: Option<Name>,
    pub uses: Vec<Use>,
    pub variables: Variables,
    pub types: Vec<DerivedType>,
    pub generics: Vec<Generic>,
    /// The bodies of its interface blocks.
    pub interfaces: Vec<Unit>,
    pub is_implicit_none: bool,
    /// The first and last letter of each range of an IMPLICIT statement.
    pub implicit_types: Vec<(u8, u8, Type)>,
    pub is_private_by_default: bool,
    /// Names declared public (`true`) or private.
    pub access: FxHashMap<Name, bool>,
    /// Each group of its NAMELIST statements with each of its variables, which may belong to other units.
    pub namelist_members: Vec<(Name, Name)>,
    /// The variables of each set of its EQUIVALENCE statements.
    pub equivalences: Vec<Vec<Name>>,
    /// Each Cray pointer, and its pointee.
    pub cray_pointers: Vec<(Name, Name)>,
    /// A bare SAVE statement.
    pub saves_all: bool,
    /// The `declare` and `routine` directives of its specification part.
    pub directives: Vec<Directive>,
    pub body: Vec<Stmt>,
    pub contained: Vec<Unit>,
    /// A missing include or a statement that was not understood may have declared more.
    pub is_incomplete: bool,
    /// Whether its body or specification part holds an OpenACC directive.
    pub has_directives: bool,
    pub entries: Vec<Entry>,
}

/// An ENTRY statement: another way into a procedure.
#[derive(Debug)]
pub struct Entry {
    pub name: Name,
    pub span: Span,
    pub dummies: Vec<Name>,
}

impl Unit {
    pub fn shrink_to_fit(&mut self) {
        self.variables.shrink_to_fit();
        self.types.iter_mut().for_each(|definition| definition.components.shrink_to_fit());
        (self.uses, self.dummies) = (super::without_room(&mut self.uses), super::without_room(&mut self.dummies));
        for units in [&mut self.contained, &mut self.interfaces] {
            *units = super::without_room(units);
        }
    }

    pub fn new(kind: UnitKind, name: Name, name_span: Span, header: Span) -> Self {
        Self {
            kind,
            name,
            name_span,
            header,
            last_specification: header,
            end: header,
            attributes: Attributes::NONE,
            dummies: Vec::new(),
            result: None,
            uses: Vec::new(),
            variables: Variables::default(),
            types: Vec::new(),
            generics: Vec::new(),
            interfaces: Vec::new(),
            is_implicit_none: false,
            implicit_types: Vec::new(),
            is_private_by_default: false,
            access: FxHashMap::default(),
            namelist_members: Vec::new(),
            equivalences: Vec::new(),
            cray_pointers: Vec::new(),
            saves_all: false,
            directives: Vec::new(),
            body: Vec::new(),
            contained: Vec::new(),
            is_incomplete: kind == UnitKind::Fragment,
            has_directives: false,
            entries: Vec::new(),
        }
    }

    pub fn is_module(&self) -> bool {
        matches!(self.kind, UnitKind::Module | UnitKind::Submodule { .. })
    }

    pub fn is_procedure(&self) -> bool {
        matches!(self.kind, UnitKind::Subroutine | UnitKind::Function | UnitKind::SeparateProcedure)
    }

    /// Visits every directive of the specification part and the body, in source order.
    pub fn for_each_directive<'a>(&'a self, mut visit: impl FnMut(&'a Directive)) {
        if self.has_directives {
            self.directives.iter().for_each(&mut visit);
            super::walk(&self.body, &mut |stmt| stmt.directive().into_iter().for_each(&mut visit));
        }
    }
}
