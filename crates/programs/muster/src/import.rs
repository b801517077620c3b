//! `muster import` turns another matchmaker's rules into a mode.

use std::path::PathBuf;

use muster_files::{InputError, read_text};
use muster_planner::flexmatch;
use muster_process::Failure;
use muster_types::ModeName;

use crate::output::print;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Prints a rule set of Amazon GameLift FlexMatch as a configuration with one mode
    Flexmatch {
        #[arg(value_name = "RULESET.json")]
        file: PathBuf,
        #[arg(long, value_name = "NAME", default_value = "imported")]
        mode: ModeName,
    },
}

impl Command {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let Self::Flexmatch { file, mode } = self;
        let imported = flexmatch::import(&read_text(&file)?, &mode);
        let imported = imported.map_err(|cause| InputError::in_file(&file, cause))?;
        for note in &imported.notes {
            eprintln!("warning: {}", InputError::in_file(&file, note));
        }
        print(imported.toml)
    }
}
