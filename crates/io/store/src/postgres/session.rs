//! One connection, with the statements that have been prepared on it.
//!
//! A far server is spared the round trips of beginning and committing. The clock's last reading stands in for
//! a new one, and `BEGIN` travels with the first write: at READ COMMITTED, reads gain nothing from it.

use std::collections::{HashMap, HashSet};
use std::error::Error as _;
use std::io;
use std::time::{Duration, Instant};

use futures_util::future::{OptionFuture, join_all, try_join_all};
use muster_types::Timestamp;
use tokio::task::JoinHandle;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Fault;
use crate::ownership::Table;
use crate::sql::{Row, Shape, Statement, failed};

/// The server ends a session that falls silent inside a transaction well within a lease, so a paused
/// process holds nobody up. Every query has its index, and a plan that was made while a table was
/// small must still use it. What Muster acknowledges must be on disk, whatever the server's default.
const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '2s'; SET lock_timeout = '3s';
    SET default_transaction_isolation = 'read committed'; SET client_min_messages = warning;
    SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off;
    SET max_parallel_workers_per_gather = 0;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

/// The idle timeout misses a process that was paused halfway through sending or reading a message.
const EVICT: &str = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND application_name = 'muster'
      AND wait_event_type = 'Client' AND xact_start IS NOT NULL
      AND state_change < clock_timestamp() - interval '2s'";

/// Managed databases come with extensions, whose tables are no sign of another program.
const TABLES: &str = "SELECT relname::text,
        EXISTS (SELECT FROM pg_attribute WHERE attrelid = class.oid AND attname = 'oldest_reader')
    FROM pg_class class JOIN pg_namespace space ON space.oid = relnamespace
    WHERE nspname = current_schema() AND relkind IN ('r', 'p') AND NOT EXISTS
        (SELECT FROM pg_depend WHERE classid = class.tableoid AND objid = class.oid AND deptype = 'e')
    ORDER BY relname";

const CLOCK: &str = "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint";

/// A server that has never answered sooner than this is far.
const NEAR: Duration = Duration::from_millis(10);
/// Within this time, two clocks drift apart by about a millisecond at most.
const READING_LIFETIME: Duration = Duration::from_secs(10);

pub(super) struct Session {
    pub(super) client: Client,
    socket: JoinHandle<Result<(), Error>>,
    clock: tokio_postgres::Statement,
    prepared: HashMap<Shape, tokio_postgres::Statement>,
    /// This is the clock's last reading, and when it arrived.
    reading: Option<(Timestamp, Instant)>,
    quickest: Duration,
    is_in_transaction: bool,
}

impl Session {
    pub(super) async fn open(config: &Config, tls: MakeRustlsConnect) -> Result<Self, Fault> {
        let connected = config.connect(tls).await;
        let (client, socket) = connected.map_err(|error| {
            // Waiting mends neither a missing password nor a certificate that is not trusted.
            let network = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
            let passing = network.is_some_and(|cause| cause.kind() != io::ErrorKind::InvalidData);
            let passing = passing || error.is_closed() || error.code().is_some();
            if passing { error.into() } else { Fault::Refused(failed(error)) }
        })?;
        let socket = tokio::spawn(socket);
        client.batch_execute(SETTINGS).await?;
        Ok(Self {
            clock: client.prepare(CLOCK).await?,
            client,
            socket,
            prepared: HashMap::new(),
            reading: None,
            quickest: Duration::MAX,
            is_in_transaction: false,
        })
    }

    pub(super) fn is_far(&self) -> bool {
        self.quickest > NEAR
    }

    pub(super) async fn begin(&mut self) -> Result<Timestamp, Error> {
        if let Some((time, read_at)) = self.reading
            && self.is_far()
            && read_at.elapsed() < READING_LIFETIME
        {
            return Ok(time + read_at.elapsed());
        }
        self.is_in_transaction = true;
        let ((), reading) = tokio::try_join!(biased; self.script("BEGIN"), self.read_clock())?;
        Ok(self.note(reading))
    }

    /// Also says how long the answer took.
    async fn read_clock(&self) -> Result<(Timestamp, Instant, Duration), Error> {
        let asked = Instant::now();
        let now = self.client.query_one(&self.clock, &[]).await?.try_get(0)?;
        Ok((Timestamp(now), Instant::now(), asked.elapsed()))
    }

    fn note(&mut self, (time, read_at, taken): (Timestamp, Instant, Duration)) -> Timestamp {
        self.reading = Some((time, read_at));
        self.quickest = self.quickest.min(taken);
        time
    }

    /// Ends the transaction with `COMMIT` or `ROLLBACK`, if one has begun.
    pub(super) async fn end(&mut self, how: &str) -> Result<(), Error> {
        if std::mem::take(&mut self.is_in_transaction) { self.script(how).await } else { Ok(()) }
    }

    pub(super) async fn tables(&mut self) -> Result<Vec<Table>, Error> {
        let table = |row: tokio_postgres::Row| {
            Ok(Table { name: row.try_get(0)?, has_oldest_reader: row.try_get(1)? })
        };
        self.client.query(TABLES, &[]).await?.into_iter().map(table).collect()
    }

    pub(super) async fn script(&self, sql: &str) -> Result<(), Error> {
        self.client.batch_execute(sql).await
    }

    pub(super) async fn evict_stuck_sessions(&mut self) -> Result<(), Error> {
        self.script(EVICT).await
    }

    /// Sends all the statements, and with `commits` the commit too, before it reads the first answer.
    pub(super) async fn run(
        &mut self,
        statements: &[Statement],
        commits: bool,
    ) -> Result<Vec<Row>, Error> {
        let shapes = statements.iter().map(|statement| statement.shape);
        let new = HashSet::<Shape>::from_iter(
            shapes.clone().filter(|own| !self.prepared.contains_key(own)),
        );
        let prepare = async |shape: Shape| {
            Ok::<_, Error>((shape, self.client.prepare(&shape.text("$")).await?))
        };
        let prepared = try_join_all(new.into_iter().map(prepare)).await?;
        self.prepared.extend(prepared);

        let begins = !self.is_in_transaction && !shapes.clone().all(Shape::only_reads);
        self.is_in_transaction |= begins;
        let script = |is_due: bool, sql| OptionFuture::from(is_due.then(|| self.script(sql)));
        let (reading, begun, rows, committed) = tokio::join!(biased;
            OptionFuture::from(self.is_far().then(|| self.read_clock())),
            script(begins, "BEGIN"),
            self.send(statements),
            script(commits && self.is_in_transaction, "COMMIT"),
        );
        self.is_in_transaction &= !commits;
        reading.transpose()?.map(|reading| self.note(reading));
        let rows = begun.transpose().and(rows)?;
        committed.transpose().map(|_| rows)
    }

    async fn send(&self, statements: &[Statement]) -> Result<Vec<Row>, Error> {
        let (client, prepared) = (&self.client, &self.prepared);
        let send = async |Statement { shape, values }: &Statement| {
            let parameters: Vec<_> =
                values.iter().map(|value| value as &(dyn ToSql + Sync)).collect();
            client.query(&prepared[shape], &parameters).await
        };
        let mut rows = Vec::new();
        for answer in join_all(statements.iter().map(send)).await {
            for row in answer? {
                rows.push(
                    (0..row.len()).map(|index| row.try_get(index)).collect::<Result<_, _>>()?,
                );
            }
        }
        Ok(rows)
    }
}

/// A socket that still awaits an answer would stay open.
impl Drop for Session {
    fn drop(&mut self) {
        self.socket.abort();
    }
}
