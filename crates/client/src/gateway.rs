use muster_proto::v1::auth_service_client::AuthServiceClient;
use muster_proto::v1::gateway_service_client::GatewayServiceClient;
use muster_proto::v1::profile_service_client::ProfileServiceClient;
use muster_proto::v1::{self, Reason, login_request};
use muster_types::PROTOCOL_VERSION;
use tonic::transport::Channel;

use crate::backoff::once;
use crate::transport::{Authorized, Bearer, call};
use crate::{Error, Session, Transport};

/// How a player proves who they are.
#[derive(Debug, Clone)]
pub struct Credentials(login_request::Credentials);

impl Credentials {
    /// The secret is 16 to 256 bytes that the game drew at random once, and keeps on the device.
    pub fn guest(device_secret: impl Into<String>) -> Self {
        let device_secret = device_secret.into();
        Self(login_request::Credentials::Guest(v1::GuestCredentials { device_secret }))
    }

    /// A JWT from the studio's backend.
    pub fn studio(token: impl Into<String>) -> Self {
        Self(login_request::Credentials::Studio(v1::StudioCredentials { token: token.into() }))
    }

    /// For an account that exists.
    pub fn password(name: impl Into<String>, password: impl Into<String>) -> Self {
        Self::named(name.into(), password.into(), false)
    }

    /// Creates the account, if the name is free.
    pub fn register(name: impl Into<String>, password: impl Into<String>) -> Self {
        Self::named(name.into(), password.into(), true)
    }

    fn named(name: String, password: String, create: bool) -> Self {
        Self(login_request::Credentials::Password(v1::PasswordCredentials {
            name,
            password,
            create,
        }))
    }
}

/// A region's gateway. Its connection closes when it and its [`Account`]s are dropped.
#[derive(Clone)]
pub struct Gateway {
    url: String,
    transport: Transport,
    channel: Channel,
    build: u32,
}

impl Gateway {
    /// Nothing is sent until the first call. It must be made within a tokio runtime.
    pub fn new(url: &str) -> Result<Self, Error> {
        Self::with_transport(url, Transport::default())
    }

    pub fn with_transport(url: &str, transport: Transport) -> Result<Self, Error> {
        Ok(Self { url: url.into(), channel: transport.channel(url)?, transport, build: 0 })
    }

    /// States the game's build number at login.
    #[must_use]
    pub fn with_build(self, build: u32) -> Self {
        Self { build, ..self }
    }

    /// Finds out, with one attempt and no account, whether a gateway answers at this URL.
    pub async fn probe(&self) -> Result<(), Error> {
        let mut client = GatewayServiceClient::new(self.channel.clone());
        match once(client.list_servers(v1::ListServersRequest {})).await {
            Err(error) if error.reason() != Reason::InvalidToken => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn login(&self, credentials: Credentials) -> Result<Account, Error> {
        let platform = std::env::consts::OS.into();
        let client =
            v1::ClientInfo { protocol_version: PROTOCOL_VERSION, build: self.build, platform };
        let request = v1::LoginRequest { client: Some(client), credentials: Some(credentials.0) };
        let response = call!(AuthServiceClient, self.channel.clone(), login, request).await?;
        let bearer = Bearer::new(&response.token, None)?;
        Ok(Account { player_id: response.player_id, bearer, gateway: self.clone() })
    }
}

/// A player who is logged in.
#[derive(Clone)]
pub struct Account {
    player_id: String,
    bearer: Bearer,
    gateway: Gateway,
}

impl Account {
    pub fn player_id(&self) -> &str {
        &self.player_id
    }

    fn channel(&self) -> Authorized {
        self.bearer.on(self.gateway.channel.clone())
    }

    pub async fn servers(&self) -> Result<Vec<v1::Endpoint>, Error> {
        let request = v1::ListServersRequest {};
        Ok(call!(GatewayServiceClient, self.channel(), list_servers, request).await?.servers)
    }

    pub async fn profile(&self) -> Result<v1::GetProfileResponse, Error> {
        call!(ProfileServiceClient, self.channel(), get_profile, v1::GetProfileRequest {}).await
    }

    /// One page of the player's results, newest first.
    pub async fn matches(
        &self,
        page: v1::ListMatchesRequest,
    ) -> Result<v1::ListMatchesResponse, Error> {
        call!(ProfileServiceClient, self.channel(), list_matches, page).await
    }

    /// Gets a seat on a game server, or a place in its queue.
    pub async fn connect(&self, request: v1::ConnectRequest) -> Result<Session, Error> {
        let response =
            call!(GatewayServiceClient, self.channel(), connect, request.clone()).await?;
        let Gateway { url, transport, .. } = self.gateway.clone();
        let way_back = WayBack { url, transport, bearer: self.bearer.clone(), request };
        Session::start(response.pass.unwrap_or_default(), way_back)
    }
}

/// What a session needs to get a new pass. It holds no connection open meanwhile.
pub(crate) struct WayBack {
    url: String,
    pub(crate) transport: Transport,
    bearer: Bearer,
    request: v1::ConnectRequest,
}

impl WayBack {
    pub(crate) async fn connect(&self) -> Result<v1::Pass, Error> {
        let mut client =
            GatewayServiceClient::new(self.bearer.on(self.transport.channel(&self.url)?));
        let response = once(client.connect(self.request.clone())).await?;
        Ok(response.pass.unwrap_or_default())
    }
}
