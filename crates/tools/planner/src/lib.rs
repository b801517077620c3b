//! Simulates, plans and replays by running the servers' own cores on a virtual clock.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]

mod admission_trace;
mod bands;
mod cells;
mod dates;
mod engine;
pub mod flexmatch;
mod measure;
mod plan;
mod present;
pub mod ratings;
pub mod regions;
pub mod replay;
mod scenario;
mod simulate;

pub use admission_trace::{AdmissionTrace, Seating};
pub use measure::{Group, Matches, Moment, Outcome, Players};
pub use plan::{InvalidTarget, Plan, PlanError, Target, Trial, plan};
pub use scenario::{Overrides, Preset, Scenario, Server, read_load_trace};
pub use simulate::{Comparison, Rules, compare, simulate};
