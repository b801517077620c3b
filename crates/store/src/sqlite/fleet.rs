//! Who is running: the game servers, and the matchmaker that leads.

use std::time::Duration;

use muster_admission::Load;
use muster_cluster::model::{Address, Endpoints, Listing, Peer, VersionedLoad};
use muster_cluster::store::{Directory, LeaseClaim, StoreError, StoreResult};
use muster_types::{Epoch, Incarnation, Shares};
use rusqlite::Row;

use super::Transaction;
use super::columns::{Bits, Columns};

pub(super) fn register(
    db: &Transaction<'_>,
    listing: &Listing,
    timeout: Duration,
) -> StoreResult<bool> {
    let Listing { peer, endpoints, load: VersionedLoad { version, load } } = listing;
    let (name, address) = (peer.name.as_str(), peer.address.as_str());
    let gone = "DELETE FROM servers WHERE reported_at <= ? OR (name = ? AND address = ?)";
    db.execute(gone, ((db.now - timeout).0, name, address))?;
    let row = (
        name,
        Bits(peer.incarnation.0),
        address,
        endpoints.public.as_str(),
        endpoints.internal.as_ref().map(Address::as_str),
        Bits(*version),
        Bits(load.capacity.thousandths()),
        Bits(load.used.thousandths()),
        Bits(load.waiting as u64),
        db.now.0,
    );
    Ok(db.execute("INSERT OR IGNORE INTO servers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)? == 1)
}

pub(super) fn directory(db: &Transaction<'_>, timeout: Duration) -> StoreResult<Directory> {
    let live = "SELECT * FROM servers WHERE reported_at > ? ORDER BY name";
    let leader = "SELECT address FROM lease WHERE expires_at > ?";
    Ok(Directory {
        now: db.now,
        servers: db.rows(live, [(db.now - timeout).0], listing)?,
        leader: db.row(leader, [db.now.0], |row| row.plain("address"))?,
    })
}

fn listing(row: &Row<'_>) -> rusqlite::Result<Listing> {
    let incarnation = Incarnation(row.bits("incarnation")?);
    let load = Load {
        capacity: Shares::from_thousandths(row.bits("capacity")?),
        used: Shares::from_thousandths(row.bits("used")?),
        waiting: row.bits("waiting")? as usize,
    };
    Ok(Listing {
        peer: Peer { name: row.plain("name")?, incarnation, address: row.plain("address")? },
        endpoints: Endpoints {
            public: row.plain("public_url")?,
            internal: row.plain("internal_url")?,
        },
        load: VersionedLoad { version: row.bits("load_version")?, load },
    })
}

pub(super) fn hold_lease(db: &Transaction<'_>, claim: &LeaseClaim) -> StoreResult<Option<Epoch>> {
    let sql = "UPDATE lease
               SET epoch = iif(epoch = ?1, epoch, epoch + 1), holder = ?2, address = ?3, expires_at = ?4
               WHERE holder = ?2 OR expires_at <= ?5
               RETURNING epoch";
    let row = (
        claim.epoch.map(|epoch| Bits(epoch.0)),
        Bits(claim.holder.0),
        claim.address.as_str(),
        (db.now + claim.duration).0,
        db.now.0,
    );
    db.row(sql, row, |row| row.bits("epoch").map(Epoch))
}

pub(super) fn release_lease(db: &Transaction<'_>, epoch: Epoch) -> StoreResult<()> {
    db.execute("UPDATE lease SET expires_at = 0 WHERE epoch = ?", [Bits(epoch.0)]).map(drop)
}

pub(super) fn require_epoch(db: &Transaction<'_>, epoch: Epoch) -> StoreResult<()> {
    db.row("SELECT 1 FROM lease WHERE epoch = ?", [Bits(epoch.0)], |_| Ok(()))?
        .ok_or(StoreError::Fenced)
}

pub(super) fn forget(db: &Transaction<'_>) -> StoreResult<()> {
    db.execute("DELETE FROM servers", [])?;
    db.execute("UPDATE lease SET expires_at = 0", []).map(drop)
}
