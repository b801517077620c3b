//! The trade between a closer match and a shorter wait.
//!
//! A match has a *cost* in rating points, and its players earn *credit* by waiting. It is made once
//! the credit covers the cost, and of several matches the one with the most credit to spare wins.

use std::time::Duration;

use crate::Rules;
use crate::matcher::Scene;

pub(super) fn free_cost() -> f64 {
    40.0
}

/// What a point of gap between the teams costs, where a point of spread costs 1.
pub(super) fn gap_weight(rules: &Rules) -> f64 {
    // Between teams of one, the gap is the spread over again.
    if rules.team_size == 1 { 0.0 } else { 4.0 }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Patience {
    limit: Duration,
    /// How much faster than in a quiet queue credit is earned.
    pace: f64,
}

impl Patience {
    /// Settles for any legal match.
    pub(crate) const NONE: Self = Self { limit: Duration::ZERO, pace: 1.0 };

    pub(super) fn new(scene: Scene<'_>) -> Self {
        let matches_per_second = scene.traffic.players_per_second() / scene.rules.seats() as f64;
        let pace = (matches_per_second / 0.3).clamp(1.0, 16.0).powf(0.85);
        Self { limit: scene.rules.patience, pace }
    }

    pub(super) fn has_run_out(self, waited: Duration) -> bool {
        waited >= self.limit
    }

    /// The credit of a match whose players have all waited so long.
    pub(super) fn credit(self, waited: Duration, _size: usize) -> f64 {
        if self.limit.is_zero() {
            return 0.0;
        }
        let u = (self.pace * waited.div_duration_f64(self.limit)).min(4.0);
        300.0 * u
    }
}
