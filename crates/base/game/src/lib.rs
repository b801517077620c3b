//! What is played in a match, on servers and on clients alike.
//!
//! A [`Game`] holds the rules. On each mirror a [`Scene`] runs one from loading to a [`Verdict`],
//! and judges every event. On a client a [`Replica`] follows the judged slots, and a [`Prediction`]
//! runs ahead of them. A [`Script`] makes both, which is also the way to test a game.
//!
//! What is hidden from these pages is for Muster's own crates, and may change in any release.

#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod event;
mod game;
mod hash;
#[doc(hidden)]
pub mod limits;
mod passthrough;
mod player;
mod prediction;
mod registry;
mod replica;
mod scene;
mod script;
mod smoothing;
mod verdict;

pub use event::{Action, Event, Judged, JudgedSlot, Phase, Recipient, Seat, Team};
pub use game::{BadSnapshot, Game, Rejected, Setup};
pub use hash::StateHash;
pub use muster_types::{GameName, Slot, Time};
pub use passthrough::Passthrough;
#[doc(hidden)]
pub use player::{Attendance, Player, Presence};
pub use prediction::{Predict, Prediction, TooFarAhead};
pub use registry::Registry;
pub use replica::Replica;
#[doc(hidden)]
pub use scene::SavedScene;
pub use scene::{Scene, Snapshot};
pub use script::Script;
pub use smoothing::Smoother;
pub use verdict::{Ending, Verdict};
