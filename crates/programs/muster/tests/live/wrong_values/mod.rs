//! Every public call gets wrong values, wrong tokens, and requests out of order.
//!
//! Each must be answered, or refused with one of our reasons. No answer may hold what belongs to a
//! bystander, the bystanders must stay as they were, and in the end all shares must be free.
//! `WRONG_VALUES_SEED` sets another seed.

mod bystanders;
mod changes;
mod friends;
mod scene;
mod valid;
mod world;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use muster_grpc::{reason_of, status_of};
use muster_messages::Error;
use muster_messages::v1::{ListServersResponse, Reason};
use prost::bytes::Bytes;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use self::bystanders::Bystanders;
use self::changes::Change;
use self::scene::{Call, Listener, Scene};
use self::world::World;
use crate::harness::{Folder, heavily, wait_for};
use crate::raw::{Caller, Player};
use crate::socket::Way;

const WAYS: [Way; 3] = [Way::Grpc, Way::WebSocket, Way::Quic];
const CALLS_AT_ONCE: usize = 8;
const DAMAGED_PER_CALL: usize = 8;
const STEPS_OUT_OF_ORDER: usize = 500;
const NEED_NO_TOKEN: [&str; 2] = ["AuthService/Login", "MatchService/GetJoinKey"];

struct Trial {
    world: World,
    bystanders: Bystanders,
    standing: Vec<String>,
    seed: u64,
    sent: AtomicUsize,
    faults: Mutex<Vec<String>>,
}

impl Trial {
    async fn begin(config: &str, way: Way) -> Arc<Self> {
        let seed = std::env::var("WRONG_VALUES_SEED").map_or(1, |seed| seed.parse().unwrap());
        let world = World::start(config, way).await;
        let bystanders = Bystanders::gather(&world).await;
        let standing = bystanders.position(&world).await;
        let (sent, faults) = Default::default();
        Arc::new(Self { world, bystanders, standing, seed, sent, faults })
    }

    fn fault(&self, call: &Call, what: &str, cause: impl std::fmt::Display) {
        self.faults.lock().unwrap().push(format!("{call} with {what}: {cause}"));
    }

    /// The backend token may see and change anything.
    fn is_trusted(&self, caller: &Caller) -> bool {
        caller.token == self.world.backend.token
    }

    /// Makes a call, checks what holds for all answers, and gives the reason if it is refused.
    async fn attempt(
        &self,
        (call, scene): (&Call, &Scene),
        caller: &Caller,
        request: Bytes,
        what: &str,
    ) -> Option<Reason> {
        self.sent.fetch_add(1, Ordering::Relaxed);
        let answer = scene.perform(call, caller, request.clone()).await;
        if let Some(secret) = self.bystanders.leak(&request, &answer)
            && !self.is_trusted(caller)
        {
            self.fault(call, what, format_args!("the answer holds a bystander's {secret}"));
        }
        let status = answer.refusal?;
        let reason = reason_of(&status);
        // A wrong request that makes a server unavailable has done harm, or is tried again for ever.
        let is_proper = !matches!(reason, Reason::Unspecified | Reason::Unavailable)
            && status.code() == status_of(&Error::new(reason, "")).code()
            && (1..=512).contains(&status.message().len());
        if !is_proper {
            self.fault(call, what, format_args!("{:?}, {:.200}", status.code(), status.message()));
        }
        Some(reason)
    }

    /// Shows that the scene is a valid one, and that the refusals before have cost it nothing.
    async fn succeed(&self, call: &Call, scene: Scene) {
        let (request, what) = (scene.request.clone(), "a valid request");
        if let Some(reason) = self.attempt((call, &scene), &scene.caller, request, what).await {
            self.fault(call, what, reason.as_str_name());
        }
        scene.clear().await;
    }

