//! Players link and unlink identities here, and delete their own accounts.

use std::net::IpAddr;

use muster_model::{Refusal, Reply};
use muster_records::{Account, Identity, IdentityId, Store};
use muster_types::Time;

use crate::attempts::read_and_remember_address;
use crate::credentials::require_visible_name;
use crate::recovery::{Decided, log_out, remove_identity};
use crate::{Claims, Credentials, Effect, Gateway, Password};

const MAX_IDENTITIES: usize = 16;

/// A link that is under way.
struct Link {
    claims: Claims,
    identity: Identity,
    address: Option<IpAddr>,
}

impl Gateway {
    /// Lets these credentials log in as the player from now on.
    pub fn link(
        &mut self,
        now: Time,
        claims: Claims,
        credentials: Credentials,
        address: Option<IpAddr>,
        reply: Reply<()>,
    ) {
        let counted = credentials.identity().and_then(|identity| {
            self.count_attempt(now, address)?;
            self.count_link(now, &identity, claims.player, address).map(|()| identity)
        });
        let link = match counted {
            Ok(identity) => Link { claims, identity, address },
            Err(refusal) => return self.answer(reply, Err(refusal)),
        };
        self.with_recent_login(claims, reply, move |gateway, reply| {
            let Credentials::Password { password, .. } = credentials else {
                return gateway.store_link(link, None, reply);
            };
            let password = password.normalized();
            let to_hash = password.clone();
            gateway.hash(
                |then| Effect::HashPassword(to_hash, then),
                reply,
                move |gateway, hash, reply| gateway.store_link(link, Some((password, hash)), reply),
            );
        });
    }

    fn store_link(&mut self, link: Link, password: Option<(Password, String)>, reply: Reply<()>) {
        let Link { claims, identity, address } = link;
        let (password, password_hash) = password.unzip();
        let ours = Account { player: claims.player, password_hash };
        let link = move |store: &mut dyn Store| {
            // The token may have been revoked while the password was hashed.
            if let Err(refusal) = claims.stamp.check(store.lock_player(claims.player)?) {
                return Ok(Err(refusal));
            }
            let linked = add_identity(store, &identity, &ours)?;
            if linked.as_ref() == Ok(&ours) {
                read_and_remember_address(store, &identity, address)?;
                return Ok(Ok(None));
            }
            Ok(linked.map(|earlier| earlier.password_hash))
        };
        self.query(link, reply, |gateway, _, linked, reply| match (linked, password) {
            // The name was the player's already. That is a retry only if the password is the same.
            (Ok(Some(earlier_hash)), Some(password)) => gateway.hash(
                |then| Effect::CheckPassword(password, earlier_hash, then),
                reply,
                |gateway, same, reply| {
                    gateway.answer(reply, if same { Ok(()) } else { Err(Refusal::NameTaken) });
                },
            ),
            (linked, _) => gateway.answer(reply, linked.map(drop)),
        });
    }

    /// Removes an identity, and ends the other tokens, since it may have earned some of them.
    pub fn unlink(&mut self, claims: Claims, id: IdentityId, reply: Reply<()>) {
        let Claims { player, stamp, .. } = claims;
        let unlink = move |store: &mut dyn Store| {
            if let Err(refusal) = stamp.check(store.lock_player(player)?) {
                return Ok(Err(refusal));
            }
            match remove_identity(store, player, id)? {
                // An identity that is gone makes this a retry, which may yet have a session to end.
                Ok(()) | Err(Refusal::NotFound(_)) => log_out(store, player, stamp.id),
                Err(refusal) => Ok(Err(refusal)),
            }
        };
        self.with_recent_login(claims, reply, move |gateway, reply| {
            gateway.end_logins(player, unlink, reply);
        });
    }

    /// A banned player is refused, or a new account with the same identity would end the ban.
    pub fn delete_own_account(&mut self, claims: Claims, reply: Reply<()>) {
        let found = move |gateway: &mut Self, now, record: Option<_>, reply| {
            if record.is_none() {
                // This is a retry.
                return gateway.answer(reply, Ok(()));
            }
            let checked = gateway.authorize(now, record, claims.stamp);
            match checked.and_then(|_| gateway.require_recent_login(now, claims)) {
                Ok(()) => gateway.delete_account(claims.player, reply),
                Err(refusal) => gateway.answer(reply, Err(refusal)),
            }
        };
        self.query(move |store| store.player(claims.player), reply, found);
    }
}

/// Links an identity to a player who is locked, and gives the account that it now has.
pub(super) fn add_identity(
    store: &mut dyn Store,
    identity: &Identity,
    ours: &Account,
) -> Decided<Account> {
    let linked = match store.account(identity)? {
        Some(earlier) => Ok(earlier),
        None if store.identities(ours.player)?.len() >= MAX_IDENTITIES => {
            let full = format!("a player has at most {MAX_IDENTITIES} identities");
            Err(Refusal::LimitExceeded(full.into()))
        }
        None => match require_visible_name(identity) {
            Ok(()) => store.link(identity, ours)?.ok_or(Refusal::InvalidToken),
            Err(refusal) => Err(refusal),
        },
    };
    Ok(linked.and_then(|account| {
        if account.player == ours.player { Ok(account) } else { Err(Refusal::IdentityTaken) }
    }))
}
