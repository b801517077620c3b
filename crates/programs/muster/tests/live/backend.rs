//! The backend API, with matchmakers alone and in a whole cluster.

use std::fs;

use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use muster_client::Event;
use muster_client::v1::search_ended::Cause;
use muster_client::v1::search_state::Stage as Search;
use muster_client::v1::{self, Ending, Reason};
use muster_grpc::{Client, Responses};
use muster_messages::backend::v1::ticket::Stage;
use muster_messages::backend::v1::{self as pb, creation, feed_entry, player_ref};
use muster_model::Address;
use muster_secrets::Secret;
use serde_json::Value;
use tonic::Code;

use crate::harness::{Folder, Process, await_event, lightly, succeeded};

/// A caller of one backend listener.
pub(crate) struct Studio {
    url: String,
    pub(crate) api: Client,
}

impl Studio {
    fn new(url: &str, token: &Secret) -> Self {
        let channel = muster_net::connect(&Address::new(url)).unwrap();
        Self { url: url.into(), api: Client::new(channel).presenting(token.presenter()) }
    }

    fn with_key(folder: &Folder, url: &str) -> Self {
        Self::new(url, &Secret::read(&folder.join("muster-data/backend.token")).unwrap())
    }

    /// For the cluster that `muster up` runs in a folder.
    pub(crate) fn of(folder: &Folder) -> Self {
        let url = fs::read_to_string(folder.join("muster-data/backend.url")).unwrap();
        Self::with_key(folder, url.trim())
    }

    pub(crate) fn presenting(&self, token: &str) -> Self {
        Self::new(&self.url, &Secret::parse(token).unwrap())
    }

    pub(crate) async fn feed(&self) -> Responses<pb::FollowFeedResponse> {
        self.api.follow(pb::FollowFeedRequest { after: 0 }).await.unwrap()
    }

    async fn first_of_feed(&self, after: u64) -> Result<pb::FeedEntry, tonic::Status> {
        let mut feed = self.api.follow(pb::FollowFeedRequest { after }).await?;
        Ok(feed.message().await?.unwrap().entries.remove(0))
    }

    /// Tries again while no matchmaker leads, as any backend must.
    pub(crate) async fn create(&self, request: pb::CreateTicketRequest) -> pb::Ticket {
        loop {
            match self.api.call(request.clone()).await {
                Err(status) if status.code() == Code::Unavailable => {
                    tokio::time::sleep(std::time::Duration::from_millis(50)).await;
                }
                outcome => return outcome.unwrap().ticket.unwrap(),
            }
        }
    }

    /// Watches a ticket until its stream ends.
    pub(crate) async fn assignment(&self, id: &str) -> (pb::Match, pb::TicketPlayer) {
        let request = pb::WatchTicketsRequest { studio_ticket_ids: vec![id.into()] };
        let mut stream = self.api.follow(request).await.unwrap();
        let mut last = None;
        while let Some(mut news) = stream.message().await.unwrap() {
            last = news.tickets.pop();
        }
        match last {
            Some(pb::Ticket { stage: Some(Stage::Assigned(found)), mut players, .. }) => {
                (found, players.remove(0))
            }
            other => panic!("{other:?}"),
        }
    }

    pub(crate) async fn report(&self, match_id: &str) -> Result<pb::MatchResult, tonic::Status> {
        let report = pb::ReportResultRequest {
            match_id: match_id.into(),
            ranks: vec![1, 2],
            ..Default::default()
        };
        Ok(self.api.call(report).await?.result.unwrap())
    }
}

/// A matchmaker with no gateway and no game server.
pub(crate) fn matchmaker(folder: &Folder, config: &str) -> (Process, Studio) {
    fs::write(
        folder.join("muster.toml"),
        format!("log.format = 'json'\ntiming.lease = '2s'\n{config}"),
    )
    .unwrap();
    let flags = "--config muster.toml --cluster-listen 127.0.0.1:0";
    let process = Process::start(&mut folder.program("matchmaker", flags));
    let studio = Studio::with_key(folder, &process.url("Backend"));
    (process, studio)
}

