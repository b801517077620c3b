//! The state that a client's parts share: the time, randomness, and the exchanges under way.
//!
//! Every part is polled after every input. A part that waits for a time asks [`Io::is_due`], which
//! also sets the client's next deadline. A part that drops an [`Exchange`] or the last clone of a
//! [`Link`] has it closed.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use muster_messages::channel::Transmit;
use muster_messages::socket::Received;
use muster_messages::{Error, v1};
use muster_types::Time;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::regions::Regions;

/// Names one of a client's requests, sessions, plays, exchanges or connections.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(u64);

/// An action that the driver must take on the network.
#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    Start(Start),
    /// The driver sends one more request on a [`Shape::Duplex`] exchange.
    Send(Id, Bytes),
    /// The driver sends a datagram on an exchange with [`Destination::Quic`], or drops it.
    SendDatagram(Id, Bytes),
    /// The driver lets go of an exchange, and cancels it if it is still under way.
    Close(Id),
    /// The driver closes a connection to a game server.
    Disconnect(Id),
}

/// The first request of an exchange. Its responses go to [`Client::receive`](crate::Client::receive).
#[derive(Debug, Clone, PartialEq)]
pub struct Start {
    pub exchange: Id,
    pub shape: Shape,
    pub to: Destination,
    pub token: Option<String>,
    pub method: &'static str,
    pub request: Bytes,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Unary,
    ServerStream,
    Duplex,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Destination {
    /// The number is the gateway's index in the driver's list.
    Gateway(usize),
    /// The first exchange that names a connection opens it. An endpoint that names no server is
    /// another region's gateway.
    Server { connection: Id, endpoint: v1::Endpoint },
    /// The exchange is a QUIC connection of its own, whose packets the core makes and reads. Requests
    /// go on its one stream. Whatever comes, there or as a datagram, is a response.
    Quic(v1::QuicEndpoint),
}

/// One connection to a game server.
pub(crate) struct Link {
    pub(crate) id: Id,
    pub(crate) endpoint: v1::Endpoint,
    /// A link that only measures the round trip has none.
    pub(crate) pass: Option<Pass>,
}

impl Link {
    fn destination(&self) -> Destination {
        Destination::Server { connection: self.id, endpoint: self.endpoint.clone() }
    }
}

/// The parts of a pass that a link needs.
pub(crate) struct Pass {
    pub(crate) token: String,
    pub(crate) generation: u64,
    pub(crate) quic: Option<v1::QuicEndpoint>,
}

/// One call or stream that is under way.
pub(crate) struct Exchange(Arc<Id>);

impl Exchange {
    pub(crate) fn id(&self) -> Id {
        *self.0
    }
}

struct Inbox {
    id: Id,
    owner: Weak<Id>,
    received: VecDeque<Received>,
    /// The exchange keeps its connection open.
    _link: Option<Arc<Link>>,
}

pub(crate) struct Io {
    pub(crate) now: Time,
    pub(crate) rng: ChaCha8Rng,
    /// The driver's list has this many. The regions' gateways are numbered after them.
    given_gateways: usize,
    pub(crate) regions: Regions,
    /// This gateway answered last, and is asked first.
    pub(crate) favourite_gateway: usize,
    /// Calls to gateways carry this login token.
    pub(crate) token: Option<String>,
    /// These are the outcomes of the game's requests, until it takes them.
    pub(crate) answers: Vec<(Id, Result<Bytes, Error>)>,
    last_id: u64,
    deadline: Option<Time>,
    inboxes: Vec<Inbox>,
    links: Vec<(Id, Weak<Link>)>,
    effects: Vec<Effect>,
}

impl Io {
    pub(crate) fn new(gateways: usize, seed: u64) -> Self {
        Self {
            now: Time::ZERO,
            rng: ChaCha8Rng::seed_from_u64(seed),
            given_gateways: gateways,
            regions: Regions::default(),
            favourite_gateway: 0,
            token: None,
            answers: Vec::new(),
            last_id: 0,
            deadline: None,
            inboxes: Vec::new(),
            links: Vec::new(),
            effects: Vec::new(),
        }
    }

    pub(crate) fn next_id(&mut self) -> Id {
        self.last_id += 1;
        Id(self.last_id)
    }

    pub(crate) fn deadline(&self) -> Option<Time> {
        self.deadline
    }

    /// Says whether a time has come. If it has not, the client is woken then.
    pub(crate) fn is_due(&mut self, time: Time) -> bool {
        if time > self.now {
            self.deadline = Some(self.deadline.map_or(time, |earlier| earlier.min(time)));
        }
        time <= self.now
    }

