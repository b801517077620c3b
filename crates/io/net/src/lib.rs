//! A server's network: its listeners and their limits, and its calls to other servers.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]

mod delay;
mod dial;
mod listener;
mod peers;
mod probes;
mod readiness;
mod run;
mod service;
mod web;

pub use dial::connect;
pub use listener::{Audience, Connections, Context, Listener, Pipe, QuicPipe, Routes, Upstream};
pub use peers::Peers;
pub use probes::serve_metrics;
pub use readiness::{LIVENESS, Readiness};
pub use run::run_server;
pub use service::{Handler, Inlet, Messages, Request, Service, decode, encode, once};
pub use web::WebClient;
