//! The `[game_server]` section.

use std::net::SocketAddr;
use std::time::Duration;

use muster_model::Heartbeats;
use muster_server_core::{self, hosted};
use muster_types::{ServerName, Shares};
use serde::Deserialize;

use super::validate::{Checked, WILDCARD, invalid, positive, require};
use super::{Config, Url, gateway, loopback};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GameServer {
    pub name: ServerName,
    pub listen: SocketAddr,
    pub cluster_listen: SocketAddr,
    pub public_url: Option<Url>,
    pub internal_url: Option<Url>,
    pub quic_url: Option<Url>,
    pub cluster_url: Option<Url>,
    pub gateways: Vec<Url>,
    pub capacity: Shares,
    pub move_waiters: bool,
    pub queue: muster_admission::Settings,
    pub heartbeats: Heartbeats,
    pub play: hosted::Settings,
    /// A drain ends after this long, whoever is still here.
    #[serde(with = "humantime_serde")]
    pub drain_limit: Duration,
}

impl Default for GameServer {
    fn default() -> Self {
        let muster_server_core::Settings {
            capacity,
            queue,
            move_waiters,
            heartbeats,
            play,
            drain_limit,
            ..
        } = Default::default();
        Self {
            name: ServerName::from_static("game-1"),
            listen: loopback(7411),
            cluster_listen: loopback(7511),
            public_url: None,
            internal_url: None,
            quic_url: None,
            cluster_url: None,
            gateways: vec![loopback(gateway::CLUSTER_PORT).into()],
            capacity,
            move_waiters,
            queue,
            heartbeats,
            play,
            drain_limit,
        }
    }
}

impl Config {
    pub fn server_settings(&self) -> muster_server_core::Settings {
        let GameServer { capacity, queue, move_waiters, heartbeats, play, drain_limit, .. } =
            self.game_server.clone();
        muster_server_core::Settings {
            capacity,
            queue,
            move_waiters,
            heartbeats,
            play,
            drain_limit,
            timing: self.timing,
        }
    }
}

pub(super) fn check(server: &GameServer) -> Checked {
    for (key, url, listen) in [
        ("game_server.public_url", &server.public_url, server.listen),
        ("game_server.cluster_url", &server.cluster_url, server.cluster_listen),
    ] {
        require(url.is_some() || !listen.ip().is_unspecified(), key, WILDCARD)?;
    }
    require(!server.gateways.is_empty(), "game_server.gateways", "needs at least one URL")?;
    server
        .queue
        .validate()
        .map_err(|error| invalid(format!("game_server.queue.{}", error.key), error))?;
    let heartbeats = server.heartbeats;
    positive("game_server.heartbeats.interval", heartbeats.interval)?;
    positive("game_server.heartbeats.check_interval", heartbeats.check_interval)?;
    let patient = heartbeats.timeout > heartbeats.interval;
    require(patient, "game_server.heartbeats.timeout", "must be longer than the interval")?;
    let play = server.play;
    let patient = play.silence_limit >= Duration::from_millis(500);
    require(patient, "game_server.play.silence_limit", "must be at least 500ms")?;
    require(
        play.replay_bytes <= 16 << 20,
        "game_server.play.replay_bytes",
        "must be at most 16 MiB",
    )?;
    let patient = play.stall_limit >= play.silence_limit + Duration::from_secs(2);
    require(patient, "game_server.play.stall_limit", "must be at least 2s more than silence_limit")
}
