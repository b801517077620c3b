use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::{fs, thread};

use muster_admission::Settings;
use muster_planner::{AdmissionTrace, Rules, Seating, compare, regions};
use muster_process::{Failure, check_outputs};
use muster_report::{Page, write_json};
use serde::Serialize;

use crate::output::print;
use crate::progress::Progress;
use crate::rehearsal::{AnyScenario, ScenarioArgs, save};

const EXACT: &str = "An exact run on a list of players";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Writes every figure as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Writes a self-contained report with plots over time
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// How many pairs of rules to run at once [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// CSV with player, arrival_ms, session_ms, shares, rating and preferences
    #[arg(long, value_name = "FILE", help_heading = EXACT)]
    #[arg(requires_all = ["servers", "out", "assignment", "discipline"])]
    #[arg(conflicts_with_all = ["scenario", "preset", "scale", "trace", "ratings", "round_trips", "json", "html"])]
    players: Option<PathBuf>,
    /// CSV with server, capacity, rating_min and rating_max
    #[arg(long, value_name = "FILE", help_heading = EXACT, requires = "players")]
    servers: Option<PathBuf>,
    /// Writes CSV with player, server and admitted_ms
    #[arg(long, value_name = "FILE", help_heading = EXACT, requires = "players")]
    out: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result<(), Failure> {
    match (&args.players, &args.servers, &args.out) {
        (Some(players), Some(servers), Some(out)) => {
            run_trace(players, servers, out, &args.scenario)
        }
        (None, None, None) => run_scenario(args),
        _ => Err(Failure::usage("--players, --servers and --out go together, without a scenario")),
    }
}

fn run_scenario(Args { scenario, json, html, jobs, .. }: Args) -> Result<(), Failure> {
    check_outputs(json.iter().chain(&html), scenario.files())?;
    match scenario.load()? {
        AnyScenario::Admission(scenario) => {
            let jobs =
                jobs.or_else(|| thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
            let players = scenario.expected_players() * scenario.rules_to_compare().len() as u64;
            let bar = Progress::towards(players, "simulating");
            let comparison = compare(&scenario, jobs, |players| bar.inc(players));
            drop(bar);
            publish(&comparison, &comparison.page(), [json, html])
        }
        AnyScenario::Regions(scenario) => {
            let searches = scenario.expected_searches() as usize * regions::Pooling::ALL.len();
            let bar = Progress::towards(searches as u64, "simulating");
            let comparison = regions::compare(&scenario, || bar.inc(1));
            drop(bar);
            publish(&comparison, &comparison.page(), [json, html])
        }
    }
}

fn publish(
    figures: &(impl Serialize + Display),
    page: &Page,
    [json, html]: [Option<PathBuf>; 2],
) -> Result<(), Failure> {
    if let Some(path) = json {
        save(&path, |path| write_json(path, figures))?;
    }
    if let Some(path) = html {
        save(&path, |path| fs::write(path, page.to_string()))?;
    }
    print(figures)
}

fn run_trace(
    players: &Path,
    servers: &Path,
    out: &Path,
    args: &ScenarioArgs,
) -> Result<(), Failure> {
    let rules = Rules {
        assignment: args.assignment.unwrap_or_default(),
        discipline: args.discipline.unwrap_or_default(),
    };
    let trace = AdmissionTrace::read(players, servers, rules.assignment)?;
    check_outputs([out], [players, servers])?;
    let seatings = trace.run(rules, args.aging_limit.unwrap_or(Settings::default().aging_limit));
    save(out, |path| Seating::write_all(&seatings, path))
}
