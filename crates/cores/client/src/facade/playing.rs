//! A match as far as the game has followed it. The client itself may be some slots further.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::Bytes;
use muster_game::{Action, JudgedSlot, Recipient, Seat, Team};
use muster_messages::Error;
use muster_messages::sdk::v1 as sdk;
use muster_messages::sdk::v1::client_event::Kind;
use muster_messages::v1::inputs_dropped::Cause;
use muster_messages::v1::{self, Reason};
use muster_types::{Slot, Time};

use crate::client::Client;
use crate::io::Id;
use crate::play::{Message, Play, Update};

pub(super) struct Playing {
    id: Id,
    match_id: String,
    is_watched: bool,
    slot_length: Duration,
    /// This is the last confirmed slot that the game has had, once it has had a reset.
    slot: Option<Slot>,
    /// The play bounds these, since it takes no inputs while its updates pile up.
    unconfirmed: VecDeque<v1::Input>,
    must_replay: bool,
}

impl Playing {
    pub(super) fn new(id: Id, found: &v1::Match, is_watched: bool) -> Self {
        Self {
            id,
            match_id: found.id.clone(),
            is_watched,
            slot_length: Duration::from_millis(found.slot_ms.max(1).into()),
            slot: None,
            unconfirmed: VecDeque::new(),
            must_replay: false,
        }
    }

    pub(super) fn id(&self) -> Id {
        self.id
    }

    pub(super) fn match_id(&self) -> &str {
        &self.match_id
    }

    pub(super) fn is_watched(&self) -> bool {
        self.is_watched
    }

    pub(super) fn unconfirmed(&self) -> Vec<v1::Input> {
        self.unconfirmed.iter().cloned().collect()
    }

    pub(super) fn slots_at(&self, play: &Play, now: Time) -> Option<f64> {
        Some(now.since(play.time_of(Slot(0))?).div_duration_f64(self.slot_length))
    }

    pub(super) fn send(
        &mut self,
        play: &mut Play,
        payload: Bytes,
        acted: Option<Time>,
    ) -> Result<u32, Error> {
        self.require_reset()?;
        let sequence = play.send(payload.clone(), acted)?;
        self.unconfirmed.push_back(v1::Input { sequence, payload });
        Ok(sequence)
    }

    pub(super) fn send_message(
        &self,
        play: &mut Play,
        message: sdk::SendMessageRequest,
    ) -> Result<(), Error> {
        self.require_reset()?;
        let number = |given: u32| given.try_into().unwrap_or(u16::MAX);
        let to = match (message.to_seat, message.to_team, message.to_host) {
            (Some(seat), None, false) => Recipient::Seat(Seat(number(seat))),
            (None, Some(team), false) => Recipient::Team(Team(number(team))),
            (None, None, true) => Recipient::Host,
            (None, None, false) => Recipient::Others,
            _ => {
                return Err(Error::new(
                    Reason::InvalidRequest,
                    "set at most one of to_seat, to_team and to_host",
                ));
            }
        };
        play.send_message(to, message.payload, !message.unreliable)
    }

    /// Before that, the numbers that an earlier run of the game has used are not known.
    fn require_reset(&self) -> Result<(), Error> {
        let too_soon = || {
            Error::new(Reason::InvalidRequest, "inputs and messages must wait for the first reset")
        };
        self.slot.map(drop).ok_or_else(too_soon)
    }

    pub(super) fn next_event(&mut self, client: &mut Client) -> Option<Kind> {
        if let (true, Some(Slot(after_slot))) = (std::mem::take(&mut self.must_replay), self.slot) {
            return Some(Kind::Replay(sdk::Replay { after_slot, inputs: self.unconfirmed() }));
        }
        let play = client.play(self.id)?;
        Some(match play.next_update()? {
            Ok(Some(update)) => self.follow(update, play.seat()),
            end => Kind::PlayEnded(sdk::PlayEnded { error: end.err().map(Into::into) }),
        })
    }

