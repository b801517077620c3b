//! Channels to listeners. Each connects when it is first used, and again after each failure.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use futures_util::TryFutureExt;
use hyper_util::rt::TokioIo;
use muster_config::Emulation;
use muster_model::{Address, Refusal};
use muster_secrets::Secret;
use muster_secrets::tls::CLUSTER_NAME;
use muster_types::RegionName;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint, Uri};

use crate::delay::delayed;

pub(crate) const TIMEOUT: Duration = Duration::from_secs(3);
const NOT_A_URL: Refusal = Refusal::unavailable("a server's address is not a URL");

fn endpoint(url: String) -> Result<Endpoint, Refusal> {
    Ok(Endpoint::from_shared(url)
        .map_err(|_| NOT_A_URL)?
        .connect_timeout(TIMEOUT)
        .http2_keep_alive_interval(TIMEOUT)
        .keep_alive_timeout(2 * TIMEOUT))
}

/// Makes a channel for an outsider. `https` trusts the system's authorities, or `SSL_CERT_FILE`.
pub fn connect(address: &Address) -> Result<Channel, Refusal> {
    let mut endpoint = endpoint(address.to_string())?;
    if endpoint.uri().scheme_str() == Some("https") {
        let no_roots = Refusal::unavailable("no certificate authority is found: set SSL_CERT_FILE");
        let tls = ClientTlsConfig::new().with_native_roots();
        endpoint = endpoint.tls_config(tls).map_err(|_| no_roots)?;
    }
    Ok(endpoint.connect_lazy())
}

/// Makes a channel to a cluster listener. The token leaves this machine only in TLS, whatever the URL.
pub(crate) fn connect_within(
    address: &Address,
    secret: &Secret,
    emulated: Option<&(Emulation, RegionName)>,
) -> Result<Channel, Refusal> {
    let uri: Uri = address.to_string().parse().map_err(|_| NOT_A_URL)?;
    let (host, https) = (uri.host().ok_or(NOT_A_URL)?, uri.scheme_str() == Some("https"));
    let port = uri.port_u16().unwrap_or(if https { 443 } else { 80 });
    let socket = format!("{host}:{port}");
    // With `http`, tonic leaves the handshake to the connector, which knows the current token.
    let endpoint = endpoint(format!("http://{socket}"))?;
    let secret = secret.clone();
    if emulated.is_some_and(|(emulation, own)| emulation.is_outside(own, port)) {
        let connector = tower::service_fn(move |_: Uri| {
            let slowed = |stream| TokioIo::new(delayed(stream, Emulation::BETWEEN_REGIONS));
            shake_hands(socket.clone(), secret.clone()).map_ok(TokioIo::into_inner).map_ok(slowed)
        });
        return Ok(endpoint.connect_with_connector_lazy(connector));
    }
    if !https && is_loopback(host) {
        return Ok(endpoint.connect_lazy());
    }
    let connector = tower::service_fn(move |_: Uri| shake_hands(socket.clone(), secret.clone()));
    Ok(endpoint.connect_with_connector_lazy(connector))
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

async fn shake_hands(socket: String, secret: Secret) -> io::Result<TokioIo<TlsStream<TcpStream>>> {
    let stream = TcpStream::connect(&socket).await?;
    stream.set_nodelay(true)?;
    let name = ServerName::try_from(CLUSTER_NAME).map_err(io::Error::other)?;
    let connector = TlsConnector::from(secret.cluster_tls().client.clone());
    connector.connect(name, stream).await.map(TokioIo::new).map_err(|error| {
        io::Error::other(format!("{socket} is no cluster listener with this token ({error})"))
    })
}
