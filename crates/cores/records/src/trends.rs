//! How each mode has fared, period by period.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_types::{ModeName, Timestamp};
use serde::{Deserialize, Serialize};

/// Waits are counted in steps that grow by this factor from the shortest.
const STEP: f64 = 1.1;
const SHORTEST_WAIT_MS: f64 = 100.0;

/// The figures of each period, by its start, and of each mode.
pub type Trends = BTreeMap<(Timestamp, ModeName), Trend>;

/// What happened in one mode in some time. Two of these add up without loss.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trend {
    pub matches: u64,
    pub given_up: u64,
    pub dodges: u64,
    /// This many matches had a prediction, and the next two are sums over them.
    predicted: u64,
    team_gaps: f64,
    favourites_chances: f64,
    waits: BTreeMap<u8, u64>,
}

impl Trend {
    pub const PERIOD: Duration = Duration::from_mins(5);
    pub const RETENTION: Duration = Duration::from_hours(14 * 24);

    pub fn count_wait(&mut self, wait: Duration) {
        let step = (wait.as_millis() as f64 / SHORTEST_WAIT_MS).log(STEP).round();
        *self.waits.entry(step as u8).or_default() += 1;
    }

    pub fn count_prediction(&mut self, team_gap: f64, favourites_chance: f64) {
        self.predicted += 1;
        self.team_gaps += team_gap;
        self.favourites_chances += favourites_chance;
    }

    pub fn add(&mut self, more: &Self) {
        self.matches += more.matches;
        self.given_up += more.given_up;
        self.dodges += more.dodges;
        self.predicted += more.predicted;
        self.team_gaps += more.team_gaps;
        self.favourites_chances += more.favourites_chances;
        more.waits.iter().for_each(|(&step, count)| *self.waits.entry(step).or_default() += count);
    }

    /// Gives the wait in milliseconds that this fraction of the matched searches kept within.
    pub fn wait_ms(&self, fraction: f64) -> Option<f64> {
        let mut left = fraction * self.waits.values().sum::<u64>() as f64;
        let (&step, _) = self.waits.iter().find(|&(_, &count)| {
            left -= count as f64;
            left <= 0.0
        })?;
        Some((SHORTEST_WAIT_MS * STEP.powi(step.into())).round())
    }

    pub fn team_gap(&self) -> Option<f64> {
        (self.predicted > 0).then(|| self.team_gaps / self.predicted as f64)
    }

    pub fn favourites_chance(&self) -> Option<f64> {
        (self.predicted > 0).then(|| self.favourites_chances / self.predicted as f64)
    }
}

/// Rounds a time down to the start of its period.
pub fn start_of(period: Duration, time: Timestamp) -> Timestamp {
    Timestamp(time.0 - time.0.rem_euclid(period.as_millis().max(1) as i64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_of_added_periods_are_within_five_percent() {
        let (mut odd, mut even) = (Trend::default(), Trend::default());
        assert_eq!(odd.wait_ms(0.5), None);
        for seconds in 0..100 {
            let half = if seconds % 2 == 0 { &mut even } else { &mut odd };
            half.count_wait(Duration::from_secs(seconds));
        }
        even.add(&odd);
        for (fraction, exact) in [(0.5, 49_000.0), (0.9, 89_000.0)] {
            assert!((even.wait_ms(fraction).unwrap() / exact - 1.0).abs() < 0.05);
        }
        assert_eq!(even.wait_ms(0.01), Some(SHORTEST_WAIT_MS));
    }
}
