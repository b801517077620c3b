//! What the players of one match compare among themselves, outside the cluster.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use muster_client::v1;
use muster_game::{Action, ConfirmedSlot, Seat, StateHash};
use muster_types::Slot;
use tokio::time::Instant;

/// How far apart two players of a match may be, in slots or inputs, and still be compared.
const MEMORY: usize = 2048;
/// So many finished matches are remembered, for a player who hears of one late.
const FINISHED_KEPT: usize = 65_536;

/// The matches of a run. It makes each count once, however many players see it.
#[derive(Default)]
pub(crate) struct Witnesses(Mutex<Matches>);

#[derive(Default)]
struct Matches {
    /// A finished match keeps only its id.
    known: HashMap<String, Option<Arc<Witness>>>,
    finished: VecDeque<String>,
}

impl Witnesses {
    /// Gives the match's witness, and whether this player is the first to see the match.
    pub(crate) fn of(&self, found: &v1::Match) -> (Arc<Witness>, bool) {
        let known = &mut lock(&self.0).known;
        let first = !known.contains_key(&found.id);
        let witness = known.entry(found.id.clone()).or_insert_with(|| Some(Arc::default()));
        (witness.clone().unwrap_or_default(), first)
    }

    /// Says whether this player is the first to see the match end.
    pub(crate) fn finish(&self, id: &str) -> bool {
        let Matches { known, finished } = &mut *lock(&self.0);
        let first = known.get_mut(id).and_then(Option::take).is_some();
        if first {
            finished.push_back(id.into());
        }
        if finished.len() > FINISHED_KEPT {
            finished.pop_front().map(|oldest| known.remove(&oldest));
        }
        first
    }
}

#[derive(Default)]
pub(crate) struct Witness {
    /// When each seat's inputs were due, by sequence number.
    due: Mutex<BTreeMap<Seat, BTreeMap<u32, Instant>>>,
    /// The first digest seen of each slot, or nothing once the slot has counted as a desync.
    digests: Mutex<BTreeMap<Slot, Option<StateHash>>>,
}

impl Witness {
    pub(crate) fn sent(&self, seat: Seat, sequence: u32, due: Instant) {
        let mut seats = lock(&self.due);
        let inputs = seats.entry(seat).or_default();
        inputs.insert(sequence, due);
        forget_oldest(inputs);
    }

    /// When the other seats' accepted inputs in this slot were due.
    pub(crate) fn peers_inputs(&self, me: Seat, slot: &ConfirmedSlot) -> Vec<Instant> {
        let seats = lock(&self.due);
        let peers = slot.events.iter().filter(|it| it.accepted && it.event.seat != me);
        let due = peers.filter_map(|it| match it.event.action {
            Action::Input { sequence, .. } => seats.get(&it.event.seat)?.get(&sequence).copied(),
            _ => None,
        });
        due.collect()
    }

    /// Takes a slot, and the hash that one client's own copy of the game had after it. Says whether
    /// that shows a desync which was not known.
    pub(crate) fn is_new_desync(&self, slot: &ConfirmedSlot, own: StateHash) -> bool {
        let digest = slot.events.iter().fold(own, |digest, it| {
            let sequence =
                if let Action::Input { sequence, .. } = it.event.action { sequence } else { 0 };
            digest
                .with(&it.event.seat.0.to_le_bytes())
                .with(&sequence.to_le_bytes())
                .with(&[it.accepted.into()])
        });
        let mut digests = lock(&self.digests);
        forget_oldest(&mut digests);
        let first = digests.entry(slot.slot).or_insert(Some(digest));
        first.take_if(|first| *first != digest || own != slot.hash).is_some()
    }
}

fn forget_oldest<K: Ord, V>(map: &mut BTreeMap<K, V>) {
    if map.len() > MEMORY {
        map.pop_first();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use muster_game::{Event, Judged, Phase};

    use super::*;

    fn slot(number: u32, hash: u64, seats: &[u16]) -> ConfirmedSlot {
        let loaded = |&seat| Judged {
            event: Event { seat: Seat(seat), action: Action::Loaded },
            accepted: true,
        };
        let events = seats.iter().map(loaded).collect();
        ConfirmedSlot { slot: Slot(number), phase: Phase::Playing, events, hash: StateHash(hash) }
    }

    #[test]
    fn each_kind_of_disagreement_counts_once_for_its_slot() {
        let witness = Witness::default();
        for (seen, own, is_new) in [
            (slot(1, 7, &[0, 1]), 7, false),
            (slot(1, 7, &[0, 1]), 7, false),
            // Another order of events.
            (slot(1, 7, &[1, 0]), 7, true),
            (slot(1, 7, &[1, 0]), 7, false),
            // Another mirror's state.
            (slot(2, 7, &[]), 7, false),
            (slot(2, 8, &[]), 8, true),
            // A client that differs from its own server.
            (slot(3, 7, &[]), 9, true),
        ] {
            assert_eq!(witness.is_new_desync(&seen, StateHash(own)), is_new, "{seen:?}");
        }
    }

    #[test]
    fn a_match_starts_and_finishes_once() {
        let (witnesses, found) =
            (Witnesses::default(), v1::Match { id: "a".into(), ..Default::default() });
        assert_eq!([witnesses.of(&found).1, witnesses.of(&found).1], [true, false]);
        assert_eq!(
            [witnesses.finish("a"), witnesses.finish("a"), witnesses.of(&found).1],
            [true, false, false]
        );
    }
}
