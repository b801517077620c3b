//! Teams as a list, and each kind of entry of `rules`.

use std::time::Duration;

use muster_matching::{Backfill, BackfillId, Obstacle, Preferences, Refusal};
use muster_types::{MatchId, Rating};

use crate::lobby::{Lobby, leader, mode, roster, rules, teams};

const ATTRIBUTES: &str = "rated = false\npatience = '0s'\nattributes = [
    { name = 'skill', type = 'number', default = 0 }, { name = 'hero', type = 'text', default = '' },
    { name = 'tags', type = 'list', default = [] }, { name = 'foes', type = 'list', default = [] },
    { name = 'rank', type = 'number', default = 0, backend_only = true }]";

fn lobby(teams: &str, rules: &str) -> Lobby {
    Lobby::new(&format!("{teams}\n{ATTRIBUTES}\nrules = [{rules}]"))
}

#[test]
fn each_rule_turns_away_one_group_names_itself_and_takes_another() {
    let duel = "team_size = 1";
    let trio = "teams = [{ name = 'all', max = 3 }]";
    let cases: &[(&str, &str, &[&str], &str)] = &[
        (
            duel,
            "type = 'spread', attribute = 'skill', max = 5",
            &["skill = 0", "skill = 5.5"],
            "skill = -5",
        ),
        (
            duel,
            "type = 'team-gap', attribute = 'skill', min = 5",
            &["skill = 0", "skill = 4"],
            "skill = 5",
        ),
        (
            trio,
            "type = 'distance-from-mean', attribute = 'skill', max = 2",
            &["skill = 0", "skill = 0", "skill = 4"],
            "skill = -3",
        ),
        (
            trio,
            "type = 'count', attribute = 'hero', value = 'ax', min = 1, max = 1",
            &["hero = 'bo'"; 3],
            "hero = 'ax'",
        ),
        (duel, "type = 'same', attribute = 'hero'", &["hero = 'ax'", "hero = 'bo'"], "hero = 'ax'"),
        (duel, "type = 'distinct', attribute = 'hero'", &["hero = 'ax'"; 2], "hero = 'bo'"),
        (
            duel,
            "type = 'overlap', attribute = 'tags', min = 2",
            &["tags = ['a', 'b']", "tags = ['b', 'c']"],
            "tags = ['a', 'b', 'd']",
        ),
        (
            duel,
            "type = 'listed', attribute = 'foes', among = 'players', max = 0",
            &["foes = ['rival']", ""],
            "",
        ),
        (
            duel,
            "type = 'compare', attribute = 'skill', of = 'sum', is = '>', value = 10",
            &["skill = 6", "skill = 4"],
            "skill = 5",
        ),
    ];
    for &(teams, rule, misfits, fitting) in cases {
        let mut lobby = lobby(teams, &format!("{{ name = 'it', {rule} }}"));
        let rival = format!("'{}'", leader(muster_types::TicketId(2)));
        let first = Vec::from_iter(
            misfits.iter().map(|own| lobby.having(&[&own.replace("'rival'", &rival)])),
        )[0];
        assert_eq!(lobby.wait(10), [], "{rule}");
        assert_eq!(lobby.obstacle(first), Obstacle::Rules { names: vec!["it".into()] }, "{rule}");
        let newcomer = lobby.having(&[fitting]);
        assert!(roster(&lobby.match_within(1)).contains(&newcomer), "{rule}");
    }
}

#[test]
fn hunters_meet_a_monster_that_is_strong_enough_and_start_short_after_a_wait() {
    let mut lobby = lobby(
        "teams = [{ name = 'hunters', min = { 0s = 3, 10s = 2 }, max = 3 }, { name = 'monster', max = 1 }]",
        "{ name = 'cast', type = 'compare', teams = ['monster'], attribute = 'hero', is = '=', text = 'beast' },
         { name = 'humans', type = 'count', teams = ['hunters'], attribute = 'hero', value = 'beast', max = 0 },
         { name = 'worthy', type = 'compare', teams = ['monster'], attribute = 'skill', is = '>=', other = { attribute = 'skill', of = 'greatest', teams = ['hunters'] } }",
    );
    let hunters = lobby.having(&["skill = 3", "skill = 7"]);
    lobby.having(&["hero = 'beast', skill = 6"]);
    let monster = lobby.having(&["hero = 'beast', skill = 7"]);
    lobby.no_match_within(9);
    let found = lobby.match_within(1);
    assert_eq!(
        Vec::from_iter(found.teams.iter().map(|team| team.tickets[0].id)),
        [hunters, monster]
    );

    let pack = lobby.ticket_of(&["attributes.hero = 'beast'"; 2]);
    assert_eq!(
        lobby.pool.insert(pack),
        Err(Refusal::BreaksRule { mode: mode(), rule: "humans".into() })
    );
}

