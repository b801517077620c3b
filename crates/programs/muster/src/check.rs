//! `muster check` reads a configuration as the servers would.

use std::path::PathBuf;

use muster_config::Flags;
use muster_process::Failure;
use muster_store::Location;

use crate::output::print_line;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The same as --config
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let config = Flags { config: self.file.or(self.flags.config), ..self.flags }.load([])?;
        muster_secrets::tls::check(&config.tls)?;
        muster_region_gateway::check(&config)?;
        muster_matchmaker::check(&config)?;
        let store = Location::of(&config)?;
        let modes =
            config.modes.iter().filter(|(_, mode)| mode.enabled).map(|(name, _)| name.as_str());
        let modes = modes.collect::<Vec<_>>().join(", ");
        print_line(format_args!("the configuration is valid\nstore: {store}\nmodes: {modes}"))
    }
}
