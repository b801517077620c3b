//! The leader's working state.

use std::collections::BTreeMap;

use muster_cluster::store::{Lobby, MemberRecord, StoreResult};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::players;
use crate::sql::{Document, Transaction};

/// A table of JSON documents by id.
pub(super) struct Table {
    select: &'static str,
    put: &'static str,
    delete: &'static str,
}

macro_rules! table {
    ($name:literal) => {
        Table {
            // Ids are unsigned, so those that look negative come last.
            select: concat!("SELECT record FROM ", $name, " ORDER BY id < 0, id"),
            put: concat!(
                "INSERT INTO ",
                $name,
                " VALUES {rows} ON CONFLICT (id) DO UPDATE SET record = excluded.record"
            ),
            delete: concat!("DELETE FROM ", $name, " WHERE id IN ({rows})"),
        }
    };
}

pub(super) const MEMBERS: Table = table!("members");
pub(super) const PARTIES: Table = table!("parties");
pub(super) const TICKETS: Table = table!("tickets");
pub(super) const RUNNING: Table = table!("running_matches");
pub(super) const RECEIPTS: Table = table!("receipts");

/// What each record that was touched is to become.
pub(super) type Edits<'a, T> = BTreeMap<u64, Option<&'a T>>;

impl Table {
    pub(super) fn all<T: DeserializeOwned>(&self, db: &mut Transaction<'_>) -> StoreResult<Vec<T>> {
        Ok(db.rows(self.select, ())?.into_iter().map(|Document(record)| record).collect())
    }

    pub(super) fn edit(&self, db: &mut Transaction<'_>, edits: &Edits<'_, impl Serialize>) {
        let gone = edits.iter().filter(|(_, record)| record.is_none());
        db.write_each(self.delete, gone.map(|(id, _)| id));
        let kept = edits.iter().filter_map(|(id, record)| Some((id, Document((*record)?))));
        db.write_each(self.put, kept);
    }
}

pub(super) fn load(db: &mut Transaction<'_>) -> StoreResult<Lobby> {
    let members: Vec<MemberRecord> = MEMBERS.all(db)?;
    let mut profiles = players::find_all(db, members.iter().map(|it| it.session.player))?;
    let with_profile = |member: MemberRecord| {
        let profile = profiles.remove(&member.session.player).unwrap_or_default();
        (member, profile)
    };
    Ok(Lobby {
        members: members.into_iter().map(with_profile).collect(),
        parties: PARTIES.all(db)?,
        tickets: TICKETS.all(db)?,
        matches: RUNNING.all(db)?,
    })
}
