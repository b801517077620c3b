//! Matches and results in the order in which they were committed.

use muster_cluster::store::{FeedEntry, FeedPage, MatchRecord, StoreResult};
use muster_types::{MatchId, Timestamp};

use super::results;
use crate::sql::{Document, Legible, Transaction};

const MATCH: &str = "match";
const RESULT: &str = "result";

/// A match that has new seats or, without a record, its result.
pub(super) type Addition<'a> = (MatchId, Option<&'a MatchRecord>);

pub(super) fn append(db: &mut Transaction<'_>, end: u64, additions: &[Addition<'_>]) {
    if additions.is_empty() {
        return;
    }
    let (rows, now) = ((end + 1..).zip(additions), db.now);
    let rows = rows.map(|(position, (id, record))| {
        let kind = if record.is_some() { MATCH } else { RESULT };
        (position, now, kind.to_owned(), id, record.map(Document))
    });
    let sql = "INSERT INTO feed (position, added_at, kind, match_id, record) VALUES {rows}";
    db.write_each(sql, rows);
    db.write("UPDATE lease SET feed_end = ?1", end + additions.len() as u64);
}

pub(super) fn read(db: &mut Transaction<'_>, after: u64, limit: usize) -> StoreResult<FeedPage> {
    let sql = "SELECT position, kind, match_id, record FROM feed WHERE position > ?1
               ORDER BY position LIMIT ?2";
    let rows: Vec<(u64, String, MatchId, Legible<MatchRecord>)> =
        db.rows(sql, (i64::try_from(after).unwrap_or(i64::MAX), limit))?;
    let ended = rows.iter().filter(|(_, kind, ..)| kind == RESULT).map(|&(_, _, id, _)| id);
    let mut results = results::find_all(db, &ended.collect::<Vec<_>>())?;
    // Read last, so that whatever was pruned meanwhile is owned up to.
    let bounds =
        "SELECT coalesce((SELECT min(position) - 1 FROM feed), feed_end), feed_end FROM lease";
    let (forgotten, last) = db.row(bounds, ())?.unwrap_or_default();
    // What a later release wrote, and this one cannot read, counts as forgotten.
    let entry = |(position, kind, id, Legible(record)): (_, String, _, _)| match kind.as_str() {
        MATCH => (position, record.map(FeedEntry::Match)),
        RESULT => (position, results.remove(&id).map(FeedEntry::Result)),
        _ => (position, None),
    };
    Ok(FeedPage::new(rows.into_iter().map(entry), forgotten, last))
}

pub(super) fn forget(db: &mut Transaction<'_>, before: Timestamp, limit: usize) {
    let sql = "DELETE FROM feed WHERE added_at < ?1
               AND position < (SELECT min(position) FROM feed) + ?2";
    db.write(sql, (before, limit));
}
