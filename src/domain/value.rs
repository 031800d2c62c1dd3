//! The values of scalars: constants and symbols, each under the condition that gives it.

use smallvec::{SmallVec, smallvec};

use super::guard::{Guard, Quantity, Symbol, Time};

/// A symbol plus a constant. Logicals are 1 and 0; texts, reals, types and procedures are numbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub symbol: Option<Symbol>,
    pub offset: i64,
}

/// Alternatives whose conditions exclude each other.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub SmallVec<[(Guard, Term); 1]>);

/// Moves the end of a range. An open end stays open.
fn shifted(end: i64, by: i64) -> i64 {
    if end == i64::MIN || end == i64::MAX { end } else { end.saturating_add(by) }
}

fn negated(end: i64) -> i64 {
    match end {
        i64::MIN => i64::MAX,
        i64::MAX => i64::MIN,
        end => -end,
    }
}

impl Term {
    pub const fn number(offset: i64) -> Self {
        Self { symbol: None, offset }
    }

    pub fn of(symbol: Symbol) -> Self {
        Self { symbol: Some(symbol), offset: 0 }
    }

    pub fn plus(self, offset: i64) -> Self {
        Self { offset: self.offset.saturating_add(offset), ..self }
    }

    pub fn as_number(self) -> Option<i64> {
        self.symbol.is_none().then_some(self.offset)
    }

    /// The condition that `self - other` lies in a range.
    pub fn exceeds_by(self, other: Self, low: i64, high: i64) -> Guard {
        let by = other.offset.saturating_sub(self.offset);
        let (low, high) = (shifted(low, by), shifted(high, by));
        let reversed = |quantity| Guard::within(quantity, negated(high), negated(low));
        match (self.symbol, other.symbol) {
            (Some(plus), None) => Guard::within(Quantity::of(plus), low, high),
            (None, Some(minus)) => reversed(Quantity::of(minus)),
            (Some(a), Some(b)) if a.order() < b.order() => reversed(Quantity { plus: b, minus: Some(a) }),
            (Some(a), Some(b)) if a != b => Guard::within(Quantity { plus: a, minus: Some(b) }, low, high),
            _ => Guard::of((low..=high).contains(&0)),
        }
    }
}

impl From<Term> for Value {
    fn from(term: Term) -> Self {
        Self(smallvec![(Guard::True, term)])
    }
}

impl From<Guard> for Value {
    fn from(holds: Guard) -> Self {
        let mut value = Self(SmallVec::new());
        value.add(holds.not(), Term::number(0));
        value.add(holds, Term::number(1));
        value
    }
}

impl Value {
    pub fn number(number: i64) -> Self {
        Term::number(number).into()
    }

    pub fn of(symbol: Symbol) -> Self {
        Term::of(symbol).into()
    }

    pub fn add(&mut self, guard: Guard, term: Term) {
        match self.0.iter_mut().find(|(_, known)| *known == term) {
            Some((known, _)) => *known = known.or(&guard),
            None if guard.is_false() => {}
            None => self.0.push((guard, term)),
        }
    }

    pub fn as_term(&self) -> Option<Term> {
        if let [(_, only)] = self.0[..] { Some(only) } else { None }
    }

    pub fn as_number(&self) -> Option<i64> {
        self.as_term()?.as_number()
    }

    pub fn plus(mut self, offset: i64) -> Self {
        self.0.iter_mut().for_each(|(_, term)| *term = term.plus(offset));
        self
    }

    /// The time of its newest symbol.
    pub fn latest(&self) -> Time {
        let own = |(guard, term): &(Guard, Term)| guard.latest().max(term.symbol.map_or(0, |symbol| symbol.time));
        self.0.iter().map(own).max().unwrap_or(0)
    }

    pub fn within(&self, low: i64, high: i64) -> Guard {
        self.exceeds_by(&Self::number(0), low, high)
    }

    pub fn truth(&self) -> Guard {
        self.within(1, i64::MAX)
    }

    /// The condition that `self - other` lies in a range.
    pub fn exceeds_by(&self, other: &Self, low: i64, high: i64) -> Guard {
        let pairs = self.0.iter().flat_map(|own| other.0.iter().map(move |theirs| (own, theirs)));
        pairs.fold(Guard::False, |all, ((own_guard, own), (their_guard, theirs))| {
            all.or(&own.exceeds_by(*theirs, low, high).and(own_guard).and(their_guard))
        })
    }
}

/// A guard with each symbol replaced by a value. A test of a symbol that has none is forgotten.
pub fn substitute(guard: &Guard, value_of: &mut impl FnMut(Symbol) -> Option<Value>) -> Guard {
    guard.substitute(&mut |quantity, low, high| {
        let plus = value_of(quantity.plus)?;
        Some(match quantity.minus {
            Some(minus) => plus.exceeds_by(&value_of(minus)?, low, high),
            None => plus.within(low, high),
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comparison_is_the_same_from_either_side() {
        let (a, b) = (Term::of(Symbol::opaque(1)), Term::of(Symbol::opaque(2)));
        assert_eq!(a.plus(1).exceeds_by(b, 1, i64::MAX), b.exceeds_by(a, i64::MIN, 0));
        assert_eq!(a.exceeds_by(Term::number(3), 0, 0), Term::number(3).exceeds_by(a, 0, 0));
        assert!(a.plus(2).exceeds_by(a, 1, i64::MAX).is_true());
    }

    #[test]
    fn two_values_of_one_symbol_exclude_each_other() {
        let scheme = Value::of(Symbol::opaque(1));
        assert!(!scheme.within(1, 1).meets(&scheme.within(2, 2)));
        assert!(scheme.within(2, 2).implies(&scheme.truth()));
    }

    #[test]
    fn substitution_decides_a_test_of_a_gated_constant() {
        let (switch, scheme) = (Guard::truth(Symbol::opaque(1)), Symbol::opaque(2));
        let chosen = Value::from(switch.clone()).plus(4);
        assert_eq!(substitute(&Value::of(scheme).within(5, 5), &mut |_| Some(chosen.clone())), switch);
        assert!(substitute(&Guard::truth(scheme), &mut |_| None).is_true());
    }
}
