//! A QUIC connection, which carries the packets that the core makes and reads.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use bytes::{Bytes, BytesMut};
use futures_util::future::select_ok;
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use futures_util::{FutureExt, TryFutureExt};
use muster_messages::socket::LARGEST_RESPONSE;
use muster_quic::{read_packets, write_packets};
use quinn::crypto::rustls::QuicClientConfig;
use quinn::{ClientConfig, Connection, Endpoint, EndpointConfig, TokioRuntime};
use tokio::sync::Notify;

use super::Responses;
use super::dialler::{Destination, Dialler};
use super::udp::ForQuinn;
use crate::{Error, v1};

/// Of a host's addresses, this many are tried at once.
const ADDRESSES_TRIED: usize = 2;

type AnyError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct QuicHandle(Arc<Shared>);

#[derive(Default)]
struct Shared {
    connection: OnceLock<Connection>,
    network_changed: Notify,
}

impl QuicHandle {
    /// Before the handshake has ended, the datagram is dropped.
    pub(crate) fn send_datagram(&self, packet: Bytes) {
        if let Some(connection) = self.0.connection.get() {
            _ = connection.send_datagram(packet);
        }
    }

    /// Moves the connection to a new socket, since a phone's old one may be tied to the old network.
    pub(crate) fn rebind(&self) {
        self.0.network_changed.notify_one();
    }
}

pub(super) fn open(
    dialler: Dialler,
    to: v1::QuicEndpoint,
    packets: BoxStream<'static, Bytes>,
) -> (QuicHandle, Responses) {
    let handle = QuicHandle::default();
    let shared = handle.0.clone();
    let opening = async move {
        let (endpoint, connection) = connect(&dialler, to).await?;
        let (send, receive) = connection.open_bi().await?;
        _ = shared.connection.set(connection.clone());
        let peer = connection.remote_address();
        let datagrams = stream::try_unfold(connection, async |connection| {
            Ok(Some((connection.read_datagram().await?, connection)))
        });
        let streamed = read_packets(receive, LARGEST_RESPONSE).map_ok(BytesMut::freeze).err_into();
        let upkeep = async move {
            let rebinding = rebind_when_told(&dialler, &endpoint, peer, &shared.network_changed);
            let writing = packets.map(Ok).forward(write_packets(send)).err_into();
            tokio::try_join!(writing, rebinding).map(|(_, never)| match never {})
        };
        Ok::<_, AnyError>(stream::select(stream::select(datagrams, streamed), upkeep.into_stream()))
    };
    (handle, opening.boxed().try_flatten_stream().map_err(Error::unreachable).boxed())
}

async fn connect(
    dialler: &Dialler,
    to: v1::QuicEndpoint,
) -> Result<(Endpoint, Connection), AnyError> {
    let destination = Destination::of(&to.url)?;
    let tls = QuicClientConfig::try_from(dialler.trust().for_quic(to.certificate_hashes))?;
    let mut transport = muster_quic::transport();
    transport.max_concurrent_bidi_streams(0_u8.into()).max_concurrent_uni_streams(0_u8.into());
    let mut config = ClientConfig::new(Arc::new(tls));
    config.transport_config(transport.into());
    let (config, host) = (&config, &destination.host);
    let attempt = |peer| async move {
        let socket = Arc::new(ForQuinn { socket: dialler.bind(peer).await?, peer });
        let runtime = Arc::new(TokioRuntime);
        let endpoint =
            Endpoint::new_with_abstract_socket(EndpointConfig::default(), None, socket, runtime)?;
        let connection = endpoint.connect_with(config.clone(), peer, host)?.await?;
        Ok::<_, AnyError>((endpoint, connection))
    };
    // A closed port says nothing over UDP, so a name's IPv6 and IPv4 addresses are tried together.
    let mut addresses = dialler.resolve(&destination).await?;
    addresses.dedup_by_key(|address| address.is_ipv4());
    let attempts: Vec<_> =
        addresses.into_iter().take(ADDRESSES_TRIED).map(attempt).map(Box::pin).collect();
    if attempts.is_empty() {
        return Err(format!("{host} has no address").into());
    }
    Ok(select_ok(attempts).await?.0)
}

async fn rebind_when_told(
    dialler: &Dialler,
    endpoint: &Endpoint,
    peer: SocketAddr,
    told: &Notify,
) -> Result<Infallible, AnyError> {
    loop {
        told.notified().await;
        endpoint.rebind_abstract(Arc::new(ForQuinn { socket: dialler.bind(peer).await?, peer }))?;
    }
}
