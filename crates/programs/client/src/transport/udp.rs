//! The socket under a client's QUIC connection.

use std::fmt;
use std::io::{self, IoSliceMut};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use quinn::udp::{RecvMeta, Transmit};
use quinn::{AsyncUdpSocket, UdpPoller};
use tokio::io::ReadBuf;
use tokio::net::UdpSocket;

/// A socket for datagrams, such as a [`UdpSocket`].
pub trait DatagramSocket: Send + Sync + 'static {
    /// Sends a datagram at once, or drops it as a network would.
    fn send(&self, datagram: &[u8], to: SocketAddr);

    /// Reads the next datagram, and gives its sender.
    fn poll_receive(
        &self,
        context: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<SocketAddr>>;
}

impl DatagramSocket for UdpSocket {
    fn send(&self, datagram: &[u8], to: SocketAddr) {
        _ = self.try_send_to(datagram, to);
    }

    fn poll_receive(
        &self,
        context: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<SocketAddr>> {
        self.poll_recv_from(context, into)
    }
}

/// Lets quinn use a socket. Its own would take megabytes of buffers, for batches that a player never has.
pub(super) struct ForQuinn {
    pub(super) socket: Box<dyn DatagramSocket>,
    pub(super) peer: SocketAddr,
}

impl AsyncUdpSocket for ForQuinn {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(AlwaysWritable)
    }

    fn try_send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
        self.socket.send(transmit.contents, transmit.destination);
        Ok(())
    }

    fn poll_recv(
        &self,
        context: &mut Context<'_>,
        buffers: &mut [IoSliceMut<'_>],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let mut buffer = ReadBuf::new(&mut buffers[0]);
        let addr = ready!(self.socket.poll_receive(context, &mut buffer))?;
        let len = buffer.filled().len();
        meta[0] = RecvMeta { addr, len, stride: len, ecn: None, dst_ip: None };
        Poll::Ready(Ok(1))
    }

    /// quinn reads only the family from this.
    fn local_addr(&self) -> io::Result<SocketAddr> {
        let any = if self.peer.is_ipv4() {
            Ipv4Addr::UNSPECIFIED.into()
        } else {
            Ipv6Addr::UNSPECIFIED.into()
        };
        Ok(SocketAddr::new(any, 0))
    }
}

impl fmt::Debug for ForQuinn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ForQuinn").field("peer", &self.peer).finish_non_exhaustive()
    }
}

#[derive(Debug)]
struct AlwaysWritable;

impl UdpPoller for AlwaysWritable {
    fn poll_writable(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
