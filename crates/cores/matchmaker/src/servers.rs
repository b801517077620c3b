//! The game servers as the leader sees them: whether they live, and what they have yet to hear.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_model::{Listing, Peer, Recurring, VersionedLoad};
use muster_types::{Incarnation, MatchId, PlayerId, RegionName, ServerName, Shares, Time};

const VIEWS_PER_DELIVERY: usize = 1000;
const MATCHES_PER_DELIVERY: usize = 100;
const RETRY_AFTER: Duration = Duration::from_millis(250);
/// The players of a lost server keep their parties for this long, to come back on another.
const FORGET_AFTER: Duration = Duration::from_mins(2);

/// A server that has restarted counts as another.
pub(crate) struct Servers {
    all: BTreeMap<Peer, Server>,
    /// A server counts as alive for this long after any message from it.
    timeout: Duration,
    /// This has the names of the regions that have a live server, and of those servers.
    sites: BTreeMap<ServerName, RegionName>,
}

struct Server {
    health: Health,
    /// These players' views have changed.
    outdated: BTreeSet<PlayerId>,
    /// These matches have changed or ended.
    unannounced: BTreeSet<MatchId>,
    /// The other mirrors of these matches have missed it since it last took a delivery.
    missed_in: BTreeSet<MatchId>,
    /// This is what was free at the last report, less what placement has promised since.
    room: Shares,
    has_queue: bool,
    delivery: Recurring,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    /// It counts as alive until then even if it is not listed: after an outage of the store, servers
    /// need time to register again.
    Trusted {
        until: Time,
    },
    /// It is not listed, which may be the gateways' fault. The next delivery decides.
    Suspected,
    Lost {
        since: Time,
    },
}

/// The players and the matches that one delivery is about.
pub(crate) struct Batch {
    pub(crate) to: Peer,
    pub(crate) players: Vec<PlayerId>,
    pub(crate) matches: Vec<MatchId>,
}

impl Server {
    fn is_lost(&self) -> bool {
        matches!(self.health, Health::Lost { .. })
    }
}

impl Servers {
    pub(crate) fn new(timeout: Duration) -> Self {
        Self { all: BTreeMap::new(), timeout, sites: BTreeMap::new() }
    }

    fn alive(&self) -> impl Iterator<Item = (&Peer, &Server)> {
        self.all.iter().filter(|(_, server)| !server.is_lost())
    }

    pub(crate) fn has_regions(&self) -> bool {
        !self.sites.is_empty()
    }

    /// Gives the region that a name stands for, or whose server it names.
    pub(crate) fn region_of(&self, site: &ServerName) -> Option<&RegionName> {
        self.sites.get(site)
    }

    pub(crate) fn is_lost(&self, peer: &Peer) -> bool {
        self.all.get(peer).is_none_or(Server::is_lost)
    }

    pub(crate) fn named(&self, name: &ServerName) -> Option<&Peer> {
        self.alive().map(|(peer, _)| peer).find(|peer| peer.name == *name)
    }

    pub(crate) fn running(&self, incarnation: Incarnation) -> Option<&Peer> {
        self.alive().map(|(peer, _)| peer).find(|peer| peer.incarnation == incarnation)
    }

    /// Gives each server that lives, its room for players who move, and whether others queue for it.
    pub(crate) fn rooms(&self) -> impl Iterator<Item = (&ServerName, Shares, bool)> {
        self.alive().map(|(peer, server)| (&peer.name, server.room, server.has_queue))
    }

    pub(crate) fn has_room(&self, name: &ServerName) -> bool {
        self.rooms().any(|(server, room, _)| server == name && room > Shares::ZERO)
    }

    pub(crate) fn take_room(&mut self, name: &ServerName, shares: Shares) {
        for (_, server) in self.all.iter_mut().filter(|(peer, _)| peer.name == *name) {
            server.room = server.room.saturating_sub(shares);
        }
    }

    /// Records a server, which counts as alive if it is new.
    pub(crate) fn register(&mut self, now: Time, peer: &Peer) {
        self.entry(now, peer);
    }

    /// Records that a server was just heard from.
    pub(crate) fn trust(&mut self, now: Time, peer: &Peer) {
        self.entry(now, peer).health = Health::Trusted { until: now + self.timeout };
    }

