//! Presence, freshness and queues together, and how they look from inside a call.

use enumset::EnumSet;

use super::freshness::{Defect, Freshness, Gap};
use super::guard::Time;
use super::hazard::{Doubt, Role};
use super::presence::{Answer, Presence, References};
use super::queues::{Pending, Queues, Work};
use super::region::{Cover, Overlap, Region, Shape};

/// How storage comes to be on the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Placement {
    /// By being mapped.
    #[default]
    Mapped,
    /// By being allocated.
    Mirrored,
    /// Host and device share it.
    Shared,
}

/// Why a copy was not brought up to date.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Cause {
    #[default]
    NoUpdate,
    /// A copy clause found the data present.
    SkippedCopy,
    /// The other copy was released or overwritten.
    Lost,
}

/// What has become of the latest upload. It is kept only where advice on transfers is wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Upload {
    /// The host's copy has not changed since.
    pub is_as_sent: bool,
    pub is_unread: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    pub presence: Presence,
    pub placement: Placement,
    pub host: Freshness,
    pub device: Freshness,
    pub cause: Cause,
    pub pending: Pending,
    /// The part that a message is on its way to.
    pub receiving: Option<Region>,
    pub upload: Upload,
    /// It stands for a component of each element of an array of objects.
    pub is_several: bool,
    /// Every write to it is seen, so one that was never made can be missed.
    pub is_local: bool,
    pub doubt: Option<Doubt>,
}

impl State {
    pub fn is_present(&self) -> Answer {
        match self.placement {
            Placement::Shared => Answer::Yes,
            _ => self.presence.references.is_present(),
        }
    }

    pub fn is_waiting(&self) -> bool {
        !self.pending.queues().is_empty() || self.receiving.is_some()
    }

    /// The same storage, about which nothing is known any more.
    pub fn unknown(self) -> Self {
        let (references, parent) = (References::UNKNOWN, References::UNKNOWN);
        let presence = Presence { is_allocated: Answer::Unknown, references, parent, ..Presence::default() };
        Self {
            presence,
            placement: self.placement,
            is_several: self.is_several,
            is_local: self.is_local,
            ..Self::default()
        }
    }

    /// With no copy known to be current.
    pub fn unproved(self) -> Self {
        let copy = |copy: Freshness| copy.gap().map_or(Freshness::Unknown, Freshness::Outdated);
        Self { host: copy(self.host), device: copy(self.device), ..self }
    }

    pub fn given_up(self) -> Self {
        Self { doubt: Some(Doubt::Budget), ..self.unknown() }
    }

    pub fn join(self, other: Self, shapes: &[Shape]) -> Self {
        let is_one_idle = self.pending.queues().is_empty() || other.pending.queues().is_empty();
        Self {
            presence: self.presence.join(other.presence),
            host: self.host.join(other.host, shapes),
            device: self.device.join(other.device, shapes),
            cause: if self.cause == other.cause { self.cause } else { Cause::NoUpdate },
            pending: self
                .pending
                .join(other.pending, shapes)
                .map(|work| Work { is_doubtful: work.is_doubtful || is_one_idle, ..work }),
            receiving: self.receiving.or(other.receiving),
            upload: Upload::default(),
            doubt: self.doubt.max(other.doubt),
            ..self
        }
    }

    /// Their join, if that loses no more than a proof that only one of them allows.
    pub fn merged(self, other: Self) -> Option<Self> {
        if self.host.gap() != other.host.gap() || self.device.gap() != other.device.gap() {
            return None;
        }
        let (host, device) = (
            if self.host == other.host { self.host } else { Freshness::Unknown },
            if self.device == other.device { self.device } else { Freshness::Unknown },
        );
        Some(Self { host, device, ..self }).filter(|own| *own == Self { host, device, ..other })
    }

