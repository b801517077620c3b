#![cfg(test)]

use std::net::TcpListener;
use std::process::Command;

/// Runs against a closed port, and gives the exit status and the message.
fn run(arguments: &str) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bad.toml"), "players = 3\nnetwork = '6g'").unwrap();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_loadgen"))
        .current_dir(folder.path())
        .args(["run", "--gateway", &format!("http://{closed}")])
        .args(arguments.split_whitespace())
        .output()
        .unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn an_unreachable_gateway_is_one_line() {
    let (status, message) = run("");
    assert_eq!((status, message.lines().count()), (Some(1), 1), "{message}");
    assert!(message.contains("no gateway answers at http://127.0.0.1:"), "{message}");
}

#[test]
fn bad_usage_is_found_before_the_run() {
    for (arguments, cause) in [
        ("bad.toml", "bad.toml, line 2: network"),
        ("--ramp 2m --duration 1m", "ramp"),
        ("--shares 1.5", "at most 1"),
        ("--threshold latency<1", "no figure `latency`"),
        ("--json no/such/folder.json", "cannot write no/such/folder.json"),
    ] {
        let (status, message) = run(arguments);
        assert!(status == Some(2) && message.contains(cause), "{arguments}: {message}");
    }
}
