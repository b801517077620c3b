//! Play over QUIC: a server's end of each connection, and packets that are lost, repeated and reordered.

use std::time::Duration;

use bytes::Bytes;
use muster_messages::channel::{Channel, Transmit};
use muster_messages::socket::{self, LARGEST_REQUEST, Received};
use muster_messages::v1::{self, client_message};
use muster_model::StreamId;
use muster_model::wire::play_message;
use muster_server_core::GameServer;
use muster_types::Time;
use rand::RngExt;

use crate::network::LATENCY;
use crate::process::Node;
use crate::services::decode;
use crate::stream::{Direction, QuicEnd, Stream};
use crate::world::World;

/// Even in fair weather, this share of datagrams is lost, and as many come twice.
const MISHAPS: f64 = 0.05;
const DELAY_MILLIS: std::ops::Range<u64> = 5..120;
/// The stream sends a lost packet again after this long.
const RETRANSMISSION: Duration = Duration::from_millis(300);
/// A server gives up a connection that is silent for this long.
const IDLE_LIMIT: Duration = Duration::from_secs(10);

impl World {
    pub(crate) fn connect_quic(&mut self, key: StreamId, bot: usize, server: usize, first: Bytes) {
        let channel = Channel::new(self.now, LARGEST_REQUEST);
        let life = self.servers[server].life;
        let end = QuicEnd { bot, server, life, channel, call: None, heard: self.now, alarm: None };
        self.quic_ends.insert(key, end);
        // The handshake takes two round trips.
        self.schedule(4 * LATENCY, move |world| {
            world.send_packet(key, Direction::Up, Transmit::Stream(first))
        });
    }

    pub(crate) fn send_packet(&mut self, key: StreamId, direction: Direction, packet: Transmit) {
        let is_repeated = matches!(packet, Transmit::Datagram(_)) && self.rng.random_bool(MISHAPS);
        for packet in std::iter::repeat_n(packet, 1 + usize::from(is_repeated)) {
            let delay = Duration::from_millis(self.rng.random_range(DELAY_MILLIS));
            self.schedule(delay, move |world| world.land_packet(key, direction, packet));
        }
    }

    fn land_packet(&mut self, key: StreamId, direction: Direction, packet: Transmit) {
        let Some(&QuicEnd { bot, server, life, .. }) = self.quic_ends.get(&key) else { return };
        let is_lost = self.is_udp_blocked(direction)
            || self.rng.random_bool(MISHAPS)
            || match direction {
                Direction::Up => self.loses(Node::Bot(bot), Node::Server(server)),
                Direction::Down => self.loses(Node::Server(server), Node::Bot(bot)),
            };
        match (packet, direction) {
            (packet @ Transmit::Stream(_), _) if is_lost && self.exchanges.contains_key(&key) => {
                self.schedule(RETRANSMISSION, move |world| {
                    world.send_packet(key, direction, packet)
                });
            }
            _ if is_lost => {}
            (Transmit::Datagram(packet) | Transmit::Stream(packet), Direction::Down) => {
                self.respond(key, Ok(Some(packet.into())));
            }
            (Transmit::Datagram(packet) | Transmit::Stream(packet), Direction::Up) => {
                self.when_awake::<GameServer>(server, life, move |world| {
                    world.take_packet(key, packet)
                });
            }
        }
    }

    pub(crate) fn is_udp_blocked(&self, direction: Direction) -> bool {
        self.weather.udp_blocks.get(&direction).is_some_and(|&until| self.now < until)
    }

    fn take_packet(&mut self, key: StreamId, packet: Bytes) {
        let Some(end) = self.quic_ends.get_mut(&key) else { return };
        end.channel.receive(self.now, packet).expect("the client keeps the rules");
        end.heard = self.now;
        while let Some(end) = self.quic_ends.get_mut(&key)
            && let Some(message) = end.channel.take()
        {
            let v1::ClientMessage { call, kind } = decode(&message);
            match (kind, end.call) {
                (Some(client_message::Kind::Start(start)), None) => {
                    let stream = Stream::to(end.server, end.life, &start.token);
                    let stream = self.join_match(key, stream, &start.request);
                    self.quic_ends.entry(key).and_modify(|end| end.call = Some((call, stream)));
                    self.quic_joins += 1;
                }
                (Some(client_message::Kind::Request(request)), Some((_, stream))) => {
                    let message = play_message(decode(&request)).expect("the server knows it");
                    self.on_seat(stream, |hosted, now, seat| {
                        hosted.receive(now, seat, key, message)
                    });
                }
                (kind, _) => unreachable!("the client sends {kind:?}"),
            }
        }
        self.flush_quic(key);
    }

    pub(crate) fn answer_over_quic(&mut self, key: StreamId, answer: Received) {
        if let Some(QuicEnd { channel, call: Some((call, _)), .. }) = self.quic_ends.get_mut(&key)
            && channel.has_room()
        {
            channel.push(self.now, socket::answer(*call, answer));
            self.flush_quic(key);
        }
    }

    fn flush_quic(&mut self, key: StreamId) {
        let Some(end) = self.quic_ends.get_mut(&key) else { return };
        if self.now.since(end.heard) > IDLE_LIMIT {
            return self.close_quic(key);
        }
        let packets = Vec::from_iter(std::iter::from_fn(|| end.channel.poll_transmit(self.now)));
        let deadline = end.channel.next_deadline();
        if end.alarm.is_none_or(|armed| deadline < armed) {
            end.alarm = Some(deadline);
            let (server, life) = (end.server, end.life);
            self.schedule(deadline.since(self.now), move |world| {
                world
                    .when_awake::<GameServer>(server, life, move |world| world.ring(key, deadline));
            });
        }
        packets.into_iter().for_each(|packet| self.send_packet(key, Direction::Down, packet));
    }

    fn ring(&mut self, key: StreamId, deadline: Time) {
        let end = self.quic_ends.get_mut(&key);
        if end.and_then(|end| end.alarm.take_if(|armed| *armed == deadline)).is_some() {
            self.flush_quic(key);
        }
    }

    /// The client has let go. Its farewell may be lost, and its earlier packets may still arrive.
    pub(crate) fn leave_quic(&mut self, key: StreamId) {
        if self.quic_ends.contains_key(&key) && self.rng.random_bool(0.8) {
            self.schedule(3 * LATENCY, move |world| world.close_quic(key));
        }
    }

    fn close_quic(&mut self, key: StreamId) {
        if let Some(QuicEnd { call: Some((_, stream)), .. }) = self.quic_ends.remove(&key) {
            self.when_awake::<GameServer>(stream.server, stream.life, move |world| {
                world.on_seat(stream, |hosted, _, seat| hosted.detach(seat, key));
            });
        }
    }
}
