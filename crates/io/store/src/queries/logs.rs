//! The logs of matches, in parts.

use muster_model::LogPart;
use muster_records::StoreResult;
use muster_types::{MatchId, Slot, Timestamp};

use crate::sql::Transaction;

/// One commit deletes the logs of at most this many expired parts, so that it holds up no result.
const PARTS_PER_PRUNING: usize = 2000;

pub(super) fn append(db: &mut Transaction<'_>, parts: &[(&LogPart, Timestamp)]) {
    let sql = "INSERT INTO match_logs (match_id, first_slot, expires_at, content)
               VALUES {rows} ON CONFLICT DO NOTHING";
    let rows = parts
        .iter()
        .map(|(part, expires_at)| (part.id, part.first.0, expires_at, part.content.to_vec()));
    db.write_each(sql, rows);
}

pub(super) fn read(
    db: &mut Transaction<'_>,
    id: MatchId,
    from: Slot,
    limit: usize,
) -> StoreResult<Vec<LogPart>> {
    let sql = "SELECT first_slot, content FROM match_logs WHERE match_id = ?1 AND first_slot >= ?2
               ORDER BY first_slot LIMIT ?3";
    let part = |(first, content): (u32, Vec<u8>)| LogPart {
        id,
        first: Slot(first),
        content: content.into(),
    };
    Ok(db.rows(sql, (id, from.0, limit))?.into_iter().map(part).collect())
}

pub(super) fn forget_expired(db: &mut Transaction<'_>) {
    let sql = "DELETE FROM match_logs WHERE match_id IN
               (SELECT match_id FROM match_logs WHERE expires_at < ?1 LIMIT ?2)";
    db.write(sql, (db.now, PARTS_PER_PRUNING));
}
