//! The thorough search of a ticket that has waited in vain. It goes through everyone who could be its
//! partner, in steps that are spread over passes.

use std::sync::{Arc, Weak};

use super::assemble::{even_out, pair};
use super::exhaustive::{Outcome, Trail};
use super::index::{Index, Walk};
use super::look::Quest;
use crate::Budget;
use crate::draft::Draft;
use crate::entry::Entry;
use crate::matcher::{Lineup, Scene};

/// In a queue of up to this many tickets, every combination is tried.
pub(super) const SMALL_QUEUE: usize = 12;

#[derive(Debug)]
pub(super) struct Dig {
    pub(super) anchor: Weak<Entry>,
    /// Each has an alternative of the rules, and the walks that are left. The last is under way.
    shafts: Vec<(usize, Vec<Walk>)>,
    /// The tickets that the present shaft has found.
    found: Vec<Weak<Entry>>,
    /// The present walk has come by this many tickets, and taken this many.
    seen: usize,
    taken: usize,
    /// A walk passes over this many, or over all if two tickets could be a match. It grows with the wait.
    depth: usize,
    trail: Trail,
    is_exhaustive: bool,
}

pub(super) enum Progress {
    Matched(Lineup),
    Over,
    Unfinished,
}

impl Dig {
    pub(super) fn new(scene: Scene<'_>, index: &Index, anchor: &Arc<Entry>) -> Self {
        let shafts = scene.plan.alternatives.iter().enumerate().flat_map(|(number, active)| {
            let needed = Quest { scene, anchor, active }.empty_draft().missing();
            index.walks(scene, active, anchor, needed).into_iter().map(move |walks| (number, walks))
        });
        Self {
            anchor: Arc::downgrade(anchor),
            shafts: shafts.collect(),
            found: Vec::new(),
            seen: 0,
            taken: 0,
            depth: SMALL_QUEUE + anchor.waited(scene.now).as_secs() as usize / 2,
            trail: Trail::default(),
            is_exhaustive: scene.waiting <= SMALL_QUEUE,
        }
    }

    pub(super) fn advance(
        &mut self,
        scene: Scene<'_>,
        index: &Index,
        budget: &mut Budget,
    ) -> Progress {
        let Some(anchor) = self.anchor.upgrade() else { return Progress::Over };
        while let Some(&(alternative, _)) = self.shafts.last() {
            let quest =
                Quest { scene, anchor: &anchor, active: &scene.plan.alternatives[alternative] };
            let progress = match self.walk(&quest, index, budget) {
                Progress::Over => self.combine(&quest, budget),
                progress => progress,
            };
            if !matches!(progress, Progress::Over) {
                return progress;
            }
            self.shafts.pop();
            (self.found, self.trail) = Default::default();
        }
        Progress::Over
    }

    fn walk<'a>(&mut self, quest: &Quest<'a>, index: &'a Index, budget: &mut Budget) -> Progress {
        let (Quest { scene, anchor, .. }, mut draft) = (*quest, quest.empty_draft());
        let keeps_stage = scene.plan.keeps_stage_of(anchor, scene.now);
        while let Some(walk) = self.shafts.last_mut().and_then(|(_, walks)| walks.last_mut()) {
            let wanted = if self.is_exhaustive { SMALL_QUEUE } else { Quest::wanted(&draft, walk) };
            let could_be_whole = draft.are_enough(anchor, walk.lane.size, walk.lane.kinds);
            for other in index.follow(walk) {
                budget.spend(2);
                if other.id() != anchor.id()
                    && keeps_stage(other)
                    && pair(&mut draft, [anchor, other], false)
                {
                    if could_be_whole
                        && !self.is_exhaustive
                        && pair(&mut draft, [anchor, other], true)
                    {
                        return Progress::Matched(draft.teams().lineup());
                    }
                    self.found.extend((self.taken < wanted).then(|| Arc::downgrade(other)));
                    self.taken += 1;
                }
                self.seen += 1;
                if !could_be_whole && (self.taken >= wanted || self.seen >= wanted + self.depth) {
                    break;
                } else if budget.is_spent() {
                    return Progress::Unfinished;
                }
            }
            self.shafts.last_mut().map(|(_, walks)| walks.pop());
            (self.seen, self.taken) = (0, 0);
        }
        Progress::Over
    }

    fn combine(&mut self, quest: &Quest<'_>, budget: &mut Budget) -> Progress {
        let Quest { scene, anchor, active } = *quest;
        let keeps_stage = scene.plan.keeps_stage_of(anchor, scene.now);
        let found = self.found.iter().filter_map(Weak::upgrade).filter(|other| keeps_stage(other));
        let found = Vec::from_iter(found);
        if found.len() < self.found.len() {
            // The trail leads through a ticket that has left.
            (self.found, self.trail) =
                (found.iter().map(Arc::downgrade).collect(), Trail::default());
        }
        let (quest, others) = (Quest { scene, anchor, active }, found.iter().map(|other| &**other));
        if !self.is_exhaustive {
            let assembled = quest.assemble(others.collect(), budget);
            return assembled.map_or(Progress::Over, |draft| matched(draft, budget));
        }
        let (tickets, mut draft) =
            (Vec::from_iter([anchor].into_iter().chain(others)), quest.empty_draft());
        match self.trail.follow(&mut draft, &tickets, budget) {
            Outcome::Found => matched(draft, budget),
            Outcome::Impossible => Progress::Over,
            Outcome::Unfinished => Progress::Unfinished,
        }
    }
}

fn matched(mut draft: Draft<'_>, budget: &mut Budget) -> Progress {
    even_out(&mut draft, budget);
    Progress::Matched(draft.teams().lineup())
}
