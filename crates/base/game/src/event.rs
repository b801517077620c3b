use bytes::Bytes;
use muster_types::Slot;
use serde::{Deserialize, Serialize};

use crate::StateHash;

/// A player's place in a match's roster, counted from 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seat(pub u16);

impl Seat {
    /// A spectator has this in place of a seat.
    pub const SPECTATOR: Self = Self(u16::MAX);

    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Yields every seat in order, for zipping with a roster.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..=u16::MAX).map(Self)
    }
}

/// One side of a match, counted from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Team(pub u16);

impl Team {
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// Something that one player did. The server names the seat; a client never does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    pub seat: Seat,
    pub action: Action,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// A player has come into the running match. Mirrors may say so in any order, so this holds the
    /// team of every seat up to the player's own.
    Joined { seats: Vec<Team> },
    /// The client has loaded the map.
    Loaded,
    /// Only the game understands the payload. A seat's sequence numbers rise from 1.
    Input { sequence: u32, payload: Bytes },
    /// The player reports a rank for each team. The lowest is best.
    Report { ranks: Vec<u32> },
    /// The player has gone for good.
    Left,
    /// The player never heard of the match, or lost their server, and so is no leaver.
    Absent,
    /// In a game whose state is on the clients, this seat is host from now on.
    BecameHost,
    /// The seat has joined in the place of one of its team's bots.
    ReplacedBot,
}

/// Those who get a message. No other client does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Recipient {
    Seat(Seat),
    /// These are the team's players, but for the sender.
    Team(Team),
    /// This is the seat that is host when the message gets there.
    Host,
    /// These are all the players but the sender.
    Others,
}

/// An event, and whether the game took it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Judged {
    pub event: Event,
    pub accepted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Players are loading. The game stands still, and takes no inputs.
    Loading,
    Playing,
    /// This is the match's last slot.
    Final,
}

/// One slot as a scene ran it. A provisional one may be run again. A confirmed one is the same on
/// every mirror, and never changes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JudgedSlot {
    pub slot: Slot,
    pub phase: Phase,
    pub events: Vec<Judged>,
    /// This is the hash of the game's state after this slot.
    pub hash: StateHash,
}
