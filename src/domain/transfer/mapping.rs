//! Mapping, releasing and needing: reference counts, extents and attachment.

use super::Transition;
use crate::domain::freshness::{Defect, Freshness};
use crate::domain::hazard::{Doubt, FaultKind, Question, Role};
use crate::domain::presence::{Answer, Attachment};
use crate::domain::queues::Work;
use crate::domain::region::{Cover, Overlap, Region};
use crate::domain::state::{Cause, Placement, Upload};
use crate::offload::{Count, Need, Transfer};

impl Transition<'_> {
    pub(super) fn attach(&mut self) {
        let is_attached = [self.state.presence.parent.is_present(), self.state.is_present()] == [Answer::Yes; 2];
        self.state.presence.attachment = if is_attached { Attachment::Attached } else { Attachment::Unknown };
    }

    /// Checks what a clause names against what is mapped. Returns whether it is known to lie inside.
    fn fits_extent(&mut self) -> bool {
        let (presence, asked, shapes) = (self.state.presence, self.occasion.region, self.occasion.shapes);
        let mapped = presence.extent;
        let is_counted = presence.references.others == Answer::No && !presence.is_pieced;
        let reaches_past =
            !self.state.is_several && mapped.cover != Cover::Slice && mapped.falls_short_of(asked, shapes);
        if is_counted && reaches_past && mapped.overlap(asked, shapes) == Overlap::Yes {
            self.fail(FaultKind::PartiallyPresent, Some(Role::Mapped), None);
        }
        !reaches_past
    }

    pub(super) fn map(&mut self, count: Count, transfer: Transfer, attaches: bool) {
        let (region, shapes) = (self.occasion.region, self.occasion.shapes);
        let (before, was_present) = (self.state.presence, self.state.is_present());
        if count == Count::Held {
            self.state.presence.references = before.references.taken(count);
            return;
        }
        if before.is_allocated == Answer::No {
            let is_early = count == Count::Dynamic && self.state.placement != Placement::Mirrored;
            self.state.presence.was_mapped_early |= is_early;
            return self.plays(Role::Mapped);
        }
        let is_picked = self.state.is_several || matches!(region.cover, Cover::Thin | Cover::Slice);
        // A loop has mapped this component of every element.
        let is_table_mapped = self.state.is_several && !before.is_unsure && before.extent.cover >= Cover::Bulk;
        let is_another_part = was_present == Answer::Yes
            && (count == Count::Dynamic && self.state.is_several && before.references.dynamic > 0
                || count != Count::Implicit
                    && !is_table_mapped
                    && !before.extent.contains(region, shapes)
                    && (!self.fits_extent() || is_picked));
        let presence = &mut self.state.presence;
        if is_another_part && count == Count::Dynamic && before.references.dynamic > 0 {
            presence.is_pieced |= !self.state.is_several;
            presence.extent = presence.extent.join(region, shapes);
        } else {
            presence.references = before.references.taken(count);
        }
        if count == Count::Dynamic {
            presence.was_mapped_early = false;
            presence.is_unsure = self.occasion.is_one_element && self.state.is_several;
        }
        if was_present != Answer::Yes {
            presence.extent = if was_present == Answer::No || is_picked { region } else { Region::WHOLE };
        }
        if was_present != Answer::Yes || count == Count::Dynamic && before.references.dynamic == 0 {
            self.plays(Role::Mapped);
        }
        match (transfer, was_present) {
            (Transfer::Always, _) => self.upload(),
            (Transfer::Usual, Answer::No) => self.first_upload(count),
            (Transfer::Zero, Answer::No) => self.state.device = Freshness::Current,
            (Transfer::None, Answer::No) => {
                self.state.device = Freshness::lacking(Defect::Undefined, Region::WHOLE);
                self.plays(Role::DeviceOutdated);
            }
            (Transfer::Usual, Answer::Yes) if is_another_part => {
                self.state.device = self.state.device.refreshed(Region::BULK, shapes)
            }
            (Transfer::Usual, Answer::Yes) => {
                if count != Count::Implicit && self.state.device.gap().is_some() && self.state.cause != Cause::Lost {
                    self.state.cause = Cause::SkippedCopy;
                    self.plays(Role::Skipped);
                }
            }
            (_, Answer::Yes) => {}
            (_, Answer::Unknown) => self.state.device = Freshness::Unknown,
        }
        if attaches && self.occasion.is_member {
            self.attach();
        }
    }

    pub(super) fn unmap(&mut self, count: Count, transfer: Transfer, is_final: bool) {
        let before = self.state.presence;
        let is_unmatched = count == Count::Dynamic && before.references.dynamic == 0;
        if is_unmatched && before.references.others == Answer::No {
            let is_one_of_many = self.state.is_several || self.occasion.region.cover == Cover::Slice;
            if before.is_allocated != Answer::No && !before.was_mapped_early {
                self.fail(FaultKind::UnmatchedExit, Some(Role::Absence), is_one_of_many.then_some(Doubt::Parts));
            }
            return;
        } else if count != Count::Dynamic && before.references.structured == 0 {
            return;
        }
        let presence = &mut self.state.presence;
        presence.references = before.references.dropped(count, is_final);
        if count == Count::Dynamic && (before.is_pieced || self.state.is_several && self.occasion.is_one_element) {
            presence.references.others = Answer::Unknown;
        }
        if transfer == Transfer::Always {
            self.download();
        }
        match self.state.is_present() {
            Answer::No => self.release(transfer == Transfer::Usual, count),
            Answer::Unknown => {
                if transfer == Transfer::Usual && self.state.host != Freshness::Current {
                    self.state.host = Freshness::Unknown;
                }
                self.state.presence.attachment = Attachment::Unknown;
            }
            Answer::Yes => {
                let is_skipped = transfer == Transfer::Usual && count != Count::Implicit;
                if is_skipped && self.state.host.gap().is_some() && self.state.cause != Cause::Lost {
                    self.state.cause = Cause::SkippedCopy;
                    self.plays(Role::Skipped);
                }
            }
        }
    }

    /// The last reference is gone.
    fn release(&mut self, downloads: bool, count: Count) {
        let (upload, is_host_current) = (self.state.upload, self.state.host == Freshness::Current);
        if downloads && count == Count::Structured && upload.is_as_sent && is_host_current {
            self.fail(FaultKind::UnusedDownload, None, None);
        }
        if downloads && count == Count::Implicit && is_host_current && !self.state.pending.writing.is_running() {
            // Compilers copy back only what the kernel wrote.
            self.order(false);
        } else if downloads {
            self.download();
        } else {
            self.order(true);
            if self.state.host.defect() == Some(Defect::Stale) {
                self.state.upload.is_as_sent = false;
                self.mark_lost();
            }
            if upload.is_unread {
                self.fail(FaultKind::UnusedUpload, None, None);
            }
        }
        let state = &mut *self.state;
        (state.device, state.upload) = (Freshness::Current, Upload { is_unread: false, ..state.upload });
        (state.presence.extent, state.presence.attachment) = (Region::WHOLE, Attachment::Unknown);
        if state.host.gap().is_none() {
            state.cause = Cause::NoUpdate;
        }
        // Memory that is freed in a queue's order cannot be raced for, but a transfer from it still runs.
        state.pending.writing = Work::default();
        if !state.pending.reading.is_transfer {
            state.pending.reading = Work::default();
        }
        self.plays(Role::Released | Role::Absence);
    }

    pub(super) fn need(&mut self, need: Need) {
        let presence = self.state.presence;
        match self.state.is_present() {
            // There is nothing to look up, and the runtime passes it by. That proves nothing.
            _ if presence.is_allocated == Answer::No => return,
            Answer::No => {
                let is_early = presence.was_mapped_early;
                let kind = if is_early { FaultKind::MappedBeforeAllocation } else { FaultKind::NotPresent(need) };
                return self.fail(kind, Some(Role::Absence), None);
            }
            Answer::Unknown => {
                // Any run that goes on has it.
                self.state.presence.references.others = Answer::Yes;
                self.answer(Question::Presence, false);
            }
            Answer::Yes => {
                // A kernel's implicit clause names only the part that it uses.
                let fits = matches!(need, Need::DefaultPresent | Need::Member | Need::UseDevice) || self.fits_extent();
                self.answer(Question::Presence, fits && (!presence.is_unsure || presence.references.structured > 0));
            }
        }
        self.state.presence.is_unsure &= self.state.is_several;
        self.go_through_parent(need);
    }

    pub(super) fn go_through_parent(&mut self, need: Need) {
        let presence = self.state.presence;
        match (need, presence.attachment) {
            _ if !self.occasion.is_member => {}
            (Need::Present, _) => self.attach(),
            (Need::Member | Need::DefaultPresent, attachment @ (Attachment::Late | Attachment::Overwritten)) => {
                let is_late = attachment == Attachment::Late;
                let kind = if is_late { FaultKind::ParentMappedLater } else { FaultKind::ShallowUpload };
                self.fail(kind, Some(Role::Parent), None);
            }
            (Need::DefaultPresent, _)
                if presence.parent.is_present() == Answer::No && presence.references.others == Answer::No =>
            {
                self.fail(FaultKind::ParentNotMapped, Some(Role::Mapped), None)
            }
            _ => {}
        }
    }
}
