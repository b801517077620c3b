//! Checks invariants 2 and 4, as the store shows them.

use std::collections::{BTreeMap, BTreeSet};

use muster_game::Ending;
use muster_model::{CorrectionCause, MatchResult, Outcome, PlayerResult};
use muster_records::{FeedEntry, Lobby, MemoryStore, Store};
use muster_types::{MatchId, PlayerId, Rating};

#[derive(Default)]
pub(crate) struct Records {
    /// The store's feed has been checked up to this position.
    position: u64,
    pub(crate) formed: BTreeSet<MatchId>,
    pub(crate) unrated: BTreeSet<MatchId>,
    pub(crate) results: BTreeMap<MatchId, MatchResult>,
    pub(crate) corrected: BTreeSet<MatchId>,
    /// `results` has these as they stood before.
    pub(crate) voided: BTreeSet<MatchId>,
    /// A later void must refund nothing more to these seats.
    undone: BTreeSet<(MatchId, usize)>,
    /// It holds what the results so far make of each player's rating, and how many were rated.
    ratings: BTreeMap<PlayerId, (Rating, u32)>,
}

fn check_engagements(seed: u64, lobby: &Lobby) {
    let searching = lobby.tickets.iter().flat_map(|ticket| ticket.players.keys());
    let playing =
        lobby.matches.iter().flat_map(|record| &record.spec.seats).map(|seat| &seat.player);
    let mut in_rooms = BTreeSet::new();
    for member in lobby.rooms.iter().flat_map(|room| &room.members) {
        assert!(
            in_rooms.insert(member.player),
            "seed {seed}: invariant 2: {member:?} is in two rooms"
        );
    }
    let mut engaged = BTreeSet::new();
    for player in searching.chain(playing) {
        assert!(
            engaged.insert(player),
            "seed {seed}: invariant 2: player {player} is engaged twice"
        );
    }
}

impl Records {
    pub(super) fn check(&mut self, seed: u64, store: &mut MemoryStore) {
        check_engagements(seed, &store.lobby().expect("the model never fails"));
        let feed = store.feed(self.position, usize::MAX).expect("the model never fails");
        self.position = feed.last;
        for (_, entry) in feed.entries {
            match entry {
                FeedEntry::Match(formed) => {
                    let id = formed.id.parse().expect("the store wrote it");
                    self.formed.insert(id);
                    self.unrated.extend((!formed.rated).then_some(id));
                }
                FeedEntry::Result(result) => self.take_result(seed, result),
                FeedEntry::Correction(void) if void.corrected == Some(CorrectionCause::Voided) => {
                    self.take_void(seed, &void)
                }
                FeedEntry::Correction(result) => self.take_correction(seed, result),
            }
        }
        self.check_ratings(seed, store);
    }

    fn take_result(&mut self, seed: u64, result: MatchResult) {
        let id = result.id;
        self.follow_ratings(seed, &result);
        let is_first = self.results.insert(id, result).is_none();
        assert!(is_first, "seed {seed}: invariant 4: match {id} has a second result");
    }

    /// The bots never dispute, so each correction must be of an abort.
    fn take_correction(&mut self, seed: u64, correction: MatchResult) {
        let id = correction.id;
        self.follow_ratings(seed, &correction);
        let first = self.results.insert(id, correction);
        let first = first
            .filter(|first| first.verdict.ending == Ending::Aborted && !self.voided.contains(&id));
        let is_once = first.is_some() && self.corrected.insert(id);
        assert!(is_once, "seed {seed}: invariant 4: match {id} must not be corrected");
    }

    fn take_void(&mut self, seed: u64, void: &MatchResult) {
        let id = void.id;
        self.voided.insert(id);
        for (seat, (undone, done)) in
            void.players.iter().zip(&self.results[&id].players).enumerate()
        {
            let refund = undone.after.points() - undone.before.points();
            let is_undone = undone.outcome == Outcome::Void
                && done.points.is_some()
                && self.undone.insert((id, seat));
            let due = if is_undone { done.before.points() - done.after.points() } else { 0.0 };
            assert!(
                (refund - due).abs() < 1e-6,
                "seed {seed}: invariant 4: {id} refunds {refund} for {done:?}"
            );
            if is_undone {
                let (rating, matches) = self.ratings[&done.player];
                assert_eq!(
                    rating, undone.before,
                    "seed {seed}: invariant 4: the void of {id} starts from another rating"
                );
                self.ratings.insert(done.player, (undone.after, matches - 1));
            }
        }
    }

    fn follow_ratings(&mut self, seed: u64, result: &MatchResult) {
        let id = result.id;
        for rated in &result.players {
            let is_opponent =
                |other: &PlayerResult| other.team != rated.team && other.outcome != Outcome::Absent;
            let counts = rated.outcome.counts()
                && !self.unrated.contains(&id)
                && result.players.iter().any(is_opponent);
            let is_fitting = rated.points.map_or(!counts, |[before, after]| match rated.outcome {
                Outcome::Win => counts && after > before,
                Outcome::Draw => counts,
                _ => counts && after <= before,
            });
            assert!(is_fitting, "seed {seed}: invariant 4: {id} gives the wrong points: {rated:?}");
            if !counts {
                continue;
            }
            let (rating, matches) =
                self.ratings.entry(rated.player).or_insert((Rating::INITIAL, 0));
            assert_eq!(
                *rating, rated.before,
                "seed {seed}: invariant 4: {id} starts from another rating"
            );
            (*rating, *matches) = (rated.after, *matches + 1);
        }
    }

    fn check_ratings(&self, seed: u64, store: &mut MemoryStore) {
        for (&player, &expected) in &self.ratings {
            let record = store.player(player).ok().flatten().unwrap_or_default();
            let stored =
                record.ratings.values().next().map(|pool| (pool.skill.rating, pool.matches));
            assert_eq!(
                stored,
                Some(expected),
                "seed {seed}: invariant 4: {player}'s rating is not that of their results"
            );
        }
    }
}
