//! What the store keeps of a room.

use muster_game::Team;
use muster_matching::Attributes;
use muster_model::PropertyMap;
use muster_types::{MatchId, ModeName, PlayerId, RoomId, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoomRecord {
    pub id: RoomId,
    pub code: String,
    pub mode: ModeName,
    pub is_listed: bool,
    pub map: Option<String>,
    pub properties: PropertyMap,
    /// All the players who have joined share these values.
    pub attributes: Attributes,
    /// These are in order of joining. The first is the host.
    pub members: Vec<RoomMember>,
    pub teams: Vec<RoomTeam>,
    /// The host has removed these players. The oldest is first.
    pub barred: Vec<PlayerId>,
    /// The room has waited since then for matchmaking to fill its empty places.
    pub filling_since: Option<Timestamp>,
    pub playing: Option<MatchId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoomMember {
    pub player: PlayerId,
    /// A spectator has none.
    pub team: Option<Team>,
    pub is_ready: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoomTeam {
    pub places: u32,
    pub bots: u32,
}

impl RoomRecord {
    pub fn member(&self, player: PlayerId) -> Option<&RoomMember> {
        self.members.iter().find(|member| member.player == player)
    }

    pub fn is_host(&self, player: PlayerId) -> bool {
        self.members.first().is_some_and(|host| host.player == player)
    }

    /// Yields the members who are in a team.
    pub fn players(&self) -> impl Iterator<Item = (PlayerId, Team)> {
        self.members.iter().filter_map(|member| Some((member.player, member.team?)))
    }

    pub fn spectators(&self) -> impl Iterator<Item = PlayerId> {
        self.members.iter().filter(|member| member.team.is_none()).map(|member| member.player)
    }

    pub fn players_in(&self, team: Team) -> u32 {
        self.players().filter(|&(_, own)| own == team).count() as u32
    }

    /// Counts a team's places that no player has. A bot gives way to a player.
    pub fn free_places(&self, team: Team) -> u32 {
        self.teams
            .get(team.index())
            .map_or(0, |own| own.places.saturating_sub(self.players_in(team)))
    }

    /// Counts a team's bots, as far as its players leave them room.
    pub fn bots_in(&self, team: Team) -> u32 {
        self.teams.get(team.index()).map_or(0, |own| own.bots.min(self.free_places(team)))
    }

    pub fn team_numbers(&self) -> impl DoubleEndedIterator<Item = Team> + use<> {
        (0..self.teams.len() as u16).map(Team)
    }
}
