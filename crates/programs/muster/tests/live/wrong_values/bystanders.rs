//! Players who have nothing to do with the wrong requests, and must not notice them.

use muster_messages::v1::{self, play_request, search_state};

use super::scene::{Answer, Call, play_message};
use super::valid::by_first;
use super::world::{Dedicated, World};
use crate::raw::Player;

const PROPERTY: &str = "what a bystander told only their match";

pub(super) struct Bystanders {
    /// A party of two that searches, and then the two players of a match.
    players: [Player; 4],
    match_id: String,
    pub(super) dedicated: Dedicated,
    /// What others may have seen, and so try to use.
    pub(super) ids: Vec<String>,
    secrets: Vec<String>,
}

impl Bystanders {
    pub(super) async fn gather(world: &World) -> Self {
        let (leader, friend) = (world.player().await, world.player().await);
        let (party_id, code) = leader.lead_party().await;
        let join = v1::JoinPartyRequest { code: code.clone() };
        friend.server.tell("PartyService/JoinParty", join).await;
        let (modes, properties) =
            (vec!["arena-5v5".into()], [("a".into(), PROPERTY.into())].into());
        let search = v1::FindMatchRequest { modes, properties, ..Default::default() };
        let ticket: v1::FindMatchResponse =
            leader.server.call("MatchmakingService/FindMatch", search).await;
        for member in [&leader, &friend] {
            member.await_state(ticket_of).await;
        }
        let ((match_id, [one, other]), dedicated) =
            (world.duel("duel").await, world.dedicated().await);
        other.await_state(|state| state.r#match).await;

        let ids = [&friend.id, &one.id, &party_id, &ticket.ticket_id, &match_id, &dedicated.id];
        let ids = Vec::from(ids.map(String::clone));
        let unseen = [&leader.id, &other.id, &code, &dedicated.server.token].map(String::clone);
        let secrets = ids.iter().cloned().chain(unseen).chain([PROPERTY.into()]).collect();
        Self { players: [leader, friend, one, other], match_id, dedicated, ids, secrets }
    }

    /// Something of theirs that is in an answer, and was not in its request.
    pub(super) fn leak(&self, request: &[u8], answer: &Answer) -> Option<&String> {
        let heard = String::from_utf8_lossy(&answer.heard);
        let was_sent = |secret: &str| String::from_utf8_lossy(request).contains(secret);
        self.secrets.iter().find(|secret| heard.contains(*secret) && !was_sent(secret))
    }

    /// Their sessions, profiles, party, search and matches, without what changes by itself.
    pub(super) async fn position(&self, world: &World) -> Vec<String> {
        let mut standing = vec![format!("{:?}", world.get_match(&self.dedicated.id).await)];
        for player in &self.players {
            let profile: v1::GetProfileResponse =
                player.gateway.call("ProfileService/GetProfile", ()).await;
            let state = player.state().await;
            let party = state.party.clone().map(|party| (party.party_id, party.members));
            let (playing, ticket) = (state.r#match.clone(), ticket_of(state));
            standing.push(format!("{profile:?} {party:?} {ticket:?} {playing:?}"));
        }
        standing
    }

    /// Shows that their match still takes its players, and has them all leave.
    pub(super) async fn disperse(&self) {
        let join = v1::Join { match_id: self.match_id.clone(), ..Default::default() };
        let scene =
            by_first([self.players[2].clone()], play_message(play_request::Kind::Join(join)));
        let call = Call::over(crate::socket::Way::Grpc)
            .into_iter()
            .find(|call| call.kind == Some("join"))
            .unwrap();
        let answer = scene.perform(&call, &scene.caller, scene.request.clone()).await;
        assert!(answer.refusal.is_none() && !answer.heard.is_empty(), "{:?}", answer.refusal);
        for player in &self.players {
            player.leave().await;
        }
    }
}

fn ticket_of(state: v1::SessionState) -> Option<String> {
    match state.search?.stage? {
        search_state::Stage::Searching(searching) => Some(searching.ticket_id),
        _ => None,
    }
}
