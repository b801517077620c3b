use std::borrow::Cow;
use std::time::Duration;

use muster_game::{Event, limits};
use muster_model::Refusal;
use muster_types::{Demand, RateLimiter, Time};

use super::Settings;

/// A network that stalls delivers in bursts, so this much unused allowance can be saved up.
/// One message may go past it, however large it is.
const BURST: Duration = Duration::from_secs(2);
pub(super) const OVER_ALLOWANCE: Refusal =
    Refusal::LimitExceeded(Cow::Borrowed("more messages than the demand allows"));
pub(super) const OVER_BUDGET: Refusal =
    Refusal::LimitExceeded(Cow::Borrowed("more bytes than the demand allows"));

/// A player who floods the history may still send this many bytes a second.
const ORDINARY_RATE: u32 = 4096;
/// An input takes this much of the history, beside its payload.
const INPUT_BYTES: usize = size_of::<Event>();

/// The messages that a player's demand pays for.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    interval: Duration,
    messages: RateLimiter,
    pub(super) bytes_per_second: u32,
    budget: RateLimiter,
    /// This counts the bytes of inputs, at the ordinary rate.
    bytes: RateLimiter,
}

impl Allowance {
    pub(super) fn new(now: Time, settings: &Settings, demand: Demand) -> Self {
        let interval = Duration::from_secs(1000)
            / settings.messages_per_second.get()
            / demand.thousandths().into();
        let full = RateLimiter { full_at: now };
        let share = u64::from(settings.bytes_per_second.get()) * u64::from(demand.thousandths());
        let bytes_per_second = share.div_ceil(1000) as u32;
        Self { interval, messages: full, bytes_per_second, budget: full, bytes: full }
    }

    pub(super) fn interval(self) -> Duration {
        self.interval
    }

    pub(super) fn spend(&mut self, now: Time) -> bool {
        self.messages.take(now, self.interval, BURST + self.interval).is_ok()
    }

    pub(super) fn spend_budget(&mut self, now: Time, bytes: usize) -> bool {
        let cost = limits::cost(bytes, self.bytes_per_second);
        self.budget.take(now, cost, BURST + cost).is_ok()
    }

    /// Says whether payloads of these lengths are within the ordinary rate.
    pub(super) fn is_ordinary(&mut self, now: Time, lengths: impl Iterator<Item = usize>) -> bool {
        let bytes: usize = lengths.map(|length| length + INPUT_BYTES).sum();
        let cost = limits::cost(bytes, ORDINARY_RATE);
        self.bytes.take(now, cost, BURST + cost).is_ok()
    }
}
