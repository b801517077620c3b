//! Batched reads of the players that requests name.
//!
//! One query is under way at a time, and the next takes all that has gathered meanwhile. It goes ahead
//! of the next commit. What it read of a player whom the leader has changed since the last is stale,
//! and is read again.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use muster_model::Refusal;
use muster_records::{Newcomer, PlayerRecord, Store, StoreResult};
use muster_types::{PlayerId, Time};
use rand::{Rng, RngExt};
use rustc_hash::FxHashMap;

use crate::backend::PlayerRef;

/// With this many players waiting to be read, requests are refused.
const MAX_WAITING: usize = 65_536;
/// They are refused too if those before them would take longer than this, at the last query's pace.
const LONGEST_BACKLOG: Duration = Duration::from_millis(500);
/// A query takes no more requests once it has this many players, so that it holds up no commit.
const PLAYERS_PER_QUERY: usize = 2048;

/// What becomes of a studio id that no player has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfNew {
    Create { is_test: bool },
    Skip,
}

/// A request for some players, and the continuation `T` that needs them.
pub(crate) struct Lookup<T> {
    pub(crate) wanted: Vec<(PlayerRef, IfNew)>,
    pub(crate) then: T,
}

/// The players whom one query reads.
pub(crate) struct Wanted {
    subjects: Vec<(String, Option<Newcomer>)>,
    ids: Vec<PlayerId>,
}

impl Wanted {
    pub(crate) fn by<T>(batch: &[Lookup<T>], rng: &mut impl Rng) -> Self {
        let mut subjects = BTreeMap::new();
        let mut ids = BTreeSet::new();
        for (player, if_new) in batch.iter().flat_map(|lookup| &lookup.wanted) {
            match player {
                PlayerRef::Id(id) => _ = ids.insert(*id),
                PlayerRef::Studio(subject) => {
                    let candidate = subjects.entry(subject.clone()).or_insert(None);
                    if let IfNew::Create { is_test } = *if_new {
                        let player = PlayerId(rng.random_range(1..=u64::MAX));
                        *candidate = Some(Newcomer { player, is_test });
                    }
                }
            }
        }
        Self { subjects: Vec::from_iter(subjects), ids: Vec::from_iter(ids) }
    }

    pub(crate) fn read(&self, store: &mut dyn Store) -> StoreResult<Found> {
        let Self { subjects, ids } = self;
        let by_subject = (subjects.iter().zip(store.studio_players(subjects)?))
            .filter_map(|((subject, _), found)| Some((PlayerRef::Studio(subject.clone()), found?)));
        let by_id = (ids.iter().zip(store.players(ids)?))
            .filter_map(|(&id, profile)| Some((PlayerRef::Id(id), (id, profile?))));
        Ok(Found(by_subject.chain(by_id).collect()))
    }
}

pub(crate) struct Found(BTreeMap<PlayerRef, (PlayerId, PlayerRecord)>);

impl Found {
    pub(crate) fn get(&self, player: &PlayerRef) -> Result<&(PlayerId, PlayerRecord), Refusal> {
        self.0.get(player).ok_or_else(|| Refusal::NotFound(format!("there is no player {player}")))
    }

    pub(crate) fn names_a_server(&self) -> bool {
        self.0.values().any(|(_, profile)| profile.server.is_some())
    }
}

pub(crate) struct Lookups<T> {
    waiting: VecDeque<Lookup<T>>,
    players_waiting: usize,
    /// The query that is under way began at this time.
    in_flight: Option<Time>,
    last_query_took: Duration,
    /// This counts the leader's changes to players.
    changes: u64,
    /// This many of them are stored, once the journal is idle.
    committed: u64,
    /// These hold the number of each player's last change, in this period and in the one before.
    changed: [FxHashMap<PlayerId, u64>; 2],
}

impl<T> Lookups<T> {
    pub(crate) fn new() -> Self {
        let changed = Default::default();
        Self {
            waiting: VecDeque::new(),
            players_waiting: 0,
            in_flight: None,
            last_query_took: Duration::ZERO,
            changes: 0,
            committed: 0,
            changed,
        }
    }

