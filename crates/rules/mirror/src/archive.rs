use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use bytes::Bytes;
use muster_game::{JudgedSlot, Scene, Seat, StateHash};
use muster_types::Slot;

use crate::{Settings, log};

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
    /// This is the slot before the first that is kept.
    forgotten: Slot,
    slots: VecDeque<Arc<JudgedSlot>>,
    bytes: usize,
    /// Each seat keeps its newest. No player's can replace another's, since servers cannot check them.
    checkpoints: BTreeMap<Seat, Checkpoint>,
    /// Every team of an opaque game has a checkpoint of this slot or a later one.
    covered: Slot,
    /// This counts each seat's bytes of the events that are kept from after that slot.
    needed: BTreeMap<Seat, usize>,
}

impl Archive {
    /// `slots` must end with `last`, if there are any.
    pub(crate) fn new(
        last: Slot,
        slots: Vec<Arc<JudgedSlot>>,
        checkpoints: Vec<Checkpoint>,
    ) -> Self {
        let forgotten = Slot(last.0.saturating_sub(slots.len() as u32));
        let checkpoints = checkpoints.into_iter().map(|held| (held.seat, held)).collect();
        let mut archive = Self { forgotten, covered: forgotten, checkpoints, ..Self::default() };
        slots.into_iter().for_each(|slot| archive.append(slot));
        archive
    }

    pub fn checkpoints(&self) -> impl Iterator<Item = &Checkpoint> {
        self.checkpoints.values()
    }

    pub fn checkpoint_of(&self, seat: Seat) -> Option<&Checkpoint> {
        self.checkpoints.get(&seat)
    }

    /// Returns what a seat's player should rebuild the game from. `None` means the match's start.
    ///
    /// Of the states whose following slots are all kept, it is the one that they can trust most:
    /// their own, a teammate's, the start, and only then an opponent's.
    pub fn checkpoint_for(&self, seat: Seat, scene: &Scene) -> Option<&Checkpoint> {
        let team_of = |seat| scene.player(seat).map(|player| player.team);
        let is_friendly = |held: &Checkpoint| team_of(held.seat) == team_of(seat);
        let best = self.checkpoints().max_by_key(|held| {
            (held.slot >= self.forgotten, held.seat == seat, is_friendly(held), held.slot)
        });
        best.filter(|held| is_friendly(held) || self.forgotten > Slot(0))
    }

    /// Returns all the slots after this one, if they are still kept.
    pub fn after(&self, slot: Slot) -> Option<Vec<Arc<JudgedSlot>>> {
        let seen = slot.0.checked_sub(self.forgotten.0)?;
        Some(self.slots.iter().skip(seen as usize).cloned().collect())
    }

    pub fn all(&self) -> Vec<Arc<JudgedSlot>> {
        self.slots.iter().cloned().collect()
    }

    pub fn hash_at(&self, slot: Slot) -> Option<StateHash> {
        self.get(slot).map(|slot| slot.hash)
    }

    /// Estimates how much memory the slots take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Counts those bytes that are a seat's events which some team would need to rebuild the game.
    pub(crate) fn needed_of(&self, seat: Seat) -> usize {
        self.needed.get(&seat).copied().unwrap_or_default()
    }

    /// Past the bound, the oldest checkpoints go.
    pub(crate) fn offer(&mut self, checkpoint: &Checkpoint, settings: &Settings) {
        if self.checkpoint_of(checkpoint.seat).is_some_and(|held| held.slot >= checkpoint.slot) {
            return;
        }
        self.checkpoints.insert(checkpoint.seat, checkpoint.clone());
        while self.checkpoints.len() > 1
            && self.checkpoints().map(|held| held.state.len()).sum::<usize>()
                > settings.archive_bytes
            && let Some(oldest) = self.checkpoints().min_by_key(|held| held.slot)
        {
            self.checkpoints.remove(&oldest.seat.clone());
        }
    }

    pub(crate) fn push(&mut self, slot: Arc<JudgedSlot>, settings: &Settings, scene: &Scene) {
        let mut stale = Slot(slot.slot.0.saturating_sub(settings.archive_slots));
        self.append(slot);
        if scene.is_opaque() {
            self.cover(self.oldest_of_the_teams(scene));
            stale = self.checkpoints().map(|held| held.slot).fold(stale, Slot::min);
            stale = stale.min(self.covered);
        }
        while let Some(oldest) = self.slots.front().cloned()
            && (oldest.slot <= stale || self.bytes > settings.archive_bytes)
        {
            self.cover(oldest.slot);
            self.slots.pop_front();
            self.forgotten = oldest.slot;
            self.bytes -= size_of_slot(&oldest);
        }
    }

    fn get(&self, slot: Slot) -> Option<&Arc<JudgedSlot>> {
        self.slots.get(slot.0.checked_sub(self.forgotten.next().0)? as usize)
    }

    fn append(&mut self, slot: Arc<JudgedSlot>) {
        self.bytes += size_of_slot(&slot);
        for judged in &slot.events {
            *self.needed.entry(judged.event.seat).or_default() += log::size(&judged.event);
        }
        self.slots.push_back(slot);
    }

    /// Counts the slots up to this one as needed no longer.
    fn cover(&mut self, last: Slot) {
        while self.covered < last
            && let Some(slot) = self.get(self.covered.next()).cloned()
        {
            self.covered = slot.slot;
            for judged in &slot.events {
                *self.needed.entry(judged.event.seat).or_default() -= log::size(&judged.event);
            }
        }
    }

    /// Returns the oldest of the teams' newest checkpoints. A team that has none needs the start.
    fn oldest_of_the_teams(&self, scene: &Scene) -> Slot {
        let players = Seat::all().zip(&scene.attendance().players);
        let mut newest = BTreeMap::new();
        for (seat, player) in players.filter(|(_, player)| !player.presence.is_gone()) {
            let own = self.checkpoint_of(seat).map(|held| held.slot).unwrap_or_default();
            let of_team = newest.entry(player.team).or_insert(own);
            *of_team = own.max(*of_team);
        }
        newest.into_values().min().unwrap_or_default()
    }
}

/// Estimates how much memory a slot takes.
pub fn size_of_slot(slot: &JudgedSlot) -> usize {
    let events = slot.events.iter().map(|judged| log::size(&judged.event));
    size_of::<JudgedSlot>() + events.sum::<usize>()
}
