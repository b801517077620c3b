//! How a room comes to a match: at once, or when searching players can take its empty places.

use std::collections::BTreeSet;

use muster_game::Team;
use muster_matching::{Backfill, BackfillId, Filled, rank_regions};
use muster_model::{Properties, Refusal, Search};
use muster_records::RoomRecord;
use muster_types::{MatchId, PlayerId, Rating, RoomId, TicketId, Time};

use super::state::Leader;
use crate::matches::open_roles;
use crate::plan::{MatchPlan, Origin, PlannedTicket};

impl Leader {
    pub(super) fn start_room(
        &mut self,
        now: Time,
        host: PlayerId,
        fills: bool,
    ) -> Result<(), Refusal> {
        let room = self.rooms.hosted_by(host)?;
        if room.playing.is_some() {
            // This is a retry.
            return Ok(());
        }
        self.require_ready(room)?;
        let (id, timestamp) = (room.id, self.clock.timestamp(now));
        if fills {
            // Strangers must not suffer from a dodger, whom friends may put up with.
            for (player, _) in room.players() {
                self.players
                    .profile(player)
                    .map_or(Ok(()), |own| own.require_unpenalized(player, timestamp))?;
                self.require_playable(&self.arranged_ticket(
                    TicketId(player.0),
                    player,
                    search_of(room),
                    timestamp,
                ))?;
            }
            self.set_ready(now, host, true)?;
            self.rooms.change(id, |room| _ = room.filling_since.get_or_insert(timestamp));
            return Ok(());
        }
        let is_manned = |&team: &Team| room.players_in(team) + room.bots_in(team) > 0;
        if room.team_numbers().filter(is_manned).count() < room.teams.len().min(2) {
            return Err(Refusal::NotReady("a match needs players or bots in two teams".into()));
        }
        self.play_room(now, id, Vec::new());
        Ok(())
    }

    fn require_ready(&self, room: &RoomRecord) -> Result<(), Refusal> {
        let mut players = room.members.iter().filter(|member| member.team.is_some()).peekable();
        players.peek().ok_or_else(|| Refusal::NotReady("the room has only spectators".into()))?;
        players.try_for_each(|member| {
            if !member.is_ready && !room.is_host(member.player) {
                return Err(Refusal::NotReady(format!("player {} is not ready", member.player)));
            }
            self.require_available(member.player)
        })
    }

    /// Starts the rooms for whose empty places there are searching players now.
    pub(super) fn fill_rooms(&mut self, now: Time) {
        for id in self.rooms.next_to_fill() {
            let requests = self.rooms.get(id).and_then(|room| self.requests_for(room));
            if let Some(guests) =
                requests.and_then(|requests| self.tickets.fill_at_once(now, requests))
            {
                self.play_room(now, id, guests);
            }
        }
    }

    fn requests_for(&self, room: &RoomRecord) -> Option<Vec<Backfill>> {
        let (rules, since) = (&self.settings.modes.get(&room.mode)?.matching, room.filling_since?);
        let empty = |team| (room.free_places(team) - room.bots_in(team)) as usize;
        let is_away =
            |(player, _)| self.players.session(player).is_none_or(|own| own.record.is_away);
        let could_start = self.tickets.pool().searching(&room.mode)
            >= room.team_numbers().map(empty).sum()
            && self.require_ready(room).is_ok()
            && !room.players().any(is_away);
        could_start.then_some(())?;

        let ticket = |(player, team): (PlayerId, Team)| {
            (
                team.index(),
                self.ticket_for(&self.arranged_ticket(
                    TicketId(player.0),
                    player,
                    search_of(room),
                    since,
                )),
            )
        };
        let seated = Vec::from_iter(room.players().map(ticket));
        let points = seated.iter().map(|(_, ticket)| ticket.rating(rules.rating_pool()).points());
        let rating = Rating::saturating(points.sum::<f64>() / seated.len() as f64);
        let blocked = seated.iter().flat_map(|(_, ticket)| &ticket.preferences().blocked);
        let barred = BTreeSet::from_iter(
            blocked.filter(|_| rules.honour_blocks).chain(&room.barred).copied(),
        );
        let tickets = Vec::from_iter(seated.iter().map(|(_, ticket)| ticket.clone()));
        let region = rank_regions(rules, &tickets, self.clock.time(since)).into_iter().next();
        let request = |team: Team| {
            let id = BackfillId { running: MatchId(room.id.0), team: team.index() };
            Backfill {
                roles: open_roles(rules, []),
                attributes: room.attributes.clone(),
                map: room.map.clone(),
                region: region.clone(),
                players: room.players().map(|(player, _)| player).collect(),
                barred: barred.clone(),
                seated: if rules.reads_players() { seated.clone() } else { Vec::new() },
                ..Backfill::new(id, room.mode.clone(), self.clock.time(since), empty(team), rating)
            }
        };
        Some(room.team_numbers().filter(|&team| empty(team) > 0).map(request).collect())
    }

    fn play_room(&mut self, now: Time, id: RoomId, guests: Vec<Filled>) {
        let Some(room) = self.rooms.get(id).cloned() else { return };
        let origin = Origin::Friends { has_strangers: !guests.is_empty() };
        let arrange = |(player, team)| self.arrange(now, player, team, search_of(&room));
        let mut tickets = Vec::from_iter(room.players().map(arrange));
        tickets.extend(guests.into_iter().map(PlannedTicket::from));
        let plan = MatchPlan {
            tickets,
            bots: room.team_numbers().map(|team| room.bots_in(team)).collect(),
            host: room.members.first().map(|host| host.player),
            properties: Properties::from_client(room.properties),
            mode: room.mode,
            map: room.map,
            site: None,
            origin,
        };
        self.begin_in_room(now, Some(id), plan);
    }

    /// The room's spectators follow once the match has started.
    pub(super) fn begin_in_room(&mut self, now: Time, room: Option<RoomId>, plan: MatchPlan) {
        let id = MatchId(self.next_id());
        if let Some(room) = room {
            self.rooms.change(room, |room| (room.playing, room.filling_since) = (Some(id), None));
        }
        self.begin(now, id, plan);
    }

    /// Gives the room whose match has ended, or has not come to be.
    pub(super) fn release_room(&mut self, id: MatchId) -> Option<RoomId> {
        let room = self.rooms.playing(id)?.id;
        self.rooms.change(room, |room| room.playing = None);
        Some(room)
    }
}

fn search_of(room: &RoomRecord) -> Search {
    Search {
        modes: vec![room.mode.clone()],
        attributes: room.attributes.clone(),
        ..Search::default()
    }
}
