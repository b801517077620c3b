//! Whole seasons of `passthrough` duels, in which some players dispute their losses.

use muster_model::play::PlayMessage;
use muster_rating::RatingModel;
use muster_records::{FeedEntry, Store};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

fn ladder(model: RatingModel) -> World {
    world_where("1v1", |mode| {
        mode.game = GameName::from_static("passthrough");
        mode.match_length = seconds(1);
        mode.matching =
            Rules { window: 9000.0, max_window: 9000.0, model, ..mode.matching.clone() };
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Loser {
    Concedes,
    ClaimsTheWin,
    StaysSilent,
}

fn duel(world: &mut World, winner: Player, loser: Player, conduct: Loser) {
    start_match(world, &[winner, loser], "1v1");
    world.run(Duration::from_millis(400));
    let spec = world[winner].current_match.clone().unwrap();
    let win_of = |player: Player, world: &World| {
        let ranks = spec.seats.iter().map(|seat| u32::from(seat.player != world[player].id()));
        PlayMessage::Report { ranks: ranks.collect() }
    };
    world.say(winner, win_of(winner, world));
    match conduct {
        Loser::Concedes => world.say(loser, win_of(winner, world)),
        Loser::ClaimsTheWin => world.say(loser, win_of(loser, world)),
        Loser::StaysSilent => {}
    }
    await_result(world, &[winner, loser]);
    world.run(Duration::from_millis(200));
}

fn rating(world: &mut World, player: Player) -> f64 {
    let id = world[player].id();
    let ratings = world.store().player(id).unwrap().unwrap().ratings;
    ratings.values().next().map_or(1500.0, |rated| rated.skill.rating.points())
}

/// Whether a correction has lowered this player's rating.
fn was_disbelieved(world: &mut World, player: Player) -> bool {
    let id = world[player].id();
    world.store().feed(0, usize::MAX).unwrap().entries.iter().any(|(_, entry)| {
        matches!(entry, FeedEntry::Correction(result) if result.players.iter().any(|seat| seat.player == id && seat.after < seat.before))
    })
}

#[test]
fn over_fifty_games_one_who_disputes_every_loss_ends_no_higher_than_an_honest_twin() {
    for seed in 0..12 {
        let model = if seed % 4 == 3 { RatingModel::Elo } else { RatingModel::WengLin };
        let [twin, cheat] = [false, true].map(|cheats| {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            let chance_to_win = rng.random_range(0.3..0.7);
            let mut world = ladder(model);
            let [player] = arrive(&mut world);
            let opponents: [Player; 12] = arrive(&mut world);
            let lie = if seed % 3 == 0 { Loser::StaysSilent } else { Loser::ClaimsTheWin };
            for _ in 0..50 {
                let opponent = opponents[rng.random_range(0..opponents.len())];
                if rng.random_bool(chance_to_win) {
                    duel(&mut world, player, opponent, Loser::Concedes);
                } else {
                    duel(&mut world, opponent, player, if cheats { lie } else { Loser::Concedes });
                }
            }
            assert!(opponents.iter().all(|&honest| !was_disbelieved(&mut world, honest)));
            rating(&mut world, player)
        });
        assert!(cheat <= twin, "seed {seed}: {cheat} against {twin}");
    }
}

#[test]
fn an_honest_player_is_believed_among_many_cheats_and_against_a_persistent_one() {
    let mut world = ladder(RatingModel::WengLin);
    let [honest, stalker] = arrive(&mut world);
    for _ in 0..8 {
        duel(&mut world, honest, stalker, Loser::ClaimsTheWin);
    }
    assert_eq!(rating(&mut world, honest), 1500.0);

    let [honest] = arrive(&mut world);
    for game in 0..30 {
        let [newcomer] = arrive(&mut world);
        match game % 3 {
            0 => duel(&mut world, honest, newcomer, Loser::ClaimsTheWin),
            _ => duel(&mut world, newcomer, honest, Loser::Concedes),
        }
    }
    assert!(!was_disbelieved(&mut world, honest));
}
