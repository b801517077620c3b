//! Matches, from the claim of their rosters to the one result that changes ratings.

use std::collections::BTreeSet;
use std::sync::Arc;

use muster_game::Team;
use muster_matching::{Participant, Proposal, Rules, Standing};
use muster_types::{MatchId, PlayerId, PoolName, Time};
use rand::RngExt;

use super::Effect;
use super::leader::Leader;
use super::members::Engagement;
use crate::model::{MatchReport, MatchResult, MatchSpec, Outcome, Properties, SeatSpec};
use crate::store::{Change, PoolRating, Query};
use crate::{Refusal, Reply};

const MAX_STATISTICS_BYTES: usize = 64 * 1024;

impl Leader {
    /// Turns a proposal into a match. Its players stay on their servers, which become its mirrors.
    pub(super) fn form(&mut self, now: Time, id: MatchId, proposal: &Proposal) {
        let mode = &self.settings.modes[&proposal.mode];
        let (mut seats, mut mirrors) = (Vec::new(), BTreeSet::new());
        for (team, side) in (0..).map(Team).zip(&proposal.teams) {
            for ticket in side.tickets.iter().filter_map(|ticket| self.tickets.remove(&ticket.id)) {
                for (player, options) in ticket.players {
                    let member = &self.members[&player];
                    mirrors.insert(member.record.server.clone());
                    seats.push(SeatSpec {
                        player,
                        generation: member.record.session.generation,
                        server: member.record.server.name.clone(),
                        team,
                        ticket: ticket.id,
                        rating: member.profile.skill(mode.matching.rating_pool()).rating,
                        role: side.roles.get(&player).cloned(),
                        properties: Properties::from_client(options.properties),
                        ticket_properties: Properties::from_client(
                            ticket.search.properties.clone(),
                        ),
                    });
                }
            }
        }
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
        self.journal.write(Change::ClaimMatch(spec.clone()));
        self.launch(now, spec);
    }

    /// Tells the mirrors of a match. One that hosts it already takes no notice.
    pub(super) fn launch(&mut self, now: Time, spec: Arc<MatchSpec>) {
        spec.seats.iter().for_each(|seat| self.engage(seat.player, Engagement::Playing(spec.id)));
        spec.mirrors.iter().for_each(|mirror| self.announce(now, mirror, spec.id));
        self.matches.insert(spec.id, spec);
    }

    pub(super) fn conclude(
        &mut self,
        now: Time,
        report: MatchReport,
        reply: Reply<Arc<MatchResult>>,
    ) {
        let id = report.id;
        if let Some(spec) = self.matches.remove(&id) {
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
        for spec in self.matches.values().filter(orphaned).cloned().collect::<Vec<_>>() {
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
        let mut result = MatchResult::unrated(spec, report, self.clock.timestamp(now));
        let settings = self.settings.clone();
        let ratings = match settings.modes.get(&spec.mode) {
            Some(mode) => self.rate(&mode.matching, &mut result),
            None => Vec::new(),
        };
        tracing::info!(r#match = %spec.id, ending = ?result.verdict.ending, "match ended");
        let result = Arc::new(result);
        self.journal.write(Change::EndMatch { result: result.clone(), ratings });
        for seat in &spec.seats {
            self.engage(seat.player, Engagement::FREE);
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
        for player in &result.players {
            let skill = self.members[&player.player].profile.skill(Some(pool));
            let left = player.outcome == Outcome::Left;
            standings[player.team.index()].players.push(Participant { skill, left });
        }
        // A roster lists its seats team by team, so the new skills come in the order of the seats.
        let skills = rules.model.rate(&standings).into_iter().flatten();
        let mut changed = Vec::new();
        for (player, skill) in result.players.iter_mut().zip(skills) {
            let Ok(member) = self.member(player.player) else { continue };
            let rated = member.profile.ratings.entry(pool.clone()).or_default();
            (player.before, player.after) = (rated.skill.rating, skill.rating);
            *rated = PoolRating { skill, matches: rated.matches + 1 };
            changed.push((player.player, pool.clone(), *rated));
        }
        changed
    }
}
