//! Shows a comparison of poolings as a table, as JSON and as a page.

use std::fmt;

use muster_report::{Histogram, Page, Plot, Summary, Table, Unit};
use muster_types::RegionName;
use serde::{Serialize, Serializer};

use super::{Comparison, Figures, Hour, Outcome, Pooling};

pub(super) fn with_p90<S: Serializer>(
    values: &Histogram,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct WithP90 {
        #[serde(flatten)]
        summary: Summary,
        p90: f64,
    }
    WithP90 { summary: values.summary(), p90: values.quantile(0.9) }.serialize(serializer)
}

impl fmt::Display for Pooling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Regions => "one pool",
            Self::Separate => "separate pools",
            Self::Blind => "ignoring latency",
        })
    }
}

impl Outcome {
    fn figures(&self, home: Option<&RegionName>) -> &Figures {
        home.map_or(&self.all, |home| &self.regions[home])
    }
}

impl Comparison {
    /// Gives everyone, and then each region from the busiest to the thinnest.
    fn homes(&self) -> Vec<Option<&RegionName>> {
        let mut regions = Vec::from_iter(&self.outcomes[0].regions);
        regions.sort_by_key(|(_, figures)| std::cmp::Reverse(figures.wait_ms.count()));
        [None].into_iter().chain(regions.into_iter().map(|(name, _)| Some(name))).collect()
    }

    fn table(&self) -> Table {
        let mut table = Table::new([
            "home",
            "pooling",
            "players",
            "unmatched",
            "wait p50",
            "wait p90",
            "round trip",
            "round trip p90",
            "abroad",
            "team gap",
            "spread",
        ]);
        let time = |ms| Unit::Milliseconds.format(ms);
        let mean = |values: &Histogram| values.summary().mean;
        for home in self.homes() {
            for outcome in &self.outcomes {
                let own = outcome.figures(home);
                table.row([
                    label(home).into(),
                    outcome.pooling.to_string(),
                    Unit::Count.format(own.wait_ms.count() as f64),
                    Unit::Count.format(own.unmatched as f64),
                    time(own.wait_ms.quantile(0.5)),
                    time(own.wait_ms.quantile(0.9)),
                    time(mean(&own.round_trip_ms)),
                    time(own.round_trip_ms.quantile(0.9)),
                    Unit::Fraction
                        .format(own.played_abroad as f64 / own.round_trip_ms.count().max(1) as f64),
                    Unit::Count.format(mean(&own.team_gap)),
                    Unit::Count.format(mean(&own.spread)),
                ]);
            }
        }
        table
    }

    pub fn page(&self) -> Page {
        let plot = |title: &str, home, figure: fn(&Hour) -> f64| {
            let line = |plot: Plot, outcome: &Outcome| {
                let point = |(hour, own): (u32, &Hour)| {
                    let value = if own.round_trip_ms.count() > 0 { figure(own) } else { f64::NAN };
                    ((f64::from(hour) + 0.5) * 3600.0, value)
                };
                plot.line(outcome.pooling, (0..).zip(&outcome.figures(home).hours).map(point))
            };
            let title = format!("{title}: {}", label(home));
            self.outcomes.iter().fold(Plot::new(title, Unit::Milliseconds), line)
        };
        let plots = self.homes().into_iter().flat_map(|home| {
            [
                plot("p90 wait", home, |hour| hour.wait_ms.quantile(0.9)),
                plot("Mean round trip", home, |hour| hour.round_trip_ms.summary().mean),
            ]
        });
        Page::new(&self.scenario).table(&self.table()).heading("Over the day").plots(plots)
    }
}

fn label(home: Option<&RegionName>) -> &str {
    home.map_or("all regions", RegionName::as_str)
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table().fmt(f)
    }
}
