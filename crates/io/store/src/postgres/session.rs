//! One connection, with the statements that have been prepared on it.

use std::collections::HashMap;
use std::error::Error as _;
use std::io;

use futures_util::future::join_all;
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

pub(super) struct Session {
    client: Client,
    socket: JoinHandle<Result<(), Error>>,
    clock: tokio_postgres::Statement,
    prepared: HashMap<Shape, tokio_postgres::Statement>,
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
        Ok(Self { clock: client.prepare(CLOCK).await?, client, socket, prepared: HashMap::new() })
    }

    pub(super) async fn begin(&mut self) -> Result<Timestamp, Error> {
        let (begin, clock) =
            (self.client.batch_execute("BEGIN"), self.client.query_one(&self.clock, &[]));
        let ((), now) = tokio::try_join!(biased; begin, clock)?;
        now.try_get(0).map(Timestamp)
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

    /// Sends all the statements before it reads the first answer.
    pub(super) async fn run(&mut self, statements: &[Statement]) -> Result<Vec<Row>, Error> {
        for Statement { shape, .. } in statements {
            if !self.prepared.contains_key(shape) {
                self.prepared.insert(*shape, self.client.prepare(&shape.text("$")).await?);
            }
        }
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
