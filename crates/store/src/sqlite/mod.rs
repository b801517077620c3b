mod accounts;
mod columns;
mod fleet;
mod lobby;
mod migrate;
mod results;

use std::path::Path;
use std::time::Duration;

use muster_admission::Priority;
use muster_cluster::model::{Listing, MatchResult, SessionId};
use muster_cluster::store::{
    Account, Change, Directory, Identity, LeaseClaim, Lobby, PlayerRecord, Store, StoreError,
    StoreResult, Totals,
};
use muster_types::{Epoch, MatchId, PlayerId, ServerName, Timestamp};
use rusqlite::{Connection, OptionalExtension, Params, Row, TransactionBehavior};

pub(crate) struct Sqlite(Connection);

impl Sqlite {
    pub(crate) fn open(path: &Path) -> Result<Self, migrate::Unusable> {
        migrate::open(path).map(Self)
    }

    /// Runs each job as a transaction of its own, and commits them together.
    pub(crate) fn transact_all<J>(
        &mut self,
        jobs: &mut [J],
        mut run: impl FnMut(&mut J, &mut dyn Store) -> StoreResult<()>,
    ) -> Vec<StoreResult<()>> {
        let count = jobs.len();
        let all = || {
            // Taking the write lock first means that no job can fail halfway for want of it.
            let mut batch = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let now = batch.query_one(NOW, [], |row| row.get(0)).map(Timestamp)?;
            let mut outcomes = Vec::with_capacity(count);
            for job in jobs {
                let savepoint = batch.savepoint()?;
                let outcome = run(job, &mut Transaction { connection: &savepoint, now });
                if outcome.is_ok() { savepoint.commit() } else { savepoint.finish() }?;
                outcomes.push(outcome);
            }
            batch.commit().map(|()| outcomes)
        };
        all().unwrap_or_else(|error| vec![Err(failed(error)); count])
    }
}

const NOW: &str = "SELECT CAST(unixepoch('subsec') * 1000 AS INTEGER)";

fn failed(error: rusqlite::Error) -> StoreError {
    StoreError::Failed(error.to_string())
}

struct Transaction<'a> {
    connection: &'a Connection,
    now: Timestamp,
}

impl Transaction<'_> {
    /// Gives the number of rows changed.
    fn execute(&self, sql: &str, params: impl Params) -> StoreResult<usize> {
        self.connection.prepare_cached(sql).and_then(|mut it| it.execute(params)).map_err(failed)
    }

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> StoreResult<Option<T>> {
        let mut statement = self.connection.prepare_cached(sql).map_err(failed)?;
        statement.query_one(params, read).optional().map_err(failed)
    }

    fn rows<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> StoreResult<C> {
        let mut statement = self.connection.prepare_cached(sql).map_err(failed)?;
        statement.query_map(params, read).and_then(Iterator::collect).map_err(failed)
    }
}

impl Store for Transaction<'_> {
    fn signing_key(&mut self, candidate: [u8; 32]) -> StoreResult<[u8; 32]> {
        accounts::signing_key(self, candidate)
    }

    fn account(&mut self, identity: &Identity) -> StoreResult<Option<Account>> {
        accounts::find(self, identity)
    }

    fn create_account(&mut self, identity: &Identity, account: &Account) -> StoreResult<Account> {
        accounts::create(self, identity, account)
    }

    fn player(&mut self, player: PlayerId) -> StoreResult<Option<PlayerRecord>> {
        accounts::player(self, player)
    }

    fn advance_session(&mut self, session: SessionId, server: &ServerName) -> StoreResult<bool> {
        accounts::advance_session(self, session, server)
    }

    fn set_priority(&mut self, player: PlayerId, priority: Priority) -> StoreResult<()> {
        accounts::set_priority(self, player, priority)
    }

    fn register(&mut self, listing: &Listing, timeout: Duration) -> StoreResult<bool> {
        fleet::register(self, listing, timeout)
    }

    fn directory(&mut self, timeout: Duration) -> StoreResult<Directory> {
        fleet::directory(self, timeout)
    }

    fn hold_lease(&mut self, claim: &LeaseClaim) -> StoreResult<Option<Epoch>> {
        fleet::hold_lease(self, claim)
    }

    fn release_lease(&mut self, epoch: Epoch) -> StoreResult<()> {
        fleet::release_lease(self, epoch)
    }

    fn forget_processes(&mut self) -> StoreResult<()> {
        fleet::forget(self)
    }

    fn lobby(&mut self) -> StoreResult<Lobby> {
        lobby::load(self)
    }

    fn commit(&mut self, epoch: Epoch, changes: &[Change]) -> StoreResult<()> {
        fleet::require_epoch(self, epoch)?;
        changes.iter().try_for_each(|change| lobby::apply(self, change))
    }

    fn result(&mut self, id: MatchId) -> StoreResult<Option<MatchResult>> {
        results::find(self, id)
    }

    fn history(
        &mut self,
        player: PlayerId,
        before: Option<MatchId>,
        limit: usize,
    ) -> StoreResult<Vec<MatchResult>> {
        results::history(self, player, before, limit)
    }

    fn totals(&mut self) -> StoreResult<Totals> {
        results::totals(self)
    }
}
