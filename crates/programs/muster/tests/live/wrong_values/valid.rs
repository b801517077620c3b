//! A valid request for each public call. A new call fails the tests until it has one here.

use std::collections::BTreeMap;

use muster_messages::backend::v1::{self as pb, player_ref};
use muster_messages::v1::play_request::Kind;
use muster_messages::v1::{self, link_request, login_request, search_state};
use prost::bytes::Bytes;

use super::scene::{Call, Listener, Scene, play_message};
use super::world::{World, table};
use crate::raw::{Caller, Player, client_info, device, encoded};

/// An arena command: a step by the two most extreme numbers.
const FAR_STEP: &[u8] = b"\x0a\x0c\x08\xff\xff\xff\xff\x0f\x10\xfe\xff\xff\xff\x0f";

impl World {
    pub(super) async fn stage(&self, call: &Call) -> Scene {
        let (service, method) = call.method.split_once('/').unwrap();
        let scene = match service {
            "AuthService" | "GatewayService" | "ProfileService" => self.at_gateway(call).await,
            "SessionService" | "MatchmakingService" => self.in_session(method).await,
            "PartyService" => self.in_party(method).await,
            "RoomService" => self.in_room(method).await,
            "FriendsService" => self.with_friends(method).await,
            "PlayService" if method == "Watch" => self.with_friends(method).await,
            "MatchService" if method == "GetMatchLog" => self.after_logged_match().await,
            "PlayService" if method == "Play" => self.in_play(call.kind).await,
            "MatchService" => self.in_dedicated_match(method).await,
            "TicketService" | "PlayerService" | "FeedService" => self.at_backend(method).await,
            _ => None,
        };
        scene.unwrap_or_else(|| panic!("no valid request is written for {call}"))
    }

    async fn at_gateway(&self, call: &Call) -> Option<Scene> {
        use link_request::Credentials as Link;
        use login_request::Credentials as Login;
        let login = |it| encoded(v1::LoginRequest { client: client_info(), credentials: Some(it) });
        let link = |it| encoded(v1::LinkRequest { credentials: Some(it) });
        let name = self.name();
        let password = v1::PasswordCredentials {
            name: name.clone(),
            password: "password".into(),
            create: true,
        };
        let caller = self.gateway().log_in(&self.name()).await.1;
        let request = match (call.method.split_once('/')?.1, call.kind) {
            ("Login", Some("guest")) => login(Login::Guest(device(&name))),
            ("Login", Some("password")) => login(Login::Password(password)),
            ("Login", Some("studio")) => login(Login::Studio(self.studio_token())),
            ("Link", Some("guest")) => link(Link::Guest(device(&name))),
            ("Link", Some("password")) => link(Link::Password(password)),
            ("Link", Some("studio")) => link(Link::Studio(self.studio_token())),
            ("ChangePassword", None) => {
                let (old_password, new_password) =
                    (password.password.clone(), "another one".into());
                let credentials = Some(Link::Password(password));
                caller.tell("AuthService/Link", v1::LinkRequest { credentials }).await;
                encoded(v1::ChangePasswordRequest { name, old_password, new_password })
            }
            ("Unlink", None) => {
                let credentials = Some(Link::Guest(device(&name)));
                caller.tell("AuthService/Link", v1::LinkRequest { credentials }).await;
                let profile: v1::GetProfileResponse =
                    caller.call("ProfileService/GetProfile", ()).await;
                let other =
                    profile.linked_identities.into_iter().find(|identity| !identity.current)?;
                encoded(v1::UnlinkRequest { identity_id: other.id })
            }
            ("Refresh", None) => encoded(v1::RefreshRequest { client: client_info() }),
            ("Connect", None) => encoded(v1::ConnectRequest {
                demand_thousandths: 500,
                preferred_servers: Vec::new(),
                lost_generation: 0,
                round_trips_ms: round_trips(),
            }),
            ("SetDisplayName", None) => encoded(v1::SetDisplayNameRequest { name }),
            ("GetLeaderboard", None) => encoded(v1::GetLeaderboardRequest {
                around_player_id: "0000000000000001".into(),
                among_player_ids: vec!["0000000000000001".into()],
                ..Default::default()
            }),
            ("DeleteAccount" | "ListServers" | "GetProfile" | "ListMatches", None) => Bytes::new(),
            _ => return None,
        };
        Some(Scene { listener: Listener::Gateway, caller, request, after: None, players: vec![] })
    }