    fn entry(&mut self, now: Time, peer: &Peer) -> &mut Server {
        if !self.all.contains_key(peer) {
            self.sites.extend(sites_of(peer));
        }
        self.all.entry(peer.clone()).or_insert(Server {
            health: Health::Trusted { until: now + self.timeout },
            outdated: BTreeSet::new(),
            unannounced: BTreeSet::new(),
            missed_in: BTreeSet::new(),
            room: Shares::ZERO,
            has_queue: false,
            delivery: Recurring::DueAt(now),
        })
    }

    /// Compares the servers with those that the store lists. Gives those that are now forgotten.
    pub(crate) fn compare(&mut self, now: Time, listings: &[Listing]) -> Vec<Peer> {
        for server in self.all.values_mut() {
            server.room = Shares::ZERO;
            if matches!(server.health, Health::Trusted { until } if now >= until) {
                server.health = Health::Suspected;
            }
        }
        for Listing { peer, load: VersionedLoad { load, .. }, .. } in listings {
            let server = self.entry(now, peer);
            server.health = Health::Trusted { until: now };
            server.room = load.free();
            server.has_queue = load.waiting > 0;
        }
        self.sites = self.alive().flat_map(|(peer, _)| sites_of(peer)).collect();
        let is_forgotten = |_: &Peer, server: &mut Server| matches!(server.health, Health::Lost { since } if now.since(since) >= FORGET_AFTER);
        self.all.extract_if(.., is_forgotten).map(|(peer, _)| peer).collect()
    }

    pub(crate) fn refresh_view(&mut self, peer: &Peer, player: PlayerId) {
        if let Some(server) = self.all.get_mut(peer) {
            server.outdated.insert(player);
        }
    }

    pub(crate) fn announce(&mut self, now: Time, peer: &Peer, id: MatchId) {
        self.entry(now, peer).unannounced.insert(id);
    }

    /// Has a delivery find out whether a server that a match misses is still there.
    pub(crate) fn note_missed(&mut self, peer: &Peer, id: MatchId) {
        if let Some(server) = self.all.get_mut(peer).filter(|server| !server.is_lost()) {
            server.missed_in.insert(id);
        }
    }

    pub(crate) fn take_missed_in(&mut self, peer: &Peer) -> BTreeSet<MatchId> {
        self.all.get_mut(peer).map(|own| std::mem::take(&mut own.missed_in)).unwrap_or_default()
    }

    /// Starts a delivery to each server that has news or must show that it lives, one at a time.
    pub(crate) fn begin_deliveries(
        &mut self,
        now: Time,
        is_awaited: impl Fn(&Peer) -> bool,
    ) -> Vec<Batch> {
        let mut due = Vec::new();
        for (peer, server) in &mut self.all {
            let has_news = !server.outdated.is_empty()
                || !server.unannounced.is_empty()
                || !server.missed_in.is_empty()
                || server.health == Health::Suspected
                || is_awaited(peer);
            if has_news && !server.is_lost() && server.delivery.start(now) {
                let matches = take_first(&mut server.unannounced, MATCHES_PER_DELIVERY);
                // No view goes ahead of the match that explains it.
                let views = if server.unannounced.is_empty() { VIEWS_PER_DELIVERY } else { 0 };
                let players = take_first(&mut server.outdated, views);
                due.push(Batch { to: peer.clone(), players, matches });
            }
        }
        due
    }

    pub(crate) fn delivered(&mut self, now: Time, peer: &Peer) {
        self.entry(now, peer).delivery = Recurring::DueAt(now);
    }

    /// Keeps a batch for another try. Says whether the failure shows its server to be lost.
    pub(crate) fn delivery_failed(&mut self, now: Time, batch: Batch) -> bool {
        let Some(server) = self.all.get_mut(&batch.to) else { return false };
        server.delivery = Recurring::DueAt(now + RETRY_AFTER);
        server.outdated.extend(batch.players);
        server.unannounced.extend(batch.matches);
        let is_lost = server.health == Health::Suspected;
        if is_lost {
            server.health = Health::Lost { since: now };
        }
        is_lost
    }
}

fn sites_of(peer: &Peer) -> impl Iterator<Item = (ServerName, RegionName)> {
    let names = |region: &RegionName| {
        [peer.name.clone(), region.as_site()].map(|name| (name, region.clone()))
    };
    peer.region.iter().flat_map(names)
}

fn take_first<T: Ord>(set: &mut BTreeSet<T>, count: usize) -> Vec<T> {
    std::iter::from_fn(|| set.pop_first()).take(count).collect()
}
