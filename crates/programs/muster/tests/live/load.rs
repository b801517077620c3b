//! `loadgen` against a real cluster: does it do what a scenario says, and tell the truth about it?

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use crate::harness::{Folder, Process, succeeded, wait_for};
use crate::machine::Share;

const STALL: Duration = Duration::from_secs(2);

#[track_caller]
pub(crate) fn figure(report: &Value, key: &str) -> f64 {
    let found = key.split('.').fold(report, |json, part| &json[part]);
    found.as_f64().unwrap_or_else(|| panic!("no figure {key}"))
}

#[track_caller]
pub(crate) fn assert_figures(report: &Value, expected: &[(&str, u32)]) {
    for &(key, value) in expected {
        assert_eq!(figure(report, key), f64::from(value), "{key}; {}", report["errors_by_cause"]);
    }
}

fn read(folder: &Folder, name: &str) -> Value {
    serde_json::from_slice(&fs::read(folder.join(name)).unwrap()).unwrap()
}

#[track_caller]
fn assert_fails(folder: &Folder, arguments: &str, cause: &str) {
    let output = folder.program("loadgen", arguments).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains(cause), "{arguments}: {message}");
}

/// Starts ten players on a long match, and waits until they have played for a few seconds.
fn start_playing(folder: &Folder, gateway: &str) -> Process {
    let flags = "--players 10 --ramp 0s --duration 1h --mode passthrough-5v5 --json r.json";
    let load =
        Process::start(&mut folder.program("loadgen", &format!("run --gateway {gateway} {flags}")));
    await_seconds_of_play(&load, 2);
    load
}

fn await_seconds_of_play(load: &Process, seconds: usize) {
    let so_far = || load.stderr().matches("inputs/s").count();
    let enough = so_far() + seconds;
    wait_for("play", || (so_far() >= enough).then_some(()));
}

fn pause(process: &Process) {
    process.signal("STOP");
    sleep(STALL);
    process.signal("CONT");
}

#[test]
fn a_server_that_is_paused_shows_in_the_percentiles_and_ctrl_c_still_reports() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let up = folder.up("--servers 1", "");
    let mut load = start_playing(&folder, &up.gateway);
    pause(&up.process);
    await_seconds_of_play(&load, 3);
    assert!(load.stop_with("INT").success());

    // A generator that waited for the server would have one slow input of each player, not forty.
    let report = read(&folder, "r.json");
    assert!(figure(&report, "input_to_peer_ms.p95") > 1000.0, "{}", load.stdout());
    assert!(figure(&report, "input_to_peer_ms.max") > 1900.0);
    assert!(figure(&report, "generator.lag_ms.p95") < 1000.0);
    assert_eq!(report["generator"]["interrupted"], true);
    assert_eq!(folder.servers("used"), [0.0]);
}

#[test]
fn a_stall_that_outlasts_the_run_shows_too() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let up = folder.up("--servers 1", "");
    let mut load = start_playing(&folder, &up.gateway);
    up.process.signal("STOP");
    sleep(STALL);
    load.signal("INT");
    sleep(STALL / 2);
    up.process.signal("CONT");
    assert!(load.terminate().success());
    assert!(figure(&read(&folder, "r.json"), "input_to_peer_ms.p99") > 1500.0, "{}", load.stdout());
}

#[test]
fn a_generator_that_falls_behind_says_so() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let up = folder.up("--servers 1", "");
    let mut load = start_playing(&folder, &up.gateway);
    pause(&load);
    await_seconds_of_play(&load, 1);
    assert!(load.terminate().success());

    let report = read(&folder, "r.json");
    assert_eq!(report["generator"]["limited"], true);
    assert!(figure(&report, "inputs.scheduled") - figure(&report, "inputs.sent") > 150.0);
    for said in [load.stdout(), load.stderr()] {
        assert!(said.contains("THE GENERATOR WAS THE LIMIT"), "{said}");
    }
}

