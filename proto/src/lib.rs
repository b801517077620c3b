//! Muster's gRPC protocol, and the few conversions that clients and servers both need.

// Internal to Muster, but for `v1`, which `muster-client` exports.
#![doc(hidden)]

mod codec;
#[doc(hidden)]
pub mod encoded;
mod play;
mod status;

use std::fmt;

pub use codec::Codec;
pub use play::{Malformed, team_numbers, teams};
pub use status::{reason_of, refusal, retry_delay_of};

/// The metadata that names the game server a call is for, so that a proxy can route it.
pub const SERVER_METADATA: &str = "muster-server";

/// What players' clients speak.
#[allow(clippy::large_enum_variant, reason = "boxing a variant later would break clients")]
pub mod v1 {
    tonic::include_proto!("muster.v1");

    /// For gRPC reflection.
    pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("player");
}

pub mod backend {
    /// What a studio's backend and dedicated servers speak.
    #[allow(clippy::large_enum_variant, reason = "generated code")]
    pub mod v1 {
        tonic::include_proto!("muster.backend.v1");

        /// For gRPC reflection.
        pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("backend");
    }
}

pub mod cluster {
    /// What the cluster's processes speak among themselves.
    pub mod v1 {
        tonic::include_proto!("muster.cluster.v1");

        /// For gRPC reflection.
        pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("cluster");
    }
}

pub mod admin {
    /// What operators' tools speak.
    pub mod v1 {
        tonic::include_proto!("muster.admin.v1");

        /// For gRPC reflection.
        pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("admin");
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
