use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const LARGEST_MESSAGE: usize = 64 << 10;

/// Two ends, and the packets between them. Time passes in milliseconds.
struct Pair {
    ends: [Channel; 2],
    now: i64,
    in_flight: BTreeMap<(i64, usize), (usize, Bytes)>,
    packets: usize,
    streamed: usize,
    /// Each end has taken these messages, at these times.
    taken: [Vec<(i64, Bytes)>; 2],
}

impl Pair {
    fn new() -> Self {
        let ends = [(); 2].map(|()| Channel::new(Time::ZERO, LARGEST_MESSAGE));
        let (in_flight, taken) = Default::default();
        Self { ends, now: 0, in_flight, packets: 0, streamed: 0, taken }
    }

    fn push(&mut self, from: usize, message: Bytes) {
        self.ends[from].push(Time::from_millis(self.now), message);
    }

    /// Lets a millisecond pass. `delays` gives a delay for each copy of a datagram that arrives.
    fn step(&mut self, mut delays: impl FnMut(usize) -> Vec<i64>) {
        let now = Time::from_millis(self.now);
        while let Some(entry) = self.in_flight.first_entry().filter(|due| due.key().0 <= self.now) {
            let (to, packet) = entry.remove();
            self.ends[to].receive(now, packet).unwrap();
        }
        for (from, end) in self.ends.iter_mut().enumerate() {
            self.taken[from].extend(std::iter::from_fn(|| end.take().map(|own| (self.now, own))));
            while let Some(transmit) = end.poll_transmit(now) {
                let (packet, delays) = match transmit {
                    Transmit::Datagram(packet) => {
                        assert!(packet.len() <= LARGEST_DATAGRAM);
                        (packet, delays(from))
                    }
                    Transmit::Stream(packet) => {
                        self.streamed += 1;
                        (packet, vec![200])
                    }
                };
                for delay in delays {
                    self.packets += 1;
                    self.in_flight
                        .insert((self.now + delay, self.packets), (1 - from, packet.clone()));
                }
            }
        }
        self.now += 1;
    }
}

fn message(number: usize, length: usize) -> Bytes {
    number.to_le_bytes().into_iter().cycle().take(length).collect()
}

#[test]
fn every_message_arrives_once_and_in_order_under_loss_duplication_and_reordering() {
    for seed in 0..20 {
        let (mut pair, mut rng) = (Pair::new(), ChaCha8Rng::seed_from_u64(seed));
        let (loss, mut sent) = (rng.random_range(0.0..0.6), [Vec::new(), Vec::new()]);
        while pair.now < 4000 || !pair.ends.iter().all(Channel::is_delivered) {
            assert!(pair.now < 20_000, "seed {seed}: not all is acknowledged");
            let from = rng.random_range(0..2);
            if pair.now < 4000 && rng.random_bool(0.1) && pair.ends[from].has_room() {
                let longest = [8, 500, 1100, LARGEST_MESSAGE][rng.random_range(0..31) / 10];
                sent[from].push(message(sent[from].len(), rng.random_range(0..=longest)));
                pair.push(from, sent[from].last().unwrap().clone());
            }
            let is_dark = (1000..1700).contains(&pair.now);
            pair.step(|_| {
                let copies =
                    if is_dark || rng.random_bool(loss) { 0 } else { rng.random_range(1..3) };
                (0..copies).map(|_| rng.random_range(1..300)).collect()
            });
        }
        for (from, sent) in sent.iter().enumerate() {
            assert!(pair.taken[1 - from].iter().map(|(_, taken)| taken).eq(sent), "seed {seed}");
        }
    }
}

#[test]
fn one_lost_datagram_costs_at_most_a_slot() {
    const WAY: i64 = 40;
    for (interval, length) in [(50, 40), (50, 460), (50, 900), (33, 40), (5, 60), (400, 40)] {
        let mut pair = Pair::new();
        let mut has_lost = false;
        while pair.now < 4000 {
            let is_due = pair.now % interval == 0;
            if is_due {
                pair.push(0, message(0, length));
            }
            let is_lost = is_due && pair.now >= 2000;
            pair.step(|from| {
                let is_lost = from == 0 && is_lost && !std::mem::replace(&mut has_lost, true);
                if is_lost { vec![] } else { vec![WAY] }
            });
        }
        let costs = (0..).zip(&pair.taken[1]).map(|(number, (at, _))| at - number * interval - WAY);
        let cost = costs.max().unwrap();
        assert!((1..=50).contains(&cost), "{cost} ms for {length} bytes every {interval} ms");
    }
}

#[test]
fn a_steady_flow_sends_one_datagram_for_each_message_and_nothing_on_the_stream() {
    let mut pair = Pair::new();
    while pair.now < 10_000 {
        match pair.now % 50 {
            0 => pair.push(0, message(0, 40)),
            20 => pair.push(1, message(0, 460)),
            _ => {}
        }
        pair.step(|_| vec![40]);
    }
    // The first message of each side is no part of a flow yet, and is repeated by itself.
    assert_eq!((pair.packets, pair.streamed), (402, 0));
}

#[test]
fn a_side_that_takes_nothing_holds_the_sender_up() {
    for (length, most) in [(1, WINDOW), (LARGEST_MESSAGE, WINDOW_BYTES / LARGEST_MESSAGE)] {
        let [mut sender, mut idler] = Pair::new().ends;
        let mut sent = 0;
        while sender.has_room() {
            sent += 1;
            let now = Time::from_millis(sent as i64);
            sender.push(now, message(sent, length));
            let pass = |from: &mut Channel, to: &mut Channel| {
                while let Some(Transmit::Datagram(own) | Transmit::Stream(own)) =
                    from.poll_transmit(now)
                {
                    to.receive(now, own).unwrap();
                }
            };
            pass(&mut sender, &mut idler);
            pass(&mut idler, &mut sender);
        }
        assert_eq!(sent, most);
    }
}

#[test]
fn a_side_that_breaks_the_rules_is_refused() {
    let numbered = |number, length| v1::NumberedMessage { number, message: message(0, length) };
    for packet in [
        v1::Packet { acknowledged: 1, ..Default::default() },
        v1::Packet { first_held: u64::MAX, ..Default::default() },
        v1::Packet { messages: vec![numbered(WINDOW as u64 + 1, 0)], ..Default::default() },
        v1::Packet {
            messages: (2..8).map(|n| numbered(n, LARGEST_MESSAGE)).collect(),
            ..Default::default()
        },
    ] {
        let mut channel = Channel::new(Time::ZERO, LARGEST_MESSAGE);
        let error = channel.receive(Time::ZERO, packet.encode_to_vec().into()).unwrap_err();
        assert_eq!(error.reason(), v1::Reason::InvalidRequest);
    }
}

#[test]
fn damaged_packets_cause_no_panic_and_no_endless_answer() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..300 {
        let mut ends = Pair::new().ends;
        for step in 0..100 {
            let (now, from) = (Time::from_millis(10 * step), rng.random_range(0..2));
            ends[from].push(now, message(0, rng.random_range(0..12)));
            let packets =
                Vec::from_iter(std::iter::from_fn(|| ends[from].poll_transmit(now)).take(200));
            assert!(packets.len() < 200);
            for Transmit::Datagram(packet) | Transmit::Stream(packet) in packets {
                let mut packet = Vec::from(packet);
                let place = rng.random_range(0..4 * packet.len());
                packet.get_mut(place).into_iter().for_each(|byte| *byte = rng.random());
                _ = ends[1 - from].receive(now, packet.into());
                while ends[1 - from].take().is_some() {}
            }
        }
    }
}
