//! Matches, from the claim of their rosters to the one result that changes ratings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use muster_game::Team;
use muster_matching::{Participant, Proposal, Rules, Standing};
use muster_types::{MatchId, PlayerId, PoolName, ServerName, TicketId, Time};
use rand::RngExt;

use super::Effect;
use super::backfill::vacancies;
use super::leader::Leader;
use super::members::{Engagement, LastResult};
use crate::model::{
    MatchReport, MatchResult, MatchSpec, Migration, Mirrors, Outcome, PlayerOptions, Properties,
    PropertyMap, SearchEnd, SeatSpec, Whereabouts,
};
use crate::store::{Change, MatchRecord, PoolRating, Query, Stakes};
use crate::{Refusal, Reply};

pub(super) const MAX_STATISTICS_BYTES: usize = 64 * 1024;
/// The server of a seat whose player the backend brought, and who has no session.
const NO_SERVER: &str = "none";

impl Leader {
    /// Turns a proposal into a match. Its players' servers are its first mirrors.
    pub(super) fn form(&mut self, now: Time, id: MatchId, proposal: &Proposal) {
        let mut spec = self.draw_up(id, proposal);
        let mirrors: BTreeSet<_> = spec
            .seats
            .iter()
            .map(|seat| self.members[&seat.player].record.server.clone())
            .collect();
        spec.mirrors = mirrors.into_iter().collect();
        let record = self.record_for(spec, proposal);
        self.claim_roster(now, proposal, &record);
        self.launch(now, record);
        self.place_new(id);
    }

    /// The match that a proposal would be, wherever it is to run.
    pub(super) fn draw_up(&mut self, id: MatchId, proposal: &Proposal) -> MatchSpec {
        let mode = &self.settings.modes[&proposal.mode];
        let mut seats = Vec::new();
        for (team, side) in (0..).map(Team).zip(&proposal.teams) {
            for ticket in &side.tickets {
                seats.extend(self.seats_for(ticket.id, team, &side.roles, &mode.matching));
            }
        }
        MatchSpec {
            id,
            mode: proposal.mode.clone(),
            game: mode.game.clone(),
            map: proposal.map.clone(),
            seed: self.rng.random(),
            teams: proposal.teams.len() as u16,
            seats,
            bots: proposal.teams.iter().map(|team| team.bots as u32).collect(),
            slot: mode.slot,
            length_slots: mode.slots_in(mode.match_length),
            loading_slots: mode.slots_in(mode.loading_limit),
            properties: Properties { backend: mode.properties.clone(), ..Properties::default() },
            relay: mode.relay(),
            mirrors: Mirrors::default(),
            revision: 0,
        }
    }

    pub(super) fn record_for(&self, spec: MatchSpec, proposal: &Proposal) -> MatchRecord {
        let mode = &self.settings.modes[&proposal.mode];
        MatchRecord {
            stakes: mode.stakes(),
            vacancies: mode.matching.backfill.then(|| vacancies(proposal)),
            backend_tickets: self.desk.tickets_of(&spec.seats),
            hosting: None,
            migration: Migration::default(),
            spec: spec.into(),
        }
    }

