//! Tests what every strategy promises, and what `balanced` adds.

use muster_matching::{Obstacle, Refusal};

use crate::lobby::{Lobby, mode, preferences, roster, sorted, teams};

#[test]
fn nine_who_stopped_widening_match_as_soon_as_a_tenth_arrives() {
    for mut lobby in Lobby::for_each_strategy("") {
        for step in 0..9 {
            lobby.party(&[1460.0 + 10.0 * f64::from(step)]);
        }
        lobby.no_match_within(3600);
        lobby.party(&[1555.0]);
        assert_eq!(lobby.pass().matches.len(), 1);
        assert!(lobby.pool.is_empty());
    }
}

#[test]
fn two_solos_complete_two_fours_and_the_trio_waits_on() {
    for mut lobby in Lobby::for_each_strategy("") {
        let [_, _, trio] = [4, 4, 3].map(|size| lobby.party(&vec![1500.0; size]));
        lobby.no_match_within(60);
        assert_eq!(lobby.obstacle(trio), Obstacle::PartySizes);
        lobby.solos(2, 1500.0);
        assert!(lobby.match_within(1).teams.iter().all(|team| team.tickets.len() == 2));
        assert_eq!((lobby.pool.len(), lobby.pool.get(trio).is_some()), (1, true));
    }
}

#[test]
fn a_party_of_six_is_refused_at_once() {
    let mut lobby = Lobby::new("");
    let six = lobby.ticket(&[1500.0; 6]);
    let refusal = Refusal::PartyTooLarge { mode: mode(), size: 6, largest: 5 };
    assert_eq!(lobby.pool.insert(six), Err(refusal));
    assert!(lobby.pool.is_empty());
}

#[test]
fn a_strong_duo_stays_together_though_splitting_it_would_balance_better() {
    for mut lobby in Lobby::for_each_strategy("") {
        let duo = lobby.party(&[1590.0, 1590.0]);
        lobby.solos(8, 1500.0);
        let found = lobby.match_within(120);
        assert_eq!(teams(&found)[0].len(), 4);
        assert_eq!(teams(&found)[0][0], duo);
        assert!((found.gap - 36.0).abs() < 1e-9);
    }
}

#[test]
fn ratings_of_200_and_1000_never_meet() {
    for mut lobby in Lobby::for_each_strategy("") {
        let weak = lobby.solos(5, 200.0);
        lobby.solos(5, 1000.0);
        lobby.no_match_within(600);
        let held = Obstacle::RatingWindow { window: 400.0, compatible: 5, needed: 10 };
        assert_eq!(lobby.obstacle(weak[0]), held);
    }
}

#[test]
fn ratings_must_differ_by_less_than_both_windows() {
    for mut lobby in Lobby::for_each_strategy("team_size = 1\npatience = '120s'") {
        lobby.party(&[1500.0]);
        lobby.no_match_within(100);
        lobby.party(&[1750.0]);
        lobby.no_match_within(15);
        assert_eq!(lobby.pass().matches.len(), 1);
    }
}

#[test]
fn a_player_narrows_the_window_only_as_far_as_the_operator_allows() {
    for (operator, player, window) in [
        ("", "max_window = 250", 250.0),
        ("", "max_window = 9000", 400.0),
        ("", "max_window = 5", 100.0),
        ("", "no_widening = true", 100.0),
        ("narrowest_window = 50", "max_window = 5", 50.0),
        ("narrowest_window = 400", "no_widening = true", 400.0),
    ] {
        let mut lobby = Lobby::new(operator);
        let ticket = lobby.solo_with(player);
        lobby.wait(60);
        assert_eq!(lobby.pool.status(ticket, lobby.now).unwrap().window, window, "{player}");
    }
}

#[test]
fn every_shape_of_match_is_filled() {
    for (count, size) in [(2, 1), (2, 8), (3, 3), (25, 4), (2, 50), (100, 1)] {
        for mut lobby in Lobby::for_each_strategy(&format!("teams = {count}\nteam_size = {size}")) {
            for player in 0..count * size {
                lobby.party(&[1500.0 + f64::from(player * 37 % 60)]);
            }
            let found = teams(&lobby.match_within(120));
            assert_eq!(
                found.iter().map(Vec::len).collect::<Vec<_>>(),
                vec![size as usize; count as usize]
            );
        }
    }
}

#[test]
fn many_or_large_teams_come_out_even() {
    for (count, size) in [(4, 5), (10, 6), (2, 50)] {
        let mut lobby =
            Lobby::new(&format!("teams = {count}\nteam_size = {size}\npatience = '0s'"));
        for party in 0..count * (size - 1) {
            let members = if party < count { 2 } else { 1 };
            lobby.party(&vec![1500.0 + f64::from(party * party * 37 % 97); members]);
        }
        let gap = lobby.match_within(1).gap;
        assert!(gap < 2.0, "{count} x {size}: {gap}");
    }
}

#[test]
fn patience_trades_waiting_for_a_closer_match() {
    let gap_with = |patience| {
        let mut lobby = Lobby::new(&format!("patience = '{patience}'"));
        let first = lobby.party(&[1500.0; 5]);
        lobby.party(&[1590.0; 5]);
        let early = lobby.wait(2).pop();
        early.map(|found| found.gap).unwrap_or_else(|| {
            assert_eq!(lobby.obstacle(first), Obstacle::Patience { gap: 90.0 });
            lobby.party(&[1502.0; 5]);
            lobby.match_within(1).gap
        })
    };
    assert_eq!((gap_with("0s"), gap_with("60s")), (90.0, 2.0));
}

