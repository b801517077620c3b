//! Moving a waiter to another server. The new seat is taken before the old place is given up.

use muster_admission::{Applicant, Presence, plan_moves};
use muster_types::{ServerName, Time};

use super::session::Stage;
use super::{Effect, GameServer, SessionEvent};
use crate::calls::{Briefing, Call, Transfer};
use crate::model::{Pass, SessionId};
use crate::{Refusal, Then};

/// Waiters considered at each report, and so the most moves under way at once.
const MAX_MOVES: usize = 256;

impl GameServer {
    pub(super) fn move_waiters(&mut self, now: Time, briefing: &Briefing) {
        // The loads of a briefing do not show the moves that are still under way.
        if !self.settings.move_waiters || self.moves_under_way > 0 {
            return;
        }
        let Briefing { assignment, fleet, .. } = briefing;
        let request_of = |player| Some(self.sessions.get(&player)?.terms.request());
        let here = &self.me.name;
        for planned in plan_moves(&self.admission, here, *assignment, fleet, MAX_MOVES, request_of)
        {
            self.start_move(now, planned.waiter, Some(fleet[planned.to].name.clone()));
        }
    }

    pub(super) fn start_move(&mut self, now: Time, waiter: Applicant, target: Option<ServerName>) {
        let Some(session) = self.sessions.get_mut(&waiter.player) else { return };
        if !matches!(session.stage, Stage::Waiting { .. }) {
            return;
        }
        session.stage = Stage::Moving;
        let id = session.id;
        let (terms, from) = (session.terms.clone(), self.me.name.clone());
        let transfer =
            Transfer { session: id, terms, waited: now.since(waiter.since), from, target };
        self.admission.set_presence(now, id.player, Presence::Absent);
        self.moves_under_way += 1;
        let then = Then::new(move |server: &mut Self, now, outcome| {
            server.moves_under_way -= 1;
            match outcome {
                Ok(Some(pass)) => server.hand_over(now, id, pass),
                Err(Refusal::Superseded) => server.send_back(now, id),
                Ok(None) | Err(_) => server.resume_waiting(now, id),
            }
        });
        self.call(Call::Transfer(transfer, then));
    }

    fn hand_over(&mut self, now: Time, id: SessionId, pass: Pass) {
        let (to, successor) = (pass.grant.server.address.clone(), pass.grant.session);
        let Ok(session) = self.session(id) else {
            return self.call(Call::Release(to, successor, Then::ignore()));
        };
        tracing::debug!(player = %id.player, to = %pass.grant.server.name, "moved a waiter");
        session.stage = Stage::Moved { to, successor };
        self.admission.move_out(now, id.player);
        self.emit(id.player, SessionEvent::Move(pass.into()));
        let stream = self.session(id).ok().and_then(|session| session.stream.take());
        self.effects.extend(stream.map(|stream| Effect::Close(stream, None)));
    }

    fn resume_waiting(&mut self, now: Time, id: SessionId) {
        let Ok(session) = self.session(id) else { return };
        session.stage = Stage::Waiting { told: None };
        let presence = if session.stream.is_some() { Presence::Present } else { Presence::Absent };
        if !self.admission.set_presence(now, id.player, presence) {
            self.send_back(now, id);
        }
    }

    /// Only a gateway can tell this player where they belong now.
    fn send_back(&mut self, now: Time, id: SessionId) {
        if self.session(id).is_ok() {
            self.end(now, id.player, Some(Refusal::SessionUnknown));
        }
    }
}
