//! A ticket's quick look for a match among its nearest neighbours.

use super::assemble::assemble;
use super::index::{Index, Walk, ordered};
use crate::Budget;
use crate::draft::Draft;
use crate::entry::Entry;
use crate::matcher::Scene;
use crate::teams::players;

/// A walk takes this many more tickets than a match could use, since some will not go together.
const SPARES: usize = 4;
/// A look passes over this many tickets of other stages in each walk.
const GLANCE: usize = 32;

/// What one ticket seeks, under one alternative of the rules.
#[derive(Clone, Copy)]
pub(super) struct Quest<'a> {
    pub(super) scene: Scene<'a>,
    pub(super) anchor: &'a Entry,
    pub(super) active: &'a [usize],
}

impl<'a> Quest<'a> {
    pub(super) fn empty_draft(&self) -> Draft<'a> {
        let Scene { rules, plan, now, .. } = self.scene;
        Draft::new(rules, plan, self.active, now, self.anchor.waited(now))
    }

    pub(super) fn wanted(draft: &Draft<'_>, walk: &Walk) -> usize {
        draft.seats_for(walk.lane.kinds) / walk.lane.size + SPARES
    }

    /// Gives a legal match of at least `needed` players, or else the last attempt, if there was one.
    pub(super) fn look(
        &self,
        index: &'a Index,
        needed: usize,
        budget: &mut Budget,
    ) -> Result<Draft<'a>, Option<Draft<'a>>> {
        let Self { scene, anchor, active } = *self;
        let keeps_stage = scene.plan.keeps_stage_of(anchor, scene.now);
        let (empty, mut attempt) = (self.empty_draft(), None);
        for walks in index.walks(scene, active, anchor, needed) {
            let mut candidates = Vec::with_capacity(2 * GLANCE);
            for mut walk in walks {
                let wanted = Self::wanted(&empty, &walk);
                let seen =
                    index.follow(&mut walk).take(wanted + GLANCE).inspect(|_| budget.spend(1));
                let others = seen.filter(|other| {
                    other.id() != anchor.id() && keeps_stage(other) && scene.suits(other)
                });
                candidates.extend(others.take(wanted).map(|other| &**other));
            }
            if anchor.size + players(&candidates) >= needed {
                match self.assemble(candidates, budget) {
                    Ok(draft) if draft.entries().map(|own| own.size).sum::<usize>() >= needed => {
                        return Ok(draft);
                    }
                    Ok(draft) | Err(draft) => attempt = Some(draft),
                }
            }
        }
        Err(attempt)
    }

    #[allow(clippy::result_large_err, reason = "both sides are drafts")]
    pub(super) fn assemble(
        &self,
        mut candidates: Vec<&'a Entry>,
        budget: &mut Budget,
    ) -> Result<Draft<'a>, Draft<'a>> {
        let mut draft = self.empty_draft();
        self.sort(&draft, &mut candidates);
        if assemble(&mut draft, self.anchor, &candidates, budget) { Ok(draft) } else { Err(draft) }
    }

    /// Those for the scarcest seats come first, then those whom the rules prefer, then the region's own, then the nearest.
    fn sort(&self, empty: &Draft<'_>, candidates: &mut [&Entry]) {
        let Self { scene, anchor, active } = *self;
        let rank = |rule: usize, candidate: &Entry| {
            let check = scene.rules.rules[rule].check();
            check.rank(&anchor.readings()[rule], &candidate.readings()[rule]).map(ordered)
        };
        // Each sort keeps the order of the one before among its equals.
        candidates.sort_by_cached_key(|own| {
            (ordered((own.axis() - anchor.axis()).abs()), own.place.since)
        });
        if let Some(region) = scene.region {
            candidates.sort_by_key(|own| own.home().is_some_and(|home| home != region));
        }
        for &rule in active.iter().rev().filter(|&&rule| rank(rule, anchor).is_some()) {
            candidates.sort_by_cached_key(|own| rank(rule, own));
        }
        if scene.plan.all_kinds.count_ones() > 1 {
            candidates.sort_by_cached_key(|own| empty.seats_for(own.team_kinds()));
        }
    }
}
