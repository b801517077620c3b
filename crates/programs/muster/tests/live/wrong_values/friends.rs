//! Valid requests for rooms, rematches, spectators and logs.

use std::time::Duration;

use muster_messages::backend::v1 as pb;
use muster_messages::v1;
use prost::bytes::Bytes;

use super::scene::Scene;
use super::valid::{by_first, by_studio, properties};
use super::world::{World, table};
use crate::raw::{Player, encoded};

impl World {
    pub(super) async fn in_room(&self, method: &str) -> Option<Scene> {
        let (host, guest, attributes) = (self.player().await, self.player().await, table("common"));
        let (mode, map) = (String::from("picky"), String::from("valley"));
        let open =
            v1::OpenRoomRequest { mode, listed: true, map, properties: properties(), attributes };
        if method == "OpenRoom" {
            return Some(by_first([host, guest], encoded(open)));
        }
        let opened: v1::OpenRoomResponse =
            host.server.call("RoomService/OpenRoom", open.clone()).await;
        let join = v1::JoinRoomRequest {
            code: opened.room?.code,
            spectate: false,
            attributes: open.attributes,
        };
        if method == "JoinRoom" {
            return Some(by_first([guest, host], encoded(join)));
        }
        guest.server.tell("RoomService/JoinRoom", join).await;
        guest.server.tell("RoomService/SetReady", v1::SetReadyRequest { ready: true }).await;
        let (player_id, properties) = (guest.id.clone(), open.properties);
        let request = match method {
            "ListRooms" => {
                encoded(v1::ListRoomsRequest { mode: open.mode, properties, ..Default::default() })
            }
            "LeaveRoom" | "StartRoom" => Bytes::new(),
            "PickTeam" => encoded(v1::PickTeamRequest { team: Some(1), player_id }),
            "SetReady" => encoded(v1::SetReadyRequest { ready: true }),
            "UpdateRoom" => encoded(v1::UpdateRoomRequest {
                listed: Some(false),
                map: Some(open.map),
                properties,
                bots_per_team: vec![0, 0],
            }),
            "RemoveFromRoom" => encoded(v1::RemoveFromRoomRequest { player_id }),
            _ => return None,
        };
        Some(by_first([host, guest], request))
    }

    pub(super) async fn with_friends(&self, method: &str) -> Option<Scene> {
        if matches!(method, "AnswerRematch" | "StayTogether") {
            let (match_id, players) = self.finished_duel("brief").await;
            return Some(match method {
                "AnswerRematch" => {
                    by_first(players, encoded(v1::AnswerRematchRequest { match_id, accept: true }))
                }
                _ => by_first(players, encoded(v1::StayTogetherRequest { match_id })),
            });
        }
        let ((match_id, [one, other]), share) =
            (self.duel("duel").await, v1::ShareMatchRequest { spectate: true });
        if method == "ShareMatch" {
            return Some(by_first([one, other], encoded(share)));
        }
        let v1::ShareMatchResponse { code } =
            one.server.call("FriendsService/ShareMatch", share).await;
        let (spectator, join) = (self.player().await, v1::JoinMatchRequest { code });
        if method == "JoinMatch" {
            return Some(by_first([spectator, one, other], encoded(join)));
        }
        spectator.server.tell("FriendsService/JoinMatch", join).await;
        spectator.await_state(|state| state.watching?.r#match).await;
        let request = match method {
            "StopWatching" => Bytes::new(),
            "Watch" => encoded(v1::WatchRequest { match_id, after_slot: Some(1) }),
            _ => return None,
        };
        Some(by_first([spectator, one, other], request))
    }

    pub(super) async fn after_logged_match(&self) -> Option<Scene> {
        let (match_id, players) = self.finished_duel("brief").await;
        let scene =
            by_studio(&self.backend, encoded(pb::GetMatchLogRequest { match_id, from_slot: 1 }));
        Some(Scene { players: players.into(), ..scene })
    }

    async fn finished_duel(&self, mode: &str) -> (String, [Player; 2]) {
        let players = self.rivals(mode).await;
        loop {
            let page: v1::ListMatchesResponse =
                players[0].gateway.call("ProfileService/ListMatches", ()).await;
            match page.results.into_iter().next() {
                Some(result) => return (result.match_id, players),
                None => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    }
}