#[test]
fn a_lone_match_starts_soon_however_uneven_when_nobody_else_comes() {
    let mut duel = Lobby::new("team_size = 1");
    duel.party(&[1500.0]);
    duel.party(&[1640.0]);
    assert_eq!(duel.match_within(5).gap, 140.0);

    let mut lobby = Lobby::new("");
    lobby.party(&[1590.0; 5]);
    lobby.solos(5, 1500.0);
    assert_eq!(lobby.match_within(5).gap, 90.0);
}

#[test]
fn an_uneven_match_is_held_back_while_others_keep_coming() {
    let mut lobby = Lobby::new("");
    lobby.party(&[1500.0; 5]);
    lobby.party(&[1590.0; 5]);
    for _ in 0..7 {
        lobby.no_match_within(3);
        lobby.party(&[2500.0]);
    }
}

#[test]
fn an_outlier_is_not_starved_by_a_stream_of_perfect_matches() {
    let mut lobby = Lobby::new("");
    let outlier = lobby.party(&[1595.0]);
    while lobby.pool.get(outlier).is_some() {
        assert!(lobby.now.since(muster_types::Time::ZERO) <= lobby.rules.patience);
        lobby.solos(10, 1500.0);
        lobby.pass();
    }
}

#[test]
fn the_oldest_of_equals_play_first() {
    for mut lobby in Lobby::for_each_strategy("") {
        let mut older = lobby.solos(9, 1500.0);
        lobby.no_match_within(5);
        older.push(lobby.solos(5, 1500.0)[0]);
        assert_eq!(roster(&lobby.match_within(1)), older);
    }
}

#[test]
fn parties_find_each_other_past_a_crowd_that_they_cannot_use() {
    let mut lobby = Lobby::new("");
    for step in 0..1000 {
        lobby.party(&[1400.0 + f64::from(step) / 5.0; 3]);
    }
    let fives = [1390.0, 1610.0].map(|rating| lobby.party(&[rating; 5]));
    assert_eq!(roster(&lobby.match_within(120)), fives);
}

#[test]
fn parties_find_each_other_past_a_crowd_with_narrow_windows() {
    let mut lobby = Lobby::new("");
    for step in 0..1000 {
        lobby.party_with(&[1400.0 + f64::from(step) / 5.0; 3], preferences("no_widening = true"));
    }
    let usable = [(1350.0, 2), (1650.0, 2), (1499.0, 3), (1501.0, 3)];
    let usable = usable.map(|(rating, size)| lobby.party(&vec![rating; size]));
    assert_eq!(roster(&lobby.match_within(120)), sorted(usable));
}

#[test]
fn a_duellist_past_their_patience_takes_a_newcomer_within_that_ones_greatest_window() {
    for typed in ["", "rules = [{ name = 'even', type = 'size-gap', max = 0 }]"] {
        let mut lobby = Lobby::new(&format!("team_size = 1\nmax_window = 5000\n{typed}"));
        let outlier = lobby.party(&[600.0]);
        let mut second = |ratings: [f64; 2], preferences: &str| {
            let add = |rating| lobby.party_with(&[rating], crate::lobby::preferences(preferences));
            (ratings.map(add), lobby.wait(1))
        };
        let has_outlier = |found: &muster_matching::Proposal| roster(found).contains(&outlier);
        for _ in 0..90 {
            assert!(!second([1500.0; 2], "").1.iter().any(has_outlier));
        }
        assert!(!second([1500.0; 2], "max_window = 800").1.iter().any(has_outlier));
        let ([_, nearer], matches) = second([1510.0, 1500.0], "");
        assert_eq!(Vec::from_iter(matches.iter().map(roster)), [[outlier, nearer]]);
    }
}

#[test]
fn case_14_a_strong_player_cannot_hide_behind_a_weak_partner() {
    let mut lobby = Lobby::new("team_size = 2");
    lobby.party(&[2500.0, 500.0]);
    lobby.solos(2, 1500.0);
    lobby.no_match_within(3600);
    let mut lobby = Lobby::new("team_size = 2");
    lobby.party(&[2500.0, 500.0]);
    lobby.solos(2, 2250.0);
    assert!(lobby.match_within(1).gap < 1.0);

    for mut lobby in Lobby::for_each_strategy("team_size = 2\nmax_party_spread = 800") {
        lobby.party(&[1900.0, 1100.0]);
        let wide = lobby.ticket(&[2500.0, 500.0]);
        assert_eq!(
            lobby.pool.insert(wide),
            Err(Refusal::PartyTooWide { mode: mode(), spread: 2000, widest: 800 })
        );
    }
}

#[test]
fn newcomers_meet_each_other_before_settled_players_who_are_a_little_nearer() {
    let mut lobby = Lobby::new("team_size = 1\npatience = '0s'");
    let [new, settled, other_new, other_settled] =
        [(1500.0, 350.0), (1501.0, 80.0), (1510.0, 350.0), (1511.0, 80.0)].map(
            |(rating, uncertainty)| {
                let mut ticket = lobby.ticket(&[rating]);
                ticket.members[0].uncertainty = uncertainty;
                let id = ticket.id;
                lobby.pool.insert(ticket).unwrap();
                id
            },
        );
    assert_eq!(
        sorted(lobby.pass().matches.iter().map(roster)),
        [[new, other_new], [settled, other_settled]]
    );
}
