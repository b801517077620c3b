//! Players add to the figures of the current second, and a recorder collects those.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use muster_report::Unit;
use muster_types::RegionName;
use serde::{Deserialize, Serialize};

use super::{Count, Figures, Matches, Measure, Series, Timeline};
use crate::lock;
use crate::report::lag_limit;
use crate::scenario::TransportName;

/// The players of one home and network who search in one mode, and whose play one transport carries.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct CohortName {
    pub(crate) network: String,
    pub(crate) mode: String,
    #[serde(default)]
    pub(crate) home: Option<RegionName>,
    /// Under `auto`, a player has no transport until their first play.
    #[serde(default)]
    pub(crate) transport: TransportName,
}

impl CohortName {
    pub(crate) fn new(network: &str, mode: &str, home: Option<&RegionName>) -> Self {
        Self {
            network: network.into(),
            mode: mode.into(),
            home: home.cloned(),
            transport: TransportName::Auto,
        }
    }

    pub(crate) fn on_each_transport(&self) -> [Self; 4] {
        TransportName::ALL.map(|transport| Self { transport, ..self.clone() })
    }
}

/// One player's way to the figures of their cohort since they were last collected.
#[derive(Default)]
pub(crate) struct Cohort {
    by_transport: Arc<[Mutex<Figures>; 4]>,
    transport: AtomicUsize,
}

impl Cohort {
    pub(crate) fn member(&self, transport: TransportName) -> Self {
        Self { by_transport: self.by_transport.clone(), transport: (transport as usize).into() }
    }

    pub(crate) fn transport(&self) -> TransportName {
        TransportName::ALL[self.transport.load(Ordering::Relaxed)]
    }

    pub(crate) fn switch_to(&self, transport: TransportName) {
        self.transport.store(transport as usize, Ordering::Relaxed);
    }

    pub(crate) fn figures(&self) -> MutexGuard<'_, Figures> {
        lock(&self.by_transport[self.transport() as usize])
    }

    pub(crate) fn count(&self, count: Count) {
        self.figures().add(count, 1);
    }

    pub(crate) fn time(&self, measure: Measure, taken: Duration) {
        self.figures().time(measure, taken);
    }

    pub(crate) fn error(&self, cause: impl Display) {
        self.figures().error(cause);
    }
}

/// What a player can be doing. A playing one is admitted too.
#[derive(Clone, Copy)]
pub(crate) enum Doing {
    Waiting,
    Admitted,
    Playing,
}

/// Counts a player as doing something, until it is dropped.
pub(crate) struct Counted<'a>(&'a AtomicU64);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// What the players of a run add to.
pub(crate) struct Tally {
    cohorts: BTreeMap<CohortName, Cohort>,
    doing: [AtomicU64; 3],
    pub(crate) matches: Matches,
}

impl Tally {
    /// `names` must hold at least one cohort.
    pub(crate) fn new(names: impl Iterator<Item = CohortName>) -> Self {
        let cohorts = names.map(|name| (name, Cohort::default())).collect();
        Self { cohorts, doing: Default::default(), matches: Matches::default() }
    }

    pub(crate) fn cohort(&self, name: &CohortName) -> &Cohort {
        &self.cohorts[name]
    }

    /// Returns a cohort for the figures that belong to the run as a whole.
    pub(crate) fn any_cohort(&self) -> &Cohort {
        self.cohorts.values().next().expect("a run has a cohort")
    }

    pub(crate) fn doing(&self, doing: Doing) -> Counted<'_> {
        let players = &self.doing[doing as usize];
        players.fetch_add(1, Ordering::Relaxed);
        Counted(players)
    }
}

/// Keeps the totals and the timeline.
#[derive(Default)]
pub(crate) struct Recorder {
    pub(crate) totals: BTreeMap<CohortName, Figures>,
    pub(crate) timeline: Timeline,
    errors: u64,
}

impl Recorder {
    /// Moves the newest figures into the totals, and gives their sum.
    pub(crate) fn collect(&mut self, tally: &Tally) -> Figures {
        let mut sum = Figures::default();
        for (name, cohort) in &tally.cohorts {
            for (name, figures) in name.on_each_transport().into_iter().zip(&*cohort.by_transport) {
                let newest = std::mem::take(&mut *lock(figures));
                if name.transport == TransportName::Auto || !newest.is_empty() {
                    self.totals.entry(name).or_default().merge(&newest);
                    sum.merge(&newest);
                }
            }
        }
        self.errors += sum.count(Count::Errors);
        sum
    }

    /// Closes one second of the run.
    pub(crate) fn tick(&mut self, tally: &Tally, elapsed: Duration) -> Progress {
        let second = self.collect(tally);
        let [waiting, admitted, playing] =
            tally.doing.each_ref().map(|count| count.load(Ordering::Relaxed));
        let counts = [
            (Series::Waiting, waiting),
            (Series::Admitted, admitted),
            (Series::Playing, playing),
            (Series::Arrivals, second.count(Count::Scheduled)),
            (Series::Admissions, second.count(Count::Admitted)),
            (Series::InputsScheduled, second.count(Count::InputsScheduled)),
            (Series::InputsAccepted, second.count(Count::InputsAccepted)),
            (Series::ConnectionsLost, second.count(Count::ConnectionsLost)),
            (Series::Errors, second.count(Count::Errors)),
        ];
        let input_to_peer_p99_ms = second.quantile(Measure::InputToPeer, 0.99);
        let lag = second.quantile(Measure::Lag, 0.99);
        let times = [
            (Series::InputToPeerP50, second.quantile(Measure::InputToPeer, 0.5)),
            (Series::InputToPeerP99, input_to_peer_p99_ms),
            (Series::LoginP99, second.quantile(Measure::Login, 0.99)),
            (Series::QueueWaitP99, second.quantile(Measure::QueueWait, 0.99)),
            (Series::MatchWaitP99, second.quantile(Measure::MatchWait, 0.99)),
            (Series::LagP99, lag),
        ];
        let counts = counts.into_iter().map(|(series, count)| (series, count as f64));
        let times = times.into_iter().filter_map(|(series, time)| Some((series, time?)));
        self.timeline.push(counts.chain(times).collect());
        Progress {
            elapsed,
            waiting,
            admitted,
            playing,
            matches_finished: tally.matches.finished(),
            errors: self.errors,
            inputs_per_second: second.count(Count::InputsSent),
            input_to_peer_p99_ms,
            is_behind: lag.and_then(lag_limit).is_some(),
        }
    }
}

/// The progress of a run. `Display` writes one line, or two in the alternate form.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Progress {
    pub elapsed: Duration,
    pub waiting: u64,
    pub admitted: u64,
    pub playing: u64,
    pub matches_finished: u64,
    pub errors: u64,
    pub inputs_per_second: u64,
    /// This covers the last second.
    pub input_to_peer_p99_ms: Option<f64>,
    /// The generator did not keep to its schedule in the last second.
    pub is_behind: bool,
}

impl Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { waiting, admitted, playing, matches_finished, errors, .. } = self;
        let gap = if f.alternate() { "\n" } else { " " };
        write!(
            f,
            "waiting {waiting:<5} admitted {admitted:<5} playing {playing:<5}{gap}\
             matches finished {matches_finished:<4} errors {errors}"
        )?;
        if let Some(p99) = self.input_to_peer_p99_ms {
            let (rate, p99) = (self.inputs_per_second, Unit::Milliseconds.format(p99));
            write!(f, "  {rate} inputs/s, p99 {p99}")?;
        }
        f.write_str(if self.is_behind { "  GENERATOR BEHIND" } else { "" })
    }
}
