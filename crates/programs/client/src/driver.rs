//! Runs a client's core on tokio, and gives its exchanges to the transport. It decides nothing.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Poll, Waker};

use bytes::Bytes;
use muster_client_core::{Client, Destination, Effect, Id, Shape, Start};
use muster_messages::socket::Received;
use muster_messages::{Error, Rpc, v1};
use muster_types::Time;
use prost::Message;
use tokio::runtime::Handle as Runtime;
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{Notify, mpsc};
use tokio::time::timeout_at;
use tokio_stream::StreamExt;
use tokio_util::task::AbortOnDropHandle;

use crate::clock::{instant_of, now};
use crate::gateway::{GatewayChannels, GatewayList};
use crate::transport::{Call, Channel, QuicHandle, Responses, Transport};

/// A connection counts as lost once this many requests of one stream wait for it.
const BACKLOG: usize = 1024;

/// The driver lives for as long as the game holds its account, a session or a play.
pub(crate) struct Driver {
    state: Mutex<State>,
    list: Arc<GatewayList>,
    /// A session alone holds no connection to a gateway open.
    gateways: Weak<GatewayChannels>,
    runtime: Runtime,
    /// This tells the timer's task that the deadline has become earlier.
    alarm: Arc<Notify>,
    _timer: AbortOnDropHandle<()>,
}

struct State {
    client: Client,
    exchanges: Vec<Exchange>,
    connections: Vec<(Id, Channel)>,
    /// Each waits for news of a request, a session or a play, or for room to read an exchange.
    waiters: Vec<(Id, Waker)>,
    /// The timer's task wakes at this time.
    armed: Option<Time>,
}

struct Exchange {
    id: Id,
    requests: Option<mpsc::Sender<Bytes>>,
    quic: Option<QuicHandle>,
    _task: AbortOnDropHandle<()>,
}

