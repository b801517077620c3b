//! The *rules*: the part of the configuration that can be changed while a cluster runs.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use config::{File, FileFormat};
use muster_files::{Source, parse_toml, read_toml_text};
use muster_process::Failure;
use toml::{Table, Value};

use super::layers::environment;
use super::validate::{self, Invalid};
use super::{Config, Flags};

/// A key that is a rule. So is each table in `modes`.
struct Rule {
    section: &'static str,
    key: &'static str,
    copy: fn(&Config, &mut Config),
    differs: fn(&Config, &Config) -> bool,
}

macro_rules! rule {
    ($section:ident.$key:ident) => {
        Rule {
            section: stringify!($section),
            key: stringify!($key),
            copy: |from, to| to.$section.$key.clone_from(&from.$section.$key),
            differs: |one, other| one.$section.$key != other.$section.$key,
        }
    };
}

const RULES: &[Rule] = &[
    rule!(gateway.assignment),
    rule!(gateway.servers),
    rule!(gateway.band_pool),
    rule!(gateway.default_demand),
    rule!(gateway.min_demand),
    rule!(game_server.queue),
    rule!(ladder.placement_matches),
    rule!(ladder.tiers),
];

/// The rules as they were given, with the built-in modes. They are displayed as TOML with sorted keys.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct WrittenRules(Table);

impl WrittenRules {
    pub(super) fn of(layers: config::Config) -> Self {
        let mut rules = only_rules(layers.try_deserialize().unwrap_or_default());
        rules.retain(|_, section| section.as_table().is_none_or(|keys| !keys.is_empty()));
        Self(rules)
    }

    pub(super) fn set_in_each_mode(&mut self, key: &str, value: &str) {
        let modes = self.0.get_mut("modes").and_then(Value::as_table_mut).into_iter().flatten();
        for mode in modes.filter_map(|(_, mode)| mode.as_table_mut()) {
            mode.insert(key.into(), value.into());
        }
    }
}

impl fmt::Display for WrittenRules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Returns the rules of a configuration file, as TOML. The whole file must be valid.
pub fn rules_in(file: &Path) -> Result<String, Failure> {
    // A pipe can be read only once, and would then pass for a file with no rules.
    let text = read_toml_text(file)?;
    Flags::default().layer(
        Some(Source { path: file, text: &text }),
        environment().collect(),
        Vec::new(),
    )?;
    Ok(only_rules(parse_toml(file, &text)?).to_string())
}

fn only_rules(mut document: Table) -> Table {
    document.retain(|section, content| {
        let rules = || RULES.iter().filter(|rule| rule.section == section);
        if rules().next().is_none() {
            return section == "modes";
        }
        if let Value::Table(table) = content {
            table.retain(|key, _| rules().any(|rule| rule.key == key));
        }
        true
    });
    document
}

impl Config {
    /// Returns this configuration with other rules. A rule that they leave out takes its default, so
    /// that every process gets the same result.
    pub fn with_rules(&self, rules: &str) -> Result<Self, String> {
        let document: Table = rules.parse().map_err(|error: toml::de::Error| error.to_string())?;
        if only_rules(document.clone()) != document {
            return Err("they hold a key that cannot change while the cluster runs".into());
        }
        // The rules are first read alone, so that their types are not coerced.
        document.try_into::<Self>().map_err(|error| error.to_string().trim().replace('\n', " "))?;
        let layers =
            [include_str!("modes.toml"), rules].map(|text| File::from_str(text, FileFormat::Toml));
        let layers = config::Config::builder().add_source(layers.to_vec()).build();
        let layers = layers.map_err(|error| error.to_string())?;
        let new: Self = layers.clone().try_deserialize().map_err(|error| error.to_string())?;

        let mut config = self.clone();
        RULES.iter().for_each(|rule| (rule.copy)(&new, &mut config));
        config.modes = new.modes;
        config.written_rules = WrittenRules::of(layers);
        validate::check(&config).map_err(|Invalid { key, cause }| format!("{key}: {cause}"))?;
        Ok(config)
    }

    /// Returns the keys of the rules in which two configurations differ.
    pub fn rules_unlike(&self, other: &Self) -> Vec<String> {
        let unlike = RULES.iter().filter(|rule| (rule.differs)(self, other));
        let keys = unlike.map(|Rule { section, key, .. }| format!("{section}.{key}"));
        let modes: BTreeSet<_> = self.modes.keys().chain(other.modes.keys()).collect();
        let modes = modes.into_iter().filter(|&name| self.modes.get(name) != other.modes.get(name));
        keys.chain(modes.map(|name| format!("modes.{name}"))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_rules_of_a_file_leave_the_machine() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "store.password = 'hunter2'\ngateway.listen = '127.0.0.1:1'\n\
                    gateway.assignment = 'best-fit'\nmodes.arena-1v1.match_length = '9s'";
        std::fs::write(&file, text).unwrap();
        let rules = rules_in(file.path()).unwrap();
        assert!(!rules.contains("hunter2"), "{rules}");
        let before = Config::default().with_rules("").unwrap();
        let after = before.with_rules(&rules).unwrap();
        assert_eq!(after.rules_unlike(&before), ["gateway.assignment", "modes.arena-1v1"]);
    }

    #[test]
    fn the_written_rules_lead_to_the_same_rules_whatever_they_came_from() {
        let set = [
            "store.password=hunter2",
            "gateway.min_demand=0.5",
            "gateway.assignment=best-fit",
            "modes.arena-1v1.spectators=16",
            "modes.arena-1v1.rooms=false",
            "modes.duel={ matching.team_size = 1 }",
        ];
        let flags = Flags { set: set.map(|it| it.parse().unwrap()).into(), ..Flags::default() };
        let mut config = flags.load([]).unwrap();
        config.set_match_length(Some(std::time::Duration::from_secs(90)));
        let written = config.written_rules.to_string();
        assert!(!written.contains("hunter2"), "{written}");
        assert_eq!(config.with_rules(&written).unwrap(), config);
    }

    #[test]
    fn bad_rules_are_refused_with_the_cause() {
        for (rules, cause) in [
            ("gateway.listen = '127.0.0.1:1'", "cannot change"),
            ("gateway.assignment = 'skill-band'", "needs each server's band"),
            ("modes.x.matching.team_size = 2.5", "team_size"),
            ("game_server.queue.seat_hold = '0s'", "game_server.queue.seat_hold"),
            ("[gateway", "line 1"),
        ] {
            let refusal = Config::default().with_rules(rules).unwrap_err();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }
}
