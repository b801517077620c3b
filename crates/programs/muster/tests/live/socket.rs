//! A WebSocket or a QUIC connection without the client library, for messages that it would never send.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use futures_util::{SinkExt, StreamExt};
use muster_messages::socket::{self, LARGEST_RESPONSE, Received};
use muster_messages::v1;
use muster_net::{Pipe, QuicPipe};
use prost::bytes::Bytes;
use quinn::crypto::rustls::QuicClientConfig;
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use web_transport_quinn::Session;

/// The way by which a test reaches a listener.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    Grpc,
    WebSocket,
    /// Gateways take no QUIC, and are reached over gRPC.
    Quic,
}

pub(crate) enum Socket {
    Web(Box<WebSocketStream<TcpStream>>),
    Quic(Box<QuicPipe>),
}

impl Socket {
    pub(crate) async fn web(url: &str) -> Self {
        let address = url.trim_start_matches("http://");
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let opened =
            tokio_tungstenite::client_async(format!("ws://{address}/socket"), stream).await;
        Self::Web(opened.unwrap().0.into())
    }

    pub(crate) async fn quic(to: &v1::QuicEndpoint) -> Self {
        let endpoint = quinn::Endpoint::client(([127, 0, 0, 1], 0).into()).unwrap();
        let address = to.url.trim_start_matches("https://").parse().unwrap();
        let connecting = endpoint.connect_with(quic_config(to), address, "127.0.0.1").unwrap();
        let session = Session::raw(connecting.await.unwrap());
        let (mut send, receive) = session.open_bi().await.unwrap();
        // An empty packet opens the stream.
        send.write_all(&[0; 4]).await.unwrap();
        Self::Quic(QuicPipe::new(session, (send, receive), LARGEST_RESPONSE).into())
    }

    pub(crate) async fn send(&mut self, message: Bytes) {
        match self {
            Self::Web(stream) => _ = SinkExt::send(stream, Message::Binary(message)).await,
            Self::Quic(pipe) => {
                Pipe::send(&mut **pipe, message).unwrap();
                _ = poll_fn(|context| Poll::Ready(Pipe::flush(&mut **pipe, context))).await;
            }
        }
    }

    /// Gives the next message with its call's number, or `None` once the socket has closed.
    pub(crate) async fn receive(&mut self) -> Option<(u64, Received)> {
        let message = match self {
            Self::Web(stream) => stream.next().await?.ok().filter(Message::is_binary)?.into_data(),
            Self::Quic(pipe) => {
                let next = poll_fn(|context| {
                    let next = pipe.poll_receive(context);
                    _ = Pipe::flush(&mut **pipe, context);
                    next
                });
                next.await.ok()?
            }
        };
        socket::read_answer(message).unwrap()
    }
}

pub(crate) fn quic_config(to: &v1::QuicEndpoint) -> quinn::ClientConfig {
    let tls = muster_client::Trust::system().for_quic(to.certificate_hashes.clone());
    let mut config = quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()));
    config.transport_config(muster_quic::transport().into());
    config
}
