//! The region gateway: who a player is, and which game server takes them.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod accounts;
mod arrival;
mod attempts;
mod controls;
mod credentials;
mod display_names;
mod fleet;
mod gathering;
mod login;
mod moderation;
mod passwords;
mod records;
mod recovery;
mod repeats;
mod seating;
mod seniority;
mod settings;
mod throttle;
mod tokens;

use std::collections::VecDeque;

pub use controls::{Controls, Maintenance};
pub use credentials::{Credentials, Password, named};
pub use display_names::display_name;
pub use login::{Client, LoggedIn, Login};
use muster_messages::v1;
use muster_model::calls::{Call, ClusterInfo, Orders};
use muster_model::{
    Address, Answer, HeldCounts, Listing, Machine, Recurring, Refusal, Reply, Side, Then, Timing,
};
use muster_records::{Directory, Query, Store, StoreClock, StoreResult};
use muster_types::{ServerName, Time, Timestamp};
pub use passwords::PasswordChange;
use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
pub use records::{HistoryPage, Overview, Profile};
pub use recovery::Recovery;
pub use seating::Connect;
pub use settings::{LoginLimits, ServerEntry, Settings};
pub use throttle::Subscriber;
pub use tokens::{Claims, Entitlements, TokenStamp};

use self::arrival::Arrivals;
use self::attempts::Attempts;
use self::fleet::Fleet;
use self::seniority::LastListed;

/// An operator's message to players has at most this many bytes, since it travels in a header.
const MAX_REASON: usize = 512;

pub enum Effect {
    Answer(Answer),
    Query(Query<Gateway>),
    Call(Call<Gateway>),
    /// Hashing is slow on purpose, so a driver runs it on a thread of its own.
    HashPassword(Password, Then<Gateway, String>),
    /// Checks whether the password has this hash, which is as slow as hashing.
    CheckPassword(Password, String, Then<Gateway, bool>),
}

/// Any number of gateways can serve one region: all that they share is in the store.
pub struct Gateway {
    settings: Settings,
    controls: Controls,
    timing: Timing,
    public_keys: Vec<[u8; 32]>,
    attempts: Attempts,
    rng: ChaCha20Rng,
    /// The first look at the store sets this.
    clock: Option<StoreClock>,
    fleet: Fleet,
    last_listed: LastListed,
    leader: Option<Address>,
    refresh: Recurring,
    learnt_at: Time,
    /// Until then, a server that the store does not list stays in the fleet.
    grace_until: Time,
    /// This many password effects are under way.
    hashing: u32,
    arrivals: Arrivals,
    effects: VecDeque<Effect>,
}

impl Gateway {
    pub fn new(now: Time, settings: Settings, timing: Timing, seed: [u8; 32]) -> Self {
        let mut rng = ChaCha20Rng::from_seed(seed);
        Self {
            fleet: Fleet::new(&settings),
            last_listed: LastListed::new(now),
            settings,
            controls: Controls::default(),
            timing,
            public_keys: Vec::new(),
            attempts: Attempts::new(&mut rng),
            rng,
            clock: None,
            leader: None,
            refresh: Recurring::DueAt(now),
            learnt_at: now,
            grace_until: now,
            hashing: 0,
            arrivals: Arrivals::default(),
            effects: VecDeque::new(),
        }
    }

    /// Takes new settings, whose bands must be valid. Nobody who is seated or waits is affected.
    pub fn reconfigure(&mut self, settings: Settings) {
        if settings != self.settings {
            self.fleet.reconfigure(&settings);
            self.settings = settings;
        }
    }

    pub fn obey(&mut self, controls: Controls) {
        self.controls = controls;
    }

    /// Sets the keys that game servers are told to check passes with.
    pub fn publish(&mut self, public_keys: Vec<[u8; 32]>) {
        self.public_keys = public_keys;
    }

