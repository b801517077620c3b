//! Those who come to a running match by a code, a room or the backend's word: to play, or to watch.

use muster_game::Team;
use muster_messages::v1;
use muster_model::wire::public_match;
use muster_model::{Address, CommandOutcome, Refusal, Reply, Search};
use muster_records::MatchRecord;
use muster_types::{MatchId, PlayerId, Time};

use super::state::Leader;
use crate::backend::PlayerRef;
use crate::lookups::IfNew;
use crate::matches::free_places;
use crate::players::Engagement;

impl Leader {
    pub(super) fn running(&self, id: MatchId) -> Result<&MatchRecord, Refusal> {
        self.matches.get(id).ok_or_else(|| Refusal::no_such("running match"))
    }

    pub(super) fn share_match(
        &mut self,
        player: PlayerId,
        is_for_spectators: bool,
    ) -> Result<CommandOutcome, Refusal> {
        let Engagement::Playing(id) = self.players.session_engagement(player) else {
            return Err(Refusal::NotFound("the player is in no match".into()));
        };
        let record = self.running(id)?;
        let team = if is_for_spectators {
            require_spectators(record).map(|()| None)?
        } else {
            require_drop_in(record)?;
            record.spec.seats.iter().find(|seat| seat.player == player).map(|seat| seat.team)
        };
        let code = self.matches.share_code(id, team, &mut self.rng);
        Ok(CommandOutcome::response(&v1::ShareMatchResponse { code }))
    }

    pub(super) fn join_match(
        &mut self,
        now: Time,
        player: PlayerId,
        code: &str,
    ) -> Result<(), Refusal> {
        // Nobody learns that they are blocked or barred: the code just does not work.
        let is_welcome = |(record, _): &(&MatchRecord, _)| {
            !self.is_blocked_by(record.spec.seats.iter().map(|seat| seat.player), player)
                && self
                    .rooms
                    .playing(record.spec.id)
                    .is_none_or(|room| !room.barred.contains(&player))
        };
        let (record, team) = self
            .matches
            .with_code(code)
            .filter(is_welcome)
            .ok_or_else(|| Refusal::no_such("code"))?;
        match team {
            Some(team) => self.drop_in(now, player, record.spec.id, team),
            None => self.start_watching(player, record.spec.id),
        }
    }

    /// Seats a friend in this team if it has a place, and else in another.
    pub(super) fn drop_in(
        &mut self,
        now: Time,
        player: PlayerId,
        id: MatchId,
        wanted: Team,
    ) -> Result<(), Refusal> {
        let record = self.running(id)?;
        let own = record.spec.seats.iter().find(|seat| seat.player == player);
        // This is a retry.
        if own.is_some_and(|seat| record.departure(seat).is_none()) {
            return Ok(());
        }
        require_drop_in(record)?;
        self.require_available(player)?;
        let mode = self.settings.modes.get(&record.spec.mode);
        let is_open = mode.is_some_and(|mode| self.matches.takes_newcomers(record, mode));
        let mut teams = [wanted].into_iter().chain((0..record.spec.teams).map(Team));
        let team = teams.find(|&team| is_open && free_places(record, team) > 0);
        let team = team.ok_or_else(|| Refusal::no_place("the match"))?;
        let attributes =
            record.vacancies.as_ref().map(|own| own.attributes.clone()).unwrap_or_default();
        let search =
            Search { modes: vec![record.spec.mode.clone()], attributes, ..Search::default() };
        let ticket = self.arrange(now, player, team, search);
        self.seat_newcomers(now, id, ticket);
        Ok(())
    }

    pub(super) fn start_watching(&mut self, player: PlayerId, id: MatchId) -> Result<(), Refusal> {
        let record = self.running(id)?;
        require_spectators(record)?;
        if self.players.engagement(player).is_in_match() {
            return Err(Refusal::in_match(player));
        }
        if self.players.watched_by(player) != Some(id) {
            if self.players.spectators_of(id).len() >= record.terms.spectators {
                return Err(Refusal::no_place("the audience"));
            }
            self.players.watch(player, Some(id));
        }
        Ok(())
    }

    /// Gives the token for a dedicated match, whose spectator needs no session.
    pub(crate) fn add_spectator(
        &mut self,
        id: MatchId,
        named: PlayerRef,
        reply: Reply<Option<String>>,
    ) {
        self.look_up(
            vec![(named.clone(), IfNew::Skip)],
            reply,
            move |leader, now, found, reply| {
                let outcome = found.get(&named).and_then(|(player, profile)| {
                    let record = leader.running(id)?;
                    require_spectators(record)?;
                    let token =
                        leader.spectator_token(now, record, *player, profile.studio_id.clone());
                    let is_known = leader.players.session(*player).is_some();
                    match token {
                        Some(_)
                            if !is_known && !leader.players.engagement(*player).is_in_match() => {}
                        _ if leader.reach_session(now, *player, profile) => {
                            leader.start_watching(*player, id)?
                        }
                        _ => return Err(Refusal::not_connected()),
                    }
                    Ok(token)
                });
                leader.answer(reply, outcome);
            },
        );
    }

    /// Gives what a spectator is shown, and the mirrors that their server can ask.
    pub(super) fn watching_view(
        &self,
        now: Time,
        player: PlayerId,
    ) -> Option<(Box<v1::Watching>, Vec<Address>)> {
        let record = self.matches.get(self.players.watched_by(player)?)?;
        let token = self.spectator_token(now, record, player, self.players.studio_id(player));
        let watching = v1::Watching {
            r#match: Some(public_match(&record.spec)),
            address: record
                .hosting
                .dedicated()
                .and_then(|server| server.address.clone())
                .unwrap_or_default(),
            token: token.unwrap_or_default(),
        };
        Some((
            watching.into(),
            record.spec.mirrors.live().map(|(_, peer)| peer.address.clone()).collect(),
        ))
    }
}

fn require_spectators(record: &MatchRecord) -> Result<(), Refusal> {
    record.spec.relay.spectator_delay.map(drop).ok_or_else(|| Refusal::needs_key("spectators"))
}

fn require_drop_in(record: &MatchRecord) -> Result<(), Refusal> {
    if record.terms.pool.is_some() {
        return Err(Refusal::NotInThisMode("no friend can join a rated match".into()));
    }
    record.vacancies.as_ref().map(drop).ok_or_else(|| Refusal::needs_key("matching.backfill"))
}
