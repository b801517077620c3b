//! A scenario as it is written.

use std::path::PathBuf;
use std::time::Duration;

use muster_admission::{Assignment, Band, Settings};
use muster_placement::{Placer, Policy};
use muster_types::{ServerName, Shares};
use muster_workload::{LoadModel, Population};
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ScenarioFile {
    pub(super) name: Option<String>,
    #[serde(default)]
    pub(super) seed: u64,
    #[serde(default = "one")]
    pub(super) scale: f64,
    pub(super) assignment: Option<Assignment>,
    /// Zero turns moving off.
    #[serde(with = "humantime_serde", default = "one_second")]
    pub(super) move_interval: Duration,
    pub(super) bands: Option<usize>,
    pub(super) load: LoadModel,
    #[serde(default)]
    pub(super) population: Population,
    #[serde(default)]
    pub(super) admission: Settings,
    pub(super) servers: Vec<ServerGroup>,
    #[serde(default)]
    pub(super) outages: Vec<OutageEntry>,
    #[serde(default)]
    pub(super) network: NetworkSection,
    #[serde(default)]
    pub(super) matches: MatchRules,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ServerGroup {
    pub(super) name: ServerName,
    /// If given, the servers are called `name-1`, `name-2` and so on.
    pub(super) count: Option<usize>,
    pub(super) capacity: Shares,
    pub(super) band: Option<Band>,
    pub(super) site: Option<String>,
    #[serde(default = "one")]
    pub(super) popularity: f64,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OutageEntry {
    pub(super) server: ServerName,
    #[serde(with = "humantime_serde")]
    pub(super) at: Duration,
    #[serde(with = "humantime_serde")]
    pub(super) duration: Duration,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NetworkSection {
    #[serde(with = "humantime_serde")]
    pub(super) player_round_trip: Duration,
    #[serde(with = "humantime_serde")]
    pub(super) server_round_trip: Duration,
    /// A CSV file of round trips between sites.
    pub(crate) round_trips: Option<PathBuf>,
}

impl Default for NetworkSection {
    fn default() -> Self {
        Self {
            player_round_trip: Duration::from_millis(60),
            server_round_trip: Duration::from_millis(1),
            round_trips: None,
        }
    }
}

/// How admitted players are grouped into matches, and how those are placed.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MatchRules {
    pub(crate) players: usize,
    pub(crate) rating_range: u32,
    pub(crate) placement: Policy,
    #[serde(with = "humantime_serde")]
    pub(crate) move_cost: Duration,
}

impl Default for MatchRules {
    fn default() -> Self {
        let Placer { move_cost, .. } = Placer::default();
        Self { players: 10, rating_range: 100, placement: Policy::Mirror, move_cost }
    }
}

pub(crate) fn one() -> f64 {
    1.0
}

fn one_second() -> Duration {
    Duration::from_secs(1)
}
