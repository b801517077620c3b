use muster_game::{Event, StateHash};
use muster_types::Slot;

/// A mirror's place in its match's list of mirrors.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct MirrorId(pub u16);

impl MirrorId {
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// What one mirror tells another. A batch may be lost, repeated or overtaken.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Batch {
    pub from: MirrorId,
    /// The batch holds all of the sender's events after this slot, up to the watermark.
    pub after: Slot,
    pub watermark: Slot,
    /// In order of slot.
    pub events: Vec<(Slot, Event)>,
    /// The sender holds all of the receiver's events up to this slot.
    pub acknowledged: Slot,
    /// The sender's newest confirmed slot, and the hash of the state after it.
    pub checkpoint: Option<(Slot, StateHash)>,
}
