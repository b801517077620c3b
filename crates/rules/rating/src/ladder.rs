//! What players see in place of their skill: points, which only wins and losses move.
//!
//! A player's points stand in for their rating when their team's chance is worked out. So they settle
//! at the level where the player wins half their matches, wherever their scores have had them matched.

use muster_types::Rating;
use serde::{Deserialize, Serialize};

use crate::skill::INITIAL_UNCERTAINTY;

/// An even match moves a settled player by half of this.
const SETTLED_STAKE: f64 = 32.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Points(pub u16);

impl Points {
    pub const START: Self = Self(1500);
    pub const MAX: Self = Self(9999);
}

/// Seasons are numbered from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Season(pub u32);

impl Season {
    pub const FIRST: Self = Self(1);
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ladder {
    /// A player has no tier, and is on no leaderboard, before this many matches of a season.
    pub placement_matches: u32,
    /// These are in rising order.
    pub tiers: Vec<Tier>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tier {
    pub name: String,
    pub from: Points,
}

impl Default for Ladder {
    fn default() -> Self {
        let tiers = [
            ("Bronze", 0),
            ("Silver", 1300),
            ("Gold", 1500),
            ("Platinum", 1700),
            ("Diamond", 1900),
            ("Master", 2100),
        ];
        Self {
            placement_matches: 5,
            tiers: tiers.map(|(name, from)| Tier { name: name.into(), from: Points(from) }).into(),
        }
    }
}

impl Ladder {
    pub fn tier(&self, standing: &Standing) -> Option<&str> {
        let reached = self.tiers.iter().rfind(|tier| tier.from <= standing.points);
        reached.filter(|_| standing.is_placed).map(|tier| tier.name.as_str())
    }

    pub fn placement_matches_left(&self, standing: &Standing) -> u32 {
        if standing.is_placed {
            0
        } else {
            self.placement_matches.saturating_sub(standing.matches).max(1)
        }
    }
}

/// A player's place on one pool's ladder in one season.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub season: Season,
    pub points: Points,
    pub matches: u32,
    pub wins: u32,
    pub is_placed: bool,
}

impl Standing {
    pub fn at_start_of(season: Season) -> Self {
        Self { season, points: Points::START, matches: 0, wins: 0, is_placed: false }
    }

    /// Gives the rating that the points stand for.
    pub(crate) fn level(&self, initial: Rating) -> f64 {
        initial.points() + f64::from(self.points.0) - f64::from(Points::START.0)
    }

    /// Gives the points that a wholly unexpected result would move, when a point of the player's adds
    /// `slope` to the log of the odds. It falls as an estimate's gain would, so early matches count most.
    pub(crate) fn stake(&self, slope: f64) -> f64 {
        let precision =
            INITIAL_UNCERTAINTY.powi(-2) + f64::from(self.matches + 1) * slope * slope / 4.0;
        SETTLED_STAKE.max(slope / precision)
    }

    /// Takes back a match that changed the points by so many. A player who was placed stays so.
    pub(crate) fn without(self, change: i32, is_win: bool) -> Self {
        Self {
            points: Points(
                (i32::from(self.points.0) - change).clamp(0, Points::MAX.0.into()) as u16
            ),
            matches: self.matches.saturating_sub(1),
            wins: self.wins.saturating_sub(is_win.into()),
            ..self
        }
    }

    /// `won` is the share of the other teams that were beaten. Over a half, the points rise; under it, they do not.
    pub(crate) fn after(self, change: f64, won: f64, ladder: &Ladder) -> Self {
        let change = match won {
            ..0.5 => change.min(0.0),
            0.5 => change,
            _ => change.max(1.0),
        };
        let points = (f64::from(self.points.0) + change.round()).clamp(0.0, Points::MAX.0.into());
        let matches = self.matches.saturating_add(1);
        Self {
            points: Points(points as u16),
            matches,
            wins: self.wins.saturating_add((won == 1.0).into()),
            is_placed: self.is_placed || matches >= ladder.placement_matches,
            ..self
        }
    }
}
