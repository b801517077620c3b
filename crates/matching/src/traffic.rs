use std::time::Duration;

use muster_types::Time;

/// Arrivals are forgotten at this pace.
const MEMORY: Duration = Duration::from_secs(20);
/// The weight of the latest ticket in the typical wait.
const LATEST_WAIT: f64 = 0.05;

/// How busy a mode has lately been.
#[derive(Debug, Default)]
pub(crate) struct Traffic {
    recent_players: f64,
    as_of: Time,
    typical_wait: Option<Duration>,
}

impl Traffic {
    pub(crate) fn advance(&mut self, now: Time) {
        self.recent_players *= (-now.since(self.as_of).div_duration_f64(MEMORY)).exp();
        self.as_of = now;
    }

    pub(crate) fn arrived(&mut self, players: usize) {
        self.recent_players += players as f64;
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

    pub(crate) fn typical_wait(&self) -> Option<Duration> {
        self.typical_wait
    }
}
