//! The trade between a closer match and a shorter wait.
//!
//! A match has a *cost* in rating points, and each of its players has a *credit* that grows with
//! the wait. It is made once their mean credit covers the cost, and of several matches the one with
//! the most credit to spare wins. The constants were fitted to 5v5 replays at 2 and 20 tickets a
//! second; docs/matchmaking.md has the results.

use std::time::Duration;

use muster_types::Time;

use crate::Rules;
use crate::entry::Entry;
use crate::matcher::Scene;

/// What a point of gap between the teams costs, where a point of spread costs 1.
const GAP_WEIGHT: f64 = 3.4;
/// A newcomer's credit, at the reference patience and deviation of ratings.
const OPENING_CREDIT: f64 = 71.5;
const REFERENCE_PATIENCE: Duration = Duration::from_secs(90);
const REFERENCE_DEVIATION: f64 = 300.0;
/// A party is harder to place than a solo, so its players get this for each of up to four friends.
const CREDIT_FOR_A_FRIEND: f64 = 20.0;
/// The share by which credit rises with the squared deviations from the mean rating.
const CREDIT_FOR_RARITY: f64 = 0.1;
/// Enough for one player in the largest mode to pay for any match.
const BOUNDLESS_CREDIT: f64 = 1e10;
/// Up to this many matches a second, a queue counts as quiet.
const QUIET_RATE: f64 = 0.3;

pub(super) fn gap_weight(rules: &Rules) -> f64 {
    // Between teams of one, the gap is the spread over again.
    if rules.team_size == 1 { 0.0 } else { GAP_WEIGHT }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Patience {
    limit: Duration,
    /// How much faster than in a quiet queue credit grows. What a busy queue has not offered within
    /// a few seconds it is unlikely to offer later.
    pace: f64,
    /// Lowers the opening credit in a more patient mode, and raises it where ratings lie farther apart.
    scale: f64,
    mean_rating: f64,
    deviation: f64,
}

impl Patience {
    /// Settles for any legal match.
    pub(super) const NONE: Self =
        Self { limit: Duration::ZERO, pace: 1.0, scale: 1.0, mean_rating: 0.0, deviation: 1.0 };

    pub(super) fn new(scene: Scene<'_>) -> Self {
        let limit = scene.rules.patience;
        let matches_per_second = scene.traffic.players_per_second() / scene.rules.seats() as f64;
        let pace = (matches_per_second / QUIET_RATE).clamp(1.0, 16.0).powf(0.87);
        let (mean_rating, deviation) = scene.traffic.ratings();
        let deviation = deviation.clamp(REFERENCE_DEVIATION, 2.0 * REFERENCE_DEVIATION);
        let scale = REFERENCE_PATIENCE.div_duration_f64(limit).cbrt()
            * (deviation / REFERENCE_DEVIATION).powf(0.7);
        Self { limit, pace, scale, mean_rating, deviation }
    }

    pub(super) fn has_run_out(self, waited: Duration) -> bool {
        waited >= self.limit
    }

    /// The credit of each player in a party.
    pub(super) fn credit(self, party: &Entry, now: Time) -> f64 {
        let waited = party.waited(now);
        if self.has_run_out(waited) {
            return BOUNDLESS_CREDIT;
        }
        let opening = OPENING_CREDIT + CREDIT_FOR_A_FRIEND * (party.size - 1).min(4) as f64;
        let used = (self.pace * waited.div_duration_f64(self.limit)).min(3.0);
        let earned = used * (70.0 + 290.0 * used);
        // Few will come near a rare rating, so waiting gains its owner less.
        let rarity = ((party.rating() - self.mean_rating) / self.deviation).powi(2).min(6.0);
        (self.scale * opening + earned) * (1.0 + CREDIT_FOR_RARITY * rarity)
    }
}
