//! The checks that every call passes on its way to a service.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use axum::BoxError;
use axum::body::{Body, Bytes, HttpBody};
use axum::http::{Request, Response, StatusCode};
use axum::response::IntoResponse;
use muster_grpc::status_of;
use muster_messages::v1::Reason;
use muster_messages::{Error, PROBE_METHOD};
use tonic::{Code, Status};
use tonic_web::GrpcWebLayer;
use tower::{ServiceBuilder, ServiceExt};

use super::connection::REFUSED_STAY;
use super::web::Dialect;
use super::{Caller, Context, websocket};

#[derive(Clone)]
pub(super) struct Gate {
    pub(super) caller: Arc<Caller>,
    /// The listener has TLS, and this connection comes from another machine without it.
    pub(super) lacks_tls: bool,
    /// The connection carries the calls of many players, as a proxy's does over gRPC.
    pub(super) is_shared: bool,
}

impl Gate {
    pub(super) async fn receive<B>(self, request: Request<B>) -> Response<Body>
    where
        B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        let request = request.map(Body::new);
        match (Dialect::of(&request), self.caller.site.cors.clone()) {
            (Dialect::Grpc, _) => self.call(request).await,
            // The gate is innermost, so that a page can read its refusals too.
            (Dialect::Web, Some(cors)) => {
                let gate = tower::service_fn(move |request: Request<tonic::body::Body>| {
                    let answer = self.clone().call(request.map(Body::new));
                    async { Ok::<_, Infallible>(answer.await) }
                });
                let web =
                    ServiceBuilder::new().layer(cors).layer(GrpcWebLayer::new()).service(gate);
                Box::pin(web.oneshot(request)).await.into_response()
            }
            (Dialect::WebSocket, Some(_)) => {
                websocket::accept(Self { is_shared: false, ..self }, request)
            }
            _ => self.page(request).await,
        }
    }

    async fn call(self, request: Request<Body>) -> Response<Body> {
        let (routes, began) = (&self.caller.site.routes, Instant::now());
        let uri = request.uri().clone();
        let method = uri.path();
        let response = match self.admit(method) {
            Ok(()) => {
                let context = Context::of(self.caller.clone(), &request);
                let call = routes.call(request, context.clone());
                let response = context.revocation().enforce(call).await;
                if self.caller.site.is_public { with_reason(response) } else { response }
            }
            Err(error) => status_of(&error).into_http(),
        };
        // A call that fails before its first message has its status in the headers.
        let status = response.headers().get(Status::GRPC_STATUS);
        self.record(method, status.map_or(Code::Ok, |own| Code::from_bytes(own.as_bytes())), began);
        response
    }

    /// Notes how a call has begun to be answered.
    pub(super) fn record(&self, method: &str, code: Code, began: Instant) {
        // Anyone may ask for health and reflection, so an answer to those proves nothing.
        if code == Code::Ok && !method.starts_with("/grpc.") {
            self.caller.slot.authenticate();
        }
        let routes = &self.caller.site.routes;
        routes.metrics.count_call(routes.method(method), code, began.elapsed());
    }

    async fn page(self, request: Request<Body>) -> Response<Body> {
        if let Err(error) = self.admit("") {
            let code = match error.reason() {
                Reason::InvalidRequest => StatusCode::BAD_REQUEST,
                Reason::LimitExceeded => StatusCode::TOO_MANY_REQUESTS,
                _ => StatusCode::SERVICE_UNAVAILABLE,
            };
            return (code, format!("{error}\n")).into_response();
        }
        let response = self.caller.site.routes.pages.clone().oneshot(request).await.into_response();
        if response.status().is_success() {
            self.caller.slot.authenticate();
        }
        response
    }

    /// A health probe needs no TLS and no free slot: a server that is full is not dead.
    pub(super) fn admit(&self, method: &str) -> Result<(), Error> {
        if !self.is_shared {
            self.caller.spend().map_err(|early| {
                let error = Error::new(Reason::LimitExceeded, "too many calls on one connection");
                error.retrying_after(Some(early))
            })?;
        }
        match self.caller.slot.refusal() {
            _ if method == PROBE_METHOD => Ok(()),
            _ if self.lacks_tls => {
                Err(Error::new(Reason::InvalidRequest, "this listener needs TLS: use https"))
            }
            Some(cause) => Err(Error::unavailable(cause).retrying_after(Some(REFUSED_STAY))),
            None => Ok(()),
        }
    }
}

/// Gives a reason to tonic's refusal of a message that is too large or cannot be read.
/// Left as `INTERNAL`, it would be tried again for ever.
fn with_reason(response: Response<Body>) -> Response<Body> {
    let bare =
        Status::from_header_map(response.headers()).filter(|status| status.details().is_empty());
    let Some(status) = bare else { return response };
    if !matches!(status.code(), Code::OutOfRange | Code::Internal) {
        return response;
    }
    status_of(&Error::new(Reason::InvalidRequest, status.message())).into_http()
}
