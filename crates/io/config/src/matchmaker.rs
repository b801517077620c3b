//! The `[matchmaker]` section.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::validate::{Checked, WILDCARD, positive, require};
use super::{Config, Url, loopback};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Matchmaker {
    pub cluster_listen: SocketAddr,
    pub cluster_url: Option<Url>,
    /// A studio's backend and dedicated servers connect here. It defaults to `127.0.0.1:7404`,
    /// or to a free port if `cluster_listen` takes one.
    pub backend_listen: Option<SocketAddr>,
    /// This defaults to `backend.token` in the data folder.
    pub backend_token_file: Option<PathBuf>,
    /// A backend's ticket that is left alone for this long expires.
    #[serde(with = "humantime_serde")]
    pub ticket_idle_limit: Duration,
    /// The feed of matches and results is kept for this long.
    #[serde(with = "humantime_serde")]
    pub feed_retention: Duration,
    #[serde(with = "humantime_serde")]
    pub pass_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub invitation_lifetime: Duration,
    #[serde(with = "humantime_serde")]
    pub code_lifetime: Duration,
    #[serde(with = "humantime_serde")]
    pub history_retention: Duration,
    /// A new leader waits this long for a match whose servers are all silent.
    #[serde(with = "humantime_serde")]
    pub result_grace: Duration,
    /// Each mode's tickets are recorded in this folder, for `muster replay`.
    pub ticket_log_dir: Option<PathBuf>,
}

impl Default for Matchmaker {
    fn default() -> Self {
        let defaults = muster_matchmaker_core::Settings::default();
        Self {
            cluster_listen: loopback(7403),
            cluster_url: None,
            backend_listen: None,
            backend_token_file: None,
            ticket_idle_limit: defaults.ticket_idle_limit,
            feed_retention: defaults.feed_retention,
            pass_interval: defaults.pass_interval,
            invitation_lifetime: defaults.invitation_lifetime,
            code_lifetime: defaults.code_lifetime,
            history_retention: defaults.history_retention,
            result_grace: defaults.result_grace,
            ticket_log_dir: None,
        }
    }
}

impl Config {
    pub fn backend_listen(&self) -> SocketAddr {
        let Matchmaker { backend_listen, cluster_listen, .. } = self.matchmaker;
        backend_listen.unwrap_or(loopback(if cluster_listen.port() == 0 { 0 } else { 7404 }))
    }

    /// Returns the file to which a running matchmaker writes its backend listener's URL.
    pub fn backend_url_file(&self) -> PathBuf {
        self.data_dir.join("backend.url")
    }

    pub fn backend_token_file(&self) -> PathBuf {
        let configured = self.matchmaker.backend_token_file.clone();
        configured.unwrap_or_else(|| self.data_dir.join("backend.token"))
    }

    pub fn matchmaker_settings(&self) -> muster_matchmaker_core::Settings {
        muster_matchmaker_core::Settings {
            modes: self.modes.clone(),
            initial_rating: self.initial_rating,
            ladder: self.ladder.clone(),
            pass_interval: self.matchmaker.pass_interval,
            invitation_lifetime: self.matchmaker.invitation_lifetime,
            code_lifetime: self.matchmaker.code_lifetime,
            history_retention: self.matchmaker.history_retention,
            feed_retention: self.matchmaker.feed_retention,
            ticket_idle_limit: self.matchmaker.ticket_idle_limit,
            result_grace: self.matchmaker.result_grace,
            timing: self.timing,
        }
    }
}

pub(super) fn check(matchmaker: &Matchmaker) -> Checked {
    positive("matchmaker.pass_interval", matchmaker.pass_interval)?;
    positive("matchmaker.invitation_lifetime", matchmaker.invitation_lifetime)?;
    positive("matchmaker.code_lifetime", matchmaker.code_lifetime)?;
    positive("matchmaker.feed_retention", matchmaker.feed_retention)?;
    let patient =
        matchmaker.ticket_idle_limit >= Duration::from_secs(1).max(4 * matchmaker.pass_interval);
    require(patient, "matchmaker.ticket_idle_limit", "must be at least 1s, and 4 pass intervals")?;
    // A mirror that reports late must still find the result.
    let kept = matchmaker.history_retention >= Duration::from_mins(10);
    require(kept, "matchmaker.history_retention", "must be at least 10m")?;
    let bearable = matchmaker.result_grace <= Duration::from_hours(1);
    require(bearable, "matchmaker.result_grace", "must be at most 1h")?;
    let known =
        matchmaker.cluster_url.is_some() || !matchmaker.cluster_listen.ip().is_unspecified();
    require(known, "matchmaker.cluster_url", WILDCARD)
}
