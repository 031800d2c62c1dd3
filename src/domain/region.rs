//! Parts of an array: a box with symbolic bounds where one is known, and else only how much it takes in.

use std::num::NonZeroU16;

use smallvec::SmallVec;

use super::guard::Time;
use super::path::Path;
use super::value::Term;

/// How much of an array a region takes in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cover {
    /// An element, a face or a halo.
    Thin,
    /// The part that one iteration of a loop picks.
    Slice,
    /// A range that is known to leave something out.
    Smaller,
    /// A range that may or may not be all of it.
    Bulk,
    #[default]
    Whole,
}

/// The ends of one dimension. An end is absent if it is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    pub low: Option<Term>,
    pub high: Option<Term>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The name whose subscripts these are. Another name for the same data may have other bounds.
    pub frame: Path,
    pub intervals: SmallVec<[Interval; 3]>,
    /// The innermost loop whose counter picks it, by the time of its head, and the region over all its iterations.
    pub sweep: Option<(Time, Region)>,
}

/// Which iterations of its loop a slice belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Iterations {
    #[default]
    Current,
    Earlier,
    SoFar,
}

/// A shape is kept by its place in its procedure's table, so none outlives a call or enters one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Region {
    pub cover: Cover,
    shape: Option<NonZeroU16>,
    iterations: Iterations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overlap {
    No,
    Doubtful,
    Yes,
}

const FIRST: Term = Term::number(i64::MIN);
const LAST: Term = Term::number(i64::MAX);

/// Whether `a <= b` is known.
fn is_at_most(a: Option<Term>, b: Option<Term>) -> bool {
    a == Some(FIRST) || b == Some(LAST) || a.zip(b).is_some_and(|(a, b)| a.symbol == b.symbol && a.offset <= b.offset)
}

/// Whether `a < b` is known. An array's own end may equal any other.
fn is_below(a: Option<Term>, b: Option<Term>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a.symbol == b.symbol && a.offset < b.offset && a != FIRST && b != LAST)
}

impl Interval {
    /// From one end of the dimension to the other.
    pub const ALL: Self = Self { low: Some(FIRST), high: Some(LAST) };
    pub const UNKNOWN: Self = Self { low: None, high: None };

    pub fn point(at: Option<Term>) -> Self {
        Self { low: at, high: at }
    }

    pub fn contains(self, other: Self) -> bool {
        is_at_most(self.low, other.low) && is_at_most(other.high, self.high)
    }

    pub fn is_apart_from(self, other: Self) -> bool {
        is_below(self.high, other.low) || is_below(other.high, self.low)
    }

    /// Whether `other` is known to reach past it.
    pub fn falls_short_of(self, other: Self) -> bool {
        is_below(other.low, self.low) || is_below(self.high, other.high)
    }

    pub fn width(self) -> Option<i64> {
        let (low, high) = self.low.zip(self.high).filter(|(low, high)| low.symbol == high.symbol)?;
        high.offset.checked_sub(low.offset)?.checked_add(1)
    }
}

impl Region {
    pub const WHOLE: Self = Self::any(Cover::Whole);
    pub const BULK: Self = Self::any(Cover::Bulk);

    pub const fn any(cover: Cover) -> Self {
        Self { cover, shape: None, iterations: Iterations::Current }
    }

    pub fn shaped(cover: Cover, shape: usize) -> Self {
        Self { shape: u16::try_from(shape + 1).ok().and_then(NonZeroU16::new), ..Self::any(cover) }
    }

    pub fn is_whole(self) -> bool {
        self.cover == Cover::Whole
    }

    /// What is left to say of it in another procedure.
    pub fn unshaped(self) -> Self {
        Self::any(if self.cover == Cover::Slice { Cover::Bulk } else { self.cover })
    }

    /// This region of a view, as a region of the array behind the view.
    pub fn through(self, window: Self) -> Self {
        match (window.cover, self.cover) {
            (Cover::Whole, _) => self,
            (Cover::Slice | Cover::Smaller | Cover::Bulk, Cover::Thin) => Self::any(Cover::Thin),
            _ => window,
        }
    }

