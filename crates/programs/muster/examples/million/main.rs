//! Measures leaderboards and the console on a store of a million players.
//!
//!     cargo run --release -p muster --example million -- --data-dir EMPTY_FOLDER
//!
//! It fills the store with test accounts, as far as no earlier run has, and then calls the release build of `muster up` as a
//! client, a backend and an operator would. Its flags, such as `--set store.url=…`, are passed on.

mod console;
mod leaderboard;

use std::process::Stdio;
use std::time::{Duration, Instant};

use clap::Parser;
use muster_client::{Credentials, Gateway};
use muster_config::{Config, Flags};
use muster_grpc::Client;
use muster_messages::backend::v1::ticket::Stage;
use muster_messages::backend::v1::{self as pb, player_ref};
use muster_model::Address;
use muster_rating::{Points, PoolRating, Season, Standing};
use muster_records::{Account, Candidate, Change, DisplayName, Identity, LeaseClaim};
use muster_secrets::Secret;
use muster_store::Database;
use muster_types::{Incarnation, PlayerId, PoolName};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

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

/// Makes a name such as `Torvenka42`. Many players share each of its short parts.
fn display_name(number: u64) -> String {
    const PARTS: [&str; 24] = [
        "tor", "ven", "ka", "dark", "wolf", "mi", "ra", "zed", "lu", "nox", "fire", "el", "sha",
        "do", "king", "ix", "sto", "rm", "ace", "yu", "bel", "gri", "pro", "an",
    ];
    let mut rng = ChaCha8Rng::seed_from_u64(number);
    let name = String::from_iter((0..3).map(|_| PARTS[rng.random_range(0..PARTS.len())]));
    format!("{}{}{}", name[..1].to_uppercase(), &name[1..], rng.random_range(0..100))
}

fn named(number: u64) -> pb::PlayerRef {
    pb::PlayerRef { id: Some(player_ref::Id::StudioId(number.to_string())) }
}

fn some_players(count: usize, rng: &mut ChaCha8Rng) -> Vec<u64> {
    rand::seq::index::sample(rng, PLAYERS as usize, count)
        .iter()
        .map(|index| index as u64)
        .collect()
}

async fn fill(database: &Database, rng: &mut ChaCha8Rng) -> Outcome<()> {
    // The lease ends at once, so that the matchmaker need not wait for it.
    let claim = LeaseClaim {
        holder: Incarnation(1),
        address: Address::new("benchmark"),
        epoch: None,
        duration: Duration::ZERO,
    };
    let epoch = database.transact(move |store| store.hold_lease(&claim)).await?;
    let candidate = |&number: &u64| Candidate {
        identity: Identity::studio(&number.to_string()),
        account: Account { player: player(number), password_hash: None },
        is_test: true,
    };
    let mut rated = |&number: &u64| {
        let points = Points((0..3).map(|_| rng.random_range(0..1000)).sum());
        let mut rating = PoolRating::default();
        rating.progress.standing =
            Some(Standing { points, is_placed: true, ..Standing::at_start_of(Season::FIRST) });
        (player(number), PoolName::from_static("default"), rating)
    };
    for numbers in Vec::from_iter(0..PLAYERS).chunks(20_000) {
        let first = player(numbers[0]);
        let known = database.transact(move |store| store.player(first)).await?;
        if known.is_some_and(|record| !record.ratings.is_empty()) {
            continue;
        }
        let epoch = epoch.ok_or("a matchmaker is using the store")?;
        let candidates = Vec::from_iter(numbers.iter().map(candidate));
        database.transact(move |store| store.create_accounts(&candidates)).await?;
        let names = Vec::from_iter(numbers.iter().map(|&number| {
            (player(number), DisplayName { text: Some(display_name(number)), is_fixed: false })
        }));
        for names in names.chunks(1000).map(Vec::from) {
            let name_all = move |store: &mut dyn muster_records::Store| {
                names.iter().try_for_each(|(player, name)| store.set_display_name(*player, name))
            };
            database.transact(name_all).await?;
        }
        let changes = [Change::SetRatings(numbers.iter().map(&mut rated).collect())];
        database.transact(move |store| store.commit(epoch, &changes)).await?;
    }
    Ok(())
}

struct Cluster {
    _process: Child,
    client: muster_client::Account,
    backend: Client,
    admin: Client,
}

impl Cluster {
    async fn start(config: &Config) -> Outcome<Self> {
        let mut process = Command::new(std::env::current_exe()?.with_file_name("../muster"))
            .args(["up", "--port", "0", "--set", "limits.calls_per_second=100000"])
            .args(std::env::args_os().skip(1))
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let mut ready = String::new();
        BufReader::new(process.stdout.as_mut().ok_or("no output")?).read_line(&mut ready).await?;
        let gateway = ready.split(['=', ' ']).nth(2).ok_or("`muster up` did not start")?;
        let guest = Credentials::guest("the device of the benchmark");
        let client = Gateway::new(gateway)?.login(guest).await?;

        let connect = |listener: &str| -> Outcome<Client> {
            let url = std::fs::read_to_string(config.data_dir.join(format!("{listener}.url")))?;
            let token = Secret::read(&config.data_dir.join(format!("{listener}.token")))?;
            let channel = muster_net::connect(&Address::new(url.trim()))?;
            Ok(Client::new(channel).presenting(token.presenter()))
        };
        Ok(Self {
            _process: process,
            client,
            backend: connect("backend")?,
            admin: connect("admin")?,
        })
    }

    /// Makes a rated match of two, and gives its id with the time that its result took to be stored.
    async fn play(&self, rng: &mut ChaCha8Rng) -> Outcome<(String, Duration)> {
        let (players, name) = (some_players(2, rng), rng.random::<u64>());
        let team = |number| pb::GivenTeam {
            studio_ticket_id: format!("{name}-{number}"),
            players: vec![pb::Entrant { player: Some(named(number)), ..Default::default() }],
            bots: 0,
        };
        let request = pb::CreateMatchRequest {
            mode: "dedicated-1v1".into(),
            teams: players.into_iter().map(team).collect(),
            rated: true,
            ..Default::default()
        };
        let created = self.backend.call(request).await?.tickets.pop();
        let Some(Stage::Assigned(pb::Match { id: match_id, .. })) =
            created.and_then(|ticket| ticket.stage)
        else {
            return Err("the match was not made".into());
        };
        let report = pb::ReportResultRequest {
            match_id: match_id.clone(),
            ranks: vec![1, 2],
            ..Default::default()
        };
        Ok((match_id, timed(async { Ok(self.backend.call(report).await.map(drop)?) }).await?))
    }
}

async fn timed(work: impl Future<Output = Outcome<()>>) -> Outcome<Duration> {
    let start = Instant::now();
    work.await.map(|()| start.elapsed())
}

async fn measure(name: &str, mut sample: impl AsyncFnMut() -> Outcome<Duration>) -> Outcome<()> {
    let mut times = Vec::new();
    for _ in 0..SAMPLES {
        times.push(sample().await?);
    }
    times.sort();
    println!("{name}: median {:.2?}, p99 {:.2?}", times[SAMPLES / 2], times[SAMPLES * 99 / 100]);
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let config = Args::parse().flags.load([]).map_err(|failure| failure.to_string())?;
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    fill(&Database::open(&config).await.map_err(|failure| failure.to_string())?, &mut rng).await?;
    let cluster = Cluster::start(&config).await?;
    leaderboard::measure_all(&cluster, &mut rng).await?;
    console::measure_all(&cluster, &mut rng).await
}
