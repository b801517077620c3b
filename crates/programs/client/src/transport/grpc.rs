//! Calls over gRPC.

use std::time::Duration;

use futures_util::{StreamExt, TryFutureExt, TryStreamExt};
use http::Uri;
use hyper_util::rt::TokioIo;
use muster_grpc::error_of;
use muster_messages::SERVER_METADATA;
use muster_messages::socket::LARGEST_RESPONSE;
use tonic::Request;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Channel, Endpoint};

use super::dialler::{Destination, Dialler};
use super::{Call, Responses};
use crate::Error;

pub(super) fn channel(dialler: Dialler, to: Destination) -> Channel {
    // If tonic saw `https`, it would read the system's authorities again for each channel.
    let endpoint = Endpoint::from_static("http://dialled.invalid").origin(to.uri.clone());
    // Pings reveal a connection that died in silence, as one does when a phone changes network.
    let endpoint = endpoint.http2_keep_alive_interval(Duration::from_secs(30));
    let open = move |_: Uri| dialler.clone().open(to.clone(), "h2").map_ok(TokioIo::new);
    endpoint.connect_with_connector_lazy(tower::service_fn(open))
}

#[derive(Clone)]
pub(crate) struct Listener {
    channel: Channel,
    server: Option<AsciiMetadataValue>,
}

impl Listener {
    pub(super) fn new(channel: Channel, server: &str) -> Result<Self, Error> {
        let server = (!server.is_empty()).then(|| server.parse()).transpose();
        Ok(Self { channel, server: server.map_err(|_| Error::malformed("pass"))? })
    }

    pub(super) fn call(&self, mut call: Call) -> Responses {
        let mut client =
            muster_grpc::Client::new(self.channel.clone()).taking_up_to(LARGEST_RESPONSE);
        if let Some(token) = call.token.take() {
            client = client.presenting(move || token.clone());
        }
        let method = call.method;
        let mut requests = Request::new(call.into_requests());
        if let Some(server) = &self.server {
            requests.metadata_mut().insert(SERVER_METADATA, server.clone());
        }
        client
            .open(method, requests)
            .try_flatten_stream()
            .map_err(|status| error_of(&status))
            .boxed()
    }
}
