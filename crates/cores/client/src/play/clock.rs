use std::collections::VecDeque;
use std::time::Duration;

use muster_messages::v1;
use muster_types::Time;

const PINGS_KEPT: usize = 7;

/// The match's time, as the pings of one stream tell it.
#[derive(Default)]
pub(super) struct MatchClock {
    /// These are the newest pings: when each came, and the match time in it.
    pings: VecDeque<(Time, Duration)>,
    /// This ping was delayed least.
    promptest: Option<(Time, Duration)>,
    pub(super) round_trip: Option<Duration>,
    pub(super) sync_delay: Duration,
}

impl MatchClock {
    pub(super) fn hear(&mut self, now: Time, ping: &v1::Ping) {
        if self.pings.len() == PINGS_KEPT {
            self.pings.pop_front();
        }
        self.pings.push_back((now, Duration::from_micros(ping.match_time_us)));
        self.promptest =
            self.pings.iter().copied().max_by_key(|&(came, told)| told + now.since(came));
        let measured =
            (ping.round_trip_us != 0).then(|| Duration::from_micros(ping.round_trip_us.into()));
        self.round_trip = measured.or(self.round_trip);
        self.sync_delay = Duration::from_micros(ping.sync_delay_us.into());
    }

    /// Forgets the pings, because the next stream's take another route.
    pub(super) fn restart(&mut self) {
        self.pings.clear();
    }

    /// Returns the match time that had reached this client by `at`, once this stream has had a ping.
    pub(super) fn stamp(&self, at: Time) -> Option<Duration> {
        let (came, told) = self.promptest.filter(|_| !self.pings.is_empty())?;
        Some((told + at.since(came)).saturating_sub(came.since(at)))
    }

    /// Returns when the servers reached, or will reach, this match time.
    pub(super) fn time_of(&self, match_time: Duration) -> Option<Time> {
        self.promptest.map(|(came, told)| came + match_time - (told + self.one_way()))
    }

    fn one_way(&self) -> Duration {
        self.round_trip.unwrap_or_default() / 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ping_that_was_held_up_does_not_set_the_clock_back() {
        let (start, mut clock, ms) = (Time::ZERO, MatchClock::default(), Duration::from_millis);
        for (sent, way) in [(5000, 40), (6000, 900), (7000, 45)] {
            let ping = v1::Ping {
                match_time_us: sent * 1000,
                round_trip_us: 80_000,
                ..Default::default()
            };
            clock.hear(start + ms(sent + way), &ping);
        }
        assert_eq!(clock.stamp(start + ms(8000)), Some(ms(7960)));
        assert_eq!(clock.time_of(ms(7500)), Some(start + ms(7500)));
    }
}
