//! `muster up` runs the three servers' own libraries in one process, over real gRPC.

mod addresses;
mod arena;
mod regions;

use std::collections::VecDeque;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::pin::pin;
use std::time::Duration;

use loadgen::{Overrides, Progress, Scenario, TransportName};
use muster_admission::Assignment;
use muster_config::{Config, Flags, GameServer, Override, Url, positive_duration};
use muster_net::serve_metrics;
use muster_process::{Failure, Tasks, block_on_threads, stop_signal};
use muster_records::Store;
use muster_region_gateway::Urls;
use muster_secrets::Secret;
use muster_store::Database;
use muster_types::{ModeName, Rating, RegionName, ServerName};

use self::addresses::{Addresses, game_servers};
use self::regions::Region;
use crate::admin::Admin;
use crate::output::print;

const DEFAULT_SERVERS: u16 = 3;
/// Bands that the operator did not configure divide this range around the initial rating.
const BAND_RANGE: f64 = 900.0;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    addresses: Addresses,
    /// Runs these regions, 100 ms apart, each with a gateway and game servers of its own
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    regions: Vec<RegionName>,
    /// How many game servers, in each region [default: those in gateway.servers, or 3]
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
    fn config(&self) -> Result<Vec<Region>, Failure> {
        refuse_pipe(&self.flags)?;
        let flags = [
            Override::flag("--capacity", "game_server.capacity", self.capacity.as_ref()),
            Override::flag(
                "--discipline",
                "game_server.queue.discipline",
                self.discipline.as_ref(),
            ),
        ];
        let configured = self.flags.load(flags.clone())?;
        let names = self.names(&configured)?;
        let unlisted = configured.gateway.servers.is_empty();
        let rules = [
            Override::flag(
                "--servers",
                "gateway.servers",
                unlisted.then(|| {
                    even_bands(&names, self.regions.len().max(1), configured.initial_rating)
                }),
            ),
            Override::flag("--assignment", "gateway.assignment", self.assignment),
        ];
        let for_arena = arena::defaults(&self.flags, self.bots > 0);
        let mut config = self.flags.load(flags.into_iter().chain(rules).chain(for_arena))?;
        config.set_match_length(self.match_length);
        self.addresses.apply(&mut config, &self.flags)?;
        let servers = game_servers(&config.game_server, names)?;
        regions::divide(config, &self.regions, servers)
    }

    fn names(&self, config: &Config) -> Result<Vec<ServerName>, Failure> {
        let listed = &config.gateway.servers;
        let given =
            self.flags.gives("game_server.name").then(|| vec![config.game_server.name.clone()]);
        let names = match (self.servers, listed.len(), &given) {
            _ if !self.regions.is_empty() => {
                let count = self.servers.map_or(listed.len() / self.regions.len(), usize::from);
                regions::server_names(
                    &self.regions,
                    if count == 0 { DEFAULT_SERVERS.into() } else { count },
                    listed,
                )?
            }
            (None | Some(1), 0, Some(given)) => given.clone(),
            (count, 0, _) => (1..=count.unwrap_or(DEFAULT_SERVERS))
                .flat_map(|n| format!("game-{n}").parse())
                .collect(),
            (Some(count), listed, _) if usize::from(count) != listed => {
                return Err(Failure::usage(format!("--servers: gateway.servers lists {listed}")));
            }
            _ => listed.iter().map(|server| server.name.clone()).collect(),
        };
        if given.is_some_and(|given| given != names) {
            let cause =
                "it can only name the one server of `muster up`; gateway.servers names several";
            return Err(Failure::usage(format!("game_server.name: {cause}")));
        }
        Ok(names)
    }
}

/// The configuration is read several times, and a pipe would be empty after the first.
fn refuse_pipe(flags: &Flags) -> Result<(), Failure> {
    #[cfg(unix)]
    if let Some(path) = &flags.config
        && let Ok(metadata) = path.metadata()
        && std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type())
    {
        let cause = "`muster up` needs its configuration in a file, not a pipe";
        return Err(Failure::usage(format!("{}: {cause}", path.display())));
    }
    Ok(())
}

