//! The player's login: its token, which is kept fresh, and the calls that change who can log in.

use std::time::Duration;

use bytes::Bytes;
use muster_messages::Error;
use muster_messages::v1::{self, Reason};
use muster_types::Time;

use crate::call::{Call, decode};
use crate::clock::ClockOffset;
use crate::credentials::Credentials;
use crate::io::Io;
use crate::regions::Regions;

/// A token with less than this to live is no longer refreshed.
const LAST_REFRESH: Duration = Duration::from_millis(200);

pub(crate) struct Account {
    info: v1::ClientInfo,
    /// The first login sets this, with the servers' clock as that login measured it.
    pub(crate) player: Option<(String, ClockOffset)>,
    /// An account that was resumed from a token has none.
    credentials: Option<Credentials>,
    refresh: Option<Refresh>,
}

/// A token is replaced whenever half of what was left of its life has passed.
struct Refresh {
    expires: Time,
    due: Time,
    call: Call,
}

/// One of the game's calls to a gateway, with whatever must come before and after it.
pub(crate) struct AccountRequest {
    first: Option<Preliminary>,
    call: Call,
    on_success: OnSuccess,
    has_logged_in_again: bool,
}

enum Preliminary {
    /// If the credentials no longer work, the request fails with `otherwise`, where that is set.
    LogIn { call: Call, credentials: Credentials, otherwise: Option<Error> },
    /// This finds out whether the identity with this id is the one that the account logged in with.
    FindIdentity { call: Call, id: String },
}

enum OnSuccess {
    Nothing,
    AdoptLogin(Credentials),
    AdoptRefresh,
    SetCredentials(Option<Credentials>),
}

impl AccountRequest {
    pub(crate) fn plain(call: Call) -> Self {
        Self { first: None, call, on_success: OnSuccess::Nothing, has_logged_in_again: false }
    }
}

impl Account {
    pub(crate) fn new(info: v1::ClientInfo) -> Self {
        Self { info, player: None, credentials: None, refresh: None }
    }

    /// A login carries the earlier token, which keeps strangers' guesses from holding it up.
    fn login_call(&self, credentials: &Credentials) -> Call {
        let credentials = Some(credentials.0.clone());
        Call::of(&v1::LoginRequest { client: Some(self.info.clone()), credentials })
    }

    fn refresh_call(&self) -> Call {
        Call::of(&v1::RefreshRequest { client: Some(self.info.clone()) })
    }

    pub(crate) fn log_in(&self, credentials: Credentials) -> AccountRequest {
        let request = AccountRequest::plain(self.login_call(&credentials));
        AccountRequest { on_success: OnSuccess::AdoptLogin(credentials), ..request }
    }

    pub(crate) fn resume(&self, token: String) -> AccountRequest {
        let request = AccountRequest::plain(self.refresh_call().with_token(token));
        AccountRequest { on_success: OnSuccess::AdoptRefresh, ..request }
    }

    pub(crate) fn request(&self, call: Call) -> AccountRequest {
        let mut request = AccountRequest::plain(call);
        if let Some(change) = request.call.request::<v1::ChangePasswordRequest>() {
            // The token that makes the change stays good, so it must be one that nobody has copied.
            let credentials = Credentials::password(&change.name, change.old_password);
            let call = self.login_call(&credentials);
            request.first = Some(Preliminary::LogIn { call, credentials, otherwise: None });
            let new = Credentials::password(change.name, change.new_password);
            request.on_success = OnSuccess::SetCredentials(Some(new));
        } else if let Some(unlink) = request.call.request::<v1::UnlinkRequest>() {
            let call = Call::of(&v1::GetProfileRequest {});
            request.first = Some(Preliminary::FindIdentity { call, id: unlink.identity_id });
        }
        request
    }

    pub(crate) fn poll_request(
        &mut self,
        io: &mut Io,
        request: &mut AccountRequest,
    ) -> Option<Result<Bytes, Error>> {
        loop {
            if let Err(error) = self.poll_preliminary(io, request)? {
                return Some(Err(error));
            }
            match (request.call.poll(io, None)?, self.credentials.clone()) {
                (Err(error), Some(credentials))
                    if error.reason() == Reason::RecentLoginRequired
                        && !request.has_logged_in_again =>
                {
                    let call = self.login_call(&credentials);
                    request.first =
                        Some(Preliminary::LogIn { call, credentials, otherwise: Some(error) });
                    request.call = request.call.afresh();
                    request.has_logged_in_again = true;
                }
                (Err(error), _) => return Some(Err(error)),
                (Ok(response), _) => {
                    return Some(self.succeed(io, request, response.clone()).map(|()| response));
                }
            }
        }
    }

