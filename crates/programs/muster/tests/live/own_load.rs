//! `loadgen` for a studio's own game: its payloads, its rules, its servers, its rooms, and its limit.

use std::fs;

use muster_client::v1;
use muster_game::{BadSnapshot, Game, Registry, Rejected, Seat, Team, Verdict};
use prost::Message;
use serde_json::{Value, json};

use crate::commands::assert_fails;
use crate::harness::{Folder, Process, heavily, succeeded, wait_for};
use crate::load::{assert_figures, figure};
use crate::machine::Share;
use crate::own_game::Studio;
use crate::support::said;
use crate::table::mode;

fn results(folder: &Folder) -> Vec<Value> {
    said(folder, "export results --out results.jsonl");
    fs::read_to_string(folder.join("results.jsonl"))
        .unwrap()
        .lines()
        .map(|line| line.parse().unwrap())
        .collect()
}

/// Saves the log of the newest match that was played to its end, and gives each seat's payloads.
fn logged_inputs(folder: &Folder, file: &str) -> [Vec<Vec<u8>>; 2] {
    let newest = results(folder).into_iter().rfind(|row| row["ending"] == "reported").unwrap();
    let download = format!("log download {} --out {file}", newest["match"].as_str().unwrap());
    let log = wait_for("the whole log", || {
        folder.muster(&download).status.success().then_some(())?;
        let log = v1::MatchLog::decode(&fs::read(folder.join(file)).unwrap()[..]).unwrap();
        (log.slots.last()?.phase() == v1::Phase::Final).then_some(log)
    });
    let mut seats = [Vec::new(), Vec::new()];
    for event in log.slots.into_iter().flat_map(|slot| slot.events).filter(|event| !event.rejected)
    {
        if let Some(v1::play_event::Action::Input(input)) = event.action {
            seats[event.seat as usize].push(input.payload.to_vec());
        }
    }
    seats
}

#[test]
fn inputs_have_the_rate_and_sizes_that_are_asked_for_or_those_of_a_recorded_match() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let up = folder.up("--match-length 3s", &mode("duel", 1, "log_retention = '1h'", ""));
    let run = "--mode duel --players 2 --ramp 0s --duration 6s --stay 1s";
    let report =
        folder.load(&up.gateway, &format!("{run} --inputs-per-second 8 --payload-bytes 5=1,700=1"));
    assert!(
        (figure(&report, "inputs.sent") / figure(&report, "play_seconds") - 8.0).abs() < 0.6,
        "{report}"
    );
    let recorded = logged_inputs(&folder, "first.log");
    let sizes = std::collections::BTreeSet::from_iter(recorded.iter().flatten().map(Vec::len));
    assert_eq!(sizes, [5, 700].into());

    let report = folder.load(&up.gateway, &format!("{run} --replay first.log --seed 2"));
    assert!(
        (figure(&report, "inputs.sent") / figure(&report, "play_seconds") - 8.0).abs() < 1.0,
        "{report}"
    );
    for (again, first) in logged_inputs(&folder, "second.log").iter().zip(&recorded) {
        assert_eq!(again[..15], first[..15]);
    }
    let elsewhere = format!(
        "run --gateway {} --mode arena-1v1 --ramp 0s --players 2 --replay first.log",
        up.gateway
    );
    assert_fails(
        folder.program("loadgen", &elsewhere).output().unwrap(),
        2,
        "the log is of `passthrough`, and arena-1v1 plays `arena`",
    );
}

#[test]
fn messages_reach_their_addressees_and_are_timed() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let up = folder.up("--match-length 1m", &mode("trios", 3, "", ""));
    // Each has its senders among six players, and the addressees of one message.
    for (flow, senders, addressees) in [
        ("to = 'team'", 6.0, 2.0),
        ("to = 'host', unreliable = true", 5.0, 1.0),
        ("to = 'others', from = 'host'", 1.0, 5.0),
        ("to = 'seat'", 6.0, 1.0),
    ] {
        fs::write(
            folder.join("s.toml"),
            format!(
                "inputs_per_second = 0\nmessages = [{{ {flow}, per_second = 20, bytes = 100 }}]"
            ),
        )
        .unwrap();
        let report =
            folder.load(&up.gateway, "s.toml --mode trios --players 6 --ramp 0s --duration 4s");
        assert_figures(&report, &[("inputs.scheduled", 0), ("errors", 0)]);
        let [sent, received, seconds] =
            ["messages.sent", "messages.received", "play_seconds"].map(|key| figure(&report, key));
        let is_near = |figure: f64, expected: f64| (figure / expected - 1.0).abs() < 0.1;
        assert!(
            is_near(sent / seconds, 20.0 * senders / 6.0) && is_near(received / sent, addressees),
            "{flow}: {sent} and {received} in {seconds} s"
        );
        assert_eq!(figure(&report, "message_to_peer_ms.count"), received);
        assert!(figure(&report, "message_to_peer_ms.p50") < 1000.0);
    }
}

