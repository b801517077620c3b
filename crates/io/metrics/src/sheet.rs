use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;

/// Values that were read for one scrape.
#[derive(Debug, Default)]
pub struct Sheet {
    labels: Labels,
    metrics: BTreeMap<&'static str, Metric>,
}

type Labels = Vec<(&'static str, String)>;

#[derive(Debug)]
struct Metric {
    help: &'static str,
    kind: MetricType,
    series: BTreeMap<Labels, Value>,
}

#[derive(Debug)]
enum Value {
    Number(f64),
    /// Each bucket has its upper bound, and counts what is above the one before.
    Histogram {
        sum: f64,
        buckets: Vec<(f64, u64)>,
    },
}

impl Sheet {
    /// Makes a sheet whose values carry this label. Only the configuration may decide its `value`.
    pub fn labelled(name: &'static str, value: impl ToString) -> Self {
        Self::default().also_labelled(name, Some(value))
    }

    /// Adds a label for the values that follow, if it has a value.
    #[must_use]
    pub fn also_labelled(mut self, name: &'static str, value: Option<impl ToString>) -> Self {
        self.labels.extend(value.map(|value| (name, value.to_string())));
        self
    }

    pub fn gauge(&mut self, name: &'static str, help: &'static str, value: impl Into<f64>) {
        self.add(name, help, MetricType::Gauge, Value::Number(value.into()));
    }

    /// Prometheus knows it by `name` with `_total` added.
    pub fn counter(&mut self, name: &'static str, help: &'static str, count: u64) {
        self.seconds_counter(name, help, count as f64);
    }

    pub(super) fn seconds_counter(&mut self, name: &'static str, help: &'static str, total: f64) {
        self.add(name, help, MetricType::Counter, Value::Number(total));
    }

    /// Takes, for each rising bound, how many durations are at most that. The last is `Duration::MAX`.
    pub fn histogram(
        &mut self,
        name: &'static str,
        help: &'static str,
        sum: Duration,
        at_most: impl IntoIterator<Item = (Duration, u64)>,
    ) {
        let mut below = 0;
        let bucket = |(bound, count): (Duration, u64)| {
            let bound = if bound == Duration::MAX { f64::INFINITY } else { bound.as_secs_f64() };
            (bound, count - std::mem::replace(&mut below, count))
        };
        let (sum, buckets) = (sum.as_secs_f64(), at_most.into_iter().map(bucket).collect());
        self.add(name, help, MetricType::Histogram, Value::Histogram { sum, buckets });
    }

    /// Numbers of one name and label add up, as when a process has several listeners for players.
    pub fn merge(&mut self, other: Self) {
        for (name, Metric { help, kind, series }) in other.metrics {
            let own = self.series(name, help, kind);
            for (label, value) in series {
                match (own.get_mut(&label), value) {
                    (Some(Value::Number(sum)), Value::Number(more)) => *sum += more,
                    (_, value) => _ = own.insert(label, value),
                }
            }
        }
    }

    fn add(&mut self, name: &'static str, help: &'static str, kind: MetricType, value: Value) {
        let label = self.labels.clone();
        self.series(name, help, kind).insert(label, value);
    }

    fn series(
        &mut self,
        name: &'static str,
        help: &'static str,
        kind: MetricType,
    ) -> &mut BTreeMap<Labels, Value> {
        &mut self
            .metrics
            .entry(name)
            .or_insert(Metric { help, kind, series: BTreeMap::new() })
            .series
    }
}

impl Collector for Sheet {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for (name, Metric { help, kind, series }) in &self.metrics {
            let mut metric = encoder.encode_descriptor(name, help, None, *kind)?;
            for (label, value) in series {
                match label.is_empty() {
                    true => value.encode(*kind, &mut metric)?,
                    false => value.encode(*kind, &mut metric.encode_family(label)?)?,
                }
            }
        }
        Ok(())
    }
}

impl Value {
    fn encode(&self, kind: MetricType, encoder: &mut MetricEncoder) -> fmt::Result {
        match (self, kind) {
            (Self::Number(total), MetricType::Counter) => {
                encoder.encode_counter::<NoLabelSet, _, f64>(total, None)
            }
            (Self::Number(value), _) => encoder.encode_gauge(value),
            (Self::Histogram { sum, buckets }, _) => {
                let count = buckets.iter().map(|&(_, count)| count).sum();
                encoder.encode_histogram::<NoLabelSet>(*sum, count, buckets, None)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use prometheus_client::encoding::text;
    use prometheus_client::registry::Registry;

    use super::*;

    #[test]
    fn sheets_merge_into_one_family_for_each_name() {
        let mut all = Sheet::default();
        for (server, count) in [("b", 1), ("a", 2), ("b", 4)] {
            let mut sheet = Sheet::labelled("server", server);
            sheet.counter("moves", "Moves.", count);
            all.merge(sheet);
        }
        let second = Duration::from_secs(1);
        all.histogram("waits", "Waits.", 9 * second, [(second, 2), (Duration::MAX, 3)]);

        let (mut registry, mut text) = (Registry::default(), String::new());
        registry.register_collector(Box::new(all));
        text::encode(&mut text, &registry).unwrap();
        let samples: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
        let expected = [
            r#"moves_total{server="a"} 2.0"#,
            r#"moves_total{server="b"} 5.0"#,
            "waits_sum 9.0",
            "waits_count 3",
            r#"waits_bucket{le="1.0"} 2"#,
            r#"waits_bucket{le="+Inf"} 3"#,
        ];
        assert_eq!((samples, text.matches("# TYPE").count()), (expected.to_vec(), 2));
    }
}
