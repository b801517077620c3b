//! The calls for playing with friends. What they change comes back as [`Event`](crate::Event)s.

use muster_messages::v1;

use crate::game::Team;
use crate::{Error, Session};

impl Session {
    /// Opens a room with this player as its host. Others join by its `code`.
    pub async fn open_room(&self, request: v1::OpenRoomRequest) -> Result<v1::RoomState, Error> {
        Ok(self.call(request).await?.room.unwrap_or_default())
    }

    pub async fn join_room(&self, request: v1::JoinRoomRequest) -> Result<v1::RoomState, Error> {
        Ok(self.call(request).await?.room.unwrap_or_default())
    }

    /// Gives a page of the public rooms, newest first.
    pub async fn list_rooms(
        &self,
        request: v1::ListRoomsRequest,
    ) -> Result<v1::ListRoomsResponse, Error> {
        self.call(request).await
    }

    pub async fn leave_room(&self) -> Result<(), Error> {
        self.call(v1::LeaveRoomRequest {}).await.map(drop)
    }

    /// Takes a place in a team or, with `None`, among the spectators.
    pub async fn pick_team(&self, team: Option<Team>) -> Result<(), Error> {
        self.move_member("", team).await
    }

    /// Works like [`pick_team`](Self::pick_team), for a host who moves another member.
    pub async fn move_member(&self, player_id: &str, team: Option<Team>) -> Result<(), Error> {
        let team = team.map(|team| team.0.into());
        self.call(v1::PickTeamRequest { team, player_id: player_id.into() }).await.map(drop)
    }

    pub async fn set_ready(&self, ready: bool) -> Result<(), Error> {
        self.call(v1::SetReadyRequest { ready }).await.map(drop)
    }

    /// Changes the room's map, properties, bots or listing. Only its host may.
    pub async fn update_room(&self, request: v1::UpdateRoomRequest) -> Result<(), Error> {
        self.call(request).await.map(drop)
    }

    pub async fn remove_from_room(&self, player_id: &str) -> Result<(), Error> {
        self.call(v1::RemoveFromRoomRequest { player_id: player_id.into() }).await.map(drop)
    }

    /// Starts the room's match at once or, with `fill`, when searching players can take its empty places.
    pub async fn start_room(&self, fill: bool) -> Result<(), Error> {
        self.call(v1::StartRoomRequest { fill }).await.map(drop)
    }

    /// Once all its players have agreed, the match is played again, unrated.
    pub async fn answer_rematch(&self, match_id: &str, accept: bool) -> Result<(), Error> {
        self.call(v1::AnswerRematchRequest { match_id: match_id.into(), accept }).await.map(drop)
    }

    /// Joins a party with those teammates of the last match who ask for that too. Returns its id.
    pub async fn stay_together(&self, match_id: &str) -> Result<String, Error> {
        Ok(self.call(v1::StayTogetherRequest { match_id: match_id.into() }).await?.party_id)
    }

    /// Returns a code by which a friend can join this player's match or, with `spectate`, watch it.
    pub async fn share_match(&self, spectate: bool) -> Result<String, Error> {
        Ok(self.call(v1::ShareMatchRequest { spectate }).await?.code)
    }

    /// An [`Event::MatchFound`](crate::Event::MatchFound) or an [`Event::Watching`](crate::Event::Watching) follows.
    pub async fn join_match(&self, code: &str) -> Result<(), Error> {
        self.call(v1::JoinMatchRequest { code: code.into() }).await.map(drop)
    }

    pub async fn stop_watching(&self) -> Result<(), Error> {
        self.call(v1::StopWatchingRequest {}).await.map(drop)
    }
}
