//! What the players of one match compare among themselves, outside the cluster.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Once};

use muster_game::{Action, Event, JudgedSlot, Seat, StateHash};
use muster_types::Slot;
use tokio::time::Instant;

use crate::lock;

/// Two players of a match may be this many slots or inputs apart, and still be compared.
const MEMORY: usize = 1024;
/// A reset takes back this many of the slots that a client saw last. A mirror can go its own way until
/// its peers give up on the match, which by default is 30 s.
const REVOCABLE_SLOTS: usize = 600;

pub(crate) struct Witness {
    match_id: String,
    /// This names the first slot in dispute, which is where to look in the servers' logs.
    alarm: Once,
    /// These are indexed by seat.
    inputs: Mutex<Vec<Inputs>>,
    /// This holds each slot's first digest, or `None` once the slot has counted as a desync.
    digests: Mutex<BTreeMap<Slot, Option<StateHash>>>,
    desyncs: Arc<AtomicU64>,
}

/// When one seat's latest inputs were due.
#[derive(Default)]
struct Inputs {
    first_sequence: u32,
    /// This is the last input that the server is known to have discarded.
    discarded: u32,
    /// A discarded input has no time.
    due: VecDeque<Option<Instant>>,
    /// In `timed`, the state after each of these slots had judged the inputs up to that one.
    judged: VecDeque<(Slot, u32)>,
}

impl Inputs {
    fn push(&mut self, sequence: u32, due: Instant) {
        if sequence != self.first_sequence + self.due.len() as u32 {
            *self = Self { first_sequence: sequence, ..Self::default() };
        } else if self.due.len() == MEMORY {
            self.due.pop_front();
            self.first_sequence += 1;
        }
        self.due.push_back(Some(due));
    }

    /// An input that is too old to be known counts as the oldest, since leaving it out would flatter.
    fn due(&self, sequence: u32) -> Option<Instant> {
        self.due.get(sequence.saturating_sub(self.first_sequence) as usize).copied()?
    }
}

impl Witness {
    pub(super) fn new(match_id: &str, desyncs: &Arc<AtomicU64>) -> Self {
        Self {
            match_id: match_id.into(),
            alarm: Once::new(),
            inputs: Mutex::default(),
            digests: Mutex::default(),
            desyncs: desyncs.clone(),
        }
    }

    fn hear(&self, Testimony { slot, digest, follows_server }: Testimony) {
        let mut digests = lock(&self.digests);
        if digests.len() > MEMORY {
            digests.pop_first();
        }
        let first = digests.entry(slot).or_insert(Some(digest));
        if first.take_if(|first| *first != digest || !follows_server).is_some() {
            self.desyncs.fetch_add(1, Ordering::Relaxed);
            let who = if follows_server { "two clients" } else { "a client and its server" };
            self.alarm.call_once(|| {
                _ = writeln!(
                    io::stderr(),
                    "match {}: {who} disagree on slot {slot}",
                    self.match_id
                );
            });
        }
    }
}

/// What one client made of one slot.
struct Testimony {
    slot: Slot,
    digest: StateHash,
    follows_server: bool,
}

/// One player's part in a [`Witness`].
pub(crate) struct Observer {
    witness: Arc<Witness>,
    seat: Seat,
    /// This holds the last input that this player has seen of each seat.
    seen: Vec<u32>,
    /// In `timed`, the latest states came at these times.
    states: VecDeque<(Slot, Instant)>,
    revocable: VecDeque<Testimony>,
}

impl Observer {
    pub(crate) fn new(witness: Arc<Witness>, seat: Seat) -> Self {
        Self {
            witness,
            seat,
            seen: Vec::new(),
            states: VecDeque::new(),
            revocable: VecDeque::new(),
        }
    }

    pub(crate) fn sent(&self, sequence: u32, due: Instant) {
        grown(&mut lock(&self.witness.inputs), self.seat).push(sequence, due);
    }

