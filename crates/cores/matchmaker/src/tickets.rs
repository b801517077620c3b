//! The open tickets, and the pool in which they search.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use muster_matching::{
    Backfill, BackfillId, Budget, Filled, Pass, Pool, Preferences, Status, Ticket,
};
use muster_model::MatchSpec;
use muster_records::TicketRecord;
use muster_types::{ModeName, PlayerId, TicketId, Time, Timestamp};
use rustc_hash::FxHashMap;

/// A searching player is told this often how it is going, unless the pool is very large.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);
const PROGRESS_PER_PASS: usize = 500;

/// A ticket is open, and not in the pool, while it is paused, or in a ready check or an allocation.
pub(crate) struct Tickets {
    open: FxHashMap<TicketId, TicketRecord>,
    pool: Pool,
    /// This says when each ticket's players are next told how their search is going.
    progress: VecDeque<(Time, TicketId)>,
}

impl Tickets {
    pub(crate) fn new(pool: Pool) -> Self {
        Self { open: FxHashMap::default(), pool, progress: VecDeque::new() }
    }

    pub(crate) fn len(&self) -> usize {
        self.open.len()
    }

    pub(crate) fn progress_reports(&self) -> usize {
        self.progress.len()
    }

    pub(crate) fn get(&self, id: TicketId) -> Option<&TicketRecord> {
        self.open.get(&id)
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.pool
    }

    pub(crate) fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.open.values().flat_map(|ticket| ticket.players.keys().copied())
    }

    pub(crate) fn status(&self, now: Time, timestamp: Timestamp, id: TicketId) -> Option<Status> {
        self.pool.status(id, now).or_else(|| {
            let waited = timestamp.since(self.get(id)?.since);
            Some(Status { waited, window: 0.0, searching: 0, estimate: None })
        })
    }

    /// Gives those of a ticket's modes that are `allowed` and would take it now.
    pub(crate) fn playable_modes(
        &self,
        ticket: &Ticket,
        allowed: impl Fn(&ModeName) -> bool,
    ) -> Arc<[ModeName]> {
        let mut probe = ticket.clone();
        let is_playable = |&mode: &&ModeName| {
            probe.modes = [mode.clone()].into();
            allowed(mode) && self.pool.check(&probe).is_ok()
        };
        ticket.modes.iter().filter(is_playable).cloned().collect()
    }

    pub(crate) fn open(&mut self, now: Time, record: TicketRecord) {
        self.progress.push_back((now + PROGRESS_INTERVAL, record.id));
        self.open.insert(record.id, record);
    }

    pub(crate) fn close(&mut self, id: TicketId) -> Option<TicketRecord> {
        self.pool.remove(id);
        self.open.remove(&id)
    }

    /// Says whether the pool has taken the ticket.
    pub(crate) fn enter_pool(&mut self, ticket: Ticket) -> bool {
        self.pool.insert(ticket).is_ok()
    }

    /// Says whether the ticket was in the pool.
    pub(crate) fn leave_pool(&mut self, id: TicketId) -> bool {
        self.pool.remove(id).is_some()
    }

    /// Switches to an empty pool, and gives the tickets that were in the old one.
    pub(crate) fn replace_pool(&mut self, pool: Pool) -> Vec<TicketId> {
        let old = std::mem::replace(&mut self.pool, pool);
        let mut searching: Vec<_> =
            self.open.keys().copied().filter(|&id| old.get(id).is_some()).collect();
        searching.sort_unstable();
        searching
    }

    pub(crate) fn run_pass(&mut self, now: Time) -> Pass {
        self.pool.pass(now, Budget::LIVE)
    }

    pub(crate) fn fill_at_once(
        &mut self,
        now: Time,
        requests: Vec<Backfill>,
    ) -> Option<Vec<Filled>> {
        self.pool.fill_at_once(now, requests)
    }

    /// Replaces a match's requests for players.
    pub(crate) fn set_backfill(&mut self, spec: &MatchSpec, requests: Vec<Backfill>) {
        for team in 0..spec.teams.into() {
            self.pool.cancel_backfill(BackfillId { running: spec.id, team });
        }
        for request in requests {
            if let Err(cause) = self.pool.request_backfill(request) {
                tracing::warn!(r#match = %spec.id, %cause, "a leaver's place stays empty");
            }
        }
    }

    /// Gives the players whose sessions are due to hear how their search is going.
    pub(crate) fn take_progress_due(&mut self, now: Time) -> Vec<PlayerId> {
        let mut players = Vec::new();
        let mut reported = 0;
        while reported < PROGRESS_PER_PASS
            && let Some((_, id)) = self.progress.pop_front_if(|(due, _)| *due <= now)
        {
            let has_sessions = |record: &&TicketRecord| {
                record.backend.as_ref().is_none_or(|ticket| ticket.in_session)
            };
            let Some(record) = self.open.get(&id).filter(has_sessions) else { continue };
            players.extend(record.players.keys());
            self.progress.push_back((now + PROGRESS_INTERVAL, id));
            reported += 1;
        }
        players
    }

    /// Takes a deleted player off every block list, and gives the tickets that have changed.
    pub(crate) fn unblock(&mut self, deleted: PlayerId) -> Vec<TicketId> {
        let mut changed = Vec::new();
        for ticket in self.open.values_mut() {
            for options in ticket.players.values_mut() {
                changed.extend(options.unblock(deleted).then_some(ticket.id));
            }
        }
        changed
    }
}

/// Gives what the party as a whole accepts: no blocked player of any member, and for each server
/// that all who measured can reach, the slowest round trip.
pub(crate) fn preferences(TicketRecord { players, search, .. }: &TicketRecord) -> Preferences {
    let mut measured =
        players.values().map(|options| &options.round_trips).filter(|times| !times.is_empty());
    let mut round_trips = measured.next().cloned().unwrap_or_default();
    for other in measured {
        for (server, slowest) in &mut round_trips {
            *slowest = other.get(server).map_or(Duration::MAX, |&theirs| theirs.max(*slowest));
        }
    }
    let choosy = players.iter().filter(|(_, options)| !options.roles.is_empty());
    Preferences {
        max_window: search.max_window.map(f64::from),
        no_widening: search.no_widening,
        maps: search.maps.clone(),
        attributes: search.attributes.clone(),
        roles: choosy.map(|(&player, options)| (player, options.roles.clone())).collect(),
        round_trips,
        blocked: players.values().flat_map(|options| options.blocked.iter().copied()).collect(),
        ..Preferences::default()
    }
}
