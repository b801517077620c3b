//! The matchmaker's news for the players, and this server's for the matchmaker.

use std::collections::VecDeque;

use muster_model::calls::{Call, Delivery, Notice};
use muster_model::{Refusal, SearchEnd, SearchView, SessionEvent, SessionId, Then, View};
use muster_types::Time;

use super::GameServer;
use crate::spectators::Watched;

/// Past this the oldest is dropped. The matchmaker still learns that a session has ended when it
/// next has news for it.
const MAX_NOTICES: usize = 65_536;
const NOTICES_PER_CALL: usize = 4096;

/// The notices that the matchmaker has yet to receive.
#[derive(Default)]
pub(super) struct Notices {
    waiting: VecDeque<Notice>,
    in_flight: bool,
}

impl Notices {
    pub(super) fn len(&self) -> usize {
        self.waiting.len()
    }

    fn push(&mut self, notice: Notice) {
        if self.waiting.len() == MAX_NOTICES {
            self.waiting.pop_front();
        }
        self.waiting.push_back(notice);
    }

    /// Puts those that did not get through back ahead of the newer ones.
    fn put_back(&mut self, unsent: Vec<Notice>) {
        let room = MAX_NOTICES - self.waiting.len();
        for notice in unsent.into_iter().filter(Notice::keeps).rev().take(room) {
            self.waiting.push_front(notice);
        }
    }
}

impl GameServer {
    /// Takes the leader's news, and gives back the sessions in it that are not here.
    pub fn deliver(&mut self, now: Time, delivery: Delivery) -> Result<Vec<SessionId>, Refusal> {
        let Delivery { epoch, number, incarnation, views, matches, ended } = delivery;
        if incarnation != self.me.incarnation {
            return Err(Refusal::unavailable("the game server has restarted"));
        }
        self.outbox.require_recovered()?;
        if (epoch, number) <= self.last_delivery {
            return Err(Refusal::unavailable("the game server has had newer news"));
        }
        self.last_delivery = (epoch, number);
        for spec in matches {
            self.host(now, spec);
        }
        self.start_transfers(now);
        ended.into_iter().for_each(|id| self.wind_up(id));
        let mut absent = Vec::new();
        for (id, view) in views {
            if self.show(now, id, view).is_err() {
                absent.push(id);
            }
        }
        Ok(absent)
    }

    fn show(&mut self, now: Time, id: SessionId, mut view: View) -> Result<(), Refusal> {
        // Only the backend can make a ticket for a waiter, who would miss the match.
        if self.session(id)?.is_waiting() && matches!(view.search, SearchView::Searching { .. }) {
            return Err(Refusal::NotAdmitted);
        }
        // A match that is hosted here tells its own players, after its last frame.
        if let Some(result) = view.result.take()
            && !self.session(id)?.plays_in(result.id)
        {
            self.tell_result(now, id.player, result);
        }
        let session = self.session(id)?;
        if session.is_engaged() {
            session.idleness.interrupt(now);
        }
        session.watched = Watched::follow(session.watched.take(), &view, session.last_result);
        let (is_first, is_free) =
            (std::mem::take(&mut session.inherits_view), session.playing.is_none());
        let old = session.view.replace(view.clone()).unwrap_or_default();
        if view.party != old.party || is_first {
            self.emit(id.player, SessionEvent::Party(view.party));
        }
        if view.room != old.room || is_first {
            self.emit(id.player, SessionEvent::Room(view.room.unwrap_or_default()));
        }
        if view.rematch != old.rematch || is_first {
            self.emit(id.player, SessionEvent::Rematch(view.rematch.unwrap_or_default()));
        }
        if view.watching != old.watching || is_first {
            self.emit(id.player, SessionEvent::Watching(view.watching.unwrap_or_default()));
        }
        let news = match (old.search, view.search) {
            // A match would have come before this view. So the search ended under a leader that did
            // not live to say why.
            (
                SearchView::Searching { ticket, .. }
                | SearchView::ReadyCheck { ticket, .. }
                | SearchView::Allocating(ticket),
                SearchView::Idle,
            ) => SearchView::Ended(ticket, SearchEnd::Interrupted),
            (SearchView::Assigned(over), SearchView::Idle) => {
                SearchView::Ended(over.ticket, SearchEnd::MatchEnded)
            }
            (_, SearchView::Idle) if is_first && is_free => SearchView::Idle,
            (old, new) if old == new || new == SearchView::Idle => return Ok(()),
            (_, new) => new,
        };
        self.emit(id.player, SessionEvent::Search(news));
        Ok(())
    }

    pub(super) fn notify(&mut self, notice: Notice) {
        if self.leader.is_some() || notice.keeps() {
            self.notices.push(notice);
            self.send_notices();
        }
    }

    pub(super) fn send_notices(&mut self) {
        let Ok(leader) = self.leader() else { return };
        let Notices { waiting, in_flight } = &mut self.notices;
        if *in_flight || waiting.is_empty() || self.outbox.is_recovering() {
            return;
        }
        *in_flight = true;
        let batch: Vec<_> = waiting.drain(..waiting.len().min(NOTICES_PER_CALL)).collect();
        let sent = batch.clone();
        let then = Then::new(|server: &mut Self, _, outcome| {
            server.notices.in_flight = false;
            match outcome {
                Ok(()) => server.send_notices(),
                Err(_) => server.notices.put_back(sent),
            }
        });
        self.call(Call::Notify(leader, self.me.clone(), batch, then));
    }
}

#[cfg(test)]
mod tests {
    use muster_model::calls::Arrival;
    use muster_types::{Generation, MatchId, PlayerId};

    use super::*;

    #[test]
    fn notices_that_did_not_get_through_stay_ahead_of_newer_ones() {
        let session = SessionId { player: PlayerId(1), generation: Generation(1) };
        let returned = Notice::Returned { session, arrival: Arrival::Fresh };
        let in_order = [returned, Notice::LeftMatch(session, MatchId(2)), Notice::Ended(session)];
        let mut notices = Notices::default();
        notices.push(in_order[2].clone());
        notices.put_back(in_order[..2].into());
        assert_eq!(notices.waiting, in_order);
    }
}
