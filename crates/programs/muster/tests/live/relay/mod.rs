//! Mirrored play through real processes: on long wires, across cuts, deaths and moves.

mod client;
pub(crate) mod gamer;
mod placement;
mod repair;
mod restarts;
pub(crate) mod stage;
pub(crate) mod wire;

use std::time::{Duration, SystemTime};

use muster_arena::{Arena, Order, Vector, Walker};
use muster_client::game::{Action, Phase, Prediction};
use muster_client::v1::snapshot::Cause;
use muster_client::v1::{Ending, Outcome};
use muster_client::{Credentials, Event, Follower, Gateway, Update, v1};
use tokio::task::block_in_place;

use self::gamer::{Gamer, Seen};
use self::stage::{Stage, duel};
use crate::harness::{await_event, heavily, lightly, wait_for};

const NEAR: (u64, u64) = (0, 0);

pub(crate) async fn finish([one, other]: [Gamer; 2]) -> [Seen; 2] {
    [one.finish().await, other.finish().await]
}

/// Both came to the same result of a match that was played out, and agree on every slot that both saw.
#[track_caller]
pub(crate) fn assert_in_step([one, other]: &[Seen; 2]) {
    let mode = &one.result.mode;
    assert_eq!(one.result, other.result);
    assert!(
        matches!(one.result.ending(), Ending::TimeLimit | Ending::Reported),
        "{:?}",
        one.result
    );
    let is_rated = |it: &v1::PlayerResult| {
        matches!(it.outcome(), Outcome::Win | Outcome::Loss | Outcome::Draw)
    };
    assert!(one.result.players.iter().all(is_rated), "{mode}");
    let shared: Vec<_> = one.hashes.keys().filter(|slot| other.hashes.contains_key(slot)).collect();
    assert!(shared.len() >= 3, "{mode}");
    for slot in shared {
        assert_eq!(one.hashes[slot], other.hashes[slot], "{mode}");
        assert!(
            one.slots.get(slot).zip(other.slots.get(slot)).is_none_or(|(a, b)| a == b),
            "{mode}"
        );
    }
}

/// Each input that the sender was not told was late is in the match once, and in order.
#[track_caller]
pub(crate) fn assert_every_input_once(sender: &Seen, witness: &Seen) {
    let in_time: Vec<_> =
        sender.sent.iter().copied().filter(|it| !sender.late.contains(it)).collect();
    assert!(in_time.len() > sender.sent.len() / 2, "{}: {:?}", sender.result.mode, sender.late);
    assert_eq!(witness.inputs_of(sender.seat), in_time, "{}", sender.result.mode);
}

#[test]
fn matches_finish_in_step_80_ms_apart_under_each_policy_and_sync_mode() {
    heavily(async {
        let (mut config, mut modes) = (String::new(), Vec::new());
        for game in ["arena", "passthrough"] {
            for late in ["discard", "rollback"] {
                for sync in ["slotted", "realtime", "timed"] {
                    let name = format!("{game}-{late}-{sync}");
                    config += &duel(
                        &name,
                        game,
                        "8s",
                        &format!("late_events = '{late}', sync = '{sync}'"),
                    );
                    modes.push((name, game, late, sync));
                }
            }
        }
        let stage = Stage::new(&[(0, 80), (15, 80)], &config).await;
        let mut matches = Vec::new();
        for (name, ..) in &modes {
            matches.push(stage.pair(name, [0, 1]).await.map(Gamer::start));
        }
        for ((name, game, late, sync), gamers) in modes.into_iter().zip(matches) {
            let both = finish(gamers).await;
            assert_in_step(&both);
            let [near, far] = &both;
            assert_ne!(near.server, far.server);
            assert_eq!(near.provisional > 0, late == "rollback" && sync != "timed", "{name}");
            assert_eq!(near.early > 0, sync == "realtime", "{name}");
            assert!(near.result.migration.unwrap().delay_after_us >= 80_000 + 15_000, "{name}");
            if (game, sync) == ("arena", "timed") {
                assert!(near.slots.is_empty() && near.resets.len() >= 8, "{name}");
            } else {
                assert!(near.resets.is_empty() && far.resets.is_empty(), "{name}");
                assert_every_input_once(near, far);
                assert_every_input_once(far, near);
            }
        }
        assert!(stage.servers.iter().all(|it| !it.process.stderr().contains("state differs")));
    });
}

