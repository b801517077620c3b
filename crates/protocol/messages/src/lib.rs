//! The messages of Muster's protocol, and the few conversions that clients and servers both need.
//!
//! Nothing here does I/O. A call is a method's name and the bytes of its messages.

// This crate is internal to Muster, but for `v1` and `Error`, which `muster-client` exports.
#![doc(hidden)]

pub mod channel;
mod difference;
mod error;
mod log;
mod play;
pub mod socket;

use std::fmt;

pub use error::Error;
pub use log::{ReplayError, replay};
pub use play::{Malformed, team_numbers, teams};
use prost::bytes::Bytes;
use prost::{DecodeError, Message};

use self::cluster::v1::command_request::Command;

/// The request of a method.
pub trait Rpc: Message + Default + 'static {
    type Response: Message + Default + 'static;
    /// It is a path such as `/muster.v1.AuthService/Login`.
    const METHOD: &str;
}

/// Reads the request of a lobby call as the command that carries it to the matchmaker.
pub type ReadCommand = fn(Bytes) -> Result<Command, DecodeError>;

/// A game server passes each of these methods on to the matchmaker.
pub const LOBBY_METHODS: &[(&str, ReadCommand)] = include!(concat!(env!("OUT_DIR"), "/lobby.rs"));

/// These are the players' calls that have one request and one response.
pub const PLAYER_METHODS: &[&str] = include!(concat!(env!("OUT_DIR"), "/player.rs"));

/// A listener answers this call without a token, so a client can time a round trip with it.
pub const PROBE_METHOD: &str = "/grpc.health.v1.Health/Check";

/// This metadata names the game server that a call is for, so that a proxy can route it.
pub const SERVER_METADATA: &str = "muster-server";

/// What players' clients speak.
#[allow(clippy::large_enum_variant, reason = "boxing a variant later would break clients")]
pub mod v1 {
    include!(concat!(env!("OUT_DIR"), "/muster.v1.rs"));

    /// gRPC reflection serves these.
    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/player.bin"));
}

pub mod backend {
    /// What a studio's backend and dedicated servers speak.
    #[allow(clippy::large_enum_variant, reason = "generated code")]
    pub mod v1 {
        include!(concat!(env!("OUT_DIR"), "/muster.backend.v1.rs"));

        /// gRPC reflection serves these.
        pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/backend.bin"));
    }
}

pub mod cluster {
    /// What the cluster's processes speak among themselves.
    pub mod v1 {
        include!(concat!(env!("OUT_DIR"), "/muster.cluster.v1.rs"));

        /// gRPC reflection serves these.
        pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/cluster.bin"));
    }
}

pub mod admin {
    /// What operators' tools speak.
    pub mod v1 {
        include!(concat!(env!("OUT_DIR"), "/muster.admin.v1.rs"));

        /// gRPC reflection serves these.
        pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/admin.bin"));
    }
}

pub mod sdk {
    /// What passes between the client core and the SDKs of other languages.
    #[allow(clippy::large_enum_variant, reason = "generated code")]
    pub mod v1 {
        include!(concat!(env!("OUT_DIR"), "/muster.sdk.v1.rs"));

        /// The SDKs' types are generated from these.
        pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sdk.bin"));
    }
}

impl fmt::Debug for v1::GuestCredentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GuestCredentials").finish_non_exhaustive()
    }
}

impl fmt::Debug for v1::PasswordCredentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PasswordCredentials").field("name", &self.name).finish_non_exhaustive()
    }
}

impl fmt::Debug for v1::StudioCredentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StudioCredentials").finish_non_exhaustive()
    }
}

impl admin::v1::ModeRatings {
    /// Adds up the bands.
    pub fn total(&self) -> admin::v1::PredictionBand {
        let sum = |of: fn(&admin::v1::PredictionBand) -> f64| self.bands.iter().map(of).sum();
        admin::v1::PredictionBand {
            matches: sum(|band| band.matches),
            predicted: sum(|band| band.predicted),
            won: sum(|band| band.won),
        }
    }
}
