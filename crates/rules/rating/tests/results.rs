//! Tests how results change ratings.

#![cfg(test)]

use muster_rating::*;
use muster_types::{ModeName, Rating, Timestamp};

const MODELS: [RatingModel; 2] = [RatingModel::WengLin, RatingModel::Elo];
const NOW: Moment = Moment { now: Timestamp(0), season: Season::FIRST };
const DAY: i64 = 86_400_000;

#[derive(Clone)]
struct Team {
    rank: u32,
    size: usize,
    ratings: Vec<PoolRating>,
    /// The first player has these.
    stake: Stake,
    share: f64,
}

fn team(rank: u32, ratings: &[f64]) -> Team {
    let new = |&points| {
        PoolRating::new(Skill { rating: Rating::saturating(points), ..Skill::default() }, 0)
    };
    Team {
        rank,
        size: ratings.len(),
        ratings: ratings.iter().map(new).collect(),
        stake: Stake::Usual,
        share: 1.0,
    }
}

fn rate_at(moment: Moment, model: RatingModel, teams: &[Team]) -> Vec<Vec<PoolRating>> {
    fn result(team: &Team) -> TeamResult<'_> {
        let mut players = Vec::from_iter(team.ratings.iter().map(Participant::new));
        players
            .iter_mut()
            .take(1)
            .for_each(|first| (first.stake, first.share) = (team.stake, team.share));
        TeamResult { rank: team.rank, size: team.size, players }
    }
    let (mode, ladder, teams) =
        (&ModeName::from_static("mode"), &Ladder::default(), teams.iter().map(result).collect());
    ModeModel::default().rate(&Game {
        mode,
        model,
        moment,
        initial_rating: Rating::INITIAL,
        ladder,
        teams,
    })
}

fn rate(model: RatingModel, teams: &[Team]) -> Vec<Vec<PoolRating>> {
    rate_at(NOW, model, teams)
}

/// Returns what the first player of each team gains.
fn gains(model: RatingModel, teams: &[Team]) -> Vec<f64> {
    let gain = |(after, team): (Vec<PoolRating>, &Team)| {
        after[0].skill.rating.points() - team.ratings[0].skill.rating.points()
    };
    rate(model, teams).into_iter().zip(teams).map(gain).collect()
}

/// Returns two players who have taken turns to win so many duels.
fn veterans(duels: usize) -> [Team; 2] {
    let mut teams = [team(0, &[1500.0]), team(1, &[1500.0])];
    for _ in 0..duels {
        for (after, team) in rate(RatingModel::WengLin, &teams).into_iter().zip(&mut teams) {
            (team.ratings, team.rank) = (after, 1 - team.rank);
        }
    }
    teams
}

#[test]
fn elo_between_equals_moves_half_of_k() {
    assert_eq!(gains(RatingModel::Elo, &[team(1, &[1500.0]), team(2, &[1500.0])]), [16.0, -16.0]);
}

#[test]
fn an_upset_pays_more_than_an_expected_win() {
    for model in MODELS {
        let win_against = |rival| gains(model, &[team(1, &[1500.0; 5]), team(2, &[rival; 5])])[0];
        assert!(win_against(1700.0) > win_against(1300.0) && win_against(1300.0) > 0.0);
    }
}

#[test]
fn a_tie_draws_ratings_together() {
    for model in MODELS {
        let gains = gains(model, &[team(1, &[1400.0]), team(1, &[1600.0])]);
        assert!(gains[0] > 0.0 && gains[1] < 0.0);
    }
}

#[test]
fn a_leaver_loses_though_the_team_wins() {
    for model in MODELS {
        let mut teams = [team(1, &[1500.0; 2]), team(2, &[1500.0; 2])];
        teams[0].stake = Stake::Forfeit;
        let after = rate(model, &teams);
        assert_eq!(after[0][0], after[1][0]);
        assert!(
            after[0][0].skill.rating < Rating::INITIAL
                && after[0][1].skill.rating > Rating::INITIAL
        );
    }
}

