//! What the backend is shown. It knows players and tickets by its own ids, so these carry both.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use muster_matching::Status;
use muster_messages::{backend, v1};
use muster_model::{MatchResult, SearchEnd};
use muster_records::MatchView;
use muster_types::{MatchId, ModeName, PlayerId};

use crate::keys::UnsignedToken;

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
    pub join_token: Option<UnsignedToken>,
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

#[derive(Debug, Clone, Default, PartialEq)]
pub struct FeedView {
    /// Each item comes with its position.
    pub items: Vec<(u64, FeedItem)>,
    /// The reader asks with this position next.
    pub next: u64,
    /// Some entries that the reader has not seen are no longer kept.
    pub missed: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum FeedItem {
    Match(Box<backend::v1::Match>),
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
