//! Messages between processes: each is delayed at random, so that they overtake each other, and is
//! lost if its link is down when it arrives.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use muster_gateway_core::Gateway;
use muster_matchmaker_core::Matchmaker;
use muster_model::calls::Call;
use muster_model::wire::watch_response;
use muster_model::{Address, Refusal, Reply, Then};
use muster_records::{Query, StoreError};
use muster_server_core::GameServer;
use muster_types::Time;
use rand::RngExt;

use crate::machines::Simulated;
use crate::process::{Node, place_of};
use crate::referee::Referee;
use crate::tokens::pass;
use crate::world::World;

/// Everything on a client's streams takes this long each way, and therefore stays in order.
pub(crate) const LATENCY: Duration = Duration::from_millis(20);
pub(crate) const TIMEOUT: Duration = Duration::from_secs(3);
const DELAY_MICROS: std::ops::Range<u64> = 100..15_000;
/// A straggler can arrive after its sender has given up on it.
const STRAGGLE_MICROS: std::ops::Range<u64> = 15_000..4_000_000;

/// A request that is on its way. [`World::finish`] gives its outcome.
#[must_use]
pub struct Pending<T>(pub(crate) mpsc::Receiver<Result<T, Refusal>>);

impl World {
    fn strikes(&mut self, (share, until): (f64, Time)) -> bool {
        self.now < until && self.rng.random_bool(share)
    }

    pub(crate) fn cut(&mut self, from: Node, to: Node, until: Time) {
        let end = self.weather.cuts.entry((from, to)).or_default();
        *end = until.max(*end);
    }

    pub(crate) fn is_cut(&self, from: Node, to: Node) -> bool {
        self.weather.cuts.get(&(from, to)).is_some_and(|&until| self.now < until)
    }

    pub(crate) fn loses(&mut self, from: Node, to: Node) -> bool {
        self.is_cut(from, to) || self.strikes(self.weather.loss)
    }

    fn send(&mut self, (from, to): (Node, Node), task: impl FnOnce(&mut Self) + Send + 'static) {
        let micros = if self.strikes(self.weather.lag) { STRAGGLE_MICROS } else { DELAY_MICROS };
        let delay = Duration::from_micros(self.rng.random_range(micros));
        self.schedule(delay + self.one_way(from, to), task);
    }

    pub(crate) fn transmit(
        &mut self,
        (from, to): (Node, Node),
        task: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        self.send((from, to), move |world| {
            if !world.loses(from, to) {
                task(world);
            }
        });
    }

    /// Gives the process, as it runs now, an input from within itself.
    pub(crate) fn resume<M: Simulated>(
        &mut self,
        at: usize,
        step: impl FnOnce(&mut M, Time) + Send + 'static,
    ) {
        let life = M::processes(self)[at].life;
        let delay = Duration::from_micros(self.rng.random_range(DELAY_MICROS));
        self.schedule(delay, move |world| world.deliver(at, life, step));
    }

    pub(crate) fn deliver<M: Simulated>(
        &mut self,
        at: usize,
        life: u32,
        step: impl FnOnce(&mut M, Time) + Send + 'static,
    ) {
        self.when_awake::<M>(at, life, move |world| _ = world.apply(at, step));
    }

    /// Does a task once a process is not paused, unless it has died by then.
    pub(crate) fn when_awake<M: Simulated>(
        &mut self,
        at: usize,
        life: u32,
        task: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        let unless_dead = move |world: &mut Self| {
            if M::processes(world)[at].life == life {
                task(world);
            }
        };
        self.backlogs.entry(M::node(self, at)).or_default().push(Box::new(unless_dead));
        self.work_off::<M>(at);
    }

    /// What has waited keeps its order, also when a second pause prolongs the first.
    fn work_off<M: Simulated>(&mut self, at: usize) {
        let (now, node) = (self.now, M::node(self, at));
        match M::processes(self)[at].stalled_until.since(now) {
            Duration::ZERO => {
                self.backlogs.remove(&node).into_iter().flatten().for_each(|task| task(self))
            }
            stall => self.schedule(stall, move |world| world.work_off::<M>(at)),
        }
    }

