//! The operator's command.

mod admin;
mod backup;
mod check;
mod credentials;
mod health;
mod import;
mod output;
mod plan;
mod progress;
mod ratings;
mod rehearsal;
mod replay;
mod simulate;
mod up;

use std::process::ExitCode;

use clap::Parser;
use muster_process::{Failure, block_on};

#[derive(Parser)]
#[command(name = "muster", version, about)]
enum Command {
    /// Runs a whole cluster in one process
    Up(up::Args),
    /// Describes a running cluster
    Status(admin::status::Args),
    #[command(flatten)]
    Controls(admin::controls::Command),
    #[command(flatten)]
    Rules(admin::rules::Command),
    /// Shows a mode's waits, quality and dodges over the last days
    Trends(admin::trends::Args),
    #[command(flatten)]
    Players(admin::players::Command),
    #[command(flatten)]
    Moderation(admin::moderation::Command),
    #[command(flatten)]
    Matches(admin::matches::Command),
    /// Writes all players, ratings or results to a file
    Export(admin::export::Args),
    /// Makes and revokes the staff's tokens
    #[command(subcommand)]
    Staff(admin::staff::Command),
    /// Shows who has changed or exported what
    Audit(admin::audit::Args),
    /// Starts the ladder's next season
    #[command(subcommand)]
    Season(admin::seasons::Command),
    /// Downloads a match's log, and plays it again
    #[command(subcommand)]
    Log(admin::logs::Command),
    /// Reads a configuration as the servers would, and says what is wrong with it
    Check(check::Args),
    /// Copies the store, which may be in use, to a file
    Backup(backup::Backup),
    /// Makes the store a copy of a backup, while the cluster is stopped
    Restore(backup::Restore),
    /// Asks a listener whether its server is ready, as a container's health check does
    Health(health::Args),
    /// Makes and replaces the tokens of the cluster, admin and backend listeners
    #[command(subcommand)]
    Credentials(credentials::Command),
    /// Compares admission rules under a load, on a virtual clock
    Simulate(simulate::Args),
    /// Finds the smallest fleet that meets a target, and bands that balance it
    Plan(plan::Args),
    /// Runs the matchmaker over recorded tickets, on a virtual clock
    Replay(replay::Args),
    /// Rates past results, says how well they were predicted, and can seed a pool from them
    Ratings(ratings::Args),
    /// Turns another matchmaker's rules into a mode
    #[command(subcommand)]
    Import(import::Command),
}

fn main() -> ExitCode {
    let done = match Command::parse() {
        Command::Up(args) => up::run(&args),
        Command::Status(args) => block_on(admin::status::run(args)),
        Command::Controls(command) => block_on(command.run()),
        Command::Players(command) => block_on(command.run()),
        Command::Rules(command) => block_on(command.run()),
        Command::Trends(args) => block_on(args.run()),
        Command::Moderation(command) => block_on(command.run()),
        Command::Matches(command) => block_on(command.run()),
        Command::Export(args) => block_on(args.run()),
        Command::Staff(command) => block_on(command.run()),
        Command::Audit(args) => block_on(args.run()),
        Command::Restore(args) => args.run(),
        Command::Log(command) => block_on(command.run()),
        Command::Check(args) => args.run(),
        Command::Backup(args) => args.run(),
        Command::Health(args) => block_on(health::run(args)),
        Command::Credentials(command) => command.run(),
        Command::Simulate(args) => simulate::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Ratings(args) => ratings::run(&args),
        Command::Season(command) => block_on(command.run()),
        Command::Import(command) => command.run(),
    };
    done.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