#[test]
fn a_limit_takes_its_steps_by_the_oldest_ticket_or_by_the_newest() {
    for (by, seconds) in [("oldest", 4), ("newest", 9)] {
        let rule =
            "{ name = 'near', type = 'spread', attribute = 'skill', max = { 0s = 1, 10s = 50 } }";
        let mut lobby = lobby(&format!("team_size = 1\nrelax_by = '{by}'"), rule);
        lobby.having(&["skill = 0"]);
        lobby.no_match_within(5);
        lobby.having(&["skill = 50"]);
        lobby.no_match_within(seconds);
        lobby.match_within(1);
    }
}

#[test]
fn a_party_counts_with_its_members_own_values_or_with_one_for_all() {
    for (party, suits) in
        [("own", None), ("least", Some(0)), ("mean", Some(1)), ("greatest", Some(2))]
    {
        let rule = format!(
            "{{ name = 'near', type = 'spread', attribute = 'skill', party = '{party}', max = 4 }}"
        );
        let mut lobby = lobby("teams = [{ name = 'all', max = 3 }]", &rule);
        let duo = lobby.ticket_of(&["attributes.skill = 0", "attributes.skill = 20"]);
        assert_eq!(lobby.pool.insert(duo).is_ok(), suits.is_some());
        let solos = [0, 10, 20].map(|skill| lobby.having(&[&format!("skill = {skill}")]));
        assert_eq!(
            lobby.wait(2).first().map(|found| roster(found)[1]),
            suits.map(|own| solos[own])
        );
    }
}

#[test]
fn either_group_of_rules_will_do() {
    let mut lobby = lobby(
        "team_size = 1",
        "{ name = 'near', type = 'spread', attribute = 'skill', max = 1 }, { name = 'mirror', type = 'same', attribute = 'hero' },
         { name = 'one', type = 'either', groups = [['near'], ['mirror']] }",
    );
    let ax = lobby.having(&["skill = 0, hero = 'ax'"]);
    let bo = lobby.having(&["skill = 9, hero = 'bo'"]);
    lobby.no_match_within(6);
    assert_eq!(lobby.obstacle(ax).to_string(), "no match keeps the rule `near`, or `mirror`");
    let [other_ax, near_bo] =
        ["skill = 50, hero = 'ax'", "skill = 10"].map(|own| lobby.having(&[own]));
    let mut pairs = Vec::from_iter(lobby.wait(1).iter().map(roster));
    pairs.sort();
    assert_eq!(pairs, [[ax, other_ax], [bo, near_bo]]);
}

#[test]
fn a_match_is_played_at_the_site_whose_slowest_party_is_quickest() {
    let mut lobby = lobby("team_size = 1", "{ name = 'near', type = 'latency', max_ms = 50 }");
    for (east, west) in [(10, 30), (45, 35)] {
        let time = |ms: u32| format!("{{ secs = 0, nanos = {} }}", ms * 1_000_000);
        let ticket = lobby.ticket_of(&[&format!(
            "round_trips = {{ east = {}, west = {} }}",
            time(east),
            time(west)
        )]);
        lobby.pool.insert(ticket).unwrap();
    }
    assert_eq!(lobby.match_within(1).server.unwrap().as_str(), "west");
    let unmeasured = lobby.ticket_of(&[""]);
    assert!(matches!(lobby.pool.insert(unmeasured), Err(Refusal::BreaksRule { .. })));
}

#[test]
fn a_preference_chooses_among_legal_partners_and_a_balance_evens_the_teams_out() {
    let mut picky = lobby(
        "team_size = 1",
        "{ name = 'best', type = 'prefer', attribute = 'skill', first = 'highest' }",
    );
    let [first, _, best] = [1, 2, 9].map(|skill| picky.having(&[&format!("skill = {skill}")]));
    assert_eq!(roster(&picky.match_within(1)), [first, best]);

    let mut even = lobby("team_size = 2\nbalance = 'skill'", "");
    let [a, b, c, d] = [1, 2, 10, 11].map(|skill| even.having(&[&format!("skill = {skill}")]));
    assert_eq!(teams(&even.match_within(1)), [[a, d], [b, c]]);
}

#[test]
fn one_team_is_unrated_and_holds_out_for_a_full_match_while_it_is_patient() {
    let mut lobby = Lobby::new("teams = [{ name = 'crew', min = 2, max = 4 }]");
    assert_eq!(lobby.rules.rating_pool(), None);
    let [first, _] = [100.0, 3000.0].map(|rating| lobby.party(&[rating]));
    lobby.no_match_within(4);
    assert_eq!(lobby.obstacle(first), Obstacle::EmptySeats { seats: 2 });
    assert_eq!(roster(&lobby.match_within(2)).len(), 2);
    lobby.solos(4, 1500.0);
    assert_eq!(roster(&lobby.pass().matches[0]).len(), 4);
}

