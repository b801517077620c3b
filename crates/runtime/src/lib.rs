//! What each Muster server needs: configuration, logs, tokens, listeners, and a driver that runs the
//! cluster's state machines on tokio.

pub mod config;
mod driver;
mod listener;
mod peers;
mod process;
mod secret;
mod tasks;
mod telemetry;
mod token;
pub mod wire;

pub use driver::{Inbox, Mailbox, mailbox, now};
pub use listener::{
    Audience, CalledAs, Grpc, Listener, PLAYER_MESSAGE_LIMIT, Readiness, Routes, Rpc,
};
pub use peers::{Authorized, Peers, connect};
pub use process::{block_on, incarnation, random, run_server, stop_signal};
pub use secret::Secret;
pub use tasks::Tasks;
pub use token::{PassClaims, Signer, Verifier};