    /// Stores a new match in place of its tickets.
    pub(super) fn claim_roster(&mut self, now: Time, proposal: &Proposal, record: &MatchRecord) {
        let MatchSpec { id, mode, seats, mirrors, .. } = &*record.spec;
        let players = || Vec::from_iter(seats.iter().map(|seat| seat.player.to_string())).join(" ");
        tracing::info!(r#match = %id, %mode, mirrors = mirrors.all.len(), players = players(), "match formed");
        proposal.tickets().for_each(|ticket| _ = self.tickets.remove(&ticket.id));
        self.count_formed(now, proposal);
        self.journal.write(Change::PutMatch { record: record.clone(), first_new: 0 });
    }

    pub(super) fn seats_for(
        &self,
        id: TicketId,
        team: Team,
        roles: &BTreeMap<PlayerId, String>,
        rules: &Rules,
    ) -> Vec<SeatSpec> {
        let Some(ticket) = self.tickets.get(&id) else { return Vec::new() };
        let by_maker = |given: &PropertyMap, client: Option<&PropertyMap>| match ticket.backend {
            Some(_) => {
                Properties { backend: given.clone(), client: client.cloned().unwrap_or_default() }
            }
            None => Properties::from_client(given.clone()),
        };
        let seat = |(&player, options): (&PlayerId, &PlayerOptions)| {
            let member = self.members.get(&player).filter(|_| !self.desk.is_sessionless(player));
            let member = member.map(|member| &member.record);
            let server = member.map(|it| it.server.name.clone());
            SeatSpec {
                player,
                generation: member.map(|it| it.session.generation).unwrap_or_default(),
                server: server.unwrap_or_else(|| ServerName::from_static(NO_SERVER)),
                team,
                ticket: id,
                rating: self.rating_in(ticket, player, rules.rating_pool()),
                role: roles.get(&player).cloned(),
                properties: by_maker(&options.properties, member.map(|it| &it.options.properties)),
                ticket_properties: by_maker(&ticket.search.properties, None),
                backfilled: false,
                whereabouts: Whereabouts::default(),
            }
        };
        ticket.players.iter().map(seat).collect()
    }

    /// Tells the mirrors of a match. Each takes only what is new to it.
    pub(super) fn launch(&mut self, now: Time, record: MatchRecord) {
        let spec = &record.spec;
        spec.seats.iter().for_each(|seat| self.engage(seat.player, Engagement::Playing(spec.id)));
        self.tell_mirrors(now, spec);
        self.request_backfill(&record);
        self.matches.insert(spec.id, record);
    }

    pub(super) fn conclude(
        &mut self,
        now: Time,
        report: MatchReport,
        reply: Reply<Arc<MatchResult>>,
    ) {
        let id = report.id;
        let fenced =
            |spec: Arc<MatchSpec>| report.mirror.is_some_and(|it| !spec.mirrors.is_live(it));
        if self.spec(id).is_some_and(fenced) || self.defer_to_backend(now, id) {
            return self.journal.answer(reply, Err(Refusal::Superseded));
        }
        if let Some(record) = self.matches.remove(&id) {
            let result = self.end_match(now, &record, report);
            return self.journal.answer(reply, Ok(result));
        }
        let found = |leader: &mut Self, _, stored: Result<Option<MatchResult>, Refusal>| {
            let result = stored.and_then(|result| result.ok_or_else(|| Refusal::no_such("match")));
            leader.journal.answer(reply, result.map(Arc::new));
        };
        let query = Query::new(move |store| store.result(id), self.in_this_term(found));
        self.journal.hold(Effect::Query(query));
    }

    /// Play is over. Says whether the backend is to decide, and if so starts its time. The mirrors
    /// ask again until there is a result.
    fn defer_to_backend(&mut self, now: Time, id: MatchId) -> bool {
        let timeout = self.matches.get(&id).map(|record| record.stakes.backend_result_timeout);
        let Some(timeout) = timeout.filter(|it| !it.is_zero()) else { return false };
        self.mirroring.undecided.entry(id).or_insert(now + timeout);
        true
    }

    /// Ends a match that nobody is left to report.
    pub(super) fn abort(&mut self, now: Time, id: MatchId) {
        if let Some(record) = self.matches.remove(&id) {
            self.end_match(now, &record, MatchReport::aborted(id));
        }
    }

    pub(super) fn end_match(
        &mut self,
        now: Time,
        record: &MatchRecord,
        mut report: MatchReport,
    ) -> Arc<MatchResult> {
        let (spec, migration) = (&*record.spec, record.migration);
        let ranks = report.verdict.ranks.len();
        if ranks != 0 && ranks != usize::from(spec.teams) {
            tracing::error!(r#match = %spec.id, "the game's verdict does not rank each team");
            report = MatchReport::aborted(spec.id);
        }
        if report.statistics.len() > MAX_STATISTICS_BYTES {
            tracing::error!(r#match = %spec.id, "the game's statistics are too large to keep");
            report.statistics.clear();
        }
        self.roll_call.strike(spec.id);
        self.mirroring.undecided.remove(&spec.id);
        self.cancel_backfill(spec);
        self.tell_mirrors(now, spec);
        let (took_part, delay_after) = (report.seats, report.delay);
        let mut result = MatchResult::unrated(spec, report, self.clock.timestamp(now));
        let delay_before = if migration.moved == 0 { delay_after } else { migration.delay_before };
        result.migration = Migration { delay_before, delay_after, ..migration };
        let ratings = self.rate(&record.stakes, &mut result);
        tracing::info!(r#match = %spec.id, ending = ?result.verdict.ending, "match ended");
        let result = Arc::new(result);
        self.journal.write(Change::EndMatch { result: result.clone(), ratings });
        let is_dedicated = self.dedicated.contains_key(&spec.id);
        for (index, seat) in spec.seats.iter().enumerate() {
            let in_session = !self.desk.is_sessionless(seat.player);
            // These may never hear of the result: a match can be aborted before their mirror has it.
            let end = if is_dedicated {
                Some(SearchEnd::MatchEnded)
            } else {
                (index >= took_part).then_some(SearchEnd::Interrupted)
            };
            let last_search = end.map(|end| (seat.ticket, end));
            self.engage(seat.player, Engagement::Free { last_search });
            if let Some(member) = self.members.get_mut(&seat.player).filter(|_| in_session) {
                let has_mirror = !is_dedicated && !seat.whereabouts.displaced;
                let told_to = has_mirror.then_some(seat.generation);
                member.last_result =
                    Some(LastResult { result: result.clone(), ended: now, told_to });
            }
            self.dismiss_if_departed(seat.player);
        }
        result
    }

    /// Changes the players' ratings, here and in the result, and gives the new ones.
    fn rate(
        &mut self,
        stakes: &Stakes,
        result: &mut MatchResult,
    ) -> Vec<(PlayerId, PoolName, PoolRating)> {
        let (Some(pool), ranks @ [_, _, ..]) = (&stakes.pool, &result.verdict.ranks[..]) else {
            return Vec::new();
        };
        let mut standings: Vec<_> =
            ranks.iter().map(|&rank| Standing { rank, players: Vec::new() }).collect();
        let mut rated: Vec<_> =
            result.players.iter_mut().filter(|it| it.outcome.counts()).collect();
        // The new skills come team by team.
        rated.sort_by_key(|player| player.team);
        let stored = |leader: &Self, player| {
            leader.profile(player).and_then(|it| it.ratings.get(pool)).copied().unwrap_or_default()
        };
        for player in &rated {
            let skill = stored(self, player.player).skill;
            let left = player.outcome == Outcome::Left;
            standings[player.team.index()].players.push(Participant { skill, left });
        }
        let skills = stakes.model.rate(&standings).into_iter().flatten();
        let mut changed = Vec::new();
        for (player, skill) in rated.into_iter().zip(skills) {
            let before = stored(self, player.player);
            let after = PoolRating { skill, matches: before.matches.saturating_add(1) };
            (player.before, player.after) = (before.skill.rating, skill.rating);
            self.amend(player.player, |profile| _ = profile.ratings.insert(pool.clone(), after));
            changed.push((player.player, pool.clone(), after));
        }
        changed
    }
}
