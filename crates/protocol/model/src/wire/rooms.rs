//! What players ask of a room.

use muster_game::Team;
use muster_messages::v1;

use super::commands::{code, search_attributes};
use super::{convert, parse, unless_empty};
use crate::{Refusal, RoomCommand, RoomQuery, RoomSettings};

const DEFAULT_PAGE: usize = 20;
const MAX_PAGE: usize = 50;

pub(super) fn open(request: v1::OpenRoomRequest) -> Result<RoomCommand, Refusal> {
    let settings = RoomSettings {
        is_listed: Some(request.listed),
        map: unless_empty(request.map),
        properties: convert("properties", request.properties)?,
        bots: None,
    };
    let attributes = search_attributes(request.attributes)?;
    Ok(RoomCommand::Open { mode: parse("mode", &request.mode)?, attributes, settings })
}

pub(super) fn join(request: v1::JoinRoomRequest) -> Result<RoomCommand, Refusal> {
    let attributes = search_attributes(request.attributes)?;
    Ok(RoomCommand::Join { code: code(&request.code)?, is_spectator: request.spectate, attributes })
}

pub(super) fn list(request: v1::ListRoomsRequest) -> Result<RoomCommand, Refusal> {
    let size = request.page_size as usize;
    Ok(RoomCommand::List(RoomQuery {
        mode: unless_empty(request.mode).map(|mode| parse("mode", &mode)).transpose()?,
        properties: convert("properties", request.properties)?,
        size: if size == 0 { DEFAULT_PAGE } else { size.min(MAX_PAGE) },
        before: unless_empty(request.page_token).map(|id| parse("page_token", &id)).transpose()?,
    }))
}

pub(super) fn pick_team(request: v1::PickTeamRequest) -> Result<RoomCommand, Refusal> {
    Ok(RoomCommand::PickTeam {
        player: unless_empty(request.player_id).map(|id| parse("player_id", &id)).transpose()?,
        team: request.team.map(|team| convert("team", team).map(Team)).transpose()?,
    })
}

pub(super) fn update(request: v1::UpdateRoomRequest) -> Result<RoomCommand, Refusal> {
    Ok(RoomCommand::Update(RoomSettings {
        is_listed: request.listed,
        map: request.map,
        properties: convert("properties", request.properties)?,
        bots: Some(request.bots_per_team).filter(|bots| !bots.is_empty()),
    }))
}
