//! `muster import flexmatch`, and a replay of what it prints.

#![cfg(test)]

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const DUEL: &str = include_str!("rule-sets/duel.json");

/// Gives the exit status, and what was printed to each stream.
fn muster(folder: &TempDir, arguments: &str) -> (Option<i32>, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_muster"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|own| String::from_utf8(own).unwrap());
    (output.status.code(), stdout, stderr)
}

fn import(text: &str) -> (Option<i32>, String, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("set.json"), text).unwrap();
    muster(&folder, "import flexmatch set.json")
}

fn with_rules(rules: Value) -> String {
    let team = |name| json!({ "name": name, "minPlayers": 1, "maxPlayers": 3 });
    let attributes = [("skill", "number"), ("map", "string"), ("tags", "string_list")];
    let attributes = attributes.map(|(name, kind)| json!({ "name": name, "type": kind }));
    json!({ "teams": [team("red"), team("blue")], "playerAttributes": attributes, "rules": rules })
        .to_string()
}

fn replay(lines: &str) -> (TempDir, Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("mode.toml"), import(DUEL).1).unwrap();
    fs::write(folder.path().join("in.jsonl"), lines).unwrap();
    let flags = "--config mode.toml --mode imported --out out.jsonl --html out.html";
    let (status, _, stderr) = muster(&folder, &format!("replay in.jsonl {flags}"));
    (folder, status, stderr)
}

fn ticket(id: &str, at_s: f64, level: u32) -> String {
    let player = json!({ "id": id, "attributes": { "level": level }, "latency_ms": { "eu": 20 } });
    json!({ "id": id, "at_s": at_s, "players": [player] }).to_string() + "\n"
}

#[test]
fn a_published_file_becomes_a_readable_mode_however_it_is_saved() {
    let (status, mode, warnings) = import(DUEL);
    assert_eq!((status, warnings.as_str()), (Some(0), ""));
    for line in [
        r#"  { name = "side", count = 2, min = 1, max = 1 },"#,
        r#"relax_by = "newest""#,
        r#"party = "greatest""#,
        "max = { 0s = 3, 30s = 20 }",
        "max_ms = { 0s = 50, 600500ms = 1000 }",
        r#"among = "players""#,
    ] {
        assert!(mode.lines().any(|own| own == line), "{line} is not in {mode}");
    }
    assert_eq!(import(&format!("\u{feff}{}", DUEL.replace('\n', "\r\n"))).1, mode);
}

#[test]
fn each_way_to_write_a_rule_finds_its_type() {
    let skill = "players.attributes[skill]";
    let all = format!("flatten(teams[*].{skill})");
    for (kind, measured, reference, expected) in [
        ("distance", format!("avg(teams[*].{skill})"), format!("avg({all})"), "of = \"teams\""),
        ("distance", all.clone(), format!("avg({all})"), "type = \"distance-from-mean\""),
        ("distance", format!("min({all})"), format!("max({all})"), "type = \"spread\""),
        (
            "distance",
            format!("avg(teams[red].{skill})"),
            format!("avg(teams[blue].{skill})"),
            "type = \"team-gap\"",
        ),
        (
            "distance",
            "max(count(teams[*].players))".into(),
            "min(count(teams[*].players))".into(),
            "type = \"size-gap\"",
        ),
        (
            "comparison",
            "count(teams[red].players)".into(),
            "count(teams[blue].players)".into(),
            "max = 0",
        ),
        ("comparison", format!("sum(teams[*].{skill})"), "7".into(), "each_team = true"),
        (
            "comparison",
            "teams[red].players.attributes[map]".into(),
            "dunes".into(),
            "text = \"dunes\"",
        ),
    ] {
        let (key, value) =
            if kind == "distance" { ("maxDistance", json!(5)) } else { ("operation", json!("=")) };
        let rule = json!({ "name": "It", "type": kind, "measurements": [measured], "referenceValue": reference, key: value });
        let (_, mode, errors) = import(&with_rules(json!([rule])));
        assert!(mode.contains(expected) && errors.is_empty(), "{rule}: {mode}{errors}");
    }
}

#[test]
fn what_cannot_be_expressed_is_refused_by_name_and_what_is_left_out_is_named() {
    let near = json!({ "name": "Near", "type": "latency", "maxLatency": 50 });
    let median = "median(flatten(teams[*].players.attributes[skill]))";
    for odd in [
        json!({ "type": "distance", "measurements": median, "referenceValue": 5, "maxDistance": 1 }),
        json!({ "type": "compound", "statement": "not(Near)" }),
        json!({ "type": "compound", "statement": "and(Near, Later)" }),
        json!({ "type": "batchDistance", "batchAttribute": "luck" }),
        json!({ "type": "telepathy" }),
    ] {
        let mut odd = odd;
        odd["name"] = "Odd".into();
        let (status, mode, error) = import(&with_rules(json!([near, odd])));
        assert!(status == Some(2) && mode.is_empty() && error.contains("Odd"), "{odd}: {error}");
    }
    let (status, _, error) = import(&DUEL.replace("[Level].maxDistance", "[Level].minDistance"));
    assert!(status == Some(2) && error.contains("rules[Level].minDistance"), "{error}");
    let (status, _, warnings) =
        import(&DUEL.replace(r#""maxCount": 0"#, r#""maxCount": 1, "maxCount": 0, "mapKey": "x""#));
    assert!(
        status == Some(0) && warnings.contains("\"maxCount\" twice") && warnings.contains("mapKey")
    );
    for (right, wrong, cause) in [
        ("\"maxCount", "\"mxCount", "no key \"mxCount\""),
        ("attributes[", "attributes[x", "`playerAttributes` has no \"x"),
    ] {
        let (status, _, error) = import(&DUEL.replace(right, wrong));
        assert!(status == Some(2) && error.contains(cause), "{error}");
    }
}

#[test]
fn a_replay_of_json_lines_names_teams_and_shows_the_rule_that_held_tickets_back() {
    let (folder, status, _) =
        replay(&[ticket("b", 1.0, 20), "\n".into(), ticket("a", 0.5, 1)].concat());
    assert_eq!(status, Some(0));
    let found: Value =
        serde_json::from_slice(&fs::read(folder.path().join("out.jsonl")).unwrap()).unwrap();
    let mut sides = ["side_1", "side_2"].map(|side| found["teams"][side][0].as_str().unwrap());
    sides.sort_unstable();
    assert_eq!((&found["at_s"], sides), (&json!(31.0), ["a", "b"]));
    let page = fs::read_to_string(folder.path().join("out.html")).unwrap();
    assert!(
        page.contains("<svg") && page.contains(">Level<") && !page.contains(">Near<"),
        "{page}"
    );
}

#[test]
fn a_bad_line_is_named_with_its_cause() {
    let good = ticket("a", 0.0, 1);
    for (bad, cause) in [
        (good.clone(), "also on line 1"),
        (ticket("b", -1.0, 1), "`at_s`"),
        (ticket("b", 0.0, 1).replace("latency_ms", "latency"), "unknown field `latency`"),
        ("{".into(), "EOF"),
    ] {
        let (_, status, error) = replay(&(good.clone() + &bad));
        assert!(status == Some(2) && error.contains("line 2") && error.contains(cause), "{error}");
    }
}
