//! What the types of single values cannot check.

use std::fmt::Display;
use std::time::Duration;

use muster_admission::validate_bands;
use muster_cluster::matchmaker::Mode;

use super::{Config, GameServer, Gateway};

pub(super) struct Invalid {
    pub(super) key: String,
    pub(super) cause: String,
}

type Checked = Result<(), Invalid>;

fn invalid(key: impl Display, cause: impl Display) -> Invalid {
    Invalid { key: key.to_string(), cause: cause.to_string() }
}

fn require(holds: bool, key: impl Display, cause: &str) -> Checked {
    if holds { Ok(()) } else { Err(invalid(key, cause)) }
}

fn positive(key: impl Display, duration: Duration) -> Checked {
    require(duration >= Duration::from_millis(1), key, "must be at least 1ms")
}

pub(super) fn check(config: &Config) -> Checked {
    let Config { timing, gateway, game_server, matchmaker, modes, .. } = config;
    positive("timing.report_interval", timing.report_interval)?;
    let patient = timing.server_timeout > timing.report_interval;
    require(patient, "timing.server_timeout", "must be longer than timing.report_interval")?;
    require(timing.lease >= Duration::from_millis(100), "timing.lease", "must be at least 100ms")?;
    check_gateway(gateway)?;
    check_game_server(game_server)?;
    positive("matchmaker.pass_interval", matchmaker.pass_interval)?;
    positive("matchmaker.invitation_lifetime", matchmaker.invitation_lifetime)?;
    positive("matchmaker.code_lifetime", matchmaker.code_lifetime)?;
    // A mirror that reports late must still find the result.
    let kept = matchmaker.history_retention >= Duration::from_mins(10);
    require(kept, "matchmaker.history_retention", "must be at least 10m")?;
    let known =
        matchmaker.cluster_url.is_some() || !matchmaker.cluster_listen.ip().is_unspecified();
    require(known, "matchmaker.cluster_url", WILDCARD)?;
    modes.iter().try_for_each(|(name, mode)| check_mode(&format!("modes.{name}"), mode))
}

const WILDCARD: &str =
    "must be set when listening on every address, so that others know where to call";

fn check_gateway(gateway: &Gateway) -> Checked {
    positive("gateway.token_lifetime", gateway.token_lifetime)?;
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

fn check_game_server(server: &GameServer) -> Checked {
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
    let patient = server.play.stall_limit >= Duration::from_secs(2);
    require(patient, "game_server.play.stall_limit", "must be at least 2s")
}

fn check_mode(key: &str, mode: &Mode) -> Checked {
    let whole = mode.slot.subsec_nanos().is_multiple_of(1_000_000);
    let sane = whole && (10..=1000).contains(&mode.slot.as_millis());
    require(sane, format!("{key}.slot"), "must be 10ms to 1s, in whole milliseconds")?;
    positive(format!("{key}.match_length"), mode.match_length)?;
    mode.ready_check.map_or(Ok(()), |limit| positive(format!("{key}.ready_check"), limit))?;
    mode.matching
        .validate()
        .map_err(|error| invalid(format!("{key}.matching.{}", error.key), error.cause))
}