    pub(crate) fn link(&mut self, endpoint: v1::Endpoint, pass: Option<Pass>) -> Arc<Link> {
        let link = Arc::new(Link { id: self.next_id(), endpoint, pass });
        self.links.push((link.id, Arc::downgrade(&link)));
        link
    }

    pub(crate) fn gateways(&self) -> usize {
        self.given_gateways + self.regions.with_gateways().count()
    }

    fn region_of_gateway(&self, gateway: usize) -> Option<&v1::Region> {
        self.regions.with_gateways().nth(gateway.checked_sub(self.given_gateways)?)
    }

    /// Has the next call go to another region's gateway first, since a silent one takes long to give up on.
    pub(crate) fn avoid_region(&mut self, name: &str) {
        let is_elsewhere =
            |&gateway: &usize| self.region_of_gateway(gateway).is_some_and(|own| own.name != name);
        let mut choices = [self.favourite_gateway].into_iter().chain(0..self.gateways());
        self.favourite_gateway = choices.find(is_elsewhere).unwrap_or(self.favourite_gateway);
    }

    pub(crate) fn call_gateway(
        &mut self,
        gateway: usize,
        token: Option<String>,
        method: &'static str,
        request: Bytes,
    ) -> Exchange {
        let url = self.region_of_gateway(gateway).map(|region| region.gateway_url.clone());
        let link = url.map(|url| self.link(v1::Endpoint { url, ..Default::default() }, None));
        let to = link.as_ref().map_or(Destination::Gateway(gateway), |link| link.destination());
        let exchange = self.exchange(link);
        let start =
            Start { exchange: exchange.id(), shape: Shape::Unary, to, token, method, request };
        self.effects.push(Effect::Start(start));
        exchange
    }

    pub(crate) fn start(
        &mut self,
        link: &Arc<Link>,
        shape: Shape,
        method: &'static str,
        request: Bytes,
    ) -> Exchange {
        let exchange = self.exchange(Some(link.clone()));
        let to = link.destination();
        let token = link.pass.as_ref().map(|pass| pass.token.clone());
        let start = Start { exchange: exchange.id(), shape, to, token, method, request };
        self.effects.push(Effect::Start(start));
        exchange
    }

    pub(crate) fn start_quic(&mut self, to: v1::QuicEndpoint, first_packet: Bytes) -> Exchange {
        let exchange = self.exchange(None);
        self.effects.push(Effect::Start(Start {
            exchange: exchange.id(),
            shape: Shape::Duplex,
            to: Destination::Quic(to),
            token: None,
            method: "",
            request: first_packet,
        }));
        exchange
    }

    fn exchange(&mut self, link: Option<Arc<Link>>) -> Exchange {
        let exchange = Exchange(Arc::new(self.next_id()));
        let owner = Arc::downgrade(&exchange.0);
        self.inboxes.push(Inbox {
            id: exchange.id(),
            owner,
            received: VecDeque::new(),
            _link: link,
        });
        exchange
    }

    pub(crate) fn send(&mut self, exchange: &Exchange, request: Bytes) {
        self.effects.push(Effect::Send(exchange.id(), request));
    }

    pub(crate) fn transmit(&mut self, exchange: &Exchange, packet: Transmit) {
        self.effects.push(match packet {
            Transmit::Datagram(packet) => Effect::SendDatagram(exchange.id(), packet),
            Transmit::Stream(packet) => Effect::Send(exchange.id(), packet),
        });
    }

    fn inbox(&mut self, exchange: Id) -> Option<&mut VecDeque<Received>> {
        self.inboxes.iter_mut().find(|inbox| inbox.id == exchange).map(|inbox| &mut inbox.received)
    }

    /// Drops anything that comes for a closed exchange.
    pub(crate) fn deliver(&mut self, exchange: Id, received: Received) {
        if let Some(inbox) = self.inbox(exchange) {
            inbox.push_back(received);
        }
    }

    pub(crate) fn receive(&mut self, exchange: &Exchange) -> Option<Received> {
        self.inbox(exchange.id())?.pop_front()
    }

    pub(crate) fn begin_poll(&mut self, now: Time) {
        self.now = now;
        self.deadline = None;
    }

    /// Gives the effects of a poll, and closes what no part holds any more.
    pub(crate) fn end_poll(&mut self) -> impl Iterator<Item = Effect> {
        let dropped = self.inboxes.extract_if(.., |inbox| inbox.owner.strong_count() == 0);
        self.effects.extend(dropped.map(|inbox| Effect::Close(inbox.id)));
        let unused = self.links.extract_if(.., |(_, link)| link.strong_count() == 0);
        self.effects.extend(unused.map(|(id, _)| Effect::Disconnect(id)));
        self.effects.drain(..)
    }
}
