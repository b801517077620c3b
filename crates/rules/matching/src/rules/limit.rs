//! A limit that may change in steps as a match's tickets wait.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

/// This forgives rounding at a bound, which is inclusive.
pub(crate) const SLACK: f64 = 1e-9;
const MAX_STEPS: usize = 16;

/// It is written as `10`, or as `{ 0s = 10, 15s = 50 }`. Before its first step there is no limit.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Limit(Vec<(Duration, f64)>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, or steps such as { 0s = 10, 15s = 50 }")]
enum Written {
    Fixed(f64),
    Steps(BTreeMap<String, f64>),
}

impl TryFrom<Written> for Limit {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let step = |(wait, value): (String, f64)| {
            let unreadable = |_| format!("`{wait}` is no wait, such as `15s`");
            Ok((humantime::parse_duration(&wait).map_err(unreadable)?, value))
        };
        let mut steps = match written {
            Written::Fixed(value) => vec![(Duration::ZERO, value)],
            Written::Steps(steps) => steps.into_iter().map(step).collect::<Result<_, String>>()?,
        };
        steps.sort_by_key(|&(wait, _)| wait);
        let is_sound = steps.len() <= MAX_STEPS
            && steps
                .iter()
                .all(|&(wait, value)| value.is_finite() && wait <= Duration::from_hours(24))
            && steps.array_windows().all(|[one, next]| one.0 < next.0);
        let rule =
            format!("a limit has up to {MAX_STEPS} finite steps, at different waits within a day");
        is_sound.then_some(Self(steps)).ok_or(rule)
    }
}

impl Limit {
    pub(crate) fn fixed(value: f64) -> Self {
        Self(vec![(Duration::ZERO, value)])
    }

    pub(crate) fn at(&self, age: Duration) -> Option<f64> {
        self.0.iter().rfind(|&&(wait, _)| wait <= age).map(|&(_, value)| value)
    }

    pub(crate) fn waits(&self) -> impl Iterator<Item = Duration> {
        self.0.iter().map(|&(wait, _)| wait)
    }

    pub(crate) fn is_set(&self) -> bool {
        !self.0.is_empty()
    }

    /// Gives every value that it has, if it has one from the start.
    pub(crate) fn values(&self) -> Option<impl Iterator<Item = f64>> {
        self.at(Duration::ZERO).map(|_| self.0.iter().map(|&(_, value)| value))
    }

    /// Says how far a value is below this least one, as a share of it.
    pub(crate) fn lack(&self, age: Duration, value: f64) -> f64 {
        self.at(age).map_or(0.0, |least| share(least - value, least))
    }

    /// Says how far a value is above this greatest one, as a share of it.
    pub(crate) fn excess(&self, age: Duration, value: f64) -> f64 {
        self.at(age).map_or(0.0, |most| share(value - most, most))
    }
}

fn share(miss: f64, limit: f64) -> f64 {
    if miss > SLACK { miss / (limit.abs() + 1.0) } else { 0.0 }
}

/// Checks a rule's `min` and `max` together.
pub(crate) fn check_bounds(min: &Limit, max: &Limit) -> Result<(), String> {
    let meet = |age| max.at(age).is_none_or(|most| min.at(age).unwrap_or(0.0).max(0.0) <= most);
    if !min.is_set() && !max.is_set() {
        return Err("needs a `min` or a `max`".into());
    }
    let is_possible = min.waits().chain(max.waits()).chain([Duration::ZERO]).any(meet);
    is_possible.then_some(()).ok_or_else(|| "its `max` is below its `min`, or below 0".into())
}