    fn follow(&mut self, update: Update, seat: Seat) -> Kind {
        match update {
            Update::Confirmed(slot) => {
                self.confirm(&slot, seat);
                Kind::Confirmed(sdk::Confirmed { slot: Some((&slot).into()) })
            }
            Update::Provisional(slot) => {
                Kind::Provisional(sdk::Provisional { slot: Some((&slot).into()) })
            }
            Update::Early(Slot(slot), event) => {
                Kind::EarlyInput(v1::SlottedEvent { slot, event: Some(event.into()) })
            }
            Update::Reset(reset) => {
                self.slot = Some(reset.snapshot.slot);
                self.unconfirmed.retain(|input| input.sequence > reset.judged);
                self.must_replay = true;
                Kind::Reset(sdk::Reset { seat: seat.0.into(), snapshot: Some(reset.into_wire()) })
            }
            Update::Dropped(sequences) => self.lose(sequences, Cause::OverAllowance),
            Update::Late(sequences) => self.lose(sequences, Cause::Late),
            Update::Paused(cause) => Kind::Paused(sdk::Paused { cause: Some(cause.into()) }),
            Update::Resumed => Kind::Resumed(sdk::Resumed {}),
            Update::Message(Message { from, payload, sequence }) => {
                Kind::Message(v1::ReceivedMessage { from_seat: from.0.into(), sequence, payload })
            }
            Update::MessagesMissed => Kind::MessagesMissed(sdk::MessagesMissed {}),
            Update::Host(seat) => Kind::Host(sdk::Host { seat: seat.0.into() }),
        }
    }

    fn confirm(&mut self, slot: &JudgedSlot, seat: Seat) {
        self.slot = Some(slot.slot);
        for own in slot.events.iter().filter(|judged| judged.event.seat == seat) {
            if let Action::Input { sequence, .. } = own.event.action {
                self.unconfirmed.retain(|input| input.sequence > sequence);
                self.must_replay |= !own.accepted;
            }
        }
    }

    fn lose(&mut self, sequences: RangeInclusive<u32>, cause: Cause) -> Kind {
        self.unconfirmed.retain(|input| !sequences.contains(&input.sequence));
        self.must_replay = true;
        let (first_sequence, last_sequence) = sequences.into_inner();
        Kind::InputsDropped(v1::InputsDropped {
            first_sequence,
            last_sequence,
            cause: cause.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use muster_game::{Event, Judged, Phase, StateHash};

    use super::*;
    use crate::play::Datagrams;

    fn slot(number: u32, seat: u16, sequence: u32, accepted: bool) -> Update {
        let action = Action::Input { sequence, payload: Bytes::new() };
        let events = vec![Judged { accepted, event: Event { seat: Seat(seat), action } }];
        let (phase, hash) = (Phase::Playing, StateHash::EMPTY);
        Update::Confirmed(JudgedSlot { slot: Slot(number), phase, events, hash })
    }

    #[test]
    fn only_an_input_that_did_not_count_asks_for_a_replay_of_those_that_are_left() {
        let (found, mut client) = (v1::Match::default(), Client::new(1, Default::default(), 1));
        let mut playing = Playing::new(client.probe(), &found, false);
        let mut play = Play::new(&found, Datagrams::Never);
        assert!(playing.send(&mut play, Bytes::new(), None).is_err());
        playing.slot = Some(Slot(0));
        (0..5).for_each(|_| _ = playing.send(&mut play, Bytes::new(), None).unwrap());

        let mut replay_after = |update| {
            playing.follow(update, Seat(0));
            let Kind::Replay(replay) = playing.next_event(&mut client)? else { panic!() };
            Some((replay.after_slot, Vec::from_iter(replay.inputs.iter().map(|own| own.sequence))))
        };
        assert_eq!(replay_after(slot(1, 0, 1, true)), None);
        assert_eq!(replay_after(slot(2, 1, 4, false)), None);
        assert_eq!(replay_after(slot(3, 0, 2, false)), Some((3, vec![3, 4, 5])));
        assert_eq!(replay_after(Update::Late(4..=4)), Some((3, vec![3, 5])));
    }
}
