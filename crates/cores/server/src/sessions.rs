//! A session's life: reserved by a gateway, opened by its client, admitted, and ended.

use muster_admission::{Admission, Event, Presence, Priority};
use muster_model::calls::{Arrival, Call, Notice, Reservation, Reserve, ReserveMode};
use muster_model::{Refusal, SessionEvent, SessionId, SessionItem, SessionState, StreamId, Then};
use muster_types::{Generation, PlayerId, Time};

use crate::session::{Playing, Session, Stage};
use crate::{Effect, GameServer};

impl GameServer {
    /// Decides on a gateway's request. Whatever gateways believe, this alone gives out shares.
    pub fn reserve(&mut self, now: Time, request: Reserve) -> Result<Reservation, Refusal> {
        self.serve_queue(now);
        let granted = self.grant(now, request)?;
        Ok(Reservation { granted, load: self.load(now) })
    }

    fn grant(&mut self, now: Time, request: Reserve) -> Result<bool, Refusal> {
        let Reserve { session: id, mode, terms, waited } = request;
        let (player, since) = (id.player, now - waited);
        let applicant = terms.applicant(player, since);
        match self.sessions.get(&player) {
            Some(session) if session.id > id => return Err(Refusal::Superseded),
            Some(session) if session.id == id => {
                return Ok(match session.stage {
                    Stage::Reserved { .. } => self.admission.reserve(now, applicant),
                    Stage::Moved { .. } => false,
                    _ => true,
                });
            }
            _ if mode == ReserveMode::Existing => return Ok(false),
            _ => self.end(now, player, Some(Refusal::Superseded)),
        }
        let reserve = match terms.arrival {
            Arrival::Migrated => Admission::take_over,
            Arrival::Fresh | Arrival::Rejoining => Admission::reserve,
        };
        let stage = if reserve(&mut self.admission, now, applicant) {
            Stage::Reserved { waiting_since: (!waited.is_zero()).then_some(since) }
        } else if mode == ReserveMode::SeatOrPlace {
            self.admission.enqueue(now, applicant, Presence::Absent)?;
            self.positions.start(now, id);
            Stage::Waiting { told: None }
        } else {
            return Ok(false);
        };
        self.sessions.insert(player, Session::new(now, id, terms, stage));
        Ok(true)
    }

    /// Ends this session, or an older one of the player. Without a cause, a newer one exists.
    pub fn release(&mut self, now: Time, id: SessionId, cause: Option<Refusal>) {
        if self.sessions.get(&id.player).is_some_and(|session| session.id <= id) {
            self.end(now, id.player, cause.or(Some(Refusal::Superseded)));
        }
    }

    pub fn prioritize(&mut self, id: SessionId, priority: Priority) {
        if let Ok(session) = self.session(id) {
            session.terms.priority = priority.max(session.terms.least_priority);
            let in_line = session.terms.priority_in_line();
            self.admission.set_priority(id.player, in_line);
        }
    }

    /// Connects a client to its session: it is sent the state, and then the events after `seen`.
    pub fn open(
        &mut self,
        now: Time,
        id: SessionId,
        stream: StreamId,
        seen: u64,
    ) -> Result<(), Refusal> {
        self.serve_queue(now);
        self.heartbeat(now, id)?;
        let session = self.session(id)?;
        // Such a cursor is from this session's first life: it ended, and a late request made it again.
        if !std::mem::replace(&mut session.was_opened, true) && seen > 0 {
            session.events.renumber_past(seen);
        }
        if let Some(older) = session.stream.take() {
            self.effects.push_back(Effect::Close(older, Some(Refusal::Superseded)));
        }
        match self.sessions[&id.player].stage {
            Stage::Reserved { .. } if self.admission.confirm(now, id.player) => {
                self.admit(now, id.player)
            }
            Stage::Waiting { .. } | Stage::Moving => {
                self.admission.set_presence(now, id.player, Presence::Present);
                self.serve_queue(now);
                self.tell_position(now, id);
            }
            _ => {}
        }
        self.catch_up(now, id, stream, seen)
    }

    fn catch_up(
        &mut self,
        now: Time,
        id: SessionId,
        stream: StreamId,
        seen: u64,
    ) -> Result<(), Refusal> {
        let (heartbeats, queue) =
            (self.settings.heartbeats, self.admission.position(now, id.player));
        let session = self.sessions.get_mut(&id.player).ok_or(Refusal::SessionUnknown)?;
        let state = SessionState {
            heartbeats,
            demand: session.terms.demand,
            queue,
            rejoining: queue.is_some() && session.terms.arrival == Arrival::Rejoining,
            region: self.me.region.clone(),
            nearest_region: session.terms.nearer_than(self.me.region.as_ref()).cloned(),
            view: session.view.clone().unwrap_or_default(),
            playing: session.playing.as_ref().map(|playing| playing.spec.clone()),
            last_event: session.events.last(),
            events_missed: session.events.has_gap_after(seen),
        };
        let items =
            [SessionItem::State(state.into())].into_iter().chain(session.events.after(seen));
        self.effects.extend(items.map(|item| Effect::Send(stream, item.into())));
        match session.stage {
            Stage::Moved { .. } => self.effects.push_back(Effect::Close(stream, None)),
            _ => session.stream = Some(stream),
        }
        Ok(())
    }

