//! What a studio's own game sends through the relay: addressed, unreliable, large and frequent payloads.

use std::time::Duration;

use muster_client::game::{Action, Recipient, Seat, Team};
use muster_client::v1::Reason;
use muster_client::{Bytes, Credentials, Gateway, Message, Protocol, Transport, Update};

use crate::harness::{Folder, Up, heavily, lightly};
use crate::table::{Player, begin, gather, mode};

const PROTOCOLS: [Protocol; 4] =
    [Protocol::Grpc, Protocol::WebSocket, Protocol::Quic, Protocol::Quic];

/// Gives the players of a match of two against two, by seat.
async fn seat_four(up: &Up) -> Vec<Player> {
    let mut players = Vec::new();
    for (number, protocol) in PROTOCOLS.into_iter().enumerate() {
        let gateway = Gateway::among([&up.gateway], Transport::default().using(protocol)).unwrap();
        let account = gateway
            .login(Credentials::guest(format!("the device of player {number}")))
            .await
            .unwrap();
        players.push(Player::of(account).await);
    }
    gather(&mut players, "brawl").await;
    begin(&mut players).await;
    players.sort_by_key(|player| player.play.as_ref().unwrap().seat());
    players
}

fn cluster(folder: &Folder) -> Up {
    folder.up(
        "--servers 3 --set gateway.assignment=least-loaded",
        &mode("brawl", 2, "placement = 'mirror'", ""),
    )
}

async fn next_message(player: &mut Player) -> Message {
    player
        .next(|update| if let Update::Message(message) = update { Some(message) } else { None })
        .await
}

async fn texts_until_the_last(player: &mut Player) -> Vec<Bytes> {
    let mut texts = Vec::new();
    loop {
        match next_message(player).await.payload {
            last if last == "last" => return texts,
            text => texts.push(text),
        }
    }
}

#[test]
fn a_message_reaches_only_its_seat_its_team_or_the_host_who_is_replaced_on_leaving() {
    lightly(async {
        let folder = Folder::new();
        let up = cluster(&folder);
        let mut players = seat_four(&up).await;
        let sender = players[3].play();
        assert_eq!(sender.host(), Some(Seat(0)));
        for (to, text) in [
            (Recipient::Seat(Seat(1)), "seat"),
            (Recipient::Team(Team(1)), "own team"),
            (Recipient::Team(Team(0)), "other team"),
            (Recipient::Host, "host"),
            (Recipient::Others, "last"),
        ] {
            sender.send_to(to, text).unwrap();
        }
        assert_eq!(
            sender.send_to(Recipient::Seat(Seat(4)), "nobody").unwrap_err().reason(),
            Reason::InvalidRequest
        );
        assert_eq!(texts_until_the_last(&mut players[0]).await, ["other team", "host"]);
        assert_eq!(texts_until_the_last(&mut players[1]).await, ["seat", "other team"]);
        assert_eq!(texts_until_the_last(&mut players[2]).await, ["own team"]);

        players[0].leave_match().await;
        players[3].next(|update| (update == Update::Host(Seat(1))).then_some(())).await;
        players[3].play().send_to(Recipient::Host, "new host").unwrap();
        let message = next_message(&mut players[1]).await;
        assert_eq!((message.from, message.payload), (Seat(3), "new host".into()));

        // A player who starts anew gets their own messages again, and no other in the history.
        let returned = &mut players[2];
        returned.play = Some(returned.session.play(&returned.found).await.unwrap());
        assert!(!format!("{:?}", returned.play().history().unwrap()).contains("team"));
        assert_eq!(texts_until_the_last(returned).await, ["own team"]);
    });
}

#[test]
fn messages_come_once_and_in_order_through_lost_connections_on_both_sides() {
    lightly(async {
        let folder = Folder::new();
        let up = cluster(&folder);
        let mut players = seat_four(&up).await;
        let texts = Vec::from_iter((0..200).map(|number| Bytes::from(number.to_string())));
        for (round, texts) in texts.chunks(25).enumerate() {
            texts.iter().for_each(|text| {
                players[0].play().send_to(Recipient::Others, text.clone()).unwrap()
            });
            players[round % 4].session.reconnect();
            players[0].play_for(3).await;
        }
        players[0].play().send_to(Recipient::Others, "last").unwrap();
        for player in &mut players[1..] {
            assert_eq!(texts_until_the_last(player).await, texts);
        }
    });
}

