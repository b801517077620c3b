//! Plays seasons of 5v5 among players whose true skill is known, matched by their ratings.

#![cfg(test)]

use muster_rating::*;
use muster_types::{ModeName, Rating, Score, Timestamp};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

const PLAYERS: usize = 600;

struct Player {
    skill: f64,
    rating: PoolRating,
}

/// A player's score follows from their number, their lead over the opponents, some noise, and their result.
type Scoring = fn(usize, f64, f64, bool) -> Option<f64>;

const NONE: Scoring = |_, _, _, _| None;
const LINEAR: Scoring =
    |_, lead, noise, has_won| Some(lead + noise + if has_won { 100.0 } else { -100.0 });

struct World {
    players: Vec<Player>,
    model: ModeModel,
    rng: ChaCha8Rng,
    scoring: Scoring,
    role_of: fn(usize) -> &'static str,
    /// In some matches the first team is a party, and this much stronger for it.
    party_edge: Option<f64>,
    /// A player is this much stronger in their first match, and by a fading share of it after that.
    novice_edge: f64,
}

impl World {
    fn new(scoring: Scoring) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let player = |_| Player {
            skill: 1500.0 + 300.0 * rng.sample::<f64, _>(StandardNormal),
            rating: PoolRating::default(),
        };
        let players = (0..PLAYERS).map(player).collect();
        Self {
            players,
            model: ModeModel::default(),
            rng,
            scoring,
            role_of: |_| "",
            party_edge: None,
            novice_edge: 0.0,
        }
    }

    /// Gives the mean true gap between the teams in the last third of the rounds.
    fn play(&mut self, rounds: usize) -> f64 {
        let mut gaps = Vec::new();
        for _ in 0..rounds {
            let mut order = Vec::from_iter(0..PLAYERS);
            order.shuffle(&mut self.rng);
            order.sort_by_key(|&player| self.players[player].rating.skill.rating);
            let mut groups = Vec::from_iter(order.chunks(10));
            groups.shuffle(&mut self.rng);
            for group in groups {
                gaps.push(self.play_match(
                    [[0, 3, 4, 7, 9], [1, 2, 5, 6, 8]].map(|seats| seats.map(|seat| group[seat])),
                ));
            }
        }
        let late = &gaps[gaps.len() * 2 / 3..];
        late.iter().sum::<f64>() / late.len() as f64
    }

    fn play_match(&mut self, teams: [[usize; 5]; 2]) -> f64 {
        let party_edge = self.party_edge.filter(|_| self.rng.random());
        let strength = |own: &Player| {
            own.skill + self.novice_edge * 0.5_f64.powf(f64::from(own.rating.matches) / 5.0)
        };
        let means = teams
            .map(|team| team.iter().map(|&own| strength(&self.players[own])).sum::<f64>() / 5.0);
        let lead = means[0] + party_edge.unwrap_or(0.0) - means[1];
        let winner = usize::from(!self.rng.random_bool(1.0 / (1.0 + 10_f64.powf(-lead / 400.0))));
        let mut result = |side: usize| {
            let participant = |own: usize| {
                let noise = 600.0 * self.rng.sample::<f64, _>(StandardNormal);
                let score = (self.scoring)(
                    own,
                    self.players[own].skill - means[1 - side],
                    noise,
                    side == winner,
                );
                Participant {
                    score: score.map(|score| Score::try_from(score).unwrap()),
                    role: (self.role_of)(own),
                    party_size: if side == 0 && party_edge.is_some() { 4 } else { 1 },
                    ..Participant::new(&self.players[own].rating)
                }
            };
            TeamResult {
                rank: u32::from(side != winner),
                size: 5,
                players: teams[side].map(participant).into(),
            }
        };
        let game = Game {
            mode: &ModeName::from_static("ranked"),
            model: RatingModel::WengLin,
            moment: Moment { now: Timestamp(0), season: Season::FIRST },
            initial_rating: Rating::INITIAL,
            ladder: &Ladder::default(),
            teams: vec![result(0), result(1)],
        };
        for (side, ratings) in self.model.rate(&game).into_iter().enumerate() {
            for (own, after) in teams[side].into_iter().zip(ratings) {
                let before = self.points(own);
                self.players[own].rating = after;
                assert!(if side == winner {
                    self.points(own) > before
                } else {
                    self.points(own) <= before
                });
            }
        }
        (means[0] - means[1]).abs()
    }

    fn points(&self, player: usize) -> f64 {
        self.players[player].rating.standing_in(Season::FIRST).points.0.into()
    }

    fn weight_of(&self, role: &str) -> f64 {
        self.model.score_weights().find(|&(own, _)| own == role).unwrap().1
    }
}

