//! What results and scores say of players' skill, and their places on a ladder.
//!
//! A player's [`Skill`] combines two witnesses. One is their wins, as Weng and Lin (2011) rate them.
//! The other is their scores, as in TrueSkill 2 (Minka, Cleven and Zaykov, 2018). A [`ModeModel`] learns
//! how far to believe the scores, from how well each belief would have predicted the later wins.
//! The [`Ladder`] moves by wins alone.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod calibration;
mod edge;
mod evidence;
mod game;
mod ladder;
mod lineup;
mod model;
mod odds;
mod player;
mod scores;
mod skill;

pub use calibration::{Band, Calibration};
pub use game::{Game, Participant, RatingModel, Stake, TeamResult};
pub use ladder::{Ladder, Points, Season, Standing, Tier};
pub use model::ModeModel;
pub use player::{Effect, Moment, PoolRating, Progress};
pub use skill::Skill;
