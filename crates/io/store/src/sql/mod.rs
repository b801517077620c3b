//! The little that the queries need of a database, so that each is written once.
//!
//! Queries keep to the SQL that SQLite and PostgreSQL share. Parameters are `?1`, `?2` and so on. A
//! statement about many rows has no other parameters than its `{rows}`, which stands for a list such
//! as `(?1, ?2), (?3, ?4)`.

mod columns;
mod statement;

pub(crate) use columns::{Columns, Document, IfReadable, Lenient, Plain, Value};
use muster_records::{StoreError, StoreResult};
use muster_types::Timestamp;
pub(crate) use statement::{Shape, Statement};

pub(crate) type Row = Vec<Value>;

/// A connection to one kind of database.
pub(crate) trait Connection {
    /// Starts a transaction, and reads the store's clock.
    fn begin(&mut self) -> StoreResult<Timestamp>;

    /// Says that no transaction will write from now on.
    fn only_read(&mut self) {}

    /// Runs statements in order, in one round trip, and gives all the rows that they return.
    fn run(&mut self, statements: &[Statement]) -> StoreResult<Vec<Row>>;

    /// If this fails, the transaction may have been committed all the same.
    fn commit(&mut self) -> StoreResult<()>;

    fn roll_back(&mut self);

    /// Runs a transaction's last writes, and commits it.
    fn finish(&mut self, writes: &[Statement]) -> Result<(), Setback> {
        write_then_commit(self, writes)
    }

    /// Has the next commit wipe the older copies of rows, where the database lets a client do that.
    fn wipe_after_commit(&mut self) {}

    /// Keeps other processes from migrating until this transaction ends.
    fn lock_schema(&mut self) -> StoreResult<()>;

    /// Runs statements that change the schema.
    fn define(&mut self, script: &str) -> StoreResult<()>;
}

pub(crate) enum Setback {
    /// Nothing has happened, and another try may go better.
    RolledBack(StoreError),
    /// No transaction could begin, or nobody knows whether this one was committed.
    StoreDown(StoreError),
}

pub(crate) fn write_then_commit(
    connection: &mut (impl Connection + ?Sized),
    writes: &[Statement],
) -> Result<(), Setback> {
    if !writes.is_empty()
        && let Err(error) = connection.run(writes)
    {
        connection.roll_back();
        return Err(Setback::RolledBack(error));
    }
    connection.commit().map_err(Setback::StoreDown)
}

/// An open transaction. Its writes are held back, and travel with its next read.
pub(crate) struct Transaction<'a> {
    connection: &'a mut dyn Connection,
    unsent: Vec<Statement>,
    pub(crate) now: Timestamp,
}

impl<'a> Transaction<'a> {
    pub(crate) fn begin(connection: &'a mut dyn Connection) -> StoreResult<Self> {
        Ok(Self { now: connection.begin()?, connection, unsent: Vec::new() })
    }

    /// Queues a statement that returns no rows. If it fails, so does a later read, or the flush.
    pub(crate) fn write(&mut self, sql: &'static str, parameters: impl Columns) {
        self.unsent.push(Statement::new(sql, parameters));
    }

    pub(crate) fn write_each(
        &mut self,
        sql: &'static str,
        rows: impl IntoIterator<Item = impl Columns>,
    ) {
        self.unsent.extend(Statement::for_each(sql, rows));
    }

    pub(crate) fn rows<T: columns::FromRow>(
        &mut self,
        sql: &'static str,
        parameters: impl Columns,
    ) -> StoreResult<Vec<T>> {
        self.write(sql, parameters);
        self.send()?.into_iter().map(T::from_row).collect()
    }

    pub(crate) fn row<T: columns::FromRow>(
        &mut self,
        sql: &'static str,
        parameters: impl Columns,
    ) -> StoreResult<Option<T>> {
        Ok(self.rows(sql, parameters)?.pop())
    }

    /// Returns a statement's rows for all these keys, in no particular order.
    pub(crate) fn rows_for<T: columns::FromRow>(
        &mut self,
        sql: &'static str,
        keys: impl IntoIterator<Item = impl Columns>,
    ) -> StoreResult<Vec<T>> {
        let statements = Statement::for_each(sql, keys);
        if statements.is_empty() {
            return Ok(Vec::new());
        }
        self.unsent.extend(statements);
        self.send()?.into_iter().map(T::from_row).collect()
    }

    /// Runs a statement with each of these sets of parameters, all in one round trip.
    pub(crate) fn rows_of_each<T: columns::FromRow>(
        &mut self,
        sql: &'static str,
        parameters: impl IntoIterator<Item = impl Columns>,
    ) -> StoreResult<Vec<T>> {
        parameters.into_iter().for_each(|parameters| self.write(sql, parameters));
        self.send()?.into_iter().map(T::from_row).collect()
    }

    pub(crate) fn flush(&mut self) -> StoreResult<()> {
        if self.unsent.is_empty() { Ok(()) } else { self.send().map(drop) }
    }

    pub(crate) fn commit(self) -> Result<(), Setback> {
        self.connection.finish(&self.unsent)
    }

    pub(crate) fn connection(&mut self) -> &mut dyn Connection {
        self.connection
    }

    fn send(&mut self) -> StoreResult<Vec<Row>> {
        self.connection.run(&std::mem::take(&mut self.unsent))
    }
}

/// Describes an error with its causes, since PostgreSQL's own words are in the innermost.
pub(crate) fn failed(error: impl std::error::Error) -> StoreError {
    let mut message = error.to_string();
    for cause in muster_process::causes(&error) {
        // The lines after the first can quote the values of a row.
        let cause = cause.to_string().lines().next().unwrap_or_default().to_owned();
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    StoreError::Failed(message)
}
