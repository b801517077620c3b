//! SQLite, which the processes of one machine share as a file. One of them writes at a time.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use muster_cluster::store::StoreResult;
use muster_types::Timestamp;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, ToSql, params_from_iter};

use crate::sql::{Connection, Row, Shape, Statement, Value, failed};

/// How long to wait for another process's write.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Sqlite {
    connection: rusqlite::Connection,
    texts: HashMap<Shape, String>,
}

impl Sqlite {
    /// Opens or creates the file and its folder.
    pub(crate) fn open(path: &Path) -> StoreResult<Self> {
        path.parent().map(std::fs::create_dir_all).transpose().map_err(failed)?;
        create_private(path).map_err(failed)?;
        let connect = || {
            let connection = rusqlite::Connection::open(path)?;
            connection.busy_timeout(PATIENCE)?;
            connection.set_prepared_statement_cache_capacity(256);
            use_write_ahead_log(&connection)?;
            // What was acknowledged must outlast a power cut, so every commit reaches the disk.
            connection.execute_batch("PRAGMA synchronous = FULL").map(|()| connection)
        };
        Ok(Self { connection: connect().map_err(failed)?, texts: HashMap::new() })
    }

    /// Writes the store as it is now to a new file, while others go on using it.
    pub(crate) fn copy_to(&self, path: &Path) -> StoreResult<()> {
        create_private(path).map_err(failed)?;
        self.connection.execute("VACUUM INTO ?1", [path.to_string_lossy()]).map_err(failed)?;
        std::fs::File::open(path).and_then(|copy| copy.sync_all()).map_err(failed)
    }

    fn execute(&self, sql: &str) -> StoreResult<()> {
        self.connection
            .prepare_cached(sql)
            .and_then(|mut it| it.execute([]))
            .map(drop)
            .map_err(failed)
    }

    fn run_one(&mut self, statement: &Statement, output: &mut Vec<Row>) -> rusqlite::Result<()> {
        let text = self.texts.entry(statement.shape).or_insert_with_key(|shape| shape.text("?"));
        let mut prepared = self.connection.prepare_cached(text)?;
        let width = prepared.column_count();
        let mut rows = prepared.query(params_from_iter(&statement.values))?;
        while let Some(row) = rows.next()? {
            let values = (0..width).map(|index| row.get_ref(index).map(owned));
            output.push(values.collect::<Result<_, _>>()?);
        }
        Ok(())
    }
}

impl Connection for Sqlite {
    fn begin(&mut self) -> StoreResult<Timestamp> {
        // Taking the write lock first means that nothing fails halfway for want of it.
        self.execute("BEGIN IMMEDIATE")?;
        let clock = "SELECT CAST(unixepoch('subsec') * 1000 AS INTEGER)";
        let now = self
            .connection
            .prepare_cached(clock)
            .and_then(|mut it| it.query_one([], |row| row.get(0)));
        now.map(Timestamp).map_err(failed).inspect_err(|_| self.roll_back())
    }

    fn run(&mut self, statements: &[Statement]) -> StoreResult<Vec<Row>> {
        let mut rows = Vec::new();
        statements.iter().try_for_each(|it| self.run_one(it, &mut rows)).map_err(failed)?;
        Ok(rows)
    }

    fn commit(&mut self) -> StoreResult<()> {
        self.execute("COMMIT").inspect_err(|_| self.roll_back())
    }

    fn roll_back(&mut self) {
        // This fails if SQLite has rolled back by itself.
        _ = self.connection.execute_batch("ROLLBACK");
    }

    fn lock_schema(&mut self) -> StoreResult<()> {
        // Every transaction holds the one write lock.
        Ok(())
    }

    fn define(&mut self, script: &str) -> StoreResult<()> {
        self.connection.execute_batch(script).map_err(failed)
    }
}

impl ToSql for Value {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Real(number) => ValueRef::Real(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
        }
        .to_sql(parameter)
    }
}

fn owned(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Real(number),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into()),
        ValueRef::Blob(bytes) => Value::Bytes(bytes.into()),
    }
}

/// The file holds the signing keys. SQLite gives its side files the same permissions.
fn create_private(path: &Path) -> io::Result<()> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    // Only a new file is opened: closing an old one would drop this process's locks on it.
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// SQLite does not wait for a lock when it changes the journal mode, so this does.
fn use_write_ahead_log(connection: &rusqlite::Connection) -> rusqlite::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && Instant::now() < deadline =>
            {
                std::thread::sleep(Duration::from_millis(10));
            }
            outcome => return outcome,
        }
    }
}
