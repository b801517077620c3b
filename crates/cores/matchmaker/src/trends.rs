//! Each mode's figures since they were last stored.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_records::{Change, MatchRecord, Trend, start_of};
use muster_types::{ModeName, Timestamp};

#[derive(Default)]
pub(crate) struct RecentTrends(BTreeMap<ModeName, Trend>);

impl RecentTrends {
    pub(crate) fn of(&mut self, mode: &ModeName) -> &mut Trend {
        self.0.entry(mode.clone()).or_default()
    }

    pub(crate) fn count_match(&mut self, record: &MatchRecord, waits: &[Duration]) {
        let trend = self.of(&record.spec.mode);
        trend.matches += 1;
        waits.iter().for_each(|&wait| trend.count_wait(wait));
        if let Some(&favourite) = record.chances.iter().max() {
            trend.count_prediction(team_gap(record), f64::from(favourite) / 1000.0);
        }
    }

    pub(crate) fn take_change(&mut self, now: Timestamp) -> Option<Change> {
        let start = start_of(Trend::PERIOD, now);
        let recent = std::mem::take(&mut self.0).into_iter();
        (recent.len() > 0)
            .then(|| Change::AddTrends(recent.map(|(mode, own)| ((start, mode), own)).collect()))
    }
}

/// A new match's seats are in order of team.
fn team_gap(record: &MatchRecord) -> f64 {
    let teams = record.spec.seats.chunk_by(|one, next| one.team == next.team);
    let means = teams
        .map(|team| team.iter().map(|seat| seat.rating.points()).sum::<f64>() / team.len() as f64);
    means.clone().fold(f64::MIN, f64::max) - means.fold(f64::MAX, f64::min)
}
