use std::path::{Path, PathBuf};

use muster_cluster::Step;
use muster_cluster::store::{Query, Store, StoreError, StoreResult};
use tokio::sync::{mpsc, oneshot};

use crate::sqlite::Sqlite;

/// Past so many waiting transactions, the next fails at once.
const MAX_WAITING: usize = 16_384;
const MAX_BATCH: usize = 512;

#[derive(Debug, thiserror::Error)]
#[error("cannot open the store {}: {cause}", path.display())]
pub struct OpenError {
    path: PathBuf,
    cause: String,
}

/// A handle to the store. Its transactions run in order on a thread of their own, and those that
/// wait together share one commit, and so one write to the disk.
#[derive(Clone)]
pub struct Database {
    jobs: mpsc::Sender<Box<dyn Job>>,
}

impl Database {
    /// Opens or creates the file and its folder, and brings the schema up to date. This blocks.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        let failed = |cause: &dyn std::error::Error| OpenError {
            path: path.into(),
            cause: cause.to_string(),
        };
        let mut sqlite = Sqlite::open(path).map_err(|error| failed(&error))?;
        let (jobs, mut waiting) = mpsc::channel::<Box<dyn Job>>(MAX_WAITING);
        std::thread::Builder::new()
            .name("store".into())
            .spawn(move || {
                let mut batch = Vec::new();
                while waiting.blocking_recv_many(&mut batch, MAX_BATCH) > 0 {
                    let outcomes = sqlite.transact_all(&mut batch, |job, store| job.run(store));
                    batch.drain(..).zip(outcomes).for_each(|(job, outcome)| job.finish(outcome));
                }
            })
            .map_err(|error| failed(&error))?;
        Ok(Self { jobs })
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

fn stopped() -> StoreError {
    StoreError::Failed("the store's thread has stopped".into())
}

trait Job: Send {
    fn run(&mut self, store: &mut dyn Store) -> StoreResult<()>;
    fn finish(self: Box<Self>, committed: StoreResult<()>);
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
