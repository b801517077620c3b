//! The methods and pages of one listener, and how gRPC carries a call to them.

use std::collections::{BTreeSet, HashMap, HashSet};

use axum::Router;
use axum::body::Body;
use axum::http::{self, Response};
use axum::response::IntoResponse;
use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use muster_grpc::{Codec, error_of, status_of};
use muster_messages::socket::LARGEST_REQUEST;
use muster_messages::v1::Reason;
use muster_messages::{Error, PROBE_METHOD, admin, backend, cluster, v1};
use muster_metrics::Metrics;
use muster_model::Refusal;
use muster_secrets::Secret;
use prost::Message;
use prost_types::FileDescriptorSet;
use tonic::server::Grpc;
use tonic::{Status, Streaming};
use tower::{ServiceExt, service_fn};

use super::forwarding::Upstream;
use super::{Audience, Context, duplex, status_for};
use crate::Readiness;
use crate::service::{Messages, Method, Request, Service};

/// A message that is not a player's has gRPC's usual limit.
const USUAL_MESSAGE_LIMIT: usize = 4 << 20;
const BUILT_IN: &str = "the descriptors are built in";

#[derive(Default)]
pub struct Routes {
    methods: HashMap<&'static str, Route>,
    upstream: Upstream,
    pages: Router,
}

struct Route {
    method: Method,
    guard: Option<Secret>,
    message_limit: Option<usize>,
}

impl Routes {
    pub fn new<S>(service: Service<S>) -> Self {
        Self::default().with(service)
    }

    #[must_use]
    pub fn with<S>(mut self, Service { methods, guard, message_limit, .. }: Service<S>) -> Self {
        for (name, method) in methods {
            self.methods.insert(name, Route { method, guard: guard.clone(), message_limit });
        }
        self
    }

    /// Forwards the calls of its methods whenever there is an upstream.
    #[must_use]
    pub fn forwarded_to(self, upstream: Upstream) -> Self {
        Self { upstream, ..self }
    }

    /// Adds routes for the requests that are not gRPC. They do their own authentication.
    #[must_use]
    pub fn with_pages(self, pages: Router) -> Self {
        Self { pages: self.pages.merge(pages), ..self }
    }

    /// Adds health and reflection.
    pub(super) fn complete(
        self,
        audience: Audience,
        readiness: &Readiness,
        metrics: Metrics,
    ) -> Served {
        let own = match audience {
            Audience::Players => v1::DESCRIPTORS,
            Audience::Cluster => cluster::v1::DESCRIPTORS,
            Audience::Admin => admin::v1::DESCRIPTORS,
            Audience::Backend => backend::v1::DESCRIPTORS,
            Audience::Metrics => &[],
        };
        let descriptors =
            [own, tonic_health::pb::FILE_DESCRIPTOR_SET, tonic_types::pb::FILE_DESCRIPTOR_SET];
        let described: HashSet<_> = descriptors.into_iter().flat_map(methods).collect();
        // Reflection names no service of another audience's package.
        let listed = self.methods.keys().filter(|&&method| described.contains(method));
        let mut names: BTreeSet<_> = listed.map(|method| service_of(method)).collect();
        let is_served = |method: &&String| self.methods.contains_key(method.as_str());
        let missing =
            described.iter().find(|own| names.contains(service_of(own)) && !is_served(own));
        assert_eq!(missing, None, "a method of a listener's service has no handler");
        names.insert(tonic_health::pb::health_server::SERVICE_NAME);
        let reflection = || {
            let builder = tonic_reflection::server::Builder::configure();
            let builder = (descriptors.iter())
                .fold(builder, |builder, set| builder.register_encoded_file_descriptor_set(set));
            names.iter().fold(builder, |builder, &name| builder.with_service_name(name))
        };
        let standard = tonic::service::Routes::new(readiness.service())
            .add_service(reflection().build_v1().expect(BUILT_IN))
            .add_service(reflection().build_v1alpha().expect(BUILT_IN));
        let is_for_players = audience == Audience::Players;
        Served {
            methods: self.methods,
            upstream: self.upstream,
            message_limit: if is_for_players { LARGEST_REQUEST } else { USUAL_MESSAGE_LIMIT },
            standard: standard.prepare().into_axum_router(),
            probe: readiness.probe(),
            pages: self.pages.with_state(()),
            metrics,
            described,
        }
    }
}

