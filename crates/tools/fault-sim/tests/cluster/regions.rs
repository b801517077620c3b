//! A cluster of three regions, 250 ms apart. Servers 0 and 3 are in the first, with the store and the leader.

use muster_game::Ending;
use muster_model::{PlayerOptions, SessionItem};
use muster_records::Store;

use super::matches::rated_matches;
use super::*;

fn three_regions(capacities: &[u32]) -> World {
    let between_regions = Duration::from_millis(250);
    let mut blueprint = Blueprint { regions: 3, between_regions, ..blueprint(capacities) };
    blueprint.matchmaker.modes.values_mut().for_each(|mode| mode.match_length = seconds(20));
    World::new(blueprint)
}

/// A player lives in one region, and the next in the ring is the nearer of the others.
fn from(home: usize) -> Connect {
    let time = |(step, millis)| {
        (World::region_name((home + step) % 3).as_site(), Duration::from_millis(millis))
    };
    Connect { round_trips: (0..).zip([20, 270, 280]).map(time).collect(), ..Connect::default() }
}

fn arrive_from(world: &mut World, home: usize) -> Player {
    let player = world.arrive(from(home));
    let round_trips = from(home).round_trips.into_iter().collect();
    world
        .command(player, Command::SetOptions(PlayerOptions { round_trips, ..Default::default() }))
        .unwrap();
    player
}

/// Gives the region that the player was told is their nearest, if they are seated in another.
fn told(world: &World, player: Player) -> Option<String> {
    let mut states = world[player].items.iter().filter_map(|item| match item {
        SessionItem::State(state) => Some(state),
        SessionItem::Event(..) => None,
    });
    states.next_back().unwrap().nearest_region.as_ref().map(ToString::to_string)
}

#[test]
fn a_full_region_spills_into_the_next_nearest_and_when_all_are_full_the_wait_is_at_home() {
    let mut world = three_regions(&[1; 6]);
    let players = [(); 7].map(|()| {
        world.run(seconds(2));
        world.arrive(from(1))
    });
    assert_eq!(players.map(|player| world[player].server() % 3), [1, 1, 2, 2, 0, 0, 1]);
    assert_eq!(
        players.map(|player| told(&world, player).is_some()),
        [false, false, true, true, true, true, false]
    );
    assert_eq!(told(&world, players[2]).unwrap(), "region-1");
    assert!(!world[players[6]].admitted);

    world.leave(players[2]);
    world.run_until(|world| world[players[6]].admitted);
    assert_eq!((world[players[6]].server() % 3, told(&world, players[6]).is_some()), (2, true));
}

#[test]
fn a_draining_servers_players_stay_in_their_region() {
    let mut world = three_regions(&[9; 6]);
    let player = arrive_from(&mut world, 2);
    let before = world[player].server();
    world.on_server(before, |server, now| server.drain(now));
    world.run_until(|world| world[player].server() != before);
    assert_eq!(world[player].server() % 3, 2);
}

#[test]
fn friends_in_two_regions_play_on_mirrors_near_their_homes() {
    let mut world = three_regions(&[9; 3]);
    let players = [1, 2, 1, 1].map(|home| arrive_from(&mut world, home));
    form_party(&mut world, &players[..2]);
    for player in [players[0], players[2], players[3]] {
        find(&mut world, player, "2v2").unwrap();
    }
    await_match(&mut world, &players);
    let spec = world[players[0]].current_match.clone().unwrap();
    assert_eq!(spec.region, Some(World::region_name(1)));
    await_result(&mut world, &players);
    assert_eq!(players.map(|player| world[player].server()), [1, 2, 1, 1]);
    assert_eq!(players.map(|player| rated_matches(&mut world, player)), [1; 4]);
}

#[test]
fn placement_brings_home_a_player_who_was_seated_far_away() {
    let mut world = three_regions(&[9, 2, 9]);
    let [first, leaver, spilled] = [1; 3].map(|home| arrive_from(&mut world, home));
    assert_eq!(world[spilled].server(), 2);
    world.leave(leaver);
    world.run(seconds(3));
    start_match(&mut world, &[first, spilled], "1v1");
    world.run(seconds(5));
    assert_eq!((world[spilled].server(), told(&world, spilled)), (1, None));
}

#[test]
fn a_lost_region_loses_only_its_own_matches_and_its_players_come_back_through_another() {
    let mut world = three_regions(&[9; 3]);
    let pairs = [0, 1, 2].map(|home| [home; 2].map(|home| arrive_from(&mut world, home)));
    pairs.iter().for_each(|pair| start_match(&mut world, pair, "1v1"));
    let ids = pairs.map(|pair| world[pair[0]].current_match.clone().unwrap().id);
    world.run(seconds(2));
    world.kill_server(1);
    world.cut_off_region(1, world.now() + seconds(600));
    await_result(&mut world, &[pairs[0], pairs[2]].concat());
    let is_aborted =
        |id| world.store().result(id).unwrap().unwrap().verdict.ending == Ending::Aborted;
    assert_eq!(ids.map(is_aborted), [false, true, false]);

    for player in pairs[1] {
        let grant = std::iter::repeat_with(|| world.connect(player, from(1))).flatten().next();
        world.open(player, grant.unwrap());
        world[player].current_match = None;
        world.run(seconds(1));
        assert_eq!((world[player].server(), told(&world, player).unwrap()), (2, "region-1".into()));
    }
    start_match(&mut world, &pairs[1], "1v1");
}

#[test]
fn a_region_that_is_cut_off_finishes_its_match_and_delivers_the_result_later() {
    let mut world = three_regions(&[9; 3]);
    let pair = [2; 2].map(|home| arrive_from(&mut world, home));
    start_match(&mut world, &pair, "1v1");
    let id = world[pair[0]].current_match.clone().unwrap().id;
    world.run(seconds(2));
    world.cut_off_region(2, world.now() + seconds(90));
    world.run(seconds(80));
    assert_eq!(world.store().result(id).unwrap().unwrap().verdict.ending, Ending::Aborted);
    assert!(world[pair[0]].confirmed().unwrap().0 >= 400);

    world.run(seconds(20));
    assert_eq!(world.store().result(id).unwrap().unwrap().verdict.ending, Ending::TimeLimit);
    assert_eq!(pair.map(|player| rated_matches(&mut world, player)), [1; 2]);
}
