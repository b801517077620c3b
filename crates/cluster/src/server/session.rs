use std::sync::Arc;

use muster_admission::Standing;
use muster_game::Seat;
use muster_types::Time;

use super::events::EventLog;
use crate::StreamId;
use crate::calls::Terms;
use crate::model::{Address, MatchSpec, SessionId, View};

/// One player on one game server, from the reservation until they leave.
pub(super) struct Session {
    pub(super) id: SessionId,
    pub(super) terms: Terms,
    pub(super) stage: Stage,
    pub(super) stream: Option<StreamId>,
    pub(super) last_heard: Time,
    pub(super) events: EventLog,
    /// Set once the matchmaker may know of this session, and so must hear of its end.
    pub(super) view: Option<View>,
}

pub(super) enum Stage {
    /// A seat is held, and the client has not come for it yet.
    Reserved {
        /// When the wait began, for a waiter who was moved here.
        waiting_since: Option<Time>,
    },
    Waiting {
        told: Option<Standing>,
    },
    /// A waiter for whom a seat elsewhere is being sought. If their turn here comes meanwhile, the seat
    /// is theirs, but they are told of it only if the move fails.
    Moving,
    /// It holds nothing here, and stays only to tell the client where to go.
    Moved {
        to: Address,
        successor: SessionId,
    },
    Admitted,
    Playing(Arc<MatchSpec>, Seat),
}

impl Session {
    pub(super) fn new(now: Time, id: SessionId, terms: Terms, stage: Stage) -> Self {
        let events = EventLog::default();
        Self { id, terms, stage, stream: None, last_heard: now, events, view: None }
    }

    pub(super) fn is_admitted(&self) -> bool {
        matches!(self.stage, Stage::Admitted | Stage::Playing(..))
    }
}