#[test]
fn an_unreliable_message_passes_between_every_two_transports_and_is_not_kept() {
    lightly(async {
        let folder = Folder::new();
        let up = cluster(&folder);
        let mut players = seat_four(&up).await;
        for (from, to) in (0..4).flat_map(|from| (1..4).map(move |step| (from, (from + step) % 4)))
        {
            let position = Bytes::from(vec![from as u8; 900]);
            let message = loop {
                players[from]
                    .play()
                    .send_unreliable(Recipient::Seat(Seat(to as u16)), position.clone())
                    .unwrap();
                let heard =
                    tokio::time::timeout(Duration::from_secs(1), next_message(&mut players[to]))
                        .await;
                if let Some(message) = heard.ok().filter(|message| message.from.index() == from) {
                    break message;
                }
            };
            assert_eq!((message.sequence, message.payload), (0, position));
        }
        let too_large = players[0].play().send_unreliable(Recipient::Host, vec![0; 901]);
        assert_eq!(too_large.unwrap_err().reason(), Reason::InvalidRequest);

        let returned = &mut players[1];
        returned.play = Some(returned.session.play(&returned.found).await.unwrap());
        players[0].play().send_to(Recipient::Others, "last").unwrap();
        assert_eq!(texts_until_the_last(&mut players[1]).await, [""; 0]);
    });
}

#[test]
fn payloads_of_64_kib_pass_over_every_transport_and_wait_for_the_seats_budget() {
    heavily(async {
        let folder = Folder::new();
        let up = cluster(&folder);
        let mut players = seat_four(&up).await;
        let large = |number: u8| Bytes::from(vec![number; 64 << 10]);
        for (seat, player) in (0..).zip(&mut players) {
            player.play().send_untimed(large(9)).unwrap();
            (0..6).for_each(|number| {
                player.play().send_to(Recipient::Seat(Seat((seat + 1) % 4)), large(number)).unwrap()
            });
            assert_eq!(
                player.play().send(vec![0; (64 << 10) + 1]).unwrap_err().reason(),
                Reason::InvalidRequest
            );
        }
        for player in &mut players {
            let (mut inputs, mut messages) = (0, 0);
            while (inputs, messages) != (4, 6) {
                match player.next(Some).await {
                    Update::Message(message) => {
                        assert!(message.payload == large(messages));
                        messages += 1;
                    }
                    Update::Confirmed(slot) => {
                        let is_large = |action: &Action| matches!(action, Action::Input { payload, .. } if *payload == large(9));
                        inputs +=
                            slot.events.iter().filter(|own| is_large(&own.event.action)).count();
                    }
                    other => panic!("{other:?}"),
                }
            }
        }
    });
}

#[test]
fn a_game_at_sixty_inputs_a_second_loses_none() {
    heavily(async {
        let folder = Folder::new();
        let up = cluster(&folder);
        let mut players = seat_four(&up).await;
        let mut frame = tokio::time::interval(Duration::from_secs(1) / 60);
        for _ in 0..360 {
            frame.tick().await;
            players.iter_mut().for_each(|player| _ = player.play().send(vec![0; 200]).unwrap());
        }
        for player in &mut players {
            let (seat, mut sequences) = (player.play().seat(), Vec::new());
            while sequences.last() != Some(&360) {
                let Update::Confirmed(slot) = player.next(Some).await else {
                    panic!("an input is lost after {sequences:?}")
                };
                sequences.extend(slot.events.iter().filter_map(|own| match own.event.action {
                    Action::Input { sequence, .. } if own.event.seat == seat && own.accepted => {
                        Some(sequence)
                    }
                    _ => None,
                }));
            }
            assert!(sequences.into_iter().eq(1..=360));
        }
    });
}
