//! The end of a match, and the one result that changes ratings.

use std::cell::LazyCell;
use std::sync::Arc;

use muster_game::{Ending, Seat};
use muster_model::{
    Hosting, MatchReport, MatchResult, Migration, Outcome, Refusal, Reply, SearchEnd,
};
use muster_records::judging::Scoresheet;
use muster_records::{Change, MatchDetails, MatchRecord, reports_in};
use muster_types::{MatchId, Time};

use super::rematches;
use super::state::Leader;
use crate::backend::MAX_STATISTICS_BYTES;
use crate::players::{Engagement, LastResult};

/// Why a match ends.
pub(super) enum End {
    Reported(Box<MatchReport>),
    /// One of its servers may have played on, so its report can still correct the abort.
    ServersLost,
}

impl Leader {
    pub(crate) fn conclude(
        &mut self,
        now: Time,
        mut report: MatchReport,
        reply: Reply<Arc<MatchResult>>,
    ) {
        let id = report.id;
        if report.statistics.len() > MAX_STATISTICS_BYTES {
            tracing::error!(r#match = %id, "the game's statistics are too large to keep");
            report.statistics.clear();
        }
        let Some(record) = self.matches.get(id) else {
            return self.with_stored(id, move |leader, stored| {
                let outcome = stored.map(|mut stored| {
                    let counts = |sheet: &Scoresheet| sheet.terms.backend_result_timeout.is_zero();
                    if stored.awaits_report().is_some_and(counts) {
                        leader.take_late_report(&mut stored, report);
                    }
                    stored.result.into()
                });
                leader.answer(reply, outcome);
            });
        };
        let is_fenced = report.mirror.is_some_and(|mirror| !record.spec.mirrors.is_live(mirror));
        let timeout = record.terms.backend_result_timeout;
        // While the backend decides, the mirrors ask again until there is a result.
        let result = if is_fenced || self.matches.is_undecided(id) {
            None
        } else if timeout.is_zero() || report.verdict.ending == Ending::Aborted {
            self.end_match(now, id, End::Reported(report.into()))
        } else {
            let record = self.change_matches(now, |matches| {
                matches.await_backend(id, now + timeout, report.into())
            });
            record.into_iter().for_each(|record| self.journal.write(Change::EndPlay(record)));
            None
        };
        self.answer(reply, result.ok_or(Refusal::Superseded));
    }

    /// Ends the matches that nobody is left to report.
    pub(super) fn abort_overdue(&mut self, now: Time) {
        for id in self.matches.expired_leases(now) {
            tracing::warn!(r#match = %id, "a dedicated match's lease has run out");
            self.end_match(now, id, End::ServersLost);
        }
        for id in self.matches.undecided_for_too_long(now) {
            tracing::warn!(r#match = %id, "the backend gave no result in time");
            self.end_match(now, id, End::Reported(MatchReport::aborted(id).into()));
        }
    }

    /// Returns `None` if the match is not running.
    pub(super) fn end_match(
        &mut self,
        now: Time,
        id: MatchId,
        end: End,
    ) -> Option<Arc<MatchResult>> {
        let record = self.matches.remove(id)?;
        self.tickets.set_backfill(&record.spec, Vec::new());
        self.tell_mirrors(now, &record.spec);
        let (report, awaits_report) = match end {
            End::Reported(report) => (*report, false),
            End::ServersLost => (MatchReport::aborted(id), true),
        };
        let result = self.store_result(now, &record, &report, awaits_report);
        self.free_players(now, &record, &result, report.seats);
        Some(result)
    }

    fn store_result(
        &mut self,
        now: Time,
        record: &MatchRecord,
        report: &MatchReport,
        awaits_report: bool,
    ) -> Arc<MatchResult> {
        let MatchRecord { spec, migration, terms, .. } = record;
        let mut result = MatchResult::aborted(spec);
        result.ended_at = self.clock.timestamp(now);
        result.statistics = report.statistics.clone();
        let delay_before = if migration.moved == 0 { report.delay } else { migration.delay_before };
        result.migration = Migration { delay_before, delay_after: report.delay, ..*migration };
        let mut sheet = Scoresheet::new(record, result.ended_at);
        if !awaits_report {
            result.verdict = sheet.judge(report);
        }
        tracing::info!(r#match = %spec.id, ending = ?result.verdict.ending, "match ended");

        let present = spec
            .seats
            .iter()
            .map(|seat| self.present_rating(&sheet, self.players.profile(seat.player)));
        let ratings = self.rate(now, &sheet, present.collect(), &mut result);
        for (seat, occupant) in Seat::all().zip(&result.players) {
            if sheet.is_no_show(seat) && occupant.outcome == Outcome::Left {
                self.penalize(now, &spec.mode, occupant.player, terms.dodge_penalty);
            }
        }
        let is_open_dispute = result.verdict.ending == Ending::Disputed && sheet.can_be_settled();
        let sheet = (awaits_report || is_open_dispute).then(|| sheet.into());
        let result = Arc::new(result);
        let details = MatchDetails::of(record, &reports_in(report)).into();
        self.journal.write(Change::EndMatch { result: result.clone(), details, ratings, sheet });
        if is_open_dispute {
            self.review_disputes(spec.seats.iter().map(|seat| seat.player).collect());
        }
        result
    }

    /// `took_part` is how many of the seats the match's servers knew of.
    fn free_players(
        &mut self,
        now: Time,
        record: &MatchRecord,
        result: &Arc<MatchResult>,
        took_part: usize,
    ) {
        let MatchRecord { spec, hosting, .. } = record;
        let room = self.release_room(spec.id);
        for spectator in self.players.spectators_of(spec.id) {
            self.players.watch(spectator, None);
            self.players.keep_result(spectator, LastResult::new(result.clone(), now, None, None));
        }
        let played = LazyCell::new(|| Arc::new(rematches::played(record, room)));
        for (index, seat) in spec.seats.iter().enumerate() {
            let in_session = !self.players.is_backend_only(seat.player);
            let is_stranded = record.stranded.contains(&(index as u16))
                && spec.mirrors.live_named(&seat.server).is_none();
            let (end, has_mirror) = match hosting {
                Hosting::Dedicated(_) => (Some(SearchEnd::MatchEnded), false),
                Hosting::Mirrored => (
                    // A match can be aborted, or go on without a player's mirror, before that has heard of it.
                    (index >= took_part || is_stranded).then_some(SearchEnd::Interrupted),
                    // The other mirrors can finish before a newcomer's server has heard of the seat.
                    !seat.whereabouts.displaced && !seat.backfilled,
                ),
            };
            let last_search = end.map(|end| (seat.ticket, end));
            self.engage(seat.player, Engagement::Free { last_search });
            if in_session && self.players.session(seat.player).is_some() {
                let told_to = has_mirror.then_some(seat.generation);
                let last = LastResult::new(result.clone(), now, told_to, Some(Arc::clone(&played)));
                self.players.keep_result(seat.player, last);
            }
            self.players.drop_ended_session(seat.player);
        }
    }
}
