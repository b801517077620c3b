//! The reference game: heroes walk, strike and respawn, and try to destroy the other team's base.
//!
//! The servers check every command against speed, range and cooldown. The payloads are described
//! in `proto/muster/arena/v1/arena.proto`.

#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod bot;
mod geometry;
mod rules;
mod walker;

mod messages {
    include!(concat!(env!("OUT_DIR"), "/muster.arena.v1.rs"));
}

pub use bot::choose_command;
pub use command::Kind as Order;
pub use messages::{Base, Command, Hero, Vector, World, command};
pub use rules::Arena;
pub use walker::Walker;
