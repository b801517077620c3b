//! What only operators ask of the store.

use std::collections::BTreeMap;

use muster_records::{
    AdminStore, AuditEntry, AuditFilter, AuditKey, AuditOutcome, MatchRecord, RulesVersion,
    StoreResult, StoredPlayer, Trends,
};
use muster_types::{MatchId, PlayerId, Timestamp};

use super::{accounts, names, players, trends};
use crate::sql::{IfReadable, Plain, Transaction};

impl AdminStore for Transaction<'_> {
    fn players_named(&mut self, part: &str, limit: usize) -> StoreResult<Vec<PlayerId>> {
        names::find(self, part, limit)
    }

    fn players_engaged_in(&mut self, id: u64) -> StoreResult<Vec<PlayerId>> {
        self.rows("SELECT player FROM engagements WHERE engaged_in = ?1", id)
    }

    fn players_after(&mut self, id: Option<PlayerId>, limit: usize) -> StoreResult<Vec<PlayerId>> {
        match id {
            Some(id) => {
                self.rows("SELECT id FROM players WHERE id > ?1 ORDER BY id LIMIT ?2", (id, limit))
            }
            None => self.rows("SELECT id FROM players ORDER BY id LIMIT ?1", limit),
        }
    }

    fn stored_players(&mut self, ids: &[PlayerId]) -> StoreResult<Vec<StoredPlayer>> {
        let sql = "SELECT id, created_at FROM players WHERE id IN ({rows})";
        let created = BTreeMap::<PlayerId, _>::from_iter(self.rows_for(sql, ids)?);
        let records = players::find_all(self, created.keys().copied())?;
        let identities = accounts::identities(self, &Vec::from_iter(created.keys().copied()))?;
        let stored = |id: &PlayerId| {
            Some(StoredPlayer {
                id: *id,
                created_at: *created.get(id)?,
                record: records.get(id)?.clone(),
                identities: identities.get(id).cloned().unwrap_or_default(),
            })
        };
        Ok(ids.iter().filter_map(stored).collect())
    }

    fn running_match(&mut self, id: MatchId) -> StoreResult<Option<MatchRecord>> {
        let record = self.row("SELECT record FROM running_matches WHERE id = ?1", id)?;
        Ok(record.and_then(|IfReadable(record)| record))
    }

    fn trends(&mut self, since: Timestamp) -> StoreResult<Trends> {
        trends::read(self, since)
    }

    fn add_rules_version(&mut self, rules: &RulesVersion) -> StoreResult<()> {
        let RulesVersion { version, applied_at, staff, content } = rules;
        let sql = "INSERT INTO rules_versions (version, applied_at, staff, content) VALUES (?1, ?2, ?3, ?4)";
        self.write(sql, (version, applied_at, staff, content));
        Ok(())
    }

    fn rules_versions(&mut self, newest: u64, limit: usize) -> StoreResult<Vec<RulesVersion>> {
        let sql =
            "SELECT version, applied_at, staff, content FROM rules_versions WHERE version <= ?1
                   ORDER BY version DESC LIMIT ?2";
        let rules = |(version, applied_at, staff, content)| RulesVersion {
            version,
            applied_at,
            staff,
            content,
        };
        let newest = i64::try_from(newest).unwrap_or(i64::MAX);
        Ok(self.rows(sql, (newest, limit))?.into_iter().map(rules).collect())
    }

    fn audit(&mut self, entry: &AuditEntry) -> StoreResult<()> {
        let AuditEntry { key, staff, action, player, details, outcome, answer, calls } = entry;
        let [details, answer] = [details, answer].map(|text| text.clone().into_bytes());
        self.write(
            "INSERT INTO audit (made_at, salt, staff, action, player, details, outcome, answer, calls)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
             ON CONFLICT (made_at, salt) DO UPDATE SET calls = audit.calls + excluded.calls",
            ((key.at, key.salt), (staff, action, player, details), (Plain(outcome), answer, calls)),
        );
        Ok(())
    }

    fn conclude_audit(
        &mut self,
        key: AuditKey,
        outcome: AuditOutcome,
        answer: &str,
    ) -> StoreResult<()> {
        let sql =
            "UPDATE audit SET outcome = ?3, answer = CASE WHEN player = 0 THEN answer ELSE ?4 END
                   WHERE made_at = ?1 AND salt = ?2";
        self.write(sql, (key.at, key.salt, Plain(outcome), Vec::from(answer)));
        Ok(())
    }

    fn audit_entries(
        &mut self,
        filter: &AuditFilter,
        before: AuditKey,
        limit: usize,
    ) -> StoreResult<Vec<AuditEntry>> {
        // Each filter has a statement of its own, so that each is planned with its index.
        macro_rules! select {
            ($condition:literal) => {
                concat!(
                    "SELECT made_at, salt, staff, action, player, details, outcome, answer, calls
                     FROM audit WHERE (made_at, salt) < (?1, ?2) ",
                    $condition,
                    " ORDER BY made_at DESC, salt DESC LIMIT ?3"
                )
            };
        }
        let page = (before.at, before.salt, limit);
        let rows = match filter {
            AuditFilter::All => self.rows(select!(""), page),
            AuditFilter::About(player) => self.rows(select!("AND player = ?4"), (page, player)),
            AuditFilter::By(staff) => self.rows(select!("AND staff = ?4"), (page, staff)),
        };
        let entry =
            |((at, salt), (staff, action, player, details), (Plain(outcome), answer, calls))| {
                let [details, answer] =
                    [details, answer].map(|bytes| players::text(bytes).unwrap_or_default());
                AuditEntry {
                    key: AuditKey { at, salt },
                    staff,
                    action,
                    player,
                    details,
                    outcome,
                    answer,
                    calls,
                }
            };
        Ok(rows?.into_iter().map(entry).collect())
    }
}
