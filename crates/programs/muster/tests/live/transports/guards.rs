//! What a socket does with bad messages, too many calls, foreign pages and clients that do not read.

use futures_util::stream::{self, StreamExt};
use futures_util::{SinkExt, future};
use muster_messages::socket::{self, ALL_CALLS, LARGEST_REQUEST};
use muster_messages::v1::{self, Reason, play_request};
use muster_messages::{Error, PROBE_METHOD, Rpc};
use prost::bytes::Bytes;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, Message};

use super::*;
use crate::harness::Up;
use crate::limits::padding;
use crate::raw::{Caller, Player, encoded};
use crate::socket::{Socket, Way};

const SOCKETS: [Way; 2] = [Way::WebSocket, Way::Quic];
const HEARTBEAT: &str = v1::HeartbeatRequest::METHOD;

async fn player(up: &Up, way: Way) -> Player {
    Player::connect(&Caller::new(&up.gateway).over(way), &format!("{way:?}")).await.unwrap()
}

/// Gives the next failure, which must be of this call, with this reason and these words.
async fn refusal(socket: &mut Socket, call: u64, reason: Reason, cause: &str) -> Error {
    loop {
        if let (number, Err(error)) = socket.receive().await.expect(cause) {
            assert!(
                number == call && error.reason() == reason && error.to_string().contains(cause),
                "{number}: {error:?}"
            );
            return error;
        }
    }
}

#[test]
fn a_bad_call_ends_alone_and_a_bad_message_ends_the_socket_with_its_cause() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", "");
        for way in SOCKETS {
            let server = player(&up, way).await.server;
            let call = |number, method, request| {
                socket::start(number, method, Some(&server.token), request)
            };
            let mut socket = server.socket().await.unwrap();
            socket.send(call(1, HEARTBEAT, padding(LARGEST_REQUEST + 1))).await;
            refusal(&mut socket, 1, Reason::InvalidRequest, "131072").await;
            socket.send(call(2, "/muster.admin.v1.AdminService/GetStatus", Bytes::new())).await;
            refusal(&mut socket, 2, Reason::InvalidRequest, "no such method").await;
            socket.send(socket::request(2, "for a call that has ended".into())).await;
            socket.send(call(3, HEARTBEAT, padding(LARGEST_REQUEST))).await;
            assert!(matches!(socket.receive().await, Some((3, Ok(Some(_))))));
            assert_eq!(socket.receive().await, Some((3, Ok(None))));

            for (message, cause) in [
                (Bytes::from_static(b"\xff"), "no ClientMessage"),
                (call(0, HEARTBEAT, Bytes::new()), "above the last"),
                (call(1, HEARTBEAT, padding(4 << 20)), "131072"),
            ] {
                let mut socket = server.socket().await.unwrap();
                socket.send(message).await;
                refusal(&mut socket, ALL_CALLS, Reason::InvalidRequest, cause).await;
                assert_eq!(socket.receive().await, None);
            }
        }
        let Socket::Web(mut stream) = Socket::web(&up.gateway).await else { unreachable!() };
        stream.send(Message::text("{}")).await.unwrap();
        refusal(&mut Socket::Web(stream), ALL_CALLS, Reason::InvalidRequest, "binary").await;
    });
}

#[test]
fn a_socket_is_held_to_the_limits_of_a_connection() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up(
            "--servers 1",
            "limits = { calls_per_second = 20, streams = 1, handshake_timeout = '3s' }",
        );
        for way in SOCKETS {
            let server = player(&up, way).await.server;
            let call =
                |number, method| socket::start(number, method, Some(&server.token), Bytes::new());
            let mut stranger = server.socket().await.unwrap();
            stranger.send(call(1, PROBE_METHOD)).await;

            let mut socket = server.socket().await.unwrap();
            socket.send(call(1, v1::OpenSessionRequest::METHOD)).await;
            socket.send(call(2, HEARTBEAT)).await;
            refusal(&mut socket, 2, Reason::LimitExceeded, "too many calls are open").await;
            socket.send(socket::cancel(1)).await;
            let mut numbers = 3..;
            let too_fast = loop {
                let number = numbers.next().unwrap();
                socket.send(call(number, HEARTBEAT)).await;
                let end = loop {
                    match socket.receive().await.unwrap() {
                        (own, end @ (Ok(None) | Err(_))) if own == number => break end,
                        _ => {}
                    }
                };
                if let Err(error) = end {
                    break error;
                }
            };
            assert!(
                too_fast.to_string().contains("too many calls on")
                    && too_fast.retry_after().is_some()
            );

            refusal(&mut stranger, ALL_CALLS, Reason::Unavailable, "no call has succeeded").await;
            socket.send(call(numbers.start, HEARTBEAT)).await;
            assert!(matches!(socket.receive().await, Some((_, Ok(Some(_))))));
        }
    });
}

