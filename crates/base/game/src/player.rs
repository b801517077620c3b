//! What a scene knows of each seat.

use crate::{Seat, Team};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Player {
    pub team: Team,
    pub presence: Presence,
    /// This numbers the last input that was judged.
    pub last_sequence: u32,
    /// This many slots of play had passed when the seat was added.
    pub seated_at: u32,
    /// These count the same way, to when the player had loaded, first reported, and left.
    pub arrived_at: Option<u32>,
    pub reported_at: Option<u32>,
    pub gone_at: Option<u32>,
    /// This indexes the scene's distinct reports.
    pub report: Option<u16>,
    pub replaces_bot: bool,
}

impl Player {
    pub(crate) fn new(team: Team, seated_at: u32) -> Self {
        Self {
            team,
            presence: Presence::Loading,
            last_sequence: 0,
            seated_at,
            arrived_at: None,
            reported_at: None,
            gone_at: None,
            report: None,
            replaces_bot: false,
        }
    }

    /// A player who plays has loaded, whether or not their client has said so.
    pub(crate) fn arrive(&mut self, played: u32) {
        if self.presence == Presence::Loading {
            self.presence = Presence::Loaded;
            self.arrived_at = Some(played);
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Loading,
    Loaded,
    /// The game has taken the player's account of the result.
    Reported,
    /// The player has left after that. The final result decides whether they are a leaver.
    Finished,
    Left,
    Absent,
}

impl Presence {
    pub fn is_gone(self) -> bool {
        matches!(self, Self::Finished | Self::Left | Self::Absent)
    }
}

/// Who was there for how much of a match, and what each said of its result.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Attendance {
    /// This counts the slots of play so far.
    pub played: u32,
    /// These are indexed by seat.
    pub players: Vec<Player>,
    /// Each distinct report is here once, with its ranks counted from 1.
    pub reports: Vec<Vec<u32>>,
    pub host: Seat,
}

impl Attendance {
    /// Counts the slots played until half of the players had reported. One who holds their report
    /// back keeps the match open, but does not make its play any longer.
    pub fn length(&self) -> u32 {
        let arrived = self.players.iter().filter(|player| player.arrived_at.is_some());
        let mut ends: Vec<_> =
            arrived.map(|player| player.reported_at.unwrap_or(self.played)).collect();
        ends.sort_unstable();
        ends.get(ends.len().saturating_sub(1) / 2).copied().unwrap_or(self.played)
    }

    /// Says whether all of a team's opponents left before play began, so that it need not load.
    pub fn was_left_alone(&self, team: Team) -> bool {
        let mut opponents = self.players.iter().filter(|player| player.team != team).peekable();
        opponents.peek().is_some() && opponents.all(|player| player.gone_at == Some(0))
    }

    /// Gives the place of a report among the distinct ones.
    pub(crate) fn file(&mut self, ranks: Vec<u32>) -> u16 {
        let place = self.reports.iter().position(|known| *known == ranks).unwrap_or_else(|| {
            self.reports.push(ranks);
            self.reports.len() - 1
        });
        place as u16
    }
}