    async fn send_wrong_values(&self, call: &Call, mut rng: ChaCha8Rng) {
        let mut scene = self.world.stage(call).await;
        let ids: &[String] =
            if self.is_trusted(&scene.caller) { &[] } else { &self.bystanders.ids };
        let mut changes = Change::all(call.request, call.kind, ids);
        changes.extend((0..DAMAGED_PER_CALL).map(|_| Change::Damage(rng.random())));
        changes.push(Change::Oversize);
        changes.shuffle(&mut rng);
        for change in changes {
            let (request, what) = (change.apply(scene.request.clone()), change.to_string());
            if self.attempt((call, &scene), &scene.caller, request, &what).await.is_none() {
                scene.clear().await;
                scene = self.world.stage(call).await;
            }
        }
        self.succeed(call, scene).await;
    }

    async fn send_wrong_tokens(&self, call: &Call, tokens: &[(&str, String, Option<Listener>)]) {
        let scene = self.world.stage(call).await;
        let own = &scene.caller.token;
        let altered = [
            ("a token that is cut short", own[..own.len() - 2].into(), None),
            ("a token given twice", format!("{own}{own}"), None),
        ];
        for (what, token, good_at) in tokens.iter().chain(&altered) {
            if *good_at == Some(scene.listener) {
                continue;
            }
            let (caller, request) = (scene.caller.presenting(token), scene.request.clone());
            let reason = self.attempt((call, &scene), &caller, request, what).await;
            if reason != Some(Reason::InvalidToken) {
                self.fault(call, what, format_args!("{reason:?}"));
            }
        }
        self.succeed(call, scene).await;
    }

    /// Sends valid requests in any order, by their own callers or by those of other requests.
    async fn send_out_of_order(&self, way: Way) {
        let (mut rng, mut scenes) = (ChaCha8Rng::seed_from_u64(self.seed), Vec::new());
        for call in Call::over(way) {
            scenes.push((self.world.stage(&call).await, call));
        }
        let mut callers = Vec::new();
        for (scene, _) in &scenes {
            callers.push((scene.listener, &scene.caller));
            for Player { gateway, server, .. } in &scene.players {
                callers.extend([(Listener::Gateway, gateway), (Listener::GameServer, server)]);
            }
        }
        for step in 0..STEPS_OUT_OF_ORDER {
            let (scene, call) = scenes.choose(&mut rng).unwrap();
            let others: Vec<_> = callers.iter().filter(|it| it.0 == scene.listener).collect();
            let other = others.choose(&mut rng).unwrap().1;
            let caller = if rng.random_ratio(1, 4) { &scene.caller } else { other };
            let what = format!("step {step}");
            self.attempt((call, scene), caller, scene.request.clone(), &what).await;
        }
        for (scene, _) in &scenes {
            scene.clear().await;
        }
    }

    async fn conclude(&self) {
        let (faults, sent) = (self.faults.lock().unwrap().join("\n"), &self.sent);
        println!("{sent:?} requests, from seed {}", self.seed);
        assert!(faults.is_empty(), "{faults}");
        assert_eq!(self.bystanders.position(&self.world).await, self.standing);
        self.bystanders.disperse().await;
        let World { up, folder, backend, .. } = &self.world;
        wait_for("all shares to return", || (folder.servers("used") == [0.0; 2]).then_some(()));
        let log = up.process.stderr();
        for unwanted in ["panicked", "ERROR", "a commit failed", backend.token.as_str()] {
            assert!(!log.contains(unwanted), "the log has `{unwanted}`");
        }
    }
}

async fn try_wrong_values(config: &str, way: Way) {
    let (trial, turns) = (Trial::begin(config, way).await, Arc::new(Semaphore::new(CALLS_AT_ONCE)));
    let (mut rng, mut calls) = (ChaCha8Rng::seed_from_u64(trial.seed), JoinSet::new());
    for call in Call::over(way) {
        let (trial, turns, rng) = (trial.clone(), turns.clone(), ChaCha8Rng::from_rng(&mut rng));
        calls.spawn(async move {
            let _turn = turns.acquire().await;
            trial.send_wrong_values(&call, rng).await;
        });
    }
    calls.join_all().await;
    trial.conclude().await;
}

