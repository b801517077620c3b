//! The steps from a proposal or a plan to a running match: its ready check, its server, and its later seats.

use std::time::Duration;

use muster_model::{Departure, Hosting, MatchSpec, MirrorSpec, Refusal, SearchEnd, Then};
use muster_records::{Change, MatchRecord, Vacancies};
use muster_types::{MatchId, ModeName, PlayerId, Time};

use super::state::{Effect, Leader};
use crate::allocations::AllocationRequest;
use crate::plan::{MatchPlan, PlannedTicket};
use crate::players::Engagement;

impl Leader {
    /// Says whether the pass ran out of budget.
    pub(super) fn run_pass(&mut self, now: Time) -> bool {
        self.fill_rooms(now);
        let pass = self.tickets.run_pass(now);
        for ticket in pass.timed_out {
            self.close_ticket(ticket.id, SearchEnd::TimedOut);
        }
        pass.filled
            .into_iter()
            .for_each(|filled| self.seat_newcomers(now, filled.id.running, filled.into()));
        for proposal in pass.matches {
            let id = MatchId(self.next_id());
            let Some(limit) = self.settings.modes[&proposal.mode].ready_check_timeout else {
                self.begin(now, id, (&proposal).into());
                continue;
            };
            for player in proposal.tickets().flat_map(|ticket| ticket.players()) {
                self.engage(player, Engagement::Checking(id));
            }
            self.ready_checks.start(id, proposal, now + limit);
        }
        pass.unfinished
    }

    pub(super) fn answer_ready_check(
        &mut self,
        now: Time,
        player: PlayerId,
        id: MatchId,
        accept: bool,
    ) -> Result<(), Refusal> {
        match (self.players.engagement(player), accept) {
            (Engagement::Checking(current), true) if current == id => {
                self.players.refresh_view(player);
                if let Some(proposal) = self.ready_checks.accept(id, player) {
                    self.begin(now, id, (&proposal).into());
                }
            }
            (Engagement::Checking(current), false) if current == id => {
                self.fail_ready_check(now, id, &[player], SearchEnd::Dodged);
            }
            // The answer was taken before, and this is a retry.
            (Engagement::Playing(current), true) if current == id => {}
            (Engagement::Searching(own), true) if self.allocations.of_ticket(own) == Some(id) => {}
            (Engagement::Free { last_search: Some((_, SearchEnd::Dodged)) }, false) => {}
            _ => return Err(Refusal::no_such("ready check")),
        }
        Ok(())
    }

    /// Ends the searches of the `absent`, and sends the others back with their wait kept.
    pub(super) fn fail_ready_check(
        &mut self,
        now: Time,
        id: MatchId,
        absent: &[PlayerId],
        end: SearchEnd,
    ) {
        let Some(proposal) = self.ready_checks.remove(id) else { return };
        if end == SearchEnd::Dodged {
            let penalty = self.settings.modes[&proposal.mode].dodge_penalty;
            absent.iter().for_each(|&player| self.penalize(now, &proposal.mode, player, penalty));
        }
        for ticket in proposal.tickets() {
            if ticket.players().any(|player| absent.contains(&player)) {
                self.close_ticket(ticket.id, end);
            } else {
                self.resume_search(ticket.id);
            }
        }
    }

    /// Keeps a player who has dodged a match from searching for a while.
    pub(super) fn penalize(
        &mut self,
        now: Time,
        mode: &ModeName,
        player: PlayerId,
        length: Duration,
    ) {
        self.trends.of(mode).dodges += 1;
        let earlier = self.players.profile(player).map(|profile| profile.penalty_until);
        let until = self.clock.timestamp(now + length).max(earlier.unwrap_or_default());
        self.amend(player, |profile| profile.penalty_until = until);
        self.journal.write(Change::Penalize { player, until });
    }

    /// Goes on with a match whose players have all agreed, or need not.
    pub(super) fn begin(&mut self, now: Time, id: MatchId, plan: MatchPlan) {
        let settings = self.settings.clone();
        let mode = &settings.modes[&plan.mode];
        let regions = self.regions_for(now, &plan, &mode.matching);
        let record = self.record_for(now, id, &plan, mode, regions.first().cloned());
        let Some(terms) = &mode.dedicated else { return self.start_match(now, record) };
        let allocators = terms.allocators(&regions);
        let Some((_, allocator)) = allocators.first().cloned() else {
            return self.start_match(now, record);
        };
        for seat in &record.spec.seats {
            self.engage(seat.player, Engagement::Searching(seat.ticket));
        }
        let Vacancies { server, attributes, .. } = self.shared_by(&plan, &mode.matching);
        let request = AllocationRequest {
            server,
            attributes,
            allocator,
            regions,
            timeout: terms.request_timeout,
            r#match: self.match_view(&record),
            credential: self.keys.current().credential(id),
            lease: terms.lease,
            join_key: self.keys.current().join_key(),
        };
        self.allocations.start(now, record, request, allocators, terms.allocation_timeout);
        self.request_server(now, id);
    }

