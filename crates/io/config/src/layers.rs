//! Configuration comes from the defaults, a file, the environment and flags, in rising priority.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use config::builder::DefaultState;
use config::{ConfigBuilder, ConfigError, File, FileFormat};
use muster_files::{Source, parse_toml, read_toml_text};
use muster_process::Failure;

use super::validate::{self, Invalid};
use super::{Config, WrittenRules};

const PREFIX: &str = "MUSTER_";
/// These variables have the prefix, but are not configuration keys.
const NOT_KEYS: [&str; 2] = ["MUSTER_CONFIG", "MUSTER_ADMIN_TOKEN"];

/// The flags of every command that reads the configuration.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct Flags {
    /// A TOML configuration file
    #[arg(long, value_name = "FILE", env = "MUSTER_CONFIG")]
    pub config: Option<PathBuf>,
    /// The folder for the store and the tokens [default: muster-data]
    #[arg(long, value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// Sets any key of the configuration, such as `log.level=debug`
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<Override>,
}

/// One key that is set from outside the file.
#[derive(Debug, Clone)]
pub struct Override {
    /// The error for a bad value blames this.
    origin: String,
    key: String,
    value: String,
}

impl Override {
    /// Returns the override that a flag stands for, if the flag was given.
    pub fn flag(flag: &str, key: &str, value: Option<impl Display>) -> Option<Self> {
        value.map(|value| Self { origin: flag.into(), key: key.into(), value: value.to_string() })
    }

    /// `MUSTER_GAME_SERVER__CAPACITY` sets `game_server.capacity`.
    fn variable((name, value): (String, String)) -> Option<Self> {
        let key = name.strip_prefix(PREFIX).filter(|_| !NOT_KEYS.contains(&name.as_str()))?;
        let key = (!locates_a_service(key, &value)).then(|| key.to_lowercase())?;
        Some(Self { key: key.replace("__", "."), origin: name, value })
    }

    fn apply(&self, layers: Layers) -> Result<Layers, ConfigError> {
        let Self { key, value, .. } = self;
        // An address such as `[::1]:7400` starts like a list, but does not end like one.
        if value.starts_with(['[', '{']) && value.ends_with([']', '}']) {
            Ok(layers.add_source(File::from_str(&format!("{key} = {value}"), FileFormat::Toml)))
        } else {
            layers.set_override(key, value.as_str())
        }
    }

    /// Applies the value as a file would write it, where a number or a boolean is not text.
    fn apply_as_written(&self, layers: Layers) -> Result<Layers, ConfigError> {
        match self.value.parse() {
            Ok(toml::Value::Integer(number)) => layers.set_override(&self.key, number),
            Ok(toml::Value::Float(number)) => layers.set_override(&self.key, number),
            Ok(toml::Value::Boolean(flag)) => layers.set_override(&self.key, flag),
            _ => self.apply(layers),
        }
    }
}

/// Says whether Kubernetes or a Docker link set this variable for a service named like ours:
/// `MUSTER_SERVICE_HOST`, `MUSTER_GATEWAY_PORT=tcp://…` or `MUSTER_PORT_7400_TCP_ADDR`.
fn locates_a_service(key: &str, value: &str) -> bool {
    let words: Vec<_> = key.split('_').collect();
    let names_a_port = (0..words.len()).any(|start| match words[start..] {
        ["SERVICE", "HOST"] | ["SERVICE", "PORT", ..] => true,
        ["PORT", _, "TCP" | "UDP" | "SCTP", ..] => true,
        ["PORT"] => value.contains("://"),
        _ => false,
    });
    names_a_port && !key.contains("__")
}

impl FromStr for Override {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
        Ok(Self { origin: format!("--set {key}"), key: key.trim().into(), value: value.into() })
    }
}

/// Reads a flag such as `250ms`, `30s` or `45m`.
pub fn positive_duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(Duration::ZERO) => Err("must be more than zero".into()),
        outcome => outcome.map_err(|error| error.to_string()),
    }
}

type Layers = ConfigBuilder<DefaultState>;

impl Flags {
    /// Reads and checks the configuration. `flags` are the command's own, which come last.
    pub fn load(
        &self,
        flags: impl IntoIterator<Item = Option<Override>>,
    ) -> Result<Config, Failure> {
        self.load_with(environment().collect(), flags.into_iter().flatten().collect())
    }

