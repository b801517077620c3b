use std::fmt::Display;
use std::path::{Path, PathBuf};

use muster_input::{InputError, line_of_key};

/// A scenario's text, for errors that point into it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) path: &'a Path,
    pub(super) text: &'a str,
}

impl Source<'_> {
    /// At the line of a dotted key, or else of the nearest table around it.
    pub(super) fn error(self, key: &str, cause: impl Display) -> InputError {
        let key: Vec<_> = key.split('.').collect();
        let line = (1..=key.len()).rev().find_map(|parts| line_of_key(self.text, &key[..parts]));
        InputError::at_line(self.path, line, cause)
    }

    pub(super) fn require(
        self,
        holds: bool,
        key: &str,
        rule: impl Display,
    ) -> Result<(), InputError> {
        if holds { Ok(()) } else { Err(self.error(key, format!("`{key}` must be {rule}"))) }
    }

    pub(super) fn sets(self, key: &[&str]) -> bool {
        line_of_key(self.text, key).is_some()
    }

    /// A file that the scenario names, relative to the scenario's folder.
    pub(super) fn beside(self, file: &Path) -> PathBuf {
        // A backslash is how Windows separates folders, and is in nobody's file names.
        let file = file.to_string_lossy().replace('\\', "/");
        self.path.parent().unwrap_or(Path::new("")).join(file)
    }
}
