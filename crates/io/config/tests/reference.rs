//! docs/reference/configuration.md lists each key that exists, with its true default, and no other.
//! Each key that was ever released still works.

#![cfg(test)]

use std::collections::BTreeSet;

use muster_config::{Config, Flags};
use muster_types::ModeName;

const REFERENCE: &str = include_str!("../../../../docs/reference/configuration.md");
/// These files have one key on each line.
const RELEASED: [&str; 2] = [
    include_str!("../../../../released/0.1.0/muster.toml"),
    include_str!("../../../../released/0.2.0/muster.toml"),
];
/// This name stands for any mode.
const MODE: &str = "modes.NAME";

#[derive(Clone, Copy)]
struct Row<'a> {
    table: &'a str,
    key: &'a str,
    default: &'a str,
    meaning: &'a str,
}

impl Row<'_> {
    fn path(&self) -> String {
        join(self.table, self.key)
    }
}

fn join(table: &str, key: &str) -> String {
    format!("{table}.{key}").trim_start_matches('.').into()
}

fn code(cell: &str) -> Option<&str> {
    cell.strip_prefix('`')?.strip_suffix('`').filter(|inner| !inner.contains('`'))
}

/// A row that starts with code is a key, in the table that its heading names.
fn rows() -> Vec<Row<'static>> {
    let (mut rows, mut table) = (Vec::new(), "");
    for line in REFERENCE.lines().skip_while(|line| !line.starts_with("## ")) {
        if let Some(heading) = line.strip_prefix("## ") {
            table = code(heading).unwrap_or_default().trim_matches(['[', ']']);
        } else if line.starts_with("| `") {
            let cells: Vec<_> = line.split('|').map(str::trim).collect();
            let key = code(cells[1]).unwrap_or_else(|| panic!("one key for each row: {line}"));
            rows.push(Row { table, key, default: cells[2], meaning: cells[3] });
        }
    }
    rows
}

/// Loads a file that has a table, and in it some lines.
fn load(table: &str, lines: &str) -> Result<Config, String> {
    let header = if table.is_empty() { String::new() } else { format!("[{table}]\n") };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, header + lines).unwrap();
    let flags = Flags { config: Some(file.path().into()), ..Flags::default() };
    let config = flags.load([]).map_err(|failure| failure.to_string())?;
    // These tests compare what the keys mean, and not how they were written.
    Ok(Config { written_rules: Default::default(), ..config })
}

/// Returns a table's keys, as the error for an unknown one lists them. A value has none.
fn keys_of(table: &str) -> Vec<String> {
    let complaint = load(table, "no_such_key = 1").err().unwrap_or_default();
    let known = complaint.split_once("unknown field `no_such_key`").unwrap_or_default().1;
    known.split('`').skip(1).step_by(2).map(String::from).collect()
}

/// Lists what is missing below `table`. A row for a whole table must name each of its keys.
fn unlisted(table: &str, rows: &[Row]) -> Vec<String> {
    let missing = |key: String| {
        let path = if table.is_empty() && key == "modes" { MODE.into() } else { join(table, &key) };
        let inner = keys_of(&path);
        match rows.iter().find(|row| row.path() == path) {
            Some(row) => (inner.iter().filter(|key| !row.meaning.contains(*key)))
                .map(|key| join(&path, key))
                .collect(),
            None if inner.is_empty() => vec![path],
            None => unlisted(&path, rows),
        }
    };
    keys_of(table).into_iter().flat_map(missing).collect()
}

/// Says whether a key is `None` or empty, by the configuration's `Debug` form.
fn is_unset(config: &Config, path: &str) -> bool {
    let (mut text, path) = match path.strip_prefix(&format!("{MODE}.")) {
        Some(path) => (format!("{:#?}", config.modes[&ModeName::from_static("NAME")]), path),
        None => (format!("{config:#?}"), path),
    };
    let mut indent = 0;
    for key in path.split('.') {
        indent += if text.starts_with("Some(") { 8 } else { 4 };
        text = text.split_once(&format!("\n{:indent$}{key}: ", "")).unwrap_or_default().1.into();
    }
    let value: String = text.split(',').next().unwrap().split_whitespace().collect();
    ["None", "[]", "{}"].iter().any(|empty| value.ends_with(empty) && !value.starts_with("Some"))
}

/// Says what is wrong with a row. A default in code is a value, and one in words means none.
fn fault(row: Row) -> Option<String> {
    let path = row.path();
    let (table, key) = path.rsplit_once('.').unwrap_or(("", &path));
    if !keys_of(table).iter().any(|known| known == key) {
        return Some(format!("{path} does not exist"));
    }
    let defaults = load(table, "").unwrap();
    let is_true = match code(row.default) {
        Some(value) => [format!("{key} = {value}"), format!("{key} = '{value}'")]
            .iter()
            .any(|line| load(table, line).as_ref() == Ok(&defaults)),
        None => is_unset(&defaults, &path),
    };
    (!is_true).then(|| format!("the default of {path} is not {}", row.default))
}

#[test]
fn every_key_is_listed_once() {
    let rows = rows();
    assert_eq!(unlisted("", &rows), [""; 0]);
    assert_eq!(rows.iter().map(Row::path).collect::<BTreeSet<_>>().len(), rows.len());
}

#[test]
fn every_listed_key_exists_and_has_that_default() {
    assert_eq!(rows().into_iter().filter_map(fault).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_missing_or_untrue_row_is_noticed() {
    for path in ["timing.lease", "game_server.queue.seat_hold", "modes.NAME.matching.teams"] {
        let (row, others): (Vec<_>, Vec<_>) = rows().iter().partition(|row| row.path() == path);
        assert!(unlisted("", &others).contains(&path.into()));
        for default in ["`7s`", "`7`", "none"] {
            assert!(fault(Row { default, ..row[0] }).is_some(), "{path} = {default}");
        }
        assert!(fault(Row { key: "gone", ..row[0] }).is_some());
    }
}

fn settings(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

#[test]
fn every_released_key_is_taken_and_has_an_effect() {
    for file in RELEASED {
        let whole = load("", file).unwrap();
        for line in settings(file) {
            let others: Vec<_> = settings(file).filter(|other| *other != line).collect();
            assert!(load("", &others.join("\n")).as_ref() != Ok(&whole), "{line}");
        }
    }
    // A later release has keys that this file cannot know.
    if std::env::var_os("WRITE_RELEASED").is_some() {
        let [.., last] = RELEASED;
        let last = last.replace("modes.hunt", MODE);
        let set = settings(&last).filter_map(|line| line.split_once(" = "));
        let rows = set.map(|(key, meaning)| Row { table: "", key, default: "", meaning });
        assert_eq!(unlisted("", &rows.collect::<Vec<_>>()), [""; 0]);
    }
}
