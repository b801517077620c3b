//! The leader's commit, in a few statements however many changes it holds.
//!
//! It locks the lease, reads what its conditions depend on, plays the changes through in memory,
//! and writes only where they end up. A ticket that is opened and matched in one commit costs no row.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Correction, LogPart};
use muster_records::judging::Scoresheet;
use muster_records::{
    Change, MatchRecord, MemberRecord, NewRating, PartyRecord, Receipts, RoomRecord, StoreError,
    StoreResult, TicketRecord,
};
use muster_types::{Epoch, MatchId, PlayerId, Timestamp};

use super::feed::{self, Addition};
use super::lobby::{Edits, MEMBERS, PARTIES, RECEIPTS, ROOMS, RUNNING, TICKETS};
use super::results::NewResult;
use super::{logs, players, results, standings, trends};
use crate::sql::{Document, Transaction};

pub(super) fn commit(
    db: &mut Transaction<'_>,
    epoch: Epoch,
    changes: &[Change],
) -> StoreResult<()> {
    let fence = "UPDATE lease SET epoch = epoch WHERE epoch = ?1 RETURNING feed_end";
    let feed_end = db.row(fence, epoch)?.ok_or(StoreError::Fenced)?;
    let mut draft = Draft::read(db, changes)?;
    changes.iter().try_for_each(|change| draft.apply(change))?;
    draft.write(db, feed_end)?;
    for change in changes {
        match *change {
            Change::Penalize { player, until } => {
                db.write("UPDATE players SET penalty_until = ?2 WHERE id = ?1", (player, until));
            }
            Change::ForgetResults { before, limit } => results::forget(db, before, limit)?,
            Change::PutModel(ref mode, ref model) => db.write(
                "INSERT INTO mode_models (mode, record) VALUES (?1, ?2)
                 ON CONFLICT (mode) DO UPDATE SET record = excluded.record",
                (mode, Document(model)),
            ),
            Change::AddTrends(ref more) => trends::add(db, more)?,
            Change::ForgetLogs => logs::forget_expired(db),
            Change::ForgetFeed { before, limit } => feed::forget(db, before, limit)?,
            _ => {}
        }
    }
    Ok(())
}

#[derive(Default)]
struct Draft<'a> {
    members: Edits<'a, MemberRecord>,
    parties: Edits<'a, PartyRecord>,
    rooms: Edits<'a, RoomRecord>,
    tickets: Edits<'a, TicketRecord>,
    matches: Edits<'a, MatchRecord>,
    receipts: Edits<'a, Receipts>,
    /// These map each player whom the changes would engage to a ticket or match, and back.
    engaged: BTreeMap<PlayerId, u64>,
    rosters: BTreeMap<u64, Vec<PlayerId>>,
    /// The stored engagements of these tickets and matches are over.
    closed: BTreeSet<u64>,
    /// Of the matches that the changes would end, these are running.
    running: BTreeSet<MatchId>,
    /// See [`results::next_corrections`].
    next_corrections: BTreeMap<MatchId, u16>,
    results: Vec<NewResult<'a>>,
    corrections: Vec<(&'a Correction, Option<&'a Scoresheet>)>,
    ratings: Vec<&'a NewRating>,
    logs: Vec<(&'a LogPart, Timestamp)>,
    feed: Vec<Addition<'a>>,
}

impl<'a> Draft<'a> {
    fn read(db: &mut Transaction<'_>, changes: &[Change]) -> StoreResult<Self> {
        let mut players = BTreeSet::<PlayerId>::new();
        let mut ending = Vec::new();
        let mut correcting = Vec::new();
        for change in changes {
            match change {
                Change::OpenTicket(ticket) => players.extend(ticket.players.keys()),
                Change::PutMatch { record, first_new } => {
                    players
                        .extend(record.spec.seats.iter().skip(*first_new).map(|seat| seat.player));
                }
                Change::EndMatch { result, .. } => ending.push(result.id),
                Change::Correct { correction, .. } | Change::Void { correction, .. } => {
                    correcting.push(correction.id)
                }
                _ => {}
            }
        }
        let mut draft = Self::default();
        let sql = "SELECT player, engaged_in FROM engagements WHERE player IN ({rows})";
        db.rows_for(sql, players)?.into_iter().for_each(|(player, id)| draft.engage(player, id));
        let sql = "SELECT id FROM running_matches WHERE id IN ({rows})";
        draft.running.extend(db.rows_for::<MatchId>(sql, ending)?);
        draft.next_corrections.extend(results::next_corrections(db, &correcting)?);
        Ok(draft)
    }