    async fn in_session(&self, method: &str) -> Option<Scene> {
        if method == "AnswerReadyCheck" {
            let players = self.rivals("checked").await;
            let asked = players[0].await_state(|state| match state.search?.stage? {
                search_state::Stage::ReadyCheck(check) => Some(check.match_id),
                _ => None,
            });
            let request = v1::AnswerReadyCheckRequest { match_id: asked.await, accept: true };
            return Some(by_first(players, encoded(request)));
        }
        let player = self.player().await;
        let options = v1::SetPlayerOptionsRequest {
            roles: vec!["scout".into()],
            round_trips_ms: round_trips(),
            blocked_player_ids: vec!["0000000000000001".into()],
            properties: properties(),
            attributes: player_attributes(),
        };
        let request = match method {
            "OpenSession" | "Heartbeat" | "Leave" | "CancelSearch" => Bytes::new(),
            "SetPlayerOptions" => encoded(options),
            "FindMatch" => {
                player.server.tell("MatchmakingService/SetPlayerOptions", options).await;
                encoded(picky_search())
            }
            _ => return None,
        };
        Some(by_first([player], request))
    }

    async fn in_party(&self, method: &str) -> Option<Scene> {
        let (leader, friend) = (self.player().await, self.player().await);
        let ((party_id, code), player_id) = (leader.lead_party().await, friend.id.clone());
        let (invite, join) = (v1::InviteRequest { player_id }, v1::JoinPartyRequest { code });
        Some(match method {
            "CreateParty" => by_first([friend, leader], Bytes::new()),
            "ShareCode" | "LeaveParty" => by_first([leader, friend], Bytes::new()),
            "Invite" => by_first([leader, friend], encoded(invite)),
            "JoinParty" => by_first([friend, leader], encoded(join)),
            "AnswerInvitation" => {
                leader.server.tell("PartyService/Invite", invite).await;
                let answer = v1::AnswerInvitationRequest { party_id, accept: true };
                by_first([friend, leader], encoded(answer))
            }
            "RemoveMember" => {
                friend.server.tell("PartyService/JoinParty", join).await;
                by_first(
                    [leader, friend],
                    encoded(v1::RemoveMemberRequest { player_id: invite.player_id }),
                )
            }
            _ => return None,
        })
    }

    async fn in_play(&self, kind: Option<&str>) -> Option<Scene> {
        let is_opaque = matches!(kind, Some("report" | "checkpoint"));
        let (match_id, players) = self.duel(if is_opaque { "opaque" } else { "duel" }).await;
        let join = play_message(Kind::Join(v1::Join { match_id, ..Default::default() }));
        let request = play_message(match kind? {
            "join" => return Some(by_first(players, join)),
            "loaded" => Kind::Loaded(v1::Loaded {}),
            "inputs" => Kind::Inputs(v1::Inputs {
                first_sequence: 1,
                payloads: vec![Bytes::from_static(FAR_STEP)],
                stamps_ms: vec![1],
            }),
            "report" => Kind::Report(v1::Report { ranks: vec![1, 2] }),
            "left" => Kind::Left(v1::Left {}),
            "echo" => Kind::Echo(v1::Echo::default()),
            "state_held" => Kind::StateHeld(v1::StateHeld {}),
            "messages" => Kind::Messages(messages(1)),
            "unreliable" => Kind::Unreliable(messages(0)),
            "checkpoint" => {
                Kind::Checkpoint(v1::Checkpoint { slot: 0, state: "so".into(), seat: 0 })
            }
            _ => return None,
        });
        Some(Scene { after: Some(join), ..by_first(players, request) })
    }

    async fn in_dedicated_match(&self, method: &str) -> Option<Scene> {
        let found = self.dedicated().await;
        let (match_id, player) = (found.id, named(&found.player));
        let request = match method {
            "GetMatch" => encoded(pb::GetMatchRequest { match_id }),
            "RenewLease" => encoded(pb::RenewLeaseRequest { match_id }),
            "ReportLeaver" => encoded(pb::ReportLeaverRequest { match_id, player: Some(player) }),
            "RequestBackfill" => encoded(pb::RequestBackfillRequest { match_id }),
            "CancelBackfill" => encoded(pb::CancelBackfillRequest { match_id }),
            "ReportResult" => encoded(pb::ReportResultRequest {
                match_id,
                ranks: vec![1, 2],
                scores: vec![pb::PlayerScore { player: Some(player.clone()), score: 1.0 }],
                leavers: vec![player],
                ..Default::default()
            }),
            "SetMatchProperties" => {
                encoded(pb::SetMatchPropertiesRequest { match_id, properties: properties() })
            }
            "AddSpectator" => {
                let player = Some(named(&self.ticket("away", &self.name()).await));
                return Some(by_studio(
                    &self.backend,
                    encoded(pb::AddSpectatorRequest { match_id, player }),
                ));
            }
            "GetJoinKey" => Bytes::new(),
            _ => return None,
        };
        Some(by_studio(&found.server, request))
    }

