//! The service by which players log in, and look after their accounts.

use std::net::IpAddr;

use muster_gateway_core::{
    Claims, Client, Credentials, Gateway, LoggedIn, Login, Password, PasswordChange,
};
use muster_messages::v1::{self, link_request, login_request};
use muster_model::wire::{invalid, millis, parse, present};
use muster_model::{Refusal, Side};
use muster_net::Request;

use crate::Node;
use crate::jwt::Rejection;
use crate::shared::Keys;

const MAX_PLATFORM_BYTES: usize = 32;

impl Node {
    /// Returns the address that a call counts against, unless it is exempt.
    pub(crate) fn limited_address<T>(&self, request: &Request<T>) -> Option<IpAddr> {
        request.context.limited_address(&self.limits.exempt)
    }

    /// Returns the claims of a call's token. The caller must still check whether it is revoked.
    pub(crate) async fn claims<T>(&self, request: Request<T>) -> Result<(Claims, T), Refusal> {
        let claims = self.shared.keys().verifier.login(request.context.token())?;
        let claims =
            self.gateway.with(move |gateway, now| gateway.authenticate(now, claims)).await?;
        Ok((claims, request.message))
    }

    /// Returns the claims of a call's token, unless it is revoked.
    pub(crate) async fn caller<T>(&self, request: Request<T>) -> Result<(Claims, T), Refusal> {
        let (claims, request) = self.claims(request).await?;
        self.gateway.ask(move |gateway, _, reply| gateway.require_unrevoked(claims, reply)).await?;
        Ok((claims, request))
    }

    /// A login that has been made is not refused for a crowded mailbox.
    async fn regions(&self, side: Side) -> Result<Vec<v1::Region>, Refusal> {
        self.gateway.wait(move |gateway, _| gateway.regions(side)).await
    }

    async fn jwt(
        &self,
        jwt: v1::StudioCredentials,
        address: Option<IpAddr>,
    ) -> Result<Credentials, Refusal> {
        let Rejection { refusal, cause } = match self.issuers.check(&jwt.token).await {
            Ok(credentials) => return Ok(credentials),
            Err(rejection) => rejection,
        };
        // A refused JWT counts as an attempt, so that one address cannot flood the log.
        self.gateway.with(move |gateway, now| gateway.count_attempt(now, address)).await?;
        tracing::info!(%cause, "a JWT is refused");
        Err(refusal)
    }
}

/// Returns the player's id, the token, and its lifetime in milliseconds.
fn sign(keys: &Keys, LoggedIn { claims, lifetime }: LoggedIn) -> (String, String, u64) {
    (claims.player.to_string(), keys.signer.login_token(claims), millis(lifetime))
}

fn guest(v1::GuestCredentials { device_secret }: v1::GuestCredentials) -> Credentials {
    Credentials::Guest { device_secret: Password(device_secret) }
}

fn named(
    v1::PasswordCredentials { name, password, create }: v1::PasswordCredentials,
) -> Credentials {
    Credentials::Password { name, password: Password(password), create }
}

fn read_client(client: Option<v1::ClientInfo>) -> Result<Client, Refusal> {
    let v1::ClientInfo { protocol_version, build, platform, test } = present("client", client)?;
    if platform.len() > MAX_PLATFORM_BYTES {
        return Err(invalid("platform", format_args!("at most {MAX_PLATFORM_BYTES} bytes")));
    }
    Ok(Client { protocol_version, build, is_test: test })
}

impl Node {
    pub(crate) async fn login(
        &self,
        request: Request<v1::LoginRequest>,
    ) -> Result<v1::LoginResponse, Refusal> {
        let address = self.limited_address(&request);
        let side = self.side_of(&request);
        let token = self.shared.keys().verifier.login(request.context.token()).ok();
        let request = request.message;
        let credentials = match present("credentials", request.credentials)? {
            login_request::Credentials::Guest(device) => guest(device),
            login_request::Credentials::Password(password) => named(password),
            login_request::Credentials::Studio(jwt) => self.jwt(jwt, address).await?,
        };
        let login = Login { client: read_client(request.client)?, credentials, address, token };
        let logged_in = self.gateway.ask(|gateway, now, reply| gateway.login(now, login, reply));
        let logged_in = logged_in.await?;
        let (player_id, token, expires_in_ms) = sign(&self.shared.keys(), logged_in);
        Ok(v1::LoginResponse {
            player_id,
            token,
            expires_in_ms,
            regions: self.regions(side).await?,
            server_time_us: muster_process::wall_clock_micros(),
        })
    }

    pub(crate) async fn refresh(
        &self,
        request: Request<v1::RefreshRequest>,
    ) -> Result<v1::RefreshResponse, Refusal> {
        // The same keys check and sign, so that a token cannot outlive the end of its key.
        let keys = self.shared.keys();
        let claims = keys.verifier.login(request.context.token())?;
        let side = self.side_of(&request);
        let client = read_client(request.message.client)?;
        let renew =
            move |gateway: &mut Gateway, now, reply| gateway.renew(now, claims, client, reply);
        let (player_id, token, expires_in_ms) = sign(&keys, self.gateway.ask(renew).await?);
        Ok(v1::RefreshResponse {
            player_id,
            token,
            expires_in_ms,
            regions: self.regions(side).await?,
            server_time_us: muster_process::wall_clock_micros(),
        })
    }

    pub(crate) async fn link(
        &self,
        request: Request<v1::LinkRequest>,
    ) -> Result<v1::LinkResponse, Refusal> {
        let address = self.limited_address(&request);
        let (claims, request) = self.claims(request).await?;
        let credentials = match present("credentials", request.credentials)? {
            link_request::Credentials::Guest(device) => guest(device),
            link_request::Credentials::Password(password) => named(password),
            link_request::Credentials::Studio(jwt) => self.jwt(jwt, address).await?,
        };
        let link = move |gateway: &mut Gateway, now, reply| {
            gateway.link(now, claims, credentials, address, reply);
        };
        self.gateway.ask(link).await.map(|()| v1::LinkResponse {})
    }

    pub(crate) async fn unlink(
        &self,
        request: Request<v1::UnlinkRequest>,
    ) -> Result<v1::UnlinkResponse, Refusal> {
        let address = self.limited_address(&request);
        let (claims, request) = self.claims(request).await?;
        let id = parse("identity_id", &request.identity_id)?;
        self.gateway.with(move |gateway, now| gateway.count_attempt(now, address)).await?;
        self.gateway.ask(move |gateway, _, reply| gateway.unlink(claims, id, reply)).await?;
        Ok(v1::UnlinkResponse {})
    }

    pub(crate) async fn change_password(
        &self,
        request: Request<v1::ChangePasswordRequest>,
    ) -> Result<v1::ChangePasswordResponse, Refusal> {
        let address = self.limited_address(&request);
        let (claims, request) = self.claims(request).await?;
        let (old, new) = (Password(request.old_password), Password(request.new_password));
        let change = PasswordChange { name: request.name, old, new };
        let change = move |gateway: &mut Gateway, now, reply| {
            gateway.change_password(now, claims, change, address, reply);
        };
        self.gateway.ask(change).await.map(|()| v1::ChangePasswordResponse {})
    }

    pub(crate) async fn delete_account(
        &self,
        request: Request<v1::DeleteAccountRequest>,
    ) -> Result<v1::DeleteAccountResponse, Refusal> {
        let (claims, _) = self.claims(request).await?;
        self.gateway
            .ask(move |gateway, _, reply| gateway.delete_own_account(claims, reply))
            .await?;
        Ok(v1::DeleteAccountResponse {})
    }
}
