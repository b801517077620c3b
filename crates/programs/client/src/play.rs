use std::time::Duration;

use bytes::Bytes;
use muster_client_core::Joined;
use muster_game::{Recipient, Seat, Snapshot};
use muster_messages::v1::{self, Reason};
use muster_types::{Slot, Time};

use crate::clock::now;
use crate::driver::Handle;
use crate::{Error, History, Protocol, Update};

const HELD: &str = "the core keeps a play until its handle is dropped";

/// A player's part in one match, or a spectator's, who can send nothing.
///
/// Inputs are sent as often as the demand allows, and batched between. A lost connection, a move to
/// another server and the death of a server are all ridden out by themselves: no confirmed slot is
/// missed or repeated, unless an [`Update::Reset`] says so, or the match ends during the outage.
pub struct Play {
    handle: Handle,
    joined: Joined,
    host: Option<Seat>,
    /// [`now`](Self::now) counts from here.
    origin: Time,
}

#[doc(hidden)]
impl AsRef<Joined> for Play {
    fn as_ref(&self) -> &Joined {
        &self.joined
    }
}

impl Play {
    pub(crate) async fn join(handle: Handle, found: &v1::Match) -> Result<Self, Error> {
        let first = handle.wait(|client| {
            let play = client.play(handle.id).expect(HELD);
            let first = play.next_update()?;
            // The first host is no change, and `host` gives it.
            if matches!(&first, Ok(Some(Update::Reset(reset))) if reset.host.is_some()) {
                play.next_update();
            }
            Some((first, play.seat()))
        });
        let (first, seat) = first.await;
        let Some(Update::Reset(reset)) = first? else {
            return Err(Error::new(Reason::NotFound, "the match is over"));
        };
        let host = reset.host;
        Ok(Self {
            handle,
            host,
            joined: Joined { found: found.clone(), seat, reset },
            origin: now(),
        })
    }

    fn read<T>(&self, read: impl FnOnce(&mut muster_client_core::Play) -> T) -> T {
        self.handle.driver.read(|client| read(client.play(self.handle.id).expect(HELD)))
    }

    fn update<T>(&self, input: impl FnOnce(&mut muster_client_core::Play) -> T) -> T {
        self.handle.driver.update(|client| input(client.play(self.handle.id).expect(HELD)))
    }

    /// A spectator has [`Seat::SPECTATOR`].
    pub fn seat(&self) -> Seat {
        self.joined.seat
    }

    /// Returns the host of a `passthrough` match, as of the last update.
    pub fn host(&self) -> Option<Seat> {
        self.host
    }

    /// Returns the state at which this player joined, or that of the last [`Update::Reset`].
    pub fn snapshot(&self) -> &Snapshot {
        &self.joined.reset.snapshot
    }

    /// Returns what leads up to the [`snapshot`](Self::snapshot) in a `passthrough` game.
    pub fn history(&self) -> Option<&History> {
        self.joined.reset.history.as_ref()
    }

    /// Waits for the next update. Returns `None` once the match is over. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Update>, Error> {
        let update = self
            .handle
            .wait(|client| client.play(self.handle.id).expect(HELD).next_update())
            .await?;
        Ok(self.note(update))
    }

    /// Returns the next update if one has come, for a game loop that must not wait.
    pub fn try_next(&mut self) -> Result<Option<Update>, Error> {
        let update = self.read(|play| play.next_update()).transpose()?.flatten();
        Ok(self.note(update))
    }

    /// Says whether the last update has been taken.
    pub fn is_over(&self) -> bool {
        self.read(|play| play.is_over())
    }

    fn note(&mut self, update: Option<Update>) -> Option<Update> {
        match &update {
            Some(Update::Reset(reset)) => self.joined.reset.clone_from(reset),
            Some(Update::Host(seat)) => self.host = Some(*seat),
            _ => {}
        }
        update
    }

    /// Says that the map is loaded. Play starts when everyone has. Never saying so is a loss.
    pub fn loaded(&self) {
        self.update(|play| play.loaded());
    }

    /// Sends an input, now or with the next batch, and returns its sequence number.
    pub fn send(&self, payload: impl Into<Bytes>) -> Result<u32, Error> {
        self.update(|play| play.send(payload.into(), Some(now())))
    }

    /// Works like [`send`](Self::send), for an input that is never late, such as chat.
    pub fn send_untimed(&self, payload: impl Into<Bytes>) -> Result<u32, Error> {
        self.update(|play| play.send(payload.into(), None))
    }

    /// Sends a message that no other client gets. Those of one sender come once each, and in order.
    pub fn send_to(&self, to: Recipient, payload: impl Into<Bytes>) -> Result<(), Error> {
        self.update(|play| play.send_message(to, payload.into(), true))
    }

    /// Sends a message of at most 900 bytes at once. It may be lost or overtaken, as suits positions.
    pub fn send_unreliable(&self, to: Recipient, payload: impl Into<Bytes>) -> Result<(), Error> {
        self.update(|play| play.send_message(to, payload.into(), false))
    }

    /// Reports the result as the player saw it: a rank for each team, where the lowest is best.
    pub fn report(&self, ranks: Vec<u32>) -> Result<(), Error> {
        self.update(|play| play.report(ranks))
    }

    /// Uploads a `passthrough` game's state after a confirmed slot, for players who join later.
    pub fn checkpoint(&self, slot: Slot, state: impl Into<Bytes>) -> Result<(), Error> {
        self.update(|play| play.checkpoint(slot, state.into()))
    }

    /// Tells the server how far what was shown has lately been from the truth, for its operators.
    pub fn report_prediction_error(&self, error: f32) {
        self.read(|play| play.report_prediction_error(error));
    }

    /// Gives up the seat for good, which counts as a loss unless the final result equals the
    /// player's report. So after [`report`](Self::report), wait for the match to end.
    /// A spectator stops watching.
    pub async fn leave(mut self) -> Result<(), Error> {
        self.update(|play| play.leave());
        while self.next().await?.is_some() {}
        Ok(())
    }

    /// Reads a steady clock that counts from the join, for a [`Smoother`](muster_game::Smoother).
    pub fn now(&self) -> Time {
        Time::ZERO + now().since(self.origin)
    }

    /// Returns when a slot ended on the servers, or will, on the clock of [`now`](Self::now).
    pub fn time_of(&self, slot: Slot) -> Time {
        let time = self.read(|play| play.time_of(slot)).unwrap_or_else(now);
        Time::from_micros(time.as_micros() - self.origin.as_micros())
    }

    /// Returns the slot that is under way on the servers.
    pub fn present_slot(&self) -> Slot {
        self.read(|play| play.present_slot(now()))
    }

    /// Returns what carries the match now. It is never [`Protocol::Auto`].
    pub fn protocol(&self) -> Protocol {
        let is_quic = self.read(|play| play.uses_datagrams());
        if is_quic { Protocol::Quic } else { self.handle.driver.transport().over_tcp() }
    }

    /// Returns the round trip to this player's server, once the server has measured it.
    pub fn round_trip(&self) -> Option<Duration> {
        self.read(|play| play.round_trip())
    }

    /// Returns the longest delay from one player of the match, through its mirrors, to another.
    pub fn sync_delay(&self) -> Duration {
        self.read(|play| play.sync_delay())
    }
}
