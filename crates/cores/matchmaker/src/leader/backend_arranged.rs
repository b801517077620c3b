//! A match whose teams the backend gives.

use std::collections::BTreeSet;

use muster_model::wire::invalid;
use muster_model::{Properties, Refusal, Reply};
use muster_types::{MatchId, TicketId, Time};

use super::backend_tickets::wanted_by;
use super::state::Leader;
use crate::backend::{MatchRequest, TicketView};
use crate::lookups::Found;
use crate::plan::{MatchPlan, Origin};

impl Leader {
    pub(crate) fn create_match(&mut self, request: MatchRequest, reply: Reply<Vec<TicketView>>) {
        if let Err(refusal) = request.tickets().try_for_each(|(_, ticket)| ticket.check_bounds()) {
            return self.answer(reply, Err(refusal));
        }
        let wanted = wanted_by(request.tickets().map(|(_, ticket)| ticket));
        self.look_up(wanted, reply, |leader, now, found, reply| {
            let tickets = leader.arrange_match(now, request, found);
            let views = tickets
                .map(|ids| ids.into_iter().filter_map(|id| leader.ticket_view(now, id)).collect());
            leader.answer(reply, views);
        });
    }

    fn arrange_match(
        &mut self,
        now: Time,
        request: MatchRequest,
        found: &Found,
    ) -> Result<Vec<TicketId>, Refusal> {
        let known = request
            .tickets()
            .filter_map(|(_, ticket)| self.earlier_ticket(now, ticket).transpose());
        let known: Vec<_> = known.collect::<Result<_, _>>()?;
        if !known.is_empty() {
            return Ok(known);
        }
        let settings = self.settings.clone();
        let mode = settings.enabled_mode(&request.mode)?;
        check_teams(&request, &mode.matching.team_sizes())?;
        let map = mode.choose_map(request.map.clone(), &mut self.rng)?;
        let backend = mode
            .properties
            .with(&request.properties)
            .map_err(|cause| invalid("properties", cause))?;

        let (mut resolved, mut players) = (Vec::new(), BTreeSet::new());
        for (team, ticket) in request.tickets() {
            let (record, profiles) = self.resolve_ticket(now, ticket.clone(), true, found)?;
            if let Some(twice) = record.players.keys().find(|&&player| !players.insert(player)) {
                return Err(invalid("teams", format_args!("player {twice} is in two")));
            }
            resolved.push((team, record, profiles));
        }
        let mut tickets = Vec::new();
        for (team, record, profiles) in resolved {
            if let Some(backend) = record.backend.clone() {
                self.add_backend_ticket(now, record.id, backend, profiles);
            }
            tickets.push(self.open_arranged(now, record, team));
        }
        let ids = tickets.iter().map(|ticket| ticket.id).collect();
        let plan = MatchPlan {
            tickets,
            map,
            bots: request.teams.iter().map(|team| team.bots).collect(),
            properties: Properties { backend, ..Properties::default() },
            site: None,
            host: None,
            origin: Origin::Backend { is_rated: request.is_rated },
            mode: request.mode,
        };
        let id = MatchId(self.next_id());
        self.begin(now, id, plan);
        Ok(ids)
    }
}

fn check_teams(request: &MatchRequest, sizes: &[usize]) -> Result<(), Refusal> {
    let names = BTreeSet::from_iter(request.tickets().map(|(_, ticket)| &ticket.name));
    if request.teams.len() != sizes.len() || names.is_empty() {
        return Err(invalid(
            "teams",
            format_args!("the mode has {}, and some must have players", sizes.len()),
        ));
    }
    if names.len() < request.tickets().count() {
        return Err(invalid("studio_ticket_id", "each team needs its own"));
    }
    for (team, (given, &size)) in request.teams.iter().zip(sizes).enumerate() {
        let players = given.ticket.as_ref().map_or(0, |ticket| ticket.players.len());
        if players.saturating_add(given.bots as usize) > size {
            return Err(invalid("teams", format_args!("team {team} has only {size} places")));
        }
    }
    Ok(())
}
