//! One cluster in several regions.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{Json, Path, State};
use axum::http::StatusCode;
use muster_client::v1::{self, Ending};
use muster_client::{Account, Credentials, Event, Gateway};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use crate::backend::{matchmaker, solo};
use crate::commands::assert_fails;
use crate::harness::{Folder, Process, await_event, lightly, wait_for};
use crate::postgres::server::Server;
use crate::relay::wire::Wire;
use crate::table::{Player, await_match, begin, duel_with_claims, gather, mode};

/// A gateway and a game server, each a process of its own.
struct Region {
    gateway: Process,
    server: Process,
    url: String,
    _wires: [Wire; 2],
}

fn start(folder: &Folder, name: &str, flags: &str) -> Process {
    let flags = format!("{flags} --config muster.toml --cluster-listen 127.0.0.1:0");
    Process::start(&mut folder.program(name, &flags))
}

fn url_of(process: &Process, audience: &str) -> String {
    block_in_place(|| process.url(audience))
}

impl Region {
    /// Its server is so many milliseconds from the test's players, and from the cluster, each way.
    async fn start(
        folder: &Folder,
        name: &str,
        [players, cluster]: [u64; 2],
        flags: [&str; 2],
    ) -> Self {
        let own = format!("--region {name} --listen 127.0.0.1:0");
        let gateway = start(
            folder,
            "region-gateway",
            &format!("{own} --admin-listen 127.0.0.1:0 {}", flags[0]),
        );
        let wire = |millis| Wire::new(Duration::from_millis(millis));
        let wires = [wire(players).await, wire(cluster).await];
        let urls = format!("--public-url {} --cluster-url {}", wires[0].url, wires[1].url);
        let registry = url_of(&gateway, "Cluster");
        let server = start(
            folder,
            "game-server",
            &format!("{own} --name {name}-1 --gateway {registry} {urls} {}", flags[1]),
        );
        wires[0].lead_to(&url_of(&server, "Players"));
        wires[1].lead_to(&url_of(&server, "Cluster"));
        Self { url: url_of(&gateway, "Players"), gateway, server, _wires: wires }
    }

    /// Logs in at this gateway, once it knows so many regions and their gateways.
    async fn guest(&self, name: &str, regions: usize) -> Account {
        let gateway = Gateway::new(&self.url).unwrap();
        let account =
            gateway.login(Credentials::guest(format!("the device of {name:16}"))).await.unwrap();
        let is_whole = |listed: Vec<v1::Region>| {
            listed.iter().filter(|own| !own.gateway_url.is_empty()).count() == regions
        };
        while !is_whole(account.regions().await.unwrap()) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        gateway.resume(&account.token()).await.unwrap()
    }
}

/// Gives the player, their region, and the nearest region if that is another.
async fn seat(account: Account, preferred: &[&str]) -> (Player, [String; 2]) {
    let preferred_servers = preferred.iter().map(ToString::to_string).collect();
    let request = v1::ConnectRequest { preferred_servers, ..Default::default() };
    let mut session = account.connect(request).await.unwrap();
    let regions =
        await_event!(session, Event::Connected(state) => [state.region, state.nearest_region]);
    await_event!(session, Event::Admitted => ());
    (Player { account, session, found: v1::Match::default(), play: None }, regions)
}

fn configure(folder: &Folder, config: &str) {
    std::fs::write(folder.join("muster.toml"), format!("log.format = 'json'\n{config}")).unwrap();
}

