use muster_client::Protocol;
use serde::{Deserialize, Serialize};

/// A transport, by its name in scenarios and reports.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum TransportName {
    #[default]
    Auto,
    Grpc,
    Websocket,
    Quic,
}

impl TransportName {
    pub(crate) const ALL: [Self; 4] = [Self::Auto, Self::Grpc, Self::Websocket, Self::Quic];

    pub(crate) fn of(protocol: Protocol) -> Self {
        Self::ALL.into_iter().find(|name| name.protocol() == protocol).unwrap_or_default()
    }

    pub(crate) fn protocol(self) -> Protocol {
        match self {
            Self::Auto => Protocol::Auto,
            Self::Grpc => Protocol::Grpc,
            Self::Websocket => Protocol::WebSocket,
            Self::Quic => Protocol::Quic,
        }
    }

    /// Returns the name of its group in a report. `auto` is a choice, and carries nothing itself.
    pub(crate) fn group(self) -> Option<&'static str> {
        match self {
            Self::Auto => None,
            Self::Grpc => Some("grpc"),
            Self::Websocket => Some("websocket"),
            Self::Quic => Some("quic"),
        }
    }
}
