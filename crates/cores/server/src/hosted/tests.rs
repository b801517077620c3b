use bytes::Bytes;
use muster_arena::{Arena, Order, Vector};
use muster_game::{Action, Ending, Event, JudgedSlot, Recipient, Team};
use muster_model::play::{
    Dropped, Frame, History, Join, PlayItem, PlayMessage, Resume, Resync, ResyncCause, Stamped,
};
use muster_model::{Peer, Properties, Relay, SeatSpec};
use muster_types::{Generation, Incarnation, ModeName, PlayerId, Rating, ServerName, TicketId};

use super::*;

const SLOT: Duration = Duration::from_millis(50);
const STREAM: StreamId = StreamId(0);

fn at(millis: u64) -> Time {
    Time::ZERO + Duration::from_millis(millis)
}

fn hosted(relay: Relay, demands: &[&str]) -> HostedMatch {
    hosted_game("passthrough", relay, demands)
}

fn hosted_game(game: &'static str, relay: Relay, demands: &[&str]) -> HostedMatch {
    mirrored(&["here"], game, relay, demands)
}

/// Returns the first mirror of a match. Each player has joined it, on the stream of their seat's number.
fn mirrored(
    servers: &[&'static str],
    game: &'static str,
    relay: Relay,
    demands: &[&str],
) -> HostedMatch {
    let name = ServerName::from_static(servers[0]);
    let peer = |&name| Peer {
        name: ServerName::from_static(name),
        incarnation: Incarnation(1),
        address: Address::new(name),
        region: None,
    };
    let seat = |_| SeatSpec {
        player: PlayerId(1),
        generation: Generation(1),
        server: name.clone(),
        team: Team(0),
        ticket: TicketId(1),
        rating: Rating::INITIAL,
        role: None,
        display_name: None,
        tier: None,
        properties: Properties::default(),
        ticket_properties: Properties::default(),
        backfilled: false,
        replaces_bot: false,
        whereabouts: Default::default(),
    };
    let spec = MatchSpec {
        id: MatchId(2),
        mode: ModeName::from_static("solo"),
        game: GameName::from_static(game),
        map: None,
        seed: 0,
        teams: 1,
        seats: demands.iter().map(seat).collect(),
        bots: vec![0],
        slot: SLOT,
        length_slots: 1_000_000,
        loading_slots: 0,
        properties: Properties::default(),
        relay,
        mirrors: servers.iter().map(peer).collect(),
        revision: 0,
        first_host: 0,
        is_unrated: true,
        region: None,
    };
    let present = Seat::all().zip(demands.iter().map(|it| it.parse().unwrap())).collect();
    let roster = Roster { spec: spec.into(), present, absent: Vec::new() };
    let mut hosted = HostedMatch::new(
        Time::ZERO,
        roster,
        MirrorId(0),
        &Registry::default().with(Arena::NAME, Arena::boxed),
        Settings::default(),
    )
    .unwrap();
    for seat in Seat::all().take(demands.len()) {
        hosted.join(Time::ZERO, seat, StreamId(seat.0.into()), Join::default()).unwrap();
    }
    hosted.effects.clear();
    hosted
}

fn solo(demand: &str) -> HostedMatch {
    hosted(Relay::default(), &[demand])
}

fn input(sequence: u32, stamp: Option<u64>) -> PlayMessage {
    let input =
        Stamped { payload: Bytes::from_static(b"x"), stamp: stamp.map(Duration::from_millis) };
    PlayMessage::Inputs { first_sequence: sequence, inputs: vec![input] }
}

fn echo(sent_at: Time) -> PlayMessage {
    PlayMessage::Echo { sent_at, prediction_error: Some(1.5), paused: None }
}

impl HostedMatch {
    /// Wakes at each deadline up to a time, with a first player who echoes at once. Gives what was sent.
    fn run_to(&mut self, end: Time) -> Vec<PlayItem> {
        let mut items = Vec::new();
        loop {
            while let Some(effect) = self.poll_effect(end) {
                match effect {
                    Effect::Send(to, PlayItem::Ping(it)) if self.players.len() == 1 => {
                        self.receive(it.sent_at, Seat(0), to[0], echo(it.sent_at));
                    }
                    Effect::Send(_, PlayItem::Ping(_)) | Effect::MirrorStatus(_) => {}
                    Effect::Send(_, item) => items.push(item),
                    other => panic!("{other:?}"),
                }
            }
            let Some(due) = self.next_deadline().filter(|&due| due <= end) else { return items };
            self.wake(due);
        }
    }
}

fn frames(items: &[PlayItem]) -> impl Iterator<Item = &Frame> {
    items
        .iter()
        .filter_map(|item| if let PlayItem::Frame(frame) = item { Some(frame) } else { None })
}

/// Returns the slot, the seat and the sequence number of each input.
fn inputs<'a>(slots: impl IntoIterator<Item = &'a Arc<JudgedSlot>>) -> Vec<(u32, u16, u32)> {
    let events =
        slots.into_iter().flat_map(|slot| slot.events.iter().map(|it| (slot.slot.0, &it.event)));
    let input = |(slot, event): (u32, &Event)| match event.action {
        Action::Input { sequence, .. } => Some((slot, event.seat.0, sequence)),
        _ => None,
    };
    events.filter_map(input).collect()
}

