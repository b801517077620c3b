use muster_admission::{Assignment, Request, plan_moves};

use super::*;

/// Players 1 to 5 wait at `here`, where player 2 is absent. Gives each move's player and target.
fn moves(
    rule: Assignment,
    others: &[ServerView],
    max_examined: usize,
    skip: u64,
) -> Vec<(u64, usize)> {
    let mut server = Admission::new(Shares::whole(1), Settings::default());
    for player in 0..=5 {
        arrive(&mut server, at(player as i64), player, 1.0);
    }
    server.set_presence(at(6), PlayerId(2), Presence::Absent);
    let mut fleet = vec![view("here", band(0, 1600), 1.0, 1.0, 5)];
    fleet.extend_from_slice(others);

    let request =
        Request { demand: Demand::FULL, rating: Rating::INITIAL, preferred: &[], regions: &[] };
    let request_of = |player: PlayerId| (player.0 != skip).then_some(request);
    let moves = plan_moves(&server, &fleet[0].name, rule, &fleet, max_examined, request_of);
    assert!(moves.iter().all(|planned| planned.waiter.since == at(planned.waiter.player.0 as i64)));
    moves.iter().map(|planned| (planned.waiter.player.0, planned.to)).collect()
}

#[test]
fn present_waiters_move_in_order_to_servers_with_room_and_no_queue() {
    let any = Band::default();
    let others =
        [view("a", any, 9.0, 0.0, 1), view("b", any, 9.0, 7.5, 0), view("c", any, 9.0, 7.0, 0)];
    assert_eq!(moves(Assignment::LeastLoaded, &others, 99, 0), [(1, 3), (3, 2), (4, 3)]);
}

#[test]
fn the_assignment_rule_decides_where_a_waiter_may_go() {
    let others = [view("higher", band(1600, 0), 1.0, 0.0, 0)];
    assert_eq!(moves(Assignment::SkillBand, &others, 99, 0), []);
    assert_eq!(moves(Assignment::SkillBandSpill, &others, 99, 0), [(1, 1)]);
}

#[test]
fn a_move_under_way_is_skipped_and_the_search_is_bounded() {
    let others = [view("empty", Band::default(), 9.0, 0.0, 0)];
    assert_eq!(moves(Assignment::BestFit, &others, 3, 1), [(3, 1), (4, 1)]);
}