#[test]
fn scores_that_follow_skill_bring_teams_closer_whatever_their_scale_or_skew() {
    let skewed: Scoring = |own, lead, noise, has_won| {
        LINEAR(own, lead, noise, has_won).map(|score| 2e4 * (score / 1000.0).exp())
    };
    let [wins_alone, linear, skewed] =
        [NONE, LINEAR, skewed].map(|scoring| World::new(scoring).play(24));
    assert!(linear < 0.6 * wins_alone, "{linear} against {wins_alone}");
    assert_eq!(linear, skewed);
}

#[test]
fn a_score_that_shows_only_habit_chance_or_the_win_gets_no_weight() {
    let useless: [Scoring; 3] = [
        |own, _, noise, has_won| LINEAR(own, (own % 7) as f64 * 200.0, noise, has_won),
        |_, _, _, has_won| Some(u8::from(has_won).into()),
        |_, _, _, _| Some(7.0),
    ];
    for scoring in useless {
        let mut world = World::new(scoring);
        world.play(15);
        assert_eq!(world.weight_of(""), 0.0);
    }
}

#[test]
fn each_role_has_its_own_scale_and_weight() {
    let mut world = World::new(|own, lead, noise, _| {
        Some(if own % 3 == 0 { 1e6 + noise } else { lead + noise })
    });
    world.role_of = |own| if own % 3 == 0 { "healer" } else { "striker" };
    world.play(24);
    assert!(world.weight_of("healer") == 0.0 && world.weight_of("striker") > 0.1);
}

#[test]
fn points_settle_at_the_true_skill_and_farming_scores_gains_none() {
    let mut world = World::new(|own, lead, noise, has_won| {
        LINEAR(own, lead + if own % 10 == 0 { 600.0 } else { 0.0 }, noise, has_won)
    });
    // A win in a team of five says little of one player, so points take hundreds of matches to settle.
    world.play(300);
    let mean_excess = |chosen: &dyn Fn(usize) -> bool, shown: &dyn Fn(usize) -> f64| {
        let all = Vec::from_iter(
            (0..PLAYERS)
                .filter(|&own| chosen(own))
                .map(|own| shown(own) - world.players[own].skill),
        );
        all.iter().sum::<f64>() / all.len() as f64
    };
    let gain = |shown: &dyn Fn(usize) -> f64| {
        mean_excess(&|own| own % 10 == 0, shown) - mean_excess(&|own| own % 10 != 0, shown)
    };
    let (in_rating, in_points) = (
        gain(&|own| world.players[own].rating.skill.rating.points()),
        gain(&|own| world.points(own)),
    );
    assert!(
        in_rating > 150.0 && in_points.abs() < 60.0,
        "farmers gain {in_rating} in rating, and {in_points} in points"
    );
    for is_chosen in [(|skill| skill > 1800.0) as fn(f64) -> bool, |skill| skill < 1200.0] {
        let excess =
            mean_excess(&|own| is_chosen(world.players[own].skill), &|own| world.points(own));
        assert!(excess.abs() < 120.0, "{excess}");
    }
}

#[test]
fn a_partys_advantage_and_a_newcomers_handicap_are_learnt() {
    let mut world = World { party_edge: Some(100.0), novice_edge: -200.0, ..World::new(LINEAR) };
    for _ in 0..40 {
        world.play(1);
        for _ in 0..PLAYERS / 10 {
            let skill = 1500.0 + 300.0 * world.rng.sample::<f64, _>(StandardNormal);
            world.players[world.rng.random_range(0..PLAYERS)] =
                Player { skill, rating: PoolRating::default() };
        }
    }
    let (party, novice) = (world.model.party_edge(), world.model.novice_edge());
    assert!(
        (35.0..65.0).contains(&party) && (-250.0..-40.0).contains(&novice),
        "{party}, {novice}"
    );
    let Band { matches, predicted, won } = world.model.calibration().total();
    assert!((predicted - won).abs() < 0.03 * matches, "{predicted} predicted, {won} won");
}
