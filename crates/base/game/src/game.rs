use std::any::Any;

use crate::{Seat, StateHash, Team, Verdict};

/// What a game knows of its match at the start.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setup {
    /// This holds the team of each seat.
    pub seats: Vec<Team>,
    pub teams: u16,
    /// A game may use no other source of chance.
    pub seed: u64,
    /// The time limit is this many slots of play.
    pub length: u32,
    /// Each team begins with this many places for the game's own bots. They have no seats.
    pub bots: Vec<u32>,
    /// This seat is the first host.
    #[doc(hidden)]
    pub host: Seat,
}

impl Setup {
    pub fn new(seats: Vec<Team>, teams: u16, seed: u64, length: u32) -> Self {
        Self { seats, teams, seed, length, bots: vec![0; teams.into()], host: Seat(0) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the game's rules forbid it")]
pub struct Rejected;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the snapshot is not one of this match")]
pub struct BadSnapshot;

/// The rules of a game, and the state of one match.
///
/// Every mirror runs its own copy, so the same calls must give the same state on every machine: no
/// clock, no floating point, no randomly ordered map. In each slot come first its events, then
/// [`advance`](Game::advance), then [`verdict`](Game::verdict). Seats are always those of the
/// [`Setup`] or added by [`join`](Game::join), but payloads are whatever a client sent.
pub trait Game: Any + Send {
    /// Applies a player's input. A rejected one must leave the state as it was.
    fn input(&mut self, seat: Seat, payload: &[u8]) -> Result<(), Rejected>;

    /// Takes a player's account of the result. A game that finds the winner itself ignores these.
    fn report(&mut self, _seat: Seat, _ranks: &[u32]) -> Result<(), Rejected> {
        Err(Rejected)
    }

    /// Adds the next seat, for a player who comes into the running match. Only modes with backfill do.
    fn join(&mut self, team: Team);

    /// Lets a seat that has joined take the place of one of its team's bots.
    fn replace_bot(&mut self, _seat: Seat) {}

    /// Takes a player out of the match. It is called at most once for a seat.
    fn leave(&mut self, seat: Seat);

    /// Lets one slot pass.
    fn advance(&mut self);

    /// Says how the match came out, once it has. The game keeps its own time limit.
    fn verdict(&self) -> Option<Verdict>;

    /// Returns figures to store with the result, which Muster does not read.
    fn statistics(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Returns how well a seat's player has done, at the end. Higher is better, in any unit, and ratings
    /// learn faster from it. It must not be anything that a player only claims.
    fn score(&self, _seat: Seat) -> Option<f64> {
        None
    }

    /// Returns the whole state, for [`restore`](Game::restore).
    fn snapshot(&self) -> Vec<u8>;

    /// Returns what one seat may see of the state, in any format that the game's clients read. In
    /// `timed` modes a player gets this and nothing else. Without it they get the whole snapshot.
    fn view(&self, _seat: Seat) -> Option<Vec<u8>> {
        None
    }

    /// Returns what a spectator may see in a `timed` mode. Without it they get the whole snapshot or,
    /// if the game has views for seats, an empty one.
    fn spectator_view(&self) -> Option<Vec<u8>> {
        None
    }

    /// Replaces the state with a snapshot of a game that has the same [`Setup`].
    fn restore(&mut self, snapshot: &[u8]) -> Result<(), BadSnapshot>;

    /// Says whether the true state is on the clients, not in the snapshot. One who joins such a game
    /// is also given the last checkpoint that a client uploaded, and the slots since.
    fn is_opaque(&self) -> bool {
        false
    }

    /// Returns a hash that differs when the state does. It is called in every slot.
    fn hash(&self) -> StateHash {
        StateHash::EMPTY.with(&self.snapshot())
    }
}
