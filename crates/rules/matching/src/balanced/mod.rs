//! The `balanced` strategy: each ticket in turn looks for the best whole match around itself.
//!
//! A ticket looks when it arrives, and again as its window and its impatience grow. Whatever match
//! becomes possible has a ticket in it that has just arrived or changed, so no pass needs to go
//! through the whole queue.

mod patience;
mod search;
mod sweep;

use std::sync::Arc;
use std::time::Duration;

use muster_types::Time;

pub(crate) use self::patience::Patience;
use crate::agenda::Agenda;
use crate::entry::Entry;
use crate::matcher::{Lineup, Matcher, Scene};
use crate::nearby::{Depth, Nearby};
use crate::shelves::Rack;
use crate::teams::{PartySizes, Teams};
use crate::{Budget, Obstacle};

#[derive(Debug, Default)]
pub(crate) struct Balanced {
    /// Tickets whose patience has run out get the first pick of each pass.
    overdue: Agenda,
    patient: Agenda,
}

impl Matcher for Balanced {
    fn insert(&mut self, scene: Scene<'_>, entry: &Arc<Entry>) {
        // All who arrive between two passes are due together.
        self.patient.book(scene.traffic.last_pass(), entry);
    }

    fn remove(&mut self, scene: Scene<'_>, _entry: &Entry) {
        self.overdue.tidy(scene.waiting);
        self.patient.tidy(scene.waiting);
    }

    fn next_match(&mut self, scene: Scene<'_>, budget: &mut Budget) -> Option<Lineup> {
        let patience = Patience::new(scene);
        while let Some(anchor) = self
            .overdue
            .pop_due(scene.now, budget)
            .or_else(|| self.patient.pop_due(scene.now, budget))
        {
            if let Some(teams) = best_match(scene, &anchor, patience, budget) {
                return Some(teams.lineup());
            }
            let due = next_look(scene, &anchor);
            let is_overdue = patience.has_run_out(&anchor, due);
            if is_overdue { &mut self.overdue } else { &mut self.patient }.book(due, &anchor);
        }
        None
    }

    fn next_deadline(&self) -> Option<Time> {
        self.overdue.next_due().into_iter().chain(self.patient.next_due()).min()
    }

    fn obstacle(&self, scene: Scene<'_>, entry: &Entry) -> Option<Obstacle> {
        let mut budget = Budget::UNLIMITED;
        if best_match(scene, entry, Patience::new(scene), &mut budget).is_some() {
            return Some(Obstacle::NextPass);
        }
        let legal = any_full_match(scene, entry, &mut budget)?;
        Some(Obstacle::Patience { gap: legal.gap() })
    }
}

/// Returns the best legal match with `anchor` in it, however uneven.
pub(crate) fn any_full_match<'a>(
    scene: Scene<'a>,
    anchor: &'a Entry,
    budget: &mut Budget,
) -> Option<Teams<'a>> {
    best_match(scene, anchor, Patience::NONE, budget)
}

/// Returns the best match with `anchor` in it that its tickets would settle for.
fn best_match<'a>(
    scene: Scene<'a>,
    anchor: &'a Entry,
    patience: Patience,
    budget: &mut Budget,
) -> Option<Teams<'a>> {
    let in_region = |scene: Scene<'a>| {
        let patience = patience.in_region(scene);
        let mut racks = scene.shelves.racks_of(scene.plan, anchor);
        let teams = racks.find_map(|rack| best_in_rack(scene, rack, anchor, patience, budget))?;
        Some((scene.region.map_or(0.0, |_| patience.to_spare(scene, &teams)), teams))
    };
    let found = scene.in_regions_of(anchor).filter_map(in_region);
    found.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, teams)| teams)
}

fn best_in_rack<'a>(
    scene: Scene<'a>,
    rack: &'a Rack,
    anchor: &'a Entry,
    patience: Patience,
    budget: &mut Budget,
) -> Option<Teams<'a>> {
    let rules = scene.rules;
    let sizes = PartySizes::of(rules, rack.iter().map(|(kind, shelf)| (kind.size, shelf.len())));
    sizes.can_pack(rules, anchor.size, budget).then_some(())?;

    let nearby = Nearby::gather(scene, rack, anchor, Depth::Nearest, budget);
    let outcome = search::cheapest(scene, &nearby, patience, budget);
    if let Some(parties) = outcome.parties {
        return Teams::split(rules, &parties, budget);
    }
    // The search above may have missed a match. That is worth ruling out once any match will do.
    let conclusive = outcome.exhaustive && nearby.conclusive;
    if conclusive || !patience.has_run_out(anchor, scene.now) {
        return None;
    }
    let nearby = Nearby::gather(scene, rack, anchor, Depth::Thorough, budget);
    Teams::split(rules, &sweep::any_match(scene, &nearby, budget)?, budget)
}

/// Returns when a ticket that found nothing looks again. It looks ever more rarely, so that those
/// who can never play cost little. Little is lost by resting, as any ticket of a match can find it.
fn next_look(scene: Scene<'_>, entry: &Entry) -> Time {
    const SHORTEST_REST: Duration = Duration::from_millis(200);
    const FIRST_REST: Duration = Duration::from_secs(1);
    const REST_FOR_EACH_TICKET: Duration = Duration::from_millis(50);

    let Scene { rules, now, .. } = scene;
    let waited = entry.waited(now);
    let mut rest = FIRST_REST + waited / 4;
    if waited < rules.patience || !rules.is_widest_after(waited) {
        // While its terms still change it looks as often as the size of the queue allows.
        rest = rest.min(REST_FOR_EACH_TICKET * u32::try_from(scene.waiting).unwrap_or(u32::MAX));
    }
    if waited < rules.patience {
        rest = rest.min(rules.patience - waited);
    }
    rest = entry.next_opening(now).map_or(rest, |opening| rest.min(opening.since(now)));
    now + rest.max(SHORTEST_REST)
}
