use std::collections::VecDeque;

use muster_game::{Action, Event, Seat};
use muster_types::Slot;

use crate::{Entry, Excerpt};

/// An excerpt of a live log stops at this size, so that catching up after a stall stays within the
/// transport's limit on a message.
const EXCERPT_BYTES: usize = 256 << 10;
/// A log has this watermark once nothing will ever be added to it.
const NEVER_AGAIN: Slot = Slot(u32::MAX);

/// What is still needed of one mirror's entries, in the order in which it made them.
#[derive(Debug, Default)]
pub(crate) struct Log {
    forgotten: u64,
    entries: VecDeque<(Slot, Entry)>,
    watermark: Slot,
}

impl Log {
    pub(crate) fn watermark(&self) -> Slot {
        self.watermark
    }

    pub(crate) fn forgotten(&self) -> u64 {
        self.forgotten
    }

    /// Counts the entries that it has ever had.
    pub(crate) fn count(&self) -> u64 {
        self.forgotten + self.entries.len() as u64
    }

    /// `slot` must be above the watermark.
    pub(crate) fn append(&mut self, slot: Slot, entry: Entry) {
        self.entries.push_back((slot, entry));
    }

    pub(crate) fn close_through(&mut self, slot: Slot) {
        self.watermark = self.watermark.max(slot);
    }

    pub(crate) fn seal(&mut self) {
        self.watermark = NEVER_AGAIN;
    }

    /// Adds what is new in an excerpt, and shows it to `seen`. Says no to one that leaves a gap.
    pub(crate) fn extend(&mut self, excerpt: Excerpt, mut seen: impl FnMut(Slot, &Entry)) -> bool {
        let Some(known) = self.count().checked_sub(excerpt.skipped) else { return false };
        if self.watermark != NEVER_AGAIN {
            for (slot, entry) in excerpt.entries.into_iter().skip(known as usize) {
                seen(slot, &entry);
                self.append(slot, entry);
            }
            self.close_through(excerpt.watermark);
        }
        true
    }

    /// Works like [`extend`](Self::extend), when a scene that comes with the excerpt covers the gap.
    pub(crate) fn jump_to(&mut self, excerpt: Excerpt) {
        if excerpt.skipped > self.count() {
            *self = Self { forgotten: excerpt.skipped, ..Self::default() };
        }
        self.extend(excerpt, |_, _| {});
    }

    pub(crate) fn in_slot(&self, slot: Slot) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |(at, _)| *at == slot).map(|(_, entry)| entry)
    }

    /// Returns the size of a seat's events in the slots after this one.
    pub(crate) fn bytes_after(&self, slot: Slot, seat: Seat) -> usize {
        let bytes = self.entries.iter().map(|(at, entry)| match entry {
            Entry::Play(event) if *at > slot && event.seat == seat => size(event),
            _ => 0,
        });
        bytes.sum()
    }

    pub(crate) fn whole(&self) -> Excerpt {
        let entries = self.entries.iter().cloned().collect();
        Excerpt { skipped: self.forgotten, entries, watermark: self.watermark }
    }

    /// Returns one batch's worth of the entries after the first `skipped`.
    pub(crate) fn excerpt(&self, skipped: u64) -> Excerpt {
        let skipped = skipped.clamp(self.forgotten, self.count());
        let mut rest = self.entries.range((skipped - self.forgotten) as usize..);
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while bytes < EXCERPT_BYTES
            && let Some((slot, entry)) = rest.next()
        {
            bytes += entry.size();
            entries.push((*slot, entry.clone()));
        }
        let watermark = rest.map(|(slot, _)| Slot(slot.0 - 1)).fold(self.watermark, Slot::min);
        Excerpt { skipped, entries, watermark }
    }

    pub(crate) fn forget_through(&mut self, slot: Slot) {
        while self.entries.pop_front_if(|(at, _)| *at <= slot).is_some() {
            self.forgotten += 1;
        }
    }
}

impl Entry {
    fn size(&self) -> usize {
        match self {
            Self::Play(event) => size(event),
            Self::Checkpoint(checkpoint) => size_of::<Self>() + checkpoint.state.len(),
            Self::Message(message) => message.size(),
            Self::Admit(_) => size_of::<Self>(),
        }
    }
}

/// Estimates how much memory an event takes.
pub(crate) fn size(event: &Event) -> usize {
    size_of::<Event>()
        + match &event.action {
            Action::Input { payload, .. } => payload.len(),
            Action::Report { ranks } => size_of_val(ranks.as_slice()),
            Action::Joined { seats } => size_of_val(seats.as_slice()),
            _ => 0,
        }
}
