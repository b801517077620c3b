//! Measures what logins, results, leaderboards, the console and pruning cost on a store of some size.
//!
//!     cargo run --release -p muster --example scale -- 1000000 --data-dir EMPTY_FOLDER
//!
//! It fills the store with that many test accounts and their results, as far as no earlier run has. Then it
//! calls the release build of `muster up` as a client, a backend and an operator would. The flags after the
//! number, such as `--set store.url=…`, are passed on.

mod cluster;
mod console;
mod leaderboard;
mod logins;
mod population;
mod store;

use std::time::{Duration, Instant};

use clap::Parser;
use muster_config::Flags;
use muster_store::Database;

use crate::cluster::Cluster;
use crate::population::Draw;

const PLAYERS_PER_RESULT: u64 = 20;
const SAMPLES: usize = 1000;

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Parser)]
struct Args {
    #[arg(value_parser = clap::value_parser!(u64).range(10_000..))]
    players: u64,
    #[command(flatten)]
    flags: Flags,
}

async fn timed(work: impl Future<Output = Outcome<()>>) -> Outcome<Duration> {
    let start = Instant::now();
    work.await.map(|()| start.elapsed())
}

async fn measure(
    name: &str,
    samples: usize,
    mut sample: impl AsyncFnMut() -> Outcome<Duration>,
) -> Outcome<()> {
    let mut times = Vec::new();
    for _ in 0..samples {
        times.push(sample().await?);
    }
    times.sort();
    println!("{name}: median {:.2?}, p99 {:.2?}", times[samples / 2], times[samples * 99 / 100]);
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let Args { players, flags } = Args::parse();
    let config = flags.load([]).map_err(|failure| failure.to_string())?;
    let database = Database::open(&config).await.map_err(|failure| failure.to_string())?;
    store::add_players(&database, players).await?;
    let results = store::count_results(&database).await?;

    let cluster = Cluster::start(&config, &Vec::from_iter(std::env::args().skip(2))).await?;
    let draw = &mut Draw::new(players);
    cluster.add_results((players / PLAYERS_PER_RESULT).saturating_sub(results), draw).await?;
    logins::measure_all(&cluster, draw).await?;
    leaderboard::measure_all(&cluster, draw).await?;
    console::measure_all(&cluster, draw).await?;
    cluster.stop().await?;
    store::measure_pruning(&database).await
}
