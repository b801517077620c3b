//! One player's way through a network.

use std::ops::Range;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Delay, Network, Spread, Stalls};

/// In play, a packet follows the one before within this time.
const PACKET_GAP: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// The packet comes from the player.
    Up,
    Down,
}

/// Says when each packet arrives. Times count from the link's start, and must not go back.
///
/// A packet may be due before an earlier one. Whoever carries them keeps the order, as a radio does.
#[derive(Debug)]
pub struct Link {
    network: Network,
    rng: ChaCha8Rng,
    /// This player starts this far into a recording.
    offset: Duration,
    /// The stall under way, or the next.
    stall: Range<Duration>,
    busy_until: [Duration; 2],
}

impl Link {
    pub fn new(network: Network, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let offset = match &network.delay {
            Delay::Recorded(recording) => recording.random_start(&mut rng),
            Delay::Modelled { .. } => Duration::ZERO,
        };
        Self { network, rng, offset, stall: Range::default(), busy_until: Default::default() }
    }

    /// Returns when a packet of `bytes` that is sent `now` reaches the other end.
    pub fn arrival(&mut self, direction: Direction, now: Duration, bytes: usize) -> Duration {
        let (start, delay) = match self.network.delay {
            Delay::Recorded(ref recording) => (now, recording.one_way(self.offset + now)),
            Delay::Modelled { round_trip, jitter, stalls } => {
                let shortest = round_trip.saturating_sub(jitter) / 2;
                let delay = shortest + jitter.mul_f64(self.rng.random());
                (stalls.map_or(now, |stalls| self.clear_at(now, stalls)), delay)
            }
        };
        let kbps = [self.network.up_kbps, self.network.down_kbps][direction as usize];
        let sending =
            kbps.and_then(|kbps| Duration::from_millis(8 * bytes as u64).checked_div(kbps));
        let busy_until = &mut self.busy_until[direction as usize];
        *busy_until = start.max(*busy_until) + sending.unwrap_or_default();
        *busy_until + delay
    }

    /// Draws whether a packet is lost.
    pub fn loses(&mut self) -> bool {
        self.network.loss > 0.0 && self.rng.random_bool(self.network.loss)
    }

    /// Draws how much later TCP delivers a packet because of loss. The sender learns of a loss when the
    /// next packet is acknowledged, and no sooner than a round trip and a quarter (RFC 8985).
    pub fn retransmissions(&mut self, now: Duration) -> Duration {
        let round_trip = match &self.network.delay {
            Delay::Recorded(recording) => 2 * recording.one_way(self.offset + now),
            Delay::Modelled { round_trip, .. } => *round_trip,
        };
        let losses = std::iter::repeat_with(|| self.loses()).take_while(|&is_lost| is_lost).count();
        (round_trip + PACKET_GAP.max(round_trip / 4)) * losses as u32
    }

    fn clear_at(&mut self, now: Duration, Stalls { every, lasting }: Stalls) -> Duration {
        while self.stall.end <= now {
            let start = self.stall.end + Spread::Exponential(every).draw(&mut self.rng);
            self.stall = start..start + Spread::Exponential(lasting).draw(&mut self.rng);
        }
        if self.stall.contains(&now) { self.stall.end } else { now }
    }
}
