//! The region gateway: it drives [`Gateway`], and serves players, game servers and operators.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]

mod admin;
mod arena;
mod auth;
mod jwt;
mod metrics;
mod players;
mod servers;
mod shared;

use std::sync::Arc;

use muster_config::Config;
use muster_gateway_core::{Effect, Gateway};
use muster_model::{Address, Refusal, Then};
use muster_net::{Audience, Listener, Peers, Readiness};
use muster_process::{Failure, Mailbox, Tasks, Work, mailbox, now, random};
use muster_secrets::{Passwords, Secret};
use muster_store::Database;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use crate::admin::forget_overrides;
pub use crate::arena::ARENA_PATH;
use crate::jwt::Issuers;
use crate::shared::Shared;

/// The addresses at which a started gateway listens.
#[derive(Debug, Clone)]
pub struct Urls {
    pub players: Address,
    pub cluster: Address,
    pub admin: Address,
}

/// The state that the gateway's services share.
struct Node {
    gateway: Mailbox<Gateway>,
    shared: Arc<Shared>,
    reader: Database,
    issuers: Issuers,
    passwords: Passwords,
    admin_token: Secret,
    peers: Peers,
    config: muster_config::Gateway,
    limits: muster_config::Limits,
    /// The machine runs for as long as some call can need it, so a stop loses none that is under way.
    _running: DropGuard,
}

/// Reads the key files of JWTs' issuers as a gateway does when it starts.
pub fn check(config: &Config) -> Result<(), Failure> {
    Issuers::new(&config.gateway).map(drop)
}

/// Starts a gateway among `tasks`. The first one in a data folder makes its keys and tokens.
pub fn start<'a>(config: &'a Config, tasks: &'a mut Tasks) -> Work<'a, Urls> {
    Box::pin(async move {
        let issuers = Issuers::new(&config.gateway)?;
        let database = Database::open_unordered(config).await?;
        let reader = database.reader(config).await?;
        let cluster_secret = Secret::read_or_create(&config.cluster_token_file())?;
        let players = Listener::bind(config.gateway.listen, Audience::Players, config)?;
        let cluster = Listener::bind(config.gateway.cluster_listen, Audience::Cluster, config)?;
        let admin = Listener::bind(config.gateway.admin_listen, Audience::Admin, config)?;
        let urls = Urls { players: players.url(), cluster: cluster.url(), admin: admin.url() };

        let admin_token = Secret::read_or_create(&config.admin_token_file())?;
        let url_file = config.admin_url_file();
        std::fs::write(&url_file, format!("{}\n", urls.admin))
            .map_err(|error| Failure::cannot_write(&url_file, &error))?;

        let mut machine = Gateway::new(now(), config.gateway_settings(), config.timing, random()?);
        if config.gateway.public_url.is_some() || !config.gateway.listen.ip().is_unspecified() {
            machine.advertise(players.advertised(config.gateway.public_url.as_ref()));
        }
        let (peers, unneeded) =
            (Peers::new(config, cluster_secret.clone(), Vec::new()), CancellationToken::new());
        let passwords = Passwords::default();
        let gateway = drive(
            machine,
            unneeded.clone(),
            database.clone(),
            peers.clone(),
            passwords.clone(),
            tasks,
        );
        issuers.follow(tasks);
        tasks
            .metrics()
            .add((gateway.clone(), database.clone(), config.region.clone()), metrics::read);
        let shared = Arc::new(Shared::open(config, database, gateway.clone()).await?);
        let node = Arc::new(Node {
            gateway,
            shared: shared.clone(),
            reader,
            issuers,
            passwords,
            admin_token,
            peers,
            config: config.gateway.clone(),
            limits: config.limits.clone(),
            _running: unneeded.drop_guard(),
        });
        let (stop, interval) = (tasks.stop_token(), config.timing.report_interval);
        tasks.spawn("follower of settings", async move {
            stop.run_until_cancelled(shared.follow(interval)).await;
        });

        let readiness = Readiness::new().await;
        let pages = config.gateway.serve_arena.then(arena::page).unwrap_or_default();
        players.serve(players::routes(&node).with_pages(pages), &readiness, tasks);
        cluster.serve(servers::routes(&node, &cluster_secret), &readiness, tasks);
        admin.serve(admin::routes(&node), &readiness, tasks);
        readiness.set_ready().await;
        Ok(urls)
    })
}

fn drive(
    mut machine: Gateway,
    stop: CancellationToken,
    database: Database,
    peers: Peers,
    passwords: Passwords,
    tasks: &mut Tasks,
) -> Mailbox<Gateway> {
    let (gateway, inbox) = mailbox();
    let mailbox = gateway.clone();
    let perform = move |effect| match effect {
        Effect::Answer(answer) => answer.deliver(),
        Effect::Query(query) => database.query(query, mailbox.resumer()),
        Effect::Call(call) => peers.perform(call, &mailbox),
        Effect::HashPassword(password, then) => {
            resume_after(passwords.clone().hash(password), then, &mailbox)
        }
        Effect::CheckPassword(password, hash, then) => {
            resume_after(passwords.clone().check(password, hash), then, &mailbox)
        }
    };
    tasks.spawn("gateway", async move { inbox.drive(&mut machine, &stop, perform).await });
    gateway
}

fn resume_after<T: Send + 'static>(
    work: impl Future<Output = Result<T, Refusal>> + Send + 'static,
    then: Then<Gateway, T>,
    gateway: &Mailbox<Gateway>,
) {
    let gateway = gateway.clone();
    tokio::spawn(async move { gateway.resume(then.with(work.await)) });
}
