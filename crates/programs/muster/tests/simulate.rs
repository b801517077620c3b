//! `muster simulate` and `muster plan`, as a script would run them.

#![expect(clippy::unwrap_used, reason = "the helpers of tests may fail as tests do")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use muster_admission::{Assignment, Discipline};
use serde_json::Value;
use tempfile::TempDir;

const PLAYERS: &str = "player,arrival_ms,session_ms,shares,rating,preferences\n";
const SERVERS: &str = "server,capacity,rating_min,rating_max\n";
const EXACT: &str =
    "simulate --players players.csv --servers servers.csv --out out.csv --aging-limit 8s";

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    /// Standard output, or else the exit status and standard error.
    fn muster(&self, arguments: &str) -> Result<String, (i32, String)> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_muster"));
        let output = command.current_dir(&self.0).args(arguments.split(' ')).output().unwrap();
        match output.status.code().unwrap() {
            0 => Ok(String::from_utf8(output.stdout).unwrap()),
            status => Err((status, String::from_utf8(output.stderr).unwrap())),
        }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }
}

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[test]
fn every_pair_of_rules_reproduces_the_vectors() {
    for set in ["basic", "ties"] {
        let read = |name| {
            fs::read_to_string(in_crate(&format!("tests/vectors/admission/{set}/{name}.csv")))
                .unwrap()
        };
        let folder =
            Folder::with(&[("players.csv", &read("players")), ("servers.csv", &read("servers"))]);
        let expected = read("expected");
        for assignment in Assignment::ALL {
            for discipline in Discipline::ALL {
                folder
                    .muster(&format!("{EXACT} --assignment {assignment} --discipline {discipline}"))
                    .unwrap();
                let pair = format!("{assignment},{discipline},");
                let rows: Vec<_> =
                    expected.lines().filter_map(|row| row.strip_prefix(&pair)).collect();
                let expected = format!("player,server,admitted_ms\n{}\n", rows.join("\n"));
                assert_eq!(folder.read("out.csv"), expected, "{set}: {pair}");
            }
        }
    }
}

#[test]
fn files_as_a_spreadsheet_saves_them_mean_the_same() {
    let players = "\u{feff}Launch day\r\n\r\nShares;Player;Note;Rating;Session_ms;Arrival_ms;Preferences\r\n\
                   0,6;late;x;1500;100;20;\r\n;;;;;;\r\n0,5;early;;1500,5;100;10;b a\r\n";
    let servers = "Capacity;Server;Rating_max;Rating_min\r\n0,5;a;;\r\n1;b;;\r\n";
    let folder = Folder::with(&[("players.csv", players), ("servers.csv", servers)]);
    folder.muster(&format!("{EXACT} --assignment preference --discipline fifo")).unwrap();
    assert_eq!(folder.read("out.csv"), "player,server,admitted_ms\nlate,b,110\nearly,b,10\n");
}

#[test]
fn a_wrong_row_gets_its_file_line_and_cause() {
    let (player, server) = ("p,0,10,1,1500,", "a,1,,");
    for (players, servers, place, cause) in [
        ("p,0,10,0,1500,", server, "players.csv, line 2", "more than 0 and at most 1"),
        ("p,0,10,1.5,1500,", server, "players.csv, line 2", "more than 0 and at most 1"),
        ("p,0,10,0.3333,1500,", server, "players.csv, line 2", "finer than a thousandth"),
        ("p,0,0,1,1500,", server, "players.csv, line 2", "longer than 0"),
        ("p,0,10,1,1500,a z", server, "players.csv, line 2", "there is no server `z`"),
        ("p,0,10,1,1500,\np,5,10,1,1500,", server, "players.csv, line 3", "line 2 has that player"),
        (player, "a,0.5,,", "players.csv, line 2", "no server could ever hold"),
        (player, "a,1,0,1500", "players.csv, line 2", "no server's band holds it"),
        (player, "a,1,,1400\nb,1,1500,", "servers.csv, line 3", "no server holds [1400, 1500)"),
        (player, "a,1,,\na,1,,", "servers.csv, line 3", "line 2 has that server"),
    ] {
        let (players, servers) = (format!("{PLAYERS}{players}"), format!("{SERVERS}{servers}"));
        let folder = Folder::with(&[("players.csv", &players), ("servers.csv", &servers)]);
        let (status, error) = folder
            .muster(&format!("{EXACT} --assignment skill-band --discipline fifo"))
            .unwrap_err();
        assert!(status == 2 && error.contains(place) && error.contains(cause), "{status}: {error}");
    }
}

