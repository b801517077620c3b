//! Passes a spectator's calls to a mirror of their match.
//!
//! Their own server need not be a mirror, so no spectator can hold up a slot.

use std::time::Duration;

use bytes::Bytes;
use muster_model::calls::Call;
use muster_model::{Address, Refusal, Reply, SessionId, Then, View};
use muster_types::{MatchId, RateLimiter, Slot, Time};

use crate::{Effect, GameServer};

const CALL_COST: Duration = Duration::from_millis(100);
const BURST: Duration = Duration::from_secs(4);

/// The match that a session may watch.
pub(super) struct Watched {
    id: MatchId,
    mirrors: Vec<Address>,
    /// Each call that fails turns to the next mirror.
    failures: usize,
    calls: RateLimiter,
}

impl Watched {
    /// Follows the leader's view. A match that has ended stays, since its last slots are still to be seen.
    pub(super) fn follow(
        old: Option<Box<Self>>,
        view: &View,
        ended: Option<MatchId>,
    ) -> Option<Box<Self>> {
        let Some(found) = view.watching.as_ref().and_then(|own| own.r#match.as_ref()) else {
            return old.filter(|old| Some(old.id) == ended);
        };
        let (failures, calls) =
            old.map_or((0, RateLimiter { full_at: Time::ZERO }), |old| (old.failures, old.calls));
        let mirrors = view.watched_mirrors.clone();
        Some(Self { id: found.id.parse().ok()?, mirrors, failures, calls }.into())
    }
}

impl GameServer {
    pub fn watch(
        &mut self,
        now: Time,
        session: SessionId,
        id: MatchId,
        after: Option<Slot>,
        reply: Reply<Bytes>,
    ) {
        let mirror = match self.mirror_to_ask(now, session, id) {
            Ok(mirror) => mirror,
            Err(refusal) => {
                return self.effects.push_back(Effect::Answer(reply.with(Err(refusal))));
            }
        };
        let then = Then::new(move |server: &mut Self, _, outcome: Result<Bytes, Refusal>| {
            let watched = server.session(session).ok().and_then(|own| own.watched.as_mut());
            watched.into_iter().for_each(|own| own.failures += usize::from(outcome.is_err()));
            server.effects.push_back(Effect::Answer(reply.with(outcome)));
        });
        self.call(Call::Spectate(mirror, id, after, then));
    }

    fn mirror_to_ask(
        &mut self,
        now: Time,
        session: SessionId,
        id: MatchId,
    ) -> Result<Address, Refusal> {
        let watched = self.session(session)?.watched.as_mut();
        let watched = watched.filter(|own| own.id == id && !own.mirrors.is_empty());
        let watched = watched.ok_or_else(|| Refusal::no_such("watched match"))?;
        let too_many =
            |_| Refusal::LimitExceeded("a spectator calls at most 10 times a second".into());
        watched.calls.take(now, CALL_COST, BURST).map_err(too_many)?;
        Ok(watched.mirrors[watched.failures % watched.mirrors.len()].clone())
    }
}
