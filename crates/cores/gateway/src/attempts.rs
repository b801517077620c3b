//! The limits on attempts at an account, which make guessing slow and yet keep a stranger's
//! guesses from locking the owner out.
//!
//! A password has several allowances, and an attempt takes from the first that is open to it: one
//! for the holders of the player's tokens, one for each address that has given the password before,
//! one for anybody, and a reserve of which each address gets very little.

use std::net::IpAddr;
use std::num::NonZero;
use std::time::Duration;

use muster_model::Refusal;
use muster_records::{Identity, IdentityKind, PlayerRecord, Store, StoreResult, StoredAccount};
use muster_types::{PlayerId, Time};
use rand::{Rng, RngExt};
use sha2::{Digest, Sha256};

use crate::throttle::{Rate, Throttle};
use crate::{Claims, Gateway, Subscriber};

const KNOWN_ADDRESSES: usize = 8;
/// It takes 200 addresses to keep a reserve of 10 attempts a minute empty.
const SHARE_OF_RESERVE: Rate =
    Rate { attempts: NonZero::new(3).expect("it is not zero"), period: Duration::from_hours(1) };

pub(super) struct Attempts {
    by_address: Throttle,
    by_account: Throttle,
    shares_of_reserve: Throttle,
}

impl Attempts {
    pub(super) fn new(rng: &mut impl Rng) -> Self {
        let mut throttle = || Throttle::new(rng.random());
        Self { by_address: throttle(), by_account: throttle(), shares_of_reserve: throttle() }
    }
}

/// The holder of an allowance at an identity.
#[derive(Clone, Copy)]
enum Allowance {
    TokenHolder(PlayerId),
    Address(Subscriber),
    Common,
    Reserve,
}

impl Allowance {
    fn at(self, identity: &Identity) -> Vec<u8> {
        let (tag, holder) = match self {
            Self::TokenHolder(player) => (0, u128::from(player.0).to_be_bytes()),
            Self::Address(subscriber) => (1, subscriber.0),
            Self::Common => (2, [0; 16]),
            Self::Reserve => (3, [0; 16]),
        };
        [&[tag, identity.kind as u8][..], &holder, &identity.subject].concat()
    }
}

/// The signs that an attempt at a password is its owner's.
#[derive(Clone, Copy, Default)]
pub(super) struct Familiarity {
    /// This is the account's player, if the caller has a token of theirs that is not revoked.
    pub(super) holder: Option<PlayerId>,
    is_known_address: bool,
}

impl Familiarity {
    /// `record` is that of the account's player. A token counts even if it has expired.
    pub(super) fn of(
        identity: &Identity,
        stored: &StoredAccount,
        record: Option<PlayerRecord>,
        token: Option<Claims>,
        address: Option<IpAddr>,
    ) -> Self {
        let is_owners = |claims: &Claims| claims.player == stored.account.player;
        let token = token.filter(|claims| is_owners(claims) && claims.stamp.check(record).is_ok());
        let is_known = |address| stored.known_addresses.contains(&address_hash(identity, address));
        Self {
            holder: token.map(|claims| claims.player),
            is_known_address: address.is_some_and(is_known),
        }
    }
}

/// Notes that an address has given an identity's password. The least recent address makes room.
pub(super) fn remember_address(
    store: &mut dyn Store,
    identity: &Identity,
    known: &[u32],
    address: Option<IpAddr>,
) -> StoreResult<()> {
    let Some(address) = address.filter(|_| identity.kind == IdentityKind::Password) else {
        return Ok(());
    };
    let hash = address_hash(identity, address);
    if known.first() == Some(&hash) {
        return Ok(());
    }
    let others = known.iter().copied().filter(|&other| other != hash);
    let latest: Vec<_> = [hash].into_iter().chain(others).take(KNOWN_ADDRESSES).collect();
    store.set_known_addresses(identity, &latest)
}

/// Does the same for an account that the transaction has not read.
pub(super) fn read_and_remember_address(
    store: &mut dyn Store,
    identity: &Identity,
    address: Option<IpAddr>,
) -> StoreResult<()> {
    let known = store.stored_account(identity)?.map(|stored| stored.known_addresses);
    remember_address(store, identity, &known.unwrap_or_default(), address)
}

fn address_hash(identity: &Identity, address: IpAddr) -> u32 {
    let hash = Sha256::digest(Allowance::Address(Subscriber::at(address)).at(identity));
    u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])
}

/// An attempt without an address is from an exempt network, and none of these counts it.
impl Gateway {
    /// Counts an attempt against its address, whichever account it is for.
    pub fn count_attempt(&mut self, now: Time, address: Option<IpAddr>) -> Result<(), Refusal> {
        let Some(address) = address else { return Ok(()) };
        let rate = Rate::per_minute(self.settings.logins.per_address_per_minute);
        self.attempts.by_address.take(now, &Subscriber::at(address).0, rate)
    }

    /// Counts a login with a secret or a JWT, which only its owner can make.
    pub(super) fn count_login(
        &mut self,
        now: Time,
        identity: &Identity,
        address: Option<IpAddr>,
    ) -> Result<(), Refusal> {
        address.map_or(Ok(()), |_| self.take_from(now, Allowance::Common, identity))
    }

    /// A link tests a password only if the name is the player's own, so it costs nobody else anything.
    pub(super) fn count_link(
        &mut self,
        now: Time,
        identity: &Identity,
        player: PlayerId,
        address: Option<IpAddr>,
    ) -> Result<(), Refusal> {
        address.map_or(Ok(()), |_| self.take_from(now, Allowance::TokenHolder(player), identity))
    }

    pub(super) fn count_guess(
        &mut self,
        now: Time,
        identity: &Identity,
        address: Option<IpAddr>,
        familiarity: Familiarity,
    ) -> Result<(), Refusal> {
        let Some(address) = address else { return Ok(()) };
        let here = Allowance::Address(Subscriber::at(address));
        let own = [
            familiarity.holder.map(Allowance::TokenHolder),
            familiarity.is_known_address.then_some(here),
        ];
        if own
            .into_iter()
            .flatten()
            .any(|allowance| self.take_from(now, allowance, identity).is_ok())
        {
            return Ok(());
        }
        let Err(refusal) = self.take_from(now, Allowance::Common, identity) else { return Ok(()) };
        let share = here.at(identity);
        if self.attempts.shares_of_reserve.has_room(now, &share, SHARE_OF_RESERVE)
            && self.take_from(now, Allowance::Reserve, identity).is_ok()
        {
            return self.attempts.shares_of_reserve.take(now, &share, SHARE_OF_RESERVE);
        }
        Err(refusal)
    }

    fn take_from(
        &mut self,
        now: Time,
        allowance: Allowance,
        identity: &Identity,
    ) -> Result<(), Refusal> {
        let rate = Rate::per_minute(self.settings.logins.per_account_per_minute);
        self.attempts.by_account.take(now, &allowance.at(identity), rate)
    }
}
