use std::collections::BTreeMap;
use std::fmt;

use muster_report::{Page, Plot, Summary, Table, Unit};
use serde::Serialize;

use crate::{Progress, Scenario};

/// What the clients of one run saw. It serializes to the JSON report.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    pub players: Players,
    pub matches: Matches,
    pub inputs: Inputs,
    /// The sum of the players' time in play.
    pub play_seconds: f64,
    /// Confirmed slots on which two clients of a match, or a client and its server, disagree.
    pub desyncs: u64,
    pub errors: u64,
    pub errors_by_cause: BTreeMap<String, u64>,
    /// From when a player was due to arrive until they were admitted.
    pub queue_wait_ms: Summary,
    /// How long those who were still waiting at the end had waited. They are not in `queue_wait_ms`.
    pub still_waiting_ms: Summary,
    /// How far the first estimate of a wait in the queue was off, in percent of the true wait.
    pub wait_estimate_error: Summary,
    pub match_wait_ms: Summary,
    /// From when an input was due until another player had it in a confirmed slot.
    pub input_to_peer_ms: Summary,
    /// How far each confirmed slot moved a player's own predicted hero, in the arena's units.
    pub prediction_error: Summary,
    #[serde(skip)]
    pub(crate) timeline: Vec<Progress>,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Players {
    pub started: u64,
    pub admitted: u64,
    /// Those who stopped because of an error.
    pub failed: u64,
    /// Waiters who were moved to a server with room.
    pub moved: u64,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Matches {
    pub started: u64,
    pub finished: u64,
    /// Of those started, the ones whose players sat on several servers.
    pub mirrored: u64,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Inputs {
    pub scheduled: u64,
    pub sent: u64,
    /// By the game's rules, or for going past the allowance.
    pub rejected: u64,
}

impl Report {
    pub(crate) fn to_json(&self) -> serde_json::Value {
        serde_json::to_value(self).expect("a report is plain data")
    }

    fn totals(&self) -> [String; 4] {
        let Self { players, matches, inputs, play_seconds, desyncs, errors, .. } = self;
        [
            format!(
                "players: {} started, {} admitted, {} failed",
                players.started, players.admitted, players.failed
            ),
            format!(
                "matches: {} started, {} finished, {} mirrored",
                matches.started, matches.finished, matches.mirrored
            ),
            format!(
                "inputs:  {} scheduled, {} sent, {} rejected",
                inputs.scheduled, inputs.sent, inputs.rejected
            ),
            format!(
                "play:    {play_seconds:.1} player-seconds, {desyncs} desyncs, {errors} errors"
            ),
        ]
    }

    fn distributions(&self) -> Table {
        let mut table = Table::new(["", "count", "mean", "p50", "p95", "p99", "max"]);
        for (name, summary, unit) in [
            ("queue wait", &self.queue_wait_ms, Unit::Milliseconds),
            ("still waiting at the end", &self.still_waiting_ms, Unit::Milliseconds),
            ("wait estimate error (%)", &self.wait_estimate_error, Unit::Count),
            ("match wait", &self.match_wait_ms, Unit::Milliseconds),
            ("input to peer", &self.input_to_peer_ms, Unit::Milliseconds),
            ("prediction error", &self.prediction_error, Unit::Count),
        ] {
            let Summary { count, mean, p50, p95, p99, max } = *summary;
            if count > 0 {
                let figures = [mean, p50, p95, p99, max].map(|figure| unit.format(figure));
                table.row(
                    [name.into(), Unit::Count.format(count as f64)].into_iter().chain(figures),
                );
            }
        }
        table
    }

    fn faults(&self) -> impl Iterator<Item = String> {
        self.errors_by_cause.iter().map(|(cause, count)| format!("error, {count} times: {cause}"))
    }

    /// A self-contained page.
    pub fn to_html(&self, scenario: &Scenario) -> String {
        let over_time = |figure: fn(&Progress) -> u64| {
            self.timeline.iter().map(move |at| (at.elapsed.as_secs_f64(), figure(at) as f64))
        };
        let players = Plot::new("Players", Unit::Count)
            .line("waiting", over_time(|at| at.waiting))
            .line("admitted", over_time(|at| at.admitted))
            .line("playing", over_time(|at| at.playing));
        let totals = Plot::new("Totals so far", Unit::Count)
            .line("matches finished", over_time(|at| at.matches_finished))
            .line("errors", over_time(|at| at.errors));
        let Scenario { players: count, mode, gateway, network, thresholds, .. } = scenario;
        let page = Page::new("Load test")
            .paragraph(&format!("{count} players in {mode} at {gateway}, network {network}"));
        let page = thresholds.iter().fold(page, |page, threshold| match threshold.check(self) {
            Ok(()) => page.paragraph(&format!("threshold {threshold} held")),
            Err(failure) => page.warning(&format!("threshold {failure}")),
        });
        let page = self.totals().iter().fold(page, |page, line| page.paragraph(line));
        let page = self.faults().fold(page, |page, line| page.warning(&line));
        page.table(&self.distributions()).plots([players, totals]).to_string()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.totals()
            .into_iter()
            .chain(self.faults())
            .try_for_each(|line| writeln!(f, "{line}"))?;
        write!(f, "\n{}", self.distributions())
    }
}
