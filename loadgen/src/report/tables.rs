//! What the summary and the page both show.

use std::cmp::Reverse;

use muster_report::{Summary, Table, Unit};

use super::Report;
use crate::measure::{Count, Figures, Measure};

const DISTRIBUTIONS: [(Measure, &str, Unit); 18] = [
    (Measure::Login, "login", Unit::Milliseconds),
    (Measure::QueueWait, "queue wait", Unit::Milliseconds),
    (Measure::StillWaiting, "still waiting at the end", Unit::Milliseconds),
    (Measure::RequeueWait, "wait after losing a seat", Unit::Milliseconds),
    (Measure::EstimateError, "wait estimate error", Unit::Fraction),
    (Measure::MatchWait, "match wait", Unit::Milliseconds),
    (Measure::StillSearching, "searched in vain", Unit::Milliseconds),
    (Measure::Resume, "resume", Unit::Milliseconds),
    (Measure::Pause, "pause in play", Unit::Milliseconds),
    (Measure::InputToPeer, "input to peer", Unit::Milliseconds),
    (Measure::SlotToPlayer, "slot to player", Unit::Milliseconds),
    (Measure::MessageToPeer, "message to peer", Unit::Milliseconds),
    (Measure::SlotToSpectator, "slot to spectator", Unit::Milliseconds),
    (Measure::Result, "result of a dedicated match", Unit::Milliseconds),
    (Measure::PredictionError, "prediction error", Unit::Count),
    (Measure::LastKnownError, "error without prediction", Unit::Count),
    (Measure::OwnCorrection, "own hero's correction", Unit::Count),
    (Measure::Lag, "generator lag", Unit::Milliseconds),
];

pub(super) fn number(count: u64) -> String {
    Unit::Count.format(count as f64)
}

/// Returns an empty string if there are no samples.
pub(super) fn quantile(figures: &Figures, measure: Measure, fraction: f64) -> String {
    let unit = DISTRIBUTIONS.iter().find(|row| row.0 == measure).map_or(Unit::Count, |row| row.2);
    figures.quantile(measure, fraction).map(|value| unit.format(value)).unwrap_or_default()
}

/// Lists the first `always` counts, and those of the rest that are not zero.
fn listing(always: usize, counts: &[(u64, &str)]) -> String {
    let shown =
        counts.iter().enumerate().filter(|&(index, &(count, _))| index < always || count > 0);
    shown
        .map(|(_, &(count, what))| format!("{} {what}", number(count)))
        .collect::<Vec<_>>()
        .join(", ")
}

impl Report {
    /// Describes the load that was offered and achieved, topic by topic.
    pub(super) fn totals(&self, total: &Figures) -> Vec<(&'static str, String)> {
        use Count::*;
        let of = |always, counts: &[(Count, &str)]| {
            listing(
                always,
                &counts.iter().map(|&(count, what)| (total.count(count), what)).collect::<Vec<_>>(),
            )
        };
        let players = [
            (Scheduled, "scheduled"),
            (Started, "started"),
            (Admitted, "admitted"),
            (Failed, "failed"),
            (GaveUp, "gave up"),
            (Moved, "moved"),
            (SeatedElsewhere, "seated away from their region"),
            (Requeued, "queued again"),
            (SetBack, "set back in a queue"),
        ];
        let inputs = [
            (InputsScheduled, "scheduled"),
            (InputsSent, "sent"),
            (InputsAccepted, "accepted"),
            (InputsRejected, "rejected"),
            (InputsLate, "late"),
            (InputsMissed, "missed"),
        ];
        let connections = [
            (ConnectionsLost, "connections lost"),
            (NetworkChanges, "changes of network"),
            (Backgrounded, "times in the background"),
        ];
        let counts = self.match_log.counts();
        let matches = [
            (counts.started, "started"),
            (counts.finished, "finished"),
            (counts.mirrored, "mirrored"),
            (counts.across_regions, "across regions"),
            (counts.aborted, "aborted"),
        ];
        let play = [
            (total.play_seconds() as u64, "player-seconds"),
            (self.match_log.desyncs, "desyncs"),
            (total.count(Resets), "resets"),
        ];
        let total_seconds = total.play_seconds();
        let share = |(name, figures): (&str, Figures)| {
            let percent = 100.0 * figures.play_seconds() / total_seconds;
            (percent > 0.0).then(|| format!("{percent:.1}% over {name}"))
        };
        let by_transport = self.by(|cohort| cohort.transport.group()).into_iter().filter_map(share);
        let play = Vec::from_iter([listing(2, &play)].into_iter().chain(by_transport));
        let data = total.megabytes_per_hour().map(|megabytes| Unit::Count.format(megabytes));
        let topics = [
            ("players", of(4, &players)),
            ("matches", listing(3, &matches)),
            ("inputs", of(4, &inputs)),
            (
                "messages",
                of(
                    0,
                    &[
                        (MessagesScheduled, "scheduled"),
                        (MessagesSent, "sent"),
                        (MessagesReceived, "received"),
                    ],
                ),
            ),
            ("rooms", of(0, &[(RoomsStarted, "matches started")])),
            ("watched", of(0, &[(MatchesWatched, "times"), (SlotsWatched, "slots")])),
            ("play", play.join(", ")),
            (
                "data",
                data.map(|megabytes| format!("{megabytes} MB in an hour of play"))
                    .unwrap_or_default(),
            ),
            ("outages", of(0, &connections)),
            ("errors", number(total.count(Errors))),
        ];
        topics.into_iter().filter(|(_, said)| !said.is_empty()).collect()
    }

