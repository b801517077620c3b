//! A client that plays through the library, and remembers all that it saw.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_arena::{Order, Vector};
use muster_client::game::{Action, JudgedSlot, Phase, Seat, StateHash};
use muster_client::v1::snapshot::Cause;
use muster_client::{Event, Follower, History, Play, Protocol, Session, Slot, Update, v1};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, interval};

use crate::harness::await_event;

#[derive(Default)]
pub(crate) struct Seen {
    pub(crate) seat: u16,
    pub(crate) slots: BTreeMap<Slot, JudgedSlot>,
    pub(crate) hashes: BTreeMap<Slot, StateHash>,
    pub(crate) resets: Vec<Cause>,
    /// Those whose hash this client did not come to, until a reset takes them back.
    wrong_slots: usize,
    pub(crate) wrong_slots_taken_back: usize,
    pub(crate) joined_with: Option<History>,
    pub(crate) provisional: usize,
    pub(crate) early: usize,
    pub(crate) pauses: usize,
    pub(crate) sent: Vec<u32>,
    pub(crate) late: Vec<u32>,
    pub(crate) longest_gap: Duration,
    pub(crate) result: v1::MatchResult,
    pub(crate) server: String,
    /// These have carried the match, in this order.
    pub(crate) protocols: Vec<Protocol>,
}

impl Seen {
    /// The sequence numbers of a seat's inputs, in the order of the confirmed slots.
    pub(crate) fn inputs_of(&self, seat: u16) -> Vec<u32> {
        let events = self.slots.values().flat_map(|slot| &slot.events).map(|judged| &judged.event);
        let sequence = |event: &muster_client::game::Event| match event.action {
            Action::Input { sequence, .. } if event.seat == Seat(seat) => Some(sequence),
            _ => None,
        };
        events.filter_map(sequence).collect()
    }
}

pub(crate) struct Gamer {
    task: JoinHandle<Seen>,
    /// How many slots of play it has come to.
    played: watch::Receiver<u32>,
}

impl Gamer {
    /// Plays the session's next match. It stops sending inputs a second and a half before the end.
    pub(crate) fn start(session: Session) -> Self {
        let (progress, played) = watch::channel(0);
        Self { task: tokio::spawn(play(session, progress)), played }
    }

    pub(crate) async fn reach(&mut self, slots: u32) {
        self.played.wait_for(|&played| played >= slots).await.unwrap();
    }

    pub(crate) async fn finish(self) -> Seen {
        self.task.await.unwrap()
    }

    /// As when the app is killed: it says no goodbye.
    pub(crate) fn kill(self) {
        self.task.abort();
    }
}

async fn play(mut session: Session, progress: watch::Sender<u32>) -> Seen {
    let found = await_event!(session, Event::MatchFound(found) => found);
    let mut play = session.play(&found).await.unwrap();
    let mut follower = Follower::new(&play, &muster_game_server::built_in_games()).unwrap();
    let mut seen =
        Seen { seat: play.seat().0, joined_with: play.history().cloned(), ..Seen::default() };
    let mut beat = interval(Duration::from_millis(50));
    let mut last_news = Instant::now();
    let mut reported = false;
    play.loaded();
    loop {
        let played = follower.confirmed().played();
        progress.send_replace(played);
        tokio::select! {
            update = play.next() => {
                let Some(update) = update.unwrap() else { break };
                let before = follower.confirmed().slot();
                follower.apply(&update).unwrap();
                follower.newest().unwrap();
                let is_wrong = matches!(update, Update::Confirmed(_)) && !follower.is_in_step();
                seen.wrong_slots += usize::from(is_wrong);
                if follower.confirmed().slot() != before {
                    let gap = std::mem::replace(&mut last_news, Instant::now()).elapsed();
                    seen.longest_gap = seen.longest_gap.max(gap);
                }
                note(&mut seen, &play, before, update);
            }
            _ = beat.tick() => {
                if played > 0 && play.present_slot().0 + 30 < found.length_slots {
                    let step = Order::Step(Vector { x: 1, y: 1 });
                    seen.sent.push(play.send(step.to_payload()).unwrap());
                }
                let is_time = play.history().is_some() && played >= found.length_slots;
                if is_time && !std::mem::replace(&mut reported, true) {
                    play.report(vec![1, 2]).unwrap();
                }
            }
        }
    }
    assert_eq!(seen.wrong_slots, 0, "the client is out of step");
    seen.result = await_event!(session, Event::MatchEnded(result) => result);
    seen.server = session.server();
    session.leave().await.unwrap();
    seen
}

fn note(seen: &mut Seen, play: &Play, before: Slot, update: Update) {
    seen.protocols.push(play.protocol());
    seen.protocols.dedup();
    match update {
        Update::Confirmed(slot) => {
            assert_eq!(slot.slot, before.next(), "a slot is missed or repeated");
            if play.history().is_some() && slot.phase == Phase::Playing && slot.slot.0 % 20 == 0 {
                play.checkpoint(slot.slot, slot.hash.0.to_le_bytes().to_vec()).unwrap();
            }
            seen.hashes.insert(slot.slot, slot.hash);
            seen.slots.insert(slot.slot, slot);
        }
        Update::Reset(reset) => {
            if reset.cause == Cause::TakenBack {
                (seen.slots, seen.hashes) = Default::default();
                seen.wrong_slots_taken_back += std::mem::take(&mut seen.wrong_slots);
            }
            seen.hashes.insert(reset.snapshot.slot, reset.snapshot.hash);
            seen.resets.push(reset.cause);
        }
        Update::Provisional(_) => seen.provisional += 1,
        Update::Early(..) => seen.early += 1,
        Update::Late(sequences) => seen.late.extend(sequences),
        Update::Paused(_) => seen.pauses += 1,
        Update::Resumed | Update::Host(_) => {}
        other => panic!("{other:?}"),
    }
}
