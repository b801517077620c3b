use std::collections::BTreeMap;
use std::sync::Arc;

use muster_client_core::Client;
use muster_messages::{Rpc, v1};

use crate::driver::{Driver, decode};
use crate::gateway::GatewayChannels;
use crate::{Credentials, Error, ServerClock, Session};

/// A player who is logged in. The token is refreshed for as long as this or a [`Session`] lives.
#[derive(Clone)]
pub struct Account {
    player_id: String,
    clock: ServerClock,
    driver: Arc<Driver>,
    _gateways: Arc<GatewayChannels>,
}

impl Account {
    pub(crate) fn new(driver: Arc<Driver>, gateways: Arc<GatewayChannels>) -> Result<Self, Error> {
        let player = driver.read(|client| client.player().map(|(id, clock)| (id.into(), clock)));
        let (player_id, clock) = player.ok_or_else(|| Error::malformed("login"))?;
        Ok(Self { player_id, clock: ServerClock(clock), driver, _gateways: gateways })
    }

    async fn call<R: Rpc>(&self, request: R) -> Result<R::Response, Error> {
        self.driver.call(None, request).await
    }

    pub fn player_id(&self) -> &str {
        &self.player_id
    }

    /// Returns the latest token, which a game can keep in place of a password.
    pub fn token(&self) -> String {
        self.driver.read(|client| client.token().unwrap_or_default().into())
    }

    pub async fn servers(&self) -> Result<Vec<v1::Endpoint>, Error> {
        Ok(self.call(v1::ListServersRequest {}).await?.servers)
    }

    /// Returns the regions that can take players, or none in a cluster without regions.
    pub async fn regions(&self) -> Result<Vec<v1::Region>, Error> {
        Ok(self.call(v1::ListServersRequest {}).await?.regions)
    }

    pub async fn profile(&self) -> Result<v1::GetProfileResponse, Error> {
        self.call(v1::GetProfileRequest {}).await
    }

    /// Returns one page of the player's results, newest first.
    pub async fn matches(
        &self,
        page: v1::ListMatchesRequest,
    ) -> Result<v1::ListMatchesResponse, Error> {
        self.call(page).await
    }

    /// Sets the name that others see. Empty text removes it.
    pub async fn set_display_name(&self, name: &str) -> Result<(), Error> {
        self.call(v1::SetDisplayNameRequest { name: name.into() }).await.map(drop)
    }

    /// Returns one page of a leaderboard: by default, the top of the default pool's.
    pub async fn leaderboard(
        &self,
        page: v1::GetLeaderboardRequest,
    ) -> Result<v1::Leaderboard, Error> {
        self.call(page).await?.leaderboard.ok_or_else(|| Error::malformed("leaderboard"))
    }

    /// Returns the clock as measured at login. A session keeps refining its [own](Session::clock).
    pub fn clock(&self) -> ServerClock {
        self.clock
    }

    /// Measures the round trip to up to 64 game servers, in milliseconds. Given to
    /// [`connect`](Self::connect), they choose the nearest server under the `preference` rule.
    /// Placement needs no such call, because a session measures a few servers by itself.
    pub async fn round_trips(&self) -> Result<BTreeMap<String, u32>, Error> {
        Ok(decode::<v1::ConnectRequest>(self.driver.ask(Client::measure).await?)?.round_trips_ms)
    }

    /// Gets a seat on a game server, or a place in its queue. Unless the request has round trips, the
    /// regions are measured first, if there are several.
    pub async fn connect(&self, request: v1::ConnectRequest) -> Result<Session, Error> {
        let handle = self.driver.hold(self.driver.update(|client| client.connect(request)));
        handle.answer().await?;
        Ok(Session(handle))
    }
}

/// Linking, unlinking and deleting need a login of the last few minutes. An account logs in again by
/// itself, with the credentials that it was given. If it has none that still work, as after
/// [`Gateway::resume`](crate::Gateway::resume), they fail with [`v1::Reason::RecentLoginRequired`]: ask
/// the player, and call [`log_in_again`](Self::log_in_again).
impl Account {
    /// Returns the identities that log in as this player.
    pub async fn identities(&self) -> Result<Vec<v1::Identity>, Error> {
        Ok(self.profile().await?.linked_identities)
    }

    /// From now on these credentials log in as this player too.
    pub async fn link(&self, credentials: Credentials) -> Result<(), Error> {
        self.call(v1::LinkRequest { credentials: Some(credentials.into_link()) }).await.map(drop)
    }

    /// Removes one of the player's [identities](Self::identities), but never the last, and logs the
    /// player out everywhere else. A session of this account reconnects by itself.
    pub async fn unlink(&self, identity_id: &str) -> Result<(), Error> {
        self.call(v1::UnlinkRequest { identity_id: identity_id.into() }).await.map(drop)
    }

    /// Replaces the password of one of the player's names, and logs the player out everywhere else.
    /// A session of this account reconnects by itself.
    pub async fn change_password(&self, name: &str, old: &str, new: &str) -> Result<(), Error> {
        let request = v1::ChangePasswordRequest {
            name: name.into(),
            old_password: old.into(),
            new_password: new.into(),
        };
        self.call(request).await.map(drop)
    }

    /// Deletes the account for good, and ends its session. A search or a match must end first.
    pub async fn delete(&self) -> Result<(), Error> {
        self.call(v1::DeleteAccountRequest {}).await.map(drop)
    }

    /// Proves anew who the player is. The account and its sessions go on with the new token.
    /// Another player's credentials fail with [`v1::Reason::WrongCredentials`].
    pub async fn log_in_again(&self, credentials: Credentials) -> Result<(), Error> {
        self.driver.ask(|client| client.log_in(credentials)).await.map(drop)
    }
}
