//! A scenario as it is written, and the flags that override it.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use humantime::parse_duration;
use muster_config::Url;
use muster_types::{Demand, ModeName, RegionName};
use muster_workload::{LoadModel, Population};
use serde::Deserialize;

use super::networks::NetworkTable;
use super::studio::StudioTable;
use super::traffic::Flow;
use super::traits::Draw;
use super::{Mix, Mobile, TransportName};
use crate::Threshold;

/// Each key that is also a flag is described at [`Overrides`].
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ScenarioFile {
    pub(super) name: Option<String>,
    pub(super) gateway: Option<Urls>,
    pub(super) admin: Option<Url>,
    pub(super) admin_token_file: Option<PathBuf>,
    pub(super) backend: Option<Url>,
    pub(super) backend_token_file: Option<PathBuf>,
    #[serde(with = "humantime_serde")]
    pub(super) match_length: Option<Duration>,
    pub(super) ca_file: Option<PathBuf>,
    pub(super) source_addresses: Vec<IpAddr>,
    pub(super) players_per_connection: Option<u32>,
    pub(super) players: Option<u32>,
    #[serde(with = "humantime_serde")]
    pub(super) ramp: Option<Duration>,
    #[serde(with = "humantime_serde")]
    pub(super) duration: Option<Duration>,
    pub(super) mode: Option<Mix<ModeName>>,
    pub(super) network: Option<Mix<String>>,
    pub(super) home: Option<Mix<RegionName>>,
    #[serde(with = "humantime_serde")]
    pub(super) between_regions: Option<Duration>,
    pub(super) transport: Option<TransportName>,
    pub(super) login: Option<Mix<Login>>,
    pub(super) party: Option<Mix<u8>>,
    pub(super) room: Option<Mix<u8>>,
    pub(super) spectators: Option<Mix<u16>>,
    pub(super) role: Option<Mix<String>>,
    pub(super) attributes: BTreeMap<String, Draw>,
    pub(super) search_attributes: BTreeMap<String, Draw>,
    pub(super) inputs_per_second: Option<f64>,
    pub(super) payload_bytes: Option<Mix<usize>>,
    pub(super) replay: Option<PathBuf>,
    pub(super) messages: Vec<Flow>,
    pub(super) shares: Option<Demand>,
    #[serde(with = "humantime_serde")]
    pub(super) stay: Option<Duration>,
    pub(super) idle: bool,
    pub(super) come_back: bool,
    pub(super) measure_servers: bool,
    pub(super) seed: Option<u64>,
    pub(super) thresholds: Vec<Threshold>,
    pub(super) load: Option<LoadModel>,
    pub(super) scale: Option<f64>,
    pub(super) population: Population,
    pub(super) networks: BTreeMap<String, NetworkTable>,
    pub(super) mobile: Mobile,
    pub(super) studio: Option<StudioTable>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a URL, or a list of them")]
pub(super) enum Urls {
    One(String),
    Several(Vec<String>),
}

/// How a player logs in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Login {
    Guest,
    Password,
    Studio,
}

impl FromStr for Login {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "guest" => Ok(Self::Guest),
            "password" => Ok(Self::Password),
            "studio" => Ok(Self::Studio),
            _ => Err("the logins are guest, password and studio"),
        }
    }
}

/// Values that take the place of the scenario's own.
#[derive(Clone, Default, clap::Args)]
pub struct Overrides {
    /// How many players come in the run; it scales a load model [default: 100]
    #[arg(long, value_name = "N", help_heading = "Load")]
    pub players: Option<u32>,
    /// They arrive evenly over this time [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = "Load")]
    pub ramp: Option<Duration>,
    /// Of the whole run, the ramp included [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = "Load")]
    pub duration: Option<Duration>,
    /// Seeds the arrivals, the mixes, the inputs and the networks [default: 1]
    #[arg(long, value_name = "N", help_heading = "Load")]
    pub seed: Option<u64>,

