//! Logging in, and renewing a token.

use std::net::IpAddr;
use std::time::Duration;

use muster_types::{PROTOCOL_VERSION, PlayerId, Time};
use rand::RngExt;

use super::arrival::keeping_places;
use super::{Claims, Credentials, Effect, Fixed, Gateway, Password, Subscriber, throttle};
use crate::store::{Account, Candidate, Identity, PlayerRecord, Query, Store};
use crate::{Refusal, Reply, Then};

#[derive(Debug, Clone)]
pub struct Login {
    pub client: Client,
    pub credentials: Credentials,
    /// Where the call came from. Without it, no rate limit applies.
    pub address: Option<IpAddr>,
}

/// What a client says of itself.
#[derive(Debug, Clone, Copy)]
pub struct Client {
    pub protocol_version: u32,
    pub build: u32,
    /// An account that this client creates is a test account.
    pub is_test: bool,
}

impl Default for Client {
    fn default() -> Self {
        Self { protocol_version: PROTOCOL_VERSION, build: 0, is_test: false }
    }
}

impl From<Credentials> for Login {
    fn from(credentials: Credentials) -> Self {
        Self { client: Client::default(), credentials, address: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LoggedIn {
    pub claims: Claims,
    pub lifetime: Duration,
}

/// A login that is under way.
struct Attempt {
    identity: Identity,
    client: Client,
    fixed: Fixed,
    /// Of a password login, with whether it may create the account.
    password: Option<(Password, bool)>,
}

impl Gateway {
    pub fn login(&mut self, now: Time, login: Login, reply: Reply<LoggedIn>) {
        let Login { client, credentials, address } = login;
        let identity = match self
            .check_client(client)
            .and_then(|()| self.identify(now, &credentials, address))
        {
            Ok(identity) => identity,
            Err(refusal) => return self.answer(reply, Err(refusal)),
        };
        let attempt = Attempt { identity, client, fixed: Fixed::default(), password: None };
        let Err(closed) = self.controls.require_open() else {
            return self.prove(attempt, credentials, reply);
        };
        // A running match goes on during maintenance, so its players may come back.
        let identity = attempt.identity.clone();
        let rejoins = move |store: &mut dyn Store| {
            let Some(Account { player, .. }) = store.account(&identity)? else { return Ok(false) };
            Ok(keeping_places(store, &[player])?.contains(&player))
        };
        // The store may be what is under maintenance.
        let decide = move |gateway: &mut Self, _, rejoins: Result<bool, Refusal>| match rejoins {
            Ok(true) => gateway.prove(attempt, credentials, reply),
            Ok(false) | Err(_) => gateway.answer(reply, Err(closed)),
        };
        self.effects.push_back(Effect::Query(Query::new(rejoins, decide)));
    }

    fn prove(&mut self, mut attempt: Attempt, credentials: Credentials, reply: Reply<LoggedIn>) {
        match credentials {
            Credentials::Guest { .. } => self.enter(attempt, None, reply),
            Credentials::Studio { fixed, .. } => {
                self.enter(Attempt { fixed, ..attempt }, None, reply)
            }
            Credentials::Password { password, create, .. } => {
                let (identity, password) = (attempt.identity.clone(), password.normalized());
                attempt.password = Some((password.clone(), create));
                let found = move |gateway: &mut Self, _, account, reply| match account {
                    Some(account) => gateway.verify(attempt, account, reply),
                    None if create => gateway.hash(
                        |then| Effect::HashPassword(password, then),
                        reply,
                        |gateway, hash, reply| gateway.enter(attempt, Some(hash), reply),
                    ),
                    None => gateway.answer(reply, Err(Refusal::WrongCredentials)),
                };
                self.query(move |store| store.account(&identity), reply, found);
            }
        }
    }

    /// Gives a later token for one that is still good, up to a limit from the login.
    pub fn renew(&mut self, now: Time, claims: Claims, client: Client, reply: Reply<LoggedIn>) {
        let claims = Claims { build: client.build, ..claims };
        match self.check_client(client).and_then(|()| self.authenticate(now, claims)) {
            Ok(claims) => self.with_standing(claims.player, reply, move |gateway, now, reply| {
                gateway.answer(reply, gateway.extend(now, claims));
            }),
            Err(refusal) => self.answer(reply, Err(refusal)),
        }
    }

    fn check_client(&self, client: Client) -> Result<(), Refusal> {
        if client.protocol_version != PROTOCOL_VERSION {
            return Err(Refusal::UnsupportedVersion);
        }
        self.controls.require_build(client.build)
    }

    /// Finds whose credentials these claim to be, and counts the attempt.
    pub(super) fn identify(
        &mut self,
        now: Time,
        credentials: &Credentials,
        address: Option<IpAddr>,
    ) -> Result<Identity, Refusal> {
        let (identity, limits) = (credentials.identity()?, self.settings.logins);
        if let Some(address) = address {
            self.by_address.take(now, &Subscriber::at(address).0, limits.per_address_per_minute)?;
            self.by_account.take(
                now,
                &throttle::account(&identity),
                limits.per_account_per_minute,
            )?;
        }
        Ok(identity)
    }

    /// Makes the account, unless the identity has one.
    fn enter(&mut self, attempt: Attempt, password_hash: Option<String>, reply: Reply<LoggedIn>) {
        let ours = PlayerId(self.rng.random());
        let candidate = Candidate {
            identity: attempt.identity.clone(),
            account: Account { player: ours, password_hash },
            is_test: attempt.client.is_test,
        };
        self.gather(candidate, move |gateway, now, account| match account {
            Ok(account) if account.player == ours => {
                gateway.answer(reply, gateway.admit(now, ours, &attempt));
            }
            Ok(account) => gateway.verify(attempt, account, reply),
            Err(refusal) => gateway.answer(reply, Err(refusal)),
        });
    }

    /// Logs in to an account that was there before, if only by this client's own earlier call.
    fn verify(&mut self, mut attempt: Attempt, account: Account, reply: Reply<LoggedIn>) {
        let Some((password, create)) = attempt.password.take() else {
            return self.with_standing(account.player, reply, move |gateway, now, reply| {
                gateway.answer(reply, gateway.admit(now, account.player, &attempt));
            });
        };
        let hash = account.password_hash.clone().unwrap_or_default();
        self.hash(
            |then| Effect::CheckPassword(password, hash, then),
            reply,
            move |gateway, matches, reply| match (matches, create) {
                (true, _) => gateway.verify(attempt, account, reply),
                (false, true) => gateway.answer(reply, Err(Refusal::NameTaken)),
                (false, false) => gateway.answer(reply, Err(Refusal::WrongCredentials)),
            },
        );
    }

    /// Goes on if the player still exists, and is not banned.
    pub(super) fn with_standing<R: Send + 'static>(
        &mut self,
        player: PlayerId,
        reply: Reply<R>,
        next: impl FnOnce(&mut Self, Time, Reply<R>) + Send + 'static,
    ) {
        let found = |gateway: &mut Self, now, record: Option<PlayerRecord>, reply| match gateway
            .in_good_standing(now, record)
        {
            Ok(_) => next(gateway, now, reply),
            Err(refusal) => gateway.answer(reply, Err(refusal)),
        };
        self.query(move |store| store.player(player), reply, found);
    }

    /// Starts a slow password effect, unless too many are waiting already.
    pub(super) fn hash<T: Send + 'static, R: Send + 'static>(
        &mut self,
        effect: impl FnOnce(Then<Self, T>) -> Effect,
        reply: Reply<R>,
        next: impl FnOnce(&mut Self, T, Reply<R>) + Send + 'static,
    ) {
        if self.hashing >= self.settings.logins.max_hashing.get() {
            return self.answer(reply, Err(Refusal::unavailable("too many password logins")));
        }
        self.hashing += 1;
        self.effects.push_back(effect(Then::new(|gateway: &mut Self, _, outcome| {
            gateway.hashing -= 1;
            match outcome {
                Ok(output) => next(gateway, output, reply),
                Err(refusal) => gateway.answer(reply, Err(refusal)),
            }
        })));
    }

    fn admit(&self, now: Time, player: PlayerId, attempt: &Attempt) -> Result<LoggedIn, Refusal> {
        let (logged_in_at, build, fixed) =
            (self.timestamp(now)?, attempt.client.build, attempt.fixed);
        self.extend(now, Claims { player, logged_in_at, expires_at: logged_in_at, build, fixed })
    }

    fn extend(&self, now: Time, claims: Claims) -> Result<LoggedIn, Refusal> {
        let (now, limit) =
            (self.timestamp(now)?, claims.logged_in_at + self.settings.login_lifetime);
        let expires_at = limit.min(now + self.settings.token_lifetime);
        Ok(LoggedIn { claims: Claims { expires_at, ..claims }, lifetime: expires_at.since(now) })
    }
}
