use muster_game::Ending;
use muster_model::play::PlayMessage;
use muster_model::{MatchResult, Outcome, PlayerResult, SearchView, SessionEvent, SessionItem};
use muster_records::Store;
use muster_types::Rating;

use super::*;

pub(crate) fn own<'a>(world: &World, result: &'a MatchResult, player: Player) -> &'a PlayerResult {
    result.players.iter().find(|it| it.player == world[player].id()).unwrap()
}

pub(crate) fn rated_matches(world: &mut World, player: Player) -> u32 {
    let id = world[player].id();
    world.store().player(id).unwrap().unwrap().ratings.values().map(|rating| rating.matches).sum()
}

#[test]
fn half_the_demand_gets_half_the_frames_and_every_slot() {
    let mut world = roomy();
    let players = ["1", "0.5"]
        .map(|it| world.arrive(Connect { demand: it.parse().ok(), ..Connect::default() }));
    start_match(&mut world, &players, "1v1");
    await_result(&mut world, &players);
    let [full, half] = players.map(|player| world[player].frames);
    assert!(full >= 200 && full.abs_diff(2 * half) <= 3, "{full} and {half}");
}

#[test]
fn leaving_is_a_loss_even_on_the_winning_team() {
    let mut world = roomy();
    let players: [Player; 4] = arrive(&mut world);
    start_match(&mut world, &players, "2v2");
    let spec = world[players[0]].current_match.clone().unwrap();
    let seated = |seat: usize| {
        players.into_iter().find(|&it| world[it].id() == spec.seats[seat].player).unwrap()
    };
    let [stayer, leaver, one, other] = [0, 1, 2, 3].map(seated);
    for player in [leaver, one, other] {
        world.run(seconds(1));
        world.leave(player);
    }
    await_result(&mut world, &[stayer]);
    let result = world[stayer].results[0].clone();
    assert_eq!(result.verdict.ending, Ending::Forfeit);
    let [stayer, leaver] = [stayer, leaver].map(|player| own(&world, &result, player));
    assert_eq!(
        (stayer.outcome, leaver.outcome, stayer.team),
        (Outcome::Win, Outcome::Left, leaver.team)
    );
    assert!(stayer.after > Rating::INITIAL && leaver.after < Rating::INITIAL);
}

#[test]
fn each_mode_rates_in_its_own_pool_or_not_at_all() {
    let mut blueprint = blueprint(&[9]);
    for (name, mode) in &mut blueprint.matchmaker.modes {
        (mode.matching.pool, mode.matching.rated) =
            (name.as_str().parse().unwrap(), Some(name.as_str() == "1v1"));
    }
    let mut world = World::new(blueprint);
    let players: [Player; 4] = arrive(&mut world);
    for mode in ["1v1", "2v2"] {
        start_match(&mut world, &players, mode);
        await_result(&mut world, &players);
    }
    let id = world[players[0]].id();
    let profile = world.ask_gateway(move |gateway, _, reply| gateway.profile(id, reply)).unwrap();
    let ratings = profile.unwrap().record.ratings;
    assert_eq!(ratings.keys().map(|pool| pool.as_str()).collect::<Vec<_>>(), ["1v1"]);

    let newest =
        world.ask_gateway(move |gateway, _, reply| gateway.history(id, None, 1, reply)).unwrap();
    let oldest = world
        .ask_gateway(move |gateway, _, reply| gateway.history(id, newest.next, 1, reply))
        .unwrap();
    assert_eq!(
        (newest.results[0].mode.as_str(), oldest.results[0].mode.as_str(), oldest.next),
        ("2v2", "1v1", None)
    );
}

#[test]
fn results_are_forgotten_after_the_retention_time_and_ratings_are_not() {
    let mut blueprint = blueprint(&[9]);
    blueprint.matchmaker.history_retention = seconds(60);
    let mut world = World::new(blueprint);
    let players: [Player; 2] = arrive(&mut world);
    start_match(&mut world, &players, "1v1");
    await_result(&mut world, &players);
    world.run(seconds(55));
    assert_eq!(world.store().totals().unwrap().matches, 1);
    world.run(seconds(20));
    assert_eq!(
        (world.store().totals().unwrap().matches, rated_matches(&mut world, players[0])),
        (0, 1)
    );
}

#[test]
fn a_result_waits_out_a_store_outage_and_is_rated_once() {
    let mut world = roomy();
    let players: [Player; 4] = arrive(&mut world);
    start_match(&mut world, &players, "2v2");
    world.set_store_up(false);
    world.run(seconds(30));
    assert!(world[players[0]].frames >= 200 && world[players[0]].results.is_empty());
    world.set_store_up(true);
    await_result(&mut world, &players);
    for player in players {
        assert_eq!(world[player].results[0].verdict.ending, Ending::TimeLimit);
        assert_eq!(rated_matches(&mut world, player), 1);
    }
}