fn confirmed(items: &[PlayItem]) -> Vec<(u32, u16, u32)> {
    inputs(frames(items).flat_map(|frame| &frame.confirmed))
}

#[test]
fn a_player_may_send_in_proportion_to_the_demand_and_is_told_of_the_rest() {
    // The allowance is thirty a second for a minute, and two seconds of burst.
    for (demand, allowed) in [("1", 1860), ("0.5", 930), ("0.1", 186)] {
        let (mut hosted, mut items) = (solo(demand), Vec::new());
        for sequence in 1..=6000 {
            let now = at(u64::from(sequence) * 10);
            items.extend(hosted.run_to(now));
            hosted.receive(now, Seat(0), STREAM, input(sequence, None));
        }
        items.extend(hosted.run_to(at(61_000)));
        let dropped =
            items.iter().filter(|it| matches!(it, PlayItem::Dropped(_, Dropped::OverAllowance)));
        let (taken, dropped) = (confirmed(&items).len(), dropped.count());
        assert!(
            taken.abs_diff(allowed) <= 1 && taken + dropped == 6000,
            "{demand}: {taken}, {dropped}"
        );
    }
}

#[test]
fn joining_again_and_echoing_no_ping_spend_the_allowance_too() {
    let mut hosted = solo("0.1");
    let joins = (2..100)
        .filter(|&it| hosted.join(Time::ZERO, Seat(0), StreamId(it), Join::default()).is_ok());
    assert_eq!(joins.count(), 6);

    let mut hosted = solo("0.1");
    (0..7).for_each(|_| hosted.receive(at(1), Seat(0), STREAM, echo(at(1))));
    assert!(matches!(
        hosted.effects.back(),
        Some(Effect::Close(STREAM, Some(Refusal::LimitExceeded(_))))
    ));
}

#[test]
fn a_lower_demand_gets_fewer_frames_that_hold_more_slots() {
    let items = solo("0.25").run_to(Time::ZERO + 100 * SLOT);
    assert!(frames(&items).map(|frame| frame.confirmed.len()).eq([4; 25]));
}

