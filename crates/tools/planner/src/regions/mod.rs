//! Plays a day of searches in several regions through the matchmaker's own pool, and through two simpler ways to compare it with.

mod present;
mod scenario;

use std::collections::BTreeMap;
use std::sync::Arc;

use muster_matching::{
    Budget, ExtraRoundTrip, Member, Pool, Preferences, Proposal, Rules, Ticket, rank_regions,
};
use muster_report::Histogram;
use muster_types::{ModeName, PlayerId, RegionName, TicketId, Time};
use serde::Serialize;

pub use self::scenario::Scenario;
use self::scenario::{DAY, Search};
use crate::replay::PASS_INTERVAL;

const HOURS: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Pooling {
    /// This is what a cluster does.
    #[serde(rename = "one-pool")]
    Regions,
    /// Each region has a pool of its own.
    #[serde(rename = "separate-pools")]
    Separate,
    /// One pool ignores latency, and each match then gets the region that suits it best.
    #[serde(rename = "ignoring-latency")]
    Blind,
}

impl Pooling {
    pub const ALL: [Self; 3] = [Self::Regions, Self::Separate, Self::Blind];
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub scenario: String,
    pub seed: u64,
    pub outcomes: Vec<Outcome>,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub pooling: Pooling,
    pub all: Figures,
    /// These are by the players' homes.
    pub regions: BTreeMap<RegionName, Figures>,
}

/// Each player counts once.
#[derive(Debug, Default, Serialize)]
pub struct Figures {
    /// Those who got no match count with the time that they waited.
    #[serde(serialize_with = "present::with_p90")]
    pub wait_ms: Histogram,
    /// This is to the match's region.
    #[serde(serialize_with = "present::with_p90")]
    pub round_trip_ms: Histogram,
    pub team_gap: Histogram,
    pub spread: Histogram,
    pub played_abroad: u64,
    pub unmatched: u64,
    /// These are by the hour in which the search began.
    #[serde(skip)]
    hours: [Hour; HOURS],
}

#[derive(Debug, Default)]
struct Hour {
    wait_ms: Histogram,
    round_trip_ms: Histogram,
}

/// `progress` is called for each search of each pooling.
pub fn compare(scenario: &Scenario, progress: impl Fn()) -> Comparison {
    let outcomes = Pooling::ALL.map(|pooling| Day::new(scenario, pooling).run(&progress)).into();
    Comparison { scenario: scenario.name.clone(), seed: scenario.seed, outcomes }
}

struct Day<'a> {
    scenario: &'a Scenario,
    /// A match's region is chosen under these.
    rules: Rules,
    /// Each region's players search in these.
    modes: Vec<Arc<[ModeName]>>,
    pool: Pool,
    homes: BTreeMap<TicketId, usize>,
    last_id: u64,
    outcome: Outcome,
}

impl<'a> Day<'a> {
    fn new(scenario: &'a Scenario, pooling: Pooling) -> Self {
        let mode = |home| if pooling == Pooling::Separate { home } else { 0 };
        let name = |home| format!("mode-{}", mode(home)).parse().expect("the name is plain");
        let modes: Vec<Arc<[ModeName]>> =
            (0..scenario.regions.len()).map(|home| [name(home)].into()).collect();
        let mut rules = scenario.rules.clone();
        if pooling == Pooling::Blind {
            rules.extra_round_trip = ExtraRoundTrip::ANY;
        }
        let queues = BTreeMap::from_iter(modes.iter().map(|own| (own[0].clone(), rules.clone())));
        let pool = Pool::new(queues).expect("the rules were checked").with_seed(scenario.seed);
        let regions =
            scenario.regions.iter().map(|own| (own.name.clone(), Figures::default())).collect();
        let outcome = Outcome { pooling, all: Figures::default(), regions };
        Self { scenario, rules, modes, pool, homes: BTreeMap::new(), last_id: 0, outcome }
    }

    fn run(mut self, progress: impl Fn()) -> Outcome {
        let (mut searches, mut now) = (self.scenario.searches().peekable(), Time::ZERO);
        while now < Time::ZERO + DAY {
            now += PASS_INTERVAL;
            while let Some(search) = searches.next_if(|search| search.at <= now) {
                self.begin(&search);
                progress();
            }
            let pass = self.pool.pass(now, Budget::UNLIMITED);
            pass.matches.iter().for_each(|proposal| self.play(now, proposal));
            pass.timed_out.iter().for_each(|ticket| self.count(now, ticket, None));
        }
        for id in Vec::from_iter(self.homes.keys().copied()) {
            self.pool.remove(id).inspect(|ticket| self.count(now, ticket, None));
        }
        self.outcome
    }

    fn begin(&mut self, &Search { at, home, size, rating }: &Search) {
        let id = TicketId(self.last_id + 1);
        self.last_id += size as u64;
        let member = |player| Member::new(PlayerId(player)).rated(self.rules.pool.clone(), rating);
        let mut ticket =
            Ticket::new(id, at, self.modes[home].clone(), (id.0..=self.last_id).map(member));
        self.homes.insert(id, home);
        if self.outcome.pooling == Pooling::Regions {
            ticket = self.measured(&ticket);
        }
        if self.pool.insert(ticket.clone()).is_err() {
            self.count(at, &ticket, None);
        }
    }

    fn measured(&self, ticket: &Ticket) -> Ticket {
        let regions = self.scenario.regions[self.homes[&ticket.id]].round_trips.clone();
        ticket.clone().with_preferences(Preferences { regions, ..Preferences::default() })
    }

    fn play(&mut self, now: Time, proposal: &Proposal) {
        let tickets = Vec::from_iter(proposal.tickets().map(|ticket| self.measured(ticket)));
        let region = &rank_regions(&self.rules, &tickets, now)[0];
        tickets.iter().for_each(|ticket| self.count(now, ticket, Some((proposal, region))));
    }

    fn count(&mut self, now: Time, ticket: &Ticket, played: Option<(&Proposal, &RegionName)>) {
        let Some(home) = self.homes.remove(&ticket.id) else { return };
        let home = &self.scenario.regions[home];
        let hour = (ticket.enqueued.since(Time::ZERO).as_secs() / 3600) as usize % HOURS;
        let Outcome { all, regions, .. } = &mut self.outcome;
        for figures in regions.get_mut(&home.name).into_iter().chain([all]) {
            for _ in ticket.players() {
                figures.wait_ms.record_ms(now.since(ticket.enqueued));
                figures.hours[hour].wait_ms.record_ms(now.since(ticket.enqueued));
                let Some((proposal, region)) = played else {
                    figures.unmatched += 1;
                    continue;
                };
                figures.round_trip_ms.record_ms(home.round_trips[region]);
                figures.hours[hour].round_trip_ms.record_ms(home.round_trips[region]);
                figures.team_gap.record(proposal.gap);
                figures.spread.record(proposal.spread);
                figures.played_abroad += u64::from(*region != home.name);
            }
        }
    }
}
