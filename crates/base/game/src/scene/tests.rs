use super::*;
use crate::{Passthrough, Replica};

fn setup() -> Setup {
    Setup::new(vec![Team(0), Team(1)], 2, 0, 100)
}

fn scene() -> Scene {
    Scene::new(Box::new(Passthrough::new(&setup())), &setup(), Slot(3))
}

fn started() -> Scene {
    let mut scene = scene();
    scene.step([by(0, Action::Loaded), by(1, Action::Loaded)]);
    scene
}

fn by(seat: u16, action: Action) -> Event {
    Event { seat: Seat(seat), action }
}

fn input(seat: u16, sequence: u32) -> Event {
    by(seat, Action::Input { sequence, payload: Bytes::from_static(b"x") })
}

#[test]
fn play_starts_when_all_have_loaded() {
    assert_eq!(started().step([]).phase, Phase::Playing);
}

#[test]
fn play_starts_at_the_deadline_without_a_slow_loader() {
    let setup = Setup { seats: vec![Team(0), Team(1), Team(1)], ..setup() };
    let mut scene = Scene::new(Box::new(Passthrough::new(&setup)), &setup, Slot(3));
    let phases = [(); 4].map(|()| scene.step([0, 1].map(|seat| by(seat, Action::Loaded))).phase);
    assert_eq!(phases, [Phase::Loading, Phase::Loading, Phase::Loading, Phase::Playing]);
}

#[test]
fn a_match_ends_at_the_deadline_when_a_whole_team_is_missing() {
    let mut scene = scene();
    let phases = [(); 4].map(|()| scene.step([by(0, Action::Loaded)]).phase);
    assert_eq!(phases, [Phase::Loading, Phase::Loading, Phase::Loading, Phase::Final]);
    assert_eq!(scene.verdict(), Some(&Verdict { ending: Ending::Forfeit, ranks: vec![1, 2] }));
}

#[test]
fn one_whose_opponent_left_while_loading_wins_without_loading() {
    let mut scene = scene();
    while scene.step([by(0, Action::Left)]).phase != Phase::Final {}
    assert_eq!(scene.verdict(), Some(&Verdict { ending: Ending::Forfeit, ranks: vec![2, 1] }));
}

#[test]
fn an_input_while_loading_is_rejected_and_its_bytes_go_no_further() {
    let emptied = by(0, Action::Input { sequence: 1, payload: Bytes::new() });
    assert_eq!(scene().step([input(0, 1)]).events, [Judged { event: emptied, accepted: false }]);
}

#[test]
fn a_repeated_input_and_an_unknown_seat_are_dropped() {
    let slot = started().step([input(0, 1), input(0, 1), input(7, 1), input(1, 1)]);
    let events: Vec<_> = slot.events.into_iter().map(|judged| judged.event).collect();
    assert_eq!(events, [input(0, 1), input(1, 1)]);
}

#[test]
fn the_last_team_present_wins_by_forfeit() {
    let mut scene = started();
    assert_eq!(scene.step([by(0, Action::Left)]).phase, Phase::Final);
    assert_eq!(scene.verdict(), Some(&Verdict { ending: Ending::Forfeit, ranks: vec![2, 1] }));
    assert_eq!(scene.leavers(), [Seat(0)]);
}

#[test]
fn one_who_reports_and_then_goes_wins_nothing_by_it() {
    for opponent_leaves in [false, true] {
        let mut scene = started();
        scene.step([by(0, Action::Report { ranks: vec![0, 7] }), by(0, Action::Left)]);
        while scene.step(opponent_leaves.then(|| by(1, Action::Left))).phase != Phase::Final {}
        assert_eq!(scene.verdict(), Some(&Verdict::unranked(Ending::Disputed)));
        assert_eq!(scene.attendance().reports, [[1, 2]]);
    }
}

#[test]
fn a_match_that_everyone_leaves_is_unranked() {
    let mut scene = started();
    scene.step([by(0, Action::Left), by(1, Action::Left)]);
    assert_eq!(scene.verdict(), Some(&Verdict::unranked(Ending::Abandoned)));
}

#[test]
fn newcomers_join_in_any_order_and_play_does_not_wait_for_them() {
    let mut scene = started();
    scene.step([]);
    let joined =
        |seats: &[u16]| Action::Joined { seats: seats.iter().copied().map(Team).collect() };
    scene.step([by(3, joined(&[0, 1, 0, 1])), by(2, joined(&[0, 1, 0])), by(0, Action::Left)]);
    let slot = scene.step([input(2, 1)]);
    assert_eq!((scene.seats(), slot.phase, slot.events[0].accepted), (4, Phase::Playing, true));
}

#[test]
fn a_replica_follows_from_a_snapshot_and_notices_a_missed_slot() {
    let mut scene = started();
    scene.step([input(0, 1)]);
    let game = Box::new(Passthrough::new(&setup()));
    let mut replica = Replica::new(game, &scene.snapshot()).unwrap();
    let slot = scene.step([input(1, 1)]);
    assert_eq!(replica.follow(&slot), slot.hash);
    scene.step([input(1, 2)]);
    let slot = scene.step([input(0, 2)]);
    assert_ne!(replica.follow(&slot), slot.hash);
}

#[test]
fn a_team_with_bots_does_not_forfeit_until_players_have_replaced_them_and_left() {
    let setup = Setup { bots: vec![1, 0], ..setup() };
    let mut scene = Scene::new(Box::new(Passthrough::new(&setup)), &setup, Slot(3));
    scene.step([by(0, Action::Loaded), by(1, Action::Loaded)]);
    assert_eq!(scene.step([by(0, Action::Left)]).phase, Phase::Playing);
    let joined = Action::Joined { seats: vec![Team(0), Team(1), Team(0)] };
    assert_eq!(scene.step([by(2, joined), by(2, Action::ReplacedBot)]).phase, Phase::Playing);
    scene.step([by(2, Action::Left)]);
    assert_eq!(scene.verdict(), Some(&Verdict { ending: Ending::Forfeit, ranks: vec![2, 1] }));
}

#[test]
fn a_host_who_leaves_is_replaced_in_the_same_slot_by_one_who_has_loaded() {
    let setup = Setup { seats: vec![Team(0), Team(1), Team(0), Team(1)], host: Seat(2), ..setup() };
    let mut scene = Scene::new(Box::new(Passthrough::new(&setup)), &setup, Slot(3));
    let slot = scene.step([by(1, Action::Loaded), by(2, Action::Left)]);
    assert_eq!((&slot.events[2].event, scene.host()), (&by(1, Action::BecameHost), Seat(1)));
}
