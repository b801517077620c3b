//! Makes batches, and takes them in.

use muster_game::Event;
use muster_types::{Slot, Time};

use super::Mirror;
use crate::{Batch, Entry, Excerpt, MirrorId, Progress, Timing};

/// What a batch has brought.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Received {
    /// This mirror's state has turned out to differ from the others' after this slot.
    pub outvoted: Option<Slot>,
    /// The scene is now a peer's. What was confirmed here after its slot is confirmed again.
    pub replaced: bool,
}

impl Mirror {
    /// Makes one batch for each peer.
    pub fn batches(&mut self, now: Time) -> Vec<Batch> {
        let peers: Vec<_> = self.peers.keys().copied().collect();
        peers.into_iter().filter_map(|peer| self.batch_for(now, peer)).collect()
    }

    /// Says whether some peer has not been sent an entry.
    pub fn has_unsent(&self) -> bool {
        self.peers.values().any(|peer| peer.awaits(self.own_log()))
    }

    fn batch_for(&mut self, now: Time, to: MirrorId) -> Option<Batch> {
        let progress = Progress {
            epoch: self.membership.epoch(),
            settled: self.settled,
            confirmed: self.scene.as_ref().map(|scene| scene.slot()),
            hash: self.hashes.newest(),
        };
        let (elapsed, reach, delay) = (self.elapsed(now), self.reach, self.delay_to_here());
        let wants_state = self.donor() == Some(to);
        let peer = self.peers.get_mut(&to)?;
        // A request that comes before its sender is admitted must not delay the next.
        let hands_over = to.0 < self.admitted && peer.is_due_a_handover(now);
        let unsettled =
            self.membership.removals().filter(|_| peer.progress.settled < progress.epoch);
        Some(Batch {
            from: self.me,
            to,
            remnants: unsettled.map(|id| (id, self.logs[id.index()].whole())).collect(),
            own: peer.next_excerpt(now, &self.logs[self.me.index()]),
            acknowledged: self.logs[to.index()].count(),
            progress,
            timing: Timing { sent_at: now, echo: peer.echo(now), elapsed, reach, delay },
            wants_state,
            unreliable: Vec::new(),
            handover: if hands_over { self.handover_for(to) } else { None },
        })
    }

    /// Takes in a peer's batch, and shows `seen` each event of it that is new.
    pub fn receive(&mut self, now: Time, batch: Batch, seen: impl FnMut(Slot, &Event)) -> Received {
        let Batch { from, to, own, acknowledged, progress, timing, remnants, .. } = batch;
        let sent = self.own_log().count();
        let Some(peer) = self.peers.get_mut(&from).filter(|_| to == self.me) else {
            return Received::default();
        };
        peer.acknowledge(now, acknowledged.min(sent));
        peer.hear(now, progress, timing, batch.wants_state);
        // This is a little less than the trip took, so that two clocks cannot push each other on.
        let way = peer.round_trip.floor().unwrap_or_default() * 7 / 16;
        self.clock.catch_up(now, timing.elapsed + way);

        let replaced = batch.handover.is_some_and(|handover| self.take_over(now, from, *handover));
        if self.scene.is_some() {
            // An excerpt that follows a lost one is useless. Its sender goes back when it sees that.
            self.extend(from, own, seen);
            self.pool(from, progress, remnants);
            self.admit_newcomers();
        }
        Received { outvoted: self.compare_states(), replaced }
    }

    fn extend(
        &mut self,
        author: MirrorId,
        excerpt: Excerpt,
        mut seen: impl FnMut(Slot, &Event),
    ) -> bool {
        let log = self.logs.get_mut(author.index()).filter(|_| author != self.me);
        log.is_some_and(|log| {
            log.extend(excerpt, |slot, entry| {
                if let Entry::Play(event) = entry {
                    self.foresight.disturb(slot);
                    seen(slot, event);
                }
            })
        })
    }

    /// Adopts what a peer holds of the removed mirrors' logs.
    fn pool(&mut self, from: MirrorId, progress: Progress, remnants: Vec<(MirrorId, Excerpt)>) {
        let mut whole = true;
        for (author, excerpt) in remnants {
            whole &= self.extend(author, excerpt, |_, _| {});
        }
        if let Some(peer) = self.peers.get_mut(&from).filter(|_| whole) {
            peer.vouched = peer.vouched.max(progress.epoch);
        }
        self.settle();
    }
}
