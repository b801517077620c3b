//! Starting a cluster, running it, and what a test can do to it.

use std::time::Duration;

use muster_admission::Load;
use muster_gateway_core::Gateway;
use muster_matchmaker_core::Matchmaker;
use muster_model::{Address, Endpoints, Machine, Peer, QuicEndpoint, Refusal, Reply};
use muster_records::MemoryStore;
use muster_server_core::GameServer;
use muster_server_core::hosted::HostedMatch;
use muster_types::{Incarnation, ServerName, Time, Timestamp};
use rand::RngExt;

use crate::bot::Bot;
use crate::games::games;
use crate::network::Pending;
use crate::process::{Clock, Kind, Node, server_name};
use crate::world::{Blueprint, World};

/// A condition that is not met in this much virtual time never will be.
const PATIENCE: Duration = Duration::from_mins(10);
const NEVER: Time = Time::from_micros(i64::MAX);

impl World {
    /// Starts the cluster, and runs it until it can serve.
    pub fn new(blueprint: Blueprint) -> Self {
        let mut world = Self::empty(blueprint);
        (0..world.gateways.len()).for_each(|at| world.start_gateway(at));
        (0..world.matchmakers.len()).for_each(|at| world.start_matchmaker(at));
        (0..world.servers.len()).for_each(|server| world.restart_server(server));
        world.run(Duration::from_secs(2) + 4 * world.blueprint.between_regions);
        world
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn server_name(server: usize) -> ServerName {
        server_name(server)
    }

    /// Returns a clock for a process that starts now, and what it reads.
    pub(crate) fn new_clock(&mut self) -> (Clock, Time) {
        let clock = match self.blueprint.drift {
            0 => Clock::default(),
            most => Clock {
                ahead_micros: self.rng.random_range(0..3_600_000_000) - self.now.as_micros(),
                drift: self.rng.random_range(-most..=most),
            },
        };
        (clock, clock.read(self.now))
    }

    pub(crate) fn start_gateway(&mut self, at: usize) {
        let (clock, now) = self.new_clock();
        let Blueprint { gateway, server, .. } = &self.blueprint;
        let region = self.region_of(Node::Gateway(at)).map(Self::region_name);
        let settings = muster_gateway_core::Settings { region, ..gateway.clone() };
        let mut machine = Gateway::new(now, settings, server.timing, self.rng.random());
        machine.advertise(Address::new(&format!("gateway-{at}")));
        self.install(at, Some(machine), clock);
    }

    pub(crate) fn start_matchmaker(&mut self, at: usize) {
        let ((clock, now), settings) = (self.new_clock(), self.blueprint.matchmaker.clone());
        let incarnation = Incarnation(self.rng.random());
        let address = Address::new(&format!("matchmaker-{at}"));
        let machine = Matchmaker::new(now, incarnation, address, settings, self.rng.random());
        self.install(at, Some(machine), clock);
    }

    /// Kills the first matchmaker, and starts another, which must wait for the lease.
    pub fn restart_matchmaker(&mut self) {
        self.start_matchmaker(0);
    }

    /// Returns the indices in `matches` of the matches that a server has hosted.
    pub(crate) fn hosted_by(&self, server: usize) -> Vec<usize> {
        (0..self.mirrors.len()).filter(|&at| self.mirrors[at].0 == server).collect()
    }

    /// Kills a game server, with its matches.
    pub fn kill_server(&mut self, server: usize) {
        for at in self.hosted_by(server) {
            self.install::<HostedMatch>(at, None, Clock::default());
        }
        self.install::<GameServer>(server, None, Clock::default());
    }

    /// A game server's host refuses connections until it restarts. Its links to other mirrors stay.
    pub fn refuse_connections(&mut self, server: usize) {
        self.servers[server].refuses = true;
    }

    /// Stops a game server and its matches for a while. What is sent to it waits.
    pub fn pause_server(&mut self, server: usize, duration: Duration) {
        self.stall_server(server, duration);
        for at in self.hosted_by(server) {
            self.stall::<HostedMatch>(at, self.now + duration);
        }
    }

    pub fn is_running(&self, server: usize) -> bool {
        self.servers[server].machine.is_some()
    }

    /// Cuts a game server off from the other game servers, and from nothing else.
    pub fn isolate(&mut self, server: usize) {
        for other in (0..self.servers.len()).map(Node::Server) {
            self.cut(Node::Server(server), other, NEVER);
            self.cut(other, Node::Server(server), NEVER);
        }
    }

    /// For a while, a game server reaches no gateway and no matchmaker. Its players still reach it.
    pub fn cut_from_cluster(&mut self, server: usize, duration: Duration) {
        let gateways = (0..self.gateways.len()).map(Node::Gateway);
        for other in gateways.chain((0..self.matchmakers.len()).map(Node::Matchmaker)) {
            self.cut(Node::Server(server), other, self.now + duration);
            self.cut(other, Node::Server(server), self.now + duration);
        }
    }

    /// For a while, no matchmaker can reach a game server.
    pub fn withhold_deliveries(&mut self, server: usize, duration: Duration) {
        for matchmaker in (0..self.matchmakers.len()).map(Node::Matchmaker) {
            self.cut(matchmaker, Node::Server(server), self.now + duration);
        }
    }

    /// Kills a game server, with its matches, and starts another in its place.
    pub fn restart_server(&mut self, server: usize) {
        self.kill_server(server);
        let name = Self::server_name(server);
        let address = Address::new(name.as_str());
        let quic = Some(QuicEndpoint { url: address.clone(), certificate_hashes: Vec::new() });
        let endpoints = Endpoints { public: address.clone(), internal: None, quic };
        let region = self.region_of(Node::Server(server)).map(Self::region_name);
        let me = Peer { name, incarnation: Incarnation(self.rng.random()), address, region };
        let capacity = self.blueprint.capacities[server];
        let settings = muster_server_core::Settings { capacity, ..self.blueprint.server.clone() };
        let (clock, now) = self.new_clock();
        let mut machine = GameServer::new(now, me, endpoints, settings, games());
        machine.recover(
            self.disks.iter().filter(|(at, _)| at.0 == server).map(|(_, report)| report.clone()),
        );
        self.install(server, Some(machine), clock);
    }

    /// Stops a game server's sessions for a while. What is sent to it waits.
    pub fn stall_server(&mut self, server: usize, duration: Duration) {
        self.stall::<GameServer>(server, self.now + duration);
    }

    pub fn stall_gateways(&mut self, duration: Duration) {
        (0..self.gateways.len()).for_each(|at| self.stall::<Gateway>(at, self.now + duration));
    }

    pub fn set_store_up(&mut self, up: bool) {
        self.store_down_until = if up { Time::ZERO } else { NEVER };
    }

    pub fn store(&mut self) -> &mut MemoryStore {
        &mut self.store
    }

    pub fn loads(&mut self) -> Vec<Load> {
        (0..self.servers.len())
            .map(|at| self.on_server(at, |server, now| server.load(now).load))
            .collect()
    }

    /// Calls a game server directly, now.
    pub fn on_server<T>(
        &mut self,
        server: usize,
        call: impl FnOnce(&mut GameServer, Time) -> T,
    ) -> T {
        self.apply(server, call).expect("the server runs")
    }

    pub fn on_gateway<T>(&mut self, call: impl FnOnce(&mut Gateway, Time) -> T) -> T {
        self.apply(0, call).expect("the gateway runs")
    }

    pub fn on_gateways(&mut self, call: impl Fn(&mut Gateway, Time)) {
        for at in 0..self.gateways.len() {
            self.apply(at, &call);
        }
    }

    pub fn on_matchmaker<T>(&mut self, call: impl FnOnce(&mut Matchmaker, Time) -> T) -> T {
        self.apply(0, call).expect("the matchmaker runs")
    }

    /// Sends a request to either gateway, and runs until it is answered.
    pub fn ask_gateway<T: Send + 'static>(
        &mut self,
        request: impl FnOnce(&mut Gateway, Time, Reply<T>) + Send + 'static,
    ) -> Result<T, Refusal> {
        let gateway = self.any_gateway();
        let pending = self.begin(gateway, request);
        self.finish(pending)
    }

