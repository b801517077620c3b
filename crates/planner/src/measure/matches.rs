//! A stand-in for the matchmaker: ratings are cut into ranges, and those of one range form a match
//! as soon as enough have been admitted.

use std::time::Duration;

use muster_report::Histogram;
use muster_types::Rating;
use rustc_hash::FxHashMap;

use super::Matches;
use crate::scenario::MatchRules;
use crate::{Scenario, synchronization_delay};

#[derive(Debug)]
pub(super) struct Grouping<'a> {
    rules: MatchRules,
    links: &'a [Vec<Duration>],
    /// The same round trip, once for each mirror that a match can have.
    player_round_trips: Vec<Duration>,
    /// For each range, the servers of those who are not in a match yet.
    forming: FxHashMap<i64, Vec<usize>>,
    mirrored: u64,
    servers: Histogram,
    sync_delay_ms: Histogram,
}

impl<'a> Grouping<'a> {
    pub(super) fn new(scenario: &Scenario, links: &'a [Vec<Duration>]) -> Self {
        let rules = scenario.matches;
        let player_round_trips = vec![scenario.network.player_round_trip; rules.players];
        let (forming, mirrored, servers, sync_delay_ms) = Default::default();
        Self { rules, links, player_round_trips, forming, mirrored, servers, sync_delay_ms }
    }

    pub(super) fn admit(&mut self, rating: Rating, server: usize) {
        let range = (rating.points() / f64::from(self.rules.rating_range)).floor() as i64;
        let servers = self.forming.entry(range).or_default();
        servers.push(server);
        if servers.len() < self.rules.players {
            return;
        }
        servers.sort_unstable();
        servers.dedup();
        let link = |from: usize, to: usize| self.links[servers[from]][servers[to]];
        self.sync_delay_ms
            .record_ms(synchronization_delay(&self.player_round_trips[..servers.len()], link));
        self.servers.record(servers.len() as f64);
        self.mirrored += u64::from(servers.len() > 1);
        servers.clear();
    }

    pub(super) fn finish(self) -> Matches {
        let mut servers = self.servers.summary();
        [servers.p50, servers.p95, servers.p99] =
            [servers.p50, servers.p95, servers.p99].map(f64::round);
        Matches {
            mirrored: self.mirrored as f64 / servers.count.max(1) as f64,
            servers,
            sync_delay_ms: self.sync_delay_ms.summary(),
        }
    }
}