#[test]
fn a_preset_gives_a_table_json_and_a_report_that_loads_nothing() {
    let folder = Folder::with(&[]);
    let table =
        folder.muster("simulate --preset peak --scale 0.001 --json r.json --html r.html").unwrap();
    assert!(table.starts_with("peak: 714 players on 10 servers with 200 shares"), "{table}");

    let outcomes = folder.json("r.json")["outcomes"].as_array().unwrap().clone();
    assert_eq!(outcomes.len(), 20);
    assert!(outcomes.iter().all(|outcome| outcome["queue_wait_ms"]["count"] == 714));
    let html = folder.read("r.html");
    assert_eq!((html.matches("<details>").count(), html.matches("<svg").count()), (20, 64));
    assert!(["src=", "href=", "url(", "<script"].iter().all(|outside| !html.contains(outside)));
}

#[test]
fn a_scenario_saved_on_windows_replays_concurrent_players() {
    let scenario = "\u{feff}load.trace.file = '.\\online.csv'\r\nservers = [{ name = 'a', capacity = 999 }]\r\n";
    let online = "Datetime;Player count\r\n13.01.2021 22:00;200\r\n14.01.2021 02:00;400\r\n";
    let folder = Folder::with(&[("s.toml", scenario), ("online.csv", online)]);
    folder.muster("simulate s.toml --assignment best-fit --discipline fifo --json r.json").unwrap();

    let halfway = &folder.json("r.json")["outcomes"][0]["timeline"][120];
    assert!((halfway["online"].as_f64().unwrap() - 300.0).abs() < 5.0, "{halfway}");
}

#[test]
fn counts_under_an_unknown_name_do_not_pass_for_arrivals() {
    let folder = Folder::with(&[("t.csv", "datetime,heads\n2021-01-04 17:25,96150\n")]);
    let (status, error) = folder.muster("simulate --preset daily --trace t.csv").unwrap_err();
    assert!(status == 2 && error.contains("t.csv, line 1: name a column `online`"), "{error}");
}

#[test]
fn a_row_of_totals_does_not_pass_for_a_rating() {
    let folder = Folder::with(&[("r.csv", "player,rating\na,1400\nb,1600\nTotal,3000\n")]);
    let (status, error) = folder.muster("plan --preset daily --ratings r.csv").unwrap_err();
    assert!(status == 2 && error.contains("r.csv, line 4: this row is a total"), "{error}");
}

#[test]
fn the_example_scenarios_run() {
    let folder = Folder::with(&[]);
    for (name, scale) in [("small", 1.0), ("launch-day", 0.001), ("stale-bands", 0.001)] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_muster"));
        command.arg("simulate").arg(in_crate(&format!("../../../examples/scenarios/{name}.toml")));
        command.args(["--discipline=aging", "--json=r.json", &format!("--scale={scale}")]);
        assert!(command.current_dir(&folder.0).output().unwrap().status.success(), "{name}");
        assert!(folder.json("r.json")["outcomes"][0]["players"]["admitted"].as_u64() > Some(200));
    }
}

