//! The data of each player, whichever identity they log in with.

use std::collections::{BTreeMap, BTreeSet};

use muster_rating::{PoolRating, Progress, Skill};
use muster_records::{Advance, Ban, DisplayName, NewRating, PlayerRecord, StoreResult};
use muster_types::{PlayerId, PoolName, Rating};

use super::set_aside;
use crate::sql::{Document, Lenient, Transaction};

/// A player without ratings has one row, in which these are null.
type RatingColumns = (Option<PoolName>, Option<Rating>, Option<f64>, Option<u32>);

/// A column that cannot be read is set aside and taken as empty, so that it fails nobody's request.
pub(super) fn find_all(
    db: &mut Transaction<'_>,
    players: impl IntoIterator<Item = PlayerId>,
) -> StoreResult<BTreeMap<PlayerId, PlayerRecord>> {
    let sql = "SELECT id, studio_id, is_test, generation, penalty_until, token_epoch, spared_token,
                      display_name, display_name_fixed, priority, server, tenure, ban,
                      pool, pool, rating, uncertainty, matches, progress
               FROM players LEFT JOIN ratings ON player = id WHERE id IN ({rows})";
    let mut records = BTreeMap::new();
    for (id, plain, (name, is_fixed), parsed, pool, rated, progress) in db.rows_for(sql, players)? {
        let PlayerId(row) = id;
        let (studio_id, is_test, generation, penalty_until, token_epoch, spared_token) = plain;
        let (priority, server, tenure, ban): (Lenient<_>, Lenient<_>, Lenient<_>, Lenient<_>) =
            parsed;
        let record = records.entry(id).or_insert_with(|| PlayerRecord {
            studio_id: text(studio_id),
            display_name: DisplayName { text: text(name), is_fixed },
            is_test,
            priority: set_aside::read(db, "players.priority", row, priority).unwrap_or_default(),
            generation,
            server: set_aside::read(db, "players.server", row, server).flatten(),
            tenure: set_aside::read(db, "players.tenure", row, tenure)
                .flatten()
                .map(|Document(tenure)| tenure),
            penalty_until,
            ban: match set_aside::read(db, "players.ban", row, ban) {
                Some(ban) => Option::map(ban, |Document(ban)| ban),
                None => Some(Ban { until: None, reason: "the stored ban cannot be read".into() }),
            },
            token_epoch,
            spared_token,
            ratings: BTreeMap::new(),
        });
        match rated {
            Lenient::<RatingColumns, 4>(Ok((
                Some(pool),
                Some(rating),
                Some(uncertainty),
                Some(matches),
            ))) => {
                let skill = Skill { rating, uncertainty };
                let progress: Option<Option<Document<Progress>>> =
                    set_aside::read::<_, 1>(db, "ratings.progress", row, progress);
                let progress = progress.flatten().map(|Document(own)| own).unwrap_or_default();
                record.ratings.insert(pool, PoolRating { skill, matches, progress });
            }
            Lenient(Ok(_)) => {}
            Lenient(Err(content)) => {
                let source = format!("ratings.{}", Option::<String>::unwrap_or_default(pool));
                set_aside::keep(db, &source, row, content);
            }
        }
    }
    Ok(records)
}

/// Text that users choose is stored as bytes, since PostgreSQL's own text cannot hold all of it.
pub(super) fn text(bytes: Option<Vec<u8>>) -> Option<String> {
    bytes.map(|bytes| String::from_utf8_lossy(&bytes).into())
}

/// Keeps other transactions from changing the player until this one ends.
pub(super) fn hold(db: &mut Transaction<'_>, player: PlayerId) {
    db.write("UPDATE players SET priority = priority WHERE id = ?1", player);
}

pub(super) fn lock(
    db: &mut Transaction<'_>,
    player: PlayerId,
) -> StoreResult<Option<PlayerRecord>> {
    hold(db, player);
    Ok(find_all(db, [player])?.remove(&player))
}

/// Returns those of the players who have not been deleted.
pub(super) fn existing(
    db: &mut Transaction<'_>,
    players: BTreeSet<PlayerId>,
) -> StoreResult<BTreeSet<PlayerId>> {
    Ok(db.rows_for("SELECT id FROM players WHERE id IN ({rows})", players)?.into_iter().collect())
}

pub(super) fn advance_sessions(
    db: &mut Transaction<'_>,
    advances: &[Advance],
) -> StoreResult<Vec<bool>> {
    let sql = "UPDATE players SET generation = ?2, server = ?3, tenure = ?4
               WHERE id = ?1 AND generation + 1 = ?2 RETURNING CAST(?5 AS BIGINT)";
    let mut in_order: Vec<_> = advances.iter().zip(0_u64..).collect();
    // Gateways that lock rows in the same order cannot deadlock.
    in_order.sort_by_key(|(advance, _)| advance.session.player);
    let values = in_order.into_iter().map(|(Advance { session, server, tenure }, place)| {
        (session.player, session.generation, server, tenure.map(Document), place)
    });
    let made = BTreeSet::<u64>::from_iter(db.rows_of_each(sql, values)?);
    Ok((0..advances.len() as u64).map(|place| made.contains(&place)).collect())
}

/// Of two ratings for one player and pool, the later counts.
pub(super) fn rate<'a>(db: &mut Transaction<'_>, ratings: impl Iterator<Item = &'a NewRating>) {
    let latest: BTreeMap<_, _> = ratings.map(|(player, pool, new)| ((player, pool), new)).collect();
    let sql = "INSERT INTO ratings (player, pool, rating, uncertainty, matches, progress)
               VALUES {rows} ON CONFLICT (player, pool) DO UPDATE
               SET rating = excluded.rating, uncertainty = excluded.uncertainty,
                   matches = excluded.matches, progress = excluded.progress";
    let rows = latest.into_iter();
    db.write_each(
        sql,
        rows.map(|(key, new)| {
            (key, new.skill.rating, new.skill.uncertainty, new.matches, Document(&new.progress))
        }),
    );
}

pub(super) fn seed_ratings(
    db: &mut Transaction<'_>,
    ratings: &[NewRating],
) -> StoreResult<Vec<PlayerId>> {
    let players: BTreeSet<_> = ratings.iter().map(|(player, ..)| *player).collect();
    let sql = "SELECT id FROM players WHERE id IN ({rows}) AND is_test = 1
               AND NOT EXISTS (SELECT 1 FROM members WHERE members.id = players.id)";
    let free = BTreeSet::<PlayerId>::from_iter(db.rows_for(sql, &players)?);
    rate(db, ratings.iter().filter(|(player, ..)| free.contains(player)));
    Ok(players.difference(&free).copied().collect())
}