    /// The mode to search in, or a mix such as arena-5v5=3,arena-1v1=1 [default: arena-5v5]
    #[arg(long, value_name = "NAME", help_heading = "Players")]
    pub mode: Option<Mix<ModeName>>,
    /// none, wifi, 5g, 4g, 3g, 2g, one of the scenario's, a CSV file of round trips, or a mix
    /// [default: none]
    #[arg(long, value_name = "NAME", help_heading = "Players")]
    pub network: Option<Mix<String>>,
    /// The region that they live 20 ms from, or a mix such as eu=3,us=1; others are 100 ms further
    #[arg(long, value_name = "REGION", help_heading = "Players")]
    pub home: Option<Mix<RegionName>>,
    /// What carries play; `auto` takes QUIC where it passes, and gRPC elsewhere [default: auto]
    #[arg(long, value_name = "NAME", help_heading = "Players")]
    pub transport: Option<TransportName>,
    /// guest, password, studio, or a mix [default: guest]
    #[arg(long, value_name = "KIND", help_heading = "Players")]
    pub login: Option<Mix<Login>>,
    /// How many friends come together, or a mix such as 1=8,2=3,5=1 [default: 1]
    #[arg(long, value_name = "SIZE", help_heading = "Players")]
    pub party: Option<Mix<u8>>,
    /// How many friends meet in a room instead, or a mix in which 0 is those who search [default: 0]
    #[arg(long, value_name = "SIZE", help_heading = "Players")]
    pub room: Option<Mix<u8>>,
    /// How many of the players come to watch each party or room, or a mix [default: 0]
    #[arg(long, value_name = "N", help_heading = "Players")]
    pub spectators: Option<Mix<u16>>,
    /// The roles that they take, as in tank=1,healer+tank=1,any=3 [default: any]
    #[arg(long, value_name = "NAME", help_heading = "Players")]
    pub role: Option<Mix<String>>,
    /// Each one's demand, above 0 and at most 1 [default: 1]
    #[arg(long, value_name = "X", help_heading = "Players")]
    pub shares: Option<Demand>,
    /// Each leaves this long after admission, or once the match under way has ended
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = "Players")]
    pub stay: Option<Duration>,
    /// They get admitted, and then only send heartbeats
    #[arg(long, help_heading = "Players")]
    pub idle: bool,
    /// One who has left comes back at once
    #[arg(long, help_heading = "Players")]
    pub come_back: bool,
    /// They time the game servers before they connect, so that `preference` seats them at the nearest
    #[arg(long, help_heading = "Players")]
    pub measure_servers: bool,

    /// How many inputs each sends in a second [default: 20]
    #[arg(long, value_name = "N", help_heading = "Play")]
    pub inputs_per_second: Option<f64>,
    /// The size of an input, or a mix; the arena's bots send their own orders [default: 32]
    #[arg(long, value_name = "N", help_heading = "Play")]
    pub payload_bytes: Option<Mix<usize>>,
    /// A match's log, whose inputs they send at their recorded times
    #[arg(long, value_name = "FILE", help_heading = "Play")]
    pub replay: Option<PathBuf>,
    /// A backend listener, through which the generator stands in for a dedicated mode's servers
    #[arg(long, value_name = "URL", help_heading = "Play")]
    pub backend: Option<Url>,
    /// Its token [default: muster-data/backend.token]
    #[arg(long, value_name = "FILE", help_heading = "Play")]
    pub backend_token_file: Option<PathBuf>,
    /// How long such a server plays before it reports [default: 20s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = "Play")]
    pub match_length: Option<Duration>,

    /// A gateway; with several, players take turns and fail over [default: http://127.0.0.1:7400]
    #[arg(long, value_name = "URL", value_delimiter = ',', help_heading = "Cluster")]
    pub gateway: Vec<String>,
    /// An admin listener, through which players get the scenario's ratings
    #[arg(long, value_name = "URL", help_heading = "Cluster")]
    pub admin: Option<Url>,
    /// Its token [default: muster-data/admin.token]
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    pub admin_token_file: Option<PathBuf>,
    /// Certificates in PEM to trust, beside the system's
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    pub ca_file: Option<PathBuf>,
    /// An address of this machine to connect from; players take turns among several
    #[arg(long, value_name = "IP", value_delimiter = ',', help_heading = "Cluster")]
    pub source_address: Vec<IpAddr>,
    /// So many players, up to 20, share each connection [default: 1]
    #[arg(long, value_name = "N", help_heading = "Cluster")]
    pub players_per_connection: Option<u32>,
}
