//! What a mode has learnt from its own results, and the rating of one match by it.

use std::collections::{BTreeMap, BTreeSet};

use muster_types::ModeName;
use serde::{Deserialize, Serialize};

use crate::calibration::Calibration;
use crate::edge::Edge;
use crate::evidence::{Evidence, Weight};
use crate::game::{Game, Participant, RatingModel, Stake};
use crate::lineup::{Lineup, Member};
use crate::player::{PoolRating, Progress};
use crate::scores::RoleScores;

/// A mode has at most 8 roles, and may have had others.
const MAX_ROLES: usize = 32;
/// The calibration follows about the last 10,000 matches.
const MEMORY: f64 = 0.9999;
/// A score counts only for a player who was there for this much of the match.
const WHOLE_ENOUGH: f64 = 0.9;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModeModel {
    /// A mode without roles has one, with no name.
    roles: BTreeMap<String, RoleScores>,
    /// Each doubling of their party makes a player this much stronger.
    party: Edge,
    /// A new player is this much stronger than their rating.
    novice: Edge,
    calibration: Calibration,
}

/// A player's score, against those of the others in the match.
#[derive(Clone, Copy)]
struct Margin {
    deviations: f64,
    /// This is the others' mean rating.
    level: f64,
}

impl ModeModel {
    pub fn calibration(&self) -> &Calibration {
        &self.calibration
    }

    /// Yields each role, with the share of a new player's variance that one score in it takes away.
    pub fn score_weights(&self) -> impl Iterator<Item = (&str, f64)> {
        self.roles.iter().map(|(role, scores)| (role.as_str(), scores.worth()))
    }

    pub fn party_edge(&self) -> f64 {
        self.party.points
    }

    pub fn novice_edge(&self) -> f64 {
        self.novice.points
    }

    /// Gives the points by which a player is expected to play above their rating.
    pub fn edge(&self, rating: &PoolRating, party_size: usize) -> f64 {
        self.party.points * doublings(party_size) + self.novice.points * rating.novelty()
    }

    /// Gives each pair of a match's teams, with the chance that the first beats the second.
    pub fn chances(&self, game: &Game<'_>) -> Vec<(usize, usize, f64)> {
        let lineups = self.lineups(game);
        let pairs = (0..lineups.len()).flat_map(|other| (0..other).map(move |one| (one, other)));
        pairs
            .map(|(one, other)| {
                (one, other, lineups[one].chance_against(&lineups[other], game.model))
            })
            .collect()
    }

