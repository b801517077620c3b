//! How far each player is from each region, and which regions suit a match.

use std::time::Duration;

use muster_matching::{RegionRoundTrips, Rules, rank_regions, slowest_round_trips};
use muster_model::PlayerOptions;
use muster_records::TicketRecord;
use muster_types::{PlayerId, RegionName, ServerName, Time};

use super::state::Leader;
use crate::plan::MatchPlan;

impl Leader {
    /// Gives a party's round trips to the regions that are up, and to those of its modes' allocators.
    /// One who has measured none is taken to be nearest to their server's.
    pub(super) fn regions_of(&self, ticket: &TicketRecord) -> RegionRoundTrips {
        let modes = ticket.search.modes.iter().filter_map(|mode| self.settings.modes.get(mode));
        let dedicated = Vec::from_iter(modes.flat_map(|mode| &mode.matching.regions));
        if dedicated.is_empty() && !self.servers.has_regions() {
            return RegionRoundTrips::new();
        }
        let member = |(&player, options): (&PlayerId, &PlayerOptions)| {
            let measured = self.measured_regions(options, &dedicated);
            let seat =
                self.players.engaged_session(player).and_then(|own| own.server.region.clone());
            seat.filter(|_| measured.is_empty())
                .map_or(measured, |seat| [(seat, Duration::ZERO)].into())
        };
        slowest_round_trips(&Vec::from_iter(ticket.players.iter().map(member)))
    }

    /// A region is as near as the nearest of its servers that the player has measured.
    pub(super) fn measured_regions(
        &self,
        options: &PlayerOptions,
        others: &[&RegionName],
    ) -> RegionRoundTrips {
        let region_of = |site: &ServerName| {
            let named = others.iter().copied().find(|region| region.as_str() == site.as_str());
            named.or_else(|| self.servers.region_of(site))
        };
        let mut regions = RegionRoundTrips::new();
        for (region, time) in
            options.round_trips.iter().filter_map(|(site, &time)| Some((region_of(site)?, time)))
        {
            let shortest = regions.entry(region.clone()).or_insert(time);
            *shortest = time.min(*shortest);
        }
        regions
    }

    /// The best comes first.
    pub(super) fn regions_for(
        &self,
        now: Time,
        plan: &MatchPlan,
        rules: &Rules,
    ) -> Vec<RegionName> {
        if rules.regions.is_empty() && !self.servers.has_regions() {
            return Vec::new();
        }
        let records = plan.tickets.iter().filter_map(|own| self.tickets.get(own.id));
        rank_regions(rules, &Vec::from_iter(records.map(|record| self.ticket_for(record))), now)
    }
}
