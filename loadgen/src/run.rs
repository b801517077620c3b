use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use muster_client::v1::Reason;
use muster_client::{Error, Gateway};
use muster_game::Registry;
use muster_input::Failure;
use tokio::time::{Instant, interval, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::player::Player;
use crate::tally::Tally;
use crate::witness::Witnesses;
use crate::{Report, Scenario, bots};

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const LEAVING_TIMEOUT: Duration = Duration::from_secs(20);
/// The timeline of a longer run keeps every second point, and so on.
const TIMELINE_POINTS: usize = 2000;

/// What the players are doing at one moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    pub elapsed: Duration,
    pub waiting: u64,
    pub admitted: u64,
    pub playing: u64,
    pub matches_finished: u64,
    pub errors: u64,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { elapsed, waiting, admitted, playing, matches_finished, errors } = self;
        write!(
            f,
            "{:>4} s  waiting {waiting:<5} admitted {admitted:<5} playing {playing:<5} \
             matches finished {matches_finished:<4} errors {errors}",
            elapsed.as_secs()
        )
    }
}

/// What the players of a run have in common.
pub(crate) struct Shared {
    pub(crate) scenario: Scenario,
    /// Keeps the accounts of two runs apart, whatever their seeds.
    pub(crate) run_id: String,
    pub(crate) games: Registry,
    pub(crate) tally: Tally,
    pub(crate) witnesses: Witnesses,
    pub(crate) stop: CancellationToken,
    hopeless: OnceLock<Error>,
}

impl Shared {
    /// Ends the run for a refusal that every player would get.
    pub(crate) fn give_up(&self, cause: &Error) {
        self.hopeless.get_or_init(|| cause.clone());
        self.stop.cancel();
    }
}

/// Runs a scenario to its end, or until `interrupt`, and lets the players leave properly.
/// `on_progress` is called every second.
pub async fn run(
    scenario: Scenario,
    interrupt: impl Future<Output = ()>,
    mut on_progress: impl FnMut(Progress),
) -> Result<Report, Failure> {
    probe(&scenario.gateway).await?;
    let shared = Arc::new(Shared {
        scenario,
        run_id: format!("{:032x}", rand::random::<u128>()),
        games: bots::games(),
        tally: Tally::default(),
        witnesses: Witnesses::default(),
        stop: CancellationToken::new(),
        hopeless: OnceLock::new(),
    });
    let (started, players, mut timeline) = (Instant::now(), TaskTracker::new(), Vec::new());
    let watch = async {
        let (mut seconds, mut stride) = (interval(Duration::from_secs(1)), 1);
        for second in 0_u64.. {
            seconds.tick().await;
            let progress = shared.tally.progress(started.elapsed());
            on_progress(progress);
            timeline.extend(second.is_multiple_of(stride).then_some(progress));
            if timeline.len() == TIMELINE_POINTS {
                (timeline, stride) = (timeline.iter().copied().step_by(2).collect(), 2 * stride);
            }
        }
    };
    tokio::select! {
        () = tokio::time::sleep(shared.scenario.duration) => {}
        () = interrupt => {}
        () = shared.stop.cancelled() => {}
        _ = async { tokio::join!(ramp_up(&shared, started, &players), watch) } => {}
    }
    shared.stop.cancel();
    players.close();
    if timeout(LEAVING_TIMEOUT, players.wait()).await.is_err() {
        (0..players.len()).for_each(|_| shared.tally.error("a player could not leave in time"));
    }
    match shared.hopeless.get() {
        Some(cause) => Err(Failure::usage(cause)),
        None => Ok(shared.tally.report(timeline)),
    }
}

async fn probe(url: &str) -> Result<(), Failure> {
    let unreachable =
        |cause: &dyn fmt::Display| Failure::work(format!("no gateway answers at {url}: {cause}"));
    match timeout(PROBE_TIMEOUT, Gateway::new(url).map_err(Failure::usage)?.probe()).await {
        Ok(Ok(())) => Ok(()),
        Ok(Err(error)) if error.reason() == Reason::Unavailable => Err(unreachable(&error)),
        Ok(Err(_)) => Err(unreachable(&"something else listens there")),
        Err(silence) => Err(unreachable(&silence)),
    }
}

async fn ramp_up(shared: &Arc<Shared>, started: Instant, players: &TaskTracker) {
    let Scenario { players: count, ramp, .. } = shared.scenario;
    for number in 0..count {
        let due = started + ramp.mul_f64(f64::from(number) / f64::from(count));
        sleep_until(due).await;
        players.spawn(Player::new(shared.clone(), number).live(due));
    }
}

/// Without a deadline, it sleeps for ever.
pub(crate) async fn sleep_until_some(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