    /// Makes the requests that are due, oldest match first, and gives up on those out of time.
    pub(super) fn pursue_allocations(&mut self, now: Time) {
        for (id, deadline) in self.allocations.resting() {
            if now < deadline {
                self.request_server(now, id);
            } else {
                tracing::warn!(r#match = %id, "no server came in time; the tickets search on");
                self.give_up_allocation(id);
            }
        }
    }

    fn request_server(&mut self, now: Time, id: MatchId) {
        let Some(request) = self.allocations.begin_request(now, id) else { return };
        let then =
            Then::new(move |leader: &mut Self, now, address| leader.allocated(now, id, address));
        self.journal.hold(Effect::Allocate(request.into(), then));
    }

    fn allocated(&mut self, now: Time, id: MatchId, address: Result<String, Refusal>) {
        self.allocations.end_request(now, id, address.as_ref().err());
        match address {
            Ok(address) => {
                if let Some(mut record) = self.allocations.remove(id) {
                    if let Hosting::Dedicated(server) = &mut record.hosting {
                        server.address = Some(address);
                    }
                    self.start_match(now, record);
                }
            }
            Err(cause) => {
                let region = self.allocations.record(id).and_then(|own| own.spec.region.as_ref());
                let region = region.map(tracing::field::display);
                tracing::warn!(r#match = %id, region, %cause, "the allocator gave no server");
                self.journal.counters.allocations_failed += 1;
            }
        }
        if let Some(next) = self.allocations.next_due(now) {
            self.request_server(now, next);
        }
    }

    /// Sends those of a match's tickets that are still open back to the pool.
    pub(super) fn give_up_allocation(&mut self, id: MatchId) {
        if let Some(record) = self.allocations.remove(id) {
            self.release_room(id);
            record.tickets().for_each(|ticket| self.resume_search(ticket));
        }
    }

    /// Stores a new match in place of its tickets, and starts it.
    fn start_match(&mut self, now: Time, record: MatchRecord) {
        let spec = record.spec.clone();
        let MatchSpec { id, mode, seats, mirrors, .. } = &*spec;
        let players = || Vec::from_iter(seats.iter().map(|seat| seat.player.to_string())).join(" ");
        tracing::info!(r#match = %id, %mode, mirrors = mirrors.all.len(), players = players(), "match formed");
        let searches = record
            .tickets()
            .filter_map(|ticket| self.tickets.close(ticket))
            .filter(|own| !own.is_arranged);
        let timestamp = self.clock.timestamp(now);
        let waits = Vec::from_iter(searches.map(|own| timestamp.since(own.since)));
        self.formed.entry(mode.clone()).or_default().count(waits.iter().copied());
        self.trends.count_match(&record, &waits);
        let is_abroad = |mirror: &MirrorSpec| mirror.peer.region != mirrors.all[0].peer.region;
        self.journal.counters.matches_across_regions +=
            u64::from(mirrors.all.iter().any(is_abroad));
        self.journal.write(Change::PutMatch { record: record.clone(), first_new: 0 });
        self.matches.insert(now, record);
        self.launch(now, &spec);
        self.place_new(&spec);
        let room = self.rooms.playing(*id);
        for spectator in Vec::from_iter(room.into_iter().flat_map(|room| room.spectators())) {
            self.follow_room_into_match(now, spectator);
        }
    }

    /// Tells a match's players and mirrors of its roster. Each takes only what is new to it.
    pub(super) fn launch(&mut self, now: Time, spec: &MatchSpec) {
        spec.seats.iter().for_each(|seat| self.engage(seat.player, Engagement::Playing(spec.id)));
        self.tell_mirrors(now, spec);
        self.request_backfill(spec.id);
    }

    /// Makes the pool's requests equal to a match's open places.
    pub(super) fn request_backfill(&mut self, id: MatchId) {
        if let Some(record) = self.matches.get(id).filter(|record| record.vacancies.is_some())
            && let Some(mode) = self.settings.modes.get(&record.spec.mode)
        {
            let requests = self.matches.backfill_requests(record, mode, self.clock);
            self.tickets.set_backfill(&record.spec, requests);
        }
    }

    /// Seats a ticket in a running match. A newcomer's server becomes a mirror, if it is not one yet.
    pub(super) fn seat_newcomers(&mut self, now: Time, id: MatchId, planned: PlannedTicket) {
        let Some(before) = self.matches.spec(id) else { return self.resume_search(planned.id) };
        let seats = self.seats_for(now, &planned, &self.settings.modes[&before.mode].matching);
        let Some(closed) = self.tickets.close(planned.id) else { return };
        let (ticket, backend) = (self.ticket_for(&closed), closed.backend);
        let timestamp = self.clock.timestamp(now);
        let Some(record) = self.matches.add_seats(timestamp, id, &ticket, seats, backend) else {
            return;
        };
        tracing::info!(r#match = %id, ticket = %ticket.id, "backfilled");
        self.journal
            .write(Change::PutMatch { record: record.clone(), first_new: before.seats.len() });
        self.launch(now, &record.spec);
        for player in ticket.players().filter(|_| record.hosting == Hosting::Mirrored) {
            let server = self.players.session(player).map(|own| own.record.server.clone());
            self.change_matches(now, |matches| {
                if !server.is_some_and(|server| matches.add_mirror(now, id, &server)) {
                    matches.depart(timestamp, id, player, Departure::Lost);
                }
            });
        }
    }
}
