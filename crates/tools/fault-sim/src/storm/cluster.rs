//! The cluster of a seed. It is small and its matches are short, so that a run is cheap, but what
//! tells a dead process from a live one keeps its defaults.

use std::time::Duration;

use muster_admission::Assignment;
use muster_arena::Arena;
use muster_matching::{ExtraRoundTrip, Rules};
use muster_matchmaker_core::{Allocator, Dedicated, Mode, Webhook};
use muster_model::{Heartbeats, LatePolicy, SyncMode};
use muster_placement::Policy;
use muster_types::{GameName, ModeName, Shares};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::bot::{DEDICATED_MODE, HOSTED_MODES};
use crate::world::{Blueprint, World};

const fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub(super) fn pick<T: Copy>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
    choices[rng.random_range(0..choices.len())]
}

pub(super) fn blueprint(seed: u64) -> Blueprint {
    let rng = &mut ChaCha8Rng::seed_from_u64(!seed);
    let roomiest = pick(rng, &[3, 4, 8]);
    let capacities =
        (0..rng.random_range(3..=4)).map(|_| Shares::whole(rng.random_range(2..=roomiest)));
    let mut blueprint = Blueprint {
        seed,
        capacities: capacities.collect(),
        regions: pick(rng, &[0, 0, 2, 3]),
        between_regions: Duration::from_millis(pick(rng, &[80, 250])),
        standbys: 1,
        drift: 10_000,
        ..Blueprint::default()
    };
    blueprint.gateway.assignment =
        pick(rng, &[Assignment::Preference, Assignment::LeastLoaded, Assignment::BestFit]);
    // A token outlasts the faults, and is refreshed among them.
    blueprint.gateway.token_lifetime = seconds(60);

    let server = &mut blueprint.server;
    server.heartbeats =
        Heartbeats { interval: seconds(2), check_interval: seconds(2), timeout: seconds(10) };
    (server.queue.seat_hold, server.queue.place_hold) = (seconds(5), seconds(10));
    server.queue.max_queue_length = pick(rng, &[2, 20]);
    server.drain_limit = seconds(15);

    blueprint.matchmaker.invitation_lifetime = seconds(10);
    for (name, team_size) in HOSTED_MODES.into_iter().zip(1..) {
        blueprint.matchmaker.modes.insert(ModeName::from_static(name), mode(rng, team_size));
    }
    blueprint
        .matchmaker
        .modes
        .insert(ModeName::from_static(DEDICATED_MODE), dedicated_mode(rng, blueprint.regions));
    blueprint
}

fn dedicated_mode(rng: &mut ChaCha8Rng, regions: usize) -> Mode {
    let webhook = Webhook { url: String::new(), token_file: None, ca_file: None };
    let allocator = Allocator::Webhook(webhook);
    let dedicated = Dedicated {
        regions: (0..regions)
            .map(|region| (World::region_name(region), allocator.clone()))
            .collect(),
        allocator: (regions == 0).then_some(allocator),
        lease: seconds(10),
        allocation_timeout: seconds(8),
        ..Dedicated::default()
    };
    let Mode { matching, dodge_penalty, spectators, .. } = mode(rng, 1);
    Mode { dedicated: Some(dedicated), matching, dodge_penalty, spectators, ..Mode::default() }
}

fn mode(rng: &mut ChaCha8Rng, team_size: usize) -> Mode {
    let usual = Mode::default();
    // The bots give a search up too soon to wait for a narrow window to widen.
    let window = 3000.0;
    let backfill = rng.random_bool(0.3);
    Mode {
        game: if rng.random_bool(0.05) {
            GameName::from_static(Arena::NAME)
        } else {
            usual.game.clone()
        },
        match_length: seconds(rng.random_range(3..=10)),
        slot: Duration::from_millis(pick(rng, &[200, 250])),
        loading_limit: seconds(5),
        ready_check_timeout: rng.random_bool(0.2).then_some(seconds(4)),
        dodge_penalty: seconds(2),
        sync: pick(
            rng,
            &[SyncMode::Slotted, SyncMode::Slotted, SyncMode::Realtime, SyncMode::Timed],
        ),
        late_events: pick(rng, &[LatePolicy::Discard, LatePolicy::Rollback]),
        placement: pick(rng, &[Policy::Mirror, Policy::Auto, Policy::Gather]),
        rejoin_window: seconds(pick(rng, &[5, 15])),
        spectators: pick(rng, &[0, 1, 4, 4]),
        spectator_delay: Some(seconds(pick(rng, &[0, 2]))),
        log_retention: Some(Duration::from_hours(1)),
        matching: Rules {
            team_size,
            backfill,
            window,
            max_window: window,
            patience: Duration::ZERO,
            extra_round_trip: ExtraRoundTrip {
                widen: Duration::from_millis(100),
                max: seconds(5),
                ..Default::default()
            },
            ..Rules::default()
        },
        ..usual
    }
}
