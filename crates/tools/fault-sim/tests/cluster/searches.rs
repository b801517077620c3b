use std::collections::{BTreeMap, BTreeSet};

use muster_matching::{Obstacle, RoundTripLimit, ShortHanded};
use muster_model::calls::{Arrival, PlayerCommand};
use muster_model::{PlayerOptions, PropertyMap, Reply, SearchEnd, SearchView};
use muster_records::Store;
use muster_types::MatchId;

use super::*;

fn ending(world: &World, player: Player) -> Option<SearchEnd> {
    if let SearchView::Ended(_, end) = world[player].search { Some(end) } else { None }
}

fn texts(texts: &[&str]) -> BTreeSet<String> {
    texts.iter().map(|&text| text.into()).collect()
}

fn properties(key: &str, value: &str) -> PropertyMap {
    BTreeMap::from([(key.into(), value.into())]).try_into().unwrap()
}

/// Has them search in `2v2`, and runs until they are asked whether they are ready.
fn reach_ready_check(world: &mut World, searchers: &[Player]) -> MatchId {
    searchers.iter().for_each(|&player| _ = find(world, player, "2v2").unwrap());
    world.run_until(|world| {
        searchers.iter().all(|&it| matches!(world[it].search, SearchView::ReadyCheck { .. }))
    });
    let SearchView::ReadyCheck { id, .. } = world[searchers[0]].search else { unreachable!() };
    id
}

fn with_ready_check() -> World {
    world_where("2v2", |mode| mode.ready_check_timeout = Some(seconds(10)))
}

#[test]
fn a_waiting_player_sees_the_wait_the_window_and_the_crowd_and_an_operator_sees_why() {
    let mut world = roomy();
    let [one, other] = arrive(&mut world);
    let ticket = find(&mut world, one, "5v5").unwrap();
    assert_eq!(find(&mut world, one, "5v5"), Ok(ticket));
    find(&mut world, other, "5v5").unwrap();
    world.run(seconds(11));
    let SearchView::Searching { waited, window, players, .. } = world[one].search else { panic!() };
    assert!((9..=11).contains(&waited.as_secs()) && (190..=215).contains(&window) && players == 2);
    let id = world[one].id();
    let why = world.on_matchmaker(|matchmaker, now| matchmaker.explain(now, id)).unwrap();
    assert_eq!(why[0].1, Obstacle::TooFewPlayers { searching: 2, needed: 10 });
}

#[test]
fn a_refused_search_does_not_cost_the_one_under_way() {
    let mut world = roomy();
    let [one, other] = arrive(&mut world);
    find(&mut world, one, "1v1").unwrap();
    assert!(matches!(find(&mut world, one, "no-such-mode"), Err(Refusal::NotFound(_))));
    find(&mut world, other, "1v1").unwrap();
    await_match(&mut world, &[one, other]);
}

#[test]
fn a_waiter_cannot_search() {
    let mut world = World::new(blueprint(&[1]));
    let [_, waiter] = arrive(&mut world);
    assert_eq!(find(&mut world, waiter, "1v1"), Err(Refusal::NotAdmitted));
}

#[test]
fn case_6_a_cancel_that_races_the_pass_wins_or_loses_and_the_caller_learns_which() {
    let (mut cancelled, mut matched) = (0, 0);
    for seed in 0..100 {
        let mut blueprint = Blueprint { seed, ..blueprint(&[9; 2]) };
        let duel = blueprint.matchmaker.modes.get_mut(&ModeName::from_static("1v1")).unwrap();
        (duel.match_length, duel.matching.rated) = (Duration::from_millis(400), Some(false));
        let mut world = World::new(blueprint);
        let players @ [racer, other] = arrive(&mut world);
        for round in 0..20 {
            let played = world[racer].results.len();
            players.into_iter().for_each(|player| _ = find(&mut world, player, "1v1").unwrap());
            world.run(Duration::from_millis(round * 7));
            let won = world.command(racer, Command::Cancel).is_ok();
            world.run(seconds(1));
            assert_eq!(world[racer].results.len(), played + usize::from(!won), "seed {seed}");
            assert_eq!(ending(&world, racer), won.then_some(SearchEnd::Cancelled), "seed {seed}");
            *(if won { &mut cancelled } else { &mut matched }) += 1;
            world.command(other, Command::Cancel).unwrap();
        }
        let lobby = world.store().lobby().unwrap();
        assert!(lobby.tickets.is_empty() && lobby.matches.is_empty());
        let activity = world.on_matchmaker(|it, _| it.activity()).unwrap();
        let searching: usize = activity.modes.values().map(|mode| mode.searching).sum();
        assert_eq!((activity.tickets, activity.matches, searching), (0, 0, 0));
    }
    assert!(cancelled > 200 && matched > 200, "{cancelled} cancelled, {matched} matched");
}

