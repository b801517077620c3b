//! A player's or a spectator's part in one match.

mod budget;
mod carrier;
mod clock;
mod fallback;
mod follower;
mod join;
mod messages;
mod outbox;
mod progress;
mod route;
mod streams;
mod update;
mod watcher;

use std::time::Duration;

use bytes::Bytes;
pub use fallback::Datagrams;
pub use follower::{Follower, Joined};
use muster_game::{Recipient, Seat, limits};
use muster_messages::Error;
use muster_messages::v1::play_request::Kind;
use muster_messages::v1::{self, Reason};
use muster_types::{Slot, Time};
pub(crate) use route::Route;
pub use update::{History, Message, Reset, Update};

use self::outbox::Outbox;
use self::streams::Streams;
use self::watcher::Watcher;
use crate::io::{Id, Io};

/// Inputs are sent as often as the demand allows, and batched between. A lost connection, a move to
/// another server and the death of a server are all ridden out: no confirmed slot is missed or
/// repeated, unless an [`Update::Reset`] says so, or the match ends during the outage.
pub struct Play {
    teams: usize,
    /// The match is known to have this many seats.
    seats: usize,
    slot_length: Duration,
    source: Source,
    /// This is set once the match is over for the player, or out of their reach.
    end: Option<Result<(), Error>>,
}

enum Source {
    Player(Box<Streams>),
    Spectator(Box<Watcher>),
}

impl Play {
    pub(crate) fn new(found: &v1::Match, datagrams: Datagrams) -> Self {
        Self::from(found, Source::Player(Streams::new(found.id.clone(), datagrams).into()))
    }

    pub(crate) fn watching(found: &v1::Match) -> Self {
        Self::from(
            found,
            Source::Spectator(Watcher::new(found.id.clone(), slot_length(found)).into()),
        )
    }

    fn from(found: &v1::Match, source: Source) -> Self {
        let teams = found.team_count as usize;
        Self { teams, seats: found.seats.len(), slot_length: slot_length(found), source, end: None }
    }

    fn streams(&self) -> Option<&Streams> {
        match &self.source {
            Source::Player(streams) => Some(streams),
            Source::Spectator(_) => None,
        }
    }

    fn outbox(&mut self) -> Result<&mut Outbox, Error> {
        match &mut self.source {
            Source::Player(streams) => Ok(&mut streams.outbox),
            Source::Spectator(_) => {
                Err(Error::new(Reason::InvalidRequest, "a spectator can send nothing"))
            }
        }
    }

    fn unread(&self) -> usize {
        match &self.source {
            Source::Player(streams) => streams.progress.unread(),
            Source::Spectator(watcher) => watcher.updates.len(),
        }
    }

    pub(crate) fn match_id(&self) -> &str {
        match &self.source {
            Source::Player(streams) => &streams.match_id,
            Source::Spectator(watcher) => &watcher.match_id,
        }
    }

    pub(crate) fn is_watched(&self) -> bool {
        self.streams().is_none()
    }

    pub(crate) fn has_news(&self) -> bool {
        self.unread() > 0 || self.end.is_some()
    }

    pub(crate) fn is_backlogged(&self, exchange: Id) -> bool {
        self.streams().is_some_and(|streams| streams.is_backlogged(exchange))
    }

    /// Gives a link that has fallen silent, which the session should give up.
    pub(crate) fn poll(&mut self, io: &mut Io, route: &Route<'_>) -> Option<Id> {
        let end = self.end.take();
        match &mut self.source {
            Source::Player(streams) => {
                self.end = end.or_else(|| streams.poll(io, route));
                streams.silent_link.take()
            }
            Source::Spectator(watcher) => {
                self.end = end.or_else(|| watcher.poll(io, route));
                None
            }
        }
    }

    /// Returns `None` while there is no news, and `Some(Ok(None))` once the match is over.
    pub fn next_update(&mut self) -> Option<Result<Option<Update>, Error>> {
        let update = match &mut self.source {
            Source::Player(streams) => streams.progress.next_update(),
            Source::Spectator(watcher) => watcher.updates.pop(),
        };
        match update {
            Some(update) => {
                self.seats = self.seats.max(update.seats_shown());
                Some(Ok(Some(update)))
            }
            None => Some(std::mem::replace(self.end.as_mut()?, Ok(())).map(|()| None)),
        }
    }

