//! `muster backup` and `muster restore` work on the store itself, and call no server.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use muster_config::{Config, Flags};
use muster_process::Failure;
use muster_store::Location;
use tempfile::TempDir;

use crate::output::print_line;
use crate::progress::Progress;

/// This file's name stands for standard input or output, which reach into a container.
const STANDARD: &str = "-";

#[derive(clap::Args)]
pub(crate) struct Backup {
    /// It must not exist yet; - is standard output
    #[arg(value_name = "FILE")]
    copy: PathBuf,
    #[command(flatten)]
    flags: Flags,
}

impl Backup {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let config = self.flags.load([])?;
        let store = Location::of(&config)?;
        let back_up = |copy: &Path| {
            let progress = Progress::open_ended("backing up");
            store.back_up(copy, &|| progress.inc(1))
        };
        if self.copy != Path::new(STANDARD) {
            back_up(&self.copy)?;
            return print_line(format_args!(
                "copied {store} to {}, and checked the copy",
                self.copy.display()
            ));
        }
        if io::stdout().is_terminal() {
            return Err(Failure::usage(
                "a backup cannot go to a terminal; under compose, give `exec -T`",
            ));
        }
        let (_folder, copy) = scratch_file(&config)?;
        back_up(&copy)?;
        let written = File::open(&copy).and_then(|mut file| io::copy(&mut file, &mut io::stdout()));
        written
            .and_then(|_| io::Write::flush(&mut io::stdout()))
            .map_err(|error| Failure::because("cannot write the backup", &error))
    }
}

#[derive(clap::Args)]
pub(crate) struct Restore {
    /// A backup of either kind of store; - is standard input
    #[arg(value_name = "FILE")]
    backup: PathBuf,
    /// Allows an existing store to be replaced, with all that it holds
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Restore {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let config = self.flags.load([])?;
        let store = Location::of(&config)?;
        let progress = Progress::open_ended("restoring");
        let piped =
            (self.backup == Path::new(STANDARD)).then(|| scratch_file(&config)).transpose()?;
        if let Some((_, copy)) = &piped {
            let read =
                File::create(copy).and_then(|mut file| io::copy(&mut io::stdin(), &mut file));
            read.map_err(|error| Failure::because("cannot read the backup", &error))?;
        }
        let backup = piped.as_ref().map_or(&self.backup, |(_, copy)| copy);
        store.restore(backup, self.replace, &|| progress.inc(1))?;
        drop(progress);
        print_line(format_args!("restored {store}"))
    }
}

/// The data folder is the one place where a container of the cluster can write.
fn scratch_file(config: &Config) -> Result<(TempDir, PathBuf), Failure> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = std::fs::create_dir_all(&config.data_dir)
        .and_then(|()| builder.prefix(".muster-draft-").tempdir_in(&config.data_dir));
    let folder = folder.map_err(|error| Failure::cannot_write(&config.data_dir, &error))?;
    let file = folder.path().join("backup");
    Ok((folder, file))
}