pub(crate) fn named(studio_id: &str) -> Option<pb::PlayerRef> {
    Some(pb::PlayerRef { id: Some(player_ref::Id::StudioId(studio_id.into())) })
}

/// A ticket that has its one player's name as its id.
pub(crate) fn solo(name: &str, mode: &str) -> pb::CreateTicketRequest {
    let players = vec![pb::Entrant { player: named(name), ..Default::default() }];
    pb::CreateTicketRequest {
        studio_ticket_id: name.into(),
        players,
        modes: vec![mode.into()],
        ..Default::default()
    }
}

/// Checks a join token as a dedicated server would.
pub(crate) fn admit(key: &DecodingKey, match_id: &str, token: &str) -> Option<Value> {
    let mut validation = Validation::new(Algorithm::EdDSA);
    validation.set_issuer(&["muster"]);
    validation.set_audience(&[match_id]);
    jsonwebtoken::decode(token, key, &validation).ok().map(|token| token.claims)
}

#[test]
fn a_backend_keeps_its_tickets_through_a_standby_when_the_leader_is_killed() {
    lightly(async {
        let folder = Folder::new();
        let (leader, direct) = matchmaker(&folder, "");
        let ann = direct.create(solo("ann", "dedicated-1v1")).await;
        let key = direct.api.call(pb::GetJoinKeyRequest {}).await.unwrap();
        let (_standby, studio) = matchmaker(&folder, "");
        assert_eq!(studio.create(solo("ann", "dedicated-1v1")).await.players, ann.players);
        let missing =
            studio.api.call(pb::GetTicketRequest { studio_ticket_id: "bob".into() }).await;
        assert_eq!(muster_grpc::reason_of(&missing.unwrap_err()), Reason::NotFound);

        let request =
            pb::WatchTicketsRequest { studio_ticket_ids: vec!["ann".into(), "bob".into()] };
        let mut watch = studio.api.follow(request).await.unwrap();
        assert_eq!(watch.message().await.unwrap().unwrap().unknown_studio_ticket_ids, ["bob"]);
        drop(leader);
        assert_eq!(watch.message().await.unwrap_err().code(), Code::Unavailable);

        studio.create(solo("bob", "dedicated-1v1")).await;
        let (found, player) = studio.assignment("ann").await;
        let keys: JwkSet = serde_json::from_str(&key.jwks).unwrap();
        let kid = jsonwebtoken::decode_header(&player.join_token).unwrap().kid.unwrap();
        let key = DecodingKey::from_jwk(keys.find(&kid).unwrap()).unwrap();
        let claims = admit(&key, &found.id, &player.join_token).unwrap();
        assert_eq!([&claims["sub"], &claims["studio_id"]], [&player.player_id, "ann"]);
        assert_eq!(admit(&key, "another match", &player.join_token), None);

        let formed = studio.first_of_feed(0).await.unwrap();
        assert_eq!(formed.kind, Some(feed_entry::Kind::Match(found.clone())));
        let (ended, result) =
            tokio::join!(studio.first_of_feed(formed.position), studio.report(&found.id));
        assert_eq!(ended.unwrap().kind, Some(feed_entry::Kind::Result(result.unwrap())));
    });
}

