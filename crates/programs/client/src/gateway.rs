use std::sync::{Arc, OnceLock};

use muster_client_core::Client;
use muster_messages::v1::{self, Reason};
use muster_types::PROTOCOL_VERSION;

use crate::driver::Driver;
use crate::transport::Channel;
use crate::{Account, Credentials, Error, Transport};

/// A cluster's gateways. Their connections close when this and its [`Account`]s are dropped.
#[derive(Clone)]
pub struct Gateway {
    channels: Arc<GatewayChannels>,
    client: v1::ClientInfo,
}

impl Gateway {
    /// Call this within a tokio runtime. Nothing is sent until the first call.
    pub fn new(url: &str) -> Result<Self, Error> {
        Self::among([url], Transport::default())
    }

    /// Uses the first of a cluster's gateways, and the next whenever one is unavailable.
    pub fn among(
        urls: impl IntoIterator<Item = impl Into<String>>,
        transport: Transport,
    ) -> Result<Self, Error> {
        let urls: Vec<String> = urls.into_iter().map(Into::into).collect();
        if urls.is_empty() {
            return Err(Error::new(Reason::InvalidRequest, "no gateway is named"));
        }
        urls.iter().try_for_each(|url| transport.channel(url, "").map(drop))?;
        let open = urls.iter().map(|_| OnceLock::new()).collect();
        let client = v1::ClientInfo {
            protocol_version: PROTOCOL_VERSION,
            platform: std::env::consts::OS.into(),
            ..Default::default()
        };
        let channels = GatewayChannels { list: GatewayList { urls, transport }.into(), open };
        Ok(Self { channels: channels.into(), client })
    }

    /// States the game's build number at login.
    #[must_use]
    pub fn with_build(mut self, build: u32) -> Self {
        self.client.build = build;
        self
    }

    /// The accounts that this creates are test accounts, which an operator can purge.
    #[must_use]
    pub fn for_testing(mut self) -> Self {
        self.client.test = true;
        self
    }

    /// Finds out, with one attempt at each and no account, whether any gateway answers.
    pub async fn probe(&self) -> Result<(), Error> {
        match self.driver().ask(Client::probe).await {
            Err(error) if error.reason() != Reason::InvalidToken => Err(error),
            _ => Ok(()),
        }
    }

    /// The account keeps the credentials in memory, for the calls that need a recent login.
    pub async fn login(&self, credentials: Credentials) -> Result<Account, Error> {
        let driver = self.driver();
        driver.ask(|client| client.log_in(credentials)).await?;
        Account::new(driver, self.channels.clone())
    }

    /// Goes on with a [token](Account::token) from an earlier run of the game, if it is still good.
    pub async fn resume(&self, token: &str) -> Result<Account, Error> {
        let driver = self.driver();
        driver.ask(|client| client.resume(token.into())).await?;
        Account::new(driver, self.channels.clone())
    }

    pub(crate) fn driver(&self) -> Arc<Driver> {
        let client = Client::new(self.channels.open.len(), self.client.clone(), rand::random());
        Driver::new(client, &self.channels)
    }
}

/// The gateways' URLs, and the transport that reaches them.
pub(crate) struct GatewayList {
    urls: Vec<String>,
    pub(crate) transport: Transport,
}

impl GatewayList {
    pub(crate) fn dial(&self, gateway: usize) -> Result<Channel, Error> {
        self.transport.channel(&self.urls[gateway], "")
    }
}

/// Connections to a cluster's gateways, each of which is opened when it is first needed.
pub(crate) struct GatewayChannels {
    pub(crate) list: Arc<GatewayList>,
    open: Vec<OnceLock<Channel>>,
}

impl GatewayChannels {
    pub(crate) fn channel(&self, gateway: usize) -> Result<Channel, Error> {
        let slot = &self.open[gateway];
        let channel = slot.get().cloned().map_or_else(|| self.list.dial(gateway), Ok)?;
        Ok(slot.get_or_init(|| channel).clone())
    }
}
