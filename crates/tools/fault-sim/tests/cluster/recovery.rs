//! What outlives a game server: its results, and its players' places in line and in matches.

use muster_admission::Priority;
use muster_game::Ending;
use muster_model::calls::{Arrival, Notice, Reserve, ReserveMode, Terms};
use muster_model::{
    Departure, Outcome, Reply, SearchEnd, SearchView, SessionEvent, SessionItem, Side,
};
use muster_records::Store;
use muster_types::{Demand, Generation, Rating};

use super::matches::{own, rated_matches};
use super::mirrors::{at, come_back, playing, world_of};
use super::*;

/// Connects, naming a lost session, and gives the position in the queue.
fn requeue(world: &mut World, player: Player, lost: Option<Generation>) -> Option<usize> {
    let grant = world.connect(player, Connect { lost, ..at(0) }).unwrap();
    world.open(player, grant);
    world.run(seconds(2));
    world[player].position
}

fn generation(world: &World, player: Player) -> Option<Generation> {
    Some(world[player].grant().session.generation)
}

#[test]
fn a_result_outlives_a_restart_of_its_server_while_the_store_is_down() {
    for seed in 0..8 {
        let mut world = world_of(seed, &[9], |_| {});
        let players = playing(&mut world, [0; 4]);
        world.set_store_up(false);
        world.run(seconds(40));
        world.restart_server(0);
        world.run(seconds(5));
        world.set_store_up(true);
        players.into_iter().for_each(|player| come_back(&mut world, player, 0));
        await_result(&mut world, &players);
        for player in players {
            assert_ne!(world[player].results[0].verdict.ending, Ending::Aborted, "seed {seed}");
            assert_eq!(rated_matches(&mut world, player), 1, "seed {seed}");
        }
    }
}

/// Players whose servers, the first two, have died `after` so long of an outage that is now over.
fn bereft(seed: u64, after: Duration) -> (World, [Player; 4]) {
    let mut world = world_of(seed, &[9; 3], |_| {});
    let players = playing(&mut world, [0, 0, 0, seed as usize / 2 % 2]);
    world.set_store_up(false);
    world.run(after);
    (0..2).for_each(|server| world.kill_server(server));
    world.run(seconds(5));
    world.set_store_up(true);
    players.into_iter().for_each(|player| come_back(&mut world, player, 2));
    (world, players)
}

#[test]
fn a_result_counts_though_its_server_is_back_long_after_the_store_and_its_players() {
    for seed in 0..8 {
        let (mut world, players) = bereft(seed, seconds(40));
        if seed >= 4 {
            world.restart_matchmaker();
        }
        world.run(seconds(30));
        assert!(matches!(find(&mut world, players[0], "2v2"), Err(Refusal::InMatch(_))));
        world.restart_server(0);
        await_result(&mut world, &players);
        for player in players {
            assert_ne!(world[player].results[0].verdict.ending, Ending::Aborted, "seed {seed}");
            assert_eq!(rated_matches(&mut world, player), 1, "seed {seed}");
        }
        start_match(&mut world, &players, "2v2");
    }
}

#[test]
fn a_result_that_comes_after_the_grace_corrects_the_abort_once() {
    for seed in 0..4 {
        let (mut world, players) = bereft(seed, seconds(40));
        await_result(&mut world, &players);
        (0..2).for_each(|server| world.restart_server(server));
        world.run(seconds(5));
        for player in players {
            let endings = world[player].results.iter().map(|result| result.verdict.ending);
            assert!(endings.eq([Ending::Aborted]), "seed {seed}");
            assert_eq!(rated_matches(&mut world, player), 1, "seed {seed}");
        }
    }
}

#[test]
fn a_match_that_is_played_out_on_a_server_cut_off_from_the_cluster_is_rated_after_all() {
    let mut world = world_of(0, &[9; 2], |_| {});
    let players = playing(&mut world, [0; 4]);
    let id = world[players[0]].current_match.clone().unwrap().id;
    world.cut_from_cluster(0, seconds(50));
    world.run(seconds(45));
    assert_eq!(world.store().result(id).unwrap().unwrap().verdict.ending, Ending::Aborted);
    await_result(&mut world, &players);
    for player in players {
        assert!(world[player].results[0].corrected.is_some());
        assert_eq!(rated_matches(&mut world, player), 1);
    }
}