    /// Without the details that multiply states and seldom decide anything.
    pub fn coarse(self) -> Self {
        let bulk = |region: Region| if region.is_whole() { Region::BULK } else { region };
        // Under a doubt, nothing is proved and no fault is firm.
        let copy = |copy: Freshness| match (copy, self.doubt) {
            (Freshness::Outdated(gap), doubt) => Freshness::Outdated(Gap {
                region: if gap.defect == Defect::Stale { bulk(gap.region) } else { gap.region },
                is_doubtful: gap.is_doubtful && doubt.is_none(),
                hides_more: gap.hides_more || gap.region.cover >= Cover::Bulk,
                ..gap
            }),
            (_, Some(_)) => Freshness::Unknown,
            (copy, None) => copy,
        };
        let mut pending = self.pending.map(|work| Work { region: bulk(work.region), ..work });
        // Whatever races with a read would race with the same write.
        if pending.reading == pending.writing && !pending.reading.is_transfer {
            pending.reading = Work::default();
        }
        let Presence { references, parent, .. } = self.presence;
        let presence = Presence { references: references.coarse(), parent: parent.coarse(), ..self.presence };
        Self { presence, host: copy(self.host), device: copy(self.device), pending, ..self }
    }

    /// Without the constants that its copies were set to.
    pub fn without_constants(self) -> Self {
        let copy = |copy: Freshness| copy.gap().map_or(copy, |gap| Freshness::Outdated(Gap { constant: None, ..gap }));
        Self { host: copy(self.host), device: copy(self.device), ..self }
    }

    /// With only what the order of operations depends on.
    pub fn without_freshness(self) -> Self {
        Self {
            presence: self.presence,
            placement: self.placement,
            pending: self.pending,
            is_several: self.is_several,
            doubt: self.doubt,
            ..Self::default()
        }
    }

    /// Whether it stands for every run that `other` does.
    pub fn covers(self, other: Self, shapes: &[Shape]) -> bool {
        self == other || self.join(other, shapes) == self
    }

    /// The dangers that it holds, each by the role of the event that brought it.
    pub fn dangers(&self) -> EnumSet<Role> {
        let References { dynamic, .. } = self.presence.references;
        [
            (Role::Absence, self.is_present() == Answer::No),
            (Role::HostOutdated, self.host.gap().is_some()),
            (Role::DeviceOutdated, self.device.gap().is_some()),
            (Role::QueuedWrite, self.pending.writing.is_running()),
            (Role::QueuedRead, self.pending.reading.is_running()),
            (Role::Mapped, dynamic > 0),
        ]
        .into_iter()
        .filter_map(|(role, holds)| holds.then_some(role))
        .collect()
    }

    pub fn after_wait(self, on: Queues, by: Queues) -> Self {
        Self { pending: self.pending.map(|work| work.after_wait(on, by)), ..self }
    }

    /// After a wait that only some runs make, and that is not worth keeping them apart for.
    pub fn after_possible_wait(self, on: Queues) -> Self {
        let doubt =
            |work: Work| Work { is_doubtful: work.is_doubtful || work.after_wait(on, Queues::NONE) != work, ..work };
        Self { pending: self.pending.map(doubt), ..self }
    }

    fn map_regions(self, change: impl Fn(Region) -> Region, shapes: &[Shape]) -> Self {
        Self {
            presence: Presence { extent: change(self.presence.extent), ..self.presence },
            host: self.host.map_regions(&change, shapes),
            device: self.device.map_regions(&change, shapes),
            pending: self.pending.map(|work| Work { region: change(work.region), ..work }),
            receiving: self.receiving.map(&change),
            ..self
        }
    }

    pub fn after_iteration(self, head: Time, shapes: &[Shape]) -> Self {
        self.map_regions(|region| region.after_iteration(head, shapes), shapes)
    }

    pub fn after_loop(self, head: Time, shapes: &[Shape]) -> Self {
        self.map_regions(|region| region.after_loop(head, shapes), shapes)
    }

    /// Without the shapes of its procedure.
    pub fn unshaped(self, shapes: &[Shape]) -> Self {
        self.map_regions(Region::unshaped, shapes)
    }

    /// What a callee sees of the part that it is given. Alike states become one, so that they share a summary.
    pub fn focused(mut self, window: Region, shapes: &[Shape]) -> Self {
        let Presence { references, parent, extent, .. } = &mut self.presence;
        (references.structured, parent.structured) = (references.structured.min(1), parent.structured.min(1));
        *extent = match () {
            _ if extent.contains(window, shapes) => Region::WHOLE,
            _ if window.is_whole() => extent.unshaped(),
            _ => Region::BULK,
        };
        (self.host, self.device) = (self.host.of_part(window, shapes), self.device.of_part(window, shapes));
        self.pending = self.pending.map(|work| match work.region.overlap(window, shapes) {
            Overlap::No => Work::default(),
            _ if window.is_whole() && work.region.cover == Cover::Thin => {
                Work { region: work.region.unshaped(), ..work }
            }
            overlap => {
                Work { region: Region::BULK, is_doubtful: work.is_doubtful || overlap == Overlap::Doubtful, ..work }
            }
        });
        self.receiving = self.receiving.map(Region::unshaped);
        self
    }

