//! UDP that is blocked, an address that changes, and packets from strangers.

use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use muster_client::{DatagramSocket, Protocol, Transport};
use muster_messages::v1;
use tokio::io::ReadBuf;
use tokio::net::UdpSocket;
use tokio::time::timeout;

use super::*;
use crate::raw::Caller;
use crate::socket::quic_config;

/// It drops all of a client's datagrams while it is closed.
#[derive(Default)]
struct Firewall {
    is_closed: AtomicBool,
    /// This counts the packets with a long header, which only a handshake has.
    handshake_packets: AtomicUsize,
    sources: Mutex<Vec<SocketAddr>>,
}

struct Behind(Arc<Firewall>, UdpSocket);

impl DatagramSocket for Behind {
    fn send(&self, datagram: &[u8], to: SocketAddr) {
        self.0.handshake_packets.fetch_add((datagram[0] >> 7).into(), Ordering::Relaxed);
        if !self.0.is_closed.load(Ordering::Relaxed) {
            DatagramSocket::send(&self.1, datagram, to);
        }
    }

    fn poll_receive(
        &self,
        context: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<SocketAddr>> {
        loop {
            let from = ready!(self.1.poll_receive(context, into));
            if !self.0.is_closed.load(Ordering::Relaxed) {
                return Poll::Ready(from);
            }
            into.clear();
        }
    }
}

fn behind(firewall: &Arc<Firewall>) -> Transport {
    let firewall = firewall.clone();
    Transport::default().wrapping_datagrams(move |socket| {
        firewall.sources.lock().unwrap().push(socket.local_addr().unwrap());
        Behind(firewall.clone(), socket)
    })
}

#[test]
fn where_udp_is_blocked_from_the_start_or_in_mid_match_the_game_does_not_notice() {
    heavily(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", &duel("duel", "passthrough", "10s", ""));
        let [always, for_a_while] = [true, false].map(|is_closed| {
            Arc::new(Firewall { is_closed: is_closed.into(), ..Default::default() })
        });
        let start = async |name, firewall| {
            Gamer::start(searcher(&up.gateway, name, behind(firewall)).await)
        };
        let mut gamers = [start("ann", &always).await, start("bob", &for_a_while).await];
        for (slots, is_closed) in [(20, true), (60, false)] {
            gamers[1].reach(slots).await;
            for_a_while.is_closed.store(is_closed, Ordering::Relaxed);
        }
        let both = finish(gamers).await;
        assert_in_step(&both);
        assert_eq!(both[0].protocols, [Protocol::Grpc]);
        assert!(both[1].protocols.ends_with(&[Protocol::Quic, Protocol::Grpc, Protocol::Quic]));
        for (seen, other) in both.iter().zip(both.iter().rev()) {
            assert!(seen.pauses == 0 && seen.resets.is_empty());
            assert_every_input_once(seen, other);
        }
    });
}

#[test]
fn a_match_goes_on_from_a_new_address_with_no_new_handshake() {
    heavily(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", &duel("duel", "passthrough", "1m", ""));
        let firewall = Arc::<Firewall>::default();
        let mut session = searcher(&up.gateway, "ann", behind(&firewall)).await;
        let _opponent = Gamer::start(searcher(&up.gateway, "bob", Transport::default()).await);
        let found = await_event!(session, Event::MatchFound(found) => found);
        let mut play = session.play(&found).await.unwrap();
        play.loaded();
        while play.protocol() != Protocol::Quic {
            play.next().await.unwrap();
        }
        let mut handshake_packets = Vec::new();
        for _ in 0..3 {
            for _ in 0..20 {
                let update = play.next().await.unwrap().unwrap();
                assert!(matches!(update, muster_client::Update::Confirmed(_)), "{update:?}");
                assert_eq!(play.protocol(), Protocol::Quic);
            }
            handshake_packets.push(firewall.handshake_packets.load(Ordering::Relaxed));
            session.reconnect();
        }
        handshake_packets.dedup();
        assert_eq!(handshake_packets.len(), 1);
        let sources = firewall.sources.lock().unwrap();
        assert!(sources.len() >= 3 && sources[0] != sources[1] && sources[1] != sources[2]);
    });
}

#[test]
fn a_stranger_gets_a_smaller_answer_than_it_sent_and_a_wrong_hash_ends_a_handshake() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", "limits.unauthenticated_connections = 8");
        let (_, gateway) = Caller::new(&up.gateway).log_in("ann").await;
        let connected: v1::ConnectResponse = gateway.call("GatewayService/Connect", ()).await;
        let pass = connected.session_pass.unwrap();
        let quic = pass.quic.unwrap();
        let server: SocketAddr = quic.url.trim_start_matches("https://").parse().unwrap();
        let endpoint = quinn::Endpoint::client(([127, 0, 0, 1], 0).into()).unwrap();
        let mut buffer = [0; 2048];

        // Real first packets are caught on their way, and sent by a socket that never answers.
        for _ in 0..30 {
            let stranger = UdpSocket::bind("127.0.0.1:0").await.unwrap();
            let _connecting =
                endpoint.connect_with(quic_config(&quic), stranger.local_addr().unwrap(), "a");
            let sent = stranger.recv(&mut buffer).await.unwrap();
            stranger.connect(server).await.unwrap();
            stranger.send(&buffer[..sent]).await.unwrap();
            let mut answered = stranger.recv(&mut buffer).await.unwrap();
            while let Ok(more) =
                timeout(Duration::from_millis(20), stranger.recv(&mut buffer)).await
            {
                answered += more.unwrap();
            }
            assert!(answered < sent / 4, "{answered} bytes for {sent}");
        }
        // They have taken none of the eight places.
        let mut socket = crate::socket::Socket::quic(&quic).await;
        let heartbeat = <v1::HeartbeatRequest as muster_messages::Rpc>::METHOD;
        socket.send(muster_messages::socket::start(1, heartbeat, None, Default::default())).await;
        assert_eq!(
            socket.receive().await.unwrap().1.unwrap_err().reason(),
            v1::Reason::InvalidToken
        );

        let forged = v1::QuicEndpoint { certificate_hashes: vec![vec![0; 32].into()], ..quic };
        let refusal =
            endpoint.connect_with(quic_config(&forged), server, "a").unwrap().await.unwrap_err();
        assert!(refusal.to_string().contains("invalid peer certificate"), "{refusal}");
    });
}
