//! `muster trends` shows a mode's waits, quality and dodges over time.

use std::time::Duration;

use muster_config::positive_duration;
use muster_messages::admin::v1 as pb;
use muster_model::wire::millis;
use muster_process::Failure;
use muster_report::{Table, Unit};
use muster_types::ModeName;

use super::Target;
use super::words::{date, duration};
use crate::output::print;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// [default: the busiest]
    mode: Option<ModeName>,
    /// How far back to look, up to 14d
    #[arg(long, value_name = "DURATION", value_parser = positive_duration, default_value = "3d")]
    span: Duration,
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        let mode = self.mode.map(|mode| mode.to_string()).unwrap_or_default();
        let trends =
            self.target.call(pb::GetTrendsRequest { mode, span_ms: millis(self.span) }).await?;
        let mut table = Table::new([
            "from",
            "matches",
            "wait p50",
            "wait p90",
            "given up",
            "team gap",
            "favourite's chance",
            "dodges",
        ]);
        let active =
            trends.periods.iter().filter(|own| own.matches + own.given_up + own.dodges > 0);
        active.for_each(|period| table.row(cells(date(period.start_ms), period)));
        table.row(cells("in all".into(), &trends.total.unwrap_or_default()));
        print(format_args!(
            "modes: {}\n{}, in periods of {}\n\n{table}",
            trends.modes.join(", "),
            trends.mode,
            duration(trends.period_ms)
        ))
    }
}

fn cells(label: String, period: &pb::TrendPeriod) -> impl Iterator<Item = String> {
    let count = |count: u64| (Some(count as f64), Unit::Count);
    let figures = [
        count(period.matches),
        (period.wait_p50_ms, Unit::Milliseconds),
        (period.wait_p90_ms, Unit::Milliseconds),
        count(period.given_up),
        (period.team_gap, Unit::Count),
        (period.favourite_chance, Unit::Fraction),
        count(period.dodges),
    ];
    [label].into_iter().chain(
        figures.map(|(value, unit)| value.map(|value| unit.format(value)).unwrap_or_default()),
    )
}
