//! Carries the bots' exchanges to the servers and back, as the client's driver and gRPC do.

use std::time::Duration;

use bytes::Bytes;
use muster_client_core::{Destination, Effect, Shape, Start};
use muster_game::Seat;
use muster_messages::channel::Transmit;
use muster_messages::socket::Received;
use muster_messages::{Error, v1};
use muster_model::play::Join;
use muster_model::wire::{play_join, play_message, play_response, session_item};
use muster_model::{Refusal, StreamId};
use muster_server_core::GameServer;
use muster_server_core::hosted::HostedMatch;
use muster_types::{MatchId, Time};
use prost::Message;
use rand::RngExt;

use crate::bot::Bot;
use crate::network::LATENCY;
use crate::process::{Node, place_of};
use crate::services::{Call, decode};
use crate::stream::{Direction, Exchange, Item, Stream};
use crate::world::World;

/// A client notices a broken stream within this time, unless its own timers are quicker.
const UNNOTICED_MILLIS: std::ops::Range<u64> = 0..3000;

impl World {
    pub(crate) fn carry(&mut self, bot: usize, effect: Effect) {
        let find = |id| {
            let mut exchanges = self.exchanges.iter();
            exchanges.find(|(_, own)| (own.bot, own.id) == (bot, id)).map(|(&key, _)| key)
        };
        match effect {
            Effect::Start(start) => self.start(bot, start),
            Effect::Send(id, request) => match find(id) {
                Some(key) if self.exchanges[&key].stream.is_some() => {
                    self.tell_match(key, &request)
                }
                Some(key) => self.send_packet(key, Direction::Up, Transmit::Stream(request)),
                None => {}
            },
            Effect::SendDatagram(id, packet) => {
                if let Some(key) = find(id) {
                    self.send_packet(key, Direction::Up, Transmit::Datagram(packet));
                }
            }
            Effect::Close(id) => find(id).into_iter().for_each(|key| self.close(key)),
            Effect::Disconnect(_) => {}
        }
    }

    fn start(
        &mut self,
        bot: usize,
        Start { exchange: id, shape, to, token, method, request }: Start,
    ) {
        self.counter += 1;
        let key = StreamId(self.counter);
        self.exchanges.insert(key, Exchange { bot, id, stream: None });
        let call =
            Call { key, from: Node::Bot(bot), token: token.unwrap_or_default(), method, request };
        match (to, shape) {
            // A bot in a region is given only that region's gateway.
            (Destination::Gateway(at), _) => {
                self.call_gateway(self.region_of(call.from).unwrap_or(at), call)
            }
            (Destination::Server { endpoint, .. }, _) if endpoint.server.is_empty() => {
                self.calls_to_learnt_gateways += 1;
                self.call_gateway(place_of(&endpoint.url), call)
            }
            (Destination::Quic(to), _) => {
                self.connect_quic(key, bot, place_of(&to.url), call.request)
            }
            (Destination::Server { endpoint, .. }, Shape::Unary) => {
                self.call_server(place_of(&endpoint.url), call)
            }
            (Destination::Server { endpoint, .. }, _) => {
                self.fallbacks += u64::from(shape == Shape::Duplex && self.has_blocked_quic(bot));
                self.open_stream(place_of(&endpoint.url), shape, call)
            }
        }
    }

    fn has_blocked_quic(&self, bot: usize) -> bool {
        [Direction::Up, Direction::Down].into_iter().any(|way| self.is_udp_blocked(way))
            && self.quic_ends.iter().any(|(key, end)| {
                end.bot == bot && end.call.is_some() && self.exchanges.contains_key(key)
            })
    }

    fn open_stream(&mut self, server: usize, shape: Shape, Call { key, token, request, .. }: Call) {
        let mut stream = Stream::to(server, self.servers[server].life, &token);
        stream.play = (shape == Shape::Duplex).then(|| (read_join(&request).0, None));
        self.exchanges.entry(key).and_modify(|exchange| exchange.stream = Some(stream));
        self.send_up(key, move |world, stream| {
            if shape == Shape::Duplex {
                let play = world.join_match(key, stream, &request).play;
                return world.stream(key).into_iter().for_each(|stream| stream.play = play);
            }
            let v1::OpenSessionRequest { after } = decode(&request);
            let open = |server: &mut GameServer, now| server.open(now, stream.session, key, after);
            if let Some(Err(refusal)) = world.apply(server, open) {
                world.send_down(key, Item::End(Some(refusal)));
            }
        });
    }

    /// Has a server take a play stream's first request. Gives the stream, with its seat if it has one.
    pub(crate) fn join_match(
        &mut self,
        key: StreamId,
        mut stream: Stream,
        request: &Bytes,
    ) -> Stream {
        let (id, had) = read_join(request);
        stream.play = Some((id, None));
        let joined = self.on_seat(stream, |hosted, now, seat| hosted.join(now, seat, key, had));
        match joined {
            Some(Ok((seat, Ok(())))) => stream.play = Some((id, Some(seat))),
            Some(Ok((_, Err(refusal))) | Err(refusal)) => {
                self.send_down(key, Item::End(Some(refusal)))
            }
            None => {}
        }
        stream
    }