#[test]
fn drawn_roles_and_attributes_exercise_a_modes_rules() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let rules = "roles = { tank = 1, healer = 1 }\nequal = ['platform']
        attributes = [{ name = 'hero', type = 'text' }, { name = 'level', type = 'number' }, { name = 'maps', type = 'list' }]
        rules = [
          { name = 'variety', type = 'distinct', attribute = 'hero' },
          { name = 'near', type = 'spread', attribute = 'level', max = 10 },
          { name = 'a map', type = 'overlap', attribute = 'maps', min = 1 },
        ]";
    let up = folder.up("", &mode("picky", 2, "", rules));
    let scenario = "mode = 'picky'\nplayers = 24\nramp = '0s'\nduration = '3s'\ninputs_per_second = 1\nrole = { tank = 1, healer = 1, 'tank+healer' = 1, any = 1 }
        search_attributes.platform.text = 'pc'
        attributes.hero.text = { a = 1, b = 1, c = 1, d = 1, e = 1, f = 1 }
        attributes.level.uniform = { min = 1, max = 9 }
        attributes.maps.list = { of = { x = 1, y = 1, z = 1 }, count = 2 }";
    let run = |scenario: String| {
        fs::write(folder.join("s.toml"), scenario).unwrap();
        folder.program("loadgen", &format!("run s.toml --gateway {}", up.gateway)).output().unwrap()
    };
    succeeded(run(scenario.into()));
    for (fitting, unfitting) in [
        ("max = 9", "max = 9e9"),
        ("d = 1, e = 1, f = 1", "d = 0"),
        ("healer = 1, 'tank+healer' = 1, any = 1", "any = 0"),
    ] {
        assert_fails(run(scenario.replace(fitting, unfitting)), 1, "none formed");
    }
    assert_fails(run(scenario.replace("attributes.hero", "attributes.heroes")), 2, "hero");
}

#[test]
fn it_stands_in_for_dedicated_servers_and_leaves_no_match_running() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let up = folder.up("", &mode("away", 2, "dedicated.lease = '1s'", ""));
    let backend = fs::read_to_string(folder.join("muster-data/backend.url")).unwrap();
    let report = folder.load(
        &up.gateway,
        &format!(
            "--mode away --players 8 --ramp 0s --duration 6s --backend {backend} --match-length 2s"
        ),
    );
    assert_figures(
        &report,
        &[
            ("matches.started", 6),
            ("matches.aborted", 0),
            ("matches.mirrored", 0),
            ("result_ms.count", 6),
            ("errors", 0),
        ],
    );
    assert!(figure(&report, "matches.finished") >= 4.0 && figure(&report, "play_seconds") > 32.0);
    assert_eq!(folder.status()["matchmaker"]["matches_running"], 0);
    assert_eq!(results(&folder).iter().filter(|row| row["outcome"] == "win").count(), 8);

    let alone =
        format!("run --gateway {} --mode away --players 4 --ramp 0s --duration 3s", up.gateway);
    let said = String::from_utf8(folder.program("loadgen", &alone).output().unwrap().stderr);
    assert!(said.unwrap().contains("unless --backend lets loadgen stand in"));
}

#[test]
fn friends_play_in_rooms_or_search_while_spectators_watch() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let up = folder.up(
        "--match-length 3s",
        &mode("pairs", 2, "spectators = 8\nspectator_delay = '500ms'", ""),
    );
    for (group, players, is_in_rooms) in [("--room 4", 12, true), ("--party 2", 8, false)] {
        let report = folder.load(
            &up.gateway,
            &format!(
                "--mode pairs {group} --spectators 2 --players {players} --ramp 0s --duration 10s"
            ),
        );
        assert_figures(&report, &[("errors", 0), ("desyncs", 0)]);
        let [finished, rooms, watched] =
            ["matches.finished", "rooms.matches_started", "spectators.matches_watched"]
                .map(|key| figure(&report, key));
        assert!(
            finished >= 2.0 && (rooms > 0.0) == is_in_rooms && watched >= 2.0 * finished,
            "{group}: {finished}, {rooms}, {watched}"
        );
        let slots = figure(&report, "spectators.slots");
        assert!(slots > 200.0 && figure(&report, "slot_to_spectator_ms.count") == slots);
    }
    for (flags, cause) in
        [("--mode pairs --room 5", "no place"), ("--mode arena-1v1 --spectators 1", "`spectators`")]
    {
        let run = format!("run --gateway {} --players 5 --ramp 0s {flags}", up.gateway);
        assert_fails(folder.program("loadgen", &run).output().unwrap(), 2, cause);
    }
}

