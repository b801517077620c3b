use std::sync::Arc;

use muster_admission::QueuePosition;
use muster_game::Seat;
use muster_model::calls::{Arrival, Destination, Terms};
use muster_model::{Address, MatchSpec, SearchView, SessionId, StreamId, View};
use muster_types::{MatchId, Time};

use crate::events::EventLog;
use crate::idle::Idleness;
use crate::spectators::Watched;

/// One player on one game server, from the reservation until they leave.
pub(super) struct Session {
    pub(super) id: SessionId,
    pub(super) terms: Terms,
    pub(super) stage: Stage,
    pub(super) stream: Option<StreamId>,
    pub(super) was_opened: bool,
    pub(super) last_heard: Time,
    pub(super) idleness: Idleness,
    pub(super) events: EventLog,
    /// This is set once the matchmaker may know of this session, and so must hear of its end.
    pub(super) view: Option<View>,
    /// The client has a party and a search from its last session, which no view here has replaced.
    pub(super) inherits_view: bool,
    /// This is set from when a match is found until its result is stored.
    pub(super) playing: Option<Playing>,
    pub(super) watched: Option<Box<Watched>>,
    /// This is the last match whose result the client has been sent.
    pub(super) last_result: Option<MatchId>,
    pub(super) migration: Migration,
}

pub(super) struct Playing {
    pub(super) spec: Arc<MatchSpec>,
    pub(super) seat: Seat,
}

/// The move of a seated player to another server.
pub(super) enum Migration {
    Untried,
    UnderWay,
    Failed(Destination),
}

pub(super) enum Stage {
    /// A seat is held, and the client has not come for it yet.
    Reserved {
        /// A waiter who was moved here began to wait at this time.
        waiting_since: Option<Time>,
    },
    Waiting {
        told: Option<QueuePosition>,
    },
    /// A seat elsewhere is being sought for this waiter. If their turn here comes meanwhile, the seat
    /// is theirs, but they are told of it only if the move fails.
    Moving,
    /// The session holds nothing here, and stays only to tell the client where to go.
    Moved {
        to: Address,
        successor: SessionId,
        at: Time,
    },
    Admitted,
}

impl Session {
    pub(super) fn new(now: Time, id: SessionId, terms: Terms, stage: Stage) -> Self {
        Self {
            id,
            inherits_view: terms.arrival == Arrival::Migrated,
            terms,
            stage,
            stream: None,
            was_opened: false,
            last_heard: now,
            idleness: Idleness::since(now),
            events: EventLog::default(),
            view: None,
            playing: None,
            watched: None,
            last_result: None,
            migration: Migration::Untried,
        }
    }

    pub(super) fn is_admitted(&self) -> bool {
        matches!(self.stage, Stage::Admitted)
    }

    pub(super) fn is_waiting(&self) -> bool {
        matches!(self.stage, Stage::Waiting { .. } | Stage::Moving)
    }

    /// Says whether the player is in a search, a ready check or a match, or watches one.
    pub(super) fn is_engaged(&self) -> bool {
        let is_over = |view: &View| {
            let is_filling = view.room.as_ref().is_some_and(|room| room.filling);
            matches!(view.search, SearchView::Idle | SearchView::Ended(..))
                && view.watching.is_none()
                && !is_filling
        };
        self.playing.is_some() || !self.view.as_ref().is_none_or(is_over)
    }

    pub(super) fn plays_in(&self, id: MatchId) -> bool {
        self.playing.as_ref().is_some_and(|playing| playing.spec.id == id)
    }

    pub(super) fn may_migrate(&self) -> bool {
        self.is_admitted() && !matches!(self.migration, Migration::UnderWay)
    }
}
