//! A team as it stood before a match, and what the result does to each of its players.

use crate::evidence::Evidence;
use crate::game::{Game, Participant, RatingModel, Stake, TeamResult};
use crate::ladder::Standing;
use crate::odds::Strength;
use crate::skill::Skill;

/// This variance is added before each match: skill changes, so a rating must never freeze.
const DRIFT: f64 = 10.0 * 10.0;
const ELO_STAKE: f64 = 32.0;

pub(crate) struct Lineup<'a> {
    pub(crate) team: &'a TeamResult<'a>,
    pub(crate) members: Vec<Member<'a>>,
    pub(crate) strength: Strength,
}

pub(crate) struct Member<'a> {
    pub(crate) player: &'a Participant<'a>,
    pub(crate) evidence: Evidence,
    pub(crate) skill: Skill,
    edge: f64,
}

impl<'a> Member<'a> {
    pub(crate) fn new(
        player: &'a Participant<'a>,
        mut evidence: Evidence,
        edge: f64,
        model: RatingModel,
    ) -> Self {
        if model == RatingModel::WengLin {
            evidence.by_wins = evidence.by_wins.drifted(DRIFT);
        }
        Self { player, skill: evidence.skill(), evidence, edge }
    }
}

impl<'a> Lineup<'a> {
    pub(crate) fn new(team: &'a TeamResult<'a>, members: Vec<Member<'a>>) -> Self {
        let strength = strength(team, &members, |member| member.skill);
        Self { team, members, strength }
    }

    pub(crate) fn strength_if(&self, skill: impl Fn(&Member<'_>) -> Skill) -> Strength {
        strength(self.team, &self.members, skill)
    }

    pub(crate) fn chance_against(&self, other: &Self, model: RatingModel) -> f64 {
        match model {
            RatingModel::WengLin => self.strength.against(other.strength).chance(),
            RatingModel::Elo => self.strength.elo_chance_against(other.strength),
        }
    }

    pub(crate) fn mean(&self, of: impl Fn(&Participant<'_>) -> f64) -> f64 {
        self.team.players.iter().map(|player| player.share * of(player)).sum::<f64>()
            / self.strength.players
    }

    /// Gives the share of its opponents that the team has beaten.
    pub(crate) fn result_among(&self, opponents: &[&Self]) -> f64 {
        mean(opponents, |other| self.team.result_against(other.team))
    }

    fn result_for(&self, member: &Member<'_>, other: &Self) -> f64 {
        if member.player.stake == Stake::Forfeit {
            0.0
        } else {
            self.team.result_against(other.team)
        }
    }

    /// Gives what a player's wins say after this one. Their own scores are left out of their team's
    /// chance, or a win that those had foreseen would teach nothing.
    ///
    /// The changes against all opponents are averaged, so a free-for-all of 100 weighs as much as a duel.
    pub(crate) fn wins_after(
        &self,
        member: &Member<'_>,
        opponents: &[&Self],
        model: RatingModel,
    ) -> Skill {
        let (before, share) = (member.evidence.by_wins, member.player.share);
        let team = self.strength.replacing(share, member.skill, before);
        let change = mean(opponents, |other| {
            let won = self.result_for(member, other);
            match model {
                RatingModel::Elo => ELO_STAKE * (won - team.elo_chance_against(other.strength)),
                RatingModel::WengLin => {
                    let odds = team.against(other.strength);
                    before.variance() / odds.spread * (won - odds.chance())
                }
            }
        });
        let learnt = mean(opponents, |other| {
            let odds = team.against(other.strength);
            let (chance, damping) = (odds.chance(), team.variance.sqrt() / odds.spread);
            before.variance() * (share / odds.spread).powi(2) * damping * chance * (1.0 - chance)
        });
        let kept = if model == RatingModel::Elo { 1.0 } else { 1.0 - learnt };
        Skill::new(before.points() + member.weigh(share * change), before.variance() * kept)
    }

    pub(crate) fn standing_after(
        &self,
        member: &Member<'_>,
        opponents: &[&Self],
        game: &Game<'_>,
    ) -> Standing {
        let (before, share) =
            (member.player.rating.standing_in(game.moment.season), member.player.share);
        let claimed = Skill::new(before.level(game.initial_rating), 0.0);
        let team = self.strength.replacing(share, member.skill, claimed);
        let change = mean(opponents, |other| {
            let odds = team.against(other.strength);
            share
                * before.stake(odds.spread.recip())
                * (self.result_for(member, other) - odds.chance())
        });
        let change = if member.player.stake == Stake::Spared {
            change.max(0.0)
        } else {
            member.weigh(change)
        };
        before.after(change, mean(opponents, |other| self.result_for(member, other)), game.ladder)
    }
}

impl Member<'_> {
    fn weigh(&self, change: f64) -> f64 {
        if self.player.stake == Stake::Doubled { change.min(2.0 * change) } else { change }
    }
}

fn strength(
    team: &TeamResult<'_>,
    members: &[Member<'_>],
    skill: impl Fn(&Member<'_>) -> Skill,
) -> Strength {
    Strength::of(
        team.size,
        members.iter().map(|member| (member.player.share, skill(member), member.edge)),
    )
}

fn mean(opponents: &[&Lineup<'_>], of: impl Fn(&Lineup<'_>) -> f64) -> f64 {
    opponents.iter().map(|other| of(other)).sum::<f64>() / opponents.len() as f64
}
