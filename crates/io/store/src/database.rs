use std::sync::{Arc, Mutex};

use muster_config::Config;
use muster_model::Step;
use muster_process::Failure;
use muster_records::{Query, Store, StoreError, StoreResult};
use tokio::sync::{mpsc, oneshot};

use crate::Location;
use crate::batch::{self, Job};
use crate::migrate::migrated;
use crate::sql::Connection;

/// When this many transactions are waiting, the next fails at once.
const MAX_WAITING: usize = 16_384;
const MAX_BATCH: usize = 512;
/// With several connections, each leaves work for the others.
const MAX_SHARED_BATCH: usize = 32;

type Waiting = Arc<Mutex<mpsc::Receiver<Box<dyn Job>>>>;

/// A handle to the store. Each connection has a thread of its own, and transactions that wait
/// together share one commit.
#[derive(Clone)]
pub struct Database {
    jobs: mpsc::Sender<Box<dyn Job>>,
    connections: usize,
}

impl Database {
    /// Opens the configured store, and brings its schema up to date. Transactions run in order.
    pub async fn open(config: &Config) -> Result<Self, Failure> {
        Self::with_connections(Location::of(config)?, 1, |_| {}).await
    }

    /// Opens the store for transactions that may overtake each other. They share `store.connections`
    /// connections to PostgreSQL, so that their round trips overlap.
    pub async fn open_unordered(config: &Config) -> Result<Self, Failure> {
        let location = Location::of(config)?;
        let count = if location.has_one_writer() { 1 } else { config.store.connections.get() };
        Self::with_connections(location, count.into(), |_| {}).await
    }

    /// Gives a handle for transactions that only read, and must hold up none that write.
    pub async fn reader(&self, config: &Config) -> Result<Self, Failure> {
        match self.connections {
            1 => Self::with_connections(Location::of(config)?, 1, |own| own.only_read()).await,
            _ => Ok(self.clone()),
        }
    }

    async fn with_connections(
        location: Location,
        count: usize,
        prepare: fn(&mut dyn Connection),
    ) -> Result<Self, Failure> {
        let attempt = format!("cannot open the store {location}");
        let (jobs, waiting) = mpsc::channel(MAX_WAITING);
        let waiting = Waiting::new(waiting.into());
        for _ in 0..count {
            let (location, waiting, (opened, outcome)) =
                (location.clone(), waiting.clone(), oneshot::channel());
            let work = move || match location
                .connect()
                .and_then(|connection| migrated(connection, location.schema()))
            {
                Ok(mut connection) => {
                    prepare(&mut *connection);
                    _ = opened.send(Ok(()));
                    serve(
                        connection,
                        &waiting,
                        if count == 1 { MAX_BATCH } else { MAX_SHARED_BATCH },
                    );
                }
                Err(error) => _ = opened.send(Err(error)),
            };
            let thread = std::thread::Builder::new().name("store".into()).spawn(work);
            thread.map_err(|error| Failure::because(&attempt, &error))?;
            let outcome = outcome.await.unwrap_or_else(|_| Err(stopped()));
            outcome.map_err(|error| Failure::because(&attempt, &error))?;
        }
        Ok(Self { jobs, connections: count })
    }

    /// Runs a machine's query, and hands the machine's next step to `deliver`.
    pub fn query<M: 'static>(
        &self,
        query: Query<M>,
        deliver: impl FnOnce(Step<M>) + Send + 'static,
    ) {
        self.submit(ForMachine { query, deliver });
    }

    /// Runs operations as one transaction, for a caller that is not a machine.
    pub async fn transact<T: Send + 'static>(
        &self,
        operations: impl Fn(&mut dyn Store) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let (reply, outcome) = oneshot::channel();
        self.submit(ForCaller { operations, output: Err(stopped()), reply });
        outcome.await.unwrap_or_else(|_| Err(stopped()))
    }

    fn submit(&self, job: impl Job + 'static) {
        if let Err(refused) = self.jobs.try_send(Box::new(job)) {
            let cause = StoreError::Failed("too many transactions are waiting".into());
            refused.into_inner().finish(Err(cause));
        }
    }
}

/// Runs transactions until the last handle is dropped.
fn serve(mut connection: Box<dyn Connection>, waiting: &Waiting, batch_size: usize) {
    let mut jobs = Vec::new();
    while waiting.lock().is_ok_and(|mut queue| queue.blocking_recv_many(&mut jobs, batch_size) > 0)
    {
        batch::run(&mut *connection, &mut jobs);
    }
}

fn stopped() -> StoreError {
    StoreError::Failed("the store's thread has stopped".into())
}

struct ForMachine<M, D> {
    query: Query<M>,
    deliver: D,
}

impl<M: 'static, D: FnOnce(Step<M>) + Send> Job for ForMachine<M, D> {
    fn run(&mut self, store: &mut dyn Store) -> StoreResult<()> {
        self.query.run(store)
    }

    fn finish(self: Box<Self>, committed: StoreResult<()>) {
        (self.deliver)(self.query.finish(committed));
    }
}

struct ForCaller<O, T> {
    operations: O,
    output: StoreResult<T>,
    reply: oneshot::Sender<StoreResult<T>>,
}

impl<O: Fn(&mut dyn Store) -> StoreResult<T> + Send, T: Send> Job for ForCaller<O, T> {
    fn run(&mut self, store: &mut dyn Store) -> StoreResult<()> {
        self.output = Ok((self.operations)(store)?);
        Ok(())
    }

    fn finish(self: Box<Self>, committed: StoreResult<()>) {
        _ = self.reply.send(committed.and(self.output));
    }
}