#[test]
fn every_field_of_every_call_takes_wrong_values_without_harm() {
    heavily(try_wrong_values("", Way::Grpc));
}

#[test]
fn wrong_values_do_no_harm_over_websocket() {
    heavily(try_wrong_values("", Way::WebSocket));
}

#[test]
fn wrong_values_do_no_harm_over_quic() {
    heavily(try_wrong_values("", Way::Quic));
}

/// PostgreSQL refuses some texts and numbers that SQLite takes.
#[test]
#[ignore = "needs PostgreSQL"]
fn wrong_values_do_no_harm_on_postgresql() {
    heavily(async {
        let server = std::env::var("TEST_POSTGRES_URL").expect("TEST_POSTGRES_URL names a server");
        let (admin, socket) =
            tokio_postgres::connect(&server, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(socket);
        let name = format!("muster_{}", muster_process::incarnation().unwrap());
        admin.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
        let separator = if server.contains('?') { '&' } else { '?' };
        let config = format!("store.url = '{server}{separator}dbname={name}&sslmode=disable'");
        try_wrong_values(&config, Way::Grpc).await;
        admin.batch_execute(&format!("DROP DATABASE {name} WITH (FORCE)")).await.unwrap();
    });
}

#[test]
fn no_call_takes_a_token_that_is_expired_foreign_or_for_something_else() {
    WAYS.into_iter().for_each(try_wrong_tokens);
}

fn try_wrong_tokens(way: Way) {
    heavily(async {
        let (trial, abroad) = (Trial::begin("", way).await, Folder::new());
        let foreign = abroad.up("--servers 1", "");
        let foreigner = Player::connect(&Caller::new(&foreign.gateway), "foreigner").await.unwrap();
        let (world, native) = (&trial.world, trial.world.player().await);
        let key = |folder: &Folder, name: &str| {
            std::fs::read_to_string(folder.join("muster-data").join(name))
                .unwrap()
                .trim()
                .to_owned()
        };
        let tokens = [
            ("no token", String::new(), None),
            ("a long token", "x.".repeat(4000), None),
            ("an expired login", world.expired_token.clone(), None),
            ("another cluster's login", foreigner.gateway.token, None),
            ("another cluster's pass", foreigner.server.token, None),
            ("another cluster's backend token", key(&abroad, "backend.token"), None),
            ("another match's credential", trial.bystanders.dedicated.server.token.clone(), None),
            ("a studio's token", world.studio_token().token, None),
            ("the admin token", key(&world.folder, "admin.token"), None),
            ("the cluster's token", key(&world.folder, "cluster.token"), None),
            ("a login", native.gateway.token.clone(), Some(Listener::Gateway)),
            ("a pass", native.server.token.clone(), Some(Listener::GameServer)),
            ("the backend token", world.backend.token.clone(), Some(Listener::Backend)),
        ];
        for call in
            Call::over(way).iter().filter(|call| !NEED_NO_TOKEN.contains(&call.method.as_str()))
        {
            trial.send_wrong_tokens(call, &tokens).await;
        }
        let listed: ListServersResponse =
            native.gateway.call("GatewayService/ListServers", ()).await;
        let mut refusals = Vec::new();
        for endpoint in listed.servers {
            let server = Caller::new(&endpoint.url).presenting(&native.server.token);
            let refusal = server.send("SessionService/Heartbeat", Bytes::new()).await.err();
            refusals.extend(refusal.as_ref().map(reason_of));
        }
        assert_eq!(refusals, [Reason::InvalidToken], "a pass is for one of the two servers");
        native.leave().await;
        trial.conclude().await;
    });
}

#[test]
fn calls_out_of_order_and_with_the_ids_of_others_do_no_harm() {
    for way in WAYS {
        heavily(async {
            let trial = Trial::begin("", way).await;
            trial.send_out_of_order(way).await;
            trial.conclude().await;
        });
    }
}
