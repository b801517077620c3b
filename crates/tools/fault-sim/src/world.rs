//! All the state of a simulation. The other files say what happens to it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc;
use std::time::Duration;

use muster_gateway_core::{Claims, Gateway};
use muster_matchmaker_core::{AllocationRequest, Matchmaker};
use muster_model::{MatchReport, StreamId};
use muster_records::MemoryStore;
use muster_server_core::GameServer;
use muster_server_core::hosted::HostedMatch;
use muster_types::{MatchId, Shares, Time};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::bot::{Bot, Mood};
use crate::process::{Kind, Node, Process};
use crate::referee::{Histories, Referee};
use crate::scripted::client::{Client, Player};
use crate::stream::{Direction, Exchange, QuicEnd};

const STORE_CLOCK_AHEAD_MS: i64 = 1_700_000_000_000;

type Task = Box<dyn FnOnce(&mut World) + Send>;

/// The cluster to build. It has a gateway in each region, and at least two.
#[derive(Debug, Clone, Default)]
pub struct Blueprint {
    pub seed: u64,
    /// Each game server has one of these capacities.
    pub capacities: Vec<Shares>,
    /// With 0, the cluster has no regions.
    pub regions: usize,
    /// This is a round trip.
    pub between_regions: Duration,
    /// There are this many matchmakers besides the first.
    pub standbys: usize,
    /// A process's clock gains or loses at most this many parts per million. With any drift, the clocks
    /// also start up to an hour apart.
    pub drift: i64,
    pub gateway: muster_gateway_core::Settings,
    pub server: muster_server_core::Settings,
    pub matchmaker: muster_matchmaker_core::Settings,
}

pub struct World {
    pub(crate) blueprint: Blueprint,
    pub(crate) now: Time,
    pub(crate) rng: ChaCha8Rng,
    pub(crate) agenda: BTreeMap<(Time, u64), Task>,
    /// These tasks wait for the end of a process's pause.
    pub(crate) backlogs: BTreeMap<Node, Vec<Task>>,
    pub(crate) alarms: BTreeSet<(Time, Kind, usize)>,
    pub(crate) counter: u64,
    pub(crate) weather: Weather,
    /// Replies send their tasks here, since they cannot reach the agenda by themselves.
    pub(crate) post: (mpsc::Sender<Task>, mpsc::Receiver<Task>),
    pub(crate) store: MemoryStore,
    pub(crate) store_down_until: Time,
    pub(crate) store_clock_ahead_ms: i64,
    /// The answers to this many of the next transfers are lost.
    pub lost_transfers: usize,
    pub allocator: Allocator,
    pub(crate) gateways: Vec<Process<Gateway>>,
    pub(crate) matchmakers: Vec<Process<Matchmaker>>,
    pub(crate) servers: Vec<Process<GameServer>>,
    pub(crate) matches: Vec<Process<HostedMatch>>,
    /// This holds the server and the id of each of `matches`.
    pub(crate) mirrors: Vec<(usize, MatchId)>,
    /// This holds each server's outbox, which outlives a crash.
    pub(crate) disks: BTreeMap<(usize, MatchId), MatchReport>,
    pub(crate) clients: Vec<Client>,
    pub(crate) streams: BTreeMap<StreamId, Player>,
    pub(crate) bots: Vec<Process<Bot>>,
    pub(crate) exchanges: BTreeMap<StreamId, Exchange>,
    pub(crate) quic_ends: BTreeMap<StreamId, QuicEnd>,
    /// This counts the joins over QUIC, and those over TCP that blocked UDP has forced.
    pub(crate) quic_joins: u64,
    pub(crate) fallbacks: u64,
    pub(crate) calls_to_learnt_gateways: u64,
    pub(crate) regions_struck: u64,
    /// It holds what each of the bots' login tokens says.
    pub(crate) claims: Vec<Claims>,
    pub(crate) mood: Mood,
    /// These players of a storm's backend have been through a match since the faults ended.
    pub(crate) backend_players_served: BTreeSet<usize>,
    pub(crate) histories: Histories,
    /// This is set only in a storm, as a scripted test may change the store or a capacity directly.
    pub(crate) referee: Option<Referee>,
}

/// What is wrong with the network, and until when.
#[derive(Default)]
pub(crate) struct Weather {
    /// Each cut goes one way, from the first node to the second.
    pub(crate) cuts: BTreeMap<(Node, Node), Time>,
    /// Datagrams may be blocked in either direction, while TCP passes.
    pub(crate) udp_blocks: BTreeMap<Direction, Time>,
    /// This share of messages is lost.
    pub(crate) loss: (f64, Time),
    /// This share of messages straggles.
    pub(crate) lag: (f64, Time),
}

/// The studio's allocator, which names each server after its match.
#[derive(Default)]
pub struct Allocator {
    pub is_full: bool,
    /// It takes this long to answer.
    pub delay: Duration,
    pub requests: Vec<AllocationRequest>,
}

impl World {
    /// Makes a world in which nothing runs yet.
    pub(crate) fn empty(blueprint: Blueprint) -> Self {
        Self {
            rng: ChaCha8Rng::seed_from_u64(blueprint.seed),
            now: Time::ZERO,
            agenda: BTreeMap::new(),
            backlogs: BTreeMap::new(),
            alarms: BTreeSet::new(),
            counter: 0,
            weather: Weather::default(),
            post: mpsc::channel(),
            store: MemoryStore::default(),
            store_down_until: Time::ZERO,
            store_clock_ahead_ms: STORE_CLOCK_AHEAD_MS,
            lost_transfers: 0,
            allocator: Allocator::default(),
            gateways: (0..blueprint.regions.max(2)).map(|_| Process::default()).collect(),
            matchmakers: (0..=blueprint.standbys).map(|_| Process::default()).collect(),
            servers: blueprint.capacities.iter().map(|_| Process::default()).collect(),
            matches: Vec::new(),
            mirrors: Vec::new(),
            disks: BTreeMap::new(),
            clients: Vec::new(),
            streams: BTreeMap::new(),
            bots: Vec::new(),
            exchanges: BTreeMap::new(),
            quic_ends: BTreeMap::new(),
            quic_joins: 0,
            fallbacks: 0,
            calls_to_learnt_gateways: 0,
            regions_struck: 0,
            claims: Vec::new(),
            mood: Mood::default(),
            backend_players_served: BTreeSet::new(),
            histories: Histories::default(),
            referee: None,
            blueprint,
        }
    }

    pub(crate) fn schedule(
        &mut self,
        delay: Duration,
        task: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        self.counter += 1;
        self.agenda.insert((self.now + delay, self.counter), Box::new(task));
    }

    /// Has the referee check something, if this is a storm.
    pub(crate) fn judge(&mut self, check: impl FnOnce(&mut Referee, &mut MemoryStore)) {
        if let Some(referee) = &mut self.referee {
            check(referee, &mut self.store);
        }
    }
}