    /// Says whether the last update has been taken.
    pub fn is_over(&self) -> bool {
        self.unread() == 0 && self.end == Some(Ok(()))
    }

    /// The seat is known from the first update on.
    pub fn seat(&self) -> Seat {
        self.streams().map_or(Seat::SPECTATOR, |streams| streams.outbox.seat)
    }

    pub fn loaded(&mut self) {
        if let Ok(outbox) = self.outbox() {
            outbox.declare(Kind::Loaded(v1::Loaded {}));
        }
    }

    /// Gives the input's sequence number. Without the time at which the player acted, it is never late.
    pub fn send(&mut self, payload: Bytes, acted: Option<Time>) -> Result<u32, Error> {
        self.outbox()?.push(payload, acted)
    }

    pub fn send_message(
        &mut self,
        to: Recipient,
        payload: Bytes,
        is_reliable: bool,
    ) -> Result<(), Error> {
        // The server would end the stream for it, each time that it came again.
        let exists = match to {
            Recipient::Seat(seat) => seat.index() < self.seats,
            Recipient::Team(team) => team.index() < self.teams,
            Recipient::Host | Recipient::Others => true,
        };
        if !exists {
            return Err(Error::new(Reason::InvalidRequest, "the match has no such seat or team"));
        }
        let (messages, message) = (&mut self.outbox()?.messages, v1::SentMessage::new(to, payload));
        if is_reliable { messages.push(message) } else { messages.push_unreliable(message) }
    }

    pub fn report(&mut self, ranks: Vec<u32>) -> Result<(), Error> {
        if ranks.len() != self.teams {
            return Err(Error::new(Reason::InvalidRequest, "ranks: one for each team"));
        }
        self.outbox()?.declare(Kind::Report(v1::Report { ranks }));
        Ok(())
    }

    pub fn checkpoint(&mut self, Slot(slot): Slot, state: Bytes) -> Result<(), Error> {
        if self.streams().is_some_and(|streams| !streams.progress.has_history())
            || state.len() > limits::MAX_BYTES
        {
            let rule = "a checkpoint is at most 64 KiB, in a game whose state is on the clients";
            return Err(Error::new(Reason::InvalidRequest, rule));
        }
        self.outbox()?.declare(Kind::Checkpoint(v1::Checkpoint { slot, state, seat: 0 }));
        Ok(())
    }

    pub fn report_prediction_error(&mut self, error: f32) {
        if let Ok(outbox) = self.outbox() {
            outbox.prediction_error = Some(error);
        }
    }

    /// Gives up the seat for good, or stops watching. The play is over once the server has taken that.
    pub fn leave(&mut self) {
        match &mut self.source {
            Source::Player(streams) => streams.outbox.declare(Kind::Left(v1::Left {})),
            Source::Spectator(watcher) => watcher.leave(),
        }
    }

    /// Says when a slot ended on the servers, or will, once a ping has told their time. For a spectator,
    /// it says when the slot is shown.
    pub fn time_of(&self, slot: Slot) -> Option<Time> {
        let elapsed = self.slot_length * slot.0;
        match &self.source {
            Source::Player(streams) => streams.outbox.clock.time_of(elapsed),
            Source::Spectator(watcher) => watcher.origin.map(|origin| origin + elapsed),
        }
    }

    /// Gives the slot that is under way, by the same clock.
    pub fn present_slot(&self, now: Time) -> Slot {
        let elapsed = self.time_of(Slot(0)).map(|origin| now.since(origin)).unwrap_or_default();
        Slot(elapsed.div_duration_f64(self.slot_length) as u32).next()
    }

    /// Says whether the match comes over datagrams, or last did.
    pub fn uses_datagrams(&self) -> bool {
        self.streams().is_some_and(|streams| streams.uses_datagrams)
    }

    pub fn round_trip(&self) -> Option<Duration> {
        self.streams()?.outbox.clock.round_trip
    }

    pub fn sync_delay(&self) -> Duration {
        self.streams().map(|streams| streams.outbox.clock.sync_delay).unwrap_or_default()
    }
}

fn slot_length(found: &v1::Match) -> Duration {
    Duration::from_millis(found.slot_ms.max(1).into())
}

#[cfg(test)]
mod tests;