#[test]
fn a_client_finds_its_nearest_region_from_any_gateway_and_is_told_when_it_is_seated_in_the_next() {
    lightly(async {
        let folder = Folder::new();
        configure(&folder, "");
        let far = Region::start(&folder, "asia", [250, 0], ["", ""]).await;
        let _next = Region::start(&folder, "us", [120, 0], ["", ""]).await;
        let _near = Region::start(&folder, "eu", [0, 0], ["", "--capacity 1"]).await;
        let (_first, regions) = seat(far.guest("first", 3).await, &[]).await;
        assert_eq!(regions, ["eu", ""]);
        let (_second, regions) = seat(far.guest("second", 3).await, &[]).await;
        assert_eq!(regions, ["us", "eu"]);
        assert_eq!(seat(far.guest("chooser", 3).await, &["asia"]).await.1, ["asia", ""]);

        let refused = folder.program("region-gateway", "--region eu --listen 0.0.0.0:0").output();
        assert_fails(refused.unwrap(), 2, "gateway.public_url");
    });
}

#[test]
fn a_region_that_is_killed_in_mid_match_costs_no_result_and_its_players_come_back_through_another()
{
    lightly(async {
        let folder = Folder::new();
        let modes = ["across", "within", "elsewhere"].map(|name| {
            mode(
                name,
                1,
                "placement = 'mirror'",
                "extra_round_trip.limit = '1s'\nextra_round_trip.max = '1s'",
            )
        });
        configure(&folder, &modes.concat());
        let eu = Region::start(&folder, "eu", [0, 0], ["", ""]).await;
        let _matchmaker = start(&folder, "matchmaker", "");
        let mut us = Region::start(&folder, "us", [0, 50], ["", ""]).await;
        let asia = Region::start(&folder, "asia", [0, 50], ["", ""]).await;
        // Each is given only their own region's gateway.
        let player = async |name: &str, region: &Region, home| {
            seat(region.guest(name, 3).await, &[home]).await.0
        };
        let mut within = [player("a", &us, "us").await, player("b", &us, "us").await];
        let mut across = [player("c", &us, "us").await, player("d", &eu, "eu").await];
        let mut elsewhere = [player("e", &asia, "asia").await, player("f", &asia, "asia").await];
        let [winner, loser] = &mut within;
        duel_with_claims("within", [(winner, true), (loser, false)]).await;
        let (winner, earned) = (within[0].account.token(), within[0].rating().await);
        for (pair, mode) in
            [(&mut within, "within"), (&mut across, "across"), (&mut elsewhere, "elsewhere")]
        {
            gather(pair, mode).await;
            begin(pair).await;
        }
        let mut regions = Vec::from_iter(across[0].found.seats.iter().map(|seat| &seat.region));
        regions.sort();
        assert_eq!(regions, ["eu", "us"]);

        us.server.stop_with("KILL");
        us.gateway.stop_with("KILL");
        for player in &mut within {
            let state = await_event!(player.session, Event::Connected(state) => state);
            assert!(state.nearest_region == "us" && state.region != "us", "{state:?}");
            assert_eq!(player.result().await.ending(), Ending::Aborted);
        }
        for pair in [&mut across, &mut elsewhere] {
            pair[0].report(true);
            pair[1].report(false);
            for player in pair {
                assert_eq!(player.result().await.ending(), Ending::Reported);
            }
        }
        let winner = Gateway::new(&eu.url).unwrap().resume(&winner).await.unwrap();
        let history = winner.matches(Default::default()).await.unwrap().results;
        assert_eq!(
            Vec::from_iter(history.iter().map(v1::MatchResult::ending)),
            [Ending::Aborted, Ending::Reported]
        );
        assert!(
            earned > 1500.0 && winner.profile().await.unwrap().ratings["default"].rating == earned
        );
        let [one, other] = &mut within;
        duel_with_claims("within", [(one, true), (other, false)]).await;
    });
}

