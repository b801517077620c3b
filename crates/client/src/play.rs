use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::Bytes;
use muster_game::{ConfirmedSlot, Registry, Replica, Seat, Setup, Snapshot, limits};
use muster_proto::v1::play_service_client::PlayServiceClient;
use muster_proto::v1::{self, Reason, play_request, play_response};
use muster_types::Slot;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;

use crate::Error;
use crate::backoff::once;
use crate::transport::Authorized;

/// Requests that the connection has not taken yet, and inputs that wait for their turn.
const BACKLOG: usize = 256;
const LARGEST_FRAME: usize = 64 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// The next slot. It shows which of the player's inputs were accepted.
    Slot(ConfirmedSlot),
    /// These inputs went past the player's allowance, and are in no slot.
    Dropped(RangeInclusive<u32>),
}

/// A player's part in one match. Inputs are sent as often as the demand allows, and batched between.
pub struct Play {
    found: v1::Match,
    seat: Seat,
    snapshot: Snapshot,
    requests: mpsc::Sender<v1::PlayRequest>,
    responses: Streaming<v1::PlayResponse>,
    slots: VecDeque<v1::ConfirmedSlot>,
    unsent: Vec<Bytes>,
    last_sent: u32,
    interval: Duration,
    next_turn: Instant,
}

impl Play {
    pub(crate) async fn join(channel: Authorized, found: &v1::Match) -> Result<Self, Error> {
        let (requests, outgoing) = mpsc::channel(BACKLOG);
        request(&requests, play_request::Kind::Join(v1::Join { match_id: found.id.clone() }))?;
        let mut client = PlayServiceClient::new(channel).max_decoding_message_size(LARGEST_FRAME);
        let mut responses = once(client.play(ReceiverStream::new(outgoing))).await?;
        let first = responses.message().await?.and_then(|response| response.kind);
        let Some(play_response::Kind::Snapshot(welcome)) = first else {
            return Err(Error::malformed("snapshot"));
        };
        Ok(Self {
            found: found.clone(),
            seat: Seat(welcome.seat as u16),
            snapshot: Snapshot {
                slot: Slot(welcome.slot),
                played: welcome.played_slots,
                seats: muster_proto::teams(&welcome.seat_teams)
                    .map_err(|_| Error::malformed("snapshot"))?,
                game: welcome.game,
            },
            requests,
            responses,
            slots: VecDeque::new(),
            unsent: Vec::new(),
            last_sent: welcome.last_sequence,
            interval: Duration::from_micros(welcome.message_interval_us.into()),
            next_turn: Instant::now(),
        })
    }

    pub fn seat(&self) -> Seat {
        self.seat
    }

    /// The state at which this player joined. The first update is the slot after it.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// A copy of the game at the snapshot, to [`follow`](Replica::follow) the slots with.
    pub fn replica(&self, games: &Registry) -> Result<Replica, Error> {
        let v1::Match { game, teams, seed, length_slots, .. } = &self.found;
        let seats = self.snapshot.seats.clone();
        let setup = Setup { seats, teams: *teams as u16, seed: *seed, length: *length_slots };
        let started = game.parse().ok().and_then(|name| games.start(&name, &setup));
        let started = started.ok_or_else(|| {
            Error::new(Reason::NotFound, format!("this client has no game `{game}`"))
        })?;
        Replica::new(started, &self.snapshot).map_err(|_| Error::malformed("snapshot"))
    }

    /// Says that the map is loaded. Play starts when everyone has.
    pub fn loaded(&self) -> Result<(), Error> {
        request(&self.requests, play_request::Kind::Loaded(v1::Loaded {}))
    }

    /// Sends an input, now or with the next batch, and gives its sequence number.
    pub fn send(&mut self, payload: impl Into<Bytes>) -> Result<u32, Error> {
        let payload = payload.into();
        if !limits::fit(std::slice::from_ref(&payload)) {
            return Err(Error::new(Reason::InvalidRequest, limits::RULE));
        }
        if self.unsent.len() == BACKLOG {
            return Err(backlogged());
        }
        self.unsent.push(payload);
        let sequence = self.last_sent + self.unsent.len() as u32;
        if Instant::now() >= self.next_turn {
            self.send_batch();
        }
        Ok(sequence)
    }

    /// Gives the player's account of the result: a rank for each team, lowest best.
    pub fn report(&self, ranks: Vec<u32>) -> Result<(), Error> {
        request(&self.requests, play_request::Kind::Report(v1::Report { ranks }))
    }

    /// Gives up the seat for good, which counts as a loss.
    pub async fn leave(mut self) -> Result<(), Error> {
        request(&self.requests, play_request::Kind::Left(v1::Left {}))?;
        while self.next().await?.is_some() {}
        Ok(())
    }

    /// Waits for the next update, and meanwhile sends the inputs whose turn comes. Gives nothing
    /// once the match is over. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Update>, Error> {
        loop {
            if let Some(slot) = self.slots.pop_front() {
                return Ok(Some(Update::Slot(slot.into())));
            }
            let response = tokio::select! {
                biased;
                () = sleep_until(self.next_turn), if !self.unsent.is_empty() => {
                    self.send_batch();
                    continue;
                }
                response = self.responses.message() => response?,
            };
            let Some(response) = response else { return Ok(None) };
            match response.kind {
                Some(play_response::Kind::Frame(frame)) => self.slots = frame.slots.into(),
                Some(play_response::Kind::InputsDropped(it)) => {
                    return Ok(Some(Update::Dropped(it.first_sequence..=it.last_sequence)));
                }
                Some(play_response::Kind::Snapshot(_)) | None => {}
            }
        }
    }

    /// While the connection takes nothing, the inputs stay for a later turn.
    fn send_batch(&mut self) {
        self.next_turn = Instant::now() + self.interval;
        let Ok(permit) = self.requests.try_reserve() else { return };
        let count =
            (1..=self.unsent.len()).take_while(|&count| limits::fit(&self.unsent[..count])).count();
        let inputs = v1::Inputs {
            first_sequence: self.last_sent + 1,
            payloads: self.unsent.drain(..count).collect(),
        };
        self.last_sent += count as u32;
        permit.send(v1::PlayRequest { kind: Some(play_request::Kind::Inputs(inputs)) });
    }
}

/// A stream that has ended takes nothing, and [`Play::next`] says why it ended.
fn request(
    requests: &mpsc::Sender<v1::PlayRequest>,
    kind: play_request::Kind,
) -> Result<(), Error> {
    match requests.try_send(v1::PlayRequest { kind: Some(kind) }) {
        Err(mpsc::error::TrySendError::Full(_)) => Err(backlogged()),
        _ => Ok(()),
    }
}

fn backlogged() -> Error {
    Error::new(Reason::LimitExceeded, "too many inputs are waiting to be sent")
}
