//! Matches whose players, and so whose mirrors, change servers.

use muster_admission::Assignment;
use muster_game::Ending;
use muster_model::play::ResyncCause;
use muster_model::{LatePolicy, Outcome, PlayerOptions, SearchView};
use muster_placement::Policy;
use muster_records::Store;

use super::matches::{own, rated_matches};
use super::*;

/// Matches last half a minute, and odd seeds play them under rollback.
pub(crate) fn world_of(seed: u64, capacities: &[u32], change: impl Fn(&mut Mode)) -> World {
    let mut blueprint = Blueprint { seed, ..blueprint(capacities) };
    blueprint.gateway.assignment = Assignment::Preference;
    for mode in blueprint.matchmaker.modes.values_mut() {
        mode.match_length = seconds(30);
        mode.late_events = [LatePolicy::Discard, LatePolicy::Rollback][seed as usize % 2];
        change(mode);
    }
    World::new(blueprint)
}

pub(crate) fn at(server: usize) -> Connect {
    Connect { preferred: vec![World::server_name(server)], ..Connect::default() }
}

/// A 2v2 match of players on these servers, two seconds in.
pub(crate) fn playing(world: &mut World, servers: [usize; 4]) -> [Player; 4] {
    let players = servers.map(|server| world.arrive(at(server)));
    world.run(seconds(1));
    start_match(world, &players, "2v2");
    world.run(seconds(2));
    players
}

fn live_mirrors(world: &mut World) -> Vec<String> {
    let spec = world.store().lobby().unwrap().matches[0].spec.clone();
    spec.mirrors.live().map(|(_, peer)| peer.name.to_string()).collect()
}

pub(crate) fn come_back(world: &mut World, player: Player, server: usize) {
    let grant = std::iter::repeat_with(|| world.connect(player, at(server))).flatten().next();
    world.open(player, grant.unwrap());
}

/// Runs until the player has judged slots again, and says how long that took.
fn time_to_play(world: &mut World, player: Player) -> Duration {
    world.run(Duration::from_millis(200));
    let (start, slot) = (world.now(), world[player].confirmed());
    world.run_until(|world| world[player].confirmed() > slot);
    world.now().since(start)
}

#[track_caller]
fn assert_played_out(world: &mut World, players: &[Player]) {
    await_result(world, players);
    for &player in players {
        let result = world[player].results.last().unwrap().clone();
        assert!(matches!(result.verdict.ending, Ending::TimeLimit | Ending::Victory), "{result:?}");
        assert!(matches!(
            own(world, &result, player).outcome,
            Outcome::Win | Outcome::Loss | Outcome::Draw
        ));
        assert_eq!(rated_matches(world, player), 1);
    }
}

#[test]
fn when_a_mirror_dies_the_others_play_on_and_its_players_come_back_anywhere() {
    for seed in 0..8 {
        let mut world = world_of(seed, &[9; 4], |_| {});
        let players @ [survivor, _, lost, also_lost] = playing(&mut world, [0, 1, 2, 2]);
        let died = world.now();
        if seed < 4 {
            world.kill_server(2)
        } else {
            world.restart_server(2)
        }
        assert!(time_to_play(&mut world, survivor) < seconds(4), "seed {seed}");
        come_back(&mut world, lost, 1);
        come_back(&mut world, also_lost, if seed < 4 { 3 } else { 2 });
        world.run_until(|world| [lost, also_lost].iter().all(|&it| world[it].resyncs.len() == 2));
        assert!(world.now().since(died) < seconds(10), "seed {seed}");
        assert_eq!(world[lost].resyncs, [ResyncCause::Joined, ResyncCause::TakenBack]);
        assert_played_out(&mut world, &players);
        assert_eq!(world[survivor].resyncs, [ResyncCause::Joined]);
    }
}

