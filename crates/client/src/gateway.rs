use std::collections::BTreeMap;
use std::time::Duration;

use muster_proto::v1::auth_service_client::AuthServiceClient;
use muster_proto::v1::gateway_service_client::GatewayServiceClient;
use muster_proto::v1::profile_service_client::ProfileServiceClient;
use muster_proto::v1::{self, Reason};
use muster_types::PROTOCOL_VERSION;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::region::{Lines, Region};
use crate::transport::Bearer;
use crate::{Credentials, Error, ServerClock, Session, Transport, distance};

/// A token with less than this to live is let go.
const LAST_REFRESH: Duration = Duration::from_millis(200);

/// One attempt at a unary call with a token, on the channel that it is given.
macro_rules! authorized {
    ($client:ident, $method:ident, $request:expr, $token:expr) => {{
        let (request, bearer) = ($request, Bearer::new(&$token, None)?);
        move |channel| {
            let (mut client, request) = ($client::new(bearer.on(channel)), request.clone());
            async move { client.$method(request).await }
        }
    }};
}

/// A region's gateways. Their connections close when this and its [`Account`]s are dropped.
#[derive(Clone)]
pub struct Gateway {
    lines: Lines,
    client: v1::ClientInfo,
}

impl Gateway {
    /// Nothing is sent until the first call. It must be made within a tokio runtime.
    pub fn new(url: &str) -> Result<Self, Error> {
        Self::among([url], Transport::default())
    }

