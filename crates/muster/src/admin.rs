//! The commands that call a running cluster's admin service.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use muster_cluster::Refusal;
use muster_cluster::model::Address;
use muster_input::{Failure, InputError, read_text};
use muster_proto::admin::v1 as pb;
use muster_proto::admin::v1::admin_service_client::AdminServiceClient;
use muster_runtime::config::{Flags, Url};
use muster_runtime::wire::from_status;
use muster_runtime::{Authorized, Secret, connect};
use muster_types::{PlayerId, ServerName, Shares};
use tonic::{Response, Status};

const TIMEOUT: Duration = Duration::from_secs(10);

/// Which cluster to call.
#[derive(clap::Args)]
pub(crate) struct Target {
    #[command(flatten)]
    flags: Flags,
    /// A gateway's admin listener [default: the one named in the data folder]
    #[arg(long, value_name = "URL")]
    admin: Option<Url>,
    /// The admin token [default: the one in the data folder]
    #[arg(long, env = "MUSTER_ADMIN_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

impl Target {
    pub(crate) fn connect(&self) -> Result<Admin, Failure> {
        let config = self.flags.load([])?;
        let hint =
            |error: InputError, flag| Failure::usage(format!("{error}; give --data-dir or {flag}"));
        let address = match &self.admin {
            Some(Url(address)) => address.clone(),
            None => Address::new(
                read_text(config.admin_url_file()).map_err(|it| hint(it, "--admin"))?.trim(),
            ),
        };
        let secret = match &self.token {
            Some(token) => {
                Secret::parse(token).map_err(|cause| Failure::usage(format!("--token: {cause}")))?
            }
            None => Secret::read(&config.admin_token_file()).map_err(|it| hint(it, "--token"))?,
        };
        Admin::new(address, secret)
    }
}

pub(crate) struct Admin {
    address: Address,
    client: AdminServiceClient<Authorized>,
}

impl Admin {
    pub(crate) fn new(address: Address, secret: Secret) -> Result<Self, Failure> {
        let channel = connect(&address).map_err(Failure::usage)?;
        Ok(Self { address, client: AdminServiceClient::with_interceptor(channel, secret) })
    }

    pub(crate) async fn status(&self) -> Result<pb::GetStatusResponse, Failure> {
        self.answer(self.client.clone().get_status(pb::GetStatusRequest {})).await
    }

    async fn answer<T>(
        &self,
        call: impl Future<Output = Result<Response<T>, Status>>,
    ) -> Result<T, Failure> {
        let failed = |cause: &dyn Display| {
            Failure::work(format!("the cluster at {}: {cause}", self.address))
        };
        match tokio::time::timeout(TIMEOUT, call).await.map_err(|silence| failed(&silence))? {
            Ok(response) => Ok(response.into_inner()),
            Err(status) => Err(match from_status(&status) {
                Refusal::Unavailable(cause) => failed(&cause),
                refusal => Failure::work(refusal),
            }),
        }
    }
}

/// Prints a result. A reader that has gone, such as `head`, is no failure.
pub(crate) fn print(text: impl Display) -> Result<(), Failure> {
    match write!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::because("cannot print", &error))
        }
        _ => Ok(()),
    }
}

#[derive(clap::Args)]
pub(crate) struct Capacity {
    server: ServerName,
    /// Nobody loses a seat if it is less than what is in use
    shares: Shares,
    #[command(flatten)]
    target: Target,
}

impl Capacity {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        let (server, capacity_thousandths) = (self.server.to_string(), self.shares.thousandths());
        let admin = self.target.connect()?;
        admin
            .answer(
                admin
                    .client
                    .clone()
                    .set_capacity(pb::SetCapacityRequest { server, capacity_thousandths }),
            )
            .await?;
        print(format_args!("{} now has a capacity of {}\n", self.server, self.shares))
    }
}

#[derive(clap::Args)]
pub(crate) struct Priority {
    /// The player's id
    player: PlayerId,
    /// 0 is normal, and a higher one goes ahead of every lower one
    priority: u8,
    #[command(flatten)]
    target: Target,
}

impl Priority {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        let request = pb::SetPriorityRequest {
            player_id: self.player.to_string(),
            priority: self.priority.into(),
        };
        let admin = self.target.connect()?;
        admin.answer(admin.client.clone().set_priority(request)).await?;
        print(format_args!("{} now has priority {}\n", self.player, self.priority))
    }
}

#[derive(clap::Args)]
pub(crate) struct Why {
    /// The id of any player of the ticket
    player: PlayerId,
    #[command(flatten)]
    target: Target,
}

impl Why {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        let request = pb::ExplainSearchRequest { player_id: self.player.to_string() };
        let admin = self.target.connect()?;
        let obstacles = admin.answer(admin.client.clone().explain_search(request)).await?.obstacles;
        obstacles
            .iter()
            .try_for_each(|(mode, obstacle)| print(format_args!("{mode}: {obstacle}\n")))
    }
}