#[test]
fn case_19_a_match_that_its_matchmaker_did_not_live_to_announce_starts_under_the_next() {
    let mut world = roomy();
    let players: [Player; 2] = arrive(&mut world);
    players.into_iter().for_each(|player| _ = find(&mut world, player, "1v1").unwrap());
    world.run_until(|world| !world.store().lobby().unwrap().matches.is_empty());
    world.restart_matchmaker();
    world.run(seconds(2));
    assert!(world[players[0]].current_match.is_none());
    await_match(&mut world, &players);
    await_result(&mut world, &players);
    assert_eq!(rated_matches(&mut world, players[0]), 1);
}

#[test]
fn case_19_a_match_that_was_never_stored_leaves_its_players_searching_with_their_wait_kept() {
    let mut world = roomy();
    let players @ [patient, other] = arrive(&mut world);
    find(&mut world, patient, "1v1").unwrap();
    world.run(seconds(20));
    find(&mut world, other, "1v1").unwrap();
    world.run_until(|world| world.on_matchmaker(|it, _| it.activity().unwrap().matches == 1));
    world.set_store_up(false);
    world.restart_matchmaker();
    world.run(seconds(1));
    world.set_store_up(true);
    let lobby = world.store().lobby().unwrap();
    assert_eq!((lobby.tickets.len(), lobby.matches.len()), (2, 0));

    await_match(&mut world, &players);
    let modes = world.on_matchmaker(|it, _| it.activity().unwrap().modes);
    assert!(modes[&ModeName::from_static("1v1")].waits.total > seconds(25));
}

#[test]
fn case_11_the_late_end_of_a_stalled_match_leaves_the_next_untouched() {
    let mut blueprint = blueprint(&[2, 2]);
    blueprint.gateway.assignment = muster_admission::Assignment::Preference;
    blueprint.matchmaker.modes.values_mut().for_each(|mode| mode.match_length = seconds(25));
    let mut world = World::new(blueprint);
    let players: [Player; 2] = arrive(&mut world);
    start_match(&mut world, &players, "1v1");
    let first = world[players[0]].current_match.clone().unwrap().id;

    // Their server stalls, so they go to the other one, and play again there.
    world.stall_server(0, seconds(30));
    world.run(seconds(12));
    for player in players {
        world.drop_connection(player);
        let grant = world.connect(player, Connect::default()).unwrap();
        world.open(player, grant);
        world[player].current_match = None;
    }
    start_match(&mut world, &players, "1v1");
    world.run(seconds(20));
    assert!(players.iter().all(|&player| world[player].current_match.is_some()));
    assert_eq!(world.store().result(first).unwrap().unwrap().verdict.ending, Ending::Aborted);
    await_result(&mut world, &players);
    for player in players {
        let endings = world[player].results.iter().map(|result| result.verdict.ending);
        assert!(endings.eq([Ending::Aborted, Ending::TimeLimit]));
        assert_eq!(rated_matches(&mut world, player), 1);
    }
}

#[test]
fn case_17_a_client_that_resumes_gets_its_state_and_then_what_it_missed_in_order() {
    let mut world = roomy();
    let [away, other] = arrive(&mut world);
    find(&mut world, away, "1v1").unwrap();
    world.run(seconds(1));
    world.lose_signal(away);
    world.run(seconds(5));
    start_match(&mut world, &[other], "1v1");
    world[away].items.clear();
    world.open(away, world[away].grant().clone());
    world.run(seconds(1));
    let [SessionItem::State(state), SessionItem::Event(_, searching), SessionItem::Event(_, found)] =
        &world[away].items[..]
    else {
        panic!("{:?}", world[away].items);
    };
    assert!(state.playing.is_some() && !state.events_missed);
    assert!(matches!(
        (searching, found),
        (SessionEvent::Search(SearchView::Searching { .. }), SessionEvent::MatchFound(_))
    ));
}

