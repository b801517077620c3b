//! Each mode's figures, period by period.

use muster_records::{StoreResult, Trend, Trends};
use muster_types::Timestamp;

use crate::sql::{Document, IfReadable, Transaction};

pub(super) fn read(db: &mut Transaction<'_>, since: Timestamp) -> StoreResult<Trends> {
    let rows =
        db.rows("SELECT started_at, mode, record FROM trends WHERE started_at >= ?1", since)?;
    Ok(rows.into_iter().filter_map(|(key, IfReadable(trend))| Some((key, trend?))).collect())
}

/// The caller holds the lease's lock, so nobody else adds meanwhile.
pub(super) fn add(db: &mut Transaction<'_>, more: &Trends) -> StoreResult<()> {
    let Some(((earliest, _), _)) = more.first_key_value() else { return Ok(()) };
    let mut stored = read(db, *earliest)?;
    let sums = more.iter().map(|(key @ (start, mode), more)| {
        let mut sum = stored.remove(key).unwrap_or_default();
        sum.add(more);
        (start, mode, Document(sum))
    });
    db.write_each(
        "INSERT INTO trends (started_at, mode, record) VALUES {rows}
         ON CONFLICT (started_at, mode) DO UPDATE SET record = excluded.record",
        sums,
    );
    db.write("DELETE FROM trends WHERE started_at < ?1", db.now - Trend::RETENTION);
    Ok(())
}
