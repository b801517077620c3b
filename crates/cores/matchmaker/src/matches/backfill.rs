//! Backfill replaces leavers. A newcomer gets a new seat, and the leaver keeps theirs, with its loss.

use std::collections::BTreeMap;
use std::sync::Arc;

use muster_game::Team;
use muster_matching::{Backfill, BackfillId, Member, Preferences, Proposal, Ticket};
use muster_model::{BackendTicket, Hosting, MatchSpec, Refusal, SeatSpec};
use muster_records::{MatchRecord, StoreClock, Vacancies};
use muster_types::{MatchId, PlayerId, Rating, Time, Timestamp};

use super::running::{Consequence, Matches};
use crate::settings::Mode;

/// A roster grows to at most this many times the mode's seats.
const MAX_GROWTH: usize = 3;

/// Gives what a newcomer to a proposed match would have to agree with.
pub(crate) fn vacancies(proposal: &Proposal) -> Vacancies {
    let first = proposal.tickets().next().map(|ticket| ticket.preferences().attributes.clone());
    let mut vacancies = Vacancies {
        attributes: first.unwrap_or_default(),
        server: proposal.server.clone(),
        ..Vacancies::default()
    };
    proposal.tickets().for_each(|ticket| vacancies.agree_with(ticket));
    vacancies
}

impl Matches {
    /// Gives a request for each team of a match that has open places.
    pub(crate) fn backfill_requests(
        &self,
        MatchRecord { spec, vacancies, hosting, .. }: &MatchRecord,
        mode: &Mode,
        clock: StoreClock,
    ) -> Vec<Backfill> {
        // A mode that has moved to other servers has tickets that this match cannot take.
        let is_current = hosting.dedicated().is_some() == mode.dedicated.is_some();
        let has_room = spec.seats.len() < MAX_GROWTH * mode.matching.seats();
        let is_in_play = !self.is_unconfirmed(spec.id) && !self.is_undecided(spec.id);
        let Some(vacancies) = vacancies.as_ref().filter(|_| is_current && has_room && is_in_play)
        else {
            return Vec::new();
        };
        let request = |team: Team| {
            let in_team = |&(player, since)| {
                Some((seat_of(spec, player).filter(|seat| seat.team == team)?, since))
            };
            let open: Vec<_> = vacancies.open.iter().filter_map(in_team).collect();
            let &(_, since) = open.first()?;
            let points: f64 = open.iter().map(|(seat, _)| seat.rating.points()).sum();
            let players = spec.seats.iter().map(|seat| seat.player);
            let barred = vacancies.blocked.iter().filter(|_| mode.matching.honour_blocks);
            Some(Backfill {
                id: BackfillId { running: spec.id, team: team.index() },
                mode: spec.mode.clone(),
                since: clock.time(since),
                seats: open.len(),
                rating: Rating::saturating(points / open.len() as f64),
                roles: open.iter().filter_map(|(seat, _)| seat.role.clone()).collect(),
                attributes: vacancies.attributes.clone(),
                map: spec.map.clone(),
                server: vacancies.server.clone(),
                premade: vacancies.premade && mode.matching.premade_only_against_premade,
                players: players.filter(|player| !vacancies.left.contains(player)).collect(),
                barred: barred.copied().collect(),
                seated: remaining_parties(spec, vacancies),
            })
        };
        (0..spec.teams).map(Team).filter_map(request).collect()
    }

    /// Opens the places of a dedicated match's leavers so far, or closes them. Gives how many are open.
    pub(crate) fn set_backfill(
        &mut self,
        now: Timestamp,
        id: MatchId,
        is_wanted: bool,
    ) -> Result<usize, Refusal> {
        let record = self.all.get_mut(&id).ok_or_else(|| Refusal::no_such("running match"))?;
        let (Some(vacancies), Hosting::Dedicated(server)) =
            (&mut record.vacancies, &record.hosting)
        else {
            return Err(muster_matching::Refusal::NoBackfill(record.spec.mode.clone()).into());
        };
        // Here the vacancies know only of the leavers whose places have been asked for.
        if is_wanted {
            let new = server.left.iter().filter(|&&leaver| vacancies.left.insert(leaver));
            vacancies.open.extend(new.map(|&leaver| (leaver, now)));
        } else {
            vacancies.open.drain(..).for_each(|(leaver, _)| _ = vacancies.left.remove(&leaver));
        }
        self.unsaved.insert(id);
        self.consequences.push((id, Consequence::PlacesChanged));
        Ok(vacancies.open.len())
    }

    /// Adds a ticket's seats to a match, and gives the record that the caller must store.
    pub(crate) fn add_seats(
        &mut self,
        now: Timestamp,
        id: MatchId,
        ticket: &Ticket,
        seats: Vec<SeatSpec>,
        backend: Option<BackendTicket>,
    ) -> Option<MatchRecord> {
        let record = self.all.get_mut(&id)?;
        let spec = Arc::make_mut(&mut record.spec);
        let vacancies = record.vacancies.get_or_insert_default();
        spec.revision += 1;
        for seat in seats {
            let suits = |leaver: &SeatSpec| leaver.team == seat.team && leaver.role == seat.role;
            let mut leavers = vacancies.open.iter().map(|&(leaver, _)| seat_of(spec, leaver));
            if let Some(place) = leavers.position(|leaver| leaver.is_some_and(suits)) {
                vacancies.open.remove(place);
            }
            vacancies.filled.insert(spec.seats.len() as u16, now);
            spec.seats.push(SeatSpec { backfilled: true, ..seat });
        }
        vacancies.agree_with(ticket);
        record.backend_tickets.extend(backend.map(|backend| (ticket.id, backend)));
        Some(record.clone())
    }

    /// Takes a deleted player off every block list.
    pub(crate) fn unblock(&mut self, deleted: PlayerId) {
        for vacancies in self.all.values_mut().filter_map(|record| record.vacancies.as_mut()) {
            vacancies.blocked.remove(&deleted);
        }
    }
}

/// Gives what is left of each ticket whose players' traits the mode's rules read.
fn remaining_parties(spec: &MatchSpec, vacancies: &Vacancies) -> Vec<(usize, Ticket)> {
    let mut parties = BTreeMap::<_, Preferences>::new();
    for seat in spec.seats.iter().filter(|seat| !vacancies.left.contains(&seat.player)) {
        if let Some(traits) = vacancies.traits.get(&seat.player) {
            let party = parties.entry((seat.team.index(), seat.ticket)).or_default();
            party.players.insert(seat.player, traits.clone());
        }
    }
    let ticket = |((team, id), party): (_, Preferences)| {
        let members = party.players.keys().copied().map(Member::new);
        let ticket = Ticket::new(id, Time::ZERO, [spec.mode.clone()], members);
        let attributes = vacancies.attributes.clone();
        (team, ticket.with_preferences(Preferences { attributes, is_from_backend: true, ..party }))
    };
    parties.into_iter().map(ticket).collect()
}

fn seat_of(spec: &MatchSpec, player: PlayerId) -> Option<&SeatSpec> {
    spec.seats.iter().find(|seat| seat.player == player)
}
