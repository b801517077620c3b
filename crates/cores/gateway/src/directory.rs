//! What a gateway knows of the cluster's other processes, and tells them and the players.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use muster_messages::v1;
use muster_model::calls::{ClusterInfo, Orders};
use muster_model::wire::endpoint;
use muster_model::{Address, GatewayListing, Listing, Recurring, Refusal, Reply, Side};
use muster_records::{Directory, Query, Store, StoreClock, StoreResult};
use muster_types::{RegionName, Shares, Time};
use rand::seq::IndexedRandom;

use crate::gathering::{Gathered, Gathering};
use crate::{Effect, Gateway};

/// Lists a server, and gives the directory unless the server's name is taken.
pub(super) struct Report {
    listing: Listing,
    timeout: Duration,
}

impl Gathered for Report {
    type Output = Option<Arc<Directory>>;

    fn gathering(gateway: &mut Gateway) -> &mut Gathering<Self> {
        &mut gateway.gatherings.reports
    }

    fn run(store: &mut dyn Store, all: &[Self]) -> StoreResult<Vec<Self::Output>> {
        let listings = Vec::from_iter(all.iter().map(|report| report.listing.clone()));
        let listed = store.register(&listings, all[0].timeout)?;
        let directory = Arc::new(store.directory(all[0].timeout)?);
        Ok(listed.into_iter().map(|is_listed| is_listed.then(|| directory.clone())).collect())
    }
}

impl Gateway {
    /// Has other regions' players told that they reach this gateway here.
    pub fn advertise(&mut self, url: Address) {
        self.public_url = Some(url);
    }

    /// Takes a game server's load report, which also registers it.
    pub fn report(&mut self, listing: Listing, reply: Reply<ClusterInfo>) {
        let name = listing.peer.name.clone();
        let report = Report { listing, timeout: self.timing.server_timeout };
        let additions = self.fleet.additions();
        self.gather(report, move |gateway, now, directory| {
            let taken = || Refusal::Invalid(format!("another running server is named {name}"));
            let cluster_info = directory.and_then(|own| own.ok_or_else(taken)).map(|directory| {
                gateway.learn(now, Arc::unwrap_or_clone(directory), additions);
                ClusterInfo {
                    assignment: gateway.settings.assignment,
                    fleet: gateway.fleet.views().to_vec(),
                    leader: gateway.leader.clone(),
                    public_keys: gateway.public_keys.clone(),
                    orders: Orders {
                        queue: gateway.settings.queue.clone(),
                        capacity: gateway.controls.capacities.get(&name).copied(),
                    },
                }
            });
            gateway.answer(reply, cluster_info);
        });
    }

    pub(super) fn read_directory(&mut self) {
        let timeout = self.timing.server_timeout;
        let own = self.public_url.clone().zip(self.settings.region.clone());
        let own = own.map(|(url, region)| GatewayListing { url, region });
        let read = move |store: &mut dyn Store| {
            let directory = store.directory(timeout)?;
            let has_regions =
                own.is_some() || directory.servers.iter().any(|own| own.peer.region.is_some());
            let gateways =
                has_regions.then(|| store.gateways(own.as_ref(), timeout)).transpose()?;
            Ok((directory, gateways.unwrap_or_default()))
        };
        let additions = self.fleet.additions();
        let refreshed = move |gateway: &mut Self, now, read| {
            gateway.refresh = Recurring::DueAt(now + gateway.timing.report_interval);
            if let Ok((directory, gateways)) = read {
                gateway.gateways = gateways;
                gateway.learn(now, directory, additions);
            }
        };
        self.effects.push_back(Effect::Query(Query::new(read, refreshed)));
    }

    /// `additions` is the fleet's count from when the directory was asked for.
    fn learn(&mut self, now: Time, directory: Directory, additions: u64) {
        self.clock = Some(StoreClock::new(now, directory.now));
        self.leader = directory.leader;
        let mut servers = directory.servers;
        // After an outage of the store every report is old. The servers get time to register again.
        if now.since(self.learnt_at)
            > (self.timing.server_timeout + self.timing.report_interval) / 2
        {
            self.grace_until = now + self.timing.server_timeout;
        }
        // Reads overtake each other, so this one may be older than a server that another has added.
        let is_overtaken = additions != self.fleet.additions();
        if is_overtaken || now < self.grace_until {
            let unlisted =
                |known: &&Listing| servers.iter().all(|listed| listed.peer.name != known.peer.name);
            let unlisted: Vec<_> = self.fleet.listings().iter().filter(unlisted).cloned().collect();
            servers.extend(unlisted);
        }
        self.learnt_at = now;
        self.last_listed.note(now, &servers);
        self.fleet.replace(servers);
    }

    /// Lists the game servers and the regions as a client on this side reaches them.
    pub fn list_servers(&mut self, side: Side) -> v1::ListServersResponse {
        let servers = self.servers().iter().map(|listing| endpoint_of(listing, side)).collect();
        v1::ListServersResponse { servers, regions: self.regions(side) }
    }

    /// A region's server and gateway are drawn at random, so that none gets all the probes.
    pub fn regions(&mut self, side: Side) -> Vec<v1::Region> {
        let mut regions = BTreeMap::<&RegionName, Vec<&Listing>>::new();
        for listing in
            self.fleet.listings().iter().filter(|own| own.load.load.capacity > Shares::ZERO)
        {
            listing
                .peer
                .region
                .iter()
                .for_each(|region| regions.entry(region).or_default().push(listing));
        }
        let describe = |(name, servers): (&RegionName, Vec<&Listing>)| {
            // A gateway's URL is a public one, which may not work inside.
            let is_usable = |own: &&GatewayListing| own.region == *name && side == Side::Outside;
            let gateways = Vec::from_iter(self.gateways.iter().filter(is_usable));
            v1::Region {
                name: name.to_string(),
                server: servers.choose(&mut self.rng).map(|listing| endpoint_of(listing, side)),
                gateway_url: gateways
                    .choose(&mut self.rng)
                    .map(|own| own.url.to_string())
                    .unwrap_or_default(),
            }
        };
        regions.into_iter().map(describe).collect()
    }
}

fn endpoint_of(listing: &Listing, side: Side) -> v1::Endpoint {
    endpoint(&listing.peer, listing.endpoints.seen_from(side))
}