#[test]
fn a_client_that_is_cut_off_for_ten_seconds_misses_and_repeats_nothing() {
    lightly(async {
        let stage = Stage::new(&[NEAR; 2], &duel("duel", "passthrough", "18s", "")).await;
        let mut gamers = stage.pair("duel", [0, 1]).await.map(Gamer::start);
        gamers[1].reach(20).await;
        stage.servers[1].to_players.set_cut(true);
        gamers[0].reach(220).await;
        stage.servers[1].to_players.set_cut(false);
        let both = finish(gamers).await;
        assert_in_step(&both);
        let [steady, cut_off] = &both;
        assert!(cut_off.pauses > 0 && cut_off.resets.is_empty());
        assert!(cut_off.longest_gap > Duration::from_secs(9));
        assert_every_input_once(cut_off, steady);
        assert_every_input_once(steady, cut_off);
    });
}

#[test]
fn a_client_whose_session_and_match_both_ended_in_an_outage_is_told_the_result() {
    lightly(async {
        let heartbeats = "game_server.heartbeats = { interval = '5s', check_interval = '200ms', timeout = '7s' }\n";
        let stage = Stage::new(&[NEAR; 2], &(duel("duel", "arena", "5s", "") + heartbeats)).await;
        let [stayer, mut cut_off] = stage.pair("duel", [0, 1]).await.map(Gamer::start);
        cut_off.reach(40).await;
        stage.servers[1].to_players.set_cut(true);
        let result = stayer.finish().await.result;
        let is_reaped =
            || stage.servers[1].process.stderr().contains("silent for too long").then_some(());
        block_in_place(|| wait_for("the session's end", is_reaped));
        stage.servers[1].to_players.set_cut(false);
        assert_eq!(cut_off.finish().await.result, result);
    });
}

#[test]
fn a_killed_client_logs_in_and_rejoins_in_both_games_even_after_its_session_was_reaped() {
    lightly(async {
        let heartbeats =
            "game_server.heartbeats = { interval = '1s', check_interval = '1s', timeout = '4s' }\n";
        let games = ["arena", "passthrough"];
        let config = games.map(|game| duel(game, game, "22s", "")).concat() + heartbeats;
        let stage = Stage::new(&[NEAR; 3], &config).await;
        let play_and_die = async |game: &str| {
            let [stayer, mut victim] = stage.pair(game, [0, 1]).await.map(Gamer::start);
            victim.reach(45).await;
            victim.kill();
            // This one finds its session still there.
            let mut victim = Gamer::start(stage.connect(&format!("{game}-1"), 1).await);
            victim.reach(50).await;
            victim.kill();
            stayer
        };
        let stayers: [_; 2] = tokio::join!(play_and_die(games[0]), play_and_die(games[1])).into();
        let are_reaped = || (stage.folder.servers("used") == [2.0, 0.0, 0.0]).then_some(());
        block_in_place(|| wait_for("the silent sessions' shares", are_reaped));

        let mut returners = Vec::new();
        for game in games {
            returners.push(Gamer::start(stage.connect(&format!("{game}-1"), 2).await));
        }
        for gamers in stayers.into_iter().zip(returners) {
            let both = finish(gamers.into()).await;
            assert_in_step(&both);
            let [stayer, returner] = &both;
            assert_eq!(returner.server, "s2");
            assert!(
                returner.sent[0] > 20
                    && stayer.inputs_of(returner.seat).contains(&returner.sent[9])
            );
            assert_eq!(returner.joined_with.is_some(), stayer.result.mode == "passthrough");
            if let Some(history) = &returner.joined_with {
                let (slot, state) = history.checkpoint.clone().unwrap();
                assert!(history.is_whole && state == stayer.hashes[&slot].0.to_le_bytes()[..]);
                assert!(history.slots.iter().all(|slot| *slot == stayer.slots[&slot.slot]));
            }
        }
    });
}

