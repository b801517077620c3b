//! The networks that a scenario names: built in, described in the file, or recorded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use muster_files::{Column, CsvReader, InputError, Numbers, Row};
use muster_process::Failure;
use muster_workload::{Delay, Echo, Network, RoundTrips, Stalls};
use serde::Deserialize;

use super::origin::Origin;

pub(super) const NONE: &str = "none";
const MAX_ECHOES: usize = 10_000_000;
/// This leaves room for times since 1970.
const LATEST_MS: f64 = 1e13;
const LONGEST_ROUND_TRIP_MS: f64 = 600_000.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NetworkTable {
    #[serde(default, with = "humantime_serde")]
    round_trip: Option<Duration>,
    #[serde(default, with = "humantime_serde")]
    jitter: Option<Duration>,
    stalls: Option<Stalls>,
    #[serde(default)]
    loss: f64,
    up_kbps: Option<u32>,
    down_kbps: Option<u32>,
    /// This CSV file of round trips replaces the first three keys.
    trace: Option<PathBuf>,
    /// Only the rows with this value in the `trace` column are used.
    recording: Option<String>,
}

pub(crate) struct NamedNetwork {
    pub(crate) name: String,
    /// `None` leaves the real network as it is.
    pub(crate) emulated: Option<Network>,
}

pub(super) fn resolve(
    origin: &Origin<'_>,
    tables: &BTreeMap<String, NetworkTable>,
    name: &str,
) -> Result<NamedNetwork, Failure> {
    let emulated = if let Some(table) = tables.get(name) {
        Some(table.network(origin, &format!("networks.{name}"))?)
    } else if name == NONE {
        None
    } else if let Some(profile) = Network::profile(name) {
        Some(profile)
    } else if name.contains(['.', '/', '\\']) {
        let delay = read_trace(&origin.path("network", name.as_ref()), None)?;
        Some(delay.into())
    } else {
        let known =
            [NONE].into_iter().chain(Network::PROFILES).chain(tables.keys().map(|key| &**key));
        let known = known.collect::<Vec<_>>().join(", ");
        let cause = format!("there is no network `{name}`; give a CSV file, or one of {known}");
        return Err(origin.error("network", cause));
    };
    Ok(NamedNetwork { name: name.into(), emulated })
}

impl NetworkTable {
    fn network(&self, origin: &Origin<'_>, key: &str) -> Result<Network, Failure> {
        let delay = match *self {
            Self {
                round_trip: Some(round_trip),
                jitter,
                stalls,
                trace: None,
                recording: None,
                ..
            } => Delay::Modelled { round_trip, jitter: jitter.unwrap_or_default(), stalls },
            Self {
                trace: Some(ref trace), round_trip: None, jitter: None, stalls: None, ..
            } => read_trace(&origin.path(key, trace), self.recording.as_deref())?,
            _ => {
                let cause = "give either `round_trip`, with `jitter` and `stalls`, or `trace`, with `recording`";
                return Err(origin.error(key, cause));
            }
        };
        let network =
            Network { delay, loss: self.loss, up_kbps: self.up_kbps, down_kbps: self.down_kbps };
        network.validate(key).map_err(|error| origin.invalid(error))?;
        Ok(network)
    }
}

/// Reads all the recordings of a CSV file, or `only` one.
fn read_trace(path: &Path, only: Option<&str>) -> Result<Delay, InputError> {
    let (mut csv, [sent, round_trip]) =
        CsvReader::open(path, [&["sent_ms", "time_ms"], &["rtt_ms", "round_trip_ms"]])?;
    csv.expect(Numbers::Decimal, [sent, round_trip]);
    let name = csv.optional_column(&["trace", "recording"])?;
    let (mut recordings, mut echoes) = (BTreeMap::<String, Vec<Echo>>::new(), 0);
    while let Some(row) = csv.next_row()? {
        echoes += 1;
        if echoes > MAX_ECHOES {
            return Err(row.error("a trace has at most 10 million rows"));
        }
        let echo = Echo {
            sent: milliseconds(row, sent, LATEST_MS)?,
            round_trip: milliseconds(row, round_trip, LONGEST_ROUND_TRIP_MS)?,
        };
        let name = name.map_or(Ok(""), |name| row.text(name))?;
        recordings.entry(name.into()).or_default().push(echo);
    }
    if let Some(only) = only {
        let names = recordings.keys().take(20).cloned().collect::<Vec<_>>().join(", ");
        recordings.retain(|name, _| name == only);
        if recordings.is_empty() {
            return Err(csv.header_error(format!("no recording `{only}`; there are: {names:.200}")));
        }
    }
    let joined = RoundTrips::join(recordings.into_values());
    let joined =
        joined.ok_or_else(|| csv.header_error("a trace needs round trips at two times"))?;
    Ok(Delay::Recorded(Arc::new(joined)))
}

fn milliseconds(row: Row<'_>, column: Column, most: f64) -> Result<Duration, InputError> {
    match row.number(column)? {
        millis if (0.0..=most).contains(&millis) => {
            Ok(Duration::from_micros(f64::round(millis * 1e3) as u64))
        }
        _ => Err(row.cell_error(column, format!("expected 0 to {most} milliseconds"))),
    }
}
