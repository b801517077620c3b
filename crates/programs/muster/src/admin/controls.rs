//! The commands that change how a cluster runs.

use std::time::Duration;

use humantime::{format_duration, parse_duration};
use muster_config::positive_duration;
use muster_messages::admin::v1 as pb;
use muster_model::wire::millis;
use muster_process::Failure;
use muster_types::{ServerName, Shares};

use super::Target;
use crate::output::print_line;
use crate::progress::Progress;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Has a game server move its players and matches away, and exit
    Drain {
        server: ServerName,
        /// Returns only once the server has gone, or has been started again
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Changes a game server's capacity, also across its restarts
    Capacity {
        server: ServerName,
        /// Nobody loses a seat if it is less than what is in use
        #[arg(required_unless_present = "reset")]
        shares: Option<Shares>,
        /// Goes back to the capacity that the server is configured with
        #[arg(long, conflicts_with = "shares")]
        reset: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Closes the cluster to newcomers, or opens it again
    #[command(subcommand)]
    Maintenance(Maintenance),
    /// Tells clients of older builds to update
    MinimumBuild {
        /// 0 lets every build in
        build: u32,
        #[command(flatten)]
        target: Target,
    },
    /// Replaces the key that signs tokens and passes
    RotateKeys {
        /// How long the older keys' tokens and passes stay good; 0s after a leak
        #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "7d")]
        overlap: Duration,
        #[command(flatten)]
        target: Target,
    },
    /// Replaces the key of dedicated servers' join tokens and credentials
    RotateJoinKey {
        /// How long the new key is published before new matches get it; 0s after a leak
        #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "10m")]
        notice: Duration,
        /// How long after that running matches keep the older keys; 0s after a leak
        #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "1d")]
        overlap: Duration,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(clap::Subcommand)]
pub(crate) enum Maintenance {
    /// Refuses logins and new sessions; those who play go on
    On {
        /// Players are told this
        #[arg(long, value_name = "TEXT", default_value = "the cluster is closed for maintenance")]
        message: String,
        /// When clients should try again
        #[arg(long, value_name = "DURATION", value_parser = positive_duration, default_value = "1m")]
        retry_after: Duration,
        #[command(flatten)]
        target: Target,
    },
    /// Lets players in again
    Off(Target),
}

impl Command {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        match self {
            Self::Drain { server, wait, target } => drain(&server, wait, &target).await,
            Self::Capacity { server, shares, target, .. } => {
                let capacity_thousandths = shares.map(Shares::thousandths);
                let request =
                    pb::SetCapacityRequest { server: server.to_string(), capacity_thousandths };
                target.call(request).await?;
                print_line(match shares {
                    Some(shares) => format!("{server} now has a capacity of {shares}"),
                    None => format!("{server} goes back to its configured capacity"),
                })
            }
            Self::Maintenance(Maintenance::On { message, retry_after, target }) => {
                let maintenance =
                    Some(pb::Maintenance { message, retry_after_ms: millis(retry_after) });
                let request = pb::SetMaintenanceRequest { maintenance };
                target.call(request).await?;
                print_line("the cluster is closed to logins and new sessions")
            }
            Self::Maintenance(Maintenance::Off(target)) => {
                let request = pb::SetMaintenanceRequest { maintenance: None };
                target.call(request).await?;
                print_line("the cluster is open")
            }
            Self::MinimumBuild { build, target } => {
                let request = pb::SetMinimumBuildRequest { build };
                target.call(request).await?;
                print_line(format!("clients need build {build} or later"))
            }
            Self::RotateKeys { overlap, target } => {
                let request = pb::RotateKeysRequest { overlap_ms: millis(overlap) };
                let response = target.call(request).await?;
                print_rotation(Duration::from_millis(response.notice_ms), overlap)
            }
            Self::RotateJoinKey { notice, overlap, target } => {
                let (notice_ms, overlap_ms) = (millis(notice), millis(overlap));
                let request = pb::RotateJoinKeyRequest { notice_ms, overlap_ms };
                target.call(request).await?;
                print_rotation(notice, overlap)
            }
        }
    }
}

fn print_rotation(notice: Duration, overlap: Duration) -> Result<(), Failure> {
    let [notice, overlap] = [notice, overlap].map(format_duration);
    print_line(format!("a new key signs in {notice}; the older ones end {overlap} later"))
}

async fn drain(server: &ServerName, wait: bool, target: &Target) -> Result<(), Failure> {
    let (admin, request) =
        (target.connect()?, pb::DrainServerRequest { server: server.to_string() });
    admin.call(request).await?;
    print_line(format!("{server} is draining"))?;
    if !wait {
        return Ok(());
    }
    // The server's own limit on a drain bounds this.
    let lingers = |status: &pb::ServerStatus| {
        status.name == server.as_str() && status.state() != pb::ServerState::Serving
    };
    let progress = Progress::open_ended("waiting for the drain");
    while admin.status().await?.servers.iter().any(lingers) {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    drop(progress);
    print_line(format!("{server} has drained"))
}
