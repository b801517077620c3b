//! The measurement of round trips to game servers, or to the regions that they stand for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use muster_messages::{Error, PROBE_METHOD, v1};
use muster_types::Time;

use crate::call::Call;
use crate::io::{Exchange, Io, Link, Shape};
use crate::regions::Regions;

/// The round trip to each server or region, in milliseconds.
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
    scope: Scope,
    /// The list of servers comes first, unless the regions are known.
    listing: Option<Call>,
    probes: Vec<Probe>,
    until: Option<Time>,
}

enum Scope {
    All,
    /// It measures this server and a few others. If there are regions, it measures those instead.
    Sample(Arc<Link>),
    Regions,
}

impl Measurement {
    pub(crate) fn of_all() -> Self {
        let listing = Some(Call::of(&v1::ListServersRequest {}));
        Self { scope: Scope::All, listing, probes: Vec::new(), until: None }
    }

    pub(crate) fn sample(io: &mut Io, own: Arc<Link>) -> Self {
        Self::quick(io, Scope::Sample(own))
    }

    pub(crate) fn of_regions(io: &mut Io) -> Self {
        Self::quick(io, Scope::Regions)
    }

    fn quick(io: &mut Io, scope: Scope) -> Self {
        let listing = Some(Call::of(&v1::ListServersRequest {}).once());
        let mut measurement =
            Self { scope, listing, probes: Vec::new(), until: Some(io.now + SAMPLE_PATIENCE) };
        if io.regions.can_be_probed(io.now) {
            measurement.start_probes(io, Vec::new());
        }
        measurement
    }

    pub(crate) fn poll(&mut self, io: &mut Io) -> Option<Result<RoundTrips, Error>> {
        match self.listing.as_mut().map(|listing| listing.poll_for(io, None)) {
            Some(Some(Ok(v1::ListServersResponse { servers, regions }))) => {
                io.regions = Regions::new(io.now, regions);
                self.start_probes(io, servers);
            }
            Some(Some(Err(error))) => return Some(Err(error)),
            Some(None) | None => {}
        }
        self.probes.iter_mut().for_each(|probe| probe.poll(io));
        (self.is_done() || self.until.is_some_and(|until| io.is_due(until)))
            .then(|| self.round_trips())
    }

    /// Admission waits for the regions, so once the nearest is done, one probe of each other is enough.
    fn is_done(&self) -> bool {
        let is_settled = matches!(self.scope, Scope::Regions)
            && self.probes.iter().any(|probe| probe.is_done() && !probe.has_failed);
        let will_do = |probe: &Probe| probe.is_done() || is_settled && probe.times().is_some();
        self.listing.is_none() && self.probes.iter().all(will_do)
    }

    fn start_probes(&mut self, io: &mut Io, servers: Vec<v1::Endpoint>) {
        if matches!(self.scope, Scope::Sample(_)) && !io.regions.all().is_empty() {
            self.scope = Scope::Regions;
        }
        let named = |endpoint: v1::Endpoint| (endpoint.server.clone(), endpoint);
        let (targets, patience): (Vec<_>, _) = match &self.scope {
            Scope::All => (choose(servers, MAX_SERVERS).into_iter().map(named).collect(), PATIENCE),
            Scope::Sample(own) => {
                self.probes.push(Probe::new(own.endpoint.server.clone(), own.clone(), 0));
                let others = choose(servers, SAMPLE).into_iter();
                (
                    others.filter(|other| other.server != own.endpoint.server).map(named).collect(),
                    SAMPLE_PATIENCE,
                )
            }
            Scope::Regions => {
                let target =
                    |region: &v1::Region| Some((region.name.clone(), region.server.clone()?));
                (io.regions.all().iter().filter_map(target).collect(), SAMPLE_PATIENCE)
            }
        };
        // The first call to another server also makes the connection.
        self.probes
            .extend(targets.into_iter().map(|(name, at)| Probe::new(name, io.link(at, None), 1)));
        self.listing = None;
        self.until = Some(io.now + patience);
    }

    /// A sample is of no use without the session's own server.
    fn round_trips(&self) -> Result<RoundTrips, Error> {
        let own = || self.probes.first().and_then(Probe::times).ok_or_else(Error::unanswered);
        let own = matches!(self.scope, Scope::Sample(_)).then(own).transpose()?;
        let entry = |probe: &Probe| {
            let times = probe.times()?;
            Some((probe.name.clone(), own.map_or(times.shortest, |own| times.beside(own))))
        };
        Ok(self.probes.iter().filter_map(entry).collect())
    }
}

/// The calls to one server, one after the other.
struct Probe {
    /// This is the server's or the region's.
    name: String,
    link: Arc<Link>,
    /// This many of the first calls do not count.
    untimed: usize,
    times: Vec<u32>,
    sent: Option<(Exchange, Time)>,
    has_failed: bool,
}

impl Probe {
    fn new(name: String, link: Arc<Link>, untimed: usize) -> Self {
        Self { name, link, untimed, times: Vec::new(), sent: None, has_failed: false }
    }

    fn is_done(&self) -> bool {
        self.has_failed || self.times.len() == self.untimed + PROBES
    }

    fn poll(&mut self, io: &mut Io) {
        if let Some((exchange, sent)) = &self.sent {
            let Some(received) = io.receive(exchange) else { return };
            self.has_failed = received.is_err();
            self.times.extend(received.ok().map(|_| io.now.since(*sent).as_millis() as u32));
        }
        let next = || (io.start(&self.link, Shape::Unary, PROBE_METHOD, Bytes::new()), io.now);
        self.sent = (!self.is_done()).then(next);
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
        let endpoint = |server| v1::Endpoint { server, ..Default::default() };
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