    fn shape(self, shapes: &[Shape]) -> Option<&Shape> {
        Some(&shapes[usize::from(self.shape?.get()) - 1])
    }

    fn pairs(self, other: Self, shapes: &[Shape]) -> Option<impl Iterator<Item = (Interval, Interval)> + Clone> {
        let (own, theirs) = (self.shape(shapes)?, other.shape(shapes)?);
        let is_comparable = own.frame == theirs.frame && own.intervals.len() == theirs.intervals.len();
        is_comparable.then(|| own.intervals.iter().copied().zip(theirs.intervals.iter().copied()))
    }

    fn sweep(self, shapes: &[Shape]) -> Option<(Time, Self)> {
        self.shape(shapes)?.sweep
    }

    /// Whether it is known to hold all of `other`.
    pub fn contains(self, other: Self, shapes: &[Shape]) -> bool {
        let spans_iterations = self.iterations == other.iterations || self.iterations == Iterations::SoFar;
        self.is_whole()
            || spans_iterations
                && self.pairs(other, shapes).is_some_and(|mut pairs| pairs.all(|(own, theirs)| own.contains(theirs)))
    }

    /// Whether it is known to leave some of `other` out.
    pub fn falls_short_of(self, other: Self, shapes: &[Shape]) -> bool {
        let is_narrower = match self.cover {
            Cover::Whole => return false,
            Cover::Thin => other.cover > Cover::Thin,
            Cover::Slice => other.cover > Cover::Slice || other.iterations != Iterations::Current,
            Cover::Smaller => other.is_whole(),
            Cover::Bulk => false,
        };
        is_narrower && !self.contains(other, shapes)
            || self.overlap(other, shapes) == Overlap::No
            || self.pairs(other, shapes).is_some_and(|mut pairs| pairs.any(|(own, theirs)| own.falls_short_of(theirs)))
    }

    /// Whether a use of `used` touches this region. Ranges are taken to meet unless they are known not to.
    pub fn overlap(self, used: Self, shapes: &[Shape]) -> Overlap {
        let Some(mut pairs) = self.pairs(used, shapes) else {
            let is_doubtful = self.cover == Cover::Thin && !used.is_whole();
            return if is_doubtful { Overlap::Doubtful } else { Overlap::Yes };
        };
        let is_apart = match (self.iterations, self.sweep(shapes)) {
            (Iterations::Current, _) | (_, None) => pairs.clone().any(|(own, theirs)| own.is_apart_from(theirs)),
            (iterations, Some((head, _))) => pairs.clone().any(|(own, theirs)| {
                let is_counter = own.low.and_then(|low| low.symbol).is_some_and(|symbol| symbol.time == head);
                if is_counter { own == theirs && iterations == Iterations::Earlier } else { own.is_apart_from(theirs) }
            }),
        };
        let is_nested = |(own, theirs): (Interval, Interval)| {
            own.contains(theirs)
                || theirs.contains(own)
                || theirs.width().is_none()
                    && (own.width().is_none() || is_at_most(theirs.low, own.low) || is_at_most(own.high, theirs.high))
        };
        match () {
            _ if is_apart => Overlap::No,
            _ if self.cover == Cover::Thin && !used.is_whole() && !pairs.all(is_nested) => Overlap::Doubtful,
            _ => Overlap::Yes,
        }
    }

    /// A region that holds both.
    pub fn join(self, other: Self, shapes: &[Shape]) -> Self {
        match () {
            _ if self == other || self.contains(other, shapes) => self,
            _ if other.contains(self, shapes) => other,
            _ if self.shape.is_some() && self.shape == other.shape => Self { iterations: Iterations::SoFar, ..self },
            _ if self.cover.max(other.cover) == Cover::Thin => Self::any(Cover::Thin),
            _ => Self::BULK,
        }
    }

