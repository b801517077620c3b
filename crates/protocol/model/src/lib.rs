//! What the processes of a cluster and their clients talk about, as checked types.
//!
//! [`wire`] converts them to and from the protocol's messages. A [`Machine`] is what acts on them.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod backend;
pub mod calls;
mod fleet;
mod lobby;
mod machine;
mod matches;
pub mod micros;
pub mod play;
mod properties;
mod refusal;
mod relay;
mod results;
mod rooms;
mod session;
mod timing;
pub mod wire;

pub use backend::{Assignment, BackendTicket, DedicatedServer, Hosting, JoinKeyId};
pub use fleet::{
    Address, Endpoints, GatewayListing, Grant, Listing, Pass, Peer, QuicEndpoint, SessionId, Side,
    VersionedLoad,
};
pub use lobby::{
    Command, CommandOutcome, Invitation, PartyView, PlayerOptions, Search, SearchEnd, SearchView,
    View,
};
pub use machine::{Answer, HeldCounts, Machine, Reply, Step, StreamId, Then};
pub use matches::{LogPart, MatchSpec, SeatSpec, slots_in};
pub use properties::{Properties, PropertyMap, TooManyProperties};
pub use refusal::Refusal;
pub use relay::{
    Departure, LatePolicy, MirrorNews, MirrorSpec, Mirrors, Relay, SyncMode, Whereabouts,
};
pub use results::{
    Correction, CorrectionCause, MatchReport, MatchResult, Migration, Outcome, PlayerResult,
};
pub use rooms::{RoomCommand, RoomQuery, RoomSettings};
pub use session::{Heartbeats, SessionEvent, SessionItem, SessionState};
pub use timing::{Recurring, Timing, earliest};
