//! Backfill fills a running match's empty places, and those of its bots and leavers.
//!
//! A newcomer gets a new seat, and a leaver keeps theirs, with its loss.

use std::collections::BTreeMap;
use std::sync::Arc;

use muster_game::Team;
use muster_matching::{Backfill, BackfillId, Member, Preferences, Rules, Ticket};
use muster_model::{BackendTicket, Hosting, MatchSpec, Refusal, SeatSpec};
use muster_records::{MatchRecord, StoreClock, Vacancies};
use muster_types::{MatchId, PlayerId, Rating, Time, Timestamp};

use super::running::{Consequence, Matches};
use crate::settings::Mode;

/// A roster grows to at most this many times the mode's seats.
const MAX_GROWTH: usize = 3;

/// Counts the places in a team that a newcomer could take.
pub(crate) fn free_places(record: &MatchRecord, team: Team) -> usize {
    let Some(vacancies) = &record.vacancies else { return 0 };
    let empty = vacancies.empty.get(team.index()).copied().unwrap_or_default();
    empty as usize + leavers_of(&record.spec, vacancies, team).count()
}

/// Yields a team's leavers whose places are open, each with the time since which it is.
fn leavers_of<'a>(
    spec: &'a MatchSpec,
    vacancies: &'a Vacancies,
    team: Team,
) -> impl Iterator<Item = (&'a SeatSpec, Timestamp)> {
    let open =
        vacancies.open.iter().filter_map(|&(player, since)| Some((seat_of(spec, player)?, since)));
    open.filter(move |(seat, _)| seat.team == team)
}

/// Lists the roles of one team that are not among those taken.
pub(crate) fn open_roles<'a>(
    rules: &Rules,
    taken: impl IntoIterator<Item = &'a String>,
) -> Vec<String> {
    let mut seats = rules.roles.clone();
    for role in taken {
        seats.entry(role.clone()).and_modify(|count| *count = count.saturating_sub(1));
    }
    seats.into_iter().flat_map(|(role, count)| vec![role; count]).collect()
}

impl Matches {
    pub(crate) fn takes_newcomers(
        &self,
        MatchRecord { spec, hosting, .. }: &MatchRecord,
        mode: &Mode,
    ) -> bool {
        // A mode that has moved to other servers has tickets that this match cannot take.
        let is_current = hosting.dedicated().is_some() == mode.dedicated.is_some();
        let has_room = spec.seats.len() < MAX_GROWTH * mode.matching.seats();
        is_current && has_room && !self.is_unconfirmed(spec.id) && !self.is_undecided(spec.id)
    }

    /// Gives a request for each team of a match that has places for searching players.
    pub(crate) fn backfill_requests(
        &self,
        record: &MatchRecord,
        mode: &Mode,
        clock: StoreClock,
    ) -> Vec<Backfill> {
        let spec = &record.spec;
        let is_open = |own: &&Vacancies| !own.is_private && self.takes_newcomers(record, mode);
        let Some(vacancies) = record.vacancies.as_deref().filter(is_open) else {
            return Vec::new();
        };
        let request = |team: Team| {
            let leavers = Vec::from_iter(leavers_of(spec, vacancies, team));
            let seats =
                if vacancies.offers_empty { free_places(record, team) } else { leavers.len() };
            (seats > 0).then_some(())?;
            let since = leavers.first().map_or(vacancies.formed_at, |&(_, since)| since);
            // A newcomer should be like those who have left, or else like those who play.
            let mut models = Vec::from_iter(leavers.iter().map(|&(seat, _)| seat));
            models.extend(spec.seats.iter().filter(|_| leavers.is_empty()));
            let points: f64 = models.iter().map(|seat| seat.rating.points()).sum();
            let stayers = spec
                .seats
                .iter()
                .filter(|seat| seat.team == team && !vacancies.left.contains(&seat.player));
            let players = spec.seats.iter().map(|seat| seat.player);
            let barred = vacancies.blocked.iter().filter(|_| mode.matching.honour_blocks);
            Some(Backfill {
                id: BackfillId { running: spec.id, team: team.index() },
                mode: spec.mode.clone(),
                since: clock.time(since),
                seats,
                rating: Rating::saturating(points / models.len() as f64),
                roles: open_roles(&mode.matching, stayers.flat_map(|seat| &seat.role)),
                attributes: vacancies.attributes.clone(),
                map: spec.map.clone(),
                server: vacancies.server.clone(),
                region: spec.region.clone(),
                premade: vacancies.premade && mode.matching.premade_only_against_premade,
                players: players.filter(|player| !vacancies.left.contains(player)).collect(),
                barred: barred.copied().collect(),
                seated: remaining_parties(spec, vacancies),
            })
        };
        (0..spec.teams).map(Team).filter_map(request).collect()
    }

    /// Opens a dedicated match's places, as far as they are free by now, or closes them. Gives how many are open.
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
        vacancies.offers_empty = is_wanted;
        let empty: u32 = vacancies.empty.iter().filter(|_| is_wanted).sum();
        self.unsaved.insert(id);
        self.consequences.push((id, Consequence::PlacesChanged));
        Ok(vacancies.open.len() + empty as usize)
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
            let replaces_bot = take_place(spec, vacancies, &seat);
            vacancies.filled.insert(spec.seats.len() as u16, now);
            spec.seats.push(SeatSpec { backfilled: true, replaces_bot, ..seat });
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

/// A newcomer takes a leaver's place if there is one, then an empty one, and last a bot's. Says whether
/// it is a bot's.
fn take_place(spec: &mut MatchSpec, vacancies: &mut Vacancies, new: &SeatSpec) -> bool {
    let leaver =
        leavers_of(spec, vacancies, new.team).min_by_key(|(seat, _)| seat.role != new.role);
    if let Some(leaver) = leaver.map(|(seat, _)| seat.player) {
        vacancies.open.retain(|&(other, _)| other != leaver);
        return false;
    }
    let team = new.team.index();
    let Some((empty, bots)) = vacancies.empty.get_mut(team).zip(spec.bots.get_mut(team)) else {
        return false;
    };
    *empty = empty.saturating_sub(1);
    std::mem::replace(bots, (*bots).min(*empty)) > *empty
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
