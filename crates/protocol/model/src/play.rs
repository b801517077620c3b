//! What a play stream carries, in both directions.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use muster_game::{Event, JudgedSlot, Phase, Recipient, Seat, Snapshot, StateHash};
use muster_mirror::{Checkpoint, Message, MirrorId};
use muster_types::{Slot, Time};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PlayItem {
    Welcome(Box<Welcome>),
    Resync(Box<Resync>),
    Frame(Frame),
    /// These inputs are in these slots, and have not been judged yet.
    Early(Vec<(Slot, Event)>),
    Dropped(RangeInclusive<u32>, Dropped),
    Ping(Ping),
    Messages(Vec<Message>),
    Unreliable(Message),
    /// Every mirror has the seat's reliable messages up to this one.
    MessagesTaken(u32),
}

/// What has come into a spectator's view.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Footage {
    pub items: Vec<PlayItem>,
    pub is_over: bool,
}

/// What a client that joins has had on earlier streams.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Join {
    pub resume: Option<Resume>,
    /// This holds each sender's last reliable message.
    pub last_messages: BTreeMap<Seat, u32>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Welcome {
    pub seat: Seat,
    pub mirror: MirrorId,
    /// This is the highest sequence number of the seat that this mirror knows of.
    pub last_sequence: u32,
    pub message_interval: Duration,
    pub bytes_per_second: u32,
    pub last_message: u32,
    pub has_missed_messages: bool,
    /// This is `None` if the frames go on from the client's own slot.
    pub resync: Option<Resync>,
}

/// The match as it is now, in place of whatever the client had.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Resync {
    pub cause: ResyncCause,
    pub snapshot: Snapshot,
    pub phase: Phase,
    pub host: Seat,
    /// This is the seat's last input that the snapshot has taken or rejected.
    pub judged: u32,
    /// This is set in an opaque game.
    pub history: Option<History>,
    /// The client holds this earlier state, and takes a difference from it.
    pub held: Option<Bytes>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResyncCause {
    Joined,
    /// What the client missed is no longer kept.
    Gap,
    /// The client may have seen what is not in the match's history.
    TakenBack,
    Timed,
}

/// What a client of an opaque game rebuilds its state from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct History {
    pub checkpoint: Option<Checkpoint>,
    /// These end at the snapshot's slot. They follow the checkpoint unless some are no longer kept.
    pub slots: Vec<Arc<JudgedSlot>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Frame {
    pub confirmed: Vec<Arc<JudgedSlot>>,
    /// They replace any earlier provisional slots, from the first of them on.
    pub provisional: Vec<Arc<JudgedSlot>>,
}

/// Why inputs are in no slot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dropped {
    OverAllowance,
    Late,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ping {
    /// The client echoes this.
    pub sent_at: Time,
    pub match_time: Duration,
    pub round_trip: Option<Duration>,
    pub sync_delay: Duration,
}

#[derive(Debug, Clone, PartialEq)]
pub enum PlayMessage {
    Loaded,
    Inputs {
        first_sequence: u32,
        inputs: Vec<Stamped>,
    },
    /// Reliable messages have a first sequence number.
    Messages {
        first_sequence: Option<u32>,
        messages: Vec<(Recipient, Bytes)>,
    },
    Report {
        ranks: Vec<u32>,
    },
    Left,
    /// The client holds the last state, and takes differences from now on.
    StateHeld,
    Checkpoint {
        slot: Slot,
        state: Bytes,
    },
    /// The client answers a ping.
    Echo {
        sent_at: Time,
        prediction_error: Option<f32>,
        /// Play stood still this long while the client moved here.
        paused: Option<Duration>,
    },
    /// The stream broke, or held something that is no message.
    Unreadable(String),
}

impl PlayMessage {
    /// Says whether it must not wait for the end of the slot.
    pub fn is_urgent(&self) -> bool {
        matches!(self, Self::Messages { first_sequence: None, .. })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stamped {
    pub payload: Bytes,
    /// This match time had reached the client when the player acted. Without one, an input counts
    /// from its arrival, and is never late.
    pub stamp: Option<Duration>,
}

/// The last confirmed slot that a client saw, and where.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resume {
    pub slot: Slot,
    pub hash: StateHash,
    pub mirror: MirrorId,
}