#[test]
fn a_websocket_opens_only_for_an_allowed_origin_or_the_listeners_own() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", "web.allowed_origins = ['https://play.example.com']");
        let address = up.gateway.trim_start_matches("http://");
        for (origin, status) in [
            ("https://play.example.com", 101),
            (&up.gateway, 101),
            ("https://other.example.com", 403),
            ("http://127.0.0.1", 403),
            ("null", 403),
        ] {
            let mut request = format!("ws://{address}/socket").into_client_request().unwrap();
            request.headers_mut().insert("origin", origin.parse().unwrap());
            let stream = TcpStream::connect(address).await.unwrap();
            let answered = match tokio_tungstenite::client_async(request, stream).await {
                Ok((_, response)) => response.status(),
                Err(tungstenite::Error::Http(response)) => response.status(),
                Err(error) => panic!("{error}"),
            };
            assert_eq!(answered, status, "{origin}");
        }
    });
}

#[test]
fn damaged_messages_in_any_order_do_no_harm() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", "limits.calls_per_second = 10000");
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for way in SOCKETS {
            let server = player(&up, way).await.server;
            let methods =
                [HEARTBEAT, PROBE_METHOD, v1::OpenSessionRequest::METHOD, v1::PlayRequest::METHOD];
            for _ in 0..40 {
                let mut socket = server.socket().await.unwrap();
                for number in 1..=30 {
                    let request =
                        Bytes::from(rng.random::<[u8; 3]>()[rng.random_range(0..=3)..].to_vec());
                    let mut message = Vec::from(match rng.random_range(0..4) {
                        0 => socket::cancel(rng.random_range(0..=number)),
                        1 => socket::request(rng.random_range(0..=number), request),
                        _ => socket::start(
                            number,
                            methods.choose(&mut rng).unwrap(),
                            Some(&server.token),
                            request,
                        ),
                    });
                    let place = rng.random_range(0..8 * message.len());
                    message.get_mut(place).into_iter().for_each(|byte| *byte = rng.random());
                    socket.send(message.into()).await;
                }
                // Either the socket has ended with a cause, or it still serves.
                socket.send(socket::start(u64::MAX, PROBE_METHOD, None, Bytes::new())).await;
                while ![ALL_CALLS, u64::MAX].contains(&socket.receive().await.unwrap().0) {}
            }
            server.tell("SessionService/Heartbeat", ()).await;
        }
        assert!(!up.process.stderr().contains("panicked"));
    });
}

#[test]
fn on_every_transport_a_client_that_does_not_read_is_cut_off_and_its_opponent_plays_on() {
    lightly(async {
        let folder = Folder::new();
        let config = duel("duel", "passthrough", "5m", "loading_limit = '0s'");
        let up = folder.up("--servers 1", &(config + "game_server.heartbeats.timeout = '10m'"));
        let mut pairs = Vec::new();
        for way in [Way::Grpc, Way::WebSocket, Way::Quic] {
            let opponent =
                searcher(&up.gateway, &format!("against {way:?}"), Transport::default()).await;
            let idler = player(&up, way).await;
            let search = v1::FindMatchRequest { modes: vec!["duel".into()], ..Default::default() };
            let mut session = idler
                .server
                .open("SessionService/OpenSession", stream::iter([Bytes::new()]))
                .await
                .unwrap();
            session.message().await.unwrap();
            idler.server.tell("MatchmakingService/FindMatch", search).await;
            let match_id = idler.await_state(|state| state.r#match).await.id;
            let join = play_request::Kind::Join(v1::Join { match_id, ..Default::default() });
            let requests = stream::iter([encoded(v1::PlayRequest { kind: Some(join) })])
                .chain(stream::pending());
            pairs.push((
                Gamer::start(opponent),
                idler.server.open("PlayService/Play", requests).await.unwrap(),
            ));
        }
        for (mut opponent, unread) in pairs {
            opponent.reach(31 * 20).await;
            let failure =
                unread.0.filter_map(|item| future::ready(item.err())).next().await.unwrap();
            assert_eq!(failure.message(), "the client echoes no pings");
        }
    });
}
