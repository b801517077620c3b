use std::convert::Infallible;
use std::fmt::Display;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use muster_client::v1::Reason;
use muster_client::{Error, Gateway, Transport, Trust};
use muster_config::Url;
use muster_game::Registry;
use muster_process::{Failure, Work};
use tokio::time::{Instant, interval, interval_at, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};
use tonic::transport::Channel;

use crate::arrivals::Arrivals;
use crate::measure::{Measure, Recorder, Tally};
use crate::phone::Atlas;
use crate::player::{Accounts, Registrar, games};
use crate::report::RunInfo;
use crate::{Progress, Report, Scenario};

pub(crate) const PROBE_TIMEOUT: Duration = Duration::from_secs(4);
pub(crate) const LEAVING_TIMEOUT: Duration = Duration::from_secs(20);
pub(crate) const SECOND: Duration = Duration::from_secs(1);
const LAG_INTERVAL: Duration = Duration::from_millis(20);

/// What the players of a run have in common.
pub(crate) struct Run {
    pub(crate) scenario: Scenario,
    pub(crate) started: Instant,
    pub(crate) accounts: Accounts,
    pub(crate) registrar: Option<Registrar>,
    pub(crate) atlas: Arc<Atlas>,
    pub(crate) games: Registry,
    pub(crate) tally: Tally,
    pub(crate) stop: CancellationToken,
    hopeless: OnceLock<String>,
}

impl Run {
    /// Ends the run for a refusal that every player would get.
    pub(crate) fn give_up(&self, cause: impl Display) {
        self.hopeless.get_or_init(|| cause.to_string());
        self.stop.cancel();
    }
}

/// Runs a scenario to its end, or until `interrupt`, and lets the players leave properly.
/// `on_progress` is called every second.
pub fn run<'a>(
    scenario: Scenario,
    interrupt: Pin<&'a mut dyn Future<Output = ()>>,
    on_progress: &'a mut dyn FnMut(Progress),
) -> Work<'a, Report> {
    Box::pin(play(scenario, interrupt, on_progress))
}

async fn play(
    scenario: Scenario,
    interrupt: impl Future<Output = ()>,
    on_progress: impl FnMut(Progress),
) -> Result<Report, Failure> {
    probe(&scenario).await?;
    let registrar = match &scenario.admin {
        Some(admin) => Some(Registrar::connect(admin, scenario.trust.clone()).await?),
        None => None,
    };
    let run = Arc::new(Run {
        tally: Tally::new(scenario.cohorts()),
        scenario,
        accounts: Accounts::new(),
        registrar,
        atlas: Arc::default(),
        games: games(),
        stop: CancellationToken::new(),
        hopeless: OnceLock::new(),
        started: Instant::now(),
    });
    let (started_at, end) = (SystemTime::now(), run.started + run.scenario.duration);
    let mut arrivals = Arrivals::new(&run);
    let mut recorder = Recorder::default();
    let players = TaskTracker::new();
    let lag_sampler = AbortOnDropHandle::new(tokio::spawn(sample_lag(run.clone())));
    let was_interrupted = tokio::select! {
        biased;
        () = interrupt => true,
        () = run.stop.cancelled() => true,
        _ = async { tokio::join!(arrivals.bring(&players), record(&run, &mut recorder, on_progress)) } => false,
        () = sleep_until(end) => false,
    };
    let ended = Instant::now().min(end);
    drop(lag_sampler);
    run.stop.cancel();
    arrivals.abandon(ended);
    players.close();
    if timeout(LEAVING_TIMEOUT, players.wait()).await.is_err() {
        (0..players.len()).for_each(|_| run.tally.any_cohort().error("leave: no answer in time"));
    }
    if let Some(cause) = run.hopeless.get() {
        return Err(Failure::usage(cause));
    }
    recorder.collect(&run.tally);
    let info = RunInfo {
        id: run.accounts.run_id.clone(),
        scenario: run.scenario.name.clone(),
        gateways: run.scenario.gateways.clone(),
        seed: run.scenario.seed,
        started_at,
        seconds: (ended - run.started).as_secs_f64(),
        interrupted: was_interrupted,
        meant_to_play: !run.scenario.idle,
        limits: Vec::new(),
    };
    Ok(Report::of_run(info, recorder, run.tally.matches.log()))
}

/// Tries each gateway, and each source address, so that a wrong one is found before the run.
async fn probe(scenario: &Scenario) -> Result<(), Failure> {
    let attempts = scenario.gateways.len().max(scenario.source_addresses.len());
    for (turn, url) in (0..).zip(scenario.gateways.iter().cycle().take(attempts)) {
        let transport = scenario.route(Transport::default(), turn);
        let gateway = Gateway::among([url], transport).map_err(Failure::usage)?;
        let cause = match timeout(PROBE_TIMEOUT, gateway.probe()).await {
            Ok(Ok(())) => continue,
            Ok(Err(error)) => explain(&error),
            Err(_) => format!("nothing came back in {} s", PROBE_TIMEOUT.as_secs()),
        };
        let from = scenario
            .source_address(turn)
            .map(|address| format!(" from {address}"))
            .unwrap_or_default();
        return Err(Failure::work(format!("no gateway answers at {url}{from}: {cause}")));
    }
    Ok(())
}

/// Returns a channel to an admin or a backend listener.
pub(crate) fn channel(url: &Url, trust: Option<Trust>) -> Result<Channel, Failure> {
    let transport = trust.into_iter().fold(Transport::default(), Transport::trusting);
    transport.grpc(&url.0.to_string()).map_err(Failure::usage)
}

/// Says why the first call to a listener failed.
pub(crate) fn explain(error: &Error) -> String {
    match error.to_string() {
        _ if error.reason() == Reason::Unspecified => "something else listens there".into(),
        cause if cause.contains("UnknownIssuer") => {
            format!("{cause}; name its authority with --ca-file")
        }
        cause => cause,
    }
}

async fn record(
    run: &Run,
    recorder: &mut Recorder,
    mut on_progress: impl FnMut(Progress),
) -> Infallible {
    let mut seconds = interval_at(run.started + SECOND, SECOND);
    loop {
        let due = seconds.tick().await;
        on_progress(recorder.tick(&run.tally, due - run.started));
    }
}

/// Runs among the players' tasks to measure how late they are, even when none has anything to send.
async fn sample_lag(run: Arc<Run>) {
    let mut ticks = interval(LAG_INTERVAL);
    loop {
        let due = ticks.tick().await;
        run.tally.any_cohort().time(Measure::Lag, due.elapsed());
    }
}
