//! Which servers a gateway asks for a player, and where the player waits if none accepts.

mod best_fit;
mod least_loaded;
mod preference;
mod skill_band;
mod skill_band_spill;

use muster_types::{Demand, Rating, RegionName, ServerName};

pub use self::preference::nearest_first;
use crate::ServerView;
use crate::named::named;

named! {
    /// A rule that orders the servers for a player. Ties go by configured order.
    pub enum Assignment {
        /// The player's own list comes first, then the rest.
        Preference = "preference",
        /// The fullest server comes first.
        BestFit = "best-fit",
        /// The emptiest server comes first.
        #[default]
        LeastLoaded = "least-loaded",
        /// Only the servers whose band holds the player's rating are asked.
        SkillBand = "skill-band",
        /// The player's band comes first, then the one above, then the one below.
        SkillBandSpill = "skill-band-spill",
    }
}

/// What the rules may know of a player.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub demand: Demand,
    /// This comes from the store, never from the client.
    pub rating: Rating,
    /// The most wanted comes first. Unknown and repeated names are skipped.
    pub preferred: &'a [ServerName],
    /// The nearest comes first. The servers of other regions, or of none, count as one more.
    pub regions: &'a [RegionName],
}

/// Indices into the fleet that the route was made from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Route {
    /// This is never empty. The first server to accept takes the player.
    pub ask: Vec<usize>,
    /// The player queues here if none accepts. It is one of `ask`.
    pub wait_at: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("no server could ever hold a demand of {0}")]
pub struct NoServerFits(pub Demand);

impl Assignment {
    /// Orders the servers of `fleet` whose whole capacity is enough for the request.
    ///
    /// The rule orders each region by itself. The player waits in the nearest that has a server, unless
    /// a further one has a free seat.
    pub fn route(self, fleet: &[ServerView], request: &Request<'_>) -> Result<Route, NoServerFits> {
        let mut eligible = Vec::with_capacity(fleet.len());
        eligible
            .extend((0..fleet.len()).filter(|&i| fleet[i].load.could_ever_hold(request.demand)));
        let distance = |&server: &usize| {
            let own = fleet[server].region.as_ref();
            request.regions.iter().take_while(|&region| Some(region) != own).count()
        };
        if request.regions.is_empty() {
            return self.among(fleet, eligible, request).ok_or(NoServerFits(request.demand));
        }
        eligible.sort_by_key(distance);
        let regions = eligible.chunk_by(|one, other| distance(one) == distance(other));
        let mut routes = regions.filter_map(|servers| self.among(fleet, servers.into(), request));
        let mut nearest = routes.next().ok_or(NoServerFits(request.demand))?;
        // A question to a far server takes long, so only those that seem to have room are asked.
        let has_room = |&server: &usize| {
            let load = fleet[server].load;
            load.waiting == 0 && load.free() >= request.demand.shares()
        };
        nearest.ask.extend(routes.flat_map(|route| route.ask).filter(has_room));
        Ok(nearest)
    }

    fn among(
        self,
        fleet: &[ServerView],
        eligible: Vec<usize>,
        request: &Request<'_>,
    ) -> Option<Route> {
        match self {
            Self::Preference => preference::route(fleet, eligible, request.preferred),
            Self::BestFit => best_fit::route(fleet, eligible),
            Self::LeastLoaded => least_loaded::route(fleet, eligible),
            Self::SkillBand => skill_band::route(fleet, &eligible, request.rating),
            Self::SkillBandSpill => skill_band_spill::route(fleet, &eligible, request.rating),
        }
    }

    /// Says whether the servers' bands matter, and so should pass [`crate::validate_bands`].
    pub fn uses_bands(self) -> bool {
        matches!(self, Self::SkillBand | Self::SkillBandSpill)
    }
}

fn shortest_queue(fleet: &[ServerView], among: &[usize]) -> Option<usize> {
    among.iter().copied().min_by_key(|&server| (fleet[server].load.waiting, server))
}
