//! Mirrors that come and go.
//!
//! A newcomer counts from a slot that the logs themselves name, so all agree on it. A removed
//! mirror's log is frozen, the others pool what they hold of it, and then each seals the longest.

use std::time::Duration;

use muster_types::{Slot, Time};

use super::Mirror;
use crate::log::Log;
use crate::peer::Peer;
use crate::{Entry, Membership, MirrorId};

impl Mirror {
    /// Adopts the arbiter's list of mirrors. An older epoch than the known one changes nothing.
    /// A mirror that is removed itself must be dropped instead.
    pub fn reconfigure(&mut self, now: Time, membership: Membership) {
        if membership.epoch() > self.membership.epoch() {
            self.membership = membership;
            self.know_of(now, self.membership.removed.len());
            self.peers.retain(|&peer, _| !self.membership.is_removed(peer));
            self.settle();
        }
    }

    pub fn membership(&self) -> &Membership {
        &self.membership
    }

    /// The logs can name a mirror before the arbiter has announced it.
    pub(super) fn know_of(&mut self, now: Time, mirrors: usize) {
        let known = self.logs.len();
        self.logs.resize_with(known.max(mirrors), Log::default);
        for new in MirrorId::all().take(mirrors).skip(known).filter(|&new| new != self.me) {
            self.peers.insert(new, Peer::new(now, self.own_log()));
        }
    }

    /// Seals the removed mirrors' logs once every peer has frozen them, and shown what it holds.
    pub(super) fn settle(&mut self) {
        let epoch = self.membership.epoch();
        let pooled = self.peers.values().all(|peer| peer.vouched >= epoch);
        if self.settled < epoch && pooled && self.scene.is_some() {
            self.membership.removals().for_each(|removed| self.logs[removed.index()].seal());
            self.settled = epoch;
        }
    }

    /// Asks to admit the newcomers that have spoken, so that nobody waits for one who cannot.
    pub(super) fn admit_newcomers(&mut self) {
        let ready = |new: &MirrorId| self.peers.get(new).is_none_or(Peer::has_spoken);
        let known = self.admitted.max(self.proposed);
        let newcomers = MirrorId::all().take(self.logs.len()).skip(known.into());
        if let Some(last) = newcomers.take_while(ready).last().filter(|_| self.scene.is_some()) {
            self.proposed = last.0 + 1;
            self.submit(self.own_log().watermark(), Entry::Admit(self.proposed));
        }
    }

    /// Lists the peers that have been unreachable, in either direction, for longer than `limit`.
    pub fn silent_peers(&self, now: Time, limit: Duration) -> Vec<MirrorId> {
        let silent = self.peers.iter().filter(|(_, peer)| now.since(peer.last_contact) > limit);
        silent.map(|(&id, _)| id).collect()
    }

    /// Lists the peers that have been unreachable for longer than `limit` and their round trip.
    pub fn overdue_peers(&self, now: Time, limit: Duration) -> Vec<MirrorId> {
        let overdue = self.peers.iter().filter(|(_, peer)| {
            now.since(peer.last_contact) > limit + peer.round_trip.typical().unwrap_or_default()
        });
        overdue.map(|(&id, _)| id).collect()
    }

    /// Counts silence from now, because it was this mirror that was not listening.
    pub fn excuse_peers(&mut self, now: Time) {
        self.peers.values_mut().for_each(|peer| peer.last_contact = now);
        self.woke = Some(now);
    }

    /// After a stall, the batches that have piled up would let this mirror confirm slots which its
    /// peers have since run without it. So the next slot waits until each peer has answered a newer
    /// batch, or had confirmed that slot while it still counted this mirror.
    pub(super) fn may_have_been_removed(&self) -> bool {
        let (Some(woke), Some(scene)) = (self.woke, &self.scene) else { return false };
        let vouches =
            |peer: &Peer| peer.last_contact > woke || peer.progress.confirmed > Some(scene.slot());
        !self.peers.range(..MirrorId(self.admitted)).all(|(_, peer)| vouches(peer))
    }

    pub fn is_alone(&self) -> bool {
        self.peers.is_empty()
    }

    /// Says whether the match would lose nothing with this mirror: every peer has its state and its log.
    pub fn is_dispensable(&self) -> bool {
        let stands_alone =
            |peer: &Peer| peer.progress.confirmed.is_some() && peer.holds(self.own_log());
        !self.is_alone() && self.peers.values().all(stands_alone)
    }

    /// Returns the last slot that every admitted mirror has confirmed. Later ones would be lost if this
    /// mirror were removed. A newcomer counts as at the start until it names the state that it has taken.
    pub fn agreed_slot(&self) -> Slot {
        let ours = self.scene.as_ref().map(|scene| scene.slot()).unwrap_or_default();
        let admitted = self.peers.range(..MirrorId(self.admitted));
        admitted.map(|(_, peer)| peer.progress.confirmed.unwrap_or_default()).fold(ours, Slot::min)
    }

    /// Says whether every peer has confirmed as far as this mirror has.
    pub fn peers_are_served(&self) -> bool {
        let confirmed = self.scene.as_ref().map(|scene| scene.slot());
        self.peers.values().all(|peer| peer.progress.confirmed >= confirmed)
    }
}
