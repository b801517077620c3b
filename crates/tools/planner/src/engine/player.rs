use std::time::Duration;

use muster_admission::{Applicant, Priority, Request};
use muster_types::{Demand, PlayerId, Rating, ServerName, Time};
use muster_workload::Arrival;

/// The cluster puts a player with a running match at the head of a queue, and here every seated
/// player is taken to have one.
const DISPLACED: Priority = Priority(1);

/// A player between arriving and leaving.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Player<'a> {
    /// The caller knows the player by this.
    pub(crate) tag: usize,
    pub(crate) arrived: Time,
    pub(crate) demand: Demand,
    pub(crate) rating: Rating,
    /// The player was told this wait on joining a queue.
    pub(crate) estimate: Option<Duration>,
    /// This is true if the player has had a seat, and lost it to a failure.
    pub(crate) displaced: bool,
    pub(super) seated: bool,
    pub(super) server: usize,
    /// At this time the player gives up the wait or, once seated, the seat.
    pub(super) leaves: Option<Time>,
    pub(super) stay: Duration,
    preferred: &'a [ServerName],
}

impl<'a> Player<'a> {
    pub(crate) fn new(tag: usize, arrival: Arrival, preferred: &'a [ServerName]) -> Self {
        let Arrival { at, stay, patience, rating, demand } = arrival;
        let arrived = Time::ZERO + at;
        Self {
            tag,
            arrived,
            demand,
            rating,
            estimate: None,
            displaced: false,
            seated: false,
            server: 0,
            leaves: patience.map(|patience| arrived + patience),
            stay,
            preferred,
        }
    }

    /// Takes the seat away. The player will wait as long as it takes for the rest of the stay.
    pub(super) fn displace(&mut self, now: Time) {
        self.stay = self.leaves.take().map_or(Duration::ZERO, |leaves| leaves.since(now));
        (self.displaced, self.seated) = (true, false);
    }

    pub(super) fn request(&self) -> Request<'a> {
        Request {
            demand: self.demand,
            rating: self.rating,
            preferred: self.preferred,
            regions: &[],
        }
    }

    pub(super) fn applicant(&self, player: PlayerId) -> Applicant {
        let priority = if self.displaced { DISPLACED } else { Priority::NORMAL };
        Applicant { priority, ..Applicant::new(player, self.demand, self.arrived) }
    }
}
