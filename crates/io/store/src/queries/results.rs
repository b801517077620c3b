//! The results of matches, and each player's history of them.

use std::collections::{BTreeMap, BTreeSet};

use muster_game::Verdict;
use muster_model::{Correction, MatchResult, PlayerResult};
use muster_records::judging::Scoresheet;
use muster_records::{DELETED_PLAYER, StoreResult};
use muster_types::{MatchId, PlayerId, Timestamp};

use super::set_aside::pass_over;
use crate::sql::{Document, Lenient, Plain, Transaction};

/// Players who are not among the `existing` have been deleted, and are stored as such.
pub(super) fn insert(
    db: &mut Transaction<'_>,
    results: &[(&MatchResult, Option<&Scoresheet>)],
    existing: &BTreeSet<PlayerId>,
) {
    let rows = results.iter().map(|(result, sheet)| {
        let MatchResult { id, mode, verdict, statistics, migration, ended_at, .. } = result;
        let verdict = (Plain(verdict.ending), Document(&verdict.ranks));
        (id, mode, verdict, statistics.to_vec(), Document(migration), ended_at, sheet.map(Document))
    });
    db.write_each(
        "INSERT INTO results (match_id, mode, ending, ranks, statistics, migration, ended_at,
                              scoresheet)
         VALUES {rows}",
        rows,
    );
    let seats = results
        .iter()
        .flat_map(|(result, _)| result.players.iter().enumerate().map(|seat| (result.id, seat)));
    let rows =
        seats.map(|(id, (seat, PlayerResult { player, team, outcome, before, after, points }))| {
            let player = existing.get(player).unwrap_or(&DELETED_PLAYER);
            (
                id,
                seat,
                player,
                team,
                Plain(outcome),
                (before, after),
                (points.map(|own| own[0]), points.map(|own| own[1])),
            )
        });
    db.write_each(
        "INSERT INTO result_players (match_id, seat, player, team, outcome,
                                     rating_before, rating_after, points_before, points_after)
         VALUES {rows}",
        rows,
    );
}

pub(super) fn correct(db: &mut Transaction<'_>, correction: &Correction, sheet: &Scoresheet) {
    let Correction { id, cause, verdict, seats, statistics } = correction;
    db.write(
        "INSERT INTO corrections (match_id, cause, ending, ranks, seats, statistics)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
        (
            id,
            Plain(cause),
            Plain(verdict.ending),
            Document(&verdict.ranks),
            Document(seats),
            statistics.to_vec(),
        ),
    );
    db.write("UPDATE results SET scoresheet = ?2 WHERE match_id = ?1", (id, Document(sheet)));
}

/// Returns those of the matches whose results have a scoresheet, and no correction yet.
pub(super) fn correctable(db: &mut Transaction<'_>, ids: &[MatchId]) -> StoreResult<Vec<MatchId>> {
    let sql = "SELECT match_id FROM results WHERE match_id IN ({rows}) AND scoresheet IS NOT NULL
               AND NOT EXISTS (SELECT 1 FROM corrections WHERE corrections.match_id = results.match_id)";
    db.rows_for(sql, ids)
}

pub(super) fn scoresheets(
    db: &mut Transaction<'_>,
    ids: &[MatchId],
) -> StoreResult<BTreeMap<MatchId, Scoresheet>> {
    let sql = "SELECT match_id, scoresheet FROM results
               WHERE match_id IN ({rows}) AND scoresheet IS NOT NULL";
    let read = |(id, sheet): (MatchId, Lenient<Document<Scoresheet>>)| {
        Some((id, pass_over("results.scoresheet", id, sheet)?.0))
    };
    Ok(db.rows_for(sql, ids)?.into_iter().filter_map(read).collect())
}

pub(super) fn corrections(
    db: &mut Transaction<'_>,
    ids: &[MatchId],
) -> StoreResult<BTreeMap<MatchId, Correction>> {
    let sql = "SELECT match_id, cause, ending, ranks, seats, statistics FROM corrections
               WHERE match_id IN ({rows})";
    let read = |(id, row): (MatchId, Lenient<_, 5>)| {
        let (Plain(cause), Plain(ending), Document(ranks), Document(seats), statistics) =
            pass_over("corrections", id, row)?;
        let statistics = <Vec<u8>>::into(statistics);
        Some((id, Correction { id, cause, verdict: Verdict { ending, ranks }, seats, statistics }))
    };
    Ok(db.rows_for(sql, ids)?.into_iter().filter_map(read).collect())
}

pub(super) fn as_first_stored(
    db: &mut Transaction<'_>,
    ids: &[MatchId],
) -> StoreResult<BTreeMap<MatchId, MatchResult>> {
    // This is one statement, so that a result is never seen without its players.
    let sql = "SELECT match_id, mode, ending, ranks, statistics, migration, ended_at,
                      player, team, outcome, rating_before, rating_after, points_before, points_after
               FROM results JOIN result_players USING (match_id)
               WHERE match_id IN ({rows}) ORDER BY seat";
    let mut results = BTreeMap::new();
    let mut unreadable = BTreeSet::new();
    for (id, row) in db.rows_for::<(_, Lenient<_, 13>)>(sql, BTreeSet::from_iter(ids))? {
        let Some((of_match, of_seat)) = pass_over("results", id, row) else {
            unreadable.insert(id);
            continue;
        };
        let (mode, Plain(ending), Document(ranks), statistics, Document(migration), ended_at) =
            of_match;
        let result = results.entry(id).or_insert_with(|| MatchResult {
            id,
            mode,
            verdict: Verdict { ending, ranks },
            players: Vec::new(),
            statistics: <Vec<u8>>::into(statistics),
            migration,
            ended_at,
            corrected: None,
        });
        let (player, team, Plain(outcome), before, after, points_before, points_after) = of_seat;
        let points = Option::<u16>::zip(points_before, points_after).map(Into::into);
        result.players.push(PlayerResult { player, team, outcome, before, after, points });
    }
    results.retain(|id, _| !unreadable.contains(id));
    Ok(results)
}

pub(super) fn as_they_stand(
    db: &mut Transaction<'_>,
    ids: &[MatchId],
) -> StoreResult<BTreeMap<MatchId, MatchResult>> {
    let mut results = as_first_stored(db, ids)?;
    let unranked = results.values().filter(|result| result.verdict.ranks.is_empty());
    for (id, correction) in corrections(db, &Vec::from_iter(unranked.map(|result| result.id)))? {
        results.entry(id).and_modify(|result| *result = correction.applied_to(result));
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
    Ok(as_they_stand(db, &ids)?.into_values().rev().collect())
}

pub(super) fn forget(db: &mut Transaction<'_>, before: Timestamp, limit: usize) -> StoreResult<()> {
    let sql = "SELECT match_id FROM results WHERE ended_at < ?1 ORDER BY ended_at LIMIT ?2";
    let old: Vec<MatchId> = db.rows(sql, (before, limit))?;
    db.write_each("DELETE FROM results WHERE match_id IN ({rows})", &old);
    db.write_each("DELETE FROM corrections WHERE match_id IN ({rows})", &old);
    // Nothing would lead from a deleted player to these entries any more.
    db.write_each("UPDATE feed SET record = NULL WHERE match_id IN ({rows})", &old);
    db.write_each("DELETE FROM result_players WHERE match_id IN ({rows})", &old);
    Ok(())
}
