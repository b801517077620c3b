//! Learns what one role's scores say about later wins, whatever their scale or skew.

use std::collections::VecDeque;

use muster_types::Score;
use serde::{Deserialize, Serialize};

use crate::evidence::Weight;
use crate::skill::INITIAL_UNCERTAINTY;

/// A score is ranked among this many of the latest.
const SCORES_KEPT: usize = 128;
/// The weights that are tried have each of these slopes, as what a new player's uncertainty adds to a margin.
const SLOPES: [f64; 10] = [0.1, 0.17, 0.25, 0.35, 0.45, 0.57, 0.7, 0.9, 1.2, 1.6];
const HABITS: [f32; 3] = [0.02, 0.15, 0.5];
/// Even matches tell a slope's size only slowly, and so slopes well above this need more proof.
const USUAL_SLOPE: f64 = 0.5;
/// At first, that scores say nothing is this much likelier than any one weight, as a logarithm.
const SCEPTICISM: f64 = 3.0;
/// Scores get no weight while that has at least this chance.
const DOUBT: f64 = 0.1;
/// A result's proof fades over about 5,000 matches, so that a change of the game is followed.
const MEMORY: f64 = 0.9998;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RoleScores {
    /// Losers are ranked among losers and winners among winners, so that a win is not counted twice.
    latest: [VecDeque<Score>; 2],
    /// Each weight that is tried has predicted this much better than none, as a log-likelihood.
    gains: Vec<f32>,
    pub(crate) weight: Weight,
}

fn candidates() -> impl Iterator<Item = Weight> + Clone {
    SLOPES.into_iter().flat_map(|slope| {
        HABITS.map(|habit| Weight { slope: (slope / INITIAL_UNCERTAINTY) as f32, habit })
    })
}

impl RoleScores {
    pub(crate) fn note(&mut self, score: Score, has_won: bool) {
        let latest = &mut self.latest[usize::from(has_won)];
        if latest.len() == SCORES_KEPT {
            latest.pop_front();
        }
        latest.push_back(score);
    }

    /// Gives the score's rank as a normal deviate.
    pub(crate) fn normalize(&self, score: Score, has_won: bool) -> f64 {
        let latest = &self.latest[usize::from(has_won)];
        let halves: usize = latest
            .iter()
            .map(|&other| usize::from(other < score) + usize::from(other <= score))
            .sum();
        let below = (halves + 1) as f64 / (2 * latest.len() + 2) as f64;
        // Tukey's lambda distribution, with 0.14, is close to the normal one.
        4.91 * (below.powf(0.14) - (1.0 - below).powf(0.14))
    }

    /// Takes a result, by the log-likelihood that each weight would have given it.
    pub(crate) fn learn(&mut self, likelihood: impl Fn(Weight) -> f64) {
        let without = likelihood(Weight::default());
        self.gains.resize(SLOPES.len() * HABITS.len(), 0.0);
        for (gain, weight) in self.gains.iter_mut().zip(candidates()) {
            *gain = (MEMORY * f64::from(*gain) + likelihood(weight) - without) as f32;
        }
        self.weight = self.expected_weight();
    }

    fn expected_weight(&self) -> Weight {
        let posteriors = self.gains.iter().zip(candidates()).map(|(&gain, weight)| {
            let unusual = f64::from(weight.slope) * INITIAL_UNCERTAINTY / USUAL_SLOPE;
            (f64::from(gain) - unusual * unusual / 2.0, weight)
        });
        let best = posteriors.clone().map(|(log, _)| log).fold(SCEPTICISM, f64::max);
        let (mut total, mut sum) = (0.0, Weight::default());
        for (log, Weight { slope, habit }) in posteriors {
            let chance = (log - best).exp() as f32;
            total += chance;
            sum = Weight { slope: sum.slope + chance * slope, habit: sum.habit + chance * habit };
        }
        let of_none = (SCEPTICISM - best).exp();
        if of_none / (of_none + f64::from(total)) >= DOUBT {
            return Weight::default();
        }
        Weight { slope: sum.slope / total, habit: sum.habit / total }
    }

    /// Gives the share of a new player's variance that one score takes away.
    pub(crate) fn worth(&self) -> f64 {
        let signal = (f64::from(self.weight.slope) * INITIAL_UNCERTAINTY).powi(2);
        signal / (1.0 + signal)
    }
}
