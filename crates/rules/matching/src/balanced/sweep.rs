//! Finds a match whenever sizes and ratings allow one, whatever it costs.
//!
//! Once a match's lowest and highest rating are fixed, every ticket between them whose window takes
//! in both is compatible with every other. So it is enough to try each pair of ends, and to ask
//! whether the sizes between them pack into teams.

use crate::Budget;
use crate::entry::Entry;
use crate::matcher::Scene;
use crate::nearby::{Nearby, Neighbour};
use crate::teams::{PartySizes, Teams};

/// This bounds the sweep in the largest modes, where there are many ends to try.
const STEPS: usize = 200_000;

pub(super) fn any_match<'a>(
    scene: Scene<'_>,
    nearby: &Nearby<'a>,
    budget: &mut Budget,
) -> Option<Vec<&'a Entry>> {
    let rules = scene.rules;
    let (anchor, all) = (nearby.anchor.entry, nearby.all().collect::<Vec<_>>());
    let packs = |some: &[Neighbour<'_>], budget: &mut Budget| {
        let sizes = PartySizes::of(rules, some.iter().map(|near| (near.entry.size, 1)));
        budget.spend(all.len() / 4);
        !budget.is_spent() && sizes.pack(rules, anchor.size, budget).is_some()
    };
    budget.lend(STEPS, |budget| {
        for lowest in ends(&all, |rating| rating <= anchor.rating()) {
            let above = keep(&all, |near| near.span.floor < lowest && lowest <= near.span.lowest);
            if !packs(&above, budget) {
                continue;
            }
            for highest in ends(&above, |rating| rating >= anchor.rating()) {
                let between = keep(&above, |near| {
                    near.span.highest <= highest && highest < near.span.ceiling
                });
                if !packs(&between, budget) {
                    continue;
                }
                let between: Vec<_> = between.iter().map(|near| near.entry).collect();
                let parties = Teams::pack(rules, &between, budget)?.0.concat();
                if scene.lets_meet(parties.iter().copied()) {
                    return Some(parties);
                }
            }
        }
        None
    })
}

/// Returns the ratings on one side of the anchor, the nearest first.
fn ends(neighbours: &[Neighbour<'_>], on_side: impl Fn(f64) -> bool) -> Vec<f64> {
    let ratings = neighbours.iter().map(|near| near.entry.rating());
    let mut ends: Vec<_> = ratings.filter(|&rating| on_side(rating)).collect();
    ends.dedup();
    ends
}

fn keep<'a>(all: &[Neighbour<'a>], wanted: impl Fn(&Neighbour<'a>) -> bool) -> Vec<Neighbour<'a>> {
    all.iter().copied().filter(wanted).collect()
}
