//! Runs one seed of the simulation, and prints what every process and player does in it.

use std::process::ExitCode;

fn main() -> ExitCode {
    let Some(Ok(seed)) = std::env::args().nth(1).map(|seed| seed.parse()) else {
        eprintln!("usage: replay SEED");
        return ExitCode::from(2);
    };
    let log = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
    log.without_time().with_target(false).with_ansi(false).init();
    println!("{:?}", muster_fault_sim::storm(seed));
    ExitCode::SUCCESS
}
