//! The measurement of round trips to game servers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use muster_messages::{Error, PROBE_METHOD, v1};
use muster_types::Time;

use crate::call::Call;
use crate::io::{Exchange, Io, Link, Shape};

/// The round trip to each server, in milliseconds.
pub(crate) type RoundTrips = BTreeMap<String, u32>;

/// A request may name at most this many servers.
const MAX_SERVERS: usize = 64;
/// A session measures this many servers by itself, beside its own.
const SAMPLE: usize = 5;
const PROBES: usize = 3;
const PATIENCE: Duration = Duration::from_secs(5);
/// A search waits at most this long for the list of servers, and as long again for the probes.
const SAMPLE_PATIENCE: Duration = Duration::from_secs(2);

/// Servers that do not answer in time are left out.
pub(crate) struct Measurement {
    /// This is set for a sample, which measures this server and a few others.
    own: Option<Arc<Link>>,
    /// The list of servers comes first.
    listing: Option<Call>,
    probes: Vec<Probe>,
    until: Option<Time>,
}

impl Measurement {
    pub(crate) fn of_all() -> Self {
        let listing = Some(Call::of(&v1::ListServersRequest {}));
        Self { own: None, listing, probes: Vec::new(), until: None }
    }

    pub(crate) fn sample(now: Time, own: Arc<Link>) -> Self {
        let listing = Some(Call::of(&v1::ListServersRequest {}).once());
        Self { own: Some(own), listing, probes: Vec::new(), until: Some(now + SAMPLE_PATIENCE) }
    }

    pub(crate) fn poll(&mut self, io: &mut Io) -> Option<Result<RoundTrips, Error>> {
        match self.listing.as_mut().map(|listing| listing.poll_for(io, None)) {
            Some(Some(Ok(v1::ListServersResponse { servers }))) => self.start_probes(io, servers),
            Some(Some(Err(error))) => return Some(Err(error)),
            Some(None) | None => {}
        }
        let waiting = self.probes.iter_mut().map(|probe| probe.poll(io)).filter(|&done| !done);
        let is_done = waiting.count() == 0 && self.listing.is_none();
        (is_done || self.until.is_some_and(|until| io.is_due(until))).then(|| self.round_trips())
    }

    fn start_probes(&mut self, io: &mut Io, servers: Vec<v1::Endpoint>) {
        let (count, patience) =
            if self.own.is_some() { (SAMPLE, SAMPLE_PATIENCE) } else { (MAX_SERVERS, PATIENCE) };
        let own = self.own.as_ref().map(|link| &link.endpoint.server);
        let others = choose(servers, count).into_iter().filter(|other| Some(&other.server) != own);
        // The first call to another server also makes the connection.
        let others = others.map(|endpoint| Probe::new(io.link(endpoint, None), 1));
        self.probes = self.own.iter().map(|own| Probe::new(own.clone(), 0)).chain(others).collect();
        self.listing = None;
        self.until = Some(io.now + patience);
    }

    /// A sample is of no use without the session's own server.
    fn round_trips(&self) -> Result<RoundTrips, Error> {
        let own = || self.probes.first().and_then(Probe::times).ok_or_else(Error::unanswered);
        let own = self.own.is_some().then(own).transpose()?;
        let entry = |probe: &Probe| {
            let times = probe.times()?;
            Some((
                probe.link.endpoint.server.clone(),
                own.map_or(times.shortest, |own| times.beside(own)),
            ))
        };
        Ok(self.probes.iter().filter_map(entry).collect())
    }
}

/// The calls to one server, one after the other.
struct Probe {
    link: Arc<Link>,
    /// This many of the first calls do not count.
    untimed: usize,
    times: Vec<u32>,
    sent: Option<(Exchange, Time)>,
    has_failed: bool,
}

impl Probe {
    fn new(link: Arc<Link>, untimed: usize) -> Self {
        Self { link, untimed, times: Vec::new(), sent: None, has_failed: false }
    }

    /// Says whether it is done.
    fn poll(&mut self, io: &mut Io) -> bool {
        if let Some((exchange, sent)) = &self.sent {
            let Some(received) = io.receive(exchange) else { return false };
            self.has_failed = received.is_err();
            self.times.extend(received.ok().map(|_| io.now.since(*sent).as_millis() as u32));
        }
        let is_done = self.has_failed || self.times.len() == self.untimed + PROBES;
        let next = || (io.start(&self.link, Shape::Unary, PROBE_METHOD, Bytes::new()), io.now);
        self.sent = (!is_done).then(next);
        is_done
    }

    fn times(&self) -> Option<Times> {
        let timed = self.times.iter().copied().skip(self.untimed);
        Some(Times { shortest: timed.clone().min()?, longest: timed.max()? })
    }
}

/// Every client chooses the same servers, since a mode that limits round trips needs one that all of
/// a match have measured. `eu-1` and `us-1` come before `eu-2`, which is likely to be no different.
fn choose(mut servers: Vec<v1::Endpoint>, count: usize) -> Vec<v1::Endpoint> {
    servers.sort_by_cached_key(|endpoint| (endpoint.server.len(), endpoint.server.clone()));
    let mut seen = BTreeMap::<String, usize>::new();
    let rank = |endpoint: v1::Endpoint| {
        let site = endpoint.server.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let at_site = seen.entry(site.into()).or_default();
        *at_site += 1;
        (*at_site, endpoint)
    };
    let mut ranked: Vec<_> = servers.into_iter().map(rank).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, endpoint)| endpoint).take(count).collect()
}

/// The probes of one server, in milliseconds.
#[derive(Clone, Copy)]
struct Times {
    shortest: u32,
    longest: u32,
}

impl Times {
    /// Another server counts as nearer than the player's own only if every probe says so. Otherwise
    /// jitter alone would move players.
    fn beside(self, own: Self) -> u32 {
        if self.longest < own.shortest { self.shortest } else { self.shortest.max(own.shortest) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_reaches_every_site_whatever_the_order_of_the_list() {
        let names = (1..=30).flat_map(|number| ["us", "eu"].map(|site| format!("{site}-{number}")));
        let endpoint = |server| v1::Endpoint { server, url: String::new() };
        let servers: Vec<_> = names.chain(["asia-7".into()]).map(endpoint).collect();
        for servers in [servers.clone(), servers.into_iter().rev().collect()] {
            let chosen = choose(servers, SAMPLE).into_iter().map(|endpoint| endpoint.server);
            assert_eq!(chosen.collect::<Vec<_>>(), ["eu-1", "us-1", "asia-7", "eu-2", "us-2"]);
        }
    }

    #[test]
    fn one_lucky_probe_does_not_make_a_server_nearer() {
        let own = Times { shortest: 80, longest: 100 };
        assert_eq!(Times { shortest: 60, longest: 95 }.beside(own), 80);
        assert_eq!(Times { shortest: 60, longest: 70 }.beside(own), 60);
        assert_eq!(Times { shortest: 150, longest: 170 }.beside(own), 150);
    }
}
