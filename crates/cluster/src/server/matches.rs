//! The matches on this server, from the leader's word until their results are stored.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use muster_game::Seat;
use muster_types::{Demand, MatchId, Time};

use super::session::Stage;
use super::{Effect, GameServer, SessionEvent};
use crate::calls::Call;
use crate::hosted::HostedMatch;
use crate::model::{MatchReport, MatchResult, MatchSpec, SessionId};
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
    /// Set from the end of play until the report is on its way, and again if that fails.
    unsent: Option<MatchReport>,
}

impl GameServer {
    pub(super) fn host(&mut self, now: Time, spec: Arc<MatchSpec>) {
        let id = spec.id;
        if self.matches.hosted.contains_key(&id) || self.matches.ended.contains(&id) {
            return;
        }
        self.matches.hosted.insert(id, Hosted { spec: spec.clone(), unsent: None });
        let present = self.seat_players(&spec);
        let players: Vec<_> = present.keys().map(|seat| spec.seats[seat.index()].player).collect();
        match HostedMatch::new(now, &spec, &self.me, &present, &self.games, self.settings.play) {
            Ok(hosted) => self.effects.push_back(Effect::Host(hosted.into())),
            Err(cause) => {
                tracing::error!(r#match = %id, %cause, "cannot host a match");
                self.conclude(MatchReport::aborted(id));
            }
        }
        for player in players {
            self.emit(player, SessionEvent::MatchFound(spec.clone()));
        }
    }

    /// Gives the demand of each of the match's players who is still here.
    fn seat_players(&mut self, spec: &Arc<MatchSpec>) -> BTreeMap<Seat, Demand> {
        let mut present = BTreeMap::new();
        for (seat, occupant) in spec.seats_on(&self.me.name.clone()) {
            if let Ok(session) = self.session(occupant.session())
                && session.is_admitted()
            {
                session.stage = Stage::Playing(spec.clone(), seat);
                present.insert(seat, session.terms.demand);
            }
        }
        present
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
            hosted.unsent = Some(report);
            self.send_results();
        }
    }

    pub(super) fn send_results(&mut self) {
        let Ok(leader) = self.leader() else { return };
        for report in self.matches.hosted.values_mut().filter_map(|hosted| hosted.unsent.take()) {
            let kept = report.clone();
            let then = Then::new(|server: &mut Self, _, outcome| match outcome {
                Ok(result) => server.announce(kept.id, Some(result)),
                Err(Refusal::NotFound(_)) => server.announce(kept.id, None),
                Err(_) => {
                    let hosted = server.matches.hosted.entry(kept.id);
                    hosted.and_modify(|hosted| hosted.unsent = Some(kept));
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