    pub(crate) fn query<M: Simulated>(&mut self, at: usize, mut query: Query<M>) {
        let (life, node) = (M::processes(self)[at].life, M::node(self, at));
        self.send((node, Node::Store), move |world| {
            let failed = || Err(StoreError::Failed("the store does not answer".into()));
            let arrives = !world.loses(node, Node::Store);
            let is_up = world.now >= world.store_down_until;
            let outcome = if arrives && is_up { query.run(&mut world.store) } else { failed() };
            let broken = outcome
                .as_ref()
                .is_err_and(|error| !matches!(error, StoreError::Failed(_) | StoreError::Fenced));
            assert!(!broken, "seed {}: the store had to refuse: {outcome:?}", world.blueprint.seed);
            if let Node::Matchmaker(_) = node {
                world.judge(Referee::check_store);
            }
            if arrives && !world.loses(Node::Store, node) {
                world.send((Node::Store, node), move |world| {
                    world.deliver(at, life, query.finish(outcome))
                });
            } else {
                world.schedule(TIMEOUT, move |world| {
                    world.deliver(at, life, query.finish(failed()))
                });
            }
        });
    }

    /// Sends a request. `then` gets its answer, or a timeout.
    pub(crate) fn request<D: Simulated, T: Send + 'static>(
        &mut self,
        route: (Node, usize),
        request: impl FnOnce(&mut D, Time, Reply<T>) + Send + 'static,
        then: impl FnOnce(&mut Self, Result<T, Refusal>) + Send + 'static,
    ) {
        self.request_within(route, Some(TIMEOUT), request, then);
    }

    /// Without a timeout, `then` never hears of a request or an answer that is lost.
    pub(crate) fn request_within<D: Simulated, T: Send + 'static>(
        &mut self,
        (from, to): (Node, usize),
        timeout: Option<Duration>,
        request: impl FnOnce(&mut D, Time, Reply<T>) + Send + 'static,
        then: impl FnOnce(&mut Self, Result<T, Refusal>) + Send + 'static,
    ) {
        let then = Arc::new(Mutex::new(Some(then)));
        let settle = move |outcome| {
            let then = then.clone();
            move |world: &mut Self| {
                let first = then.lock().ok().and_then(|mut then| then.take());
                first.into_iter().zip([outcome]).for_each(|(then, outcome)| then(world, outcome));
            }
        };
        if let Some(timeout) = timeout {
            self.schedule(timeout, settle(Err(Refusal::unavailable("timed out"))));
        }
        let (post, node) = (self.post.0.clone(), D::node(self, to));
        let reply = Reply::new(move |outcome| {
            let answer = settle(outcome);
            _ = post.send(Box::new(move |world: &mut Self| world.transmit((node, from), answer)));
        });
        self.transmit((from, node), move |world| match &D::processes(world)[to] {
            dead if dead.refuses => reply.with(Err(Refusal::SERVER_GONE)).deliver(),
            process => {
                let life = process.life;
                world.deliver(to, life, |machine, now| request(machine, now, reply));
            }
        });
    }

    pub(crate) fn begin<D: Simulated, T: Send + 'static>(
        &mut self,
        to: usize,
        request: impl FnOnce(&mut D, Time, Reply<T>) + Send + 'static,
    ) -> Pending<T> {
        let (outcome, pending) = mpsc::channel();
        self.request((Node::Test, to), request, move |_, answer| _ = outcome.send(answer));
        Pending(pending)
    }

    pub(crate) fn call<M: Simulated>(&mut self, from: usize, call: Call<M>) {
        let (node, life) = (M::node(self, from), M::processes(self)[from].life);
        // A server prefers its region's gateway, and knows the others too.
        let own = self.region_of(node).filter(|_| self.rng.random_bool(0.75));
        let gateway = (node, own.unwrap_or_else(|| self.any_gateway()));
        let caller = Caller { at: from, life };
        let place = |address: Address| (node, place_of(address.as_str()));
        match call {
            Call::Report(listing, then) => {
                self.request(
                    gateway,
                    |gateway: &mut Gateway, _, reply| gateway.report(listing, reply),
                    caller.gets(then),
                );
            }
            Call::Transfer(transfer, then) => self.request(
                gateway,
                |gateway: &mut Gateway, _, reply| gateway.transfer(transfer, reply),
                move |world, mut outcome| {
                    if let Some(fewer) = world.lost_transfers.checked_sub(1) {
                        (world.lost_transfers, outcome) =
                            (fewer, Err(Refusal::unavailable("timed out")));
                    }
                    caller.gets(then)(world, outcome.map(|grant| grant.map(pass)));
                },
            ),
            Call::Reserve(to, request, then) => {
                self.request(
                    place(to),
                    at_once(|server, now| server.reserve(now, request)),
                    caller.gets(then),
                );
            }
            Call::Release(to, session, cause, then) => {
                self.request(
                    place(to),
                    done(move |server, now| server.release(now, session, cause)),
                    caller.gets(then),
                );
            }
            Call::Prioritize(to, session, priority, then) => {
                self.request(
                    place(to),
                    done(move |server, _| server.prioritize(session, priority)),
                    caller.gets(then),
                );
            }
            Call::Deliver(to, delivery, then) => {
                delivery.matches.iter().for_each(|spec| self.histories.note_removals(spec));
                self.request(
                    place(to),
                    at_once(|server, now| server.deliver(now, delivery)),
                    caller.gets(then),
                );
            }
            Call::Command(to, command, then) => {
                let request =
                    |leader: &mut Matchmaker, now, reply| leader.command(now, command, reply);
                self.request(place(to), request, caller.gets(then));
            }
            Call::Notify(to, origin, notices, then) => {
                let request = move |leader: &mut Matchmaker, now, reply| {
                    leader.notify(now, &origin, notices, reply)
                };
                self.request(place(to), request, caller.gets(then));
            }
            Call::Eject(to, player, ejection, then) => {
                let request = move |leader: &mut Matchmaker, now, reply| {
                    leader.eject(now, player, ejection, reply)
                };
                self.request(place(to), request, caller.gets(then));
            }
            Call::Conclude(to, report, then) => {
                let request =
                    |leader: &mut Matchmaker, now, reply| leader.conclude(now, *report, reply);
                self.request(place(to), request, caller.gets(then));
            }
            Call::NoteRenaming(to, player, then) => {
                let request = move |leader: &mut Matchmaker, now, reply| {
                    leader.note_renaming(now, player, reply)
                };
                self.request(place(to), request, caller.gets(then));
            }
            Call::AppendLogs(to, parts, then) => {
                let request =
                    |leader: &mut Matchmaker, now, reply| leader.append_logs(now, parts, reply);
                self.request(place(to), request, caller.gets(then));
            }
            Call::Spectate(to, id, after, then) => {
                let (_, server) = place(to.clone());
                self.request(place(to), done(|_, _| {}), move |world, reached| {
                    let outcome = reached.and_then(|()| {
                        let footage = world
                            .on_mirror(server, id, |hosted, now| hosted.show_spectator(now, after));
                        footage.map(watch_response).ok_or(Refusal::unavailable("no such mirror"))
                    });
                    caller.gets(then)(world, outcome);
                });
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Caller {
    at: usize,
    life: u32,
}

impl Caller {
    fn gets<M: Simulated, T: Send + 'static>(
        self,
        then: Then<M, T>,
    ) -> impl FnOnce(&mut World, Result<T, Refusal>) {
        move |world, outcome| world.deliver(self.at, self.life, then.with(outcome))
    }
}

/// Makes a request for a game server's method that answers at once.
pub(crate) fn at_once<T: Send + 'static>(
    call: impl FnOnce(&mut GameServer, Time) -> Result<T, Refusal> + Send,
) -> impl FnOnce(&mut GameServer, Time, Reply<T>) + Send {
    |server, now, reply| reply.with(call(server, now)).deliver()
}

/// Makes a request for a game server's method that cannot fail.
pub(crate) fn done(
    call: impl FnOnce(&mut GameServer, Time) + Send,
) -> impl FnOnce(&mut GameServer, Time, Reply<()>) + Send {
    at_once(|server, now| {
        call(server, now);
        Ok(())
    })
}
