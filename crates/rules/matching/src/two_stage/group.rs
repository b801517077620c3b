use std::sync::Arc;

use muster_types::{TicketId, Time};

use crate::entry::{Entry, Span};
use crate::plan::Plan;
use crate::shelves::Cohort;
use crate::{Rules, WaitClock};

/// Orders groups, the oldest first, and names them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Age {
    pub(super) since: Time,
    /// Ties go to single tickets, by id, and then to groups in the order of their merging.
    pub(super) merge: u64,
    pub(super) founder: TicketId,
}

/// Parties that will play on one team.
#[derive(Debug)]
pub(super) struct Group {
    pub(super) age: Age,
    pub(super) parties: Vec<Arc<Entry>>,
    pub(super) size: usize,
    /// The mean of the players' ratings.
    pub(super) rating: f64,
    pub(super) cohort: Cohort,
    max_window: f64,
}

impl Group {
    /// `parties` must not be empty.
    pub(super) fn new(plan: &Plan, age: Age, parties: Vec<Arc<Entry>>) -> Self {
        let size = parties.iter().map(|party| party.size).sum();
        let first = &parties[0];
        Self {
            age,
            size,
            rating: parties.iter().map(|party| party.strength()).sum::<f64>() / size as f64,
            cohort: Cohort::strict(plan, first),
            max_window: parties.iter().map(|party| party.max_window).fold(f64::MAX, f64::min),
            parties,
        }
    }

    pub(super) fn span(&self, rules: &Rules, now: Time) -> Span {
        Span::new(self.rating, rules.window_after(now.since(self.age.since)).min(self.max_window))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.parties.iter().map(|party| &**party)
    }

    pub(super) fn tickets(&self) -> impl Iterator<Item = TicketId> {
        self.entries().map(Entry::id)
    }
}

/// Returns when the wait of a group that is merged from `parties` counts as having begun.
pub(super) fn merged_since(clock: WaitClock, parties: &[Arc<Entry>], now: Time) -> Time {
    let players =
        parties.iter().flat_map(|party| std::iter::repeat_n(party.waited(now), party.size));
    match clock {
        WaitClock::Reset => now,
        WaitClock::Oldest => now - players.max().unwrap_or_default(),
        WaitClock::Mean => {
            let count = players.clone().count() as u32;
            now - players.sum::<std::time::Duration>() / count
        }
    }
}
