//! Everything that a Muster client decides, as a state machine without I/O.
//!
//! A [`Client`] is one player. It takes the game's commands, received messages and the time, and
//! gives plain data: [`Effect`]s for the network, events and updates for the game, and its next
//! deadline. It owns the retries and their delays, the token's refresh, heartbeats, resuming, moves,
//! the choice between TCP and datagrams, the clocks and the stamps of inputs.
//! `muster-client` drives it from tokio, and the fault simulation from a seed. The SDKs of other
//! languages reach it through a [`Facade`].

// This crate is internal to Muster, except for what `muster-client` exports.
#![doc(hidden)]
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod account;
mod backoff;
mod call;
mod client;
mod clock;
mod credentials;
mod distance;
mod facade;
mod io;
mod play;
mod regions;
mod session;

pub use client::Client;
pub use clock::ClockOffset;
pub use credentials::Credentials;
pub use facade::Facade;
pub use io::{Destination, Effect, Id, Shape, Start};
pub use play::{Datagrams, Follower, History, Joined, Message, Play, Reset, Update};
pub use session::{Event, Session};