/// Lists the servers in order as TOML. In each region the bands have one width, and the outer ends are open.
fn even_bands(names: &[ServerName], regions: usize, middle: Rating) -> String {
    let bands = names.len() / regions;
    let edge = |key: &str, index: usize| {
        let rating = middle.points() + BAND_RANGE * (index as f64 / bands as f64 - 0.5);
        if (1..bands).contains(&index) { format!(", {key} = {rating:.0}") } else { String::new() }
    };
    let entry = |(index, name)| {
        format!("{{name = '{name}'{}{}}}", edge("rating_min", index), edge("rating_max", index + 1))
    };
    format!("[{}]", (0..bands).cycle().zip(names).map(entry).collect::<Vec<_>>().join(", "))
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let regions = args.config()?;
    block_on_threads(regions[0].config.threads(), serve(regions, args.bots))
}

async fn serve(regions: Vec<Region>, bots: u32) -> Result<(), Failure> {
    let config = regions[0].config.clone();
    config.log.install();
    let (mut stop, mut tasks) = (pin!(stop_signal()?), Tasks::default());
    let _claim = tokio::select! {
        claim = claim_data_dir(&config) => claim?,
        () = &mut stop => return Ok(()),
    };
    let start = async |tasks: &mut Tasks| start(regions, tasks).await;
    let urls = tokio::select! {
        urls = serve_metrics(&config, &mut tasks, start) => urls?,
        () = &mut stop => return Ok(()),
    };
    print(format_args!("ready gateway={} admin={}\n", urls.players, urls.admin))?;
    arena::print_link(&config, &urls);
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
/// Its flags count for more than what was applied to an earlier run. The store is kept open, which
/// spares the gateway and the matchmaker checking it again.
async fn claim_data_dir(config: &Config) -> Result<(File, Database), Failure> {
    let database = Database::open(config).await?;
    let folder = config.data_dir.display();
    let path = config.data_dir.join("up.lock");
    let failed = |error| Failure::because(format!("cannot lock {}", path.display()), &error);
    std::fs::create_dir_all(&config.data_dir).map_err(failed)?;
    let lock = File::create(&path).map_err(failed)?;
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
    Ok((lock, database))
}

/// Gives the URLs of the first region's gateway. The matchmaker is there too.
async fn start(regions: Vec<Region>, tasks: &mut Tasks) -> Result<Urls, Failure> {
    // The first region's gateway starts last, so that the data folder names its admin listener.
    let mut gateways = VecDeque::new();
    for Region { config, .. } in regions.iter().rev() {
        gateways.push_front(muster_region_gateway::start(config, tasks).await?);
    }
    let first = regions[0].config.clone();
    muster_matchmaker::start(&first, tasks).await?;
    // The game servers come last, so that their first report already tells them who leads.
    let admin = Admin::new(gateways[0].admin.clone(), Secret::read(&first.admin_token_file())?)?;
    while admin.status().await?.matchmaker.is_none() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let count = regions.iter().map(|region| region.servers.len()).sum();
    for (Region { mut config, servers }, gateway) in regions.into_iter().zip(&gateways) {
        // The page comes from a gateway, and so from another origin than a game server's own.
        let site = arena::site(&first, &gateways[0]);
        config.web.allowed_origins.extend(site.and_then(|site| site.try_into().ok()));
        for server in servers {
            config.game_server =
                GameServer { gateways: vec![Url(gateway.cluster.clone())], ..server };
            muster_game_server::start(&config, muster_game_server::built_in_games(), tasks)
                .await?
                .wait()
                .await;
        }
    }
    // A gateway learns of the other regions' servers from the store.
    while admin.status().await?.servers.len() < count {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(gateways[0].clone())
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
        // It costs least, which matters in a build without optimization.
        transport: Some(TransportName::Websocket),
        ..Overrides::default()
    };
    let mut show = |progress: Progress| {
        if progress.elapsed.as_secs().is_multiple_of(2) {
            _ = writeln!(io::stderr(), "bots {:>4} s  {progress}", progress.elapsed.as_secs());
        }
        // The log would soon push it off the screen.
        if progress.elapsed.as_secs() % 10 == 6 {
            arena::print_link(config, urls);
        }
    };
    let mut scenario = Scenario::new(None, bots)?;
    scenario.has_names = true;
    loadgen::run(scenario, pin!(stop), &mut show).await.map(drop)
}
