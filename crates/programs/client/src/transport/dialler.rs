//! Opens a client's sockets.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::Uri;
use muster_messages::v1::Reason;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpSocket, TcpStream, UdpSocket, lookup_host};

use super::DatagramSocket;
use crate::{Error, Trust};

/// A byte stream to a server.
pub trait Connection: AsyncRead + AsyncWrite + Send {}

impl<T: AsyncRead + AsyncWrite + Send> Connection for T {}

pub(super) type Boxed = Pin<Box<dyn Connection>>;
type Wrap = dyn Fn(TcpStream) -> BoxFuture<'static, io::Result<Boxed>> + Send + Sync;
type WrapDatagrams = dyn Fn(UdpSocket) -> Box<dyn DatagramSocket> + Send + Sync;

#[derive(Clone, Default)]
pub(super) struct Dialler {
    pub(super) wrap: Option<Arc<Wrap>>,
    pub(super) wrap_datagrams: Option<Arc<WrapDatagrams>>,
    pub(super) trust: Option<Trust>,
    pub(super) source: Option<IpAddr>,
}

#[derive(Clone)]
pub(super) struct Destination {
    pub(super) uri: Uri,
    pub(super) host: String,
    port: u16,
    secure: bool,
}

impl Destination {
    pub(super) fn of(url: &str) -> Result<Self, Error> {
        url.parse().ok().and_then(Self::read).ok_or_else(|| {
            let message = format!("`{url}` is not a URL such as http://host:7400 or https://host");
            Error::new(Reason::InvalidRequest, message)
        })
    }

    fn read(uri: Uri) -> Option<Self> {
        let (secure, usual_port) = match uri.scheme_str()? {
            "http" => (false, 80),
            "https" => (true, 443),
            _ => return None,
        };
        let host = uri.host()?;
        // `Uri` treats a port that is not a number as absent.
        let has_port = !uri.authority()?.as_str().ends_with(host);
        let port = if has_port { uri.port_u16()? } else { usual_port };
        Some(Self { host: host.trim_matches(['[', ']']).into(), port, secure, uri })
    }
}

impl Dialler {
    pub(super) fn trust(&self) -> Trust {
        self.trust.clone().unwrap_or_else(Trust::system)
    }

    /// Opens a TCP connection. In TLS, it asks for this version of HTTP.
    pub(super) async fn open(self, to: Destination, http: &'static str) -> io::Result<Boxed> {
        let socket = self.connect(&to).await?;
        socket.set_nodelay(true)?;
        let mut connection: Boxed = match &self.wrap {
            Some(wrap) => wrap(socket).await?,
            None => Box::pin(socket),
        };
        if to.secure {
            // The future is boxed, so that a plain connection does not carry the room for a handshake.
            connection = Box::pin(Box::pin(self.trust().secure(to.host, http, connection)).await?);
        }
        Ok(connection)
    }

    async fn connect(&self, to: &Destination) -> io::Result<TcpStream> {
        let mut failure = io::ErrorKind::NotFound.into();
        for address in self.resolve(to).await? {
            let connecting = async {
                let socket =
                    if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
                self.source.map_or(Ok(()), |source| socket.bind(SocketAddr::new(source, 0)))?;
                socket.connect(address).await
            };
            match connecting.await {
                Ok(stream) => return Ok(stream),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// Gives at least one address of the destination.
    pub(super) async fn resolve(
        &self,
        Destination { host, port, .. }: &Destination,
    ) -> io::Result<Vec<SocketAddr>> {
        let is_reachable =
            |peer: &SocketAddr| self.source.is_none_or(|own| own.is_ipv4() == peer.is_ipv4());
        let addresses: Vec<_> =
            lookup_host((host.as_str(), *port)).await?.filter(is_reachable).collect();
        match self.source {
            Some(source) if addresses.is_empty() => {
                Err(io::Error::other(format!("{host} has no address that {source} can reach")))
            }
            _ => Ok(addresses),
        }
    }

    /// Opens a UDP socket from which a peer can be reached.
    pub(super) async fn bind(&self, peer: SocketAddr) -> io::Result<Box<dyn DatagramSocket>> {
        let any = if peer.is_ipv4() {
            Ipv4Addr::UNSPECIFIED.into()
        } else {
            Ipv6Addr::UNSPECIFIED.into()
        };
        let socket = UdpSocket::bind(SocketAddr::new(self.source.unwrap_or(any), 0)).await?;
        // Until tokio has seen that, it would refuse the first packet.
        socket.writable().await?;
        Ok(match &self.wrap_datagrams {
            Some(wrap) => wrap(socket),
            None => Box::new(socket),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_the_host_the_port_and_whether_to_use_tls() {
        let parts = |url: &str| Destination::of(url).ok().map(|to| (to.host, to.port, to.secure));
        assert_eq!(parts("https://example.com"), Some(("example.com".into(), 443, true)));
        assert_eq!(parts("http://[::1]:7400/"), Some(("::1".into(), 7400, false)));
        for url in ["example.com:7400", "ftp://example.com", "http://example.com:74000", ""] {
            assert_eq!(parts(url), None, "{url}");
        }
    }
}
