//! A player whose game server dies keeps the time that they have waited or played.
//!
//! The store does not hear of a session's end. So the client must name the session that it has lost,
//! which must be its current one, on a run of a server that has only just gone.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_model::Listing;
use muster_records::PlayerRecord;
use muster_types::{Generation, Incarnation, Time, Timestamp};

use crate::Gateway;

/// A session's seniority can be claimed for this long after its server's death.
const CLAIM_WINDOW: Duration = Duration::from_mins(2);

/// The time at which each run of a server was last listed, within the window.
pub(super) struct LastListed {
    last: BTreeMap<Incarnation, Time>,
    /// Any run may have been listed until then.
    started: Time,
}

impl LastListed {
    pub(super) fn new(now: Time) -> Self {
        Self { last: BTreeMap::new(), started: now }
    }

    pub(super) fn note(&mut self, now: Time, listed: &[Listing]) {
        self.last.retain(|_, seen| now.since(*seen) < CLAIM_WINDOW);
        self.last.extend(listed.iter().map(|listing| (listing.peer.incarnation, now)));
    }

    fn is_recent(&self, now: Time, run: Incarnation) -> bool {
        now.since(self.last.get(&run).copied().unwrap_or(self.started)) < CLAIM_WINDOW
    }
}

impl Gateway {
    /// Returns when the wait began, if the player's next session continues one. `gone` is a run that
    /// may still be listed.
    pub(super) fn seniority(
        &self,
        now: Time,
        record: &PlayerRecord,
        lost: Option<Generation>,
        gone: Option<Incarnation>,
    ) -> Option<Timestamp> {
        let tenure = record.tenure.filter(|_| lost == Some(record.generation))?;
        let is_listed =
            self.servers().iter().any(|server| server.peer.incarnation == tenure.incarnation);
        let lives = is_listed && gone != Some(tenure.incarnation);
        (!lives && self.last_listed.is_recent(now, tenure.incarnation)).then_some(tenure.since)
    }
}
