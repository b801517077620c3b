use std::collections::BTreeSet;
use std::time::Duration;

use muster_matching::{Obstacle, Preferences, Refusal};
use muster_types::{ServerName, TicketId};

use crate::lobby::{Lobby, leader, mode, preferences, roster, sorted};

fn duels(rules: &str) -> [Lobby; 2] {
    Lobby::for_each_strategy(&format!("team_size = 1\n{rules}"))
}

fn round_trips(millis: &[(&'static str, u64)]) -> Preferences {
    let measured = |&(name, millis)| (ServerName::from_static(name), Duration::from_millis(millis));
    Preferences { round_trips: millis.iter().map(measured).collect(), ..Preferences::default() }
}

fn playing(lobby: &mut Lobby, roles: &[&str]) -> TicketId {
    let ticket = lobby.ticket(&[1500.0]);
    let (id, roles) = (ticket.id, roles.iter().map(|&role| role.to_owned()).collect());
    let preferences = Preferences { roles: [(leader(id), roles)].into(), ..Preferences::default() };
    lobby.pool.insert(ticket.with_preferences(preferences)).unwrap();
    id
}

#[test]
fn builds_must_be_equal() {
    for mut lobby in duels("equal = ['build']") {
        let old = lobby.solo_with("attributes.build = ['1.0']");
        lobby.solo_with("attributes.build = ['1.1']");
        lobby.solo_with("");
        lobby.no_match_within(60);
        assert_eq!(lobby.obstacle(old), Obstacle::Attribute { name: "build".into() });
        let also_old = lobby.solo_with("attributes.build = ['1.0']");
        assert_eq!(roster(&lobby.match_within(1)), [old, also_old]);
    }
}

#[test]
fn an_overlap_is_shared_by_all_not_just_by_each_pair() {
    for mut lobby in duels("teams = 3\noverlap = ['language']") {
        let first = lobby.solo_with("attributes.language = ['de', 'en']");
        lobby.solo_with("attributes.language = ['en', 'fr']");
        lobby.solo_with("attributes.language = ['fr', 'de']");
        lobby.no_match_within(60);
        let last = lobby.solo_with("attributes.language = ['en']");
        assert_eq!(roster(&lobby.match_within(1)), [first, TicketId(2), last]);
    }
}

#[test]
fn the_map_is_one_that_all_accept() {
    for mut lobby in duels("maps = ['dust', 'ice', 'jungle']") {
        let picky = lobby.solo_with("maps = ['dust']");
        lobby.solo_with("maps = ['ice', 'jungle']");
        lobby.no_match_within(60);
        assert_eq!(lobby.obstacle(picky), Obstacle::Maps);
        lobby.solo_with("maps = ['jungle']");
        assert_eq!(lobby.match_within(1).map.as_deref(), Some("jungle"));
    }
}

#[test]
fn every_map_gets_played() {
    let mut lobby = Lobby::new("team_size = 1\nmaps = ['dust', 'ice', 'jungle']");
    lobby.solos(60, 1500.0);
    assert_eq!(BTreeSet::from_iter(lobby.wait(1).into_iter().flat_map(|it| it.map)).len(), 3);
}

#[test]
fn the_round_trip_limit_widens_until_a_server_suits_both() {
    for mut lobby in duels("round_trip = { limit = '50ms', widen = '10ms', max = '200ms' }") {
        let west = lobby.party_with(&[1500.0], round_trips(&[("west", 20), ("east", 180)]));
        lobby.party_with(&[1500.0], round_trips(&[("west", 155), ("east", 20)]));
        lobby.no_match_within(10);
        assert_eq!(lobby.obstacle(west), Obstacle::RoundTrip);
        assert_eq!(lobby.match_within(1).server, Some(ServerName::from_static("west")));
    }
}

#[test]
fn each_team_gets_its_roles() {
    let rules = "team_size = 3\nroles = { tank = 1, damage = 2 }";
    for mut lobby in Lobby::for_each_strategy(rules) {
        let damage: Vec<_> = (0..200).map(|_| playing(&mut lobby, &["damage"])).collect();
        let tank = playing(&mut lobby, &["tank"]);
        lobby.no_match_within(5);
        assert_eq!(lobby.obstacle(damage[0]), Obstacle::Roles);
        let flexible = playing(&mut lobby, &["tank", "damage"]);
        let found = lobby.match_within(1);
        for team in &found.teams {
            let tanks = Vec::from_iter(team.roles.iter().filter(|(_, role)| *role == "tank"));
            assert_eq!((tanks.len(), team.roles.len()), (1, 3));
            assert!([leader(tank), leader(flexible)].contains(tanks[0].0));
        }
    }
}

#[test]
fn a_premade_team_waits_for_another() {
    for mut lobby in Lobby::for_each_strategy("premade_only_against_premade = true") {
        let premade = lobby.party(&[1500.0; 5]);
        lobby.solos(9, 1500.0);
        lobby.no_match_within(120);
        assert_eq!(lobby.obstacle(premade), Obstacle::Premade);
        let rival = lobby.party(&[1500.0; 5]);
        assert_eq!(roster(&lobby.match_within(1)), [premade, rival]);
    }
}

#[test]
fn a_block_works_in_both_directions() {
    for mut lobby in duels("honour_blocks = true") {
        let pest = lobby.party(&[1500.0]);
        let blocked = [leader(pest)].into();
        lobby.party_with(&[1500.0], Preferences { blocked, ..Preferences::default() });
        lobby.no_match_within(120);
        assert_eq!(lobby.obstacle(pest), Obstacle::Blocks);
        let third = lobby.party(&[1500.0]);
        assert_eq!(roster(&lobby.match_within(1)), [pest, third]);
    }
}

#[test]
fn after_a_long_wait_a_match_starts_short_handed_and_even() {
    for mut lobby in Lobby::for_each_strategy("short_handed = { after = '20s', min_players = 6 }") {
        lobby.party(&[1500.0; 4]);
        lobby.solos(2, 1500.0);
        lobby.no_match_within(25);
        lobby.party(&[1500.0]);
        let found = lobby.match_within(2);
        let sizes = found.teams.iter().map(|team| (team.tickets.len(), team.bots));
        assert_eq!(sorted(sizes), [(1, 0), (3, 0)]);
    }
}

#[test]
fn a_lone_player_gets_bots_but_not_before_the_wait_is_over() {
    let rules = "short_handed = { after = '20s', min_players = 1, bots = true }";
    for mut lobby in Lobby::for_each_strategy(rules) {
        lobby.party(&[1700.0]);
        lobby.no_match_within(19);
        let found = lobby.match_within(1);
        let seats = found.teams.iter().map(|team| (team.bots, team.rating.points() as u32));
        assert_eq!(sorted(seats), [(4, 1700), (5, 1700)]);
    }
}

#[test]
fn an_unrated_mode_ignores_ratings() {
    for mut lobby in duels("rated = false") {
        let pair = [200.0, 2900.0].map(|rating| lobby.party(&[rating]));
        assert_eq!(roster(&lobby.match_within(1)), pair);
    }
}

#[test]
fn a_ticket_that_could_never_play_is_refused_with_the_reason() {
    let language = Refusal::MissingAttribute { mode: mode(), attribute: "language".into() };
    let healers = [1000, 1001].map(|id| (muster_types::PlayerId(id), ["healer".into()].into()));
    let healers = Preferences { roles: healers.into(), ..Preferences::default() };
    for (rules, preferences, refusal) in [
        ("overlap = ['language']", preferences(""), language),
        ("maps = ['dust']", preferences("maps = ['ice']"), Refusal::NoSuchMap(mode())),
        ("roles = { healer = 1, damage = 4 }", healers, Refusal::RolesDoNotFit(mode())),
        ("round_trip = {}", round_trips(&[("far", 900)]), Refusal::NoServerInReach(mode())),
        ("", preferences(&format!("maps = ['{}']", "x".repeat(999))), Refusal::TooMany("maps")),
    ] {
        let mut lobby = Lobby::new(rules);
        let ticket = lobby.ticket(&[1500.0; 2]).with_preferences(preferences);
        assert_eq!(lobby.pool.insert(ticket), Err(refusal));
    }
}

#[test]
fn two_who_share_a_server_are_found_behind_hundreds_who_share_none() {
    for mut lobby in duels("round_trip = { limit = '50ms', widen = '0s' }\nwiden = 0") {
        let mut near = |server: usize| {
            let name = format!("s{server}").parse().unwrap();
            let round_trips = [(name, Duration::from_millis(10))].into();
            lobby.party_with(&[1500.0], Preferences { round_trips, ..Preferences::default() })
        };
        let tickets = Vec::from_iter((0..300).map(|n| near(if n == 290 { 200 } else { n })));
        assert_eq!(roster(&lobby.match_within(5)), [tickets[200], tickets[290]]);
    }
}
