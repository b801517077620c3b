//! The leaderboards, and the counts from which their positions follow.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use muster_rating::{Points, Season, Standing};
use muster_records::{Board, HeadCounts, Listed, Place, StoreResult, Stretch};
use muster_types::{PlayerId, PoolName};

use crate::sql::Transaction;

/// A standing's player, pool and season.
type Key = (PlayerId, PoolName, Season);

/// The caller holds the lease's lock, so nobody else changes the counts meanwhile.
pub(super) fn put(
    db: &mut Transaction<'_>,
    standings: &BTreeMap<Key, Standing>,
) -> StoreResult<()> {
    let players = BTreeSet::from_iter(standings.keys().map(|&(player, ..)| player));
    let sql = "SELECT player, pool, season, points FROM standings WHERE player IN ({rows})";
    let stored: Vec<(Key, Points)> = db.rows_for(sql, players)?;
    let replaced = stored.iter().filter(|(key, _)| standings.contains_key(key));
    let added = standings.iter().map(|(key, standing)| (key, standing.points, 1));
    recount(db, replaced.map(|(key, points)| (key, *points, -1)).chain(added));
    db.write_each(
        "INSERT INTO standings (player, pool, season, points, matches, wins)
         VALUES {rows} ON CONFLICT (player, pool, season) DO UPDATE
         SET points = excluded.points, matches = excluded.matches, wins = excluded.wins",
        standings.iter().map(|((player, pool, season), own)| {
            (player, pool, season, own.points, own.matches, own.wins)
        }),
    );
    Ok(())
}

pub(super) fn delete(db: &mut Transaction<'_>, players: &BTreeSet<PlayerId>) -> StoreResult<()> {
    let sql =
        "DELETE FROM standings WHERE player IN ({rows}) RETURNING player, pool, season, points";
    let deleted: Vec<(Key, Points)> = db.rows_for(sql, players)?;
    recount(db, deleted.iter().map(|(key, points)| (key, *points, -1)));
    Ok(())
}

fn recount<'a>(db: &mut Transaction<'_>, changes: impl Iterator<Item = (&'a Key, Points, i64)>) {
    let mut sums = BTreeMap::new();
    changes.for_each(|((_, pool, season), points, change)| {
        *sums.entry((pool, season, points)).or_insert(0) += change
    });
    db.write_each(
        "INSERT INTO head_counts (pool, season, points, players)
         VALUES {rows} ON CONFLICT (pool, season, points) DO UPDATE
         SET players = head_counts.players + excluded.players",
        sums.into_iter().filter(|&(_, change)| change != 0),
    );
}

pub(super) fn read(
    db: &mut Transaction<'_>,
    board: &Board,
    stretch: &Stretch,
) -> StoreResult<Vec<Listed>> {
    let next_to =
        |Place { points, player }, limit: usize| (&board.pool, board.season, points, player, limit);
    let rows: Vec<(Key, (Points, u32, u32))> = match *stretch {
        Stretch::Below(place, limit) => db.rows(
            "SELECT player, pool, season, points, matches, wins FROM standings
             WHERE pool = ?1 AND season = ?2 AND (points, player) < (?3, ?4)
             ORDER BY points DESC, player DESC LIMIT ?5",
            next_to(place, limit),
        )?,
        Stretch::Above(place, limit) => db.rows(
            "SELECT player, pool, season, points, matches, wins FROM standings
             WHERE pool = ?1 AND season = ?2 AND (points, player) > (?3, ?4)
             ORDER BY points, player LIMIT ?5",
            next_to(place, limit),
        )?,
        Stretch::Of(ref players) => db.rows_for(
            "SELECT player, pool, season, points, matches, wins FROM standings
             WHERE player IN ({rows})",
            BTreeSet::from_iter(players),
        )?,
    };
    let listed = |((player, pool, season), (points, matches, wins))| {
        let standing = Standing { season, points, matches, wins, is_placed: true };
        (Board { pool, season } == *board).then_some(Listed { player, standing })
    };
    let mut all = Vec::from_iter(rows.into_iter().filter_map(listed));
    all.sort_by_key(|entry| Reverse(entry.place()));
    Ok(all)
}

pub(super) fn head_counts(
    db: &mut Transaction<'_>,
    board: &Board,
    points: RangeInclusive<Points>,
) -> StoreResult<HeadCounts> {
    // This is one statement, so that the counts agree with each other. -1 stands for all below, and -2 for all above.
    let sql = "SELECT points, players FROM head_counts
               WHERE pool = ?1 AND season = ?2 AND points BETWEEN ?3 AND ?4 AND players > 0
               UNION ALL SELECT -1, CAST(coalesce(sum(players), 0) AS BIGINT) FROM head_counts
               WHERE pool = ?1 AND season = ?2 AND points < ?3
               UNION ALL SELECT -2, CAST(coalesce(sum(players), 0) AS BIGINT) FROM head_counts
               WHERE pool = ?1 AND season = ?2 AND points > ?4";
    let mut counts = HeadCounts::default();
    for (points, players) in
        db.rows::<(i64, u64)>(sql, (&board.pool, board.season, points.start(), points.end()))?
    {
        counts.total += players;
        counts.above += if points == -2 { players } else { 0 };
        counts.within.extend(u16::try_from(points).ok().map(|points| (Points(points), players)));
    }
    Ok(counts)
}
