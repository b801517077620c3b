//! Changes a player's password.

use std::net::IpAddr;

use muster_model::{Refusal, Reply};
use muster_records::{Identity, PlayerRecord, Store, StoreResult};
use muster_types::Time;

use crate::attempts::{Familiarity, read_and_remember_address};
use crate::recovery::{log_out, set_password};
use crate::{Claims, Effect, Gateway, Password, named};

#[derive(Debug, Clone)]
pub struct PasswordChange {
    pub name: String,
    pub old: Password,
    pub new: Password,
}

/// A change that is under way.
#[derive(Clone)]
struct Attempt {
    claims: Claims,
    identity: Identity,
    address: Option<IpAddr>,
    old: Password,
    new: Password,
}

/// The stored data that a change needs.
struct Found {
    record: Option<PlayerRecord>,
    /// This is the password's hash, if the name is the caller's.
    hash: Option<String>,
    familiarity: Familiarity,
}

impl Attempt {
    fn new(
        claims: Claims,
        change: PasswordChange,
        address: Option<IpAddr>,
    ) -> Result<Self, Refusal> {
        let old = change.old.checked("old_password")?;
        let new = change.new.checked("new_password")?;
        Ok(Self { claims, identity: named(&change.name)?, address, old, new })
    }

    fn read(&self, store: &mut dyn Store) -> StoreResult<Found> {
        let player = self.claims.player;
        let record = store.player(player)?;
        let stored = store.stored_account(&self.identity)?;
        let Some(stored) = stored.filter(|stored| stored.account.player == player) else {
            return Ok(Found { record, hash: None, familiarity: Familiarity::default() });
        };
        let familiarity = Familiarity::of(
            &self.identity,
            &stored,
            record.clone(),
            Some(self.claims),
            self.address,
        );
        Ok(Found { record, hash: stored.account.password_hash, familiarity })
    }
}

impl Gateway {
    /// Requires the old password as well as a token, so that a stolen token locks nobody out.
    pub fn change_password(
        &mut self,
        now: Time,
        claims: Claims,
        change: PasswordChange,
        address: Option<IpAddr>,
        reply: Reply<()>,
    ) {
        let attempt = Attempt::new(claims, change, address);
        let attempt =
            match attempt.and_then(|attempt| self.count_attempt(now, address).map(|()| attempt)) {
                Ok(attempt) => attempt,
                Err(refusal) => return self.answer(reply, Err(refusal)),
            };
        let reading = attempt.clone();
        self.query(
            move |store| reading.read(store),
            reply,
            move |gateway, now, found: Found, reply| {
                let Found { record, hash, familiarity } = found;
                let counted = gateway.require_unbanned(now, record.clone()).and_then(|_| {
                    gateway.count_guess(now, &attempt.identity, address, familiarity)
                });
                match (counted, claims.stamp.check(record), hash) {
                    (Err(refusal), ..) | (_, Err(refusal), None) => {
                        gateway.answer(reply, Err(refusal))
                    }
                    (_, Ok(_), None) => gateway.answer(reply, Err(Refusal::WrongCredentials)),
                    (_, Ok(_), Some(hash)) => gateway.check_old_password(now, attempt, hash, reply),
                    // The change itself may have revoked the token.
                    (_, Err(revoked), Some(hash)) => {
                        gateway.repeat_change(attempt, hash, revoked, reply)
                    }
                }
            },
        );
    }

    fn check_old_password(&mut self, now: Time, attempt: Attempt, hash: String, reply: Reply<()>) {
        // An older token has lain on the device, so a thief may have a copy of this very one.
        let is_recent = self.require_recent_login(now, attempt.claims).is_ok();
        let spared = attempt.claims.stamp.id.filter(|_| is_recent);
        let old = attempt.old.clone();
        let stored = hash.clone();
        let checked = move |gateway: &mut Self, is_right, reply| {
            if is_right {
                gateway.replace_password(attempt, hash, spared, reply);
            } else {
                gateway.repeat_change(attempt, hash, Refusal::WrongCredentials, reply);
            }
        };
        self.hash(|then| Effect::CheckPassword(old, stored, then), reply, checked);
    }

    /// If the new password is in place already this is a retry, which may yet have a session to end.
    fn repeat_change(
        &mut self,
        attempt: Attempt,
        hash: String,
        otherwise: Refusal,
        reply: Reply<()>,
    ) {
        let player = attempt.claims.player;
        let checked = move |gateway: &mut Self, is_done: bool, reply| {
            if !is_done {
                return gateway.answer(reply, Err(otherwise));
            }
            let read =
                move |store: &mut dyn Store| Ok(store.player(player)?.ok_or(Refusal::InvalidToken));
            gateway.end_logins(player, read, reply);
        };
        self.hash(|then| Effect::CheckPassword(attempt.new, hash, then), reply, checked);
    }

    fn replace_password(
        &mut self,
        attempt: Attempt,
        old_hash: String,
        spared: Option<u64>,
        reply: Reply<()>,
    ) {
        let Attempt { claims, identity, address, new, .. } = attempt;
        let hashed = move |gateway: &mut Self, hash: String, reply| {
            let replace = move |store: &mut dyn Store| {
                let replaced = match claims.stamp.check(store.lock_player(claims.player)?) {
                    Ok(_) => set_password(store, &identity, &old_hash, &hash)?,
                    Err(refusal) => Err(refusal),
                };
                if let Err(refusal) = replaced {
                    return Ok(Err(refusal));
                }
                read_and_remember_address(store, &identity, address)?;
                log_out(store, claims.player, spared)
            };
            gateway.end_logins(claims.player, replace, reply);
        };
        self.hash(|then| Effect::HashPassword(new, then), reply, hashed);
    }
}
