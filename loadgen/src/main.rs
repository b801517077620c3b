use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use loadgen::{Network, Report, Scenario, Threshold};
use muster_input::{Failure, read_toml};
use muster_runtime::{block_on, stop_signal};
use muster_types::{Demand, ModeName};

/// As in k6.
const THRESHOLD_FAILED: u8 = 99;

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Plays simulated clients against a cluster, and reports what they saw
    Run(Args),
}

#[derive(clap::Args)]
struct Args {
    /// A TOML file with the same keys as the flags, which override it
    scenario: Option<PathBuf>,
    /// The gateway [default: http://127.0.0.1:7400]
    #[arg(long, value_name = "URL")]
    gateway: Option<String>,
    /// How many clients, each on a connection of its own [default: 100]
    #[arg(long, value_name = "N")]
    players: Option<u32>,
    /// They arrive evenly over this time [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    ramp: Option<Duration>,
    /// Of the whole run, the ramp included [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    duration: Option<Duration>,
    /// The mode that they search in [default: arena-5v5]
    #[arg(long, value_name = "NAME")]
    mode: Option<ModeName>,
    /// The network that each is put behind [default: none]
    #[arg(long)]
    network: Option<Network>,
    /// Each one's demand, above 0 and at most 1 [default: 1]
    #[arg(long, value_name = "X")]
    shares: Option<Demand>,
    /// They get admitted, and then only send heartbeats
    #[arg(long)]
    idle: bool,
    /// Each leaves this long after admission, or once the match under way has ended
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    stay: Option<Duration>,
    /// One who has left comes back at once
    #[arg(long)]
    come_back: bool,
    /// Seeds the inputs and the networks' jitter [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Such as 'input_to_peer_ms.p99<150'; one that fails gives exit status 99
    #[arg(long, value_name = "CONDITION")]
    threshold: Vec<Threshold>,
    /// Writes the report as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Writes the report as a self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Args {
    fn scenario(&self) -> Result<Scenario, Failure> {
        let file: Scenario = self.scenario.as_ref().map(read_toml).transpose()?.unwrap_or_default();
        let duration = self.duration.unwrap_or(file.duration);
        let scenario = Scenario {
            gateway: self.gateway.clone().unwrap_or(file.gateway),
            players: self.players.unwrap_or(file.players),
            // A ramp that was not asked for here makes way for a shorter run.
            ramp: self.ramp.unwrap_or(if self.duration.is_some() {
                file.ramp.min(duration / 2)
            } else {
                file.ramp
            }),
            duration,
            mode: self.mode.clone().unwrap_or(file.mode),
            network: self.network.unwrap_or(file.network),
            shares: self.shares.unwrap_or(file.shares),
            idle: self.idle || file.idle,
            stay: self.stay.or(file.stay),
            come_back: self.come_back || file.come_back,
            seed: self.seed.unwrap_or(file.seed),
            thresholds: [file.thresholds, self.threshold.clone()].concat(),
        };
        match scenario {
            Scenario { players: 0, .. } => Err(Failure::usage("players: must be at least 1")),
            Scenario { duration: Duration::ZERO, .. } => {
                Err(Failure::usage("duration: must be more than zero"))
            }
            Scenario { ramp, .. } if ramp > duration => {
                Err(Failure::usage("ramp: must not be longer than the duration, which includes it"))
            }
            scenario => Ok(scenario),
        }
    }

    /// A path that cannot be written is found out before the run, not after it.
    fn check_outputs(&self) -> Result<(), Failure> {
        if self.json.is_some() && self.json == self.html {
            return Err(Failure::usage("--json and --html name the same file"));
        }
        for path in self.json.iter().chain(&self.html) {
            let opened = std::fs::File::options().create(true).append(true).open(path);
            opened.map_err(|error| {
                Failure::usage(format!("cannot write {}: {error}", path.display()))
            })?;
        }
        Ok(())
    }

    fn write(&self, report: &Report, scenario: &Scenario) -> Result<(), Failure> {
        let failed = |path: &Path, error| {
            Failure::because(format!("cannot write {}", path.display()), &error)
        };
        if let Some(path) = &self.json {
            muster_report::write_json(path, report).map_err(|error| failed(path, error))?;
        }
        if let Some(path) = &self.html {
            std::fs::write(path, report.to_html(scenario)).map_err(|error| failed(path, error))?;
        }
        // A reader that has gone, such as `head`, changes nothing about the run.
        _ = write!(io::stdout(), "{report}");
        Ok(())
    }
}

fn run(args: &Args) -> Result<ExitCode, Failure> {
    let scenario = args.scenario()?;
    args.check_outputs()?;
    let show = |progress| _ = writeln!(io::stderr(), "{progress}");
    let report = block_on(async { loadgen::run(scenario.clone(), stop_signal()?, show).await })?;
    args.write(&report, &scenario)?;
    let failures: Vec<_> =
        scenario.thresholds.iter().filter_map(|it| it.check(&report).err()).collect();
    failures.iter().for_each(|failure| _ = writeln!(io::stderr(), "threshold {failure}"));
    match report.players {
        _ if !failures.is_empty() => Ok(THRESHOLD_FAILED.into()),
        players if players.failed > 0 && players.failed == players.started => {
            Err(Failure::work("every player failed"))
        }
        players if players.admitted == 0 && report.errors > 0 => {
            Err(Failure::work("no player got in"))
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn main() -> ExitCode {
    let Command::Run(args) = Command::parse();
    run(&args).unwrap_or_else(Failure::report)
}
