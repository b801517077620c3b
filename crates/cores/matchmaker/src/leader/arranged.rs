//! Tickets for players whose places are given, and not searched for.
//!
//! Every seat comes from a ticket, which is how the store keeps a player in one match.

use std::collections::BTreeMap;

use muster_game::Team;
use muster_model::{Refusal, Search, SearchEnd};
use muster_records::{Change, TicketRecord};
use muster_types::{PlayerId, TicketId, Time, Timestamp};

use super::state::Leader;
use crate::plan::PlannedTicket;
use crate::players::Engagement;

impl Leader {
    /// A search of the player's own is no obstacle, since it can be ended.
    pub(super) fn require_available(&self, player: PlayerId) -> Result<(), Refusal> {
        let session = self.players.require_session(player)?;
        let is_busy = match self.players.engagement(player) {
            Engagement::Free { .. } => false,
            Engagement::Searching(id) => {
                self.tickets.get(id).is_none_or(|own| own.is_arranged || own.backend.is_some())
            }
            Engagement::Checking(_) | Engagement::Playing(_) => true,
        };
        if is_busy {
            Err(self.refusal_of_busy(player))
        } else if session.has_ended || self.servers.is_lost(&session.record.server) {
            Err(Refusal::NotReady(format!("player {player} is not connected")))
        } else {
            Ok(())
        }
    }

    pub(super) fn refusal_of_busy(&self, player: PlayerId) -> Refusal {
        let has_left = |id| {
            let record = self.matches.get(id)?;
            record.departure(record.spec.seats.iter().find(|seat| seat.player == player)?)
        };
        match self.players.engagement(player) {
            Engagement::Playing(id) if has_left(id).is_some() => Refusal::InMatch(format!(
                "player {player} has left match {id}, and can play again once it has ended"
            )),
            _ => Refusal::in_match(player),
        }
    }

    pub(super) fn is_arranged(&self, id: TicketId) -> bool {
        self.tickets.get(id).is_some_and(|own| own.is_arranged)
    }

    pub(super) fn arranged_ticket(
        &self,
        id: TicketId,
        player: PlayerId,
        search: Search,
        since: Timestamp,
    ) -> TicketRecord {
        let options = self.players.session(player).map(|own| own.record.options.clone());
        let players = [(player, options.unwrap_or_default())].into();
        TicketRecord { id, players, search, since, backend: None, is_arranged: true }
    }

    /// The player must be [available](Self::require_available).
    pub(super) fn arrange(
        &mut self,
        now: Time,
        player: PlayerId,
        team: Team,
        search: Search,
    ) -> PlannedTicket {
        self.stop_searching(now, player, SearchEnd::Cancelled);
        let id = TicketId(self.next_id());
        self.open_arranged(
            now,
            self.arranged_ticket(id, player, search, self.clock.timestamp(now)),
            team,
        )
    }

    pub(super) fn open_arranged(
        &mut self,
        now: Time,
        record: TicketRecord,
        team: Team,
    ) -> PlannedTicket {
        let id = record.id;
        record.players.keys().for_each(|&player| self.engage(player, Engagement::Searching(id)));
        self.journal.write(Change::OpenTicket(record.clone()));
        self.tickets.open(now, record);
        PlannedTicket { id, team, roles: BTreeMap::new() }
    }
}
