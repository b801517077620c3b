use std::collections::VecDeque;
use std::ops::RangeInclusive;

use bytes::Bytes;
use muster_game::{Action, Event, JudgedSlot, Phase, Seat, Snapshot, StateHash};
use muster_messages::{Error, v1};
use muster_types::Slot;

/// With this many updates unread, no more are fetched.
pub(super) const UNREAD_UPDATES: usize = 4096;

/// Something that happens in a match.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// This is the next confirmed slot. It shows which of the player's inputs were accepted.
    Confirmed(JudgedSlot),
    /// Under rollback, this slot may still change. It replaces any earlier provisional slot of its
    /// number, and those after that.
    Provisional(JudgedSlot),
    /// In `realtime`, another player's input is in this slot, and has not been judged yet.
    Early(Slot, Event),
    /// The game goes on from this state, in place of all that came before.
    Reset(Box<Reset>),
    /// These inputs went past the player's allowance, and are in no slot.
    Dropped(RangeInclusive<u32>),
    /// These inputs arrived too late, and are in no slot.
    Late(RangeInclusive<u32>),
    /// The server is out of reach. Inputs are kept until it, or another, is back.
    Paused(Error),
    Resumed,
    /// Another player has sent this one a message.
    Message(Message),
    /// The player was away for so long that some reliable messages are lost.
    MessagesMissed,
    /// In `passthrough`, this seat is host from now on.
    Host(Seat),
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    pub from: Seat,
    pub payload: Bytes,
    /// A seat's reliable messages are numbered from 1, and an unreliable one has 0.
    pub sequence: u32,
}

/// The match as it is now, for a player who joins, or whose slots cannot be followed on from.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reset {
    pub cause: v1::snapshot::Cause,
    pub snapshot: Snapshot,
    pub phase: Phase,
    /// This is the player's last input that the snapshot has taken or rejected.
    pub judged: u32,
    pub history: Option<History>,
    /// This is set in `passthrough`.
    pub host: Option<Seat>,
}

/// The data from which a `passthrough` game rebuilds its state.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct History {
    /// A player uploaded this state, which follows this slot. Without one, start afresh.
    pub checkpoint: Option<(Slot, Bytes)>,
    /// These run up to the snapshot's slot.
    pub slots: Vec<JudgedSlot>,
    /// Says whether the slots follow on from the checkpoint. If not, they outgrew the server's bound.
    pub is_whole: bool,
}

impl Update {
    /// Says how many seats the match has at least, by this update.
    pub(super) fn seats_shown(&self) -> usize {
        match self {
            Self::Reset(reset) => reset.snapshot.seats.len(),
            Self::Message(message) => message.from.index() + 1,
            Self::Confirmed(slot) => {
                slot.events.iter().map(|own| own.event.seat.index() + 1).max().unwrap_or(0)
            }
            _ => 0,
        }
    }
}

impl Reset {
    pub(super) fn from_wire(wire: v1::Snapshot) -> Result<Self, Error> {
        let (cause, phase) = (wire.cause(), wire.phase().into());
        let seats =
            muster_messages::teams(&wire.seat_teams).map_err(|_| Error::malformed("snapshot"))?;
        let history = wire.history.map(|v1::History { checkpoint, slots }| {
            let start = checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.slot);
            History {
                is_whole: wire.slot.checked_sub(start) == Some(slots.len() as u32),
                checkpoint: checkpoint.map(|checkpoint| (Slot(checkpoint.slot), checkpoint.state)),
                slots: slots.into_iter().map(Into::into).collect(),
            }
        });
        let (slot, hash) = (Slot(wire.slot), StateHash(wire.state_hash));
        let snapshot = Snapshot { slot, played: wire.played_slots, seats, game: wire.game, hash };
        let host = history.as_ref().map(|_| Seat(wire.host as u16));
        Ok(Self { cause, snapshot, phase, judged: wire.judged_sequence, history, host })
    }

    pub(crate) fn into_wire(self) -> v1::Snapshot {
        let checkpoint = |(Slot(slot), state)| v1::Checkpoint { slot, state, seat: 0 };
        v1::Snapshot {
            cause: self.cause.into(),
            slot: self.snapshot.slot.0,
            phase: v1::Phase::from(self.phase).into(),
            played_slots: self.snapshot.played,
            seat_teams: muster_messages::team_numbers(&self.snapshot.seats),
            game: self.snapshot.game,
            state_hash: self.snapshot.hash.0,
            judged_sequence: self.judged,
            history: self.history.map(|history| v1::History {
                checkpoint: history.checkpoint.map(checkpoint),
                slots: history.slots.iter().map(Into::into).collect(),
            }),
            difference: None,
            host: self.host.unwrap_or_default().0.into(),
        }
    }
}

/// The updates that the game has yet to take. It adds one for the first host, and wherever the host changes.
#[derive(Default)]
pub(super) struct Updates {
    unread: VecDeque<Update>,
    host: Option<Seat>,
}

impl Updates {
    pub(super) fn push(&mut self, update: Update) {
        let host = match &update {
            Update::Reset(reset) => reset.host,
            Update::Confirmed(slot) => {
                let named = slot
                    .events
                    .iter()
                    .rfind(|own| own.accepted && own.event.action == Action::BecameHost);
                named.map(|judged| judged.event.seat)
            }
            _ => None,
        };
        self.unread.push_back(update);
        self.unread
            .extend(host.filter(|&host| self.host.replace(host) != Some(host)).map(Update::Host));
    }

    pub(super) fn pop(&mut self) -> Option<Update> {
        self.unread.pop_front()
    }

    pub(super) fn len(&self) -> usize {
        self.unread.len()
    }
}
