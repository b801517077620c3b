use muster_proto::v1::session_service_client::SessionServiceClient;
use muster_proto::v1::{self, Reason};
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::gateway::WayBack;
use crate::keeper::{Keeper, Link};
use crate::transport::{Authorized, call};
use crate::{Error, Play};

/// With so many events unread, the stream is read no further. Heartbeats go on.
const UNREAD_EVENTS: usize = 64;

/// What happens in a session. None is missed or repeated when a connection is lost.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The session as it is now. It comes first on each connection.
    Connected(Box<v1::SessionState>),
    /// The connection was lost, and is being made again.
    Reconnecting(Error),
    Queue(v1::QueuePosition),
    /// The player has a seat, and can search. It comes again only if the session was lost.
    Admitted,
    /// The session has gone on to the named server, which had room.
    Moved(String),
    Party(v1::PartyState),
    Search(v1::SearchState),
    /// Load its map, and [`Session::play`] it.
    MatchFound(v1::Match),
    /// The roster of the match has grown by backfill.
    MatchChanged(v1::Match),
    MatchEnded(v1::MatchResult),
}

/// A player's seat on a game server, or their place in its queue.
///
/// Dropping it stops the heartbeats, and the server frees the seat a minute later.
/// [`leave`](Self::leave) frees it at once.
pub struct Session {
    events: mpsc::Receiver<Box<Result<Event, Error>>>,
    link: watch::Receiver<Link>,
    keeper: AbortOnDropHandle<()>,
}

impl Session {
    pub(crate) fn start(pass: v1::Pass, way_back: WayBack) -> Result<Self, Error> {
        let (current, link) = watch::channel(Link::new(pass, &way_back.transport)?);
        let (sender, events) = mpsc::channel(UNREAD_EVENTS);
        let keeper = tokio::spawn(Keeper::new(way_back, current, sender).run());
        Ok(Self { events, link, keeper: AbortOnDropHandle::new(keeper) })
    }

    /// Waits for the next event. An error means that the session is over. It is safe to cancel.
    pub async fn next_event(&mut self) -> Result<Event, Error> {
        let over = || Err(Error::new(Reason::SessionUnknown, "the session is over"));
        self.events.recv().await.map_or_else(over, |event| *event)
    }

    /// The name of the game server that the session is on now.
    pub fn server(&self) -> String {
        self.link.borrow().server().into()
    }

    pub(crate) fn channel(&self) -> Authorized {
        self.link.borrow().channel.clone()
    }

    /// Joins a match that was found, from where it is now.
    pub async fn play(&self, found: &v1::Match) -> Result<Play, Error> {
        Play::join(self.channel(), found).await
    }

    /// Frees the seat, and leaves the party, the search and the match.
    pub async fn leave(self) -> Result<(), Error> {
        // The keeper would take the end of the stream for a lost connection.
        self.keeper.abort();
        _ = self.keeper.await;
        let channel = self.link.borrow().channel.clone();
        call!(SessionServiceClient, channel.clone(), leave, v1::LeaveRequest {}).await.map(drop)
    }
}
