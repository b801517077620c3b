mod cli;

use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;

use clap::Parser;
use loadgen::{
    CapacityTest, Findings, Overrides, Progress, Report, Scenario, TicketLoad, TicketReport,
};
use muster_process::{Failure, block_on, stop_signal};

use self::cli::{Display, Outputs};

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Plays simulated clients against a cluster, and reports what they saw
    Run {
        /// A TOML file, which the flags override
        scenario: Option<PathBuf>,
        #[command(flatten)]
        overrides: Box<Overrides>,
        #[command(flatten)]
        outputs: Outputs,
    },
    /// Runs a scenario with more and more players, and reports the most that held and what gave way
    Capacity {
        #[command(flatten)]
        test: Box<CapacityTest>,
        #[command(flatten)]
        outputs: Outputs,
    },
    /// Creates tickets through the backend API at a steady rate, and times them to their matches
    Tickets {
        #[command(flatten)]
        load: TicketLoad,
        #[command(flatten)]
        outputs: Outputs,
    },
    /// Joins the JSON reports of several generators into one
    Merge {
        #[arg(required = true, value_name = "REPORT.json")]
        reports: Vec<PathBuf>,
        #[command(flatten)]
        outputs: Outputs,
    },
}

fn run(
    scenario: Scenario,
    file: Option<PathBuf>,
    mut outputs: Outputs,
) -> Result<ExitCode, Failure> {
    outputs.thresholds.splice(0..0, scenario.thresholds().iter().cloned());
    outputs.prepare(&scenario.blank_report(), file.as_slice())?;
    let display = Display::new(scenario.duration());
    let mut show = |progress: Progress| display.show(progress.elapsed, &progress);
    let report = block_on(async { loadgen::run(scenario, pin!(stop_signal()?), &mut show).await });
    drop(display);
    outputs.publish(&report?)
}

fn capacity(test: &CapacityTest, mut outputs: Outputs) -> Result<ExitCode, Failure> {
    let first = test.first_step()?;
    outputs.prepare(&first.blank_report(), test.scenario.as_slice())?;
    // Each step is judged by them, and the whole is not.
    let thresholds = [first.thresholds(), &std::mem::take(&mut outputs.thresholds)].concat();
    let display = Display::new(first.duration());
    let show = |players, progress: Progress| {
        display.show(progress.elapsed, &format_args!("step of {players}: {progress}"))
    };
    let report = block_on(async { test.run(&thresholds, pin!(stop_signal()?), show).await });
    drop(display);
    outputs.publish(&report?)
}

fn tickets(load: TicketLoad, outputs: &Outputs) -> Result<ExitCode, Failure> {
    outputs.prepare(&TicketReport::default().to_json(), &[])?;
    let display = Display::new(load.duration());
    let show = |elapsed, progress: &str| display.show(elapsed, &progress);
    let report = block_on(async { load.run(stop_signal()?, show).await });
    drop(display);
    outputs.publish(&report?)
}

fn merge(reports: &[PathBuf], outputs: &Outputs) -> Result<ExitCode, Failure> {
    let report = Report::merge(reports)?;
    outputs.prepare(&report.to_json(), reports)?;
    outputs.publish(&report)
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run { scenario, overrides, outputs } => {
            Scenario::new(scenario.as_deref(), *overrides)
                .and_then(|loaded| run(loaded, scenario, outputs))
        }
        Command::Capacity { test, outputs } => capacity(&test, outputs),
        Command::Tickets { load, outputs } => tickets(load, &outputs),
        Command::Merge { reports, outputs } => merge(&reports, &outputs),
    };
    outcome.unwrap_or_else(Failure::report)
}
