//! How a client's calls reach the servers.

mod dialler;
mod grpc;
mod quic;
mod udp;
mod websocket;

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
pub use dialler::Connection;
use futures_util::stream::{self, BoxStream, StreamExt};
use muster_client_core::Datagrams;
pub(crate) use quic::QuicHandle;
use tokio::net::{TcpStream, UdpSocket};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
pub use udp::DatagramSocket;

use self::dialler::{Destination, Dialler};
use crate::{Error, Trust, v1};

/// A transport that shares its connections forgets them all once it has this many.
const MAX_SHARED: usize = 1024;

/// Each is under its URL and its server's name.
type Channels = HashMap<(String, String), Channel>;

/// What carries a client's calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Protocol {
    /// Play uses QUIC datagrams whenever they pass, and gRPC carries the rest.
    #[default]
    Auto,
    Grpc,
    WebSocket,
    /// Play uses QUIC datagrams or fails, and gRPC carries the rest.
    Quic,
}

/// The way a client opens its connections. By default each is one of its own, with TLS and the
/// system's authorities for an `https` URL.
#[derive(Clone, Default)]
pub struct Transport {
    protocol: Protocol,
    dialler: Dialler,
    shared: Option<Arc<Mutex<Channels>>>,
}

impl Transport {
    #[must_use]
    pub fn using(self, protocol: Protocol) -> Self {
        Self { protocol, ..self }
    }

    /// Passes each new TCP socket through `wrap`, which can shape, count or tunnel its bytes. TLS runs
    /// on top of what it gives. [`Protocol::Auto`] then sends no datagrams, unless they are
    /// [wrapped](Self::wrapping_datagrams) too.
    #[must_use]
    pub fn wrapping<C, F>(mut self, wrap: impl Fn(TcpStream) -> F + Send + Sync + 'static) -> Self
    where
        C: Connection + 'static,
        F: Future<Output = io::Result<C>> + Send + 'static,
    {
        self.dialler.wrap = Some(Arc::new(move |socket| {
            let wrapped = wrap(socket);
            Box::pin(async { Ok(Box::pin(wrapped.await?) as dialler::Boxed) })
        }));
        self
    }

    /// Passes each new UDP socket through `wrap`. QUIC runs on top of what it gives.
    #[must_use]
    pub fn wrapping_datagrams<S: DatagramSocket>(
        mut self,
        wrap: impl Fn(UdpSocket) -> S + Send + Sync + 'static,
    ) -> Self {
        self.dialler.wrap_datagrams = Some(Arc::new(move |socket| Box::new(wrap(socket))));
        self
    }

    /// Trusts these authorities in place of the system's.
    #[must_use]
    pub fn trusting(mut self, trust: Trust) -> Self {
        self.dialler.trust = Some(trust);
        self
    }

    /// Connects from this one of the machine's addresses.
    #[must_use]
    pub fn bound_to(mut self, source: IpAddr) -> Self {
        self.dialler.source = Some(source);
        self
    }

    /// From now on this transport and its clones share one connection to each server, and keep it
    /// open. A server allows 64 streams on a connection, and a player uses up to three.
    #[must_use]
    pub fn shared(self) -> Self {
        Self { shared: Some(Arc::default()), ..self }
    }

    /// Returns a gRPC channel that connects when it is first used, and again after each failure.
    #[doc(hidden)]
    pub fn grpc(&self, url: &str) -> Result<tonic::transport::Channel, Error> {
        Ok(grpc::channel(self.dialler.clone(), Destination::of(url)?))
    }

    pub(crate) fn datagrams(&self) -> Datagrams {
        let would_bypass = self.dialler.wrap.is_some() && self.dialler.wrap_datagrams.is_none();
        match self.protocol {
            Protocol::Auto if !would_bypass => Datagrams::Preferred,
            Protocol::Quic => Datagrams::Only,
            _ => Datagrams::Never,
        }
    }

    pub(crate) fn over_tcp(&self) -> Protocol {
        if self.protocol == Protocol::WebSocket { Protocol::WebSocket } else { Protocol::Grpc }
    }

    /// Returns a channel to a listener. `server` is a game server's name, and empty for a gateway.
    pub(crate) fn channel(&self, url: &str, server: &str) -> Result<Channel, Error> {
        let Some(shared) = &self.shared else { return self.dial(url, server) };
        let mut shared = shared.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (url.into(), server.into());
        if let Some(channel) = shared.get(&key) {
            return Ok(channel.clone());
        }
        if shared.len() == MAX_SHARED {
            shared.clear();
        }
        let channel = self.dial(url, server)?;
        shared.insert(key, channel.clone());
        Ok(channel)
    }

    fn dial(&self, url: &str, server: &str) -> Result<Channel, Error> {
        let (dialler, destination) = (self.dialler.clone(), Destination::of(url)?);
        Ok(match self.over_tcp() {
            Protocol::WebSocket => {
                Channel::WebSocket(websocket::Socket::new(dialler, destination, server)?.into())
            }
            _ => Channel::Grpc(grpc::Listener::new(grpc::channel(dialler, destination), server)?),
        })
    }

    /// Opens a QUIC connection, and gives the packets that come on it.
    pub(crate) fn open_quic(&self, to: v1::QuicEndpoint, call: Call) -> (QuicHandle, Responses) {
        quic::open(self.dialler.clone(), to, call.into_requests())
    }
}

/// A call, as a transport needs it.
pub(crate) struct Call {
    pub(crate) method: &'static str,
    pub(crate) token: Option<String>,
    pub(crate) request: Bytes,
    /// These are the later requests of a call that takes a stream of them.
    pub(crate) later: Option<mpsc::Receiver<Bytes>>,
}

impl Call {
    fn into_requests(self) -> BoxStream<'static, Bytes> {
        let later = stream::iter(self.later.map(ReceiverStream::new)).flatten();
        stream::iter([self.request]).chain(later).boxed()
    }
}

/// A call's responses, up to its end or its failure. Dropping them cancels the call.
pub(crate) type Responses = BoxStream<'static, Result<Bytes, Error>>;

/// A way to one listener. It connects when it is first used, and again after each failure.
#[derive(Clone)]
pub(crate) enum Channel {
    Grpc(grpc::Listener),
    WebSocket(Arc<websocket::Socket>),
}

impl Channel {
    pub(crate) fn call(&self, call: Call) -> Responses {
        match self {
            Self::Grpc(listener) => listener.call(call),
            Self::WebSocket(socket) => socket.call(call),
        }
    }
}
