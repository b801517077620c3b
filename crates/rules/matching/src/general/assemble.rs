//! Makes a match from an anchor and its candidates: it fills the teams greedily, and then trades
//! tickets for as long as that brings the rules nearer to holding.

use crate::Budget;
use crate::draft::Draft;
use crate::entry::Entry;

/// Each of repairing a match and evening it out may try this many trades.
const TRADES: usize = 100;
/// Filling ends once the rules have turned away this many more tickets than there are seats.
const REFUSALS: usize = 12;

/// A ticket goes from one team to another. `None` stands for the bench.
type Move<'a> = (&'a Entry, Option<usize>, Option<usize>);

/// Says whether two tickets could be in one match or, with `is_whole`, are one by themselves.
/// In that case it leaves them in the draft, which is empty at first.
pub(super) fn pair<'a>(
    draft: &mut Draft<'a>,
    [one, other]: [&'a Entry; 2],
    is_whole: bool,
) -> bool {
    draft.choices(one).into_iter().any(|first| {
        draft.push(first, one);
        let fits = draft.choices(other).into_iter().any(|second| {
            let is_seated = draft.admit_hopefully(second, other);
            let is_match = is_seated && is_whole && draft.shortfall() == 0.0;
            if is_seated && !is_match {
                draft.remove(second, other);
            }
            if is_whole { is_match } else { is_seated }
        });
        if !(fits && is_whole) {
            draft.remove(first, one);
        }
        fits
    })
}

/// Leaves the best attempt in the draft, and says whether that is a legal match.
pub(super) fn assemble<'a>(
    draft: &mut Draft<'a>,
    anchor: &'a Entry,
    candidates: &[&'a Entry],
    budget: &mut Budget,
) -> bool {
    if draft.seat(anchor) != Some(true) {
        return false;
    }
    let (mut bench, mut patience) = (Vec::new(), REFUSALS + draft.room());
    for &candidate in candidates {
        budget.spend(1);
        let is_seated = draft.seat(candidate);
        bench.extend((is_seated != Some(true)).then_some(candidate));
        patience -= usize::from(is_seated == Some(false));
        if patience == 0 {
            break;
        }
    }
    // Trades mend a match that is nearly whole, and seldom one that is not.
    if draft.missing() > 1 {
        return false;
    }
    budget.lend(TRADES, |budget| {
        while let shortfall = draft.shortfall()
            && shortfall > 0.0
        {
            // Most trades fail to help the first broken rule, which is quicker to see.
            let broken = draft.broken_rule().filter(|_| draft.missing() == 0);
            let broken = broken.map(|rule| (rule, draft.shortfall_of(rule)));
            let mut is_better = |draft: &Draft<'a>| {
                broken.is_none_or(|(rule, before)| draft.shortfall_of(rule) < before)
                    && draft.shortfall() < shortfall
            };
            if !trade(draft, Some((anchor, &mut bench)), &mut is_better, budget) {
                break;
            }
        }
    });
    draft.shortfall() == 0.0
}

/// Narrows the gap between the teams of a legal match, which stays legal and keeps its tickets.
pub(super) fn even_out<'a>(draft: &mut Draft<'a>, budget: &mut Budget) {
    let (mut imbalance, trades) = (draft.imbalance(), TRADES + 4 * draft.entries().count());
    budget.lend(trades, |budget| {
        let sizes = Vec::from_iter(draft.sides.iter().map(|side| side.players));
        let mut is_better = |draft: &Draft<'a>| {
            let new = draft.imbalance();
            let keeps_sizes = draft.sides.iter().map(|side| side.players).eq(sizes.iter().copied());
            (new < imbalance && keeps_sizes && draft.shortfall() == 0.0)
                .then(|| imbalance = new)
                .is_some()
        };
        while draft.imbalance() > 0.0 && trade(draft, None, &mut is_better, budget) {}
    });
}

/// Makes the first trade that is for the better. Those that keep the match as full come first.
fn trade<'a>(
    draft: &mut Draft<'a>,
    outside: Option<(&'a Entry, &mut Vec<&'a Entry>)>,
    is_better: &mut impl FnMut(&Draft<'a>) -> bool,
    budget: &mut Budget,
) -> bool {
    let in_team = |(team, side): (usize, &crate::draft::Side<'a>)| {
        Vec::from_iter(side.entries.iter().map(|&entry| (entry, Some(team))))
    };
    let seated = Vec::from_iter(draft.sides.iter().enumerate().flat_map(in_team));
    let (teams, seated) = (draft.sides.len(), &seated);
    let bench = outside.as_ref().map_or(&[][..], |(_, bench)| bench);
    let may_leave =
        |own: &&(&Entry, _)| outside.as_ref().is_some_and(|(anchor, _)| anchor.id() != own.0.id());

    let swaps = seated.iter().flat_map(|&(one, from)| {
        let later = seated.iter().filter(move |(_, to)| *to > from);
        later.map(move |&(other, to)| [Some((one, from, to)), Some((other, to, from))])
    });
    let shifts = seated.iter().flat_map(|&(one, from)| {
        (0..teams)
            .map(Some)
            .filter(move |&to| to != from)
            .map(move |to| [Some((one, from, to)), None])
    });
    let entries =
        bench.iter().flat_map(|&new| (0..teams).map(move |to| [Some((new, None, Some(to))), None]));
    let exits =
        seated.iter().rev().filter(may_leave).map(|&(one, from)| [Some((one, from, None)), None]);
    let substitutions = bench.iter().flat_map(|&new| {
        let leavers = seated.iter().filter(may_leave);
        leavers.map(move |&(old, team)| [Some((old, team, None)), Some((new, None, team))])
    });
    // A large bench would use up the budget before any ticket could simply leave.
    let mut trades =
        swaps.chain(shifts).chain(entries).chain(substitutions.take(TRADES / 4)).chain(exits);
    let made = trades.find(|moves| budget.is_spent() || attempt(draft, moves, is_better, budget));
    let Some(made) = made.filter(|_| !budget.is_spent()) else { return false };
    drop(trades);
    if let Some((_, bench)) = outside {
        for (entry, _, to) in made.into_iter().flatten() {
            bench.retain(|other| other.id() != entry.id());
            bench.extend(to.is_none().then_some(entry));
        }
    }
    true
}

fn attempt<'a>(
    draft: &mut Draft<'a>,
    moves: &[Option<Move<'a>>; 2],
    is_better: &mut impl FnMut(&Draft<'a>) -> bool,
    budget: &mut Budget,
) -> bool {
    budget.spend(1);
    let leaving = moves.iter().flatten().filter_map(|&(entry, from, _)| Some((from?, entry)));
    let coming = moves.iter().flatten().filter_map(|&(entry, _, to)| Some((to?, entry)));
    leaving.clone().for_each(|(team, entry)| draft.remove(team, entry));
    let seated = coming.clone().take_while(|&(team, entry)| draft.admit(team, entry)).count();
    let is_kept = seated == coming.clone().count() && is_better(draft);
    if !is_kept {
        coming.take(seated).for_each(|(team, entry)| draft.remove(team, entry));
        leaving.for_each(|(team, entry)| draft.push(team, entry));
    }
    is_kept
}
