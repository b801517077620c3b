use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::rt::TokioIo;
use muster_proto::SERVER_METADATA;
use muster_proto::v1::Reason;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint, Uri};
use tonic::{Request, Status};

use crate::Error;

/// A byte stream to a server.
pub trait Connection: AsyncRead + AsyncWrite + Send {}

impl<T: AsyncRead + AsyncWrite + Send> Connection for T {}

type Connecting = Pin<Box<dyn Future<Output = io::Result<Pin<Box<dyn Connection>>>> + Send>>;

/// How a client opens its connections. The default is plain TCP.
#[derive(Clone)]
pub struct Transport(Arc<dyn Fn(TcpStream) -> Connecting + Send + Sync>);

impl Default for Transport {
    fn default() -> Self {
        Self::wrapping(async |socket| Ok(socket))
    }
}

impl Transport {
    /// Passes each new socket through `wrap`, which can shape, count or tunnel its bytes.
    pub fn wrapping<C, F>(wrap: impl Fn(TcpStream) -> F + Send + Sync + 'static) -> Self
    where
        C: Connection + 'static,
        F: Future<Output = io::Result<C>> + Send + 'static,
    {
        Self(Arc::new(move |socket| {
            let wrapped = wrap(socket);
            Box::pin(async { Ok(Box::pin(wrapped.await?) as Pin<Box<dyn Connection>>) })
        }))
    }

    /// A channel that connects when it is first used, and again after each failure.
    pub(crate) fn channel(&self, url: &str) -> Result<Channel, Error> {
        let invalid = || {
            Error::new(
                Reason::InvalidRequest,
                format!("`{url}` is not a URL such as http://host:7400"),
            )
        };
        let endpoint = Endpoint::from_shared(url.to_owned()).map_err(|_| invalid())?;
        let uri = endpoint.uri();
        let host = uri.host().filter(|_| uri.scheme_str() == Some("http")).ok_or_else(invalid)?;
        let (address, transport) =
            (format!("{host}:{}", uri.port_u16().unwrap_or(80)), self.clone());
        let connector = tower::service_fn(move |_: Uri| transport.clone().open(address.clone()));
        // Pings reveal a connection that died in silence, as one does when a phone changes network.
        let endpoint = endpoint.http2_keep_alive_interval(Duration::from_secs(30));
        Ok(endpoint.connect_with_connector_lazy(connector))
    }

    async fn open(self, address: String) -> io::Result<TokioIo<Pin<Box<dyn Connection>>>> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        (self.0)(socket).await.map(TokioIo::new)
    }
}

/// A channel whose calls carry a token.
pub(crate) type Authorized = InterceptedService<Channel, Bearer>;

#[derive(Clone)]
pub(crate) struct Bearer {
    authorization: AsciiMetadataValue,
    server: Option<AsciiMetadataValue>,
}

impl Bearer {
    pub(crate) fn new(token: &str, server: Option<&str>) -> Result<Self, Error> {
        let parse =
            |text: &str| text.parse::<AsciiMetadataValue>().map_err(|_| Error::malformed("token"));
        Ok(Self {
            authorization: parse(&format!("Bearer {token}"))?,
            server: server.map(parse).transpose()?,
        })
    }

    pub(crate) fn on(&self, channel: Channel) -> Authorized {
        InterceptedService::new(channel, self.clone())
    }
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert("authorization", self.authorization.clone());
        if let Some(server) = &self.server {
            request.metadata_mut().insert(SERVER_METADATA, server.clone());
        }
        Ok(request)
    }
}

/// Makes a unary call through a fresh client for each attempt.
macro_rules! call {
    ($client:ident, $channel:expr, $method:ident, $request:expr) => {{
        let request = $request;
        $crate::backoff::persist(move || {
            let (mut client, request) = ($client::new($channel), request.clone());
            async move { client.$method(request).await }
        })
    }};
}
pub(crate) use call;
