//! Browsers need gRPC-Web, and permission to call from another site (CORS).

use std::time::Duration;

use axum::http::header::{CONTENT_TYPE, ORIGIN};
use axum::http::{HeaderMap, Method, Request};
use muster_config::Web;
use muster_messages::socket::SOCKET_PATH;
use tonic::Status;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

/// Chromium keeps the answer to a preflight for at most this long.
const PREFLIGHT_LIFETIME: Duration = Duration::from_hours(2);

pub(super) enum Dialect {
    Grpc,
    /// The request is gRPC-Web, or a browser's preflight for it.
    Web,
    WebSocket,
    Page,
}

impl Dialect {
    pub(super) fn of<B>(request: &Request<B>) -> Self {
        let kind = request.headers().get(CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
        if kind.starts_with(b"application/grpc-web") || request.method() == Method::OPTIONS {
            Self::Web
        } else if kind.starts_with(b"application/grpc") {
            Self::Grpc
        } else if is_socket(request.uri().path()) {
            Self::WebSocket
        } else {
            Self::Page
        }
    }
}

/// What follows the path is a game server's name, by which a proxy routes.
fn is_socket(path: &str) -> bool {
    path.strip_prefix(SOCKET_PATH).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Tokens travel in a header that the page sets, so no cookies are allowed.
pub(super) fn cors(web: &Web) -> CorsLayer {
    let allowed = web.allowed_origins.clone();
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| {
            allowed.iter().any(|entry| entry.covers(origin.as_bytes()))
        }))
        .allow_methods([Method::POST])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([Status::GRPC_STATUS, Status::GRPC_MESSAGE, Status::GRPC_STATUS_DETAILS])
        .max_age(PREFLIGHT_LIFETIME)
}

/// Says whether a socket may be opened at this host and port. A browser names the page's origin, and
/// leaves the check to the server. Other clients name none, or the server's own.
pub(super) fn allows_socket(web: &Web, headers: &HeaderMap, authority: &str) -> bool {
    let is_own = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, own)| own.eq_ignore_ascii_case(authority))
    };
    headers.get_all(ORIGIN).iter().all(|origin| {
        origin.to_str().is_ok_and(is_own)
            || web.allowed_origins.iter().any(|entry| entry.covers(origin.as_bytes()))
    })
}
