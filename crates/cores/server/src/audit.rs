//! Shows what a game server holds, so that invariants can be checked from outside. It changes nothing.

use muster_admission::{Load, Status};
use muster_model::{HeldCounts, SessionId};
use muster_types::Demand;

use crate::GameServer;

/// A session that has a seat, reserved or admitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Holder {
    pub session: SessionId,
    pub demand: Demand,
    pub is_admitted: bool,
}

impl GameServer {
    pub fn ledger(&self) -> Load {
        self.admission.load()
    }

    pub fn holders(&self) -> impl Iterator<Item = Holder> {
        self.sessions.values().filter_map(|session| {
            let status = self.admission.status(session.id.player);
            let is_admitted = session.is_admitted();
            (is_admitted || matches!(status, Some(Status::Reserved | Status::Admitted))).then_some(
                Holder { session: session.id, demand: session.terms.demand, is_admitted },
            )
        })
    }

    pub fn held_counts(&self) -> HeldCounts {
        vec![
            ("sessions", self.sessions.len()),
            ("waiters", self.admission.load().waiting),
            ("position updates", self.positions.len()),
            ("moves", self.transfers.waiters.len()),
            ("migrations", self.transfers.seated.len()),
            ("players with commands under way", self.commands.len()),
            ("notices", self.notices.len()),
            ("hosted matches", self.matches.len()),
            ("parts of logs", self.logs.len()),
            ("results in the outbox", self.outbox.len()),
        ]
    }
}
