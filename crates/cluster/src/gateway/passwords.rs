//! Changing a password.

use std::net::IpAddr;

use muster_types::{PlayerId, Time};

use super::credentials::require_password;
use super::{Credentials, Effect, Gateway, Password};
use crate::store::{Account, Identity, Store};
use crate::{Refusal, Reply};

#[derive(Debug, Clone)]
pub struct PasswordChange {
    pub name: String,
    pub old: Password,
    pub new: Password,
}

impl Gateway {
    /// It takes the old password as well as a token, so that a stolen token locks nobody out.
    pub fn change_password(
        &mut self,
        now: Time,
        player: PlayerId,
        change: PasswordChange,
        address: Option<IpAddr>,
        reply: Reply<()>,
    ) {
        let PasswordChange { name, old, new } = change;
        let claimed = Credentials::Password { name, password: old.clone(), create: false };
        let identity = require_password("old_password", &old)
            .and_then(|()| require_password("new_password", &new))
            .and_then(|()| self.identify(now, &claimed, address));
        let identity = match identity {
            Ok(identity) => identity,
            Err(refusal) => return self.answer(reply, Err(refusal)),
        };
        let (old, new, wanted) = (old.normalized(), new.normalized(), identity.clone());
        let found = move |gateway: &mut Self, _, account: Option<Account>, reply| match account
            .filter(|it| it.player == player)
            .and_then(|it| it.password_hash)
        {
            Some(hash) => gateway.check_old_password(identity, hash, old, new, reply),
            None => gateway.answer(reply, Err(Refusal::WrongCredentials)),
        };
        self.with_standing(player, reply, move |gateway, _, reply| {
            gateway.query(move |store| store.account(&wanted), reply, found);
        });
    }

    fn check_old_password(
        &mut self,
        identity: Identity,
        hash: String,
        old: Password,
        new: Password,
        reply: Reply<()>,
    ) {
        let stored = hash.clone();
        let checked = move |gateway: &mut Self, is_right, reply| {
            if is_right {
                return gateway.replace_password(identity, hash, new, reply);
            }
            // This is a retry if the new one is in place already.
            gateway.hash(
                |then| Effect::CheckPassword(new, hash, then),
                reply,
                |gateway, is_done: bool, reply| {
                    gateway.answer(reply, is_done.then_some(()).ok_or(Refusal::WrongCredentials));
                },
            );
        };
        self.hash(|then| Effect::CheckPassword(old, stored, then), reply, checked);
    }

    fn replace_password(
        &mut self,
        identity: Identity,
        seen: String,
        new: Password,
        reply: Reply<()>,
    ) {
        let hashed = move |gateway: &mut Self, hash: String, reply| {
            let replace =
                move |store: &mut dyn Store| store.replace_password(&identity, &seen, &hash);
            gateway.query(replace, reply, |gateway, _, replaced: bool, reply| {
                let overtaken = Refusal::unavailable("the password was changed at this moment");
                gateway.answer(reply, replaced.then_some(()).ok_or(overtaken));
            });
        };
        self.hash(|then| Effect::HashPassword(new, then), reply, hashed);
    }
}