    /// The client's connection is gone. The session stays, for the client to resume.
    pub fn detach(&mut self, now: Time, id: SessionId, stream: StreamId) {
        let Ok(session) = self.session(id) else { return };
        if session.stream.take_if(|current| *current == stream).is_some() {
            self.admission.set_presence(now, id.player, Presence::Absent);
            self.tell_presence(now, id);
        }
    }

    pub fn heartbeat(&mut self, now: Time, id: SessionId) -> Result<(), Refusal> {
        self.session(id)?.last_heard = now;
        self.tell_presence(now, id);
        Ok(())
    }

    /// Ends a session at its client's request. Leaving twice is no error.
    pub fn leave(&mut self, now: Time, id: SessionId) {
        let Ok(session) = self.session(id) else { return };
        let playing = session.playing.take();
        if let Stage::Moved { to, successor, .. } = &session.stage {
            let release = Call::Release(to.clone(), *successor, None, Then::ignore());
            self.call(release);
        }
        if let Some(Playing { spec, seat }) = playing {
            self.effects.push_back(Effect::Vacate(spec.id, seat));
        }
        self.end(now, id.player, None);
    }

    /// Admits whoever can be admitted, and drops those who stayed away.
    pub(super) fn serve_queue(&mut self, now: Time) {
        while let Some(event) = self.admission.poll(now) {
            match event {
                Event::Admitted { player, .. } => self.admit(now, player),
                Event::HoldExpired { player } => {
                    if !self.keep_place(now, player) {
                        self.end(now, player, Some(Refusal::SessionExpired));
                    }
                }
                Event::PlaceLost { player } => {
                    self.end(now, player, Some(Refusal::SessionExpired));
                }
            }
        }
    }

    /// A waiter can be moved while their connection is dead, and must not lose their place by it.
    fn keep_place(&mut self, now: Time, player: PlayerId) -> bool {
        let Some(session) = self.sessions.get_mut(&player) else { return false };
        let Stage::Reserved { waiting_since: Some(since) } = session.stage else { return false };
        let applicant = session.terms.applicant(player, since);
        session.stage = Stage::Waiting { told: None };
        self.positions.start(now, session.id);
        self.admission.enqueue(now, applicant, Presence::Absent).is_ok()
    }

    pub(super) fn admit(&mut self, now: Time, player: PlayerId) {
        if let Some(session) = self.sessions.get_mut(&player)
            && !matches!(session.stage, Stage::Moving)
        {
            tracing::info!(%player, server = %self.me.name, "admitted");
            self.counters.admissions += 1;
            session.stage = Stage::Admitted;
            session.idleness.interrupt(now);
            let (id, arrival) = (session.id, session.terms.arrival);
            self.emit(player, SessionEvent::Admitted);
            // Their party may be waiting for them, if their last server was lost.
            if id.generation > Generation(1) {
                self.notify(Notice::Returned { session: id, arrival });
            }
        }
    }

    pub(super) fn reap(&mut self, now: Time) {
        let timeout = self.settings.heartbeats.timeout;
        let is_silent = |session: &&Session| match (&session.stage, session.stream) {
            // The queue keeps these for its own time, which counts from when the connection dropped.
            (Stage::Reserved { .. } | Stage::Waiting { .. }, None) => false,
            _ => now.since(session.last_heard) > timeout,
        };
        let silent: Vec<_> =
            self.sessions.values().filter(is_silent).map(|session| session.id.player).collect();
        self.counters.reaped += silent.len() as u64;
        for player in silent {
            self.end(now, player, Some(Refusal::SessionExpired));
        }
    }

    /// Frees everything that the player's session holds, if there is one. Every session ends here.
    pub(super) fn end(&mut self, now: Time, player: PlayerId, cause: Option<Refusal>) {
        let Some(session) = self.sessions.remove(&player) else { return };
        let told = cause.as_ref().map(tracing::field::display);
        tracing::info!(%player, server = %self.me.name, cause = told, "session ended");
        self.admission.leave(now, player);
        let is_ejected = matches!(cause, Some(Refusal::Kicked(_) | Refusal::Banned { .. }));
        self.effects.extend(session.stream.map(|stream| Effect::Close(stream, cause)));
        if let Some(Playing { spec, seat }) = session.playing {
            self.effects.push_back(Effect::Release(spec.id, seat));
            // The leader says so too, but not of a match that it has given up as lost.
            self.effects.extend(is_ejected.then_some(Effect::Vacate(spec.id, seat)));
        }
        if session.view.is_some() {
            self.notify(Notice::Ended(session.id));
        }
    }
}
