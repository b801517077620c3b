//! Identities, and the accounts that they lead to.

use std::collections::BTreeMap;

use muster_records::{
    Account, Candidate, Identity, IdentityKind, LinkedIdentity, Newcomer, PlayerRecord, Store,
    StoreError, StoreResult, StoredAccount,
};
use muster_types::PlayerId;

use super::{names, players};
use crate::sql::{Document, IfReadable, Transaction};

fn name_of(identity: &Identity) -> Vec<u8> {
    [identity.kind.name().as_bytes(), b":", &identity.subject].concat()
}

/// Returns `None` if its kind is from a later release.
fn identity_named(name: &[u8]) -> Option<Identity> {
    IdentityKind::ALL.into_iter().find_map(|kind| {
        let subject = name.strip_prefix(kind.name().as_bytes())?.strip_prefix(b":")?;
        Some(Identity { kind, subject: subject.into() })
    })
}

fn studio_id(identity: &Identity) -> Option<&Vec<u8>> {
    (identity.kind == IdentityKind::Studio).then_some(&identity.subject)
}

fn find_all<'a>(
    db: &mut Transaction<'_>,
    names: impl IntoIterator<Item = &'a Vec<u8>>,
) -> StoreResult<BTreeMap<Vec<u8>, Account>> {
    let sql = "SELECT name, player, password_hash FROM identities WHERE name IN ({rows})";
    let account = |(name, player, password_hash)| (name, Account { player, password_hash });
    Ok(db.rows_for(sql, names)?.into_iter().map(account).collect())
}

pub(super) fn find(
    db: &mut Transaction<'_>,
    identities: &[Identity],
) -> StoreResult<Vec<Option<StoredAccount>>> {
    let names = Vec::from_iter(identities.iter().map(name_of));
    let sql = "SELECT name, player, password_hash, known_addresses FROM identities WHERE name IN ({rows})";
    let stored = |(name, player, password_hash, IfReadable(addresses))| {
        let known_addresses = Option::unwrap_or_default(addresses);
        (name, StoredAccount { account: Account { player, password_hash }, known_addresses })
    };
    let found =
        BTreeMap::<Vec<u8>, _>::from_iter(db.rows_for(sql, &names)?.into_iter().map(stored));
    Ok(names.iter().map(|name| found.get(name).cloned()).collect())
}

/// Gives each identity its account, unless it has one. Returns what they have now, by name.
fn claim<'a>(
    db: &mut Transaction<'_>,
    wanted: impl Iterator<Item = (&'a Vec<u8>, &'a Account)> + Clone,
) -> StoreResult<BTreeMap<Vec<u8>, Account>> {
    let now = db.now;
    let rows =
        wanted.clone().map(|(name, account)| (name, account.player, &account.password_hash, now));
    db.write_each(
        "INSERT INTO identities (name, player, password_hash, linked_at)
         VALUES {rows} ON CONFLICT DO NOTHING",
        rows,
    );
    find_all(db, wanted.map(|(name, _)| name))
}

/// Of several candidates for one identity, the first counts.
fn create_all(
    db: &mut Transaction<'_>,
    candidates: &[Candidate],
) -> StoreResult<BTreeMap<Vec<u8>, Account>> {
    let wanted: BTreeMap<_, _> = candidates
        .iter()
        .rev()
        .map(|candidate| (name_of(&candidate.identity), candidate))
        .collect();
    let (accounts, now) =
        (claim(db, wanted.iter().map(|(name, ours)| (name, &ours.account)))?, db.now);
    let created = wanted.iter().filter(|(name, ours)| accounts.get(*name) == Some(&ours.account));
    db.write_each(
        "INSERT INTO players (id, created_at, studio_id, is_test) VALUES {rows}
         ON CONFLICT DO NOTHING",
        created
            .clone()
            .map(|(_, ours)| (ours.account.player, now, studio_id(&ours.identity), ours.is_test)),
    );
    names::add_accounts(db, created.map(|(_, ours)| (ours.account.player, &ours.identity)));
    Ok(accounts)
}

