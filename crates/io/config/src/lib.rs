//! One configuration for all of a cluster's processes, each of which reads its own sections.
//!
//! Every process checks all of it, so that a misspelt key stops the first one that starts.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]

mod emulation;
mod game_server;
mod gateway;
mod ladder;
mod layers;
mod matchmaker;
mod modes;
mod rules;
mod store;
mod transport;
mod url;
mod validate;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::{NonZeroU8, NonZeroUsize};
use std::path::PathBuf;

pub use emulation::Emulation;
pub use game_server::GameServer;
pub use gateway::{Gateway, Logins, OneOrMore, Studio};
pub use layers::{Flags, Override, positive_duration};
pub use matchmaker::Matchmaker;
pub use muster_gateway_core::ServerEntry;
use muster_matchmaker_core::Mode;
use muster_model::Timing;
use muster_process::Log;
use muster_process::cores;
use muster_rating::Ladder;
use muster_types::{ModeName, Rating, RegionName};
pub use rules::{WrittenRules, rules_in};
use serde::Deserialize;
pub use store::{Hidden, Store};
pub use transport::{Certificate, Limits, Origin, Tls, Web};
pub use url::Url;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub data_dir: PathBuf,
    /// This defaults to `cluster.token` in the data folder.
    pub cluster_token_file: Option<PathBuf>,
    /// A gateway or a game server is in this region.
    pub region: Option<RegionName>,
    #[serde(skip)]
    pub emulation: Option<Emulation>,
    pub store: Store,
    pub log: Log,
    /// Serves `/metrics`, `/livez` and `/readyz` over plain HTTP, to anyone who reaches it.
    pub metrics_listen: Option<SocketAddr>,
    /// This defaults to half of the cores.
    pub threads: Option<NonZeroU8>,
    /// A player who has no rating in a pool starts with this one.
    pub initial_rating: Rating,
    pub ladder: Ladder,
    pub timing: Timing,
    pub tls: Tls,
    pub web: Web,
    pub limits: Limits,
    /// The `x-forwarded-for` header of these proxies is believed.
    pub trusted_proxies: Vec<ipnet::IpNet>,
    pub gateway: Gateway,
    pub game_server: GameServer,
    pub matchmaker: Matchmaker,
    pub modes: BTreeMap<ModeName, Mode>,
    #[serde(skip)]
    pub written_rules: WrittenRules,
}

/// Nothing is reachable from other machines until the operator says so.
fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

impl Default for Config {
    fn default() -> Self {
        Self {
            data_dir: "muster-data".into(),
            cluster_token_file: None,
            region: None,
            emulation: None,
            store: Store::default(),
            log: Log::default(),
            metrics_listen: None,
            threads: None,
            initial_rating: Rating::INITIAL,
            ladder: Ladder::default(),
            timing: Timing::default(),
            tls: Tls::default(),
            web: Web::default(),
            limits: Limits::default(),
            trusted_proxies: Vec::new(),
            gateway: Gateway::default(),
            game_server: GameServer::default(),
            matchmaker: Matchmaker::default(),
            modes: BTreeMap::new(),
            written_rules: WrittenRules::default(),
        }
    }
}

impl Config {
    /// Threads that have too little to do cost more in waking each other than they save.
    pub fn threads(&self) -> NonZeroUsize {
        let half_the_cores = || NonZeroUsize::new(cores().get() / 2).unwrap_or(NonZeroUsize::MIN);
        self.threads.map_or_else(half_the_cores, Into::into)
    }

    pub fn store_file(&self) -> PathBuf {
        self.data_dir.join("muster.db")
    }

    pub fn cluster_token_file(&self) -> PathBuf {
        self.cluster_token_file.clone().unwrap_or_else(|| self.data_dir.join("cluster.token"))
    }

    pub fn admin_token_file(&self) -> PathBuf {
        self.data_dir.join("admin.token")
    }

    /// Returns the file to which a running gateway writes its admin listener's URL.
    pub fn admin_url_file(&self) -> PathBuf {
        self.data_dir.join("admin.url")
    }
}
