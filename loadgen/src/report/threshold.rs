use std::fmt;
use std::str::FromStr;

use muster_report::Unit;
use serde::{Deserialize, Serialize};
use serde_json::Value;

type Comparison = fn(&f64, &f64) -> bool;

/// Longer signs come first, so that `<=` is not read as `<`.
const COMPARISONS: [(&str, Comparison); 6] = [
    ("<=", f64::le),
    (">=", f64::ge),
    ("==", f64::eq),
    ("!=", f64::ne),
    ("<", f64::lt),
    (">", f64::gt),
];

/// A condition on one figure of the report, such as `input_to_peer_ms.p99<150`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Threshold {
    key: String,
    sign: String,
    holds: Comparison,
    bound: f64,
}

impl FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let split =
            |(sign, holds)| text.split_once(sign).map(|(key, bound)| (key, sign, holds, bound));
        let parts = COMPARISONS.into_iter().find_map(split);
        let (key, sign, holds, bound) =
            parts.ok_or("expected a key, one of < <= > >= == !=, and a number")?;
        let bound = bound.trim().parse().ok().filter(|bound: &f64| bound.is_finite());
        let bound = bound.ok_or(format!("expected a number after `{sign}`"))?;
        Ok(Self { key: key.trim().into(), sign: sign.into(), holds, bound })
    }
}

impl TryFrom<String> for Threshold {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.key, self.sign, self.bound)
    }
}

/// How a report did against a threshold.
#[derive(Debug, Clone, Serialize)]
pub struct Verdict {
    threshold: String,
    /// This is `None` if the figure has no samples.
    pub(crate) value: Option<f64>,
    pub held: bool,
}

impl Verdict {
    pub(crate) fn in_short(&self) -> String {
        let value = self.value.map_or("no samples".into(), |value| Unit::Count.format(value));
        format!("{}: {value}{}", self.threshold, if self.held { "" } else { " FAILED" })
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: ", self.threshold, if self.held { "held" } else { "FAILED" })?;
        match self.value {
            Some(value) => write!(f, "it is {}", (value * 1e3).round() / 1e3),
            None => f.write_str("there are no samples"),
        }
    }
}

impl Threshold {
    /// Fails if the key names no figure of this JSON report, which may be a blank one.
    pub fn applies_to(&self, report: &Value) -> Result<(), String> {
        match find(report, &self.key) {
            Some((_, Value::Number(_) | Value::Bool(_) | Value::Null)) => Ok(()),
            _ => Err(format!("the report has no figure `{}`", self.key)),
        }
    }

    /// A figure without samples meets no threshold. False and true count as 0 and 1.
    pub fn judge(&self, report: &Value) -> Verdict {
        let sampled =
            |(group, _): &(&Value, _)| group["count"] != 0 || self.key.ends_with(".count");
        let value = find(report, &self.key)
            .filter(sampled)
            .and_then(|(_, figure)| figure.as_f64().or(figure.as_bool().map(f64::from)));
        let held = value.is_some_and(|value| (self.holds)(&value, &self.bound));
        Verdict { threshold: self.to_string(), value, held }
    }
}

/// Gives the value at a dotted key, after the object that holds it. A name may have dots of its own.
fn find<'a>(json: &'a Value, key: &str) -> Option<(&'a Value, &'a Value)> {
    json.as_object()?.iter().find_map(|(name, inner)| match key.strip_prefix(name.as_str())? {
        "" => Some((json, inner)),
        rest => find(inner, rest.strip_prefix('.')?),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn judge(text: &str) -> Result<String, String> {
        let report = json!({
            "errors": 3,
            "limited": false,
            "rate": null,
            "wait": {"count": 0, "p99": 0.0},
            "by_mode": {"v1.2": {"wait": {"count": 1, "p99": 150.0}}},
        });
        let threshold: Threshold = text.parse()?;
        threshold.applies_to(&report).map(|()| threshold.judge(&report).to_string())
    }

    #[test]
    fn a_threshold_compares_one_figure() {
        for met in [
            "errors==3",
            "errors != 0",
            "limited==0",
            "wait.count<1",
            "by_mode.v1.2.wait.p99 > 1e2",
        ] {
            assert!(judge(met).unwrap().contains("held"), "{met}");
        }
        let missed = "by_mode.v1.2.wait.p99<150";
        assert_eq!(judge(missed), Ok(format!("{missed} FAILED: it is 150")));
    }

    #[test]
    fn a_figure_without_samples_fails() {
        for text in ["wait.p99<150", "rate<150"] {
            assert_eq!(judge(text), Ok(format!("{text} FAILED: there are no samples")));
        }
    }

    #[test]
    fn a_threshold_that_can_never_be_checked_is_refused() {
        for text in ["errors", "errors<few", "errors<NaN", "eror<1", "wait<1", "wait.p98<1"] {
            assert!(judge(text).is_err(), "{text}");
        }
    }
}
