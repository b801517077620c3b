//! A player's seat on a game server, or their place in its queue.

mod connection;
mod events;
mod lobby;
mod missed_result;

pub use events::Event;
use muster_messages::{Error, v1};

use self::connection::Connection;
use self::lobby::Lobby;
use crate::call::Call;
use crate::clock::ClockOffset;
use crate::io::{Id, Io};
use crate::play::Play;

pub struct Session {
    connection: Connection,
    lobby: Lobby,
    pub(crate) plays: Vec<(Id, Play)>,
    is_released: bool,
}

impl Session {
    pub(crate) fn new(
        io: &mut Io,
        request: v1::ConnectRequest,
        pass: v1::Pass,
        clock: ClockOffset,
    ) -> Result<Self, Error> {
        let lobby = Lobby::new(io.now, request.round_trips_ms.clone());
        let connection = Connection::new(io, request, pass, clock)?;
        Ok(Self { connection, lobby, plays: Vec::new(), is_released: false })
    }

    /// An error means that the session is over.
    pub fn next_event(&mut self) -> Option<Result<Event, Error>> {
        self.connection.next_event()
    }

    /// Gives the name of the game server that the session is on now.
    pub fn server(&self) -> &str {
        &self.connection.link().endpoint.server
    }

    pub fn clock(&self) -> ClockOffset {
        self.connection.clock()
    }

    /// Goes on over a new connection, without waiting for the old one to be found dead.
    pub fn reconnect(&mut self) {
        self.connection.abandon(self.connection.link().id);
    }

    pub(crate) fn call(&mut self, id: Id, call: Call) {
        // The stream ends after a leave, which would otherwise look like a lost connection.
        if call.request::<v1::LeaveRequest>().is_some() {
            self.connection.end(Error::session_over());
        }
        if call.request::<v1::StopWatchingRequest>().is_some() {
            self.connection.skip_ending();
        }
        self.lobby.add(id, call);
    }

    pub(crate) fn has_news(&self) -> bool {
        self.connection.has_news()
    }

    pub(crate) fn is_backlogged(&self, exchange: Id) -> bool {
        self.connection.is_backlogged(exchange)
            || self.plays.iter().any(|(_, play)| play.is_backlogged(exchange))
    }

    /// Gives up one of its requests or plays, or the session itself. Says whether it is still needed.
    pub(crate) fn release(&mut self, id: Id, is_own: bool) -> bool {
        self.lobby.remove(id);
        self.plays.retain(|&(own, _)| own != id);
        if is_own {
            self.is_released = true;
            self.connection.end(Error::session_over());
        }
        !self.is_released || !self.plays.is_empty()
    }

    pub(crate) fn poll(&mut self, io: &mut Io) {
        loop {
            self.connection.poll(io);
            let mut has_abandoned = false;
            for (_, play) in &mut self.plays {
                let route = match play.is_watched() {
                    true => self.connection.route_to_watched(play.match_id()),
                    false => self.connection.route_to(play.match_id()),
                };
                let silent = play.poll(io, &route);
                has_abandoned |= silent.is_some_and(|link| self.connection.abandon(link));
            }
            if !has_abandoned {
                return self.lobby.poll(io, &self.connection);
            }
        }
    }
}