    /// The same data, as the next iteration of the loop at `head` sees it.
    pub fn after_iteration(self, head: Time, shapes: &[Shape]) -> Self {
        match self.shape.map(|shape| &shapes[usize::from(shape.get()) - 1]) {
            Some(Shape { sweep: Some((own, _)), .. }) if *own == head => {
                Self { iterations: Iterations::Earlier, ..self }
            }
            // Its bounds are values that the next iteration computes anew.
            Some(shape) if shape.latest() >= head => self.unshaped(),
            _ => self,
        }
    }

    /// The same data, once the loop at `head` has ended.
    pub fn after_loop(self, head: Time, shapes: &[Shape]) -> Self {
        self.sweep(shapes).filter(|(own, _)| *own == head).map_or(self, |(_, swept)| swept)
    }
}

impl Shape {
    fn latest(&self) -> Time {
        let ends = self.intervals.iter().flat_map(|interval| [interval.low, interval.high]);
        ends.filter_map(|end| Some(end?.symbol?.time)).max().unwrap_or(0)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::super::guard::Symbol;
    use super::super::path::tests::variable;
    use super::*;

    /// Every range of an array of six, with the elements in it as bits.
    pub fn ranges() -> (Vec<Shape>, Vec<(Region, u8)>) {
        let (mut shapes, mut regions) = (Vec::new(), vec![(Region::WHOLE, 0b11_1111)]);
        for (low, high) in (0..6).flat_map(|low| (low..6).map(move |high| (low, high))).filter(|&ends| ends != (0, 5)) {
            let interval = Interval { low: Some(Term::number(low)), high: Some(Term::number(high)) };
            let cover = if low == high { Cover::Thin } else { Cover::Smaller };
            regions.push((Region::shaped(cover, shapes.len()), (low..=high).map(|element| 1 << element).sum()));
            shapes.push(Shape { frame: variable("a"), intervals: [interval].into_iter().collect(), sweep: None });
        }
        (shapes, regions)
    }

    #[test]
    fn what_is_claimed_of_two_ranges_holds_for_their_elements() {
        let (shapes, regions) = ranges();
        for ((a, in_a), (b, in_b)) in regions.iter().flat_map(|a| regions.iter().map(move |b| (*a, *b))) {
            assert_eq!(a.contains(b, &shapes), in_b & !in_a == 0);
            assert_eq!(a.falls_short_of(b, &shapes), in_b & !in_a != 0);
            assert_eq!(a.overlap(b, &shapes) == Overlap::No, in_a & in_b == 0);
        }
    }

    #[test]
    fn a_join_is_symmetric_and_meets_whatever_either_side_meets() {
        let (shapes, regions) = ranges();
        for ((a, in_a), (b, in_b)) in regions.iter().flat_map(|a| regions.iter().map(move |b| (*a, *b))) {
            let joined = a.join(b, &shapes);
            assert_eq!((joined, a.join(a, &shapes)), (b.join(a, &shapes), a));
            let mut met = regions.iter().filter(|(_, used)| used & (in_a | in_b) != 0);
            assert!(met.all(|(used, _)| joined.overlap(*used, &shapes) != Overlap::No));
        }
    }

    #[test]
    fn the_slice_of_an_earlier_iteration_is_not_the_current_one() {
        let counter = Interval::point(Some(Term::of(Symbol::opaque(7))));
        let intervals = [counter].into_iter().collect();
        let shapes = [Shape { frame: variable("a"), intervals, sweep: Some((7, Region::WHOLE)) }];
        let slice = Region::shaped(Cover::Slice, 0);
        let earlier = slice.after_iteration(7, &shapes);
        assert_eq!(earlier.overlap(slice, &shapes), Overlap::No);
        assert_eq!(earlier.join(slice, &shapes).overlap(slice, &shapes), Overlap::Yes);
        assert_eq!(earlier.after_loop(7, &shapes), Region::WHOLE);
    }
}
