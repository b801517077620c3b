//! The matches on this server, from the leader's word until their results are stored.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use muster_game::Seat;
use muster_types::{MatchId, Time};

use super::session::Stage;
use super::{Effect, GameServer, SessionEvent};
use crate::calls::{Call, Notice};
use crate::hosted::{HostedMatch, Roster};
use crate::model::{MatchReport, MatchResult, MatchSpec, SearchView, SeatSpec, SessionId};
use crate::{Refusal, Then};

/// So many ended matches are remembered, so that a repeated delivery does not start one again.
const ENDED_KEPT: usize = 1024;

#[derive(Default)]
pub(super) struct Matches {
    /// A player is in one match until its result is stored, so the capacity bounds these.
    hosted: BTreeMap<MatchId, Hosted>,
    ended: VecDeque<MatchId>,
}

struct Hosted {
    spec: Arc<MatchSpec>,
    course: Course,
}

enum Course {
    Running,
    Unreported(MatchReport),
    Reporting,
}

impl GameServer {
    /// Starts a match, or takes up what is new in its roster.
    pub(super) fn host(&mut self, now: Time, spec: Arc<MatchSpec>) {
        let id = spec.id;
        let known = match self.matches.hosted.get(&id) {
            Some(Hosted { spec: old, course: Course::Running })
                if old.seats.len() < spec.seats.len() =>
            {
                old.seats.len()
            }
            None if !self.matches.ended.contains(&id) => 0,
            _ => return,
        };
        self.matches.hosted.insert(id, Hosted { spec: spec.clone(), course: Course::Running });
        // The match must be running before its players hear of it.
        let place = self.effects.len();
        let roster = self.seat_players(spec, known);
        if known > 0 {
            return self.effects.insert(place, Effect::Extend(id, roster));
        }
        match HostedMatch::new(now, &roster, &self.me, &self.games, self.settings.play) {
            Ok(hosted) => self.effects.insert(place, Effect::Host(hosted.into())),
            Err(cause) => {
                tracing::error!(r#match = %id, %cause, "cannot host a match");
                self.conclude(MatchReport::aborted(id));
            }
        }
    }

    /// Tells this server's players of a roster, of which the first `known` seats are not new.
    fn seat_players(&mut self, spec: Arc<MatchSpec>, known: usize) -> Roster {
        let mut present = BTreeMap::new();
        for (seat, occupant) in spec.seats_on(&self.me.name.clone()) {
            let Ok(session) = self.session(occupant.session()) else { continue };
            if !session.is_admitted() {
                continue;
            }
            session.stage = Stage::Playing(spec.clone(), seat);
            let event = if seat.index() < known {
                SessionEvent::MatchChanged(spec.clone())
            } else {
                present.insert(seat, session.terms.demand);
                session.view.get_or_insert_default().search = SearchView::Idle;
                SessionEvent::MatchFound(spec.clone())
            };
            self.emit(occupant.player, event);
        }
        Roster { spec, present }
    }

    /// A player has left a match, but not the server. The matchmaker may fill their place.
    pub fn give_up_seat(&mut self, id: MatchId, seat: Seat) {
        let occupant = self.matches.hosted.get(&id).and_then(|it| it.spec.seats.get(seat.index()));
        if let Some(session) = occupant.map(SeatSpec::session) {
            self.notify(Notice::LeftMatch(session, id));
        }
    }

    /// The seat that this session plays from in a match. It is the only one that it can send as.
    pub fn seat(&mut self, id: SessionId, match_id: MatchId) -> Result<Seat, Refusal> {
        match &self.session(id)?.stage {
            Stage::Playing(spec, seat) if spec.id == match_id => Ok(*seat),
            _ => Err(Refusal::no_such("match")),
        }
    }

    /// Takes a hosted match's report, and sends it to the leader until a result is stored.
    pub fn conclude(&mut self, report: MatchReport) {
        if let Some(hosted) = self.matches.hosted.get_mut(&report.id) {
            hosted.course = Course::Unreported(report);
            self.send_results();
        }
    }

    pub(super) fn send_results(&mut self) {
        let Ok(leader) = self.leader() else { return };
        for hosted in self.matches.hosted.values_mut() {
            let Course::Unreported(report) = &hosted.course else { continue };
            let report = report.clone();
            hosted.course = Course::Reporting;
            let kept = report.clone();
            let then = Then::new(|server: &mut Self, _, outcome| match outcome {
                Ok(result) => server.announce(kept.id, Some(result)),
                Err(Refusal::NotFound(_)) => server.announce(kept.id, None),
                Err(_) => {
                    let hosted = server.matches.hosted.entry(kept.id);
                    hosted.and_modify(|hosted| hosted.course = Course::Unreported(kept));
                }
            });
            self.effects.push_back(Effect::Call(Call::Conclude(leader.clone(), report, then)));
        }
    }

    /// Frees the players of a match that has its result, or that the store has never heard of.
    fn announce(&mut self, id: MatchId, result: Option<Arc<MatchResult>>) {
        let Some(Hosted { spec, .. }) = self.matches.hosted.remove(&id) else { return };
        if self.matches.ended.len() == ENDED_KEPT {
            self.matches.ended.pop_front();
        }
        self.matches.ended.push_back(id);
        let result = result.unwrap_or_else(|| MatchResult::lost(&spec).into());
        for (_, occupant) in spec.seats_on(&self.me.name.clone()) {
            let Ok(session) = self.session(occupant.session()) else { continue };
            // The leader frees players before every mirror knows, so they may be in a new match.
            if matches!(&session.stage, Stage::Playing(current, _) if current.id == id) {
                session.stage = Stage::Admitted;
            }
            self.emit(occupant.player, SessionEvent::MatchEnded(result.clone()));
        }
    }
}
