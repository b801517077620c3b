//! `muster up`: the three servers' own libraries in one process, over real gRPC on loopback.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::time::Duration;

use loadgen::{Overrides, Progress, Scenario};
use muster_admission::Assignment;
use muster_cluster::store::Store;
use muster_input::Failure;
use muster_region_gateway::Urls;
use muster_runtime::config::{Config, Flags, Override, Url, positive_duration};
use muster_runtime::{Secret, Tasks, block_on_threads, serve_metrics, stop_signal};
use muster_store::Database;
use muster_types::{ModeName, Rating, ServerName};

use crate::admin::Admin;
use crate::output::print;

const FREE_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
const DEFAULT_SERVERS: u16 = 3;
/// Bands that the operator did not configure divide this range around the initial rating.
const BAND_RANGE: f64 = 900.0;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    flags: Flags,
    /// The gateway's port; 0 takes a free one [default: 7400]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// How many game servers [default: those in gateway.servers, or 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    servers: Option<u16>,
    /// Of each game server [default: 1000]
    #[arg(long, value_name = "SHARES")]
    capacity: Option<String>,
    /// The rule that picks a player's server
    #[arg(long, value_name = "NAME")]
    assignment: Option<Assignment>,
    /// The rule that serves each queue
    #[arg(long, value_name = "NAME")]
    discipline: Option<String>,
    /// The time limit of a match, in every mode
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    match_length: Option<Duration>,
    /// Simulated players, who queue, play arena-5v5, leave and come back
    #[arg(long, value_name = "N", default_value_t = 0)]
    bots: u32,
}

impl Args {
    fn config(&self) -> Result<(Config, Vec<ServerName>), Failure> {
        let flags = [
            Override::flag("--capacity", "game_server.capacity", self.capacity.as_ref()),
            Override::flag(
                "--discipline",
                "game_server.queue.discipline",
                self.discipline.as_ref(),
            ),
        ];
        let Config { gateway, initial_rating, .. } = self.flags.load(flags.clone())?;
        let listed = gateway.servers;
        let names: Vec<_> = match (self.servers, listed.len()) {
            (count, 0) => (1..=count.unwrap_or(DEFAULT_SERVERS))
                .flat_map(|n| format!("game-{n}").parse())
                .collect(),
            (Some(count), listed) if usize::from(count) != listed => {
                return Err(Failure::usage(format!("--servers: gateway.servers lists {listed}")));
            }
            _ => listed.iter().map(|server| server.name.clone()).collect(),
        };
        let rules = [
            Override::flag(
                "--servers",
                "gateway.servers",
                listed.is_empty().then(|| even_bands(&names, initial_rating)),
            ),
            Override::flag("--assignment", "gateway.assignment", self.assignment),
        ];
        let mut config = self.flags.load(flags.into_iter().chain(rules))?;
        config.set_match_length(self.match_length);
        if let Some(port) = self.port {
            config.gateway.listen.set_port(port);
            if config.gateway.admin_listen == Config::default().gateway.admin_listen || port == 0 {
                config.gateway.admin_listen.set_port(0);
            }
        }
        if self.port == Some(0) {
            let listeners = [&mut config.matchmaker.backend_listen, &mut config.metrics_listen];
            listeners.into_iter().flatten().for_each(|address| address.set_port(0));
        }
        if self.port.is_none() {
            config.matchmaker.backend_listen = Some(config.backend_listen());
        }
        let Config { gateway, game_server, matchmaker, .. } = &mut config;
        (gateway.cluster_listen, matchmaker.cluster_listen) = (FREE_PORT, FREE_PORT);
        (game_server.listen, game_server.cluster_listen) = (FREE_PORT, FREE_PORT);
        (game_server.public_url, game_server.internal_url) = (None, None);
        (game_server.cluster_url, matchmaker.cluster_url) = (None, None);
        Ok((config, names))
    }
}