    /// The caller's state, given what the callee got and left of it, and the roles that its events played.
    pub fn resumed(self, given: Self, left: Self, played: EnumSet<Role>, window: Region, shapes: &[Shape]) -> Self {
        let mut state = left.map_regions(|region| region.through(window), shapes);
        let (own, presence) = (self.presence, &mut state.presence);
        let restore = |left: &mut u8, own: u8| *left = left.saturating_add(own.saturating_sub(1));
        restore(&mut presence.references.structured, own.references.structured);
        restore(&mut presence.parent.structured, own.parent.structured);
        let stays_mapped = self.is_present() != Answer::No && left.is_present() != Answer::No;
        if stays_mapped && left.presence.extent == given.presence.extent {
            presence.extent = own.extent;
        } else if left.is_present() == Answer::No {
            presence.extent = Region::WHOLE;
        }
        let copy = |own: Freshness, given: Freshness, left: Freshness, role| match left {
            _ if left == given && !played.contains(role) => own,
            _ if window.is_whole() => left,
            Freshness::Current => own.refreshed(window, shapes),
            Freshness::Unknown if own.gap().is_some() => own.refreshed(window, shapes),
            Freshness::Unknown => left,
            Freshness::Outdated(gap) => {
                let gap = Gap { region: gap.region.through(window), except: None, ..gap };
                own.refreshed(window, shapes).spoiled(gap, shapes)
            }
        };
        state.host = copy(self.host, given.host, left.host, Role::HostOutdated);
        if left.is_present() == Answer::No {
            state.device = Freshness::Current;
        } else if stays_mapped {
            state.device = copy(self.device, given.device, left.device, Role::DeviceOutdated);
        }
        let work = |own: Work, given: Work, left: Work, new: Work, role| match () {
            _ if left == given && !played.contains(role) => own,
            _ if !given.is_running() && own.queues == new.queues => own.join(new, shapes),
            _ => new,
        };
        let (own, given, left) = (self.pending, given.pending, left.pending);
        state.pending = Pending {
            writing: work(own.writing, given.writing, left.writing, state.pending.writing, Role::QueuedWrite),
            reading: work(own.reading, given.reading, left.reading, state.pending.reading, Role::QueuedRead),
        };
        state
    }
}

#[cfg(test)]
mod tests {
    use super::super::region::tests::ranges;
    use super::*;
    use crate::offload::Count;

    fn mapped_twice() -> State {
        let references = References::default().taken(Count::Structured).taken(Count::Structured);
        State {
            presence: Presence { is_allocated: Answer::Yes, references, ..Presence::default() },
            ..State::default()
        }
    }

    #[test]
    fn a_call_that_changes_nothing_leaves_the_state_as_it_was() {
        let (shapes, regions) = ranges();
        for ((stale, _), (window, _)) in regions.iter().flat_map(|a| regions.iter().map(move |b| (*a, *b))) {
            let state = State { host: Freshness::lacking(Defect::Stale, stale), ..mapped_twice() };
            let given = state.focused(window, &shapes);
            assert_eq!(state.resumed(given, given, EnumSet::new(), window, &shapes), state);
        }
    }

    #[test]
    fn an_update_in_a_callee_reaches_only_the_part_that_it_was_given() {
        let (shapes, regions) = ranges();
        let [first, last] = [0b11, 0b11_0000].map(|elements| regions.iter().find(|it| it.1 == elements).unwrap().0);
        let state = State { host: Freshness::lacking(Defect::Stale, Region::WHOLE), ..mapped_twice() };
        let left = State { host: Freshness::Current, ..state.focused(first, &shapes) };
        let host = state.resumed(state.focused(first, &shapes), left, EnumSet::new(), first, &shapes).host;
        assert_eq!([first, last].map(|part| host.of_part(part, &shapes).defect()), [None, Some(Defect::Stale)]);
    }
}
