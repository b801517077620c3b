use muster_types::{MatchId, PlayerId, Timestamp};

use super::MemoryStore;
use crate::{
    AdminStore, AuditEntry, AuditFilter, AuditKey, AuditOutcome, DELETED_PLAYER, MatchRecord,
    RulesVersion, Store, StoreResult, StoredPlayer, Trends, names,
};

impl AdminStore for MemoryStore {
    fn players_named(&mut self, part: &str, limit: usize) -> StoreResult<Vec<PlayerId>> {
        let mut found = Vec::new();
        for player in self.stored_players(&Vec::from_iter(self.players.keys().copied()))? {
            let shown = player.record.display_name.text.as_deref().map(names::fold);
            for name in names::of_accounts(&player.identities).chain(shown) {
                let fitting = names::suffixes(&name).filter(|(suffix, _)| suffix.starts_with(part));
                found.extend(
                    fitting.map(|(suffix, skipped)| (suffix.to_owned(), skipped, player.id)),
                );
            }
        }
        found.sort();
        found.dedup();
        Ok(found.into_iter().take(limit).map(|(.., player)| player).collect())
    }

    fn players_engaged_in(&mut self, id: u64) -> StoreResult<Vec<PlayerId>> {
        let ticket = self.tickets.values().filter(|ticket| ticket.id.0 == id);
        let seats = self.running.get(&MatchId(id)).into_iter().flat_map(|own| &own.spec.seats);
        let searching = ticket.flat_map(|ticket| ticket.players.keys().copied());
        Ok(searching.chain(seats.map(|seat| seat.player)).collect())
    }

    fn players_after(&mut self, id: Option<PlayerId>, limit: usize) -> StoreResult<Vec<PlayerId>> {
        let signed = |player: &PlayerId| player.0.cast_signed();
        let mut later = Vec::from_iter(self.players.keys().copied());
        later.retain(|player| Some(signed(player)) > id.as_ref().map(signed));
        later.sort_by_key(signed);
        later.truncate(limit);
        Ok(later)
    }

    fn stored_players(&mut self, players: &[PlayerId]) -> StoreResult<Vec<StoredPlayer>> {
        let mut found = Vec::new();
        for &id in players {
            let Some(record) = self.player(id)? else { continue };
            let identities = self.identities(id)?;
            found.push(StoredPlayer { id, created_at: self.created[&id], record, identities });
        }
        Ok(found)
    }

    fn running_match(&mut self, id: MatchId) -> StoreResult<Option<MatchRecord>> {
        Ok(self.running.get(&id).cloned())
    }

    fn trends(&mut self, since: Timestamp) -> StoreResult<Trends> {
        Ok(self.trends.clone().into_iter().filter(|((start, _), _)| *start >= since).collect())
    }

    fn add_rules_version(&mut self, rules: &RulesVersion) -> StoreResult<()> {
        self.rules.insert(rules.version, rules.clone());
        Ok(())
    }

    fn rules_versions(&mut self, newest: u64, limit: usize) -> StoreResult<Vec<RulesVersion>> {
        Ok(self.rules.range(..=newest).rev().take(limit).map(|(_, own)| own.clone()).collect())
    }

    fn audit(&mut self, entry: &AuditEntry) -> StoreResult<()> {
        let place = self.audit.entry(entry.key);
        place.and_modify(|earlier| earlier.calls += entry.calls).or_insert_with(|| entry.clone());
        Ok(())
    }

    fn conclude_audit(
        &mut self,
        key: AuditKey,
        outcome: AuditOutcome,
        answer: &str,
    ) -> StoreResult<()> {
        if let Some(entry) = self.audit.get_mut(&key) {
            entry.outcome = outcome;
            if entry.player != Some(DELETED_PLAYER) {
                answer.clone_into(&mut entry.answer);
            }
        }
        Ok(())
    }

    fn audit_entries(
        &mut self,
        filter: &AuditFilter,
        before: AuditKey,
        limit: usize,
    ) -> StoreResult<Vec<AuditEntry>> {
        let earlier = self.audit.range(..before).rev().map(|(_, entry)| entry);
        let wanted = earlier.filter(|entry| match filter {
            AuditFilter::All => true,
            AuditFilter::About(player) => entry.player == Some(*player),
            AuditFilter::By(staff) => entry.staff == *staff,
        });
        Ok(wanted.take(limit).cloned().collect())
    }
}
