//! Drives the admission core through a stream of players, jumping from one instant to the next.
//!
//! It stands in for the gateway and the game servers, with no network between them, and holds no
//! rule of its own beyond the order within an instant: departures, failures and returns first,
//! then every queue is served, then waiters move, then newcomers arrive.

mod observer;
mod player;
mod timers;

use std::time::Duration;

use muster_admission::{
    Admission, Assignment, Event, Load, Move, Presence, ServerView, Settings, plan_moves,
};
use muster_types::{PlayerId, Shares, Time};
use slab::Slab;

pub(crate) use self::observer::{Fate, Observer, Totals};
pub(crate) use self::player::Player;
use self::timers::{Timer, Timers};
use crate::Server;

/// This many waiters are looked at before a queue is judged to have nobody who can move.
const MOVE_BATCH: usize = 16;

#[derive(Debug, Clone)]
pub(crate) struct Setup<'a> {
    pub(crate) servers: &'a [Server],
    pub(crate) assignment: Assignment,
    pub(crate) settings: Settings,
    /// Waiters are moved to servers with room this often, or never if `None`.
    pub(crate) move_interval: Option<Duration>,
    pub(crate) outages: &'a [Outage],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Outage {
    pub(crate) server: usize,
    pub(crate) from: Time,
    pub(crate) until: Time,
}

/// Runs until nobody is left to arrive, to wait or to lose a seat. `players` must be in order of arrival.
pub(crate) fn run<'a>(
    setup: &'a Setup<'a>,
    players: impl Iterator<Item = Player<'a>>,
    observer: &mut impl Observer,
) {
    let mut engine = Engine::new(setup, observer);
    let mut players = players.peekable();
    let last_failure = setup.outages.iter().map(|outage| outage.from).max().unwrap_or_default();
    loop {
        let arrival = players.peek().map(|player| player.arrived);
        let may_fail = engine.now < last_failure && !engine.players.is_empty();
        let undecided = arrival.is_some() || engine.totals.load.waiting > 0 || may_fail;
        let timer = engine.timers.next().filter(|_| undecided);
        let Some(now) = arrival.into_iter().chain(timer).min() else { return };
        engine.advance(now);
        while let Some(player) = players.next_if(|player| player.arrived <= now) {
            engine.arrive(player);
        }
    }
}

struct Host {
    admission: Admission,
    /// This counts the outages under way, since they may overlap.
    outages: u32,
    wake: Option<Time>,
}

struct Engine<'a, 'o, O> {
    setup: &'a Setup<'a>,
    observer: &'o mut O,
    now: Time,
    timers: Timers,
    /// A player's id is their key here, and is used again once they have left.
    players: Slab<Player<'a>>,
    hosts: Vec<Host>,
    /// This is always current. A server that is down has no capacity, so no rule picks it.
    fleet: Vec<ServerView>,
    totals: Totals,
    /// These servers' queues may have someone to admit.
    to_serve: Vec<usize>,
    moves_scheduled: bool,
}

impl<'a, 'o, O: Observer> Engine<'a, 'o, O> {
    fn new(setup: &'a Setup<'a>, observer: &'o mut O) -> Self {
        let mut engine = Self {
            setup,
            observer,
            now: Time::ZERO,
            timers: Timers::default(),
            players: Slab::new(),
            hosts: Vec::new(),
            fleet: Vec::new(),
            totals: Totals::default(),
            to_serve: Vec::new(),
            moves_scheduled: false,
        };
        for (index, Server { name, capacity, band, .. }) in setup.servers.iter().enumerate() {
            let admission = Admission::new(*capacity, setup.settings.clone());
            engine.hosts.push(Host { admission, outages: 0, wake: None });
            engine.fleet.push(ServerView {
                region: None,
                name: name.clone(),
                band: *band,
                load: Load::default(),
            });
            engine.report_load(index);
        }
        for &Outage { server, from, until } in setup.outages {
            engine.timers.set(from, Timer::Fail { server: server as u32 });
            engine.timers.set(until, Timer::Return { server: server as u32 });
        }
        engine
    }

    fn advance(&mut self, now: Time) {
        self.now = now;
        self.observer.advance(now, self.totals);
        while let Some(timer) = self.timers.pop_due(now) {
            match timer {
                Timer::Leave(id) => self.leave_if_due(id),
                Timer::Fail { server } => self.fail(server as usize),
                Timer::Return { server } => self.bring_back(server as usize),
                Timer::Wake { server } => self.to_serve.push(server as usize),
                Timer::MoveWaiters => {
                    self.serve_queues();
                    self.move_waiters();
                }
            }
        }
        self.serve_queues();
    }

    fn arrive(&mut self, player: Player<'a>) {
        let id = PlayerId(self.players.insert(player) as u64);
        self.assign(id);
        self.serve_queues();
    }

    /// Seats or queues a player, as a gateway does.
    fn assign(&mut self, id: PlayerId) {
        let player = self.player(id);
        let (request, applicant) = (player.request(), player.applicant(id));
        let Ok(route) = self.setup.assignment.route(&self.fleet, &request) else {
            return self.dismiss(id, Fate::Refused);
        };
        for server in route.ask {
            if self.hosts[server].admission.reserve(self.now, applicant) {
                self.hosts[server].admission.confirm(self.now, id);
                return self.seat(id, server);
            }
        }
        let admission = &mut self.hosts[route.wait_at].admission;
        if admission.enqueue(self.now, applicant, Presence::Present).is_err() {
            return self.dismiss(id, Fate::Refused);
        }
        self.begin_wait(id, route.wait_at);
    }