    /// Says whether the file, a variable or `--set` gives this key, even with its default value.
    pub fn gives(&self, key: &str) -> bool {
        let texts = self.config.iter().flat_map(read_toml_text);
        let file = texts.map(|text| File::from_str(&text, FileFormat::Toml));
        let layers = file.fold(Layers::default(), Layers::add_source);
        let mut overrides = environment().filter_map(Override::variable).chain(self.set.clone());
        let layers = overrides.try_fold(layers, |layers, given| given.apply(layers));
        layers.and_then(Layers::build).is_ok_and(|given| given.get::<config::Value>(key).is_ok())
    }

    /// This is not generic, so that the programs share one copy of the configuration's parser.
    fn load_with(
        &self,
        environment: Vec<(String, String)>,
        flags: Vec<Override>,
    ) -> Result<Config, Failure> {
        let text = self.config.as_ref().map(read_toml_text).transpose()?;
        let file = self.config.as_deref().zip(text.as_deref());
        self.layer(file.map(|(path, text)| Source { path, text }), environment, flags)
    }

    pub(super) fn layer(
        &self,
        file: Option<Source<'_>>,
        environment: Vec<(String, String)>,
        flags: Vec<Override>,
    ) -> Result<Config, Failure> {
        let mut layers = Layers::default()
            .add_source(File::from_str(include_str!("modes.toml"), FileFormat::Toml));
        if let Some(Source { path, text }) = file {
            // The file is first read alone, so that its errors have lines and its types are not coerced.
            parse_toml::<Config>(path, text)?;
            layers = layers.add_source(File::from_str(text, FileFormat::Toml));
        }
        let overrides: Vec<_> = (environment.into_iter().filter_map(Override::variable))
            .chain(self.set.iter().cloned())
            .chain(flags)
            .collect();
        let mut config = resolve(layers.clone(), &overrides)?;
        let written =
            overrides.iter().try_fold(layers, |layers, entry| entry.apply_as_written(layers));
        config.written_rules =
            WrittenRules::of(written.and_then(Layers::build).map_err(Failure::usage)?);
        if let Some(data_dir) = &self.data_dir {
            config.data_dir.clone_from(data_dir);
        }
        let Err(Invalid { key, cause }) = validate::check(&config) else { return Ok(config) };
        let message = format!("{key}: {cause}");
        let culprit = overrides.iter().rfind(|entry| key.starts_with(&entry.key));
        Err(match (culprit, file) {
            (Some(culprit), _) => Failure::usage(format!("{}: {message}", culprit.origin)),
            (None, Some(file)) => file.error(&key, message).into(),
            (None, None) => Failure::usage(message),
        })
    }
}

pub(super) fn environment() -> impl Iterator<Item = (String, String)> {
    let text = |raw: std::ffi::OsString| raw.to_string_lossy().into_owned();
    std::env::vars_os().map(move |(name, value)| (text(name), text(value)))
}

/// Applies the overrides. If the result cannot be read, blames the last one before which it could.
fn resolve(layers: Layers, overrides: &[Override]) -> Result<Config, Failure> {
    let read = |count: usize| {
        let layers =
            overrides[..count].iter().try_fold(layers.clone(), |layers, entry| entry.apply(layers));
        layers?.build()?.try_deserialize::<Config>()
    };
    read(overrides.len()).map_err(|error| {
        match (0..overrides.len()).rfind(|&count| read(count).is_ok()) {
            Some(culprit) => {
                let error = read(culprit + 1).err().unwrap_or(error);
                Failure::usage(format!("{}: {error}", overrides[culprit].origin))
            }
            None => Failure::usage(error),
        }
    })
}

#[cfg(test)]
mod tests {
    use muster_types::{ModeName, Shares};

    use super::*;

