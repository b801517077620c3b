//! Inputs are due on a fixed beat, whether or not this process keeps up with it.

use std::time::Duration;

use tokio::time::Instant;

use super::Player;
use crate::measure::{Count, Counted, Doing, Measure};

pub(super) const INPUT_INTERVAL: Duration = Duration::from_millis(50);
/// An input this overdue is counted as missed, rather than sent in a burst that no phone makes.
const STALE: Duration = Duration::from_secs(1);

/// One player's time in play. When it is dropped, it accounts for that time and its data.
pub(super) struct Beat<'a> {
    player: &'a Player,
    started: Instant,
    next: Instant,
    _playing: Counted<'a>,
}

impl<'a> Beat<'a> {
    /// Real clients are not in `phase` with the slots, or with each other.
    pub(super) fn start(player: &'a Player, phase: f64) -> Self {
        player.phone.meter.take_reading();
        let started = Instant::now();
        let next = started + INPUT_INTERVAL.mul_f64(phase);
        Self { player, started, next, _playing: player.run.tally.doing(Doing::Playing) }
    }

    pub(super) fn next(&self) -> Instant {
        self.next
    }

    /// Lets the beat that is due pass without an input.
    pub(super) fn rest(&mut self) {
        self.next += INPUT_INTERVAL;
    }

    /// Adds the time and the data since the last call to the player's present cohort.
    pub(super) fn account(&mut self) {
        let since = std::mem::replace(&mut self.started, Instant::now());
        let mut figures = self.player.cohort.figures();
        figures.add(Count::PlayMilliseconds, (self.started - since).as_millis() as u64);
        for (count, more) in self.player.phone.meter.take_reading() {
            figures.add(count, more);
        }
    }

    /// Has `send` try the input that is due, and say whether it went.
    pub(super) fn strike(&mut self, send: impl FnOnce(Instant) -> bool) {
        let (due, lag) = (self.next, self.next.elapsed());
        self.rest();
        let is_sent = lag < STALE && send(due);
        let mut figures = self.player.cohort.figures();
        figures.time(Measure::Lag, lag);
        figures.add(Count::InputsScheduled, 1);
        if is_sent {
            figures.add(Count::InputsSent, 1);
        } else if lag >= STALE {
            figures.add(Count::InputsMissed, 1);
        }
    }
}

impl Drop for Beat<'_> {
    fn drop(&mut self) {
        self.account();
        let overdue = self.next.elapsed().div_duration_f64(INPUT_INTERVAL) as u64;
        let mut figures = self.player.cohort.figures();
        figures.add(Count::InputsScheduled, overdue);
        figures.add(Count::InputsMissed, overdue);
    }
}
