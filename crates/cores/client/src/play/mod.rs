//! A player's part in one match.

mod carrier;
mod clock;
mod fallback;
mod follower;
mod join;
mod outbox;
mod progress;
mod streams;
mod update;

use std::time::Duration;

use bytes::Bytes;
pub use fallback::Datagrams;
pub use follower::{Follower, Joined};
use muster_game::{Seat, limits};
use muster_messages::Error;
use muster_messages::v1::play_request::Kind;
use muster_messages::v1::{self, Reason};
use muster_types::{Slot, Time};
pub(crate) use streams::Route;
pub use update::{History, Reset, Update};

use self::streams::Streams;
use crate::io::{Id, Io};

/// Inputs are sent as often as the demand allows, and batched between. A lost connection, a move to
/// another server and the death of a server are all ridden out: no confirmed slot is missed or
/// repeated, unless an [`Update::Reset`] says so, or the match ends during the outage.
pub struct Play {
    teams: usize,
    slot_length: Duration,
    streams: Streams,
    /// This is set once the match is over for the player, or out of their reach.
    end: Option<Result<(), Error>>,
}

impl Play {
    pub(crate) fn new(found: &v1::Match, datagrams: Datagrams) -> Self {
        Self {
            teams: found.team_count as usize,
            slot_length: Duration::from_millis(found.slot_ms.max(1).into()),
            streams: Streams::new(found.id.clone(), datagrams),
            end: None,
        }
    }

    pub(crate) fn match_id(&self) -> &str {
        &self.streams.match_id
    }

    pub(crate) fn has_news(&self) -> bool {
        self.streams.progress.unread() > 0 || self.end.is_some()
    }

    pub(crate) fn is_backlogged(&self, exchange: Id) -> bool {
        self.streams.is_backlogged(exchange)
    }

    /// Gives a link that has fallen silent, which the session should give up.
    pub(crate) fn poll(&mut self, io: &mut Io, route: &Route<'_>) -> Option<Id> {
        if self.end.is_none() {
            self.end = self.streams.poll(io, route);
        }
        self.streams.silent_link.take()
    }

    /// Returns `None` while there is no news, and `Some(Ok(None))` once the match is over.
    pub fn next_update(&mut self) -> Option<Result<Option<Update>, Error>> {
        match self.streams.progress.next_update() {
            Some(update) => Some(Ok(Some(update))),
            None => Some(std::mem::replace(self.end.as_mut()?, Ok(())).map(|()| None)),
        }
    }

    /// Says whether the last update has been taken.
    pub fn is_over(&self) -> bool {
        self.streams.progress.unread() == 0 && self.end == Some(Ok(()))
    }

    /// The seat is known from the first update on.
    pub fn seat(&self) -> Seat {
        self.streams.outbox.seat
    }

    pub fn loaded(&mut self) {
        self.streams.outbox.declare(Kind::Loaded(v1::Loaded {}));
    }

    /// Gives the input's sequence number. Without the time at which the player acted, it is never late.
    pub fn send(&mut self, payload: Bytes, acted: Option<Time>) -> Result<u32, Error> {
        self.streams.outbox.push(payload, acted)
    }

    pub fn report(&mut self, ranks: Vec<u32>) -> Result<(), Error> {
        if ranks.len() != self.teams {
            return Err(Error::new(Reason::InvalidRequest, "ranks: one for each team"));
        }
        self.streams.outbox.declare(Kind::Report(v1::Report { ranks }));
        Ok(())
    }

    pub fn checkpoint(&mut self, Slot(slot): Slot, state: Bytes) -> Result<(), Error> {
        if !self.streams.progress.has_history() || state.len() > limits::MAX_CHECKPOINT_BYTES {
            let rule = "a checkpoint is at most 64 KiB, in a game whose state is on the clients";
            return Err(Error::new(Reason::InvalidRequest, rule));
        }
        self.streams.outbox.declare(Kind::Checkpoint(v1::Checkpoint { slot, state, seat: 0 }));
        Ok(())
    }

    pub fn report_prediction_error(&mut self, error: f32) {
        self.streams.outbox.prediction_error = Some(error);
    }

    /// Gives up the seat for good. The play is over once the server has taken that.
    pub fn leave(&mut self) {
        self.streams.outbox.declare(Kind::Left(v1::Left {}));
    }

    /// Says when a slot ended on the servers, or will, once a ping has told their time.
    pub fn time_of(&self, slot: Slot) -> Option<Time> {
        self.streams.outbox.clock.time_of(self.slot_length * slot.0)
    }

    /// Gives the slot that is under way on the servers.
    pub fn present_slot(&self, now: Time) -> Slot {
        let elapsed = self.streams.outbox.clock.present(now);
        Slot(elapsed.div_duration_f64(self.slot_length) as u32).next()
    }

    /// Says whether the match comes over datagrams, or last did.
    pub fn uses_datagrams(&self) -> bool {
        self.streams.uses_datagrams
    }

    pub fn round_trip(&self) -> Option<Duration> {
        self.streams.outbox.clock.round_trip
    }

    pub fn sync_delay(&self) -> Duration {
        self.streams.outbox.clock.sync_delay
    }
}

#[cfg(test)]
mod tests;
