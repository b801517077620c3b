//! A whole cluster in memory, for tests: the production state machines, on a virtual clock, with no
//! socket. Every delay and id comes from one seed, so a run replays exactly.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]

mod bot;
mod control;
mod datagrams;
mod drivers;
mod games;
mod machines;
mod network;
mod process;
mod referee;
mod regions;
mod scripted;
mod services;
mod storm;
mod stream;
mod studio;
mod tokens;
mod transport;
mod world;

pub use network::Pending;
pub use scripted::client::{Client, Player};
pub use storm::{Sweep, Tally, storm, sweep};
pub use world::{Allocator, Blueprint, World};
