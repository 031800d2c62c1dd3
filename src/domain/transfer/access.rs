//! Reads, writes and updates: which copy is current, as each finds and leaves it.

use super::{Side, Transition};
use crate::domain::freshness::{Defect, Freshness, Gap};
use crate::domain::hazard::{Doubt, FaultKind, Question, Role};
use crate::domain::presence::Answer;
use crate::domain::region::Cover;
use crate::domain::state::{Cause, Placement, Upload};
use crate::offload::{Accessor, Count};

fn outdated(is_on_device: bool) -> Role {
    if is_on_device { Role::DeviceOutdated } else { Role::HostOutdated }
}

impl Transition<'_> {
    /// The latest values are gone. A copy clause that was skipped is still the better explanation.
    pub(super) fn mark_lost(&mut self) {
        if self.state.cause != Cause::SkippedCopy {
            self.state.cause = Cause::Lost;
        }
    }

    /// Copies one side over the other.
    fn overwrite(&mut self, is_upload: bool) {
        let (region, shapes) = (self.occasion.region, self.occasion.shapes);
        let state = &mut *self.state;
        // A clause that names what is mapped copies all there is.
        let is_all = !state.is_several && region.contains(state.presence.extent, shapes) && is_upload;
        let region = if is_all { super::Region::WHOLE } else { region };
        let (source, target) =
            if is_upload { (state.host, &mut state.device) } else { (state.device, &mut state.host) };
        *target = target.overwritten(region, source, shapes);
        if source.of_part(region, shapes).gap().is_some() && target.gap().is_some() {
            self.mark_lost();
            self.plays(Role::Released | outdated(is_upload));
        } else if state.host.gap().is_none() && state.device.gap().is_none() {
            state.cause = Cause::NoUpdate;
        }
    }

    /// The copy that comes with a mapping.
    pub(super) fn first_upload(&mut self, count: Count) {
        let (occasion, state) = (self.occasion, &mut *self.state);
        state.device = state.host;
        let is_unread = occasion.wants_advice && count != Count::Implicit;
        state.upload = Upload { is_as_sent: occasion.wants_advice, is_unread };
        if state.device.gap().is_some() {
            self.plays(Role::DeviceOutdated);
        }
        self.transfer(true);
    }

    pub(super) fn upload(&mut self) {
        let (region, state) = (self.occasion.region, *self.state);
        let is_result = |gap: &Gap| gap.defect == Defect::Stale && gap.constant.is_none() && gap.except.is_none();
        let newer = state.host.gap().filter(is_result).filter(|gap| gap.region.cover >= Cover::Smaller);
        if let Some(gap) = newer.filter(|_| region.is_whole() && state.device == Freshness::Current) {
            self.fail(FaultKind::Overwritten, Some(Role::HostOutdated), gap.is_doubtful.then_some(Doubt::Parts));
            (self.state.host, self.state.device) = (Freshness::Unknown, Freshness::Unknown);
        } else {
            self.overwrite(true);
        }
        self.state.upload.is_as_sent = self.occasion.wants_advice;
        self.transfer(true);
    }

    pub(super) fn download(&mut self) {
        let is_partly_set =
            |gap: &Gap| gap.defect == Defect::Undefined && gap.except.is_some_and(|set| set.cover == Cover::Smaller);
        let keeps_values =
            self.state.host.gap().is_some_and(|gap| gap.defect == Defect::Stale && gap.region.cover == Cover::Smaller);
        if self.occasion.region.is_whole()
            && keeps_values
            && self.state.device.gap().as_ref().is_some_and(is_partly_set)
        {
            self.fail(FaultKind::PartlySetDownload, Some(Role::DeviceOutdated), None);
        }
        self.overwrite(false);
        self.state.upload.is_unread = false;
        self.transfer(false);
    }

    pub(super) fn access(&mut self, writes: bool, accessor: Accessor) {
        let side = self.occasion.side;
        if self.state.presence.is_allocated == Answer::No {
            if !writes || side != Side::Host {
                return;
            }
            // No run can write what is not allocated, so something has allocated it: this, or code that is not seen.
            self.allocate(false);
            if accessor != Accessor::Allocating || self.state.placement == Placement::Mirrored {
                self.lose();
            }
        }
        match (side, accessor) {
            (Side::Address, Accessor::Library | Accessor::Unseen) => {}
            (Side::Address, Accessor::Message) => self.order(writes),
            (Side::Address, _) if self.state.placement != Placement::Shared => {
                return self.fail(FaultKind::DeviceAddressOnHost, None, None);
            }
            (Side::Device, Accessor::Atomic) => self.order_atomic(writes),
            (Side::Device, _) => self.order(writes),
            _ => self.host_waits(writes),
        }
        if side == Side::Host && accessor != Accessor::Message && !writes {
            // Whatever waited for the message was not seen.
            self.effect.roles |= self.state.receive(self.occasion.shapes).roles;
        }
        let is_on_device = side != Side::Host;
        if self.state.placement == Placement::Shared {
            (!writes).then(|| self.answer(Question::Freshness, true));
        } else if is_on_device && self.state.is_present() == Answer::No {
            (!writes).then(|| self.answer(Question::Freshness, false));
        } else if writes {
            self.write(is_on_device, accessor);
        } else {
            self.read(is_on_device, accessor);
        }
    }

    fn read(&mut self, is_on_device: bool, accessor: Accessor) {
        let state = &mut *self.state;
        state.upload.is_unread &= !is_on_device;
        let copy = if is_on_device { state.device } else { state.host };
        let gap = match copy.of_part(self.occasion.region, self.occasion.shapes) {
            // What the host reads before it has set it is no matter of the device.
            Freshness::Outdated(gap) if is_on_device || gap.defect != Defect::Unset => gap,
            copy => {
                let is_proved = copy != Freshness::Unknown && state.doubt.is_none();
                return self.answer(Question::Freshness, is_proved);
            }
        };
        let kind = match (gap.defect, state.cause) {
            (Defect::Unset, _) => FaultKind::UnsetRead,
            (_, Cause::SkippedCopy) => FaultKind::IneffectiveCopy { is_on_device },
            (Defect::Undefined, _) if is_on_device => FaultKind::UninitializedRead,
            (Defect::Undefined, _) => FaultKind::UndefinedCopiedBack,
            (_, Cause::Lost) => FaultKind::LostWrite { is_on_device },
            _ if is_on_device => FaultKind::StaleDeviceRead,
            _ => FaultKind::StaleHostRead,
        };
        let has_start = copy.gap().is_some_and(|gap| gap.except.is_some());
        let doubt = match accessor {
            Accessor::Recurrence { .. } if has_start => return self.answer(Question::Freshness, false),
            Accessor::Recurrence { is_conditional: true } => Some(Doubt::Parts),
            Accessor::Unseen => Some(Doubt::Outside),
            // It may be a wrapper of a receive, which is only given the address.
            Accessor::Message if is_on_device && gap.defect != Defect::Stale => Some(Doubt::Outside),
            _ => gap.is_doubtful.then_some(Doubt::Parts),
        };
        self.fail(kind, Some(outdated(is_on_device)), doubt);
    }

    fn write(&mut self, is_on_device: bool, accessor: Accessor) {
        let (region, shapes) = (self.occasion.region, self.occasion.shapes);
        let state = &mut *self.state;
        let (has_twin, was_unread) = (state.is_present() != Answer::No, state.upload.is_unread);
        let constant = if let Accessor::Constant(value) = accessor { Some(value) } else { None };
        let (own, other) =
            if is_on_device { (&mut state.device, &mut state.host) } else { (&mut state.host, &mut state.device) };
        let is_mirror = constant.is_some() && own.gap().is_some_and(|gap| gap.constant == constant);
        let is_doubtful = accessor == Accessor::Unseen;
        *own = own.refreshed(if is_doubtful { super::Region::BULK } else { region }, shapes);
        if has_twin && !is_mirror {
            let gap = Gap { defect: Defect::Stale, region, except: None, constant, is_doubtful, hides_more: false };
            // The host's values were never of use, so all that it lacks now is the device's.
            let was_unset = is_on_device && other.defect() == Some(Defect::Unset);
            let all = Gap { region: if region.cover == Cover::Smaller { super::Region::BULK } else { region }, ..gap };
            *other = if was_unset { Freshness::Outdated(all) } else { other.spoiled(gap, shapes) };
            self.plays(outdated(!is_on_device));
        }
        let state = &mut *self.state;
        state.cause = Cause::NoUpdate;
        state.upload.is_as_sent &= is_on_device;
        state.upload.is_unread &= !is_on_device;
        if is_on_device && was_unread && region.is_whole() {
            self.fail(FaultKind::UnusedUpload, None, None);
        }
    }
}
