//! Seeded properties of the relay. `RELAY_SEEDS` runs more of them.

#![cfg(test)]

mod group;
mod waking;

use std::time::Duration;

use bytes::Bytes;
use muster_mirror::MirrorId;
use rand::RngExt;

use self::group::{Group, script};

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("RELAY_SEEDS").map_or(48, |count| count.parse().unwrap())
}

/// Makes one to four mirrors, with or without rollback, on a network that loses, reorders and breaks.
fn rough(seed: u64) -> Group {
    let mut group = Group::new(seed, 1 + seed as u16 % 4, 5 * (seed as u32 / 4 % 2), None);
    (group.loss, group.mishaps) = (0.1, 0.004);
    group
}

#[test]
fn mirrors_confirm_one_history_through_loss_stalls_broken_links_skew_and_drift() {
    for seed in seeds() {
        let mut group = rough(seed);
        group.run(10_000, 0.5);
        group.heal();
        group.assert_one_history();
        assert!(group.members.iter().all(|member| member.outvoted == 0), "seed {seed}");
    }
}

#[test]
fn the_state_after_rollbacks_equals_a_straight_replay_of_the_final_log() {
    for seed in seeds() {
        let mut group = Group::new(seed, 1 + seed as u16 % 4, 5, None);
        (group.loss, group.mishaps) = (0.1, 0.004);
        group.run(5000, 0.5);
        // With no new input, what is provisional now must be confirmed as it is.
        group.heal();
        let ahead = |member: &group::Member| member.mirror.provisional_scene().unwrap().save();
        let foreseen: Vec<_> = group.members.iter().map(ahead).collect();
        group.run(2000, 0.0);
        let history = group.assert_one_history();
        for (member, foreseen) in group.members.iter().zip(foreseen) {
            let mut straight = script(false).start();
            for slot in history.range(..=foreseen.slot).map(|(_, slot)| slot) {
                straight.step(slot.events.iter().map(|judged| {
                    let mut event = judged.event.clone();
                    // A rejected input's bytes are not in the confirmed slot.
                    if let muster_game::Action::Input { payload, .. } = &mut event.action {
                        *payload = Bytes::from_static(b"input");
                    }
                    event
                }));
            }
            assert_eq!(straight.save(), foreseen, "seed {seed}");
            assert!(member.mirror.rollbacks() > 10, "seed {seed}");
        }
    }
}

#[test]
fn a_rollback_shows_an_event_in_its_slot_before_that_is_confirmed() {
    for seed in seeds() {
        let mut group = Group::new(seed, 2 + seed as u16 % 3, 10, None);
        group.delay_ms = 0..20;
        group.run(3000, 0.5);
        group.run(150, 0.0);
        let provisional = |member: &group::Member| member.mirror.provisional().cloned().collect();
        let shown: Vec<Vec<_>> = group.members.iter().map(provisional).collect();
        group.heal();
        let history = group.assert_one_history();
        for slots in shown {
            assert!(slots.iter().any(|slot| !slot.events.is_empty()), "seed {seed}");
            assert!(slots.iter().all(|slot| history[&slot.slot] == *slot), "seed {seed}");
        }
    }
}

#[test]
fn mirrors_that_go_on_agree_however_others_come_and_go() {
    for seed in seeds() {
        let mut group = rough(seed);
        for _ in 0..10 {
            let pause = group.rng.random_range(0..1500);
            group.run(pause, 0.5);
            let live: Vec<_> =
                group.live().map(|(id, it)| (id, it.mirror.scene().is_some())).collect();
            let (victim, _) = live[group.rng.random_range(0..live.len())];
            let is_spare = live.iter().any(|&(id, has_state)| id != victim && has_state);
            if is_spare && (live.len() == 4 || group.rng.random()) {
                // Its last words reach some of the others, and not all.
                group.break_link(victim, live[0].0, 60_000);
                group.run(200, 0.5);
                group.remove(victim);
            } else if live.len() < 4 {
                group.add();
            }
        }
        group.heal();
        group.assert_one_history();
        assert!(group.live().all(|(_, member)| member.outvoted == 0), "seed {seed}");
    }
}