    fn begin_wait(&mut self, id: PlayerId, server: usize) {
        let now = self.now;
        let position = self.hosts[server].admission.position(now, id);
        let player = self.player(id);
        player.server = server;
        if player.arrived == now {
            player.estimate = position.and_then(|position| position.estimated_wait);
        }
        if let Some(gives_up) = player.leaves {
            self.timers.set(gives_up, Timer::Leave(id));
        }
        self.changed(server);
    }

    fn seat(&mut self, id: PlayerId, server: usize) {
        let player = &mut self.players[id.0 as usize];
        let leaves = self.now + player.stay;
        (player.seated, player.server, player.leaves) = (true, server, Some(leaves));
        self.observer.record(self.now, player, Fate::Admitted { server });
        self.totals.online += 1;
        self.timers.set(leaves, Timer::Leave(id));
        self.report_load(server);
    }

    fn leave_if_due(&mut self, id: PlayerId) {
        let player =
            self.players.get(id.0 as usize).filter(|player| player.leaves == Some(self.now));
        let Some(&Player { server, seated, .. }) = player else { return };
        self.hosts[server].admission.leave(self.now, id);
        self.changed(server);
        if seated {
            self.totals.online -= 1;
            self.players.remove(id.0 as usize);
        } else {
            self.dismiss(id, Fate::GaveUp);
        }
    }

    fn dismiss(&mut self, id: PlayerId, fate: Fate) {
        let player = self.players.remove(id.0 as usize);
        self.observer.record(self.now, &player, fate);
    }

    fn serve_queues(&mut self) {
        while let Some(server) = self.to_serve.pop() {
            while let Some(event) = self.hosts[server].admission.poll(self.now) {
                // Nothing expires: every seat is confirmed at once, and every waiter is present.
                if let Event::Admitted { player, .. } = event {
                    self.seat(player, server);
                }
            }
            let host = &mut self.hosts[server];
            let wake = host.admission.next_deadline();
            if std::mem::replace(&mut host.wake, wake) != wake
                && let Some(wake) = wake
            {
                self.timers.set(wake, Timer::Wake { server: server as u32 });
            }
        }
    }

    /// Only a change of load can make a move possible, so a fleet at rest sets no timer.
    fn schedule_moves(&mut self) {
        if let Some(interval) = self.setup.move_interval
            && self.totals.load.waiting > 0
            && !self.moves_scheduled
        {
            self.moves_scheduled = true;
            self.timers.set(self.now + interval, Timer::MoveWaiters);
        }
    }

    fn move_waiters(&mut self) {
        self.moves_scheduled = false;
        for server in 0..self.hosts.len() {
            while self.fleet[server].load.waiting > 0 && self.move_batch(server) {}
        }
    }

    /// Returns whether anyone moved.
    fn move_batch(&mut self, from: usize) -> bool {
        let (admission, here) = (&self.hosts[from].admission, &self.fleet[from].name);
        let request_of = |id: PlayerId| self.players.get(id.0 as usize).map(Player::request);
        let moves =
            plan_moves(admission, here, self.setup.assignment, &self.fleet, MOVE_BATCH, request_of);
        let mut moved = false;
        for Move { waiter, to } in moves {
            if self.hosts[to].admission.reserve(self.now, waiter) {
                self.hosts[to].admission.confirm(self.now, waiter.player);
                self.hosts[from].admission.move_out(self.now, waiter.player);
                self.observer.record(
                    self.now,
                    &self.players[waiter.player.0 as usize],
                    Fate::Moved,
                );
                self.seat(waiter.player, to);
                self.changed(from);
                moved = true;
            }
        }
        moved
    }

    fn fail(&mut self, server: usize) {
        let host = &mut self.hosts[server];
        host.outages += 1;
        let waiters = host.admission.waiters();
        host.admission = Admission::new(Shares::ZERO, self.setup.settings.clone());
        self.report_load(server);

        let mut displaced = Vec::new();
        for (key, player) in &mut self.players {
            if player.seated && player.server == server {
                player.displace(self.now);
                self.observer.record(self.now, player, Fate::Displaced);
                displaced.push(PlayerId(key as u64));
            }
        }
        self.totals.online -= displaced.len();
        for id in displaced.into_iter().chain(waiters.iter().map(|waiter| waiter.player)) {
            self.assign(id);
        }
    }

    fn bring_back(&mut self, server: usize) {
        let host = &mut self.hosts[server];
        host.outages -= 1;
        if host.outages == 0 {
            let capacity = self.setup.servers[server].capacity;
            host.admission = Admission::new(capacity, self.setup.settings.clone());
            self.report_load(server);
        }
    }

    fn changed(&mut self, server: usize) {
        self.report_load(server);
        self.to_serve.push(server);
    }

    fn report_load(&mut self, server: usize) {
        let new = self.hosts[server].admission.load();
        let old = std::mem::replace(&mut self.fleet[server].load, new);
        self.observer.load_changed(server, new);
        let total = &mut self.totals.load;
        total.capacity = total.capacity + new.capacity - old.capacity;
        total.used = total.used + new.used - old.used;
        total.waiting = total.waiting + new.waiting - old.waiting;
        self.schedule_moves();
    }

    fn player(&mut self, id: PlayerId) -> &mut Player<'a> {
        &mut self.players[id.0 as usize]
    }
}