    /// Finds a play stream's seat, and gives its match an input. Returns `None` if the server is dead.
    pub(crate) fn on_seat<T>(
        &mut self,
        Stream { server, session, play, .. }: Stream,
        step: impl FnOnce(&mut HostedMatch, Time, Seat) -> T,
    ) -> Option<Result<(Seat, T), Refusal>> {
        let (id, known) = play?;
        let seat = match known {
            Some(seat) => Ok(seat),
            None => self.apply(server, |server: &mut GameServer, _| server.seat(session, id))?,
        };
        Some(seat.and_then(|seat| {
            let output = self.on_mirror(server, id, |hosted, now| step(hosted, now, seat));
            Ok((seat, output.ok_or_else(|| Refusal::no_such("match"))?))
        }))
    }

    fn stream(&mut self, key: StreamId) -> Option<&mut Stream> {
        self.exchanges.get_mut(&key)?.stream.as_mut()
    }

    fn tell_match(&mut self, key: StreamId, request: &Bytes) {
        let message = play_message(decode(request)).expect("the client sends what a server knows");
        self.send_up(key, move |world, stream| {
            world.on_seat(stream, |hosted, now, seat| hosted.receive(now, seat, key, message));
        });
    }

    /// Has a stream's server do something, unless the stream breaks first.
    fn send_up(&mut self, key: StreamId, task: impl FnOnce(&mut Self, Stream) + Send + 'static) {
        let Some(&Exchange { bot, stream: Some(stream), .. }) = self.exchanges.get(&key) else {
            return;
        };
        let Stream { server, life, is_broken: false, .. } = stream else { return };
        if self.is_cut(Node::Bot(bot), Node::Server(server)) || self.servers[server].refuses {
            return self.break_stream(key);
        }
        self.schedule(LATENCY, move |world| {
            world.when_awake::<GameServer>(server, life, move |world| task(world, stream));
        });
    }

    pub(crate) fn reach_bot(&mut self, key: StreamId, item: Item) {
        let response = match item {
            Item::Session(item) => Ok(Some(session_item(*item).encode_to_vec())),
            Item::Play(item) => Ok(Some(play_response(item).encode_to_vec())),
            Item::End(cause) => cause.map_or(Ok(None), Err),
        };
        match self.exchanges.get(&key) {
            Some(&Exchange { bot, stream: Some(Stream { server, is_broken, .. }), .. }) => {
                if !is_broken && self.is_cut(Node::Server(server), Node::Bot(bot)) {
                    self.break_stream(key);
                } else if !is_broken {
                    self.respond(key, response);
                }
            }
            _ => self.answer_over_quic(key, received(response)),
        }
    }

    pub(crate) fn respond(&mut self, key: StreamId, response: Result<Option<Vec<u8>>, Refusal>) {
        let Some(&Exchange { bot, id, .. }) = self.exchanges.get(&key) else { return };
        self.apply(bot, |bot: &mut Bot, now| bot.receive(now, id, received(response)));
    }

    /// The client notices after a while, and only then may the server.
    fn break_stream(&mut self, key: StreamId) {
        let Some(stream) = self.stream(key) else { return };
        stream.is_broken = true;
        let unnoticed = Duration::from_millis(self.rng.random_range(UNNOTICED_MILLIS));
        self.schedule(unnoticed, move |world| {
            world.respond(key, Err(Refusal::unavailable("the connection broke")));
        });
    }

    fn close(&mut self, key: StreamId) {
        self.leave_quic(key);
        let is_noticed = self.rng.random_bool(0.5);
        self.stream(key).into_iter().for_each(|stream| stream.is_broken &= !is_noticed);
        self.send_up(key, move |world, stream @ Stream { server, session, .. }| {
            match stream.play {
                Some(_) => _ = world.on_seat(stream, |hosted, _, seat| hosted.detach(seat, key)),
                None => {
                    _ = world.apply(server, |server: &mut GameServer, now| {
                        server.detach(now, session, key)
                    })
                }
            }
        });
        self.exchanges.remove(&key);
    }

    fn exchanges_where(&self, test: impl Fn(&Exchange) -> bool) -> Vec<StreamId> {
        self.exchanges.iter().filter(|(_, exchange)| test(exchange)).map(|(&key, _)| key).collect()
    }

    pub(crate) fn close_exchanges(&mut self, bot: usize) {
        self.exchanges_where(|exchange| exchange.bot == bot)
            .into_iter()
            .for_each(|key| self.close(key));
    }

    pub(crate) fn break_streams(&mut self, bot: usize) {
        self.exchanges_where(|exchange| exchange.bot == bot)
            .into_iter()
            .for_each(|key| self.break_stream(key));
    }

    /// Resets every stream to a server whose process has ended.
    pub(crate) fn reset_streams(&mut self, server: usize) {
        for key in self.exchanges_where(|exchange| {
            exchange.stream.is_some_and(|stream| stream.server == server)
        }) {
            self.send_down(key, Item::End(Some(Refusal::unavailable("reset"))));
        }
    }
}

fn read_join(request: &Bytes) -> (MatchId, Join) {
    play_join(decode(request)).expect("a play begins with a join")
}

fn received(response: Result<Option<Vec<u8>>, Refusal>) -> Received {
    response.map(|bytes| bytes.map(Bytes::from)).map_err(|refusal| Error::from(&refusal))
}