#[test]
fn when_a_mirror_is_killed_or_cut_off_its_player_is_reset_into_the_same_match_elsewhere() {
    lightly(async {
        let config = duel("killed", "arena", "22s", "") + &duel("parted", "passthrough", "22s", "");
        let stage = Stage::new(&[NEAR; 3], &config).await;
        let mut killed = stage.pair("killed", [0, 1]).await.map(Gamer::start);
        let mut parted = stage.pair("parted", [0, 2]).await.map(Gamer::start);
        killed[1].reach(20).await;
        parted[1].reach(20).await;
        stage.servers[1].process.signal("KILL");
        stage.servers[2].to_cluster.set_cut(true);
        stage.servers[2].to_players.set_cut(true);
        stage.servers[2].process.signal("STOP");
        for gamers in [killed, parted] {
            let both = finish(gamers).await;
            assert_in_step(&both);
            let [survivor, lost] = &both;
            println!("without a slot for {:?} and {:?}", survivor.longest_gap, lost.longest_gap);
            assert_eq!(
                (&survivor.resets[..], &lost.resets[..]),
                (&[][..], &[Cause::TakenBack][..])
            );
            assert_eq!(lost.wrong_slots_taken_back, 0);
            assert!(
                lost.server == "s0"
                    && survivor.inputs_of(lost.seat).contains(lost.sent.last().unwrap())
            );
        }
    });
}

#[test]
fn a_mirror_whose_port_has_closed_is_replaced_without_waiting_for_any_timeout() {
    lightly(async {
        let patient = "timing.server_timeout = '10m'
            game_server.play = { silence_limit = '10m', stall_limit = '11m' }\n";
        let mut stage = Stage::new(&[NEAR; 2], &(duel("duel", "arena", "6s", "") + patient)).await;
        let mut gamers = stage.pair("duel", [0, 1]).await.map(Gamer::start);
        gamers[1].reach(20).await;
        drop(stage.servers.pop());
        let both = finish(gamers).await;
        assert_in_step(&both);
        let [survivor, lost] = &both;
        assert_eq!(lost.server, "s0");
        assert!(survivor.inputs_of(lost.seat).contains(lost.sent.last().unwrap()));
    });
}

#[test]
fn a_mirror_that_cannot_be_reached_as_a_match_ends_leaves_its_players_with_one_result() {
    lightly(async {
        let stage = Stage::new(&[NEAR; 2], &duel("duel", "arena", "5s", "")).await;
        let [unheard, mut deaf] = stage.pair("duel", [0, 1]).await.map(Gamer::start);
        deaf.reach(90).await;
        // It still reaches the other mirror, the matchmaker and its player.
        stage.servers[1].to_cluster.set_cut(true);
        let unheard = unheard.finish().await;
        stage.servers[1].to_cluster.set_cut(false);
        assert_in_step(&[unheard, deaf.finish().await]);
    });
}

#[test]
fn sigterm_moves_a_running_match_with_no_slot_or_input_lost_and_then_the_server_exits() {
    lightly(async {
        let config = duel("whole", "arena", "10s", "late_events = 'rollback'")
            + &duel("half", "passthrough", "10s", "");
        let mut stage = Stage::new(&[(0, 10); 3], &config).await;
        let mut whole = stage.pair("whole", [0, 0]).await.map(Gamer::start);
        let mut half = stage.pair("half", [0, 1]).await.map(Gamer::start);
        whole[0].reach(20).await;
        half[0].reach(20).await;
        assert!(block_in_place(|| stage.servers[0].process.terminate()).success());
        for (gamers, moved) in [(whole, 2), (half, 1)] {
            let both = finish(gamers).await;
            assert_in_step(&both);
            let migration = both[0].result.migration.unwrap();
            println!("{migration:?}");
            assert!(
                migration.players_moved == moved && migration.longest_pause_us > 0,
                "{migration:?}"
            );
            assert!(both.iter().all(|it| it.server != "s0" && it.resets.is_empty()));
            assert_every_input_once(&both[0], &both[1]);
            assert_every_input_once(&both[1], &both[0]);
        }
    });
}

