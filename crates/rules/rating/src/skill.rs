use muster_types::Rating;
use serde::{Deserialize, Serialize};

pub(crate) const INITIAL_UNCERTAINTY: f64 = 350.0;

/// A player's rating in one pool, and its standard deviation.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Skill {
    pub rating: Rating,
    pub uncertainty: f64,
}

impl Default for Skill {
    fn default() -> Self {
        Self { rating: Rating::INITIAL, uncertainty: INITIAL_UNCERTAINTY }
    }
}

impl Skill {
    pub(crate) fn new(points: f64, variance: f64) -> Self {
        Self { rating: Rating::saturating(points), uncertainty: variance.sqrt() }
    }

    pub(crate) fn points(self) -> f64 {
        self.rating.points()
    }

    pub(crate) fn variance(self) -> f64 {
        self.uncertainty.powi(2)
    }

    pub(crate) fn shifted(self, points: f64) -> Self {
        Self { rating: Rating::saturating(self.points() + points), ..self }
    }

    /// Allows for a change of the true skill that has this variance.
    pub(crate) fn drifted(self, variance: f64) -> Self {
        Self::new(self.points(), (self.variance() + variance).min(INITIAL_UNCERTAINTY.powi(2)))
    }
}