#[test]
fn an_attribute_is_refused_if_it_is_of_another_type_or_only_the_backend_may_set_it() {
    let mut lobby = lobby("team_size = 1", "");
    let wrong = lobby.ticket_of(&["attributes.skill = 'high'"]);
    assert_eq!(
        lobby.pool.insert(wrong).unwrap_err().to_string(),
        "`ranked` needs a number for the attribute `skill`"
    );
    let claimed = lobby.ticket_of(&["attributes.rank = 1"]);
    assert!(matches!(lobby.pool.insert(claimed.clone()), Err(Refusal::BackendOnly { .. })));
    let vouched = Preferences { is_from_backend: true, ..claimed.preferences().clone() };
    assert_eq!(lobby.pool.insert(claimed.with_preferences(vouched)), Ok(()));
}

#[test]
fn backfill_keeps_the_rules_across_the_requests_of_one_match() {
    let mut lobby = lobby(
        "team_size = 2\nbackfill = true",
        "{ name = 'heroes', type = 'distinct', attribute = 'hero' }, { name = 'even', type = 'size-gap', max = 0 }",
    );
    let seated = vec![
        (0, lobby.ticket_of(&["attributes.hero = 'ax'"])),
        (1, lobby.ticket_of(&["attributes.hero = 'bo'"])),
    ];
    for team in [0, 1] {
        let request = Backfill::new(
            BackfillId { running: MatchId(1), team },
            mode(),
            lobby.now,
            1,
            Rating::INITIAL,
        );
        lobby.pool.request_backfill(Backfill { seated: seated.clone(), ..request }).unwrap();
    }
    let [_, cy, _] = ["ax", "cy", "cy"].map(|hero| lobby.having(&[&format!("hero = '{hero}'")]));
    assert_eq!(Vec::from_iter(lobby.pass().filled.iter().map(|own| own.ticket.id)), [cy]);
}

#[test]
fn two_at_one_site_are_paired_among_hundreds_at_others() {
    let mut lobby = Lobby::new("team_size = 1\nround_trip = {}");
    let mut at = |site: String, rating| {
        let round_trips = [(site.parse().unwrap(), Duration::from_millis(20))].into();
        lobby.party_with(&[rating], Preferences { round_trips, ..Preferences::default() })
    };
    (0..200).for_each(|site| _ = at(format!("site-{site}"), 1500.0));
    let pair = [1490.0, 1510.0].map(|rating| at("shared".into(), rating));
    assert_eq!(roster(&lobby.match_within(2)), pair);
}

#[test]
fn those_who_have_just_met_play_others_who_are_nearly_as_near_or_else_each_other() {
    let mut lobby = Lobby::new("team_size = 1");
    let rivals = [1500.0, 1505.0].map(|rating| lobby.party(&[rating]));
    let search_again = |lobby: &mut Lobby, found: &muster_matching::Proposal| {
        found.tickets().for_each(|ticket| lobby.pool.insert(ticket.clone()).unwrap());
    };
    let first = lobby.match_within(1);
    search_again(&mut lobby, &first);
    assert_eq!(roster(&lobby.match_within(1)), rivals);
    search_again(&mut lobby, &first);
    [1530.0, 1535.0].iter().for_each(|&rating| _ = lobby.party(&[rating]));
    let matches = lobby.wait(1);
    assert!(matches.len() == 2 && matches.iter().all(|found| roster(found) != rivals));
}

#[test]
fn rules_that_make_no_sense_are_refused_by_name() {
    for (teams, rule, complaint) in [
        (
            "",
            "type = 'spread', attribute = 'hero', max = 1",
            "`it`: cannot read `hero`, which is a text",
        ),
        ("", "type = 'spread', attribute = 'luck', max = 1", "`luck` is not in `attributes`"),
        ("", "type = 'spread', attribute = 'skill'", "needs a `min` or a `max`"),
        ("", "type = 'size-gap', max = 0, teams = ['red']", "`red` is not in `teams`"),
        ("", "type = 'either', groups = [['it']]", "is itself an `either`"),
        ("teams = [{ name = 'red', min = 3, max = 2 }]", "type = 'latency'", "1 <= min <= max"),
        ("strategy = 'two-stage'", "type = 'latency'", "strategy: does not go with `rules`"),
    ] {
        let error = rules(&format!("{teams}\n{ATTRIBUTES}\nrules = [{{ name = 'it', {rule} }}]"))
            .validate();
        assert!(error.clone().unwrap_err().to_string().contains(complaint), "{error:?}");
    }
    let misspelt = toml::from_str::<muster_matching::Rules>(
        "rules = [{ name = 'it', type = 'size-gap', most = 1 }]",
    );
    assert!(misspelt.unwrap_err().to_string().contains("unknown field `most`"));
}

#[test]
fn the_rule_that_no_ticket_can_keep_for_a_team_is_named() {
    let mut lobby = lobby(
        "teams = [{ name = 'hunters', max = 2 }, { name = 'monster', max = 1 }]",
        "{ name = 'one beast', type = 'count', attribute = 'hero', value = 'beast', teams = ['monster'], min = 1 }",
    );
    let hunters = ["hero = 'ax'"; 4].map(|own| lobby.having(&[own]));
    lobby.no_match_within(6);
    assert_eq!(lobby.obstacle(hunters[0]), Obstacle::Rules { names: vec!["one beast".into()] });
}