    /// Learns from a match, and gives everyone's rating after it, in the order given. One that has
    /// fewer than two teams with players rates nobody.
    pub fn rate(&mut self, game: &Game<'_>) -> Vec<Vec<PoolRating>> {
        let all = self.lineups(game);
        let manned = Vec::from_iter(all.iter().filter(|lineup| !lineup.members.is_empty()));
        if manned.len() < 2 {
            return vec![Vec::new(); all.len()];
        }
        // The teams are in no order of strength, so neighbours are a fair sample of all pairs.
        for pair in manned.chunks_exact(2) {
            self.learn(game, pair[0], pair[1]);
        }
        let mut margins = self.margins(game, &manned).into_iter();
        let rate_team = |lineup: &Lineup<'_>| {
            let opponents = opponents_of(lineup, &manned);
            let rate = |(member, margin): (&Member<'_>, Option<Margin>)| {
                let mut evidence = member.evidence.clone();
                evidence.by_wins = lineup.wins_after(member, &opponents, game.model);
                if let Some(Margin { deviations, level }) = margin {
                    evidence.add_score(game.mode, member.player.role, deviations, level);
                }
                let mut after = self.conclude(game, member.player, evidence);
                after.progress.standing = Some(lineup.standing_after(member, &opponents, game));
                after
            };
            lineup.members.iter().zip(margins.by_ref()).map(rate).collect()
        };
        all.iter().map(rate_team).collect()
    }

    fn weight(&self, role: &str) -> Weight {
        self.roles.get(role).map(|scores| scores.weight).unwrap_or_default()
    }

    fn lineups<'a>(&self, game: &'a Game<'a>) -> Vec<Lineup<'a>> {
        let member = |player: &'a Participant<'a>| {
            let mut evidence = player.rating.evidence_at(game.moment);
            let edge = match game.model {
                RatingModel::WengLin => {
                    evidence.reweigh(game.mode, |role| self.weight(role));
                    self.edge(player.rating, player.party_size)
                }
                RatingModel::Elo => {
                    evidence = Evidence::of_wins(player.rating.skill);
                    0.0
                }
            };
            Member::new(player, evidence, edge, game.model)
        };
        game.teams
            .iter()
            .map(|team| Lineup::new(team, team.players.iter().map(member).collect()))
            .collect()
    }

    fn conclude(
        &self,
        game: &Game<'_>,
        player: &Participant<'_>,
        mut evidence: Evidence,
    ) -> PoolRating {
        evidence.reweigh(game.mode, |role| self.weight(role));
        let before = player.rating;
        let mut skill = evidence.skill();
        if player.stake == Stake::Spared && skill.rating < before.skill.rating {
            skill = before.skill_at(game.moment);
            evidence = before.evidence_at(game.moment);
        }
        let evidence = evidence.has_scores().then(|| evidence.into());
        let progress = Progress { played_at: Some(game.moment.now), standing: None, evidence };
        PoolRating { skill, matches: before.matches.saturating_add(1), progress }
    }

    /// Holds what was known before a match against its result. One with a leaver says little of skill.
    fn learn(&mut self, game: &Game<'_>, one: &Lineup<'_>, other: &Lineup<'_>) {
        let members = || one.members.iter().chain(&other.members);
        if members().any(|member| member.player.stake != Stake::Usual) {
            return;
        }
        let (won, chance) =
            (one.team.result_against(other.team), one.chance_against(other, game.model));
        self.calibration.fade(MEMORY);
        self.calibration.record(chance, won);
        if game.model == RatingModel::Elo {
            return;
        }
        let slope = one.strength.against(other.strength).slope();
        let lead = |of: fn(&Participant<'_>) -> f64| slope * (one.mean(of) - other.mean(of));
        self.party.learn(lead(|player| doublings(player.party_size)), chance, won);
        self.novice.learn(lead(|player| player.rating.novelty()), chance, won);
        if !members().any(|member| member.evidence.has_scores()) {
            return;
        }
        for (tried, scores) in &mut self.roles {
            scores.learn(|weight| {
                let other_weight = |mode: &ModeName, role: &str| {
                    (mode == game.mode && role == tried).then_some(weight)
                };
                let strength = |lineup: &Lineup<'_>| {
                    lineup.strength_if(|member| member.evidence.skill_if(other_weight))
                };
                strength(one).against(strength(other)).log_likelihood(won)
            });
        }
    }

    /// Gives each player's margin, team by team. What lifts all of a match's scores, as its length does, drops out.
    fn margins(&mut self, game: &Game<'_>, lineups: &[&Lineup<'_>]) -> Vec<Option<Margin>> {
        let mut entries = Vec::new();
        for lineup in lineups {
            let has_won = lineup.result_among(&opponents_of(lineup, lineups)) > 0.5;
            entries.extend(lineup.members.iter().map(|member| {
                let Participant { score, share, stake, role, .. } = *member.player;
                let counts = share >= WHOLE_ENOUGH
                    && stake != Stake::Forfeit
                    && game.model == RatingModel::WengLin;
                Some((role, score.filter(|_| counts)?, has_won, member.skill.points()))
            }));
        }
        let played = BTreeSet::from_iter(entries.iter().flatten().map(|&(role, ..)| role));
        if self.roles.len() > MAX_ROLES {
            self.roles.retain(|role, _| played.contains(role.as_str()));
        }
        for &(role, score, has_won, _) in entries.iter().flatten() {
            self.roles.entry(role.into()).or_default().note(score, has_won);
        }
        let normalize = |(role, score, has_won, points): (&str, _, _, f64)| {
            (self.roles[role].normalize(score, has_won), points)
        };
        let scored = Vec::from_iter(entries.into_iter().map(|entry| entry.map(normalize)));
        let count = scored.iter().flatten().count() as f64;
        let (deviates, levels) =
            scored.iter().flatten().fold((0.0, 0.0), |sums, own| (sums.0 + own.0, sums.1 + own.1));
        let margin = |(deviate, points): (f64, f64)| Margin {
            // Taking out the mean takes some of the variance with it.
            deviations: (deviate - deviates / count) * (count / (count - 1.0)).sqrt(),
            level: (levels - points) / (count - 1.0),
        };
        scored.into_iter().map(|own| own.filter(|_| count > 1.0).map(margin)).collect()
    }
}

fn doublings(party_size: usize) -> f64 {
    (party_size.max(1) as f64).log2()
}

fn opponents_of<'a, 'b>(lineup: &Lineup<'_>, all: &[&'a Lineup<'b>]) -> Vec<&'a Lineup<'b>> {
    all.iter().copied().filter(|other| !std::ptr::eq(other.team, lineup.team)).collect()
}
