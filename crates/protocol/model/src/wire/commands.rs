//! What players ask of the matchmaker, through their game server.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_matching::Attributes;
use muster_messages::cluster::v1 as pb;
use muster_messages::cluster::v1::command_request::Command as Request;
use muster_messages::cluster::v1::command_response::Outcome;
use muster_messages::v1;
use muster_types::{Attribute, PartyId, TicketId};
use prost::Message;

use super::{Wire, convert, millis, parse, parse_all, present, required, rooms, round_trips};
use crate::calls::PlayerCommand;
use crate::lobby::check_texts;
use crate::{Command, CommandOutcome, PlayerOptions, Refusal, RoomCommand, Search};

/// A lobby call as its player sent it. A game server checks it, and passes it on as it is.
#[derive(Debug, Clone, PartialEq)]
pub struct LobbyRequest(pub Request);

impl LobbyRequest {
    /// Each command has its one conversion here.
    pub fn read(&self) -> Result<Command, Refusal> {
        Ok(match &self.0 {
            Request::SetOptions(options) => Command::SetOptions(player_options(options.clone())?),
            Request::Find(find) => Command::Find(search(find.clone())?),
            Request::Cancel(_) => Command::Cancel,
            Request::AnswerReadyCheck(answer) => Command::AnswerReadyCheck {
                id: parse("match_id", &answer.match_id)?,
                accept: answer.accept,
            },
            Request::CreateParty(_) => Command::CreateParty,
            Request::Invite(invite) => Command::Invite(parse("player_id", &invite.player_id)?),
            Request::AnswerInvitation(answer) => Command::AnswerInvitation {
                party: parse("party_id", &answer.party_id)?,
                accept: answer.accept,
            },
            Request::ShareCode(_) => Command::ShareCode,
            Request::JoinParty(join) => Command::JoinParty(code(&join.code)?),
            Request::LeaveParty(_) => Command::LeaveParty,
            Request::RemoveMember(remove) => {
                Command::RemoveMember(parse("player_id", &remove.player_id)?)
            }
            Request::OpenRoom(open) => Command::Room(rooms::open(open.clone())?),
            Request::JoinRoom(join) => Command::Room(rooms::join(join.clone())?),
            Request::ListRooms(list) => Command::Room(rooms::list(list.clone())?),
            Request::LeaveRoom(_) => Command::Room(RoomCommand::Leave),
            Request::PickTeam(pick) => Command::Room(rooms::pick_team(pick.clone())?),
            Request::SetReady(set) => Command::Room(RoomCommand::SetReady(set.ready)),
            Request::UpdateRoom(update) => Command::Room(rooms::update(update.clone())?),
            Request::RemoveFromRoom(remove) => {
                Command::Room(RoomCommand::Remove(parse("player_id", &remove.player_id)?))
            }
            Request::StartRoom(start) => Command::Room(RoomCommand::Start { fills: start.fill }),
            Request::AnswerRematch(answer) => Command::AnswerRematch {
                id: parse("match_id", &answer.match_id)?,
                accept: answer.accept,
            },
            Request::StayTogether(stay) => {
                Command::StayTogether(parse("match_id", &stay.match_id)?)
            }
            Request::ShareMatch(share) => Command::ShareMatch { is_for_spectators: share.spectate },
            Request::JoinMatch(join) => Command::JoinMatch(code(&join.code)?),
            Request::StopWatching(_) => Command::StopWatching,
        })
    }
}

/// People type codes, so neither case nor the spaces around one matter.
pub(super) fn code(text: &String) -> Result<String, Refusal> {
    check_texts("code", std::iter::once(text), 1).map(|()| text.trim().to_ascii_uppercase())
}

pub(super) fn search_attributes(
    given: BTreeMap<String, v1::AttributeValues>,
) -> Result<Attributes, Refusal> {
    let attributes = given.into_iter().map(|(name, own)| (name, own.values.into_iter().collect()));
    let search = Search { attributes: attributes.collect(), ..Search::default() };
    search.check_bounds().map(|()| search.attributes)
}

fn player_options(request: v1::SetPlayerOptionsRequest) -> Result<PlayerOptions, Refusal> {
    let options = PlayerOptions {
        roles: request.roles.into_iter().collect(),
        round_trips: round_trips(&request.round_trips_ms)?,
        blocked: parse_all("blocked_player_ids", &request.blocked_player_ids)?,
        properties: convert("properties", request.properties)?,
        attributes: attributes(request.attributes)?,
    };
    options.check_bounds().map(|()| options)
}

