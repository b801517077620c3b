//! The running matches, and the changes that are the same for each kind of hosting.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use muster_game::Team;
use muster_mirror::MirrorId;
use muster_model::{Departure, Hosting, MatchSpec, Peer, PropertyMap};
use muster_records::{MatchCode, MatchRecord, PlayEnd};
use muster_types::{MatchId, PlayerId, ServerName, Time};
use rand::Rng;

use crate::codes::unused_code;

/// Only the records are stored. A new leader learns the rest again.
#[derive(Default)]
pub(crate) struct Matches {
    pub(super) all: BTreeMap<MatchId, MatchRecord>,
    /// These matches have changed since they were last stored.
    pub(super) unsaved: BTreeSet<MatchId>,
    pub(super) consequences: Vec<(MatchId, Consequence)>,
    /// Play is over in these matches, and the backend may give their results until these times.
    undecided: BTreeMap<MatchId, Time>,
    codes: BTreeMap<String, MatchId>,
    leases: BTreeMap<MatchId, Lease>,
    /// These players may return until these times. If they do not, it counts as these departures.
    pub(super) absences: BTreeMap<(MatchId, PlayerId), (Time, Departure)>,
    pub(super) complaints: BTreeMap<MatchId, Complaints>,
    /// This holds the round trip between each pair of servers that have shared a match.
    pub(super) links: BTreeMap<(ServerName, ServerName), Duration>,
    pub(super) roll_call: RollCall,
}

/// What a change of a match asks of the rest of the leader.
pub(crate) enum Consequence {
    /// Its last mirror is gone.
    ServersLost,
    /// A mirror was removed, so its players may need other servers.
    MirrorRemoved,
    /// The places that backfill can fill have changed.
    PlacesChanged,
}

/// A new leader cannot have heard a dedicated server, so it starts each lease afresh.
struct Lease {
    length: Duration,
    renewed: Time,
    /// The players' sessions were last given join tokens at this time.
    tokens_issued: Time,
}

/// The complaints of silence among one match's mirrors, which are gathered until a deadline.
pub(super) struct Complaints {
    pub(super) until: Time,
    /// Each mirror cannot reach these peers.
    pub(super) silent: BTreeMap<MirrorId, Vec<MirrorId>>,
}

#[derive(Default)]
pub(super) struct RollCall {
    /// These matches were inherited, and their servers have not been heard from. The set never grows.
    pub(super) unconfirmed: BTreeSet<MatchId>,
    pub(super) answered: BTreeSet<Peer>,
    pub(super) until: Time,
}

impl Matches {
    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    /// Counts what is kept beside the records.
    pub(crate) fn bookkeeping(&self) -> usize {
        let timers = self.undecided.len() + self.leases.len() + self.absences.len();
        timers
            + self.codes.len()
            + self.unsaved.len()
            + self.complaints.len()
            + self.roll_call.unconfirmed.len()
    }

    pub(crate) fn get(&self, id: MatchId) -> Option<&MatchRecord> {
        self.all.get(&id)
    }

    pub(crate) fn spec(&self, id: MatchId) -> Option<Arc<MatchSpec>> {
        self.get(id).map(|record| record.spec.clone())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &MatchRecord> {
        self.all.values()
    }

    pub(crate) fn insert(&mut self, now: Time, record: MatchRecord) {
        let id = record.spec.id;
        if let Hosting::Dedicated(server) = &record.hosting {
            self.leases
                .insert(id, Lease { length: server.lease, renewed: now, tokens_issued: now });
        }
        self.codes.extend(record.codes.iter().map(|code| (code.text.clone(), id)));
        self.all.insert(id, record);
    }

    pub(crate) fn remove(&mut self, id: MatchId) -> Option<MatchRecord> {
        self.undecided.remove(&id);
        self.leases.remove(&id);
        self.roll_call.unconfirmed.remove(&id);
        let record = self.all.remove(&id)?;
        record.codes.iter().for_each(|code| _ = self.codes.remove(&code.text));
        Some(record)
    }

    /// Gives a code's match, and its team unless it is for spectators.
    pub(crate) fn with_code(&self, text: &str) -> Option<(&MatchRecord, Option<Team>)> {
        let record = self.get(*self.codes.get(text)?)?;
        Some((record, record.codes.iter().find(|code| code.text == text)?.team))
    }

    /// Gives the code that leads into a team, or to the spectators. It is made if need be.
    pub(crate) fn share_code(
        &mut self,
        id: MatchId,
        team: Option<Team>,
        rng: &mut impl Rng,
    ) -> String {
        let Some(record) = self.all.get_mut(&id) else { return String::new() };
        if let Some(code) = record.codes.iter().find(|code| code.team == team) {
            return code.text.clone();
        }
        let text = unused_code(rng, |code| self.codes.contains_key(code));
        record.codes.push(MatchCode { text: text.clone(), team });
        self.codes.insert(text.clone(), id);
        self.unsaved.insert(id);
        text
    }

    pub(crate) fn set_properties(&mut self, id: MatchId, backend: PropertyMap) {
        if let Some(spec) = self.spec_mut(id) {
            spec.properties.backend = backend;
        }
    }

    /// Gives a match's spec to be changed. It is stored and announced with the next commit.
    pub(super) fn spec_mut(&mut self, id: MatchId) -> Option<&mut MatchSpec> {
        let spec = Arc::make_mut(&mut self.all.get_mut(&id)?.spec);
        spec.revision += 1;
        self.unsaved.insert(id);
        Some(spec)
    }

    pub(crate) fn take_unsaved(&mut self) -> Vec<MatchRecord> {
        let unsaved = std::mem::take(&mut self.unsaved);
        unsaved.into_iter().filter_map(|id| self.get(id).cloned()).collect()
    }

    pub(crate) fn next_consequence(&mut self) -> Option<(MatchId, Consequence)> {
        (!self.consequences.is_empty()).then(|| self.consequences.remove(0))
    }

    pub(crate) fn is_undecided(&self, id: MatchId) -> bool {
        self.undecided.contains_key(&id)
    }

    /// Play is over, and the backend has a deadline to give the result. Gives the record that the caller
    /// must store, unless an earlier leader has.
    pub(crate) fn await_backend(
        &mut self,
        id: MatchId,
        until: Time,
        end: PlayEnd,
    ) -> Option<MatchRecord> {
        self.undecided.insert(id, until);
        self.consequences.push((id, Consequence::PlacesChanged));
        let record = self.all.get_mut(&id).filter(|record| record.play_end.is_none())?;
        record.play_end = Some(end.into());
        Some(record.clone())
    }

    pub(crate) fn undecided_for_too_long(&self, now: Time) -> Vec<MatchId> {
        self.undecided.iter().filter(|(_, until)| now >= **until).map(|(&id, _)| id).collect()
    }

    /// Says whether the players need new join tokens: one who loses the server late in a match
    /// must have a token that is still valid.
    pub(crate) fn renew_lease(&mut self, now: Time, id: MatchId) -> bool {
        let server = self.all.get(&id).and_then(|record| record.hosting.dedicated());
        let Some((lease, server)) = self.leases.get_mut(&id).zip(server) else { return false };
        lease.renewed = now;
        let is_due = now.since(lease.tokens_issued) >= server.token_lifetime / 2;
        if is_due {
            lease.tokens_issued = now;
        }
        is_due
    }

    pub(crate) fn expired_leases(&self, now: Time) -> Vec<MatchId> {
        let expired = self.leases.iter().filter(|(_, held)| now.since(held.renewed) >= held.length);
        expired.map(|(&id, _)| id).collect()
    }
}
