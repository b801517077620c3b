//! Reports what the cluster is doing.

use futures_util::future::join_all;
use muster_messages::Rpc;
use muster_messages::admin::v1 as pb;
use muster_messages::cluster::v1 as cluster;
use muster_model::wire::{millis, or_empty, required};
use muster_model::{Listing, Refusal, VersionedLoad};
use muster_records::Seasons;

use crate::Node;

pub(super) async fn describe(
    node: &Node,
    _: pb::GetStatusRequest,
) -> Result<pb::GetStatusResponse, Refusal> {
    let listings = node.gateway.wait(|gateway, _| gateway.servers().to_vec()).await?;
    let servers = join_all(listings.into_iter().map(|server| node.server_status(server)));
    let (servers, matchmaker, controls) =
        tokio::join!(servers, node.matchmaker_status(), node.shared.controls());
    let controls = controls?;
    let (seasons, totals, now) =
        node.read(|store| Ok((Seasons::read(store)?, store.totals()?, store.now()))).await?;
    let season = seasons.moment(now).season;
    Ok(pb::GetStatusResponse {
        servers,
        players_registered: totals.players,
        matches_recorded: totals.matches,
        matchmaker: matchmaker.ok(),
        maintenance: controls.maintenance.map(|notice| pb::Maintenance {
            message: notice.message,
            retry_after_ms: millis(notice.retry_after),
        }),
        season: season.0,
        season_ends_at_ms: seasons.end_of(season).map(|end| end.0),
        minimum_build: controls.minimum_build,
        rules_version: node.shared.config.lock().await.applied_version().unwrap_or(0),
    })
}

impl Node {
    pub(super) async fn inspect(
        &self,
        server: &Listing,
    ) -> Result<(VersionedLoad, pb::ServerState), Refusal> {
        let response = self.peers.ask(&server.peer.address, cluster::InspectRequest {}).await?;
        let state =
            if response.draining { pb::ServerState::Draining } else { pb::ServerState::Serving };
        Ok((required("load", response.load)?, state))
    }

    /// Asks the server itself, since its last report may be half a second old.
    async fn server_status(&self, server: Listing) -> pb::ServerStatus {
        let (VersionedLoad { load, .. }, state) =
            self.inspect(&server).await.unwrap_or((server.load, pb::ServerState::Silent));
        pb::ServerStatus {
            name: server.peer.name.to_string(),
            region: or_empty(server.peer.region.as_ref()),
            public_url: server.endpoints.public.to_string(),
            capacity_thousandths: load.capacity.thousandths(),
            used_thousandths: load.used.thousandths(),
            waiting: load.waiting as u64,
            state: state.into(),
        }
    }

    pub(super) async fn ask_leader<R: Rpc>(&self, request: R) -> Result<R::Response, Refusal> {
        self.peers.ask(&self.gateway.with(|gateway, _| gateway.leader()).await?, request).await
    }

    async fn matchmaker_status(&self) -> Result<pb::MatchmakerStatus, Refusal> {
        let cluster::GetActivityResponse { tickets_searching, matches_running, ratings, .. } =
            self.ask_leader(cluster::GetActivityRequest {}).await?;
        Ok(pb::MatchmakerStatus { tickets_searching, matches_running, ratings })
    }
}
