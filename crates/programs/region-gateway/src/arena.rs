//! The arena's page, which is built from `examples/arena`.

use axum::Router;
use axum::http::header::{self, HeaderName};
use axum::routing::get;

/// The page carries its own content security policy, with the hash of its script.
const PAGE: &str = include_str!("../../../../examples/arena/bundle.html");
const HEADERS: [(HeaderName, &str); 3] = [
    (header::CONTENT_TYPE, "text/html; charset=utf-8"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::CACHE_CONTROL, "no-cache"),
];

pub const ARENA_PATH: &str = "/play";

pub(crate) fn page() -> Router {
    Router::new().route(ARENA_PATH, get(async || (HEADERS, PAGE)))
}