    /// Calls `each` with the time at which each of the others' inputs that are new to this player
    /// was due.
    pub(crate) fn see<'a>(
        &mut self,
        events: impl IntoIterator<Item = &'a Event>,
        mut each: impl FnMut(Instant),
    ) {
        let inputs = lock(&self.witness.inputs);
        for event in events.into_iter().filter(|event| event.seat != self.seat) {
            let Action::Input { sequence, .. } = event.action else { continue };
            let seen = grown(&mut self.seen, event.seat);
            if sequence > *seen {
                *seen = sequence;
                inputs.get(event.seat.index()).and_then(|sent| sent.due(sequence)).map(&mut each);
            }
        }
    }

    /// Takes a state of `timed`, and calls `each` with the times at which an input was due and seen.
    /// A state names only its own player's last input, so the others' are known from their states.
    pub(crate) fn see_state(
        &mut self,
        slot: Slot,
        judged: u32,
        now: Instant,
        mut each: impl FnMut(Instant, Instant),
    ) {
        let mut inputs = lock(&self.witness.inputs);
        remember(&mut grown(&mut inputs, self.seat).judged, (slot, judged));
        remember(&mut self.states, (slot, now));
        for (seat, theirs) in Seat::all().zip(&*inputs).filter(|&(seat, _)| seat != self.seat) {
            let seen = grown(&mut self.seen, seat);
            let first_new = theirs.judged.partition_point(|&(_, last)| last <= *seen);
            for &(slot, last) in theirs.judged.range(first_new..) {
                let showing = self.states.partition_point(|&(own, _)| own < slot);
                let Some(&(_, came)) = self.states.get(showing) else { break };
                (*seen + 1..=last)
                    .filter_map(|input| theirs.due(input))
                    .for_each(|due| each(due, came));
                *seen = last.max(*seen);
            }
        }
    }

    /// Notes that these inputs of this player will reach nobody.
    pub(crate) fn discarded(&self, sequences: &RangeInclusive<u32>) {
        let mut inputs = lock(&self.witness.inputs);
        let own = grown(&mut inputs, self.seat);
        own.discarded = *sequences.end();
        let numbered = (own.first_sequence..).zip(&mut own.due);
        numbered
            .filter(|(sequence, _)| sequences.contains(sequence))
            .for_each(|(_, due)| *due = None);
    }

    /// Returns the due times of the others' inputs that this player has yet to see.
    pub(crate) fn unseen(&self) -> Vec<Instant> {
        let inputs = lock(&self.witness.inputs);
        let others = Seat::all().zip(&*inputs).filter(|&(seat, _)| seat != self.seat);
        let unseen = others.flat_map(|(seat, inputs)| {
            let settled = self.seen.get(seat.index()).map_or(0, |&seen| seen).max(inputs.discarded);
            inputs.due.iter().skip((settled + 1).saturating_sub(inputs.first_sequence) as usize)
        });
        unseen.flatten().copied().collect()
    }

    /// Takes a slot, and whether this client's own copy of the game came to the slot's hash.
    pub(crate) fn confirm(&mut self, slot: &JudgedSlot, follows_server: bool) {
        let digest = slot.events.iter().fold(slot.hash, |digest, judged| {
            let sequence =
                if let Action::Input { sequence, .. } = judged.event.action { sequence } else { 0 };
            digest
                .with(&judged.event.seat.0.to_le_bytes())
                .with(&sequence.to_le_bytes())
                .with(&[judged.accepted.into()])
        });
        if self.revocable.len() == REVOCABLE_SLOTS
            && let Some(settled) = self.revocable.pop_front()
        {
            self.witness.hear(settled);
        }
        self.revocable.push_back(Testimony { slot: slot.slot, digest, follows_server });
    }

    /// The server has replaced this client's state, and so taken back what led to it.
    pub(crate) fn reset(&mut self) {
        self.revocable.clear();
    }
}

impl Drop for Observer {
    fn drop(&mut self) {
        self.revocable.drain(..).for_each(|testimony| self.witness.hear(testimony));
    }
}

fn remember<T>(latest: &mut VecDeque<T>, value: T) {
    if latest.len() == MEMORY {
        latest.pop_front();
    }
    latest.push_back(value);
}

