use muster_matching::{Backfill, BackfillId, Refusal};
use muster_types::{MatchId, Rating, Time};

use crate::lobby::{Lobby, leader, mode, preferences};

const ID: BackfillId = BackfillId { running: MatchId(7), team: 1 };

fn request(seats: usize) -> Backfill {
    Backfill::new(ID, mode(), Time::ZERO, seats, Rating::INITIAL)
}

#[test]
fn empty_seats_are_filled_before_a_new_match_is_made() {
    for mut lobby in Lobby::for_each_strategy("backfill = true") {
        lobby.pool.request_backfill(request(2)).unwrap();
        lobby.party(&[1500.0; 3]);
        lobby.party(&[2500.0]);
        let solos = lobby.solos(7, 1500.0);
        let pass = lobby.pass();
        assert_eq!(Vec::from_iter(pass.filled.iter().map(|it| it.ticket.id)), solos[..2]);
        assert_eq!((pass.matches.len(), lobby.pool.cancel_backfill(ID)), (0, None));
    }
}

#[test]
fn a_newcomer_keeps_the_rules_of_the_running_match() {
    let rules =
        "backfill = true\nequal = ['build']\nmaps = ['dust', 'ice']\nroles = { a = 1, b = 4 }";
    let mut lobby = Lobby::new(rules);
    lobby.solo_with("attributes.build = ['1']");
    lobby.solo_with("attributes.build = ['2']\nmaps = ['ice']");
    let leaver = lobby.solo_with("attributes.build = ['2']");
    let seat = Backfill {
        attributes: [("build".into(), ["2".into()].into())].into(),
        map: Some("dust".into()),
        roles: vec!["b".into()],
        barred: [leader(leaver)].into(),
        ..request(1)
    };
    lobby.pool.request_backfill(seat).unwrap();
    assert_eq!(lobby.pass().filled, []);
    let newcomer = lobby.solo_with("attributes.build = ['2']");
    assert_eq!(lobby.pass().filled[0].roles, [(leader(newcomer), "b".into())].into());
}

#[test]
fn a_cancelled_request_takes_nobody() {
    let mut lobby = Lobby::new("backfill = true");
    lobby.pool.request_backfill(request(1)).unwrap();
    assert_eq!(lobby.pool.cancel_backfill(ID), Some(request(1)));
    lobby.party(&[1500.0]);
    assert_eq!(lobby.pass().filled, []);
}

#[test]
fn a_mode_must_allow_backfill() {
    assert_eq!(Lobby::new("").pool.request_backfill(request(1)), Err(Refusal::NoBackfill(mode())));
}

#[test]
fn a_solo_player_is_not_put_against_a_premade_team() {
    let mut lobby = Lobby::new("backfill = true\npremade_only_against_premade = true");
    lobby.pool.request_backfill(Backfill { premade: true, ..request(1) }).unwrap();
    lobby.party(&[1500.0]);
    assert_eq!(lobby.pass().filled, []);
    lobby.pool.request_backfill(request(1)).unwrap();
    assert_eq!(lobby.pass().filled.len(), 1);
}

#[test]
fn a_substitute_is_found_behind_thousands_who_do_not_suit() {
    let mut lobby = Lobby::new("backfill = true\nteam_size = 3\nmaps = ['dust', 'ice']");
    // Pairs cannot make teams of three, so the crowd stays.
    let mut pair = |map| lobby.party_with(&[1500.0; 2], preferences(&format!("maps = ['{map}']")));
    let tickets = Vec::from_iter((0..3000).map(|n| pair(if n == 2500 { "dust" } else { "ice" })));
    lobby.pool.request_backfill(Backfill { map: Some("dust".into()), ..request(2) }).unwrap();
    let filled = (0..8).flat_map(|_| lobby.pass().filled).map(|filled| filled.ticket.id);
    assert_eq!(Vec::from_iter(filled), [tickets[2500]]);
}
