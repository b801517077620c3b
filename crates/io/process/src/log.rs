use std::io::{self, IsTerminal};

use serde::Deserialize;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

/// The settings for logging to standard error.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    level: Filter,
    format: Format,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Format {
    #[default]
    Text,
    Json,
}

/// A level, and optionally others by module: `warn,muster_matchmaker=debug`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
struct Filter(Targets);

impl Default for Filter {
    fn default() -> Self {
        Self(Targets::new().with_default(LevelFilter::INFO))
    }
}

impl TryFrom<String> for Filter {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // A misspelt level parses as the name of a module, and would silence everything else.
        let targets =
            text.parse::<Targets>().ok().filter(|targets| targets.default_level().is_some());
        targets.map(Self).ok_or("expected a level (error, warn, info, debug or trace), as in `warn,muster_matchmaker=debug`")
    }
}

impl Log {
    /// Starts logging. Only the first call in a process has an effect.
    pub fn install(&self) {
        let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr);
        let lines = match self.format {
            Format::Text => lines.with_target(false).with_ansi(io::stderr().is_terminal()).boxed(),
            Format::Json => lines.json().flatten_event(true).boxed(),
        };
        _ = tracing_subscriber::registry().with(lines).with(self.level.0.clone()).try_init();
    }
}
