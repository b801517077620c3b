//! Keeps the player's messages to others until every mirror has them, so a new stream can resend them.

use std::collections::VecDeque;
use std::time::Duration;

use muster_game::limits;
use muster_messages::Error;
use muster_messages::v1::{self, Reason};
use muster_types::Time;

use super::budget::Budget;
use crate::io::Io;

const MAX_KEPT: usize = 4096;
const MAX_KEPT_BYTES: usize = 2 << 20;
/// Reliable messages wait for the end of their slot anyway, so they may as well share requests.
const INTERVAL: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(super) struct Messages {
    /// The last of these has the number `last_sequence`.
    kept: VecDeque<v1::SentMessage>,
    kept_bytes: usize,
    last_sequence: u32,
    /// This many of the newest have not been sent on this stream.
    unsent: usize,
    next_turn: Time,
    /// These go in the next poll, or never.
    unreliable: Vec<v1::SentMessage>,
}

impl Messages {
    /// Starts to send on a new stream. An earlier run of the game may have used some numbers.
    pub(super) fn open(&mut self, last_known: u32) {
        self.last_sequence = self.last_sequence.max(last_known);
        self.unsent = self.kept.len();
    }

    pub(super) fn push(&mut self, message: v1::SentMessage) -> Result<(), Error> {
        if message.payload.len() > limits::MAX_BYTES {
            return Err(Error::new(Reason::InvalidRequest, "a message has at most 64 KiB"));
        }
        if self.kept.len() == MAX_KEPT || self.kept_bytes + message.payload.len() > MAX_KEPT_BYTES {
            return Err(Error::new(Reason::LimitExceeded, "too many messages wait to be sent"));
        }
        self.kept_bytes += message.payload.len();
        self.kept.push_back(message);
        self.last_sequence += 1;
        self.unsent += 1;
        Ok(())
    }

    pub(super) fn push_unreliable(&mut self, message: v1::SentMessage) -> Result<(), Error> {
        if message.payload.len() > limits::MAX_UNRELIABLE_BYTES {
            return Err(Error::new(Reason::InvalidRequest, limits::UNRELIABLE_RULE));
        }
        self.unreliable.extend((self.unreliable.len() < MAX_KEPT).then_some(message));
        Ok(())
    }

    pub(super) fn has_unsent(&self) -> bool {
        self.unsent > 0
    }

    /// Forgets the messages up to this one, which every mirror has.
    pub(super) fn settle(&mut self, taken: u32) {
        let left = self.kept.len().min(self.last_sequence.saturating_sub(taken) as usize);
        let settled = self.kept.drain(..self.kept.len() - left);
        self.kept_bytes -= settled.map(|message| message.payload.len()).sum::<usize>();
        self.unsent = self.unsent.min(left);
    }

    pub(super) fn next_batch(
        &mut self,
        io: &mut Io,
        budget: &mut Budget,
    ) -> Option<v1::SentMessages> {
        (self.has_unsent() && io.is_due(self.next_turn) && budget.has_room(io)).then_some(())?;
        let unsent = self.kept.range(self.kept.len() - self.unsent..);
        let count = limits::batch_size(unsent.clone().map(|message| message.payload.len()));
        let messages = Vec::from_iter(unsent.take(count).cloned());
        let first_sequence = self.last_sequence + 1 - self.unsent as u32;
        self.unsent -= count;
        self.next_turn = io.now + INTERVAL;
        Some(spend_on(budget, io.now, v1::SentMessages { first_sequence, messages }))
    }

    /// Gives those of the unreliable messages that the budget allows, each small enough for a datagram.
    pub(super) fn take_unreliable(
        &mut self,
        now: Time,
        budget: &mut Budget,
    ) -> impl Iterator<Item = v1::SentMessages> {
        self.unreliable.drain(..).filter_map(move |message| {
            let request = v1::SentMessages { first_sequence: 0, messages: vec![message] };
            budget.has_room_to_spare(now).then(|| spend_on(budget, now, request))
        })
    }

    pub(super) fn drop_unreliable(&mut self) {
        self.unreliable.clear();
    }
}

fn spend_on(budget: &mut Budget, now: Time, request: v1::SentMessages) -> v1::SentMessages {
    budget.spend(
        now,
        limits::weight_of_messages(request.messages.iter().map(|own| own.payload.len())),
    );
    request
}

#[cfg(test)]
mod tests {
    use muster_game::Recipient;

    use super::*;

    fn message(length: usize) -> v1::SentMessage {
        v1::SentMessage::new(Recipient::Host, vec![0; length].into())
    }

    fn sent_at(millis: i64, messages: &mut Messages, budget: &mut Budget) -> Option<(u32, usize)> {
        let mut io = Io::new(1, 0);
        io.begin_poll(Time::from_millis(millis));
        messages
            .next_batch(&mut io, budget)
            .map(|batch| (batch.first_sequence, batch.messages.len()))
    }

    #[test]
    fn a_new_stream_gets_what_was_not_taken_under_the_same_numbers() {
        let (mut messages, mut budget) = (Messages::default(), Budget::default());
        messages.open(7);
        (0..40).for_each(|_| messages.push(message(1)).unwrap());
        assert_eq!(sent_at(0, &mut messages, &mut budget), Some((8, 32)));
        messages.settle(10);
        messages.open(39);
        assert_eq!(sent_at(20, &mut messages, &mut budget), Some((11, 32)));
        messages.settle(44);
        assert_eq!(sent_at(40, &mut messages, &mut budget), Some((45, 3)));
        assert_eq!(sent_at(60, &mut messages, &mut budget), None);
    }

    #[test]
    fn past_the_budget_reliable_messages_wait_and_unreliable_ones_are_dropped() {
        let (mut messages, mut budget) = (Messages::default(), Budget::default());
        budget.bytes_per_second = 32 << 10;
        (0..2).for_each(|_| messages.push(message(64 << 10)).unwrap());
        assert_eq!(sent_at(0, &mut messages, &mut budget), Some((1, 1)));
        assert_eq!(sent_at(1000, &mut messages, &mut budget), None);
        messages.push_unreliable(message(1)).unwrap();
        assert_eq!(messages.take_unreliable(Time::from_millis(1100), &mut budget).count(), 0);
        assert_eq!(sent_at(1100, &mut messages, &mut budget), Some((2, 1)));
    }
}