pub fn attributes(
    given: BTreeMap<String, v1::PlayerAttribute>,
) -> Result<BTreeMap<String, Attribute>, Refusal> {
    use v1::player_attribute::Value;
    let read = |(name, attribute): (String, v1::PlayerAttribute)| {
        let value = match attribute.value {
            Some(Value::Number(number)) => Attribute::Number(number),
            Some(Value::Text(text)) => Attribute::Text(text),
            Some(Value::List(list)) => Attribute::List(list.values.into_iter().collect()),
            Some(Value::Map(map)) => Attribute::Map(map.numbers),
            None => return Err(Refusal::Invalid("attributes: each needs a value".into())),
        };
        Ok((name, value))
    };
    given.into_iter().map(read).collect()
}

pub fn search(request: v1::FindMatchRequest) -> Result<Search, Refusal> {
    let search = Search {
        modes: parse_all("modes", &request.modes)?,
        maps: request.maps.into_iter().collect(),
        attributes: search_attributes(request.attributes)?,
        properties: convert("properties", request.properties)?,
        max_window: request.max_window,
        no_widening: request.no_widening,
    };
    search.check_bounds().map(|()| search)
}

/// Encodes the response to the call that a command came from.
pub fn lobby_response(outcome: CommandOutcome) -> Vec<u8> {
    match outcome {
        CommandOutcome::Done => Vec::new(),
        CommandOutcome::Response(response) => response.into(),
        CommandOutcome::Ticket(id) => {
            v1::FindMatchResponse { ticket_id: id.to_string() }.encode_to_vec()
        }
        // A `JoinPartyResponse` and a `StayTogetherResponse` have the same one field.
        CommandOutcome::Party(id) => {
            v1::CreatePartyResponse { party_id: id.to_string() }.encode_to_vec()
        }
        CommandOutcome::Code { code, expires_in } => {
            v1::ShareCodeResponse { code, expires_in_ms: millis(expires_in) }.encode_to_vec()
        }
    }
}

impl Wire for PlayerCommand {
    type Message = pb::CommandRequest;

    fn to_wire(&self) -> pb::CommandRequest {
        let (origin, session) = (Some(self.origin.to_wire()), Some(self.session.to_wire()));
        pb::CommandRequest {
            origin,
            session,
            demand_thousandths: self.demand.to_wire(),
            arrival: self.arrival.to_wire(),
            command: Some(self.request.0.clone()),
        }
    }

    fn from_wire(request: pb::CommandRequest) -> Result<Self, Refusal> {
        Ok(Self {
            origin: required("origin", request.origin)?,
            session: required("session", request.session)?,
            demand: Wire::from_wire(request.demand_thousandths)?,
            arrival: Wire::from_wire(request.arrival)?,
            request: LobbyRequest(present("command", request.command)?),
        })
    }
}

impl Wire for CommandOutcome {
    type Message = pb::CommandResponse;

    fn to_wire(&self) -> pb::CommandResponse {
        let outcome = match self {
            Self::Done => None,
            Self::Response(response) => Some(Outcome::Response(response.clone())),
            Self::Ticket(id) => Some(Outcome::Ticket(id.0)),
            Self::Party(id) => Some(Outcome::Party(id.0)),
            Self::Code { code, expires_in } => {
                let (code, expires_in_ms) = (code.clone(), millis(*expires_in));
                Some(Outcome::Code(v1::ShareCodeResponse { code, expires_in_ms }))
            }
        };
        pb::CommandResponse { outcome }
    }

    fn from_wire(response: pb::CommandResponse) -> Result<Self, Refusal> {
        Ok(match response.outcome {
            None => Self::Done,
            Some(Outcome::Response(response)) => Self::Response(response),
            Some(Outcome::Ticket(id)) => Self::Ticket(TicketId(id)),
            Some(Outcome::Party(id)) => Self::Party(PartyId(id)),
            Some(Outcome::Code(v1::ShareCodeResponse { code, expires_in_ms })) => {
                Self::Code { code, expires_in: Duration::from_millis(expires_in_ms) }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_of_a_party_answers_a_join_too() {
        let response = lobby_response(CommandOutcome::Party(PartyId(7)));
        let joined = v1::JoinPartyResponse::decode(&response[..]).unwrap();
        assert_eq!(joined.party_id, PartyId(7).to_string());
    }
}
