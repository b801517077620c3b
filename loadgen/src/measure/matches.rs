//! Makes each match count once, however many players and generators see it.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use muster_client::v1;
use serde::{Deserialize, Serialize};

use super::Witness;
use crate::lock;

/// This many matches are known by their ids. Older ones are only counted.
const REMEMBERED: usize = 65_536;

/// The matches of a run.
#[derive(Default)]
pub(crate) struct Matches {
    book: Mutex<Book>,
    finished: AtomicU64,
    desyncs: Arc<AtomicU64>,
}

#[derive(Default)]
struct Book {
    known: HashMap<String, Known>,
    oldest_first: VecDeque<String>,
    forgotten: MatchCounts,
}

struct Known {
    fate: Fate,
    /// This says for each seat whether a player of this run has taken it.
    ours: Vec<bool>,
    witness: Weak<Witness>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Fate {
    mirrored: bool,
    #[serde(default)]
    across_regions: bool,
    course: Course,
}

/// If two generators disagree about a match, the greater value holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Course {
    #[default]
    Running,
    Aborted,
    Finished,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct MatchCounts {
    pub(crate) started: u64,
    pub(crate) finished: u64,
    pub(crate) mirrored: u64,
    #[serde(default)]
    pub(crate) across_regions: u64,
    pub(crate) aborted: u64,
}

impl MatchCounts {
    fn add(&mut self, other: Self) {
        self.started = self.started.saturating_add(other.started);
        self.finished = self.finished.saturating_add(other.finished);
        self.mirrored = self.mirrored.saturating_add(other.mirrored);
        self.across_regions = self.across_regions.saturating_add(other.across_regions);
        self.aborted = self.aborted.saturating_add(other.aborted);
    }
}

impl From<Fate> for MatchCounts {
    fn from(Fate { mirrored, across_regions, course }: Fate) -> Self {
        let [finished, aborted] =
            [Course::Finished, Course::Aborted].map(|ending| (ending == course).into());
        Self {
            started: 1,
            finished,
            mirrored: mirrored.into(),
            across_regions: across_regions.into(),
            aborted,
        }
    }
}

impl Matches {
    /// Notes that a player is in a match, and gives the witness that they share with the others.
    pub(crate) fn join(&self, found: &v1::Match, player_id: &str) -> Arc<Witness> {
        self.enter(found, player_id, true)
    }

    /// Notes that a player is in a match on a dedicated server.
    pub(crate) fn assign(&self, found: &v1::Match, player_id: &str) {
        self.enter(found, player_id, false);
    }

    fn enter(&self, found: &v1::Match, player_id: &str, has_mirrors: bool) -> Arc<Witness> {
        let Book { known, oldest_first, forgotten } = &mut *lock(&self.book);
        if known.len() >= REMEMBERED
            && let Some(oldest) = oldest_first.pop_front().and_then(|id| known.remove(&id))
        {
            forgotten.add(oldest.fate.into());
        }
        let known = known.entry(found.id.clone()).or_insert_with(|| {
            oldest_first.push_back(found.id.clone());
            let mirrored =
                has_mirrors && found.seats.iter().any(|seat| seat.server != found.seats[0].server);
            let across_regions =
                found.seats.iter().any(|seat| seat.region != found.seats[0].region);
            Known {
                fate: Fate { mirrored, across_regions, ..Fate::default() },
                ours: Vec::new(),
                witness: Weak::new(),
            }
        });
        known.ours.resize(known.ours.len().max(found.seats.len()), false);
        for (ours, seat) in known.ours.iter_mut().zip(&found.seats) {
            *ours |= seat.player_id == player_id;
        }
        let witness = known
            .witness
            .upgrade()
            .unwrap_or_else(|| Witness::new(&found.id, &self.desyncs).into());
        known.witness = Arc::downgrade(&witness);
        witness
    }

    /// Says whether this player is the first to hear of the result.
    pub(crate) fn end(&self, result: &v1::MatchResult) -> bool {
        let known = &mut lock(&self.book).known;
        let fate = known.get_mut(&result.match_id).map(|known| &mut known.fate);
        let Some(fate) = fate.filter(|fate| fate.course == Course::Running) else { return false };
        if result.ending() == v1::Ending::Aborted {
            fate.course = Course::Aborted;
        } else {
            fate.course = Course::Finished;
            self.finished.fetch_add(1, Ordering::Relaxed);
        }
        true
    }

    pub(super) fn finished(&self) -> u64 {
        self.finished.load(Ordering::Relaxed)
    }

    pub(crate) fn log(&self) -> MatchLog {
        let book = lock(&self.book);
        let desyncs = self.desyncs.load(Ordering::Relaxed);
        let mut log = MatchLog { own: book.forgotten, shared: BTreeMap::new(), desyncs };
        for (id, known) in &book.known {
            if known.ours.contains(&false) {
                log.shared.insert(id.clone(), known.fate);
            } else {
                log.own.add(known.fate.into());
            }
        }
        log
    }
}

/// The matches of a report.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct MatchLog {
    own: MatchCounts,
    /// These had other players in them, so another generator may report them too.
    shared: BTreeMap<String, Fate>,
    pub(crate) desyncs: u64,
}

impl MatchLog {
    pub(crate) fn merge(&mut self, other: Self) {
        self.own.add(other.own);
        self.desyncs = self.desyncs.saturating_add(other.desyncs);
        for (id, theirs) in other.shared {
            let fate = self.shared.entry(id).or_default();
            fate.mirrored |= theirs.mirrored;
            fate.across_regions |= theirs.across_regions;
            fate.course = fate.course.max(theirs.course);
        }
    }

    pub(crate) fn counts(&self) -> MatchCounts {
        let mut counts = self.own;
        self.shared.values().for_each(|&fate| counts.add(fate.into()));
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays a match of `roster` with the `ours` among them, and gives who heard of its end first.
    fn play(matches: &Matches, id: &str, roster: [&str; 2], ours: &[&str]) -> Vec<bool> {
        let seat = |player: &str| v1::Seat { player_id: player.into(), ..Default::default() };
        let found =
            v1::Match { id: id.into(), seats: roster.map(seat).into(), ..Default::default() };
        let result = v1::MatchResult { match_id: id.into(), ..Default::default() };
        ours.iter().for_each(|player| drop(matches.join(&found, player)));
        ours.iter().map(|_| matches.end(&result)).collect()
    }

    #[test]
    fn a_match_counts_once_within_a_generator_and_across_them() {
        let (here, there) = (Matches::default(), Matches::default());
        assert_eq!(play(&here, "own", ["a", "b"], &["a", "b"]), [true, false]);
        play(&here, "shared", ["a", "x"], &["a"]);
        play(&there, "shared", ["a", "x"], &["x"]);
        let mut log = here.log();
        log.merge(there.log());
        assert_eq!(log.counts(), MatchCounts { started: 2, finished: 2, ..MatchCounts::default() });
    }
}
