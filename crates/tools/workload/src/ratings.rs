use std::ops::RangeInclusive;

use muster_types::Rating;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use serde::Deserialize;

use crate::InvalidWorkload;
use crate::error::require;

const NORMAL_RANGE: RangeInclusive<f64> = 0.0..=3000.0;

/// A distribution of ratings.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Ratings {
    /// Draws are clamped to 0 to 3000.
    Normal {
        mean: Rating,
        deviation: f64,
    },
    Uniform {
        min: Rating,
        max: Rating,
    },
    /// Each of these is drawn equally often.
    Sample(Vec<Rating>),
}

/// The default puts 98% of the players above 800.
impl Default for Ratings {
    fn default() -> Self {
        Self::Normal { mean: Rating::INITIAL, deviation: 350.0 }
    }
}

impl Ratings {
    pub fn draw(&self, rng: &mut impl Rng) -> Rating {
        Rating::saturating(match self {
            Self::Normal { mean, deviation } => {
                let points = mean.points() + deviation * rng.sample::<f64, _>(StandardNormal);
                points.clamp(*NORMAL_RANGE.start(), *NORMAL_RANGE.end())
            }
            Self::Uniform { min, max } => {
                min.points() + (max.points() - min.points()) * rng.random::<f64>()
            }
            Self::Sample(ratings) if ratings.is_empty() => Rating::INITIAL.points(),
            Self::Sample(ratings) => ratings[rng.random_range(0..ratings.len())].points(),
        })
    }

    pub fn validate(&self) -> Result<(), InvalidWorkload> {
        match self {
            Self::Normal { mean, deviation } => {
                let (mean, rule) = (mean.points(), "from 0 to 3000");
                require(NORMAL_RANGE.contains(&mean), "population.rating.normal.mean", rule)?;
                require(
                    NORMAL_RANGE.contains(deviation),
                    "population.rating.normal.deviation",
                    rule,
                )
            }
            Self::Uniform { min, max } => {
                require(min <= max, "population.rating.uniform.min", "at most `max`")
            }
            Self::Sample(ratings) => {
                require(!ratings.is_empty(), "population.rating.sample", "at least one rating")
            }
        }
    }
}
