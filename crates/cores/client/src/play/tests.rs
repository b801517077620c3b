//! A play against a scripted server, on a virtual clock.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use muster_messages::channel::{Channel, Transmit};
use muster_messages::socket::{self, Received};
use muster_messages::v1::play_response;
use prost::Message;

use super::*;
use crate::io::{Destination, Effect, Link, Pass, Shape, Start};

/// A message takes this many milliseconds each way.
const WAY: i64 = 40;

/// Says whether TCP passes, and whether UDP does up and down.
#[derive(Clone, Copy)]
struct Path {
    tcp: bool,
    up: bool,
    down: bool,
}

const CLEAR: Path = Path { tcp: true, up: true, down: true };
const NO_UDP: Path = Path { up: false, down: false, ..CLEAR };

struct Stage {
    io: Io,
    link: Arc<Link>,
    play: Play,
    now: i64,
    path: Path,
    up: VecDeque<(i64, Effect)>,
    down: VecDeque<(i64, Id, Received)>,
    channels: BTreeMap<Id, Channel>,
    /// The server sends the match on this exchange.
    current: Option<Id>,
    handshakes: usize,
    pauses: usize,
}

impl Stage {
    fn new(path: Path) -> Self {
        let mut io = Io::new(1, 1);
        let link = link(&mut io);
        let play = Play::new(&v1::Match::default(), Datagrams::Preferred);
        let (up, down, channels) = Default::default();
        Self {
            io,
            link,
            play,
            now: 0,
            path,
            up,
            down,
            channels,
            current: None,
            handshakes: 0,
            pauses: 0,
        }
    }

    /// Gives the time, within this span, after which play first used datagrams, or did not.
    fn run(&mut self, millis: i64, uses_datagrams: bool) -> Option<i64> {
        let uses = (0..millis).map(|_| self.step());
        Vec::from_iter(uses).iter().position(|&uses| uses == uses_datagrams).map(|at| at as i64)
    }

    fn step(&mut self) -> bool {
        self.now += 1;
        self.serve();
        while let Some((_, id, received)) = self.down.pop_front_if(|(due, ..)| *due <= self.now) {
            self.io.deliver(id, received);
        }
        if self.now % 50 == 0 {
            self.play.send("input".into(), None).unwrap();
        }
        self.io.begin_poll(Time::from_millis(self.now));
        self.play.poll(&mut self.io, &Route::Open(&self.link));
        self.up.extend(self.io.end_poll().map(|effect| (self.now + WAY, effect)));
        while let Some(update) = self.play.next_update() {
            self.pauses += usize::from(matches!(update.unwrap().unwrap(), Update::Paused(_)));
        }
        self.play.uses_datagrams()
    }

    fn serve(&mut self) {
        let now = Time::from_millis(self.now);
        // A radio that is silent holds TCP's bytes, and in the end delivers them.
        while let Some((_, effect)) =
            self.up.pop_front_if(|(due, _)| *due <= self.now && self.path.tcp)
        {
            match effect {
                Effect::Start(Start { exchange, to: Destination::Quic(_), request, .. }) => {
                    self.handshakes += 1;
                    if self.path.up {
                        let mut channel = Channel::new(now, 1024);
                        channel.receive(now, request).unwrap();
                        self.channels.insert(exchange, channel);
                        self.welcome(exchange);
                    }
                }
                Effect::Start(Start { exchange, shape: Shape::Duplex, .. }) => {
                    self.welcome(exchange)
                }
                Effect::Start(probe) => self.answer(probe.exchange, Ok(Some(Bytes::new()))),
                Effect::SendDatagram(id, packet) if self.path.up => {
                    self.channels.entry(id).and_modify(|own| own.receive(now, packet).unwrap());
                }
                _ => {}
            }
        }
        if let Some(current) = self.current.filter(|_| self.now % 50 == 0) {
            self.respond(current, play_response::Kind::Frame(v1::Frame::default()));
        }
        for (&id, channel) in &mut self.channels {
            while channel.take().is_some() {}
            while let Some(Transmit::Datagram(packet) | Transmit::Stream(packet)) =
                channel.poll_transmit(now)
            {
                self.down.extend(self.path.down.then_some((self.now + WAY, id, Ok(Some(packet)))));
            }
        }
    }

    fn welcome(&mut self, exchange: Id) {
        if let Some(older) = self.current.replace(exchange) {
            self.answer(older, Err(Error::new(Reason::Superseded, "replaced")));
        }
        self.respond(exchange, play_response::Kind::Welcome(Box::default()));
    }

    fn respond(&mut self, exchange: Id, kind: play_response::Kind) {
        self.answer(
            exchange,
            Ok(Some(v1::PlayResponse { kind: Some(kind) }.encode_to_vec().into())),
        );
    }

    fn answer(&mut self, exchange: Id, answer: Received) {
        match self.channels.get_mut(&exchange) {
            Some(channel) => channel.push(Time::from_millis(self.now), socket::answer(1, answer)),
            None => self.down.push_back((self.now + WAY, exchange, answer)),
        }
    }
}

fn link(io: &mut Io) -> Arc<Link> {
    let pass = Pass { token: String::new(), generation: 1, quic: Some(Default::default()) };
    io.link(v1::Endpoint::default(), Some(pass))
}

#[test]
fn with_udp_blocked_from_the_start_play_is_on_tcp_at_once_and_moves_when_udp_passes() {
    let mut stage = Stage::new(NO_UDP);
    assert_eq!(stage.run(2 * WAY + 1, true), None);
    assert!(
        stage.current.is_some()
            && stage.up.iter().any(|(_, effect)| matches!(effect, Effect::Start(_)))
    );
    assert_eq!(stage.run(30_000, true), None);
    assert_eq!(stage.handshakes, 3);
    stage.path = CLEAR;
    assert!(stage.run(30_000, true).is_some());
    assert_eq!(stage.pauses, 0);
}

#[test]
fn with_udp_blocked_either_way_in_mid_match_play_is_on_tcp_within_a_second() {
    for path in [NO_UDP, Path { up: false, ..CLEAR }, Path { down: false, ..CLEAR }] {
        let mut stage = Stage::new(CLEAR);
        assert!(stage.run(1000, true).is_some());
        stage.path = path;
        assert!(stage.run(1000, false).is_some());
        assert_eq!(stage.pauses, 0);
    }
}

#[test]
fn an_upgrade_whose_answers_are_lost_has_play_back_on_tcp_within_a_second() {
    let mut stage = Stage::new(Path { down: false, ..CLEAR });
    assert_eq!(stage.run(1000, true), None);
    assert!(stage.current.is_some_and(|current| !stage.channels.contains_key(&current)));
    assert_eq!((stage.handshakes, stage.pauses), (1, 0));
}

#[test]
fn a_gap_and_a_new_connection_for_the_session_leave_play_on_its_quic_connection() {
    let mut stage = Stage::new(CLEAR);
    stage.run(1000, true);
    stage.path = Path { tcp: false, ..NO_UDP };
    assert_eq!(stage.run(2000, false), None);
    stage.path = CLEAR;
    stage.link = link(&mut stage.io);
    assert_eq!(stage.run(10_000, false), None);
    assert_eq!((stage.handshakes, stage.pauses), (1, 0));
}
