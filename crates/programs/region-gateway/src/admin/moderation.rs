//! The admin calls that change players.

use std::collections::BTreeSet;
use std::time::Duration;

use muster_gateway_core::Recovery;
use muster_messages::admin::v1 as pb;
use muster_model::Refusal;
use muster_model::wire::{Wire, invalid, parse};
use muster_rating::PoolRating;
use muster_records::Store;
use muster_types::Rating;

use super::players::id;
use crate::Node;

/// One transaction takes at most this many test players.
const BATCH: usize = 1000;

pub(super) async fn set_priority(
    node: &Node,
    request: pb::SetPriorityRequest,
) -> Result<pb::SetPriorityResponse, Refusal> {
    let (player, priority) = (id(&request.player_id)?, Wire::from_wire(request.priority)?);
    node.gateway
        .ask(move |gateway, _, reply| gateway.set_priority(player, priority, reply))
        .await?;
    Ok(pb::SetPriorityResponse {})
}

pub(super) async fn kick(
    node: &Node,
    request: pb::KickPlayerRequest,
) -> Result<pb::KickPlayerResponse, Refusal> {
    let player = id(&request.player_id)?;
    node.gateway.ask(move |gateway, _, reply| gateway.kick(player, request.reason, reply)).await?;
    Ok(pb::KickPlayerResponse {})
}

pub(super) async fn ban(
    node: &Node,
    request: pb::BanPlayerRequest,
) -> Result<pb::BanPlayerResponse, Refusal> {
    let (player, terms) = (id(&request.player_id)?, request.terms.unwrap_or_default());
    let (length, reason) = (terms.expires_in_ms.map(Duration::from_millis), terms.reason);
    node.gateway
        .ask(move |gateway, now, reply| gateway.ban(now, player, length, reason, reply))
        .await?;
    Ok(pb::BanPlayerResponse {})
}

pub(super) async fn unban(
    node: &Node,
    request: pb::UnbanPlayerRequest,
) -> Result<pb::UnbanPlayerResponse, Refusal> {
    let player = id(&request.player_id)?;
    node.gateway.ask(move |gateway, _, reply| gateway.unban(player, reply)).await?;
    Ok(pb::UnbanPlayerResponse {})
}

pub(super) async fn log_out(
    node: &Node,
    request: pb::LogOutPlayerRequest,
) -> Result<pb::LogOutPlayerResponse, Refusal> {
    recover(node, &request.player_id, Recovery::LogOut).await?;
    Ok(pb::LogOutPlayerResponse {})
}

pub(super) async fn reset_password(
    node: &Node,
    request: pb::ResetPasswordRequest,
) -> Result<pb::ResetPasswordResponse, Refusal> {
    let reset = node.passwords.reset(request.name, request.new_password).await?;
    recover(node, &request.player_id, reset).await?;
    Ok(pb::ResetPasswordResponse {})
}

pub(super) async fn unlink(
    node: &Node,
    request: pb::UnlinkIdentityRequest,
) -> Result<pb::UnlinkIdentityResponse, Refusal> {
    let identity = parse("identity_id", &request.identity_id)?;
    recover(node, &request.player_id, Recovery::Unlink(identity)).await?;
    Ok(pb::UnlinkIdentityResponse {})
}

async fn recover(node: &Node, player_id: &str, recovery: Recovery) -> Result<(), Refusal> {
    let player = id(player_id)?;
    node.gateway.ask(move |gateway, _, reply| gateway.recover(player, recovery, reply)).await
}

pub(super) async fn delete(
    node: &Node,
    request: pb::DeletePlayerRequest,
) -> Result<pb::DeletePlayerResponse, Refusal> {
    let player = id(&request.player_id)?;
    node.gateway.ask(move |gateway, _, reply| gateway.delete_account(player, reply)).await?;
    Ok(pb::DeletePlayerResponse {})
}

pub(super) async fn enroll_test_players(
    node: &Node,
    request: pb::EnrollTestPlayersRequest,
) -> Result<pb::EnrollTestPlayersResponse, Refusal> {
    if request.players.len() > BATCH {
        return Err(invalid("players", format!("at most {BATCH}")));
    }
    let config = node.shared.config.lock().await.current().clone();
    let pools = config.modes.values().filter_map(|mode| mode.matching.rating_pool());
    let pools: BTreeSet<_> = pools.chain([&config.gateway.band_pool]).collect();
    let (mut players, mut ratings) = (Vec::new(), Vec::new());
    for pb::TestPlayer { player_id, rating } in request.players {
        let player = id(&player_id)?;
        players.push(player);
        if let Some(points) = rating {
            let rating = Rating::new(points).map_err(|cause| invalid("rating", cause))?;
            let new = PoolRating::settled_at(rating);
            ratings.extend(pools.iter().map(|&pool| (player, pool.clone(), new.clone())));
        }
    }
    let enroll = move |store: &mut dyn Store| {
        store.mark_as_test(&players).and_then(|()| store.seed_ratings(&ratings))
    };
    let unrated = node.shared.transact(enroll).await?;
    let unrated_player_ids = unrated.iter().map(ToString::to_string).collect();
    Ok(pb::EnrollTestPlayersResponse { unrated_player_ids })
}

pub(super) async fn purge_test_players(
    node: &Node,
    _: pb::PurgeTestPlayersRequest,
) -> Result<pb::PurgeTestPlayersResponse, Refusal> {
    let purge = |store: &mut dyn Store| {
        let players = store.test_players(BATCH)?;
        Ok(players.len() - store.delete_accounts(&players)?.len())
    };
    Ok(pb::PurgeTestPlayersResponse { deleted: node.shared.transact(purge).await? as u32 })
}