#[test]
fn a_leavers_place_is_filled_and_all_three_are_rated() {
    for (seed, restart) in [(0, false), (1, true), (2, false), (3, true)] {
        let mut blueprint = Blueprint { seed, ..blueprint(&[9; 3]) };
        let mode = blueprint.matchmaker.modes.get_mut(&ModeName::from_static("5v5")).unwrap();
        (mode.matching.backfill, mode.match_length) = (true, seconds(30));
        let mut world = World::new(blueprint);
        let players @ [quitter, vanisher, stayer, ..] = arrive::<10>(&mut world);
        let newcomers: [Player; 2] = arrive(&mut world);
        start_match(&mut world, &players, "5v5");
        world.run(seconds(1));
        world.say(quitter, PlayMessage::Left);
        world.leave(vanisher);
        world.run(seconds(1));
        if restart {
            world.restart_matchmaker();
            world.run(seconds(8));
        }
        start_match(&mut world, &newcomers, "5v5");
        world.run(seconds(1));
        assert_eq!(world[stayer].current_match.as_ref().unwrap().seats.len(), 12);

        await_result(&mut world, &[stayer, newcomers[0], newcomers[1]]);
        let result = world[stayer].results[0].clone();
        let teams = |players: [Player; 2]| {
            players.map(|it| own(&world, &result, it).team.0).iter().sum::<u16>()
        };
        assert_eq!(teams(newcomers), teams([quitter, vanisher]), "seed {seed}");
        assert_eq!(
            [quitter, vanisher].map(|it| own(&world, &result, it).outcome),
            [Outcome::Left; 2]
        );
        for newcomer in newcomers {
            assert!(
                world[newcomer].frames > 100 && rated_matches(&mut world, newcomer) == 1,
                "seed {seed}"
            );
        }
    }
}

/// A 2v2 that takes newcomers, all on the first server, and an idle player on the second.
fn a_match_and_a_player_elsewhere() -> (World, [Player; 4], Player) {
    let mut blueprint = blueprint(&[4, 9]);
    blueprint.gateway.assignment = muster_admission::Assignment::Preference;
    blueprint.matchmaker.modes.values_mut().for_each(|mode| mode.matching.backfill = true);
    let mut world = World::new(blueprint);
    let players = arrive(&mut world);
    let [elsewhere] = arrive(&mut world);
    start_match(&mut world, &players, "2v2");
    (world, players, elsewhere)
}

#[test]
fn a_newcomer_on_a_server_that_is_no_mirror_makes_it_one() {
    let (mut world, players, elsewhere) = a_match_and_a_player_elsewhere();
    world.leave(players[0]);
    start_match(&mut world, &[elsewhere], "2v2");
    await_result(&mut world, &[elsewhere]);
    assert_eq!((world[elsewhere].server(), rated_matches(&mut world, elsewhere)), (1, 1));
    assert!(world[elsewhere].frames > 150);
}

#[test]
fn a_newcomer_whose_server_hears_of_the_match_too_late_is_told_its_result() {
    let (mut world, players, elsewhere) = a_match_and_a_player_elsewhere();
    find(&mut world, elsewhere, "2v2").unwrap();
    world.run(seconds(8));
    world.withhold_deliveries(1, seconds(5));
    world.leave(players[0]);
    world.run(seconds(10));
    let seats: Vec<_> = world[elsewhere].results.iter().map(|it| it.players.len()).collect();
    assert_eq!((world[elsewhere].frames, seats), (0, vec![5]));
}

#[test]
fn a_match_outlasts_an_outage_of_every_gateway() {
    let mut world = world_where("1v1", |mode| mode.match_length = seconds(40));
    let players: [Player; 2] = arrive(&mut world);
    start_match(&mut world, &players, "1v1");
    world.stall_gateways(seconds(60));
    await_result(&mut world, &players);
    assert_eq!(rated_matches(&mut world, players[0]), 1);
}

#[test]
fn one_who_left_before_a_match_could_reach_them_is_no_leaver() {
    let mut world = roomy();
    let players @ [gone, opponent] = arrive(&mut world);
    players.into_iter().for_each(|player| _ = find(&mut world, player, "1v1").unwrap());
    world.run_until(|world| !world.store().lobby().unwrap().matches.is_empty());
    let session = world[gone].grant().session;
    world.on_server(world[gone].server(), |server, now| server.leave(now, session));
    world.run_until(|world| !world[opponent].results.is_empty());
    assert_eq!(world[opponent].results[0].verdict.ending, Ending::Abandoned);
    assert_eq!(players.map(|player| rated_matches(&mut world, player)), [0, 0]);
}

#[test]
fn a_match_is_rated_as_it_began_though_its_mode_is_gone() {
    let mut world = roomy();
    let players: [Player; 2] = arrive(&mut world);
    start_match(&mut world, &players, "1v1");
    world.on_matchmaker(|it, now| it.reconfigure(now, Default::default()));
    await_result(&mut world, &players);
    assert_eq!(rated_matches(&mut world, players[0]), 1);
}

