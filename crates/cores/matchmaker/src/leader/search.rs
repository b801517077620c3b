//! How tickets enter the pool, and how they leave it.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_matching::{Obstacle, PlayerTraits, Preferences, Ticket};
use muster_model::PlayerOptions;
use muster_model::{Refusal, Search, SearchEnd, SearchView};
use muster_records::{Change, PlayerRecord, TicketRecord};
use muster_types::{ModeName, PlayerId, TicketId, Time};

use super::state::{Effect, Leader};
use crate::players::Engagement;
use crate::tickets::preferences;

impl Leader {
    pub(super) fn find(
        &mut self,
        now: Time,
        player: PlayerId,
        search: Search,
    ) -> Result<TicketId, Refusal> {
        let members = match self.parties.party_of(player) {
            Some(_) => self.parties.led_by(player)?.members.clone(),
            None => vec![player],
        };
        let since = self.clock.timestamp(now);
        let mut players = BTreeMap::new();
        let mut current = None;
        for member in members {
            if self.players.backend_ticket(member).is_some() {
                let cause = format!("player {member} is in a ticket of the studio's backend");
                return Err(Refusal::InMatch(cause));
            }
            let session = &self.players.require_session(member)?.record;
            match self.players.engagement(member) {
                Engagement::Free { .. } => {}
                Engagement::Searching(id) if !self.is_arranged(id) => {
                    current = self.tickets.get(id)
                }
                _ => return Err(self.refusal_of_busy(member)),
            }
            if let Some(profile) = self.players.profile(member) {
                profile.require_unpenalized(member, since)?;
            }
            if self.servers.is_lost(&session.server) {
                return Err(Refusal::unavailable("a member's game server is not answering"));
            }
            players.insert(member, session.options.clone());
        }
        if let Some(same) = current.filter(|old| old.search == search && old.players == players) {
            return Ok(same.id);
        }
        let id = TicketId(self.next_id());
        let record = TicketRecord { id, players, search, since, backend: None, is_arranged: false };
        // A search that is refused must not cost the one that it would replace.
        self.require_playable(&record)?;
        self.stop_searching(now, player, SearchEnd::Cancelled);
        self.open_ticket(now, record);
        Ok(id)
    }

    pub(super) fn require_playable(&self, record: &TicketRecord) -> Result<(), Refusal> {
        match self.tickets.pool().check(&self.ticket_for(record)) {
            Ok(()) | Err(muster_matching::Refusal::AlreadySearching(_)) => Ok(()),
            Err(refusal) => Err(refusal.into()),
        }
    }

    pub(super) fn open_ticket(&mut self, now: Time, record: TicketRecord) {
        let ticket = self.ticket_for(&record);
        self.journal.write(Change::OpenTicket(record.clone()));
        self.journal.hold(Effect::Searching(ticket.clone().into()));
        self.tickets.open(now, record);
        self.enter_pool(ticket);
    }

    /// Puts a ticket back into the pool, with its wait kept, and with the current ratings and pools.
    pub(super) fn resume_search(&mut self, id: TicketId) {
        match self.tickets.get(id) {
            // Its match has fallen through.
            Some(record) if record.is_arranged => self.close_ticket(id, SearchEnd::Interrupted),
            Some(record) => self.enter_pool(self.ticket_for(record)),
            None => {}
        }
    }

    /// A ticket is in the pool only while all its players could hear of a match.
    pub(super) fn pause_or_resume(&mut self, player: PlayerId) {
        if let Engagement::Searching(id) = self.players.engagement(player)
            && self.allocations.of_ticket(id).is_none()
            && self.is_paused(id) == self.tickets.pool().get(id).is_some()
        {
            self.tickets.leave_pool(id);
            self.resume_search(id);
        }
    }

    fn is_paused(&self, id: TicketId) -> bool {
        let is_away = |&player| self.players.engaged_session(player).is_some_and(|own| own.is_away);
        self.tickets.get(id).is_some_and(|record| record.players.keys().any(is_away))
    }

    /// The modes may have changed since the ticket was made. With none left, its search ends.
    fn enter_pool(&mut self, mut ticket: Ticket) {
        let id = ticket.id;
        let has_sessions = !ticket.players().any(|player| self.players.is_backend_only(player));
        let is_allowed = |mode: &ModeName| has_sessions || !self.settings.needs_sessions(mode);
        ticket.modes = self.tickets.playable_modes(&ticket, is_allowed);
        ticket.players().for_each(|player| self.engage(player, Engagement::Searching(id)));
        if !self.is_paused(id) && !self.tickets.enter_pool(ticket) {
            self.close_ticket(id, SearchEnd::Interrupted);
        }
    }

    pub(super) fn ticket_for(&self, record: &TicketRecord) -> Ticket {
        self.ticket_of_strangers(record, &[])
    }

