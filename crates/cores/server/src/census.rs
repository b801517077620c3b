//! What a game server tells metrics and the console.

use muster_admission::Load;
use muster_model::View;
use muster_types::{PlayerId, Time};

use crate::session::Stage;
use crate::{GameServer, hosted};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Census {
    pub load: Load,
    /// This many players have a seat.
    pub seated: usize,
    /// This many of them are in a match.
    pub playing: usize,
    /// This many of them are nearer to another region.
    pub visiting: usize,
    pub matches: usize,
    pub draining: bool,
    pub counters: Counters,
}

/// These are counted since the server started.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counters {
    pub admissions: u64,
    /// This many sessions were removed for their silence.
    pub reaped: u64,
    pub idle_seats_taken: u64,
    /// This many seated players were moved to another server.
    pub migrations: u64,
    pub failed_migrations: u64,
    pub play: hosted::Counters,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SessionSummary {
    pub is_connected: bool,
    pub queue_position: Option<usize>,
    pub view: View,
}

impl GameServer {
    pub fn describe_session(&mut self, now: Time, player: PlayerId) -> Option<SessionSummary> {
        let session =
            self.sessions.get(&player).filter(|own| !matches!(own.stage, Stage::Moved { .. }))?;
        Some(SessionSummary {
            is_connected: session.stream.is_some(),
            view: session.view.clone().unwrap_or_default(),
            queue_position: self.admission.position(now, player).map(|place| place.position),
        })
    }

    pub fn census(&mut self, now: Time) -> Census {
        let load = self.load(now).load;
        let seated = || self.sessions.values().filter(|session| session.is_admitted());
        Census {
            load,
            seated: seated().count(),
            playing: seated().filter(|session| session.playing.is_some()).count(),
            visiting: seated()
                .filter_map(|own| own.terms.nearer_than(self.me.region.as_ref()))
                .count(),
            matches: self.matches.running(),
            draining: self.is_draining(),
            counters: self.counters,
        }
    }
}
