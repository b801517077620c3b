use std::num::NonZero;
use std::time::Duration;

use muster_admission::{Assignment, Band};
use muster_types::{Demand, PoolName, Rating, RegionName, ServerName};
use serde::Deserialize;

/// The settings for how a gateway treats players.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settings {
    /// A client that names no region is taken to be nearest to this one.
    pub region: Option<RegionName>,
    pub assignment: Assignment,
    /// This gives the servers' order and bands. Servers that are not listed follow, by name.
    pub servers: Vec<ServerEntry>,
    /// The bands divide the ratings of this pool.
    pub band_pool: PoolName,
    /// A player who has no rating in that pool gets this one.
    pub initial_rating: Rating,
    /// A client that names no demand gets this one.
    pub default_demand: Demand,
    /// A lower demand is raised to this.
    pub min_demand: Demand,
    pub token_lifetime: Duration,
    /// Tokens are renewed for this long after a login.
    pub login_lifetime: Duration,
    pub logins: LoginLimits,
    /// This replaces every game server's own queue settings.
    pub queue: Option<muster_admission::Settings>,
}

/// Each gateway counts for itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LoginLimits {
    pub per_address_per_minute: NonZero<u32>,
    pub per_account_per_minute: NonZero<u32>,
    /// At most this many passwords are being hashed or waiting. Past that, a login is told to try again.
    pub max_hashing: NonZero<u32>,
}

impl Default for LoginLimits {
    fn default() -> Self {
        let [per_address_per_minute, per_account_per_minute, max_hashing] =
            [300, 10, 64].map(|limit| NonZero::new(limit).expect("none of them is zero"));
        Self { per_address_per_minute, per_account_per_minute, max_hashing }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            region: None,
            assignment: Assignment::default(),
            servers: Vec::new(),
            band_pool: PoolName::from_static("default"),
            initial_rating: Rating::INITIAL,
            default_demand: Demand::FULL,
            min_demand: Demand::from_thousandths(100).expect("a tenth is a demand"),
            token_lifetime: Duration::from_hours(24),
            login_lifetime: Duration::from_hours(30 * 24),
            logins: LoginLimits::default(),
            queue: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerEntry {
    pub name: ServerName,
    pub rating_min: Option<Rating>,
    pub rating_max: Option<Rating>,
}

impl ServerEntry {
    pub fn band(&self) -> Band {
        Band { min: self.rating_min, max: self.rating_max }
    }
}
