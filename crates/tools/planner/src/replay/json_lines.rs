//! Tickets as JSON lines, which can hold attributes and latencies.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use muster_files::InputError;
use muster_matching::PlayerTraits;
use muster_types::{Attribute, Rating, ServerName, Time};
use serde::Deserialize;

/// This is late enough for Unix times, and early enough to count in microseconds.
const LATEST_SECONDS: f64 = 1e11;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    id: String,
    at_s: f64,
    players: Vec<Player>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Player {
    id: String,
    rating: Option<Rating>,
    #[serde(default)]
    attributes: BTreeMap<String, Attribute>,
    #[serde(default)]
    latency_ms: BTreeMap<ServerName, f64>,
}

pub(super) struct Party {
    pub(super) name: String,
    pub(super) enqueued: Time,
    /// Each one's traits have their name.
    pub(super) players: Vec<(Rating, PlayerTraits)>,
}

pub fn is_json_lines(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl"))
}

/// Gives the ticket of each line that is not blank, with the line's number.
pub(super) fn read<'a>(
    path: &'a Path,
    text: &'a str,
) -> impl Iterator<Item = Result<(u32, Party), InputError>> {
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines.map(move |(number, line)| {
        let party = party(line).map_err(|cause| InputError::at_line(path, number as usize, cause));
        Ok((number, party?))
    })
}

fn party(line: &str) -> Result<Party, String> {
    let Line { id, at_s, players } = serde_json::from_str(line)
        .map_err(|error| error.to_string().replace(" at line 1 column", ", at column"))?;
    if !(0.0..=LATEST_SECONDS).contains(&at_s) {
        return Err(format!("`at_s` must be 0 to {LATEST_SECONDS}"));
    }
    if players.is_empty() {
        return Err("`players` is empty".into());
    }
    let player = |Player { id, rating, attributes, latency_ms }| {
        let time =
            |(site, ms): (ServerName, f64)| Ok((site, Duration::try_from_secs_f64(ms / 1e3)?));
        let round_trips = latency_ms.into_iter().map(time).collect::<Result<_, _>>();
        let round_trips = round_trips
            .map_err(|_: std::time::TryFromFloatSecsError| "`latency_ms` must be 0 or more")?;
        Ok((
            rating.unwrap_or(Rating::INITIAL),
            PlayerTraits { attributes, round_trips, name: Some(id) },
        ))
    };
    let players = players.into_iter().map(player).collect::<Result<_, &str>>()?;
    Ok(Party { name: id, enqueued: Time::from_micros((at_s * 1e6).round() as i64), players })
}
