//! The `[gateway]` section.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use http::Uri;
use muster_admission::{Assignment, validate_bands};
use muster_gateway_core::{LoginLimits, ServerEntry};
use muster_types::{Demand, PoolName};
use serde::Deserialize;

use super::validate::{Checked, invalid, positive, require};
use super::{Config, Url, loopback};

pub(super) const CLUSTER_PORT: u16 = 7401;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gateway {
    pub listen: SocketAddr,
    /// Players reach `listen` here. Those of other regions are told so.
    pub public_url: Option<Url>,
    pub cluster_listen: SocketAddr,
    pub admin_listen: SocketAddr,
    /// A client that calls the gateway by one of these names is given the servers' internal URLs.
    pub internal_hosts: Vec<String>,
    pub serve_arena: bool,
    pub assignment: Assignment,
    pub servers: Vec<ServerEntry>,
    pub band_pool: PoolName,
    pub default_demand: Demand,
    pub min_demand: Demand,
    #[serde(with = "humantime_serde")]
    pub token_lifetime: Duration,
    /// A login's token can be refreshed for this long after the login.
    #[serde(with = "humantime_serde")]
    pub login_lifetime: Duration,
    pub logins: Logins,
    pub studio: Option<Studio>,
    /// These are other identity providers, by name. Each has accounts of its own.
    pub providers: BTreeMap<String, Studio>,
}

/// Limits on logins and links. Each gateway counts for itself.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Logins {
    /// One IPv4 address, or one /64 of IPv6, may make this many attempts a minute.
    pub per_address_per_minute: NonZeroU32,
    /// One name, device secret or studio id may be tried this many times a minute.
    pub per_account_per_minute: NonZeroU32,
    /// This many passwords may wait for hashing. Further logins are told to try again.
    pub max_hashing: NonZeroU32,
}

impl Default for Logins {
    fn default() -> Self {
        let LoginLimits { per_address_per_minute, per_account_per_minute, max_hashing } =
            LoginLimits::default();
        Self { per_address_per_minute, per_account_per_minute, max_hashing }
    }
}

/// The studio's backend or another identity provider, whose JWTs log players in.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Studio {
    /// Several values name one issuer, so an equal `sub` is one account.
    pub issuer: OneOrMore,
    pub audience: OneOrMore,
    /// Only this algorithm is accepted. It is named as in a JWT's header.
    pub algorithm: String,
    /// The file holds public keys in PEM or as a JWKS or, for the HS algorithms, shared secrets.
    pub key_file: Option<PathBuf>,
    pub jwks_url: Option<String>,
}

/// A string or a list of strings, as a JWT's `aud` is.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
pub enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl OneOrMore {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::More(more) => more,
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.all().iter().any(|value| other.all().contains(value))
    }
}

impl Gateway {
    /// Lists each issuer of JWTs with the key of its table, and its name unless it is the studio.
    pub fn issuers(&self) -> impl Iterator<Item = (String, Option<&str>, &Studio)> {
        let studio = self.studio.iter().map(|studio| ("gateway.studio".into(), None, studio));
        let providers = self.providers.iter();
        studio.chain(
            providers.map(|(name, provider)| {
                (format!("gateway.providers.{name}"), Some(&**name), provider)
            }),
        )
    }
}

impl Default for Gateway {
    fn default() -> Self {
        let muster_gateway_core::Settings {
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
            public_url: None,
            cluster_listen: loopback(CLUSTER_PORT),
            admin_listen: loopback(7402),
            internal_hosts: Vec::new(),
            serve_arena: false,
            studio: None,
            providers: BTreeMap::new(),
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
    pub fn gateway_settings(&self) -> muster_gateway_core::Settings {
        let own = self.gateway.clone();
        let Logins { per_address_per_minute, per_account_per_minute, max_hashing } = own.logins;
        muster_gateway_core::Settings {
            region: self.region.clone(),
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
    check_issuers(gateway)?;
    let servers = &gateway.servers;
    let key_of = |name| {
        format!(
            "gateway.servers.{}",
            servers.iter().rposition(|server| server.name == name).unwrap_or(0)
        )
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

fn check_issuers(gateway: &Gateway) -> Checked {
    let mut seen = BTreeSet::new();
    for (table, name, Studio { issuer, audience, key_file, jwks_url, .. }) in gateway.issuers() {
        // A colon in a name would let two providers spell the same identity.
        name.map(str::parse::<PoolName>).transpose().map_err(|cause| invalid(&table, cause))?;
        require(!issuer.all().is_empty(), format!("{table}.issuer"), "must not be empty")?;
        require(!audience.all().is_empty(), format!("{table}.audience"), "must not be empty")?;
        let is_new = issuer.all().iter().all(|issuer| seen.insert(issuer));
        require(is_new, format!("{table}.issuer"), "this issuer is listed twice")?;
        require(
            key_file.is_some() != jwks_url.is_some(),
            &table,
            "needs either key_file or jwks_url",
        )?;
        let is_safe = jwks_url.iter().all(|url| url.parse().is_ok_and(|url| is_tamper_proof(&url)));
        require(
            is_safe,
            format!("{table}.jwks_url"),
            "expected an https URL, or an http one on loopback",
        )?;
    }
    Ok(())
}

/// Whoever can alter a JWKS on its way can log in as anybody.
fn is_tamper_proof(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    match url.scheme_str() {
        Some("https") => !host.is_empty(),
        Some("http") => {
            host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        }
        _ => false,
    }
}
