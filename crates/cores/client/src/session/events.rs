//! Merges the events of all of a player's sessions into one sequence.

use muster_messages::v1::search_state::Stage;
use muster_messages::v1::session_event::Kind;
use muster_messages::{Error, v1};

/// Something that happens in a session. No event is missed or repeated when a connection is lost.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// This shows the session as it is now. It comes first on each connection.
    Connected(Box<v1::SessionState>),
    /// The connection was lost, and is being made again.
    Reconnecting(Error),
    Queue(v1::QueuePosition),
    /// The player has a seat, and can search. It comes again only if the seat was lost.
    Admitted,
    /// The session has gone on to the named server, with all that it had.
    Moved(String),
    Party(v1::PartyState),
    Search(v1::SearchState),
    /// The game should load this match and play it. A client that logs in during its match gets it too.
    MatchFound(v1::Match),
    /// This gives the match's roster and properties after a change of either, or of the server.
    MatchChanged(v1::Match),
    /// This comes once for each match. After an outage, the next match can be found before it.
    MatchEnded(v1::MatchResult),
    /// Others wait for a seat, and this one goes to them unless the player starts a search.
    IdleWarning(v1::IdleWarning),
    /// The player's room has changed. It is empty once they are in none.
    Room(v1::RoomState),
    /// Somebody has answered for a rematch. It is empty once none is on offer.
    Rematch(v1::RematchState),
    /// The player is a spectator of this match, until its [result](Self::MatchEnded) or an empty event.
    Watching(v1::Watching),
}

#[derive(Default)]
pub(super) struct EventTracker {
    /// This is the number of the session's last event.
    pub(super) seen: u64,
    /// The events up to this number are from before this client started.
    inherited: Option<u64>,
    admitted: bool,
    pub(super) playing: Option<String>,
    /// Says whether the connection's server has that match.
    pub(super) hosted: bool,
    pub(super) searching: bool,
    /// This match is over for the player, but they have not been told its result.
    untold: Option<String>,
    /// The result of an earlier match can come between two tellings of the last.
    last_results: [Option<String>; 4],
    pub(super) watched: Option<String>,
    /// A spectator is behind, and so goes on watching this match after its result, even if the next has begun.
    pub(super) ending: Option<String>,
}

/// A match whose result the session's server may never tell.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Missing {
    pub(super) id: String,
    /// If this is false, the match may still be running elsewhere.
    pub(super) is_over: bool,
}

impl EventTracker {
    /// The next session has its own numbers. One that was not handed over has lost its seat.
    pub(super) fn change_session(&mut self, handed_over: bool) {
        (self.seen, self.inherited) = (0, self.inherited.map(|_| 0));
        self.admitted &= handed_over || self.playing.is_some();
    }

    /// Returns the events that a connection's first response stands for.
    pub(super) fn connected(&mut self, state: v1::SessionState) -> Vec<Event> {
        let is_first = self.inherited.is_none();
        self.inherited.get_or_insert(state.last_event);
        let has_gap = state.events_missed;
        let found = state.r#match.clone();
        let is_seated = state.queue.is_none();
        self.hosted = found.as_ref().is_some_and(|found| Some(&found.id) == self.playing.as_ref());
        self.searching = state.search.as_ref().is_some_and(has_ticket);
        let party = state.party.clone().filter(|party| is_first && *party != Default::default());
        let search = state.search.clone().filter(|search| is_first && search.stage.is_some());
        let room = state.room.clone().filter(|room| is_first && *room != Default::default());
        let rematch = state.rematch.clone().filter(|own| is_first && *own != Default::default());
        let watching = (is_first || has_gap).then(|| state.watching.clone().unwrap_or_default());
        let mut events = vec![Event::Connected(state.into())];
        if has_gap && is_seated || is_first && found.is_some() {
            events.extend(self.admit());
            // A state without the match does not show that it is over: its mirror may be on its way back.
            events.extend(found.and_then(|found| self.find(found)));
        }
        events.extend(party.map(Event::Party).into_iter().chain(search.map(Event::Search)));
        events.extend(room.map(Event::Room).into_iter().chain(rematch.map(Event::Rematch)));
        events.extend(watching.and_then(|watching| self.watch(watching)));
        events
    }

    /// Returns `None` for an event that is no news to the game.
    pub(super) fn event(&mut self, number: u64, kind: Option<Kind>) -> Option<Event> {
        self.seen = number;
        match kind? {
            // The state already covers these, and what came before it is not this client's.
            Kind::Party(_)
            | Kind::Search(_)
            | Kind::MatchFound(_)
            | Kind::MatchChanged(_)
            | Kind::MatchEnded(_)
            | Kind::Room(_)
            | Kind::Rematch(_)
            | Kind::Watching(_)
                if Some(number) <= self.inherited =>
            {
                None
            }
            Kind::Queue(_) if Some(number) <= self.inherited && self.admitted => None,
            Kind::Queue(position) => {
                self.admitted = false;
                Some(Event::Queue(position))
            }
            Kind::Admitted(_) => self.admit(),
            Kind::Party(party) => Some(Event::Party(party)),
            Kind::Search(search) => {
                self.searching = has_ticket(&search);
                Some(Event::Search(search))
            }
            Kind::MatchFound(found) | Kind::MatchChanged(found) => self.find(found),
            Kind::MatchEnded(result) => self.end(result),
            Kind::IdleWarning(warning) => Some(Event::IdleWarning(warning)),
            Kind::Room(room) => Some(Event::Room(room)),
            Kind::Rematch(rematch) => Some(Event::Rematch(rematch)),
            Kind::Watching(watching) => self.watch(watching),
            Kind::Move(_) => None,
        }
    }