#[test]
fn a_new_match_takes_its_players_out_of_one_that_was_given_up_as_lost() {
    let mut world = world_of(0, &[9; 2], |mode| mode.match_length = seconds(600));
    let players @ [first, ..] = playing(&mut world, [0; 4]);
    let id = world[first].current_match.clone().unwrap().id;
    world.cut_from_cluster(0, seconds(50));
    world.run(seconds(55));
    assert_eq!(world.store().result(id).unwrap().unwrap().verdict.ending, Ending::Aborted);
    let seats = world[first].current_match.clone().unwrap().seats.clone();
    for &player in &players {
        if seats.iter().any(|seat| seat.player == world[player].id() && seat.team.0 == 0) {
            find(&mut world, player, "1v1").unwrap();
        }
    }
    world.run(seconds(5));
    assert_eq!(world.store().result(id).unwrap().unwrap().verdict.ending, Ending::Forfeit);
}

#[test]
fn a_player_whose_server_dies_while_they_load_is_no_no_show() {
    let mut world = world_of(0, &[9; 2], |mode| mode.loading_limit = seconds(5));
    let players @ [.., stranded] = [0, 0, 0, 1].map(|server| world.arrive(at(server)));
    world.lose_signal(stranded);
    players.into_iter().for_each(|player| _ = find(&mut world, player, "2v2").unwrap());
    await_match(&mut world, &players[..3]);
    world.kill_server(1);
    await_result(&mut world, &players[..3]);
    let result = world[players[0]].results[0].clone();
    assert_eq!(own(&world, &result, stranded).outcome, Outcome::Absent);
    let id = world[stranded].id();
    assert_eq!(world.store().player(id).unwrap().unwrap().penalty_until, Default::default());
}

#[test]
fn nobody_waits_out_the_grace_for_servers_that_are_back_without_a_result() {
    for seed in 0..4 {
        let (mut world, players) = bereft(seed, seconds(7));
        (0..2).for_each(|server| world.restart_server(server));
        world.run(seconds(10));
        assert_eq!(world[players[0]].results[0].verdict.ending, Ending::Aborted, "seed {seed}");
        start_match(&mut world, &players, "2v2");
    }
}

#[test]
fn seniority_carries_over_only_from_the_current_session_of_a_server_that_has_just_died() {
    let mut world = world_of(0, &[1, 5], |_| {});
    let [_seated, old, silent, stale, tardy, _] = [0, 1, 1, 1, 1, 1].map(|it| world.arrive(at(it)));
    let [waiter, quitter, newest] = [1, 0, 0].map(|server| world.arrive(at(server)));
    assert_eq!([waiter, quitter, newest].map(|it| world[it].server()), [1, 0, 0]);
    world.kill_server(1);
    world.run(seconds(7));

    let claim = |world: &mut World, player| requeue(world, player, generation(world, player));
    assert_eq!(claim(&mut world, waiter), Some(1));
    assert_eq!(claim(&mut world, old), Some(1));
    assert_eq!(requeue(&mut world, silent, None), Some(5));
    assert_eq!(requeue(&mut world, stale, Some(Generation(7))), Some(6));
    // Its server lives, so the session ended for a reason of its own.
    world.leave(quitter);
    assert_eq!(claim(&mut world, quitter), Some(6));
    world.run(seconds(120));
    assert_eq!(claim(&mut world, tardy), Some(7));
}

#[test]
fn a_player_who_returns_to_a_match_and_finds_no_room_heads_the_queue_and_is_no_leaver() {
    for server_dies in [true, false] {
        let mut world = world_of(0, &[3, 1], |mode| {
            (mode.game, mode.match_length) = (GameName::from_static("passthrough"), seconds(200));
        });
        let [stayer, _, _, returner] = playing(&mut world, [0, 0, 0, 1]);
        let _waiters = [0, 1, 1].map(|server| world.arrive(at(server)));
        world.kill_app(returner);
        if server_dies {
            world.kill_server(1);
        }
        // Without a death the session runs out, which by itself would make a leaver.
        world.run(seconds(if server_dies { 7 } else { 85 }));
        world[returner].items.clear();
        assert_eq!(requeue(&mut world, returner, None), Some(1));
        assert!(matches!(&world[returner].items[0], SessionItem::State(state) if state.rejoining));

        world.run(seconds(70));
        let spec = world.store().lobby().unwrap().matches[0].spec.clone();
        let gone: Vec<_> = spec.seats.iter().filter_map(|seat| seat.whereabouts.gone).collect();
        assert_eq!(gone, [Departure::Lost]);
        await_result(&mut world, &[stayer]);
    }
}

