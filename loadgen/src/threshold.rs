use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

use crate::Report;

type Comparison = fn(&f64, &f64) -> bool;

/// Longer signs first, so that `<=` is not read as `<`.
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
        let threshold = Self { key: key.trim().into(), sign: sign.into(), holds, bound };
        match threshold.figure(&Report::default().to_json()) {
            Some(_) => Ok(threshold),
            None => Err(format!("the report has no figure `{}`", threshold.key)),
        }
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

impl Threshold {
    fn figure(&self, report: &Value) -> Option<f64> {
        self.key.split('.').try_fold(report, |value, key| value.get(key))?.as_f64()
    }

    /// Says why, if the report does not meet it. A figure without samples meets none.
    pub fn check(&self, report: &Report) -> Result<(), String> {
        let report = report.to_json();
        let samples =
            self.key.split_once('.').and_then(|(group, _)| report[group]["count"].as_u64());
        match self.figure(&report).filter(|_| samples != Some(0) || self.key.ends_with(".count")) {
            Some(figure) if (self.holds)(&figure, &self.bound) => Ok(()),
            Some(figure) => Err(format!("{self} failed: it is {figure}")),
            None => Err(format!("{self} failed: there are no samples")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(text: &str) -> Result<(), String> {
        let mut report = Report { errors: 3, ..Report::default() };
        (report.match_wait_ms.count, report.match_wait_ms.p99) = (1, 150.0);
        text.parse::<Threshold>().unwrap().check(&report)
    }

    #[test]
    fn a_threshold_compares_one_figure() {
        for met in ["errors==3", "errors != 0", "match_wait_ms.p99<=150", "match_wait_ms.p99 > 1e2"]
        {
            assert_eq!(check(met), Ok(()), "{met}");
        }
        assert_eq!(
            check("match_wait_ms.p99<150").unwrap_err(),
            "match_wait_ms.p99<150 failed: it is 150"
        );
    }

    #[test]
    fn a_figure_without_samples_fails() {
        assert!(check("input_to_peer_ms.p99<150").unwrap_err().contains("no samples"));
    }

    #[test]
    fn a_threshold_that_can_never_be_checked_is_refused_before_the_run() {
        for text in
            ["errors", "errors<few", "errors<NaN", "eror<1", "players<1", "queue_wait_ms.p98<1"]
        {
            assert!(text.parse::<Threshold>().is_err(), "{text}");
        }
    }
}