#[test]
fn case_7_matches_formed_at_one_instant_or_by_another_leader_have_different_ids() {
    let mut blueprint = blueprint(&[100; 3]);
    blueprint.matchmaker.pass_interval = seconds(20);
    blueprint.matchmaker.modes.values_mut().for_each(|mode| mode.matching.rated = Some(false));
    let (mut world, mut ids) = (World::new(blueprint), BTreeSet::new());
    let players: [Player; 40] = arrive(&mut world);
    for _ in 0..2 {
        start_match(&mut world, &players, "1v1");
        ids.extend(players.iter().map(|&player| world[player].current_match.as_ref().unwrap().id));
        await_result(&mut world, &players);
        world.restart_matchmaker();
        world.run(seconds(8));
    }
    assert_eq!(ids.len(), 40);
}

#[test]
fn a_match_starts_once_everyone_has_accepted() {
    let mut world = with_ready_check();
    let players: [Player; 4] = arrive(&mut world);
    let id = reach_ready_check(&mut world, &players);
    assert!(matches!(world.command(players[0], Command::Cancel), Err(Refusal::InMatch(_))));
    for player in players {
        assert!(world.store().lobby().unwrap().matches.is_empty());
        world.command(player, Command::AnswerReadyCheck { id, accept: true }).unwrap();
    }
    await_match(&mut world, &players);
}

#[test]
fn who_accepted_a_failed_ready_check_keeps_their_wait_and_who_did_not_is_penalized() {
    let mut world = with_ready_check();
    let players @ [silent, ..] = arrive::<4>(&mut world);
    let id = reach_ready_check(&mut world, &players);
    for &player in &players[1..] {
        world.command(player, Command::AnswerReadyCheck { id, accept: true }).unwrap();
    }
    world.run(seconds(11));
    assert_eq!(ending(&world, silent), Some(SearchEnd::Dodged));
    assert!(
        matches!(world[players[1]].search, SearchView::Searching { waited, .. } if waited >= seconds(10))
    );

    // A new session, and a new matchmaker, do not lift the penalty.
    world.leave(silent);
    world.restart_matchmaker();
    world.run(seconds(8));
    let grant = world.connect(silent, Connect::default()).unwrap();
    world.open(silent, grant);
    assert!(matches!(find(&mut world, silent, "2v2"), Err(Refusal::Penalty { .. })));
    world.run(seconds(55));
    reach_ready_check(&mut world, &[silent]);
}

#[test]
fn case_9_a_member_who_serves_a_penalty_is_named() {
    let mut world = with_ready_check();
    let players @ [dodger, leader, ..] = arrive::<4>(&mut world);
    let id = reach_ready_check(&mut world, &players);
    world.command(dodger, Command::AnswerReadyCheck { id, accept: false }).unwrap();
    form_party(&mut world, &[leader, dodger]);
    let Err(Refusal::Penalty { message, retry_after }) = find(&mut world, leader, "2v2") else {
        panic!()
    };
    assert!(
        message.contains(&world[dodger].id().to_string()) && retry_after > seconds(55),
        "{message}"
    );
}

#[test]
fn a_search_that_times_out_says_so() {
    let mut world = world_where("1v1", |mode| mode.matching.timeout = Some(seconds(5)));
    let [lonely] = arrive(&mut world);
    find(&mut world, lonely, "1v1").unwrap();
    world.run(seconds(6));
    assert_eq!(ending(&world, lonely), Some(SearchEnd::TimedOut));
}

