//! PostgreSQL, which the processes of many machines share.
//!
//! Transactions are READ COMMITTED and run side by side. So each condition is checked by the statement
//! that writes, or under the lock on the lease's row, which the leader's commit takes first.

mod backup;
mod dial;
mod server;
mod session;
mod trust;
mod url;
mod values;

use std::time::{Duration, Instant};

use muster_records::{StoreError, StoreResult};
use muster_types::Timestamp;
pub(crate) use server::Server;
use tokio::runtime::Runtime;
use tokio_postgres::error::SqlState;

use self::session::Session;
use crate::ownership::refuse_foreign;
use crate::sql::{Connection, Row, Setback, Statement, failed, write_then_commit};

/// A server that takes longer over one round trip counts as gone.
const ANSWER_LIMIT: Duration = Duration::from_secs(10);
/// Beginning a transaction gets less time: it waits for no lock and is safe to repeat elsewhere.
const BEGIN_LIMIT: Duration = Duration::from_secs(3);
/// For this long after a failed attempt to connect, transactions fail without another.
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);
/// A starting process waits this long for a server that is not up yet.
const STARTING_PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Postgres {
    server: Server,
    runtime: Runtime,
    link: Link,
    /// The transaction ran into a `Fault::Blocked`.
    blocked: bool,
    /// Migrations have no time limit.
    migrating: bool,
}

enum Link {
    Up(Box<Session>),
    Down { cause: StoreError, retry_at: Instant },
}

enum Fault {
    /// The server refused a statement, or the connection.
    Refused(StoreError),
    /// A lock was not acquired in time, so its holder may be stuck.
    Blocked(StoreError),
    /// The connection is of no more use.
    Lost(StoreError),
}

impl Fault {
    fn error(&self) -> StoreError {
        match self {
            Self::Refused(error) | Self::Blocked(error) | Self::Lost(error) => error.clone(),
        }
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        // 57P is the server starting, stopping or ending the session. After a failover it may live
        // on as a standby.
        let passing = |state: &SqlState| {
            state.code().starts_with("57P") || *state == SqlState::READ_ONLY_SQL_TRANSACTION
        };
        match error.code() {
            Some(state) if *state == SqlState::LOCK_NOT_AVAILABLE => Self::Blocked(failed(error)),
            Some(state) if !passing(state) => Self::Refused(failed(error)),
            _ => Self::Lost(failed(error)),
        }
    }
}

impl Postgres {
    /// Connects, and waits a while for a server that cannot be reached.
    pub(crate) fn open(mut server: Server) -> StoreResult<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(failed)?;
        let (deadline, mut warned) = (Instant::now() + STARTING_PATIENCE, false);
        let session = loop {
            match runtime.block_on(dial::primary(&mut server)) {
                Ok(session) => break session,
                Err(Fault::Lost(cause)) if Instant::now() < deadline => {
                    if !std::mem::replace(&mut warned, true) {
                        tracing::warn!(%server, %cause, "waiting for PostgreSQL");
                    }
                    std::thread::sleep(RECONNECT_PAUSE);
                }
                Err(fault) => return Err(fault.error()),
            }
        };
        let link = Link::Up(session.into());
        let mut postgres = Self { server, runtime, link, blocked: false, migrating: false };
        refuse_foreign(&postgres.call(Session::tables)?)?;
        Ok(postgres)
    }

    fn reconnect(&mut self) {
        if matches!(self.link, Link::Down { retry_at, .. } if retry_at <= Instant::now()) {
            self.link = match self.runtime.block_on(dial::primary(&mut self.server)) {
                Ok(session) => {
                    tracing::info!(server = %self.server, "connected to PostgreSQL again");
                    Link::Up(session.into())
                }
                Err(fault) => {
                    let retry_at = Instant::now() + RECONNECT_PAUSE;
                    Link::Down { cause: fault.error(), retry_at }
                }
            };
        }
    }

    fn call<T>(
        &mut self,
        call: impl AsyncFnOnce(&mut Session) -> Result<T, tokio_postgres::Error>,
    ) -> StoreResult<T> {
        self.call_within(if self.migrating { Duration::MAX } else { ANSWER_LIMIT }, call)
    }

    fn call_within<T>(
        &mut self,
        limit: Duration,
        call: impl AsyncFnOnce(&mut Session) -> Result<T, tokio_postgres::Error>,
    ) -> StoreResult<T> {
        let session = match &mut self.link {
            Link::Up(session) => session,
            Link::Down { cause, .. } => return Err(cause.clone()),
        };
        self.runtime.block_on(within(limit, call(session))).map_err(|fault| {
            match &fault {
                Fault::Refused(_) => {}
                Fault::Blocked(_) => self.blocked = true,
                Fault::Lost(cause) => {
                    self.link = Link::Down { cause: cause.clone(), retry_at: Instant::now() };
                }
            }
            fault.error()
        })
    }
}

async fn within<T, E: Into<Fault>>(
    limit: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, Fault> {
    match tokio::time::timeout(limit, work).await {
        Ok(outcome) => outcome.map_err(Into::into),
        Err(_) => Err(Fault::Lost(StoreError::Failed(format!("no answer within {limit:?}")))),
    }
}

impl Connection for Postgres {
    fn begin(&mut self) -> StoreResult<Timestamp> {
        self.migrating = false;
        // A connection that died while it was idle shows only now, and costs nobody an error.
        self.call_within(BEGIN_LIMIT, Session::begin).or_else(|_| {
            self.reconnect();
            self.call_within(BEGIN_LIMIT, Session::begin).inspect_err(|_| self.roll_back())
        })
    }

    fn run(&mut self, statements: &[Statement]) -> StoreResult<Vec<Row>> {
        self.call(async |session| session.run(statements, false).await)
    }

    fn commit(&mut self) -> StoreResult<()> {
        self.call(async |session| session.end("COMMIT").await)
    }

    /// A near server gets the commit by itself, so that a connection which is lost before it costs no error.
    fn finish(&mut self, writes: &[Statement]) -> Result<(), Setback> {
        if writes.is_empty() || !matches!(&self.link, Link::Up(session) if session.is_far()) {
            return write_then_commit(self, writes);
        }
        let Err(error) = self.call(async |session| session.run(writes, true).await) else {
            return Ok(());
        };
        let is_lost = matches!(self.link, Link::Down { .. });
        self.roll_back();
        Err(if is_lost { Setback::StoreDown(error) } else { Setback::RolledBack(error) })
    }

    fn roll_back(&mut self) {
        // Without a connection there is no transaction either.
        _ = self.call(async |session| session.end("ROLLBACK").await);
        if std::mem::take(&mut self.blocked) {
            _ = self.call(Session::evict_stuck_sessions);
        }
    }

    fn lock_schema(&mut self) -> StoreResult<()> {
        self.migrating = true;
        // The number spells "muster".
        let lock = "SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(120351215609202)";
        self.call(async |session| session.script(lock).await)
    }

    fn define(&mut self, script: &str) -> StoreResult<()> {
        self.call(async |session| session.script(script).await)
    }
}
