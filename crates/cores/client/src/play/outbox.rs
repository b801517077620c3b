//! The outbox keeps what the player sends until the match judges it, so a new stream can resend it.

use std::collections::VecDeque;
use std::mem::discriminant;
use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::Bytes;
use muster_game::{Action, JudgedSlot, Seat, limits};
use muster_messages::Error;
use muster_messages::v1::play_request::Kind;
use muster_messages::v1::{self, Reason};
use muster_types::Time;

use super::budget::Budget;
use super::clock::MatchClock;
use super::messages::Messages;
use crate::io::Io;

/// This holds a minute of inputs at sixty a second, which is as long as a session can be resumed.
const MAX_UNJUDGED: usize = 4096;
const MAX_UNJUDGED_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(super) struct Outbox {
    pub(super) seat: Seat,
    pub(super) clock: MatchClock,
    pub(super) prediction_error: Option<f32>,
    pub(super) messages: Messages,
    budget: Budget,
    /// These answer the last ping and the first state, and do not wait for a turn.
    echo: Option<v1::Echo>,
    state_held: Option<v1::StateHeld>,
    inputs: VecDeque<Input>,
    last_sequence: u32,
    /// This stream has been given the inputs up to this one.
    last_sent: u32,
    /// The inputs up to this one waited for this stream, and so are not held to their times.
    backlog: u32,
    /// There is at most one of each kind.
    declarations: Vec<(Kind, Delivery)>,
    /// This was the last input when the checkpoint was sent. No slot shows a checkpoint, but a later input proves that it has arrived.
    before_checkpoint: u32,
    interval: Duration,
    next_turn: Time,
}

struct Input {
    sequence: u32,
    payload: Bytes,
    acted: Option<Time>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Delivery {
    Unsent,
    /// It was sent on this stream.
    Sent,
    /// A confirmed slot has shown it.
    Judged,
}

impl Outbox {
    /// Starts to send on a new stream, from the first thing that has not been judged.
    pub(super) fn open(&mut self, welcome: &v1::Welcome) {
        self.seat = Seat(welcome.seat as u16);
        self.interval = Duration::from_micros(welcome.message_interval_us.into());
        self.last_sequence = self.last_sequence.max(welcome.last_sequence);
        (self.last_sent, self.backlog) = (0, self.last_sequence);
        self.budget.bytes_per_second = welcome.bytes_per_second;
        self.messages.open(welcome.last_message);
        self.mark(Delivery::Unsent, |_, delivery| delivery == Delivery::Sent);
        self.clock.restart();
        (self.echo, self.state_held) = (None, None);
    }

    pub(super) fn push(&mut self, payload: Bytes, acted: Option<Time>) -> Result<u32, Error> {
        if payload.len() > limits::MAX_BYTES {
            return Err(Error::new(Reason::InvalidRequest, "an input has at most 64 KiB"));
        }
        let bytes: usize = self.inputs.iter().map(|input| input.payload.len()).sum();
        if self.inputs.len() == MAX_UNJUDGED || bytes + payload.len() > MAX_UNJUDGED_BYTES {
            return Err(Error::new(Reason::LimitExceeded, "too many inputs wait to be judged"));
        }
        self.last_sequence += 1;
        if self.unsent().next().is_some_and(|first| first.sequence <= self.backlog) {
            self.backlog = self.last_sequence;
        }
        self.inputs.push_back(Input { sequence: self.last_sequence, payload, acted });
        Ok(self.last_sequence)
    }

    /// Adds a request that is no input, in place of an earlier one of its kind.
    pub(super) fn declare(&mut self, request: Kind) {
        self.declarations.retain(|(earlier, _)| discriminant(earlier) != discriminant(&request));
        self.declarations.push((request, Delivery::Unsent));
    }

    /// The slots that showed the declarations may not be the match's. Servers ignore a repeat.
    pub(super) fn declare_again(&mut self) {
        self.declarations.retain(|(request, _)| !matches!(request, Kind::Checkpoint(_)));
        self.mark(Delivery::Unsent, |_, delivery| delivery == Delivery::Judged);
    }

    fn mark(&mut self, new: Delivery, chosen: impl Fn(&Kind, Delivery) -> bool) {
        for (request, delivery) in &mut self.declarations {
            if chosen(request, *delivery) {
                *delivery = new;
            }
        }
    }

    pub(super) fn is_leaving(&self) -> bool {
        self.declarations.iter().any(|(request, _)| matches!(request, Kind::Left(_)))
    }

    pub(super) fn echo(&mut self, now: Time, ping: &v1::Ping, paused: Option<Duration>) {
        self.clock.hear(now, ping);
        let paused_ms = paused.map(|pause| pause.as_millis() as u32);
        let prediction_error = self.prediction_error.take();
        self.echo = Some(v1::Echo { token: ping.token, prediction_error, paused_ms });
    }

    pub(super) fn acknowledge_state(&mut self) {
        self.state_held = Some(v1::StateHeld {});
    }

    /// Gives the next request that may be sent now.
    pub(super) fn next_request(&mut self, io: &mut Io) -> Option<Kind> {
        (self.echo.take().map(Kind::Echo))
            .or_else(|| self.state_held.take().map(Kind::StateHeld))
            .or_else(|| self.take_turn(io))
            .or_else(|| self.messages.next_batch(io, &mut self.budget).map(Kind::Messages))
    }

