//! How the servers of a match agree on one order of events, with no shared clock.
//!
//! Each [`Mirror`] alone decides which slot its own players' events fall in. It sends its peers
//! [`Batch`]es of them, each with a watermark: "nothing more from me up to this slot". A slot is
//! confirmed once every mirror's watermark has passed it. No timeout ever decides an order.

#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod batch;
mod clock;
mod cursor;
mod log;
mod mirror;
mod order;

pub use batch::{Batch, MirrorId};
pub use mirror::Mirror;