#[test]
fn the_backend_api_refuses_wrong_keys_and_bad_input_and_loses_nothing() {
    lightly(async {
        let folder = Folder::new();
        let (_process, studio) = matchmaker(&folder, "");
        studio.create(solo("ann", "dedicated-1v1")).await;

        let stranger = studio.presenting("not the backend token");
        let get_ann = pb::GetPlayerRequest { player: named("ann") };
        let refusals = [
            stranger.api.call(solo("bob", "dedicated-1v1")).await.unwrap_err(),
            stranger.api.call(get_ann.clone()).await.unwrap_err(),
            stranger.first_of_feed(0).await.unwrap_err(),
            stranger.report("0000001000000001").await.unwrap_err(),
        ];
        assert_eq!(refusals.map(|status| status.code()), [Code::Unauthenticated; 4]);

        let mut unrateable = solo("cat", "dedicated-1v1");
        unrateable.players[0].rating = Some(f64::NAN);
        let changed = pb::CreateTicketRequest { no_widening: true, ..solo("ann", "dedicated-1v1") };
        let tickets = vec![
            unrateable,
            solo("", "dedicated-1v1"),
            changed,
            solo("dan", "arena-1v1"),
            solo("'; é\0", "dedicated-1v1"),
        ];
        let created = studio.api.call(pb::CreateTicketsRequest { tickets }).await;
        let reasons = created.unwrap().outcomes.into_iter().map(|it| match it.outcome.unwrap() {
            creation::Outcome::Refusal(refusal) => Some(refusal.reason()),
            creation::Outcome::Ticket(_) => None,
        });
        let [invalid, unplayable] = [Reason::InvalidRequest, Reason::TicketUnplayable].map(Some);
        assert_eq!(Vec::from_iter(reasons), [invalid, invalid, invalid, unplayable, None]);
        assert_eq!(studio.assignment("'; é\0").await.1.studio_id, "'; é\0");

        let rating =
            |rating| pb::ImportedRating { player: named("ann"), rating, ..Default::default() };
        let import = async |ratings| {
            studio.api.call(pb::ImportRatingsRequest { ratings, keep_played: false }).await
        };
        import(vec![rating(Some(1800.0))]).await.unwrap();
        let refused = import(vec![rating(Some(900.0)), rating(None)]).await.unwrap_err();
        assert_eq!(refused.message(), "ratings[1]: rating: missing");
        let ann = studio.api.call(get_ann).await.unwrap();
        assert_eq!(ann.ratings["default"].rating, 1800.0);
    });
}

#[test]
fn a_client_and_a_backend_s_player_meet_on_a_dedicated_server() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", "");
        let (studio, (mut session, id)) = (Studio::of(&folder), up.seated("guest").await);
        session.find_match("dedicated-1v1").await.unwrap();
        studio.create(solo("ann", "dedicated-1v1")).await;
        let assignment = await_event!(session,
            Event::Search(v1::SearchState { stage: Some(Search::Assigned(it)) }) => it);
        let (found, _) = studio.assignment("ann").await;
        assert_eq!(assignment.r#match.unwrap().id, found.id);
        let key = studio.api.call(pb::GetJoinKeyRequest {}).await.unwrap();
        let key = DecodingKey::from_ed_pem(key.pem.as_bytes()).unwrap();
        assert_eq!(admit(&key, &found.id, &assignment.join_token).unwrap()["sub"], id);

        studio.report(&found.id).await.unwrap();
        assert_eq!(await_event!(session, Event::MatchEnded(result) => result.match_id), found.id);
        let ended = await_event!(session,
            Event::Search(v1::SearchState { stage: Some(Search::Ended(it)) }) => it);
        assert_eq!(ended.cause(), Cause::MatchEnded);
    });
}

#[test]
fn a_rotation_of_the_join_key_refuses_no_token_under_way() {
    lightly(async {
        let folder = Folder::new();
        let (_up, studio) = (folder.up("--servers 1", ""), Studio::of(&folder));
        let published = async || studio.api.call(pb::GetJoinKeyRequest {}).await.unwrap();
        let old = published().await;
        for name in ["ann", "bob"] {
            studio.create(solo(name, "dedicated-1v1")).await;
        }
        studio.assignment("ann").await;
        let said = succeeded(folder.muster("rotate-join-key --notice 0s"));
        assert_eq!(said, "a new key signs in 0s; the older ones end 1day later\n");
        while published().await.pem == old.pem {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
        for name in ["cat", "dan"] {
            studio.create(solo(name, "dedicated-1v1")).await;
        }

        let new = published().await;
        let all: JwkSet = serde_json::from_str(&new.jwks).unwrap();
        for (name, pem) in [("ann", old.pem), ("cat", new.pem)] {
            let (found, player) = studio.assignment(name).await;
            let kid = jsonwebtoken::decode_header(&player.join_token).unwrap().kid.unwrap();
            let by_kid = DecodingKey::from_jwk(all.find(&kid).unwrap()).unwrap();
            for key in [by_kid, DecodingKey::from_ed_pem(pem.as_bytes()).unwrap()] {
                assert!(admit(&key, &found.id, &player.join_token).is_some(), "{name}");
            }
        }
    });
}

#[test]
fn the_backend_s_word_ends_a_passthrough_match_on_our_own_servers() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", "modes.duel.matching.team_size = 1");
        let (studio, mut sessions) = (Studio::of(&folder), Vec::new());
        for name in ["ann", "bob"] {
            let (session, id) = up.seated(name).await;
            let mut ticket = solo(name, "duel");
            ticket.players[0].player =
                Some(pb::PlayerRef { id: Some(player_ref::Id::PlayerId(id)) });
            ticket.properties.insert("league".into(), "gold".into());
            studio.create(ticket).await;
            sessions.push(session);
        }
        let found = await_event!(sessions[0], Event::MatchFound(found) => found);
        assert_eq!(found.seats[0].ticket_properties.as_ref().unwrap().backend["league"], "gold");

        let stored = studio.report(&found.id).await.unwrap();
        assert!(stored.players[0].rating_after > stored.players[0].rating_before);
        for session in &mut sessions {
            let told = await_event!(*session, Event::MatchEnded(result) => result);
            assert_eq!((told.ending(), told.ranks), (Ending::Reported, vec![1, 2]));
        }
    });
}