#[test]
fn a_player_whose_server_died_is_no_leaver_under_the_next_leader_either() {
    let mut world = world_of(0, &[9; 2], |mode| mode.rejoin_window = seconds(10));
    let [survivor, _, _, lost] = playing(&mut world, [0, 0, 0, 1]);
    world.kill_server(1);
    world.run(seconds(5));
    world.restart_matchmaker();
    await_result(&mut world, &[survivor]);
    let result = world[survivor].results[0].clone();
    assert_eq!(own(&world, &result, lost).outcome, Outcome::Absent);
}

#[test]
fn an_invitation_reaches_a_player_on_a_server_that_has_just_restarted() {
    for seed in 0..8 {
        let mut world = world_of(seed, &[9; 2], |_| {});
        let inviter = world.arrive(at(0));
        world.command(inviter, Command::CreateParty).unwrap();
        // A new leader trusts this member's server for a while, though it is about to restart.
        let earlier = world.arrive(at(1));
        world.command(earlier, Command::CreateParty).unwrap();
        world.restart_matchmaker();
        world.run_until(|world| world.on_matchmaker(|it, _| it.activity().is_ok()));
        world.restart_server(1);
        world.run(seconds(1));
        let invitee = world.arrive(at(1));
        world.command(inviter, Command::Invite(world[invitee].id())).unwrap();
        world.run(seconds(1));
        assert_eq!(world[invitee].party.invitations.len(), 1, "seed {seed}");
    }
}

#[test]
fn a_session_that_a_late_request_makes_again_numbers_its_events_past_the_clients_cursor() {
    let mut world = world_of(0, &[9], |_| {});
    let player = world.arrive(at(0));
    world.command(player, Command::CreateParty).unwrap();
    world.run(seconds(1));
    world.restart_server(0);
    world.run(seconds(1));
    let grant = world[player].grant().clone();
    let terms = Terms {
        origin: None,
        demand: Demand::FULL,
        priority: Priority::NORMAL,
        least_priority: Priority::NORMAL,
        rating: Rating::INITIAL,
        regions: Vec::new(),
        preferred: Vec::new(),
        side: Side::Outside,
        arrival: Arrival::Fresh,
    };
    let late =
        Reserve { session: grant.session, mode: ReserveMode::Seat, terms, waited: Duration::ZERO };
    world.on_server(0, |server, now| server.reserve(now, late)).unwrap();

    world[player].items.clear();
    world.open(player, grant);
    world.run(seconds(1));
    let [SessionItem::State(state), SessionItem::Event(_, event)] = &world[player].items[..] else {
        panic!("{:?}", world[player].items);
    };
    assert!(state.events_missed && *event == SessionEvent::Admitted);
    find(&mut world, player, "1v1").unwrap();
    world.run(seconds(1));
    assert!(matches!(world[player].search, SearchView::Searching { .. }));
}

#[test]
fn a_player_whose_old_session_is_known_to_end_before_their_move_is_told_that_the_search_is_over() {
    let mut world = world_of(0, &[9; 2], |_| {});
    let player = world.arrive(at(0));
    world.command(player, Command::CreateParty).unwrap();
    find(&mut world, player, "1v1").unwrap();
    world.run(seconds(1));
    let old = world[player].grant().clone();
    let ended = vec![Notice::Ended(old.session)];
    world.on_server(0, |server, now| server.drain(now));
    world.run_until(|world| world[player].server() == 1);
    world.on_matchmaker(|it, now| it.notify(now, &old.server, ended, Reply::new(drop)));
    world.run(seconds(1));
    assert_eq!((&world[player].search, world[player].party.id), (&SearchView::Idle, None));
}

#[test]
fn a_search_ends_if_its_match_was_played_before_the_players_server_heard_of_it() {
    let mut world = world_of(0, &[9; 2], |_| {});
    let players @ [.., stranded] = [0, 0, 0, 1].map(|server| world.arrive(at(server)));
    // A lost delivery holds up the next, so only the answer to the search reaches the server.
    world.withhold_deliveries(1, seconds(1));
    _ = world.begin_command(stranded, Command::CreateParty);
    world.run(seconds(1));
    find(&mut world, stranded, "2v2").unwrap();
    world.withhold_deliveries(1, seconds(90));
    start_match(&mut world, &players[..3], "2v2");
    await_result(&mut world, &players[..3]);
    assert_eq!(world[stranded].search, SearchView::Idle, "its server has not heard of the search");
    // The next leader has no result to tell.
    world.restart_matchmaker();
    world.run(seconds(40));
    let search = &world[stranded].search;
    assert!(matches!(search, SearchView::Ended(_, SearchEnd::Interrupted)), "{search:?}");
}
