//! Merges all of a match's streams into one sequence of updates.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use bytes::Bytes;
use muster_game::{Action, Event, JudgedSlot, Seat};
use muster_messages::Error;
use muster_messages::v1::play_response::Kind;
use muster_messages::v1::{self, inputs_dropped, snapshot};
use muster_types::{Slot, Time};

use super::outbox::Outbox;
use super::update::{Message, Reset, Update, Updates};

/// At most this many of the newest slots that two streams both bring are compared.
const MAX_OVERLAP: usize = 1024;

/// The point to which the player has followed the match.
#[derive(Default)]
pub(super) struct Progress {
    /// This is set once there has been a welcome.
    resume: Option<v1::Resume>,
    /// The present stream comes from this mirror.
    mirror: u32,
    overlap: Overlap,
    last_frame: Option<Time>,
    pause: Pause,
    /// This holds each seat's last input that has been shown early.
    early: BTreeMap<Seat, u32>,
    has_history: bool,
    /// This is the present stream's last state, once it has been acknowledged.
    held_state: Option<Bytes>,
    /// This holds each sender's last reliable message.
    last_messages: BTreeMap<Seat, u32>,
    updates: Updates,
}

/// The slots that an older stream has brought since a newer one was asked for. Its mirror may have
/// been removed meanwhile, and then only the newer stream can show that they are not the match's.
#[derive(Default)]
enum Overlap {
    #[default]
    None,
    Growing(VecDeque<JudgedSlot>),
    Unchecked(VecDeque<JudgedSlot>),
}

/// The time for which play stood still during a move to another server.
#[derive(Clone, Copy, Default)]
enum Pause {
    #[default]
    None,
    Measuring,
    Untold(Duration),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Setback {
    /// The stream does not follow on from what the player has. Joining again brings a snapshot.
    Contradicted,
    Fatal(Error),
}

impl Progress {
    pub(super) fn has_begun(&self) -> bool {
        self.resume.is_some()
    }

    /// Returns the point from which a newer stream should resume.
    pub(super) fn ask(&mut self) -> Option<v1::Resume> {
        self.overlap = Overlap::Growing(VecDeque::new());
        self.resume
    }

    /// No newer stream is coming after all.
    pub(super) fn stop_asking(&mut self) {
        self.overlap = Overlap::None;
    }

    /// From now on, responses are those of the newer stream.
    pub(super) fn welcome(&mut self, mirror: u32) {
        if self.resume.is_some_and(|resume| resume.mirror != mirror) {
            self.pause = Pause::Measuring;
        }
        self.mirror = mirror;
        self.held_state = None;
        if let Overlap::Growing(slots) = std::mem::take(&mut self.overlap) {
            self.overlap = Overlap::Unchecked(slots);
        }
    }

    pub(super) fn take(
        &mut self,
        now: Time,
        response: Kind,
        outbox: &mut Outbox,
    ) -> Result<(), Setback> {
        match response {
            Kind::Frame(frame) => self.frame(now, frame, outbox)?,
            Kind::Snapshot(snapshot) => {
                self.reset(now, *snapshot, outbox).map_err(Setback::Fatal)?;
            }
            Kind::EarlyInputs(early) => self.show_early(early, outbox.seat),
            Kind::InputsDropped(dropped) => {
                let sequences = dropped.first_sequence..=dropped.last_sequence;
                outbox.forget(&sequences);
                self.updates.push(match dropped.cause() {
                    inputs_dropped::Cause::Late => Update::Late(sequences),
                    _ => Update::Dropped(sequences),
                });
            }
            Kind::Ping(ping) => outbox.echo(now, &ping, self.take_pause()),
            Kind::Messages(received) | Kind::Unreliable(received) => self.deliver(received),
            Kind::MessagesTaken(sequence) => outbox.messages.settle(sequence),
            Kind::Welcome(_) => {}
        }
        Ok(())
    }

    pub(super) fn last_messages(&self) -> impl Iterator<Item = (u32, u32)> {
        self.last_messages.iter().map(|(seat, &sequence)| (seat.0.into(), sequence))
    }

    fn deliver(&mut self, received: v1::ReceivedMessages) {
        for v1::ReceivedMessage { from_seat, sequence, payload } in received.messages {
            let from = Seat(from_seat as u16);
            let last = self.last_messages.entry(from).or_default();
            if sequence == 0 || sequence > *last {
                *last = sequence.max(*last);
                self.updates.push(Update::Message(Message { from, payload, sequence }));
            }
        }
    }

    /// Says whether the game's state is on the clients, as its snapshots show.
    pub(super) fn has_history(&self) -> bool {
        self.has_history
    }

