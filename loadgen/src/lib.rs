//! Simulated mobile clients for a Muster cluster. They play through the client library, like any game.
//!
//! A [`Scenario`] says who comes and when. [`run`] gives each of them a task and a phone, and
//! gathers what they measure into a [`Report`]. A [`TicketLoad`] plays a studio's backend instead.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]

mod arrivals;
mod capacity;
mod listeners;
mod measure;
mod phone;
mod player;
mod report;
mod run;
mod scenario;
mod stand_in;
mod tickets;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use capacity::{CapacityReport, CapacityTest};
pub use measure::Progress;
pub use report::{Findings, Report, Threshold, Verdict};
pub use run::run;
pub use scenario::{Overrides, Scenario, TransportName};
pub use tickets::{TicketLoad, TicketReport};
use tokio::time::{Instant, sleep_until};

/// Ignores poisoning, since the figures stay valid even if a player panicked.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sleeps for ever if there is no deadline.
async fn sleep_until_some(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
