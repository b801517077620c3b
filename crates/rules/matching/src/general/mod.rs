//! The search that can keep any rules, with any teams.
//!
//! It is the whole of `balanced` in a mode with `rules` or a list of teams. In other modes with optional
//! keys it finds the matches that the faster search has missed.

mod assemble;
mod dig;
mod exhaustive;
mod index;
mod look;
mod why;

use std::sync::Arc;
use std::time::Duration;

use muster_types::Time;

use self::assemble::even_out;
use self::dig::{Dig, Progress, SMALL_QUEUE};
use self::index::Index;
use self::look::Quest;
use crate::agenda::Agenda;
use crate::balanced::Patience;
use crate::draft::Draft;
use crate::entry::Entry;
use crate::matcher::{Lineup, Matcher, Scene};
use crate::{Budget, Obstacle};

const SHORTEST_REST: Duration = Duration::from_secs(1);
/// No ticket digs sooner, because in a busy queue the next arrivals are the cheaper cure.
const FIRST_DIG: Duration = Duration::from_secs(5);
/// A ticket whose limits are final digs again when its wait is this many times as long.
const SLOWDOWN: u32 = 8;

#[derive(Debug, Default)]
pub(crate) struct General {
    index: Index,
    looks: Agenda,
    /// Tickets dig one at a time, with what the looks leave of a pass.
    digs: Agenda,
    dig: Option<(Time, Dig)>,
}

impl General {
    fn look<'a>(
        &'a self,
        scene: Scene<'a>,
        anchor: &'a Entry,
        patience: Patience,
        budget: &mut Budget,
    ) -> Option<Draft<'a>> {
        let quests = scene.in_regions_of(anchor).flat_map(|scene| {
            scene.plan.alternatives.iter().map(move |active| Quest { scene, anchor, active })
        });
        { quests }.find_map(|quest @ Quest { scene, .. }| {
            // While it is patient, a ticket holds out for full teams.
            let (empty, settles) = (quest.empty_draft(), patience.has_run_out(anchor, scene.now));
            let needed = if settles { empty.missing() } else { empty.room() };
            let found = (scene.players >= needed).then(|| quest.look(&self.index, needed, budget));
            let mut draft = found?.ok()?;
            even_out(&mut draft, budget);
            (patience.in_region(scene).to_spare(scene, &draft.teams()) > 0.0).then_some(draft)
        })
    }

    fn dig(&mut self, scene: Scene<'_>, budget: &mut Budget) -> Option<Lineup> {
        while !budget.is_spent() {
            if self.dig.is_none() {
                let anchor = self.digs.pop_due(scene.now, budget)?;
                self.dig = Some((scene.now, Dig::new(scene, &self.index, &anchor)));
            }
            match self.dig.as_mut()?.1.advance(scene, &self.index, budget) {
                Progress::Unfinished => break,
                Progress::Matched(lineup) => return self.dig.take().map(|_| lineup),
                Progress::Over => {
                    if let Some(anchor) = self.dig.take()?.1.anchor.upgrade() {
                        self.digs.book(next_dig(scene, &anchor), &anchor);
                    }
                }
            }
        }
        None
    }
}

/// Gives the wait after which nothing about a ticket changes.
fn last_change(scene: Scene<'_>) -> Duration {
    let last_stage = scene.plan.stages.last().copied().unwrap_or_default();
    last_stage
        .max(scene.rules.patience)
        .max(scene.rules.widest_after())
        .max(scene.regions_open_after())
}

/// After its last change a ticket leaves the looking to newcomers, and only digs.
fn next_look(scene: Scene<'_>, entry: &Entry) -> Option<Time> {
    let (waited, patience) = (entry.waited(scene.now), scene.rules.patience);
    let rest = match scene.waiting <= SMALL_QUEUE {
        true => (waited < last_change(scene)).then_some(SHORTEST_REST),
        // Its credit and its window grow without steps.
        false => {
            (waited < patience.max(scene.rules.widest_after())).then(|| FIRST_DIG.max(2 * waited))
        }
    };
    let steps =
        scene.plan.next_stage(waited).into_iter().chain((waited < patience).then_some(patience));
    let waits = steps.chain(rest.map(|rest| waited + rest));
    waits.map(|wait| entry.place.since + wait).chain(entry.next_opening(scene.now)).min()
}

/// Two tickets whose limits are final are found by the later of their digs.
fn next_dig(scene: Scene<'_>, entry: &Entry) -> Time {
    let (waited, last) = (entry.waited(scene.now), last_change(scene).max(FIRST_DIG));
    let next_stage = scene.plan.next_stage(waited).filter(|_| scene.waiting <= SMALL_QUEUE);
    entry.place.since + next_stage.unwrap_or(if waited < last { last } else { waited * SLOWDOWN })
}

impl Matcher for General {
    fn insert(&mut self, scene: Scene<'_>, entry: &Arc<Entry>) {
        self.index.insert(scene, entry);
        let head_start =
            if scene.rules.needs_general_search() { Duration::ZERO } else { SHORTEST_REST };
        self.looks.book(scene.traffic.last_pass().max(entry.place.since + head_start), entry);
        let first = match scene.waiting <= SMALL_QUEUE {
            true => scene.rules.patience,
            // Such a dig sees little more than the ticket's last look has, until the queue has changed.
            false if scene.rules.team_count() > 2 => last_change(scene) * SLOWDOWN / 2,
            false => last_change(scene),
        };
        self.digs.book(entry.place.since + first.max(FIRST_DIG), entry);
    }

    fn remove(&mut self, scene: Scene<'_>, entry: &Entry) {
        self.index.remove(scene, entry);
        self.looks.tidy(scene.waiting);
        self.digs.tidy(scene.waiting);
    }

    fn next_match(&mut self, scene: Scene<'_>, budget: &mut Budget) -> Option<Lineup> {
        let patience = Patience::new(scene);
        while let Some(anchor) = self.looks.pop_due(scene.now, budget) {
            if let Some(draft) = self.look(scene, &anchor, patience, budget) {
                return Some(draft.teams().lineup());
            }
            if let Some(due) = next_look(scene, &anchor) {
                self.looks.book(due, &anchor);
            }
        }
        self.dig(scene, budget)
    }

    fn next_deadline(&self) -> Option<Time> {
        let digging = self.dig.as_ref().map(|&(since, _)| since);
        [self.looks.next_due(), self.digs.next_due(), digging].into_iter().flatten().min()
    }

    fn obstacle(&self, scene: Scene<'_>, entry: &Entry) -> Option<Obstacle> {
        let mut budget = Budget::UNLIMITED;
        if self.look(scene, entry, Patience::new(scene), &mut budget).is_some() {
            return Some(Obstacle::NextPass);
        }
        Some(match self.look(scene, entry, Patience::NONE, &mut budget) {
            Some(draft) if draft.room() > 0 => Obstacle::EmptySeats { seats: draft.room() },
            Some(draft) => Obstacle::Patience { gap: draft.teams().gap() },
            None => why::blame(scene, &self.index, entry)?,
        })
    }
}
