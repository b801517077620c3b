//! The running processes: the game servers, and the matchmaker that leads.

use std::time::Duration;

use muster_admission::Load;
use muster_model::{Endpoints, Listing, Peer, VersionedLoad};
use muster_records::{Directory, LeaseClaim, StoreResult};
use muster_types::{Epoch, ServerName, Shares};

use super::set_aside::pass_over;
use crate::sql::{Document, IfReadable, Lenient, Transaction};

pub(super) fn register(
    db: &mut Transaction<'_>,
    listing: &Listing,
    timeout: Duration,
) -> StoreResult<bool> {
    let Listing { peer, endpoints, load: VersionedLoad { version, load } } = listing;
    db.write("DELETE FROM servers WHERE reported_at <= ?1", db.now - timeout);
    let sql = "INSERT INTO servers (name, incarnation, address, public_url, internal_url,
                                    load_version, capacity, used, waiting, reported_at, quic)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
               ON CONFLICT (name) DO UPDATE
               SET incarnation = ?2, public_url = ?4, internal_url = ?5, load_version = ?6,
                   capacity = ?7, used = ?8, waiting = ?9, reported_at = ?10, quic = ?11
               WHERE servers.address = ?3 RETURNING name";
    let row = (
        (&peer.name, peer.incarnation, &peer.address),
        (&endpoints.public, &endpoints.internal),
        (version, load.capacity.thousandths(), load.used.thousandths(), load.waiting),
        (db.now, endpoints.quic.as_ref().map(Document)),
    );
    Ok(db.row::<ServerName>(sql, row)?.is_some())
}

pub(super) fn directory(db: &mut Transaction<'_>, timeout: Duration) -> StoreResult<Directory> {
    let live = "SELECT name, name, incarnation, address, public_url, internal_url, quic,
                       load_version, capacity, used, waiting
                FROM servers WHERE reported_at > ?1";
    let listing = |((name, incarnation, address), (public, internal, IfReadable(quic)), load)| {
        let (version, capacity, used, waiting) = load;
        let [capacity, used] = [capacity, used].map(Shares::from_thousandths);
        Listing {
            peer: Peer { name, incarnation, address },
            endpoints: Endpoints { public, internal, quic },
            load: VersionedLoad { version, load: Load { capacity, used, waiting } },
        }
    };
    let rows: Vec<(String, Lenient<_, 10>)> = db.rows(live, db.now - timeout)?;
    let rows =
        rows.into_iter().filter_map(|(name, row)| pass_over("servers", name.escape_debug(), row));
    let mut servers: Vec<_> = rows.map(listing).collect();
    // The sort happens here, so that no database's collation decides the order.
    servers.sort_by(|a, b| a.peer.name.cmp(&b.peer.name));
    let leader = db.row("SELECT address FROM lease WHERE expires_at > ?1", db.now)?;
    Ok(Directory { now: db.now, servers, leader })
}

pub(super) fn hold_lease(
    db: &mut Transaction<'_>,
    claim: &LeaseClaim,
) -> StoreResult<Option<Epoch>> {
    // A restored backup has lost the epochs and the feed's positions that were given out after it.
    // So a term after the first skips more of both than the time since could have used: an epoch for
    // each minute that nobody has led, and a thousand positions for each millisecond of the clock.
    let sql = "UPDATE lease
               SET epoch = CASE WHEN epoch = ?1 THEN epoch
                                WHEN expires_at = 0 OR expires_at > ?5 THEN epoch + 1
                                ELSE epoch + 1 + (?5 - expires_at) / 60000 END,
                   feed_end = CASE WHEN epoch = ?1 OR epoch = 0 OR feed_end > ?6 THEN feed_end
                                   ELSE ?6 END,
                   holder = ?2, address = ?3, expires_at = ?4
               WHERE holder = ?2 OR expires_at <= ?5
               RETURNING epoch";
    let until = db.now + claim.duration;
    db.row(sql, (claim.epoch, claim.holder, &claim.address, until, db.now, db.now.0 * 1000))
}
