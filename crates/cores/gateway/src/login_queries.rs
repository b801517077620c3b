//! The store queries of a login to an account that is there already.

use std::net::IpAddr;

use muster_model::Refusal;
use muster_records::{Account, Identity, PlayerRecord, Store, StoreResult, StoredAccount};

use crate::attempts::{Familiarity, remember_address};
use crate::display_names::follow_token;
use crate::gathering::{Gathered, Gathering};
use crate::{Claims, Gateway};

/// Gives the account of a name, and the signs that an attempt at its password is its owner's.
pub(super) struct ReadAccount {
    pub(super) identity: Identity,
    pub(super) token: Option<Claims>,
    pub(super) address: Option<IpAddr>,
}

impl Gathered for ReadAccount {
    type Output = (Option<Account>, Familiarity);

    fn gathering(gateway: &mut Gateway) -> &mut Gathering<Self> {
        &mut gateway.gatherings.names
    }

    fn run(store: &mut dyn Store, all: &[Self]) -> StoreResult<Vec<Self::Output>> {
        let accounts =
            store.accounts(&Vec::from_iter(all.iter().map(|own| own.identity.clone())))?;
        let holders = Vec::from_iter(all.iter().filter_map(|own| Some(own.token?.player)));
        let mut records = store.players(&holders)?.into_iter();
        let judge = |(own, stored): (&Self, Option<StoredAccount>)| {
            let record = own.token.and_then(|_| records.next().flatten());
            let Some(stored) = stored else { return Default::default() };
            let familiarity =
                Familiarity::of(&own.identity, &stored, record, own.token, own.address);
            (Some(stored.account), familiarity)
        };
        Ok(all.iter().zip(accounts).map(judge).collect())
    }
}

/// Gives the player's record, and says whether their name has changed. It is refused if the identity
/// has been unlinked, or has another password by now.
pub(super) struct Confirm {
    pub(super) identity: Identity,
    pub(super) account: Account,
    pub(super) address: Option<IpAddr>,
    /// The studio's token claims this.
    pub(super) display_name: Option<String>,
}

impl Gathered for Confirm {
    type Output = Result<(Option<PlayerRecord>, bool), Refusal>;

    fn gathering(gateway: &mut Gateway) -> &mut Gathering<Self> {
        &mut gateway.gatherings.confirmations
    }

    fn run(store: &mut dyn Store, all: &[Self]) -> StoreResult<Vec<Self::Output>> {
        // The epochs are read first, so that a change which the next read misses revokes the token.
        let records = store.players(&Vec::from_iter(all.iter().map(|own| own.account.player)))?;
        let accounts =
            store.accounts(&Vec::from_iter(all.iter().map(|own| own.identity.clone())))?;
        let read = all.iter().zip(records).zip(accounts);
        read.map(|((own, record), stored)| own.apply(store, record, stored)).collect()
    }
}

impl Confirm {
    fn apply(
        &self,
        store: &mut dyn Store,
        record: Option<PlayerRecord>,
        stored: Option<StoredAccount>,
    ) -> StoreResult<<Self as Gathered>::Output> {
        let Some(stored) = stored.filter(|stored| stored.account == self.account) else {
            return Ok(Err(Refusal::unavailable("the account was changed at this moment")));
        };
        remember_address(store, &self.identity, &stored.known_addresses, self.address)?;
        let follow =
            |own| follow_token(store, self.account.player, own, self.display_name.as_ref());
        let is_renamed = record.as_ref().map(follow).transpose()? == Some(true);
        Ok(Ok((record, is_renamed)))
    }
}
