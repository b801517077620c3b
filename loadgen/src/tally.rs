//! The figures that all the players of a run add to.

use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use muster_report::Histogram;

use crate::{Progress, Report};

/// Past so many different causes of errors, the rest are counted together.
const MAX_CAUSES: usize = 50;

#[derive(Default)]
pub(crate) struct Tally(Mutex<Figures>);

#[derive(Default)]
pub(crate) struct Figures {
    /// Its summaries are filled in at the end.
    pub(crate) report: Report,
    pub(crate) queue_wait: Histogram,
    pub(crate) still_waiting: Histogram,
    pub(crate) estimate_error: Histogram,
    pub(crate) match_wait: Histogram,
    pub(crate) input_to_peer: Histogram,
    pub(crate) prediction_error: Histogram,
    now: [u64; 3],
}

/// What a player can be doing. A playing one is admitted too.
#[derive(Clone, Copy)]
pub(crate) enum Doing {
    Waiting,
    Admitted,
    Playing,
}

/// Counts a player as doing something, until it is dropped.
pub(crate) struct Counted<'a>(&'a Tally, Doing);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.figures().now[self.1 as usize] -= 1;
    }
}

impl Tally {
    pub(crate) fn figures(&self) -> MutexGuard<'_, Figures> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn count(&self, doing: Doing) -> Counted<'_> {
        self.figures().now[doing as usize] += 1;
        Counted(self, doing)
    }

    pub(crate) fn error(&self, cause: impl Display) {
        let (report, cause) = (&mut self.figures().report, cause.to_string());
        let listed = report.errors_by_cause.len() < MAX_CAUSES
            || report.errors_by_cause.contains_key(&cause);
        *report.errors_by_cause.entry(if listed { cause } else { "other".into() }).or_default() +=
            1;
        report.errors += 1;
    }

    pub(crate) fn progress(&self, elapsed: Duration) -> Progress {
        let Figures { report, now: [waiting, admitted, playing], .. } = &*self.figures();
        Progress {
            elapsed,
            waiting: *waiting,
            admitted: *admitted,
            playing: *playing,
            matches_finished: report.matches.finished,
            errors: report.errors,
        }
    }

    pub(crate) fn report(&self, timeline: Vec<Progress>) -> Report {
        let figures = self.figures();
        Report {
            queue_wait_ms: figures.queue_wait.summary(),
            still_waiting_ms: figures.still_waiting.summary(),
            wait_estimate_error: figures.estimate_error.summary(),
            match_wait_ms: figures.match_wait.summary(),
            input_to_peer_ms: figures.input_to_peer.summary(),
            prediction_error: figures.prediction_error.summary(),
            timeline,
            ..figures.report.clone()
        }
    }
}