    pub(super) fn tables(&self, total: &Figures) -> impl Iterator<Item = Table> {
        [distributions(total)].into_iter().chain(self.breakdown_tables()).chain(errors_table(total))
    }

    /// Returns tables of the networks, the modes and the homes, where there are several.
    fn breakdown_tables(&self) -> impl Iterator<Item = Table> {
        let [networks, modes, homes, _] = self.breakdowns();
        let several = [networks, modes, homes].into_iter().filter(|(_, groups)| groups.len() > 1);
        several.map(|(name, groups)| {
            let header = [name, "players", "login p99", "match p99", "to peer p50", "to peer p99"];
            let mut table =
                Table::new(header.into_iter().chain(["prediction p95", "late", "MB/h", "errors"]));
            for (group, figures) in groups {
                table.row([
                    group.into(),
                    number(figures.count(Count::Started)),
                    quantile(&figures, Measure::Login, 0.99),
                    quantile(&figures, Measure::MatchWait, 0.99),
                    quantile(&figures, Measure::InputToPeer, 0.5),
                    quantile(&figures, Measure::InputToPeer, 0.99),
                    quantile(&figures, Measure::PredictionError, 0.95),
                    number(figures.count(Count::InputsLate)),
                    figures
                        .megabytes_per_hour()
                        .map(|megabytes| Unit::Count.format(megabytes))
                        .unwrap_or_default(),
                    number(figures.count(Count::Errors)),
                ]);
            }
            table
        })
    }
}

fn distributions(total: &Figures) -> Table {
    distribution_table(
        DISTRIBUTIONS.map(|(measure, name, unit)| (name, total.summary(measure), unit)),
    )
}

pub(crate) fn distribution_table<'a>(
    rows: impl IntoIterator<Item = (&'a str, Summary, Unit)>,
) -> Table {
    let mut table = Table::new(["", "count", "mean", "p50", "p95", "p99", "max"]);
    for (name, Summary { count, mean, p50, p95, p99, max }, unit) in rows {
        if count > 0 {
            let figures = [mean, p50, p95, p99, max].map(|figure| unit.format(figure));
            table.row([name.into(), number(count)].into_iter().chain(figures));
        }
    }
    table
}

/// The most frequent errors come first.
pub(crate) fn errors_table(total: &Figures) -> Option<Table> {
    let mut causes: Vec<_> = total.causes().iter().collect();
    causes.sort_by_key(|&(_, times)| Reverse(times));
    let mut table = Table::new(["errors", "cause"]);
    causes.iter().for_each(|&(cause, &times)| table.row([&number(times), cause]));
    (!causes.is_empty()).then_some(table)
}
