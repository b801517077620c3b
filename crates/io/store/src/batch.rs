//! Group commit: transactions that wait together share one commit, and so one write to the disk.

use muster_records::{Store, StoreResult};

use crate::sql::{Connection, Setback, Transaction};

/// A caller's transaction. It may be run again after a rollback, and only its last run counts.
pub(crate) trait Job: Send {
    fn run(&mut self, store: &mut dyn Store) -> StoreResult<()>;
    fn finish(self: Box<Self>, committed: StoreResult<()>);
}

/// Failures are rare, so jobs have no savepoints, which would cost round trips. When a batch fails,
/// each of its jobs runs again alone. That finds the culprit, and also gets past a deadlock.
pub(crate) fn run(connection: &mut dyn Connection, jobs: &mut Vec<Box<dyn Job>>) {
    let mut verdict = match attempt(connection, jobs) {
        Ok(()) => Some(Ok(())),
        Err(Setback::StoreDown(error)) => Some(Err(error)),
        Err(Setback::RolledBack(_)) => None,
    };
    for mut job in jobs.drain(..) {
        let outcome = verdict.clone().unwrap_or_else(|| {
            attempt(connection, std::slice::from_mut(&mut job)).map_err(|setback| match setback {
                Setback::RolledBack(error) => error,
                Setback::StoreDown(error) => {
                    verdict = Some(Err(error.clone()));
                    error
                }
            })
        });
        job.finish(outcome);
    }
}

fn attempt(connection: &mut dyn Connection, jobs: &mut [Box<dyn Job>]) -> Result<(), Setback> {
    let mut transaction = Transaction::begin(connection).map_err(Setback::StoreDown)?;
    let ran = jobs.iter_mut().try_for_each(|job| job.run(&mut transaction));
    if let Err(error) = ran {
        connection.roll_back();
        return Err(Setback::RolledBack(error));
    }
    transaction.commit()
}
