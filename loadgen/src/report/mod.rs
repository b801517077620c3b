//! What a run found, for scripts and for people.

mod json;
mod limits;
mod outcome;
mod page;
mod tables;
mod threshold;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::SystemTime;

use muster_files::{InputError, read_text};
use muster_process::Failure;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::limits::{lag_limit, limit_warning};
pub(crate) use self::outcome::failure;
pub(crate) use self::page::with_verdicts;
pub(crate) use self::tables::{distribution_table, errors_table};
pub use self::threshold::{Threshold, Verdict};
use crate::measure::{CohortName, Figures, MatchLog, Recorder, Timeline};

/// The results of any kind of run. `Display` writes the summary.
pub trait Findings: fmt::Display {
    /// Returns the JSON that thresholds are judged on.
    fn to_json(&self) -> Value;

    /// Returns a self-contained page.
    fn to_html(&self, verdicts: &[Verdict]) -> String;

    /// Warns if a generator, and not the cluster, was the limit.
    fn warnings(&self) -> Vec<String>;

    /// Fails if the run never did what it was asked to.
    fn outcome(&self) -> Result<(), Failure>;
}

/// What the players of one run saw, or of several that were merged.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Report {
    /// The earliest comes first.
    runs: Vec<RunInfo>,
    timeline: Timeline,
    cohorts: Vec<CohortFigures>,
    match_log: MatchLog,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RunInfo {
    pub(crate) id: String,
    pub(crate) scenario: String,
    pub(crate) gateways: Vec<String>,
    pub(crate) seed: u64,
    #[serde(with = "humantime_serde")]
    pub(crate) started_at: SystemTime,
    pub(crate) seconds: f64,
    pub(crate) interrupted: bool,
    /// A report without this field is not required to show any play.
    #[serde(default)]
    pub(crate) meant_to_play: bool,
    /// These say how this generator held the load back, which merged figures would hide.
    pub(crate) limits: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct CohortFigures {
    #[serde(flatten)]
    name: CohortName,
    figures: Figures,
}

/// The part of a JSON report that `merge` reads.
#[derive(Deserialize)]
struct Saved<T> {
    raw: T,
}

#[derive(Deserialize)]
struct Format {
    format: u32,
}

impl Report {
    pub(crate) fn blank(cohorts: impl Iterator<Item = CohortName>) -> Self {
        let cohorts = cohorts.map(|name| CohortFigures { name, figures: Figures::default() });
        Self { cohorts: cohorts.collect(), ..Self::default() }
    }

    pub(crate) fn of_run(info: RunInfo, recorder: Recorder, match_log: MatchLog) -> Self {
        let cohorts =
            recorder.totals.into_iter().map(|(name, figures)| CohortFigures { name, figures });
        let mut report = Self {
            runs: Vec::new(),
            timeline: recorder.timeline,
            cohorts: cohorts.collect(),
            match_log,
        };
        report.runs.push(RunInfo { limits: limits::of(&report.total()), ..info });
        report
    }

    /// Joins the JSON reports of several generators.
    pub fn merge(paths: &[impl AsRef<Path>]) -> Result<Self, InputError> {
        let reports = paths.iter().map(|path| Ok((Self::read(path.as_ref())?, path)));
        let mut reports = reports.collect::<Result<Vec<_>, InputError>>()?;
        reports.sort_by_key(|(report, _)| report.started_at());
        reports.into_iter().try_fold(Self::default(), |mut merged, (report, path)| {
            if report.runs.iter().any(|run| merged.runs.iter().any(|other| other.id == run.id)) {
                return Err(InputError::in_file(path, "another of the files holds the same run"));
            }
            merged.add(report);
            Ok(merged)
        })
    }

    fn read(path: &Path) -> Result<Self, InputError> {
        let refused = |line, cause: &str| {
            InputError::at_line(
                path,
                line,
                format!("this is not a report of `loadgen run`: {cause}"),
            )
        };
        let unreadable = |error: serde_json::Error| {
            let cause = error.to_string();
            refused(
                Some(error.line().max(1)),
                cause.rsplit_once(" at line").map_or(&cause, |(before, _)| before),
            )
        };
        let text = read_text(path)?;
        let Saved { raw: Format { format } } = serde_json::from_str(&text).map_err(unreadable)?;
        if format != json::RAW_FORMAT {
            return Err(InputError::in_file(path, "another version of loadgen wrote this report"));
        }
        let Saved::<Self> { raw: report } = serde_json::from_str(&text).map_err(unreadable)?;
        if report.runs.is_empty() || !report.timeline.is_valid() {
            return Err(refused(None, "its runs or its timeline are damaged"));
        }
        Ok(report)
    }

    fn add(&mut self, later: Self) {
        let starts = self.started_at().zip(later.started_at());
        let gap = starts.and_then(|(first, later)| later.duration_since(first).ok());
        self.timeline.overlay(later.timeline, gap.unwrap_or_default().as_secs_f64().round() as u32);
        self.match_log.merge(later.match_log);
        self.runs.extend(later.runs);
        for cohort in later.cohorts {
            match self.cohorts.iter_mut().find(|known| known.name == cohort.name) {
                Some(same) => same.figures.merge(&cohort.figures),
                None => self.cohorts.push(cohort),
            }
        }
    }

    /// Says how the generators held the load back.
    pub(crate) fn limits(&self) -> Vec<&String> {
        self.runs.iter().flat_map(|run| &run.limits).collect()
    }

    pub(crate) fn commonest_error(&self) -> Option<String> {
        self.total().commonest_error().map(Into::into)
    }

    fn started_at(&self) -> Option<SystemTime> {
        self.runs.first().map(|run| run.started_at)
    }

    fn total(&self) -> Figures {
        self.by(|_| Some("")).into_values().next().unwrap_or_default()
    }

    fn by(&self, group: fn(&CohortName) -> Option<&str>) -> BTreeMap<&str, Figures> {
        let mut groups = BTreeMap::<_, Figures>::new();
        for CohortFigures { name, figures } in &self.cohorts {
            if let Some(group) = group(name) {
                groups.entry(group).or_default().merge(figures);
            }
        }
        groups
    }

    fn breakdowns(&self) -> [(&'static str, BTreeMap<&str, Figures>); 4] {
        [
            ("network", self.by(|cohort| Some(&cohort.network))),
            ("mode", self.by(|cohort| Some(&cohort.mode))),
            ("home", self.by(|cohort| Some(cohort.home.as_ref()?.as_str()))),
            ("transport", self.by(|cohort| cohort.transport.group())),
        ]
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.total();
        self.totals(&total).iter().try_for_each(|(topic, said)| writeln!(f, "{topic:8} {said}"))?;
        self.tables(&total).try_for_each(|table| write!(f, "\n{table}"))
    }
}

impl Findings for Report {
    fn to_json(&self) -> Value {
        self.json()
    }

    fn to_html(&self, verdicts: &[Verdict]) -> String {
        self.html(verdicts)
    }

    fn warnings(&self) -> Vec<String> {
        let warning = |run: &RunInfo| {
            let which = if self.runs.len() > 1 { format!(" {}", run.id) } else { String::new() };
            limit_warning(&which, &run.limits.join("; "))
        };
        self.runs.iter().filter(|run| !run.limits.is_empty()).map(warning).collect()
    }

    fn outcome(&self) -> Result<(), Failure> {
        let total = self.total();
        let meant_to_play = self.runs.iter().any(|run| run.meant_to_play);
        let shortfall = outcome::shortfall(&total, self.match_log.counts(), meant_to_play);
        shortfall.map_or(Ok(()), |cause| Err(failure(cause, &total)))
    }
}