#[test]
fn a_scenario_mixes_logins_parties_modes_and_networks() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let studio = "studio = { issuer = 's', audience = 'm', algorithm = 'HS256', key_file = 'key' }";
    let scenario = "
        load.constant = [{ rate = 30, duration = '1s' }]
        duration = '16s'
        login = { guest = 1, password = 1, studio = 1 }
        party = 5
        mode = { arena-1v1 = 1, passthrough-5v5 = 2 }
        network = { none = 1, slow = 1, 'trace.csv' = 1 }
        networks.slow = { round_trip = '400ms', jitter = '10ms' }
        mobile.map_loading.fixed = '500ms'";
    fs::write(folder.join("key"), "a secret that only this test and its backend know").unwrap();
    fs::write(folder.join("trace.csv"), "sent_ms,rtt_ms\n0,200\n50,204\n").unwrap();
    fs::write(folder.join("s.toml"), format!("{studio}\n{scenario}")).unwrap();
    let up = folder.up("--match-length 2s", &format!("gateway.{studio}"));
    let report = folder.load(&up.gateway, "s.toml");

    assert_figures(&report, &[("players.admitted", 30), ("errors", 0), ("desyncs", 0)]);
    for mode in ["arena-1v1", "passthrough-5v5"] {
        let played = |key| figure(&report["by_mode"][mode], key);
        assert!(played("match_wait_ms.count") > played("players.started"), "{mode}");
    }
    // A login takes two round trips: the connection's and its own.
    let login = |network| figure(&report["by_network"][network], "login_ms.p50");
    assert!(login("slow") > 780.0 && login("trace.csv") > 400.0);
    assert!(figure(&report, "data.megabytes_per_hour") > 1.0);
}

#[test]
fn phones_resume_after_a_storm_and_queue_again_after_too_long_away() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let heartbeats = "{ interval = '300ms', check_interval = '100ms', timeout = '2s' }";
    let up = folder.up("", &format!("game_server.heartbeats = {heartbeats}"));
    let storms = "[{ at = '2s', lasting = '100ms' }, { at = '4s', lasting = '3s' }]";
    fs::write(folder.join("s.toml"), format!("mobile.storms = {storms}")).unwrap();
    let report = folder.load(&up.gateway, "s.toml --idle --players 8 --ramp 0s --duration 10s");
    let expected = [
        ("connections.network_changes", 16),
        ("resume_ms.count", 16),
        ("players.admitted", 8),
        ("players.requeued", 8),
        ("errors", 0),
    ];
    assert_figures(&report, &expected);
}

#[test]
fn waiters_give_up_when_their_patience_ends() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let up = folder.up("--servers 1 --capacity 3", "");
    fs::write(folder.join("s.toml"), "population.patience.fixed = '1500ms'").unwrap();
    let run = format!("run --gateway {} s.toml --players 5 --ramp 0s --duration 4s", up.gateway);
    assert_fails(&folder, &format!("{run} --json r.json"), "none formed of the 3 admitted");
    let report = read(&folder, "r.json");
    assert_figures(&report, &[("players.admitted", 3), ("players.gave_up", 2), ("errors", 0)]);
    assert_figures(&report, &[("match_wait_ms.count", 0), ("still_searching_ms.count", 3)]);
}

#[test]
fn a_run_that_never_did_what_was_asked_fails_and_says_why() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let up = folder.up("--servers 1 --capacity 2", "");
    let run = format!("run --gateway {} --players 2 --ramp 0s --duration 1s", up.gateway);
    assert_fails(&folder, &format!("{run} --json r.json"), "no match was played: none formed");
    assert_fails(&folder, "merge r.json", "no match was played: none formed");
    fs::write(folder.join("slow.toml"), "mobile.map_loading.fixed = '1m'").unwrap();
    let slow =
        format!("run --gateway {} slow.toml --players 2 --mode arena-1v1 --ramp 0s", up.gateway);
    let mut loading = Process::start(&mut folder.program("loadgen", &slow));
    wait_for("a match", || up.process.stderr().contains("hosting a match").then_some(()));
    let enough = loading.stderr().lines().count() + 2;
    wait_for("the news of it", || (loading.stderr().lines().count() >= enough).then_some(()));
    assert_eq!(loading.terminate().code(), Some(1));
    assert!(loading.stderr().contains("1 formed, but play never began"), "{}", loading.stderr());

    let idle = format!("run --gateway {} --idle --players 2 --ramp 0s", up.gateway);
    let mut seated = Process::start(&mut folder.program("loadgen", &idle));
    wait_for("admission", || seated.stderr().contains("admitted 2").then_some(()));
    assert_fails(&folder, &format!("{run} --idle"), "no player was admitted: of 2, 2 still waited");
    assert!(seated.terminate().success());

    let backend = fs::read_to_string(folder.join("muster-data/backend.url")).unwrap();
    let lonely = format!("tickets --backend {backend} --rate 1 --duration 100ms");
    assert_fails(&folder, &lonely, "no ticket was assigned");
}