    fn load(
        file: impl AsRef<[u8]>,
        environment: &[(&str, &str)],
        set: &[&str],
    ) -> Result<Config, Failure> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("muster.toml");
        std::fs::write(&path, file).unwrap();
        let set = set.iter().map(|it| it.parse().unwrap()).collect();
        let environment = environment.iter().map(|&(name, value)| (name.into(), value.into()));
        Flags { config: Some(path), data_dir: None, set }
            .load_with(environment.collect(), Vec::new())
    }

    fn complaint(outcome: Result<Config, Failure>) -> String {
        match outcome {
            Err(Failure::Usage(message)) => message,
            other => panic!("expected bad usage, got {other:?}"),
        }
    }

    #[test]
    fn flags_beat_the_environment_which_beats_the_file() {
        let file = "[game_server]\ncapacity = 1\nname = 'from-file'\nmove_waiters = true";
        let environment = [
            ("MUSTER_GAME_SERVER__CAPACITY", "2"),
            ("MUSTER_GAME_SERVER__MOVE_WAITERS", "false"),
            ("MUSTER_GAME_SERVER__GATEWAYS", "['http://a:1', 'http://b:1']"),
            ("MUSTER_GAME_SERVER__LISTEN", "[::1]:1"),
        ];
        let server = load(file, &environment, &["game_server.capacity=2.5"]).unwrap().game_server;
        assert_eq!(server.capacity, Shares::from_thousandths(2500));
        assert_eq!((server.name.as_str(), server.move_waiters), ("from-file", false));
        assert_eq!((server.gateways.len(), server.listen.is_ipv6()), (2, true));
    }

    #[test]
    fn a_built_in_mode_can_be_changed_in_part() {
        let modes = load("[modes.arena-1v1]\nmatch_length = '90s'", &[], &[]).unwrap().modes;
        let duel = &modes[&ModeName::from_static("arena-1v1")];
        assert_eq!((duel.game.as_str(), duel.matching.team_size), ("arena", 1));
        assert_eq!((duel.match_length, modes.len()), (Duration::from_secs(90), 5));
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let text = "[game_server]\ncapacity = 7\n";
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(load(windows, &[], &[]).unwrap(), load(text, &[], &[]).unwrap());
        assert_eq!(load(utf16, &[], &[]).unwrap(), load(text, &[], &[]).unwrap());
    }

    #[test]
    fn a_fault_in_the_file_names_its_line_and_key() {
        let bands = "[gateway]\nassignment = 'skill-band'\n[[gateway.servers]]\nname = 'a'\n\
                     rating_max = 1400\n[[gateway.servers]]\nname = 'b'\nrating_min = 1500";
        for (file, expected) in [
            ("[game_server]\ncapactiy = 3", "line 2: game_server.capactiy: unknown field"),
            ("\n[game_server]\ncapacity = -3", "line 3: game_server.capacity: shares are"),
            ("[modes.x.matching]\nteam_size = 2.5", "line 2: modes.x.matching.team_size"),
            ("[modes.x.matching]\nteam_size = 0", "line 2: modes.x.matching.team_size"),
            ("[log]\nlevel = 'inof'", "line 2: log.level"),
            ("[game_server]\npublic_url = 'host:80'", "line 2: game_server.public_url"),
            ("[game_server]\npublic_url = 'http://host:port'", "line 2: game_server.public_url"),
            ("[game_server]\nlisten = '0.0.0.0:1'", "line 1: game_server.public_url: must be set"),
            (bands, "line 6: gateway.servers.1: there is a gap between the bands of a and b"),
        ] {
            let message = complaint(load(file, &[], &[]));
            assert!(message.contains(&format!("muster.toml, {expected}")), "{message}");
        }
    }

    #[test]
    fn what_kubernetes_sets_for_a_service_named_muster_is_ignored() {
        let links = [
            ("MUSTER_SERVICE_HOST", "10.0.0.11"),
            ("MUSTER_SERVICE_PORT", "7400"),
            ("MUSTER_SERVICE_PORT_PLAYERS", "7400"),
            ("MUSTER_PORT", "tcp://10.0.0.11:7400"),
            ("MUSTER_PORT_7400_TCP", "tcp://10.0.0.11:7400"),
            ("MUSTER_PORT_7400_TCP_PROTO", "tcp"),
            ("MUSTER_GATEWAY_SERVICE_HOST", "10.0.0.12"),
            ("MUSTER_GAME_SERVER_PORT_7411_TCP_ADDR", "10.0.0.13"),
        ];
        assert_eq!(load("", &links, &[]).unwrap(), load("", &[], &[]).unwrap());
    }

    #[test]
    fn a_fault_outside_the_file_names_its_variable_or_flag() {
        let fine = ("MUSTER_LOG__FORMAT", "json");
        for fault in [
            ("MUSTER_GATEWAY__LISTN", "127.0.0.1:1"),
            ("MUSTER_GAME_SERVER_CAPACITY", "5"),
            ("MUSTER_GATEWAY__ASSIGNMENT", "nearest"),
            ("MUSTER_TIMING__LEASE", "0s"),
            ("MUSTER_PORT", "7400"),
            ("MUSTER_GATEWAY__SERVICE_HOST", "10.0.0.1"),
        ] {
            let message = complaint(load("", &[fine, fault, fine], &[]));
            assert!(message.starts_with(fault.0), "{message}");
        }
        let message = complaint(load("", &[], &["game_server.capacity=lots"]));
        assert!(message.starts_with("--set game_server.capacity"), "{message}");
    }
}
