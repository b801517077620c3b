//! Inputs and messages are due on a fixed beat, whether or not this process keeps up with it.

use std::time::Duration;

use bytes::Bytes;
use muster_game::Seat;
use rand::{Rng, RngExt};
use tokio::time::Instant;

use super::Player;
use crate::measure::{Count, Counted, Doing, Measure};
use crate::scenario::{Flow, Inputs, Mix};

/// What is this overdue is counted as missed, rather than sent in a burst that no phone makes.
const STALE: Duration = Duration::from_secs(1);

/// What a player is to send.
#[derive(Clone, Copy)]
pub(super) enum Due<'a> {
    /// It has one of these sizes, unless the bot has an order of its own.
    Input(&'a Mix<usize>),
    Recorded(&'a Bytes),
    Message(&'a Flow),
}

/// One player's time in play. When it is dropped, it accounts for that time and its data.
pub(super) struct Beat<'a> {
    player: &'a Player,
    seat: Seat,
    started: Instant,
    /// The times of inputs count from here.
    origin: Instant,
    inputs_passed: u32,
    /// This says when each flow's next message is due.
    messages: Vec<Instant>,
    _playing: Counted<'a>,
}

impl<'a> Beat<'a> {
    /// Real clients are not in phase with the slots, or with each other.
    pub(super) fn start(player: &'a Player, seat: Seat, rng: &mut impl Rng) -> Self {
        player.phone.meter.take_reading();
        let (traffic, started) = (&player.run.scenario.traffic, Instant::now());
        let mut within = |period: Duration| started + period.mul_f64(rng.random());
        let origin = within(match &traffic.inputs {
            Inputs::Steady { interval, .. } => interval.unwrap_or_default(),
            Inputs::Recorded(recording) => recording.slot,
        });
        let messages = traffic.messages.iter().map(|flow| within(flow.interval())).collect();
        let _playing = player.run.tally.doing(Doing::Playing);
        Self { player, seat, started, origin, inputs_passed: 0, messages, _playing }
    }

    fn next_input(&self) -> Option<(Instant, Due<'a>)> {
        let (at, due) = match &self.player.run.scenario.traffic.inputs {
            Inputs::Steady { interval, bytes } => {
                ((*interval)? * self.inputs_passed, Due::Input(bytes))
            }
            Inputs::Recorded(recording) => {
                let (at, payload) = recording.input(self.seat, self.inputs_passed)?;
                (at, Due::Recorded(payload))
            }
        };
        Some((self.origin + at, due))
    }

    pub(super) fn next(&self) -> Option<Instant> {
        self.next_input().map(|(at, _)| at).into_iter().chain(self.messages.iter().copied()).min()
    }

    /// Moves on from what is due first, and gives it with its time.
    pub(super) fn pass(&mut self) -> Option<(Instant, Due<'a>)> {
        let at = self.next()?;
        let Some(index) = self.messages.iter().position(|&own| own == at) else {
            return self.next_input().inspect(|_| self.inputs_passed += 1);
        };
        let flow = &self.player.run.scenario.traffic.messages[index];
        self.messages[index] += flow.interval();
        Some((at, Due::Message(flow)))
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

    /// Has `send` try what was due at this time, and say whether it went.
    pub(super) fn strike(&self, (at, due): (Instant, Due<'_>), send: impl FnOnce() -> bool) {
        let lag = at.elapsed();
        let is_sent = lag < STALE && send();
        let mut figures = self.player.cohort.figures();
        figures.time(Measure::Lag, lag);
        if let Due::Message(_) = due {
            figures.add(Count::MessagesScheduled, 1);
            figures.add(Count::MessagesSent, is_sent.into());
        } else {
            figures.add(Count::InputsScheduled, 1);
            figures.add(Count::InputsSent, is_sent.into());
            figures.add(Count::InputsMissed, (lag >= STALE).into());
        }
    }
}

impl Drop for Beat<'_> {
    fn drop(&mut self) {
        self.account();
        // The last one may have come due in this very instant.
        let (end, mut overdue) = (Instant::now() - Duration::from_millis(50), 0);
        while self.next_input().is_some_and(|(at, _)| at < end) {
            self.inputs_passed += 1;
            overdue += 1;
        }
        let mut figures = self.player.cohort.figures();
        figures.add(Count::InputsScheduled, overdue);
        figures.add(Count::InputsMissed, overdue);
    }
}
