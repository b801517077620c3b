//! What a match starts from, whoever asks for it.

use std::collections::BTreeMap;

use muster_game::Team;
use muster_matching::{Filled, Proposal};
use muster_model::Properties;
use muster_types::{ModeName, PlayerId, ServerName, TicketId};

pub(crate) struct MatchPlan {
    pub(crate) mode: ModeName,
    pub(crate) map: Option<String>,
    /// These are open, and out of the pool.
    pub(crate) tickets: Vec<PlannedTicket>,
    /// Each team leaves this many places for the studio's bots.
    pub(crate) bots: Vec<u32>,
    /// Unless the backend asks for the match, its part of these is the mode's.
    pub(crate) properties: Properties,
    /// This site is within everyone's limit on round trips.
    pub(crate) site: Option<ServerName>,
    /// Without one, the first seat is host.
    pub(crate) host: Option<PlayerId>,
    pub(crate) origin: Origin,
}

pub(crate) struct PlannedTicket {
    pub(crate) id: TicketId,
    pub(crate) team: Team,
    pub(crate) roles: BTreeMap<PlayerId, String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Search,
    /// It is a room's match or a rematch. Strangers have come from the pool.
    Friends {
        has_strangers: bool,
    },
    Backend {
        is_rated: bool,
    },
}

impl Origin {
    pub(crate) fn may_be_rated(self) -> bool {
        matches!(self, Self::Search | Self::Backend { is_rated: true })
    }

    /// Says whether searching players belong in such a match.
    pub(crate) fn is_public(self) -> bool {
        matches!(self, Self::Search | Self::Friends { has_strangers: true })
    }
}

impl From<&Proposal> for MatchPlan {
    fn from(proposal: &Proposal) -> Self {
        let teams = (0..).map(Team).zip(&proposal.teams);
        let tickets = teams.flat_map(|(team, side)| {
            side.tickets.iter().map(move |ticket| PlannedTicket {
                id: ticket.id,
                team,
                roles: side.roles.clone(),
            })
        });
        Self {
            mode: proposal.mode.clone(),
            map: proposal.map.clone(),
            tickets: tickets.collect(),
            bots: proposal.teams.iter().map(|team| team.bots as u32).collect(),
            properties: Properties::default(),
            site: proposal.server.clone(),
            host: None,
            origin: Origin::Search,
        }
    }
}

impl From<Filled> for PlannedTicket {
    fn from(Filled { id, ticket, roles }: Filled) -> Self {
        Self { id: ticket.id, team: Team(id.team as u16), roles }
    }
}
