use std::time::Duration;

use muster_types::{Demand, ModeName};
use serde::Deserialize;

use crate::{Network, Threshold};

/// What a run does. A scenario file holds these keys.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    pub gateway: String,
    pub players: u32,
    /// The players arrive evenly over this time.
    #[serde(with = "humantime_serde")]
    pub ramp: Duration,
    /// Of the whole run, the ramp included.
    #[serde(with = "humantime_serde")]
    pub duration: Duration,
    pub mode: ModeName,
    pub network: Network,
    /// Each player's demand.
    pub shares: Demand,
    /// Players get admitted, and then only send heartbeats.
    pub idle: bool,
    /// A player leaves this long after admission, or once the match under way has ended.
    #[serde(with = "humantime_serde")]
    pub stay: Option<Duration>,
    /// A player who has left comes back at once.
    pub come_back: bool,
    pub seed: u64,
    pub thresholds: Vec<Threshold>,
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            gateway: "http://127.0.0.1:7400".into(),
            players: 100,
            ramp: Duration::from_secs(5),
            duration: Duration::from_mins(1),
            mode: ModeName::from_static("arena-5v5"),
            network: Network::None,
            shares: Demand::FULL,
            idle: false,
            stay: None,
            come_back: false,
            seed: 1,
            thresholds: Vec::new(),
        }
    }
}
