use std::collections::VecDeque;

use muster_game::{Action, Event};
use muster_types::Slot;

/// A batch takes no further slot once it is this large, so that catching up after a stall stays
/// within the transport's limit on a message.
const BATCH_BYTES: usize = 64 * 1024;

/// The events of one mirror's players that are still needed, and how far they are complete.
#[derive(Debug, Default)]
pub(crate) struct Log {
    events: VecDeque<(Slot, Event)>,
    watermark: Slot,
}

impl Log {
    pub(crate) fn watermark(&self) -> Slot {
        self.watermark
    }

    /// Adds an event to the slot after the watermark.
    pub(crate) fn append(&mut self, event: Event) {
        self.events.push_back((self.watermark.next(), event));
    }

    pub(crate) fn close_through(&mut self, slot: Slot) {
        self.watermark = self.watermark.max(slot);
    }

    /// Adds what is new among all the events up to `watermark`.
    pub(crate) fn extend(&mut self, events: Vec<(Slot, Event)>, watermark: Slot) {
        for (slot, event) in events {
            let in_order = self.events.back().is_none_or(|&(last, _)| last <= slot);
            if in_order && self.watermark < slot && slot <= watermark {
                self.events.push_back((slot, event));
            }
        }
        self.close_through(watermark);
    }

    fn after(&self, slot: Slot) -> impl Iterator<Item = &(Slot, Event)> {
        self.events.range(self.events.partition_point(|&(at, _)| at <= slot)..)
    }

    pub(crate) fn in_slot_after(&self, previous: Slot) -> impl Iterator<Item = &Event> {
        let in_slot = move |(slot, _): &&(Slot, Event)| *slot == previous.next();
        self.after(previous).take_while(in_slot).map(|(_, event)| event)
    }

    /// One batch's worth of the closed slots after `slot`, and the last slot that it covers.
    pub(crate) fn batch_after(&self, slot: Slot) -> (Vec<(Slot, Event)>, Slot) {
        let (mut events, mut bytes, mut last) = (Vec::new(), 0, slot);
        for (slot, event) in self.after(slot).take_while(|&&(at, _)| at <= self.watermark) {
            if bytes >= BATCH_BYTES && *slot > last {
                return (events, last);
            }
            events.push((*slot, event.clone()));
            (bytes, last) = (bytes + size(event), *slot);
        }
        (events, self.watermark)
    }

    pub(crate) fn forget_through(&mut self, slot: Slot) {
        self.events.drain(..self.events.partition_point(|&(at, _)| at <= slot));
    }

    #[cfg(test)]
    pub(crate) fn len(&self) -> usize {
        self.events.len()
    }
}

fn size(event: &Event) -> usize {
    size_of::<Event>()
        + match &event.action {
            Action::Input { payload, .. } => payload.len(),
            Action::Report { ranks } => size_of_val(ranks.as_slice()),
            Action::Joined { seats } => size_of_val(seats.as_slice()),
            Action::Loaded | Action::Left | Action::Absent => 0,
        }
}
