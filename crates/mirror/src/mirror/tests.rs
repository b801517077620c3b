use bytes::Bytes;
use muster_game::{Action, Game, Passthrough, Seat, Setup, Team};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const SLOT: Duration = Duration::from_millis(50);

/// Mirrors with one player each, on clocks of their own, joined by a bad network.
struct Group {
    rng: ChaCha8Rng,
    loss: f64,
    elapsed_ms: i64,
    members: Vec<Member>,
    in_flight: Vec<(i64, MirrorId, Batch)>,
    divergences: usize,
}

struct Member {
    mirror: Mirror,
    offset_ms: i64,
    micros_per_ms: i64,
    sent: u32,
    confirmed: Vec<ConfirmedSlot>,
}

impl Member {
    fn clock(&self, elapsed_ms: i64) -> Time {
        Time::from_micros(self.offset_ms * 1000 + elapsed_ms * self.micros_per_ms)
    }
}

impl Group {
    fn new(seed: u64, mirrors: u16, loss: f64, corrupt: Option<u16>) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let seats = (0..mirrors).map(Team).collect();
        let setup = Setup { seats, teams: mirrors, seed, length: u32::MAX };
        let member = |me| {
            let mut game = Box::new(Passthrough::new(&setup));
            if corrupt == Some(me) {
                game.input(Seat(0), b"seen by nobody else").unwrap();
            }
            let (scene, offset_ms) =
                (Scene::new(game, &setup, Slot(0)), rng.random_range(0..300_000));
            let start = Time::from_millis(offset_ms + rng.random_range(0..400));
            Member {
                mirror: Mirror::new(start, MirrorId(me), mirrors, SLOT, seed, scene),
                offset_ms,
                micros_per_ms: rng.random_range(990..=1010),
                sent: 0,
                confirmed: Vec::new(),
            }
        };
        let members = (0..mirrors).map(member).collect();
        Self { rng, loss, elapsed_ms: 0, members, in_flight: Vec::new(), divergences: 0 }
    }

    fn submit(&mut self, seat: u16, payload: &Bytes) {
        let member = &mut self.members[usize::from(seat)];
        member.sent += 1;
        let action = Action::Input { sequence: member.sent, payload: payload.clone() };
        member.mirror.submit(Event { seat: Seat(seat), action });
    }

    fn run(&mut self, millis: i64, inputs_per_step: f64) {
        for _ in 0..millis / 10 {
            self.elapsed_ms += 10;
            if self.rng.random_bool(inputs_per_step) {
                let seat = self.rng.random_range(0..self.members.len() as u16);
                self.submit(seat, &Bytes::from_static(b"input"));
            }
            for (_, to, batch) in self.in_flight.extract_if(.., |(due, ..)| *due <= self.elapsed_ms)
            {
                let member = &mut self.members[to.index()];
                let diverged = member.mirror.receive(member.clock(self.elapsed_ms), batch);
                self.divergences += usize::from(diverged.is_some());
            }
            for member in &mut self.members {
                for (to, batch) in member.mirror.close_slots(member.clock(self.elapsed_ms)) {
                    if !self.rng.random_bool(self.loss) {
                        let due = self.elapsed_ms + self.rng.random_range(0..70);
                        self.in_flight.push((due, to, batch));
                    }
                }
                member.confirmed.extend(std::iter::from_fn(|| member.mirror.confirm()));
            }
        }
    }

    fn assert_one_history_with_every_input_once(&self) {
        let first = &self.members[0].confirmed;
        for member in &self.members {
            assert!(member.confirmed.iter().zip(first).all(|(ours, theirs)| ours == theirs));
            for (seat, sender) in Seat::all().zip(&self.members) {
                let events = member.confirmed.iter().flat_map(|slot| &slot.events);
                let sequences = events.filter_map(|judged| match judged.event.action {
                    Action::Input { sequence, .. } if judged.event.seat == seat => Some(sequence),
                    _ => None,
                });
                assert!(sequences.eq(1..=sender.sent));
            }
        }
        assert_eq!(self.divergences, 0);
    }
}

#[test]
fn mirrors_confirm_one_history_through_loss_reordering_skew_and_drift() {
    for seed in 0..40 {
        let mut group = Group::new(seed, 1 + seed as u16 % 4, 0.1, None);
        group.run(10_000, 0.5);
        group.loss = 0.0;
        group.run(2000, 0.0);
        group.assert_one_history_with_every_input_once();
    }
}

#[test]
fn nothing_is_confirmed_during_a_partition_and_nothing_is_lost_after_it() {
    let mut group = Group::new(1, 3, 1.0, None);
    for _ in 0..100 {
        (0..10).for_each(|_| group.submit(0, &Bytes::from(vec![7; 1000])));
        group.run(50, 0.5);
    }
    assert!(group.members.iter().all(|member| member.confirmed.is_empty()));
    group.loss = 0.0;
    group.run(6000, 0.0);
    group.assert_one_history_with_every_input_once();
}

#[test]
fn drifting_mirrors_stay_together_and_keep_few_events() {
    let mut group = Group::new(2, 3, 0.0, None);
    group.run(120_000, 1.0);
    for Member { mirror, .. } in &group.members {
        assert!((2370..2440).contains(&mirror.confirmed.0), "{}", mirror.confirmed);
        assert!(mirror.logs.iter().map(Log::len).sum::<usize>() < 100);
    }
}

#[test]
fn a_corrupted_mirror_is_noticed() {
    let mut group = Group::new(3, 2, 0.0, Some(1));
    group.run(2000, 0.5);
    assert!(group.divergences > 0);
}