    async fn at_backend(&self, method: &str) -> Option<Scene> {
        let searching = || async { self.ticket("away", &self.name()).await };
        let request = match method {
            "CreateTicket" => encoded(picky_ticket(&self.name())),
            "CreateTickets" => {
                encoded(pb::CreateTicketsRequest { tickets: vec![picky_ticket(&self.name())] })
            }
            "CreateMatch" => {
                let pb::CreateTicketRequest { studio_ticket_id, players, properties, .. } =
                    picky_ticket(&self.name());
                let teams = vec![
                    pb::GivenTeam { studio_ticket_id, players, bots: 0 },
                    pb::GivenTeam { bots: 1, ..Default::default() },
                ];
                encoded(pb::CreateMatchRequest {
                    mode: "picky".into(),
                    teams,
                    map: "valley".into(),
                    properties,
                    rated: false,
                })
            }
            "GetTicket" => encoded(pb::GetTicketRequest { studio_ticket_id: searching().await }),
            "WatchTickets" => {
                encoded(pb::WatchTicketsRequest { studio_ticket_ids: vec![searching().await] })
            }
            "CancelTicket" => {
                encoded(pb::CancelTicketRequest { studio_ticket_id: searching().await })
            }
            "AnswerReadyCheck" => {
                let ticket = self.matched_ticket("checked").await;
                let Some(pb::ticket::Stage::ReadyCheck(check)) = ticket.stage else { return None };
                let (player, match_id) = (Some(named(&ticket.studio_ticket_id)), check.match_id);
                let studio_ticket_id = ticket.studio_ticket_id;
                encoded(pb::AnswerReadyCheckRequest {
                    studio_ticket_id,
                    match_id,
                    accept: true,
                    player,
                })
            }
            "GetPlayer" => {
                encoded(pb::GetPlayerRequest { player: Some(named(&searching().await)) })
            }
            "DeletePlayer" => {
                encoded(pb::DeletePlayerRequest { player: Some(named(&searching().await)) })
            }
            "LogOutPlayer" => {
                encoded(pb::LogOutPlayerRequest { player: Some(named(&searching().await)) })
            }
            "ResetPassword" => encoded(pb::ResetPasswordRequest {
                player: Some(named(&searching().await)),
                name: self.name(),
                new_password: "password".into(),
            }),
            "ImportRatings" => {
                let (player, rating) = (Some(named(&searching().await)), Some(1600.0));
                let ratings = vec![pb::ImportedRating { player, rating, ..Default::default() }];
                encoded(pb::ImportRatingsRequest { ratings, keep_played: false })
            }
            "SetDisplayName" => encoded(pb::SetDisplayNameRequest {
                player: Some(named(&searching().await)),
                name: self.name(),
            }),
            "GetLeaderboard" => {
                let player = named(&searching().await);
                encoded(pb::GetLeaderboardRequest {
                    around: Some(player.clone()),
                    among: vec![player],
                    ..Default::default()
                })
            }
            "FollowFeed" => Bytes::new(),
            _ => return None,
        };
        Some(by_studio(&self.backend, request))
    }
}

/// The first of some players calls their game server.
pub(super) fn by_first(players: impl Into<Vec<Player>>, request: Bytes) -> Scene {
    let players: Vec<_> = players.into();
    let caller = players[0].server.clone();
    Scene { listener: Listener::GameServer, caller, request, after: None, players }
}

pub(super) fn by_studio(caller: &Caller, request: Bytes) -> Scene {
    let (caller, players) = (caller.clone(), Vec::new());
    Scene { listener: Listener::Backend, caller, request, after: None, players }
}

fn named(studio_id: &str) -> pb::PlayerRef {
    pb::PlayerRef { id: Some(player_ref::Id::StudioId(studio_id.into())) }
}

fn messages(first_sequence: u32) -> v1::SentMessages {
    let message =
        v1::SentMessage { to: Some(v1::sent_message::To::Seat(1)), payload: "hello".into() };
    v1::SentMessages { first_sequence, messages: vec![message] }
}

fn round_trips() -> BTreeMap<String, u32> {
    [("game-1".into(), 20), ("game-2".into(), 30)].into()
}

pub(super) fn properties() -> BTreeMap<String, String> {
    [("hero".into(), "archer".into())].into()
}

/// All such searches can match each other, so wrong values that are taken get into matches too.
fn picky_search() -> v1::FindMatchRequest {
    v1::FindMatchRequest {
        modes: vec!["picky".into()],
        attributes: table("common"),
        properties: properties(),
        maps: vec!["valley".into()],
        ..Default::default()
    }
}

fn player_attributes() -> BTreeMap<String, v1::PlayerAttribute> {
    let value = Some(v1::player_attribute::Value::Number(1.0));
    [("level".into(), v1::PlayerAttribute { value })].into()
}

fn picky_ticket(name: &str) -> pb::CreateTicketRequest {
    let v1::FindMatchRequest { modes, attributes, properties, maps, .. } = picky_search();
    let entrant = pb::Entrant {
        player: Some(named(name)),
        rating: None,
        roles: vec!["scout".into()],
        round_trips_ms: round_trips(),
        blocked: vec![named("nobody")],
        properties: properties.clone(),
        attributes: player_attributes(),
    };
    let (studio_ticket_id, players) = (name.into(), vec![entrant]);
    pb::CreateTicketRequest {
        studio_ticket_id,
        players,
        modes,
        attributes,
        properties,
        maps,
        ..Default::default()
    }
}