    /// Uses the first of a region's gateways, and the next whenever one is unavailable.
    pub fn among(
        urls: impl IntoIterator<Item = impl Into<String>>,
        transport: Transport,
    ) -> Result<Self, Error> {
        let region = Region::new(urls.into_iter().map(Into::into).collect(), transport)?;
        let (protocol_version, platform) = (PROTOCOL_VERSION, std::env::consts::OS.into());
        let client = v1::ClientInfo { protocol_version, platform, ..Default::default() };
        Ok(Self { lines: region.lines(), client })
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
        let list = |channel| async {
            GatewayServiceClient::new(channel).list_servers(v1::ListServersRequest {}).await
        };
        match self.lines.round(list).await {
            Err(error) if error.reason() != Reason::InvalidToken => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn login(&self, credentials: Credentials) -> Result<Account, Error> {
        let (client, credentials) = (Some(self.client.clone()), Some(credentials.0));
        let request = &v1::LoginRequest { client, credentials };
        let login =
            |channel| async { AuthServiceClient::new(channel).login(request.clone()).await };
        let (sent, response) = (Instant::now(), self.lines.persist(login).await?);
        let v1::LoginResponse { player_id, token, expires_in_ms, server_time_us } = response;
        Ok(self
            .account(sent, v1::RefreshResponse { player_id, token, expires_in_ms, server_time_us }))
    }

    /// Goes on with a [token](Account::token) from an earlier run of the game, if it is still good.
    pub async fn resume(&self, token: &str) -> Result<Account, Error> {
        let (sent, response) = (Instant::now(), refresh(&self.lines, &self.client, token).await?);
        Ok(self.account(sent, response))
    }

    fn account(&self, sent: Instant, response: v1::RefreshResponse) -> Account {
        let clock = ServerClock::new(sent, response.server_time_us);
        let (latest, token) = watch::channel(response.token);
        let (region, client) = (self.lines.region.clone(), self.client.clone());
        tokio::spawn(async move {
            tokio::select! {
                () = latest.closed() => {}
                () = keep_fresh(&region, &client, &latest, response.expires_in_ms) => {}
            }
        });
        Account { player_id: response.player_id, token, clock, lines: self.lines.clone() }
    }
}

async fn refresh(
    lines: &Lines,
    client: &v1::ClientInfo,
    token: &str,
) -> Result<v1::RefreshResponse, Error> {
    let request = v1::RefreshRequest { client: Some(client.clone()) };
    lines.persist(authorized!(AuthServiceClient, refresh, request, token)).await
}

/// Tries to replace the token whenever half of what was left of its life has passed.
async fn keep_fresh(
    region: &Region,
    client: &v1::ClientInfo,
    latest: &watch::Sender<String>,
    lifetime_ms: u64,
) {
    let (mut since, mut lifetime) = (Instant::now(), Duration::from_millis(lifetime_ms));
    while let Some(left) = lifetime.checked_sub(since.elapsed()).filter(|&it| it > LAST_REFRESH) {
        sleep(left / 2).await;
        let token = latest.borrow().clone();
        // Boxed, so that the long sleep does not carry the room for a call.
        match Box::pin(refresh(&region.lines(), client, &token)).await {
            Ok(response) => {
                (since, lifetime) = (Instant::now(), Duration::from_millis(response.expires_in_ms));
                latest.send_replace(response.token);
            }
            Err(error) if error.reason() == Reason::InvalidToken => return,
            Err(_) => {}
        }
    }
}

/// A player who is logged in. The token is refreshed for as long as this or a [`Session`] lives.
#[derive(Clone)]
pub struct Account {
    player_id: String,
    token: watch::Receiver<String>,
    clock: ServerClock,
    lines: Lines,
}

impl Account {
    pub fn player_id(&self) -> &str {
        &self.player_id
    }

    /// The latest token, for a game to keep in place of a password.
    pub fn token(&self) -> String {
        self.token.borrow().clone()
    }

    pub async fn servers(&self) -> Result<Vec<v1::Endpoint>, Error> {
        let request = v1::ListServersRequest {};
        let list = authorized!(GatewayServiceClient, list_servers, request, self.token());
        Ok(self.lines.persist(list).await?.servers)
    }

    pub async fn profile(&self) -> Result<v1::GetProfileResponse, Error> {
        let request = v1::GetProfileRequest {};
        self.lines
            .persist(authorized!(ProfileServiceClient, get_profile, request, self.token()))
            .await
    }

    /// One page of the player's results, newest first.
    pub async fn matches(
        &self,
        page: v1::ListMatchesRequest,
    ) -> Result<v1::ListMatchesResponse, Error> {
        self.lines
            .persist(authorized!(ProfileServiceClient, list_matches, page, self.token()))
            .await
    }

    /// From now on these credentials log in as this player too.
    pub async fn link(&self, credentials: Credentials) -> Result<(), Error> {
        let request = v1::LinkRequest { credentials: Some(credentials.into_link()) };
        self.lines
            .persist(authorized!(AuthServiceClient, link, request, self.token()))
            .await
            .map(drop)
    }

    /// Deletes the account for good, and ends its session. A search or a match must end first.
    pub async fn delete(&self) -> Result<(), Error> {
        let request = v1::DeleteAccountRequest {};
        let delete = authorized!(AuthServiceClient, delete_account, request, self.token());
        self.lines.persist(delete).await.map(drop)
    }

    /// As measured at login. A session's [own](Session::clock) is refined as it goes on.
    pub fn clock(&self) -> ServerClock {
        self.clock
    }

    /// Measures the round trip to each game server, in milliseconds. Given to
    /// [`connect`](Self::connect), they choose the nearest server under the `preference` rule. Given
    /// to [`Session::set_options`], they let the `auto` policy place the player's matches.
    pub async fn round_trips(&self) -> Result<BTreeMap<String, u32>, Error> {
        Ok(distance::round_trips(&self.lines.region.transport, self.servers().await?).await)
    }

    /// Gets a seat on a game server, or a place in its queue.
    pub async fn connect(&self, request: v1::ConnectRequest) -> Result<Session, Error> {
        let connect = authorized!(GatewayServiceClient, connect, request.clone(), self.token());
        let pass = self.lines.persist(connect).await?.session_pass.unwrap_or_default();
        let (region, token) = (self.lines.region.clone(), self.token.clone());
        Session::start(
            pass,
            WayBack { transport: region.transport.clone(), region, token, request },
            self.clock,
        )
    }
}

/// What a session needs to get a new pass. It holds no connection open meanwhile.
#[derive(Clone)]
pub(crate) struct WayBack {
    region: Region,
    pub(crate) transport: Transport,
    token: watch::Receiver<String>,
    request: v1::ConnectRequest,
}

impl WayBack {
    pub(crate) async fn newest_results(
        &self,
        page_size: u32,
    ) -> Result<Vec<v1::MatchResult>, Error> {
        let token = self.token.borrow().clone();
        let page = v1::ListMatchesRequest { page_size, ..Default::default() };
        let list = authorized!(ProfileServiceClient, list_matches, page, token);
        Ok(self.region.lines().round(list).await?.results)
    }

    /// `lost_generation` is that of the session which the client had.
    pub(crate) async fn connect(&self, lost_generation: u64) -> Result<v1::Pass, Error> {
        let token = self.token.borrow().clone();
        let request = v1::ConnectRequest { lost_generation, ..self.request.clone() };
        let connect = authorized!(GatewayServiceClient, connect, request, token);
        Ok(self.region.lines().round(connect).await?.session_pass.unwrap_or_default())
    }
}
