//! The task that keeps a session alive: it follows the stream, sends heartbeats, and reconnects.

use std::convert::Infallible;
use std::time::Duration;

use muster_proto::v1::open_session_response::Item;
use muster_proto::v1::session_event::Kind;
use muster_proto::v1::session_service_client::SessionServiceClient;
use muster_proto::v1::{self, Reason};
use tokio::sync::{mpsc, watch};
use tonic::Streaming;

use crate::backoff::{Backoff, once};
use crate::gateway::WayBack;
use crate::transport::{Authorized, Bearer};
use crate::{Error, Event, Transport};

/// The way to the session's server.
#[derive(Clone)]
pub(crate) struct Link {
    pass: v1::Pass,
    pub(crate) channel: Authorized,
}

impl Link {
    pub(crate) fn new(pass: v1::Pass, transport: &Transport) -> Result<Self, Error> {
        let endpoint = pass.endpoint.as_ref().ok_or_else(|| Error::malformed("pass"))?;
        let channel =
            Bearer::new(&pass.token, Some(&endpoint.server))?.on(transport.channel(&endpoint.url)?);
        Ok(Self { pass, channel })
    }

    pub(crate) fn server(&self) -> &str {
        self.pass.endpoint.as_ref().map_or("", |endpoint| &endpoint.server)
    }
}

pub(crate) struct Keeper {
    way_back: WayBack,
    link: watch::Sender<Link>,
    events: mpsc::Sender<Box<Result<Event, Error>>>,
    /// The number of the last event of this session.
    seen: u64,
    resume_window: Duration,
    /// Set from the loss of a connection until the next one works.
    outage: Option<Backoff>,
}

impl Keeper {
    pub(crate) fn new(
        way_back: WayBack,
        link: watch::Sender<Link>,
        events: mpsc::Sender<Box<Result<Event, Error>>>,
    ) -> Self {
        // Until a server says otherwise, this is as long as it holds a seat for a newcomer.
        let resume_window = Duration::from_secs(10);
        Self { way_back, link, events, seen: 0, resume_window, outage: None }
    }

    pub(crate) async fn run(mut self) {
        let Err(error) = self.keep().await;
        _ = self.events.send(Err(error).into()).await;
    }

    async fn keep(&mut self) -> Result<Infallible, Error> {
        loop {
            match self.follow().await {
                Ok(pass) => {
                    self.switch_to(pass)?;
                    let server = self.link.borrow().server().into();
                    self.emit(Event::Moved(server)).await;
                }
                // Boxed, so that a session which never fails does not carry the room for it.
                Err(error) => Box::pin(self.recover(error)).await?,
            }
        }
    }

    async fn recover(&mut self, error: Error) -> Result<(), Error> {
        let gone = matches!(error.reason(), Reason::SessionUnknown | Reason::SessionExpired);
        if !gone && !matches!(error.reason(), Reason::Unavailable | Reason::LimitExceeded) {
            return Err(error);
        }
        let first_failure = self.outage.is_none();
        if first_failure {
            self.emit(Event::Reconnecting(error.clone())).await;
        }
        self.outage.get_or_insert_with(|| Backoff::new(self.resume_window)).after(error).await?;
        // The server gets one more try by itself. After that the gateway knows whether it lives.
        if gone || !first_failure {
            match self.way_back.connect().await {
                Ok(pass) => return self.switch_to(pass),
                // A session outlives its login token, so only one that is gone needs the gateway.
                Err(error) if gone && error.reason() != Reason::Unavailable => return Err(error),
                Err(_) => {}
            }
        }
        let same = self.link.borrow().pass.clone();
        self.switch_to(same)
    }

    /// Goes on over a new connection. Another pass means another session, with its own numbers.
    fn switch_to(&mut self, pass: v1::Pass) -> Result<(), Error> {
        if pass.token != self.link.borrow().pass.token {
            self.seen = 0;
        }
        self.link.send_replace(Link::new(pass, &self.way_back.transport)?);
        Ok(())
    }

    /// Follows one stream until the session moves, or the stream fails.
    async fn follow(&mut self) -> Result<v1::Pass, Error> {
        let mut client = SessionServiceClient::new(self.link.borrow().channel.clone());
        let mut stream =
            once(client.open_session(v1::OpenSessionRequest { after: self.seen })).await?;
        let Some(Item::State(state)) = next_item(&mut stream).await? else {
            return Err(Error::malformed("session state"));
        };
        let interval = Duration::from_millis(state.heartbeat_interval_ms);
        (self.resume_window, self.outage) = (Duration::from_millis(state.resume_window_ms), None);
        tokio::select! {
            biased;
            moved = self.relay(state, stream) => moved,
            Err(error) = beat(client, interval) => Err(error),
        }
    }

    async fn relay(
        &mut self,
        state: v1::SessionState,
        mut stream: Streaming<v1::OpenSessionResponse>,
    ) -> Result<v1::Pass, Error> {
        self.emit(Event::Connected(state.into())).await;
        loop {
            let Some(Item::Event(v1::SessionEvent { number, kind })) =
                next_item(&mut stream).await?
            else {
                continue;
            };
            match kind {
                Some(Kind::Move(pass)) => return Ok(pass),
                Some(Kind::Queue(position)) => self.emit(Event::Queue(position)).await,
                Some(Kind::Admitted(_)) => self.emit(Event::Admitted).await,
                Some(Kind::Party(party)) => self.emit(Event::Party(party)).await,
                Some(Kind::Search(search)) => self.emit(Event::Search(search)).await,
                Some(Kind::MatchFound(found)) => self.emit(Event::MatchFound(found)).await,
                Some(Kind::MatchChanged(roster)) => self.emit(Event::MatchChanged(roster)).await,
                Some(Kind::MatchEnded(result)) => self.emit(Event::MatchEnded(result)).await,
                None => {}
            }
            self.seen = number;
        }
    }

    async fn emit(&self, event: Event) {
        _ = self.events.send(Ok(event).into()).await;
    }
}

/// Empty for an item of a kind that this version does not know.
async fn next_item(stream: &mut Streaming<v1::OpenSessionResponse>) -> Result<Option<Item>, Error> {
    let response = stream.message().await?;
    Ok(response.ok_or_else(|| Error::unavailable("the server closed the stream"))?.item)
}

async fn beat(
    mut client: SessionServiceClient<Authorized>,
    interval: Duration,
) -> Result<Infallible, Error> {
    loop {
        tokio::time::sleep(interval).await;
        once(client.heartbeat(v1::HeartbeatRequest {})).await?;
    }
}