#[test]
fn one_pool_waits_less_than_several_and_travels_less_than_one_that_ignores_latency() {
    let scenario = include_str!("../../../../examples/scenarios/seven-regions.toml");
    let folder = Folder::with(&[
        ("s.toml", &format!("{scenario}matching.team_size = 1")),
        ("twice.toml", &scenario.replace("us-west\"", "us-east\"")),
    ]);
    folder.muster("simulate s.toml --scale 0.01 --json r.json --html r.html").unwrap();
    let outcomes = &folder.json("r.json")["outcomes"];
    let [one, separate, blind] = [0, 1, 2].map(|place| &outcomes[place]);
    let wait = |own: &Value| own["regions"]["oceania"]["wait_ms"]["p90"].as_f64().unwrap();
    let round_trip = |own: &Value| own["all"]["round_trip_ms"]["mean"].as_f64().unwrap();
    assert!(wait(one) < wait(separate) / 2.0, "{} {}", wait(one), wait(separate));
    assert!(round_trip(separate) < round_trip(one) && round_trip(one) < round_trip(blind));
    assert!(folder.read("r.html").contains("p90 wait: oceania"));

    let (status, error) = folder.muster("simulate twice.toml").unwrap_err();
    assert!(status == 2 && error.contains("regions.3.name"), "{error}");
}

#[test]
fn a_plan_balances_the_given_ratings_or_says_that_no_fleet_will_do() {
    let scenario = "load.spike.players = 20\nservers = [{ name = 'a', capacity = 10 }]";
    let ratings = "rating\n1000\n1100\n2000\n2100\n";
    let down = format!(
        "{scenario}\noutages = [{{ server = 'a', at = '0s', duration = '1h' }}]\nbands = 1"
    );
    let capped = "load.spike = { players = 1001, duration = '1ms' }\n\
                  servers = [{ name = 'a', count = 1000, capacity = 1 }]";
    let folder = Folder::with(&[
        ("s.toml", scenario),
        ("r.csv", ratings),
        ("down.toml", &down),
        ("capped.toml", capped),
    ]);

    folder
        .muster("plan s.toml --assignment best-fit --ratings r.csv --target max<1s --json p.json")
        .unwrap();
    assert_eq!(
        folder.json("p.json")["servers"][1]["band"],
        serde_json::json!({ "min": 2000.0, "max": null })
    );
    assert!(
        folder
            .muster("plan down.toml --target max<1s")
            .unwrap()
            .contains("3 servers with 30 shares")
    );
    let (status, error) = folder.muster("plan capped.toml --target max<1s").unwrap_err();
    assert!(status == 1 && error.contains("not even 1000 servers"), "{error}");
}

#[test]
fn a_row_of_sums_does_not_become_a_server() {
    let servers = format!("{SERVERS}s1,2,,\ns2,3,,\nTotal,5,,\n");
    let players = format!("{PLAYERS}p1,0,1000,1,1500,\n");
    let folder = Folder::with(&[("players.csv", &players), ("servers.csv", &servers)]);
    let run = format!("{EXACT} --assignment least-loaded --discipline fifo");
    let (status, message) = folder.muster(&run).unwrap_err();
    assert!(
        status == 2 && message.contains("servers.csv, line 4: this row is a total"),
        "{message}"
    );
}

#[test]
fn a_site_is_known_in_any_letter_case() {
    let scenario = "load.spike.players = 20\npopulation.rating.sample = [1500]\n\
                    network.round_trips = 'links.csv'\n\
                    servers = [{ name = 'Oslo', capacity = 10 }, { name = 'rome', capacity = 10 }]";
    let simulate = |link: &str| {
        let links = format!("from,to,round_trip_ms\n{link}\n");
        let folder = Folder::with(&[("s.toml", scenario), ("links.csv", &links)]);
        folder.muster("simulate s.toml --assignment least-loaded --discipline fifo").unwrap()
    };
    assert_eq!(simulate("OSLO,Rome,40"), simulate("Oslo,rome,40"));
    assert_ne!(simulate("OSLO,Rome,40"), simulate("Oslo,rome,400"));
}