impl Driver {
    pub(crate) fn new(client: Client, gateways: &Arc<GatewayChannels>) -> Arc<Self> {
        let alarm = Arc::new(Notify::new());
        let state =
            State { client, exchanges: vec![], connections: vec![], waiters: vec![], armed: None };
        Arc::new_cyclic(|driver| Self {
            state: state.into(),
            list: gateways.list.clone(),
            gateways: Arc::downgrade(gateways),
            runtime: Runtime::current(),
            _timer: AbortOnDropHandle::new(tokio::spawn(keep_time(driver.clone(), alarm.clone()))),
            alarm,
        })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn transport(&self) -> &Transport {
        &self.list.transport
    }

    pub(crate) fn rebind_datagrams(&self) {
        self.lock()
            .exchanges
            .iter()
            .flat_map(|exchange| &exchange.quic)
            .for_each(QuicHandle::rebind);
    }

    /// Looks at the core, or takes its news.
    pub(crate) fn read<T>(&self, read: impl FnOnce(&mut Client) -> T) -> T {
        let mut state = self.lock();
        let value = read(&mut state.client);
        state.wake_waiters();
        value
    }

    /// Gives the core an input, and carries out what follows from it.
    pub(crate) fn update<T>(self: &Arc<Self>, input: impl FnOnce(&mut Client) -> T) -> T {
        let mut state = self.lock();
        let value = input(&mut state.client);
        self.advance(&mut state);
        value
    }

    /// Wakes a client's only reader once any of these has news, in place of what it waited for before.
    pub(crate) fn wake_on(&self, ids: impl Iterator<Item = Id>, waker: &Waker) {
        let state = &mut *self.lock();
        state.waiters.retain(|&(id, _)| state.exchanges.iter().any(|exchange| exchange.id == id));
        state.waiters.extend(ids.map(|id| (id, waker.clone())));
        state.wake_waiters();
    }

    /// Makes a request, and waits for its answer. It is given up if the future is dropped.
    pub(crate) async fn ask(
        self: &Arc<Self>,
        request: impl FnOnce(&mut Client) -> Id,
    ) -> Result<Bytes, Error> {
        self.hold(self.update(request)).answer().await
    }

    /// Makes a call of a gateway, or of a session's game server.
    pub(crate) async fn call<R: Rpc>(
        self: &Arc<Self>,
        session: Option<Id>,
        request: R,
    ) -> Result<R::Response, Error> {
        let request = request.encode_to_vec().into();
        let response = self.ask(|client| match session {
            Some(session) => client.call_in(session, R::METHOD, request),
            None => client.call(R::METHOD, request),
        });
        decode(response.await?)
    }

    pub(crate) fn hold(self: &Arc<Self>, id: Id) -> Handle {
        Handle { driver: self.clone(), id }
    }

    fn advance(self: &Arc<Self>, state: &mut State) {
        let mut is_stale = true;
        while std::mem::take(&mut is_stale) {
            for effect in Vec::from_iter(state.client.advance(now())) {
                if let Err((exchange, error)) = self.perform(state, effect) {
                    state.client.receive(exchange, Err(error));
                    is_stale = true;
                }
            }
        }
        state.wake_waiters();
        let deadline = state.client.next_deadline();
        if deadline.is_some_and(|deadline| state.armed.is_none_or(|armed| deadline < armed)) {
            state.armed = deadline;
            self.alarm.notify_one();
        }
    }

    fn perform(self: &Arc<Self>, state: &mut State, effect: Effect) -> Result<(), (Id, Error)> {
        match effect {
            Effect::Start(start) => {
                let id = start.exchange;
                self.start(state, start).map_err(|error| (id, error))?;
            }
            Effect::Send(id, request) => {
                let mut exchanges = state.exchanges.iter().filter(|exchange| exchange.id == id);
                let requests = exchanges.find_map(|exchange| exchange.requests.as_ref());
                // A stream that has ended says why by itself.
                if let Some(Err(TrySendError::Full(_))) = requests.map(|own| own.try_send(request))
                {
                    return Err((id, Error::unavailable("the connection takes nothing")));
                }
            }
            Effect::SendDatagram(id, packet) => {
                let exchange = state.exchanges.iter().find(|exchange| exchange.id == id);
                if let Some(Exchange { quic: Some(quic), .. }) = exchange {
                    quic.send_datagram(packet);
                }
            }
            Effect::Close(id) => state.exchanges.retain(|exchange| exchange.id != id),
            Effect::Disconnect(id) => state.connections.retain(|&(own, _)| own != id),
        }
        Ok(())
    }

    fn start(self: &Arc<Self>, state: &mut State, start: Start) -> Result<(), Error> {
        let Start { exchange: id, shape, to, token, method, request } = start;
        // A channel starts a task of its own, and a game may call from any thread.
        let _runtime = self.runtime.enter();
        let (requests, later) = (shape == Shape::Duplex).then(|| mpsc::channel(BACKLOG)).unzip();
        let call = Call { method, token, request, later };
        let (quic, responses) = match to {
            Destination::Gateway(index) => (None, self.gateway(index)?.call(call)),
            Destination::Server { connection, endpoint } => {
                (None, self.server(state, connection, &endpoint)?.call(call))
            }
            Destination::Quic(to) => {
                let (quic, packets) = self.transport().open_quic(to, call);
                (Some(quic), packets)
            }
        };
        let driver = Arc::downgrade(self);
        let task = match shape {
            Shape::Unary => tokio::spawn(answer(driver, id, responses)),
            Shape::ServerStream | Shape::Duplex => tokio::spawn(follow(driver, id, responses)),
        };
        state.exchanges.push(Exchange { id, requests, quic, _task: AbortOnDropHandle::new(task) });
        Ok(())
    }

    fn gateway(&self, index: usize) -> Result<Channel, Error> {
        match self.gateways.upgrade() {
            Some(gateways) => gateways.channel(index),
            None => self.list.dial(index),
        }
    }

    fn server(
        &self,
        state: &mut State,
        connection: Id,
        at: &v1::Endpoint,
    ) -> Result<Channel, Error> {
        if let Some((_, channel)) = state.connections.iter().find(|&&(own, _)| own == connection) {
            return Ok(channel.clone());
        }
        let channel = self.transport().channel(&at.url, &at.server)?;
        state.connections.push((connection, channel.clone()));
        Ok(channel)
    }
}

impl State {
    fn wake_waiters(&mut self) {
        let Self { client, exchanges, waiters, .. } = self;
        let is_readable =
            |id| exchanges.iter().any(|own| own.id == id) && !client.is_backlogged(id);
        let due = waiters.extract_if(.., |&mut (id, _)| client.has_news(id) || is_readable(id));
        due.for_each(|(_, waker)| waker.wake());
    }

