//! Who last met whom in a duel, so that they need not meet again at once.

use muster_types::PlayerId;
use rustc_hash::FxHashMap;

/// A generation holds this many players.
const GENERATION: usize = 50_000;

#[derive(Debug, Default)]
pub(crate) struct Rivals {
    newer: FxHashMap<PlayerId, PlayerId>,
    older: FxHashMap<PlayerId, PlayerId>,
}

impl Rivals {
    pub(crate) fn note(&mut self, [one, other]: [PlayerId; 2]) {
        if self.newer.len() >= GENERATION {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.extend([(one, other), (other, one)]);
    }

    /// Says whether either one's last opponent was the other.
    pub(crate) fn have_just_met(&self, one: PlayerId, other: PlayerId) -> bool {
        let last = |player| self.newer.get(&player).or_else(|| self.older.get(&player)).copied();
        last(one) == Some(other) || last(other) == Some(one)
    }
}
