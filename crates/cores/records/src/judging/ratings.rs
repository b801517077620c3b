//! What a result does to each player's rating.

use std::collections::BTreeMap;

use muster_game::Verdict;
use muster_model::Outcome;
use muster_rating::{Game, ModeModel, Participant, PoolRating, Stake, TeamResult};

use super::scoresheet::{Conduct, Entry, Scoresheet};

impl Scoresheet {
    /// Gives each seat's new rating from its present one, unless the match does not count for it. The
    /// `game` says when and under which ladder, and has no teams yet.
    pub fn rate(
        &self,
        verdict: &Verdict,
        ratings: &[&PoolRating],
        game: Game<'_>,
        model: &mut ModeModel,
    ) -> Vec<Option<PoolRating>> {
        let outcomes = self.outcomes(verdict);
        let mut rated = vec![None; self.seats.len()];
        if !outcomes.iter().any(|outcome| outcome.counts()) {
            return rated;
        }
        let mut party_sizes = BTreeMap::new();
        self.seats.iter().for_each(|entry| *party_sizes.entry(entry.party).or_insert(0) += 1);
        let has_relief = self
            .seats
            .iter()
            .any(|entry| entry.is_disbelieved || entry.was_brief || entry.is_substitute);
        let participant = |&seat: &usize| {
            let entry = &self.seats[seat];
            let stake = match outcomes[seat] {
                Outcome::Left => Stake::Forfeit,
                Outcome::Absent | Outcome::Void => Stake::Spared,
                // A loss that was disputed in bad faith is rated late, when the rating has settled and
                // moves less, so counting it once would leave the cheat ahead.
                _ if entry.is_disbelieved => Stake::Doubled,
                _ if has_relief && self.is_spared(entry) => Stake::Spared,
                _ => Stake::Usual,
            };
            // A substitute who walks out has lost a whole match.
            let missed = if stake == Stake::Forfeit { 0 } else { entry.missed.min(99) };
            Participant {
                rating: ratings[seat],
                share: 1.0 - f64::from(missed) / 100.0,
                party_size: party_sizes[&entry.party],
                role: &entry.role,
                score: entry.score.filter(|_| outcomes[seat].counts()),
                stake,
            }
        };
        let lineups = self.lineups();
        let team_result = |(team, lineup): (usize, &Vec<usize>)| TeamResult {
            rank: verdict.ranks.get(team).copied().unwrap_or_default(),
            size: self.team_sizes[team],
            players: lineup.iter().map(participant).collect(),
        };
        let teams = lineups.iter().enumerate().map(team_result).collect();
        let after = model.rate(&Game { teams, ..game }).into_iter().flatten();
        for (&seat, after) in lineups.iter().flatten().zip(after) {
            rated[seat] = outcomes[seat].counts().then_some(after);
        }
        rated
    }

    /// Returns each team's seats as it was matched, and its substitutes who played. So a missing player
    /// makes a loss against their team cost no more than it would have.
    fn lineups(&self) -> Vec<Vec<usize>> {
        let mut lineups = vec![Vec::new(); self.teams()];
        for (seat, entry) in self.seats.iter().enumerate() {
            if !entry.is_substitute || entry.conduct != Conduct::Absent {
                lineups[entry.team.index()].push(seat);
            }
        }
        for lineup in &mut lineups {
            if lineup.iter().all(|&seat| self.seats[seat].conduct == Conduct::Absent) {
                lineup.clear();
            }
        }
        lineups
    }

    /// Says whether a player loses nothing: their team was a player short for most of the match, or they
    /// were believed in a dispute. A party gets no relief from what one of its own did.
    fn is_spared(&self, entry: &Entry) -> bool {
        let was_missed = |other: &Entry| other.was_brief && !other.is_substitute;
        let is_to_blame = |other: &Entry| {
            other.is_disbelieved || was_missed(other) && other.conduct != Conduct::Absent
        };
        let has_cause =
            |other: &Entry| other.is_disbelieved || was_missed(other) && other.team == entry.team;
        let mut party = self.seats.iter().filter(|other| other.party == entry.party);
        !party.any(is_to_blame) && (entry.is_substitute || self.seats.iter().any(has_cause))
    }
}
