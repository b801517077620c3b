//! A game server's sessions: their admission, their events, and their end.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod audit;
mod census;
mod commands;
mod drain;
mod events;
pub mod hosted;
mod idle;
mod lobby;
mod logs;
mod matches;
mod migration;
mod moves;
mod outbox;
mod positions;
mod presence;
mod registration;
mod session;
mod sessions;
mod settings;
mod spectators;
mod transfers;

use std::collections::VecDeque;

pub use audit::Holder;
pub use census::{Census, Counters, SessionSummary};
use muster_admission::Admission;
use muster_game::{Registry, Seat};
use muster_model::calls::{Call, Destination, Orders};
use muster_model::{
    Address, Answer, Endpoints, Machine, MatchReport, Peer, Recurring, Refusal, SessionEvent,
    SessionId, SessionItem, StreamId, VersionedLoad, earliest,
};
use muster_types::{Epoch, MatchId, PlayerId, Shares, Time};
use rustc_hash::FxHashMap;
pub use settings::Settings;

use self::commands::Commands;
use self::drain::Duty;
use self::lobby::Notices;
use self::logs::Logs;
use self::matches::Matches;
use self::outbox::Outbox;
use self::positions::Positions;
use self::registration::Registration;
use self::session::Session;
use self::transfers::Transfers;
use crate::hosted::{HostedMatch, Roster};

pub enum Effect {
    Answer(Answer),
    Call(Call<GameServer>),
    Send(StreamId, Box<SessionItem>),
    /// Ends a stream, with an error unless the client asked for it or was told where to go.
    Close(StreamId, Option<Refusal>),
    /// The server is registered, and checks passes with these keys from now on.
    Trust(Vec<[u8; 32]>),
    /// Run this match beside the others.
    Host(Box<HostedMatch>),
    /// This goes to [`HostedMatch::revise`].
    Revise(MatchId, Roster),
    /// This goes to [`HostedMatch::release`].
    Release(MatchId, Seat),
    /// This goes to [`HostedMatch::vacate`].
    Vacate(MatchId, Seat),
    /// This goes to [`HostedMatch::wind_up`].
    WindUp(MatchId),
    /// This goes to [`HostedMatch::dismiss`]. The same match may be hosted anew right after.
    Dismiss(MatchId),
    /// Put this on disk, for [`GameServer::recover`] after a restart.
    Keep(Box<MatchReport>),
    /// Delete what was kept for this match.
    Discard(MatchId),
}

/// One game server, apart from the matches that it hosts. It is done once it has drained.
pub struct GameServer {
    me: Peer,
    endpoints: Endpoints,
    settings: Settings,
    games: Registry,
    admission: Admission,
    load_version: u64,
    /// The capacity and the queue's length bound these, apart from moved players, who stay briefly.
    sessions: FxHashMap<PlayerId, Session>,
    positions: Positions,
    next_reaping: Time,
    transfers: Transfers,
    duty: Duty,
    counters: Counters,
    report: Recurring,
    registration: Registration,
    orders: Orders,
    /// This is kept while no gateway answers, since the leader may well be up.
    leader: Option<Address>,
    last_delivery: (Epoch, u64),
    commands: Commands,
    notices: Notices,
    matches: Matches,
    logs: Logs,
    outbox: Outbox,
    effects: VecDeque<Effect>,
}

impl GameServer {
    pub fn new(
        now: Time,
        me: Peer,
        endpoints: Endpoints,
        settings: Settings,
        games: Registry,
    ) -> Self {
        Self {
            me,
            endpoints,
            games,
            admission: Admission::new(settings.capacity, settings.queue.clone()),
            load_version: 0,
            sessions: FxHashMap::default(),
            positions: Positions::default(),
            next_reaping: now + settings.heartbeats.check_interval,
            transfers: Transfers::default(),
            duty: Duty::Serving,
            counters: Counters::default(),
            report: Recurring::DueAt(now),
            registration: Registration::Starting,
            orders: Orders::default(),
            leader: None,
            last_delivery: (Epoch(0), 0),
            commands: Commands::default(),
            notices: Notices::default(),
            matches: Matches::default(),
            logs: Logs::default(),
            outbox: Outbox::default(),
            effects: VecDeque::new(),
            settings,
        }
    }

    pub fn load(&mut self, now: Time) -> VersionedLoad {
        self.serve_queue(now);
        self.load_version += 1;
        VersionedLoad { version: self.load_version, load: self.admission.load() }
    }

    /// Changes the capacity. Nobody loses a seat, and waiters who no longer fit are assigned again.
    /// A server that is draining stays at none.
    pub fn resize(&mut self, now: Time, capacity: Shares) {
        let capacity = if self.is_draining() { Shares::ZERO } else { capacity };
        for waiter in self.admission.resize(now, capacity) {
            self.plan_move(waiter, Destination::Anywhere);
        }
        self.start_transfers(now);
    }

    fn session(&mut self, id: SessionId) -> Result<&mut Session, Refusal> {
        let session = self.sessions.get_mut(&id.player).filter(|session| session.id == id);
        session.ok_or(Refusal::SessionUnknown)
    }

    fn emit(&mut self, player: PlayerId, event: SessionEvent) {
        let Some(session) = self.sessions.get_mut(&player) else { return };
        let number = session.events.record(event.clone());
        if let Some(stream) = session.stream {
            self.effects.push_back(Effect::Send(stream, SessionItem::Event(number, event).into()));
        }
    }

    fn call(&mut self, call: Call<Self>) {
        self.effects.push_back(Effect::Call(call));
    }
}

impl Machine for GameServer {
    type Effect = Effect;

    fn next_deadline(&self) -> Option<Time> {
        earliest([
            Some(self.next_reaping),
            self.report.deadline(),
            self.admission.next_deadline(),
            self.positions.next_deadline(),
        ])
    }

    fn wake(&mut self, now: Time) {
        self.serve_queue(now);
        self.push_positions(now);
        if now >= self.next_reaping {
            self.next_reaping = now + self.settings.heartbeats.check_interval;
            self.reap(now);
        }
        if self.report.start(now) {
            self.reclaim_idle_seats(now);
            self.tell_all_presence(now);
            self.send_report(now);
        }
    }

    fn poll_effect(&mut self, now: Time) -> Option<Effect> {
        if self.effects.is_empty() {
            self.serve_queue(now);
        }
        self.effects.pop_front()
    }

    fn is_done(&self) -> bool {
        matches!(self.duty, Duty::Drained)
    }
}