#[test]
fn the_ca_file_serves_every_connection() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    fs::write(folder.join("own.pem"), own.cert.pem()).unwrap();
    fs::write(folder.join("key.pem"), own.signing_key.serialize_pem()).unwrap();
    let files = "{ certificate_file = 'own.pem', key_file = 'key.pem' }";
    let up = folder.up(
        "--servers 1",
        &format!("tls = {{ admin = {files}, backend = {files}, players = {files} }}"),
    );
    let backend = fs::read_to_string(folder.join("muster-data/backend.url")).unwrap();
    let [admin, backend, gateway] =
        [&up.admin, &backend, &up.gateway].map(|url| url.replace("http:", "https:"));
    for arguments in [
        format!(
            "run --gateway {} --admin {admin} --idle --players 1 --ramp 0s --duration 2s",
            up.gateway
        ),
        format!(
            "run --gateway {gateway} --backend {backend} --mode dedicated-1v1 --players 2 --ramp 0s --duration 2s --threshold errors==0"
        ),
        format!(
            "run --gateway {gateway} --transport websocket --mode arena-1v1 --players 2 --ramp 0s --duration 2s"
        ),
        format!(
            "run --gateway {gateway} --transport quic --mode arena-1v1 --players 2 --ramp 0s --duration 2s"
        ),
        format!("tickets --backend {backend} --rate 40 --duration 500ms"),
    ] {
        assert_fails(&folder, &arguments, "name its authority with --ca-file");
        let trusting = format!("{arguments} --ca-file own.pem");
        succeeded(folder.program("loadgen", &trusting).output().unwrap());
    }
}

#[test]
fn test_accounts_get_their_ratings_from_the_admin_api_and_can_be_purged() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let up = folder.up("--servers 2 --assignment skill-band", "");
    fs::write(folder.join("s.toml"), "population.rating.sample = [200]").unwrap();
    let idle = format!("run s.toml --gateway {} --idle --players 3 --ramp 0s", up.gateway);
    // Without the admin token, the same scenario leaves everyone at 1500, in the upper band.
    for (flags, used) in
        [(format!("--admin {}", up.admin), [3.0, 0.0]), (String::new(), [0.0, 3.0])]
    {
        let mut load = Process::start(&mut folder.program("loadgen", &format!("{idle} {flags}")));
        wait_for("admission", || load.stderr().contains("admitted 3").then_some(()));
        assert_eq!(folder.servers("used"), used);
        assert!(load.terminate().success());
    }
    assert_eq!(folder.status()["players_registered"], 6);
    succeeded(folder.muster("purge-test-players --data-dir muster-data"));
    assert_eq!(folder.status()["players_registered"], 0);
}

#[test]
fn tickets_are_timed_from_their_creation_to_their_matches() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let _up = folder.up("--servers 1", "");
    let backend = fs::read_to_string(folder.join("muster-data/backend.url")).unwrap();
    let run =
        format!("tickets --backend {backend} --rate 101 --duration 1s --batch 20 --report-results");
    succeeded(folder.program("loadgen", &format!("{run} --json r.json")).output().unwrap());

    let report = read(&folder, "r.json");
    assert_figures(&report, &[("tickets.scheduled", 101), ("tickets.created", 101), ("errors", 0)]);
    let [assigned, left] =
        ["assignment_ms.count", "still_waiting_ms.count"].map(|it| figure(&report, it));
    assert!(assigned > 80.0 && left >= 1.0 && assigned + left == 101.0, "{report:#}");
    assert_eq!(figure(&folder.status(), "matches_recorded"), assigned / 2.0);
    succeeded(folder.muster("purge-test-players"));
    // A match can form just as the run ends, and nobody reports that one.
    let status = folder.status();
    let playing = 2.0 * figure(&status, "matchmaker.matches_running");
    assert!(figure(&status, "players_registered") == playing && playing <= left, "{status:#}");
    let wrong_key = format!("{run} --backend-token-file muster-data/admin.token");
    assert_eq!(folder.program("loadgen", &wrong_key).output().unwrap().status.code(), Some(2));
}

