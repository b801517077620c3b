//! The invariants. A step can change one machine or the store, and that one is checked after it.

mod histories;
mod records;

use std::collections::BTreeMap;
use std::iter::successors;

pub(crate) use histories::Histories;
use muster_admission::Load;
use muster_messages::{ReplayError, replay, v1};
use muster_model::wire::Wire;
use muster_model::{Grant, HeldCounts, SessionId};
use muster_records::{MemoryStore, Results, Store, StoredResult};
use muster_server_core::GameServer;
use muster_server_core::hosted::HostedMatch;
use muster_types::{MatchId, PlayerId, Shares, Slot};
use prost::Message;
pub(crate) use records::Records;

use crate::games::games;
use crate::process::{place_of, server_name};

/// No collection may hold more than this for each player.
const HELD_PER_PLAYER: usize = 8;
/// A seat can add this much to a mirror's logs in a second, by its messages and each mirror's own entries.
const ENTRIES_PER_SECOND: u64 = 12;

pub(crate) struct Referee {
    seed: u64,
    players: usize,
    server: muster_server_core::Settings,
    /// It holds the shares that each server had given out after its last step.
    used: BTreeMap<usize, Shares>,
    /// It says where each session was first granted or admitted.
    sessions: BTreeMap<SessionId, usize>,
    pub(crate) records: Records,
}

impl Referee {
    pub(crate) fn new(seed: u64, players: usize, server: muster_server_core::Settings) -> Self {
        let (used, sessions, records) = Default::default();
        Self { seed, players, server, used, sessions, records }
    }

    /// Checks invariant 1, by the server's own ledger and by counting its sessions.
    pub(crate) fn check_seats(&mut self, store: &mut MemoryStore, at: usize, server: &GameServer) {
        let (seed, Load { capacity, used, waiting }) = (self.seed, server.ledger());
        let before = self.used.insert(at, used).unwrap_or_default();
        assert!(
            used <= capacity || used <= before,
            "seed {seed}: invariant 1: game-{at} has given out {used} of {capacity} shares"
        );
        let mut held = Shares::ZERO;
        for holder in server.holders() {
            held += holder.demand.shares();
            if holder.is_admitted {
                self.check_session(store, holder.session, at);
            }
        }
        assert_eq!(held, used, "seed {seed}: invariant 1: game-{at}'s sessions and ledger differ");
        let longest = self.server.queue.max_queue_length;
        assert!(waiting <= longest, "seed {seed}: invariant 6: {waiting} wait at game-{at}");
    }

    pub(crate) fn check_grant(&mut self, store: &mut MemoryStore, grant: &Grant) {
        self.check_session(store, grant.session, place_of(grant.server.address.as_str()));
    }

    /// Checks invariant 2: a generation is one session, on one server, and the store has given it out.
    fn check_session(&mut self, store: &mut MemoryStore, session: SessionId, server: usize) {
        let seed = self.seed;
        if let Some(first) = self.sessions.insert(session, server) {
            return assert_eq!(
                first, server,
                "seed {seed}: invariant 2: two servers have {session:?}"
            );
        }
        let record = store.player(session.player).ok().flatten().unwrap_or_default();
        let is_current =
            record.generation == session.generation && record.server == Some(server_name(server));
        assert!(
            is_current || record.generation > session.generation,
            "seed {seed}: invariant 2: game-{server} has {session:?}, and the store has {record:?}"
        );
    }

    pub(crate) fn check_bounds(&self, counts: HeldCounts) {
        for (what, held) in counts {
            assert!(
                held <= HELD_PER_PLAYER * self.players,
                "seed {}: invariant 6: {held} {what}",
                self.seed
            );
        }
    }

    /// Checks invariant 6: a mirror holds no more than can gather until it gives up on a stall.
    pub(crate) fn check_backlog(&self, hosted: &HostedMatch) {
        let most = self.server.play.stall_limit.as_secs() * ENTRIES_PER_SECOND * 4;
        let held = hosted.mirror().entries_held();
        assert!(held <= most, "seed {}: invariant 6: {held} log entries", self.seed);
    }

    /// It runs after each of a matchmaker's transactions.
    pub(crate) fn check_store(&mut self, store: &mut MemoryStore) {
        self.records.check(self.seed, store);
    }

    pub(crate) fn check_account(&self, store: &mut MemoryStore, first: PlayerId, given: PlayerId) {
        let is_kept = first == given && store.player(given).is_ok_and(|record| record.is_some());
        assert!(is_kept, "seed {}: invariant 4: account {first} is lost", self.seed);
    }

    pub(crate) fn check_match(&self, id: MatchId) {
        let is_stored = self.records.formed.contains(&id);
        assert!(
            is_stored,
            "seed {}: invariant 2: a player is in match {id}, which is not stored",
            self.seed
        );
    }

    /// Says whether a match's log is whole. One that is must lead to the hashes that the players had.
    pub(crate) fn check_log(&self, store: &mut MemoryStore, id: MatchId) -> bool {
        let parts = store.log_parts(id, Slot(0), usize::MAX).expect("the model never fails");
        let content = Vec::from_iter(parts.into_iter().map(|part| part.content)).concat();
        let log = v1::MatchLog::decode(&content[..]).expect("the parts are a log");
        let outcome = replay(&log, &games(), |_, _| {});
        assert!(
            !matches!(outcome, Err(ReplayError::Differs(_))),
            "seed {}: invariant 3: the log of {id} differs",
            self.seed
        );
        outcome.is_ok()
    }

    pub(crate) fn check_result(&self, store: &mut MemoryStore, told: &v1::MatchResult) {
        let id = told.match_id.parse().expect("a match's id");
        let stored = store.results(Results::One(id)).expect("the model never fails").pop();
        // A correction can be made while a result is on its way to the player.
        let is_stored = stored.is_some_and(|StoredResult { first, corrections, .. }| {
            let mut corrections = corrections.iter();
            successors(Some(first), |earlier| Some(corrections.next()?.applied_to(earlier)))
                .any(|version| version.to_wire() == *told)
        });
        assert!(is_stored, "seed {}: invariant 4: a told result is not stored", self.seed);
    }
}
