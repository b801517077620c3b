//! Compares states, and gives a mirror that is new or wrong the state of another.

use std::cmp::Reverse;

use muster_game::StateHash;
use muster_types::{Slot, Time};

use super::Mirror;
use crate::log::Log;
use crate::peer::Hashes;
use crate::{Archive, Handover, MirrorId};

impl Mirror {
    /// Returns the peer to ask for the state, if this mirror needs it.
    pub(super) fn donor(&self) -> Option<MirrorId> {
        let mut able = self.peers.iter().filter(|(_, peer)| peer.progress.confirmed.is_some());
        match self.scene {
            None => able.max_by_key(|(_, peer)| peer.progress.confirmed).map(|(&id, _)| id),
            Some(_) => able.find(|&(&id, _)| Some(id) == self.healer).map(|(&id, _)| id),
        }
    }

    /// Holds a vote on the newest slot for which all have given a hash. The most common hash wins, and
    /// of equally common ones the earliest mirror's. Gives the slot if this mirror has newly lost.
    pub(super) fn compare_states(&mut self) -> Option<Slot> {
        let complete =
            |&(slot, _): &_| self.peers.values().all(|peer| peer.hashes.at(slot).is_some());
        let (slot, ours) = self.hashes.newest_first().find(complete)?;
        let theirs = self.peers.iter().filter_map(|(&id, peer)| Some((id, peer.hashes.at(slot)?)));
        let votes = || theirs.clone().chain([(self.me, ours)]);
        let support = |hash: StateHash| votes().filter(|&(_, other)| other == hash).count();
        let (winner, hash) = votes().max_by_key(|&(id, hash)| (support(hash), Reverse(id)))?;
        let before = std::mem::replace(&mut self.healer, (hash != ours).then_some(winner));
        (before.is_none() && self.healer.is_some()).then_some(slot)
    }

    pub(super) fn handover_for(&self, peer: MirrorId) -> Option<Box<Handover>> {
        let fit = peer.0 < self.admitted && self.healer.is_none();
        let scene = self.scene.as_ref().filter(|_| fit)?;
        if scene.verdict().is_some() {
            return self.before_the_end.clone();
        }
        Some(Box::new(Handover {
            scene: scene.save(),
            admitted: self.admitted,
            logs: self.logs.iter().map(Log::whole).collect(),
            checkpoints: self.archive.checkpoints().cloned().collect(),
            mailboxes: self.mailboxes.clone(),
            slots: self.archive.all(),
        }))
    }

    /// Returns a handover if an admitted peer has yet to take one.
    pub(super) fn handover_for_newcomers(&self) -> Option<Box<Handover>> {
        let mut newcomers = self.peers.iter().filter(|(_, peer)| peer.progress.confirmed.is_none());
        newcomers.find_map(|(&id, _)| self.handover_for(id))
    }

    /// Says whether the handover was wanted, and good.
    pub(super) fn take_over(&mut self, now: Time, from: MirrorId, handover: Handover) -> bool {
        let Handover { scene, admitted, logs, checkpoints, mailboxes, slots } = handover;
        let wanted = self.scene.is_none() || self.healer == Some(from);
        let usable = wanted && scene.slot >= self.forgotten && usize::from(admitted) <= logs.len();
        let Some(Ok(resumed)) = usable.then(|| self.script.resume(&scene)) else { return false };
        self.know_of(now, logs.len());
        for (author, excerpt) in MirrorId::all().zip(logs).filter(|&(id, _)| id != self.me) {
            self.logs[author.index()].jump_to(excerpt);
        }
        self.logs[self.me.index()].close_through(scene.slot);
        self.archive = Archive::new(scene.slot, slots, checkpoints);
        self.mailboxes = mailboxes;
        (self.scene, self.admitted, self.forgotten) = (Some(resumed), admitted, scene.slot);
        (self.hashes, self.healer) = (Hashes::default(), None);
        self.foresight.reset();
        true
    }
}
