//! Carries messages to the players that they are for, and to no others.

use bytes::Bytes;
use muster_game::{Recipient, Scene, Seat, limits};
use muster_mirror::{Entry, Message};
use muster_model::Refusal;
use muster_model::play::{Join, PlayItem};
use muster_types::{Slot, Time};

use super::allowance::OVER_BUDGET;
use super::{Effect, HostedMatch};

/// On a slow network, one long response would look like silence.
const BYTES_PER_RESPONSE: usize = 16 << 10;

/// A sender is told that its messages up to this one are taken, once every mirror has the slot.
pub(super) struct Receipt {
    slot: Slot,
    seat: Seat,
    sequence: u32,
}

impl HostedMatch {
    /// Reliable messages have a `first` sequence number. None of those is dropped in silence.
    pub(super) fn take_messages(
        &mut self,
        now: Time,
        from: Seat,
        first: Option<u32>,
        messages: Vec<(Recipient, Bytes)>,
    ) -> Result<(), Refusal> {
        let lengths = || messages.iter().map(|(_, payload)| payload.len());
        let exists = |&(to, _): &(Recipient, _)| match to {
            Recipient::Seat(seat) => seat.index() < self.spec.seats.len(),
            Recipient::Team(team) => team.0 < self.spec.teams,
            Recipient::Host | Recipient::Others => true,
        };
        let broken_rule = match first {
            _ if !limits::fit(lengths()) => Some(limits::RULE),
            _ if !messages.iter().all(exists) => Some("messages: there is no such seat or team"),
            Some(first) if first == 0 || first > u32::MAX / 2 => {
                Some("first_sequence: out of range")
            }
            None if lengths().any(|length| length > limits::MAX_UNRELIABLE_BYTES) => {
                Some(limits::UNRELIABLE_RULE)
            }
            _ => None,
        };
        broken_rule.map_or(Ok(()), |rule| Err(Refusal::Invalid(rule.into())))?;

        let slot = self.present_slot(now);
        let Some(player) = self.players.get_mut(&from) else { return Ok(()) };
        let is_allowed = player.allowance.spend_budget(now, limits::weight_of_messages(lengths()));
        match first {
            Some(_) if !is_allowed => return Err(OVER_BUDGET),
            Some(first) => {
                for (sequence, (to, payload)) in (first..).zip(messages) {
                    player.last_message = player.last_message.max(sequence);
                    self.mirror
                        .submit(slot, Entry::Message(Message { from, sequence, to, payload }));
                }
            }
            None if is_allowed => {
                for (to, payload) in messages {
                    let message = Message { from, sequence: 0, to, payload };
                    self.unsent.extend((!self.mirror.is_alone()).then(|| message.clone()));
                    self.pass_on(message);
                }
            }
            None => {}
        }
        Ok(())
    }

    /// Gives an unreliable message to those of this mirror's players whom it is for.
    pub(super) fn pass_on(&mut self, message: Message) {
        let Some(scene) = self.mirror.scene() else { return };
        let recipients = self.players.iter().filter(|&(&seat, _)| message.is_for(seat, scene));
        let streams = Vec::from_iter(recipients.filter_map(|(_, player)| player.welcomed()));
        if !streams.is_empty() {
            self.effects.push_back(Effect::Send(streams, PlayItem::Unreliable(message)));
        }
    }

    /// Hands out the messages of the slot that has just been confirmed.
    pub(super) fn deliver_messages(&mut self) {
        let delivered = self.mirror.delivered();
        let Some(scene) = self.mirror.scene().filter(|_| !delivered.is_empty()) else { return };
        for (&seat, player) in &self.players {
            let Some(stream) = player.welcomed() else { continue };
            let own = responses(delivered.iter().filter(|message| message.is_for(seat, scene)));
            self.effects.extend(own.into_iter().map(|item| Effect::Send(vec![stream], item)));
            let sent = delivered.iter().rfind(|message| message.from == seat);
            self.receipts.extend(sent.map(|last| Receipt {
                slot: scene.slot(),
                seat,
                sequence: last.sequence,
            }));
        }
    }

    /// Sends a seat the kept messages that it has not had, and queues the receipt for its own.
    pub(super) fn replay_messages(&mut self, seat: Seat, had: &Join) {
        let stream = self.players.get(&seat).and_then(|player| player.welcomed());
        let Some((stream, scene)) = stream.zip(self.mirror.scene()) else { return };
        let is_new = |message: &&Message| {
            message.sequence > had.last_messages.get(&message.from).copied().unwrap_or_default()
                && message.is_for(seat, scene)
        };
        let kept = self.mirror.mailboxes().kept().into_iter().map(|(_, message)| message);
        let items = responses(kept.filter(is_new));
        self.effects.extend(items.into_iter().map(|item| Effect::Send(vec![stream], item)));
        let sequence = self.mirror.mailboxes().last_sequence(seat);
        self.receipts.retain(|receipt| receipt.seat != seat);
        self.receipts.extend((sequence > 0).then_some(Receipt {
            slot: scene.slot(),
            seat,
            sequence,
        }));
    }

    pub(super) fn has_missed_messages(&self, seat: Seat, had: &Join, scene: &Scene) -> bool {
        let seen = had.resume.map(|resume| resume.slot).unwrap_or_default();
        self.mirror.mailboxes().has_lost(seat, seen, scene)
    }

    pub(super) fn send_receipts(&mut self) {
        while let Some(receipt) =
            self.receipts.pop_front_if(|own| own.slot <= self.mirror.agreed_slot())
        {
            let stream = self.players.get(&receipt.seat).and_then(|player| player.welcomed());
            let item = PlayItem::MessagesTaken(receipt.sequence);
            self.effects.extend(stream.map(|stream| Effect::Send(vec![stream], item)));
        }
    }
}

fn responses<'a>(messages: impl Iterator<Item = &'a Message>) -> Vec<PlayItem> {
    let (mut items, mut room) = (Vec::new(), 0_usize);
    for message in messages {
        let weight = 16 + message.payload.len();
        match items.last_mut() {
            Some(PlayItem::Messages(batch)) if weight <= room => batch.push(message.clone()),
            _ => {
                items.push(PlayItem::Messages(vec![message.clone()]));
                room = BYTES_PER_RESPONSE;
            }
        }
        room = room.saturating_sub(weight);
    }
    items
}
