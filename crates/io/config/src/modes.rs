//! The `[modes.NAME]` sections.

mod dedicated;

use std::time::Duration;

use muster_matchmaker_core::Mode;

use super::Config;
use super::validate::{Checked, invalid, positive, require};

impl Config {
    /// Gives every mode this time limit, if there is one.
    pub fn set_match_length(&mut self, length: Option<Duration>) {
        let Some(length) = length else { return };
        self.modes.values_mut().for_each(|mode| mode.match_length = length);
        let written = humantime::format_duration(length).to_string();
        self.written_rules.set_in_each_mode("match_length", &written);
    }
}

pub(super) fn check(key: &str, mode: &Mode) -> Checked {
    let whole = mode.slot.subsec_nanos().is_multiple_of(1_000_000);
    let sane = whole && (10..=1000).contains(&mode.slot.as_millis());
    require(sane, format!("{key}.slot"), "must be 10ms to 1s, in whole milliseconds")?;
    positive(format!("{key}.match_length"), mode.match_length)?;
    positive(format!("{key}.timed_interval"), mode.timed_interval)?;
    mode.ready_check_timeout
        .map_or(Ok(()), |limit| positive(format!("{key}.ready_check_timeout"), limit))?;
    mode.backend_result_timeout
        .map_or(Ok(()), |limit| positive(format!("{key}.backend_result_timeout"), limit))?;
    mode.dedicated
        .iter()
        .try_for_each(|section| dedicated::check(&format!("{key}.dedicated"), section))?;
    for (name, time) in [
        ("rollback_window", mode.rollback_window),
        ("max_input_delay", mode.max_input_delay),
        ("timed_interval", mode.timed_interval),
    ] {
        require(time <= Duration::from_secs(1), format!("{key}.{name}"), "must be at most 1s")?;
    }
    require(mode.spectators <= 10_000, format!("{key}.spectators"), "must be at most 10000")?;
    let delay = mode.spectator_delay.unwrap_or_default();
    require(
        delay <= Duration::from_mins(10),
        format!("{key}.spectator_delay"),
        "must be at most 10m",
    )?;
    let retention = mode.log_retention.unwrap_or_default();
    require(
        retention <= Duration::from_hours(24 * 3660),
        format!("{key}.log_retention"),
        "must be at most 10 years",
    )?;
    mode.matching
        .validate()
        .map_err(|error| invalid(format!("{key}.matching.{}", error.key), error.cause))
}
