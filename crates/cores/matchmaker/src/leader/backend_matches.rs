//! What the backend and dedicated servers see of matches, and what they say of them.

use std::time::Duration;

use muster_model::wire::{invalid, millis};
use muster_model::{
    Assignment, DedicatedServer, MatchSpec, PropertyMap, Refusal, Reply, SearchView,
};
use muster_records::MatchRecord;
use muster_records::judging::Scoresheet;
use muster_types::{MatchId, PlayerId, Time};

use super::corrections::Stored;
use super::results::End;
use super::state::Leader;
use crate::backend::{Access, MatchState, MatchView, PlayerRef, Report, ResultView};
use crate::keys::{JoinClaims, Place, UnsignedToken};

const ISSUER: &str = "muster";

impl Leader {
    pub(crate) fn authorize(&self, access: &Access, id: MatchId) -> Result<(), Refusal> {
        match access {
            Access::Credential(claimed) if !self.keys.is_credential(id, claimed) => {
                Err(Refusal::InvalidToken)
            }
            _ => Ok(()),
        }
    }

    /// A server can be quicker to call than its allocator is to answer.
    fn require_allocated(&self, id: MatchId) -> Result<(), Refusal> {
        match self.allocations.record(id) {
            Some(_) => Err(Refusal::unavailable("the match's allocation is not answered yet")),
            None => Ok(()),
        }
    }

    fn dedicated(&self, id: MatchId) -> Result<(&MatchSpec, &DedicatedServer), Refusal> {
        self.require_allocated(id)?;
        let record = self.running(id)?;
        Ok((&record.spec, dedicated_server(record)?))
    }

    pub(super) fn match_view(&self, record: &MatchRecord) -> MatchView {
        MatchView::new(record, |player| self.players.studio_id(player))
    }

    pub(crate) fn get_match(&mut self, id: MatchId, reply: Reply<MatchState>) {
        let Some(record) = self.matches.get(id).or_else(|| self.allocations.record(id)) else {
            return self.with_stored(id, |leader, stored| {
                leader.answer(reply, stored.map(|stored| MatchState::Ended(stored.into())));
            });
        };
        let credential =
            record.hosting.dedicated().map(|server| self.keys.of(server).credential(id));
        let state = MatchState::Running { view: self.match_view(record), credential };
        self.answer(reply, Ok(state));
    }

    pub(crate) fn renew_lease(
        &mut self,
        now: Time,
        id: MatchId,
    ) -> Result<(Duration, MatchView), Refusal> {
        let are_tokens_due = self.matches.renew_lease(now, id);
        let record = self.matches.get(id).or_else(|| self.allocations.record(id));
        let record = record.ok_or_else(|| Refusal::no_such("running match"))?;
        if are_tokens_due {
            record.spec.seats.iter().for_each(|seat| self.players.refresh_view(seat.player));
            self.players.refresh_spectators(id);
        }
        Ok((dedicated_server(record)?.lease, self.match_view(record)))
    }

    pub(crate) fn report_leaver(
        &mut self,
        now: Time,
        id: MatchId,
        named: &PlayerRef,
    ) -> Result<(), Refusal> {
        let mut players = self.dedicated(id)?.0.seats.iter().map(|seat| seat.player);
        let leaver = players.find(|&own| named.names(own, self.players.studio_id(own).as_ref()));
        self.leave_match(now, id, leaver.ok_or_else(|| named.has_no_seat())?);
        Ok(())
    }

    pub(crate) fn set_backfill(
        &mut self,
        now: Time,
        id: MatchId,
        is_wanted: bool,
    ) -> Result<usize, Refusal> {
        self.dedicated(id)?;
        let timestamp = self.clock.timestamp(now);
        self.change_matches(now, |matches| matches.set_backfill(timestamp, id, is_wanted))
    }

    pub(crate) fn set_properties(
        &mut self,
        id: MatchId,
        changes: &PropertyMap,
    ) -> Result<(), Refusal> {
        self.require_allocated(id)?;
        let spec = self.running(id)?.spec.clone();
        let properties =
            spec.properties.backend.with(changes).map_err(|cause| invalid("properties", cause))?;
        self.matches.set_properties(id, properties);
        spec.seats.iter().for_each(|seat| self.players.refresh_view(seat.player));
        Ok(())
    }

