use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use muster_types::{PROTOCOL_VERSION, PlayerId, Time};
use rand::RngExt;
use sha2::{Digest, Sha256};

use super::{Claims, Effect, Fixed, Gateway};
use crate::store::{Account, Identity, IdentityKind};
use crate::{Refusal, Reply, Then};

/// Passwords waiting to be hashed or checked. Past this, password logins are told to try again.
const MAX_PASSWORD_LOGINS: usize = 256;

#[derive(Debug, Clone)]
pub struct Login {
    pub protocol_version: u32,
    pub credentials: Credentials,
}

#[derive(Debug, Clone)]
pub enum Credentials {
    Guest {
        device_secret: Password,
    },
    Password {
        name: String,
        password: Password,
        create: bool,
    },
    /// From a token whose signature, issuer, audience and expiry the driver has checked.
    Studio {
        subject: String,
        fixed: Fixed,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LoggedIn {
    pub claims: Claims,
    pub lifetime: Duration,
}

/// A secret that stays out of logs.
#[derive(Clone)]
pub struct Password(pub String);

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Password(..)")
    }
}

impl Login {
    fn identity(&self) -> Result<Identity, Refusal> {
        if self.protocol_version != PROTOCOL_VERSION {
            return Err(Refusal::UnsupportedVersion);
        }
        match &self.credentials {
            Credentials::Guest { device_secret } => {
                require_length("device_secret", &device_secret.0, 16..=256)?;
                // The secret is long and random, so a fast hash protects it well enough.
                let subject = Sha256::digest(&device_secret.0).to_vec();
                Ok(Identity { kind: IdentityKind::Guest, subject })
            }
            Credentials::Studio { subject, .. } => {
                require_length("sub", subject, 1..=256)?;
                Ok(Identity { kind: IdentityKind::Studio, subject: subject.clone().into() })
            }
            Credentials::Password { name, password, .. } => {
                require_length("name", name, 1..=64)?;
                require_length("password", &password.0, 8..=256)?;
                if name.trim() != name || name.contains(char::is_control) {
                    let rule = "name: no control character, and no space at either end";
                    return Err(Refusal::Invalid(rule.into()));
                }
                Ok(Identity { kind: IdentityKind::Password, subject: name.to_lowercase().into() })
            }
        }
    }
}

fn require_length(field: &str, text: &str, bytes: RangeInclusive<usize>) -> Result<(), Refusal> {
    if bytes.contains(&text.len()) {
        return Ok(());
    }
    Err(Refusal::Invalid(format!("{field}: must be {} to {} bytes", bytes.start(), bytes.end())))
}

/// A password login that is under way.
struct Attempt {
    identity: Identity,
    password: Password,
    create: bool,
}

impl Gateway {
    pub fn login(&mut self, login: Login, reply: Reply<LoggedIn>) {
        let identity = match login.identity() {
            Ok(identity) => identity,
            Err(refusal) => return self.answer(reply, Err(refusal)),
        };
        match login.credentials {
            Credentials::Guest { .. } => self.enter(identity, Fixed::default(), reply),
            Credentials::Studio { fixed, .. } => self.enter(identity, fixed, reply),
            Credentials::Password { password, create, .. } => {
                let attempt = Attempt { identity: identity.clone(), password, create };
                self.query(
                    move |store| store.account(&identity),
                    reply,
                    |gateway, _, account, reply| match account {
                        Some(account) => gateway.check_password(attempt, account, reply),
                        None if attempt.create => gateway.register(attempt, reply),
                        None => gateway.answer(reply, Err(Refusal::WrongCredentials)),
                    },
                );
            }
        }
    }

    /// Logs in an identity that needs no further proof, and makes its account the first time.
    fn enter(&mut self, identity: Identity, fixed: Fixed, reply: Reply<LoggedIn>) {
        let fresh = self.new_account(None);
        self.query(
            move |store| store.create_account(&identity, &fresh),
            reply,
            move |gateway, now, account, reply| gateway.admit(now, account.player, fixed, reply),
        );
    }

    fn new_account(&mut self, password_hash: Option<String>) -> Account {
        Account { player: PlayerId(self.rng.random()), password_hash }
    }

    fn check_password(&mut self, attempt: Attempt, account: Account, reply: Reply<LoggedIn>) {
        let Account { player, password_hash } = account;
        let Attempt { password, create, .. } = attempt;
        self.hash(
            |then| Effect::CheckPassword(password, password_hash.unwrap_or_default(), then),
            reply,
            move |gateway, now, matches, reply| match (matches, create) {
                (true, _) => gateway.admit(now, player, Fixed::default(), reply),
                (false, true) => gateway.answer(reply, Err(Refusal::NameTaken)),
                (false, false) => gateway.answer(reply, Err(Refusal::WrongCredentials)),
            },
        );
    }

    fn register(&mut self, attempt: Attempt, reply: Reply<LoggedIn>) {
        let password = attempt.password.clone();
        self.hash(
            |then| Effect::HashPassword(password, then),
            reply,
            |gateway, _, hash, reply| gateway.store_account(attempt, hash, reply),
        );
    }

    fn store_account(&mut self, attempt: Attempt, hash: String, reply: Reply<LoggedIn>) {
        let (identity, fresh) = (attempt.identity.clone(), self.new_account(Some(hash)));
        let ours = fresh.player;
        self.query(
            move |store| store.create_account(&identity, &fresh),
            reply,
            move |gateway, now, account, reply| {
                if account.player == ours {
                    gateway.admit(now, ours, Fixed::default(), reply);
                } else {
                    // Another call took the name meanwhile, and it may be this client's own retry.
                    gateway.check_password(attempt, account, reply);
                }
            },
        );
    }

    /// Starts a slow password effect, unless too many are waiting already.
    fn hash<T: Send + 'static>(
        &mut self,
        effect: impl FnOnce(Then<Self, T>) -> Effect,
        reply: Reply<LoggedIn>,
        next: impl FnOnce(&mut Self, Time, T, Reply<LoggedIn>) + Send + 'static,
    ) {
        if self.password_logins == MAX_PASSWORD_LOGINS {
            return self.answer(reply, Err(Refusal::unavailable("too many password logins")));
        }
        self.password_logins += 1;
        self.effects.push_back(effect(Then::new(|gateway: &mut Self, now, outcome| {
            gateway.password_logins -= 1;
            match outcome {
                Ok(output) => next(gateway, now, output, reply),
                Err(refusal) => gateway.answer(reply, Err(refusal)),
            }
        })));
    }

    fn admit(&mut self, now: Time, player: PlayerId, fixed: Fixed, reply: Reply<LoggedIn>) {
        let lifetime = self.settings.token_lifetime;
        let claims =
            self.timestamp(now + lifetime).map(|expires_at| Claims { player, expires_at, fixed });
        self.answer(reply, claims.map(|claims| LoggedIn { claims, lifetime }));
    }
}
