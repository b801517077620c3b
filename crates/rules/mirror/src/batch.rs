//! What mirrors tell each other.

use std::sync::Arc;
use std::time::Duration;

use muster_game::{Event, JudgedSlot, SavedScene, StateHash};
use muster_types::{Slot, Time};

use crate::{Checkpoint, Mailboxes, Message, MirrorId};

/// One message. It may be lost, repeated or overtaken.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Batch {
    pub from: MirrorId,
    pub to: MirrorId,
    /// This comes from the sender's own log.
    pub own: Excerpt,
    /// The sender holds this many entries of the receiver's log.
    pub acknowledged: u64,
    pub progress: Progress,
    pub timing: Timing,
    /// The sender repeats all that it holds of removed mirrors' logs until the receiver settles them.
    pub remnants: Vec<(MirrorId, Excerpt)>,
    /// The sender asks for a [`Handover`].
    pub wants_state: bool,
    pub handover: Option<Box<Handover>>,
    /// These are sent once, and are in no log.
    pub unreliable: Vec<Message>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Entry {
    Play(Event),
    Checkpoint(Checkpoint),
    Message(Message),
    /// From the next slot on, the watermarks of this many mirrors count.
    Admit(u16),
}

/// Consecutive entries of one mirror's log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Excerpt {
    /// This many entries come before these.
    pub skipped: u64,
    pub entries: Vec<(Slot, Entry)>,
    /// No later entry is for this slot, or for an earlier one.
    pub watermark: Slot,
}

/// How far a mirror has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress {
    /// The mirror knows this epoch, and takes nothing more from the mirrors removed by then.
    pub epoch: u32,
    /// Up to this epoch, it has all that will ever count of the removed mirrors' logs.
    pub settled: u32,
    /// This is `None` until it has the match's state.
    pub confirmed: Option<Slot>,
    /// This is the newest slot at which states are compared, with the mirror's own hash.
    pub hash: Option<(Slot, StateHash)>,
}

/// What mirrors measure their delays with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Timing {
    /// This is on the sender's clock, and the receiver only echoes it.
    pub sent_at: Time,
    /// This is the receiver's newest `sent_at`, and how long the sender has held it.
    pub echo: Option<(Time, Duration)>,
    /// This is the sender's match time.
    pub elapsed: Duration,
    /// This is the longest way from one of the sender's players to it.
    pub reach: Duration,
    /// This is the longest way from any player, through the sender, to one of its own.
    pub delay: Duration,
}

/// All that a mirror holds, for a peer that is new or out of step.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Handover {
    pub scene: SavedScene,
    /// This many mirrors' watermarks count after the scene's slot.
    pub admitted: u16,
    /// These are indexed by mirror.
    pub logs: Vec<Excerpt>,
    pub checkpoints: Vec<Checkpoint>,
    pub mailboxes: Mailboxes,
    /// The last of them is the scene's.
    pub slots: Vec<Arc<JudgedSlot>>,
}
