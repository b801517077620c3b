//! Plays a studio's backend: creates tickets on a schedule, and times them to their matches.

mod batch;
mod report;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use humantime::parse_duration;
use muster_config::Url;
use muster_grpc::Client;
use muster_process::Failure;
use muster_types::ModeName;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tokio::time::{Instant, interval_at, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::batch::Batch;
pub use self::report::TicketReport;
use crate::listeners::Guarded;
use crate::lock;
use crate::player::Accounts;
use crate::run::{LEAVING_TIMEOUT, SECOND};
use crate::scenario::read_trust;

/// With this many batches unanswered, the next is left out, and the report says so.
const MAX_BATCHES: usize = 50_000;
/// The last tickets get this long to find their matches.
const GRACE: Duration = Duration::from_secs(3);

/// A load for the backend API.
#[derive(clap::Args)]
pub struct TicketLoad {
    /// The leading matchmaker's backend listener
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:7404")]
    backend: Url,
    /// The backend token
    #[arg(long, value_name = "FILE", default_value = "muster-data/backend.token")]
    backend_token_file: PathBuf,
    /// Certificates in PEM to trust, beside the system's
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Tickets a second, each for one player
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    rate: u32,
    /// For how long tickets are created
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    duration: Duration,
    /// Tickets in each call
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=1000))]
    batch: u32,
    /// A mode that runs on dedicated servers
    #[arg(long, value_name = "NAME", default_value = "dedicated-1v1")]
    mode: ModeName,
    /// Reports each match's result at once, and uses its players again
    #[arg(long)]
    report_results: bool,
    /// Seeds the ratings
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

/// What the batches of a run have in common.
struct Backend {
    load: TicketLoad,
    run_id: String,
    client: Client,
    /// These are the studio ids of players whose match has ended.
    free_players: Mutex<Vec<String>>,
    report: Mutex<TicketReport>,
    stop: CancellationToken,
}

impl TicketLoad {
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// Runs to the end, or until `interrupt`, and cancels the tickets that are left.
    /// `on_progress` is called every second.
    pub async fn run(
        self,
        interrupt: impl Future<Output = ()>,
        mut on_progress: impl FnMut(Duration, &str),
    ) -> Result<TicketReport, Failure> {
        if self.duration.is_zero() {
            return Err(Failure::usage("--duration: must be more than zero"));
        }
        let trust = self.ca_file.as_deref().map(read_trust).transpose()?;
        let listener =
            Guarded { url: self.backend.clone(), token_file: self.backend_token_file.clone() };
        let client = listener.backend(trust).await?;
        let report = TicketReport::new(self.report_results);
        let backend = Arc::new(Backend {
            load: self,
            run_id: Accounts::new().run_id,
            client,
            free_players: Mutex::default(),
            report: Mutex::new(report),
            stop: CancellationToken::new(),
        });
        let (started, batches) = (Instant::now(), TaskTracker::new());
        let watch = async {
            let mut seconds = interval_at(started + SECOND, SECOND);
            loop {
                let elapsed = seconds.tick().await - started;
                let progress = lock(&backend.report).close_second();
                on_progress(elapsed, &progress);
            }
        };
        tokio::select! {
            () = interrupt => {}
            () = backend.schedule(started, &batches) => {}
            () = watch => {}
        }
        lock(&backend.report).close_schedule(started.elapsed().as_secs_f64());
        batches.close();
        _ = timeout(GRACE, batches.wait()).await;
        backend.stop.cancel();
        _ = timeout(LEAVING_TIMEOUT, batches.wait()).await;
        Ok(lock(&backend.report).clone().finished())
    }
}

impl Backend {
    async fn schedule(self: &Arc<Self>, started: Instant, batches: &TaskTracker) {
        let TicketLoad { rate, duration, batch, seed, .. } = self.load;
        let total = (f64::from(rate) * duration.as_secs_f64()).ceil() as u64;
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        for first in (0..total).step_by(batch as usize) {
            let due = started + Duration::from_secs(first) / rate;
            sleep_until(due).await;
            let numbers = first..total.min(first + u64::from(batch));
            let tickets = numbers.end - numbers.start;
            lock(&self.report).scheduled += tickets;
            if batches.len() < MAX_BATCHES {
                batches.spawn(Batch::new(self.clone(), numbers, due, &mut rng).run());
            } else {
                lock(&self.report).refuse("not sent: too many calls are unanswered", tickets);
            }
        }
        sleep(duration.saturating_sub(started.elapsed())).await;
    }
}
