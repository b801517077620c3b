use std::collections::{BTreeMap, BTreeSet};

use muster_admission::{Assignment, Load, ServerView};
use muster_model::calls::{ReserveMode, Terms};
use muster_model::{Listing, Peer, Refusal, VersionedLoad};
use muster_types::{RegionName, ServerName, Shares};

use crate::{ServerEntry, Settings};

/// A gateway's picture of the live game servers. It may be stale: each server decides for itself.
pub(super) struct Fleet {
    assignment: Assignment,
    configured: Vec<ServerEntry>,
    listings: Vec<Listing>,
    /// Players can be assigned to these servers. They come first in `listings`, in the same order.
    views: Vec<ServerView>,
    /// This counts the requests for a place that each server has yet to answer.
    joining: BTreeMap<ServerName, usize>,
    /// These have had a server. One that is down is still its players' nearest.
    regions: BTreeSet<RegionName>,
    additions: u64,
}

pub(super) struct Route {
    pub(super) ask: Vec<Listing>,
    pub(super) wait_at: Listing,
}

impl Fleet {
    pub(super) fn new(settings: &Settings) -> Self {
        let (assignment, configured) = (settings.assignment, settings.servers.clone());
        Self {
            assignment,
            configured,
            listings: Vec::new(),
            views: Vec::new(),
            joining: BTreeMap::new(),
            regions: BTreeSet::new(),
            additions: 0,
        }
    }

    pub(super) fn reconfigure(&mut self, settings: &Settings) {
        (self.assignment, self.configured) = (settings.assignment, settings.servers.clone());
        self.replace(self.listings.clone());
    }

    pub(super) fn listings(&self) -> &[Listing] {
        &self.listings
    }

    pub(super) fn views(&self) -> &[ServerView] {
        &self.views
    }

    /// Counts the servers that have been added so far.
    pub(super) fn additions(&self) -> u64 {
        self.additions
    }

    pub(super) fn joining(&self) -> usize {
        self.joining.values().sum()
    }

    pub(super) fn find(&self, name: &ServerName) -> Option<&Listing> {
        self.listings.iter().find(|listing| listing.peer.name == *name)
    }

    /// Gives the regions that these names stand for, or whose servers they name, each once and in order.
    pub(super) fn regions_of<'a>(
        &self,
        sites: impl Iterator<Item = &'a ServerName>,
    ) -> Vec<RegionName> {
        let mut regions = Vec::new();
        for site in sites.filter(|_| !self.regions.is_empty()) {
            let named = self.regions.iter().find(|region| region.as_str() == site.as_str());
            let region = named.or_else(|| self.find(site)?.peer.region.as_ref());
            regions.extend(region.filter(|&region| !regions.contains(region)).cloned());
        }
        regions
    }

    fn rank(&self, name: &ServerName) -> Option<usize> {
        self.configured.iter().position(|entry| entry.name == *name)
    }

    /// Takes the store's list, but keeps any load that is newer than the store's.
    pub(super) fn replace(&mut self, mut listings: Vec<Listing>) {
        for listing in &mut listings {
            let name = &listing.peer.name;
            self.additions += u64::from(self.find(name).is_none());
            match self.find(name).filter(|known| known.peer == listing.peer) {
                Some(known) if known.load.version > listing.load.version => {
                    listing.load = known.load
                }
                Some(_) => {}
                None if self.assignment.uses_bands() && self.rank(name).is_none() => {
                    tracing::warn!(server = %name, "a game server has no band, so it gets no players");
                }
                None => tracing::info!(server = %name, "a game server is listed"),
            }
        }
        for known in &self.listings {
            if !listings.iter().any(|listing| listing.peer == known.peer) {
                tracing::warn!(server = %known.peer.name, "a game server is no longer listed");
            }
        }
        listings.sort_by_key(|Listing { peer, .. }| {
            (self.rank(&peer.name).unwrap_or(usize::MAX), peer.name.clone())
        });
        self.regions.extend(listings.iter().filter_map(|listing| listing.peer.region.clone()));
        self.views = listings.iter().map_while(|listing| self.view(listing)).collect();
        self.listings = listings;
    }

    fn view(&self, listing: &Listing) -> Option<ServerView> {
        let name = listing.peer.name.clone();
        let band = self.rank(&name).map(|rank| self.configured[rank].band());
        let band = if self.assignment.uses_bands() { band? } else { band.unwrap_or_default() };
        Some(ServerView {
            name,
            region: listing.peer.region.clone(),
            band,
            load: listing.load.load,
        })
    }

    /// Takes the load that came with a server's answer.
    pub(super) fn update(&mut self, peer: &Peer, load: VersionedLoad) {
        let newer =
            |listing: &&mut Listing| listing.peer == *peer && listing.load.version < load.version;
        if let Some(listing) = self.listings.iter_mut().find(newer) {
            listing.load = load;
            self.adjust(&peer.name, |seen| *seen = load.load);
        }
    }

    /// Counts a request that is on its way, so that a burst does not all go to one server.
    pub(super) fn expect(&mut self, name: &ServerName, demand: Shares, mode: ReserveMode) {
        if mode == ReserveMode::SeatOrPlace {
            // It will wait even where shares are free, since a cap on admissions may have refused it.
            // The count is kept apart from the load, which each answer replaces.
            *self.joining.entry(name.clone()).or_default() += 1;
        }
        self.adjust(name, |load| {
            if demand <= load.free() {
                load.used += demand;
            }
        });
    }

    pub(super) fn answered(&mut self, name: &ServerName, mode: ReserveMode) {
        if let Some(count) = self.joining.get_mut(name).filter(|_| mode == ReserveMode::SeatOrPlace)
        {
            *count -= 1;
            self.joining.retain(|_, count| *count > 0);
        }
    }

    fn adjust(&mut self, name: &ServerName, change: impl FnOnce(&mut Load)) {
        if let Some(view) = self.views.iter_mut().find(|view| view.name == *name) {
            change(&mut view.load);
        }
    }

    /// Applies the assignment rule to the servers that are not `excluded`.
    pub(super) fn route(&self, terms: &Terms, excluded: &[ServerName]) -> Result<Route, Refusal> {
        let usable = |(view, _): &(&ServerView, _)| !excluded.contains(&view.name);
        let usable = self.views.iter().zip(&self.listings).filter(usable);
        let (mut views, listings): (Vec<_>, Vec<_>) =
            usable.map(|(view, listing)| (view.clone(), listing)).unzip();
        for view in &mut views {
            view.load.waiting += self.joining.get(&view.name).unwrap_or(&0);
        }
        match self.assignment.route(&views, &terms.request()) {
            Ok(route) => Ok(Route {
                ask: route.ask.into_iter().map(|index| listings[index].clone()).collect(),
                wait_at: listings[route.wait_at].clone(),
            }),
            // Servers that drain have no capacity, and that says nothing about the demand.
            Err(_)
                if excluded.is_empty()
                    && views.iter().any(|view| view.load.capacity > Shares::ZERO) =>
            {
                Err(Refusal::DemandTooLarge)
            }
            Err(_) => Err(Refusal::unavailable("no game server is available")),
        }
    }
}
