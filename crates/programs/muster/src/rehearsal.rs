//! `simulate` and `plan` share this code to choose a scenario, show progress and write results.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_admission::{Assignment, Discipline};
use muster_files::read_toml_text;
use muster_planner::{Overrides, Preset, Scenario, regions};
use muster_process::Failure;

#[derive(clap::Args)]
pub(crate) struct ScenarioArgs {
    /// A scenario file
    #[arg(value_name = "SCENARIO.toml", conflicts_with = "preset")]
    scenario: Option<PathBuf>,
    /// A built-in scenario: peak or daily
    #[arg(long, value_name = "NAME")]
    preset: Option<Preset>,
    /// preference, best-fit, least-loaded, skill-band or skill-band-spill
    #[arg(long, value_name = "NAME")]
    pub(crate) assignment: Option<Assignment>,
    /// fifo, greedy, smallest-first or aging
    #[arg(long, value_name = "NAME")]
    pub(crate) discipline: Option<Discipline>,
    /// The wait after which `aging` lets nobody overtake [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub(crate) aging_limit: Option<Duration>,
    /// Decides every random draw
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Multiplies the players, and each server's capacity and limits
    #[arg(long, value_name = "FACTOR", value_parser = parse_scale)]
    scale: Option<f64>,
    /// Takes the load from a CSV file of arrivals, or of concurrent players over time
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Draws the ratings from the `rating` column of a CSV file
    #[arg(long, value_name = "FILE")]
    ratings: Option<PathBuf>,
    /// Takes the round trips between sites from a CSV file
    #[arg(long, value_name = "FILE")]
    round_trips: Option<PathBuf>,
}

pub(crate) enum AnyScenario {
    Admission(Box<Scenario>),
    Regions(Box<regions::Scenario>),
}

impl ScenarioArgs {
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.scenario, &self.trace, &self.ratings, &self.round_trips].into_iter().flatten()
    }

    pub(crate) fn load(self) -> Result<AnyScenario, Failure> {
        let Self {
            scenario,
            preset,
            assignment,
            discipline,
            aging_limit,
            seed,
            scale,
            trace,
            ratings,
            round_trips,
        } = self;
        let round_trips =
            round_trips.map(std::path::absolute).transpose().map_err(Failure::usage)?;
        let is_about_admission = assignment.is_some()
            || discipline.is_some()
            || aging_limit.is_some()
            || trace.is_some();
        let overrides = Overrides {
            seed,
            scale,
            assignment,
            discipline,
            aging_limit,
            trace,
            ratings,
            round_trips,
        };
        match (scenario, preset) {
            (Some(path), _) => match read_toml_text(&path)? {
                text if !regions::Scenario::is_meant(&path, &text) => {
                    Ok(AnyScenario::Admission(Scenario::parse(&path, &text, &overrides)?.into()))
                }
                _ if is_about_admission => Err(Failure::usage(
                    "a scenario of regions takes no --assignment, --discipline, --aging-limit or --trace",
                )),
                text => Ok(AnyScenario::Regions(
                    regions::Scenario::parse(&path, &text, &overrides)?.into(),
                )),
            },
            (None, Some(preset)) => {
                Ok(AnyScenario::Admission(Scenario::preset(preset, &overrides)?.into()))
            }
            (None, None) => Err(Failure::usage("name a scenario file, or --preset peak or daily")),
        }
    }
}

fn parse_scale(text: &str) -> Result<f64, &'static str> {
    let scale = text.parse().ok().filter(|&scale: &f64| scale > 0.0 && scale.is_finite());
    scale.ok_or("a scale is a number above 0")
}

pub(crate) fn save(
    path: &Path,
    write: impl FnOnce(&Path) -> io::Result<()>,
) -> Result<(), Failure> {
    write(path).map_err(|error| Failure::cannot_write(path, &error))
}
