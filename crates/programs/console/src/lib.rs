//! The web console on a gateway's admin port.
//!
//! The page is the files in `assets/`, as they are. They hold no data, and anyone may load them.
//! Everything under `/api` needs a token. There the page makes the admin service's own calls, as
//! JSON, and polls two views of what is running.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]

mod json;
mod overview;
mod scene;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderName};
use axum::middleware::{Next, from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use futures_util::future::BoxFuture;
use muster_gateway_core::Gateway;
use muster_gateway_core::staff::Operator;
use muster_model::Refusal;
use muster_net::Peers;
use muster_process::Mailbox;
use muster_secrets::bearer_in;
use serde_json::Value;

pub use crate::json::{Transcoder, method_name};

macro_rules! assets {
    ($($kind:literal: $($file:literal)+;)+) => {
        &[$($((concat!("/", $file), $kind, include_str!(concat!("../assets/", $file))),)+)+]
    };
}

const ASSETS: &[(&str, &str, &str)] = assets! {
    "text/html; charset=utf-8": "index.html";
    "text/css; charset=utf-8": "style.css";
    "image/svg+xml": "icon.svg";
    "text/javascript; charset=utf-8":
        "main.js" "api.js" "dialog.js" "dom.js" "format.js" "plot.js"
        "live/index.js" "live/map.js" "live/overview.js" "live/scene.js"
        "pages/audit.js" "pages/cluster.js" "pages/match.js" "pages/modes.js" "pages/player.js"
        "pages/player-actions.js" "pages/rules.js" "pages/search.js" "pages/staff.js";
};

/// With Trusted Types, the browser itself refuses to make markup of a string.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

/// The admin service, which decides who may do what, and keeps the audit log.
pub trait AdminApi: Send + Sync {
    fn identify(&self, token: &str) -> Result<Operator, Refusal>;

    /// `method` is a name such as `BanPlayer`. The request and the response are encoded.
    fn call(
        self: Arc<Self>,
        operator: Operator,
        method: &str,
        request: Bytes,
    ) -> BoxFuture<'static, Result<Bytes, Refusal>>;
}

/// Returns the console's routes, for [`Routes::with_pages`](muster_net::Routes::with_pages).
pub fn pages(gateway: Mailbox<Gateway>, peers: Peers, admin: Arc<dyn AdminApi>) -> Router {
    let cluster = Cluster { gateway, peers, admin };
    let data = Router::new()
        .route("/api/overview", get(overview::read))
        .route("/api/servers/{server}/matches/{id}", get(scene::read))
        .route("/api/admin/{method}", post(call))
        .route_layer(from_fn_with_state(cluster.clone(), require_token))
        .with_state(cluster);
    let with_asset = |router: Router, &(path, kind, text): &(&str, &'static str, &'static str)| {
        let asset = get(move || async move { ([(header::CONTENT_TYPE, kind)], text) });
        router.route(path.trim_end_matches("index.html"), asset)
    };
    let with_headers = |response: Response| async { (HEADERS, response) };
    ASSETS.iter().fold(data, with_asset).route_layer(map_response(with_headers))
}

/// A browser adds no such header by itself, so no other site can make a request in a user's name.
async fn require_token(
    State(cluster): State<Cluster>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refused> {
    let presented =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let operator = cluster.admin.identify(presented.and_then(bearer_in).unwrap_or_default())?;
    request.extensions_mut().insert(operator);
    Ok(next.run(request).await)
}

async fn call(
    State(cluster): State<Cluster>,
    Extension(operator): Extension<Operator>,
    Path(method): Path<String>,
    Json(request): Json<Value>,
) -> Result<Json<Value>, Refused> {
    let transcoder = Transcoder::of(&method)?;
    let response =
        cluster.admin.call(operator, &method, transcoder.encode_request(request)?).await?;
    Ok(Json(transcoder.response(&response)?))
}

/// The handles through which the console queries the cluster's processes.
#[derive(Clone)]
struct Cluster {
    gateway: Mailbox<Gateway>,
    peers: Peers,
    admin: Arc<dyn AdminApi>,
}

/// A refusal, as an HTTP response.
struct Refused(Refusal);

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        Self(refusal)
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let status = match self.0 {
            Refusal::Invalid(_) => StatusCode::BAD_REQUEST,
            Refusal::NotFound(_) => StatusCode::NOT_FOUND,
            Refusal::InvalidToken => StatusCode::UNAUTHORIZED,
            Refusal::Forbidden(_) => StatusCode::FORBIDDEN,
            Refusal::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::CONFLICT,
        };
        let challenge =
            (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, format!("{}\n", self.0)).into_response()
    }
}