#[test]
#[cfg(target_os = "linux")] // Elsewhere loopback has one address.
fn players_share_tls_connections_from_several_addresses() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    fs::write(folder.join("own.pem"), own.cert.pem()).unwrap();
    fs::write(folder.join("key.pem"), own.signing_key.serialize_pem()).unwrap();
    let up = folder
        .up("--servers 1", "tls.players = { certificate_file = 'own.pem', key_file = 'key.pem' }");
    let gateway = up.gateway.replace("http:", "https:");
    let refused = folder.program("loadgen", &format!("run --gateway {gateway}")).output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("invalid peer certificate"));

    let flags =
        "--ca-file own.pem --source-address 127.0.9.1,127.0.9.2 --players-per-connection 10";
    let load = format!(
        "run --gateway {gateway} {flags} --players 20 --ramp 0s --mode passthrough-5v5 --json r.json"
    );
    let mut load = Process::start(&mut folder.program("loadgen", &load));
    await_seconds_of_play(&load, 2);
    // From each address, one connection to the gateway and one to the game server are established.
    let sockets = fs::read_to_string("/proc/net/tcp").unwrap();
    let sockets: Vec<Vec<_>> =
        sockets.lines().map(|line| line.split_whitespace().collect()).collect();
    for source in ["0109007F", "0209007F"] {
        // The table is no snapshot, and can repeat a row while other sockets come and go.
        let own = sockets.iter().filter(|row| row[1].starts_with(source) && row[3] == "01");
        let ends: BTreeSet<_> = own.map(|row| (row[1], row[2])).collect();
        assert_eq!(ends.len(), 2, "{ends:?}");
    }
    assert!(load.terminate().success());
    assert_figures(&read(&folder, "r.json"), &[("players.admitted", 20), ("errors", 0)]);
}

/// Two generators with the same seed, whose players meet in one match.
fn merged_report(folder: &Folder) -> Value {
    let up = folder.up("--match-length 1m", "");
    fs::write(folder.join("s.toml"), "name = '<script>alert(1)</script>'").unwrap();
    let flags = "s.toml --players 5 --ramp 0s --duration 5s --mode passthrough-5v5";
    let generators = ["a", "b"].map(|name| {
        let arguments = format!("run --gateway {} {flags} --json {name}.json", up.gateway);
        let mut generator = folder.program("loadgen", &arguments);
        std::thread::spawn(move || succeeded(generator.output().unwrap()))
    });
    generators.into_iter().for_each(|generator| drop(generator.join().unwrap()));
    assert_eq!(folder.status()["players_registered"], 10);
    let merge = "merge a.json b.json --json r.json --html r.html --threshold players.started==9";
    assert_eq!(folder.program("loadgen", merge).output().unwrap().status.code(), Some(99));
    read(folder, "r.json")
}

#[test]
fn merged_reports_add_up_and_count_a_shared_match_once() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let merged = merged_report(&folder);
    assert_figures(&merged, &[("players.admitted", 10), ("matches.started", 1)]);
    let parts = |key| ["a.json", "b.json"].map(|name| figure(&read(&folder, name), key));
    let ([a, b], [p99_a, p99_b]) = (parts("input_to_peer_ms.count"), parts("input_to_peer_ms.p99"));
    assert!(a > 0.0 && a + b == figure(&merged, "input_to_peer_ms.count"));
    let p99 = figure(&merged, "input_to_peer_ms.p99");
    assert!((p99_a.min(p99_b)..=p99_a.max(p99_b) * 1.001).contains(&p99));
    let twice = folder.program("loadgen", "merge r.json a.json").output().unwrap();
    assert!(String::from_utf8_lossy(&twice.stderr).contains("holds the same run"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_draws_the_report_from_nothing_but_its_file() {
    const INSPECTION: &str = "<script>onload = () => document.body.textContent = JSON.stringify({
        heading: document.querySelector('h1').innerText,
        warnings: [...document.querySelectorAll('.warning')].map(it => it.innerText).join(),
        admitted: document.querySelector('.tiles dd').innerText,
        drawn: [...document.querySelectorAll('figure')]
            .filter(it => it.querySelector('.line').getBoundingClientRect().width > 100)
            .map(it => it.querySelector('figcaption').innerText).join(),
        fetched: performance.getEntriesByType('resource').length,
        overflows: document.documentElement.scrollWidth > innerWidth,
    }).replaceAll('<', '[').replaceAll('>', ']')</script>";
    let (_machine, folder) = (Share::whole(), Folder::new());
    merged_report(&folder);
    let page = folder.join("r.html");
    fs::write(&page, fs::read_to_string(&page).unwrap() + INSPECTION).unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]);
    chromium.arg(format!("--user-data-dir={}", folder.join("profile").display())).arg(&page);
    let document = succeeded(chromium.output().unwrap());
    let body = document.split_once("<body>").unwrap().1.split_once("</body>").unwrap().0;
    let seen: Value = serde_json::from_str(body).unwrap();

    assert_eq!(seen["heading"], "loadgen: [script]alert(1)[/script]");
    assert!(seen["warnings"].as_str().unwrap().contains("players.started==9 FAILED: it is 10"));
    assert!(seen["drawn"].as_str().unwrap().starts_with("Players,Input to peer"), "{seen}");
    assert!(
        seen["admitted"] == "10" && seen["fetched"] == 0 && seen["overflows"] == false,
        "{seen}"
    );
}
