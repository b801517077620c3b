use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use muster_messages::v1;
use muster_types::{Attribute, MatchId, ModeName, PartyId, PlayerId, ServerName, TicketId};
use serde::{Deserialize, Serialize};

use crate::{Address, Assignment, MatchResult, PropertyMap, Refusal, RoomCommand};

/// What an admitted player asks of the matchmaker.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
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
    Room(RoomCommand),
    AnswerRematch { id: MatchId, accept: bool },
    StayTogether(MatchId),
    ShareMatch { is_for_spectators: bool },
    JoinMatch(String),
    StopWatching,
}

impl PlayerOptions {
    /// Says whether the player was blocked.
    pub fn unblock(&mut self, player: PlayerId) -> bool {
        self.blocked.extract_if(.., |blocked| *blocked == player).count() > 0
    }

    pub fn check_bounds(&self) -> Result<(), Refusal> {
        check_texts("roles", self.roles.iter(), 16)?;
        check_count("round_trips_ms", self.round_trips.len(), 64)?;
        check_count("blocked_player_ids", self.blocked.len(), 64)?;
        check_texts("attributes", self.attributes.keys(), 16)?;
        self.attributes.values().try_for_each(|value| match value {
            _ if !value.has_sane_numbers() => {
                Err(Refusal::Invalid("attributes: each number is within 1e15 of 0".into()))
            }
            Attribute::Number(_) => Ok(()),
            Attribute::Text(text) => check_texts("attributes", [text].into_iter(), 1),
            Attribute::List(list) => check_texts("attributes", list.iter(), 64),
            Attribute::Map(map) => check_texts("attributes", map.keys(), 64),
        })
    }
}

impl Search {
    pub fn check_bounds(&self) -> Result<(), Refusal> {
        check_count("modes", self.modes.len(), 8)?;
        check_texts("maps", self.maps.iter(), 64)?;
        check_texts("attributes", self.attributes.keys(), 16)?;
        self.attributes.values().try_for_each(|texts| check_texts("attributes", texts.iter(), 64))
    }
}

fn check_count(field: &str, count: usize, most: usize) -> Result<(), Refusal> {
    if count <= most { Ok(()) } else { Err(Refusal::Invalid(format!("{field}: at most {most}"))) }
}

pub(crate) fn check_texts<'a>(
    field: &str,
    mut texts: impl ExactSizeIterator<Item = &'a String>,
    most: usize,
) -> Result<(), Refusal> {
    check_count(field, texts.len(), most)?;
    if texts.all(|text| (1..=64).contains(&text.len())) {
        return Ok(());
    }
    Err(Refusal::Invalid(format!("{field}: each is 1 to 64 bytes")))
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CommandOutcome {
    Done,
    Ticket(TicketId),
    Party(PartyId),
    Code {
        code: String,
        expires_in: Duration,
    },
    /// This is the encoded response of the player's call.
    Response(Bytes),
}

impl CommandOutcome {
    pub fn response(response: &impl prost::Message) -> Self {
        Self::Response(response.encode_to_vec().into())
    }
}

/// What one player brings to every ticket that they are in.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlayerOptions {
    pub roles: BTreeSet<String>,
    #[serde(rename = "round_trips_us", with = "super::micros::by_server")]
    pub round_trips: BTreeMap<ServerName, Duration>,
    pub blocked: Vec<PlayerId>,
    pub properties: PropertyMap,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: BTreeMap<String, Attribute>,
}

/// What a party's leader is looking for.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Search {
    pub modes: Vec<ModeName>,
    pub maps: BTreeSet<String>,
    pub attributes: BTreeMap<String, BTreeSet<String>>,
    pub properties: PropertyMap,
    pub max_window: Option<u32>,
    pub no_widening: bool,
}

/// All that the matchmaker has to tell one player. Each view replaces the one before, so views can
/// be repeated or skipped without harm.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct View {
    pub party: PartyView,
    pub search: SearchView,
    /// This comes from a match that ended while the player was between sessions.
    pub result: Option<Arc<MatchResult>>,
    /// The leader takes the client to be disconnected. Its server corrects that if it is wrong.
    pub away: bool,
    /// A game server only passes these on. They are boxed, since most players have none.
    pub room: Option<Box<v1::RoomState>>,
    pub rematch: Option<Box<v1::RematchState>>,
    pub watching: Option<Box<v1::Watching>>,
    /// The watched match has these mirrors.
    pub watched_mirrors: Vec<Address>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PartyView {
    pub id: Option<PartyId>,
    /// The first member leads the party.
    pub members: Vec<PlayerId>,
    pub invitations: Vec<Invitation>,
    pub display_names: BTreeMap<PlayerId, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Invitation {
    pub party: PartyId,
    pub from: PlayerId,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum SearchView {
    #[default]
    Idle,
    Searching {
        ticket: TicketId,
        waited: Duration,
        window: u32,
        players: u32,
        estimate: Option<Duration>,
        /// One of its players is disconnected.
        paused: bool,
    },
    ReadyCheck {
        id: MatchId,
        ticket: TicketId,
        mode: ModeName,
        map: Option<String>,
        expires_in: Duration,
        accepted: bool,
    },
    /// The ticket's match waits for a dedicated server.
    Allocating(TicketId),
    /// The player is in a dedicated match.
    Assigned(Box<Assignment>),
    Ended(TicketId, SearchEnd),
}

/// Why a search ended without a match on Muster's game servers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SearchEnd {
    Cancelled,
    TimedOut,
    PartyChanged,
    Dodged,
    /// The backend that made the ticket stopped asking about it.
    Expired,
    /// It led to a dedicated match, which is over.
    MatchEnded,
    /// An operator kicked or banned one of its players.
    Ejected,
    /// A later release's cause is read as this too.
    #[serde(other)]
    Interrupted,
}
