use std::fmt;
use std::sync::Arc;

use muster_admission::Load;
use muster_types::{Generation, Incarnation, PlayerId, RegionName, ServerName};
use serde::{Deserialize, Serialize};

/// The URL of a gRPC listener.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Address(Arc<str>);

impl Address {
    pub fn new(url: &str) -> Self {
        Self(url.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Gives the URL of the same host and port for QUIC, which always has TLS.
    #[must_use]
    pub fn over_quic(&self) -> Self {
        let Some(authority) = self.0.strip_prefix("http://") else { return self.clone() };
        let authority = authority.trim_end_matches('/');
        let has_port = authority.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
        Self::new(&format!("https://{authority}{}", if has_port { "" } else { ":80" }))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One run of a game server, as the rest of the cluster reaches it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Peer {
    pub name: ServerName,
    pub incarnation: Incarnation,
    pub address: Address,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<RegionName>,
}

/// Where players reach a gateway that has a region.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GatewayListing {
    pub url: Address,
    pub region: RegionName,
}

/// A load reaches a gateway by several ways, and the version tells which is the newest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct VersionedLoad {
    pub version: u64,
    pub load: Load,
}

/// Which side of a port mapping or NAT a client is on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Side {
    #[default]
    Outside,
    /// The client is on the servers' own network, where their public addresses may not work.
    Inside,
}

/// Where clients reach a game server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Endpoints {
    pub public: Address,
    pub internal: Option<Address>,
    pub quic: Option<QuicEndpoint>,
}

/// Where a game server takes QUIC and WebTransport.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuicEndpoint {
    pub url: Address,
    /// These are the hashes of the server's own certificates. With the operator's there are none.
    pub certificate_hashes: Vec<[u8; 32]>,
}

impl Endpoints {
    pub fn seen_from(&self, side: Side) -> &Address {
        self.internal.as_ref().filter(|_| side == Side::Inside).unwrap_or(&self.public)
    }

    fn quic_seen_from(&self, side: Side) -> Option<QuicEndpoint> {
        let mut quic = self.quic.clone()?;
        if let (Side::Inside, Some(internal)) = (side, &self.internal) {
            quic.url = internal.over_quic();
        }
        Some(quic)
    }
}

/// What a game server reports of itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listing {
    pub peer: Peer,
    pub endpoints: Endpoints,
    pub load: VersionedLoad,
}

impl Listing {
    pub fn grant(self, session: SessionId, side: Side) -> Grant {
        let endpoint = self.endpoints.seen_from(side).clone();
        Grant { session, endpoint, quic: self.endpoints.quic_seen_from(side), server: self.peer }
    }
}

/// One of a player's sessions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SessionId {
    pub player: PlayerId,
    pub generation: Generation,
}

/// A session, and the server that keeps a seat or a place for it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant {
    pub session: SessionId,
    pub server: Peer,
    pub endpoint: Address,
    pub quic: Option<QuicEndpoint>,
}

/// A grant, and the signed token by which a client shows that it holds it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pass {
    pub grant: Grant,
    pub token: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_keeps_its_port_over_quic() {
        for (url, expected) in [
            ("http://a:7411", "https://a:7411"),
            ("https://a", "https://a"),
            ("http://a/", "https://a:80"),
            ("http://[::1]", "https://[::1]:80"),
        ] {
            assert_eq!(Address::new(url).over_quic().as_str(), expected);
        }
    }
}
