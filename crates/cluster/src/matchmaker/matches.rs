//! Matches, from the claim of their rosters to the one result that changes ratings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use muster_game::Team;
use muster_matching::{Participant, Proposal, Rules, Standing};
use muster_types::{MatchId, PlayerId, PoolName, TicketId, Time};
use rand::RngExt;

use super::Effect;
use super::backfill::vacancies;
use super::leader::Leader;
use super::members::{Engagement, Member};
use crate::model::{
    MatchReport, MatchResult, MatchSpec, Outcome, PlayerOptions, Properties, SearchEnd, SeatSpec,
};
use crate::store::{Change, MatchRecord, PoolRating, Query, TicketRecord};
use crate::{Refusal, Reply};

const MAX_STATISTICS_BYTES: usize = 64 * 1024;

impl Leader {
    /// Turns a proposal into a match. Its players stay on their servers, which become its mirrors.
    pub(super) fn form(&mut self, now: Time, id: MatchId, proposal: &Proposal) {
        let settings = self.settings.clone();
        let mode = &settings.modes[&proposal.mode];
        let mut seats = Vec::new();
        for (team, side) in (0..).map(Team).zip(&proposal.teams) {
            for ticket in &side.tickets {
                seats.extend(self.take_seats(ticket.id, team, &side.roles, &mode.matching));
            }
        }
        let mirrors: BTreeSet<_> =
            seats.iter().map(|seat| self.members[&seat.player].record.server.clone()).collect();
        let spec = Arc::new(MatchSpec {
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
            mirrors: mirrors.into_iter().collect(),
        });
        tracing::info!(r#match = %id, mode = %spec.mode, mirrors = spec.mirrors.len(), "match formed");
        let record =
            MatchRecord { spec, vacancies: mode.matching.backfill.then(|| vacancies(proposal)) };
        self.journal.write(Change::PutMatch { record: record.clone(), first_new: 0 });
        self.launch(now, record);
    }

    /// Turns a ticket into the seats of its players.
    pub(super) fn take_seats(
        &mut self,
        id: TicketId,
        team: Team,
        roles: &BTreeMap<PlayerId, String>,
        rules: &Rules,
    ) -> Vec<SeatSpec> {
        let Some(TicketRecord { players, search, .. }) = self.tickets.remove(&id) else {
            return Vec::new();
        };
        let seat = |(player, options): (PlayerId, PlayerOptions)| {
            let Member { record, profile, .. } = &self.members[&player];
            SeatSpec {
                player,
                generation: record.session.generation,
                server: record.server.name.clone(),
                team,
                ticket: id,
                rating: profile.skill(rules.rating_pool()).rating,
                role: roles.get(&player).cloned(),
                properties: Properties::from_client(options.properties),
                ticket_properties: Properties::from_client(search.properties.clone()),
                backfilled: false,
            }
        };
        players.into_iter().map(seat).collect()
    }

    /// Tells the mirrors of a match. Each takes only what is new to it.
    pub(super) fn launch(&mut self, now: Time, record: MatchRecord) {
        let spec = &record.spec;
        spec.seats.iter().for_each(|seat| self.engage(seat.player, Engagement::Playing(spec.id)));
        spec.mirrors.iter().for_each(|mirror| self.announce(now, mirror, spec.id));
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
        if let Some(MatchRecord { spec, .. }) = self.matches.remove(&id) {
            let result = self.end_match(now, &spec, report);
            return self.journal.answer(reply, Ok(result));
        }
        let found = |leader: &mut Self, _, stored: Result<Option<MatchResult>, Refusal>| {
            let result = stored.and_then(|result| result.ok_or_else(|| Refusal::no_such("match")));
            leader.journal.answer(reply, result.map(Arc::new));
        };
        let query = Query::new(move |store| store.result(id), self.in_this_term(found));
        self.journal.hold(Effect::Query(query));
    }

    /// Aborts the matches that have no mirror left to report them.
    pub(super) fn abort_orphans(&mut self, now: Time) {
        let orphaned = |spec: &&Arc<MatchSpec>| spec.mirrors.iter().all(|peer| self.is_lost(peer));
        for spec in
            self.matches.values().map(|it| &it.spec).filter(orphaned).cloned().collect::<Vec<_>>()
        {
            self.matches.remove(&spec.id);
            self.end_match(now, &spec, MatchReport::aborted(spec.id));
        }
    }

    fn end_match(
        &mut self,
        now: Time,
        spec: &MatchSpec,
        mut report: MatchReport,
    ) -> Arc<MatchResult> {
        let ranks = report.verdict.ranks.len();
        if ranks != 0 && ranks != spec.teams.into() {
            tracing::error!(r#match = %spec.id, "the game's verdict does not rank each team");
            report = MatchReport::aborted(spec.id);
        }
        if report.statistics.len() > MAX_STATISTICS_BYTES {
            tracing::error!(r#match = %spec.id, "the game's statistics are too large to keep");
            report.statistics.clear();
        }
        self.cancel_backfill(spec);
        let took_part = report.seats;
        let mut result = MatchResult::unrated(spec, report, self.clock.timestamp(now));
        let settings = self.settings.clone();
        let ratings = match settings.modes.get(&spec.mode) {
            Some(mode) => self.rate(&mode.matching, &mut result),
            None => Vec::new(),
        };
        tracing::info!(r#match = %spec.id, ending = ?result.verdict.ending, "match ended");
        let result = Arc::new(result);
        self.journal.write(Change::EndMatch { result: result.clone(), ratings });
        for (index, seat) in spec.seats.iter().enumerate() {
            // These may never hear of the result: a match can be aborted before their mirror has it.
            let moved_on = self
                .members
                .get(&seat.player)
                .is_some_and(|it| it.record.session != seat.session());
            let last_search =
                (index >= took_part || moved_on).then_some((seat.ticket, SearchEnd::Interrupted));
            self.engage(seat.player, Engagement::Free { last_search });
            self.dismiss_if_departed(seat.player);
        }
        result
    }

    /// Changes the players' ratings, in the members and in the result, and gives the new ones.
    fn rate(
        &mut self,
        rules: &Rules,
        result: &mut MatchResult,
    ) -> Vec<(PlayerId, PoolName, PoolRating)> {
        let (Some(pool), ranks @ [_, _, ..]) = (rules.rating_pool(), &result.verdict.ranks[..])
        else {
            return Vec::new();
        };
        let mut standings: Vec<_> =
            ranks.iter().map(|&rank| Standing { rank, players: Vec::new() }).collect();
        let mut rated: Vec<_> =
            result.players.iter_mut().filter(|it| it.outcome != Outcome::Void).collect();
        // The new skills come team by team.
        rated.sort_by_key(|player| player.team);
        for player in &rated {
            let skill = self.members[&player.player].profile.skill(Some(pool));
            let left = player.outcome == Outcome::Left;
            standings[player.team.index()].players.push(Participant { skill, left });
        }
        let skills = rules.model.rate(&standings).into_iter().flatten();
        let mut changed = Vec::new();
        for (player, skill) in rated.into_iter().zip(skills) {
            let Ok(member) = self.member(player.player) else { continue };
            let rated = member.profile.ratings.entry(pool.clone()).or_default();
            (player.before, player.after) = (rated.skill.rating, skill.rating);
            *rated = PoolRating { skill, matches: rated.matches + 1 };
            changed.push((player.player, pool.clone(), *rated));
        }
        changed
    }
}
