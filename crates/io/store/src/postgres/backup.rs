//! Copies every table between PostgreSQL and a backup. Both have the same tables and columns.

use std::path::Path;
use std::pin::pin;

use futures_util::TryStreamExt;
use muster_records::{StoreError, StoreResult};
use rusqlite::params_from_iter;
use tokio_postgres::Client;
use tokio_postgres::binary_copy::BinaryCopyInWriter;

use super::{Link, Postgres};
use crate::location::Occupancy;
use crate::migrate::{POSTGRES, SQLITE};
use crate::sql::{Value, failed};
use crate::sqlite::backup::{Layout, layouts};
use crate::sqlite::owned;

/// A copy reads whole tables, and pauses for the disk. It must not be taken for a stuck process.
const UNHURRIED: &str =
    "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0;
    SET LOCAL enable_seqscan = on; SET LOCAL application_name = 'muster backup'";
/// A draft that is not finished is thrown away, so it needs no journal.
const DRAFT: &str =
    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -262144; BEGIN";
const VERSION: &str = "SELECT coalesce(max(version), 0) FROM migrations";
const OCCUPANCY: &str = "SELECT to_regclass('migrations') IS NOT NULL, EXISTS (
    SELECT FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user
    AND application_name = 'muster' AND pid <> pg_backend_pid())";

impl Postgres {
    fn run_long<T>(&self, work: impl AsyncFnOnce(&Client) -> StoreResult<T>) -> StoreResult<T> {
        match &self.link {
            Link::Up(session) => self.runtime.block_on(work(&session.client)),
            Link::Down { cause, .. } => Err(cause.clone()),
        }
    }

    pub(crate) fn occupancy(&self) -> StoreResult<Occupancy> {
        let row =
            self.run_long(async |client| client.query_one(OCCUPANCY, &[]).await.map_err(failed))?;
        Ok(match (row.get(0), row.get(1)) {
            (false, _) => Occupancy::Empty,
            (true, false) => Occupancy::Stored,
            (true, true) => Occupancy::InUse,
        })
    }

    /// Writes the store, as it is at one moment, into an empty file.
    pub(crate) fn dump(self, draft: &Path, on_row: &dyn Fn()) -> StoreResult<()> {
        if let Occupancy::Empty = self.occupancy()? {
            return Err(StoreError::Failed("it has no store".into()));
        }
        let copy = rusqlite::Connection::open(draft).map_err(failed)?;
        self.run_long(async |client| {
            let begin = format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {UNHURRIED}");
            client.batch_execute(&begin).await.map_err(failed)?;
            let version: i64 = client.query_one(VERSION, &[]).await.map_err(failed)?.get(0);
            let script = SQLITE.script_of(version as usize)?;
            copy.execute_batch(&format!("{DRAFT}; {script}")).map_err(failed)?;
            for layout in layouts(&script).map_err(failed)? {
                dump_table(client, &layout, &copy, on_row).await?;
            }
            copy.execute_batch("COMMIT").map_err(failed)
        })
    }

    /// Replaces the store in one transaction. It keeps the backup's version until a process migrates it.
    pub(crate) fn load(self, backup: &rusqlite::Connection, on_row: &dyn Fn()) -> StoreResult<()> {
        backup.execute_batch("BEGIN").map_err(failed)?;
        let version: u16 = backup.query_one(VERSION, [], |row| row.get(0)).map_err(failed)?;
        let tables_of = |version| layouts(&SQLITE.script_of(version)?).map_err(failed);
        let old =
            Vec::from_iter(tables_of(SQLITE.migrations.len())?.into_iter().map(|own| own.table))
                .join(", ");
        let script = POSTGRES.script_of(version.into())?;
        self.run_long(async |client| {
            let begin = format!("BEGIN; {UNHURRIED}; DROP TABLE IF EXISTS {old}; {script}");
            client.batch_execute(&begin).await.map_err(failed)?;
            for layout in tables_of(version.into())? {
                load_table(client, &layout, backup, on_row).await?;
            }
            client.batch_execute("COMMIT").await.map_err(failed)
        })
    }
}

async fn dump_table(
    client: &Client,
    layout: &Layout,
    copy: &rusqlite::Connection,
    on_row: &dyn Fn(),
) -> StoreResult<()> {
    // The scripts put a first row into some tables.
    copy.execute_batch(&format!("DELETE FROM {}", layout.table)).map_err(failed)?;
    let places = vec!["?"; layout.columns.len()].join(", ");
    let mut insert = copy
        .prepare(&format!("INSERT INTO {} VALUES ({places})", layout.target()))
        .map_err(failed)?;
    let mut rows = pin!(client.query_raw(&layout.select(), [0_i64; 0]).await.map_err(failed)?);
    while let Some(row) = rows.try_next().await.map_err(failed)? {
        let values: Result<Vec<Value>, _> =
            (0..row.len()).map(|index| row.try_get(index)).collect();
        insert.execute(params_from_iter(values.map_err(failed)?)).map_err(failed)?;
        on_row();
    }
    Ok(())
}

async fn load_table(
    client: &Client,
    layout: &Layout,
    backup: &rusqlite::Connection,
    on_row: &dyn Fn(),
) -> StoreResult<()> {
    client.batch_execute(&format!("TRUNCATE {}", layout.table)).await.map_err(failed)?;
    let described = client.prepare(&layout.select()).await.map_err(failed)?;
    let types = Vec::from_iter(described.columns().iter().map(|column| column.type_().clone()));
    let sink = client
        .copy_in(&format!("COPY {} FROM STDIN BINARY", layout.target()))
        .await
        .map_err(failed)?;
    let mut writer = pin!(BinaryCopyInWriter::new(sink, &types));
    let mut select = backup.prepare(&layout.select()).map_err(failed)?;
    let mut rows = select.query([]).map_err(failed)?;
    while let Some(row) = rows.next().map_err(failed)? {
        let values: Result<Vec<_>, _> =
            (0..types.len()).map(|index| row.get_ref(index).map(owned)).collect();
        writer.as_mut().write_raw(values.map_err(failed)?).await.map_err(failed)?;
        on_row();
    }
    writer.finish().await.map(drop).map_err(failed)
}
