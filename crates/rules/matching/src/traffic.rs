use std::collections::BTreeMap;
use std::time::Duration;

use muster_types::Time;

use crate::entry::Entry;
use crate::regions::Region;

/// The regions' shares are of about so many tickets.
const HOME_SAMPLE: f64 = 1000.0;
/// A region whose count has faded below this is dropped.
const FORGOTTEN: f64 = 0.1;
/// Arrivals are forgotten at this pace.
const MEMORY: Duration = Duration::from_secs(20);
/// The distribution of ratings is taken from this many arrivals.
const SAMPLE: f64 = 500.0;
/// The latest ticket has this weight in the typical wait.
const LATEST_WAIT: f64 = 0.05;

/// Statistics on a mode's recent arrivals and their waits.
#[derive(Debug, Default)]
pub(crate) struct Traffic {
    recent_players: f64,
    /// These count the players of the latest tickets by their best regions. A thin region's own
    /// rate would be too noisy, so it is taken as a share of the whole.
    at_home: BTreeMap<Region, f64>,
    as_of: Time,
    last_arrival: Time,
    typical_wait: Option<Duration>,
    sampled: f64,
    mean_rating: f64,
    rating_variance: f64,
    party_share: f64,
}

impl Traffic {
    pub(crate) fn advance(&mut self, now: Time) {
        if now == self.as_of {
            return;
        }
        self.recent_players *= (-now.since(self.as_of).div_duration_f64(MEMORY)).exp();
        self.as_of = now;
    }

    pub(crate) fn arrived(&mut self, entry: &Entry) {
        self.recent_players += entry.size as f64;
        if let Some(home) = entry.home() {
            self.at_home.retain(|_, players| {
                *players *= 1.0 - HOME_SAMPLE.recip();
                *players > FORGOTTEN
            });
            *self.at_home.entry(home).or_default() += entry.size as f64;
        }
        self.last_arrival = self.last_arrival.max(entry.place.since);
        self.sampled = SAMPLE.min(self.sampled + 1.0);
        let (weight, offset) = (self.sampled.recip(), entry.rating() - self.mean_rating);
        self.mean_rating += weight * offset;
        self.rating_variance = (1.0 - weight) * (self.rating_variance + weight * offset * offset);
        self.party_share += weight * (f64::from(entry.size > 1) - self.party_share);
    }

    pub(crate) fn matched(&mut self, waited: Duration) {
        let blend = |old: Duration| old.mul_f64(1.0 - LATEST_WAIT) + waited.mul_f64(LATEST_WAIT);
        self.typical_wait = Some(self.typical_wait.map_or(waited, blend));
    }

    pub(crate) fn last_pass(&self) -> Time {
        self.as_of
    }

    /// Counts those of one region, or else all.
    pub(crate) fn players_per_second(&self, region: Option<Region>) -> f64 {
        let share = |region| match self.at_home.get(&region) {
            Some(players) => players / self.at_home.values().sum::<f64>(),
            None => 0.0,
        };
        region.map_or(1.0, share) * self.recent_players / MEMORY.as_secs_f64()
    }

    /// Returns the time since the last arrival.
    pub(crate) fn silence(&self, now: Time) -> Duration {
        now.since(self.last_arrival)
    }

    /// Returns the share of recent tickets that hold more than one player.
    pub(crate) fn party_share(&self) -> f64 {
        self.party_share
    }

    /// Returns the mean and the standard deviation of recent tickets' ratings.
    pub(crate) fn ratings(&self) -> (f64, f64) {
        (self.mean_rating, self.rating_variance.sqrt())
    }

    pub(crate) fn typical_wait(&self) -> Option<Duration> {
        self.typical_wait
    }
}
