//! The `[tls]`, `[web]` and `[limits]` sections, which every listener follows.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use http::Uri;
use ipnet::IpNet;
use serde::Deserialize;

use super::validate::{Checked, require};

/// The operator's certificates. Cluster listeners need none: theirs come from the cluster's token.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tls {
    pub players: Option<Certificate>,
    pub admin: Option<Certificate>,
    pub backend: Option<Certificate>,
}

/// Two files in PEM, which are read again when they change.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Certificate {
    /// The file holds the listener's own certificate, and then any intermediate ones.
    pub certificate_file: PathBuf,
    pub key_file: PathBuf,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    /// Pages of these sites may call the players' listeners.
    pub allowed_origins: Vec<Origin>,
}

/// A site as a browser names it, with `*` for any port, or `*` alone for all.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Origin(String);

impl Origin {
    pub fn covers(&self, origin: &[u8]) -> bool {
        let any_port = self.0.strip_suffix(":*");
        let origin = match (any_port, origin.iter().rposition(|byte| !byte.is_ascii_digit())) {
            (Some(_), Some(colon)) if origin[colon] == b':' => &origin[..colon],
            _ => origin,
        };
        self.0 == "*" || any_port.unwrap_or(&self.0).as_bytes().eq_ignore_ascii_case(origin)
    }
}

impl TryFrom<String> for Origin {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // A browser sends no path and no default port, so an entry with one would never match.
        let as_browsers_send = |uri: Uri| {
            let (scheme, host) =
                (uri.scheme_str()?, uri.host().filter(|host| !host.contains('*'))?);
            Some(match (scheme, uri.port_u16()) {
                (_, None) | ("http", Some(80)) | ("https", Some(443)) => {
                    format!("{scheme}://{host}")
                }
                (_, Some(port)) => format!("{scheme}://{host}:{port}"),
            })
        };
        let site = text.strip_suffix(":*").map_or(text.clone(), |host| format!("{host}:1"));
        if text == "*" || site.parse().ok().and_then(as_browsers_send) == Some(site) {
            return Ok(Self(text));
        }
        Err(
            "expected `*`, or an origin such as https://play.example.com, with no path or default port",
        )
    }
}

/// The limits of each listener.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub connections: NonZeroU32,
    /// This bounds the connections on which no call has succeeded yet.
    pub unauthenticated_connections: NonZeroU32,
    /// This applies at a players' listener, to one IPv4 address or one /64 of IPv6.
    pub connections_per_address: NonZeroU32,
    /// These networks, such as a load test's, are exempt from that limit and from those on logins.
    pub exempt: Vec<IpNet>,
    /// A connection has this long for its handshakes and a call that succeeds.
    #[serde(with = "humantime_serde")]
    pub handshake_timeout: Duration,
    /// A player's connection may have this many calls open at once.
    pub streams: NonZeroU32,
    /// This applies to a player's connection, which may save up two seconds' worth.
    pub calls_per_second: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        let count = |count| NonZeroU32::new(count).expect("no default is zero");
        let loopback = IpNet::new_assert(Ipv4Addr::LOCALHOST.into(), 8).trunc();
        Self {
            connections: count(100_000),
            unauthenticated_connections: count(10_000),
            connections_per_address: count(1000),
            exempt: vec![loopback, IpAddr::from(Ipv6Addr::LOCALHOST).into()],
            handshake_timeout: Duration::from_secs(10),
            streams: count(64),
            calls_per_second: count(100),
        }
    }
}

pub(super) fn check(limits: &Limits) -> Checked {
    let sane = Duration::from_millis(100)..=Duration::from_mins(10);
    let sane = sane.contains(&limits.handshake_timeout);
    require(sane, "limits.handshake_timeout", "must be 100ms to 10m")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_for_the_port_covers_that_host_alone() {
        let origin = Origin::try_from("http://127.0.0.1:*".to_owned()).unwrap();
        for own in ["http://127.0.0.1", "http://127.0.0.1:5173"] {
            assert!(origin.covers(own.as_bytes()), "{own}");
        }
        for other in ["http://127.0.0.12", "https://127.0.0.1:1", "http://127.0.0.1.example:1"] {
            assert!(!origin.covers(other.as_bytes()), "{other}");
        }
        assert!(Origin::try_from("http://localhost:80:*".to_owned()).is_err());
    }
}