#[test]
fn a_match_tells_its_roles_map_and_properties_and_who_set_them() {
    let mut world = world_where("2v2", |mode| {
        mode.matching.roles = [("tank".into(), 1), ("healer".into(), 1)].into();
        mode.matching.maps = vec!["forest".into(), "desert".into()];
        mode.properties = properties("season", "4");
    });
    let players: [Player; 4] = arrive(&mut world);
    for (&player, role) in players.iter().zip(["tank", "tank", "healer", "healer"]) {
        let options = PlayerOptions {
            roles: texts(&[role]),
            properties: properties("hero", role),
            ..Default::default()
        };
        world.command(player, Command::SetOptions(options)).unwrap();
        let search = Search {
            maps: texts(&["desert"]),
            properties: properties("tag", "x"),
            ..search("2v2")
        };
        world.command(player, Command::Find(search)).unwrap();
    }
    await_match(&mut world, &players);
    let spec = world[players[0]].current_match.clone().unwrap();
    assert_eq!(
        (spec.map.as_deref(), &spec.properties.backend),
        (Some("desert"), &properties("season", "4"))
    );
    for seat in &spec.seats {
        assert_eq!(seat.properties.client, properties("hero", seat.role.as_ref().unwrap()));
        assert_eq!(
            (&seat.ticket_properties.client, &seat.properties.backend),
            (&properties("tag", "x"), &PropertyMap::default())
        );
    }
}

#[test]
fn attributes_blocks_and_round_trips_keep_players_apart() {
    let mut world = world_where("1v1", |mode| {
        (mode.matching.equal, mode.matching.honour_blocks) = (vec!["build".into()], true);
        mode.matching.round_trip = Some(RoundTripLimit::default());
    });
    let [seeker, old_build, blocked, far, suitable] = arrive(&mut world);
    let enter = |world: &mut World, player, build, server, blocked: &[Player]| {
        let round_trips = [(World::server_name(server), Duration::from_millis(20))].into();
        let blocked = blocked.iter().map(|&it| world[it].id()).collect();
        world
            .command(
                player,
                Command::SetOptions(PlayerOptions { round_trips, blocked, ..Default::default() }),
            )
            .unwrap();
        let attributes = [("build".into(), texts(&[build]))].into();
        world.command(player, Command::Find(Search { attributes, ..search("1v1") })).unwrap();
    };
    enter(&mut world, seeker, "2", 0, &[blocked]);
    enter(&mut world, old_build, "1", 0, &[]);
    enter(&mut world, blocked, "2", 0, &[suitable]);
    enter(&mut world, far, "2", 1, &[]);
    world.run(seconds(60));
    assert!(world.store().lobby().unwrap().matches.is_empty() && world[seeker].results.is_empty());
    enter(&mut world, suitable, "2", 0, &[]);
    await_match(&mut world, &[seeker, suitable]);
}

#[test]
fn after_a_long_wait_empty_seats_are_marked_for_bots() {
    let terms = ShortHanded { after: seconds(20), min_players: 2, bots: true };
    let mut world = world_where("2v2", |mode| mode.matching.short_handed = Some(terms));
    let players: [Player; 3] = arrive(&mut world);
    start_match(&mut world, &players, "2v2");
    assert_eq!(world[players[0]].current_match.as_ref().unwrap().bots.iter().sum::<u32>(), 1);
    await_result(&mut world, &players);
}

#[test]
fn a_ticket_for_several_modes_plays_the_first_that_fills() {
    let mut world = roomy();
    let [flexible, duellist] = arrive(&mut world);
    let modes = ["5v5", "1v1"].map(ModeName::from_static).into();
    world.command(flexible, Command::Find(Search { modes, ..Search::default() })).unwrap();
    start_match(&mut world, &[duellist], "1v1");
    await_match(&mut world, &[flexible]);
    assert!(world.store().lobby().unwrap().tickets.is_empty());
}

#[test]
fn a_search_keeps_its_wait_through_a_restart_of_the_matchmaker() {
    let mut world = roomy();
    let [player] = arrive(&mut world);
    find(&mut world, player, "1v1").unwrap();
    world.run(seconds(20));
    world.restart_matchmaker();
    world.run(seconds(10));
    assert!(
        matches!(world[player].search, SearchView::Searching { waited, .. } if waited >= seconds(27))
    );
}

#[test]
fn a_search_on_a_server_that_was_lost_ends_and_its_player_is_told_when_it_returns() {
    let mut world = roomy();
    let [player] = arrive(&mut world);
    find(&mut world, player, "1v1").unwrap();
    world.stall_server(world[player].server(), seconds(20));
    world.run(seconds(10));
    assert!(world.store().lobby().unwrap().tickets.is_empty());
    world.run(seconds(15));
    assert_eq!(ending(&world, player), Some(SearchEnd::Interrupted));
}

