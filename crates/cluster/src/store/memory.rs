use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use muster_admission::Priority;
use muster_types::{Epoch, MatchId, PartyId, PlayerId, ServerName, TicketId, Timestamp};

use super::{
    Account, Change, Directory, Identity, LeaseClaim, Lobby, MatchRecord, MemberRecord,
    PartyRecord, PlayerRecord, Store, StoreError, StoreResult, TicketRecord, Totals,
};
use crate::model::{Listing, MatchResult, SessionId};

/// The plainest model of a store, for simulations. It is not fast, and keeps nothing.
#[derive(Debug, Clone, Default)]
pub struct MemoryStore {
    now: Timestamp,
    signing_key: Option<[u8; 32]>,
    accounts: BTreeMap<Identity, Account>,
    players: BTreeMap<PlayerId, PlayerRecord>,
    servers: BTreeMap<ServerName, (Listing, Timestamp)>,
    epoch: Epoch,
    lease: Option<(LeaseClaim, Timestamp)>,
    members: BTreeMap<PlayerId, MemberRecord>,
    parties: BTreeMap<PartyId, PartyRecord>,
    tickets: BTreeMap<TicketId, TicketRecord>,
    running: BTreeMap<MatchId, MatchRecord>,
    results: BTreeMap<MatchId, Arc<MatchResult>>,
}

impl MemoryStore {
    pub fn set_clock(&mut self, now: Timestamp) {
        self.now = now;
    }

    fn is_engaged(&self, player: PlayerId) -> bool {
        self.tickets.values().any(|ticket| ticket.players.contains_key(&player))
            || self.running.values().flat_map(|it| &it.spec.seats).any(|seat| seat.player == player)
    }

    fn apply(&mut self, change: Change) -> StoreResult<()> {
        match change {
            Change::PutMember(member) => _ = self.members.insert(member.session.player, member),
            Change::DropMember(player) => _ = self.members.remove(&player),
            Change::PutParty(party) => _ = self.parties.insert(party.id, party),
            Change::DropParty(id) => _ = self.parties.remove(&id),
            Change::OpenTicket(ticket) => {
                if let Some(&player) = ticket.players.keys().find(|&&it| self.is_engaged(it)) {
                    return Err(StoreError::Engaged(player));
                }
                self.tickets.insert(ticket.id, ticket);
            }
            Change::CloseTicket(id) => _ = self.tickets.remove(&id),
            Change::PutMatch { record, first_new } => {
                let spec = &record.spec;
                for seat in spec.seats.iter().skip(first_new) {
                    let ticket = self.tickets.get(&seat.ticket);
                    if !ticket.is_some_and(|ticket| ticket.players.contains_key(&seat.player)) {
                        return Err(StoreError::TicketClosed(seat.ticket));
                    }
                }
                self.tickets.retain(|id, _| spec.seats.iter().all(|seat| seat.ticket != *id));
                self.running.insert(spec.id, record);
            }
            Change::EndMatch { result, ratings } => {
                self.running.remove(&result.id).ok_or(StoreError::NotRunning(result.id))?;
                self.results.insert(result.id, result);
                for (player, pool, rating) in ratings {
                    self.players.entry(player).and_modify(|it| _ = it.ratings.insert(pool, rating));
                }
            }
            Change::Penalize { player, until } => {
                self.players.entry(player).and_modify(|record| record.penalty_until = until);
            }
            Change::ForgetResults { before, limit } => {
                let old = self.results.extract_if(.., |_, result| result.ended_at < before);
                old.take(limit).for_each(drop);
            }
        }
        Ok(())
    }
}

impl Store for MemoryStore {
    fn signing_key(&mut self, candidate: [u8; 32]) -> StoreResult<[u8; 32]> {
        Ok(*self.signing_key.get_or_insert(candidate))
    }

    fn account(&mut self, identity: &Identity) -> StoreResult<Option<Account>> {
        Ok(self.accounts.get(identity).cloned())
    }

    fn create_account(&mut self, identity: &Identity, account: &Account) -> StoreResult<Account> {
        let account = self.accounts.entry(identity.clone()).or_insert_with(|| account.clone());
        self.players.entry(account.player).or_default();
        Ok(account.clone())
    }

