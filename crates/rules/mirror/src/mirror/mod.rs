mod delays;
mod epochs;
mod exchange;
mod flood;
mod repair;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use exchange::Received;
use muster_game::{JudgedSlot, Scene, Script};
use muster_types::{Slot, Time};

use crate::clock::SlotClock;
use crate::foresight::Foresight;
use crate::log::Log;
use crate::peer::{Hashes, Peer};
use crate::{Archive, Entry, Handover, Mailboxes, Membership, Message, MirrorId, Settings, order};

/// States are compared after every so many slots.
const COMPARED_EVERY: u32 = 4;
/// In a stall, provisional play stops this many slots past the window of a rollback.
const FARTHEST_AHEAD: u32 = 20;
/// The mailboxes may take this many times as much memory as the archive.
const MAILBOX_SHARE: usize = 4;

/// One server's copy of a match.
///
/// The caller feeds it with [`submit`](Self::submit) and [`receive`](Self::receive). At
/// [`next_deadline`](Self::next_deadline) and after each batch it calls
/// [`close_slots`](Self::close_slots), drains [`confirm`](Self::confirm), and sends the
/// [`batches`](Self::batches) if a slot has ended. Entries are kept until every mirror has confirmed
/// them, so the caller bounds memory by giving up on a match that stalls.
pub struct Mirror {
    me: MirrorId,
    settings: Settings,
    script: Script,
    clock: SlotClock,
    /// This is the last slot whose end has been dealt with.
    ended: Slot,
    membership: Membership,
    /// The removed mirrors' logs are sealed up to this epoch.
    settled: u32,
    /// The next slot waits for this many mirrors' watermarks.
    admitted: u16,
    /// This mirror has asked to admit at most this many.
    proposed: u16,
    /// These are indexed by mirror, this one included.
    logs: Vec<Log>,
    /// What is forgotten of the logs is for no later slot than this.
    forgotten: Slot,
    peers: BTreeMap<MirrorId, Peer>,
    /// This is the state after the confirmed slots. Only a founder has one before a peer hands it over.
    scene: Option<Scene>,
    archive: Archive,
    mailboxes: Mailboxes,
    /// The last confirmed slot has taken these messages.
    delivered: Vec<Message>,
    foresight: Foresight,
    hashes: Hashes,
    /// A finished scene cannot be handed over, so a late newcomer gets this one, from a slot before.
    before_the_end: Option<Box<Handover>>,
    /// This mirror takes this peer's state when its own has been outvoted.
    healer: Option<MirrorId>,
    reach: Duration,
    /// At this time it last came out of a stall in which it may have been removed.
    woke: Option<Time>,
}

impl Mirror {
    /// Starts mirror `me`, which must be in the membership.
    pub fn new(
        now: Time,
        me: MirrorId,
        membership: Membership,
        settings: Settings,
        script: Script,
    ) -> Self {
        let mut mirror = Self {
            me,
            settings,
            scene: (me.0 < settings.founders).then(|| script.start()),
            script,
            clock: SlotClock::new(now, settings.slot, settings.seed),
            ended: Slot(0),
            membership: Membership { removed: Vec::new() },
            settled: 0,
            admitted: settings.founders,
            proposed: settings.founders,
            logs: Vec::new(),
            forgotten: Slot(0),
            peers: BTreeMap::new(),
            archive: Archive::default(),
            mailboxes: Mailboxes::default(),
            delivered: Vec::new(),
            foresight: Foresight::default(),
            hashes: Hashes::default(),
            before_the_end: None,
            healer: None,
            reach: Duration::ZERO,
            woke: None,
        };
        mirror.reconfigure(now, membership);
        mirror
    }

    pub fn id(&self) -> MirrorId {
        self.me
    }

    /// Returns the state after the confirmed slots, once this mirror has it.
    pub fn scene(&self) -> Option<&Scene> {
        self.scene.as_ref()
    }

    pub fn archive(&self) -> &Archive {
        &self.archive
    }

    pub fn mailboxes(&self) -> &Mailboxes {
        &self.mailboxes
    }

    /// Returns the messages that the last confirmed slot has taken.
    pub fn delivered(&self) -> &[Message] {
        &self.delivered
    }

    /// Counts the entries of all the logs that are in memory.
    pub fn entries_held(&self) -> u64 {
        self.logs.iter().map(|log| log.count() - log.forgotten()).sum()
    }

    /// Returns the match's own time.
    pub fn elapsed(&self, now: Time) -> Duration {
        self.clock.elapsed(now)
    }

