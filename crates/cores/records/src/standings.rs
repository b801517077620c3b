//! What a store is asked of a leaderboard.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use muster_rating::{Points, Season, Standing};
use muster_types::{PlayerId, PoolName};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Board {
    pub pool: PoolName,
    pub season: Season,
}

/// Orders a leaderboard, on which the greatest is best. Ids order equal points as the databases order them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub points: Points,
    pub player: PlayerId,
}

impl Place {
    /// Everyone is below this.
    pub const TOP: Self = Self { points: Points(u16::MAX), player: PlayerId(0) };
}

impl Ord for Place {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.points, self.player.0.cast_signed())
            .cmp(&(other.points, other.player.0.cast_signed()))
    }
}

impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stretch {
    /// These are at most so many entries next to a place, without its own.
    Below(Place, usize),
    Above(Place, usize),
    Of(Vec<PlayerId>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    pub player: PlayerId,
    pub standing: Standing,
}

impl Listed {
    pub fn place(&self) -> Place {
        Place { points: self.standing.points, player: self.player }
    }
}

/// How many players have more points than a range, each number within it, and any at all.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HeadCounts {
    pub above: u64,
    pub within: BTreeMap<Points, u64>,
    pub total: u64,
}
