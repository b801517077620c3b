//! What a session's stream tells its player.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_admission::QueuePosition;
use muster_messages::cluster::v1::HostedMatch;
use muster_messages::v1;
use muster_messages::v1::open_session_response::Item;
use muster_messages::v1::search_ended::Cause;
use muster_messages::v1::search_state::Stage;
use muster_messages::v1::session_event::Kind;
use muster_types::ServerName;

use super::{
    Wire, client_pass, from_all, millis, or_empty, parse, parse_all, present, public_match, texts,
    to_all, unless_empty,
};
use crate::{
    Assignment, Invitation, MatchSpec, PartyView, Refusal, SearchEnd, SearchView, SessionEvent,
    SessionItem, SessionState,
};

pub fn round_trips<C: FromIterator<(ServerName, Duration)>>(
    measured: &BTreeMap<String, u32>,
) -> Result<C, Refusal> {
    let entry = |(server, &time): (&String, &u32)| {
        Ok((parse("round_trips_ms", server)?, Duration::from_millis(time.into())))
    };
    measured.iter().map(entry).collect()
}

pub fn session_item(item: SessionItem) -> v1::OpenSessionResponse {
    let item = match &item {
        SessionItem::State(current) => Item::State(state(current)),
        SessionItem::Event(number, happened) => {
            Item::Event(v1::SessionEvent { number: *number, kind: Some(event(happened)) })
        }
    };
    v1::OpenSessionResponse { item: Some(item) }
}

fn state(state: &SessionState) -> v1::SessionState {
    v1::SessionState {
        heartbeat_interval_ms: millis(state.heartbeats.interval),
        resume_window_ms: millis(state.heartbeats.timeout),
        demand_thousandths: state.demand.to_wire(),
        queue: state.queue.map(position),
        rejoining: state.rejoining,
        party: Some(state.view.party.to_wire()),
        search: Some(state.view.search.to_wire()),
        r#match: state.playing.as_deref().map(public_match),
        events_missed: state.events_missed,
        last_event: state.last_event,
        room: state.view.room.as_deref().cloned(),
        rematch: state.view.rematch.as_deref().cloned(),
        watching: state.view.watching.as_deref().cloned(),
        region: or_empty(state.region.as_ref()),
        nearest_region: or_empty(state.nearest_region.as_ref()),
    }
}

fn event(event: &SessionEvent) -> Kind {
    match event {
        SessionEvent::Queue(queued) => Kind::Queue(position(*queued)),
        SessionEvent::Admitted => Kind::Admitted(v1::Admitted {}),
        SessionEvent::Move(pass) => Kind::Move(v1::Move { session_pass: Some(client_pass(pass)) }),
        SessionEvent::Party(party) => Kind::Party(party.to_wire()),
        SessionEvent::Search(search) => Kind::Search(search.to_wire()),
        SessionEvent::MatchFound(spec) => Kind::MatchFound(public_match(spec)),
        SessionEvent::MatchChanged(spec) => Kind::MatchChanged(public_match(spec)),
        SessionEvent::MatchEnded(result) => Kind::MatchEnded(result.to_wire()),
        SessionEvent::Room(room) => Kind::Room(*room.clone()),
        SessionEvent::Rematch(rematch) => Kind::Rematch(*rematch.clone()),
        SessionEvent::Watching(watching) => Kind::Watching(*watching.clone()),
        SessionEvent::IdleWarning(remaining) => {
            Kind::IdleWarning(v1::IdleWarning { remaining_ms: millis(*remaining) })
        }
    }
}

fn position(QueuePosition { position, estimated_wait }: QueuePosition) -> v1::QueuePosition {
    v1::QueuePosition { position: position as u32, estimated_wait_ms: estimated_wait.map(millis) }
}

impl Wire for Invitation {
    type Message = v1::Invitation;

    fn to_wire(&self) -> v1::Invitation {
        v1::Invitation { party_id: self.party.to_string(), from_player_id: self.from.to_string() }
    }

    fn from_wire(invitation: v1::Invitation) -> Result<Self, Refusal> {
        Ok(Self {
            party: parse("party_id", &invitation.party_id)?,
            from: parse("from_player_id", &invitation.from_player_id)?,
        })
    }
}

impl Wire for PartyView {
    type Message = v1::PartyState;

    fn to_wire(&self) -> v1::PartyState {
        v1::PartyState {
            party_id: self.id.map(|id| id.to_string()).unwrap_or_default(),
            members: texts(&self.members),
            invitations: to_all(&self.invitations),
            display_names: self
                .display_names
                .iter()
                .map(|(id, name)| (id.to_string(), name.clone()))
                .collect(),
        }
    }

    fn from_wire(state: v1::PartyState) -> Result<Self, Refusal> {
        let named = |(id, name): (String, _)| Ok((parse("display_names", &id)?, name));
        Ok(Self {
            display_names: state
                .display_names
                .into_iter()
                .map(named)
                .collect::<Result<_, Refusal>>()?,
            id: unless_empty(state.party_id).map(|id| parse("party_id", &id)).transpose()?,
            members: parse_all("members", &state.members)?,
            invitations: from_all(state.invitations)?,
        })
    }
}