    /// Takes a game server's load report, which also registers it.
    pub fn report(&mut self, listing: Listing, reply: Reply<ClusterInfo>) {
        let (timeout, name) = (self.timing.server_timeout, listing.peer.name.clone());
        let register = move |store: &mut dyn Store| {
            store.register(&listing, timeout)?.then(|| store.directory(timeout)).transpose()
        };
        self.query(register, reply, move |gateway, now, directory, reply| {
            let taken = || Refusal::Invalid(format!("another running server is named {name}"));
            let cluster_info = directory.ok_or_else(taken).map(|directory| {
                gateway.learn(now, directory);
                ClusterInfo {
                    assignment: gateway.settings.assignment,
                    fleet: gateway.fleet.views().to_vec(),
                    leader: gateway.leader.clone(),
                    public_keys: gateway.public_keys.clone(),
                    orders: Orders {
                        queue: gateway.settings.queue.clone(),
                        capacity: gateway.controls.capacities.get(&name).copied(),
                    },
                }
            });
            gateway.answer(reply, cluster_info);
        });
    }

    pub fn held_counts(&self) -> HeldCounts {
        vec![
            ("requests for a place", self.fleet.joining()),
            ("password checks", self.hashing as usize),
            ("queries of arrivals", self.arrivals.len()),
        ]
    }

    /// Returns the live game servers, in configured order.
    pub fn servers(&self) -> &[Listing] {
        self.fleet.listings()
    }

    /// Lists the game servers as a client on this side reaches them.
    pub fn endpoints(&self, side: Side) -> Vec<v1::Endpoint> {
        let endpoint = |listing: &Listing| v1::Endpoint {
            url: listing.endpoints.seen_from(side).to_string(),
            server: listing.peer.name.to_string(),
        };
        self.servers().iter().map(endpoint).collect()
    }

    pub fn server(&self, name: &ServerName) -> Result<&Listing, Refusal> {
        self.fleet.find(name).ok_or_else(|| Refusal::no_such("server"))
    }

    pub fn leader(&self) -> Result<Address, Refusal> {
        self.leader.clone().ok_or(Refusal::NO_LEADER)
    }

    fn timestamp(&self, now: Time) -> Result<Timestamp, Refusal> {
        let clock = self.clock.ok_or(Refusal::unavailable("the gateway is starting"))?;
        Ok(clock.timestamp(now))
    }

    fn learn(&mut self, now: Time, directory: Directory) {
        self.clock = Some(StoreClock::new(now, directory.now));
        self.leader = directory.leader;
        let mut servers = directory.servers;
        // After an outage of the store every report is old. The servers get time to register again.
        if now.since(self.learnt_at)
            > (self.timing.server_timeout + self.timing.report_interval) / 2
        {
            self.grace_until = now + self.timing.server_timeout;
        }
        if now < self.grace_until {
            let unlisted =
                |known: &&Listing| servers.iter().all(|listed| listed.peer.name != known.peer.name);
            let unlisted: Vec<_> = self.fleet.listings().iter().filter(unlisted).cloned().collect();
            servers.extend(unlisted);
        }
        self.learnt_at = now;
        self.last_listed.note(now, &servers);
        self.fleet.replace(servers);
    }

    fn answer<T: Send + 'static>(&mut self, reply: Reply<T>, outcome: Result<T, Refusal>) {
        self.effects.push_back(Effect::Answer(reply.with(outcome)));
    }

    /// Asks the store on behalf of a request, which is refused if the store fails.
    fn query<T: Send + 'static, R: Send + 'static>(
        &mut self,
        operations: impl Fn(&mut dyn Store) -> StoreResult<T> + Send + 'static,
        reply: Reply<R>,
        next: impl FnOnce(&mut Self, Time, T, Reply<R>) + Send + 'static,
    ) {
        let query = Query::new(operations, |gateway: &mut Self, now, outcome| match outcome {
            Ok(output) => next(gateway, now, output, reply),
            Err(refusal) => gateway.answer(reply, Err(refusal)),
        });
        self.effects.push_back(Effect::Query(query));
    }
}

impl Machine for Gateway {
    type Effect = Effect;

    fn next_deadline(&self) -> Option<Time> {
        self.refresh.deadline()
    }

    fn wake(&mut self, now: Time) {
        if !self.refresh.start(now) {
            return;
        }
        let timeout = self.timing.server_timeout;
        let refreshed = |gateway: &mut Self, now, directory| {
            gateway.refresh = Recurring::DueAt(now + gateway.timing.report_interval);
            if let Ok(directory) = directory {
                gateway.learn(now, directory);
            }
        };
        let query = Query::new(move |store| store.directory(timeout), refreshed);
        self.effects.push_back(Effect::Query(query));
    }

    fn poll_effect(&mut self, _now: Time) -> Option<Effect> {
        self.effects.pop_front()
    }
}