#[test]
fn survivors_adopt_the_longest_prefix_that_any_of_them_holds() {
    let mut group = Group::new(1, 3, 0, None);
    group.run(1000, 0.5);
    group.break_link(2, 1, 60_000);
    (0..20).for_each(|_| group.submit(2, &Bytes::from_static(b"only the first mirror gets this")));
    group.run(1000, 0.0);
    assert!(group.members[0].newest().0 > group.members[1].newest().0 + 10);
    group.remove(2);
    group.run(2000, 0.0);
    group.assert_one_history();
    let seat = group.members[1].mirror.scene().unwrap().player(muster_game::Seat(2)).unwrap();
    assert_eq!(seat.last_sequence, group.members[2].sent);
}

#[test]
fn a_corrupted_mirror_is_detected_and_repaired() {
    for seed in seeds() {
        let mirrors = 2 + seed as u16 % 3;
        // Of two, nothing tells which is wrong, and the first is believed.
        let corrupt = if mirrors == 2 { 1 } else { seed as u16 / 3 % mirrors };
        let mut group = Group::new(seed, mirrors, 5 * (seed as u32 % 2), Some(corrupt));
        group.loss = 0.1;
        group.run(4000, 0.5);
        group.heal();
        group.assert_one_history();
        for (id, member) in group.live() {
            let times = usize::from(id == usize::from(corrupt));
            assert_eq!((member.outvoted, member.replaced), (times, times), "seed {seed}");
        }
    }
}

#[test]
fn case_18_every_mirror_applies_a_burst_of_a_thousand_events_once_and_in_order() {
    let mut group = Group::new(18, 4, 0, None);
    group.loss = 0.2;
    group.run(500, 0.0);
    (0..1000).for_each(|_| group.submit(0, &Bytes::from(vec![7; 1000])));
    group.run(3000, 0.0);
    group.heal();
    let history = group.assert_one_history();
    assert_eq!(history.values().map(|slot| slot.events.len()).sum::<usize>(), 1000);
    assert!(group.members.iter().all(|member| member.confirmed.len() > 150));
}

#[test]
fn nothing_is_confirmed_during_a_partition_and_nothing_is_lost_after_it() {
    let mut group = Group::new(1, 3, 0, None);
    group.loss = 1.0;
    group.run(5000, 0.5);
    assert!(group.members.iter().all(|member| member.confirmed.is_empty()));
    group.heal();
    group.assert_one_history();
}

#[test]
fn a_link_that_fails_one_way_is_silent_to_both_ends() {
    let mut group = Group::new(1, 3, 0, None);
    group.run(1000, 0.5);
    group.break_link(0, 1, 60_000);
    group.run(3000, 0.5);
    let silent = [0, 1, 2].map(|id| group.silent_peers(id, Duration::from_millis(2500)));
    assert_eq!(silent, [vec![MirrorId(1)], vec![MirrorId(0)], vec![]]);
}

#[test]
fn the_synchronization_delay_follows_the_measured_round_trips() {
    let mut group = Group::new(1, 2, 0, None);
    group.delay_ms = 80..81;
    group.members[0].mirror.set_reach(Duration::from_millis(10));
    group.members[1].mirror.set_reach(Duration::from_millis(35));
    group.run(3000, 0.0);
    for member in &group.members {
        assert!(member.mirror.sync_delay().as_millis().abs_diff(10 + 80 + 35) <= 2);
    }
}

#[test]
fn memory_does_not_grow_with_the_length_of_a_match_and_clocks_do_not_run_away() {
    let mut group = Group::new(2, 3, 5, None);
    for _ in 0..10 {
        group.run(30_000, 1.0);
        for member in &group.members {
            assert!(
                member.mirror.entries_held() < 100 && member.mirror.archive().all().len() == 100
            );
        }
    }
    assert!(group.members.iter().all(|member| (5900..6080).contains(&member.newest().0)));
}

#[test]
fn no_slot_counts_as_agreed_that_a_newcomer_with_the_state_lacks() {
    for seed in 0..20 {
        let mut group = Group::new(seed, 2, 0, None);
        group.run(1000, 0.2);
        group.add();
        for _ in 0..200 {
            group.run(10, 0.2);
            let agreed = group.live().map(|(_, member)| member.mirror.agreed_slot()).max();
            let held = group.live().filter_map(|(_, member)| member.mirror.scene());
            assert!(held.map(|scene| scene.slot()).min() >= agreed, "seed {seed}");
        }
        assert!(group.live().all(|(_, member)| member.mirror.agreed_slot().0 > 30));
    }
}