    /// Returns the slot that is under way at this match time.
    pub fn slot_at(&self, elapsed: Duration) -> Slot {
        self.clock.slot_at(elapsed)
    }

    fn own_log(&self) -> &Log {
        &self.logs[self.me.index()]
    }

    /// Puts an entry into this slot or, if that is closed, into the first that is not. Gives the slot.
    ///
    /// A mirror must have the match's state before it submits anything.
    pub fn submit(&mut self, slot: Slot, entry: Entry) -> Slot {
        let slot = slot.max(self.own_log().watermark().next());
        if matches!(entry, Entry::Play(_)) {
            self.foresight.disturb(slot);
        }
        self.logs[self.me.index()].append(slot, entry);
        slot
    }

    /// Says when the slot that is under way ends.
    pub fn next_deadline(&self) -> Time {
        self.clock.end_of(self.ended.next())
    }

    /// Raises this mirror's watermark to the present, and says how many slots have ended.
    pub fn close_slots(&mut self, now: Time) -> u32 {
        let before = self.ended;
        self.ended = before.max(self.clock.last_ended(now));
        let closed = Slot(self.ended.0.saturating_sub(self.settings.trailing_slots));
        self.logs[self.me.index()].close_through(closed);
        self.ended.0 - before.0
    }

    /// Runs the next slot, if every mirror's watermark has passed it and the match is not over.
    pub fn confirm(&mut self, now: Time) -> Option<Arc<JudgedSlot>> {
        if self.may_have_been_removed() {
            return None;
        }
        let number = self.scene.as_ref().filter(|scene| scene.verdict().is_none())?.slot().next();
        let logs = &self.logs[..self.admitted.into()];
        if logs.iter().any(|log| log.watermark() < number) {
            return None;
        }
        self.before_the_end = self.handover_for_newcomers();
        let scene = self.scene.as_mut()?;
        let slot = Arc::new(scene.step(order::events_of(logs, self.settings.seed, number)));
        self.delivered.clear();
        for entry in logs.iter().flat_map(|log| log.in_slot(number)) {
            match entry {
                Entry::Play(_) => {}
                Entry::Checkpoint(checkpoint) => self.archive.offer(checkpoint, &self.settings),
                Entry::Message(message) => {
                    let bound = MAILBOX_SHARE * self.settings.archive_bytes;
                    self.delivered.extend(self.mailboxes.take(message, scene, bound));
                }
                // The end must not wait for a mirror that no state was kept for.
                Entry::Admit(_) if scene.verdict().is_some() => {}
                Entry::Admit(count) => self.admitted = self.admitted.max(*count),
            }
        }
        self.archive.push(slot.clone(), &self.settings, scene);
        if number.0.is_multiple_of(COMPARED_EVERY) {
            self.hashes.push(number, slot.hash);
        }
        self.know_of(now, self.admitted.into());
        self.forget(number);
        Some(slot)
    }

    /// Keeps what a peer may yet need from here, should the entries' author be removed.
    fn forget(&mut self, confirmed: Slot) {
        let theirs = self.peers.values().map(|peer| peer.progress.confirmed.unwrap_or_default());
        let needless = theirs.fold(confirmed, Slot::min);
        self.logs.iter_mut().for_each(|log| log.forget_through(needless));
        self.forgotten = self.forgotten.max(needless);
    }

    /// Runs provisional play up to the present, going back if an event has come for a slot that it
    /// had run. Gives the first of the [`provisional`](Self::provisional) slots that is new or changed.
    pub fn foresee(&mut self) -> Option<Slot> {
        let scene = self.scene.as_ref().filter(|scene| scene.verdict().is_none())?;
        let farthest = scene.slot().0.saturating_add(self.settings.trailing_slots + FARTHEST_AHEAD);
        let events_of = |slot| order::events_of(&self.logs, self.settings.seed, slot);
        self.foresight.advance((&self.script, scene), self.ended.min(Slot(farthest)), events_of)
    }

    /// Returns the slots after the confirmed ones, as [`foresee`](Self::foresee) last ran them.
    pub fn provisional(&self) -> impl Iterator<Item = &Arc<JudgedSlot>> {
        let confirmed = self.scene.as_ref().map(Scene::slot);
        self.foresight.slots().filter(move |slot| Some(slot.slot) > confirmed)
    }

    /// Returns the state after the provisional slots.
    pub fn provisional_scene(&self) -> Option<&Scene> {
        self.foresight.scene()
    }

    /// Counts how often provisional play has gone back.
    pub fn rollbacks(&self) -> u64 {
        self.foresight.rollbacks
    }
}
