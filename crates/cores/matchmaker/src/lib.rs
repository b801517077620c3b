//! The matchmaker: who leads, and the leader's players, parties, tickets and matches.
//!
//! The leader decides everything in memory, one input at a time, so a cancel and a match cannot
//! both win. It writes each decision to a journal, and holds back every answer and every piece of
//! news until the store has the journal up to there. If a commit fails, it forgets all that it knew
//! and starts again from the store.
//!
//! `Players`, `Parties`, `Rooms`, `Tickets` and `Matches` each own their state, and know nothing of each
//! other. The files under `leader` route between them.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod activity;
mod allocations;
pub mod backend;
mod backend_api;
mod codes;
mod dedicated;
mod journal;
mod keys;
mod leader;
mod lookups;
mod matches;
mod matchmaker;
mod parties;
mod plan;
mod players;
mod ratings;
mod ready_checks;
mod rooms;
mod servers;
mod settings;
mod tickets;
mod trends;

pub use activity::{Activity, Counters, ModeActivity, Waits};
pub use allocations::AllocationRequest;
pub use dedicated::{Agones, Allocator, Dedicated, Webhook};
pub use keys::{JoinKey, JoinKeys, UnsignedToken};
pub use matchmaker::{Effect, Matchmaker};
pub use settings::{Mode, Settings};