/// Routes that are ready to serve.
pub(super) struct Served {
    methods: HashMap<&'static str, Route>,
    upstream: Upstream,
    message_limit: usize,
    /// This serves health and reflection, and refuses every other call.
    standard: Router,
    probe: Method,
    pub(super) pages: Router,
    pub(super) metrics: Metrics,
    described: HashSet<String>,
}

impl Served {
    pub(super) async fn call(
        &self,
        request: http::Request<Body>,
        context: Context,
    ) -> Response<Body> {
        let Some(route) = self.methods.get(request.uri().path()) else {
            return self.standard.clone().oneshot(request).await.into_response();
        };
        if let Some(upstream) = self.upstream.current() {
            return Box::pin(super::forwarding::forward(upstream, request)).await;
        }
        let (method, limit) = match self.open(route, &context) {
            Ok(opened) => opened,
            Err(error) => return status_of(&error).into_http(),
        };
        let mut grpc = Grpc::new(Codec).max_decoding_message_size(limit);
        let response = match method {
            Method::OneRequest(method) => {
                let answer = service_fn(move |request: tonic::Request<_>| {
                    respond(method(Request {
                        context: context.clone(),
                        message: request.into_inner(),
                    }))
                });
                grpc.server_streaming(answer, request).await
            }
            Method::ManyRequests(method) => {
                let answer = service_fn(move |request: tonic::Request<Streaming<_>>| {
                    let requests = request.into_inner().map_err(|status| error_of(&status).into());
                    let (method, context) = (method.clone(), context.clone());
                    respond(duplex::serve(requests, move |message| {
                        method(Request { context, message })
                    }))
                });
                grpc.streaming(answer, request).await
            }
        };
        response.map(Body::new)
    }

    /// Gives a method for a socket's call, and the most bytes that each of its requests may have.
    pub(super) fn find(&self, name: &str, context: &Context) -> Result<(Method, usize), Error> {
        match self.methods.get(name) {
            Some(route) => self.open(route, context),
            None if name == PROBE_METHOD => Ok((self.probe.clone(), self.message_limit)),
            None => {
                Err(Error::new(Reason::InvalidRequest, "method: this listener has no such method"))
            }
        }
    }

    fn open(&self, route: &Route, context: &Context) -> Result<(Method, usize), Error> {
        if route.guard.as_ref().is_some_and(|secret| !context.presents(secret)) {
            return Err(Error::new(
                Reason::InvalidToken,
                "this listener's token is missing or wrong",
            ));
        }
        Ok((route.method.clone(), route.message_limit.unwrap_or(self.message_limit)))
    }

    /// A caller can send any path, and metrics must not get a label for each.
    pub(super) fn method(&self, path: &str) -> &str {
        self.described.get(path).map_or("other", String::as_str)
    }
}

async fn respond(
    answer: impl Future<Output = Result<Messages, Refusal>>,
) -> Result<tonic::Response<impl Stream<Item = Result<Bytes, Status>>>, Status> {
    let responses = answer.await.map_err(|refusal| status_for(&refusal))?;
    Ok(tonic::Response::new(responses.map_err(|refusal| status_for(&refusal))))
}

fn service_of(method: &str) -> &str {
    method.split('/').nth(1).unwrap_or_default()
}

fn methods(descriptors: &[u8]) -> Vec<String> {
    let mut paths = Vec::new();
    for file in FileDescriptorSet::decode(descriptors).expect(BUILT_IN).file {
        for service in &file.service {
            let prefix = format!("/{}.{}", file.package(), service.name());
            paths.extend(service.method.iter().map(|method| format!("{prefix}/{}", method.name())));
        }
    }
    paths
}
