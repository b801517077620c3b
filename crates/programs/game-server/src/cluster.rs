//! The service that gateways, the matchmaker and other game servers call.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use muster_messages::Rpc;
use muster_messages::cluster::v1 as pb;
use muster_model::Refusal;
use muster_model::wire::{
    Addressed, Wire, present, readable, required, to_all, watch_request, watch_response,
};
use muster_net::{Inlet, Messages, Request, Routes, Service, decode, encode};
use muster_secrets::Secret;
use muster_server_core::GameServer;

use crate::Node;

/// This fits a delivery of a hundred large matches, or a burst of all their players' inputs.
const LARGEST_MESSAGE: usize = 64 << 20;

pub(crate) fn routes(node: &Arc<Node>, secret: &Secret) -> Routes {
    let service = Service::new(node)
        .guarded_by(secret)
        .taking_up_to(LARGEST_MESSAGE)
        .unary(Node::reserve)
        .unary(Node::release)
        .unary(Node::prioritize)
        .unary(Node::inspect)
        .unary(Node::drain)
        .unary(Node::deliver)
        .unary(Node::survey)
        .unary(Node::peek_session)
        .unary(Node::peek_match)
        .unary(Node::spectate)
        .duplex(pb::RelayRequest::METHOD, Node::relay_batches);
    Routes::new(service)
}

impl Node {
    async fn reserve(&self, request: pb::ReserveRequest) -> Result<pb::ReserveResponse, Refusal> {
        let request = Wire::from_wire(request)?;
        Ok(self.server.with(|server, now| server.reserve(now, request)).await?.to_wire())
    }

    async fn release(&self, request: pb::ReleaseRequest) -> Result<pb::ReleaseResponse, Refusal> {
        let pb::ReleaseRequest { session, cause } = request;
        let (id, cause) = (required("session", session)?, cause.map(Wire::from_wire).transpose()?);
        self.server.wait(move |server, now| server.release(now, id, cause)).await?;
        Ok(pb::ReleaseResponse {})
    }

    async fn prioritize(
        &self,
        request: pb::PrioritizeRequest,
    ) -> Result<pb::PrioritizeResponse, Refusal> {
        let pb::PrioritizeRequest { session, priority } = request;
        let (id, priority) = (required("session", session)?, Wire::from_wire(priority)?);
        self.server.wait(move |server, _| server.prioritize(id, priority)).await?;
        Ok(pb::PrioritizeResponse {})
    }

    async fn inspect(&self, _: pb::InspectRequest) -> Result<pb::InspectResponse, Refusal> {
        let inspect = move |server: &mut GameServer, now| pb::InspectResponse {
            load: Some(server.load(now).to_wire()),
            draining: server.is_draining(),
        };
        self.server.wait(inspect).await
    }

    async fn drain(&self, _: pb::DrainRequest) -> Result<pb::DrainResponse, Refusal> {
        self.start_draining().await.map(|()| pb::DrainResponse {})
    }

    async fn deliver(&self, request: pb::DeliverRequest) -> Result<pb::DeliverResponse, Refusal> {
        let delivery = Wire::from_wire(request)?;
        let absent = self.server.with(|server, now| server.deliver(now, delivery)).await?;
        Ok(pb::DeliverResponse { absent: to_all(&absent) })
    }

    /// The match's own task only picks the slots. They are encoded here.
    async fn spectate(
        &self,
        request: pb::SpectateRequest,
    ) -> Result<pb::SpectateResponse, Refusal> {
        let (id, after) = watch_request(&present("request", request.request)?)?;
        let hosted = self
            .matches
            .get(id)
            .ok_or(Refusal::unavailable("this server does not run the match"))?;
        let footage = hosted.with(move |hosted, now| Ok(hosted.show_spectator(now, after))).await?;
        Ok(pb::SpectateResponse { response: watch_response(footage) })
    }

    /// The call is answered once its requests have ended, or this server stops.
    async fn relay_batches(
        self: Arc<Self>,
        first: Request<Bytes>,
    ) -> Result<(Messages, Inlet), Refusal> {
        self.take_batches(first.message)?;
        let ended = self.stop.child_token();
        let mut guard = Some(ended.clone().drop_guard());
        let inlet: Inlet = Box::new(move |request| {
            guard.take_if(|_| request.and_then(|message| self.take_batches(message)).is_err());
            None
        });
        let response = ended.cancelled_owned().map(|()| Ok(encode(&pb::RelayResponse {})));
        Ok((Box::pin(response.into_stream()), inlet))
    }

    fn take_batches(&self, message: Bytes) -> Result<(), Refusal> {
        for Addressed(id, batch) in
            readable("batches", decode::<pb::RelayRequest>(message)?.batches)
        {
            // One busy match must not hold up the link, and what it misses is sent again.
            if let Some(hosted) = self.matches.get(id) {
                hosted.offer(|hosted, now| hosted.relay(now, batch));
            }
        }
        Ok(())
    }
}
