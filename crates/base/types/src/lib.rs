//! The vocabulary of every Muster crate: ids, shares, ratings, time and rates.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod attribute;
mod id;
mod name;
mod rate;
mod rating;
mod score;
mod shares;
mod time;

pub use attribute::Attribute;
pub use id::{
    Epoch, Generation, Incarnation, InvalidId, MatchId, PartyId, PlayerId, RoomId, TicketId,
};
pub use name::{GameName, InvalidName, ModeName, PoolName, RegionName, ServerName, StaffName};
pub use rate::RateLimiter;
pub use rating::{InvalidRating, Rating};
pub use score::{InvalidScore, Score};
pub use shares::{Demand, InvalidShares, Shares};
pub use time::{Slot, Time, Timestamp};

/// A client states this version of the player-facing protocol at login.
pub const PROTOCOL_VERSION: u32 = 1;
