//! The `[gateway]` section.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use muster_admission::{Assignment, validate_bands};
use muster_cluster::gateway::{self, LoginLimits, ServerEntry};
use muster_types::{Demand, PoolName};
use serde::Deserialize;

use super::validate::{Checked, invalid, positive, require};
use super::{Config, loopback};

pub(super) const CLUSTER_PORT: u16 = 7401;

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
    pub default_demand: Demand,
    pub min_demand: Demand,
    #[serde(with = "humantime_serde")]
    pub token_lifetime: Duration,
    /// For how long after a login its token can be refreshed.
    #[serde(with = "humantime_serde")]
    pub login_lifetime: Duration,
    pub logins: Logins,
    pub studio: Option<Studio>,
}

/// Limits on logins and links. Each gateway counts for itself.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Logins {
    /// Attempts a minute from one IPv4 address, or one /64 of IPv6.
    pub per_address_per_minute: NonZeroU32,
    /// Attempts a minute with one name, device secret or studio id.
    pub per_account_per_minute: NonZeroU32,
    /// Passwords that may be in line for hashing. Past it, a login is told to try again.
    pub max_hashing: NonZeroU32,
}

impl Default for Logins {
    fn default() -> Self {
        let LoginLimits { per_address_per_minute, per_account_per_minute, max_hashing } =
            LoginLimits::default();
        Self { per_address_per_minute, per_account_per_minute, max_hashing }
    }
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

impl Default for Gateway {
    fn default() -> Self {
        let gateway::Settings {
            assignment,
            servers,
            band_pool,
            default_demand,
            min_demand,
            token_lifetime,
            login_lifetime,
            ..
        } = Default::default();
        Self {
            listen: loopback(7400),
            cluster_listen: loopback(CLUSTER_PORT),
            admin_listen: loopback(7402),
            internal_hosts: Vec::new(),
            studio: None,
            assignment,
            servers,
            band_pool,
            default_demand,
            min_demand,
            token_lifetime,
            login_lifetime,
            logins: Logins::default(),
        }
    }
}

impl Config {
    pub fn gateway_settings(&self) -> gateway::Settings {
        let own = self.gateway.clone();
        let Logins { per_address_per_minute, per_account_per_minute, max_hashing } = own.logins;
        gateway::Settings {
            assignment: own.assignment,
            servers: own.servers,
            band_pool: own.band_pool,
            initial_rating: self.initial_rating,
            default_demand: own.default_demand,
            min_demand: own.min_demand,
            token_lifetime: own.token_lifetime,
            login_lifetime: own.login_lifetime,
            logins: LoginLimits { per_address_per_minute, per_account_per_minute, max_hashing },
            queue: None,
        }
    }
}

pub(super) fn check(gateway: &Gateway) -> Checked {
    positive("gateway.token_lifetime", gateway.token_lifetime)?;
    let lasts = gateway.login_lifetime >= gateway.token_lifetime;
    require(lasts, "gateway.login_lifetime", "must be at least gateway.token_lifetime")?;
    let servers = &gateway.servers;
    let key_of = |name| {
        format!("gateway.servers.{}", servers.iter().rposition(|it| it.name == name).unwrap_or(0))
    };
    for (index, server) in servers.iter().enumerate() {
        let unique = servers[..index].iter().all(|other| other.name != server.name);
        require(unique, key_of(server.name.clone()), "this server is listed twice")?;
    }
    if gateway.assignment.uses_bands() {
        let listed = !servers.is_empty();
        require(
            listed,
            "gateway.assignment",
            "this rule needs each server's band in gateway.servers",
        )?;
        validate_bands(servers.iter().map(|server| (&server.name, server.band())))
            .map_err(|error| invalid(key_of(error.server().clone()), error))?;
    }
    Ok(())
}
