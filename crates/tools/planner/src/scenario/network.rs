//! Round trips between players and servers, and between the servers.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use muster_files::{CsvReader, InputError, Numbers, Source};

use super::file::NetworkSection;
use crate::Server;

const LONGEST_ROUND_TRIP: Duration = Duration::from_secs(60);

/// Round trips from one site to another. The sites' names are in lower case.
type SitePairs = BTreeMap<String, BTreeMap<String, Duration>>;

#[derive(Debug, Clone)]
pub(crate) struct Network {
    pub(crate) player_round_trip: Duration,
    server_round_trip: Duration,
    measured: SitePairs,
}

impl Network {
    pub(crate) fn build(
        source: Source<'_>,
        section: &NetworkSection,
        sites: &[&str],
    ) -> Result<Self, InputError> {
        let &NetworkSection { player_round_trip, server_round_trip, .. } = section;
        let rule = "at most a minute";
        source.require(
            player_round_trip <= LONGEST_ROUND_TRIP,
            "network.player_round_trip",
            rule,
        )?;
        source.require(
            server_round_trip <= LONGEST_ROUND_TRIP,
            "network.server_round_trip",
            rule,
        )?;
        let mut network = Self { player_round_trip, server_round_trip, measured: SitePairs::new() };
        let Some(file) = &section.round_trips else { return Ok(network) };

        network.measured = read_round_trips(&source.beside(file))?;
        let pairs = sites.iter().flat_map(|from| sites.iter().map(move |to| (from, to)));
        for (from, to) in pairs.filter(|(from, to)| from != to) {
            if network.measured_between(from, to).is_none() {
                let file = file.display();
                let cause =
                    format!("{file} has no round trip between the sites `{from}` and `{to}`");
                return Err(source.error("network.round_trips", cause));
            }
        }
        Ok(network)
    }

    /// Returns the round trip from each server to each, zero to itself.
    pub(crate) fn links(&self, servers: &[Server]) -> Vec<Vec<Duration>> {
        let link = |from: &Server, to: &Server| {
            if from.name == to.name {
                return Duration::ZERO;
            }
            self.between(&from.site, &to.site)
        };
        servers.iter().map(|from| servers.iter().map(|to| link(from, to)).collect()).collect()
    }

    pub(crate) fn between(&self, from: &str, to: &str) -> Duration {
        self.measured_between(from, to).unwrap_or(self.server_round_trip)
    }

    fn measured_between(&self, from: &str, to: &str) -> Option<Duration> {
        let one_way =
            |from: &str, to: &str| self.measured.get(&from.to_lowercase())?.get(&to.to_lowercase());
        one_way(from, to).or_else(|| one_way(to, from)).copied()
    }
}

fn read_round_trips(path: &Path) -> Result<SitePairs, InputError> {
    let columns: [&[&str]; 3] = [&["from"], &["to"], &["round_trip_ms", "rtt_ms", "avg_ms"]];
    let (mut csv, [from, to, milliseconds]) = CsvReader::open(path, columns)?;
    csv.expect(Numbers::Decimal, [milliseconds]);
    let mut measured = SitePairs::new();
    while let Some(row) = csv.next_row()? {
        let round_trip = Duration::try_from_secs_f64(row.number::<f64>(milliseconds)? / 1000.0)
            .ok()
            .filter(|&round_trip| round_trip <= LONGEST_ROUND_TRIP)
            .ok_or_else(|| row.cell_error(milliseconds, "a round trip is from 0 to 60000 ms"))?;
        let from_site = measured.entry(row.text(from)?.to_lowercase()).or_default();
        let earlier = from_site.insert(row.text(to)?.to_lowercase(), round_trip);
        if earlier.is_some_and(|earlier| earlier != round_trip) {
            return Err(row.error("an earlier row has another round trip for these sites"));
        }
    }
    Ok(measured)
}
