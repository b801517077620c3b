//! Holds a player's messages to their limits, and finds the slot that each falls in.

use std::time::Duration;

use muster_game::{Action, Event, Seat, limits};
use muster_mirror::{Checkpoint, Entry};
use muster_model::play::{Dropped, PlayItem, PlayMessage, Stamped};
use muster_model::{LatePolicy, Refusal, StreamId, SyncMode};
use muster_types::{Slot, Time};

use super::allowance::OVER_ALLOWANCE;
use super::{Effect, HostedMatch};

/// A longer round trip counts as this, which bounds what a client gains by slow echoes.
const LONGEST_ROUND_TRIP: Duration = Duration::from_secs(2);
/// Checkpoints are large, so one that follows the player's last sooner than this is ignored.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);
/// The interval grows by that much for each group of this many seats, which bounds a crowd's uploads.
const SEATS_PER_INTERVAL: usize = 10;

impl HostedMatch {
    /// Takes a message from a seat's stream. What arrives on a replaced stream is ignored.
    pub fn receive(&mut self, now: Time, seat: Seat, stream: StreamId, message: PlayMessage) {
        self.notice_stall(now);
        let Some(player) = self.players.get_mut(&seat) else { return };
        let Some(current) = player.stream.as_mut().filter(|current| current.id == stream) else {
            return;
        };
        // The echo of a ping is free. Any other costs as much as a message, and means nothing.
        if let PlayMessage::Echo { sent_at, prediction_error, paused } = message
            && current.take_echo(sent_at)
        {
            player.reachable_at = sent_at;
            let is_first = player.round_trip.typical().is_none();
            player.round_trip.record(now.since(sent_at).min(LONGEST_ROUND_TRIP));
            let error = prediction_error.filter(|error| error.is_finite() && *error >= 0.0);
            player.prediction_error = error.or(player.prediction_error);
            self.statuses.pause = self.statuses.pause.max(paused);
            if is_first {
                self.measure_reach();
            }
            return;
        }
        if message == PlayMessage::StateHeld
            && !std::mem::replace(&mut current.takes_differences, true)
        {
            return;
        }
        let welcomed = current.joining.is_none();
        // Messages between players are held to the budget of bytes alone.
        let allowed =
            matches!(message, PlayMessage::Messages { .. }) || player.allowance.spend(now);
        let refused = match message {
            PlayMessage::Left => return self.vacate(now, seat),
            PlayMessage::Unreadable(cause) => Err(Refusal::Invalid(cause)),
            _ if !welcomed => Err(Refusal::Invalid("wait for the welcome".into())),
            PlayMessage::Inputs { first_sequence, inputs } => {
                self.take_inputs(now, (seat, stream), first_sequence, inputs, allowed)
            }
            PlayMessage::Messages { first_sequence, messages } => {
                self.take_messages(now, seat, first_sequence, messages)
            }
            // Dropping one of these in silence would leave the client waiting.
            _ if !allowed => Err(OVER_ALLOWANCE),
            message => self.take_other(now, seat, message),
        };
        if let Err(cause) = refused {
            self.close(seat, Some(cause));
        }
    }

    fn take_other(&mut self, now: Time, seat: Seat, message: PlayMessage) -> Result<(), Refusal> {
        let action = match message {
            PlayMessage::Loaded => Action::Loaded,
            PlayMessage::Report { ranks } if ranks.len() == usize::from(self.spec.teams) => {
                Action::Report { ranks }
            }
            PlayMessage::Report { .. } => {
                return Err(Refusal::Invalid("ranks: one for each team".into()));
            }
            PlayMessage::Checkpoint { slot, state } => {
                return self.take_checkpoint(now, Checkpoint { slot, seat, state });
            }
            _ => return Ok(()),
        };
        self.submit(self.present_slot(now), Event { seat, action });
        Ok(())
    }

    fn take_checkpoint(&mut self, now: Time, checkpoint: Checkpoint) -> Result<(), Refusal> {
        let Some(scene) = self.mirror.scene().filter(|scene| scene.is_opaque()) else {
            return Err(Refusal::Invalid("checkpoint: this game keeps its own state".into()));
        };
        if checkpoint.state.len() > limits::MAX_BYTES {
            return Err(Refusal::Invalid("checkpoint: at most 64 KiB".into()));
        }
        let held = self.mirror.archive().checkpoint_of(checkpoint.seat).map(|held| held.slot);
        let is_news = held.unwrap_or_default() < checkpoint.slot && checkpoint.slot <= scene.slot();
        if let Some(player) = self.players.get_mut(&checkpoint.seat)
            && is_news
            && now >= player.next_checkpoint
        {
            let intervals = self.spec.seats.len().div_ceil(SEATS_PER_INTERVAL);
            player.next_checkpoint = now + CHECKPOINT_INTERVAL * intervals as u32;
            self.mirror.submit(self.present_slot(now), Entry::Checkpoint(checkpoint));
        }
        Ok(())
    }