#[test]
fn auto_brings_a_player_to_the_server_that_they_measured_as_nearer_and_mirror_does_not() {
    lightly(async {
        let policies = ["mirror", "auto", "gather"];
        let config =
            policies.map(|it| duel(it, "arena", "6s", &format!("placement = '{it}'"))).concat();
        let (stage, mut matches) = (Stage::new(&[(0, 10), (200, 10)], &config).await, Vec::new());
        let account = Gateway::new(&stage.gateway).unwrap();
        let account = account.login(Credentials::guest("a device that measures")).await.unwrap();
        let round_trips_ms = account.round_trips().await.unwrap();
        assert!(round_trips_ms["s1"] >= 400 && round_trips_ms["s0"] < round_trips_ms["s1"]);
        let (clock, before) = (account.clock(), SystemTime::now());
        let slack = clock.uncertainty() + Duration::from_millis(5);
        assert!((before - slack..SystemTime::now() + slack).contains(&clock.now()));

        for policy in policies {
            let seat = async |server: usize| {
                let mut session = stage.connect(&format!("{policy}-{server}"), server).await;
                await_event!(session, Event::Admitted => ());
                let round_trips_ms = round_trips_ms.clone();
                let options = v1::SetPlayerOptionsRequest { round_trips_ms, ..Default::default() };
                session.set_options(options).await.unwrap();
                session.find_match(policy).await.unwrap();
                Gamer::start(session)
            };
            matches.push([seat(0).await, seat(1).await]);
        }
        for (gamers, (server, moved)) in matches.into_iter().zip([("s1", 0), ("s0", 1), ("s0", 1)])
        {
            let both = finish(gamers).await;
            assert_in_step(&both);
            let migration = both[1].result.migration.unwrap();
            println!("{migration:?}");
            assert_eq!((both[1].server.as_str(), migration.players_moved), (server, moved));
            assert_eq!(migration.delay_after_us < migration.delay_before_us, moved > 0);
        }
    });
}

#[test]
fn a_client_that_teleports_is_rejected_and_put_back() {
    lightly(async {
        let stage = Stage::new(&[NEAR], &duel("duel", "arena", "5s", "")).await;
        let [mut session, opponent] = stage.pair("duel", [0, 0]).await;
        let _opponent = Gamer::start(opponent);
        let found = await_event!(session, Event::MatchFound(found) => found);
        let mut play = session.play(&found).await.unwrap();
        let mut follower = Follower::new(&play, &muster_game_server::built_in_games()).unwrap();
        let seat = play.seat();
        let truth =
            |follower: &Follower| Walker::of(follower.confirmed().game::<Arena>().unwrap(), seat);
        let (start, mut sequence) = (truth(&follower), None);
        let (mut prediction, leap) = (Prediction::new(start), Order::Step(Vector { x: 900, y: 0 }));
        play.loaded();
        let accepted = loop {
            let update = play.next().await.unwrap().unwrap();
            follower.apply(&update).unwrap();
            assert!(follower.is_in_step());
            let Update::Confirmed(slot) = update else { continue };
            if slot.phase == Phase::Playing && sequence.is_none() {
                sequence = Some(play.send_untimed(leap.to_payload()).unwrap());
                prediction.act(1, leap).unwrap();
            }
            let is_own = |it: &&muster_client::game::Judged| {
                it.event.seat == seat && matches!(it.event.action, Action::Input { .. })
            };
            if let Some(own) = slot.events.iter().find(is_own) {
                break own.accepted;
            }
        };
        let judged = follower.judged();
        prediction.reconcile(truth(&follower), judged);
        assert_eq!(
            (accepted, Some(judged), prediction.shown().position),
            (false, sequence, start.position)
        );
    });
}
