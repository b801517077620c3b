use muster_records::{StoreError, StoreResult};

use crate::sql::{Connection, Transaction};

/// The scripts that make one kind of database's schema. Every kind has the same versions.
pub(crate) struct Schema {
    /// This script makes the table of the migrations that have run, unless that exists.
    pub(crate) ledger: &'static str,
    /// The schema's version is the number of these that have run. A released one never changes.
    pub(crate) migrations: [&'static str; OLDEST_READERS.len()],
}

/// After each migration, a build that knows this version can still use the schema. It stays as it was
/// if the migration only adds tables, indexes, or columns that have a default.
const OLDEST_READERS: [usize; 2] = [1, 1];

pub(crate) const SQLITE: Schema = Schema {
    ledger: "CREATE TABLE IF NOT EXISTS migrations \
        (version INTEGER PRIMARY KEY, oldest_reader INTEGER NOT NULL) STRICT",
    migrations: [
        include_str!("../migrations/sqlite/0001_initial.sql"),
        include_str!("../migrations/sqlite/0002_safe_defaults.sql"),
    ],
};

pub(crate) const POSTGRES: Schema = Schema {
    ledger: "CREATE TABLE IF NOT EXISTS migrations \
        (version BIGINT PRIMARY KEY, oldest_reader BIGINT NOT NULL)",
    migrations: [
        include_str!("../migrations/postgres/0001_initial.sql"),
        include_str!("../migrations/postgres/0002_safe_defaults.sql"),
    ],
};

impl Schema {
    /// Gives the script that makes the tables of a version, with an empty ledger.
    pub(crate) fn script_of(&self, version: usize) -> StoreResult<String> {
        let scripts = self.migrations.get(..version).ok_or_else(|| too_new(version))?;
        Ok(format!("{};\n{}", self.ledger, scripts.concat()))
    }
}

fn too_new(version: usize) -> StoreError {
    let known = OLDEST_READERS.len();
    StoreError::Failed(format!(
        "its schema is version {version}, and this build knows only {known}"
    ))
}

/// Brings the schema up to date. Processes that start together take turns.
pub(crate) fn migrated(
    mut connection: Box<dyn Connection>,
    schema: &Schema,
) -> StoreResult<Box<dyn Connection>> {
    let mut db = Transaction::begin(&mut *connection)?;
    db.connection().lock_schema()?;
    db.connection().define(schema.ledger)?;
    let sql = "SELECT coalesce(max(version), 0), coalesce(max(oldest_reader), 0) FROM migrations";
    let (version, oldest_reader): (usize, usize) = db.row(sql, ())?.unwrap_or_default();
    if oldest_reader > schema.migrations.len() {
        return Err(too_new(version));
    }
    for (index, script) in schema.migrations.iter().enumerate().skip(version) {
        db.connection().define(script)?;
        let sql = "INSERT INTO migrations (version, oldest_reader) VALUES (?1, ?2)";
        db.write(sql, (index + 1, OLDEST_READERS[index]));
    }
    db.flush()?;
    connection.commit().map(|()| connection)
}
