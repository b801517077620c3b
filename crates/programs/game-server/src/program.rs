//! The whole program, so that a studio's own has the same flags and keys.

use std::process::ExitCode;

use clap::Parser;
use muster_config::{Flags, Override};
use muster_game::Registry;

/// Admits players through a queue, and mirrors their matches.
#[derive(Parser)]
#[command(name = "game-server", version)]
struct Args {
    #[command(flatten)]
    flags: Flags,
    /// Unique in the cluster [default: game-1]
    #[arg(long)]
    name: Option<String>,
    /// The region that it is in, such as eu
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
    /// Where players connect [default: 127.0.0.1:7411]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// The URL at which players reach that listener
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// The same for players on the servers' own network, where it differs
    #[arg(long, value_name = "URL")]
    internal_url: Option<String>,
    /// Where the rest of the cluster connects [default: 127.0.0.1:7511]
    #[arg(long, value_name = "ADDRESS")]
    cluster_listen: Option<String>,
    /// The URL at which the rest of the cluster reaches that listener
    #[arg(long, value_name = "URL")]
    cluster_url: Option<String>,
    /// A gateway's cluster listener; may be repeated [default: http://127.0.0.1:7401]
    #[arg(long, value_name = "URL")]
    gateway: Vec<String>,
    /// How many players of full demand fit [default: 1000]
    #[arg(long, value_name = "SHARES")]
    capacity: Option<String>,
    /// The rule that serves the queue
    #[arg(long, value_name = "NAME")]
    discipline: Option<String>,
}

/// Runs a game server with these games, as all of a `main`. It reads the flags of `game-server`, and
/// returns once it has stopped or drained.
pub fn run(games: Registry) -> ExitCode {
    let args = Args::parse();
    let gateways = (!args.gateway.is_empty()).then(|| format!("{:?}", args.gateway));
    let config = args.flags.load([
        Override::flag("--name", "game_server.name", args.name),
        Override::flag("--region", "region", args.region),
        Override::flag("--listen", "game_server.listen", args.listen),
        Override::flag("--public-url", "game_server.public_url", args.public_url),
        Override::flag("--internal-url", "game_server.internal_url", args.internal_url),
        Override::flag("--cluster-listen", "game_server.cluster_listen", args.cluster_listen),
        Override::flag("--cluster-url", "game_server.cluster_url", args.cluster_url),
        Override::flag("--gateway", "game_server.gateways", gateways),
        Override::flag("--capacity", "game_server.capacity", args.capacity),
        Override::flag("--discipline", "game_server.queue.discipline", args.discipline),
    ]);
    muster_net::run_server(config, async |config, tasks| {
        crate::start(&config, games, tasks).await.map(drop)
    })
}
