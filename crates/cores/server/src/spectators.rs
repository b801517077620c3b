//! Passes a spectator's calls to a mirror of their match.
//!
//! Their own server need not be a mirror, so no spectator can hold up a slot.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use muster_model::calls::Call;
use muster_model::{Address, Refusal, Reply, SessionId, Then, View};
use muster_types::{MatchId, RateLimiter, Slot, Time};

use crate::{Effect, GameServer};

const CALL_COST: Duration = Duration::from_millis(100);
const BURST: Duration = Duration::from_secs(4);

/// The matches that a session may watch: a running one, and the last that has ended.
pub(super) struct Watched {
    mirrors: BTreeMap<MatchId, Vec<Address>>,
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
        let running = view.watching.as_ref().and_then(|own| own.r#match.as_ref()?.id.parse().ok());
        let new = || {
            Self {
                mirrors: BTreeMap::new(),
                failures: 0,
                calls: RateLimiter { full_at: Time::ZERO },
            }
            .into()
        };
        let mut watched = old.or_else(|| running.map(|_| new()))?;
        watched.mirrors.retain(|&id, _| Some(id) == ended);
        watched.mirrors.extend(running.map(|id| (id, view.watched_mirrors.clone())));
        (!watched.mirrors.is_empty()).then_some(watched)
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
        let unwatched = || Refusal::no_such("watched match");
        let watched = self.session(session)?.watched.as_deref_mut().ok_or_else(unwatched)?;
        let mirrors =
            watched.mirrors.get(&id).filter(|own| !own.is_empty()).ok_or_else(unwatched)?;
        let too_many =
            |_| Refusal::LimitExceeded("a spectator calls at most 10 times a second".into());
        watched.calls.take(now, CALL_COST, BURST).map_err(too_many)?;
        Ok(mirrors[watched.failures % mirrors.len()].clone())
    }
}
