//! The running processes: the game servers, and the matchmaker that leads.

use std::collections::BTreeSet;
use std::time::Duration;

use muster_admission::Load;
use muster_model::{Endpoints, GatewayListing, Listing, Peer, VersionedLoad};
use muster_records::{Directory, LeaseClaim, StoreResult};
use muster_types::{Epoch, Shares};

use super::set_aside::pass_over;
use crate::sql::{Document, IfReadable, Lenient, Transaction};

pub(super) fn register(
    db: &mut Transaction<'_>,
    listings: &[Listing],
    timeout: Duration,
) -> StoreResult<Vec<bool>> {
    let now = db.now;
    db.write("DELETE FROM servers WHERE reported_at <= ?1", now - timeout);
    let sql = "INSERT INTO servers (name, incarnation, address, region, public_url, internal_url,
                                    load_version, capacity, used, waiting, reported_at, quic)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
               ON CONFLICT (name) DO UPDATE
               SET incarnation = ?2, region = ?4, public_url = ?5, internal_url = ?6, load_version = ?7,
                   capacity = ?8, used = ?9, waiting = ?10, reported_at = ?11, quic = ?12
               WHERE servers.address = ?3 RETURNING CAST(?13 AS BIGINT)";
    let mut in_order = Vec::from_iter(listings.iter().zip(0_u64..));
    // Gateways that lock rows in the same order cannot deadlock.
    in_order.sort_by_key(|(listing, _)| &listing.peer.name);
    let rows = in_order.into_iter().map(|(listing, place)| {
        let Listing { peer, endpoints, load: VersionedLoad { version, load } } = listing;
        (
            (&peer.name, peer.incarnation, &peer.address, &peer.region),
            (&endpoints.public, &endpoints.internal),
            (version, load.capacity.thousandths(), load.used.thousandths(), load.waiting),
            (now, endpoints.quic.as_ref().map(Document), place),
        )
    });
    let listed = BTreeSet::<u64>::from_iter(db.rows_of_each(sql, rows)?);
    Ok((0..listings.len() as u64).map(|place| listed.contains(&place)).collect())
}

pub(super) fn gateways(
    db: &mut Transaction<'_>,
    own: Option<&GatewayListing>,
    timeout: Duration,
) -> StoreResult<Vec<GatewayListing>> {
    if let Some(GatewayListing { url, region }) = own {
        db.write("DELETE FROM gateways WHERE reported_at <= ?1", db.now - timeout);
        let sql = "INSERT INTO gateways (url, region, reported_at) VALUES (?1, ?2, ?3)
                   ON CONFLICT (url) DO UPDATE SET region = ?2, reported_at = ?3";
        db.write(sql, (url, region, db.now));
    }
    let live = "SELECT url, region FROM gateways WHERE reported_at > ?1";
    let rows: Vec<Lenient<_, 2>> = db.rows(live, db.now - timeout)?;
    let listing = |(url, region)| GatewayListing { url, region };
    let mut gateways = Vec::from_iter(rows.into_iter().filter_map(|row| row.0.ok()).map(listing));
    gateways.sort_by(|one, other| one.url.cmp(&other.url));
    Ok(gateways)
}

pub(super) fn directory(db: &mut Transaction<'_>, timeout: Duration) -> StoreResult<Directory> {
    // The lease has one row, so the join only saves a round trip.
    let live = "SELECT CASE WHEN expires_at > ?2 THEN lease.address END, name,
                       name, incarnation, servers.address, region, public_url, internal_url, quic,
                       load_version, capacity, used, waiting
                FROM lease LEFT JOIN servers ON reported_at > ?1";
    let listing =
        |((name, incarnation, address, region), (public, internal, IfReadable(quic)), load)| {
            let (version, capacity, used, waiting) = load;
            let [capacity, used] = [capacity, used].map(Shares::from_thousandths);
            Listing {
                peer: Peer { name, incarnation, address, region },
                endpoints: Endpoints { public, internal, quic },
                load: VersionedLoad { version, load: Load { capacity, used, waiting } },
            }
        };
    let rows: Vec<(Option<_>, Option<String>, Lenient<_, 11>)> =
        db.rows(live, (db.now - timeout, db.now))?;
    let leader = rows.first().and_then(|(leader, ..)| leader.clone());
    let rows = rows
        .into_iter()
        .filter_map(|(_, name, row)| pass_over("servers", name?.escape_debug(), row));
    let mut servers: Vec<_> = rows.map(listing).collect();
    // The sort happens here, so that no database's collation decides the order.
    servers.sort_by(|a, b| a.peer.name.cmp(&b.peer.name));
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