    /// `profiles` has those of its players whom the leader may not know yet.
    pub(super) fn ticket_of_strangers(
        &self,
        record: &TicketRecord,
        profiles: &[(PlayerId, PlayerRecord)],
    ) -> Ticket {
        let TicketRecord { id, players, search, since, .. } = record;
        let modes = search.modes.iter().filter_map(|mode| self.settings.modes.get(mode));
        let profile = |player| {
            let given =
                || profiles.iter().find_map(|(own, profile)| (*own == player).then_some(profile));
            self.players.profile(player).or_else(given)
        };
        let member = |&player: &PlayerId| self.member_for(record, player, profile(player));
        let mut preferences =
            Preferences { regions: self.regions_of(record), ..preferences(record) };
        if modes.clone().any(|mode| mode.matching.reads_players()) {
            let traits = |(&player, options): (&PlayerId, &PlayerOptions)| {
                let (attributes, round_trips) =
                    (options.attributes.clone(), options.round_trips.clone());
                let name = self.players.studio_id(player);
                (player, PlayerTraits { attributes, round_trips, name })
            };
            preferences.players = players.iter().map(traits).collect();
            preferences.is_from_backend = record.backend.is_some();
        }
        Ticket::new(*id, self.clock.time(*since), search.modes.clone(), players.keys().map(member))
            .with_preferences(preferences)
    }

    pub(super) fn cancel(&mut self, now: Time, player: PlayerId) -> Result<(), Refusal> {
        if self.players.session_engagement(player).is_in_match() {
            return Err(Refusal::in_match(player));
        }
        self.stop_searching(now, player, SearchEnd::Cancelled);
        Ok(())
    }

    /// Ends the search that a player's session is in, if any, for their whole party.
    pub(super) fn stop_searching(&mut self, now: Time, player: PlayerId, end: SearchEnd) {
        match self.players.session_engagement(player) {
            Engagement::Searching(id) => self.close_ticket(id, end),
            Engagement::Checking(id) => {
                let end = if end == SearchEnd::Interrupted { end } else { SearchEnd::Dodged };
                self.fail_ready_check(now, id, &[player], end);
            }
            Engagement::Free { .. } | Engagement::Playing(_) => {}
        }
    }

    pub(super) fn close_ticket(&mut self, id: TicketId, end: SearchEnd) {
        let Some(record) = self.tickets.close(id) else { return };
        if let Some(found) = self.allocations.of_ticket(id) {
            self.give_up_allocation(found);
        }
        self.journal.write(Change::CloseTicket(id));
        if matches!(end, SearchEnd::TimedOut | SearchEnd::Cancelled) {
            let modes =
                record.search.modes.iter().filter(|&mode| self.settings.modes.contains_key(mode));
            modes.for_each(|mode| self.trends.of(mode).given_up += 1);
        }
        for player in record.players.into_keys() {
            self.engage(player, Engagement::Free { last_search: Some((id, end)) });
        }
    }

    pub(crate) fn searched_for(&self, now: Time, player: PlayerId) -> Option<Duration> {
        let Engagement::Searching(ticket) = self.players.engagement(player) else { return None };
        Some(self.tickets.status(now, self.clock.timestamp(now), ticket)?.waited)
    }

    pub(super) fn search_view(&self, now: Time, ticket: TicketId) -> Option<SearchView> {
        if self.allocations.of_ticket(ticket).is_some() {
            return Some(SearchView::Allocating(ticket));
        }
        let status = self.tickets.status(now, self.clock.timestamp(now), ticket)?;
        Some(SearchView::Searching {
            ticket,
            waited: status.waited,
            window: status.window as u32,
            players: status.searching as u32,
            estimate: status.estimate,
            paused: self.is_paused(ticket),
        })
    }

    pub(crate) fn explain(
        &self,
        now: Time,
        player: PlayerId,
    ) -> Result<Vec<(ModeName, Obstacle)>, Refusal> {
        match self.players.engagement(player) {
            Engagement::Searching(id) if self.is_paused(id) => {
                let modes =
                    self.tickets.get(id).into_iter().flat_map(|record| &record.search.modes);
                Ok(modes.map(|mode| (mode.clone(), Obstacle::Paused)).collect())
            }
            Engagement::Searching(id) => Ok(self.tickets.pool().explain(id, now)),
            Engagement::Checking(_) | Engagement::Playing(_) => Err(Refusal::in_match(player)),
            Engagement::Free { .. } => {
                let room = self.rooms.of(player).filter(|room| room.filling_since.is_some());
                let room = room.ok_or_else(|| {
                    Refusal::NotFound(format!("player {player} is not searching"))
                })?;
                let empty =
                    room.team_numbers().map(|team| room.free_places(team) - room.bots_in(team));
                Ok(vec![(
                    room.mode.clone(),
                    Obstacle::EmptySeats { seats: empty.sum::<u32>() as usize },
                )])
            }
        }
    }
}