#[test]
fn a_message_past_the_bounds_closes_the_stream_and_reaches_no_slot() {
    let inputs = |first_sequence, count, bytes| PlayMessage::Inputs {
        first_sequence,
        inputs: vec![Stamped { payload: vec![0; bytes].into(), stamp: None }; count],
    };
    let messages = |first_sequence, to, bytes| PlayMessage::Messages {
        first_sequence,
        messages: vec![(to, vec![0; bytes].into())],
    };
    for message in [
        inputs(1, 0, 1),
        inputs(1, 33, 1),
        inputs(1, 1, 65_537),
        inputs(1, 5, 14_000),
        messages(Some(1), Recipient::Others, 65_537),
        messages(Some(0), Recipient::Others, 1),
        messages(Some(1), Recipient::Seat(Seat(1)), 1),
        messages(None, Recipient::Team(Team(1)), 1),
        messages(None, Recipient::Host, 901),
        inputs(u32::MAX, 2, 1),
        PlayMessage::Report { ranks: vec![1, 2] },
        PlayMessage::Checkpoint { slot: Slot(0), state: vec![0; 65_537].into() },
    ] {
        let mut hosted = solo("1");
        hosted.receive(Time::ZERO, Seat(0), STREAM, message);
        let closed = hosted.effects.pop_front();
        assert!(matches!(closed, Some(Effect::Close(STREAM, Some(Refusal::Invalid(_))))));
        hosted.join(Time::ZERO, Seat(0), StreamId(2), Join::default()).unwrap();
        let items = hosted.run_to(at(50));
        assert!(frames(&items).map(|frame| frame.confirmed[0].events.len()).eq([0]));
    }
}

#[test]
fn a_new_stream_replaces_the_old_and_no_stream_speaks_for_another_seat() {
    let mut hosted = hosted(Relay::default(), &["1", "1"]);
    hosted.receive(Time::ZERO, Seat(0), STREAM, input(7, None));
    hosted.join(Time::ZERO, Seat(0), StreamId(2), Join::default()).unwrap();
    assert_eq!(hosted.effects.pop_front(), Some(Effect::Close(STREAM, Some(Refusal::Superseded))));
    hosted.receive(Time::ZERO, Seat(0), STREAM, input(8, None));
    hosted.receive(Time::ZERO, Seat(1), StreamId(2), input(9, None));
    let items = hosted.run_to(at(50));
    assert!(matches!(&items[0], PlayItem::Welcome(welcome) if welcome.last_sequence == 7));
    assert_eq!(confirmed(&items), [(1, 0, 7)]);
}

/// Returns a match that is a second old, with a near player and one with a round trip of 160 ms.
fn near_and_far(late_events: LatePolicy) -> HostedMatch {
    let mut hosted = hosted(Relay { late_events, ..Relay::default() }, &["1", "1"]);
    hosted.receive(at(0), Seat(0), STREAM, echo(at(0)));
    hosted.run_to(at(160));
    hosted.receive(at(160), Seat(1), StreamId(1), echo(at(0)));
    hosted.run_to(at(1000));
    hosted
}

#[test]
fn players_who_act_at_one_moment_share_a_slot_whatever_their_networks() {
    let mut hosted = near_and_far(LatePolicy::Discard);
    hosted.receive(at(1010), Seat(0), STREAM, input(1, Some(1010)));
    let mut items = hosted.run_to(at(1090));
    hosted.receive(at(1090), Seat(1), StreamId(1), input(1, Some(930)));
    items.extend(hosted.run_to(at(1200)));
    let mut inputs = confirmed(&items);
    inputs.sort_unstable();
    assert_eq!(inputs, [(22, 0, 1), (22, 1, 1)]);
    let summary = hosted.summary();
    assert_eq!(summary.sync_delay, Duration::from_millis(160));
    assert_eq!(summary.players[1], (Seat(1), Some(Duration::from_millis(160)), Some(1.5)));
}

#[test]
fn a_late_input_is_discarded_and_its_sender_told() {
    let mut hosted = near_and_far(LatePolicy::Discard);
    hosted.receive(at(1000), Seat(0), STREAM, input(1, Some(750)));
    hosted.receive(at(1000), Seat(0), STREAM, input(2, Some(900)));
    let items = hosted.run_to(at(1200));
    assert_eq!(items[0], PlayItem::Dropped(1..=1, Dropped::Late));
    assert_eq!(confirmed(&items), [(21, 0, 2)]);
}

