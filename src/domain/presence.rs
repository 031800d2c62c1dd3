//! One entry of the runtime's present table: OpenACC 3.3, §2.6 and §2.7.

use super::budget::REFERENCES;
use super::region::Region;
use crate::offload::Count;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Answer {
    #[default]
    No,
    Yes,
    Unknown,
}

impl Answer {
    pub fn join(self, other: Self) -> Self {
        if self == other { self } else { Self::Unknown }
    }
}

/// The references that keep something on the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct References {
    pub structured: u8,
    pub dynamic: u8,
    /// Whether there are others, which were taken before it was followed or past the budget.
    pub others: Answer,
}

impl References {
    pub const UNKNOWN: Self = Self { structured: 0, dynamic: 0, others: Answer::Unknown };

    pub fn is_present(self) -> Answer {
        if self.structured > 0 || self.dynamic > 0 { Answer::Yes } else { self.others }
    }

    pub fn taken(mut self, count: Count) -> Self {
        match count {
            Count::Dynamic if self.dynamic == REFERENCES => self.others = Answer::Yes,
            Count::Dynamic => self.dynamic += 1,
            Count::Held if self.is_present() != Answer::Yes => {}
            _ => self.structured = self.structured.saturating_add(1),
        }
        self
    }

    pub fn dropped(mut self, count: Count, is_final: bool) -> Self {
        if count != Count::Dynamic {
            self.structured = self.structured.saturating_sub(1);
            return self;
        }
        if self.others == Answer::Yes && (self.dynamic == 0 || is_final) {
            self.others = Answer::Unknown;
        }
        self.dynamic = if is_final { 0 } else { self.dynamic.saturating_sub(1) };
        self
    }

    /// With "many" for more than one dynamic reference.
    pub fn coarse(self) -> Self {
        if self.dynamic > 1 { Self { dynamic: 1, others: Answer::Yes, ..self } } else { self }
    }

    /// As they look to code that takes and drops only those of its own regions.
    fn held(self) -> Self {
        let others = if self.others == Answer::No { Answer::No } else { Answer::Unknown };
        if self.is_present() == Answer::Yes { Self { structured: 1, dynamic: 0, others } } else { self }
    }

    /// Regions nest, so every run that gets somewhere has the structured references that it will drop.
    pub fn join(self, other: Self) -> Self {
        let (structured, dynamic) = (self.structured.min(other.structured), self.dynamic.min(other.dynamic));
        let beyond = |own: Self| if own.dynamic > dynamic { Answer::Yes } else { own.others };
        let is_level = self.structured == other.structured;
        Self { structured, dynamic, others: if is_level { beyond(self).join(beyond(other)) } else { Answer::Unknown } }
    }
}

/// What the device's copy of the parent holds in the place of a component's address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Attachment {
    #[default]
    Unknown,
    Attached,
    /// The host's address, since the parent was mapped second.
    Late,
    /// The host's address, since the parent was uploaded whole.
    Overwritten,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Presence {
    pub is_allocated: Answer,
    pub references: References,
    /// The part that is mapped.
    pub extent: Region,
    /// Several parts or elements were mapped one by one, so the counts are not theirs.
    pub is_pieced: bool,
    /// A mapping of it may have been released unseen, or may be of another element.
    pub is_unsure: bool,
    /// It was given to a dynamic mapping while it was not allocated.
    pub was_mapped_early: bool,
    /// Its dynamic references are those of an object that it is an inline part of.
    pub is_mapped_with_object: bool,
    /// Those of the object that holds its address.
    pub parent: References,
    pub attachment: Attachment,
}

impl Presence {
    /// As it looks to code that cannot change it for longer than a region.
    pub fn held(self) -> Self {
        let references = if self.is_unsure { self.references } else { self.references.held() };
        Self { references, parent: self.parent.held(), is_mapped_with_object: false, ..self }
    }

    /// With the references that [`Self::held`] hid of `before`.
    pub fn let_go(self, before: Self) -> Self {
        let references =
            if before.references.is_present() == Answer::Yes { before.references } else { self.references };
        Self { references, parent: before.parent, is_mapped_with_object: before.is_mapped_with_object, ..self }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            is_allocated: self.is_allocated.join(other.is_allocated),
            references: self.references.join(other.references),
            extent: if self.extent == other.extent { self.extent } else { Region::BULK },
            is_pieced: self.is_pieced || other.is_pieced,
            is_unsure: self.is_unsure || other.is_unsure,
            was_mapped_early: self.was_mapped_early && other.was_mapped_early,
            is_mapped_with_object: self.is_mapped_with_object || other.is_mapped_with_object,
            parent: self.parent.join(other.parent),
            attachment: if self.attachment == other.attachment { self.attachment } else { Attachment::Unknown },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Applies one random step to the true counts and to their abstraction.
    fn step(rng: &mut fastrand::Rng, dynamic: &mut u32, references: References) -> References {
        match rng.u8(..5) {
            0..3 => {
                *dynamic += 1;
                references.taken(Count::Dynamic)
            }
            choice => {
                *dynamic = if choice == 3 { dynamic.saturating_sub(1) } else { 0 };
                references.dropped(Count::Dynamic, choice == 4)
            }
        }
    }

    #[test]
    fn counts_and_their_joins_never_contradict_the_runtime() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let [(mut real, own), (_, other)] = [(); 2].map(|()| {
                let mut dynamic = 0;
                let references = (0..rng.u8(..8)).fold(References::default(), |it, _| step(&mut rng, &mut dynamic, it));
                (dynamic, references)
            });
            assert_eq!((own.join(own), own.join(other)), (own, other.join(own)));
            let mut joined = own.join(other);
            for _ in 0..8 {
                assert_ne!(joined.is_present(), if real > 0 { Answer::No } else { Answer::Yes });
                joined = step(&mut rng, &mut real, joined);
            }
        }
    }

    #[test]
    fn a_region_outlasts_a_release_and_a_held_one_maps_nothing() {
        let absent = References::default();
        assert_eq!(absent.taken(Count::Held), absent);
        let held = absent.taken(Count::Dynamic).taken(Count::Held).dropped(Count::Dynamic, true);
        assert_eq!((held.is_present(), held.dropped(Count::Held, false)), (Answer::Yes, absent));
    }
}
