//! One run, from one seed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::AddAssign;
use std::time::Duration;

use muster_client_core::Datagrams::{Never, Only, Preferred};
use muster_game::Ending;
use muster_model::wire::Wire;
use muster_records::{Lobby, Store};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::cluster;
use super::studio::BACKEND_PLAYERS;
use crate::bot::{Bot, DEDICATED_MODE, Mood, Person, Seen};
use crate::process::{Process, server_name};
use crate::referee::{Records, Referee};
use crate::world::World;

/// Faults begin and end within this time.
const STORM: Duration = Duration::from_secs(45);
/// The players get this long to finish a match afterwards, and the cluster as long again to empty.
const PATIENCE: Duration = Duration::from_mins(4);
/// A run that takes this many steps has a machine that keeps waking for nothing.
const MAX_STEPS: u64 = 2_000_000;

/// What happened in one run, or in many.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub steps: u64,
    pub faults: u64,
    /// This counts the matches with a ranked result.
    pub finished: u64,
    /// This many of those were on dedicated servers.
    pub dedicated: u64,
    /// This many were of rooms, or rematches.
    pub unrated: u64,
    /// This many have a whole log, which was played again.
    pub replayed: u64,
    /// These count each player who had one.
    pub rematches: u64,
    pub messages: u64,
    pub watched_slots: u64,
    pub aborted: u64,
    /// This counts the aborts that a late result replaced.
    pub corrected: u64,
    pub voided: u64,
    pub mirrors_removed: u64,
    pub quic_joins: u64,
    /// This counts the times that play left QUIC for TCP while UDP was blocked.
    pub fallbacks: u64,
    /// This counts the times that a region was lost or cut off.
    pub regions_struck: u64,
    pub calls_to_learnt_gateways: u64,
    /// This hashes the time of every step, and every result.
    pub digest: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, more: Self) {
        self.steps += more.steps;
        self.faults += more.faults;
        self.finished += more.finished;
        self.dedicated += more.dedicated;
        self.unrated += more.unrated;
        self.replayed += more.replayed;
        self.rematches += more.rematches;
        self.messages += more.messages;
        self.watched_slots += more.watched_slots;
        self.aborted += more.aborted;
        self.corrected += more.corrected;
        self.voided += more.voided;
        self.mirrors_removed += more.mirrors_removed;
        self.quic_joins += more.quic_joins;
        self.fallbacks += more.fallbacks;
        self.regions_struck += more.regions_struck;
        self.calls_to_learnt_gateways += more.calls_to_learnt_gateways;
        self.digest ^= more.digest;
    }
}

struct Run {
    world: World,
    steps: u64,
    digest: DefaultHasher,
}

/// Runs one seed.
///
/// # Panics
/// If an invariant is broken, or the cluster does not recover. The same seed does so again.
pub fn storm(seed: u64) -> Tally {
    let mut world = World::new(cluster::blueprint(seed));
    let bots = world.rng.random_range(8..=11);
    world.referee =
        Some(Referee::new(seed, bots + BACKEND_PLAYERS, world.blueprint.server.clone()));
    (0..bots).for_each(|_| world.add_bot());
    (0..BACKEND_PLAYERS).for_each(|player| world.open_ticket(player, 0));
    // Two operators can void one match at the same moment.
    (0..2).for_each(|_| world.void_now_and_then());
    let end = world.now + STORM;
    let faults = world.plan_faults(end);
    let mut run = Run { world, steps: 0, digest: DefaultHasher::new() };

    run.until(|world| (world.now < end).then(String::new));
    run.set_mood(Mood::Steady);
    run.until(World::who_waits);
    run.set_mood(Mood::Finished);
    run.until(World::what_is_held);
    run.tally(faults)
}

impl Run {
    fn set_mood(&mut self, mood: Mood) {
        tracing::info!(?mood, "all players");
        self.world.mood = mood;
        for bot in self.world.bots.iter_mut().flat_map(|process| &mut process.machine) {
            bot.person.mood = mood;
        }
    }

    /// Runs until there is nothing in the way, which is asked once a second.
    fn until(&mut self, obstacle: impl Fn(&mut World) -> Option<String>) {
        let (seed, deadline) = (self.world.blueprint.seed, self.world.now + PATIENCE);
        while let Some(obstacle) = obstacle(&mut self.world) {
            assert!(self.world.now < deadline, "seed {seed}: {obstacle}");
            let next = self.world.now + Duration::from_secs(1);
            while self.world.now < next {
                self.world.advance();
                (self.world.now, self.world.counter).hash(&mut self.digest);
                self.steps += 1;
                assert!(self.steps < MAX_STEPS, "seed {seed}: the run does not end");
            }
            self.world.restart_drained();
        }
    }

