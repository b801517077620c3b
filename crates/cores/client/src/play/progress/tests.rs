use muster_game::{Judged, Phase, StateHash};
use muster_messages::v1::play_request;

use super::*;

/// A player whom mirror 0 has welcomed at slot 10.
struct Player {
    progress: Progress,
    outbox: Outbox,
}

impl Player {
    fn new() -> Self {
        let mut outbox = Outbox::default();
        outbox.open(&v1::Welcome::default());
        let mut player = Self { progress: Progress::default(), outbox };
        player.reset(snapshot::Cause::Joined);
        player
    }

    fn reset(&mut self, cause: snapshot::Cause) {
        let snapshot = v1::Snapshot { cause: cause.into(), slot: 10, ..Default::default() };
        self.progress.reset(Time::ZERO, snapshot, &mut self.outbox).unwrap();
        assert!(matches!(self.progress.next_update(), Some(Update::Reset(_))));
    }

    /// Gives the numbers of the slots that the game is told of.
    fn frame(&mut self, slots: &[JudgedSlot]) -> Result<Vec<u32>, Setback> {
        let confirmed = slots.iter().map(Into::into).collect();
        let frame = Kind::Frame(v1::Frame { confirmed, ..Default::default() });
        self.progress.take(Time::ZERO, frame, &mut self.outbox)?;
        let number = |update| match update {
            Update::Confirmed(slot) => slot.slot.0,
            other => panic!("{other:?}"),
        };
        Ok(std::iter::from_fn(|| self.progress.next_update()).map(number).collect())
    }

    fn sends(&mut self) -> Option<play_request::Kind> {
        self.outbox.next_request(&mut crate::io::Io::new(1, 0))
    }
}

/// Whatever happens in it, the hash stays the same.
fn slot(number: u32, action: Option<Action>) -> JudgedSlot {
    let judged =
        action.map(|action| Judged { event: Event { seat: Seat(0), action }, accepted: true });
    let events = judged.into_iter().collect();
    JudgedSlot { slot: Slot(number), phase: Phase::Loading, events, hash: StateHash(0) }
}

#[test]
fn slots_that_both_streams_of_a_move_bring_are_told_once_and_must_be_the_same() {
    for (on_the_old, outcome) in
        [(None, Ok(vec![13])), (Some(Action::Loaded), Err(Setback::Contradicted))]
    {
        let mut player = Player::new();
        player.progress.ask();
        assert_eq!(player.frame(&[slot(11, on_the_old), slot(12, None)]), Ok(vec![11, 12]));
        player.progress.welcome(1);
        assert_eq!(player.frame(&[11, 12, 13].map(|number| slot(number, None))), outcome);
        // The next join names the mirror that brought the slots in question.
        assert_eq!(player.progress.ask().unwrap().mirror, u32::from(outcome.is_ok()));
    }
}

#[test]
fn a_stream_that_skips_a_slot_is_not_followed() {
    assert_eq!(Player::new().frame(&[slot(12, None)]), Err(Setback::Contradicted));
}

#[test]
fn what_was_declared_in_a_slot_that_is_taken_back_is_declared_again() {
    let (mut player, loaded) = (Player::new(), play_request::Kind::Loaded(v1::Loaded {}));
    player.outbox.declare(loaded.clone());
    assert_eq!(player.sends(), Some(loaded.clone()));
    player.frame(&[slot(11, Some(Action::Loaded))]).unwrap();
    player.reset(snapshot::Cause::Timed);
    assert_eq!(player.sends(), Some(play_request::Kind::StateHeld(v1::StateHeld {})));
    assert_eq!(player.sends(), None);
    player.reset(snapshot::Cause::TakenBack);
    assert_eq!(player.sends(), Some(loaded));
}
