//! What only operators ask of the store.

use muster_types::{MatchId, PlayerId, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{LinkedIdentity, MatchRecord, PlayerRecord, StoreResult, Trends};

pub trait AdminStore {
    /// Returns the first players with a display name or an account's name that holds this
    /// [folded](crate::names::fold) text. Whole names come first. A player can come more than once.
    fn players_named(&mut self, part: &str, limit: usize) -> StoreResult<Vec<PlayerId>>;

    /// Returns the players of an open ticket or a running match.
    fn players_engaged_in(&mut self, id: u64) -> StoreResult<Vec<PlayerId>>;

    /// Pages through all players, in the order of their ids as signed numbers.
    fn players_after(&mut self, id: Option<PlayerId>, limit: usize) -> StoreResult<Vec<PlayerId>>;

    /// Returns those of the players who exist, in order.
    fn stored_players(&mut self, players: &[PlayerId]) -> StoreResult<Vec<StoredPlayer>>;

    fn running_match(&mut self, id: MatchId) -> StoreResult<Option<MatchRecord>>;

    /// Returns the periods that start at this time or later.
    fn trends(&mut self, since: Timestamp) -> StoreResult<Trends>;

    fn add_rules_version(&mut self, rules: &RulesVersion) -> StoreResult<()>;

    /// Returns the last versions up to this one, newest first.
    fn rules_versions(&mut self, newest: u64, limit: usize) -> StoreResult<Vec<RulesVersion>>;

    /// Adds an entry, or adds its calls to those of the entry that has its key.
    fn audit(&mut self, entry: &AuditEntry) -> StoreResult<()>;

    /// Completes an entry. That of a deleted player stays without an answer.
    fn conclude_audit(
        &mut self,
        key: AuditKey,
        outcome: AuditOutcome,
        answer: &str,
    ) -> StoreResult<()>;

    /// Returns the last entries before a key, newest first.
    fn audit_entries(
        &mut self,
        filter: &AuditFilter,
        before: AuditKey,
        limit: usize,
    ) -> StoreResult<Vec<AuditEntry>>;
}

#[derive(Debug, Clone, PartialEq)]
pub struct StoredPlayer {
    pub id: PlayerId,
    pub created_at: Timestamp,
    pub record: PlayerRecord,
    pub identities: Vec<LinkedIdentity>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RulesVersion {
    pub version: u64,
    /// Release 0.1.0 did not store this.
    pub applied_at: Option<Timestamp>,
    pub staff: String,
    /// This is empty if each process went back to its own configuration.
    pub content: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AuditEntry {
    pub key: AuditKey,
    pub staff: String,
    pub action: String,
    /// Deleting the player replaces this, and empties the details and the answer.
    pub player: Option<PlayerId>,
    pub details: String,
    pub outcome: AuditOutcome,
    pub answer: String,
    pub calls: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct AuditKey {
    pub at: Timestamp,
    /// This tells apart the entries of one millisecond.
    pub salt: i64,
}

impl AuditKey {
    /// Every entry is before this.
    pub const END: Self = Self { at: Timestamp(i64::MAX), salt: 0 };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AuditOutcome {
    Done,
    Failed,
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AuditFilter {
    All,
    About(PlayerId),
    By(String),
}
