use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use muster_types::{TicketId, Time};

use crate::draft::Draft;
use crate::entry::Entry;
use crate::plan::Plan;
use crate::regions::Region;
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
    /// Some of them have round trips to regions.
    pub(crate) has_regions: bool,
    /// A search that has chosen its match's region considers only the tickets that [suit](Self::suits) it.
    pub(crate) region: Option<Region>,
}

impl<'a> Scene<'a> {
    /// Says whether the mode's short keys and the regions let these tickets share a match.
    pub(crate) fn lets_meet(self, entries: impl IntoIterator<Item = &'a Entry>) -> bool {
        !self.may_keep_apart() || Draft::mixed(self, entries).keeps_short_keys()
    }

    pub(crate) fn may_keep_apart(self) -> bool {
        !self.plan.short_keys.is_empty() || self.has_regions && self.region.is_none()
    }

    /// Gives the wait after which no ticket comes to accept another region.
    pub(crate) fn regions_open_after(self) -> Duration {
        let limit = self.rules.extra_round_trip;
        limit.wait_for(limit.max).filter(|_| self.has_regions).unwrap_or_default()
    }

    pub(crate) fn suits(self, entry: &Entry) -> bool {
        self.region.is_none_or(|region| entry.reaches(region, self.now))
    }

    /// Gives a scene for each region that the anchor would play in, the nearest first.
    pub(crate) fn in_regions_of(self, anchor: &Entry) -> impl Iterator<Item = Self> {
        let anywhere = anchor.reach.is_none().then_some(None);
        let regions = anchor.open_regions(self.now).map(Some).chain(anywhere);
        regions.map(move |region| Self { region, ..self })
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
