use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a score is a finite number")]
pub struct InvalidScore;

/// How well a player did in one match, in the game's own unit. Higher is better.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Score(f64);

impl Eq for Score {}

impl TryFrom<f64> for Score {
    type Error = InvalidScore;

    fn try_from(value: f64) -> Result<Self, InvalidScore> {
        value.is_finite().then_some(Self(value)).ok_or(InvalidScore)
    }
}

impl From<Score> for f64 {
    fn from(Score(value): Score) -> Self {
        value
    }
}
