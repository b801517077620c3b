//! Whole matches over each transport, through the client library.

mod guards;
mod udp;
mod views;

use std::fs;

use muster_client::{Credentials, Event, Gateway, Protocol, Session, Transport, Trust};

use crate::harness::{Folder, await_event, heavily, lightly};
use crate::load::figure;
use crate::relay::gamer::Gamer;
use crate::relay::stage::duel;
use crate::relay::{assert_every_input_once, assert_in_step, finish};

/// Gives a guest who searches in the mode `duel`.
async fn searcher(gateway: &str, name: &str, transport: Transport) -> Session {
    let credentials = Credentials::guest(format!("the device of {name:16}"));
    let account = Gateway::among([gateway], transport).unwrap().login(credentials).await.unwrap();
    let mut session = account.connect(Default::default()).await.unwrap();
    await_event!(session, Event::Admitted => ());
    session.find_match("duel").await.unwrap();
    session
}

async fn play_over_each(gateway: &str, transport: Transport) {
    use Protocol::{Auto, Grpc, Quic, WebSocket};
    for pair in [[(WebSocket, WebSocket), (Quic, Quic)], [(Auto, Quic), (Grpc, Grpc)]] {
        let start = async |(protocol, _): (Protocol, _)| {
            let transport = transport.clone().using(protocol);
            Gamer::start(searcher(gateway, &format!("{protocol:?}"), transport).await)
        };
        let both = finish([start(pair[0]).await, start(pair[1]).await]).await;
        assert_in_step(&both);
        for (place, (_, last)) in pair.into_iter().enumerate() {
            assert_every_input_once(&both[place], &both[1 - place]);
            assert_eq!((both[place].protocols.last(), both[place].pauses), (Some(&last), 0));
        }
    }
}

#[test]
fn players_on_different_transports_finish_a_match_in_step() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 2", &duel("duel", "passthrough", "4s", ""));
        play_over_each(&up.gateway, Transport::default()).await;
    });
}

#[test]
fn every_transport_takes_the_operators_certificate_and_quic_then_needs_its_authority() {
    lightly(async {
        let folder = Folder::new();
        let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        fs::write(folder.join("own.pem"), own.cert.pem()).unwrap();
        fs::write(folder.join("key.pem"), own.signing_key.serialize_pem()).unwrap();
        let tls = "tls.players = { certificate_file = 'own.pem', key_file = 'key.pem' }\n";
        let up = folder.up("--servers 1", &(duel("duel", "passthrough", "4s", "") + tls));
        let trust = Trust::system_and(own.cert.pem().as_bytes()).unwrap();
        play_over_each(
            &up.gateway.replace("http:", "https:"),
            Transport::default().trusting(trust),
        )
        .await;

        // Loopback takes plaintext over TCP, so only QUIC meets the unknown certificate.
        let start =
            async |name| Gamer::start(searcher(&up.gateway, name, Transport::default()).await);
        let [distrustful, _] = finish([start("ann").await, start("bob").await]).await;
        assert_eq!(distrustful.protocols, [Protocol::Grpc]);
    });
}

#[test]
fn a_load_test_reports_the_transport_that_carried_play_and_stays_in_step_under_loss() {
    heavily(async {
        let folder = Folder::new();
        let timed = "sync = 'timed', timed_interval = '50ms'";
        let modes = duel("duel", "passthrough", "1m", "") + &duel("timed", "arena", "1m", timed);
        let up = folder.up("--servers 2", &modes);
        let network = "network = 'lossy'\nnetworks.lossy = { round_trip = '20ms', loss = 0.05 }";
        fs::write(folder.join("s.toml"), network).unwrap();
        for (flag, mode, carrier) in [
            ("grpc", "duel", "grpc"),
            ("websocket", "duel", "websocket"),
            ("quic", "duel", "quic"),
            ("auto", "timed", "quic"),
        ] {
            let size = "--players 4 --ramp 0s --duration 5s";
            let report = folder
                .load(&up.gateway, &format!("s.toml {size} --mode {mode} --transport {flag}"));
            let carried = &report["by_transport"][carrier];
            assert_eq!(["errors", "desyncs"].map(|key| figure(&report, key)), [0.0; 2], "{flag}");
            assert!(
                figure(carried, "play_seconds") > 0.6 * figure(&report, "play_seconds"),
                "{flag}"
            );
            assert!(
                figure(carried, "input_to_peer_ms.count") > 0.5 * figure(carried, "inputs.sent"),
                "{flag}"
            );
            assert!(figure(carried, "input_to_peer_ms.p50") > 20.0, "{flag}");
            assert_eq!(figure(carried, "data.datagrams") > 0.0, carrier == "quic", "{flag}");
        }
    });
}
