//! The players that this mirror has, and how they come and go.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use muster_game::{Action, Event, JudgedSlot, Scene, Seat};
use muster_mirror::{Entry, RoundTrip};
use muster_model::{Departure, MatchSpec, Refusal, SeatSpec, StreamId};
use muster_types::{Demand, Slot, Time};

use super::allowance::Allowance;
use super::audience::Audience;
use super::streams::Stream;
use super::{Effect, HostedMatch, Stage};

/// A player whose seat has gone to another mirror plays on here until they have joined there.
const HANDOVER_LIMIT: Duration = Duration::from_secs(5);

/// A player who has echoed no ping sent within this time is unreachable.
const ECHO_LIMIT: Duration = Duration::from_secs(5);

/// A match's roster, as one server takes it up.
#[derive(Debug, Clone)]
pub struct Roster {
    pub(crate) spec: Arc<MatchSpec>,
    /// These are the seats on this server whose players are here.
    pub(crate) present: BTreeMap<Seat, Demand>,
    /// These are the new seats on this server whose players had gone before they could hear of them.
    pub(crate) absent: Vec<Seat>,
}

pub(super) struct Player {
    pub(super) demand: Demand,
    pub(super) stream: Option<Stream>,
    pub(super) allowance: Allowance,
    pub(super) round_trip: RoundTrip,
    /// These name the last input that was put into a slot here, and that slot.
    pub(super) last_sequence: u32,
    pub(super) last_slot: Slot,
    pub(super) last_message: u32,
    /// The client last reported that what it showed was this far from the truth.
    pub(super) prediction_error: Option<f32>,
    /// This is when the last ping that they echoed was sent, or else when they got the seat here.
    pub(super) reachable_at: Time,
    pub(super) next_checkpoint: Time,
    /// This is set once the seat is another mirror's.
    pub(super) stays_until: Option<Time>,
}

impl Player {
    pub(super) fn is_reachable(&self, now: Time) -> bool {
        now.since(self.reachable_at) < ECHO_LIMIT
    }

    /// Returns the stream, once it follows the match.
    pub(super) fn welcomed(&self) -> Option<StreamId> {
        self.stream.as_ref().filter(|stream| stream.joining.is_none()).map(|stream| stream.id)
    }
}

impl HostedMatch {
    /// Applies the leader's newest revision of the seats and the mirrors.
    pub fn revise(&mut self, now: Time, Roster { spec, present, absent }: Roster) {
        if spec.revision < self.spec.revision {
            return;
        }
        self.mirror.reconfigure(now, spec.mirrors.membership());
        self.spec = spec.clone();
        if !matches!(self.stage, Stage::Running { .. }) {
            return;
        }
        let gone = Seat::all()
            .zip(&spec.seats)
            .filter_map(|(seat, occupant)| Some((seat, occupant.whereabouts.gone?)));
        for (seat, departure) in gone.chain(absent.into_iter().map(|seat| (seat, Departure::Lost)))
        {
            self.unseat(seat, None);
            self.departures.entry(seat).or_insert(departure);
        }
        for (seat, player) in &mut self.players {
            let limit = player.stays_until.unwrap_or(now + HANDOVER_LIMIT);
            player.stays_until = (!present.contains_key(seat)).then_some(limit);
        }
        for (seat, demand) in present {
            let has_left = self.mirror.scene().and_then(|scene| scene.player(seat));
            if !self.departures.contains_key(&seat)
                && !has_left.is_some_and(|player| player.presence.is_gone())
            {
                self.seat(now, seat, demand);
            }
        }
        self.bring_up_to_date(now);
    }

    fn seat(&mut self, now: Time, seat: Seat, demand: Demand) {
        self.audiences.entry(demand).or_insert_with(|| Audience::new(demand));
        self.players.entry(seat).or_insert_with(|| Player {
            demand,
            stream: None,
            allowance: Allowance::new(now, &self.settings, demand),
            round_trip: RoundTrip::default(),
            last_sequence: 0,
            last_slot: Slot(0),
            last_message: 0,
            prediction_error: None,
            reachable_at: now,
            next_checkpoint: now,
            stays_until: None,
        });
    }

