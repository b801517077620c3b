//! A session, and what its events have told so far.

use std::time::Duration;

use muster_client::v1::search_ended::Cause;
use muster_client::v1::search_state::Stage;
use muster_client::{Error, Event, Session, v1};
use tokio::time::Instant;

use super::Player;
use crate::measure::{Count, Counted, Doing, Measure};

pub(super) struct Presence<'a> {
    pub(super) player: &'a Player,
    pub(super) player_id: String,
    pub(super) session: Session,
    /// The leader comes first.
    pub(super) party: Vec<String>,
    pub(super) room: Box<v1::RoomState>,
    last_match: LastMatch,
    server: String,
    /// The server is in another region than the player's nearest.
    is_elsewhere: bool,
    wait: Option<Wait>,
    line: Connectivity,
    doing: Counted<'a>,
}

/// How a player takes part in a match.
pub(super) enum Found {
    Hosted(v1::Match),
    Dedicated(Box<v1::Assignment>),
    Watched(v1::Watching),
}

/// The last match that was found.
#[derive(Default)]
struct LastMatch {
    id: String,
    /// This is set until the player has gone into it.
    found: Option<Box<Found>>,
    has_ended: bool,
}

/// The connection, and when it was lost.
#[derive(Clone, Copy)]
enum Connectivity {
    Sound,
    Lost(Instant),
    /// The loss may yet turn out to have cost the seat.
    Regained(Instant),
}

impl Connectivity {
    fn lost_at(self) -> Option<Instant> {
        match self {
            Self::Sound => None,
            Self::Lost(at) | Self::Regained(at) => Some(at),
        }
    }
}

struct Wait {
    since: Instant,
    /// The player had a seat, and lost it with its server or its session.
    is_again: bool,
    position: Option<u32>,
    first_estimate: Option<(Instant, Duration)>,
}

impl<'a> Presence<'a> {
    pub(super) fn new(
        player: &'a Player,
        player_id: String,
        session: Session,
        since: Instant,
    ) -> Self {
        Self {
            player,
            player_id,
            server: session.server(),
            is_elsewhere: false,
            session,
            party: Vec::new(),
            last_match: LastMatch::default(),
            room: Box::default(),
            wait: Some(Wait { since, is_again: false, position: None, first_estimate: None }),
            line: Connectivity::Sound,
            doing: player.run.tally.doing(Doing::Waiting),
        }
    }

    /// Returns `None` while the player has a seat.
    pub(super) fn waiting_since(&self) -> Option<Instant> {
        self.wait.as_ref().map(|wait| wait.since)
    }

    /// Goes into the match that has been found, if one has.
    pub(super) fn enter_match(&mut self) -> Option<Box<Found>> {
        self.last_match.found.take()
    }

    /// Waits until the match that the player went into has a result, or a successor.
    pub(super) async fn await_result(&mut self) -> Result<(), Error> {
        while !self.last_match.has_ended && self.last_match.found.is_none() {
            self.next_event().await?;
        }
        Ok(())
    }

    /// Takes note of events until the session ends.
    pub(super) async fn await_loss(&mut self) -> Error {
        loop {
            if let Err(error) = self.next_event().await {
                return error;
            }
        }
    }

