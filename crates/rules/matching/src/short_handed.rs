//! Starts a match with empty seats for a ticket that has waited too long, under either strategy.

use std::sync::Arc;
use std::time::Duration;

use muster_types::Time;

use crate::agenda::Agenda;
use crate::entry::Entry;
use crate::matcher::{Lineup, Matcher, Scene};
use crate::nearby::{Depth, Nearby};
use crate::teams::{self, Teams};
use crate::{Budget, ShortHanded, balanced, roles};

const SHORTEST_REST: Duration = Duration::from_secs(1);
/// This bounds the attempts to divide one set of parties.
const STEPS: usize = 100_000;

#[derive(Debug)]
pub(crate) struct LastResort {
    terms: ShortHanded,
    agenda: Agenda,
}

impl LastResort {
    pub(crate) fn new(terms: ShortHanded) -> Self {
        Self { terms, agenda: Agenda::default() }
    }

    /// Returns as many of the anchor's nearest neighbours as go together and make acceptable teams.
    fn fullest<'a>(
        &self,
        scene: Scene<'_>,
        nearby: &Nearby<'a>,
        budget: &mut Budget,
    ) -> Option<Teams<'a>> {
        let rules = scene.rules;
        let (mut parties, mut span) = (vec![nearby.anchor.entry], nearby.anchor.span);
        for next in &nearby.others {
            if let Some(joined) = span.join(next.span)
                && teams::players(&parties) + next.entry.size <= rules.seats()
                && scene.lets_meet(parties.iter().copied().chain([next.entry]))
                && roles::fit(
                    rules,
                    parties.iter().copied().chain([next.entry]),
                    rules.team_count(),
                )
            {
                parties.push(next.entry);
                span = joined;
            }
        }
        while teams::players(&parties) >= self.terms.min_players && !budget.is_spent() {
            let dealt = Teams::deal(rules, &parties, budget);
            if let Some(mut teams) = dealt.filter(|teams| self.terms.bots || are_even(teams)) {
                teams.even_out(rules, budget);
                return Some(teams);
            }
            parties.pop();
        }
        None
    }
}

/// Says whether there are opponents, and no team that plays has two players more than another.
fn are_even(teams: &Teams<'_>) -> bool {
    let sizes = teams.0.iter().map(|team| teams::players(team)).filter(|&size| size > 0);
    sizes.clone().count() > 1 && teams::range(sizes.map(|size| size as f64)) <= 1.0
}

impl Matcher for LastResort {
    fn insert(&mut self, _scene: Scene<'_>, entry: &Arc<Entry>) {
        self.agenda.book(entry.place.since + self.terms.after, entry);
    }

    fn remove(&mut self, scene: Scene<'_>, _entry: &Entry) {
        self.agenda.tidy(scene.waiting);
    }

    fn next_match(&mut self, scene: Scene<'_>, budget: &mut Budget) -> Option<Lineup> {
        while let Some(anchor) = self.agenda.pop_due(scene.now, budget) {
            let found = balanced::any_full_match(scene, &anchor, budget).or_else(|| {
                scene.shelves.racks_of(scene.plan, &anchor).find_map(|rack| {
                    let nearby = Nearby::gather(scene, rack, &anchor, Depth::Nearest, budget);
                    budget.lend(STEPS, |budget| self.fullest(scene, &nearby, budget))
                })
            });
            if let Some(teams) = found {
                return Some(teams.lineup());
            }
            let overdue = anchor.waited(scene.now).saturating_sub(self.terms.after);
            self.agenda.book(scene.now + SHORTEST_REST.max(overdue / 16), &anchor);
        }
        None
    }

    fn next_deadline(&self) -> Option<Time> {
        self.agenda.next_due()
    }
}
