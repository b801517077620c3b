//! A finished match, as ratings see it.

use std::cmp::Ordering;

use muster_types::{ModeName, Rating, Score};
use serde::{Deserialize, Serialize};

use crate::ladder::Ladder;
use crate::player::{Moment, PoolRating};

pub struct Game<'a> {
    pub mode: &'a ModeName,
    pub model: RatingModel,
    pub moment: Moment,
    pub initial_rating: Rating,
    pub ladder: &'a Ladder,
    /// A team without players is no opponent.
    pub teams: Vec<TeamResult<'a>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RatingModel {
    /// This model is Bayesian: an uncertain rating moves fast, and a settled one slowly.
    #[default]
    WengLin,
    /// This is Elo on the teams' means, with K = 32. It leaves the uncertainty alone, and learns from wins alone.
    Elo,
}

#[derive(Debug, Clone)]
pub struct TeamResult<'a> {
    /// Lower is better, and equal ranks are a tie.
    pub rank: u32,
    /// The team began with this many players, bots included.
    pub size: usize,
    pub players: Vec<Participant<'a>>,
}

impl TeamResult<'_> {
    /// Gives this team's share of the win against another.
    pub fn result_against(&self, other: &Self) -> f64 {
        match self.rank.cmp(&other.rank) {
            Ordering::Less => 1.0,
            Ordering::Equal => 0.5,
            Ordering::Greater => 0.0,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Participant<'a> {
    pub rating: &'a PoolRating,
    /// They were there for this share of the match, which is above 0.
    pub share: f64,
    pub party_size: usize,
    pub role: &'a str,
    pub score: Option<Score>,
    pub stake: Stake,
}

impl<'a> Participant<'a> {
    /// Describes a player who came alone, stayed, and has no score.
    pub fn new(rating: &'a PoolRating) -> Self {
        Self { rating, share: 1.0, party_size: 1, role: "", score: None, stake: Stake::Usual }
    }
}

/// What a result can cost a player.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stake {
    Usual,
    /// They are rated as having lost, however the team did.
    Forfeit,
    /// They can gain, and lose nothing.
    Spared,
    /// A loss counts twice.
    Doubled,
}
