use std::time::Duration;

use muster_types::Time;

/// Arrivals are forgotten at this pace.
const MEMORY: Duration = Duration::from_secs(20);
/// How many arrivals the distribution of ratings is taken from.
const SAMPLE: f64 = 500.0;
/// The weight of the latest ticket in the typical wait.
const LATEST_WAIT: f64 = 0.05;

/// Who has lately come to a mode, and how long they waited.
#[derive(Debug, Default)]
pub(crate) struct Traffic {
    recent_players: f64,
    as_of: Time,
    typical_wait: Option<Duration>,
    sampled: f64,
    mean_rating: f64,
    rating_variance: f64,
}

impl Traffic {
    pub(crate) fn advance(&mut self, now: Time) {
        self.recent_players *= (-now.since(self.as_of).div_duration_f64(MEMORY)).exp();
        self.as_of = now;
    }

    pub(crate) fn arrived(&mut self, players: usize, rating: f64) {
        self.recent_players += players as f64;
        self.sampled = SAMPLE.min(self.sampled + 1.0);
        let (weight, offset) = (self.sampled.recip(), rating - self.mean_rating);
        self.mean_rating += weight * offset;
        self.rating_variance = (1.0 - weight) * (self.rating_variance + weight * offset * offset);
    }

    pub(crate) fn matched(&mut self, waited: Duration) {
        let blend = |it: Duration| it.mul_f64(1.0 - LATEST_WAIT) + waited.mul_f64(LATEST_WAIT);
        self.typical_wait = Some(self.typical_wait.map_or(waited, blend));
    }

    pub(crate) fn last_pass(&self) -> Time {
        self.as_of
    }

    pub(crate) fn players_per_second(&self) -> f64 {
        self.recent_players / MEMORY.as_secs_f64()
    }

    /// The mean and the standard deviation of recent tickets' ratings.
    pub(crate) fn ratings(&self) -> (f64, f64) {
        (self.mean_rating, self.rating_variance.sqrt())
    }

    pub(crate) fn typical_wait(&self) -> Option<Duration> {
        self.typical_wait
    }
}