    fn poll_preliminary(
        &mut self,
        io: &mut Io,
        request: &mut AccountRequest,
    ) -> Option<Result<(), Error>> {
        let outcome = match &mut request.first {
            None => Ok(()),
            Some(Preliminary::LogIn { call, credentials, otherwise }) => {
                let response = call.poll(io, None)?;
                let adopted =
                    response.and_then(|login| self.adopt_login(io, call, login, credentials));
                // A JWT may have expired since, so the game must bring new credentials.
                adopted.map_err(|error| match error.reason() {
                    Reason::InvalidToken | Reason::WrongCredentials => {
                        otherwise.take().unwrap_or(error)
                    }
                    _ => error,
                })
            }
            Some(Preliminary::FindIdentity { call, id }) => {
                call.poll_for(io, None)?.map(|profile: v1::GetProfileResponse| {
                    if profile.linked_identities.iter().any(|own| own.current && own.id == *id) {
                        // Another login with these credentials would make a new account.
                        request.on_success = OnSuccess::SetCredentials(None);
                    }
                })
            }
        };
        request.first = None;
        Some(outcome)
    }

    fn succeed(
        &mut self,
        io: &mut Io,
        request: &AccountRequest,
        response: Bytes,
    ) -> Result<(), Error> {
        match &request.on_success {
            OnSuccess::Nothing => {}
            OnSuccess::AdoptLogin(own) => self.adopt_login(io, &request.call, response, own)?,
            OnSuccess::AdoptRefresh => self.adopt(io, request.call.sent_at(), decode(response)?)?,
            OnSuccess::SetCredentials(credentials) => self.credentials.clone_from(credentials),
        }
        Ok(())
    }

    fn adopt_login(
        &mut self,
        io: &mut Io,
        call: &Call,
        response: Bytes,
        credentials: &Credentials,
    ) -> Result<(), Error> {
        let v1::LoginResponse { player_id, token, expires_in_ms, server_time_us, regions } =
            decode(response)?;
        let response =
            v1::RefreshResponse { player_id, token, expires_in_ms, server_time_us, regions };
        self.adopt(io, call.sent_at(), response)?;
        self.credentials = Some(credentials.clone());
        Ok(())
    }

    /// Switches to a new token, and drops any refresh of the old one that is under way.
    fn adopt(
        &mut self,
        io: &mut Io,
        sent: Time,
        response: v1::RefreshResponse,
    ) -> Result<(), Error> {
        let clock = ClockOffset::new(sent, Time::from_micros(response.server_time_us), io.now);
        let (player, _) = self.player.get_or_insert_with(|| (response.player_id.clone(), clock));
        if *player != response.player_id {
            return Err(Error::new(
                Reason::WrongCredentials,
                "these credentials are another player's",
            ));
        }
        io.token = Some(response.token);
        io.regions = Regions::new(io.now, response.regions);
        self.plan_refresh(io.now, io.now + Duration::from_millis(response.expires_in_ms));
        Ok(())
    }

    fn plan_refresh(&mut self, now: Time, expires: Time) {
        let left = expires.since(now);
        let refresh = Refresh { expires, due: now + left / 2, call: self.refresh_call() };
        self.refresh = (left > LAST_REFRESH).then_some(refresh);
    }

    pub(crate) fn keep_token_fresh(&mut self, io: &mut Io) {
        while let Some(Refresh { expires, due, call }) = &mut self.refresh
            && io.is_due(*due)
            && let Some(outcome) = call.poll_for(io, None)
        {
            let (expires, sent) = (*expires, call.sent_at());
            match outcome.and_then(|response| self.adopt(io, sent, response)) {
                Ok(()) => {}
                Err(error) if error.reason() == Reason::InvalidToken => self.refresh = None,
                Err(_) => self.plan_refresh(io.now, expires),
            }
        }
    }
}