#[test]
fn a_mirror_whose_host_refuses_connections_is_removed_and_its_players_seated_within_a_second() {
    for seed in 0..8 {
        let mut world = world_of(seed, &[9; 3], |_| {});
        let players @ [survivor, _, _, lost] = playing(&mut world, [0, 0, 1, 2]);
        let (died, generation) = (world.now(), world[lost].grant().session.generation);
        world.kill_server(2);
        world.refuse_connections(2);
        assert!(world.connect(lost, at(1)).is_err(), "only the gateway has missed the server");
        let grant = world.connect(lost, Connect { lost: Some(generation), ..at(2) }).unwrap();
        world.open(lost, grant);
        time_to_play(&mut world, survivor);
        let slot = world[survivor].confirmed();
        world.run_until(|world| world[lost].confirmed() > slot);
        assert!(world.now().since(died) < seconds(1), "seed {seed}");
        assert_played_out(&mut world, &players);
    }
}

#[test]
fn a_mirror_stays_while_it_is_only_slow_or_far_or_while_its_peers_hear_it() {
    for (seed, regions) in (0..8).zip([0, 3].into_iter().cycle()) {
        let between_regions = Duration::from_millis(250);
        let mut blueprint = Blueprint { seed, regions, between_regions, ..blueprint(&[9; 3]) };
        blueprint.gateway.assignment = Assignment::Preference;
        blueprint.matchmaker.modes.values_mut().for_each(|mode| mode.placement = Policy::Mirror);
        let mut world = World::new(blueprint);
        playing(&mut world, [0, 0, 1, 2]);
        world.pause_server(2, Duration::from_millis(1800));
        world.run(seconds(4));
        world.refuse_connections(2);
        world.run(seconds(4));
        assert_eq!(live_mirrors(&mut world).len(), 3, "seed {seed}");
    }
}

#[test]
fn a_player_whose_server_died_and_who_stays_away_is_no_leaver() {
    let mut world = world_of(0, &[9; 2], |mode| mode.rejoin_window = seconds(5));
    let [survivor, _, _, lost] = playing(&mut world, [0, 0, 0, 1]);
    world.kill_server(1);
    await_result(&mut world, &[survivor]);
    let result = world[survivor].results[0].clone();
    assert_eq!(own(&world, &result, lost).outcome, Outcome::Absent);
    assert_eq!([survivor, lost].map(|player| rated_matches(&mut world, player)), [1, 0]);
}

#[test]
fn a_match_with_no_mirror_left_is_aborted_and_its_players_are_told_wherever_they_return() {
    let mut world = world_of(0, &[9; 2], |_| {});
    let players = playing(&mut world, [0; 4]);
    world.kill_server(0);
    players.into_iter().for_each(|player| come_back(&mut world, player, 1));
    await_result(&mut world, &players);
    assert!(players.iter().all(|&it| world[it].results[0].verdict.ending == Ending::Aborted));
    assert_eq!(rated_matches(&mut world, players[0]), 0);
    start_match(&mut world, &players, "2v2");
}

#[test]
fn after_a_partition_the_side_with_more_players_goes_on_and_the_others_move_to_it() {
    for seed in 0..4 {
        let mut world = world_of(seed, &[9; 2], |mode| mode.placement = Policy::Mirror);
        let players @ [cut_off, survivor, ..] = playing(&mut world, [0, 1, 1, 1]);
        world.isolate(0);
        world.run(seconds(6));
        assert_eq!((live_mirrors(&mut world), world[cut_off].server()), (vec!["game-1".into()], 1));
        assert_played_out(&mut world, &players);
        assert_eq!(world[cut_off].resyncs, [ResyncCause::Joined, ResyncCause::TakenBack]);
        assert_eq!(world[survivor].resyncs, [ResyncCause::Joined]);
    }
}

