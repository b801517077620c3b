//! Matches, results and corrections in the order in which they were committed.

use muster_records::{FeedEntry, FeedPage, MatchRecord, NamesPlayers, StoreResult};
use muster_types::{MatchId, PlayerId, Timestamp};

use super::results;
use crate::sql::{Document, IfReadable, Transaction};

const MATCH: &str = "match";
const RESULT: &str = "result";
/// The correction's number follows this.
const CORRECTION: &str = "correction ";

/// A result and a correction are read from their own tables.
pub(super) enum Addition<'a> {
    /// The match has new seats, or its play is over.
    Match(&'a MatchRecord),
    Result(MatchId),
    Correction(MatchId, u16),
}

pub(super) fn append(db: &mut Transaction<'_>, end: u64, additions: &[Addition<'_>]) {
    if additions.is_empty() {
        return;
    }
    let now = db.now;
    let rows = (end + 1..).zip(additions).map(|(position, addition)| {
        let (kind, id, record) = match *addition {
            Addition::Match(record) => {
                (MATCH.into(), record.spec.id, Some(Document(record.for_feed())))
            }
            Addition::Result(id) => (RESULT.into(), id, None),
            Addition::Correction(id, number) => (format!("{CORRECTION}{number}"), id, None),
        };
        (position, now, kind, id, record)
    });
    let sql = "INSERT INTO feed (position, added_at, kind, match_id, record) VALUES {rows}";
    db.write_each(sql, rows);
    db.write("UPDATE lease SET feed_end = ?1", end + additions.len() as u64);
}

pub(super) fn read(db: &mut Transaction<'_>, after: u64, limit: usize) -> StoreResult<FeedPage> {
    let sql = "SELECT position, kind, match_id, record FROM feed WHERE position > ?1
               ORDER BY position LIMIT ?2";
    let rows: Vec<(u64, String, MatchId, IfReadable<MatchRecord>)> =
        db.rows(sql, (i64::try_from(after).unwrap_or(i64::MAX), limit))?;
    let ids_of = |wanted: &[&str]| -> Vec<_> {
        let rows =
            rows.iter().filter(|(_, kind, ..)| wanted.iter().any(|own| kind.starts_with(own)));
        rows.map(|&(_, _, id, _)| id).collect()
    };
    let results = results::read(db, &ids_of(&[RESULT, CORRECTION]), &ids_of(&[CORRECTION]))?;
    // This is read last, so that whatever was pruned meanwhile is reported.
    let (forgotten, last) =
        db.row("SELECT feed_forgotten, feed_end FROM lease", ())?.unwrap_or_default();
    // What a later release wrote, and this one cannot read, counts as forgotten.
    let entry = |kind: &str, id, record: Option<_>| match kind {
        MATCH => record.map(FeedEntry::Match),
        RESULT => Some(FeedEntry::Result(results.get(&id)?.first.clone())),
        other => {
            let number = other.strip_prefix(CORRECTION)?.parse().ok()?;
            results.get(&id)?.change(number).map(FeedEntry::Correction)
        }
    };
    let entries = rows
        .into_iter()
        .map(|(position, kind, id, IfReadable(record))| (position, entry(&kind, id, record)));
    Ok(FeedPage::new(entries, forgotten, last))
}

/// Takes deleted players out of the entries of these matches. One that cannot be read loses its
/// whole record.
pub(super) fn remove_players(
    db: &mut Transaction<'_>,
    matches: &[MatchId],
    is_deleted: &dyn Fn(PlayerId) -> bool,
) -> StoreResult<()> {
    let sql = "SELECT position, record FROM feed WHERE record IS NOT NULL AND match_id IN ({rows})";
    for (position, IfReadable(mut record)) in
        db.rows_for::<(u64, IfReadable<MatchRecord>)>(sql, matches)?
    {
        record.iter_mut().for_each(|record| record.remove_players(is_deleted));
        db.write(
            "UPDATE feed SET record = ?2 WHERE position = ?1",
            (position, record.map(Document)),
        );
    }
    Ok(())
}

pub(super) fn forget(db: &mut Transaction<'_>, before: Timestamp, limit: usize) -> StoreResult<()> {
    let sql = "SELECT max(position)
               FROM (SELECT position, added_at FROM feed ORDER BY position LIMIT ?2) AS oldest
               WHERE added_at < ?1";
    if let Some(last) = db.row::<Option<u64>>(sql, (before, limit))?.flatten() {
        db.write("DELETE FROM feed WHERE position <= ?1", last);
        db.write("UPDATE lease SET feed_forgotten = ?1", last);
    }
    Ok(())
}
