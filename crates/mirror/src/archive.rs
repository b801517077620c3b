use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use muster_game::{JudgedSlot, Seat, StateHash};
use muster_types::Slot;

use crate::Settings;

/// The state of an opaque game after a slot, as one of its players uploaded it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkpoint {
    pub slot: Slot,
    pub seat: Seat,
    pub state: Bytes,
}

/// The newest confirmed slots, for clients that resume or return.
#[derive(Debug, Default)]
pub struct Archive {
    /// The slot before the first that is kept.
    forgotten: Slot,
    slots: VecDeque<Arc<JudgedSlot>>,
    bytes: usize,
    checkpoint: Option<Checkpoint>,
}

impl Archive {
    /// `slots` must end with `last`, if there are any.
    pub(crate) fn new(
        last: Slot,
        slots: Vec<Arc<JudgedSlot>>,
        checkpoint: Option<Checkpoint>,
    ) -> Self {
        let forgotten = Slot(last.0.saturating_sub(slots.len() as u32));
        Self {
            forgotten,
            bytes: slots.iter().map(|it| size(it)).sum(),
            slots: slots.into(),
            checkpoint,
        }
    }

    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        self.checkpoint.as_ref()
    }

    /// All the slots after this one, if they are still kept.
    pub fn after(&self, slot: Slot) -> Option<Vec<Arc<JudgedSlot>>> {
        let seen = slot.0.checked_sub(self.forgotten.0)?;
        Some(self.slots.iter().skip(seen as usize).cloned().collect())
    }

    pub fn all(&self) -> Vec<Arc<JudgedSlot>> {
        self.slots.iter().cloned().collect()
    }

    pub fn hash_at(&self, slot: Slot) -> Option<StateHash> {
        let place = slot.0.checked_sub(self.forgotten.next().0)?;
        self.slots.get(place as usize).map(|slot| slot.hash)
    }

    /// About how much memory the slots take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn offer(&mut self, checkpoint: &Checkpoint) {
        if self.checkpoint.as_ref().is_none_or(|held| held.slot < checkpoint.slot) {
            self.checkpoint = Some(checkpoint.clone());
        }
    }

    pub(crate) fn push(&mut self, slot: Arc<JudgedSlot>, settings: &Settings, opaque: bool) {
        let mut stale = Slot(slot.slot.0.saturating_sub(settings.archive_slots));
        if opaque {
            stale = stale.min(self.checkpoint.as_ref().map_or(Slot(0), |it| it.slot));
        }
        self.bytes += size(&slot);
        self.slots.push_back(slot);
        while let Some(oldest) =
            self.slots.pop_front_if(|it| it.slot <= stale || self.bytes > settings.archive_bytes)
        {
            (self.forgotten, self.bytes) = (oldest.slot, self.bytes - size(&oldest));
        }
    }
}

fn size(slot: &JudgedSlot) -> usize {
    let events = slot.events.iter().map(|judged| crate::log::size(&judged.event));
    size_of::<JudgedSlot>() + events.sum::<usize>()
}
