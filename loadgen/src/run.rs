use std::convert::Infallible;
use std::fmt::Display;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use muster_game::Registry;
use muster_process::{Failure, Work};
use tokio::time::{Instant, interval, interval_at, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::arrivals::Arrivals;
use crate::listeners::probe_gateways;
use crate::measure::{Measure, Recorder, Tally};
use crate::phone::Atlas;
use crate::player::{Accounts, Registrar, games};
use crate::report::RunInfo;
use crate::stand_in::StandIn;
use crate::{Progress, Report, Scenario};

pub(crate) const LEAVING_TIMEOUT: Duration = Duration::from_secs(20);
pub(crate) const SECOND: Duration = Duration::from_secs(1);
const LAG_INTERVAL: Duration = Duration::from_millis(20);

/// What the players of a run have in common.
pub(crate) struct Run {
    pub(crate) scenario: Scenario,
    pub(crate) started: Instant,
    pub(crate) accounts: Accounts,
    pub(crate) registrar: Option<Registrar>,
    pub(crate) stand_in: Option<Arc<StandIn>>,
    /// The run waits for these before it reports.
    pub(crate) tasks: TaskTracker,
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
    let (mut registrar, mut stand_in) = (None, None);
    if let Some(admin) = &scenario.admin {
        registrar = Some(Registrar(admin.admin(scenario.trust.clone()).await?));
    }
    if let Some(backend) = &scenario.backend {
        stand_in = Some(StandIn::new(backend.backend(scenario.trust.clone()).await?).into());
    }
    probe_gateways(&scenario).await?;
    let run = Arc::new(Run {
        tally: Tally::new(scenario.cohorts()),
        scenario,
        accounts: Accounts::new(),
        registrar,
        stand_in,
        tasks: TaskTracker::new(),
        atlas: Arc::default(),
        games: games(),
        stop: CancellationToken::new(),
        hopeless: OnceLock::new(),
        started: Instant::now(),
    });
    let (started_at, end) = (SystemTime::now(), run.started + run.scenario.duration);
    let mut arrivals = Arrivals::new(&run);
    let mut recorder = Recorder::default();
    let lag_sampler = AbortOnDropHandle::new(tokio::spawn(sample_lag(run.clone())));
    let was_interrupted = tokio::select! {
        biased;
        () = interrupt => true,
        () = run.stop.cancelled() => true,
        _ = async { tokio::join!(arrivals.bring(), record(&run, &mut recorder, on_progress)) } => false,
        () = sleep_until(end) => false,
    };
    let ended = Instant::now().min(end);
    drop(lag_sampler);
    run.stop.cancel();
    arrivals.abandon(ended);
    run.tasks.close();
    if timeout(LEAVING_TIMEOUT, run.tasks.wait()).await.is_err() {
        (0..run.tasks.len()).for_each(|_| run.tally.any_cohort().error("leave: no answer in time"));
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