    pub(super) fn take_unreliable(&mut self, now: Time) -> impl Iterator<Item = Kind> {
        self.messages.take_unreliable(now, &mut self.budget).map(Kind::Unreliable)
    }

    fn unsent(&self) -> impl ExactSizeIterator<Item = &Input> + Clone {
        self.inputs.range(self.inputs.partition_point(|input| input.sequence <= self.last_sent)..)
    }

    fn take_turn(&mut self, io: &mut Io) -> Option<Kind> {
        let has_inputs = self.unsent().len() > 0;
        // Leaving ends the stream, so it comes last.
        let may_leave = !has_inputs && !self.messages.has_unsent();
        let is_due = |(request, delivery): &(Kind, Delivery)| {
            *delivery == Delivery::Unsent && (may_leave || !matches!(request, Kind::Left(_)))
        };
        let declaration = self.declarations.iter().position(is_due);
        let has_request = declaration.is_some() || has_inputs && self.budget.has_room(io);
        (has_request && io.is_due(self.next_turn)).then_some(())?;
        self.next_turn = io.now + self.interval;
        let Some(place) = declaration else { return self.next_batch(io.now) };
        let (request, delivery) = &mut self.declarations[place];
        *delivery = Delivery::Sent;
        if matches!(request, Kind::Checkpoint(_)) {
            self.before_checkpoint = self.last_sequence;
        }
        Some(request.clone())
    }

    fn next_batch(&mut self, now: Time) -> Option<Kind> {
        let first_sequence = self.unsent().next()?.sequence;
        let numbered = self.unsent().zip(first_sequence..);
        let run = numbered.map_while(|(input, next)| (input.sequence == next).then_some(input));
        let count = limits::batch_size(run.clone().map(|input| input.payload.len()));
        let mut batch = v1::Inputs { first_sequence, ..Default::default() };
        for input in run.take(count) {
            let acted = input.acted.filter(|_| input.sequence > self.backlog);
            let stamp = acted.and_then(|acted| self.clock.stamp(acted)).unwrap_or_default();
            batch.payloads.push(input.payload.clone());
            batch.stamps_ms.push(stamp.as_millis() as u32);
        }
        self.last_sent = first_sequence + count as u32 - 1;
        self.budget.spend(now, batch.payloads.iter().map(Bytes::len).sum());
        Some(Kind::Inputs(batch))
    }

    /// Forgets what a confirmed slot has judged. Returns the inputs that it shows to be in no slot,
    /// since the server's notice of those can be lost with a stream.
    pub(super) fn settle(&mut self, slot: &JudgedSlot) -> Vec<RangeInclusive<u32>> {
        let (mut skipped, seat) = (Vec::new(), self.seat);
        for own in slot.events.iter().filter(|judged| judged.event.seat == seat) {
            match own.event.action {
                Action::Input { sequence, .. } => {
                    if sequence > self.before_checkpoint {
                        self.declarations
                            .retain(|own| !matches!(own, (Kind::Checkpoint(_), Delivery::Sent)));
                    }
                    while let Some(input) =
                        self.inputs.pop_front_if(|input| input.sequence <= sequence)
                    {
                        skipped.extend(
                            (input.sequence < sequence).then_some(input.sequence..=input.sequence),
                        );
                    }
                }
                Action::Loaded => {
                    self.mark(Delivery::Judged, |kind, _| matches!(kind, Kind::Loaded(_)))
                }
                Action::Report { .. } => {
                    self.mark(Delivery::Judged, |kind, _| matches!(kind, Kind::Report(_)))
                }
                _ => {}
            }
        }
        skipped
    }

    /// Forgets inputs that a snapshot has judged, or that the server has dropped.
    pub(super) fn forget(&mut self, sequences: &RangeInclusive<u32>) {
        self.inputs.retain(|input| !sequences.contains(&input.sequence));
    }
}

#[cfg(test)]
mod tests {
    use muster_game::{Event, Judged};

    use super::*;

    fn sends_checkpoint_on_a_new_stream(outbox: &mut Outbox) -> bool {
        outbox.open(&v1::Welcome::default());
        let mut io = Io::new(1, 1);
        let sent = Vec::from_iter(std::iter::from_fn(|| outbox.next_request(&mut io)));
        sent.iter().any(|request| matches!(request, Kind::Checkpoint(_)))
    }

    #[test]
    fn a_checkpoint_is_sent_again_until_a_later_input_is_judged_or_its_slot_is_taken_back() {
        let mut outbox = Outbox::default();
        outbox.declare(Kind::Checkpoint(v1::Checkpoint::default()));
        assert!(sends_checkpoint_on_a_new_stream(&mut outbox));
        assert!(sends_checkpoint_on_a_new_stream(&mut outbox));
        let sequence = outbox.push("later".into(), None).unwrap();
        let action = Action::Input { sequence, payload: "later".into() };
        let events = vec![Judged { event: Event { seat: Seat(0), action }, accepted: true }];
        outbox.settle(&JudgedSlot { events, ..v1::JudgedSlot::default().into() });
        assert!(!sends_checkpoint_on_a_new_stream(&mut outbox));

        outbox.declare(Kind::Checkpoint(v1::Checkpoint::default()));
        outbox.declare_again();
        assert!(!sends_checkpoint_on_a_new_stream(&mut outbox));
    }
}
