//! Puts the client's exchanges on sockets, so that the driver has only to carry bytes.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use muster_client_core::{Client, Destination, Effect, Id, Shape, Start};
use muster_messages::Error;
use muster_messages::sdk::v1::SocketAction;
use muster_messages::sdk::v1::socket_action::Kind as Action;
use muster_messages::socket::{self, ALL_CALLS};
use muster_messages::v1::Reason;
use muster_types::Time;

/// A browser cannot ping, so a socket to a gateway is closed before a router may forget it.
const GATEWAY_IDLE: Duration = Duration::from_secs(5);

pub(crate) struct Sockets {
    gateways: Vec<String>,
    last_number: u64,
    open: BTreeMap<u64, Socket>,
    actions: Vec<SocketAction>,
}

struct Socket {
    peer: Peer,
    last_call: u64,
    calls: BTreeMap<u64, (Id, Shape)>,
    /// A gateway's socket is closed at this time.
    closes: Option<Time>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Peer {
    Gateway(usize),
    /// This names the connection.
    Server(Id),
    /// This names the exchange, which has the socket to itself.
    Quic(Id),
}

fn socket_url(url: &str, server: &str) -> Result<String, Error> {
    let (scheme, authority) = url.trim_end_matches('/').split_once("://").unwrap_or_default();
    match scheme.to_ascii_lowercase().strip_prefix("http") {
        Some(secure @ ("" | "s")) if !authority.is_empty() && !authority.contains('/') => {
            Ok(format!("ws{secure}://{authority}{}", socket::path(server)))
        }
        _ => {
            let cause = format!("`{url}` is not a URL such as http://host:7400 or https://host");
            Err(Error::new(Reason::InvalidRequest, cause))
        }
    }
}

impl Sockets {
    pub(crate) fn new(gateways: &[String]) -> Result<Self, Error> {
        if gateways.is_empty() {
            return Err(Error::new(Reason::InvalidRequest, "no gateway is named"));
        }
        let gateways = gateways.iter().map(|url| socket_url(url, "")).collect::<Result<_, _>>()?;
        Ok(Self { gateways, last_number: 0, open: BTreeMap::new(), actions: Vec::new() })
    }

    pub(crate) fn take_actions(&mut self) -> Vec<SocketAction> {
        std::mem::take(&mut self.actions)
    }

    pub(crate) fn next_deadline(&self) -> Option<Time> {
        self.open.values().filter_map(|socket| socket.closes).min()
    }

    /// Lets the client do all that it can now.
    pub(crate) fn advance(&mut self, client: &mut Client, now: Time) {
        let mut is_stale = true;
        while std::mem::take(&mut is_stale) {
            for effect in Vec::from_iter(client.advance(now)) {
                if let Err((exchange, error)) = self.perform(effect) {
                    client.receive(exchange, Err(error));
                    is_stale = true;
                }
            }
        }
        for socket in self.open.values_mut() {
            let is_idle = matches!(socket.peer, Peer::Gateway(_)) && socket.calls.is_empty();
            socket.closes = is_idle.then(|| socket.closes.unwrap_or(now + GATEWAY_IDLE));
        }
        self.close_if(|socket| socket.closes.is_some_and(|time| time <= now));
    }

    pub(crate) fn receive(&mut self, client: &mut Client, number: u64, message: Bytes) {
        let Some(socket) = self.open.get_mut(&number) else { return };
        if let Peer::Quic(exchange) = socket.peer {
            return client.receive(exchange, Ok(Some(message)));
        }
        match socket::read_answer(message) {
            Ok(None) => {}
            Err(error) => self.fail(client, number, &error),
            Ok(Some((ALL_CALLS, end))) => {
                self.fail(client, number, &end.err().unwrap_or_else(Error::closed));
            }
            Ok(Some((call, received))) => {
                let Some(&(exchange, shape)) = socket.calls.get(&call) else { return };
                if shape == Shape::Unary || !matches!(received, Ok(Some(_))) {
                    socket.calls.remove(&call);
                }
                client.receive(exchange, received);
            }
        }
    }