#[test]
fn a_drain_moves_a_running_match_a_search_and_a_waiter_and_loses_nothing() {
    for seed in 0..8 {
        let mut world = world_of(seed, &[5, 9, 9], |_| {});
        let players = playing(&mut world, if seed < 4 { [0; 4] } else { [0, 0, 0, 1] });
        let searcher = world.arrive(at(0));
        find(&mut world, searcher, "1v1").unwrap();
        let started = world.now();
        world.on_server(0, |server, now| server.drain(now));
        world.run_until(|world| !world.is_running(0));
        assert!(world.now().since(started) < seconds(5), "seed {seed}");
        assert!(matches!(world[searcher].search, SearchView::Searching { .. }));
        assert_ne!(world[searcher].server(), 0);

        assert_played_out(&mut world, &players);
        // Nobody needed a second snapshot, and the client checks that no slot was missed.
        assert!(
            players.iter().all(|&it| world[it].resyncs == [ResyncCause::Joined]),
            "seed {seed}"
        );
        assert_eq!(world[players[0]].results[0].migration.moved, if seed < 4 { 4 } else { 3 });
    }
}

#[test]
fn case_15_a_draining_server_takes_nobody_and_exits_once_it_is_empty() {
    let mut world = world_of(0, &[9, 1], |_| {});
    let players = playing(&mut world, [0; 4]);
    let seated = world.arrive(at(1));
    world.on_server(0, |server, now| server.drain(now));
    let newcomer = world.arrive(at(0));
    assert_eq!((world[newcomer].server(), world[newcomer].position), (1, Some(1)));

    // There is no room elsewhere, so the match finishes where it is.
    assert_played_out(&mut world, &players);
    world.run(seconds(5));
    assert!(world.is_running(0) && world[seated].admitted);
    players.into_iter().for_each(|player| world.leave(player));
    world.run(seconds(1));
    assert!(!world.is_running(0));
}

#[test]
fn a_drain_moves_seated_players_past_a_queue_that_only_the_rate_cap_holds() {
    let mut blueprint = blueprint(&[100; 2]);
    blueprint.gateway.assignment = Assignment::Preference;
    blueprint.server.queue.max_admissions_per_second = Some(1);
    blueprint.server.move_waiters = false;
    blueprint.matchmaker.modes.values_mut().for_each(|mode| mode.match_length = seconds(30));
    let mut world = World::new(blueprint);
    let [idle, players @ ..] = [(); 5].map(|()| {
        world.run(seconds(2));
        world.arrive(at(0))
    });
    start_match(&mut world, &players, "2v2");
    let waiters = [(); 80].map(|()| world.arrive(at(1)));

    let started = world.now();
    world.on_server(0, |server, now| server.drain(now));
    world.run_until(|world| !world.is_running(0));
    assert!(world.now().since(started) < seconds(5) && !world[waiters[79]].admitted);
    assert!(world[idle].admitted && world[idle].server() == 1);
    assert_played_out(&mut world, &players);
    assert_eq!(world[players[0]].results[0].migration.moved, 4);
}

#[test]
fn a_drain_ends_at_its_limit() {
    let mut world = world_of(0, &[9, 1], |_| {});
    let _stuck = [0, 1].map(|server| world.arrive(at(server)));
    world.on_server(0, |server, now| server.drain(now));
    world.run(seconds(119));
    assert!(world.is_running(0));
    world.run(seconds(2));
    assert!(!world.is_running(0));
}

#[test]
fn each_policy_moves_whom_it_should_and_the_result_records_it() {
    for (policy, moved, mirrors) in
        [(Policy::Mirror, 0, 2), (Policy::Auto, 1, 1), (Policy::Gather, 1, 1)]
    {
        let mut world = world_of(0, &[9; 2], |mode| mode.placement = policy);
        let players = [0, 0, 0, 1].map(|server| world.arrive(at(server)));
        for player in players {
            let times = [(0, 40), (1, 200)]
                .map(|(it, ms)| (World::server_name(it), Duration::from_millis(ms)));
            let options = PlayerOptions { round_trips: times.into(), ..PlayerOptions::default() };
            world.command(player, Command::SetOptions(options)).unwrap();
        }
        start_match(&mut world, &players, "2v2");
        world.run(seconds(3));
        assert_eq!(live_mirrors(&mut world).len(), mirrors, "{policy:?}");
        assert_eq!(used(&mut world), [3.0 + f64::from(moved), 1.0 - f64::from(moved)]);
        assert_played_out(&mut world, &players);
        let migration = world[players[3]].results[0].migration;
        assert_eq!(
            (migration.moved, migration.delay_after < migration.delay_before),
            (moved, moved > 0)
        );
    }
}

