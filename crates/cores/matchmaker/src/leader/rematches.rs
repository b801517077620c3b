//! What the players of a match can agree on after it: a rematch, or a party.
//!
//! Their answers are kept with their sessions, and are not stored. A new leader knows of no rematch.

use muster_messages::v1;
use muster_model::wire::texts;
use muster_model::{MatchSpec, Properties, Refusal, Search, SeatSpec};
use muster_records::MatchRecord;
use muster_types::{MatchId, PartyId, PlayerId, RoomId, Time};

use super::state::Leader;
use crate::plan::{MatchPlan, Origin};
use crate::players::{Engagement, LastResult, Played, Vote};

/// A rematch has all who played, but for the leavers whose places were taken.
pub(super) fn played(record: &MatchRecord, room: Option<RoomId>) -> Played {
    let seats = &record.spec.seats;
    let mut substitutes =
        Vec::from_iter(seats.iter().filter(|seat| seat.backfilled && !seat.replaces_bot));
    let is_replaced = |seat: &&SeatSpec| {
        let substitute = record.departure(seat).and_then(|_| {
            substitutes
                .iter()
                .position(|other| other.team == seat.team && other.player != seat.player)
        });
        substitute.map(|place| substitutes.swap_remove(place)).is_some()
    };
    let replaced = Vec::from_iter(seats.iter().filter(is_replaced).map(|seat| seat.player));
    let lineup = seats
        .iter()
        .map(|seat| (seat.player, seat.team))
        .filter(|(own, _)| !replaced.contains(own));
    Played { spec: record.spec.clone(), lineup: lineup.collect(), room }
}

impl Leader {
    pub(super) fn answer_rematch(
        &mut self,
        now: Time,
        player: PlayerId,
        id: MatchId,
        accept: bool,
    ) -> Result<(), Refusal> {
        if !accept {
            self.players.vote(player, id, Vote::Declined);
            return Ok(());
        }
        let Some(played) = self.rematch_on_offer(player, id) else {
            let is_retry = match self.players.engagement(player) {
                Engagement::Searching(ticket) => self.is_arranged(ticket),
                Engagement::Playing(playing) if playing == id => {
                    return Err(Refusal::in_match(player));
                }
                engagement => matches!(engagement, Engagement::Playing(_)),
            };
            return is_retry.then_some(()).ok_or_else(|| {
                Refusal::NotFound("no rematch is on offer: a player has gone on".into())
            });
        };
        let mode = self.settings.mode_with_rooms(&played.spec.mode)?;
        if mode.matching.team_count() < played.spec.teams.into() {
            return Err(Refusal::NotFound("the mode has other teams now".into()));
        }
        let played = played.clone();
        self.players.vote(player, id, Vote::Agreed);
        if played.players().all(|own| self.has_agreed(own, id)) {
            played.players().try_for_each(|own| self.require_available(own))?;
            self.start_rematch(now, &played);
        }
        Ok(())
    }

    fn rematch_on_offer(&self, player: PlayerId, id: MatchId) -> Option<&Played> {
        let played = self.players.last_result(player, id)?.played.as_deref()?;
        let is_willing =
            |own| self.players.last_result(own, id).is_some_and(|last| last.vote != Vote::Declined);
        (played.players().any(|own| own == player) && played.players().all(is_willing))
            .then_some(played)
    }

    fn has_agreed(&self, player: PlayerId, id: MatchId) -> bool {
        self.players.last_result(player, id).is_some_and(|last| last.vote == Vote::Agreed)
    }

    fn start_rematch(&mut self, now: Time, Played { spec, lineup, room }: &Played) {
        let MatchSpec { mode, map, bots, properties, seats, first_host, .. } = &**spec;
        let search = Search { modes: vec![mode.clone()], ..Search::default() };
        let arrange = |&(player, team)| self.arrange(now, player, team, search.clone());
        let plan = MatchPlan {
            tickets: lineup.iter().map(arrange).collect(),
            mode: mode.clone(),
            map: map.clone(),
            bots: bots.clone(),
            properties: Properties::from_client(properties.client.clone()),
            site: None,
            host: seats.get(usize::from(*first_host)).map(|seat| seat.player),
            origin: Origin::Friends { has_strangers: false },
        };
        let is_idle =
            |&room: &RoomId| self.rooms.get(room).is_some_and(|own| own.playing.is_none());
        self.begin_in_room(now, room.filter(is_idle), plan);
    }

    pub(super) fn rematch_view(
        &self,
        player: PlayerId,
        last: Option<&LastResult>,
    ) -> Option<v1::RematchState> {
        let id = last.filter(|last| last.vote != Vote::Unasked)?.result.id;
        let players = self.rematch_on_offer(player, id)?.players();
        let (agreed, awaited): (Vec<_>, Vec<_>) =
            players.partition(|&own| self.has_agreed(own, id));
        Some(v1::RematchState {
            match_id: id.to_string(),
            agreed: texts(&agreed),
            awaited: texts(&awaited),
        })
    }

    pub(super) fn stay_together(
        &mut self,
        now: Time,
        player: PlayerId,
        id: MatchId,
    ) -> Result<PartyId, Refusal> {
        let played = self.players.last_result(player, id).and_then(|last| last.played.as_ref());
        let seats = &played.ok_or_else(|| Refusal::no_such("last match"))?.spec.seats;
        let team = seats.iter().find(|seat| seat.player == player).map(|seat| seat.team);
        let is_alone = seats.iter().filter(|seat| Some(seat.team) == team).count() == 1;
        let mates = seats.iter().filter(|seat| is_alone || Some(seat.team) == team);
        // Only its leader opens a party to others.
        let open_party = |seat: &SeatSpec| {
            self.players.last_result(seat.player, id).filter(|last| last.stays)?;
            let party = self.parties.led_by(seat.player).ok()?;
            let has_place = party.members.contains(&player)
                || party.members.len() < self.settings.largest_party();
            (has_place && !self.is_blocked_by(party.members.iter().copied(), player))
                .then_some(party.id)
        };
        let party = match mates.filter_map(open_party).min() {
            Some(party) => self.join(now, player, party).map(|()| party)?,
            None => self.create_party(player),
        };
        self.players.stay(player, id);
        Ok(party)
    }
}
