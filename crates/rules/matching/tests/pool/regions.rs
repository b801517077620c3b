//! Latency as a price and as a limit, in every search.

use std::time::Duration;

use muster_matching::{
    Backfill, BackfillId, Obstacle, Preferences, RegionRoundTrips, Rules, rank_regions,
    slowest_round_trips,
};
use muster_types::{MatchId, Rating, RegionName, TicketId, Time};

use crate::lobby::{Lobby, mode, roster, rules};

const EU: [u64; 3] = [20, 120, 420];
const US: [u64; 3] = [120, 20, 220];
const ASIA: [u64; 3] = [420, 220, 20];
/// These are `balanced`, `two-stage`, the general search, and `short_handed`.
const SEARCHES: [&str; 4] = [
    "team_size = 1",
    "team_size = 1\nstrategy = 'two-stage'",
    "teams = [{ name = 'all', min = 2, max = 2 }]",
    "team_size = 2\nshort_handed = { after = '1s', min_players = 2 }",
];

fn round_trips(millis: &[u64]) -> RegionRoundTrips {
    let names = ["eu", "us", "asia"].map(RegionName::from_static);
    names.into_iter().zip(millis.iter().copied().map(Duration::from_millis)).collect()
}

fn from(millis: &[u64]) -> Preferences {
    Preferences { regions: round_trips(millis), ..Preferences::default() }
}

impl Lobby {
    fn solo_from(&mut self, millis: &[u64], rating: f64) -> TicketId {
        self.party_with(&[rating], from(millis))
    }
}

#[test]
fn neighbours_meet_once_the_limit_has_widened_and_the_far_never_do() {
    for search in SEARCHES {
        let mut lobby = Lobby::new(&format!("patience = '0s'\n{search}"));
        let (eu, asia) = (lobby.solo_from(&EU, 1500.0), lobby.solo_from(&[720, 420, 20], 1500.0));
        lobby.no_match_within(200);
        // An obstacle is that of a full match.
        let obstacle = match search.contains("short_handed") {
            true => Obstacle::TooFewPlayers { searching: 2, needed: 4 },
            false => Obstacle::Regions,
        };
        assert_eq!(lobby.obstacle(eu), obstacle, "{search}");
        lobby.pool.remove(eu);
        lobby.pool.remove(asia);

        // The limit takes in 100 ms after 7 s.
        let pair = [EU, US].map(|home| lobby.solo_from(&home, 1500.0));
        lobby.no_match_within(6);
        assert_eq!(roster(&lobby.match_within(3)), pair, "{search}");
    }
}

#[test]
fn a_player_who_is_far_from_every_region_plays_at_once_in_their_best() {
    for search in SEARCHES {
        let mut lobby = Lobby::new(&format!("patience = '0s'\n{search}"));
        let pair = [EU, [900, 1000, 1300]].map(|home| lobby.solo_from(&home, 1500.0));
        assert_eq!(roster(&lobby.match_within(2)), pair, "{search}");
    }
}

#[test]
fn a_near_opponent_is_preferred_to_a_slightly_more_even_one_who_is_further() {
    let mut lobby = Lobby::new("team_size = 1\nextra_round_trip.limit = '150ms'");
    let first = lobby.solo_from(&EU, 1500.0);
    lobby.solo_from(&US, 1501.0);
    let near = lobby.solo_from(&EU, 1530.0);
    assert_eq!(roster(&lobby.match_within(1)), [first, near]);
}

#[test]
fn a_busy_region_keeps_to_itself_where_a_thin_one_borrows() {
    let waits = [0, 40].map(|crowd| {
        let mut lobby = Lobby::new("team_size = 1\nextra_round_trip.limit = '150ms'");
        for home in [EU, US].repeat(crowd) {
            lobby.solo_from(&home, 2500.0);
        }
        lobby.pass();
        let pair = [EU, US].map(|home| lobby.solo_from(&home, 1500.0));
        let mut made = std::iter::repeat_with(|| lobby.pass().matches).take(1000);
        made.position(|matches| matches.iter().any(|own| roster(own) == pair)).unwrap()
    });
    assert!(waits[0] == 0 && waits[1] > 10, "{waits:?}");
}

#[test]
fn a_crowd_in_another_region_hides_nobody() {
    for search in ["team_size = 2", "teams = [{ name = 'side', count = 2, min = 2, max = 2 }]"] {
        let mut lobby = Lobby::new(&format!("patience = '0s'\nhonour_blocks = true\n{search}"));
        // Each of the crowd is near a region of their own, and so meets nobody.
        for number in 0..500 {
            let own = format!("island-{}", number).parse().unwrap();
            let regions = [(own, Duration::ZERO)].into();
            lobby.party_with(&[1500.0], Preferences { regions, ..Preferences::default() });
        }
        let four = [1470.0, 1490.0, 1510.0, 1530.0].map(|rating| lobby.solo_from(&EU, rating));
        assert_eq!(roster(&lobby.match_within(1)), four, "{search}");
    }
}

#[test]
fn a_running_match_takes_a_far_newcomer_only_within_their_limit() {
    let mut lobby = Lobby::new("backfill = true");
    let id = BackfillId { running: MatchId(1), team: 0 };
    let request = Backfill::new(id, mode(), Time::ZERO, 1, Rating::INITIAL);
    let region = Some(RegionName::from_static("eu"));
    lobby.pool.request_backfill(Backfill { region, ..request }).unwrap();
    lobby.solo_from(&US, 1500.0);
    let passes = (1..100).find(|_| !lobby.pass().filled.is_empty());
    assert_eq!(passes, Some(7 * 4));
}

#[test]
fn regions_are_ranked_by_the_mean_round_trip_and_within_the_modes_own() {
    let mut lobby = Lobby::new("");
    let tickets = [(&[1500.0; 3][..], US), (&[1500.0], EU), (&[1500.0], ASIA)]
        .map(|(ratings, home)| lobby.ticket(ratings).with_preferences(from(&home)));
    let ranked = |rules: &Rules, count: usize| {
        let names = rank_regions(rules, &tickets[..count], Time::from_millis(60_000));
        Vec::from_iter(names.iter().map(ToString::to_string)).join(" ")
    };
    let rules = rules("extra_round_trip.max = '300ms'");
    assert_eq!(ranked(&rules, 1), "us eu asia");
    assert_eq!(ranked(&rules, 2), "us eu");
    assert_eq!(ranked(&rules, 3), "us");
    let regions = ["asia", "eu"].map(RegionName::from_static).into();
    assert_eq!(ranked(&Rules { regions, ..rules }, 1), "eu asia");
}

#[test]
fn a_party_is_as_far_as_its_furthest_member_and_a_gap_counts_as_further_than_their_worst() {
    let members = [round_trips(&[20, 150]), round_trips(&ASIA), round_trips(&[])];
    assert_eq!(slowest_round_trips(&members), round_trips(&[420, 220, 250]));
}
