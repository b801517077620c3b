//! Measures a leaderboard of a million players, and whether its readers slow the storing of ratings.
//!
//!     cargo run --release -p muster-store --example leaderboard -- --data-dir EMPTY_FOLDER
//!
//! It takes the servers' flags, such as `--set store.url=…`, and fills that store with test accounts.

use std::time::{Duration, Instant};

use clap::Parser;
use muster_config::Flags;
use muster_model::Address;
use muster_rating::{Points, PoolRating, Season, Standing};
use muster_records::leaderboard::Query;
use muster_records::{Account, Candidate, Change, Identity, LeaseClaim};
use muster_store::Database;
use muster_types::{Epoch, Incarnation, PlayerId, PoolName};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const PLAYERS: u64 = 1_000_000;
const SAMPLES: usize = 1000;

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Parser)]
struct Args {
    #[command(flatten)]
    flags: Flags,
}

/// Real ids are random, which scatters them over the indexes.
fn player(number: u64) -> PlayerId {
    PlayerId((number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

async fn rate(database: &Database, numbers: Vec<u64>, rng: &mut ChaCha8Rng) -> Outcome<()> {
    let rated = |number| {
        let (mut rating, points) =
            (PoolRating::default(), Points((0..3).map(|_| rng.random_range(0..1000)).sum()));
        rating.progress.standing =
            Some(Standing { points, is_placed: true, ..Standing::at_start_of(Season::FIRST) });
        (player(number), PoolName::from_static("default"), rating)
    };
    let changes = [Change::SetRatings(numbers.into_iter().map(rated).collect())];
    Ok(database.transact(move |store| store.commit(Epoch(1), &changes)).await?)
}

async fn fill(database: &Database, rng: &mut ChaCha8Rng) -> Outcome<()> {
    let claim = LeaseClaim {
        holder: Incarnation(1),
        address: Address::new("benchmark"),
        epoch: None,
        duration: Duration::from_mins(10),
    };
    database.transact(move |store| store.hold_lease(&claim)).await?;
    for numbers in Vec::from_iter(0..PLAYERS).chunks(20_000) {
        let candidate = |&number: &u64| Candidate {
            identity: Identity::studio(&number.to_string()),
            account: Account { player: player(number), password_hash: None },
            is_test: true,
        };
        let candidates = Vec::from_iter(numbers.iter().map(candidate));
        database.transact(move |store| store.create_accounts(&candidates)).await?;
        rate(database, numbers.into(), rng).await?;
    }
    Ok(())
}

async fn read(reader: &Database, around: bool, among: usize, rng: &mut ChaCha8Rng) -> Outcome<()> {
    let (mut query, mut anyone) =
        (Query::new("", 0, 0, "")?, || player(rng.random_range(0..PLAYERS)));
    query.around = around.then(&mut anyone);
    query.among = (among > 0).then(|| (0..among).map(|_| anyone()).collect());
    let page = reader.leaderboard(query, Default::default()).await?.leaderboard;
    (page.players == PLAYERS && !page.entries.is_empty())
        .then_some(())
        .ok_or("the page is wrong".into())
}

async fn measure(name: &str, mut work: impl AsyncFnMut() -> Outcome<()>) -> Outcome<()> {
    let mut times = Vec::new();
    for _ in 0..SAMPLES {
        let start = Instant::now();
        work().await?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("{name}: median {:.2?}, p99 {:.2?}", times[SAMPLES / 2], times[SAMPLES * 99 / 100]);
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let config = Args::parse().flags.load([]).map_err(|failure| failure.to_string())?;
    let database = Database::open(&config).await.map_err(|failure| failure.to_string())?;
    let reader = database.reader(&config).await.map_err(|failure| failure.to_string())?;
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    fill(&database, &mut rng).await?;
    for (name, around, among) in [
        ("the top", false, 0),
        ("around a player", true, 0),
        ("one player", false, 1),
        ("100 friends", false, 100),
    ] {
        measure(name, async || read(&reader, around, among, &mut rng).await).await?;
    }
    let mut store_a_match = async || {
        rate(&database, (0..10).map(|_| rng.random_range(0..PLAYERS)).collect(), &mut rng).await
    };
    measure("ten ratings", &mut store_a_match).await?;
    let browse = async {
        let (mut rng, mut turns) =
            (ChaCha8Rng::seed_from_u64(2), tokio::time::interval(Duration::from_millis(5)));
        loop {
            turns.tick().await;
            read(&reader, true, 0, &mut rng).await?;
        }
    };
    tokio::select! {
        outcome = browse => outcome,
        outcome = measure("ten ratings, beside 200 pages a second", store_a_match) => outcome,
    }
}