fn grown<T: Default>(by_seat: &mut Vec<T>, seat: Seat) -> &mut T {
    by_seat.resize_with(by_seat.len().max(seat.index() + 1), T::default);
    &mut by_seat[seat.index()]
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use muster_game::{Judged, Phase};

    use super::*;

    fn input(seat: u16, sequence: u32) -> Event {
        Event { seat: Seat(seat), action: Action::Input { sequence, payload: Default::default() } }
    }

    fn slot(number: u32, hash: u64, seats: &[u16]) -> JudgedSlot {
        let events = seats.iter().map(|&seat| Judged { event: input(seat, 1), accepted: true });
        let (slot, hash) = (Slot(number), StateHash(hash));
        JudgedSlot { slot, phase: Phase::Playing, events: events.collect(), hash }
    }

    fn observers() -> ([Observer; 3], Arc<AtomicU64>) {
        let desyncs = Arc::default();
        let witness = Arc::new(Witness::new("test", &desyncs));
        ([0, 1, 2].map(|seat| Observer::new(witness.clone(), Seat(seat))), desyncs)
    }

    #[test]
    fn each_kind_of_disagreement_counts_once_for_its_slot() {
        for (what, odd, follows_server, expected) in [
            ("agreement", slot(1, 7, &[0, 1]), true, 0),
            ("another order of events", slot(1, 7, &[1, 0]), true, 1),
            ("another mirror's state", slot(1, 8, &[0, 1]), true, 1),
            ("a client that differs from its server", slot(1, 7, &[0, 1]), false, 1),
        ] {
            let ([mut a, mut b, mut c], desyncs) = observers();
            a.confirm(&slot(1, 7, &[0, 1]), true);
            b.confirm(&odd, follows_server);
            c.confirm(&odd, follows_server);
            drop([a, b, c]);
            assert_eq!(desyncs.load(Ordering::Relaxed), expected, "{what}");
        }
    }

    #[test]
    fn a_reset_takes_back_only_the_latest_slots() {
        let ([mut a, mut b, _], desyncs) = observers();
        for number in 0..REVOCABLE_SLOTS as u32 + 3 {
            a.confirm(&slot(number, 7, &[]), true);
            b.confirm(&slot(number, 8, &[]), true);
        }
        b.reset();
        drop([a, b]);
        assert_eq!(desyncs.load(Ordering::Relaxed), 3);
    }

    #[test]
    fn an_input_counts_at_its_first_sight_by_another_player() {
        let ([mut a, mut b, _], _) = observers();
        let due = [0, 50].map(|millis| Instant::now() + Duration::from_millis(millis));
        a.sent(1, due[0]);
        a.sent(2, due[1]);
        let mut seen = Vec::new();
        a.see(&[input(0, 1)], |due| seen.push(due));
        b.see(&[input(0, 1)], |due| seen.push(due));
        assert_eq!((a.unseen(), b.unseen()), (vec![], vec![due[1]]));
        b.see(&[input(0, 1), input(0, 2)], |due| seen.push(due));
        assert_eq!(seen, due);
        a.sent(3, due[1]);
        a.discarded(&(3..=3));
        assert!(b.unseen().is_empty());
    }

    #[test]
    fn in_timed_an_input_counts_at_the_first_state_that_holds_it_whoever_gets_theirs_first() {
        let ([mut a, mut b, _], _) = observers();
        let start = Instant::now();
        let at = |millis| start + Duration::from_millis(millis);
        (1..=3).for_each(|sequence| a.sent(sequence, at(10 * u64::from(sequence))));
        a.discarded(&(2..=2));
        let mut seen = Vec::new();
        b.see_state(Slot(1), 0, at(60), |due, came| seen.push((due, came)));
        a.see_state(Slot(1), 1, at(70), |_, _| panic!("the other has sent nothing"));
        a.see_state(Slot(2), 3, at(105), |_, _| panic!("the other has sent nothing"));
        b.see_state(Slot(2), 0, at(110), |due, came| seen.push((due, came)));
        assert_eq!(seen, [(at(10), at(60)), (at(30), at(110))]);
    }
}
