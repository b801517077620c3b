//! The cluster's behaviour, through its state machines alone.

#![cfg(test)]

mod admission;
mod backend;
mod commands;
mod dedicated;
mod disputes;
mod login;
mod matches;
mod mirrors;
mod parties;
mod recovery;
mod regions;
mod searches;
mod storms;
mod whole_way;

use std::time::Duration;

use muster_fault_sim::{Blueprint, Player, World};
use muster_gateway_core::Connect;
use muster_matching::Rules;
use muster_matchmaker_core::Mode;
use muster_model::{CommandOutcome, Refusal, Search};
use muster_types::{GameName, ModeName, Shares};

use crate::commands::Command;

const fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// Servers of these capacities, and the arena's modes `1v1`, `2v2`, `5v5` and `6v6`, of ten seconds.
fn blueprint(capacities: &[u32]) -> Blueprint {
    let mut blueprint = Blueprint {
        capacities: capacities.iter().copied().map(Shares::whole).collect(),
        ..Blueprint::default()
    };
    for team_size in [1, 2, 5, 6] {
        let matching = Rules { team_size, patience: Duration::ZERO, ..Rules::default() };
        let mode = Mode {
            game: GameName::from_static("arena"),
            match_length: seconds(10),
            matching,
            ..Mode::default()
        };
        blueprint
            .matchmaker
            .modes
            .insert(format!("{team_size}v{team_size}").parse().unwrap(), mode);
    }
    blueprint
}

/// Three roomy servers, with one mode changed.
fn world_where(mode: &'static str, change: impl FnOnce(&mut Mode)) -> World {
    let mut blueprint = blueprint(&[100; 3]);
    change(blueprint.matchmaker.modes.get_mut(&ModeName::from_static(mode)).unwrap());
    World::new(blueprint)
}

fn roomy() -> World {
    World::new(blueprint(&[100; 3]))
}

fn arrive<const N: usize>(world: &mut World) -> [Player; N] {
    std::array::from_fn(|_| world.arrive(Connect::default()))
}

fn search(mode: &'static str) -> Search {
    Search { modes: vec![ModeName::from_static(mode)], ..Search::default() }
}

fn find(world: &mut World, player: Player, mode: &'static str) -> Result<CommandOutcome, Refusal> {
    world.command(player, Command::Find(search(mode)))
}

/// Has each of them search, and runs until they are all in a match.
fn start_match(world: &mut World, players: &[Player], mode: &'static str) {
    for &player in players {
        find(world, player, mode).unwrap();
    }
    await_match(world, players);
}

#[track_caller]
fn await_match(world: &mut World, players: &[Player]) {
    world.run_until(|world| players.iter().all(|&player| world[player].current_match.is_some()));
}

#[track_caller]
fn await_result(world: &mut World, players: &[Player]) {
    world.run_until(|world| players.iter().all(|&player| world[player].current_match.is_none()));
}

/// Makes a party of them, which the first leads.
fn form_party(world: &mut World, players: &[Player]) {
    world.command(players[0], Command::CreateParty).unwrap();
    let Ok(CommandOutcome::Code { code, .. }) = world.command(players[0], Command::ShareCode)
    else {
        panic!("the leader gets a code");
    };
    for &player in &players[1..] {
        world.command(player, Command::JoinParty(code.clone())).unwrap();
    }
    world.run_until(|world| {
        players.iter().all(|&it| world[it].party.members.len() == players.len())
    });
}

fn used(world: &mut World) -> Vec<f64> {
    world.loads().into_iter().map(|load| load.used.into()).collect()
}
