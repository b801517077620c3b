//! A program's runtime: its threads, its tasks and state machines, and its exit status.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]

mod driver;
mod failure;
mod log;
mod outputs;
mod system;
mod tasks;

pub use driver::{Inbox, Mailbox, Wait, instant_of, mailbox, now};
pub use failure::{Failure, causes};
pub use log::Log;
pub use outputs::check_outputs;
pub use system::{
    block_on, block_on_threads, cores, incarnation, random, stop_signal, wall_clock_micros,
};
pub use tasks::{Drain, Tasks};

/// What a library's large `async fn` returns instead. The body of an `async fn` is compiled again in
/// each crate that awaits it, with all that it spawns. A boxed one is compiled once.
pub type Work<'a, T> = std::pin::Pin<Box<dyn Future<Output = Result<T, Failure>> + 'a>>;
