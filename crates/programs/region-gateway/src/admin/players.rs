//! The admin calls about players.

use std::collections::BTreeSet;
use std::time::Duration;

use muster_gateway_core::{Profile, Recovery, named};
use muster_messages::admin::v1 as pb;
use muster_messages::admin::v1::get_player_request::Key;
use muster_model::Refusal;
use muster_model::wire::{Wire, invalid, millis, parse, present};
use muster_rating::PoolRating;
use muster_records::profile::{identity_kind, linked_identity, ratings};
use muster_records::{Identity, Store};
use muster_types::{PlayerId, Rating};

use crate::Node;

/// One transaction takes at most this many test players.
const BATCH: usize = 1000;

fn id(text: &str) -> Result<PlayerId, Refusal> {
    parse("player_id", text)
}

pub(super) async fn find(
    service: &Node,
    request: pb::GetPlayerRequest,
) -> Result<pb::GetPlayerResponse, Refusal> {
    let owner = async |identity: Identity| {
        let account = service.shared.transact(move |store| store.account(&identity)).await?;
        account.map(|account| account.player).ok_or_else(|| Refusal::no_such("player"))
    };
    let player = match present("key", request.key)? {
        Key::PlayerId(text) => id(&text)?,
        Key::Name(name) => owner(named(&name)?).await?,
        Key::StudioId(subject) => owner(Identity::studio(&subject)).await?,
    };
    let profile =
        service.gateway.ask(move |gateway, _, reply| gateway.profile(player, reply)).await?;
    let Profile { record, identities, moment } =
        profile.ok_or_else(|| Refusal::no_such("player"))?;
    let now = moment.now;
    Ok(pb::GetPlayerResponse {
        player_id: player.to_string(),
        identities: identities
            .iter()
            .map(|linked| identity_kind(linked.identity.kind).into())
            .collect(),
        linked_identities: identities.iter().map(|linked| linked_identity(linked, None)).collect(),
        ratings: ratings(&record, &service.shared.ladder(), moment),
        display_name: record.display_name.text,
        studio_id: record.studio_id,
        test: record.is_test,
        priority: record.priority.to_wire(),
        last_server: record.server.map(|name| name.to_string()),
        ban: record.ban.filter(|ban| ban.holds_at(now)).map(|ban| pb::BanTerms {
            reason: ban.reason,
            expires_in_ms: ban.until.map(|until| millis(until.since(now))),
        }),
    })
}

pub(super) async fn set_priority(
    service: &Node,
    request: pb::SetPriorityRequest,
) -> Result<pb::SetPriorityResponse, Refusal> {
    let (player, priority) = (id(&request.player_id)?, Wire::from_wire(request.priority)?);
    service
        .gateway
        .ask(move |gateway, _, reply| gateway.set_priority(player, priority, reply))
        .await?;
    tracing::info!(%player, priority = request.priority, "an operator set a priority");
    Ok(pb::SetPriorityResponse {})
}

pub(super) async fn kick(
    service: &Node,
    request: pb::KickPlayerRequest,
) -> Result<pb::KickPlayerResponse, Refusal> {
    let player = id(&request.player_id)?;
    service
        .gateway
        .ask(move |gateway, _, reply| gateway.kick(player, request.reason, reply))
        .await?;
    tracing::info!(%player, "an operator kicked a player");
    Ok(pb::KickPlayerResponse {})
}

pub(super) async fn ban(
    service: &Node,
    request: pb::BanPlayerRequest,
) -> Result<pb::BanPlayerResponse, Refusal> {
    let (player, terms) = (id(&request.player_id)?, request.terms.unwrap_or_default());
    let (length, reason) = (terms.expires_in_ms.map(Duration::from_millis), terms.reason);
    service
        .gateway
        .ask(move |gateway, now, reply| gateway.ban(now, player, length, reason, reply))
        .await?;
    tracing::info!(%player, ?length, "an operator banned a player");
    Ok(pb::BanPlayerResponse {})
}

pub(super) async fn unban(
    service: &Node,
    request: pb::UnbanPlayerRequest,
) -> Result<pb::UnbanPlayerResponse, Refusal> {
    let player = id(&request.player_id)?;
    service.gateway.ask(move |gateway, _, reply| gateway.unban(player, reply)).await?;
    tracing::info!(%player, "an operator lifted a ban");
    Ok(pb::UnbanPlayerResponse {})
}

pub(super) async fn log_out(
    service: &Node,
    request: pb::LogOutPlayerRequest,
) -> Result<pb::LogOutPlayerResponse, Refusal> {
    let player = recover(service, &request.player_id, Recovery::LogOut).await?;
    tracing::info!(%player, "an operator logged a player out");
    Ok(pb::LogOutPlayerResponse {})
}

pub(super) async fn reset_password(
    service: &Node,
    request: pb::ResetPasswordRequest,
) -> Result<pb::ResetPasswordResponse, Refusal> {
    let reset = service.passwords.reset(request.name, request.new_password).await?;
    let player = recover(service, &request.player_id, reset).await?;
    tracing::info!(%player, "an operator reset a password");
    Ok(pb::ResetPasswordResponse {})
}

pub(super) async fn unlink(
    service: &Node,
    request: pb::UnlinkIdentityRequest,
) -> Result<pb::UnlinkIdentityResponse, Refusal> {
    let identity = parse("identity_id", &request.identity_id)?;
    let player = recover(service, &request.player_id, Recovery::Unlink(identity)).await?;
    tracing::info!(%player, %identity, "an operator unlinked an identity");
    Ok(pb::UnlinkIdentityResponse {})
}

async fn recover(service: &Node, player_id: &str, recovery: Recovery) -> Result<PlayerId, Refusal> {
    let player = id(player_id)?;
    service.gateway.ask(move |gateway, _, reply| gateway.recover(player, recovery, reply)).await?;
    Ok(player)
}

pub(super) async fn delete(
    service: &Node,
    request: pb::DeletePlayerRequest,
) -> Result<pb::DeletePlayerResponse, Refusal> {
    let player = id(&request.player_id)?;
    service.gateway.ask(move |gateway, _, reply| gateway.delete_account(player, reply)).await?;
    tracing::info!(%player, "an operator deleted a player");
    Ok(pb::DeletePlayerResponse {})
}

pub(super) async fn enroll_test_players(
    service: &Node,
    request: pb::EnrollTestPlayersRequest,
) -> Result<pb::EnrollTestPlayersResponse, Refusal> {
    if request.players.len() > BATCH {
        return Err(invalid("players", format!("at most {BATCH}")));
    }
    let config = service.shared.config.lock().await.current().clone();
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
    let unrated = service.shared.transact(enroll).await?;
    let unrated_player_ids = unrated.iter().map(ToString::to_string).collect();
    Ok(pb::EnrollTestPlayersResponse { unrated_player_ids })
}

pub(super) async fn purge_test_players(
    service: &Node,
    _: pb::PurgeTestPlayersRequest,
) -> Result<pb::PurgeTestPlayersResponse, Refusal> {
    let purge = |store: &mut dyn Store| {
        let players = store.test_players(BATCH)?;
        Ok(players.len() - store.delete_accounts(&players)?.len())
    };
    Ok(pb::PurgeTestPlayersResponse { deleted: service.shared.transact(purge).await? as u32 })
}