    /// Ends a socket's exchanges. The next one opens another socket.
    pub(crate) fn fail(&mut self, client: &mut Client, number: u64, cause: &Error) {
        let Some(Socket { peer, calls, .. }) = self.open.remove(&number) else { return };
        self.actions.push(SocketAction { socket: number, kind: None });
        let own = if let Peer::Quic(exchange) = peer { Some(exchange) } else { None };
        for exchange in calls.into_values().map(|(exchange, _)| exchange).chain(own) {
            client.receive(exchange, Err(cause.clone()));
        }
    }

    fn perform(&mut self, effect: Effect) -> Result<(), (Id, Error)> {
        match effect {
            Effect::Start(start) => {
                let exchange = start.exchange;
                self.start(start).map_err(|error| (exchange, error))?;
            }
            Effect::Send(exchange, request) => match self.find_call(exchange) {
                Some((number, call)) => {
                    self.act(number, Action::Send(socket::request(call, request)))
                }
                None => self.act_at(Peer::Quic(exchange), Action::Send(request)),
            },
            Effect::SendDatagram(exchange, packet) => {
                self.act_at(Peer::Quic(exchange), Action::SendDatagram(packet));
            }
            Effect::Close(exchange) => self.cancel(exchange),
            Effect::Disconnect(id) => self.close_if(|socket| socket.peer == Peer::Server(id)),
        }
        Ok(())
    }

    fn start(&mut self, start: Start) -> Result<(), Error> {
        let Start { exchange, shape, to, token, method, request } = start;
        socket::check_size(&request)?;
        let (peer, url) = match to {
            Destination::Gateway(index) => (Peer::Gateway(index), self.gateways[index].clone()),
            Destination::Server { connection, endpoint } => {
                (Peer::Server(connection), socket_url(&endpoint.url, &endpoint.server)?)
            }
            Destination::Quic(endpoint) => {
                let number = self.open(Peer::Quic(exchange), Action::OpenWebtransport(endpoint));
                self.act(number, Action::Send(request));
                return Ok(());
            }
        };
        let number = self.find(peer).unwrap_or_else(|| self.open(peer, Action::OpenWebsocket(url)));
        let socket = self.open.get_mut(&number).expect("it was just found or opened");
        socket.last_call += 1;
        socket.calls.insert(socket.last_call, (exchange, shape));
        let message = socket::start(socket.last_call, method, token.as_deref(), request);
        self.act(number, Action::Send(message));
        Ok(())
    }

    fn cancel(&mut self, exchange: Id) {
        let Some((number, call)) = self.find_call(exchange) else {
            return self.close_if(|socket| socket.peer == Peer::Quic(exchange));
        };
        self.act(number, Action::Send(socket::cancel(call)));
        let Some(socket) = self.open.get_mut(&number) else { return };
        socket.calls.remove(&call);
        // The gateway has left a call unanswered, so the next attempt deserves a new socket.
        if let (peer @ Peer::Gateway(_), true) = (socket.peer, socket.calls.is_empty()) {
            self.close_if(|socket| socket.peer == peer);
        }
    }

    fn find(&self, peer: Peer) -> Option<u64> {
        self.open.iter().find(|(_, socket)| socket.peer == peer).map(|(&number, _)| number)
    }

    fn find_call(&self, exchange: Id) -> Option<(u64, u64)> {
        self.open.iter().find_map(|(&number, socket)| {
            Some((number, *socket.calls.iter().find(|(_, (own, _))| *own == exchange)?.0))
        })
    }

    fn open(&mut self, peer: Peer, action: Action) -> u64 {
        self.last_number += 1;
        let socket = Socket { peer, last_call: 0, calls: BTreeMap::new(), closes: None };
        self.open.insert(self.last_number, socket);
        self.act(self.last_number, action);
        self.last_number
    }

    fn close_if(&mut self, is_done: impl Fn(&Socket) -> bool) {
        let closed = self.open.extract_if(.., |_, socket| is_done(socket));
        self.actions.extend(closed.map(|(socket, _)| SocketAction { socket, kind: None }));
    }

    fn act(&mut self, socket: u64, action: Action) {
        self.actions.push(SocketAction { socket, kind: Some(action) });
    }

    fn act_at(&mut self, peer: Peer, action: Action) {
        if let Some(number) = self.find(peer) {
            self.act(number, action);
        }
    }
}
