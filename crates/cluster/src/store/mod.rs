//! What the cluster asks of its store, which is its only shared state and its only arbiter.

mod memory;
mod query;
mod records;

use std::time::Duration;

pub use memory::MemoryStore;
use muster_admission::Priority;
use muster_types::{Epoch, MatchId, PlayerId, ServerName, TicketId};
pub use query::Query;
pub use records::{
    Account, Change, Directory, Identity, IdentityKind, LeaseClaim, Lobby, MatchRecord,
    MemberRecord, PartyCode, PartyRecord, PlayerRecord, PoolRating, TicketRecord, Totals,
    Vacancies,
};

use crate::model::{Listing, MatchResult, SessionId};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    #[error("another matchmaker has taken the lease")]
    Fenced,
    #[error("player {0} is in a ticket or a match already")]
    Engaged(PlayerId),
    #[error("ticket {0} is not open")]
    TicketClosed(TicketId),
    #[error("match {0} is not running")]
    NotRunning(MatchId),
    #[error("{0}")]
    Failed(String),
}

pub type StoreResult<T> = Result<T, StoreError>;

/// The operations of one transaction. If one of them fails, none has happened.
pub trait Store {
    /// The key that tokens are signed with. The first call stores its `candidate`.
    fn signing_key(&mut self, candidate: [u8; 32]) -> StoreResult<[u8; 32]>;

    fn account(&mut self, identity: &Identity) -> StoreResult<Option<Account>>;

    /// Creates the account unless the identity has one, and gives the one that it now has.
    fn create_account(&mut self, identity: &Identity, account: &Account) -> StoreResult<Account>;

    fn player(&mut self, player: PlayerId) -> StoreResult<Option<PlayerRecord>>;

    /// Makes `session` the player's current one, if the current one is of the generation before.
    fn advance_session(&mut self, session: SessionId, server: &ServerName) -> StoreResult<bool>;

    fn set_priority(&mut self, player: PlayerId, priority: Priority) -> StoreResult<()>;

    /// Lists a server, unless one at another address has reported under that name within `timeout`.
    fn register(&mut self, listing: &Listing, timeout: Duration) -> StoreResult<bool>;

    /// The servers that have reported within `timeout`, and the holder of the lease.
    fn directory(&mut self, timeout: Duration) -> StoreResult<Directory>;

    /// Renews the lease if it is still that of the claim's epoch. Otherwise takes it, with the next
    /// epoch, if it has expired or is the claimant's own. Gives the epoch held.
    fn hold_lease(&mut self, claim: &LeaseClaim) -> StoreResult<Option<Epoch>>;

    /// Lets the lease expire now, if it is still that of `epoch`.
    fn release_lease(&mut self, epoch: Epoch) -> StoreResult<()>;

    /// Unlists every server and ends the lease, for a caller who knows that none of them runs.
    fn forget_processes(&mut self) -> StoreResult<()>;

    /// All that a new leader must know.
    fn lobby(&mut self) -> StoreResult<Lobby>;

    /// Applies the leader's changes in order, unless the lease has passed to a later epoch.
    fn commit(&mut self, epoch: Epoch, changes: &[Change]) -> StoreResult<()>;

    fn result(&mut self, id: MatchId) -> StoreResult<Option<MatchResult>>;

    /// A player's results in matches formed before `before`, newest first.
    fn history(
        &mut self,
        player: PlayerId,
        before: Option<MatchId>,
        limit: usize,
    ) -> StoreResult<Vec<MatchResult>>;

    fn totals(&mut self) -> StoreResult<Totals>;
}
