//! Calls that change how the whole cluster runs. What they set is stored, so every gateway follows.

use std::collections::BTreeSet;
use std::time::Duration;

use muster_config::Config;
use muster_gateway_core::{Controls, Maintenance};
use muster_messages::admin::v1 as pb;
use muster_messages::cluster::v1::DrainRequest;
use muster_model::wire::{invalid, millis, parse};
use muster_model::{Listing, Refusal};
use muster_process::random;
use muster_rating::Season;
use muster_records::{KeyRing, Seasons, Setting, Store};
use muster_types::{ServerName, Shares, Timestamp};

use crate::Node;

const MAX_RULES_BYTES: usize = 256 << 10;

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
        self.shared.edit(keys, rotate).await?;
        tracing::info!(?keys, ?overlap, "an operator rotated keys");
        Ok(())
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

    async fn listing(&self, name: ServerName) -> Result<Listing, Refusal> {
        self.gateway.with(move |gateway, _| gateway.server(&name).cloned()).await
    }
}

pub(super) async fn drain(
    service: &Node,
    request: pb::DrainServerRequest,
) -> Result<pb::DrainServerResponse, Refusal> {
    let listing = service.listing(parse("server", &request.server)?).await?;
    service.peers.ask(&listing.peer.address, DrainRequest {}).await?;
    Ok(pb::DrainServerResponse {})
}

pub(super) async fn set_capacity(
    service: &Node,
    request: pb::SetCapacityRequest,
) -> Result<pb::SetCapacityResponse, Refusal> {
    let name: ServerName = parse("server", &request.server)?;
    let listing = service.listing(name.clone()).await;
    match request.capacity_thousandths {
        Some(thousandths) => {
            let (listing, capacity) = (listing?, Shares::from_thousandths(thousandths));
            service
                .control(move |controls| _ = controls.capacities.insert(name.clone(), capacity))
                .await?;
            service.await_capacity(&listing, capacity).await;
        }
        // The capacity of a server that is gone can be forgotten too.
        None if service.shared.controls().await?.capacities.contains_key(&name) => {
            service.control(move |controls| _ = controls.capacities.remove(&name)).await?;
        }
        None => _ = listing?,
    }
    tracing::info!(server = request.server, "an operator set a capacity");
    Ok(pb::SetCapacityResponse {})
}

pub(super) async fn start_season(
    service: &Node,
    pb::StartSeasonRequest { season, at_ms, cancel }: pb::StartSeasonRequest,
) -> Result<pb::StartSeasonResponse, Refusal> {
    let notice = service.shared.config.lock().await.own().timing.season_notice();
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
    let planned = service.shared.edit(Setting::Seasons, plan).await?;
    tracing::info!(planned.season, at_ms, cancel, "an operator planned a season");
    Ok(planned)
}

pub(super) async fn set_maintenance(
    service: &Node,
    request: pb::SetMaintenanceRequest,
) -> Result<pb::SetMaintenanceResponse, Refusal> {
    let read = |notice: pb::Maintenance| {
        Maintenance::new(notice.message, Duration::from_millis(notice.retry_after_ms))
    };
    let maintenance = request.maintenance.map(read).transpose()?;
    let closed = maintenance.is_some();
    service.control(move |controls| controls.maintenance.clone_from(&maintenance)).await?;
    tracing::info!(closed, "an operator set maintenance");
    Ok(pb::SetMaintenanceResponse {})
}

pub(super) async fn set_minimum_build(
    service: &Node,
    pb::SetMinimumBuildRequest { build }: pb::SetMinimumBuildRequest,
) -> Result<pb::SetMinimumBuildResponse, Refusal> {
    service.control(move |controls| controls.minimum_build = build).await?;
    tracing::info!(build, "an operator set the minimum build");
    Ok(pb::SetMinimumBuildResponse {})
}

pub(super) async fn apply_rules(
    service: &Node,
    request: pb::ApplyRulesRequest,
) -> Result<pb::ApplyRulesResponse, Refusal> {
    // The version is read before the rules that are compared, so that any later change is noticed.
    let seen = service.shared.transact(|store| store.setting(Setting::Rules)).await?.version;
    service.shared.refresh().await?;
    let live = service.shared.config.lock().await;
    let new = match &request.rules {
        Some(rules) => check(live.own(), rules).map_err(|cause| invalid("rules", cause))?,
        None => live.own().clone(),
    };
    let effects = pb::ApplyRulesResponse {
        version: 0,
        changed: new.rules_unlike(live.current()),
        added: modes_only_in(&new, live.current()),
        removed: modes_only_in(live.current(), &new),
    };
    drop(live);
    if request.dry_run {
        return Ok(effects);
    }
    if !effects.removed.is_empty() && !request.remove_modes {
        let removed = effects.removed.join(", ");
        return Err(Refusal::Invalid(format!(
            "nothing is applied, since that would remove {removed}; \
             keep each in the rules, or give --remove-modes (`remove_modes` in the API)"
        )));
    }
    // The newline distinguishes rules that are all defaults from no rules.
    let content = request.rules.map(|rules| rules + "\n").unwrap_or_default();
    let replace =
        move |store: &mut dyn Store| store.replace_setting(Setting::Rules, seen, &content);
    if !service.shared.transact(replace).await? {
        return Err(Refusal::unavailable("other rules were applied at this moment"));
    }
    service.shared.refresh().await?;
    tracing::info!(changed = effects.changed.join(" "), "an operator applied rules");
    Ok(pb::ApplyRulesResponse { version: seen + 1, ..effects })
}

fn modes_only_in(config: &Config, other: &Config) -> Vec<String> {
    let names = config.modes.keys().filter(|&name| !other.modes.contains_key(name));
    names.map(|name| format!("modes.{name}")).collect()
}

fn check(own: &Config, rules: &str) -> Result<Config, String> {
    if rules.len() > MAX_RULES_BYTES {
        return Err(format!("at most {MAX_RULES_BYTES} bytes"));
    }
    let new = own.with_rules(rules)?;
    // A game server checks at its start that it has its modes' games. It may lack any other game.
    let games: BTreeSet<_> =
        own.modes.values().filter(|mode| mode.is_hosted()).map(|mode| &mode.game).collect();
    if let Some((name, mode)) =
        new.modes.iter().find(|(_, mode)| mode.is_hosted() && !games.contains(&mode.game))
    {
        let game = &mode.game;
        return Err(format!(
            "modes.{name}.game: no mode that the cluster started with plays `{game}`"
        ));
    }
    Ok(new)
}

pub(super) async fn rotate_keys(
    service: &Node,
    request: pb::RotateKeysRequest,
) -> Result<pb::RotateKeysResponse, Refusal> {
    let notice = service.shared.config.lock().await.own().timing.key_notice();
    let overlap = Duration::from_millis(request.overlap_ms);
    service.rotate(Setting::SigningKeys, notice, overlap).await?;
    Ok(pb::RotateKeysResponse { notice_ms: millis(notice) })
}

pub(super) async fn rotate_join_key(
    service: &Node,
    request: pb::RotateJoinKeyRequest,
) -> Result<pb::RotateJoinKeyResponse, Refusal> {
    let [notice, overlap] = [request.notice_ms, request.overlap_ms].map(Duration::from_millis);
    service.rotate(Setting::JoinKeys, notice, overlap).await?;
    Ok(pb::RotateJoinKeyResponse {})
}
