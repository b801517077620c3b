use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use muster_game::{ConfirmedSlot, Event, Scene, StateHash};
use muster_types::{Slot, Time};

use crate::clock::SlotClock;
use crate::cursor::Cursor;
use crate::log::Log;
use crate::{Batch, MirrorId, order};

/// How far behind a peer's checkpoint may be, in slots, and still be compared.
const HASHES_KEPT: usize = 64;

/// One server's copy of a match.
///
/// The caller feeds it with [`submit`](Self::submit) and [`receive`](Self::receive), calls
/// [`close_slots`](Self::close_slots) at [`next_deadline`](Self::next_deadline) and after each
/// batch, and then drains [`confirm`](Self::confirm). Events are kept until they are confirmed and
/// acknowledged, so the caller bounds memory by giving up on a match that stalls.
pub struct Mirror {
    me: MirrorId,
    seed: u64,
    clock: SlotClock,
    /// By mirror, this one included.
    logs: Vec<Log>,
    cursors: BTreeMap<MirrorId, Cursor>,
    confirmed: Slot,
    hashes: VecDeque<(Slot, StateHash)>,
    scene: Scene,
}

impl Mirror {
    /// Starts mirror `me`, which must be less than `mirrors`.
    pub fn new(
        now: Time,
        me: MirrorId,
        mirrors: u16,
        slot: Duration,
        seed: u64,
        scene: Scene,
    ) -> Self {
        // Matches are formed in bursts. Were their slots to end together, so would their sends.
        let stagger = slot * (seed % 64) as u32 / 64;
        let peers = (0..mirrors).map(MirrorId).filter(|&peer| peer != me);
        Self {
            me,
            seed,
            clock: SlotClock::new(now - stagger, slot),
            logs: (0..mirrors).map(|_| Log::default()).collect(),
            cursors: peers.map(|peer| (peer, Cursor::new(now))).collect(),
            confirmed: Slot(0),
            hashes: VecDeque::new(),
            scene,
        }
    }

    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    fn closed(&self) -> Slot {
        self.logs[self.me.index()].watermark()
    }

    /// Puts an event of one of this mirror's own players into the open slot.
    pub fn submit(&mut self, event: Event) {
        self.logs[self.me.index()].append(event);
    }

    /// When the open slot ends.
    pub fn next_deadline(&self) -> Time {
        self.clock.end_of(self.closed().next())
    }

    /// Closes the slots that have ended, and gives the batch for each peer if there were any.
    pub fn close_slots(&mut self, now: Time) -> Vec<(MirrorId, Batch)> {
        let ended = self.clock.last_ended(now);
        if ended <= self.closed() {
            return Vec::new();
        }
        self.logs[self.me.index()].close_through(ended);
        let batch_for = |(&peer, cursor): (&MirrorId, &mut Cursor)| {
            let after = cursor.resume_after(now);
            let (events, watermark) = self.logs[self.me.index()].batch_after(after);
            cursor.sent_through(watermark);
            let acknowledged = self.logs[peer.index()].watermark();
            let checkpoint = self.hashes.back().copied();
            (peer, Batch { from: self.me, after, watermark, events, acknowledged, checkpoint })
        };
        self.cursors.iter_mut().map(batch_for).collect()
    }

    /// Takes in a peer's batch. Gives the slot after which the peer's state differs, if it does.
    pub fn receive(&mut self, now: Time, batch: Batch) -> Option<Slot> {
        let closed = self.closed();
        self.cursors.get_mut(&batch.from)?.acknowledge(now, batch.acknowledged.min(closed));
        self.clock.catch_up(now, batch.watermark);
        // A batch that follows a lost one is useless. The peer goes back when we stay silent on it.
        let log = &mut self.logs[batch.from.index()];
        if batch.after <= log.watermark() {
            log.extend(batch.events, batch.watermark);
        }
        let (slot, theirs) = batch.checkpoint?;
        let &(_, ours) = self.hashes.iter().rfind(|(at, _)| *at == slot)?;
        (ours != theirs).then_some(slot)
    }

    /// Runs the next slot, if every mirror's watermark has passed it and the match is not over.
    pub fn confirm(&mut self) -> Option<ConfirmedSlot> {
        let previous = self.confirmed;
        if self.scene.verdict().is_some() || self.logs.iter().any(|log| log.watermark() <= previous)
        {
            return None;
        }
        let mut events: Vec<_> =
            self.logs.iter().flat_map(|log| log.in_slot_after(previous)).cloned().collect();
        self.confirmed = previous.next();
        order::arrange(self.seed, self.confirmed, &mut events);
        let slot = self.scene.step(events);
        if self.hashes.len() == HASHES_KEPT {
            self.hashes.pop_front();
        }
        self.hashes.push_back((slot.slot, slot.hash));
        self.forget();
        Some(slot)
    }

    /// The last confirmed slot whose events from this mirror every peer holds.
    fn delivered(&self) -> Slot {
        self.cursors.values().map(Cursor::acknowledged).fold(self.confirmed, Slot::min)
    }

    /// Whether no peer needs anything from this mirror to confirm as far as it has.
    pub fn peers_are_served(&self) -> bool {
        self.delivered() == self.confirmed
    }

    fn forget(&mut self) {
        let delivered = self.delivered();
        for (index, log) in self.logs.iter_mut().enumerate() {
            log.forget_through(if index == self.me.index() { delivered } else { self.confirmed });
        }
    }
}

#[cfg(test)]
mod tests;
