//! How a replay went over time, and what held its tickets back.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_matching::{Pool, Proposal, Rules};
use muster_report::{Histogram, Page, Plot, Table, Unit};
use muster_types::{TicketId, Time};

use super::Summary;

const PERIODS: u32 = 120;
/// An explanation goes through the whole queue, so each period asks for as many as fit into this work.
const WORK: usize = 20_000;
const MOST_ASKED: usize = 32;

pub struct Timeline {
    start: Time,
    length: Duration,
    waiting: BTreeSet<TicketId>,
    /// The last is under way.
    periods: Vec<Period>,
}

#[derive(Default)]
struct Period {
    waits_ms: Histogram,
    matches: f64,
    players: f64,
    spreads: f64,
    gaps: f64,
    /// At its end, each cause held about this many tickets.
    held: BTreeMap<String, f64>,
}

impl Timeline {
    pub(super) fn new(start: Time, end: Time) -> Self {
        let length = (end.since(start) / PERIODS).max(Duration::from_millis(1));
        Self { start, length, waiting: BTreeSet::new(), periods: vec![Period::default()] }
    }

    pub(super) fn arrived(&mut self, id: TicketId) {
        self.waiting.insert(id);
    }

    pub(super) fn matched(&mut self, now: Time, proposal: &Proposal) {
        let Some(period) = self.periods.last_mut() else { return };
        period.matches += 1.0;
        period.spreads += proposal.spread;
        period.gaps += proposal.gap;
        for ticket in proposal.tickets() {
            period.waits_ms.record_ms(now.since(ticket.enqueued));
            period.players += ticket.members.len() as f64;
        }
    }

    /// Closes the periods that end before the pool next changes.
    pub(super) fn advance(&mut self, pool: &Pool, next: Time) {
        while let end = self.start + self.length * self.periods.len() as u32
            && end < next
            && let Some(period) = self.periods.last_mut()
        {
            self.waiting.retain(|&id| pool.get(id).is_some());
            let count = self.waiting.len();
            let step = count.div_ceil((WORK / count.max(1)).clamp(1, MOST_ASKED)).max(1);
            let asked = self.waiting.iter().step_by(step);
            let weight = count as f64 / asked.len() as f64;
            for (_, obstacle) in asked.flat_map(|&id| pool.explain(id, end)) {
                *period.held.entry(obstacle.label()).or_default() += weight;
            }
            self.periods.push(Period::default());
        }
    }

    fn line(&self, figure: impl Fn(&Period) -> f64) -> Vec<(f64, f64)> {
        let point = |(number, period)| ((self.length * number).as_secs_f64(), figure(period));
        (1..).zip(&self.periods[..self.periods.len() - 1]).map(point).collect()
    }

    pub fn page(&self, title: &str, rules: &Rules, summary: &Summary) -> Page {
        let wait = |share| {
            self.line(|own| if own.matches > 0.0 { own.waits_ms.quantile(share) } else { f64::NAN })
        };
        let fill = self.line(|own| own.players / own.matches / rules.seats() as f64);
        let mut plots = vec![
            Plot::new("Waits of matched tickets", Unit::Milliseconds)
                .line("p50", wait(0.5))
                .line("p95", wait(0.95)),
            Plot::new("Seats filled", Unit::Fraction).line("mean", fill),
        ];
        plots.extend(rules.rating_pool().map(|_| {
            let plot = Plot::new("Quality, in rating points", Unit::Count);
            let plot = plot.line("spread", self.line(|own| own.spreads / own.matches));
            plot.line("team gap", self.line(|own| own.gaps / own.matches))
        }));

        let mut totals = BTreeMap::<&str, f64>::new();
        for (cause, tickets) in self.periods.iter().flat_map(|period| &period.held) {
            *totals.entry(cause).or_default() += tickets * self.length.as_secs_f64() * 1e3;
        }
        let (all_ms, mut totals) = (totals.values().sum::<f64>(), Vec::from_iter(totals));
        totals.sort_by(|one, other| other.1.total_cmp(&one.1));
        let mut table = Table::new(["Cause", "Waiting in all", "Share"]);
        let mut held = Plot::new("Tickets held back", Unit::Count);
        for &(cause, ms) in &totals {
            table.row([
                cause.into(),
                Unit::Milliseconds.format(ms),
                Unit::Fraction.format(ms / all_ms),
            ]);
            held = held.line(cause, self.line(|own| own.held.get(cause).copied().unwrap_or(0.0)));
        }
        let method = format!(
            "At {PERIODS} moments, up to {MOST_ASKED} of the waiting tickets were asked why they wait."
        );
        let page = summary.headline().lines().fold(Page::new(title), Page::paragraph);
        let page = page.table(&summary.table()).plots(plots);
        page.heading("What held tickets back").paragraph(&method).table(&table).plots([held])
    }
}
