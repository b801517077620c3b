//! Tries every way to seat or leave out a few tickets. It can stop anywhere, and go on in a later pass.

use crate::Budget;
use crate::draft::Draft;
use crate::entry::Entry;

/// The choices that led to where the search stopped, one for each ticket.
#[derive(Debug, Default)]
pub(super) struct Trail(Vec<usize>);

pub(super) enum Outcome {
    /// The match is in the draft.
    Found,
    Impossible,
    Unfinished,
}

impl Trail {
    /// The first ticket must play. To go on, give it the same tickets and an empty draft.
    pub(super) fn follow<'a>(
        &mut self,
        draft: &mut Draft<'a>,
        tickets: &[&'a Entry],
        budget: &mut Budget,
    ) -> Outcome {
        self.seat(draft, tickets, 0, budget)
    }

    fn seat<'a>(
        &mut self,
        draft: &mut Draft<'a>,
        tickets: &[&'a Entry],
        depth: usize,
        budget: &mut Budget,
    ) -> Outcome {
        // Coming back to where it stopped is free, so that any budget makes progress.
        if depth == self.0.len() {
            self.0.push(0);
            if budget.is_spent() {
                return Outcome::Unfinished;
            }
            budget.spend(2);
        }
        let outcome = match &tickets[depth..] {
            [] if draft.shortfall() == 0.0 => Outcome::Found,
            [next, ..] if draft.missing() <= crate::teams::players(&tickets[depth..]) => {
                self.choose(draft, tickets, depth, next, budget)
            }
            _ => Outcome::Impossible,
        };
        if matches!(outcome, Outcome::Impossible) {
            self.0.pop();
        }
        outcome
    }

    fn choose<'a>(
        &mut self,
        draft: &mut Draft<'a>,
        tickets: &[&'a Entry],
        depth: usize,
        next: &'a Entry,
        budget: &mut Budget,
    ) -> Outcome {
        let teams = draft.choices(next).into_iter().map(Some).chain((depth > 0).then_some(None));
        for (choice, team) in teams.enumerate().skip(self.0[depth]) {
            if choice > self.0[depth] {
                self.0.truncate(depth + 1);
                self.0[depth] = choice;
            }
            if team.is_none_or(|team| draft.admit_hopefully(team, next)) {
                match self.seat(draft, tickets, depth + 1, budget) {
                    Outcome::Impossible => {
                        team.into_iter().for_each(|team| draft.remove(team, next))
                    }
                    outcome => return outcome,
                }
            }
        }
        self.0.truncate(depth + 1);
        Outcome::Impossible
    }
}