    pub(crate) fn report_result(&mut self, now: Time, report: Report, reply: Reply<ResultView>) {
        let id = report.id;
        if let Err(refusal) = self.require_allocated(id) {
            return self.answer(reply, Err(refusal));
        }
        let Some(record) = self.matches.get(id) else {
            return self.with_stored(id, |leader, stored| {
                let outcome = stored.and_then(|stored| leader.report_late(stored, report));
                leader.answer(reply, outcome);
            });
        };
        let players: Vec<_> = record.spec.seats.iter().map(|seat| seat.player).collect();
        let studio_ids: Vec<_> = players.iter().map(|&own| self.players.studio_id(own)).collect();
        let sheet = Scoresheet::new(record, self.clock.timestamp(now));
        let outcome = report.resolve(&sheet, &players, &studio_ids).and_then(|report| {
            let result = self.end_match(now, id, End::Reported(report.into()));
            Ok(ResultView { result: result.ok_or_else(|| Refusal::no_such("match"))?, studio_ids })
        });
        self.answer(reply, outcome);
    }

    fn report_late(&mut self, mut stored: Stored, report: Report) -> Result<ResultView, Refusal> {
        if let Some(sheet) = stored.awaits_report() {
            let players: Vec<_> = stored.result.players.iter().map(|seat| seat.player).collect();
            let report = report.resolve(sheet, &players, &stored.studio_ids())?;
            self.take_late_report(&mut stored, report);
        }
        Ok(stored.into())
    }

    /// A player has a token while they are in a dedicated match, and have not left it.
    pub(super) fn join_token(
        &self,
        now: Time,
        id: MatchId,
        player: PlayerId,
    ) -> Option<UnsignedToken> {
        let (spec, server) =
            self.dedicated(id).ok().filter(|(_, own)| !own.left.contains(&player))?;
        let seat = spec.seats.iter().position(|seat| seat.player == player)?;
        let place = Place::Player { seat, team: spec.seats[seat].team.0 };
        Some(self.token(
            now,
            server,
            id.to_string(),
            (player, self.players.studio_id(player)),
            place,
        ))
    }

    /// Its audience is not the match's id, so a server that knows nothing of spectators refuses it.
    pub(super) fn spectator_token(
        &self,
        now: Time,
        record: &MatchRecord,
        player: PlayerId,
        studio_id: Option<String>,
    ) -> Option<String> {
        let (spec, server) = (&record.spec, record.hosting.dedicated()?);
        let place = Place::Spectator { delay_ms: millis(spec.slot * spec.relay.spectator_delay?) };
        let audience = format!("{}/spectators", spec.id);
        Some(self.token(now, server, audience, (player, studio_id), place).sign())
    }

    fn token(
        &self,
        now: Time,
        server: &DedicatedServer,
        aud: String,
        (player, studio_id): (PlayerId, Option<String>),
        place: Place,
    ) -> UnsignedToken {
        let exp = self.clock.timestamp(now + server.token_lifetime).0 / 1000;
        let claims =
            JoinClaims { iss: ISSUER, aud, sub: player.to_string(), exp, studio_id, place };
        self.keys.of(server).join_token(&claims)
    }

    /// Gives what a session is shown of its player's match, if that is a dedicated one.
    pub(super) fn assignment_view(
        &self,
        now: Time,
        id: MatchId,
        player: PlayerId,
    ) -> Option<SearchView> {
        let MatchRecord { spec, hosting, .. } = self.matches.get(id)?;
        Some(SearchView::Assigned(Box::new(Assignment {
            address: hosting.dedicated()?.address.clone(),
            ticket: spec.seats.iter().find(|seat| seat.player == player)?.ticket,
            spec: spec.clone(),
            join_token: self.join_token(now, id, player).map(UnsignedToken::sign),
        })))
    }
}

fn dedicated_server(record: &MatchRecord) -> Result<&DedicatedServer, Refusal> {
    let cause = "match_id: this match runs on Muster's game servers, which see to that";
    record.hosting.dedicated().ok_or_else(|| Refusal::Invalid(cause.into()))
}
