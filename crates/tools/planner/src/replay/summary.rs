use std::collections::BTreeMap;
use std::{fmt, iter};

use muster_matching::Proposal;
use muster_report::Table;
use muster_types::Time;

/// This many refusals are kept with their causes.
const EXAMPLES: usize = 10;

/// A ticket that the pool did not take.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refused {
    pub line: usize,
    pub cause: String,
}

/// A summary of how well a replay served its players. It displays as a table.
#[derive(Debug, Default)]
pub struct Summary {
    tickets: usize,
    players: usize,
    refused_players: usize,
    timed_out_players: usize,
    first_refusals: Vec<Refused>,
    spreads: Vec<f32>,
    gaps: Vec<f32>,
    /// Each matched player's wait in seconds, by the size of their party.
    waits: BTreeMap<usize, Vec<f32>>,
}

impl Summary {
    pub fn matches(&self) -> usize {
        self.spreads.len()
    }

    pub fn first_refusals(&self) -> &[Refused] {
        &self.first_refusals
    }

    pub(super) fn arrived(&mut self, players: usize) {
        self.tickets += 1;
        self.players += players;
    }

    pub(super) fn refuse(&mut self, players: usize, refused: Refused) {
        self.refused_players += players;
        if self.first_refusals.len() < EXAMPLES {
            self.first_refusals.push(refused);
        }
    }

    pub(super) fn time_out(&mut self, players: usize) {
        self.timed_out_players += players;
    }

    pub(super) fn matched(&mut self, now: Time, proposal: &Proposal) {
        self.spreads.push(proposal.spread as f32);
        self.gaps.push(proposal.gap as f32);
        for ticket in proposal.tickets() {
            let (size, waited) = (ticket.members.len(), now.since(ticket.enqueued));
            self.waits.entry(size).or_default().extend(iter::repeat_n(waited.as_secs_f32(), size));
        }
    }
}

impl Summary {
    pub(super) fn headline(&self) -> String {
        let Self {
            tickets, players, refused_players: refused, timed_out_players: timed_out, ..
        } = self;
        let (matches, matched) = (self.matches(), self.waits.values().map(Vec::len).sum::<usize>());
        let waiting = players - matched - refused - timed_out;
        format!(
            "{matches} matches from {tickets} tickets\n\
             {players} players: {matched} matched, {waiting} still waiting, \
             {timed_out} timed out, {refused} refused\n"
        )
    }

    pub(super) fn table(&self) -> Table {
        let mut table = Table::new(["", "mean", "p50", "p95", "p99", "max"]);
        if self.matches() == 0 {
            return table;
        }
        table.row(row("spread", self.spreads.clone()));
        table.row(row("team gap", self.gaps.clone()));
        table.row(row("wait (s)", self.waits.values().flatten().copied().collect()));
        for (size, waits) in self.waits.iter().filter(|_| self.waits.len() > 1) {
            table.row(row(&format!("  party of {size}"), waits.clone()));
        }
        table
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        if self.matches() == 0 { Ok(()) } else { write!(f, "\n{}", self.table()) }
    }
}

fn row(label: &str, mut samples: Vec<f32>) -> Vec<String> {
    let count = samples.len();
    let mean = samples.iter().copied().map(f64::from).sum::<f64>() / count as f64;
    let mut at = |percent: usize| {
        let place = (count * percent / 100).min(count - 1);
        f64::from(*samples.select_nth_unstable_by(place, f32::total_cmp).1)
    };
    let figures = [mean, at(50), at(95), at(99), at(100)].map(|figure| format!("{figure:.2}"));
    iter::once(label.to_owned()).chain(figures).collect()
}
