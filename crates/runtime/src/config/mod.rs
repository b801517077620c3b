//! One configuration for all of a cluster's processes, each of which reads its own sections.
//!
//! Every process checks all of it, so that a misspelt key stops the first one that starts.

mod layers;
mod url;
mod validate;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

pub use layers::{Flags, Override, positive_duration};
use muster_admission::Assignment;
use muster_cluster::gateway::ServerEntry;
use muster_cluster::matchmaker::Mode;
use muster_cluster::server::Heartbeats;
use muster_cluster::{Timing, gateway, hosted, matchmaker, server};
use muster_types::{Demand, ModeName, PoolName, ServerName, Shares};
use serde::Deserialize;
pub use url::Url;

pub use crate::telemetry::Log;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub data_dir: PathBuf,
    /// `cluster.token` in the data folder, unless it is set.
    pub cluster_token_file: Option<PathBuf>,
    pub log: Log,
    pub timing: Timing,
    pub gateway: Gateway,
    pub game_server: GameServer,
    pub matchmaker: Matchmaker,
    pub modes: BTreeMap<ModeName, Mode>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gateway {
    pub listen: SocketAddr,
    pub cluster_listen: SocketAddr,
    pub admin_listen: SocketAddr,
    /// A client that calls the gateway by one of these names is given the servers' internal URLs.
    pub internal_hosts: Vec<String>,
    pub assignment: Assignment,
    pub servers: Vec<ServerEntry>,
    pub band_pool: PoolName,
    pub min_demand: Demand,
    #[serde(with = "humantime_serde")]
    pub token_lifetime: Duration,
    pub studio: Option<Studio>,
}

/// The studio's backend, whose JWTs log players in.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Studio {
    pub issuer: String,
    pub audience: String,
    /// The only one that is accepted, by its name in a JWT's header.
    pub algorithm: String,
    /// A public key in PEM or, for the HS algorithms, the shared secret.
    pub key_file: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GameServer {
    pub name: ServerName,
    pub listen: SocketAddr,
    pub cluster_listen: SocketAddr,
    pub public_url: Option<Url>,
    pub internal_url: Option<Url>,
    pub cluster_url: Option<Url>,
    pub gateways: Vec<Url>,
    pub capacity: Shares,
    pub move_waiters: bool,
    pub queue: muster_admission::Settings,
    pub heartbeats: Heartbeats,
    pub play: hosted::Settings,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Matchmaker {
    pub cluster_listen: SocketAddr,
    pub cluster_url: Option<Url>,
    #[serde(with = "humantime_serde")]
    pub pass_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub invitation_lifetime: Duration,
    #[serde(with = "humantime_serde")]
    pub code_lifetime: Duration,
    #[serde(with = "humantime_serde")]
    pub history_retention: Duration,
    /// A folder in which each mode's tickets are recorded, for `muster replay`.
    pub record_tickets: Option<PathBuf>,
}

/// Nothing is reachable from other machines until the operator says so.
fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

const GATEWAY_CLUSTER_PORT: u16 = 7401;

impl Default for Config {
    fn default() -> Self {
        Self {
            data_dir: "muster-data".into(),
            cluster_token_file: None,
            log: Log::default(),
            timing: Timing::default(),
            gateway: Gateway::default(),
            game_server: GameServer::default(),
            matchmaker: Matchmaker::default(),
            modes: BTreeMap::new(),
        }
    }
}

impl Default for Gateway {
    fn default() -> Self {
        let gateway::Settings { assignment, servers, band_pool, min_demand, token_lifetime } =
            Default::default();
        Self {
            listen: loopback(7400),
            cluster_listen: loopback(GATEWAY_CLUSTER_PORT),
            admin_listen: loopback(7402),
            internal_hosts: Vec::new(),
            studio: None,
            assignment,
            servers,
            band_pool,
            min_demand,
            token_lifetime,
        }
    }
}

impl Default for GameServer {
    fn default() -> Self {
        let server::Settings { capacity, queue, move_waiters, heartbeats, play, .. } =
            Default::default();
        Self {
            name: ServerName::from_static("game-1"),
            listen: loopback(7411),
            cluster_listen: loopback(7511),
            public_url: None,
            internal_url: None,
            cluster_url: None,
            gateways: vec![loopback(GATEWAY_CLUSTER_PORT).into()],
            capacity,
            move_waiters,
            queue,
            heartbeats,
            play,
        }
    }
}

impl Default for Matchmaker {
    fn default() -> Self {
        let defaults = matchmaker::Settings::default();
        Self {
            cluster_listen: loopback(7403),
            cluster_url: None,
            pass_interval: defaults.pass_interval,
            invitation_lifetime: defaults.invitation_lifetime,
            code_lifetime: defaults.code_lifetime,
            history_retention: defaults.history_retention,
            record_tickets: None,
        }
    }
}

impl Config {
    pub fn store_file(&self) -> PathBuf {
        self.data_dir.join("muster.db")
    }

    pub fn cluster_token_file(&self) -> PathBuf {
        self.cluster_token_file.clone().unwrap_or_else(|| self.data_dir.join("cluster.token"))
    }

    pub fn admin_token_file(&self) -> PathBuf {
        self.data_dir.join("admin.token")
    }

    /// Where a running gateway says what its admin listener's URL is.
    pub fn admin_url_file(&self) -> PathBuf {
        self.data_dir.join("admin.url")
    }

    /// Gives every mode this time limit, if there is one.
    pub fn set_match_length(&mut self, length: Option<Duration>) {
        for mode in self.modes.values_mut() {
            mode.match_length = length.unwrap_or(mode.match_length);
        }
    }

    pub fn gateway_settings(&self) -> gateway::Settings {
        let Gateway { assignment, servers, band_pool, min_demand, token_lifetime, .. } =
            self.gateway.clone();
        gateway::Settings { assignment, servers, band_pool, min_demand, token_lifetime }
    }

    pub fn server_settings(&self) -> server::Settings {
        let GameServer { capacity, queue, move_waiters, heartbeats, play, .. } =
            self.game_server.clone();
        server::Settings { capacity, queue, move_waiters, heartbeats, play, timing: self.timing }
    }

    pub fn matchmaker_settings(&self) -> matchmaker::Settings {
        matchmaker::Settings {
            modes: self.modes.clone(),
            pass_interval: self.matchmaker.pass_interval,
            invitation_lifetime: self.matchmaker.invitation_lifetime,
            code_lifetime: self.matchmaker.code_lifetime,
            history_retention: self.matchmaker.history_retention,
            timing: self.timing,
        }
    }
}
