use bytes::Bytes;
use muster_game::Team;
use muster_types::{Generation, Incarnation, ModeName, PlayerId, Rating, TicketId};

use super::*;
use crate::model::{Properties, SeatSpec};

const SLOT: Duration = Duration::from_millis(50);
const STREAM: StreamId = StreamId(1);

/// A passthrough match of one player, who has joined and loaded.
fn hosted(demand: &str) -> HostedMatch {
    let me = Peer {
        name: ServerName::from_static("here"),
        incarnation: Incarnation(1),
        address: Address::new("here"),
    };
    let seat = SeatSpec {
        player: PlayerId(1),
        generation: Generation(1),
        server: me.name.clone(),
        team: Team(0),
        ticket: TicketId(1),
        rating: Rating::INITIAL,
        role: None,
        properties: Properties::default(),
        ticket_properties: Properties::default(),
        backfilled: false,
    };
    let spec = MatchSpec {
        id: MatchId(2),
        mode: ModeName::from_static("solo"),
        game: GameName::from_static("passthrough"),
        map: None,
        seed: 0,
        teams: 1,
        seats: vec![seat],
        bots: vec![0],
        slot: SLOT,
        length_slots: 10_000,
        loading_slots: 0,
        properties: Properties::default(),
        mirrors: vec![me.clone()],
    };
    let roster = Roster { spec: spec.into(), present: [(Seat(0), demand.parse().unwrap())].into() };
    let mut hosted =
        HostedMatch::new(Time::ZERO, &roster, &me, &Registry::default(), Settings::default())
            .unwrap();
    hosted.join(Time::ZERO, Seat(0), STREAM).unwrap();
    hosted.effects.clear();
    hosted
}

fn input(sequence: u32) -> PlayMessage {
    PlayMessage::Inputs { first_sequence: sequence, payloads: vec![Bytes::from_static(b"x")] }
}

/// The inputs that reach a frame, and those that are dropped, of one every 10 ms for a minute.
fn flood(demand: &str) -> (usize, usize) {
    let mut hosted = hosted(demand);
    for sequence in 1..=6000 {
        let now = Time::from_millis(i64::from(sequence) * 10);
        hosted.receive(now, Seat(0), STREAM, input(sequence));
        hosted.wake(now);
    }
    hosted.wake(Time::from_millis(61_000));
    hosted.effects.iter().fold((0, 0), |(taken, dropped), effect| match effect {
        Effect::Frame(_, slots) => {
            (taken + slots.iter().map(|slot| slot.events.len()).sum::<usize>(), dropped)
        }
        Effect::Dropped(_, sequences) => (taken, dropped + sequences.clone().count()),
        other => panic!("{other:?}"),
    })
}

#[test]
fn a_player_may_send_in_proportion_to_the_demand_and_is_told_of_the_rest() {
    // Thirty a second for a minute, and two seconds of burst.
    for (demand, allowed) in [("1", 1860), ("0.5", 930), ("0.1", 186)] {
        let (taken, dropped) = flood(demand);
        assert!(
            taken.abs_diff(allowed) <= 1 && taken + dropped == 6000,
            "{demand}: {taken}, {dropped}"
        );
    }
}

#[test]
fn joining_again_spends_the_allowance_too() {
    let mut hosted = hosted("0.1");
    let joins = (2..100).filter(|&it| hosted.join(Time::ZERO, Seat(0), StreamId(it)).is_ok());
    assert_eq!(joins.count(), 6);
}

#[test]
fn a_lower_demand_gets_fewer_frames_that_hold_more_slots() {
    let mut hosted = hosted("0.25");
    hosted.wake(Time::ZERO + 100 * SLOT);
    let is_four_slots =
        |effect: &Effect| matches!(effect, Effect::Frame(_, slots) if slots.len() == 4);
    assert!(hosted.effects.len() == 25 && hosted.effects.iter().all(is_four_slots));
}

#[test]
fn a_message_past_the_bounds_closes_the_stream_and_reaches_no_slot() {
    let inputs = |first_sequence, count, bytes| PlayMessage::Inputs {
        first_sequence,
        payloads: vec![vec![0; bytes].into(); count],
    };
    let wrong_ranks = PlayMessage::Report { ranks: vec![1, 2] };
    for message in [
        inputs(1, 0, 1),
        inputs(1, 33, 1),
        inputs(1, 1, 1025),
        inputs(1, 5, 1000),
        inputs(u32::MAX, 2, 1),
        wrong_ranks,
    ] {
        let mut hosted = hosted("1");
        hosted.receive(Time::ZERO, Seat(0), STREAM, message);
        assert!(matches!(
            hosted.effects.pop_front(),
            Some(Effect::Close(STREAM, Some(Refusal::Invalid(_))))
        ));
        hosted.join(Time::ZERO, Seat(0), StreamId(2)).unwrap();
        hosted.wake(Time::ZERO + SLOT);
        assert!(
            matches!(hosted.effects.back(), Some(Effect::Frame(_, slots)) if slots[0].events.is_empty())
        );
    }
}

#[test]
fn a_new_stream_replaces_the_old_and_goes_on_from_its_last_input() {
    let mut hosted = hosted("1");
    hosted.receive(Time::ZERO, Seat(0), STREAM, input(7));
    hosted.join(Time::ZERO, Seat(0), StreamId(2)).unwrap();
    hosted.receive(Time::ZERO, Seat(0), STREAM, input(8));
    hosted.wake(Time::ZERO + SLOT);
    let [closed, Effect::Welcome(_, welcome), Effect::Frame(streams, slots)] =
        hosted.effects.make_contiguous()
    else {
        panic!("{:?}", hosted.effects);
    };
    assert_eq!(*closed, Effect::Close(STREAM, Some(Refusal::Superseded)));
    assert_eq!(
        (welcome.last_sequence, &streams[..], slots[0].events.len()),
        (7, &[StreamId(2)][..], 1)
    );
}
