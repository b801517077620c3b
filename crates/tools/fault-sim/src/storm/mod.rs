//! Runs from a seed: a cluster and its players go through random faults, and then must recover.

mod cluster;
mod fade;
mod faults;
mod run;
mod studio;
mod sweep;

pub use run::{Tally, storm};
pub use sweep::{Sweep, sweep};