/// The servers in order, with bands of one width whose outer ends are open, as a TOML list.
fn even_bands(names: &[ServerName], middle: Rating) -> String {
    let edge = |key: &str, index: usize| {
        let rating = middle.points() + BAND_RANGE * (index as f64 / names.len() as f64 - 0.5);
        if (1..names.len()).contains(&index) {
            format!(", {key} = {rating:.0}")
        } else {
            String::new()
        }
    };
    let entry = |(index, name)| {
        format!("{{name = '{name}'{}{}}}", edge("rating_min", index), edge("rating_max", index + 1))
    };
    format!("[{}]", names.iter().enumerate().map(entry).collect::<Vec<_>>().join(", "))
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let (config, names) = args.config()?;
    block_on_threads(config.threads(), serve(config, names, args.bots))
}

async fn serve(config: Config, names: Vec<ServerName>, bots: u32) -> Result<(), Failure> {
    config.log.install();
    let (mut stop, mut tasks) = (pin!(stop_signal()?), Tasks::default());
    let _lock = tokio::select! {
        lock = claim_data_dir(&config) => lock?,
        () = &mut stop => return Ok(()),
    };
    let start = async |tasks: &mut Tasks| start(config.clone(), names, tasks).await;
    let urls = tokio::select! {
        urls = serve_metrics(&config, &mut tasks, start) => urls?,
        () = &mut stop => return Ok(()),
    };
    print(format_args!("ready gateway={} admin={}\n", urls.players, urls.admin))?;
    let until_stopped = async {
        if bots > 0 {
            return run_bots(bots, &config, &urls, stop).await;
        }
        stop.await;
        Ok(())
    };
    tasks.run_until(until_stopped).await
}

/// Only one `muster up` can hold a folder, so whatever its store lists as running is from before.
/// Its flags count for more than what was applied to an earlier run.
async fn claim_data_dir(config: &Config) -> Result<File, Failure> {
    let database = Database::open(config).await?;
    let folder = config.data_dir.display();
    let failed = |error| Failure::because(format!("cannot lock {folder}"), &error);
    std::fs::create_dir_all(&config.data_dir).map_err(failed)?;
    let lock = File::create(config.data_dir.join("up.lock")).map_err(failed)?;
    lock.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => {
            Failure::work(format!("another `muster up` is running in {folder}"))
        }
        TryLockError::Error(error) => failed(error),
    })?;
    let start_afresh = |store: &mut dyn Store| {
        store.forget_processes().and_then(|()| muster_region_gateway::forget_overrides(store))
    };
    database.transact(start_afresh).await.map_err(Failure::work)?;
    Ok(lock)
}

async fn start(
    mut config: Config,
    names: Vec<ServerName>,
    tasks: &mut Tasks,
) -> Result<Urls, Failure> {
    let urls = muster_region_gateway::start(&config, tasks).await?;
    muster_matchmaker::start(&config, tasks).await?;
    // The game servers come last, so that their first report already tells them who leads.
    let admin = Admin::new(urls.admin.clone(), Secret::read(&config.admin_token_file())?)?;
    while admin.status().await?.matchmaker.is_none() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    config.game_server.gateways = vec![Url(urls.cluster.clone())];
    for name in names {
        config.game_server.name = name;
        muster_game_server::start(&config, muster_game_server::built_in_games(), tasks)
            .await?
            .wait()
            .await;
    }
    Ok(urls)
}

async fn run_bots(
    players: u32,
    config: &Config,
    urls: &Urls,
    stop: impl Future<Output = ()>,
) -> Result<(), Failure> {
    let mode = config.modes.get(&ModeName::from_static(Scenario::DEFAULT_MODE));
    let bots = Overrides {
        gateway: vec![urls.players.to_string()],
        players: Some(players),
        duration: Some(Duration::MAX),
        stay: mode.map(|mode| mode.match_length.max(Duration::from_secs(5))),
        come_back: true,
        ..Overrides::default()
    };
    let show = |progress: Progress| {
        if progress.elapsed.as_secs().is_multiple_of(2) {
            _ = writeln!(io::stderr(), "bots {:>4} s  {progress}", progress.elapsed.as_secs());
        }
    };
    loadgen::run(Scenario::new(None, bots)?, stop, show).await.map(drop)
}
