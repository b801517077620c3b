//! Ordered messages over datagrams, which may be lost, repeated and reordered.
//!
//! Each side acknowledges the newest message up to which it has them all, and the other repeats the
//! rest beside its new ones. So a lost datagram is made good by the next, with no round trip. What is
//! too large for a datagram, or is still missed after its repeats, goes on a reliable stream.

mod receiver;
mod sender;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::Duration;

use muster_types::Time;
use prost::Message;
use prost::bytes::Bytes;

use self::receiver::Receiver;
use self::sender::Sender;
use crate::{Error, v1};

/// Every QUIC path and every browser carries a datagram of this many bytes.
pub const LARGEST_DATAGRAM: usize = 1024;
/// A packet's own fields take at most this many bytes.
const HEADER_BYTES: usize = 22;
/// A side sends no new message while this many, or this many bytes, are unacknowledged.
const WINDOW: usize = 1024;
const WINDOW_BYTES: usize = 256 << 10;
/// Past this many unreliable messages in either direction, more are dropped.
const UNRELIABLE_KEPT: usize = 256;
/// This is a little more than the usual slot, so that a steady flow needs no packets but its own.
const STEADY_PAUSE: Duration = Duration::from_millis(60);
/// A message that is part of no steady flow is repeated after this long.
const LONE_PAUSE: Duration = Duration::from_millis(40);
/// Each side sends at least this often, so that silence soon shows a blocked path.
const KEEPALIVE: Duration = Duration::from_millis(150);

/// An encoded `Packet`, and the way that it must take.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Transmit {
    Datagram(Bytes),
    Stream(Bytes),
}

/// One end of a connection. After any input, and at [`next_deadline`](Self::next_deadline), the driver
/// drains [`poll_transmit`](Self::poll_transmit).
pub struct Channel {
    sender: Sender,
    receiver: Receiver,
    /// These are sent once, and taken at once.
    unreliable_out: VecDeque<Bytes>,
    unreliable_in: VecDeque<Bytes>,
    /// A datagram is sent at this time, even if it has nothing new.
    next_datagram: Time,
    /// Repeats come this far apart, which doubles while nothing is new.
    pause: Duration,
    pushed: Option<Time>,
    heard: Time,
}

impl Channel {
    /// `largest_message` is the most that the driver lets the other side send at once.
    pub fn new(now: Time, largest_message: usize) -> Self {
        Self {
            sender: Sender::default(),
            receiver: Receiver::new(WINDOW_BYTES + largest_message),
            unreliable_out: VecDeque::new(),
            unreliable_in: VecDeque::new(),
            next_datagram: now + KEEPALIVE,
            pause: KEEPALIVE,
            pushed: None,
            heard: now,
        }
    }

    /// Says whether a message may be pushed.
    pub fn has_room(&self) -> bool {
        self.sender.has_room()
    }

    pub fn push(&mut self, now: Time, message: Bytes) {
        let gap = self.pushed.replace(now).map(|earlier| now.since(earlier));
        match gap {
            Some(Duration::ZERO) => {}
            Some(gap) if gap <= STEADY_PAUSE => self.pause = STEADY_PAUSE,
            _ => self.pause = LONE_PAUSE,
        }
        self.sender.push(now, message);
    }

    /// Sends a message once, outside the order. One that fits no datagram is dropped.
    pub fn push_unreliable(&mut self, message: Bytes) {
        let fits = HEADER_BYTES + message.len() + 3 <= LARGEST_DATAGRAM;
        self.unreliable_out
            .extend((fits && self.unreliable_out.len() < UNRELIABLE_KEPT).then_some(message));
    }

    /// Pushes a client's first message, and gives the packet that opens the stream with it.
    pub fn open(&mut self, now: Time, message: Bytes) -> Bytes {
        let message = self.sender.push_on_stream(now, message);
        self.packet(vec![message])
    }

    /// Takes a packet, whichever way it came. An error means that the other side breaks the rules.
    pub fn receive(&mut self, now: Time, packet: Bytes) -> Result<(), Error> {
        let v1::Packet { acknowledged, first_held, messages, unreliable } =
            v1::Packet::decode(packet).map_err(|_| broken("it cannot be decoded"))?;
        self.heard = now;
        self.sender.acknowledge(acknowledged, first_held)?;
        let room = UNRELIABLE_KEPT - self.unreliable_in.len();
        self.unreliable_in.extend(unreliable.into_iter().take(room));
        for message in messages {
            let is_new = self.receiver.hold(message)?;
            let has_gap = is_new && self.receiver.first_beyond_gap().is_some();
            let answer_by = if has_gap { now } else { now + STEADY_PAUSE };
            self.next_datagram = self.next_datagram.min(answer_by);
        }
        Ok(())
    }

    /// Gives the next message in order. Only this acknowledges it, so a slow reader holds the sender up.
    pub fn take(&mut self) -> Option<Bytes> {
        self.receiver.take().or_else(|| self.unreliable_in.pop_front())
    }

    pub fn poll_transmit(&mut self, now: Time) -> Option<Transmit> {
        if let Some(message) = self.sender.next_for_stream() {
            return Some(Transmit::Stream(self.packet(vec![message])));
        }
        if let Some(message) = self.unreliable_out.pop_front() {
            let packet = v1::Packet { unreliable: vec![message], ..self.header() };
            return Some(Transmit::Datagram(packet.encode_to_vec().into()));
        }
        if now < self.next_datagram && !self.sender.has_new() {
            return None;
        }
        let (messages, has_more) = self.sender.fill(now, LARGEST_DATAGRAM - HEADER_BYTES);
        if has_more {
            self.next_datagram = now;
        } else {
            self.next_datagram = now + if self.is_delivered() { KEEPALIVE } else { self.pause };
            self.pause = (2 * self.pause).min(KEEPALIVE);
        }
        Some(Transmit::Datagram(self.packet(messages)))
    }

    pub fn next_deadline(&self) -> Time {
        self.next_datagram
    }

    /// Says whether every message has been acknowledged.
    pub fn is_delivered(&self) -> bool {
        self.sender.oldest().is_none()
    }

    /// Gives the time since which the other side has been silent, or has owed an acknowledgement.
    pub fn quiet_since(&self, round_trip: Duration) -> Time {
        self.sender.oldest().map_or(self.heard, |pushed| self.heard.min(pushed + round_trip))
    }

    fn header(&self) -> v1::Packet {
        let first_held = self.receiver.first_beyond_gap().unwrap_or_default();
        v1::Packet { acknowledged: self.receiver.taken(), first_held, ..Default::default() }
    }

    fn packet(&self, messages: Vec<v1::NumberedMessage>) -> Bytes {
        v1::Packet { messages, ..self.header() }.encode_to_vec().into()
    }
}

fn broken(cause: &str) -> Error {
    Error::new(v1::Reason::InvalidRequest, format!("packet: {cause}"))
}
