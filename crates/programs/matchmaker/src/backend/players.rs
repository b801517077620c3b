use muster_gateway_core::{Recovery, display_name};
use muster_matchmaker_core::backend::{AccountChange, PlayerRef, PlayerView};
use muster_messages::backend::v1 as pb;
use muster_model::Refusal;
use muster_model::wire::invalid;
use muster_records::leaderboard::{Page, Query, few_enough};
use muster_records::{Identity, Store, StoreResult};
use muster_types::PlayerId;

use super::{Backend, requests};

impl Backend {
    pub(super) async fn get_player(
        &self,
        request: pb::GetPlayerRequest,
    ) -> Result<pb::GetPlayerResponse, Refusal> {
        let player = requests::player("player", request.player)?;
        let profile = self.matchmaker.ask(|machine, now, reply| machine.player(now, player, reply));
        let PlayerView { id, studio_id, display_name, ratings } = profile.await?;
        Ok(pb::GetPlayerResponse {
            player_id: id.to_string(),
            ratings,
            studio_id: studio_id.unwrap_or_default(),
            display_name: display_name.unwrap_or_default(),
        })
    }

    pub(super) async fn set_display_name(
        &self,
        request: pb::SetDisplayNameRequest,
    ) -> Result<pb::SetDisplayNameResponse, Refusal> {
        let (player, name) =
            (requests::player("player", request.player)?, display_name(&request.name)?);
        self.matchmaker
            .ask(|machine, now, reply| machine.fix_display_name(now, player, name, reply))
            .await?;
        Ok(pb::SetDisplayNameResponse {})
    }

    pub(super) async fn get_leaderboard(
        &self,
        request: pb::GetLeaderboardRequest,
    ) -> Result<pb::GetLeaderboardResponse, Refusal> {
        let query =
            Query::new(&request.pool, request.season, request.page_size, &request.page_token)?;
        let around =
            request.around.map(|player| requests::player("around", Some(player))).transpose()?;
        let among = requests::players("among", few_enough("among", request.among)?)?;
        let ladder = self.matchmaker.wait(|machine, _| machine.ladder().clone()).await?;
        // All of this is read beside the leader, so that no result waits for it.
        let read = move |store: &mut dyn Store| {
            let mut query = query.clone();
            query.around = ids_of(store, around.as_slice())?.pop();
            query.among = (!among.is_empty()).then(|| ids_of(store, &among)).transpose()?;
            query.read(store, &ladder)
        };
        let Page { leaderboard, studio_ids } = self.reader.transact(read).await??;
        Ok(pb::GetLeaderboardResponse { leaderboard: Some(leaderboard), studio_ids })
    }

    pub(super) async fn import_ratings(
        &self,
        request: pb::ImportRatingsRequest,
    ) -> Result<pb::ImportRatingsResponse, Refusal> {
        let read = |(index, rating)| {
            requests::import(rating, request.keep_played)
                .map_err(|cause| invalid(&format!("ratings[{index}]"), cause))
        };
        let ratings = requests::batch("ratings", request.ratings)?;
        let imports = ratings.into_iter().enumerate().map(read).collect::<Result<_, _>>()?;
        let kept = self
            .matchmaker
            .ask(|machine, now, reply| machine.import_ratings(now, imports, reply))
            .await?;
        Ok(pb::ImportRatingsResponse { kept: kept as u32 })
    }

    pub(super) async fn log_out_player(
        &self,
        request: pb::LogOutPlayerRequest,
    ) -> Result<pb::LogOutPlayerResponse, Refusal> {
        let player = requests::player("player", request.player)?;
        self.matchmaker
            .ask(|matchmaker, now, reply| {
                matchmaker.recover_account(now, player, change(Recovery::LogOut), reply)
            })
            .await?;
        Ok(pb::LogOutPlayerResponse {})
    }

    pub(super) async fn reset_password(
        &self,
        request: pb::ResetPasswordRequest,
    ) -> Result<pb::ResetPasswordResponse, Refusal> {
        let pb::ResetPasswordRequest { player, name, new_password } = request;
        let player = requests::player("player", player)?;
        let reset = self.passwords.reset(name, new_password).await?;
        self.matchmaker
            .ask(|matchmaker, now, reply| {
                matchmaker.recover_account(now, player, change(reset), reply)
            })
            .await?;
        Ok(pb::ResetPasswordResponse {})
    }

    pub(super) async fn delete_player(
        &self,
        request: pb::DeletePlayerRequest,
    ) -> Result<pb::DeletePlayerResponse, Refusal> {
        let player = requests::player("player", request.player)?;
        self.matchmaker
            .ask(|machine, now, reply| machine.delete_account(now, player, reply))
            .await?;
        Ok(pb::DeletePlayerResponse {})
    }
}

fn change(recovery: Recovery) -> impl AccountChange {
    move |store: &mut dyn Store, player| recovery.apply(store, player)
}

/// Leaves out the studio ids that no player has.
fn ids_of(store: &mut dyn Store, players: &[PlayerRef]) -> StoreResult<Vec<PlayerId>> {
    let (mut ids, mut identities) = (Vec::new(), Vec::new());
    for player in players {
        match player {
            PlayerRef::Id(id) => ids.push(*id),
            PlayerRef::Studio(subject) => identities.push(Identity::studio(subject)),
        }
    }
    ids.extend(store.accounts(&identities)?.into_iter().flatten().map(|own| own.account.player));
    Ok(ids)
}
