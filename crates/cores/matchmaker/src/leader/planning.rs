//! Makes a match's record from its plan.

use std::collections::BTreeSet;

use muster_game::Team;
use muster_matching::Rules;
use muster_model::{
    DedicatedServer, Hosting, MatchSpec, Migration, Mirrors, PlayerOptions, Properties,
    PropertyMap, SeatSpec, Whereabouts,
};
use muster_records::{MatchRecord, Vacancies};
use muster_types::{MatchId, PlayerId, RegionName, ServerName, Time};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::state::Leader;
use crate::plan::{MatchPlan, Origin, PlannedTicket};
use crate::settings::Mode;

/// Release 0.1.0 stores and shows this as the server of a player who has no session.
const NO_SERVER: &str = "none";

impl Leader {
    pub(super) fn record_for(
        &mut self,
        now: Time,
        id: MatchId,
        plan: &MatchPlan,
        mode: &Mode,
        region: Option<RegionName>,
    ) -> MatchRecord {
        let mut seats = Vec::new();
        for ticket in &plan.tickets {
            let mut party = self.seats_for(now, ticket, &mode.matching);
            party.shuffle(&mut self.rng);
            seats.extend(party);
        }
        seats.sort_by_key(|seat| seat.team);
        let (hosting, mirrors) = self.hosting_for(&seats, mode);
        let terms = mode.terms(plan.origin);
        let has_backfill = mode.matching.backfill && !matches!(plan.origin, Origin::Backend { .. });
        let vacancies = has_backfill.then(|| Vacancies {
            formed_at: self.clock.timestamp(now),
            empty: empty_places(&seats, plan, &mode.matching),
            // A dedicated server decides for itself when places are to be filled.
            offers_empty: mode.dedicated.is_none(),
            is_private: !plan.origin.is_public(),
            ..self.shared_by(plan, &mode.matching)
        });
        let mut properties = plan.properties.clone();
        if !matches!(plan.origin, Origin::Backend { .. }) {
            properties.backend = mode.properties.clone();
        }
        let spec = MatchSpec {
            id,
            mode: plan.mode.clone(),
            game: mode.game.clone(),
            map: plan.map.clone(),
            seed: self.rng.random(),
            teams: plan.bots.len() as u16,
            first_host: seats.iter().position(|seat| Some(seat.player) == plan.host).unwrap_or(0)
                as u16,
            seats,
            bots: plan.bots.clone(),
            slot: mode.slot,
            length_slots: mode.slots_in(mode.match_length),
            loading_slots: mode.slots_in(mode.loading_limit),
            properties,
            is_unrated: terms.pool.is_none(),
            region,
            relay: mode.relay(terms.pool.is_some()),
            mirrors,
            revision: 0,
        };
        let of_backend =
            |own: &PlannedTicket| Some((own.id, self.tickets.get(own.id)?.backend.clone()?));
        MatchRecord {
            chances: self.predict(now, &spec, &terms),
            spec: spec.into(),
            vacancies: vacancies.map(Box::new),
            backend_tickets: plan.tickets.iter().filter_map(of_backend).collect(),
            hosting,
            migration: Migration::default(),
            terms,
            stranded: BTreeSet::new(),
            codes: Vec::new(),
            play_end: None,
        }
    }

    /// Gives what a newcomer to a planned match would have to agree with.
    pub(super) fn shared_by(&self, plan: &MatchPlan, rules: &Rules) -> Vacancies {
        let records =
            Vec::from_iter(plan.tickets.iter().filter_map(|own| self.tickets.get(own.id)));
        let mut shared = Vacancies {
            attributes: records
                .first()
                .map(|first| first.search.attributes.clone())
                .unwrap_or_default(),
            server: plan.site.clone(),
            premade: records.iter().all(|record| record.players.len() == rules.team_size),
            ..Vacancies::default()
        };
        records.iter().for_each(|record| shared.agree_with(&self.ticket_for(record)));
        shared
    }

    /// Decides where a match runs. Unless its mode is dedicated, its players' servers mirror it.
    fn hosting_for(&self, seats: &[SeatSpec], mode: &Mode) -> (Hosting, Mirrors) {
        let Some(terms) = &mode.dedicated else {
            let sessions = seats.iter().filter_map(|seat| self.players.session(seat.player));
            let servers =
                BTreeSet::from_iter(sessions.map(|session| session.record.server.clone()));
            return (Hosting::Mirrored, servers.into_iter().collect());
        };
        let server = DedicatedServer {
            address: None,
            lease: terms.lease,
            token_lifetime: terms.token_lifetime,
            key: self.keys.current().join_key().id(),
            left: BTreeSet::new(),
        };
        (Hosting::Dedicated(server), Mirrors::default())
    }

    pub(super) fn seats_for(
        &self,
        now: Time,
        &PlannedTicket { id, team, ref roles }: &PlannedTicket,
        rules: &Rules,
    ) -> Vec<SeatSpec> {
        let Some(ticket) = self.tickets.get(id) else { return Vec::new() };
        let by_maker = |given: &PropertyMap, client: Option<&PropertyMap>| match ticket.backend {
            Some(_) => {
                Properties { backend: given.clone(), client: client.cloned().unwrap_or_default() }
            }
            None => Properties::from_client(given.clone()),
        };
        let seat = |(&player, options): (&PlayerId, &PlayerOptions)| {
            let session = self.players.engaged_session(player);
            let server = session.map(|own| own.server.name.clone());
            SeatSpec {
                player,
                generation: session.map(|own| own.session.generation).unwrap_or_default(),
                server: server.unwrap_or_else(|| ServerName::from_static(NO_SERVER)),
                team,
                ticket: id,
                rating: self.rating_in(ticket, player, rules.rating_pool()),
                role: roles.get(&player).cloned(),
                properties: by_maker(
                    &options.properties,
                    session.map(|own| &own.options.properties),
                ),
                ticket_properties: by_maker(&ticket.search.properties, None),
                display_name: self.players.display_name(player),
                tier: self.tier_in(now, player, rules.rating_pool()),
                backfilled: false,
                replaces_bot: false,
                whereabouts: Whereabouts::default(),
            }
        };
        ticket.players.iter().map(seat).collect()
    }
}

fn empty_places(seats: &[SeatSpec], plan: &MatchPlan, rules: &Rules) -> Vec<u32> {
    let teams = (0..).map(Team).zip(rules.team_sizes()).take(plan.bots.len());
    let empty = |(team, size): (Team, usize)| {
        size.saturating_sub(seats.iter().filter(|seat| seat.team == team).count())
    };
    teams.map(|team| empty(team) as u32).collect()
}
