//! Keeps each session's last result, and the answers for a rematch.

use std::sync::Arc;

use muster_model::MatchResult;
use muster_types::{MatchId, PlayerId, Time};

use super::last_result::{LastResult, Vote};
use super::{Players, Session};

impl Session {
    pub(crate) fn missed_result(&self, now: Time) -> Option<Arc<MatchResult>> {
        let last = self.last_result.as_ref()?;
        last.is_missed_by(self.record.session.generation, now).then(|| last.result.clone())
    }
}

impl Players {
    pub(crate) fn last_result(&self, player: PlayerId, id: MatchId) -> Option<&LastResult> {
        self.session(player)?.last_result.as_ref().filter(|last| last.result.id == id)
    }

    fn last_result_mut(&mut self, player: PlayerId, id: MatchId) -> Option<&mut LastResult> {
        self.session_mut(player)?.last_result.as_mut().filter(|last| last.result.id == id)
    }

    pub(crate) fn keep_result(&mut self, player: PlayerId, result: LastResult) {
        self.forget_result(player);
        if let Some(session) = self.session_mut(player) {
            session.last_result = Some(result);
        }
    }

    /// Those who have waited for this player's answer learn that none will come.
    pub(super) fn forget_result(&mut self, player: PlayerId) {
        let last = self.session_mut(player).and_then(|session| session.last_result.take());
        let played = last.filter(|last| last.vote != Vote::Unasked).and_then(|last| last.played);
        self.outdated.extend(played.iter().flat_map(|played| played.players()));
    }

    /// Takes a player's answer for a rematch, and shows it to the others.
    pub(crate) fn vote(&mut self, player: PlayerId, id: MatchId, vote: Vote) {
        let Some(last) = self.last_result_mut(player, id) else { return };
        last.vote = vote;
        for other in last.played.clone().iter().flat_map(|played| played.players()) {
            self.outdated.push(other);
            if let Some(theirs) =
                self.last_result_mut(other, id).filter(|own| own.vote == Vote::Unasked)
            {
                theirs.vote = Vote::Awaited;
            }
        }
    }

    pub(crate) fn stay(&mut self, player: PlayerId, id: MatchId) {
        self.last_result_mut(player, id).into_iter().for_each(|last| last.stays = true);
    }
}