#[test]
fn a_search_that_ended_just_before_its_leader_did_is_not_left_showing() {
    let mut world = world_where("1v1", |mode| mode.matching.timeout = Some(seconds(5)));
    let [player] = arrive(&mut world);
    find(&mut world, player, "1v1").unwrap();
    world.run_until(|world| world.store().lobby().unwrap().tickets.is_empty());
    world.restart_matchmaker();
    world.run(seconds(8));
    assert_eq!(ending(&world, player), Some(SearchEnd::TimedOut));
}

#[test]
fn a_new_session_does_not_inherit_the_search_of_one_that_left() {
    let mut world = roomy();
    let [player] = arrive(&mut world);
    find(&mut world, player, "1v1").unwrap();
    let (server, mut session) = (world[player].server(), world[player].grant().session);
    session.generation = session.generation.next();
    let origin = world.on_gateway(|gateway, _| gateway.servers()[server].peer.clone());
    let command = PlayerCommand {
        demand: muster_types::Demand::FULL,
        arrival: Arrival::Fresh,
        origin,
        session,
        request: Command::CreateParty.into(),
    };
    world.on_matchmaker(|matchmaker, now| {
        matchmaker.command(now, command, Reply::new(drop));
        assert_eq!(matchmaker.activity().unwrap().tickets, 0);
    });
}

#[test]
fn a_player_has_few_commands_under_way_and_holds_up_nobody_else() {
    let mut world = World::new(blueprint(&[9]));
    let [eager, other] = arrive(&mut world);
    let (answer, answers) = std::sync::mpsc::channel();
    for player in [eager; 20].into_iter().chain([other]) {
        let (session, answer) = (world[player].grant().session, answer.clone());
        let reply = Reply::new(move |outcome| answer.send(outcome).unwrap());
        world.on_server(0, |server, now| {
            server.command(now, session, Command::Cancel.into(), reply)
        });
    }
    let full = Refusal::LimitExceeded("a player has at most 16 commands under way".into());
    assert_eq!(Vec::from_iter(answers.try_iter()), vec![Err(full); 4]);
    world.run(seconds(1));
    assert_eq!(Vec::from_iter(answers.try_iter()), vec![Ok(CommandOutcome::Done); 17]);
    find(&mut world, eager, "1v1").unwrap();
}

#[test]
fn a_ticket_that_comes_back_from_a_ready_check_has_its_rating_in_the_pool_of_now() {
    let mut blueprint = blueprint(&[9]);
    blueprint.matchmaker.initial_rating = muster_types::Rating::saturating(1000.0);
    let mut next_season = blueprint.matchmaker.clone();
    next_season.modes.values_mut().for_each(|mode| mode.matching.pool = "next".parse().unwrap());
    blueprint
        .matchmaker
        .modes
        .values_mut()
        .for_each(|mode| mode.ready_check_timeout = Some(seconds(20)));
    let mut world = World::new(blueprint);
    let [one, other, newcomer] = arrive(&mut world);
    [one, other].into_iter().for_each(|player| _ = find(&mut world, player, "1v1").unwrap());
    world.run_until(|world| matches!(world[one].search, SearchView::ReadyCheck { .. }));
    world.drop_connection(other);
    world.run(seconds(3));
    world.on_matchmaker(|matchmaker, now| matchmaker.reconfigure(now, next_season));
    find(&mut world, newcomer, "1v1").unwrap();
    await_match(&mut world, &[one, newcomer]);
}

#[test]
fn a_paused_search_stays_paused_under_a_new_leader_and_a_silent_client_pauses_it_too() {
    for is_silent in [false, true] {
        let mut world = roomy();
        let [away, other] = arrive(&mut world);
        find(&mut world, away, "1v1").unwrap();
        if is_silent {
            world.fall_silent(away);
            world.run(seconds(35));
        } else {
            world.drop_connection(away);
            world.run(seconds(3));
        }
        find(&mut world, other, "1v1").unwrap();
        world.restart_matchmaker();
        world.run(seconds(10));
        assert!(world[other].current_match.is_none());
        world.open(away, world[away].grant().clone());
        await_match(&mut world, &[away, other]);
    }
}

#[test]
fn a_new_leader_matches_no_ticket_of_a_player_who_was_deleted_behind_the_last_ones_back() {
    let mut world = roomy();
    let [deleted, one, other] = arrive(&mut world);
    world.command(deleted, Command::Cancel).unwrap();
    let id = world[deleted].id();
    assert_eq!(world.store().delete_accounts(&[id]), Ok(vec![]));
    find(&mut world, deleted, "1v1").unwrap();
    world.restart_matchmaker();
    world.run(seconds(8));
    start_match(&mut world, &[one, other], "1v1");
}
