//! `muster replay` helps to tune a mode offline.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_config::Flags;
use muster_files::InputError;
use muster_matching::{Rules, Strategy};
use muster_planner::replay::{Output, PASS_INTERVAL, Recording, is_json_lines, replay};
use muster_process::{Failure, check_outputs};
use muster_types::ModeName;

use crate::output::print;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A CSV file with the columns ticket, enqueued_ms, player and rating, or a .jsonl file
    #[arg(value_name = "TICKETS")]
    tickets: PathBuf,
    /// Where to write the matches, as match,formed_ms,team,ticket,player, or as .jsonl
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Where to write a report with plots of waits, quality, and the rules that held tickets back
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Take the rules from a mode of this configuration; the flags below override them
    #[arg(long, value_name = "FILE", requires = "mode")]
    config: Option<PathBuf>,
    /// The mode to take from --config
    #[arg(long, value_name = "NAME", requires = "config")]
    mode: Option<ModeName>,
    /// balanced or two-stage [default: balanced]
    #[arg(long, value_name = "NAME")]
    strategy: Option<Strategy>,
    /// Teams in a match [default: 2]
    #[arg(long, value_name = "N")]
    teams: Option<usize>,
    /// Players in a team [default: 5]
    #[arg(long, value_name = "N")]
    team_size: Option<usize>,
    /// The rating window of a new ticket [default: 100]
    #[arg(long, value_name = "POINTS", allow_negative_numbers = true)]
    window: Option<f64>,
    /// How much a window grows in a second [default: 10]
    #[arg(long, value_name = "POINTS", allow_negative_numbers = true)]
    widen: Option<f64>,
    /// The widest window [default: 400]
    #[arg(long, value_name = "POINTS", allow_negative_numbers = true)]
    max_window: Option<f64>,
    /// How long `balanced` holds out: less for shorter waits, more for closer matches [default: 90s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    patience: Option<Duration>,
}

pub(crate) fn run(args: Args) -> Result<(), Failure> {
    let (mode, base, pass_interval) = match (&args.config, &args.mode) {
        (Some(config), Some(mode)) => configured(config, mode)?,
        _ => (ModeName::from_static("replay"), Rules::default(), PASS_INTERVAL),
    };
    let rules = args.rules_over(base)?;
    let recording = Recording::read(&args.tickets)?;
    let output = args.create_output(&rules)?;
    let (summary, timeline) =
        replay(&recording, &mode, &rules, pass_interval, output, args.html.is_some())
            .map_err(|error| Failure::cannot_write(&args.out, &error))?;
    if let Some((path, timeline)) = args.html.as_ref().zip(timeline) {
        let page = timeline.page(&format!("Replay of {mode}"), &rules, &summary);
        std::fs::write(path, page.to_string())
            .map_err(|error| Failure::cannot_write(path, &error))?;
    }
    for refused in summary.first_refusals() {
        let cause = format!("the ticket is refused: {}", refused.cause);
        eprintln!("warning: {}", InputError::at_line(&args.tickets, refused.line, cause));
    }
    print(summary)
}

impl Args {
    fn rules_over(&self, base: Rules) -> Result<Rules, Failure> {
        let mut rules = Rules {
            strategy: self.strategy.unwrap_or(base.strategy),
            teams: self.teams.map_or(base.teams.clone(), Into::into),
            team_size: self.team_size.unwrap_or(base.team_size),
            window: self.window.unwrap_or(base.window),
            widen: self.widen.unwrap_or(base.widen),
            max_window: self.max_window.unwrap_or(base.max_window),
            patience: self.patience.unwrap_or(base.patience),
            // A CSV file has no attributes, and these would refuse every ticket for it.
            overlap: if is_json_lines(&self.tickets) { base.overlap.clone() } else { Vec::new() },
            ..base
        };
        // No window is wider than the widest, whichever of the two a flag has set.
        if rules.window.is_finite() && (0.0..rules.window).contains(&rules.max_window) {
            rules.window = rules.max_window;
        }
        rules.validate().map_err(Failure::usage)?;
        Ok(rules)
    }

    fn create_output(&self, rules: &Rules) -> Result<Output<File>, Failure> {
        check_outputs(
            self.html.iter().chain([&self.out]),
            self.config.iter().chain([&self.tickets]),
        )?;
        let create = |file| {
            if is_json_lines(&self.out) {
                Ok(Output::json_lines(file, rules))
            } else {
                Output::csv(file)
            }
        };
        File::create(&self.out)
            .and_then(create)
            .map_err(|error| Failure::cannot_write(&self.out, &error))
    }
}

fn configured(path: &Path, mode: &ModeName) -> Result<(ModeName, Rules, Duration), Failure> {
    let mut config = Flags { config: Some(path.into()), ..Flags::default() }.load([])?;
    let missing = || InputError::in_file(path, format!("there is no mode `{mode}`"));
    let rules = config.modes.remove(mode).ok_or_else(missing)?.matching;
    Ok((mode.clone(), rules, config.matchmaker.pass_interval))
}
