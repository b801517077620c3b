use serde::{Deserialize, Serialize};

/// An edge may change by about a fifth of a point with each match.
const DRIFT: f64 = 0.04;
const FIRST_VARIANCE: f64 = 50.0 * 50.0;

/// The rating points that something other than skill is worth, such as being in a party.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Edge {
    pub(crate) points: f64,
    variance: f64,
}

impl Default for Edge {
    fn default() -> Self {
        Self { points: 0.0, variance: FIRST_VARIANCE }
    }
}

impl Edge {
    /// Takes one step of a Bayesian logistic regression. A point of the edge adds `slope` to the log of
    /// the odds of a team that had this `chance`, and won this share of a match.
    pub(crate) fn learn(&mut self, slope: f64, chance: f64, won: f64) {
        let variance = FIRST_VARIANCE.min(self.variance + DRIFT);
        self.variance = variance / (1.0 + variance * slope * slope * chance * (1.0 - chance));
        self.points += self.variance * slope * (won - chance);
    }
}
