//! The simulation's drivers: what becomes of each machine's effects.

use muster_gateway_core::Gateway;
use muster_matchmaker_core::Matchmaker;
use muster_server_core::GameServer;
use muster_server_core::hosted::{self, HostedMatch};

use crate::bot::{self, Bot, Told};
use crate::machines::Simulated;
use crate::process::{Kind, Node, Process, place_of};
use crate::stream::Item;
use crate::world::World;

impl Simulated for Gateway {
    const KIND: Kind = Kind::Gateway;

    fn processes(world: &mut World) -> &mut Vec<Process<Self>> {
        &mut world.gateways
    }

    fn node(_: &World, at: usize) -> Node {
        Node::Gateway(at)
    }

    fn check(&self, world: &mut World, _: usize) {
        world.judge(|referee, _| referee.check_bounds(self.held_counts()));
    }

    fn perform(world: &mut World, at: usize, effect: muster_gateway_core::Effect) {
        match effect {
            muster_gateway_core::Effect::Answer(answer) => answer.deliver(),
            muster_gateway_core::Effect::Query(query) => world.query(at, query),
            muster_gateway_core::Effect::Call(call) => world.call(at, call),
            // Here a password is its own hash.
            muster_gateway_core::Effect::HashPassword(password, then) => {
                world.resume(at, then.with(Ok(password.0)))
            }
            muster_gateway_core::Effect::CheckPassword(password, hash, then) => {
                world.resume(at, then.with(Ok(password.0 == hash)));
            }
        }
    }
}

impl Simulated for Matchmaker {
    const KIND: Kind = Kind::Matchmaker;

    fn processes(world: &mut World) -> &mut Vec<Process<Self>> {
        &mut world.matchmakers
    }

    fn node(_: &World, at: usize) -> Node {
        Node::Matchmaker(at)
    }

    fn check(&self, world: &mut World, _: usize) {
        world.judge(|referee, _| referee.check_bounds(self.held_counts()));
    }

    fn perform(world: &mut World, at: usize, effect: muster_matchmaker_core::Effect) {
        match effect {
            muster_matchmaker_core::Effect::Answer(answer) => answer.deliver(),
            muster_matchmaker_core::Effect::Query(query) => world.query(at, query),
            muster_matchmaker_core::Effect::Call(call) => world.call(at, call),
            muster_matchmaker_core::Effect::Allocate(request, then) => {
                world.allocate(at, *request, then)
            }
            muster_matchmaker_core::Effect::Searching(_)
            | muster_matchmaker_core::Effect::LedBy(_) => {}
        }
    }
}

impl Simulated for GameServer {
    const KIND: Kind = Kind::Server;

    fn processes(world: &mut World) -> &mut Vec<Process<Self>> {
        &mut world.servers
    }

    fn node(_: &World, at: usize) -> Node {
        Node::Server(at)
    }

    fn check(&self, world: &mut World, at: usize) {
        world.judge(|referee, store| referee.check_seats(store, at, self));
        world.judge(|referee, _| referee.check_bounds(self.held_counts()));
    }

    fn perform(world: &mut World, at: usize, effect: muster_server_core::Effect) {
        match effect {
            muster_server_core::Effect::Answer(answer) => answer.deliver(),
            muster_server_core::Effect::Call(call) => world.call(at, call),
            muster_server_core::Effect::Send(stream, item) => {
                world.send_down(stream, Item::Session(item))
            }
            muster_server_core::Effect::Close(stream, cause) => {
                world.send_down(stream, Item::End(cause))
            }
            muster_server_core::Effect::Trust(_) => {}
            muster_server_core::Effect::Keep(report) => {
                _ = world.disks.insert((at, report.id), *report)
            }
            muster_server_core::Effect::Discard(id) => _ = world.disks.remove(&(at, id)),
            muster_server_core::Effect::Host(hosted) => {
                world.mirrors.push((at, hosted.id()));
                world.matches.push(Process::default());
                world.install(world.matches.len() - 1, Some(*hosted), world.servers[at].clock);
            }
            muster_server_core::Effect::Revise(id, roster) => {
                _ = world.on_mirror(at, id, |mirror, now| mirror.revise(now, roster))
            }
            muster_server_core::Effect::Release(id, seat) => {
                _ = world.on_mirror(at, id, |mirror, _| mirror.release(seat))
            }
            muster_server_core::Effect::Vacate(id, seat) => {
                _ = world.on_mirror(at, id, |mirror, now| mirror.vacate(now, seat))
            }
            muster_server_core::Effect::WindUp(id) => {
                _ = world.on_mirror(at, id, |mirror, now| mirror.wind_up(now))
            }
            muster_server_core::Effect::Dismiss(id) => {
                _ = world.on_mirror(at, id, |mirror, _| mirror.dismiss())
            }
        }
    }
}