    /// The player's session has ended. They may come back with another, here or elsewhere.
    pub fn release(&mut self, seat: Seat) {
        self.unseat(seat, Some(Refusal::SessionUnknown));
    }

    /// The player has left the match for good.
    pub fn vacate(&mut self, now: Time, seat: Seat) {
        let after_inputs = self.players.get(&seat).map(|player| player.last_slot);
        self.unseat(seat, None);
        self.departures.entry(seat).or_insert(Departure::Left);
        if self.mirror.scene().is_some() {
            let slot = self.present_slot(now).max(after_inputs.unwrap_or_default());
            self.mirror.submit(slot, Entry::Play(Event { seat, action: Action::Left }));
        }
    }

    /// A player who goes after their report may have played the match out, so their seat is not refilled.
    pub(super) fn name_leavers(&mut self, confirmed: &JudgedSlot) {
        for Event { seat, action } in confirmed.events.iter().map(|judged| &judged.event) {
            let is_leaver = |scene: &Scene| scene.leavers().contains(seat);
            if *action == Action::Left && self.mirror.scene().is_some_and(is_leaver) {
                self.effects.push_back(Effect::Left(*seat));
            }
        }
    }

    /// Says whether a player who should be playing here is unreachable, or none belongs here at all.
    pub(super) fn is_deserted(&self, now: Time, scene: &Scene) -> bool {
        let Some(me) = self.spec.mirrors.peer(self.me) else { return true };
        let is_missed = |seat: Seat| {
            scene.player(seat).is_some_and(|seen| !seen.presence.is_gone() && seen.report.is_none())
                && !self.players.get(&seat).is_some_and(|player| player.is_reachable(now))
        };
        let mut own = self.spec.seats_on(&me.name).map(|(seat, _)| seat).peekable();
        own.peek().is_none() || own.any(is_missed)
    }

    pub(super) fn unseat(&mut self, seat: Seat, cause: Option<Refusal>) {
        self.close(seat, cause);
        if let Some(Player { demand, .. }) = self.players.remove(&seat)
            && self.players.values().all(|other| other.demand != demand)
        {
            self.audiences.remove(&demand);
        }
    }

    pub(super) fn present_slot(&self, now: Time) -> Slot {
        self.mirror.slot_at(self.mirror.elapsed(now))
    }

    /// Submits what the leader has decided and the confirmed slots do not show yet. Every mirror
    /// does so, again and again, since any of them may be removed first. The scene drops repeats.
    pub(super) fn bring_up_to_date(&mut self, now: Time) {
        let handed_over = |player: &Player| {
            player.stays_until.is_some_and(|limit| now >= limit || player.stream.is_none())
        };
        let moved: Vec<_> = self
            .players
            .iter()
            .filter(|(_, player)| handed_over(player))
            .map(|(&seat, _)| seat)
            .collect();
        for seat in moved {
            self.unseat(seat, Some(Refusal::unavailable("the player has moved to another server")));
        }

        let Some(scene) = self.mirror.scene() else { return };
        self.departures
            .retain(|&seat, _| scene.player(seat).is_none_or(|player| !player.presence.is_gone()));
        let joined = (scene.seats() < self.spec.seats.len()).then(|| {
            let seats: Vec<_> = self.spec.seats.iter().map(|seat| seat.team).collect();
            Event { seat: Seat(seats.len() as u16 - 1), action: Action::Joined { seats } }
        });
        let left = self.departures.iter().map(|(&seat, departure)| match departure {
            Departure::Left => Event { seat, action: Action::Left },
            Departure::Lost => Event { seat, action: Action::Absent },
        });
        let is_untold = |&(seat, occupant): &(Seat, &SeatSpec)| {
            occupant.replaces_bot && scene.player(seat).is_some_and(|own| !own.replaces_bot)
        };
        let replacers = Seat::all().zip(&self.spec.seats).filter(is_untold);
        let replaced =
            Vec::from_iter(replacers.map(|(seat, _)| Event { seat, action: Action::ReplacedBot }));
        let slot = self.present_slot(now);
        for event in joined.into_iter().chain(replaced).chain(left) {
            self.mirror.submit(slot, Entry::Play(event));
        }
    }
}
