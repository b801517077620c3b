//! Calls that change how the whole cluster runs. What they set is stored, so every gateway follows.

use std::time::Duration;

use muster_gateway_core::{Controls, Maintenance};
use muster_messages::admin::v1 as pb;
use muster_messages::cluster::v1::DrainRequest;
use muster_model::wire::{invalid, millis, parse};
use muster_model::{Listing, Refusal};
use muster_process::random;
use muster_rating::Season;
use muster_records::{KeyRing, Seasons, Setting};
use muster_types::{ServerName, Shares, Timestamp};

use crate::Node;

impl Node {
    async fn control(
        &self,
        change: impl Fn(&mut Controls) + Send + 'static,
    ) -> Result<(), Refusal> {
        let change = move |controls: &mut Controls, _| {
            change(controls);
            Ok(())
        };
        self.shared.edit(Setting::Controls, change).await
    }

    async fn rotate(
        &self,
        keys: Setting,
        notice: Duration,
        overlap: Duration,
    ) -> Result<(), Refusal> {
        let secret = random().map_err(|cause| Refusal::Unavailable(cause.to_string().into()))?;
        let rotate = move |ring: &mut KeyRing, now| ring.rotate(now, secret, notice, overlap);
        self.shared.edit(keys, rotate).await
    }

    /// A server learns its capacity from its next `ClusterInfo`, and the caller may look sooner.
    async fn await_capacity(&self, server: &Listing, capacity: Shares) {
        let interval = self.shared.config.lock().await.own().timing.report_interval;
        let shown = async {
            while self
                .inspect(server)
                .await
                .is_ok_and(|(latest, _)| latest.load.capacity != capacity)
            {
                tokio::time::sleep(interval / 10).await;
            }
        };
        _ = tokio::time::timeout(4 * interval, shown).await;
    }

    pub(super) async fn listing(&self, name: ServerName) -> Result<Listing, Refusal> {
        self.gateway.with(move |gateway, _| gateway.server(&name).cloned()).await
    }
}

pub(super) async fn drain(
    node: &Node,
    request: pb::DrainServerRequest,
) -> Result<pb::DrainServerResponse, Refusal> {
    let listing = node.listing(parse("server", &request.server)?).await?;
    node.peers.ask(&listing.peer.address, DrainRequest {}).await?;
    Ok(pb::DrainServerResponse {})
}

pub(super) async fn set_capacity(
    node: &Node,
    request: pb::SetCapacityRequest,
) -> Result<pb::SetCapacityResponse, Refusal> {
    let name: ServerName = parse("server", &request.server)?;
    let listing = node.listing(name.clone()).await;
    match request.capacity_thousandths {
        Some(thousandths) => {
            let (listing, capacity) = (listing?, Shares::from_thousandths(thousandths));
            node.control(move |controls| _ = controls.capacities.insert(name.clone(), capacity))
                .await?;
            node.await_capacity(&listing, capacity).await;
        }
        // The capacity of a server that is gone can be forgotten too.
        None if node.shared.controls().await?.capacities.contains_key(&name) => {
            node.control(move |controls| _ = controls.capacities.remove(&name)).await?;
        }
        None => _ = listing?,
    }
    Ok(pb::SetCapacityResponse {})
}

pub(super) async fn start_season(
    node: &Node,
    pb::StartSeasonRequest { season, at_ms, cancel }: pb::StartSeasonRequest,
) -> Result<pb::StartSeasonResponse, Refusal> {
    let notice = node.shared.config.lock().await.own().timing.season_notice();
    let plan = move |seasons: &mut Seasons, now| {
        let season = if season == 0 { seasons.moment(now).season.0 + 1 } else { season };
        let at = at_ms.map_or(now, Timestamp);
        // A season cannot be taken back, so a mistyped year must not start one.
        if at < now {
            return Err(invalid("at", "that time is past"));
        }
        let wait = seasons.plan(now, notice, Season(season), (!cancel).then_some(at))?;
        Ok(pb::StartSeasonResponse { season, starts_in_ms: millis(wait) })
    };
    node.shared.edit(Setting::Seasons, plan).await
}

pub(super) async fn set_maintenance(
    node: &Node,
    request: pb::SetMaintenanceRequest,
) -> Result<pb::SetMaintenanceResponse, Refusal> {
    let read = |notice: pb::Maintenance| {
        Maintenance::new(notice.message, Duration::from_millis(notice.retry_after_ms))
    };
    let maintenance = request.maintenance.map(read).transpose()?;
    node.control(move |controls| controls.maintenance.clone_from(&maintenance)).await?;
    Ok(pb::SetMaintenanceResponse {})
}

pub(super) async fn set_minimum_build(
    node: &Node,
    pb::SetMinimumBuildRequest { build }: pb::SetMinimumBuildRequest,
) -> Result<pb::SetMinimumBuildResponse, Refusal> {
    node.control(move |controls| controls.minimum_build = build).await?;
    Ok(pb::SetMinimumBuildResponse {})
}

pub(super) async fn rotate_keys(
    node: &Node,
    request: pb::RotateKeysRequest,
) -> Result<pb::RotateKeysResponse, Refusal> {
    let notice = node.shared.config.lock().await.own().timing.key_notice();
    let overlap = Duration::from_millis(request.overlap_ms);
    node.rotate(Setting::SigningKeys, notice, overlap).await?;
    Ok(pb::RotateKeysResponse { notice_ms: millis(notice) })
}

pub(super) async fn rotate_join_key(
    node: &Node,
    request: pb::RotateJoinKeyRequest,
) -> Result<pb::RotateJoinKeyResponse, Refusal> {
    let [notice, overlap] = [request.notice_ms, request.overlap_ms].map(Duration::from_millis);
    node.rotate(Setting::JoinKeys, notice, overlap).await?;
    Ok(pb::RotateJoinKeyResponse {})
}