    /// Take a mark when a read is queued behind the journal, and pass it to [`Self::is_stale`].
    pub(crate) fn mark(&self) -> u64 {
        self.changes
    }

    /// Every change so far is in the commit that is about to be made, or needs none.
    pub(crate) fn note_commit(&mut self) {
        self.committed = self.changes;
    }

    pub(crate) fn is_stale(&self, player: PlayerId, mark: u64) -> bool {
        self.changed.iter().any(|period| period.get(&player).is_some_and(|&last| last > mark))
    }

    /// Makes whatever is being read of a player stale.
    pub(crate) fn invalidate(&mut self, player: PlayerId) {
        self.changes += 1;
        self.changed[0].insert(player, self.changes);
    }

    /// Starts a new period, which must be longer than any read takes.
    pub(crate) fn forget_old_changes(&mut self) {
        self.changed = [FxHashMap::default(), std::mem::take(&mut self.changed[0])];
    }

    pub(crate) fn is_full(&self) -> bool {
        let backlog = self.last_query_took * (self.players_waiting / PLAYERS_PER_QUERY) as u32;
        self.players_waiting >= MAX_WAITING || backlog > LONGEST_BACKLOG
    }

    pub(crate) fn push(&mut self, lookup: Lookup<T>) {
        self.players_waiting += lookup.wanted.len();
        self.waiting.push_back(lookup);
    }

    /// Gives the next query's requests, and its mark. The journal must be idle.
    pub(crate) fn begin_batch(&mut self, now: Time) -> Option<(Vec<Lookup<T>>, u64)> {
        if self.in_flight.is_some() || self.waiting.is_empty() {
            return None;
        }
        self.in_flight = Some(now);
        let before = self.players_waiting;
        let mut batch = Vec::new();
        while before - self.players_waiting < PLAYERS_PER_QUERY
            && let Some(lookup) = self.waiting.pop_front()
        {
            self.players_waiting -= lookup.wanted.len();
            batch.push(lookup);
        }
        Some((batch, self.committed))
    }

    pub(crate) fn end_batch(&mut self, now: Time) {
        self.last_query_took = now.since(self.in_flight.take().unwrap_or(now));
    }

    /// Returns a lookup's continuation, unless some of its players must be read again.
    pub(crate) fn finish(&mut self, lookup: Lookup<T>, mark: u64, found: &Found) -> Option<T> {
        let mut players = lookup.wanted.iter().filter_map(|(player, _)| found.0.get(player));
        if players.any(|&(player, _)| self.is_stale(player, mark)) {
            self.push(lookup);
            return None;
        }
        Some(lookup.then)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Counts the queries' worth of requests that are taken after a query of this length.
    fn taken_after(millis: i64) -> usize {
        let lookup = || Lookup {
            wanted: vec![(PlayerRef::Id(PlayerId(1)), IfNew::Skip); PLAYERS_PER_QUERY],
            then: (),
        };
        let mut lookups = Lookups::new();
        lookups.push(lookup());
        lookups.begin_batch(Time::ZERO).unwrap();
        lookups.end_batch(Time::from_millis(millis));
        std::iter::from_fn(|| (!lookups.is_full()).then(|| lookups.push(lookup()))).count()
    }

    #[test]
    fn a_player_whose_change_is_not_committed_yet_is_read_again_after_it() {
        let (player, mut lookups) = (PlayerId(1), Lookups::new());
        let found = Found([(PlayerRef::Id(player), (player, PlayerRecord::default()))].into());
        lookups.invalidate(player);
        lookups.push(Lookup { wanted: vec![(PlayerRef::Id(player), IfNew::Skip)], then: () });
        for outcome in [None, Some(())] {
            let (mut batch, mark) = lookups.begin_batch(Time::ZERO).unwrap();
            lookups.note_commit();
            lookups.end_batch(Time::ZERO);
            assert_eq!(lookups.finish(batch.remove(0), mark, &found), outcome);
        }
    }

    #[test]
    fn a_quick_store_takes_a_burst_and_a_slow_one_keeps_its_backlog_short() {
        assert_eq!([1, 200, 5000].map(taken_after), [32, 3, 1]);
    }
}
