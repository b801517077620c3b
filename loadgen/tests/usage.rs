//! What the command says before it has a cluster.

#![cfg(test)]

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

/// Runs in a folder with `s.toml` and `t.csv`, and gives the exit status and the message.
fn loadgen(arguments: &str, scenario: &str, trace: &str) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("s.toml"), scenario).unwrap();
    fs::write(folder.path().join("t.csv"), trace).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_loadgen"));
    let output =
        command.current_dir(folder.path()).args(arguments.split_whitespace()).output().unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2, "a file was left behind");
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

/// Runs against a closed port.
fn run(arguments: &str, scenario: &str, trace: &str) -> (Option<i32>, String) {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    loadgen(&format!("run --gateway http://{closed} {arguments}"), scenario, trace)
}

#[track_caller]
fn assert_only_the_gateway_is_missing((status, message): (Option<i32>, String)) {
    assert_eq!((status, message.lines().count()), (Some(1), 1), "{message}");
    assert!(message.contains("no gateway answers at http://127.0.0.1:"), "{message}");
}

#[track_caller]
fn assert_refused((status, message): (Option<i32>, String), cause: &str) {
    assert!(status == Some(2) && message.contains(cause), "not {cause:?} but {status:?} {message}");
}

#[test]
fn an_unreachable_gateway_is_one_line() {
    assert_only_the_gateway_is_missing(run("--json report.json", "", ""));
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let arguments = format!("run --gateway http://{}", silent.local_addr().unwrap());
    assert_only_the_gateway_is_missing(loadgen(&arguments, "", ""));
}

#[test]
fn the_ready_scenarios_are_valid_at_any_size() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios");
    // Each run waits a while for its gateway, so they wait together.
    std::thread::scope(|scope| {
        for file in fs::read_dir(folder).unwrap() {
            let scenario = fs::read_to_string(file.unwrap().path()).unwrap();
            for flags in ["", "--players 7 --duration 1s", "--ramp 1s --network none"] {
                let scenario = scenario.clone();
                scope.spawn(move || {
                    assert_only_the_gateway_is_missing(run(
                        &format!("s.toml {flags}"),
                        &scenario,
                        "",
                    ))
                });
            }
        }
    });
}

#[test]
fn a_bad_flag_is_named_before_the_run() {
    for (arguments, cause) in [
        ("--ramp 2m --duration 1m", "--ramp: must be at most the duration"),
        ("--players 0", "--players: must be at least 1"),
        ("--shares 1.5", "at most 1"),
        ("--party 0", "--party: must be from 1 to 100"),
        ("--room 1", "--room: must be 0, or from 2 to 100"),
        ("--payload-bytes 65537", "--payload-bytes: must be from 0 to 65536"),
        ("--inputs-per-second NaN", "--inputs-per-second: must be 0, or from"),
        ("--replay t.csv", "t.csv: it is no match's log"),
        ("--replay t.csv --payload-bytes 9", "--replay: must be given without"),
        ("--match-length 1s", "--match-length: must be given with `backend`"),
        ("--network 6g", "--network: there is no network `6g`"),
        ("--login studio", "needs a `[studio]` table"),
        ("--network 4g --players-per-connection 5", "--players-per-connection: must be 1 when"),
        ("--ca-file t.csv", "t.csv: expected certificates in PEM"),
        ("--threshold latency<1", "no figure `latency`"),
        ("--threshold by_network.4g.errors<1", "no figure `by_network.4g.errors`"),
        ("--json no/such/folder.json", "cannot write no/such/folder.json"),
    ] {
        assert_refused(run(arguments, "", ""), cause);
    }
}

#[test]
fn a_bad_scenario_is_named_with_its_line() {
    for (line, cause) in [
        ("network = '6g'", "network: there is no network `6g`"),
        ("player = 3", "player: unknown field"),
        ("login = { guest = -1 }", "login: the weight of `guest` must be 0 or more"),
        ("thresholds = ['eror<1']", "thresholds.0: the report has no figure `eror`"),
        ("attributes.level.uniform = { min = 2, max = 1 }", "attributes.level: must be from `min`"),
        ("attributes.maps.list = { of = 'a', count = 2 }", "attributes.maps: must be no longer"),
        ("attributes.skills.map.duel.text = 'a'", "attributes.skills: must be a map of numbers"),
        ("search_attributes.build.number = 1", "search_attributes.build: must be a `text`"),
        (
            "messages = [{ to = 'host', per_second = 1, bytes = 901, unreliable = true }]",
            "messages.0.bytes: must be from 8 to 900",
        ),
        ("load.daily.swing = 2", "load.daily.swing: must be from 0 to 1"),
        ("load.poisson = [{ rate = 0, duration = '1s' }]", "load: must be a load that brings"),
        (
            "mobile.storms = [{ at = '1s', lasting = '1s', fraction = 2 }]",
            "mobile.storms.0.fraction",
        ),
        ("networks.a = { round_trip = '1s', jitter = '2s' }\nnetwork = 'a'", "networks.a.jitter"),
        (
            "networks.a = { round_trip = '1s', trace = 't.csv' }\nnetwork = 'a'",
            "networks.a: give either",
        ),
    ] {
        assert_refused(
            run("s.toml", &format!("seed = 1\n{line}"), ""),
            &format!("s.toml, line 2: {cause}"),
        );
    }
}

#[test]
fn a_bad_trace_is_named_with_its_line() {
    let good = "trace;Sent (ms);RTT (ms)\r\ntown;0;16,5\r\ntown;50;18\r\n";
    assert_only_the_gateway_is_missing(run("--network t.csv", "", good));
    let scenario = "network = 'a'\nnetworks.a = { trace = 't.csv', recording = 'farm' }";
    assert_refused(run("s.toml", scenario, good), "no recording `farm`; there are: town");
    for (trace, cause) in [
        ("sent_ms,rtt_ms\n0,16\n50,-1", "t.csv, line 3: `rtt_ms` is \"-1\""),
        ("sent_ms,rtt_ms\n0,16\n0,17", "t.csv, line 1: a trace needs round trips at two times"),
        ("sent_ms,ping\n0,16", "t.csv, line 1: no column `rtt_ms`"),
    ] {
        assert_refused(run("--network t.csv", "", trace), cause);
    }
}

#[test]
fn only_reports_can_be_merged() {
    assert_refused(
        loadgen("merge t.csv", "", "\n{\"runs\": 3}"),
        "t.csv, line 2: this is not a report",
    );
    assert_refused(loadgen("merge t.csv", "", r#"{"raw": {"format": 0}}"#), "another version");
}