impl Wire for SearchEnd {
    type Message = Cause;

    fn to_wire(&self) -> Cause {
        match self {
            Self::Cancelled => Cause::Cancelled,
            Self::TimedOut => Cause::TimedOut,
            Self::PartyChanged => Cause::PartyChanged,
            Self::Dodged => Cause::Dodged,
            Self::Interrupted => Cause::Interrupted,
            Self::Expired => Cause::Expired,
            Self::MatchEnded => Cause::MatchEnded,
            Self::Ejected => Cause::Ejected,
        }
    }

    fn from_wire(cause: Cause) -> Result<Self, Refusal> {
        Ok(match cause {
            Cause::Cancelled => Self::Cancelled,
            Cause::TimedOut => Self::TimedOut,
            Cause::PartyChanged => Self::PartyChanged,
            Cause::Dodged => Self::Dodged,
            Cause::Expired => Self::Expired,
            Cause::MatchEnded => Self::MatchEnded,
            Cause::Ejected => Self::Ejected,
            Cause::Interrupted | Cause::Unspecified => Self::Interrupted,
        })
    }
}

impl Wire for Assignment {
    type Message = v1::Assignment;

    fn to_wire(&self) -> v1::Assignment {
        v1::Assignment {
            ticket_id: self.ticket.to_string(),
            r#match: Some(public_match(&self.spec)),
            address: self.address.clone().unwrap_or_default(),
            join_token: self.join_token.clone().unwrap_or_default(),
        }
    }

    fn from_wire(message: v1::Assignment) -> Result<Self, Refusal> {
        // A game server only passes it on, so it needs nothing but what the player sees.
        let whereabouts =
            vec![Default::default(); present("match", message.r#match.as_ref())?.seats.len()];
        let hosted =
            HostedMatch { r#match: message.r#match, whereabouts, ..HostedMatch::default() };
        Ok(Self {
            ticket: parse("ticket_id", &message.ticket_id)?,
            spec: MatchSpec::from_wire(hosted)?.into(),
            address: unless_empty(message.address),
            join_token: unless_empty(message.join_token),
        })
    }
}

impl Wire for SearchView {
    type Message = v1::SearchState;

    fn to_wire(&self) -> v1::SearchState {
        let stage = match *self {
            Self::Idle => return v1::SearchState { stage: None },
            Self::Searching { ticket, waited, window, players, estimate, paused } => {
                Stage::Searching(v1::Searching {
                    ticket_id: ticket.to_string(),
                    waited_ms: millis(waited),
                    window,
                    players_searching: players,
                    estimated_wait_ms: estimate.map(millis),
                    paused,
                })
            }
            Self::ReadyCheck { id, ticket, ref mode, ref map, expires_in, accepted } => {
                Stage::ReadyCheck(v1::ReadyCheck {
                    match_id: id.to_string(),
                    ticket_id: ticket.to_string(),
                    mode: mode.to_string(),
                    map: map.clone().unwrap_or_default(),
                    expires_in_ms: millis(expires_in),
                    accepted,
                })
            }
            Self::Allocating(ticket) => {
                Stage::Allocating(v1::Allocating { ticket_id: ticket.to_string() })
            }
            Self::Assigned(ref assignment) => Stage::Assigned(assignment.to_wire().into()),
            Self::Ended(ticket, end) => Stage::Ended(v1::SearchEnded {
                ticket_id: ticket.to_string(),
                cause: end.to_wire().into(),
            }),
        };
        v1::SearchState { stage: Some(stage) }
    }

    fn from_wire(state: v1::SearchState) -> Result<Self, Refusal> {
        Ok(match state.stage {
            None => Self::Idle,
            Some(Stage::Searching(search)) => Self::Searching {
                ticket: parse("ticket_id", &search.ticket_id)?,
                waited: Duration::from_millis(search.waited_ms),
                window: search.window,
                players: search.players_searching,
                estimate: search.estimated_wait_ms.map(Duration::from_millis),
                paused: search.paused,
            },
            Some(Stage::ReadyCheck(check)) => Self::ReadyCheck {
                id: parse("match_id", &check.match_id)?,
                ticket: parse("ticket_id", &check.ticket_id)?,
                mode: parse("mode", &check.mode)?,
                expires_in: Duration::from_millis(check.expires_in_ms),
                accepted: check.accepted,
                map: super::unless_empty(check.map),
            },
            Some(Stage::Allocating(stage)) => {
                Self::Allocating(parse("ticket_id", &stage.ticket_id)?)
            }
            Some(Stage::Assigned(assignment)) => {
                Self::Assigned(Assignment::from_wire(*assignment)?.into())
            }
            Some(Stage::Ended(ended)) => {
                Self::Ended(parse("ticket_id", &ended.ticket_id)?, Wire::from_wire(ended.cause())?)
            }
        })
    }
}