pub(super) fn create(db: &mut Transaction<'_>, wanted: &[Candidate]) -> StoreResult<Vec<Account>> {
    let accounts = create_all(db, wanted)?;
    let found = wanted.iter().map(|candidate| accounts.get(&name_of(&candidate.identity)).cloned());
    let found: Option<_> = found.collect();
    found.ok_or(StoreError::Failed("an account was deleted as it was read".into()))
}

pub(super) fn studio_players(
    db: &mut Transaction<'_>,
    subjects: &[(String, Option<Newcomer>)],
) -> StoreResult<Vec<Option<(PlayerId, PlayerRecord)>>> {
    let names: Vec<_> =
        subjects.iter().map(|(subject, _)| name_of(&Identity::studio(subject))).collect();
    let mut accounts = find_all(db, &names)?;
    let unknown = subjects.iter().zip(&names).filter(|(_, name)| !accounts.contains_key(*name));
    let candidates = unknown.filter_map(|((subject, newcomer), _)| {
        let Newcomer { player, is_test } = (*newcomer)?;
        let account = Account { player, password_hash: None };
        Some(Candidate { identity: Identity::studio(subject), account, is_test })
    });
    let candidates: Vec<_> = candidates.collect();
    accounts.extend(create_all(db, &candidates)?);
    let records = players::find_all(db, accounts.values().map(|account| account.player))?;
    let player = |name| {
        let player = accounts.get(name)?.player;
        Some((player, records.get(&player)?.clone()))
    };
    Ok(names.iter().map(player).collect())
}

pub(super) fn link(
    db: &mut Transaction<'_>,
    identity: &Identity,
    account: &Account,
) -> StoreResult<Option<Account>> {
    // The lock on the row keeps a deletion from leaving the identity behind.
    if players::lock(db, account.player)?.is_none() {
        return Ok(None);
    }
    let linked = claim(db, [(&name_of(identity), account)].into_iter())?.into_values().next();
    if linked.as_ref().is_some_and(|linked| linked.player == account.player) {
        let sql = "UPDATE players SET studio_id = coalesce(studio_id, ?2) WHERE id = ?1";
        db.write(sql, (account.player, studio_id(identity)));
        names::add_accounts(db, [(account.player, identity)]);
    }
    Ok(linked)
}

pub(super) fn replace_password(
    db: &mut Transaction<'_>,
    identity: &Identity,
    seen: &str,
    hash: &str,
) -> StoreResult<bool> {
    let sql = "UPDATE identities SET password_hash = ?3
               WHERE name = ?1 AND password_hash = ?2 RETURNING player";
    Ok(db.row::<PlayerId>(sql, (name_of(identity), seen.to_owned(), hash.to_owned()))?.is_some())
}

pub(super) fn set_known_addresses(db: &mut Transaction<'_>, identity: &Identity, hashes: &[u32]) {
    let sql = "UPDATE identities SET known_addresses = ?2 WHERE name = ?1";
    db.write(sql, (name_of(identity), Document(hashes)));
}

pub(super) fn identities(
    db: &mut Transaction<'_>,
    players: &[PlayerId],
) -> StoreResult<BTreeMap<PlayerId, Vec<LinkedIdentity>>> {
    let sql =
        "SELECT player, name, linked_at FROM identities WHERE player IN ({rows}) ORDER BY name";
    let mut by_player = BTreeMap::<_, Vec<_>>::new();
    for (player, name, linked_at) in db.rows_for::<(_, Vec<u8>, _)>(sql, players)? {
        let linked = identity_named(&name).map(|identity| LinkedIdentity { identity, linked_at });
        by_player.entry(player).or_default().extend(linked);
    }
    Ok(by_player)
}

pub(super) fn unlink(
    db: &mut Transaction<'_>,
    player: PlayerId,
    identity: &Identity,
) -> StoreResult<()> {
    db.write("DELETE FROM identities WHERE name = ?1 AND player = ?2", (name_of(identity), player));
    if let Some(unlinked) = studio_id(identity) {
        let left = db.identities(player)?;
        let next = left.iter().find_map(|linked| studio_id(&linked.identity));
        let sql = "UPDATE players SET studio_id = ?3 WHERE id = ?1 AND studio_id = ?2";
        db.write(sql, (player, unlinked, next));
    }
    Ok(())
}
