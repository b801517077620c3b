use std::time::Duration;

use muster_types::{Slot, Time};

/// A server's slots end in phases this far apart. The matches of one phase wake together, and share
/// their messages to other servers. With longer phases, each would wait too long for the others.
const PHASE: Duration = Duration::from_millis(10);
/// A short slot has shorter phases, so that mirrors stay within a small part of it of each other.
const FEWEST_PHASES: u32 = 5;

/// A match's own time on this mirror.
#[derive(Debug)]
pub(crate) struct SlotClock {
    origin: Time,
    /// The ends of slots count from here. It follows the origin by whole phases, and so is at most
    /// three quarters of one later, or a quarter earlier.
    phased_origin: Time,
    length: Duration,
    phase: Duration,
}

impl SlotClock {
    /// Starts less than a slot ago, in the phase that the seed picks.
    pub(crate) fn new(now: Time, length: Duration, seed: u64) -> Self {
        let phases = FEWEST_PHASES.max(length.div_duration_f64(PHASE).ceil() as u32);
        let phase = length / phases;
        let offset = phase * (seed % u64::from(phases)) as u32;
        let past = (now - offset).as_micros().rem_euclid(length.as_micros().max(1) as i64);
        let origin = now - Duration::from_micros(past as u64);
        Self { origin, phased_origin: origin, length, phase }
    }

    pub(crate) fn elapsed(&self, now: Time) -> Duration {
        now.since(self.origin)
    }

    pub(crate) fn slot_at(&self, elapsed: Duration) -> Slot {
        self.slots_in(elapsed).next()
    }

    pub(crate) fn end_of(&self, slot: Slot) -> Time {
        self.phased_origin + self.length * slot.0
    }

    pub(crate) fn last_ended(&self, now: Time) -> Slot {
        self.slots_in(now.since(self.phased_origin))
    }

    fn slots_in(&self, time: Duration) -> Slot {
        let slots = time.as_micros() / self.length.as_micros().max(1);
        Slot(slots.try_into().unwrap_or(u32::MAX))
    }

    /// Takes note that at least so much time has passed on a peer.
    ///
    /// Mirrors start at different moments and drift, so each follows the earliest. This cannot run
    /// away while the news is at least as old as the caller allows for.
    pub(crate) fn catch_up(&mut self, now: Time, elapsed: Duration) {
        self.origin = self.origin.min(now - elapsed);
        let lag = self.phased_origin.since(self.origin) + self.phase / 4;
        let phases = lag.div_duration_f64(self.phase) as u32;
        self.phased_origin = self.phased_origin - self.phase * phases;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const SLOT: Duration = Duration::from_millis(50);

    #[test]
    fn whenever_matches_start_their_slots_end_in_five_phases() {
        let phase = |seed: u64| {
            let now = Time::from_micros(seed as i64 * 7919);
            let clock = SlotClock::new(now, SLOT, seed);
            assert!(clock.elapsed(now) < SLOT && clock.end_of(Slot(1)) > now);
            clock.end_of(Slot(1)).as_micros() % 50_000
        };
        let phases = BTreeSet::from_iter((0..100).map(phase));
        assert!(phases.into_iter().eq([0, 10_000, 20_000, 30_000, 40_000]));
    }

    #[test]
    fn the_ends_of_slots_follow_an_earlier_peer_by_whole_phases() {
        let now = Time::from_millis(1000);
        for (lead_ms, moved_ms) in [(0, 0), (7, 0), (8, 10), (49, 50), (403, 400)] {
            let mut clock = SlotClock::new(now, SLOT, 0);
            clock.catch_up(now, Duration::from_millis(lead_ms));
            assert_eq!(clock.end_of(Slot(1)), Time::from_millis(1050 - moved_ms));
        }
    }

    #[test]
    fn mirrors_whose_phases_differ_do_not_push_each_other_on() {
        // Each server's clock is 2 ms ahead of the last one's.
        let nows = [0, 2, 4, 6, 8].map(|skew| Time::from_millis(1000 + skew));
        let mut clocks = nows.map(|now| SlotClock::new(now, SLOT, 0));
        for turn in 0..100 {
            let (from, to) = (turn / 5 % 5, turn % 5);
            let elapsed = clocks[from].elapsed(nows[from]);
            clocks[to].catch_up(nows[to], elapsed);
        }
        for (clock, now) in clocks.iter().zip(nows) {
            assert_eq!(clock.elapsed(now), Duration::from_millis(8));
        }
    }
}
