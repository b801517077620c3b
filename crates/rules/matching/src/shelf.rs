//! Tickets in order of rating.
//!
//! Every look walks outward from a rating on every shelf, and most shelves are short. Sorted runs
//! start such a walk for a fraction of what a tree's two ranges cost.

use std::collections::VecDeque;
use std::sync::Arc;

use muster_types::Rating;

use crate::entry::{Entry, Place};

/// A run that reaches this length is split.
const LONGEST_RUN: usize = 64;

type Run = Vec<(Place, Arc<Entry>)>;

#[derive(Debug, Default)]
pub(crate) struct Shelf {
    /// None is empty.
    runs: VecDeque<Run>,
    len: usize,
}

impl Shelf {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Gives the run and the index that follow the last of the places that are before some point.
    fn locate(&self, is_before: impl Fn(&Place) -> bool) -> (usize, usize) {
        let starts_before = |run: &Run| is_before(&run[0].0);
        // A crowd is cut into matches from its lower end, and a recorded one arrives in order.
        let run = match self.runs.get(1) {
            Some(_) if self.runs.back().is_some_and(starts_before) => self.runs.len() - 1,
            Some(second) if starts_before(second) => self.runs.partition_point(starts_before) - 1,
            _ => 0,
        };
        (run, self.runs.get(run).map_or(0, |run| run.partition_point(|(own, _)| is_before(own))))
    }

    pub(crate) fn insert(&mut self, entry: Arc<Entry>) {
        self.len += 1;
        let (number, index) = self.locate(|own| *own < entry.place);
        let Some(run) = self.runs.get_mut(number) else {
            return self.runs.push_back(vec![(entry.place, entry)]);
        };
        run.insert(index, (entry.place, entry));
        if run.len() == LONGEST_RUN {
            let upper = run.split_off(LONGEST_RUN / 2);
            run.shrink_to_fit();
            self.runs.insert(number + 1, upper);
        }
    }

    pub(crate) fn remove(&mut self, place: Place) {
        let (number, next) = self.locate(|own| *own <= place);
        let Some(index) = next.checked_sub(1) else { return };
        let holds_it = |run: &&mut Run| run.get(index).is_some_and(|(own, _)| *own == place);
        let Some(run) = self.runs.get_mut(number).filter(holds_it) else { return };
        self.len -= 1;
        run.remove(index);
        if run.is_empty() {
            self.runs.remove(number);
        }
    }

    /// Returns the entries less than `window` from `rating`: those at or above it, and those below
    /// it, each with the nearest first.
    pub(crate) fn around(&self, rating: Rating, window: f64) -> [impl Iterator<Item = &Entry>; 2] {
        let (middle, index) = self.locate(|own| own.rating.points() < rating.points());
        let (below, above) = self.runs.get(middle).map_or(&[][..], Vec::as_slice).split_at(index);
        [(above, true), (below, false)].map(|(rest, is_upward)| Walk {
            runs: &self.runs,
            run: middle,
            rest,
            is_upward,
            from: rating.points(),
            window,
        })
    }
}

struct Walk<'a> {
    runs: &'a VecDeque<Run>,
    run: usize,
    /// This is what is left of that run.
    rest: &'a [(Place, Arc<Entry>)],
    is_upward: bool,
    from: f64,
    window: f64,
}

impl<'a> Iterator for Walk<'a> {
    type Item = &'a Entry;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a Entry> {
        if self.rest.is_empty() {
            self.run = if self.is_upward { self.run + 1 } else { self.run.checked_sub(1)? };
            self.rest = self.runs.get(self.run)?;
        }
        let (place, entry) =
            if self.is_upward { self.rest.split_off_first() } else { self.rest.split_off_last() }?;
        ((place.rating.points() - self.from).abs() < self.window).then_some(entry)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use muster_types::{ModeName, PlayerId, TicketId, Time};
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::plan::Plan;
    use crate::{Member, Rules, Ticket};

    #[test]
    fn it_walks_as_a_sorted_set_does_while_it_grows_and_shrinks() {
        let (rules, mode) = (Rules::default(), ModeName::from_static("any"));
        let (plan, mut rng) = (Plan::new(&rules), ChaCha8Rng::seed_from_u64(1));
        let (mut shelf, mut model) = (Shelf::default(), BTreeSet::new());
        for step in 0..6000 {
            let id = rng.random_range(0..500);
            let rating = Rating::saturating((id % 150) as f64);
            let member = Member::new(PlayerId(id)).rated(rules.pool.clone(), rating);
            let ticket = Ticket::new(TicketId(id), Time::ZERO, [mode.clone()], [member]);
            let entry = Entry::new(ticket.into(), &mode, &rules, &plan).unwrap();
            if step >= 2000 || model.contains(&entry.place) {
                model.remove(&entry.place);
                shelf.remove(entry.place);
            } else {
                model.insert(entry.place);
                shelf.insert(entry.into());
            }
            let [above, below] = shelf.around(rating, 40.0).map(|side| side.map(|own| own.place));
            let is_near = |own: &Place| (own.rating.points() - rating.points()).abs() < 40.0;
            let middle = Place::first_at(rating);
            assert!(above.eq(model.range(middle..).copied().filter(is_near)));
            assert!(below.eq(model.range(..middle).rev().copied().filter(is_near)));
            assert_eq!(shelf.len(), model.len());
        }
    }
}
