//! Puts the other side's messages back in order.

use std::collections::BTreeMap;

use prost::bytes::Bytes;

use super::{WINDOW, broken};
use crate::{Error, v1};

pub(super) struct Receiver {
    taken: u64,
    held: BTreeMap<u64, Bytes>,
    /// This many more bytes may be held.
    room: usize,
}

impl Receiver {
    pub(super) fn new(room: usize) -> Self {
        Self { taken: 0, held: BTreeMap::new(), room }
    }

    pub(super) fn taken(&self) -> u64 {
        self.taken
    }

    /// Says whether the message is new.
    pub(super) fn hold(&mut self, numbered: v1::NumberedMessage) -> Result<bool, Error> {
        let v1::NumberedMessage { number, message } = numbered;
        if number <= self.taken || self.held.contains_key(&number) {
            return Ok(false);
        }
        if number - self.taken > WINDOW as u64 || message.len() > self.room {
            return Err(broken("too much is sent ahead of the acknowledgements"));
        }
        self.room -= message.len();
        // A message that has to wait must not keep its whole packet alive.
        let is_next = number == self.taken + 1;
        self.held.insert(number, if is_next { message } else { Bytes::copy_from_slice(&message) });
        Ok(true)
    }

    pub(super) fn take(&mut self) -> Option<Bytes> {
        let message = self.held.remove(&(self.taken + 1))?;
        self.taken += 1;
        self.room += message.len();
        Some(message)
    }

    /// Gives the first message that is held, if the one to be taken next is missing.
    pub(super) fn first_beyond_gap(&self) -> Option<u64> {
        self.held.keys().next().copied().filter(|&first| first > self.taken + 1)
    }
}
