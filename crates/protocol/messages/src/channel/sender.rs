//! Keeps messages until they are acknowledged, and chooses those for each packet.

use std::collections::VecDeque;
use std::time::Duration;

use muster_types::Time;
use prost::bytes::Bytes;

use super::{HEADER_BYTES, LARGEST_DATAGRAM, WINDOW, WINDOW_BYTES, broken};
use crate::{Error, v1};

/// A message's number, lengths and tags take at most this many bytes of a datagram.
const WRAPPING_BYTES: usize = 17;
/// A message is repeated at most this often, however many packets a quick flow has.
const REPEAT_SPACING: Duration = Duration::from_millis(25);

#[derive(Default)]
pub(super) struct Sender {
    acknowledged: u64,
    /// These follow on from the acknowledged ones.
    waiting: VecDeque<Outgoing>,
    bytes: usize,
}

struct Outgoing {
    message: Bytes,
    pushed: Time,
    delivery: Delivery,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Delivery {
    New,
    SentOnce(Time),
    Repeated(Time),
    ForStream,
    Streamed,
}

impl Delivery {
    fn awaits_first_repeat(self, now: Time) -> bool {
        matches!(self, Self::SentOnce(sent) if now.since(sent) >= REPEAT_SPACING)
    }

    fn may_repeat(self, now: Time) -> bool {
        matches!(self, Self::SentOnce(sent) | Self::Repeated(sent) if now.since(sent) >= REPEAT_SPACING)
    }
}

impl Sender {
    pub(super) fn has_room(&self) -> bool {
        self.waiting.len() < WINDOW && self.bytes < WINDOW_BYTES
    }

    pub(super) fn oldest(&self) -> Option<Time> {
        self.waiting.front().map(|outgoing| outgoing.pushed)
    }

    pub(super) fn push(&mut self, now: Time, message: Bytes) {
        let fits = HEADER_BYTES + WRAPPING_BYTES + message.len() <= LARGEST_DATAGRAM;
        self.add(now, message, if fits { Delivery::New } else { Delivery::ForStream });
    }

    pub(super) fn push_on_stream(&mut self, now: Time, message: Bytes) -> v1::NumberedMessage {
        self.add(now, message, Delivery::Streamed);
        self.numbered(self.waiting.len() - 1)
    }

    fn add(&mut self, pushed: Time, message: Bytes, delivery: Delivery) {
        self.bytes += message.len();
        self.waiting.push_back(Outgoing { message, pushed, delivery });
    }

    pub(super) fn acknowledge(&mut self, acknowledged: u64, first_held: u64) -> Result<(), Error> {
        if acknowledged.max(first_held) > self.acknowledged + self.waiting.len() as u64 {
            return Err(broken("it acknowledges what was never sent"));
        }
        let newly = acknowledged.saturating_sub(self.acknowledged) as usize;
        self.bytes -= self.waiting.drain(..newly).map(|done| done.message.len()).sum::<usize>();
        self.acknowledged += newly as u64;
        let missed = first_held.saturating_sub(self.acknowledged + 1) as usize;
        for outgoing in self.waiting.range_mut(..missed) {
            if outgoing.delivery != Delivery::Streamed {
                outgoing.delivery = Delivery::ForStream;
            }
        }
        Ok(())
    }

    pub(super) fn has_new(&self) -> bool {
        self.waiting.iter().rev().any(|outgoing| outgoing.delivery == Delivery::New)
    }

    pub(super) fn next_for_stream(&mut self) -> Option<v1::NumberedMessage> {
        let place = self.waiting.iter().position(|own| own.delivery == Delivery::ForStream)?;
        self.waiting[place].delivery = Delivery::Streamed;
        Some(self.numbered(place))
    }

    /// Chooses the messages of a datagram: the new ones, and then the newest of the others. It also
    /// says whether another must follow, since each message is repeated at least once.
    pub(super) fn fill(&mut self, now: Time, mut room: usize) -> (Vec<v1::NumberedMessage>, bool) {
        let mut chosen = Vec::new();
        let places = 0..self.waiting.len();
        let new = places.clone().map(|place| (place, true));
        for (place, wants_new) in new.chain(places.rev().map(|place| (place, false))) {
            let Outgoing { message, delivery, .. } = &mut self.waiting[place];
            let is_wanted =
                if wants_new { *delivery == Delivery::New } else { delivery.may_repeat(now) };
            if !is_wanted {
                continue;
            }
            let Some(left) = room.checked_sub(WRAPPING_BYTES + message.len()) else { break };
            room = left;
            *delivery = if wants_new { Delivery::SentOnce(now) } else { Delivery::Repeated(now) };
            chosen.push(self.numbered(place));
        }
        // In order, they show the other side no gap that is not there.
        chosen.sort_unstable_by_key(|message| message.number);
        let is_owed =
            |own: &Outgoing| own.delivery == Delivery::New || own.delivery.awaits_first_repeat(now);
        (chosen, self.waiting.iter().any(is_owed))
    }

    fn numbered(&self, place: usize) -> v1::NumberedMessage {
        let number = self.acknowledged + 1 + place as u64;
        v1::NumberedMessage { number, message: self.waiting[place].message.clone() }
    }
}
