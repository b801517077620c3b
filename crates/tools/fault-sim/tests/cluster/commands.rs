//! The lobby calls that the tests make, stated with checked values.

use muster_messages::cluster::v1::command_request::Command as Request;
use muster_messages::v1;
use muster_model::wire::{LobbyRequest, millis};
use muster_model::{PlayerOptions, Search};
use muster_types::{MatchId, PartyId, PlayerId};

#[derive(Debug, Clone)]
pub(crate) enum Command {
    SetOptions(PlayerOptions),
    Find(Search),
    Cancel,
    AnswerReadyCheck { id: MatchId, accept: bool },
    CreateParty,
    Invite(PlayerId),
    AnswerInvitation { party: PartyId, accept: bool },
    ShareCode,
    JoinParty(String),
    LeaveParty,
    RemoveMember(PlayerId),
}

impl From<Command> for LobbyRequest {
    fn from(command: Command) -> Self {
        Self(match command {
            Command::SetOptions(options) => Request::SetOptions(options_request(&options)),
            Command::Find(search) => Request::Find(find_request(&search)),
            Command::Cancel => Request::Cancel(v1::CancelSearchRequest {}),
            Command::AnswerReadyCheck { id, accept } => {
                Request::AnswerReadyCheck(v1::AnswerReadyCheckRequest {
                    match_id: id.to_string(),
                    accept,
                })
            }
            Command::CreateParty => Request::CreateParty(v1::CreatePartyRequest {}),
            Command::Invite(player) => {
                Request::Invite(v1::InviteRequest { player_id: player.to_string() })
            }
            Command::AnswerInvitation { party, accept } => {
                Request::AnswerInvitation(v1::AnswerInvitationRequest {
                    party_id: party.to_string(),
                    accept,
                })
            }
            Command::ShareCode => Request::ShareCode(v1::ShareCodeRequest {}),
            Command::JoinParty(code) => Request::JoinParty(v1::JoinPartyRequest { code }),
            Command::LeaveParty => Request::LeaveParty(v1::LeavePartyRequest {}),
            Command::RemoveMember(player) => {
                Request::RemoveMember(v1::RemoveMemberRequest { player_id: player.to_string() })
            }
        })
    }
}

fn options_request(options: &PlayerOptions) -> v1::SetPlayerOptionsRequest {
    let round_trips = options.round_trips.iter();
    v1::SetPlayerOptionsRequest {
        roles: texts(&options.roles),
        round_trips_ms: round_trips
            .map(|(to, time)| (to.to_string(), millis(*time) as u32))
            .collect(),
        blocked_player_ids: texts(&options.blocked),
        properties: options.properties.clone().into(),
        ..Default::default()
    }
}

fn find_request(search: &Search) -> v1::FindMatchRequest {
    let attributes = search.attributes.iter();
    v1::FindMatchRequest {
        modes: texts(&search.modes),
        maps: texts(&search.maps),
        attributes: attributes
            .map(|(name, values)| (name.clone(), v1::AttributeValues { values: texts(values) }))
            .collect(),
        properties: search.properties.clone().into(),
        max_window: search.max_window,
        no_widening: search.no_widening,
    }
}

fn texts<'a>(values: impl IntoIterator<Item = &'a (impl ToString + 'a)>) -> Vec<String> {
    values.into_iter().map(ToString::to_string).collect()
}
