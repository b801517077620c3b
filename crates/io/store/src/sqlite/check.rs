//! Checks that a file is a whole store of Muster's, without changing it or its side files.
//!
//! Left to itself, SQLite takes an empty file for a new database, reads a missing end as zeros,
//! discards a log that it cannot use, and writes any other log into the file when it closes.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_records::{StoreError, StoreResult};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::{EXISTING, STARTING_PATIENCE, is_busy};
use crate::migrate::SQLITE;
use crate::ownership::{Table, refuse_foreign};
use crate::sql::failed;

// The layouts of both headers are in https://sqlite.org/fileformat2.html.
const HEADER_BYTES: u64 = 100;
const MAGIC: &[u8] = b"SQLite format 3\0";
const LOG_HEADER_BYTES: u64 = 32;

/// Says whether the file exists. A log without it is refused, since it is all that is left of a store.
pub(super) fn exists(path: &Path) -> StoreResult<bool> {
    // The log is looked for first, because a process that starts beside this one makes it last.
    let log = side_file(path, "-wal");
    let has_log = log.exists();
    match path.symlink_metadata() {
        Ok(_) => Ok(true),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(failed(error)),
        Err(_) if has_log => Err(StoreError::Failed(format!(
            "it is missing, but its write-ahead log {} is there; put the file back, or remove the log",
            log.display()
        ))),
        Err(_) => Ok(false),
    }
}

/// Reads the whole store. This process must not have it open, because closing a file drops all of a
/// process's locks on it. The path holds no link, so that the side files lie beside it.
pub(crate) fn check(path: &Path) -> StoreResult<()> {
    let log = side_file(path, "-wal");
    let log_start = match Start::of(&log) {
        Ok(start) => Some(start),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => {
            return Err(StoreError::Failed(format!("cannot read {}: {error}", log.display())));
        }
    };
    let start = Start::of(path).map_err(failed)?;
    check_size(&start)?;
    if let Some(log_start) = &log_start {
        check_log(&log, log_start, &start)?;
    }
    if side_file(path, "-journal").exists() {
        // Reading would roll an interrupted transaction back, which is for the file's owner to do.
        check_owner(&open_immutable(path).map_err(unreadable)?)?;
    }
    let connection = open(path, log_start.is_some()).map_err(unreadable)?;
    check_owner(&connection)?;
    check_pages(&connection)?;
    match missing_from_schema(&connection).map_err(unreadable)? {
        Some(missing) => Err(damaged(format_args!("it lacks the {missing}"))),
        None => Ok(()),
    }
}

/// The first bytes of a file, and its length.
struct Start {
    bytes: Vec<u8>,
    length: u64,
}

impl Start {
    fn of(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let mut bytes = Vec::new();
        file.take(HEADER_BYTES).read_to_end(&mut bytes)?;
        Ok(Self { bytes, length })
    }
}

fn check_size(Start { bytes, length }: &Start) -> StoreResult<()> {
    if *length == 0 {
        return Err(empty());
    }
    if !bytes.starts_with(MAGIC) {
        return Err(StoreError::Failed("it is damaged, or is not a SQLite database".into()));
    }
    let page_size = match bytes.get(16..18) {
        Some([0, 1]) => 1 << 16,
        Some(&[high, low]) => u64::from(u16::from_be_bytes([high, low])),
        _ => 0,
    };
    if *length < HEADER_BYTES || !length.is_multiple_of(page_size) {
        return Err(damaged(format_args!("it is cut off within a page, after {length} bytes")));
    }
    Ok(())
}

fn check_log(log: &Path, log_start: &Start, store_start: &Start) -> StoreResult<()> {
    let log = log.display();
    match log_start.length {
        0 | LOG_HEADER_BYTES => return Ok(()),
        1..LOG_HEADER_BYTES => return Err(damaged(format_args!("{log} is cut off in its header"))),
        _ => {}
    }
    // A backup keeps no log until it is first opened.
    if store_start.bytes.get(18) != Some(&2) {
        let advice = "if the file was restored from a backup, remove the log";
        return Err(StoreError::Failed(format!("{log} is another database's log; {advice}")));
    }
    // The log is empty by now if another process has just truncated it.
    match log_start.bytes[..] {
        [] | [0x37, 0x7f, 0x06, 0x82 | 0x83, ..] => Ok(()),
        _ => Err(damaged(format_args!("{log} is not a write-ahead log"))),
    }
}

