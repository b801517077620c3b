//! What players ask of a room.

use muster_game::Team;
use muster_matching::Attributes;
use muster_types::{ModeName, PlayerId, RoomId};

use crate::PropertyMap;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RoomCommand {
    Open {
        mode: ModeName,
        attributes: Attributes,
        settings: RoomSettings,
    },
    Join {
        code: String,
        is_spectator: bool,
        attributes: Attributes,
    },
    List(RoomQuery),
    Leave,
    /// Without a player it moves the caller, and without a team to the spectators.
    PickTeam {
        player: Option<PlayerId>,
        team: Option<Team>,
    },
    SetReady(bool),
    Update(RoomSettings),
    Remove(PlayerId),
    Start {
        fills: bool,
    },
}

/// Changes to a room. What is not given stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RoomSettings {
    pub is_listed: Option<bool>,
    pub map: Option<String>,
    pub properties: PropertyMap,
    pub bots: Option<Vec<u32>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RoomQuery {
    pub mode: Option<ModeName>,
    pub properties: PropertyMap,
    pub size: usize,
    /// The page has only older rooms than this.
    pub before: Option<RoomId>,
}