#[test]
fn friends_in_two_regions_form_a_party_and_finish_a_match_from_their_homes() {
    lightly(async {
        let folder = Folder::new();
        let anywhere = "extra_round_trip = { limit = '5s', max = '5s' }";
        let duos = mode("duos", 2, "placement = 'mirror'", anywhere);
        let up = folder.up("--regions eu,us --servers 1", &duos);
        let mut players = Vec::new();
        for (name, home) in [("ann", "eu"), ("bob", "us"), ("cat", "eu"), ("dan", "eu")] {
            players.push(seat(up.guest(name).await, &[home]).await.0);
        }
        players[1].follow(&players[0]).await;
        let friends = [0, 1].map(|place| players[place].id().to_owned());
        for place in [0, 2, 3] {
            players[place].session.find_match("duos").await.unwrap();
        }
        await_match(&mut players).await;
        let seats = &players[0].found.seats;
        let [ann, bob] = friends.map(|id| seats.iter().find(|own| own.player_id == id).unwrap());
        assert_eq!((ann.team, &*ann.region, &*bob.region), (bob.team, "eu", "us"));
        begin(&mut players).await;
        for player in &mut players {
            player.report(player.team() == 0);
        }
        for player in &mut players {
            assert_eq!(player.result().await.ending(), Ending::Reported);
        }
    });
}

