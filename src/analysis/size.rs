//! How many bytes a variable or a section holds, as far as the source says.

use std::fmt;

use super::ProgramFacts;
use crate::ir::{Expr, ExprKind, Name};
use crate::semantics::{Scope, Var};

/// A number of bytes, times extents that are known only as the user's expressions.
#[derive(Debug, PartialEq, Eq)]
pub struct Size {
    factor: i64,
    extents: Vec<String>,
    /// Some extent is known only by asking for it.
    pub is_open: bool,
}

impl Size {
    /// `path` is a variable and its components, and `item` the reference to it in a clause, if there is one.
    pub fn of<'p>(
        facts: &ProgramFacts<'p>,
        scope: Scope<'p>,
        mut path: impl Iterator<Item = Name> + Clone,
        item: Option<&Expr>,
    ) -> Self {
        let name = path.clone().map(|it| it.as_str()).collect::<Vec<_>>().join("%");
        let root = path.next().and_then(|it| scope.variable(it));
        let leaf = root.and_then(|root| path.try_fold(root, |outer: Var<'p>, it| outer.derived()?.component(it)));
        let mut size = Self { factor: 1, extents: Vec::new(), is_open: false };
        let Some((leaf, rank)) = leaf.and_then(|leaf| Some((leaf, leaf.rank()?))) else {
            return Self { extents: vec![format!("sizeof({name})")], is_open: true, ..size };
        };
        match leaf.element_bytes() {
            Some(bytes) => size.factor = bytes,
            None => size.extents.push(format!("storage_size({name}) / 8")),
        }
        let shapes = facts.allocations().shapes(leaf);
        let shape = shapes.first().filter(|first| shapes.iter().all(|it| it.dimensions == first.dimensions));
        let subscripts = item.and_then(|item| item.as_reference()?.last().arguments).unwrap_or_default();
        for dimension in 0..rank {
            let declared = shape.and_then(|shape| Some((shape.scope, shape.dimensions.get(dimension)?)));
            let (home, bounds) = match subscripts.get(dimension) {
                Some(subscript) if subscript.as_range().is_none() => continue,
                Some(range) if range.as_range().is_some_and(|it| it.upper.is_some()) => (scope, Some(range)),
                _ => (declared.map_or(scope, |it| it.0), declared.map(|it| it.1)),
            };
            if bounds.and_then(|bounds| size.widen(home, bounds)).is_none() {
                size.is_open = true;
                size.extents.push(format!("size({name}, {})", dimension + 1));
            }
        }
        size
    }

    /// Takes in one dimension, which is an upper bound or a range. `None` if that has no end.
    fn widen(&mut self, scope: Scope, bounds: &Expr) -> Option<()> {
        let (low, high) = bounds.as_range().map_or((None, Some(bounds)), |it| (it.lower.as_ref(), it.upper.as_ref()));
        let high = high.filter(|high| high.kind != ExprKind::Star)?;
        let grouped = |it: &Expr| match it.kind {
            ExprKind::Binary(..) | ExprKind::Unary(..) => format!("({it})"),
            _ => it.to_string(),
        };
        match (low.map_or(Some(1), |low| scope.constant(low)), scope.constant(high)) {
            (Some(low), Some(high)) => {
                self.factor = self.factor.saturating_mul(high.saturating_sub(low).saturating_add(1).max(0))
            }
            (Some(1), None) => self.extents.push(grouped(high)),
            (Some(low @ ..=0), None) => self.extents.push(format!("({high} + {})", low.unsigned_abs() + 1)),
            _ => self.extents.push(format!("({high} - {} + 1)", grouped(low?))),
        }
        Some(())
    }

    pub fn bytes(&self) -> Option<i64> {
        self.extents.is_empty().then_some(self.factor)
    }

    /// For ordering. An extent that is not known counts as that of a modest grid.
    pub fn weight(&self) -> i64 {
        self.extents.iter().fold(self.factor, |all, _| all.saturating_mul(100))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let factor = (self.factor != 1 || self.extents.is_empty()).then(|| self.factor.to_string());
        f.write_str(&factor.into_iter().chain(self.extents.iter().cloned()).collect::<Vec<_>>().join(" * "))
    }
}
