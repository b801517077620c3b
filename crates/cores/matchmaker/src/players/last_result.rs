//! What a session keeps of its last match: the result, and what its player wants next.

use std::sync::Arc;
use std::time::Duration;

use muster_game::Team;
use muster_model::{MatchResult, MatchSpec};
use muster_types::{Generation, PlayerId, RoomId, Time};

/// For this long after a match, a new session of one of its players is told the result.
const RESULT_KEPT: Duration = Duration::from_mins(2);

/// It is kept until the player searches again.
pub(crate) struct LastResult {
    pub(crate) result: Arc<MatchResult>,
    ended: Time,
    /// This session's own server tells it the result.
    told_to: Option<Generation>,
    /// A spectator has none.
    pub(crate) played: Option<Arc<Played>>,
    pub(crate) vote: Vote,
    /// The player wants a party with the others.
    pub(crate) stays: bool,
}

#[derive(Clone)]
pub(crate) struct Played {
    pub(crate) spec: Arc<MatchSpec>,
    /// These players would be in a rematch.
    pub(crate) lineup: Vec<(PlayerId, Team)>,
    pub(crate) room: Option<RoomId>,
}

/// A player's answer for a rematch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vote {
    /// Nobody has asked for one.
    Unasked,
    Awaited,
    Agreed,
    Declined,
}

impl LastResult {
    pub(crate) fn new(
        result: Arc<MatchResult>,
        ended: Time,
        told_to: Option<Generation>,
        played: Option<Arc<Played>>,
    ) -> Self {
        Self { result, ended, told_to, played, vote: Vote::Unasked, stays: false }
    }

    /// A player may have missed the result by changing sessions just as their match ended.
    pub(super) fn is_missed_by(&self, generation: Generation, now: Time) -> bool {
        self.told_to != Some(generation) && now.since(self.ended) < RESULT_KEPT
    }
}

impl Played {
    pub(crate) fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.lineup.iter().map(|&(player, _)| player)
    }
}
