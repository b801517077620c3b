//! The end of a match, and the one result that changes ratings.

use std::sync::Arc;

use muster_game::Ending;
use muster_matching::{Participant, Standing};
use muster_types::{MatchId, PlayerId, PoolName, Time};

use super::Effect;
use super::leader::Leader;
use super::members::{Engagement, LastResult};
use crate::model::{MatchReport, MatchResult, MatchSpec, Migration, Outcome, SearchEnd};
use crate::store::{Change, MatchRecord, PoolRating, Query, Stakes};
use crate::{Refusal, Reply};

pub(super) const MAX_STATISTICS_BYTES: usize = 64 * 1024;

impl Leader {
    pub(super) fn conclude(
        &mut self,
        now: Time,
        report: MatchReport,
        reply: Reply<Arc<MatchResult>>,
    ) {
        let id = report.id;
        let fenced =
            |spec: Arc<MatchSpec>| report.mirror.is_some_and(|it| !spec.mirrors.is_live(it));
        if self.spec(id).is_some_and(fenced) || self.defer_to_backend(now, &report) {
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
    fn defer_to_backend(&mut self, now: Time, report: &MatchReport) -> bool {
        if self.undecided.contains_key(&report.id) {
            return true;
        }
        let Some(record) = self.matches.get(&report.id) else { return false };
        let (spec, timeout) = (record.spec.clone(), record.stakes.backend_result_timeout);
        if timeout.is_zero() || report.verdict.ending == Ending::Aborted {
            return false;
        }
        self.undecided.insert(spec.id, now + timeout);
        self.cancel_backfill(&spec);
        true
    }

    pub(super) fn abort_undecided(&mut self, now: Time) {
        let late: Vec<_> = self.undecided.extract_if(.., |_, until| now >= *until).collect();
        for (id, _) in late {
            tracing::warn!(r#match = %id, "the backend gave no result in time");
            self.abort(now, id);
        }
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
        self.undecided.remove(&spec.id);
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
                // The other mirrors can finish before a newcomer's server has heard of the seat.
                let has_mirror = !is_dedicated && !seat.whereabouts.displaced && !seat.backfilled;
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
        let new = PoolRating::starting_at(self.settings.initial_rating);
        let stored = |leader: &Self, player| {
            leader.profile(player).and_then(|it| it.ratings.get(pool)).copied().unwrap_or(new)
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