    fn player(&mut self, player: PlayerId) -> StoreResult<Option<PlayerRecord>> {
        Ok(self.players.get(&player).cloned())
    }

    fn advance_session(&mut self, session: SessionId, server: &ServerName) -> StoreResult<bool> {
        let record = self.players.get_mut(&session.player);
        let Some(record) = record.filter(|it| it.generation.next() == session.generation) else {
            return Ok(false);
        };
        (record.generation, record.server) = (session.generation, Some(server.clone()));
        Ok(true)
    }

    fn set_priority(&mut self, player: PlayerId, priority: Priority) -> StoreResult<()> {
        self.players.entry(player).and_modify(|record| record.priority = priority);
        Ok(())
    }

    fn register(&mut self, listing: &Listing, timeout: Duration) -> StoreResult<bool> {
        let taken = self.servers.get(&listing.peer.name).is_some_and(|(other, reported)| {
            other.peer.address != listing.peer.address && *reported > self.now - timeout
        });
        if !taken {
            self.servers.insert(listing.peer.name.clone(), (listing.clone(), self.now));
        }
        Ok(!taken)
    }

    fn directory(&mut self, timeout: Duration) -> StoreResult<Directory> {
        let live = self.servers.values().filter(|(_, reported)| *reported > self.now - timeout);
        let lease = self.lease.as_ref().filter(|(_, expires)| *expires > self.now);
        Ok(Directory {
            now: self.now,
            servers: live.map(|(listing, _)| listing.clone()).collect(),
            leader: lease.map(|(claim, _)| claim.address.clone()),
        })
    }

    fn hold_lease(&mut self, claim: &LeaseClaim) -> StoreResult<Option<Epoch>> {
        match &self.lease {
            Some((held, expires)) if held.holder != claim.holder && *expires > self.now => {
                return Ok(None);
            }
            _ if claim.epoch == Some(self.epoch) => {}
            _ => self.epoch.0 += 1,
        }
        self.lease = Some((claim.clone(), self.now + claim.duration));
        Ok(Some(self.epoch))
    }

    fn release_lease(&mut self, epoch: Epoch) -> StoreResult<()> {
        self.lease.take_if(|_| epoch == self.epoch);
        Ok(())
    }

    fn forget_processes(&mut self) -> StoreResult<()> {
        self.servers.clear();
        self.release_lease(self.epoch)
    }

    fn lobby(&mut self) -> StoreResult<Lobby> {
        let with_profile = |(player, member): (_, &MemberRecord)| {
            Some((member.clone(), self.players.get(player)?.clone()))
        };
        Ok(Lobby {
            members: self.members.iter().filter_map(with_profile).collect(),
            parties: self.parties.values().cloned().collect(),
            tickets: self.tickets.values().cloned().collect(),
            matches: self.running.values().cloned().collect(),
        })
    }

    fn commit(&mut self, epoch: Epoch, changes: &[Change]) -> StoreResult<()> {
        if epoch != self.epoch {
            return Err(StoreError::Fenced);
        }
        let mut draft = self.clone();
        changes.iter().try_for_each(|change| draft.apply(change.clone()))?;
        *self = draft;
        Ok(())
    }

    fn result(&mut self, id: MatchId) -> StoreResult<Option<MatchResult>> {
        Ok(self.results.get(&id).map(|result| MatchResult::clone(result)))
    }

    fn history(
        &mut self,
        player: PlayerId,
        before: Option<MatchId>,
        limit: usize,
    ) -> StoreResult<Vec<MatchResult>> {
        let earlier = self.results.range(..before.unwrap_or(MatchId(u64::MAX))).rev();
        let played =
            earlier.filter(|(_, result)| result.players.iter().any(|it| it.player == player));
        Ok(played.take(limit).map(|(_, result)| MatchResult::clone(result)).collect())
    }

    fn totals(&mut self) -> StoreResult<Totals> {
        Ok(Totals { players: self.players.len() as u64, matches: self.results.len() as u64 })
    }
}
