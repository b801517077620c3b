//! `muster ratings` rates a studio's past results.

use std::path::PathBuf;

use muster_config::{Flags, Url};
use muster_messages::backend::v1::{ImportRatingsRequest, ImportedRating, PlayerRef, player_ref};
use muster_planner::ratings::{History, Replay};
use muster_process::{Failure, block_on, check_outputs};
use muster_rating::Skill;
use muster_types::PoolName;

use crate::admin::Admin;
use crate::output::{print, print_line};
use crate::progress::Progress;
use crate::rehearsal::save;

const SEEDING: &str = "Seeding a running cluster";
/// One call imports at most this many ratings.
const BATCH: usize = 1000;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A CSV file with the columns match, player and rank, and any of team, score, role, party and time.
    /// Or one with a row for each set: a1, a2 and so on, b1, b2 and so on, a_wins and b_wins
    #[arg(value_name = "FILE")]
    results: PathBuf,
    /// Where to write a report with a plot of the calibration
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Gives the ratings to those who have not played in this pool. Their names in the file are their studio ids
    #[arg(long, value_name = "POOL", help_heading = SEEDING)]
    seed_pool: Option<PoolName>,
    /// The matchmaker's backend listener [default: the one named in the data folder]
    #[arg(long, value_name = "URL", help_heading = SEEDING, requires = "seed_pool")]
    backend: Option<Url>,
    /// The backend token [default: the one in the data folder]
    #[arg(long, env = "MUSTER_BACKEND_TOKEN", hide_env_values = true, help_heading = SEEDING)]
    token: Option<String>,
    #[command(flatten, next_help_heading = SEEDING)]
    flags: Flags,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    check_outputs(&args.html, [&args.results])?;
    let history = History::read(&args.results)?;
    if !history.ignored_columns.is_empty() {
        eprintln!("warning: these columns are not used: {:?}", history.ignored_columns);
    }
    let bar = Progress::towards(history.matches() as u64, "rating");
    let replay = Replay::run(&history, || bar.inc(1));
    drop(bar);
    if let Some(path) = &args.html {
        save(path, |path| std::fs::write(path, replay.page().to_string()))?;
    }
    print(&replay)?;
    args.seed_pool.as_ref().map_or(Ok(()), |pool| block_on(seed(args, pool, &replay)))
}

async fn seed(args: &Args, pool: &PoolName, replay: &Replay<'_>) -> Result<(), Failure> {
    let config = args.flags.load([])?;
    let url = (args.backend.as_ref(), config.backend_url_file(), "--backend");
    let backend = Admin::find(url, (args.token.as_deref(), config.backend_token_file()))?;
    let shift = config.initial_rating.points() - Skill::default().rating.points();
    let import = |&(name, skill, matches): &(&str, Skill, u32)| ImportedRating {
        player: Some(PlayerRef { id: Some(player_ref::Id::StudioId(name.into())) }),
        pool: pool.to_string(),
        rating: Some(skill.rating.points() + shift),
        uncertainty: Some(skill.uncertainty),
        matches,
    };
    let skills = Vec::from_iter(replay.skills());
    let bar = Progress::towards(skills.len() as u64, "seeding");
    let mut kept = 0;
    for batch in skills.chunks(BATCH) {
        let request =
            ImportRatingsRequest { ratings: batch.iter().map(import).collect(), keep_played: true };
        kept += backend.call(request).await?.kept as usize;
        bar.inc(batch.len() as u64);
    }
    drop(bar);
    print_line(format!(
        "\n{} players are seeded in {pool}; {kept} have played there, and keep their rating",
        skills.len() - kept
    ))
}