/// It takes only inputs of three bytes.
struct Triples;

impl Game for Triples {
    fn input(&mut self, _: Seat, payload: &[u8]) -> Result<(), Rejected> {
        (payload.len() == 3).then_some(()).ok_or(Rejected)
    }

    fn join(&mut self, _: Team) {}

    fn leave(&mut self, _: Seat) {}

    fn advance(&mut self) {}

    fn verdict(&self) -> Option<Verdict> {
        None
    }

    fn snapshot(&self) -> Vec<u8> {
        Vec::new()
    }

    fn restore(&mut self, _: &[u8]) -> Result<(), BadSnapshot> {
        Ok(())
    }
}

#[test]
fn it_plays_a_game_whose_rules_only_the_servers_have() {
    heavily(async {
        let games = Registry::default().with("triples", |_| Box::new(Triples));
        let studio =
            Studio::start("triples = { game = 'triples', matching.team_size = 1 }", [games]).await;
        let report = studio.folder.load(
            &studio.url,
            "--mode triples --players 2 --ramp 0s --duration 4s --payload-bytes 3=1,4=1",
        );
        assert_figures(&report, &[("errors", 0), ("desyncs", 0)]);
        assert!(
            ["inputs.accepted", "inputs.rejected", "input_to_peer_ms.count"]
                .iter()
                .all(|key| figure(&report, key) > 20.0)
        );
    });
}

#[test]
fn it_waits_for_a_cluster_that_is_starting() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let free = [(); 3].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let [gateway, admin, backend] = free.map(|listener| listener.local_addr().unwrap());
    let run = format!("run --gateway http://{gateway} --idle --players 2 --ramp 0s --duration 3s");
    let loads = [
        format!("{run} --json r.json"),
        format!("{run} --admin http://{admin} --backend http://{backend}"),
    ];
    let loads = loads.map(|arguments| {
        folder.program("loadgen", &arguments).stdout(std::process::Stdio::null()).spawn().unwrap()
    });
    std::thread::sleep(std::time::Duration::from_secs(1));
    let listeners = format!(
        "up --port {} --set gateway.admin_listen={admin} --set matchmaker.backend_listen={backend}",
        gateway.port()
    );
    let _up = Process::start(&mut folder.program("muster", &listeners));
    assert_eq!(loads.map(|mut load| load.wait().unwrap().code()), [Some(0); 2]);
    assert_figures(
        &fs::read_to_string(folder.join("r.json")).unwrap().parse().unwrap(),
        &[("players.admitted", 2), ("errors", 0)],
    );
}

#[test]
fn capacity_finds_the_most_that_held_and_what_gave_way() {
    let (_machine, folder) = (Share::whole(), Folder::new());
    let up = folder.up("--servers 1 --capacity 7", "");
    let search = |flags: &str| {
        let arguments = format!(
            "capacity --gateway {} --idle --players 4 --ramp 500ms --duration 1500ms --json c.json --html c.html {flags}",
            up.gateway
        );
        let output = folder.program("loadgen", &arguments).output().unwrap();
        (output, fs::read_to_string(folder.join("c.json")).unwrap().parse::<Value>().unwrap())
    };
    let (output, report) = search("");
    assert!(succeeded(output).contains(
        "7 players held.\nAt 8, this gave way: players.admitted_share>=0.99 FAILED: it is 0.875"
    ));
    assert_eq!(
        report["steps"]
            .as_array()
            .unwrap()
            .iter()
            .map(|step| step["players"].clone())
            .collect::<Value>(),
        json!([4, 8, 6, 7])
    );
    assert_figures(&report, &[("held", 7), ("failed", 8), ("held_report.players.admitted", 7)]);
    assert!(fs::read_to_string(folder.join("c.html")).unwrap().contains("7 players held."));
    assert!(succeeded(search("--max-players 5").0).contains("5 players held.\nNothing gave way"));
    assert_fails(search("--threshold players.admitted>9").0, 1, "no load held");
}
