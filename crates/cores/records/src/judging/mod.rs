//! Turns what a match's servers saw into an outcome for each of its players.
//!
//! A [`Scoresheet`] holds the facts. [`verdict`] finds the result in them, [`ratings`] what it does
//! to each player, and [`disputes`] whom to disbelieve when the players cannot agree. A [`Void`] undoes it all.

pub mod disputes;
mod ratings;
mod scoresheet;
#[cfg(test)]
mod tests;
mod verdict;
mod void;

pub use scoresheet::Scoresheet;
pub use void::Void;
