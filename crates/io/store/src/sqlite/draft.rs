//! A database that gets its name only once it is whole.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::{NamedTempFile, TempDir, TempPath};

use super::check::side_file;

/// An empty file that only its owner can read, since it will hold the signing keys. It lies in a
/// folder of its own, so that SQLite's side files are removed with it.
pub(crate) struct Draft {
    file: TempPath,
    _folder: TempDir,
}

impl Draft {
    pub(crate) fn beside(target: &Path) -> io::Result<Self> {
        let folder = TempDir::with_prefix_in(".muster-draft-", folder_of(target))?;
        Ok(Self { file: NamedTempFile::new_in(&folder)?.into_temp_path(), _folder: folder })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.file
    }

    /// Moves it to `target`, unless a file is there.
    pub(crate) fn publish(self, target: &Path) -> io::Result<()> {
        self.sync()?;
        self.file.persist_noclobber(target)?;
        sync_folder_of(target);
        Ok(())
    }

    /// Moves it over the store at `target`, whose side files would damage it.
    pub(crate) fn replace(self, target: &Path) -> io::Result<()> {
        self.sync()?;
        for side in ["-wal", "-shm", "-journal"].map(|suffix| side_file(target, suffix)) {
            if side.exists() {
                std::fs::remove_file(side)?;
            }
        }
        self.file.persist(target)?;
        sync_folder_of(target);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        File::options().write(true).open(&self.file)?.sync_all()
    }
}

/// As in SQLite, it is not an error if the system cannot do this.
fn sync_folder_of(file: &Path) {
    _ = File::open(folder_of(file)).and_then(|folder| folder.sync_all());
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