#[test]
fn under_rollback_a_late_input_goes_back_to_its_slot_unless_it_is_past_the_window() {
    let mut hosted = near_and_far(LatePolicy::Rollback);
    hosted.receive(at(1000), Seat(0), STREAM, input(1, Some(500)));
    hosted.receive(at(1000), Seat(0), STREAM, input(2, Some(750)));
    let items = hosted.run_to(at(1050));
    let [PlayItem::Dropped(late, Dropped::Late), PlayItem::Frame(frame)] = &items[..] else {
        panic!("{items:?}")
    };
    assert_eq!((late, inputs(&frame.provisional)), (&(1..=1), vec![(17, 0, 2)]));
    assert!(frame.provisional.iter().map(|it| it.slot.0).eq(17..=21));

    let later = hosted.run_to(at(1300));
    assert!(frames(&later).flat_map(|frame| &frame.confirmed).eq(&frame.provisional));
    assert_eq!(hosted.mirror.rollbacks(), 1);
}

#[test]
fn an_input_that_waited_for_a_stalled_mirror_is_not_late() {
    let mut hosted = near_and_far(LatePolicy::Discard);
    hosted.wake(at(3000));
    hosted.receive(at(3001), Seat(0), STREAM, input(1, Some(1100)));
    assert_eq!(confirmed(&hosted.run_to(at(3100))), [(61, 0, 1)]);
}

#[test]
fn inputs_that_came_during_a_stall_do_not_hide_it() {
    let mut hosted = mirrored(&["here", "there"], "passthrough", Relay::default(), &["1"]);
    for sequence in 1..=40 {
        hosted.receive(at(100 * u64::from(sequence)), Seat(0), STREAM, input(sequence, None));
    }
    hosted.wake(at(4000));
    assert_eq!(hosted.mirror.silent_peers(at(4000), SLOT), []);
}

#[test]
fn realtime_forwards_an_input_at_once_to_the_others_of_full_demand() {
    let mut hosted =
        hosted(Relay { sync: SyncMode::Realtime, ..Relay::default() }, &["1", "1", "0.5"]);
    hosted.receive(at(1), Seat(0), STREAM, input(1, None));
    let Some(Effect::Send(to, PlayItem::Early(early))) = hosted.poll_effect(at(1)) else {
        panic!()
    };
    assert_eq!((to, early.len(), early[0].0), (vec![StreamId(1)], 1, Slot(1)));
}

#[test]
fn a_crowded_server_leaves_a_gap_between_forwards_and_sends_the_rest_before_the_frame() {
    let mut hosted = hosted(Relay { sync: SyncMode::Realtime, ..Relay::default() }, &["1", "1"]);
    hosted.set_crowd(5000);
    let mut sent = Vec::new();
    for millis in 1..=50 {
        if [1, 3, 5, 45, 47].contains(&millis) {
            hosted.receive(at(millis), Seat(0), STREAM, input(millis as u32, None));
        }
        if hosted.next_deadline() <= Some(at(millis)) {
            hosted.wake(at(millis));
            for effect in std::iter::from_fn(|| hosted.poll_effect(at(millis))) {
                match effect {
                    Effect::Send(_, PlayItem::Early(inputs)) => sent.push((millis, inputs.len())),
                    Effect::Send(_, PlayItem::Frame(_)) => sent.push((millis, 0)),
                    _ => {}
                }
            }
        }
    }
    assert_eq!(sent, [(1, 1), (11, 2), (45, 1), (50, 1), (50, 0)]);
}

/// Returns what a client is sent on its return after a minute of inputs, with a checkpoint at slot 200.
fn welcome_after_a_minute(
    resume: impl Fn(&HostedMatch) -> Option<Resume>,
) -> (Option<Resync>, usize) {
    let mut hosted = solo("1");
    for sequence in 1..=1200 {
        let now = Time::ZERO + SLOT * sequence;
        hosted.run_to(now);
        hosted.receive(now, Seat(0), STREAM, input(sequence, None));
        if sequence == 300 {
            let checkpoint = PlayMessage::Checkpoint { slot: Slot(200), state: "state".into() };
            hosted.receive(now, Seat(0), STREAM, checkpoint);
        }
    }
    hosted.detach(Seat(0), STREAM);
    hosted
        .join(at(60_000), Seat(0), StreamId(2), Join { resume: resume(&hosted), ..Join::default() })
        .unwrap();
    let items = hosted.run_to(at(60_000));
    let PlayItem::Welcome(welcome) = &items[0] else { panic!("{items:?}") };
    (welcome.resync.clone(), frames(&items).map(|frame| frame.confirmed.len()).sum())
}