    fn watch(&mut self, watching: v1::Watching) -> Option<Event> {
        let Some(found) = &watching.r#match else {
            return self.watched.take().map(|_| Event::Watching(watching));
        };
        if self.watched.iter().chain(&self.ending).any(|id| *id == found.id) {
            return watching.r#match.map(Event::MatchChanged);
        }
        self.watched = Some(found.id.clone());
        Some(Event::Watching(watching))
    }

    pub(super) fn missing(&self) -> Option<Missing> {
        let untold = self.untold.clone().map(|id| Missing { id, is_over: true });
        let elsewhere = self.playing.as_ref().filter(|_| !self.hosted);
        untold.or_else(|| elsewhere.map(|id| Missing { id: id.clone(), is_over: false }))
    }

    /// Takes what the player's history has of the [`missing`](Self::missing) match.
    pub(super) fn recall(&mut self, result: Option<v1::MatchResult>) -> Option<Event> {
        self.untold = None;
        self.end(result?)
    }

    fn end(&mut self, result: v1::MatchResult) -> Option<Event> {
        self.playing.take_if(|id| *id == result.match_id);
        self.untold.take_if(|id| *id == result.match_id);
        self.ending = self.watched.take_if(|id| *id == result.match_id).or(self.ending.take());
        (!self.has_ended(&result.match_id)).then_some(())?;
        self.last_results.rotate_right(1);
        self.last_results[0] = Some(result.match_id.clone());
        Some(Event::MatchEnded(result))
    }

    fn has_ended(&self, id: &str) -> bool {
        self.last_results.iter().flatten().any(|own| own == id)
    }

    fn admit(&mut self) -> Option<Event> {
        (!std::mem::replace(&mut self.admitted, true)).then_some(Event::Admitted)
    }

    fn find(&mut self, found: v1::Match) -> Option<Event> {
        // A server can hear of a match only after the player has read its result in their history.
        if self.has_ended(&found.id) {
            return None;
        }
        let before = self.playing.replace(found.id.clone());
        self.hosted = true;
        (self.watched, self.ending) = (None, None);
        self.searching = false;
        if before == self.playing {
            return Some(Event::MatchChanged(found));
        }
        self.untold = before.or(self.untold.take());
        Some(Event::MatchFound(found))
    }
}

fn has_ticket(search: &v1::SearchState) -> bool {
    matches!(search.stage, Some(Stage::Searching(_) | Stage::ReadyCheck(_) | Stage::Allocating(_)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(id: &str) -> Option<Kind> {
        Some(Kind::MatchFound(v1::Match { id: id.into(), ..Default::default() }))
    }

    fn result() -> v1::MatchResult {
        v1::MatchResult { match_id: "first".into(), ..Default::default() }
    }

    /// A player who was in a match, and has come back to a session that names none.
    fn returned(events_missed: bool) -> EventTracker {
        let mut tracker = EventTracker::default();
        tracker.connected(v1::SessionState::default());
        tracker.event(1, found("first"));
        assert_eq!(tracker.missing(), None);
        tracker.connected(v1::SessionState { events_missed, ..Default::default() });
        tracker
    }

    #[test]
    fn a_result_is_sought_until_it_is_told_and_is_told_once() {
        let mut in_the_next = returned(false);
        in_the_next.event(2, found("second"));
        for (mut tracker, is_over) in
            [(returned(false), false), (returned(true), false), (in_the_next, true)]
        {
            assert_eq!(tracker.missing(), Some(Missing { id: "first".into(), is_over }));
            assert_eq!(tracker.recall(Some(result())), Some(Event::MatchEnded(result())));
            assert_eq!(tracker.missing(), None);
            assert_eq!(tracker.event(3, Some(Kind::MatchEnded(result()))), None);
        }
    }

    #[test]
    fn a_client_that_takes_a_session_over_is_told_its_party_and_not_its_old_search() {
        let party = v1::PartyState { party_id: "friends".into(), ..Default::default() };
        let state =
            v1::SessionState { party: Some(party.clone()), last_event: 2, ..Default::default() };
        let mut tracker = EventTracker::default();
        assert_eq!(tracker.connected(state)[1..], [Event::Party(party)]);
        let search = v1::SearchState { stage: Some(Stage::Searching(Default::default())) };
        assert_eq!(tracker.event(1, Some(Kind::Search(search.clone()))), None);
        assert_eq!(
            tracker.event(3, Some(Kind::Search(search.clone()))),
            Some(Event::Search(search))
        );
    }

    #[test]
    fn a_match_whose_result_was_told_is_not_found_again() {
        let mut tracker = returned(false);
        tracker.recall(Some(result()));
        assert_eq!((tracker.event(2, found("first")), tracker.playing), (None, None));
    }

    #[test]
    fn a_result_that_the_history_lacks_is_sought_no_longer() {
        let mut tracker = returned(true);
        tracker.event(2, found("second"));
        assert_eq!((tracker.recall(None), tracker.missing()), (None, None));
    }

    #[test]
    fn a_match_that_a_gap_has_hidden_goes_on_when_it_is_back() {
        assert!(matches!(returned(true).event(2, found("first")), Some(Event::MatchChanged(_))));
    }
}
