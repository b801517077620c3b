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
        Self { origin: now - Duration::from_micros(past as u64), length, phase }
    }

    pub(crate) fn elapsed(&self, now: Time) -> Duration {
        now.since(self.origin)
    }

    pub(crate) fn end_of(&self, slot: Slot) -> Time {
        self.origin + self.length * slot.0
    }

    pub(crate) fn last_ended(&self, elapsed: Duration) -> Slot {
        let slots = elapsed.as_micros() / self.length.as_micros().max(1);
        Slot(slots.try_into().unwrap_or(u32::MAX))
    }

    /// Takes note that at least so much time has passed on a peer.
    ///
    /// Mirrors start at different moments and drift, so each follows the earliest. This cannot run
    /// away while the news is at least as old as the caller allows for. It moves by whole phases,
    /// so it stays within three quarters of one behind the peer, and a quarter ahead.
    pub(crate) fn catch_up(&mut self, now: Time, elapsed: Duration) {
        let lag = self.origin.since(now - elapsed);
        let phases = (lag + self.phase / 4).div_duration_f64(self.phase) as u32;
        self.origin = self.origin - self.phase * phases;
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
    fn a_clock_follows_an_earlier_peer_by_whole_phases_and_the_two_then_rest() {
        let now = Time::from_millis(1000);
        for (lead_ms, moved_ms) in [(0, 0), (7, 0), (8, 10), (49, 50), (403, 400)] {
            let mut ours = SlotClock::new(now, SLOT, 0);
            let mut theirs = SlotClock { origin: now - Duration::from_millis(lead_ms), ..ours };
            for _ in 0..3 {
                ours.catch_up(now, theirs.elapsed(now));
                theirs.catch_up(now, ours.elapsed(now));
            }
            let elapsed = [ours, theirs].map(|clock| clock.elapsed(now));
            assert_eq!(elapsed, [moved_ms, lead_ms].map(Duration::from_millis));
        }
    }
}
