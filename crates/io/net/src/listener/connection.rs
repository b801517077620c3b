//! The life of one connection, from its first byte to its close.

use std::convert::Infallible;
use std::io;
use std::num::NonZeroU32;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use ipnet::IpNet;
use muster_config::{Config, Web};
use muster_secrets::tls::HTTP_2;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tokio_util::either::Either;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower_http::cors::CorsLayer;

use super::gate::Gate;
use super::routes::Served;
use super::{Audience, Caller, Identity, web};

/// A connection beyond the limits is kept for this long, so that it can be told why.
pub(super) const REFUSED_STAY: Duration = Duration::from_secs(2);
/// A connection that is silent for this long is probed, and has as long to answer.
const PROBE_AFTER: Duration = Duration::from_secs(30);
/// With the default window, h2 drops a connection whose small frames pile up in a pause.
const SERVERS_WINDOW: u32 = 16 << 20;
/// A server may have this many calls open, since one connection carries those of all its players.
const SERVERS_STREAMS: u32 = 16_384;
const TLS_HANDSHAKE_RECORD: u8 = 0x16;

/// The state that all the connections of a listener share.
pub(super) struct Site {
    pub(super) routes: Served,
    /// Only the listeners that speak gRPC-Web have this.
    pub(super) cors: Option<CorsLayer>,
    /// A public listener promises its callers a reason with each refusal.
    pub(super) is_public: bool,
    pub(super) calls_per_second: Option<NonZeroU32>,
    pub(super) trusted_proxies: Vec<IpNet>,
    pub(super) web: Web,
    /// A socket may have this many calls open at once.
    pub(super) calls_at_once: usize,
    /// The listener waits for these tasks, one for each connection, before it ends.
    pub(super) connections: TaskTracker,
    pub(super) stop: CancellationToken,
    identity: Option<Arc<Identity>>,
    handshake_timeout: Duration,
    any_http: Builder<TokioExecutor>,
    /// This spares a connection the buffers of HTTP/1.1.
    http_2: Builder<TokioExecutor>,
}

impl Site {
    pub(super) fn new(
        audience: Audience,
        identity: Option<Arc<Identity>>,
        routes: Served,
        config: &Config,
        stop: CancellationToken,
    ) -> Self {
        let (window, streams) = match audience {
            Audience::Players | Audience::Admin | Audience::Metrics => {
                (None, config.limits.streams.get())
            }
            Audience::Cluster | Audience::Backend => (Some(SERVERS_WINDOW), SERVERS_STREAMS),
        };
        let for_players = audience == Audience::Players;
        let mut any_http = Builder::new(TokioExecutor::new());
        any_http.http1().timer(TokioTimer::new()).max_buf_size(64 << 10);
        (any_http.http2().timer(TokioTimer::new()))
            .initial_connection_window_size(window)
            .max_concurrent_streams(streams)
            // The timer is checked for each message, so players' connections rely on TCP's probes.
            .keep_alive_interval((!for_players).then_some(PROBE_AFTER));
        Self {
            routes,
            cors: for_players.then(|| web::cors(&config.web)),
            is_public: for_players || audience == Audience::Backend,
            calls_per_second: for_players.then_some(config.limits.calls_per_second),
            trusted_proxies: config.trusted_proxies.clone(),
            web: config.web.clone(),
            calls_at_once: streams as usize,
            connections: TaskTracker::new(),
            stop,
            identity,
            handshake_timeout: config.limits.handshake_timeout,
            http_2: any_http.clone().http2_only(),
            any_http,
        }
    }
}

impl Caller {
    /// Says how long the connection has for its handshakes and a call that succeeds.
    pub(super) fn patience(&self) -> Duration {
        self.slot.refusal().map_or(self.site.handshake_timeout, |_| REFUSED_STAY)
    }
}

/// TLS is boxed, so that a connection without it does not pay for its state.
type Stream = Either<TcpStream, Box<TlsStream<TcpStream>>>;

/// Serves a connection until it closes, or until it turns out not to authenticate.
pub(super) async fn serve(stream: TcpStream, caller: Arc<Caller>) {
    let Caller { site, peer, slot, .. } = &*caller;
    let stop = site.stop.child_token();
    let patience = caller.patience();
    let deadline = Instant::now() + patience;
    let opening = Box::pin(stop.run_until_cancelled(timeout_at(deadline, open(stream, site))));
    let (stream, http) = match opening.await {
        Some(Ok(Ok(opened))) => opened,
        Some(Ok(Err(error))) => return tracing::debug!(%peer, %error, "a handshake failed"),
        _ => return,
    };
    let lacks_tls =
        site.identity.is_some() && matches!(stream, Either::Left(_)) && !peer.is_loopback();
    let gate = Gate { caller: caller.clone(), lacks_tls, is_shared: caller.is_proxy() };
    let service = TowerToHyperService::new(tower::service_fn(move |request| {
        // The box is freed once a stream has begun, rather than when the stream ends.
        let answer = Box::pin(gate.clone().receive(request));
        async { Ok::<_, Infallible>(answer.await) }
    }));
    let mut connection = pin!(http.serve_connection_with_upgrades(TokioIo::new(stream), service));

    let unauthenticated_at = async |deadline| {
        Box::pin(sleep_until(deadline)).await;
        if slot.is_authenticated() {
            std::future::pending::<()>().await;
        }
    };
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = stop.cancelled() => {}
        () = unauthenticated_at(deadline) => {}
    }
    // Calls that are under way get as long again, and the next one comes on a new connection.
    connection.as_mut().graceful_shutdown();
    tokio::select! {
        _ = &mut connection => {}
        () = unauthenticated_at(deadline + patience) => {}
    }
}

/// Tells from the first bytes which protocols the caller speaks.
async fn open(stream: TcpStream, site: &Site) -> io::Result<(Stream, &Builder<TokioExecutor>)> {
    stream.set_nodelay(true)?;
    end_when_dead(&stream)?;
    let mut first = [0; 3];
    stream.peek(&mut first).await?;
    let (stream, is_http_2) = match &site.identity {
        Some(identity) if first[0] == TLS_HANDSHAKE_RECORD => {
            let stream = TlsAcceptor::from(identity.current()).accept(stream).await?;
            let is_http_2 = stream.get_ref().1.alpn_protocol() == Some(HTTP_2);
            (Either::Right(Box::new(stream)), is_http_2)
        }
        _ => (Either::Left(stream), first == *b"PRI"),
    };
    Ok((stream, if is_http_2 { &site.http_2 } else { &site.any_http }))
}

/// A phone that loses its network closes nothing.
fn end_when_dead(stream: &TcpStream) -> io::Result<()> {
    let socket = SockRef::from(stream);
    // Without this, data that nobody acknowledges is sent again for a quarter of an hour.
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(2 * PROBE_AFTER))?;
    socket.set_tcp_keepalive(
        &TcpKeepalive::new().with_time(PROBE_AFTER).with_interval(PROBE_AFTER / 3),
    )
}
