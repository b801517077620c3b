//! The commands that call a running cluster's admin service.

pub(crate) mod audit;
pub(crate) mod controls;
pub(crate) mod export;
pub(crate) mod logs;
pub(crate) mod matches;
pub(crate) mod moderation;
pub(crate) mod players;
pub(crate) mod rules;
pub(crate) mod seasons;
pub(crate) mod staff;
pub(crate) mod status;
pub(crate) mod trends;
mod words;

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use muster_config::{Flags, Url};
use muster_files::{InputError, read_text};
use muster_grpc::{Client, error_of};
use muster_messages::Rpc;
use muster_messages::admin::v1 as pb;
use muster_model::{Address, Refusal};
use muster_net::connect;
use muster_process::Failure;
use muster_secrets::Secret;
use muster_types::PlayerId;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Which cluster to call.
#[derive(clap::Args)]
pub(crate) struct Target {
    #[command(flatten)]
    flags: Flags,
    /// A gateway's admin listener [default: the one named in the data folder]
    #[arg(long, value_name = "URL")]
    admin: Option<Url>,
    /// Your own token, or the admin token [default: the one in the data folder]
    #[arg(long, env = "MUSTER_ADMIN_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

impl Target {
    async fn call<R: Rpc>(&self, request: R) -> Result<R::Response, Failure> {
        self.connect()?.call(request).await
    }

    fn connect(&self) -> Result<Admin, Failure> {
        let config = self.flags.load([])?;
        let url = (self.admin.as_ref(), config.admin_url_file(), "--admin");
        Admin::find(url, (self.token.as_deref(), config.admin_token_file()))
    }
}

#[derive(clap::Args)]
pub(crate) struct Whom {
    /// The player's id
    player: PlayerId,
    #[command(flatten)]
    target: Target,
}

/// A connection to a listener that takes a token.
pub(crate) struct Admin {
    address: Address,
    client: Client,
}

impl Admin {
    pub(crate) fn new(address: Address, secret: Secret) -> Result<Self, Failure> {
        let channel = connect(&address).map_err(Failure::usage)?;
        Ok(Self { address, client: Client::new(channel).presenting(secret.presenter()) })
    }

    /// Takes the URL and the token from their flags, or else from their files in the data folder.
    pub(crate) fn find(
        (url, url_file, url_flag): (Option<&Url>, PathBuf, &str),
        (token, token_file): (Option<&str>, PathBuf),
    ) -> Result<Self, Failure> {
        let hint =
            |error: InputError, flag| Failure::usage(format!("{error}; give --data-dir or {flag}"));
        let address = match url {
            Some(Url(address)) => address.clone(),
            None => Address::new(read_text(url_file).map_err(|err| hint(err, url_flag))?.trim()),
        };
        let secret = match token {
            Some(token) => {
                Secret::parse(token).map_err(|cause| Failure::usage(format!("--token: {cause}")))?
            }
            None => Secret::read(&token_file).map_err(|err| hint(err, "--token"))?,
        };
        Self::new(address, secret)
    }

    pub(crate) async fn status(&self) -> Result<pb::GetStatusResponse, Failure> {
        self.call(pb::GetStatusRequest {}).await
    }

    pub(crate) async fn call<R: Rpc>(&self, request: R) -> Result<R::Response, Failure> {
        let call = self.client.call(request);
        let failed = |cause: &dyn Display| {
            Failure::work(format!("the cluster at {}: {cause}", self.address))
        };
        match tokio::time::timeout(TIMEOUT, call).await.map_err(|silence| failed(&silence))? {
            Ok(response) => Ok(response),
            Err(status) => Err(match error_of(&status).into() {
                Refusal::Unavailable(cause) => failed(&cause),
                Refusal::Invalid(cause) => Failure::Usage(cause),
                refusal => Failure::work(refusal),
            }),
        }
    }
}
