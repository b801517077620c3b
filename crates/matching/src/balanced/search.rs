//! Branch and bound over the tickets nearest to an anchor.

use super::patience::{self, Patience};
use crate::entry::{Entry, Span};
use crate::fit::{self, Rule};
use crate::matcher::Scene;
use crate::nearby::Nearby;
use crate::teams::{Stock, Teams};
use crate::{Budget, roles};

/// A match that costs no more than this is not worth improving.
const NEAR_PERFECT: f64 = 2.0;

pub(super) struct Outcome<'a> {
    pub(super) parties: Option<Vec<&'a Entry>>,
    /// Whether every combination was tried or ruled out.
    pub(super) exhaustive: bool,
}

/// The parties, the anchor among them, whose match has the most credit to spare.
pub(super) fn cheapest<'a>(
    scene: Scene<'a>,
    nearby: &Nearby<'a>,
    patience: Patience,
    budget: &mut Budget,
) -> Outcome<'a> {
    let (rules, anchor) = (scene.rules, nearby.anchor);
    let stock = Stock::of(rules, nearby.all().map(|it| (it.entry.size, 1)));
    if stock.pack(rules, anchor.entry.size, budget).is_none() {
        return Outcome { parties: None, exhaustive: true };
    }
    let seat_credit =
        |it: &Entry| patience.credit(it.waited(scene.now), it.size) / rules.seats() as f64;
    let mut options: Vec<_> = (nearby.others.iter())
        .map(|it| Choice::new(it.entry, it.span, seat_credit(it.entry)))
        .collect();
    for index in (1..options.len()).rev() {
        let Choice { players_from_here, best_credit_from_here, .. } = options[index];
        let earlier = &mut options[index - 1];
        earlier.players_from_here += players_from_here;
        earlier.best_credit_from_here = earlier.best_credit_from_here.max(best_credit_from_here);
    }
    let any_will_do = patience.has_run_out(anchor.entry.waited(scene.now));
    let mut search = Search {
        scene,
        has_optional_rules: Rule::all(rules).next().is_some() || !rules.roles.is_empty(),
        chosen: vec![anchor.entry],
        best: None,
        to_beat: if any_will_do { f64::INFINITY } else { patience::free_cost() },
    };
    let start = Partial {
        span: anchor.span,
        open_seats: rules.seats() - anchor.entry.size,
        credit: seat_credit(anchor.entry) * anchor.entry.size as f64,
    };
    let exhaustive = budget.lend(2000 + 2 * options.len(), |budget| {
        search.extend(start, &options, budget);
        !budget.is_spent()
    });
    Outcome { parties: search.best, exhaustive }
}

/// A party that may be added, with bounds on it and all that follow it.
#[derive(Clone, Copy)]
struct Choice<'a> {
    entry: &'a Entry,
    span: Span,
    seat_credit: f64,
    players_from_here: usize,
    best_credit_from_here: f64,
}

impl<'a> Choice<'a> {
    fn new(entry: &'a Entry, span: Span, seat_credit: f64) -> Self {
        let (players_from_here, best_credit_from_here) = (entry.size, seat_credit);
        Self { entry, span, seat_credit, players_from_here, best_credit_from_here }
    }
}

/// The parties chosen so far, in sum.
#[derive(Clone, Copy)]
struct Partial {
    span: Span,
    open_seats: usize,
    credit: f64,
}

impl Partial {
    fn with(self, choice: &Choice<'_>) -> Option<Self> {
        Some(Self {
            open_seats: self.open_seats.checked_sub(choice.entry.size)?,
            span: self.span.join(choice.span)?,
            credit: self.credit + choice.seat_credit * choice.entry.size as f64,
        })
    }

    /// No match that grows from this has a lower cost less credit.
    fn bound(self, best_seat_credit: f64) -> f64 {
        self.span.spread() - self.credit - best_seat_credit * self.open_seats as f64
    }
}

struct Search<'a> {
    scene: Scene<'a>,
    has_optional_rules: bool,
    chosen: Vec<&'a Entry>,
    best: Option<Vec<&'a Entry>>,
    /// The cost less credit that a match must stay under.
    to_beat: f64,
}

impl<'a> Search<'a> {
    fn extend(&mut self, partial: Partial, choices: &[Choice<'a>], budget: &mut Budget) {
        if partial.open_seats == 0 {
            return self.consider(partial, budget);
        }
        for (index, choice) in choices.iter().enumerate() {
            let hopeless = choice.players_from_here < partial.open_seats
                || partial.bound(choice.best_credit_from_here) >= self.to_beat;
            if hopeless || budget.is_spent() {
                return;
            }
            budget.spend(1);
            if let Some(grown) = partial.with(choice)
                && grown.bound(choice.best_credit_from_here) < self.to_beat
                && self.admits(choice.entry)
            {
                self.chosen.push(choice.entry);
                self.extend(grown, &choices[index + 1..], budget);
                self.chosen.pop();
            }
        }
    }

    fn admits(&self, newcomer: &Entry) -> bool {
        let Scene { rules, now, .. } = self.scene;
        !self.has_optional_rules
            || fit::admits(rules, now, &self.chosen, newcomer)
                && roles::fit(rules, self.chosen.iter().copied().chain([newcomer]), rules.teams)
    }

    fn consider(&mut self, full: Partial, budget: &mut Budget) {
        let (rules, weight) = (self.scene.rules, patience::gap_weight(self.scene.rules));
        let widest_gap = (self.to_beat - full.bound(0.0)) / weight;
        let Some(gap) = Teams::gap_below(rules, &self.chosen, widest_gap, budget) else { return };
        let cost = full.span.spread() + weight * gap;
        self.best = Some(self.chosen.clone());
        self.to_beat = if cost <= NEAR_PERFECT { f64::NEG_INFINITY } else { cost - full.credit };
    }
}
