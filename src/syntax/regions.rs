//! The kinds of region that a line is in.

use rustc_hash::FxHashSet;

use super::unit::UnitBuilder;
use crate::ir::{Attributes, Directive, DirectiveKind, File, Unit};
use crate::source::Span;

/// A combined construct counts as its two parts, and a device procedure as a `routine`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Regions {
    kinds: u32,
    depth: u32,
}

impl Regions {
    pub const NONE: Self = Self { kinds: 0, depth: 0 };
    pub const DEVICE: Self = {
        use DirectiveKind::*;
        Self::of(Parallel).with(Self::of(Serial)).with(Self::of(Kernels)).with(Self::of(Loop)).with(Self::of(Routine))
    };

    pub const fn of(kind: DirectiveKind) -> Self {
        Self { kinds: 1 << kind as u32, depth: 0 }
    }

    pub const fn with(self, other: Self) -> Self {
        Self { kinds: self.kinds | other.kinds, depth: 0 }
    }

    pub fn shared_with(self, other: Self) -> Self {
        Self { kinds: self.kinds & other.kinds, depth: 0 }
    }

    pub fn meets(self, other: Self) -> bool {
        self.kinds & other.kinds != 0
    }

    /// How many regions are open, if this comes from [`Self::open_in`].
    pub fn depth(self) -> u32 {
        self.depth
    }

    /// `routines` are the headers of the device procedures.
    pub fn open_in(units: &[UnitBuilder], routines: &FxHashSet<Span>) -> Self {
        let procedures = units.iter().filter(|open| routines.contains(&open.unit.header));
        let constructs =
            units.last().filter(|open| open.unit.has_directives).into_iter().flat_map(|open| open.body.regions());
        procedures.map(|_| DirectiveKind::Routine).chain(constructs).fold(Self::NONE, |outer, kind| {
            let parts = [kind.compute().unwrap_or(kind), if kind.is_loop() { DirectiveKind::Loop } else { kind }];
            Self { depth: outer.depth + 1, ..parts.map(Self::of).into_iter().fold(outer, Self::with) }
        })
    }
}

/// The headers of the procedures that the file itself says are compiled for the device.
pub fn device_procedures(file: &File) -> FxHashSet<Span> {
    let mut units: Vec<&Unit> = file.units.iter().collect();
    let mut next = 0;
    while let Some(unit) = units.get(next) {
        units.extend(&unit.contained);
        next += 1;
    }
    let is_routine = |directive: &&Directive| directive.kind == DirectiveKind::Routine;
    let directives = units.iter().flat_map(|unit| &unit.directives).filter(is_routine);
    let named: FxHashSet<_> = directives.filter_map(|directive| directive.arguments.first()?.as_name()).collect();
    units.retain(|unit| {
        let is_marked = unit.directives.iter().filter(is_routine).any(|directive| directive.arguments.is_empty());
        let is_cuda = unit.attributes.has(Attributes::DEVICE | Attributes::GLOBAL);
        unit.is_procedure() && (is_marked || is_cuda || named.contains(&unit.name))
    });
    units.iter().map(|unit| unit.header).collect()
}
