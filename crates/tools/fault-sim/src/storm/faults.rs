//! The faults of a storm. They overlap freely, and each ends by itself.

use std::time::Duration;

use muster_gateway_core::Gateway;
use muster_matchmaker_core::Matchmaker;
use muster_server_core::GameServer;
use muster_server_core::hosted::HostedMatch;
use muster_types::Time;
use rand::RngExt;

use super::cluster::pick;
use crate::machines::Simulated;
use crate::process::{Clock, Node};
use crate::stream::Direction;
use crate::world::World;

/// At most this many mirrors fade in a storm, beside its other faults.
const FADES: usize = 2;

#[derive(Debug, Clone, Copy)]
enum Fault {
    /// The process is started again when the fault ends. If its host dies too, nobody is told.
    Crash {
        node: Node,
        with_host: bool,
    },
    Pause(Node),
    Drain(usize),
    Partition {
        from: Node,
        to: Node,
        both_ways: bool,
    },
    Isolation {
        node: Node,
        inbound: bool,
        outbound: bool,
    },
    /// Every bot's datagrams are dropped in these directions, and TCP passes.
    UdpBlock {
        up: bool,
        down: bool,
    },
    /// The hosts of all its gateways and game servers die. The store's region is spared these two.
    RegionLoss(usize),
    RegionCutOff(usize),
    Loss(f64),
    Lag(f64),
    StoreOutage,
    /// The allocator has no server to give.
    NoCapacity,
    /// The store's clock jumps by this many milliseconds.
    StoreClockStep(i64),
}

impl World {
    /// Schedules faults that are all over by `end`, and says how many.
    pub(super) fn plan_faults(&mut self, end: Time) -> u64 {
        let (storm, count) = (end.since(self.now), self.rng.random_range(3..=24));
        for _ in 0..count {
            let delay = storm.mul_f64(self.rng.random());
            let longest = pick(&mut self.rng, &[1, 4, 8, 8, 16, 40]);
            let length = Duration::from_secs(longest).mul_f64(self.rng.random());
            self.schedule(delay, move |world| {
                let (fault, until) = (world.choose_fault(), end.min(world.now + length));
                tracing::warn!(?fault, until = until.as_millis());
                world.inflict(fault, until);
            });
        }
        for _ in 0..FADES {
            let delay = storm.mul_f64(self.rng.random()) / 2;
            self.schedule(delay, move |world| world.fade_a_mirror(end));
        }
        count
    }

    fn any_server(&mut self) -> usize {
        self.rng.random_range(0..self.servers.len())
    }

    /// Game servers and the leader are the likeliest.
    fn any_process(&mut self) -> Node {
        let leads = |matchmaker: &Matchmaker| matchmaker.activity().is_ok();
        let leader =
            self.matchmakers.iter().position(|process| process.machine.as_ref().is_some_and(leads));
        match self.rng.random_range(0..10) {
            0 => Node::Gateway(self.any_gateway()),
            1 => Node::Matchmaker(self.rng.random_range(0..self.matchmakers.len())),
            2 | 3 => Node::Matchmaker(leader.unwrap_or_default()),
            _ => Node::Server(self.any_server()),
        }
    }

    fn any_node(&mut self) -> Node {
        match self.rng.random_range(0..9) {
            0 => Node::Store,
            1 => Node::Studio,
            2 => Node::Bot(self.rng.random_range(0..self.bots.len())),
            _ => self.any_process(),
        }
    }

    fn choose_fault(&mut self) -> Fault {
        let [heads, tails]: [bool; 2] = self.rng.random();
        if self.blueprint.regions > 1 && self.rng.random_bool(0.15) {
            self.regions_struck += 1;
            let region = self.rng.random_range(1..self.blueprint.regions);
            return if heads { Fault::RegionLoss(region) } else { Fault::RegionCutOff(region) };
        }
        match self.rng.random_range(0..25) {
            0..5 => Fault::Crash { node: self.any_process(), with_host: heads },
            5..8 => Fault::Pause(self.any_process()),
            8..10 => Fault::Drain(self.any_server()),
            10..15 => {
                Fault::Partition { from: self.any_node(), to: self.any_node(), both_ways: heads }
            }
            15..18 => Fault::Isolation {
                node: self.any_node(),
                inbound: heads,
                outbound: tails || !heads,
            },
            18 => Fault::Loss(self.rng.random_range(0.01..0.3)),
            19 => Fault::Lag(self.rng.random_range(0.01..0.3)),
            20 => Fault::StoreOutage,
            21 => Fault::NoCapacity,
            22..24 => Fault::UdpBlock { up: heads, down: tails || !heads },
            _ => Fault::StoreClockStep(self.rng.random_range(-6000..=6000)),
        }
    }