    fn tally(mut self, faults: u64) -> Tally {
        let seed = self.world.blueprint.seed;
        let referee = self.world.referee.take().expect("a storm has a referee");
        let Records { formed, unrated, results, corrected, voided, .. } = &referee.records;
        assert!(
            formed.iter().eq(results.keys()),
            "seed {seed}: invariant 4: a match has no result"
        );
        results
            .values()
            .for_each(|result| referee.check_result(&mut self.world.store, &result.to_wire()));
        format!("{results:?}").hash(&mut self.digest);
        let verdicts = || results.values().map(|result| &result.verdict);
        let finished = verdicts().filter(|verdict| !verdict.ranks.is_empty()).count() as u64;
        assert!(finished > 0, "seed {seed}: no match finished");
        let ranked = || results.values().filter(|result| !result.verdict.ranks.is_empty());
        let replayed = ranked()
            .filter(|result| referee.check_log(&mut self.world.store, result.id))
            .count() as u64;
        let bots = || self.world.bots.iter().flat_map(|process| &process.machine);
        let seen = |count: fn(Seen) -> u64| bots().map(|bot| count(bot.person.seen)).sum();
        Tally {
            unrated: ranked().filter(|result| unrated.contains(&result.id)).count() as u64,
            replayed,
            rematches: seen(|seen| seen.rematches),
            messages: seen(|seen| seen.messages),
            watched_slots: seen(|seen| seen.watched_slots),
            steps: self.steps,
            faults,
            finished,
            dedicated: ranked().filter(|result| result.mode.as_str() == DEDICATED_MODE).count()
                as u64,
            aborted: verdicts().filter(|verdict| verdict.ending == Ending::Aborted).count() as u64,
            corrected: corrected.len() as u64,
            voided: voided.len() as u64,
            mirrors_removed: self.world.histories.removed.len() as u64,
            quic_joins: self.world.quic_joins,
            fallbacks: self.world.fallbacks,
            regions_struck: self.world.regions_struck,
            calls_to_learnt_gateways: self.world.calls_to_learnt_gateways,
            digest: self.digest.finish(),
        }
    }
}

impl World {
    fn add_bot(&mut self) {
        let person = Person {
            seed: self.blueprint.seed,
            number: self.bots.len(),
            rng: ChaCha8Rng::from_rng(&mut self.rng),
            mood: self.mood,
            datagrams: cluster::pick(
                &mut self.rng,
                &[Never, Preferred, Preferred, Preferred, Only],
            ),
            gateways: if self.blueprint.regions > 0 { 1 } else { self.gateways.len() },
            servers: (0..self.servers.len()).map(server_name).collect(),
            account: None,
            friends: Default::default(),
            has_got_through: false,
            told: Vec::new(),
            match_code: None,
            seen: Seen::default(),
        };
        let (clock, now) = self.new_clock();
        self.bots.push(Process::default());
        self.install(person.number, Some(Bot::new(now, person)), clock);
    }

    fn who_waits(&mut self) -> Option<String> {
        let mut bots = self.bots.iter().flat_map(|process| &process.machine);
        let who = match bots.find(|bot| !bot.person.has_got_through) {
            Some(bot) => format!("bot {} ({:?})", bot.person.number, bot.describe()),
            None => {
                let player = (0..BACKEND_PLAYERS)
                    .find(|player| !self.backend_players_served.contains(player))?;
                format!("the backend's player {player}")
            }
        };
        Some(format!("invariant 5: {who} never got through a match"))
    }

    /// Once all have left, no share, session, ticket, party, room or match may remain anywhere.
    fn what_is_held(&mut self) -> Option<String> {
        let gateways = self
            .gateways
            .iter()
            .flat_map(|process| &process.machine)
            .flat_map(|machine| machine.held_counts());
        let leaders = self
            .matchmakers
            .iter()
            .flat_map(|process| &process.machine)
            .flat_map(|machine| machine.held_counts());
        let servers = self
            .servers
            .iter()
            .flat_map(|process| &process.machine)
            .flat_map(|machine| machine.held_counts());
        let mirrors = ("mirrors", self.matches.iter().flat_map(|process| &process.machine).count());
        let mut counts = servers
            .chain(leaders)
            .chain(gateways)
            .chain([mirrors, ("files in outboxes", self.disks.len())]);
        if let Some((what, held)) = counts.find(|&(_, held)| held > 0) {
            return Some(format!("invariant 1: all have left, and there are still {held} {what}"));
        }
        let lobby = self.store.lobby().ok().filter(|lobby| *lobby != Lobby::default())?;
        Some(format!("invariant 1: all have left, and the store still has {lobby:?}"))
    }
}