    /// Takes note of the next event, and passes it on. It is safe to cancel.
    pub(super) async fn next_event(&mut self) -> Result<Event, Error> {
        let event = self.session.next_event().await?;
        let (cohort, phone) = (&self.player.cohort, &self.player.phone);
        match &event {
            Event::Reconnecting(cause) => {
                self.line = Connectivity::Lost(Instant::now());
                cohort.count(Count::ConnectionsLost);
                if !phone.explains_a_loss() {
                    cohort.error(format_args!("connection lost: {cause}"));
                }
            }
            Event::Connected(state) => self.connected(state),
            Event::Queue(queue) => self.queued(queue),
            Event::Admitted => self.admitted(),
            Event::Moved(_) => {
                self.line = Connectivity::Sound;
                cohort.count(Count::Moved);
            }
            Event::Party(party) => self.party.clone_from(&party.members),
            Event::Room(room) => *self.room = room.clone(),
            Event::MatchFound(found) => self.find(found, || Found::Hosted(found.clone())),
            Event::Search(search) => self.follow_search(search),
            Event::Watching(watching) => match &watching.r#match {
                Some(found) => self.find(found, || Found::Watched(watching.clone())),
                None => self.last_match.has_ended = true,
            },
            Event::MatchEnded(result) => {
                self.last_match.has_ended |= self.last_match.id == result.match_id;
                if self.player.run.tally.matches.end(result)
                    && result.ending() == v1::Ending::Aborted
                {
                    cohort.error("a match was aborted");
                }
            }
            _ => {}
        }
        Ok(event)
    }

    fn connected(&mut self, state: &v1::SessionState) {
        if let Connectivity::Lost(lost_at) = self.line {
            self.line = Connectivity::Regained(lost_at);
            // The time without a network is the phone's, not the cluster's.
            let since = self.player.phone.back_at().map_or(lost_at, |back_at| back_at.max(lost_at));
            self.player.cohort.time(Measure::Resume, since.elapsed());
        }
        let was_elsewhere =
            std::mem::replace(&mut self.is_elsewhere, !state.nearest_region.is_empty());
        if self.is_elsewhere && !was_elsewhere {
            self.player.cohort.count(Count::SeatedElsewhere);
        }
        self.party = state.party.as_ref().map(|party| party.members.clone()).unwrap_or_default();
        // Back from a lost connection on another server, a player has lost the seat on the first.
        let before = std::mem::replace(&mut self.server, self.session.server());
        if self.line.lost_at().is_some() && self.server != before && state.queue.is_none() {
            self.admitted();
        }
        *self.room = state.room.clone().unwrap_or_default();
        state.r#match.iter().for_each(|found| self.find(found, || Found::Hosted(found.clone())));
    }

    fn follow_search(&mut self, search: &v1::SearchState) {
        match &search.stage {
            Some(Stage::Assigned(own)) => own
                .r#match
                .iter()
                .for_each(|found| self.find(found, || Found::Dedicated(own.clone()))),
            Some(Stage::Ended(ended)) if ended.cause() == Cause::MatchEnded => {
                self.last_match.has_ended = true
            }
            _ => {}
        }
    }

    fn find(&mut self, found: &v1::Match, part: impl FnOnce() -> Found) {
        if self.last_match.id != found.id {
            self.last_match =
                LastMatch { id: found.id.clone(), found: Some(part().into()), has_ended: false };
        }
    }

    /// Returns the wait under way. A player who had a seat begins another.
    fn wait(&mut self) -> &mut Wait {
        self.wait.get_or_insert_with(|| {
            self.player.cohort.count(Count::Requeued);
            self.doing = self.player.run.tally.doing(Doing::Waiting);
            let since = self.line.lost_at().unwrap_or_else(Instant::now);
            Wait { since, is_again: true, position: None, first_estimate: None }
        })
    }

    fn queued(&mut self, queue: &v1::QueuePosition) {
        let wait = self.wait();
        let estimate =
            queue.estimated_wait_ms.map(|millis| (Instant::now(), Duration::from_millis(millis)));
        wait.first_estimate = wait.first_estimate.or(estimate);
        if wait.position.replace(queue.position).is_some_and(|before| before < queue.position) {
            self.player.cohort.count(Count::SetBack);
        }
    }

    fn admitted(&mut self) {
        // A player who lost a seat may be given the next without ever being told a position.
        if self.line.lost_at().is_some() {
            self.wait();
        }
        self.line = Connectivity::Sound;
        let Some(Wait { since, is_again, first_estimate, .. }) = self.wait.take() else { return };
        self.doing = self.player.run.tally.doing(Doing::Admitted);
        let mut figures = self.player.cohort.figures();
        figures.time(
            if is_again { Measure::RequeueWait } else { Measure::QueueWait },
            since.elapsed(),
        );
        if let Some((told_at, estimate)) = first_estimate {
            let actual = told_at.elapsed().max(Duration::from_millis(1));
            figures
                .record(Measure::EstimateError, estimate.abs_diff(actual).div_duration_f64(actual));
        }
    }
}
