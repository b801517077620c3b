use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Values are counted in thousandths, which for milliseconds is microseconds.
const RESOLUTION: f64 = 1000.0;
/// Larger values count as this many thousandths, which bounds the memory at about 350 KiB.
const LARGEST: u64 = 1 << 52;

/// An HDR histogram of values from 0, with percentiles right to three significant digits, and an
/// exact mean and maximum.
#[derive(Debug, Clone, PartialEq)]
pub struct Histogram {
    counts: hdrhistogram::Histogram<u64>,
    sum: f64,
    max: f64,
}

/// All zero if nothing was recorded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub count: u64,
    pub mean: f64,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

impl Default for Histogram {
    fn default() -> Self {
        let counts = hdrhistogram::Histogram::new(3).expect("three digits are supported");
        Self { counts, sum: 0.0, max: 0.0 }
    }
}

impl Histogram {
    /// A negative value, or NaN, counts as 0.
    pub fn record(&mut self, value: f64) {
        let value = value.max(0.0);
        let thousandths = ((value * RESOLUTION).round() as u64).min(LARGEST);
        self.counts.record(thousandths).expect("the histogram grows to hold any such value");
        self.sum += value;
        self.max = self.max.max(value);
    }

    /// Records a duration in milliseconds.
    pub fn record_ms(&mut self, duration: Duration) {
        self.record(duration.as_micros() as f64 / 1000.0);
    }

    pub fn merge(&mut self, other: &Self) {
        self.counts.add(&other.counts).expect("the histogram grows to hold the other");
        self.sum += other.sum;
        self.max = self.max.max(other.max);
    }

    pub fn count(&self) -> u64 {
        self.counts.len()
    }

    /// The least value that this fraction of the values does not exceed.
    pub fn quantile(&self, fraction: f64) -> f64 {
        (self.counts.value_at_quantile(fraction) as f64 / RESOLUTION).min(self.max)
    }

    pub fn summary(&self) -> Summary {
        Summary {
            count: self.count(),
            mean: self.sum / self.count().max(1) as f64,
            p50: self.quantile(0.50),
            p95: self.quantile(0.95),
            p99: self.quantile(0.99),
            max: self.max,
        }
    }
}

/// In JSON, a histogram is its [`Summary`].
impl Serialize for Histogram {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.summary().serialize(serializer)
    }
}
