//! The results of matches, and each player's history of them.

use std::collections::{BTreeMap, BTreeSet};

use muster_cluster::model::{MatchResult, PlayerResult};
use muster_cluster::store::{DELETED_PLAYER, StoreResult};
use muster_game::Verdict;
use muster_types::{MatchId, PlayerId, Timestamp};

use crate::sql::{Document, Plain, Transaction};

/// Players who are not among the `existing` have been deleted, and are stored as such.
pub(super) fn insert(
    db: &mut Transaction<'_>,
    results: &[&MatchResult],
    existing: &BTreeSet<PlayerId>,
) {
    let rows = results.iter().map(|result| {
        let MatchResult { id, mode, verdict, players: _, statistics, migration, ended_at } = result;
        let (ending, ranks) = (Plain(verdict.ending), Document(&verdict.ranks));
        (id, mode, ending, ranks, statistics.to_vec(), Document(migration), ended_at)
    });
    db.write_each(
        "INSERT INTO results (match_id, mode, ending, ranks, statistics, migration, ended_at)
         VALUES {rows}",
        rows,
    );
    let seats =
        results.iter().flat_map(|it| it.players.iter().enumerate().map(|seat| (it.id, seat)));
    let rows = seats.map(|(id, (seat, PlayerResult { player, team, outcome, before, after }))| {
        let player = existing.get(player).unwrap_or(&DELETED_PLAYER);
        (id, seat, player, team, Plain(outcome), before, after)
    });
    db.write_each(
        "INSERT INTO result_players (match_id, seat, player, team, outcome,
                                     rating_before, rating_after)
         VALUES {rows}",
        rows,
    );
}

pub(super) fn find_all(
    db: &mut Transaction<'_>,
    ids: &[MatchId],
) -> StoreResult<BTreeMap<MatchId, MatchResult>> {
    // One statement, so that a result is never seen without its players.
    let sql = "SELECT match_id, mode, ending, ranks, statistics, migration, ended_at,
                      player, team, outcome, rating_before, rating_after
               FROM results JOIN result_players USING (match_id)
               WHERE match_id IN ({rows}) ORDER BY seat";
    let mut results = BTreeMap::new();
    for (of_match, (player, team, Plain(outcome), before, after)) in db.rows_for(sql, ids)? {
        let (id, mode, Plain(ending), Document(ranks), statistics, Document(migration), ended_at) =
            of_match;
        let result = results.entry(id).or_insert_with(|| MatchResult {
            id,
            mode,
            verdict: Verdict { ending, ranks },
            players: Vec::new(),
            statistics: <Vec<u8>>::into(statistics),
            migration,
            ended_at,
        });
        result.players.push(PlayerResult { player, team, outcome, before, after });
    }
    Ok(results)
}

pub(super) fn history(
    db: &mut Transaction<'_>,
    player: PlayerId,
    before: Option<MatchId>,
    limit: usize,
) -> StoreResult<Vec<MatchResult>> {
    let sql = "SELECT match_id FROM result_players WHERE player = ?1 AND match_id < ?2
               ORDER BY match_id DESC LIMIT ?3";
    let before = before.and_then(|id| i64::try_from(id.0).ok()).unwrap_or(i64::MAX);
    let ids = db.rows(sql, (player, before, limit))?;
    Ok(find_all(db, &ids)?.into_values().rev().collect())
}

pub(super) fn forget(db: &mut Transaction<'_>, before: Timestamp, limit: usize) -> StoreResult<()> {
    let sql = "SELECT match_id FROM results WHERE ended_at < ?1 ORDER BY ended_at LIMIT ?2";
    let old: Vec<MatchId> = db.rows(sql, (before, limit))?;
    db.write_each("DELETE FROM results WHERE match_id IN ({rows})", &old);
    db.write_each("DELETE FROM result_players WHERE match_id IN ({rows})", &old);
    Ok(())
}
