use std::ops::RangeInclusive;

use bytes::Bytes;
use muster_game::{Event, JudgedSlot, Phase, Snapshot, StateHash};
use muster_messages::{Error, v1};
use muster_types::Slot;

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
        Ok(Self { cause, snapshot, phase, judged: wire.judged_sequence, history })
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
        }
    }
}