#[test]
fn up_runs_regions_and_loadgens_players_are_seated_at_home_and_meet_across_them() {
    lightly(async {
        let folder = Folder::new();
        let config = mode(
            "five",
            5,
            "game = 'passthrough'",
            "extra_round_trip = { limit = '1s', max = '1s' }",
        );
        let up = folder.up("--regions eu,us,asia --servers 1 --match-length 3s", &config);
        let servers = folder.status()["servers"].as_array().unwrap().clone();
        let listed =
            Vec::from_iter(servers.iter().map(|own| format!("{} {}", own["region"], own["name"])));
        assert_eq!(listed, [r#""eu" "eu-1""#, r#""us" "us-1""#, r#""asia" "asia-1""#]);

        let flags = "--players 10 --ramp 1s --duration 20s --mode five --home eu=1,us=1";
        let report = block_in_place(|| folder.load(&up.gateway, flags));
        assert!(report["matches"]["across_regions"].as_u64().unwrap() > 0, "{}", report["matches"]);
        assert_eq!(report["desyncs"], 0);
        let from_us = report["by_home"]["us"]["players"]["admitted"].as_u64().unwrap();
        assert!((1..10).contains(&from_us));
        // An input goes 10 ms up, 50 ms across, and 10 ms down.
        assert!(report["input_to_peer_ms"]["p50"].as_f64().unwrap() > 70.0);

        let run = format!("run --gateway {} --players 1 --ramp 1s --home mars", up.gateway);
        assert_fails(folder.program("loadgen", &run).output().unwrap(), 2, "no region `mars`");
        assert_fails(folder.muster("up --regions eu,eu"), 2, "`eu` is named twice");
    });
}

#[test]
fn a_dedicated_match_goes_to_the_next_region_when_the_best_has_no_server() {
    type Asked = Arc<Mutex<Vec<(String, Value)>>>;
    async fn allocate(
        State(asked): State<Asked>,
        Path(region): Path<String>,
        Json(body): Json<Value>,
    ) -> (StatusCode, Json<Value>) {
        let status = if region == "us" { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK };
        let answer = json!({"address": format!("{region}.example:7777")});
        asked.lock().unwrap().push((region, body));
        (status, Json(answer))
    }
    lightly(async {
        let (folder, asked) = (Folder::new(), Asked::default());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let routes = Router::new()
            .route("/{region}", axum::routing::post(allocate))
            .with_state(asked.clone());
        let incoming = tonic::transport::server::TcpIncoming::from(listener);
        tokio::spawn(
            tonic::transport::Server::builder()
                .accept_http1(true)
                .serve_with_incoming(routes, incoming),
        );
        let table = |name| {
            format!(
                "modes.dedicated-1v1.dedicated.regions.{name}.webhook.url = 'http://{address}/{name}'\n"
            )
        };
        let (_process, studio) =
            matchmaker(&folder, &["asia", "eu", "oceania", "us"].map(table).concat());
        for name in ["ann", "bob"] {
            let mut ticket = solo(name, "dedicated-1v1");
            let round_trips = [("us", 20), ("eu", 110), ("asia", 160), ("oceania", 900)];
            ticket.players[0].round_trips_ms =
                round_trips.map(|(name, millis)| (name.into(), millis)).into();
            studio.create(ticket).await;
        }
        let (found, _) = studio.assignment("ann").await;
        assert_eq!([found.region, found.address], ["eu", "eu.example:7777"]);
        let asked = asked.lock().unwrap();
        assert!(asked.iter().map(|(region, _)| region).eq(["us", "eu"]));
        assert_eq!(asked[1].1["regions"], json!(["us", "eu", "asia"]));
        assert_eq!(asked[1].1["match"]["region"], "eu");
    });
}

/// With `--nocapture` it prints how many of those round trips each step takes.
#[test]
#[ignore = "needs PostgreSQL"]
fn logins_and_searches_work_with_the_store_and_the_leader_250_ms_away() {
    const ROUND_TRIP: Duration = Duration::from_millis(250);
    async fn timed<T>(what: &str, work: impl Future<Output = T>) -> T {
        let began = Instant::now();
        let output = work.await;
        println!("{what}: {:.1} round trips", began.elapsed().div_duration_f64(ROUND_TRIP));
        output
    }
    lightly(async {
        let (folder, store) = (Folder::new(), Server::new());
        store.start("");
        let url = |address: &str| format!("postgres://muster@{address}/postgres?sslmode=disable");
        let near = format!("127.0.0.1:{}", store.port);
        configure(&folder, &format!("store.url = '{}'\n{}", url(&near), mode("duel", 1, "", "")));
        let (to_store, to_leader) =
            (Wire::new(ROUND_TRIP / 2).await, Wire::new(ROUND_TRIP / 2).await);
        let matchmaker = start(&folder, "matchmaker", &format!("--cluster-url {}", to_leader.url));
        to_leader.lead_to(&url_of(&matchmaker, "Cluster"));
        to_store.lead_to(&near);
        let far_store =
            format!("--set store.url={}", url(to_store.url.trim_start_matches("http://")));
        let region = Region::start(&folder, "far", [0, 0], [&far_store, ""]).await;
        let is_led = || (!folder.status()["matchmaker"].is_null()).then_some(());
        block_in_place(|| wait_for("a leader", is_led));
        region.guest("first", 1).await;

        // A crowd shares the round trips. One after the other, these would outlast their calls' timeouts.
        let gateway = Gateway::new(&region.url).unwrap();
        let guest = |number: usize| Credentials::guest(format!("the device of {number:16}"));
        for what in ["200 new guests", "200 returning guests"] {
            let logins = (0..200)
                .map(async |number| Gateway::new(&region.url).unwrap().login(guest(number)).await);
            timed(what, futures_util::future::try_join_all(logins)).await.unwrap();
        }
        gateway.login(Credentials::register("ann", "a long password")).await.unwrap();
        let mut players = Vec::new();
        for number in 200..204 {
            timed("a new guest", gateway.login(guest(number))).await.unwrap();
            timed("a password", gateway.login(Credentials::password("ann", "a long password")))
                .await
                .unwrap();
            let account = timed("a returning guest", gateway.login(guest(number))).await.unwrap();
            players.push(timed("a first seat", Player::of(account)).await);
        }
        for pair in players.chunks_mut(2) {
            for player in &*pair {
                timed("a first search", player.session.find_match("duel")).await.unwrap();
            }
            await_match(pair).await;
            begin(pair).await;
            pair[0].report(true);
            pair[1].report(false);
            assert_eq!(pair[0].result().await.ending(), Ending::Reported);
            timed("a later search", pair[0].session.find_match("duel")).await.unwrap();
            pair[0].session.cancel_search().await.unwrap();
        }
        let returning = players.remove(0);
        returning.session.leave().await.unwrap();
        timed("a later seat", Player::of(returning.account)).await;
        assert!(!region.gateway.stderr().contains("no longer listed"));
    });
}
