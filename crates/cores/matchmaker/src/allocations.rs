//! The allocation of a server for a match.
//!
//! Like a ready check, an allocation is not stored, and its tickets stay open meanwhile. If it
//! fails, or the leader does, they search on with their waits. A server that was started for a
//! match which never came to be learns so when it first renews its lease.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use muster_matching::Attributes;
use muster_model::{Recurring, Refusal};
use muster_records::MatchRecord;
use muster_types::{MatchId, ModeName, RegionName, ServerName, TicketId, Time};
use rustc_hash::FxHashMap;

use crate::backend::MatchView;
use crate::dedicated::Allocator;
use crate::keys::JoinKey;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// With this many requests under way, the other matches wait their turn.
const MAX_REQUESTS: usize = 256;

/// Asks for the address of a server for a match. It is made again, with the same match, until it
/// succeeds.
#[derive(Clone)]
pub struct AllocationRequest {
    pub allocator: Allocator,
    /// These would suit the players, the best first. The match has the one that is asked for.
    pub regions: Vec<RegionName>,
    pub timeout: Duration,
    pub r#match: MatchView,
    /// This site was within the mode's limit on round trips.
    pub server: Option<ServerName>,
    /// All the tickets share these values.
    pub attributes: Attributes,
    pub credential: String,
    pub lease: Duration,
    pub join_key: JoinKey,
}

#[derive(Default)]
pub(crate) struct Allocations {
    pending: BTreeMap<MatchId, Allocation>,
    by_ticket: FxHashMap<TicketId, MatchId>,
    requests: usize,
}

struct Allocation {
    record: MatchRecord,
    request: AllocationRequest,
    attempt: Recurring,
    /// The best comes first. The one that has rested longest is asked next.
    targets: Vec<Target>,
    /// The request that is due or under way goes to this one.
    turn: usize,
    deadline: Time,
}

struct Target {
    region: Option<RegionName>,
    allocator: Allocator,
    rests_until: Time,
    pause: Duration,
}

impl Allocations {
    pub(crate) fn len(&self) -> usize {
        self.pending.len() + self.by_ticket.len()
    }

    pub(crate) fn of_ticket(&self, ticket: TicketId) -> Option<MatchId> {
        self.by_ticket.get(&ticket).copied()
    }

    pub(crate) fn record(&self, id: MatchId) -> Option<&MatchRecord> {
        self.pending.get(&id).map(|allocation| &allocation.record)
    }

    pub(crate) fn in_modes(&self, is_chosen: impl Fn(&ModeName) -> bool) -> Vec<MatchId> {
        let chosen =
            self.pending.iter().filter(|(_, pending)| is_chosen(&pending.record.spec.mode));
        chosen.map(|(&id, _)| id).collect()
    }

    /// Gives the matches that have no request under way, oldest first, each with its deadline.
    pub(crate) fn resting(&self) -> Vec<(MatchId, Time)> {
        let resting = self.pending.iter().filter(|(_, other)| other.attempt != Recurring::Running);
        resting.map(|(&id, allocation)| (id, allocation.deadline)).collect()
    }

    /// Gives a match that has waited for its turn, and need not wait for a pass as well.
    pub(crate) fn next_due(&self, now: Time) -> Option<MatchId> {
        let is_due = |allocation: &Allocation| {
            allocation.attempt.deadline().is_some_and(|due| due <= now) && now < allocation.deadline
        };
        let mut oldest = self.pending.iter().take(2 * MAX_REQUESTS);
        oldest.find(|(_, allocation)| is_due(allocation)).map(|(&id, _)| id)
    }

    pub(crate) fn start(
        &mut self,
        now: Time,
        record: MatchRecord,
        request: AllocationRequest,
        allocators: Vec<(Option<RegionName>, Allocator)>,
        patience: Duration,
    ) {
        let id = record.spec.id;
        self.by_ticket.extend(record.tickets().map(|ticket| (ticket, id)));
        let attempt = Recurring::DueAt(now);
        let deadline = now + patience;
        let target = |(region, allocator)| Target {
            region,
            allocator,
            rests_until: now,
            pause: FIRST_PAUSE,
        };
        let targets = allocators.into_iter().map(target).collect();
        self.pending
            .insert(id, Allocation { record, request, attempt, targets, turn: 0, deadline });
    }

    /// Gives the request to make for a match, if one is due and it is the match's turn.
    pub(crate) fn begin_request(&mut self, now: Time, id: MatchId) -> Option<AllocationRequest> {
        let allocation = self.pending.get_mut(&id)?;
        if self.requests >= MAX_REQUESTS || !allocation.attempt.start(now) {
            return None;
        }
        self.requests += 1;
        let timeout = allocation.request.timeout.min(allocation.deadline.since(now));
        let Target { region, allocator, .. } = &allocation.targets[allocation.turn];
        let allocator = allocator.clone();
        Arc::make_mut(&mut allocation.record.spec).region.clone_from(region);
        let mut request = AllocationRequest { timeout, allocator, ..allocation.request.clone() };
        request.r#match.spec = allocation.record.spec.clone();
        Some(request)
    }

    pub(crate) fn end_request(&mut self, now: Time, id: MatchId, failure: Option<&Refusal>) {
        self.requests -= 1;
        let Some((allocation, cause)) = self.pending.get_mut(&id).zip(failure) else { return };
        // However long the allocator asks for, the deadline frees the tickets.
        let failed = &mut allocation.targets[allocation.turn];
        failed.rests_until = now + failed.pause.max(cause.retry_after().unwrap_or_default());
        failed.pause = LONGEST_PAUSE.min(2 * failed.pause);
        let rests = allocation.targets.iter().map(|target| target.rests_until);
        if let Some((due, turn)) = rests.zip(0..).min() {
            (allocation.attempt, allocation.turn) = (Recurring::DueAt(due), turn);
        }
    }

    pub(crate) fn remove(&mut self, id: MatchId) -> Option<MatchRecord> {
        let record = self.pending.remove(&id)?.record;
        record.tickets().for_each(|ticket| _ = self.by_ticket.remove(&ticket));
        Some(record)
    }
}