impl Simulated for HostedMatch {
    const KIND: Kind = Kind::Match;

    fn processes(world: &mut World) -> &mut Vec<Process<Self>> {
        &mut world.matches
    }

    fn node(world: &World, at: usize) -> Node {
        Node::Server(world.mirrors[at].0)
    }

    fn check(&self, world: &mut World, _: usize) {
        world.histories.check(world.blueprint.seed, self);
        world.judge(|referee, _| referee.check_backlog(self));
    }

    fn perform(world: &mut World, at: usize, effect: hosted::Effect) {
        let (server, id) = world.mirrors[at];
        match effect {
            hosted::Effect::Send(streams, item) => {
                for (stream, item) in streams.into_iter().zip(std::iter::repeat(item)) {
                    world.send_down(stream, Item::Play(item));
                }
            }
            hosted::Effect::Close(stream, cause) => world.send_down(stream, Item::End(cause)),
            hosted::Effect::Relay(peer, batch) => {
                let peer = place_of(peer.as_str());
                world.transmit((Node::Server(server), Node::Server(peer)), move |world| {
                    world.tell_mirror(peer, id, |mirror, now| mirror.relay(now, *batch));
                });
            }
            hosted::Effect::Left(seat) => {
                world.resume(server, move |host: &mut GameServer, _| host.give_up_seat(id, seat))
            }
            hosted::Effect::MirrorStatus(status) => {
                world.resume(server, |host: &mut GameServer, _| host.take_mirror_status(status))
            }
            hosted::Effect::Log(part) => {
                // As in the program, it cannot be overtaken by the match's report.
                let life = world.servers[server].life;
                world.deliver(server, life, |host: &mut GameServer, _| host.upload_log(part))
            }
            hosted::Effect::Ended(report) => {
                world.resume(server, |host: &mut GameServer, _| host.conclude(report))
            }
        }
    }
}

impl Simulated for Bot {
    const KIND: Kind = Kind::Bot;

    fn processes(world: &mut World) -> &mut Vec<Process<Self>> {
        &mut world.bots
    }

    fn node(_: &World, at: usize) -> Node {
        Node::Bot(at)
    }

    fn perform(world: &mut World, at: usize, effect: bot::Effect) {
        match effect {
            bot::Effect::Network(effect) => world.carry(at, effect),
            bot::Effect::Quit => world.close_exchanges(at),
            bot::Effect::LoseSignal => world.break_streams(at),
            bot::Effect::Told(Told::Account { first, given }) => {
                world.judge(|referee, store| referee.check_account(store, first, given));
                for bot in world.bots.iter_mut().flat_map(|process| &mut process.machine) {
                    bot.person.friends.insert(given);
                }
            }
            bot::Effect::Told(Told::Code(code)) => {
                for bot in world.bots.iter_mut().flat_map(|process| &mut process.machine) {
                    bot.person.match_code = Some(code.clone());
                }
            }
            bot::Effect::Told(Told::Match(id)) => world.judge(|referee, _| referee.check_match(id)),
            bot::Effect::Told(Told::Result(result)) => {
                world.judge(|referee, store| referee.check_result(store, &result));
            }
        }
    }
}
