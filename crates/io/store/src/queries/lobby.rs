//! The leader's working state.

use std::collections::{BTreeMap, BTreeSet};

use muster_records::{Lobby, MemberRecord, NamesPlayers, PartyRecord, StoreResult};
use muster_types::PlayerId;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{players, set_aside};
use crate::sql::{Document, IfReadable, Transaction};

/// A table of JSON documents by id.
pub(super) struct Table {
    name: &'static str,
    /// Its records engage players.
    engages: bool,
    select: &'static str,
    select_by_id: &'static str,
    select_like: &'static str,
    put: &'static str,
    delete: &'static str,
}

macro_rules! table {
    ($name:literal) => {
        Table {
            name: $name,
            engages: false,
            // Ids are unsigned, so those that look negative come last.
            select: concat!("SELECT id, record FROM ", $name, " ORDER BY id < 0, id"),
            select_by_id: concat!("SELECT id, record FROM ", $name, " WHERE id IN ({rows})"),
            select_like: concat!("SELECT id, record FROM ", $name, " WHERE record LIKE ?1"),
            put: concat!(
                "INSERT INTO ",
                $name,
                " (id, record) VALUES {rows}",
                " ON CONFLICT (id) DO UPDATE SET record = excluded.record"
            ),
            delete: concat!("DELETE FROM ", $name, " WHERE id IN ({rows})"),
        }
    };
}

pub(super) const MEMBERS: Table = table!("members");
pub(super) const PARTIES: Table = table!("parties");
pub(super) const ROOMS: Table = table!("rooms");
pub(super) const TICKETS: Table = Table { engages: true, ..table!("tickets") };
pub(super) const RUNNING: Table = Table { engages: true, ..table!("running_matches") };
pub(super) const RECEIPTS: Table = table!("receipts");

/// The new value of each record that has changed.
pub(super) type Edits<'a, T> = BTreeMap<u64, Option<&'a T>>;

impl Table {
    pub(super) fn all<T: DeserializeOwned>(&self, db: &mut Transaction<'_>) -> StoreResult<Vec<T>> {
        self.sift(db).map(|(records, _)| records)
    }

    /// Sets aside the records that cannot be read, which would otherwise leave the cluster without a
    /// leader. Returns the others, and the ids of those set aside.
    fn sift<T: DeserializeOwned>(
        &self,
        db: &mut Transaction<'_>,
    ) -> StoreResult<(Vec<T>, Vec<u64>)> {
        let (mut records, mut unreadable) = (Vec::new(), Vec::new());
        for (id, IfReadable(record)) in db.rows(self.select, ())? {
            match record {
                Some(record) => records.push(record),
                None => unreadable.push(id),
            }
        }
        self.set_aside(db, &unreadable)?;
        Ok((records, unreadable))
    }

    fn set_aside(&self, db: &mut Transaction<'_>, ids: &[u64]) -> StoreResult<()> {
        for (id, record) in db.rows_for(self.select_by_id, ids)? {
            set_aside::keep(db, self.name, id, record);
        }
        db.write_each(self.delete, ids);
        if self.engages {
            db.write_each("DELETE FROM engagements WHERE engaged_in IN ({rows})", ids);
        }
        Ok(())
    }

    /// Takes deleted players out of the records.
    pub(super) fn remove_players<
        T: NamesPlayers + Clone + PartialEq + Serialize + DeserializeOwned,
    >(
        &self,
        db: &mut Transaction<'_>,
        deleted: &BTreeSet<PlayerId>,
    ) -> StoreResult<()> {
        // The database finds one player's records far sooner than all of them are read.
        let pattern = match Vec::from_iter(deleted)[..] {
            [only] => format!("%{only}%"),
            _ => "%".into(),
        };
        let mut changed = BTreeMap::new();
        for (id, IfReadable(record)) in
            db.rows::<(u64, IfReadable<T>)>(self.select_like, pattern)?
        {
            let Some(before) = record else { continue };
            let mut after = before.clone();
            after.remove_players(&|player| deleted.contains(&player));
            changed.extend((after != before).then_some((id, after)));
        }
        let edits =
            changed.iter().map(|(&id, record)| (id, Some(record).filter(|_| !record.is_void())));
        self.edit(db, &edits.collect());
        Ok(())
    }

    pub(super) fn edit(&self, db: &mut Transaction<'_>, edits: &Edits<'_, impl Serialize>) {
        let gone = edits.iter().filter(|(_, record)| record.is_none());
        db.write_each(self.delete, gone.map(|(id, _)| id));
        let kept = edits.iter().filter_map(|(id, record)| Some((id, Document((*record)?))));
        db.write_each(self.put, kept);
    }
}

pub(super) fn load(db: &mut Transaction<'_>) -> StoreResult<Lobby> {
    let (members, lost) = MEMBERS.sift::<MemberRecord>(db)?;
    disengage(db, &lost)?;
    let mut profiles = players::find_all(db, members.iter().map(|member| member.session.player))?;
    let with_profile = |member: MemberRecord| {
        let profile = profiles.remove(&member.session.player).unwrap_or_default();
        (member, profile)
    };
    Ok(Lobby {
        members: members.into_iter().map(with_profile).collect(),
        parties: PARTIES.all(db)?,
        rooms: ROOMS.all(db)?,
        tickets: TICKETS.all(db)?,
        matches: RUNNING.all(db)?,
    })
}

/// Sets aside the parties, tickets and matches of lost members: a leader counts on knowing their players.
fn disengage(db: &mut Transaction<'_>, lost: &[u64]) -> StoreResult<()> {
    if lost.is_empty() {
        return Ok(());
    }
    let engaged =
        db.rows_for("SELECT engaged_in FROM engagements WHERE player IN ({rows})", lost)?;
    TICKETS.set_aside(db, &engaged)?;
    RUNNING.set_aside(db, &engaged)?;
    let parties = PARTIES.all::<PartyRecord>(db)?.into_iter();
    let broken =
        parties.filter(|party| party.members.iter().any(|player| lost.contains(&player.0)));
    PARTIES.set_aside(db, &Vec::from_iter(broken.map(|party| party.id.0)))
}