    fn inflict(&mut self, fault: Fault, until: Time) {
        match fault {
            Fault::Crash { node: Node::Gateway(at), with_host } => {
                self.crash::<Gateway>(at, with_host, until, Self::start_gateway);
            }
            Fault::Crash { node: Node::Matchmaker(at), with_host } => {
                self.crash::<Matchmaker>(at, with_host, until, Self::start_matchmaker);
            }
            Fault::Crash { node: Node::Server(at), with_host } => {
                self.kill_server(at);
                if !with_host {
                    self.reset_streams(at);
                }
                self.crash::<GameServer>(at, with_host, until, Self::restart_server);
            }
            Fault::Pause(Node::Gateway(at)) => self.stall::<Gateway>(at, until),
            Fault::Pause(Node::Matchmaker(at)) => self.stall::<Matchmaker>(at, until),
            Fault::Pause(Node::Server(at)) => {
                self.stall::<GameServer>(at, until);
                self.hosted_by(at)
                    .into_iter()
                    .for_each(|hosted| self.stall::<HostedMatch>(hosted, until));
            }
            Fault::Crash { .. } | Fault::Pause(_) => unreachable!("only processes are chosen"),
            Fault::Drain(at) => self.resume(at, |server: &mut GameServer, now| server.drain(now)),
            Fault::Partition { from, to, both_ways } => {
                self.cut_between(from, to, [true, both_ways], until)
            }
            Fault::Isolation { node, inbound, outbound } => {
                for other in self.nodes() {
                    self.cut_between(node, other, [outbound, inbound], until);
                }
            }
            Fault::UdpBlock { up, down } => {
                let blocked = [up.then_some(Direction::Up), down.then_some(Direction::Down)];
                self.weather
                    .udp_blocks
                    .extend(blocked.into_iter().flatten().map(|way| (way, until)));
            }
            Fault::RegionLoss(region) => {
                for node in self.nodes_in(region) {
                    self.inflict(Fault::Crash { node, with_host: true }, until);
                }
            }
            Fault::RegionCutOff(region) => self.cut_off_region(region, until),
            Fault::Loss(share) => self.weather.loss = (share, until),
            Fault::Lag(share) => self.weather.lag = (share, until),
            Fault::StoreOutage => self.store_down_until = until.max(self.store_down_until),
            Fault::NoCapacity => {
                self.allocator.is_full = true;
                self.schedule(until.since(self.now), |world| world.allocator.is_full = false);
            }
            Fault::StoreClockStep(millis) => self.store_clock_ahead_ms += millis,
        }
    }

    fn cut_between(&mut self, one: Node, other: Node, [there, back]: [bool; 2], until: Time) {
        if there {
            self.cut(one, other, until);
        }
        if back {
            self.cut(other, one, until);
        }
    }

    fn crash<M: Simulated>(
        &mut self,
        at: usize,
        with_host: bool,
        until: Time,
        start: fn(&mut Self, usize),
    ) {
        self.install::<M>(at, None, Clock::default());
        let process = &mut M::processes(self)[at];
        process.refuses = !with_host;
        let life = process.life;
        self.schedule(until.since(self.now), move |world| {
            if M::processes(world)[at].life == life {
                start(world, at);
            }
        });
    }

    /// Does what an orchestrator does for the servers that have drained and exited.
    pub(super) fn restart_drained(&mut self) {
        for at in 0..self.servers.len() {
            if self.servers[at].has_exited {
                self.reset_streams(at);
                self.restart_server(at);
            }
        }
    }
}
