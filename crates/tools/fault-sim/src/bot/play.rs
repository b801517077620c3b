//! A bot in a match: it follows the slots with its own copy of the game, and plays or watches.

use std::fmt;

use muster_arena::{Walker, choose_command};
use muster_client_core::{Client, Follower, Id, Joined, Play, Update};
use muster_game::{Action, Seat};
use muster_messages::v1;
use muster_types::{Slot, Time};
use rand::RngExt;

use super::letters::Letters;
use super::person::{Mood, Person};
use crate::games::games;

pub(super) struct Playing {
    pub(super) found: v1::Match,
    /// The match was found while the player was steady.
    pub(super) counts: bool,
    /// It is let go once the play has ended, while the result is still to come.
    play: Option<Id>,
    pub(super) has_failed: bool,
    follower: Option<Follower>,
    confirmed: Slot,
    /// The last of the player's own inputs that a slot has held.
    last_input: u32,
    has_reported: bool,
    letters: Letters,
}

impl fmt::Debug for Playing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {:?} at {:?}", self.found.id, self.play, self.confirmed)
    }
}

impl Playing {
    pub(super) fn new(play: Id, found: v1::Match, person: &mut Person) -> Self {
        let (counts, letters) = (person.mood == Mood::Steady, Letters::new(person));
        let (follower, confirmed, last_input, has_reported) = Default::default();
        Self {
            found,
            counts,
            play: Some(play),
            has_failed: false,
            follower,
            confirmed,
            last_input,
            has_reported,
            letters,
        }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.play.is_none()
    }

    pub(super) fn release(self, client: &mut Client) {
        self.play.into_iter().for_each(|play| client.release(play));
    }

    /// Says whether there was an update to take.
    pub(super) fn take_update(&mut self, client: &mut Client, person: &mut Person) -> bool {
        let Some(play) = self.play.and_then(|play| client.play(play)) else { return false };
        match play.next_update() {
            None => return false,
            Some(Ok(Some(update))) => self.apply(play, &update, person),
            Some(end) => {
                self.has_failed = end.is_err();
                tracing::info!(?end, "the play ends");
                self.play.take().into_iter().for_each(|play| client.release(play));
            }
        }
        true
    }

    fn apply(&mut self, play: &mut Play, update: &Update, person: &mut Person) {
        let seed = person.seed;
        let follower = self.follower.get_or_insert_with(|| {
            let Update::Reset(reset) = update else {
                panic!("seed {seed}: a play begins with {update:?}")
            };
            play.loaded();
            let joined =
                Joined { found: self.found.clone(), seat: play.seat(), reset: reset.clone() };
            Follower::new(&joined, &games()).expect("the game is built in")
        });
        follower.apply(update).expect("the snapshot is of this match");
        match update {
            Update::Reset(reset) => {
                self.confirmed = reset.snapshot.slot;
                self.last_input = reset.judged;
            }
            Update::Confirmed(slot) => {
                assert_eq!(
                    slot.slot,
                    self.confirmed.next(),
                    "seed {seed}: invariant 3: a client skips a slot"
                );
                assert!(follower.is_in_step(), "seed {seed}: invariant 3: a client is out of step");
                self.confirmed = slot.slot;
                person.seen.watched_slots += u64::from(play.seat() == Seat::SPECTATOR);
                for own in slot.events.iter().filter(|judged| judged.event.seat == play.seat()) {
                    if let Action::Input { sequence, .. } = own.event.action {
                        assert!(
                            sequence > self.last_input,
                            "seed {seed}: input {sequence} is applied twice or out of order"
                        );
                        self.last_input = sequence;
                    }
                }
            }
            Update::Message(message) => {
                self.letters.check(message, play.seat(), &self.found, seed);
                person.seen.messages += 1;
            }
            Update::MessagesMissed => {
                panic!("seed {seed}: invariant 7: so few messages are all kept")
            }
            _ => {}
        }
    }

    pub(super) fn act(&mut self, now: Time, client: &mut Client, person: &mut Person) {
        let play = self.play.and_then(|play| client.play(play));
        let (Some(play), Some(follower)) = (play, &self.follower) else { return };
        let (replica, seat) = (follower.confirmed(), play.seat());
        self.letters.send(play, person);
        let payload = match replica.game() {
            _ if person.has_whim(0.004) => return play.leave(),
            _ if replica.played() == 0 || self.has_reported => return,
            Some(arena) => {
                choose_command(arena, seat, &Walker::of(arena, seat)).to_payload().into()
            }
            None if replica.played() < self.found.length_slots => {
                person.rng.random::<[u8; 4]>().to_vec().into()
            }
            None => {
                self.has_reported = true;
                return play
                    .report(vec![1, self.found.seed as u32 % 3])
                    .expect("there are two teams");
            }
        };
        // The core refuses an input only when too many wait for a server that is out of reach.
        _ = play.send(payload, Some(now));
    }
}
