//! A bot's messages to other players, and its checks of those that it gets.

use std::collections::BTreeMap;

use muster_client_core::{Message, Play};
use muster_game::{Recipient, Seat, Team};
use muster_messages::v1;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::person::Person;

const RECIPIENTS: [Recipient; 6] = [
    Recipient::Others,
    Recipient::Host,
    Recipient::Seat(Seat(0)),
    Recipient::Seat(Seat(1)),
    Recipient::Team(Team(0)),
    Recipient::Team(Team(1)),
];

/// A payload holds an index into [`RECIPIENTS`], a count of those sent there, and its sender's mark.
pub(super) struct Letters {
    /// A game that is started again counts anew, and so has another mark.
    mark: [u8; 4],
    sent: [u8; RECIPIENTS.len()],
    received: BTreeMap<([u8; 4], u8), u8>,
}

impl Letters {
    pub(super) fn new(person: &mut Person) -> Self {
        Self { mark: person.rng.random(), sent: Default::default(), received: BTreeMap::new() }
    }

    pub(super) fn send(&mut self, play: &mut Play, person: &mut Person) {
        let Some(&place) = [0, 0, 1, 2, 3, 4, 5].choose(&mut person.rng) else { return };
        let is_reliable = person.rng.random_bool(0.8);
        let payload = [&[place as u8, self.sent[place]][..], &self.mark].concat();
        if play.send_message(RECIPIENTS[place], payload.into(), is_reliable).is_ok() && is_reliable
        {
            self.sent[place] = self.sent[place].wrapping_add(1);
        }
    }

    /// Checks that a message is for this seat, and that none before it is missed or repeated.
    pub(super) fn check(&mut self, message: &Message, own: Seat, found: &v1::Match, seed: u64) {
        let &[place, count, a, b, c, d] = &message.payload[..] else {
            panic!("seed {seed}: {message:?} is damaged")
        };
        let to = RECIPIENTS[usize::from(place)];
        let is_meant = match to {
            Recipient::Seat(seat) => seat == own,
            Recipient::Team(team) => found.seats[own.index()].team == u32::from(team.0),
            Recipient::Host | Recipient::Others => own != Seat::SPECTATOR,
        };
        assert!(is_meant, "seed {seed}: invariant 7: {own:?} gets a message for {to:?}");
        // The host may have been another seat meanwhile.
        if message.sequence > 0 && to != Recipient::Host {
            let last = self.received.insert(([a, b, c, d], place), count);
            let follows = last.is_none_or(|last| last.wrapping_add(1) == count);
            assert!(
                follows,
                "seed {seed}: invariant 7: message {count} for {to:?} comes after {last:?}"
            );
        }
    }
}
