//! Gives test accounts their ratings through the admin API, since no client can set its own.

use muster_grpc::Client;
use muster_messages::admin::v1::{EnrollTestPlayersRequest, TestPlayer};
use muster_types::Rating;

use crate::listeners::call;

pub(crate) struct Registrar(pub(crate) Client);

impl Registrar {
    pub(super) async fn enroll(&self, player_id: &str, rating: Rating) -> Result<(), String> {
        let player = TestPlayer { player_id: player_id.into(), rating: Some(rating.points()) };
        match call(&self.0, EnrollTestPlayersRequest { players: vec![player] }).await {
            Ok(answer) if answer.unrated_player_ids.is_empty() => Ok(()),
            Ok(_) => Err("the rating was not set".into()),
            Err(error) => Err(error.to_string()),
        }
    }
}
