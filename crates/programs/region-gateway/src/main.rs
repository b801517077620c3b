use std::process::ExitCode;

use clap::Parser;
use muster_config::{Config, Flags, Override};
use muster_process::Failure;

/// Logs players in, and assigns them to game servers.
#[derive(Parser)]
#[command(name = "region-gateway", version)]
struct Args {
    #[command(flatten)]
    flags: Flags,
    /// The region that it is in, such as eu
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
    /// Where players connect [default: 127.0.0.1:7400]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// The URL at which players reach that listener, which other regions' players are told
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Where game servers register [default: 127.0.0.1:7401]
    #[arg(long, value_name = "ADDRESS")]
    cluster_listen: Option<String>,
    /// Where operators connect [default: 127.0.0.1:7402]
    #[arg(long, value_name = "ADDRESS")]
    admin_listen: Option<String>,
    /// The rule that picks a player's server
    #[arg(long, value_name = "NAME")]
    assignment: Option<String>,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let config = args.flags.load([
        Override::flag("--region", "region", args.region),
        Override::flag("--listen", "gateway.listen", args.listen),
        Override::flag("--public-url", "gateway.public_url", args.public_url),
        Override::flag("--cluster-listen", "gateway.cluster_listen", args.cluster_listen),
        Override::flag("--admin-listen", "gateway.admin_listen", args.admin_listen),
        Override::flag("--assignment", "gateway.assignment", args.assignment),
    ]);
    let config = config.and_then(|config| require_public_url(&config).map(|()| config));
    muster_net::run_server(config, async |config, tasks| {
        muster_region_gateway::start(&config, tasks).await.map(drop)
    })
}

/// A guess could send players' tokens to a private address, and without TLS.
fn require_public_url(Config { region, gateway, .. }: &Config) -> Result<(), Failure> {
    if region.is_none() || gateway.public_url.is_some() || gateway.listen.ip().is_loopback() {
        return Ok(());
    }
    Err(Failure::usage(
        "gateway.public_url: must be set in a region, so that other regions' players can fall back on it",
    ))
}