    pub(crate) fn any_gateway(&mut self) -> usize {
        self.rng.random_range(0..self.gateways.len())
    }

    /// Runs until a request is answered.
    pub fn finish<T>(&mut self, pending: Pending<T>) -> Result<T, Refusal> {
        let mut outcome = None;
        self.run_until(|_| {
            outcome = pending.0.try_recv().ok();
            outcome.is_some()
        });
        outcome.expect("the run ended on it")
    }

    pub fn run(&mut self, duration: Duration) {
        let end = self.now + duration;
        self.schedule(duration, |_| {});
        self.run_until(|world| world.now >= end);
    }

    /// # Panics
    /// If the condition is not met within ten minutes of virtual time.
    #[track_caller]
    pub fn run_until(&mut self, mut condition: impl FnMut(&mut Self) -> bool) {
        let deadline = self.now + PATIENCE;
        while !condition(self) {
            assert!(
                self.now < deadline,
                "seed {}: the condition was never met",
                self.blueprint.seed
            );
            self.advance();
        }
    }

    /// Jumps to the next thing that is due, and does it.
    pub(crate) fn advance(&mut self) {
        while let Ok(task) = self.post.1.try_recv() {
            task(self);
        }
        let task = self.agenda.keys().next().map(|&(due, _)| (due, None));
        let alarm = self.alarms.first().map(|&(due, kind, at)| (due, Some((kind, at))));
        let next = alarm.into_iter().chain(task).min_by_key(|&(due, _)| due);
        let (due, alarm) = next.expect("a cluster always has something due");
        self.now = self.now.max(due);
        self.store.set_clock(Timestamp(self.now.as_millis() + self.store_clock_ahead_ms));
        let _span = tracing::info_span!("at", ms = self.now.as_millis()).entered();
        match alarm {
            Some((Kind::Gateway, at)) => self.apply(at, Gateway::wake),
            Some((Kind::Matchmaker, at)) => self.apply(at, Matchmaker::wake),
            Some((Kind::Server, at)) => self.apply(at, GameServer::wake),
            Some((Kind::Match, at)) => self.apply(at, HostedMatch::wake),
            Some((Kind::Bot, at)) => self.apply(at, Bot::wake),
            None => self.agenda.pop_first().map(|(_, task)| task(self)),
        };
    }
}
