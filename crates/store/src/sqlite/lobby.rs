//! The leader's working state.

use muster_cluster::store::{
    Change, Lobby, MatchRecord, MemberRecord, StoreError, StoreResult, TicketRecord,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::columns::{Bits, Columns, Document};
use super::{Transaction, accounts, results};

/// A table of JSON documents by id.
#[derive(Clone, Copy)]
struct Table(&'static str);

const MEMBERS: Table = Table("members");
const PARTIES: Table = Table("parties");
const TICKETS: Table = Table("tickets");
const RUNNING: Table = Table("running_matches");

impl Table {
    fn all<T: DeserializeOwned>(self, db: &Transaction<'_>) -> StoreResult<Vec<T>> {
        // Ids are unsigned, so those that look negative come last.
        let sql = format!("SELECT record FROM {} ORDER BY id < 0, id", self.0);
        db.rows(&sql, [], |row| row.document("record"))
    }

    fn put(self, db: &Transaction<'_>, id: u64, record: impl Serialize) -> StoreResult<()> {
        let sql = format!("INSERT OR REPLACE INTO {} VALUES (?, ?)", self.0);
        db.execute(&sql, (Bits(id), Document(record))).map(drop)
    }

    /// Says whether it was there.
    fn delete(self, db: &Transaction<'_>, id: u64) -> StoreResult<bool> {
        Ok(db.execute(&format!("DELETE FROM {} WHERE id = ?", self.0), [Bits(id)])? == 1)
    }
}

pub(super) fn load(db: &Transaction<'_>) -> StoreResult<Lobby> {
    let mut members = Vec::new();
    for member in MEMBERS.all::<MemberRecord>(db)? {
        members
            .extend(accounts::player(db, member.session.player)?.map(|profile| (member, profile)));
    }
    Ok(Lobby {
        members,
        parties: PARTIES.all(db)?,
        tickets: TICKETS.all(db)?,
        matches: RUNNING.all(db)?,
    })
}

pub(super) fn apply(db: &Transaction<'_>, change: &Change) -> StoreResult<()> {
    match change {
        Change::PutMember(member) => MEMBERS.put(db, member.session.player.0, member),
        Change::DropMember(player) => MEMBERS.delete(db, player.0).map(drop),
        Change::PutParty(party) => PARTIES.put(db, party.id.0, party),
        Change::DropParty(id) => PARTIES.delete(db, id.0).map(drop),
        Change::OpenTicket(ticket) => open_ticket(db, ticket),
        Change::CloseTicket(id) => TICKETS.delete(db, id.0).and_then(|_| free_players(db, id.0)),
        Change::PutMatch { record, first_new } => put_match(db, record, *first_new),
        Change::EndMatch { result, ratings } => {
            if !RUNNING.delete(db, result.id.0)? {
                return Err(StoreError::NotRunning(result.id));
            }
            free_players(db, result.id.0)?;
            results::insert(db, result)?;
            ratings
                .iter()
                .try_for_each(|(player, pool, new)| accounts::rate(db, *player, pool, *new))
        }
        Change::Penalize { player, until } => accounts::penalize(db, *player, *until),
        Change::ForgetResults { before, limit } => results::forget(db, *before, *limit),
    }
}

fn open_ticket(db: &Transaction<'_>, ticket: &TicketRecord) -> StoreResult<()> {
    for &player in ticket.players.keys() {
        let row = (Bits(player.0), Bits(ticket.id.0));
        if db.execute("INSERT OR IGNORE INTO engagements VALUES (?, ?)", row)? == 0 {
            return Err(StoreError::Engaged(player));
        }
    }
    TICKETS.put(db, ticket.id.0, ticket)
}

fn put_match(db: &Transaction<'_>, record: &MatchRecord, first_new: usize) -> StoreResult<()> {
    let spec = &record.spec;
    let sql = "UPDATE engagements SET engaged_in = ? WHERE player = ? AND engaged_in = ?";
    for seat in spec.seats.iter().skip(first_new) {
        if db.execute(sql, (Bits(spec.id.0), Bits(seat.player.0), Bits(seat.ticket.0)))? == 0 {
            return Err(StoreError::TicketClosed(seat.ticket));
        }
        TICKETS.delete(db, seat.ticket.0)?;
    }
    RUNNING.put(db, spec.id.0, record)
}

fn free_players(db: &Transaction<'_>, ticket_or_match: u64) -> StoreResult<()> {
    db.execute("DELETE FROM engagements WHERE engaged_in = ?", [Bits(ticket_or_match)]).map(drop)
}
