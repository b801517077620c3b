//! Brings the players of a scenario in, each at their time.

use std::sync::Arc;

use muster_client::Transport;
use muster_types::RegionName;
use muster_workload::{Arrival, Link};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::TaskTracker;

use crate::measure::{CohortName, Count};
use crate::phone::{Home, Phone};
use crate::player::{Friends, Player};
use crate::run::Run;

/// The workload draws from the seed's first two streams.
const RANDOM_STREAM: u64 = 2;

pub(crate) struct Arrivals<'a> {
    run: &'a Arc<Run>,
    coming: std::iter::Peekable<Box<dyn Iterator<Item = Arrival> + Send + 'a>>,
    rng: ChaCha8Rng,
    brought: u64,
    /// The latest players share these connections, if the scenario has them share.
    shared: Transport,
}

impl<'a> Arrivals<'a> {
    pub(crate) fn new(run: &'a Arc<Run>) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(run.scenario.seed);
        rng.set_stream(RANDOM_STREAM);
        let coming = run.scenario.workload.arrivals(run.scenario.seed).peekable();
        Self { run, coming, rng, brought: 0, shared: Transport::default() }
    }

    /// Arrivals wait for nothing but the clock, so a slow cluster gets no less load.
    pub(crate) async fn bring(&mut self, players: &TaskTracker) {
        while let Some(&first) = self.coming.peek() {
            sleep_until(self.run.started + first.at).await;
            self.bring_party(first, players);
        }
    }

    /// Friends take the places of the next arrivals, and live, come, wait and stay as the first does.
    fn bring_party(&mut self, first: Arrival, players: &TaskTracker) {
        let (run, scenario) = (self.run, &self.run.scenario);
        let size = *scenario.parties.draw(&mut self.rng);
        let mode = scenario.modes.draw(&mut self.rng);
        let home = scenario.homes.as_ref().map(|homes| homes.draw(&mut self.rng));
        let friends = (size > 1).then(Friends::default);
        for _ in 0..size {
            let Some(Arrival { rating, demand, .. }) = self.coming.next() else { break };
            let network = scenario.networks.draw(&mut self.rng);
            let link =
                network.emulated.clone().map(|emulated| Link::new(emulated, self.rng.random()));
            let living_in = |region: &RegionName| Home {
                region: region.clone(),
                between_regions: scenario.between_regions,
                atlas: run.atlas.clone(),
            };
            let phone = Phone::new(link, home.map(living_in), &scenario.mobile);
            let player = Player {
                run: run.clone(),
                number: self.brought,
                arrival: Arrival { rating, demand, ..first },
                login: *scenario.logins.draw(&mut self.rng),
                mode: mode.clone(),
                friends: friends.clone(),
                transport: self.transport(&phone),
                phone,
                cohort: run
                    .tally
                    .cohort(&CohortName::new(&network.name, mode.as_str(), home))
                    .member(scenario.transport),
            };
            player.cohort.count(Count::Scheduled);
            players.spawn(player.live(self.rng.random()));
            self.brought += 1;
        }
    }

    fn transport(&mut self, phone: &Phone) -> Transport {
        let scenario = &self.run.scenario;
        let sharing = self.run.scenario.players_per_connection.into();
        if sharing == 1 {
            return scenario.route(phone.transport(), self.brought);
        }
        if self.brought.is_multiple_of(sharing) {
            self.shared = scenario.route(Transport::default(), self.brought / sharing).shared();
        }
        self.shared.clone()
    }

    /// Counts those who were due before `end`, and never came.
    pub(crate) fn abandon(self, end: Instant) {
        let overdue = self.coming.take_while(|arrival| self.run.started + arrival.at < end).count();
        self.run.tally.any_cohort().figures().add(Count::Scheduled, overdue as u64);
    }
}
