use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::sync::{Arc, Weak};

use muster_types::Time;

use crate::Budget;
use crate::entry::{Entry, Place};

/// When each ticket is next due for attention.
///
/// The longest overdue come first, so a pass that runs out of budget neglects nobody. Those due
/// together come in order of rating, so a crowd is cut into matches from one end, without gaps.
#[derive(Debug, Default)]
pub(crate) struct Agenda(BinaryHeap<Reverse<Appointment>>);

#[derive(Debug)]
struct Appointment {
    order: (Time, Place),
    /// Dies when the ticket leaves the queue, which cancels the appointment.
    entry: Weak<Entry>,
}

impl Agenda {
    pub(crate) fn book(&mut self, due: Time, entry: &Arc<Entry>) {
        let order = (due, entry.place);
        self.0.push(Reverse(Appointment { order, entry: Arc::downgrade(entry) }));
    }

    pub(crate) fn next_due(&self) -> Option<Time> {
        self.0.peek().map(|Reverse(first)| first.order.0)
    }

    pub(crate) fn pop_due(&mut self, now: Time, budget: &mut Budget) -> Option<Arc<Entry>> {
        while !budget.is_spent() && self.next_due()? <= now {
            budget.spend(10);
            if let Some(entry) = self.0.pop()?.0.entry.upgrade() {
                return Some(entry);
            }
        }
        None
    }

    /// Drops the cancelled appointments once they far outnumber the `waiting` tickets.
    pub(crate) fn tidy(&mut self, waiting: usize) {
        if self.0.len() > 4 * waiting {
            self.0.retain(|Reverse(appointment)| appointment.entry.strong_count() > 0);
        }
        if waiting == 0 {
            self.0.clear();
        }
    }
}

impl Ord for Appointment {
    fn cmp(&self, other: &Self) -> Ordering {
        self.order.cmp(&other.order)
    }
}

impl PartialOrd for Appointment {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Appointment {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl Eq for Appointment {}