fn check_owner(connection: &Connection) -> StoreResult<()> {
    let sql = "SELECT name, CASE name WHEN 'migrations' THEN
                   EXISTS (SELECT 1 FROM pragma_table_info('migrations') WHERE name = 'oldest_reader')
               ELSE 0 END
               FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY name";
    let list = || -> rusqlite::Result<Vec<Table>> {
        let mut statement = connection.prepare(sql)?;
        let tables = statement
            .query_map([], |row| Ok(Table { name: row.get(0)?, has_oldest_reader: row.get(1)? }));
        tables?.collect()
    };
    let tables = list().map_err(unreadable)?;
    if tables.is_empty() {
        return Err(empty());
    }
    refuse_foreign(&tables)
}

/// Unlike `quick_check`, this finds an index that disagrees with its table.
fn check_pages(connection: &Connection) -> StoreResult<()> {
    let verdict = connection.query_one("PRAGMA integrity_check(1)", [], |row| row.get(0));
    let verdict: String = verdict.map_err(unreadable)?;
    if verdict == "ok" { Ok(()) } else { Err(damaged(verdict.lines().last().unwrap_or_default())) }
}

/// Names a table or an index that a store of this version has, and this one has not.
fn missing_from_schema(store: &Connection) -> rusqlite::Result<Option<String>> {
    let parts = |connection: &Connection| -> rusqlite::Result<BTreeSet<String>> {
        let sql = "SELECT type || ' ' || name FROM sqlite_schema WHERE sql IS NOT NULL";
        connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
    };
    let sql = "SELECT coalesce(max(version), 0) FROM migrations";
    let version: u16 = store.query_one(sql, [], |row| row.get(0))?;
    let whole = Connection::open_in_memory()?;
    // A later build's version has no scripts here.
    let scripts = SQLITE.migrations.get(..version.into()).unwrap_or_default();
    scripts.iter().try_for_each(|script| whole.execute_batch(script))?;
    Ok((&parts(&whole)? - &parts(store)?).pop_last())
}

/// Without a log, SQLite makes its side files and removes them again. A log that is there stays.
fn open(path: &Path, has_log: bool) -> rusqlite::Result<Connection> {
    if has_log {
        // A connection that has the file to itself keeps the log's index in memory, not in a file.
        match connect(path, has_log, "EXCLUSIVE", Duration::ZERO) {
            Err(error) if is_busy(&error) => {}
            outcome => return outcome,
        }
    }
    connect(path, has_log, "NORMAL", STARTING_PATIENCE)
}

pub(super) fn is_in_use(path: &Path) -> bool {
    let has_log = side_file(path, "-wal").exists();
    has_log
        && connect(path, has_log, "EXCLUSIVE", Duration::ZERO).is_err_and(|error| is_busy(&error))
}

fn connect(
    path: &Path,
    has_log: bool,
    locking_mode: &str,
    patience: Duration,
) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(path, EXISTING)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
    connection.busy_timeout(patience)?;
    connection.pragma_update(None, "locking_mode", locking_mode)?;
    connection.query_one("PRAGMA schema_version", [], |_| Ok(()))?;
    Ok(connection)
}

fn open_immutable(path: &Path) -> rusqlite::Result<Connection> {
    let path = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    Connection::open_with_flags(format!("file:{path}?immutable=1"), flags)
}

pub(super) fn side_file(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn unreadable(error: rusqlite::Error) -> StoreError {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(error),
        _ => failed(error),
    }
}

fn damaged(sign: impl Display) -> StoreError {
    StoreError::Failed(format!("it is damaged ({sign}); restore a sound backup"))
}

fn empty() -> StoreError {
    StoreError::Failed("it is empty; restore a backup, or remove it to start with no data".into())
}
