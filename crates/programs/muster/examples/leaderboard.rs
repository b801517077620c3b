//! Measures a leaderboard of a million players, and whether its readers slow the results.
//!
//!     cargo run --release -p muster --example leaderboard -- --data-dir EMPTY_FOLDER
//!
//! It fills the store with test accounts, unless an earlier run has, and then calls the release build of `muster up` as a
//! client and a backend would. Its flags, such as `--set store.url=…`, are passed on.

use std::process::Stdio;
use std::time::{Duration, Instant};

use clap::Parser;
use muster_client::{Credentials, Gateway, v1};
use muster_config::{Config, Flags};
use muster_grpc::Client;
use muster_messages::backend::v1::ticket::Stage;
use muster_messages::backend::v1::{self as pb, player_ref};
use muster_model::Address;
use muster_rating::{Points, PoolRating, Season, Standing};
use muster_records::{Account, Candidate, Change, Identity, LeaseClaim};
use muster_secrets::Secret;
use muster_store::Database;
use muster_types::{Epoch, Incarnation, PlayerId, PoolName};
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

fn named(number: u64) -> pb::PlayerRef {
    pb::PlayerRef { id: Some(player_ref::Id::StudioId(number.to_string())) }
}

fn some_players(count: usize, rng: &mut ChaCha8Rng) -> Vec<u64> {
    rand::seq::index::sample(rng, PLAYERS as usize, count).iter().map(|it| it as u64).collect()
}

async fn fill(database: &Database, rng: &mut ChaCha8Rng) -> Outcome<()> {
    if database.transact(|store| store.player(player(PLAYERS - 1))).await?.is_some() {
        return Ok(());
    }
    // The lease ends at once, so that the matchmaker need not wait for it.
    let claim = LeaseClaim {
        holder: Incarnation(1),
        address: Address::new("benchmark"),
        epoch: None,
        duration: Duration::ZERO,
    };
    database.transact(move |store| store.hold_lease(&claim)).await?;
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
        let candidates = Vec::from_iter(numbers.iter().map(candidate));
        database.transact(move |store| store.create_accounts(&candidates)).await?;
        let changes = [Change::SetRatings(numbers.iter().map(&mut rated).collect())];
        database.transact(move |store| store.commit(Epoch(1), &changes)).await?;
    }
    Ok(())
}

struct Cluster {
    _process: Child,
    client: muster_client::Account,
    backend: Client,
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

        let url = std::fs::read_to_string(config.data_dir.join("backend.url"))?;
        let token = Secret::read(&config.data_dir.join("backend.token"))?;
        let channel = muster_net::connect(&Address::new(url.trim()))?;
        let backend = Client::new(channel).presenting(token.presenter());
        Ok(Self { _process: process, client, backend })
    }

    async fn read_as_client(&self, around: Option<u64>, among: Vec<u64>) -> Outcome<()> {
        let id = |number| player(number).to_string();
        let request = v1::GetLeaderboardRequest {
            around_player_id: around.map(id).unwrap_or_default(),
            among_player_ids: among.into_iter().map(id).collect(),
            ..Default::default()
        };
        check(&self.client.leaderboard(request).await?)
    }

    async fn read_as_backend(&self, around: Option<u64>, among: Vec<u64>) -> Outcome<()> {
        let request = pb::GetLeaderboardRequest {
            around: around.map(named),
            among: among.into_iter().map(named).collect(),
            ..Default::default()
        };
        check(&self.backend.call(request).await?.leaderboard.unwrap_or_default())
    }

    /// Makes a rated match of two, and gives the time that its result took to be stored.
    async fn play(&self, rng: &mut ChaCha8Rng) -> Outcome<Duration> {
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
        let Some(Stage::Assigned(pb::Match { id: match_id, .. })) = created.and_then(|it| it.stage)
        else {
            return Err("the match was not made".into());
        };
        let report = pb::ReportResultRequest { match_id, ranks: vec![1, 2], ..Default::default() };
        timed(async { Ok(self.backend.call(report).await.map(drop)?) }).await
    }
}

fn check(page: &v1::Leaderboard) -> Outcome<()> {
    let is_whole = page.players == PLAYERS && !page.entries.is_empty();
    is_whole.then_some(()).ok_or("the page is wrong".into())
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
    for (name, around, among) in [
        ("the top", 0, 0),
        ("around a player", 1, 0),
        ("one player", 0, 1),
        ("100 friends", 0, 100),
        ("the most friends", 0, muster_records::leaderboard::MAX_AMONG),
    ] {
        let mut pick = || (some_players(around, &mut rng).pop(), some_players(among, &mut rng));
        measure(&format!("{name}, for a client"), async || {
            let (around, among) = pick();
            timed(cluster.read_as_client(around, among)).await
        })
        .await?;
        measure(&format!("{name}, for the backend"), async || {
            let (around, among) = pick();
            timed(cluster.read_as_backend(around, among)).await
        })
        .await?;
    }
    let mut play = async || cluster.play(&mut rng).await;
    measure("a result", &mut play).await?;
    let browse = async {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        let mut turns = tokio::time::interval(Duration::from_millis(5));
        loop {
            turns.tick().await;
            cluster.read_as_client(some_players(1, &mut rng).pop(), Vec::new()).await?;
        }
    };
    tokio::select! {
        outcome = browse => outcome,
        outcome = measure("a result, beside 200 pages a second", play) => outcome,
    }
}
