//! What the backend is shown. It knows players and tickets by its own ids, so these carry both.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use muster_matching::Status;
use muster_messages::v1;
use muster_model::{MatchResult, MatchSpec, SearchEnd, SeatSpec};
use muster_records::{MatchRecord, PlayEnd};
use muster_types::{MatchId, ModeName, PlayerId};

#[derive(Debug, Clone, PartialEq)]
pub struct TicketView {
    pub name: Arc<str>,
    pub players: Vec<TicketPlayer>,
    pub stage: TicketStage,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TicketPlayer {
    pub id: PlayerId,
    pub studio_id: Option<String>,
    pub join_token: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TicketStage {
    Searching(Status),
    ReadyCheck { id: MatchId, mode: ModeName, expires_in: Duration, silent: Vec<PlayerId> },
    Allocating(MatchId),
    Assigned(MatchView),
    Ended { end: SearchEnd, played: Option<MatchId> },
}

impl TicketStage {
    /// Says whether the search is over, with a match or without.
    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Assigned(_) | Self::Ended { .. })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Watched {
    pub changed: Vec<TicketView>,
    pub unknown: Vec<String>,
    /// The caller asks with this next. It rises across terms too.
    pub revision: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MatchView {
    pub spec: Arc<MatchSpec>,
    pub address: Option<String>,
    /// These parallel the spec's seats.
    pub seats: Vec<SeatView>,
    pub play_end: Option<Box<PlayEnd>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SeatView {
    pub studio_id: Option<String>,
    /// If the backend made the seat's ticket, this is its id for it.
    pub ticket: Option<Arc<str>>,
    pub left: bool,
}

impl MatchView {
    pub(crate) fn new(
        record: &MatchRecord,
        studio_id: impl Fn(PlayerId) -> Option<String>,
    ) -> Self {
        let seat = |seat: &SeatSpec| SeatView {
            studio_id: studio_id(seat.player),
            ticket: record.backend_tickets.get(&seat.ticket).map(|ticket| ticket.name.clone()),
            left: record.departure(seat).is_some(),
        };
        Self {
            spec: record.spec.clone(),
            address: record.hosting.dedicated().and_then(|server| server.address.clone()),
            seats: record.spec.seats.iter().map(seat).collect(),
            play_end: record.play_end.clone(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ResultView {
    pub result: Arc<MatchResult>,
    /// These are in seat order.
    pub studio_ids: Vec<Option<String>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MatchState {
    /// A dedicated match has a credential.
    Running {
        view: MatchView,
        credential: Option<String>,
    },
    Ended(ResultView),
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FeedView {
    /// Each item comes with its position.
    pub items: Vec<(u64, FeedItem)>,
    /// The reader asks with this position next.
    pub next: u64,
    /// Some entries that the reader has not seen are no longer kept.
    pub missed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FeedItem {
    Match(MatchView),
    Result(ResultView),
    Correction(ResultView),
}

#[derive(Debug, Clone, PartialEq)]
pub struct PlayerView {
    pub id: PlayerId,
    pub studio_id: Option<String>,
    pub display_name: Option<String>,
    pub ratings: BTreeMap<String, v1::PoolRating>,
}
