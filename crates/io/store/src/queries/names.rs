//! The index by which a player is found from part of a name.
//!
//! Its rows follow from a player's names, so it needs no second index to be kept up to date.

use std::collections::BTreeSet;

use muster_records::names::{fold, of_accounts, suffixes};
use muster_records::{Identity, IdentityKind, StoreResult};
use muster_types::PlayerId;

use super::{accounts, players};
use crate::sql::Transaction;

type Rows = BTreeSet<(Vec<u8>, usize, PlayerId)>;

pub(super) fn find(
    db: &mut Transaction<'_>,
    part: &str,
    limit: usize,
) -> StoreResult<Vec<PlayerId>> {
    let sql = "SELECT player FROM name_suffixes WHERE suffix >= ?1 AND suffix < ?2
               ORDER BY suffix, skipped, player LIMIT ?3";
    // UTF-8 never has the byte 255.
    db.rows(sql, (Vec::from(part), [part.as_bytes(), &[255]].concat(), limit))
}

pub(super) fn add_accounts<'a>(
    db: &mut Transaction<'_>,
    accounts: impl IntoIterator<Item = (PlayerId, &'a Identity)>,
) {
    let named =
        accounts.into_iter().filter(|(_, identity)| identity.kind == IdentityKind::Password);
    let rows = named.flat_map(|(player, identity)| {
        rows_of(player, [String::from_utf8_lossy(&identity.subject).into()])
    });
    insert(db, &rows.collect());
}

/// Makes a change to a player's names, and has the index follow.
pub(super) fn change(
    db: &mut Transaction<'_>,
    player: PlayerId,
    change: impl FnOnce(&mut Transaction<'_>) -> StoreResult<()>,
) -> StoreResult<()> {
    players::hold(db, player);
    let before = read(db, &[player])?;
    change(db)?;
    let after = read(db, &[player])?;
    delete(db, &(&before - &after));
    insert(db, &(&after - &before));
    Ok(())
}

pub(super) fn remove_players(db: &mut Transaction<'_>, players: &[PlayerId]) -> StoreResult<()> {
    players.iter().for_each(|&player| players::hold(db, player));
    let rows = read(db, players)?;
    delete(db, &rows);
    Ok(())
}

fn read(db: &mut Transaction<'_>, players: &[PlayerId]) -> StoreResult<Rows> {
    let sql = "SELECT id, display_name FROM players WHERE id IN ({rows})";
    let shown: Vec<(PlayerId, Option<Vec<u8>>)> = db.rows_for(sql, players)?;
    let mut identities = accounts::identities(db, players)?;
    let rows = shown.into_iter().flat_map(|(player, name)| {
        let own = identities.remove(&player).unwrap_or_default();
        rows_of(player, of_accounts(&own).chain(players::text(name).as_deref().map(fold)))
    });
    Ok(rows.collect())
}

fn rows_of(player: PlayerId, names: impl IntoIterator<Item = String>) -> Rows {
    let mut rows = Rows::new();
    for name in names {
        rows.extend(suffixes(&name).map(|(suffix, skipped)| (suffix.into(), skipped, player)));
    }
    rows
}

fn insert(db: &mut Transaction<'_>, rows: &Rows) {
    let sql =
        "INSERT INTO name_suffixes (suffix, skipped, player) VALUES {rows} ON CONFLICT DO NOTHING";
    db.write_each(sql, rows.iter().map(|(suffix, skipped, player)| (suffix, skipped, player)));
}

fn delete(db: &mut Transaction<'_>, rows: &Rows) {
    for (suffix, skipped, player) in rows {
        let sql = "DELETE FROM name_suffixes WHERE suffix = ?1 AND skipped = ?2 AND player = ?3";
        db.write(sql, (suffix, skipped, player));
    }
}
