use std::time::Duration;

use muster_types::{Slot, Time};

/// Says when each slot ends on this mirror.
#[derive(Debug)]
pub(crate) struct SlotClock {
    origin: Time,
    length: Duration,
}

impl SlotClock {
    pub(crate) fn new(origin: Time, length: Duration) -> Self {
        Self { origin, length }
    }

    pub(crate) fn end_of(&self, slot: Slot) -> Time {
        self.origin + self.length * slot.0
    }

    pub(crate) fn last_ended(&self, now: Time) -> Slot {
        let slots = now.since(self.origin).as_micros() / self.length.as_micros().max(1);
        Slot(slots.try_into().unwrap_or(u32::MAX))
    }

    /// Takes note that `slot` has ended on a peer.
    ///
    /// Mirrors start at different moments and drift, so each follows the earliest. This cannot run
    /// away: the news is always at least as old as what it tells.
    pub(crate) fn catch_up(&mut self, now: Time, slot: Slot) {
        self.origin = self.origin.min(now - self.length * slot.0);
    }
}
