//! What races with the work that is pending.

use super::Transition;
use crate::domain::hazard::{Direction, Doubt, FaultKind, Question, Role};
use crate::domain::queues::{Queues, Work};
use crate::domain::region::Overlap;
use crate::domain::state::Placement;

impl Transition<'_> {
    /// Checks this operation against each of `pending`, which runs beside anything on `queue`.
    fn check(&mut self, pending: [(Work, Role); 2], queue: Queues, kind: FaultKind) {
        let races = pending.map(|(work, role)| (work.races(queue, self.occasion.region, self.occasion.shapes), role));
        match races.into_iter().rev().max_by_key(|(overlap, _)| *overlap) {
            Some((Overlap::No, _)) | None => self.answer(Question::Order, self.state.doubt.is_none()),
            Some((overlap, role)) => {
                self.fail(kind, Some(role), (overlap == Overlap::Doubtful).then_some(Doubt::Queue))
            }
        }
    }

    /// A copy between the two sides.
    pub(super) fn transfer(&mut self, is_upload: bool) {
        self.effect.moved |= if is_upload { Direction::Up } else { Direction::Down };
        self.order(is_upload);
        let pending = &mut self.state.pending;
        let work = if is_upload { &mut pending.writing } else { &mut pending.reading };
        work.is_transfer |= !self.occasion.queue.is_empty();
    }

    /// Atomic operations may run beside each other, so they are checked and not recorded.
    pub(super) fn order_atomic(&mut self, writes: bool) {
        let (queue, pending) = (self.occasion.queue, self.state.pending);
        let reading = if writes { pending.reading } else { Work::default() };
        let kind = if queue.is_empty() { FaultKind::DeviceDoesNotWait } else { FaultKind::CrossQueue };
        self.check([(pending.writing, Role::QueuedWrite), (reading, Role::QueuedRead)], queue, kind);
    }

    /// Checks work on the device's copy against what is pending, and records it if it is asynchronous.
    pub(super) fn order(&mut self, writes: bool) {
        self.order_atomic(writes);
        let (occasion, pending) = (self.occasion, &mut self.state.pending);
        if !occasion.queue.is_empty() {
            let work = if writes { &mut pending.writing } else { &mut pending.reading };
            *work =
                work.join(Work { queues: occasion.queue, region: occasion.region, ..Work::default() }, occasion.shapes);
            self.plays(if writes { Role::QueuedWrite } else { Role::QueuedRead });
        }
    }

    pub(super) fn host_waits(&mut self, writes: bool) {
        let (pending, is_shared) = (self.state.pending, self.state.placement == Placement::Shared);
        let on_host = |work: Work| if work.is_transfer || is_shared { work } else { Work::default() };
        let (writing, reading) =
            ((on_host(pending.writing), Role::QueuedWrite), (on_host(pending.reading), Role::QueuedRead));
        // A download reads the device's copy and writes the host's.
        let (changing, mut in_use) = if is_shared { (writing, reading) } else { (reading, writing) };
        if !writes {
            in_use.0 = Work::default();
        }
        self.check([changing, in_use], Queues::NONE, FaultKind::HostDoesNotWait);
    }
}
