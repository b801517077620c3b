//! Players, their identities and their ratings.

use muster_admission::Priority;
use muster_cluster::model::SessionId;
use muster_cluster::store::{Account, Identity, PlayerRecord, PoolRating, StoreResult};
use muster_matching::Skill;
use muster_types::{Generation, PlayerId, PoolName, ServerName, Timestamp};

use super::Transaction;
use super::columns::{Bits, Columns, Plain};

pub(super) fn signing_key(db: &Transaction<'_>, candidate: [u8; 32]) -> StoreResult<[u8; 32]> {
    db.execute("INSERT OR IGNORE INTO secrets VALUES ('signing-key', ?)", [candidate])?;
    let key =
        db.row("SELECT value FROM secrets WHERE name = 'signing-key'", [], |row| row.get(0))?;
    Ok(key.unwrap_or(candidate))
}

pub(super) fn find(db: &Transaction<'_>, identity: &Identity) -> StoreResult<Option<Account>> {
    let sql = "SELECT player, password_hash FROM identities WHERE kind = ? AND subject = ?";
    db.row(sql, (Plain(identity.kind), &identity.subject), |row| {
        Ok(Account {
            player: PlayerId(row.bits("player")?),
            password_hash: row.get("password_hash")?,
        })
    })
}

pub(super) fn create(
    db: &Transaction<'_>,
    identity: &Identity,
    account: &Account,
) -> StoreResult<Account> {
    if let Some(existing) = find(db, identity)? {
        return Ok(existing);
    }
    let player = Bits(account.player.0);
    db.execute("INSERT INTO players (id, created_at) VALUES (?, ?)", (&player, db.now.0))?;
    let row = (Plain(identity.kind), &identity.subject, player, &account.password_hash);
    db.execute("INSERT INTO identities VALUES (?, ?, ?, ?)", row)?;
    Ok(account.clone())
}

pub(super) fn player(db: &Transaction<'_>, player: PlayerId) -> StoreResult<Option<PlayerRecord>> {
    let ratings = db.rows("SELECT * FROM ratings WHERE player = ?", [Bits(player.0)], |row| {
        let skill = Skill { rating: row.plain("rating")?, uncertainty: row.get("uncertainty")? };
        Ok((row.plain("pool")?, PoolRating { skill, matches: row.get("matches")? }))
    })?;
    db.row("SELECT * FROM players WHERE id = ?", [Bits(player.0)], |row| {
        Ok(PlayerRecord {
            priority: Priority(row.get("priority")?),
            generation: Generation(row.bits("generation")?),
            server: row.plain("server")?,
            penalty_until: Timestamp(row.get("penalty_until")?),
            ratings,
        })
    })
}

pub(super) fn advance_session(
    db: &Transaction<'_>,
    session: SessionId,
    server: &ServerName,
) -> StoreResult<bool> {
    let sql =
        "UPDATE players SET generation = ?2, server = ?3 WHERE id = ?1 AND generation = ?2 - 1";
    let row = (Bits(session.player.0), Bits(session.generation.0), server.as_str());
    Ok(db.execute(sql, row)? == 1)
}

pub(super) fn set_priority(
    db: &Transaction<'_>,
    player: PlayerId,
    priority: Priority,
) -> StoreResult<()> {
    db.execute("UPDATE players SET priority = ? WHERE id = ?", (priority.0, Bits(player.0)))
        .map(drop)
}

pub(super) fn penalize(
    db: &Transaction<'_>,
    player: PlayerId,
    until: Timestamp,
) -> StoreResult<()> {
    db.execute("UPDATE players SET penalty_until = ? WHERE id = ?", (until.0, Bits(player.0)))
        .map(drop)
}

pub(super) fn rate(
    db: &Transaction<'_>,
    player: PlayerId,
    pool: &PoolName,
    rating: PoolRating,
) -> StoreResult<()> {
    let PoolRating { skill, matches } = rating;
    let row = (Bits(player.0), pool.as_str(), skill.rating.points(), skill.uncertainty, matches);
    db.execute("INSERT OR REPLACE INTO ratings VALUES (?, ?, ?, ?, ?)", row).map(drop)
}