    fn poll<T>(
        &mut self,
        id: Id,
        waker: &Waker,
        take: impl FnOnce(&mut Client) -> Option<T>,
    ) -> Poll<T> {
        self.waiters.retain(|&(own, _)| own != id);
        let Some(news) = take(&mut self.client) else {
            self.waiters.push((id, waker.clone()));
            return Poll::Pending;
        };
        self.wake_waiters();
        Poll::Ready(news)
    }
}

/// A request, a session or a play of the core, which is released when this is dropped.
pub(crate) struct Handle {
    pub(crate) driver: Arc<Driver>,
    pub(crate) id: Id,
}

impl Handle {
    /// Waits until there is something to take. It is safe to cancel.
    pub(crate) async fn wait<T>(&self, take: impl Fn(&mut Client) -> Option<T>) -> T {
        poll_fn(|context| self.driver.lock().poll(self.id, context.waker(), &take)).await
    }

    pub(crate) async fn answer(&self) -> Result<Bytes, Error> {
        self.wait(|client| client.take_answer(self.id)).await
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let mut state = self.driver.lock();
        state.waiters.retain(|&(id, _)| id != self.id);
        state.client.release(self.id);
        self.driver.advance(&mut state);
    }
}

pub(crate) fn decode<T: Message + Default>(response: Bytes) -> Result<T, Error> {
    T::decode(response).map_err(|_| Error::malformed("message"))
}

/// Says whether the game is behind the exchange now. Returns `None` once the client is gone.
fn deliver(driver: &Weak<Driver>, id: Id, received: Received) -> Option<bool> {
    let driver = driver.upgrade()?;
    let mut state = driver.lock();
    state.client.receive(id, received);
    driver.advance(&mut state);
    Some(state.client.is_backlogged(id))
}

async fn answer(driver: Weak<Driver>, id: Id, mut responses: Responses) {
    let answer = async {
        let response = responses.try_next().await?;
        // The call would be cancelled if it were dropped before its end.
        if response.is_some() {
            responses.try_next().await?;
        }
        Ok(response)
    };
    deliver(&driver, id, answer.await);
}

async fn follow(driver: Weak<Driver>, id: Id, mut responses: Responses) {
    let last = async {
        while let Some(response) = responses.try_next().await? {
            if deliver(&driver, id, Ok(Some(response))) == Some(true) {
                let has_room = |client: &mut Client| (!client.is_backlogged(id)).then_some(());
                let poll = |waker: &Waker| {
                    driver.upgrade().map(|own| own.lock().poll(id, waker, has_room))
                };
                poll_fn(|context| poll(context.waker()).unwrap_or(Poll::Pending)).await;
            }
        }
        Ok(None)
    };
    deliver(&driver, id, last.await);
}

async fn keep_time(driver: Weak<Driver>, alarm: Arc<Notify>) {
    let mut deadline = None;
    loop {
        match deadline {
            Some(deadline) => _ = timeout_at(instant_of(deadline), alarm.notified()).await,
            None => alarm.notified().await,
        }
        let Some(driver) = driver.upgrade() else { return };
        let mut state = driver.lock();
        // While this task is awake, nothing needs to wake it.
        state.armed = Some(Time::ZERO);
        driver.advance(&mut state);
        state.armed = state.client.next_deadline();
        deadline = state.armed;
    }
}
