//! An open stream ends with the key or the token that opened it.

use muster_messages::Rpc;
use muster_messages::backend::v1::WatchTicketsRequest;
use muster_messages::cluster::v1::{InspectRequest, RelayRequest};
use prost::bytes::Bytes;
use tokio_stream::{StreamExt, once, pending};

use super::*;
use crate::backend::solo;
use crate::raw::{Answers, Player, encoded};
use crate::socket::Way;

async fn reason_at_end(mut stream: Answers) -> Reason {
    loop {
        match stream.message().await {
            Ok(message) => assert!(message.is_some(), "the stream ended with no reason"),
            Err(status) => return error_of(&status).reason(),
        }
    }
}

#[test]
fn session_and_play_streams_end_with_the_key_of_their_pass() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", "game_server.heartbeats.timeout = '10m'");
        let mut players = Vec::new();
        for (number, way) in
            [Way::Grpc, Way::Grpc, Way::WebSocket, Way::Quic].into_iter().enumerate()
        {
            let gateway = Caller::new(&up.gateway).over(way);
            players.push(Player::connect(&gateway, &number.to_string()).await.unwrap());
        }
        for player in &players {
            let search =
                v1::FindMatchRequest { modes: vec!["arena-1v1".into()], ..Default::default() };
            player.server.tell("MatchmakingService/FindMatch", search).await;
        }
        let mut streams = Vec::new();
        for player in &players {
            let match_id = player.await_state(|state| state.r#match).await.id;
            let kinds = [
                v1::play_request::Kind::Join(v1::Join { match_id, ..Default::default() }),
                v1::play_request::Kind::Loaded(v1::Loaded {}),
            ];
            let requests =
                tokio_stream::iter(kinds.map(|kind| encoded(v1::PlayRequest { kind: Some(kind) })));
            let play = player.server.open("PlayService/Play", requests.chain(pending())).await;
            let session =
                player.server.open("SessionService/OpenSession", once(Bytes::new())).await;
            for stream in [play, session] {
                let mut stream = stream.unwrap();
                stream.message().await.unwrap();
                streams.push(tokio::spawn(reason_at_end(stream)));
            }
        }
        succeeded(folder.muster("rotate-keys --overlap 0s"));
        for stream in streams {
            assert_eq!(stream.await.unwrap(), Reason::InvalidToken);
        }
    });
}

#[test]
fn backend_and_cluster_streams_end_when_their_token_is_dropped() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", "log.format = 'json'");
        let backend = backend_of(&folder);
        backend.tell("TicketService/CreateTicket", solo("ann", "dedicated-1v1")).await;
        let watch = encoded(WatchTicketsRequest { studio_ticket_ids: vec!["ann".into()] });
        let watch = backend.open("TicketService/WatchTickets", once(watch)).await.unwrap();
        let feed = backend.open("FeedService/FollowFeed", once(Bytes::new())).await.unwrap();

        let token_file = |name| folder.join("muster-data").join(name);
        let token =
            Secret::parse(&std::fs::read_to_string(token_file("cluster.token")).unwrap()).unwrap();
        let mut relays = Vec::new();
        for line in
            up.process.stderr().lines().filter(|line| line.contains(r#""audience":"Cluster""#))
        {
            let line: serde_json::Value = serde_json::from_str(line).unwrap();
            let channel = channel(&format!("http://{}", line["address"].as_str().unwrap())).await;
            let server = Client::new(channel).presenting(token.presenter());
            let relaying =
                server.open(RelayRequest::METHOD, tonic::Request::new(Box::pin(pending())));
            let relay = tokio::spawn(async {
                match relaying.await {
                    Ok(responses) => reason_at_end(Answers(Box::pin(responses))).await,
                    Err(status) => error_of(&status).reason(),
                }
            });
            // Only the game server answers this.
            relays.extend(server.call(InspectRequest {}).await.ok().map(|_| relay));
        }
        let [relay] = relays.try_into().unwrap();

        for step in ["add", "switch", "drop"] {
            assert!(!relay.is_finished(), "before {step}");
            let rotate = |name| format!("credentials rotate muster-data/{name} --step {step}");
            std::thread::scope(|scope| {
                scope.spawn(|| succeeded(folder.muster(&rotate("backend.token"))));
                succeeded(folder.muster(&rotate("cluster.token")));
            });
        }
        assert_eq!(
            [reason_at_end(watch).await, reason_at_end(feed).await],
            [Reason::InvalidToken; 2]
        );
        assert_eq!(relay.await.unwrap(), Reason::InvalidToken);
        backend_of(&folder).open("FeedService/FollowFeed", once(Bytes::new())).await.unwrap();
    });
}
