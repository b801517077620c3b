//! Converts between the game core's events and their messages.

use muster_game::{Action, Event, Judged, JudgedSlot, Phase, Recipient, Seat, StateHash, Team};
use muster_types::Slot;
use prost::bytes::Bytes;

use crate::v1;
use crate::v1::play_event::Action as Wire;
use crate::v1::sent_message::To;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a play event has no valid {0}")]
pub struct Malformed(&'static str);

pub fn team_numbers(teams: &[Team]) -> Vec<u32> {
    teams.iter().map(|team| team.0.into()).collect()
}

pub fn teams(numbers: &[u32]) -> Result<Vec<Team>, Malformed> {
    numbers
        .iter()
        .map(|&number| number.try_into().map(Team).map_err(|_| Malformed("team")))
        .collect()
}

impl v1::SentMessage {
    #[doc(hidden)]
    pub fn new(to: Recipient, payload: Bytes) -> Self {
        let to = match to {
            Recipient::Seat(seat) => Some(To::Seat(seat.0.into())),
            Recipient::Team(team) => Some(To::Team(team.0.into())),
            Recipient::Host => Some(To::Host(true)),
            Recipient::Others => None,
        };
        Self { to, payload }
    }

    #[doc(hidden)]
    pub fn recipient(&self) -> Result<Recipient, Malformed> {
        let number = |number: u32| number.try_into().map_err(|_| Malformed("recipient"));
        Ok(match self.to {
            Some(To::Seat(seat)) => Recipient::Seat(Seat(number(seat)?)),
            Some(To::Team(team)) => Recipient::Team(Team(number(team)?)),
            // A message that names a host must never reach the others, whatever the value.
            Some(To::Host(_)) => Recipient::Host,
            None => Recipient::Others,
        })
    }
}

impl From<Event> for v1::PlayEvent {
    fn from(Event { seat, action }: Event) -> Self {
        let action = match action {
            Action::Joined { seats } => {
                Wire::Joined(v1::Joined { seat_teams: team_numbers(&seats) })
            }
            Action::Loaded => Wire::Loaded(v1::Loaded {}),
            Action::Input { sequence, payload } => Wire::Input(v1::Input { sequence, payload }),
            Action::Report { ranks } => Wire::Report(v1::Report { ranks }),
            Action::Left => Wire::Left(v1::Left {}),
            Action::Absent => Wire::Absent(v1::Absent {}),
            Action::BecameHost => Wire::BecameHost(v1::BecameHost {}),
            Action::ReplacedBot => Wire::ReplacedBot(v1::ReplacedBot {}),
            other => unreachable!("the protocol has no message for {other:?}"),
        };
        Self { seat: seat.0.into(), rejected: false, action: Some(action) }
    }
}

impl TryFrom<v1::PlayEvent> for Event {
    type Error = Malformed;

    fn try_from(event: v1::PlayEvent) -> Result<Self, Malformed> {
        let action = match event.action.ok_or(Malformed("action"))? {
            Wire::Joined(joined) => Action::Joined { seats: teams(&joined.seat_teams)? },
            Wire::Loaded(_) => Action::Loaded,
            Wire::Input(v1::Input { sequence, payload }) => Action::Input { sequence, payload },
            Wire::Report(v1::Report { ranks }) => Action::Report { ranks },
            Wire::Left(_) => Action::Left,
            Wire::Absent(_) => Action::Absent,
            Wire::BecameHost(_) => Action::BecameHost,
            Wire::ReplacedBot(_) => Action::ReplacedBot,
        };
        Ok(Self { seat: Seat(event.seat.try_into().map_err(|_| Malformed("seat"))?), action })
    }
}

impl From<Phase> for v1::Phase {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Loading => Self::Loading,
            Phase::Playing => Self::Playing,
            Phase::Final => Self::Final,
        }
    }
}

impl From<v1::Phase> for Phase {
    fn from(phase: v1::Phase) -> Self {
        match phase {
            v1::Phase::Loading => Self::Loading,
            v1::Phase::Playing | v1::Phase::Unspecified => Self::Playing,
            v1::Phase::Final => Self::Final,
        }
    }
}

impl From<&JudgedSlot> for v1::JudgedSlot {
    fn from(slot: &JudgedSlot) -> Self {
        let phase = v1::Phase::from(slot.phase);
        let event = |judged: &Judged| v1::PlayEvent {
            rejected: !judged.accepted,
            ..judged.event.clone().into()
        };
        let events = slot.events.iter().map(event).collect();
        Self { slot: slot.slot.0, phase: phase.into(), events, state_hash: slot.hash.0 }
    }
}

/// Events of a kind that a later protocol added are skipped.
impl From<v1::JudgedSlot> for JudgedSlot {
    fn from(slot: v1::JudgedSlot) -> Self {
        let phase = slot.phase().into();
        let judged = |event: v1::PlayEvent| {
            Some(Judged { accepted: !event.rejected, event: event.try_into().ok()? })
        };
        let events = slot.events.into_iter().filter_map(judged).collect();
        Self { slot: Slot(slot.slot), phase, events, hash: StateHash(slot.state_hash) }
    }
}
