use std::time::Duration;

use muster_game::limits;
use muster_types::{RateLimiter, Time};

use crate::io::Io;

/// The server allows twice as much, which leaves room for a network that stalls.
const BURST: Duration = Duration::from_secs(1);

/// Keeps a seat's inputs and messages within the bytes that its server allows.
#[derive(Default)]
pub(super) struct Budget {
    /// Zero means that the server has named no limit.
    pub(super) bytes_per_second: u32,
    spent_until: Time,
}

impl Budget {
    /// Says whether a request of any size may go now. If not, the client is woken when it may.
    pub(super) fn has_room(&self, io: &mut Io) -> bool {
        io.is_due(self.spent_until - BURST)
    }

    /// What may be lost gets only half of the burst, so that it never holds up what may not.
    pub(super) fn has_room_to_spare(&self, now: Time) -> bool {
        self.spent_until <= now + BURST / 2
    }

    pub(super) fn spend(&mut self, now: Time, bytes: usize) {
        if self.bytes_per_second > 0 {
            let mut bucket = RateLimiter { full_at: self.spent_until };
            bucket.charge(now, limits::cost(bytes, self.bytes_per_second));
            self.spent_until = bucket.full_at;
        }
    }
}