#[test]
fn a_match_that_awaits_the_backend_takes_no_newcomer_and_makes_no_leaver() {
    let mut world = world_where("1v1", |mode| {
        (mode.backend_result_timeout, mode.rejoin_window) = (Some(seconds(20)), seconds(2));
        mode.matching.backfill = true;
    });
    let [winner, quitter, newcomer] = arrive(&mut world);
    start_match(&mut world, &[winner, quitter], "1v1");
    world.run(seconds(1));
    let id = world[winner].current_match.as_ref().unwrap().id;
    world.say(quitter, PlayMessage::Left);
    world.run(seconds(1));
    world.leave(winner);
    find(&mut world, newcomer, "1v1").unwrap();
    world.run(seconds(5));
    backend::report(&mut world, backend::ranked(id, &[1, 2])).unwrap();
    let result = world.store().result(id).unwrap().unwrap();
    assert_eq!(result.players.len(), 2);
    assert_eq!(own(&world, &result, quitter).outcome, Outcome::Left);
    assert_ne!(own(&world, &result, winner).outcome, Outcome::Left);
}

#[test]
fn one_who_reports_and_goes_is_no_leaver_in_the_backend_s_result() {
    let leave_the_match = |world: &mut World, player| world.say(player, PlayMessage::Left);
    for go in [leave_the_match, World::leave] {
        let mut world = world_where("1v1", |mode| {
            (mode.backend_result_timeout, mode.game) = (Some(seconds(20)), Mode::default().game);
        });
        let players: [Player; 2] = arrive(&mut world);
        start_match(&mut world, &players, "1v1");
        world.run(seconds(1));
        let id = world[players[0]].current_match.as_ref().unwrap().id;
        world.say(players[0], PlayMessage::Report { ranks: vec![1, 2] });
        world.run(seconds(1));
        go(&mut world, players[0]);
        world.run(seconds(1));
        backend::report(&mut world, backend::ranked(id, &[1, 2])).unwrap();
        let result = world.store().result(id).unwrap().unwrap();
        assert_ne!(own(&world, &result, players[0]).outcome, Outcome::Left);
    }
}

#[test]
fn a_leaver_whose_mirror_has_gone_too_is_not_told_to_try_again() {
    let mut world = World::new(blueprint(&[3, 1]));
    let players: [Player; 4] = arrive(&mut world);
    start_match(&mut world, &players, "2v2");
    world.run(seconds(1));
    let alone = players.into_iter().find(|&it| world[it].server() == 1).unwrap();
    let (session, id) =
        (world[alone].grant().session, world[alone].current_match.as_ref().unwrap().id);
    world.say(alone, PlayMessage::Left);
    world.run(seconds(4));
    let seat = world.on_server(1, |it, _| it.seat(session, id));
    assert!(matches!(seat, Err(Refusal::NotFound(_))), "{seat:?}");
}

#[test]
fn an_aborted_match_does_not_wait_for_the_backend() {
    let mut world = world_where("1v1", |mode| {
        (mode.backend_result_timeout, mode.game) = (Some(seconds(60)), "unknown".parse().unwrap());
    });
    let players: [Player; 2] = arrive(&mut world);
    players.iter().for_each(|&player| _ = find(&mut world, player, "1v1").unwrap());
    world.run(seconds(5));
    find(&mut world, players[0], "1v1").unwrap();
}

#[test]
fn ratings_start_where_the_operator_says() {
    let mut blueprint = blueprint(&[9]);
    blueprint.matchmaker.initial_rating = Rating::new(1000.0).unwrap();
    let mut world = World::new(blueprint);
    let players: [Player; 2] = arrive(&mut world);
    start_match(&mut world, &players, "1v1");
    assert_eq!(world[players[0]].current_match.as_ref().unwrap().seats[0].rating.points(), 1000.0);
    await_result(&mut world, &players);
    assert_eq!(world[players[0]].results[0].players[0].before.points(), 1000.0);
}

#[test]
fn where_the_backend_decides_the_game_s_verdict_counts_for_nothing() {
    for (reports, ending, rated) in [(true, Ending::Reported, 1), (false, Ending::Aborted, 0)] {
        let mut world = world_where("1v1", |mode| mode.backend_result_timeout = Some(seconds(20)));
        let players: [Player; 2] = arrive(&mut world);
        start_match(&mut world, &players, "1v1");
        world.run(seconds(15));
        let id = world[players[0]].current_match.as_ref().unwrap().id;
        if reports {
            backend::report(&mut world, backend::ranked(id, &[1, 2])).unwrap();
        }
        await_result(&mut world, &players);
        assert_eq!(world[players[0]].results[0].verdict.ending, ending);
        assert_eq!(rated_matches(&mut world, players[0]), rated);
    }
}
