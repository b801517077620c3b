use std::fmt::Debug;
use std::sync::Arc;

use muster_types::{TicketId, Time};

use crate::draft::Draft;
use crate::entry::Entry;
use crate::plan::Plan;
use crate::rivals::Rivals;
use crate::shelves::Shelves;
use crate::traffic::Traffic;
use crate::{Budget, Obstacle, Rules};

/// The tickets of each team of a match.
pub(crate) type Lineup = Vec<Vec<TicketId>>;

/// A strategy's view of its mode at one instant.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub(crate) now: Time,
    pub(crate) rules: &'a Rules,
    pub(crate) plan: &'a Plan,
    pub(crate) rivals: &'a Rivals,
    pub(crate) shelves: &'a Shelves,
    pub(crate) traffic: &'a Traffic,
    /// This many tickets are in the queue.
    pub(crate) waiting: usize,
    /// Those tickets hold this many players.
    pub(crate) players: usize,
}

impl<'a> Scene<'a> {
    /// Says whether the mode's short keys let these tickets share a match.
    pub(crate) fn lets_meet(self, entries: impl IntoIterator<Item = &'a Entry>) -> bool {
        self.plan.short_keys.is_empty() || Draft::mixed(self, entries).keeps_short_keys()
    }
}

/// A way of making matches.
pub(crate) trait Matcher: Debug + Send + Sync {
    fn insert(&mut self, scene: Scene<'_>, entry: &Arc<Entry>);

    /// The queue calls this for every ticket that leaves, even in a match that this matcher found.
    fn remove(&mut self, scene: Scene<'_>, entry: &Entry);

    /// Works until it has a match, has nothing left to do at this instant, or has spent the budget.
    fn next_match(&mut self, scene: Scene<'_>, budget: &mut Budget) -> Option<Lineup>;

    /// Returns the time before which no match can form, unless a ticket comes or goes.
    fn next_deadline(&self) -> Option<Time>;

    /// Returns what holds a ticket for which there are enough compatible players, if this matcher knows.
    fn obstacle(&self, _scene: Scene<'_>, _entry: &Entry) -> Option<Obstacle> {
        None
    }
}
