//! What a session's stream carries.

use std::sync::Arc;
use std::time::Duration;

use muster_admission::QueuePosition;
use muster_messages::v1;
use muster_types::{Demand, RegionName};
use serde::Deserialize;

use crate::{MatchResult, MatchSpec, PartyView, Pass, SearchView, View};

/// An item of a session's stream. The state comes first, then numbered events.
#[derive(Debug, Clone, PartialEq)]
pub enum SessionItem {
    State(Box<SessionState>),
    Event(u64, SessionEvent),
}

#[derive(Debug, Clone, PartialEq)]
pub struct SessionState {
    pub heartbeats: Heartbeats,
    pub demand: Demand,
    pub queue: Option<QueuePosition>,
    /// The player waits at the head of the queue, to go back into a running match.
    pub rejoining: bool,
    pub region: Option<RegionName>,
    /// This is set if it is another than `region`.
    pub nearest_region: Option<RegionName>,
    pub view: View,
    pub playing: Option<Arc<MatchSpec>>,
    pub events_missed: bool,
    /// This state includes the events up to this number.
    pub last_event: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SessionEvent {
    Queue(QueuePosition),
    Admitted,
    Move(Box<Pass>),
    Party(PartyView),
    Search(SearchView),
    MatchFound(Arc<MatchSpec>),
    MatchChanged(Arc<MatchSpec>),
    MatchEnded(Arc<MatchResult>),
    /// The seat goes after this long, unless the player searches.
    IdleWarning(Duration),
    Room(Box<v1::RoomState>),
    Rematch(Box<v1::RematchState>),
    Watching(Box<v1::Watching>),
}

impl SessionEvent {
    /// Says whether it only tells how things stand, so that the next of its kind outdates it.
    pub fn is_progress(&self) -> bool {
        matches!(self, Self::Queue(_) | Self::Room(_) | Self::Search(SearchView::Searching { .. }))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Heartbeats {
    /// Clients are told to send one this often.
    #[serde(with = "humantime_serde")]
    pub interval: Duration,
    /// The server looks for silent sessions this often.
    #[serde(with = "humantime_serde")]
    pub check_interval: Duration,
    /// A session that is silent for longer is removed.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
}

impl Default for Heartbeats {
    fn default() -> Self {
        Self {
            interval: Duration::from_secs(20),
            check_interval: Duration::from_secs(20),
            timeout: Duration::from_secs(60),
        }
    }
}
