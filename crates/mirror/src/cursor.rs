use std::time::Duration;

use muster_types::{Slot, Time};

/// How long a peer may acknowledge nothing new before it is sent everything again.
const RESEND_AFTER: Duration = Duration::from_millis(300);

/// How much of this mirror's log one peer has been sent, and has acknowledged.
#[derive(Debug)]
pub(crate) struct Cursor {
    sent: Slot,
    acknowledged: Slot,
    progressed: Time,
}

impl Cursor {
    pub(crate) fn new(now: Time) -> Self {
        Self { sent: Slot(0), acknowledged: Slot(0), progressed: now }
    }

    pub(crate) fn acknowledged(&self) -> Slot {
        self.acknowledged
    }

    pub(crate) fn acknowledge(&mut self, now: Time, slot: Slot) {
        if slot > self.acknowledged {
            *self = Self { sent: self.sent.max(slot), acknowledged: slot, progressed: now };
        }
    }

    /// The slot after which the next batch starts.
    pub(crate) fn resume_after(&mut self, now: Time) -> Slot {
        if now.since(self.progressed) >= RESEND_AFTER {
            (self.sent, self.progressed) = (self.acknowledged, now);
        }
        self.sent
    }

    pub(crate) fn sent_through(&mut self, slot: Slot) {
        self.sent = slot;
    }
}
