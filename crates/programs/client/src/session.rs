use muster_messages::{Rpc, v1};

use crate::driver::Handle;
use crate::{Error, Event, Play, ServerClock};

/// A player's seat on a game server, or their place in its queue.
///
/// Dropping it stops the heartbeats, and the server frees the seat a minute later.
/// [`leave`](Self::leave) frees it at once.
pub struct Session(pub(crate) Handle);

const HELD: &str = "the core keeps a session until its handle is dropped";

impl Session {
    pub(crate) async fn call<R: Rpc>(&self, request: R) -> Result<R::Response, Error> {
        self.0.driver.call(Some(self.0.id), request).await
    }

    /// Waits for the next event. An error means that the session is over. It is safe to cancel.
    pub async fn next_event(&mut self) -> Result<Event, Error> {
        self.0.wait(|client| client.session(self.0.id).expect(HELD).next_event()).await
    }

    /// Returns the name of the game server that the session is on now.
    pub fn server(&self) -> String {
        self.0.driver.read(|client| client.session(self.0.id).expect(HELD).server().into())
    }

    pub fn clock(&self) -> ServerClock {
        ServerClock(self.0.driver.read(|client| client.session(self.0.id).expect(HELD).clock()))
    }

    /// Goes on over a new connection. Call it when the device changes networks, which spares the wait
    /// for the old connection to be found dead. A match over QUIC keeps its connection.
    pub fn reconnect(&self) {
        self.0.driver.rebind_datagrams();
        self.0.driver.update(|client| client.session(self.0.id).expect(HELD).reconnect());
    }

    /// Joins a match that was found, from where it is now.
    pub async fn play(&self, found: &v1::Match) -> Result<Play, Error> {
        let datagrams = self.0.driver.transport().datagrams();
        let id =
            self.0.driver.update(|client| client.join(self.0.id, found, datagrams).expect(HELD));
        Play::join(self.0.driver.hold(id), found).await
    }

    /// Follows the match of an [`Event::Watching`], with the delay that its mode sets.
    pub async fn watch(&self, watched: &v1::Match) -> Result<Play, Error> {
        let id = self.0.driver.update(|client| client.watch(self.0.id, watched).expect(HELD));
        Play::join(self.0.driver.hold(id), watched).await
    }

    /// Frees the seat, and leaves the party, the room, the search and the match.
    pub async fn leave(self) -> Result<(), Error> {
        self.call(v1::LeaveRequest {}).await.map(drop)
    }
}