#[test]
fn a_move_that_finds_no_room_leaves_the_player_in_place() {
    let mut world = world_of(0, &[4, 1], |mode| mode.placement = Policy::Gather);
    let players = [0, 0, 0, 1].map(|server| world.arrive(at(server)));
    world.run(seconds(2));
    players.into_iter().for_each(|player| _ = find(&mut world, player, "2v2").unwrap());
    // The leader still believes in the seat that this takes away.
    world.on_server(0, |server, now| server.resize(now, Shares::whole(3)));
    await_match(&mut world, &players);
    assert_played_out(&mut world, &players);
    assert_eq!(world.on_server(1, |server, now| server.census(now)).counters.failed_migrations, 1);
    assert_eq!((world[players[3]].server(), world[players[3]].results[0].migration.moved), (1, 0));
}

#[test]
fn a_place_in_a_match_outlives_the_session_for_the_rejoin_window_and_no_longer() {
    let mut world = world_of(0, &[9; 2], |mode| {
        (mode.game, mode.match_length) = (GameName::from_static("passthrough"), seconds(200));
    });
    let [stayer, _, returner, leaver] = playing(&mut world, [0; 4]);
    [returner, leaver].into_iter().for_each(|player| world.kill_app(player));
    world.run(seconds(90));
    assert_eq!(used(&mut world), [2.0, 0.0]);
    come_back(&mut world, returner, 1);
    world.run(seconds(2));
    assert!(time_to_play(&mut world, returner) < seconds(1));

    world.run(seconds(60));
    let spec = world.store().lobby().unwrap().matches[0].spec.clone();
    let gone = spec.seats.iter().filter(|seat| seat.whereabouts.gone.is_some());
    assert!(gone.map(|seat| seat.player).eq([world[leaver].id()]));
    await_result(&mut world, &[stayer, returner]);
}

#[test]
fn a_drain_that_begins_while_moves_are_failing_loses_no_waiter() {
    // Waiters are offered to the other server with each report, and its cap refuses most of them.
    for offset_ms in (0..500).step_by(20) {
        let mut blueprint = blueprint(&[1, 50]);
        blueprint.gateway.assignment = Assignment::Preference;
        blueprint.server.queue.max_admissions_per_second = Some(1);
        let mut world = World::new(blueprint);
        let waiters = [(); 12].map(|()| world.arrive(at(0)));
        world.run(Duration::from_millis(offset_ms));
        world.on_server(0, |server, now| server.drain(now));
        world.run(seconds(20));
        let is_through = |&waiter: &Player| world[waiter].admitted && world[waiter].server() == 1;
        assert!(waiters.iter().all(is_through), "{offset_ms} ms");
    }
}

#[test]
fn of_two_players_who_could_equally_move_either_may() {
    let gathered_at = |seed| {
        let mut world = world_of(seed, &[9; 2], |mode| mode.placement = Policy::Gather);
        let players = [0, 1].map(|server| world.arrive(at(server)));
        world.run(seconds(1));
        start_match(&mut world, &players, "1v1");
        world.run(seconds(3));
        assert_eq!(world[players[0]].server(), world[players[1]].server());
        world[players[0]].server()
    };
    let first = gathered_at(0);
    assert!((1..16).any(|seed| gathered_at(seed) != first));
}