    pub(super) fn tell(&mut self, update: Update) {
        self.updates.push(update);
    }

    pub(super) fn unread(&self) -> usize {
        self.updates.len()
    }

    pub(super) fn next_update(&mut self) -> Option<Update> {
        self.updates.pop()
    }

    fn frame(&mut self, now: Time, frame: v1::Frame, outbox: &mut Outbox) -> Result<(), Setback> {
        for slot in frame.confirmed.into_iter().map(JudgedSlot::from) {
            if self.is_contradicted_by(&slot) {
                return Err(Setback::Contradicted);
            }
            if self.is_news(slot.slot) {
                self.confirm(now, slot, outbox);
            }
        }
        for slot in frame.provisional.into_iter().map(JudgedSlot::from) {
            if self.is_news(slot.slot) {
                self.updates.push(Update::Provisional(slot));
            }
        }
        Ok(())
    }

    /// Whole slots are compared, since the hash leaves out what did not change the game.
    fn is_contradicted_by(&mut self, slot: &JudgedSlot) -> bool {
        let seen = match &mut self.overlap {
            Overlap::Unchecked(slots) => slots.pop_front_if(|seen| seen.slot == slot.slot),
            Overlap::None | Overlap::Growing(_) => None,
        };
        let breaks_from = |last: v1::Resume| {
            slot.slot > Slot(last.slot).next()
                || slot.slot.0 == last.slot && slot.hash.0 != last.state_hash
        };
        seen.is_some_and(|seen| seen != *slot) || self.resume.is_some_and(breaks_from)
    }

    fn confirm(&mut self, now: Time, slot: JudgedSlot, outbox: &mut Outbox) {
        self.advance(now, slot.slot, slot.hash.0);
        if let Overlap::Growing(slots) = &mut self.overlap {
            if slots.len() == MAX_OVERLAP {
                slots.pop_front();
            }
            slots.push_back(slot.clone());
        }
        outbox.settle(&slot).into_iter().for_each(|late| self.updates.push(Update::Late(late)));
        self.updates.push(Update::Confirmed(slot));
    }

    pub(super) fn reset(
        &mut self,
        now: Time,
        mut snapshot: v1::Snapshot,
        outbox: &mut Outbox,
    ) -> Result<(), Error> {
        if let Some(difference) = snapshot.difference.take() {
            let state = self.held_state.as_ref().and_then(|held| difference.apply(held));
            snapshot.game = state.ok_or_else(|| Error::malformed("difference"))?;
        }
        if self.held_state.is_some() || snapshot.cause() == snapshot::Cause::Timed {
            if self.held_state.is_none() {
                outbox.acknowledge_state();
            }
            self.held_state = Some(snapshot.game.clone());
        }
        let reset = Reset::from_wire(snapshot)?;
        self.advance(now, reset.snapshot.slot, reset.snapshot.hash.0);
        if let Overlap::Growing(slots) | Overlap::Unchecked(slots) = &mut self.overlap {
            slots.clear();
        }
        self.has_history = reset.history.is_some();
        outbox.forget(&(0..=reset.judged));
        if reset.cause == snapshot::Cause::TakenBack {
            outbox.declare_again();
        }
        self.updates.push(Update::Reset(reset.into()));
        Ok(())
    }

    fn show_early(&mut self, early: v1::EarlyInputs, own: Seat) {
        for v1::SlottedEvent { slot, event } in early.inputs {
            let Some(Ok(event)) = event.map(Event::try_from) else { continue };
            let Action::Input { sequence, .. } = event.action else { continue };
            let is_news = self.is_news(Slot(slot));
            let shown = self.early.entry(event.seat).or_default();
            if event.seat != own && is_news && sequence > *shown {
                *shown = sequence;
                self.updates.push(Update::Early(Slot(slot), event));
            }
        }
    }

    fn is_news(&self, slot: Slot) -> bool {
        self.resume.is_none_or(|resume| slot.0 > resume.slot)
    }

    fn advance(&mut self, now: Time, Slot(slot): Slot, state_hash: u64) {
        if let (Some(before), Pause::Measuring) = (self.last_frame.replace(now), self.pause) {
            self.pause = Pause::Untold(now.since(before));
        }
        self.resume = Some(v1::Resume { slot, state_hash, mirror: self.mirror });
    }

    fn take_pause(&mut self) -> Option<Duration> {
        let Pause::Untold(pause) = self.pause else { return None };
        self.pause = Pause::None;
        Some(pause)
    }
}

#[cfg(test)]
mod tests;
