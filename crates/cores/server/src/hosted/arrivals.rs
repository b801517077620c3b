//! In `realtime`, decides when the inputs that have arrived go on to the other players.
//!
//! A send costs much the same however many inputs it has. So a server with few such players forwards
//! each input at once, and one with many leaves a gap between sends, in which inputs gather.

use std::time::Duration;

use muster_game::Event;
use muster_types::{Slot, Time};

/// A send takes about 7 µs, so this holds forwarding to about a quarter of a thread.
const GAP_FOR_EACH_PLAYER: Duration = Duration::from_micros(25);
const LONGEST_GAP: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(super) struct Arrivals {
    waiting: Vec<(Slot, Event)>,
    gap: Duration,
    due: Time,
}

impl Arrivals {
    pub(super) fn set_crowd(&mut self, players: u32) {
        self.gap = (GAP_FOR_EACH_PLAYER * players).min(LONGEST_GAP);
    }

    pub(super) fn push(&mut self, slot: Slot, event: Event) {
        self.waiting.push((slot, event));
    }

    pub(super) fn next_deadline(&self) -> Option<Time> {
        (!self.waiting.is_empty()).then_some(self.due)
    }

    pub(super) fn take_due(&mut self, now: Time) -> Vec<(Slot, Event)> {
        if self.next_deadline().is_some_and(|due| due <= now) { self.take(now) } else { Vec::new() }
    }

    /// Gives them before they are due, to go with a frame.
    pub(super) fn take(&mut self, now: Time) -> Vec<(Slot, Event)> {
        self.due = now + self.gap;
        std::mem::take(&mut self.waiting)
    }
}