#[test]
fn a_client_is_sent_what_it_missed_or_else_told_why_it_gets_a_snapshot() {
    let from = |slot, wrong: u64| {
        let (resync, replayed) = welcome_after_a_minute(|hosted| {
            let hash = hosted.mirror.archive().hash_at(Slot(slot)).map_or(0, |it| it.0 ^ wrong);
            Some(Resume {
                slot: Slot(slot),
                hash: muster_game::StateHash(hash),
                mirror: MirrorId(0),
            })
        });
        (resync.map(|resync| resync.cause), replayed)
    };
    assert_eq!(from(1000, 0), (None, 200));
    assert_eq!(from(100, 0), (Some(ResyncCause::Gap), 0));
    assert_eq!(from(1000, 1), (Some(ResyncCause::TakenBack), 0));
    assert_eq!(from(9000, 0), (Some(ResyncCause::TakenBack), 0));
}

#[test]
fn a_newcomer_to_an_opaque_game_gets_the_checkpoint_and_the_slots_since() {
    let History { checkpoint, slots } =
        welcome_after_a_minute(|_| None).0.unwrap().history.unwrap();
    assert_eq!(checkpoint.unwrap().state, "state");
    assert!(slots.iter().map(|slot| slot.slot.0).eq(201..=1200));
}

#[test]
fn what_is_kept_of_a_match_without_checkpoints_stops_growing() {
    let mut hosted = solo("1");
    for sequence in 1..=6000 {
        let now = Time::ZERO + SLOT * sequence;
        hosted.run_to(now);
        let inputs = vec![Stamped { payload: vec![0; 1000].into(), stamp: None }];
        hosted.receive(
            now,
            Seat(0),
            STREAM,
            PlayMessage::Inputs { first_sequence: sequence, inputs },
        );
        assert!(hosted.mirror.archive().bytes() <= 1 << 20 && hosted.mirror.entries_held() <= 1);
    }
    assert!(hosted.mirror.archive().bytes() > 1_000_000);
}

#[test]
fn a_timed_scene_of_a_thousand_sends_each_player_one_state_a_second() {
    let relay = Relay { sync: SyncMode::Timed, ..Relay::default() };
    let mut hosted = hosted_game(Arena::NAME, relay, &["1"; 1000]);
    let step =
        Stamped { payload: Order::Step(Vector { x: 9, y: 0 }).to_payload().into(), stamp: None };
    for seat in Seat::all().take(1000) {
        let inputs = PlayMessage::Inputs { first_sequence: 1, inputs: vec![step.clone()] };
        hosted.receive(at(0), seat, StreamId(seat.0.into()), inputs);
    }
    let items = hosted.run_to(at(2000));
    let state = |item: &PlayItem| match item {
        PlayItem::Resync(resync) => (resync.snapshot.slot.0, resync.judged),
        other => panic!("{other:?}"),
    };
    assert!(items.iter().map(state).eq([[(20, 1); 1000], [(40, 1); 1000]].concat()));
}

#[test]
fn a_timed_scene_is_sent_at_its_modes_interval() {
    let timed_interval = Duration::from_millis(250);
    let relay = Relay { sync: SyncMode::Timed, timed_interval, ..Relay::default() };
    let items = hosted_game(Arena::NAME, relay, &["1"]).run_to(at(800));
    let slot = |item: &PlayItem| match item {
        PlayItem::Resync(resync) => resync.snapshot.slot.0,
        other => panic!("{other:?}"),
    };
    assert!(items.iter().map(slot).eq([5, 10, 15]));
}

#[test]
fn a_mirror_without_players_holds_back_no_frames() {
    let mut hosted =
        hosted(Relay { late_events: LatePolicy::Rollback, ..Relay::default() }, &["1"]);
    hosted.release(Seat(0));
    hosted.wake(at(5000));
    assert!(hosted.audiences.is_empty());
}