#[test]
fn a_free_for_all_orders_its_players_and_weighs_as_much_as_a_duel() {
    for model in MODELS {
        let teams = Vec::from_iter((0..100).map(|rank| team(rank, &[1500.0])));
        let (all, duel) = (gains(model, &teams), gains(model, &teams[..2]));
        assert!(all.is_sorted_by(|better, worse| better > worse));
        assert!((all[0] - duel[0]).abs() < 1e-6);
    }
}

#[test]
fn a_team_that_is_a_player_short_is_not_counted_out() {
    for model in MODELS {
        assert!(gains(model, &[team(1, &[1500.0; 5]), team(2, &[1500.0; 4])])[0] > 10.0);
    }
}

#[test]
fn case_5_losing_outnumbered_costs_less_than_an_even_loss_unless_bots_made_up_the_numbers() {
    for model in MODELS {
        for size in 2..=8 {
            let full = || team(1, &vec![1500.0; size]);
            let loss = |losers: Team| -gains(model, &[losers, full()])[0];
            let short = team(2, &vec![1500.0; size - 1]);
            let even = loss(Team { rank: 2, ..full() });
            assert!(0.0 < loss(short.clone()) && loss(short.clone()) < even, "{model:?}, {size}");
            assert!(loss(Team { size, ..short }) >= even);
        }
    }
}

#[test]
fn a_match_against_only_bots_changes_nothing() {
    let after = rate(RatingModel::WengLin, &[team(1, &[1500.0]), team(2, &[])]);
    assert_eq!(after, [[], []]);
}

#[test]
fn uncertainty_settles_without_freezing() {
    assert!((30.0..120.0).contains(&veterans(2000)[0].ratings[0].skill.uncertainty));
}

#[test]
fn extreme_ratings_do_not_overflow() {
    for model in MODELS {
        let gains = gains(model, &[team(1, &[-9e5; 50]), team(2, &[9e5; 50])]);
        assert!(gains[0] > 0.0 && gains[0] < 1000.0, "{gains:?}");
    }
}

#[test]
fn a_partial_stay_moves_a_rating_by_its_share() {
    let gain = |share| {
        gains(
            RatingModel::WengLin,
            &[Team { share, ..team(1, &[1500.0; 5]) }, team(2, &[1500.0; 5])],
        )[0]
    };
    assert!((0.5..0.6).contains(&(gain(0.5) / gain(1.0))));
}

#[test]
fn an_absence_and_a_season_keep_the_rating_and_let_the_next_match_move_it_more() {
    let teams = veterans(100);
    let rating = &teams[0].ratings[0];
    let gain = |moment| {
        rate_at(moment, RatingModel::WengLin, &teams)[0][0].skill.rating.points()
            - rating.skill.rating.points()
    };
    assert_eq!(rating.skill_at(Moment { now: Timestamp(DAY - 1), ..NOW }), rating.skill);
    for later in [Moment { now: Timestamp(200 * DAY), ..NOW }, Moment { season: Season(2), ..NOW }]
    {
        let skill = rating.skill_at(later);
        assert!(
            skill.rating == rating.skill.rating
                && skill.uncertainty > rating.skill.uncertainty + 30.0
        );
        assert!(gain(later) > 1.5 * gain(NOW));
    }
    assert_eq!(rating.standing_in(Season::FIRST).matches, 100);
    assert_eq!(rating.standing_in(Season(2)), Standing::at_start_of(Season(2)));
}

#[test]
fn a_first_rating_leans_toward_the_surest_in_another_pool() {
    let others =
        [PoolRating::settled_at(Rating::saturating(2500.0)), team(0, &[500.0]).ratings.remove(0)];
    let Skill { rating, uncertainty } = PoolRating::first(Rating::INITIAL, others.iter()).skill;
    assert_eq!((rating.points(), uncertainty.round()), (2100.0, 286.0));
    assert_eq!(PoolRating::first(Rating::INITIAL, [].iter()), PoolRating::default());
}

#[test]
fn a_player_has_a_tier_after_the_placement_matches() {
    let ladder = Ladder::default();
    let shown = |duels| {
        let standing = veterans(duels)[1].ratings[0].standing_in(Season::FIRST);
        (ladder.placement_matches_left(&standing), ladder.tier(&standing))
    };
    assert_eq!([shown(0), shown(4), shown(5)], [(5, None), (1, None), (0, Some("Silver"))]);
}
