//! Stands in for a studio's dedicated servers: it keeps each match's lease, and reports its result.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use muster_client::{Error, v1};
use muster_grpc::Client;
use muster_messages::backend::v1::get_match_response::State;
use muster_messages::backend::v1::{GetMatchRequest, RenewLeaseRequest, ReportResultRequest};
use tokio::time::{Instant, sleep, sleep_until};

use crate::listeners::call;
use crate::lock;
use crate::measure::Measure;
use crate::player::ranks_of;
use crate::run::{Run, SECOND};

pub(crate) struct StandIn {
    backend: Client,
    hosted: Mutex<HashSet<String>>,
}

impl StandIn {
    pub(crate) fn new(backend: Client) -> Self {
        Self { backend, hosted: Mutex::default() }
    }

    /// Starts a server for the match, unless it has one.
    pub(crate) fn host(self: &Arc<Self>, run: &Arc<Run>, found: &v1::Match) {
        if !lock(&self.hosted).insert(found.id.clone()) {
            return;
        }
        let (own, run, found) = (self.clone(), run.clone(), found.clone());
        run.tasks.clone().spawn(async move {
            if let Err(error) = own.serve(&run, &found).await {
                run.tally.any_cohort().error(format_args!("dedicated server: {error}"));
            }
            lock(&own.hosted).remove(&found.id);
        });
    }

    async fn serve(&self, run: &Run, found: &v1::Match) -> Result<(), Error> {
        let (id, end) = (|| found.id.clone(), Instant::now() + run.scenario.match_length);
        let described =
            insist(run, || call(&self.backend, GetMatchRequest { match_id: id() })).await?;
        if !matches!(described.state, Some(State::Running(_))) {
            return Ok(());
        }
        // A real server has only its own match's credential.
        let server = self.backend.clone().presenting(move || described.credential.clone());
        while Instant::now() < end && !run.stop.is_cancelled() {
            let lease =
                match insist(run, || call(&server, RenewLeaseRequest { match_id: id() })).await {
                    // Another generator has a player in this match, and has reported it.
                    Err(gone) if gone.reason() == v1::Reason::NotFound => return Ok(()),
                    renewed => Duration::from_millis(renewed?.lease_ms),
                };
            run.stop.run_until_cancelled(sleep_until(end.min(Instant::now() + lease / 3))).await;
        }
        // A match that the end of the run cuts short must still free its players.
        let report = match Instant::now() >= end {
            true => {
                ReportResultRequest { match_id: id(), ranks: ranks_of(found), ..Default::default() }
            }
            false => ReportResultRequest {
                match_id: id(),
                ending: v1::Ending::Abandoned.into(),
                ..Default::default()
            },
        };
        let asked_at = Instant::now();
        insist(run, || call(&server, report.clone())).await?;
        run.tally.any_cohort().time(Measure::Result, asked_at.elapsed());
        Ok(())
    }
}

/// Makes a call again while the matchmaker is unavailable and the run lasts, as a real server must.
async fn insist<T, F: Future<Output = Result<T, Error>>>(
    run: &Run,
    call: impl Fn() -> F,
) -> Result<T, Error> {
    loop {
        match call().await {
            Err(error) if error.reason() == v1::Reason::Unavailable && !run.stop.is_cancelled() => {
                run.tally.any_cohort().error(format_args!("dedicated server: {error}"));
                sleep(SECOND).await;
            }
            outcome => return outcome,
        }
    }
}
