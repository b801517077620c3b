//! The operator's command.

mod plan;
mod rehearsal;
mod replay;
mod simulate;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Compares admission rules under a load, on a virtual clock
    Simulate(simulate::Args),
    /// Finds the smallest fleet that meets a target, and bands that balance it
    Plan(plan::Args),
    /// Runs recorded tickets through the matchmaker, to tune a mode offline
    Replay(replay::Args),
}

fn main() -> ExitCode {
    let done = match Command::parse() {
        Command::Simulate(args) => simulate::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Replay(args) => replay::run(args),
    };
    done.map_or_else(muster_input::Failure::report, |()| ExitCode::SUCCESS)
}
