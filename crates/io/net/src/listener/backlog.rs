//! New connections wait here while the server finishes what it has begun.
//!
//! Left in the kernel's queue, they would wait for an unknown time, and be served after their clients had given up.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// A server with nothing else to do starts this many at a time.
pub(super) const PER_TURN: usize = 8;
/// A newcomer who would wait longer is turned away. It is within a client's timeout, and no shorter
/// because a client that is turned away asks a gateway, which costs more than serving it.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// The pace is judged only from this many connections, over this time.
const CROWD: usize = 128;
const SAMPLE: Duration = Duration::from_millis(500);

/// The listener's limits on connections bound it.
pub(super) struct Backlog<T>(VecDeque<Waiting<T>>);

struct Waiting<T> {
    since: Instant,
    /// This many were waiting when it came.
    ahead: usize,
    connection: T,
}

impl<T> Backlog<T> {
    pub(super) fn new() -> Self {
        Self(VecDeque::new())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// It expects the queue to move as fast as it has for the first in it.
    pub(super) fn is_too_long(&self, now: Instant) -> bool {
        self.0.front().is_some_and(|first| {
            let (waited, length) = (now - first.since, self.0.len());
            let expected = waited.mul_f64(length as f64 / (first.ahead + 1) as f64);
            length >= CROWD && waited >= SAMPLE && expected > LONGEST_WAIT
        })
    }

    pub(super) fn push(&mut self, now: Instant, connection: T) {
        self.0.push_back(Waiting { since: now, ahead: self.0.len(), connection });
    }

    /// Gives those to start before other tasks get a turn. Even a busy server starts one, since it may be a
    /// player who comes back to a match.
    pub(super) fn next_turn(&mut self, is_busy: bool) -> impl Iterator<Item = T> {
        let count = self.0.len().min(if is_busy { 1 } else { PER_TURN });
        self.0.drain(..count).map(|waiting| waiting.connection)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn crowd(size: usize, now: Instant) -> Backlog<usize> {
        let mut backlog = Backlog::new();
        (0..size).for_each(|number| backlog.push(now, number));
        backlog
    }

    #[test]
    fn a_busy_server_starts_one_at_a_time() {
        let mut backlog = crowd(20, Instant::now());
        assert!(backlog.next_turn(true).eq([0]));
        assert!(backlog.next_turn(false).eq(1..=PER_TURN));
    }

    #[test]
    fn only_a_crowd_that_moves_too_slowly_turns_newcomers_away() {
        let began = Instant::now();
        for (size, started, millis, is_too_long) in [
            (1_000, 0, 100, false),
            (100, 0, 19_000, false),
            (1_000, 100, 2_000, true),
            (1_000, 200, 2_000, false),
            (1_000, 400, 8_000, true),
        ] {
            let mut backlog = crowd(size, began);
            (0..started).for_each(|_| backlog.next_turn(true).for_each(drop));
            let now = began + Duration::from_millis(millis);
            assert_eq!(backlog.is_too_long(now), is_too_long, "{started} of {size} in {millis} ms");
        }
    }
}
