//! Gives a duellist whose patience has run out the first pick of the newcomers.
//!
//! Newcomers pair off before their windows have grown, so a rare rating would otherwise never play. In a
//! larger match, many would pay for one, and each keeps their window.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use muster_types::{Rating, TicketId, Time};

use crate::Budget;
use crate::agenda::Agenda;
use crate::draft::Draft;
use crate::entry::{Entry, Place, Span};
use crate::matcher::{Lineup, Matcher, Scene};
use crate::teams::Teams;

/// A newcomer is offered to this many overdue tickets on either side.
const TRIES: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Overdue {
    patient: Agenda,
    overdue: BTreeMap<Place, Arc<Entry>>,
    newcomers: Agenda,
    /// The nearest pair comes first. Each is keyed by its distance and its newcomer.
    offers: BTreeMap<(Rating, TicketId), [Weak<Entry>; 2]>,
}

impl Overdue {
    /// Gives the longest-waiting ticket that could play the newcomer at the latter's greatest window.
    fn taker(
        &self,
        scene: Scene<'_>,
        newcomer: &Entry,
        budget: &mut Budget,
    ) -> Option<&Arc<Entry>> {
        let span = Span::new(newcomer.rating(), newcomer.max_window);
        let above = self.overdue.range(newcomer.place..).take(TRIES);
        let below = self.overdue.range(..newcomer.place).rev().take(TRIES);
        let near = above.chain(below).map(|(_, own)| own).inspect(|_| budget.spend(2));
        near.filter(|own| own.id() != newcomer.id())
            .filter(|own| span.join(own.span(scene.rules, scene.now)).is_some())
            .filter(|own| duel(scene, own, newcomer).is_some())
            .min_by_key(|own| (own.place.since, own.id()))
    }
}

fn duel(scene: Scene<'_>, one: &Entry, other: &Entry) -> Option<Lineup> {
    [[one, other], [other, one]].into_iter().find_map(|[first, second]| {
        let teams = Teams(vec![vec![first], vec![second]]);
        let draft = Draft::of(scene.rules, scene.plan, scene.now, &teams)?;
        draft.keeps_short_keys().then(|| teams.lineup())
    })
}

impl Matcher for Overdue {
    fn insert(&mut self, scene: Scene<'_>, entry: &Arc<Entry>) {
        self.patient.book(entry.place.since + scene.rules.patience, entry);
        if !self.overdue.is_empty() {
            self.newcomers.book(scene.traffic.last_pass(), entry);
        }
    }

    fn remove(&mut self, scene: Scene<'_>, entry: &Entry) {
        self.overdue.remove(&entry.place);
        self.patient.tidy(scene.waiting);
        self.newcomers.tidy(scene.waiting);
    }

    fn next_match(&mut self, scene: Scene<'_>, budget: &mut Budget) -> Option<Lineup> {
        while let Some(entry) = self.patient.pop_due(scene.now, budget) {
            self.overdue.insert(entry.place, entry);
        }
        while let Some(newcomer) = self.newcomers.pop_due(scene.now, budget) {
            if let Some(taker) = self.taker(scene, &newcomer, budget) {
                let distance = Rating::saturating((taker.rating() - newcomer.rating()).abs());
                let pair = [taker, &newcomer].map(Arc::downgrade);
                self.offers.insert((distance, newcomer.id()), pair);
            }
        }
        std::iter::from_fn(|| self.offers.pop_first()).find_map(|(_, [taker, newcomer])| {
            duel(scene, &*taker.upgrade()?, &*newcomer.upgrade()?)
        })
    }

    fn next_deadline(&self) -> Option<Time> {
        self.patient.next_due().into_iter().chain(self.newcomers.next_due()).min()
    }
}