#[test]
fn a_dedicated_servers_late_result_corrects_the_abort_once_and_restores_no_deleted_player() {
    lightly(async {
        let folder = Folder::new();
        let (_process, studio) = matchmaker(&folder, "modes.dedicated-1v1.dedicated.lease = '1s'");
        for name in ["ann", "bob"] {
            studio.create(solo(name, "dedicated-1v1")).await;
        }
        let (found, _) = studio.assignment("ann").await;
        let mut feed = studio.feed().await;
        let mut entries = Vec::new();
        while entries.len() < 2 {
            entries.extend(feed.message().await.unwrap().unwrap().entries);
        }
        let [winner, loser] = [0, 1].map(|seat| named(&found.seats[seat].studio_id));
        studio.api.call(pb::DeletePlayerRequest { player: loser }).await.unwrap();

        let result = studio.report(&found.id).await.unwrap();
        assert_eq!(
            (result.ending(), result.corrected()),
            (Ending::Reported, v1::CorrectionCause::LateResult)
        );
        assert_eq!(result.players[1].player_id, "0000000000000000");
        assert_eq!(studio.report(&found.id).await.unwrap(), result);
        let request = pb::GetPlayerRequest { player: winner };
        let ratings = studio.api.call(request).await.unwrap().ratings;
        assert_eq!((ratings["default"].rating.round(), ratings["default"].matches), (1617.0, 1));

        let entries = studio.feed().await.message().await.unwrap().unwrap().entries;
        let kinds: Vec<_> = entries.into_iter().filter_map(|entry| entry.kind).collect();
        let [_, feed_entry::Kind::Result(first), feed_entry::Kind::Correction(correction)] =
            &kinds[..]
        else {
            panic!("{kinds:?}");
        };
        assert_eq!((first.ending(), correction.result.as_ref()), (Ending::Aborted, Some(&result)));
    });
}

#[test]
fn a_match_from_before_a_restore_decides_none_after_it() {
    lightly(async {
        let folder = Folder::new();
        let duel = async |names: [&str; 2]| {
            let (process, studio) = matchmaker(&folder, "");
            for name in names {
                studio.create(solo(name, "dedicated-1v1")).await;
            }
            let (found, _) = studio.assignment(names[0]).await;
            (process, studio, found.id)
        };
        duel(["ann", "bob"]).await.0.terminate();
        succeeded(folder.muster("backup copy.db"));
        let (mut process, _, lost) = duel(["cat", "dan"]).await;
        process.terminate();

        succeeded(folder.muster("restore copy.db --replace"));
        let (_process, studio, running) = duel(["eve", "joe"]).await;
        assert_eq!(studio.report(&lost).await.unwrap_err().code(), Code::NotFound);
        assert_eq!(studio.report(&running).await.unwrap().players.len(), 2);
    });
}