#[test]
fn a_client_that_echoes_no_pings_is_cut_off() {
    let mut hosted = solo("1");
    let is_closed = |slot| {
        hosted.wake(Time::ZERO + SLOT * slot);
        hosted.effects.drain(..).any(|effect| matches!(effect, Effect::Close(STREAM, Some(_))))
    };
    assert_eq!((1..1000).map(is_closed).position(|closed| closed), Some(599));
}

#[test]
fn a_mirror_that_is_not_heard_shows_no_end_that_its_peer_lacks() {
    let mut unheard = mirrored(&["here", "there"], "passthrough", Relay::default(), &["1"]);
    let roster =
        Roster { spec: unheard.spec.clone(), present: BTreeMap::new(), absent: Vec::new() };
    let mut peer = HostedMatch::new(
        Time::ZERO,
        roster,
        MirrorId(1),
        &Registry::default(),
        Settings::default(),
    )
    .unwrap();
    unheard.receive(at(0), Seat(0), STREAM, PlayMessage::Report { ranks: vec![1] });
    let mut has_ended_by = |times: std::ops::Range<u64>, is_heard: bool| {
        let mut has_ended = false;
        for now in times.step_by(50).map(at) {
            unheard.wake(now);
            peer.wake(now);
            while let Some(effect) = peer.poll_effect(now) {
                if let Effect::Relay(_, batch) = effect {
                    unheard.relay(now, *batch);
                }
            }
            while let Some(effect) = unheard.poll_effect(now) {
                match effect {
                    Effect::Relay(_, batch) if is_heard => peer.relay(now, *batch),
                    Effect::Send(_, PlayItem::Frame(frame)) => {
                        has_ended |= frame.confirmed.iter().any(|slot| slot.phase == Phase::Final);
                    }
                    Effect::Ended(_) => assert!(has_ended),
                    _ => {}
                }
            }
        }
        has_ended
    };
    assert!(!has_ended_by(50..2000, false));
    assert!(has_ended_by(2000..3000, true));
}

#[test]
fn a_mirror_that_joins_in_the_last_slots_does_not_hold_up_the_end() {
    for reported_at in (900..1500).step_by(50) {
        let mut founder = solo("1");
        founder.run_to(at(850));
        let mut spec = MatchSpec::clone(&founder.spec);
        let mut there = spec.mirrors.all[0].clone();
        there.peer.name = ServerName::from_static("there");
        spec.mirrors.all.push(there);
        let roster = |present| Roster { spec: spec.clone().into(), present, absent: Vec::new() };
        founder.revise(at(850), roster(BTreeMap::from([(Seat(0), Demand::FULL)])));
        let (games, settings) = Default::default();
        let newcomer =
            HostedMatch::new(at(850), roster(BTreeMap::new()), MirrorId(1), &games, settings);
        let (mut mirrors, mut endings) = ([founder, newcomer.unwrap()], [None, None]);
        let mut in_flight = Vec::new();
        for millis in (900..3000).step_by(50) {
            let now = at(millis);
            if millis == reported_at {
                mirrors[0].receive(now, Seat(0), STREAM, PlayMessage::Report { ranks: vec![1] });
            }
            for (_, batch) in in_flight.extract_if(.., |(due, _): &mut (_, Batch)| *due <= now) {
                mirrors[batch.to.index()].relay(now, batch);
            }
            for (mirror, ending) in mirrors.iter_mut().zip(&mut endings) {
                mirror.wake(now);
                while let Some(effect) = mirror.poll_effect(now) {
                    match effect {
                        // The match then ends while the newcomer still has no state.
                        Effect::Relay(_, batch) if batch.handover.is_some() && millis < 1500 => {}
                        Effect::Relay(_, batch) => in_flight.push((now + 2 * SLOT, *batch)),
                        Effect::Ended(report) => *ending = Some(report.verdict.ending),
                        _ => {}
                    }
                }
            }
        }
        // A newcomer that the match ended without is wound up by the leader.
        let was_admitted = reported_at > 950;
        let expected = [Some(Ending::Reported), was_admitted.then_some(Ending::Reported)];
        assert_eq!(endings, expected, "{reported_at}");
    }
}
