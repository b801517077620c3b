//! The operator's command.

mod replay;

use std::process::ExitCode;

use clap::Parser;
use muster_input::Failure;

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Runs recorded tickets through the matchmaker, to tune a mode offline
    Replay(replay::Args),
}

fn main() -> ExitCode {
    let done = match Command::parse() {
        Command::Replay(args) => replay::run(args),
    };
    done.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
