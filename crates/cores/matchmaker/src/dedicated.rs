//! The settings of modes whose matches run on a studio's own servers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use muster_types::RegionName;
use serde::Deserialize;

/// How a mode's matches get onto the studio's servers.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dedicated {
    /// Without one, a match has no address, and the backend finds it a server.
    pub allocator: Option<Allocator>,
    /// In place of one allocator, each of the mode's regions has its own.
    pub regions: BTreeMap<RegionName, Allocator>,
    /// A match whose lease is not renewed for this long is aborted.
    #[serde(with = "humantime_serde")]
    pub lease: Duration,
    /// A join token is valid for this long.
    #[serde(with = "humantime_serde")]
    pub token_lifetime: Duration,
    /// A request to the allocator is made again if it takes longer than this.
    #[serde(with = "humantime_serde")]
    pub request_timeout: Duration,
    /// After this long without a server, a match is given up, and its tickets search on.
    #[serde(with = "humantime_serde")]
    pub allocation_timeout: Duration,
}

impl Default for Dedicated {
    fn default() -> Self {
        Self {
            allocator: None,
            regions: BTreeMap::new(),
            lease: Duration::from_mins(1),
            token_lifetime: Duration::from_mins(5),
            request_timeout: Duration::from_secs(5),
            allocation_timeout: Duration::from_secs(30),
        }
    }
}

impl Dedicated {
    /// Yields every allocator, after the key of its table.
    pub fn keyed_allocators(&self) -> impl Iterator<Item = (String, &Allocator)> {
        let only = self.allocator.iter().map(|only| ("allocator".into(), only));
        only.chain(self.regions.iter().map(|(region, own)| (format!("regions.{region}"), own)))
    }

    /// Gives the allocators to ask in turn for a match that has ranked these regions, each after its region.
    pub(crate) fn allocators(&self, ranked: &[RegionName]) -> Vec<(Option<RegionName>, Allocator)> {
        let only = self.allocator.clone().map(|only| (ranked.first().cloned(), only));
        let own =
            |region: &RegionName| Some((Some(region.clone()), self.regions.get(region)?.clone()));
        only.into_iter().chain(ranked.iter().filter_map(own)).collect()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Allocator {
    Webhook(Webhook),
    Agones(Agones),
}

/// An HTTP endpoint that is sent a match, and answers with an address.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    pub url: String,
    /// This file holds the bearer token of each request.
    pub token_file: Option<PathBuf>,
    /// These PEM certificates are trusted instead of the system's.
    pub ca_file: Option<PathBuf>,
}

/// Agones's allocator service, over gRPC.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agones {
    pub url: String,
    /// The game servers run in this Kubernetes namespace.
    pub namespace: String,
    /// Credentials are sealed for the token in this file, which the game servers have too. Stored
    /// rules may lack it, and must still be read, so it is the matchmaker that requires it.
    pub token_file: Option<PathBuf>,
    pub fleet: Option<String>,
    /// A game server must have these labels too.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// Players connect to the port of this name, or by default to the first.
    pub port_name: Option<String>,
    /// These PEM certificates are trusted instead of the system's.
    pub ca_file: Option<PathBuf>,
    /// These hold the client's PEM certificate and key, for mutual TLS.
    pub certificate_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}
