//! Showing matches to the backend, and ending them on its word.

use muster_game::{Ending, Seat};
use muster_types::{MatchId, PlayerId, Time};

use super::views::departure;
use super::{Access, MatchState, MatchView, PlayerRef, Report, ResultView};
use crate::matchmaker::Effect;
use crate::matchmaker::leader::Leader;
use crate::matchmaker::results::MAX_STATISTICS_BYTES;
use crate::model::{Departure, MatchReport, MatchSpec};
use crate::store::{MatchRecord, Query, Store};
use crate::{Refusal, Reply};

impl Leader {
    /// A stored match without a result, wherever it runs.
    pub(super) fn running(&self, id: MatchId) -> Option<&MatchRecord> {
        self.matches.get(&id).or_else(|| Some(&self.dedicated.get(&id)?.record))
    }

    pub(in crate::matchmaker) fn studio_id(&self, player: PlayerId) -> Option<String> {
        self.profile(player)?.studio_id.clone()
    }

    pub(in crate::matchmaker) fn match_view(&self, record: &MatchRecord) -> MatchView {
        MatchView::new(record, |player| self.studio_id(player))
    }

    pub(super) fn is_named(&self, player: PlayerId, name: &PlayerRef) -> bool {
        match name {
            PlayerRef::Id(id) => *id == player,
            PlayerRef::Studio(subject) => {
                self.profile(player).is_some_and(|it| it.studio_id.as_ref() == Some(subject))
            }
        }
    }

    pub(in crate::matchmaker) fn seat_named(
        &self,
        spec: &MatchSpec,
        name: &PlayerRef,
    ) -> Result<Seat, Refusal> {
        let seat = Seat::all().zip(&spec.seats).find(|(_, it)| self.is_named(it.player, name));
        let stranger = || Refusal::Invalid(format!("player {name} has no seat in this match"));
        seat.map(|(seat, _)| seat).ok_or_else(stranger)
    }

    pub(super) fn get_match(&mut self, access: &Access, id: MatchId, reply: Reply<MatchState>) {
        if let Err(refusal) = self.authorize(access, id) {
            return self.journal.answer(reply, Err(refusal));
        }
        let Some(record) = self.running(id).or_else(|| self.allocations.record(id)) else {
            return self.read_result(id, reply, MatchState::Ended);
        };
        let credential = record.hosting.as_ref().map(|it| self.keys.of(it).credential(id));
        let state = MatchState::Running { view: self.match_view(record), credential };
        self.journal.answer(reply, Ok(state));
    }

    pub(super) fn report_result(
        &mut self,
        now: Time,
        access: &Access,
        report: Report,
        reply: Reply<ResultView>,
    ) {
        let id = report.id;
        if let Err(refusal) = self.authorize(access, id).and_then(|()| self.require_allocated(id)) {
            return self.journal.answer(reply, Err(refusal));
        }
        let Some(record) = self.running(id) else { return self.read_result(id, reply, |it| it) };
        let record = record.clone();
        let studio_ids = record.spec.seats.iter().map(|seat| self.studio_id(seat.player)).collect();
        let outcome = self.read_report(&record, report).map(|report| {
            let result = match self.matches.remove(&id) {
                Some(record) => self.end_match(now, &record, report),
                None => self.end_dedicated(now, &record, report),
            };
            ResultView { result, studio_ids }
        });
        self.journal.answer(reply, outcome);
    }

    /// A faulty report is refused, so that it can be mended and sent again.
    fn read_report(&self, record: &MatchRecord, report: Report) -> Result<MatchReport, Refusal> {
        let Report { id, verdict, seats, leavers, absentees, statistics } = report;
        let spec = &record.spec;
        let is_rated =
            !matches!(verdict.ending, Ending::Disputed | Ending::Abandoned | Ending::Aborted);
        let ranks = if is_rated { spec.teams.into() } else { 0 };
        if verdict.ranks.len() != ranks {
            return Err(Refusal::Invalid(format!("ranks: this match and ending need {ranks}")));
        }
        if statistics.len() > MAX_STATISTICS_BYTES {
            let cause = format!("statistics: at most {MAX_STATISTICS_BYTES} bytes");
            return Err(Refusal::Invalid(cause));
        }
        let (first, all) =
            (spec.seats.iter().filter(|it| !it.backfilled).count(), spec.seats.len());
        let seats = seats.unwrap_or(all);
        if !(first..=all).contains(&seats) {
            return Err(Refusal::Invalid(format!(
                "known_seats: this match has had {first} to {all}"
            )));
        }
        let seats_of = |names: &[PlayerRef]| -> Result<Vec<_>, _> {
            names.iter().map(|name| self.seat_named(spec, name)).collect()
        };
        let (mut leavers, mut absentees) = (seats_of(&leavers)?, seats_of(&absentees)?);
        for (seat, occupant) in Seat::all().zip(&spec.seats) {
            match departure(record, occupant) {
                Some(Departure::Left) => leavers.push(seat),
                Some(Departure::Lost) => absentees.push(seat),
                None => {}
            }
        }
        Ok(MatchReport {
            verdict,
            seats,
            leavers,
            absentees,
            statistics,
            ..MatchReport::aborted(id)
        })
    }

    fn read_result<T: Send + 'static>(
        &mut self,
        id: MatchId,
        reply: Reply<T>,
        wrap: fn(ResultView) -> T,
    ) {
        let read = move |store: &mut dyn Store| {
            let Some(result) = store.result(id)? else { return Ok(None) };
            let players: Vec<_> = result.players.iter().map(|it| it.player).collect();
            let studio_ids = store.players(&players)?.into_iter().map(|it| it?.studio_id).collect();
            Ok(Some(ResultView { result: result.into(), studio_ids }))
        };
        let found = move |leader: &mut Self, _, stored: Result<Option<_>, Refusal>| {
            let view = stored.and_then(|view| view.ok_or_else(|| Refusal::no_such("match")));
            leader.journal.answer(reply, view.map(wrap));
        };
        let query = Query::new(read, self.in_this_term(found));
        self.journal.hold(Effect::Query(query));
    }
}
