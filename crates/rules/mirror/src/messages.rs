//! Messages between players. They share the logs' order, and are no part of the scene.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use muster_game::{Recipient, Scene, Seat};
use muster_types::Slot;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    pub from: Seat,
    /// A seat's reliable messages are numbered from 1, and an unreliable one has 0.
    pub sequence: u32,
    pub to: Recipient,
    pub payload: Bytes,
}

impl Message {
    pub fn is_for(&self, seat: Seat, scene: &Scene) -> bool {
        match self.to {
            Recipient::Seat(to) => to == seat,
            Recipient::Host => scene.host() == seat,
            _ if seat == self.from => false,
            Recipient::Team(team) => scene.player(seat).is_some_and(|own| own.team == team),
            Recipient::Others => true,
        }
    }

    /// Estimates how much memory it takes.
    pub(crate) fn size(&self) -> usize {
        size_of::<(Slot, Self)>() + self.payload.len()
    }
}

/// The reliable messages of the confirmed slots, for players who resume or return.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Mailboxes {
    senders: BTreeMap<Seat, Sent>,
    /// This is the slot of each recipient's newest message that is no longer kept.
    lost: BTreeMap<Recipient, Slot>,
    bytes: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Sent {
    last_sequence: u32,
    kept: VecDeque<(Slot, Message)>,
    bytes: usize,
}

impl Mailboxes {
    pub fn new(
        last_sequences: impl IntoIterator<Item = (Seat, u32)>,
        kept: impl IntoIterator<Item = (Slot, Message)>,
        lost: BTreeMap<Recipient, Slot>,
    ) -> Self {
        let sent = |(seat, last_sequence)| (seat, Sent { last_sequence, ..Sent::default() });
        let mut mailboxes =
            Self { senders: last_sequences.into_iter().map(sent).collect(), lost, bytes: 0 };
        kept.into_iter().for_each(|(slot, message)| mailboxes.keep(slot, message));
        mailboxes
    }

    pub fn last_sequence(&self, from: Seat) -> u32 {
        self.senders.get(&from).map_or(0, |sent| sent.last_sequence)
    }

    pub fn last_sequences(&self) -> impl Iterator<Item = (Seat, u32)> {
        self.senders.iter().map(|(&seat, sent)| (seat, sent.last_sequence))
    }

    /// Gives the messages that are kept, oldest first, each with the slot that took it.
    pub fn kept(&self) -> Vec<&(Slot, Message)> {
        let mut all = Vec::from_iter(self.senders.values().flat_map(|sent| &sent.kept));
        all.sort_by_key(|(slot, _)| *slot);
        all
    }

    pub fn lost(&self) -> &BTreeMap<Recipient, Slot> {
        &self.lost
    }

    /// Says whether a message for this seat, of a later slot than `seen`, is no longer kept.
    pub fn has_lost(&self, seat: Seat, seen: Slot, scene: &Scene) -> bool {
        let team = scene.player(seat).map(|own| Recipient::Team(own.team));
        let mut recipients = team.into_iter().chain([Recipient::Seat(seat), Recipient::Others]);
        recipients.any(|to| self.lost.get(&to).is_some_and(|&slot| slot > seen))
    }

    /// Takes a message in the scene's last slot, and gives it unless it is a repeat. Past the bound, the
    /// seat that has sent most loses its oldest, so that a flood costs no other seat its messages.
    pub(crate) fn take(
        &mut self,
        message: &Message,
        scene: &Scene,
        bound: usize,
    ) -> Option<Message> {
        (message.sequence > self.last_sequence(message.from)).then_some(())?;
        let to =
            if message.to == Recipient::Host { Recipient::Seat(scene.host()) } else { message.to };
        let message = Message { to, ..message.clone() };
        self.keep(scene.slot(), message.clone());
        while self.bytes > bound
            && let Some(heaviest) = self.senders.values_mut().max_by_key(|sent| sent.bytes)
            && let Some((slot, oldest)) = heaviest.kept.pop_front()
        {
            heaviest.bytes -= oldest.size();
            self.bytes -= oldest.size();
            let lost = self.lost.entry(oldest.to).or_default();
            *lost = slot.max(*lost);
        }
        Some(message)
    }

    fn keep(&mut self, slot: Slot, message: Message) {
        let sent = self.senders.entry(message.from).or_default();
        sent.last_sequence = sent.last_sequence.max(message.sequence);
        sent.bytes += message.size();
        self.bytes += message.size();
        sent.kept.push_back((slot, message));
    }
}
