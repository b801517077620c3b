//! Checks what the types of single values cannot.

use std::fmt::Display;
use std::time::Duration;

use super::{Config, game_server, gateway, ladder, matchmaker, modes, transport};

pub(super) struct Invalid {
    pub(super) key: String,
    pub(super) cause: String,
}

pub(super) type Checked = Result<(), Invalid>;

pub(super) fn invalid(key: impl Display, cause: impl Display) -> Invalid {
    Invalid { key: key.to_string(), cause: cause.to_string() }
}

pub(super) fn require(holds: bool, key: impl Display, cause: &str) -> Checked {
    if holds { Ok(()) } else { Err(invalid(key, cause)) }
}

pub(super) fn positive(key: impl Display, duration: Duration) -> Checked {
    require(duration >= Duration::from_millis(1), key, "must be at least 1ms")
}

pub(super) fn check(config: &Config) -> Checked {
    let Config { timing, gateway, game_server, matchmaker, modes, .. } = config;
    positive("timing.report_interval", timing.report_interval)?;
    let patient = timing.server_timeout > timing.report_interval;
    require(patient, "timing.server_timeout", "must be longer than timing.report_interval")?;
    require(timing.lease >= Duration::from_millis(100), "timing.lease", "must be at least 100ms")?;
    transport::check(&config.limits)?;
    ladder::check(&config.ladder)?;
    gateway::check(gateway)?;
    game_server::check(game_server)?;
    matchmaker::check(matchmaker)?;
    modes.iter().try_for_each(|(name, mode)| modes::check(&format!("modes.{name}"), mode))
}

pub(super) const WILDCARD: &str =
    "must be set when listening on every address, so that others know where to call";