    fn apply(&mut self, change: &'a Change) -> StoreResult<()> {
        match change {
            Change::PutMember(member) => {
                _ = self.members.insert(member.session.player.0, Some(member));
            }
            Change::DropMember(player) => _ = self.members.insert(player.0, None),
            Change::PutParty(party) => _ = self.parties.insert(party.id.0, Some(party)),
            Change::DropParty(id) => _ = self.parties.insert(id.0, None),
            Change::PutRoom(room) => _ = self.rooms.insert(room.id.0, Some(room)),
            Change::DropRoom(id) => _ = self.rooms.insert(id.0, None),
            Change::EndPlay(record) => {
                self.matches.insert(record.spec.id.0, Some(record));
                self.feed.push(Addition::Match(record));
            }
            Change::AppendLog { part, expires_at } => self.logs.push((part, *expires_at)),
            Change::OpenTicket(ticket) => {
                for &player in ticket.players.keys() {
                    if self.engaged.contains_key(&player) {
                        return Err(StoreError::Engaged(player));
                    }
                    self.engage(player, ticket.id.0);
                }
                self.tickets.insert(ticket.id.0, Some(ticket));
            }
            Change::CloseTicket(id) => self.close_ticket(id.0),
            Change::PutMatch { record, first_new } => self.put_match(record, *first_new)?,
            Change::EndMatch { result, details, ratings, sheet } => {
                if !self.running.remove(&result.id) {
                    return Err(StoreError::NotRunning(result.id));
                }
                self.matches.insert(result.id.0, None);
                self.free_players(result.id.0);
                self.next_corrections.insert(result.id, sheet.is_none().into());
                self.results.push((result, details, sheet.as_deref()));
                self.ratings.extend(ratings);
                self.feed.push(Addition::Result(result.id));
            }
            Change::Correct { correction, ratings, sheet } => {
                self.correct(correction, ratings, Some(sheet))?
            }
            Change::Void { correction, ratings } => self.correct(correction, ratings, None)?,
            Change::PutReceipts(receipts) => _ = self.receipts.insert(receipts.id, Some(receipts)),
            Change::DropReceipts(id) => _ = self.receipts.insert(*id, None),
            Change::SetRatings(ratings) => self.ratings.extend(ratings),
            Change::Penalize { .. }
            | Change::PutModel(..)
            | Change::AddTrends(_)
            | Change::ForgetResults { .. }
            | Change::ForgetFeed { .. }
            | Change::ForgetLogs => {}
        }
        Ok(())
    }

    fn correct(
        &mut self,
        correction: &'a Correction,
        ratings: &'a [NewRating],
        sheet: Option<&'a Scoresheet>,
    ) -> StoreResult<()> {
        let Correction { id, number, .. } = *correction;
        match self.next_corrections.insert(id, number + 1) {
            Some(next) if number == next || number == 1 && next == 0 => {}
            _ => return Err(StoreError::Final(id)),
        }
        self.corrections.push((correction, sheet));
        self.ratings.extend(ratings);
        self.feed.push(Addition::Correction(id, number));
        Ok(())
    }

    fn put_match(&mut self, record: &'a MatchRecord, first_new: usize) -> StoreResult<()> {
        let (id, new) = (record.spec.id, record.spec.seats.get(first_new..).unwrap_or_default());
        for seat in new {
            if self.engaged.get(&seat.player) != Some(&seat.ticket.0) {
                return Err(StoreError::TicketClosed(seat.ticket));
            }
            self.engage(seat.player, id.0);
        }
        new.iter().for_each(|seat| self.close_ticket(seat.ticket.0));
        self.matches.insert(id.0, Some(record));
        self.running.insert(id);
        self.feed.extend((!new.is_empty()).then_some(Addition::Match(record)));
        Ok(())
    }

    fn engage(&mut self, player: PlayerId, id: u64) {
        self.engaged.insert(player, id);
        self.rosters.entry(id).or_default().push(player);
    }

    fn close_ticket(&mut self, id: u64) {
        self.tickets.insert(id, None);
        self.free_players(id);
    }

    fn free_players(&mut self, id: u64) {
        self.closed.insert(id);
        for player in self.rosters.remove(&id).unwrap_or_default() {
            if self.engaged.get(&player) == Some(&id) {
                self.engaged.remove(&player);
            }
        }
    }

    fn write(self, db: &mut Transaction<'_>, feed_end: u64) -> StoreResult<()> {
        MEMBERS.edit(db, &self.members);
        PARTIES.edit(db, &self.parties);
        ROOMS.edit(db, &self.rooms);
        TICKETS.edit(db, &self.tickets);
        RUNNING.edit(db, &self.matches);
        RECEIPTS.edit(db, &self.receipts);
        db.write_each("DELETE FROM engagements WHERE engaged_in IN ({rows})", &self.closed);
        db.write_each("INSERT INTO engagements (player, engaged_in) VALUES {rows}", &self.engaged);
        logs::append(db, &self.logs);
        feed::append(db, feed_end, &self.feed);

        let seated =
            self.results.iter().flat_map(|(result, ..)| &result.players).map(|seat| seat.player);
        let named = seated.chain(self.ratings.iter().map(|(player, ..)| *player));
        let existing = players::existing(db, named.collect())?;
        results::insert(db, &self.results, &existing);
        self.corrections
            .iter()
            .for_each(|&(correction, sheet)| results::correct(db, correction, sheet));
        // A player can be deleted just before the leader stores the ticket that seats them.
        let is_deleted = |player| !existing.contains(&player);
        let results = self.results.iter().map(|(result, ..)| result);
        let affected =
            results.filter(|result| result.players.iter().any(|seat| is_deleted(seat.player)));
        feed::remove_players(db, &Vec::from_iter(affected.map(|result| result.id)), &is_deleted)?;
        let ratings = self.ratings.iter().copied().filter(|(player, ..)| existing.contains(player));
        players::rate(db, ratings.clone());
        let placed = ratings.filter_map(|(player, pool, rating)| {
            let standing = rating.progress.standing.filter(|standing| standing.is_placed)?;
            Some(((*player, pool.clone(), standing.season), standing))
        });
        standings::put(db, &placed.collect())
    }
}