    fn take_inputs(
        &mut self,
        now: Time,
        (seat, stream): (Seat, StreamId),
        first: u32,
        inputs: Vec<Stamped>,
        allowed: bool,
    ) -> Result<(), Refusal> {
        let fit = limits::fit(inputs.iter().map(|input| input.payload.len()));
        let end = first.checked_add(inputs.len() as u32).filter(|_| fit);
        let end = end.ok_or_else(|| Refusal::Invalid(limits::RULE.into()))?;
        let bytes = inputs.iter().map(|input| input.payload.len()).sum();
        let mut has_budget = || {
            self.players.get_mut(&seat).is_some_and(|own| own.allowance.spend_budget(now, bytes))
        };
        if !allowed || !has_budget() || self.is_flood(now, seat, &inputs) {
            let dropped = PlayItem::Dropped(first..=end - 1, Dropped::OverAllowance);
            self.effects.push_back(Effect::Send(vec![stream], dropped));
            return Ok(());
        }
        for (sequence, Stamped { payload, stamp }) in (first..end).zip(inputs) {
            if sequence <= self.players[&seat].last_sequence {
                continue;
            }
            self.statuses.counters.inputs += 1;
            if let Some(slot) = self.slot_for(now, seat, stamp) {
                self.players.entry(seat).and_modify(|player| player.last_sequence = sequence);
                self.submit(slot, Event { seat, action: Action::Input { sequence, payload } });
            } else {
                self.statuses.counters.late_inputs += 1;
                let dropped = PlayItem::Dropped(sequence..=sequence, Dropped::Late);
                self.effects.push_back(Effect::Send(vec![stream], dropped));
            }
        }
        Ok(())
    }

    /// A player whose inputs would cost the others their history is held to an ordinary rate.
    fn is_flood(&mut self, now: Time, seat: Seat, inputs: &[Stamped]) -> bool {
        let lengths = inputs.iter().map(|input| input.payload.len());
        let player = self.players.get_mut(&seat);
        player.is_some_and(|player| !player.allowance.is_ordinary(now, lengths))
            && self.mirror.is_flooded_by(seat)
    }

    /// Returns the slot of an input, or `None` if it is too late.
    ///
    /// An input is due when one that the farthest player made at the same moment would reach a
    /// mirror. So players are ordered by when they acted, and not by their networks.
    fn slot_for(&self, now: Time, seat: Seat, stamp: Option<Duration>) -> Option<Slot> {
        let (player, relay, arrival) =
            (&self.players[&seat], self.spec.relay, self.mirror.elapsed(now));
        let way = player.round_trip.one_way();
        let stamp = stamp.filter(|_| player.round_trip.typical().is_some());
        // The match time that had reached the client was half a round trip old.
        let acted = stamp
            .map_or(arrival.saturating_sub(way), |stamp| stamp.saturating_add(way).min(arrival));
        let due = acted + self.mirror.longest_reach().min(relay.max_input_delay).max(way);
        let tolerance = match relay.late_events {
            LatePolicy::Discard => self.spec.slot,
            LatePolicy::Rollback => relay.rollback_window,
        };
        // An input may have waited for the client's turn to send, or for this mirror.
        let in_time = arrival <= due + tolerance + player.allowance.interval();
        let held_up = due <= self.mirror.elapsed(self.recovered);
        (in_time || held_up && now.since(self.recovered) < LONGEST_ROUND_TRIP)
            .then(|| self.mirror.slot_at(due))
    }

    /// Puts a player's event into a slot, but never before their earlier ones.
    fn submit(&mut self, slot: Slot, event: Event) {
        let Some(player) = self.players.get_mut(&event.seat) else { return };
        let early = (self.spec.relay.sync == SyncMode::Realtime).then(|| event.clone());
        player.last_slot = self.mirror.submit(slot.max(player.last_slot), Entry::Play(event));
        if let Some(event) = early {
            self.arrivals.push(player.last_slot, event);
        }
    }

    pub(super) fn measure_reach(&mut self) {
        let ways = self.players.values().map(|player| player.round_trip.one_way());
        self.mirror.set_reach(ways.max().unwrap_or_default());
    }
}
