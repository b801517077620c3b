//! Each mode's waits, quality and dodges over time.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_messages::admin::v1 as pb;
use muster_model::Refusal;
use muster_model::wire::{millis, parse, texts};
use muster_records::{Store, Trend, start_of};
use muster_types::{ModeName, Timestamp};

use crate::Node;

const USUAL_SPAN: Duration = Duration::from_hours(3 * 24);
const MOST_PERIODS: f64 = 72.0;

pub(super) async fn read(
    node: &Node,
    request: pb::GetTrendsRequest,
) -> Result<pb::GetTrendsResponse, Refusal> {
    let span = match request.span_ms {
        0 => USUAL_SPAN,
        given => Duration::from_millis(given).min(Trend::RETENTION),
    };
    let period =
        Trend::PERIOD * (span.div_duration_f64(Trend::PERIOD) / MOST_PERIODS).ceil() as u32;
    let read = move |store: &mut dyn Store| {
        let (first, now) = (start_of(period, store.now() - span), store.now());
        Ok((first, now, store.trends(first)?))
    };
    let (first, now, trends) = node.read(read).await?;

    let mut matches = BTreeMap::<ModeName, u64>::new();
    let live = node.shared.config.lock().await;
    let enabled = live.current().modes.iter().filter(|(_, mode)| mode.enabled);
    matches.extend(enabled.map(|(name, _)| (name.clone(), 0)));
    drop(live);
    trends
        .iter()
        .for_each(|((_, mode), own)| *matches.entry(mode.clone()).or_default() += own.matches);
    let chosen = match request.mode.as_str() {
        "" => matches.iter().rev().max_by_key(|&(_, count)| count),
        name => matches.get_key_value(&parse("mode", name)?),
    };
    let (mode, _) = chosen.ok_or_else(|| Refusal::no_such("mode"))?;

    let starts = std::iter::successors(Some(first), |&start| Some(start + period));
    let mut periods = BTreeMap::from_iter(
        starts.take_while(|&start| start <= now).map(|start| (start, Trend::default())),
    );
    let mut total = Trend::default();
    for ((start, _), trend) in trends.iter().filter(|((_, own), _)| own == mode) {
        periods.entry(start_of(period, *start)).and_modify(|sum| sum.add(trend));
        total.add(trend);
    }
    Ok(pb::GetTrendsResponse {
        mode: mode.to_string(),
        modes: texts(matches.keys()),
        period_ms: millis(period),
        periods: periods.iter().map(|(&start, trend)| to_wire(start, trend)).collect(),
        total: Some(to_wire(first, &total)),
    })
}

fn to_wire(start: Timestamp, trend: &Trend) -> pb::TrendPeriod {
    pb::TrendPeriod {
        start_ms: start.0,
        matches: trend.matches,
        wait_p50_ms: trend.wait_ms(0.5),
        wait_p90_ms: trend.wait_ms(0.9),
        given_up: trend.given_up,
        team_gap: trend.team_gap(),
        favourite_chance: trend.favourites_chance(),
        dodges: trend.dodges,
    }
}
