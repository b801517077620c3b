//! The chance that one team beats another, by the Bradley-Terry model of Weng and Lin (2011).

use crate::skill::Skill;

/// This is 400 / (ln 10 * sqrt 2), with which a lead of 400 points means odds of ten to one, as in Elo.
const BETA: f64 = 122.84;
/// A team leads by this much for each doubling of its numbers over another's. By Lanchester's
/// square law, two against one are odds of four to one.
const LEAD_PER_DOUBLING: f64 = 240.0;
/// No result is impossible, so an upset always says something, and its logarithm is finite.
const SUREST: f64 = 20.0;

/// A team's players, added up.
#[derive(Clone, Copy)]
pub(crate) struct Strength {
    size: f64,
    /// Each player counts by their share of the match.
    pub(crate) players: f64,
    sum: f64,
    pub(crate) variance: f64,
}

impl Strength {
    /// Takes each player's share, skill and edge.
    pub(crate) fn of(size: usize, players: impl Iterator<Item = (f64, Skill, f64)>) -> Self {
        let mut team = Self { size: size.max(1) as f64, players: 0.0, sum: 0.0, variance: 0.0 };
        for (share, skill, edge) in players {
            team.players += share;
            team.sum += share * (skill.points() + edge);
            team.variance += share * share * skill.variance();
        }
        team
    }

    /// Gives the team with one player taken to have another skill.
    pub(crate) fn replacing(self, share: f64, old: Skill, new: Skill) -> Self {
        let sum = self.sum + share * (new.points() - old.points());
        let variance = self.variance + share * share * (new.variance() - old.variance());
        Self { sum, variance: variance.max(0.0), ..self }
    }

    /// Means are compared, so that a team that is a player short does not look 1500 points weaker.
    fn lead_over(self, other: Self) -> f64 {
        self.sum / self.players - other.sum / other.players
            + LEAD_PER_DOUBLING * (self.size / other.size).log2()
    }

    pub(crate) fn against(self, other: Self) -> Odds {
        let players = self.players.midpoint(other.players);
        let spread = (self.variance + other.variance + 2.0 * (BETA * players).powi(2)).sqrt();
        Odds { log: players * self.lead_over(other) / spread, spread, players }
    }

    pub(crate) fn elo_chance_against(self, other: Self) -> f64 {
        1.0 / (1.0 + 10_f64.powf(-self.lead_over(other) / 400.0))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Odds {
    log: f64,
    /// So many points of one player's skill add 1 to the log of the odds.
    pub(crate) spread: f64,
    players: f64,
}

impl Odds {
    pub(crate) fn chance(self) -> f64 {
        1.0 / (1.0 + (-self.log.clamp(-SUREST, SUREST)).exp())
    }

    /// Says what a point of the team's mean adds to the log of the odds.
    pub(crate) fn slope(self) -> f64 {
        self.players / self.spread
    }

    pub(crate) fn log_likelihood(self, won: f64) -> f64 {
        let chance = self.chance();
        won * chance.ln() + (1.0 - won) * (1.0 - chance).ln()
    }
}
