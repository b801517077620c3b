//! Brings the players of a scenario in, each at their time.

use std::iter;
use std::sync::Arc;

use muster_client::Transport;
use muster_types::RegionName;
use muster_workload::{Arrival, Link};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::time::{Instant, sleep_until};

use crate::measure::{CohortName, Count};
use crate::phone::{Home, Phone};
use crate::player::{Friends, Meeting, Player};
use crate::run::Run;

/// The workload draws from the seed's first two streams.
const RANDOM_STREAM: u64 = 2;

pub(crate) struct Arrivals<'a> {
    run: &'a Arc<Run>,
    coming: iter::Peekable<Box<dyn Iterator<Item = Arrival> + Send + 'a>>,
    rng: ChaCha8Rng,
    /// With a stream of its own, adding traits to a scenario changes none of its other draws.
    traits_rng: ChaCha8Rng,
    brought: u64,
    /// The latest players share these connections, if the scenario has them share.
    shared: Transport,
}

impl<'a> Arrivals<'a> {
    pub(crate) fn new(run: &'a Arc<Run>) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(run.scenario.seed);
        rng.set_stream(RANDOM_STREAM);
        let mut traits_rng = ChaCha8Rng::seed_from_u64(run.scenario.seed);
        traits_rng.set_stream(RANDOM_STREAM + 1);
        let coming = run.scenario.workload.arrivals(run.scenario.seed).peekable();
        Self { run, coming, rng, traits_rng, brought: 0, shared: Transport::default() }
    }

    /// Arrivals wait for nothing but the clock, so a slow cluster gets no less load.
    pub(crate) async fn bring(&mut self) {
        while let Some(&first) = self.coming.peek() {
            sleep_until(self.run.started + first.at).await;
            self.bring_group(first);
        }
    }

    /// Friends take the places of the next arrivals, and live, come, wait and stay as the first does.
    fn bring_group(&mut self, first: Arrival) {
        let (run, scenario) = (self.run, &self.run.scenario);
        let (meeting, size) = match (
            *scenario.parties.draw(&mut self.rng),
            *scenario.rooms.draw(&mut self.traits_rng),
        ) {
            (1, 0) => (Meeting::Alone, 1),
            (party, 0) => (Meeting::Party, party),
            (_, room) => (Meeting::Room, room),
        };
        let spectators = *scenario.spectators.draw(&mut self.traits_rng);
        let attributes = scenario.traits.of_search(&mut self.traits_rng);
        let mode = scenario.modes.draw(&mut self.rng);
        let home = scenario.homes.as_ref().map(|homes| homes.draw(&mut self.rng));
        let friends = (size > 1 || spectators > 0).then(|| Friends::new(meeting));
        let players = iter::repeat_n(friends.clone(), size.into());
        for friends in
            players.chain(iter::repeat_n(friends.map(Friends::into_spectator), spectators.into()))
        {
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
                friends,
                options: scenario.traits.of_player(&mut self.traits_rng),
                search_attributes: attributes.clone(),
                transport: self.transport(&phone),
                phone,
                cohort: run
                    .tally
                    .cohort(&CohortName::new(&network.name, mode.as_str(), home))
                    .member(scenario.transport),
            };
            player.cohort.count(Count::Scheduled);
            run.tasks.spawn(player.live(self.rng.random()));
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
