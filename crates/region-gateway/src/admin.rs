//! The service that operators call.

use futures_util::future::join_all;
use muster_cluster::Refusal;
use muster_cluster::gateway::Gateway;
use muster_cluster::model::{Listing, VersionedLoad};
use muster_proto::admin::v1 as pb;
use muster_proto::admin::v1::admin_service_server::{AdminService, AdminServiceServer};
use muster_proto::cluster::v1 as cluster;
use muster_proto::cluster::v1::matchmaker_service_client::MatchmakerServiceClient;
use muster_runtime::wire::{Wire, parse, required, respond};
use muster_runtime::{Authorized, Peers, Routes, Rpc, Secret};
use muster_types::{PlayerId, ServerName};
use tonic::Request;

use crate::Service;

pub(crate) fn routes(service: &Service, secret: &Secret) -> Routes {
    Routes::new(AdminServiceServer::with_interceptor(service.clone(), secret.guard()))
}

impl Service {
    async fn inspect(
        &self,
        server: &Listing,
        new_capacity: Option<u64>,
    ) -> Result<VersionedLoad, Refusal> {
        let mut server = self.peers.game_server(&server.peer.address)?;
        let response =
            Peers::answer(server.inspect(cluster::InspectRequest { new_capacity })).await?;
        required("load", response.load)
    }

    /// Asks the server itself, since its last report may be half a second old.
    async fn server_status(&self, server: Listing) -> pb::ServerStatus {
        let load = self.inspect(&server, None).await.unwrap_or(server.load).load;
        pb::ServerStatus {
            name: server.peer.name.to_string(),
            endpoint: server.endpoints.public.to_string(),
            capacity_thousandths: load.capacity.thousandths(),
            used_thousandths: load.used.thousandths(),
            waiting: load.waiting as u64,
        }
    }

    async fn matchmaker(&self) -> Result<MatchmakerServiceClient<Authorized>, Refusal> {
        self.peers.matchmaker(&self.gateway.with(|gateway, _| gateway.leader()).await?)
    }

    async fn matchmaker_status(&self) -> Result<pb::MatchmakerStatus, Refusal> {
        let cluster::GetActivityResponse { tickets_searching, matches_running } =
            Peers::answer(self.matchmaker().await?.get_activity(cluster::GetActivityRequest {}))
                .await?;
        Ok(pb::MatchmakerStatus { tickets_searching, matches_running })
    }
}

#[tonic::async_trait]
impl AdminService for Service {
    async fn get_status(&self, _: Request<pb::GetStatusRequest>) -> Rpc<pb::GetStatusResponse> {
        respond(async {
            let overview = self.gateway.ask(|gateway, _, reply| gateway.overview(reply)).await?;
            let servers =
                join_all(overview.servers.into_iter().map(|server| self.server_status(server)));
            let (servers, matchmaker) = tokio::join!(servers, self.matchmaker_status());
            Ok(pb::GetStatusResponse {
                servers,
                players_registered: overview.totals.players,
                matches_recorded: overview.totals.matches,
                matchmaker: matchmaker.ok(),
            })
        })
        .await
    }

    async fn set_capacity(
        &self,
        request: Request<pb::SetCapacityRequest>,
    ) -> Rpc<pb::SetCapacityResponse> {
        respond(async {
            let request = request.into_inner();
            let name: ServerName = parse("server", &request.server)?;
            let server =
                self.gateway.with(move |gateway, _| gateway.server(&name).cloned()).await?;
            self.inspect(&server, Some(request.capacity_thousandths)).await?;
            Ok(pb::SetCapacityResponse {})
        })
        .await
    }

    async fn set_priority(
        &self,
        request: Request<pb::SetPriorityRequest>,
    ) -> Rpc<pb::SetPriorityResponse> {
        respond(async {
            let request = request.into_inner();
            let player = parse("player_id", &request.player_id)?;
            let priority = Wire::from_wire(request.priority)?;
            let set = move |gateway: &mut Gateway, _, reply| {
                gateway.set_priority(player, priority, reply)
            };
            self.gateway.ask(set).await.map(|()| pb::SetPriorityResponse {})
        })
        .await
    }

    async fn explain_search(
        &self,
        request: Request<pb::ExplainSearchRequest>,
    ) -> Rpc<pb::ExplainSearchResponse> {
        respond(async {
            let PlayerId(player) = parse("player_id", &request.get_ref().player_id)?;
            let mut matchmaker = self.matchmaker().await?;
            let response =
                Peers::answer(matchmaker.explain(cluster::ExplainRequest { player })).await?;
            Ok(pb::ExplainSearchResponse { obstacles: response.obstacles })
        })
        .await
    }
}
