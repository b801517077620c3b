//! The matchmaker: it drives [`Matchmaker`], and serves game servers, gateways and backends.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]

mod allocator;
mod backend;
mod metrics;
mod recorder;
mod seal;
mod service;

use std::sync::Arc;

use muster_config::Config;
use muster_matchmaker_core::{Effect, Matchmaker};
use muster_net::{Audience, Listener, Peers, Readiness, Routes, Upstream};
use muster_process::{Failure, Mailbox, Tasks, Work, incarnation, mailbox, now, random};
use muster_secrets::Secret;
use muster_store::{Database, LiveConfig};

use crate::allocator::Allocators;
use crate::backend::Backend;
use crate::recorder::Recorder;

/// Reads the allocators' files as a matchmaker does when it starts.
pub fn check(config: &Config) -> Result<(), Failure> {
    // A channel to Agones needs a runtime, though it connects to nothing yet.
    muster_process::block_on(async { Allocators::new(config).map(drop) })
}

/// Starts a matchmaker among `tasks`. It leads as soon as it can take the lease.
pub fn start<'a>(config: &'a Config, tasks: &'a mut Tasks) -> Work<'a, ()> {
    Box::pin(async move {
        let allocators = Allocators::new(config)?;
        // The store opens before any token is made, so that a refused store leaves its folder unchanged.
        let database = Database::open(config).await?;
        let secret = Secret::read_or_create(&config.cluster_token_file())?;
        let key = Secret::read_or_create(&config.backend_token_file())?;
        let backend_listener = Listener::bind(config.backend_listen(), Audience::Backend, config)?;
        let listener = Listener::bind(config.matchmaker.cluster_listen, Audience::Cluster, config)?;
        let address = listener.advertised(config.matchmaker.cluster_url.as_ref());

        // The rules are read before the lease is taken, or tickets of an applied mode would find no mode.
        let live = LiveConfig::read(config, &database).await.map_err(Failure::work)?;
        let recorder = Recorder::start(live.current())?;
        let settings = live.current().matchmaker_settings();
        let mut machine = Matchmaker::new(now(), incarnation()?, address, settings, random()?);
        let (matchmaker, inbox) = mailbox();
        tasks.metrics().add(matchmaker.clone(), metrics::read);
        let (following, stop) =
            (follow(live, database.clone(), matchmaker.clone()), tasks.stop_token());
        tasks.spawn(
            "follower of rules",
            async move { _ = stop.run_until_cancelled(following).await },
        );
        let (peers, mailbox, stop) = (
            Peers::new(config, secret.clone(), Vec::new()),
            matchmaker.clone(),
            tasks.stop_token(),
        );
        let leader = Upstream::default();
        let backend = Arc::new(Backend {
            reader: database.reader(config).await?,
            matchmaker: matchmaker.clone(),
            key,
            passwords: Default::default(),
        });
        // A standby passes the backend's calls on to the leader's cluster listener.
        let backend_routes = backend.add_to(Routes::default()).forwarded_to(leader.clone());
        tasks.spawn("matchmaker", async move {
            let perform = |effect| match effect {
                Effect::Answer(answer) => answer.deliver(),
                Effect::Query(query) => database.query(query, mailbox.resumer()),
                Effect::Call(call) => peers.perform(call, &mailbox),
                Effect::Allocate(request, then) => allocators.perform(request, then, &mailbox),
                Effect::LedBy(other) => {
                    leader.set(other.and_then(|other| peers.connection(&other).ok()))
                }
                Effect::Searching(ticket) => {
                    recorder.iter().for_each(|recorder| recorder.record(ticket.clone()))
                }
            };
            inbox.drive(&mut machine, &stop, perform).await;
            if let Some(epoch) = machine.resign() {
                // If this fails, the lease runs out by itself.
                _ = database.transact(move |store| store.release_lease(epoch)).await;
            }
        });

        let readiness = Readiness::new().await;
        // The file only helps scripts, so a data folder that cannot be written is no fault.
        _ = std::fs::write(config.backend_url_file(), format!("{}\n", backend_listener.url()));
        backend_listener.serve(backend_routes, &readiness, tasks);
        listener.serve(backend.add_to(service::routes(matchmaker, &secret)), &readiness, tasks);
        readiness.set_ready().await;
        Ok(())
    })
}

/// Gives the machine each change of the rules that an operator applies.
async fn follow(mut live: LiveConfig, database: Database, matchmaker: Mailbox<Matchmaker>) {
    loop {
        tokio::time::sleep(live.own().timing.report_interval).await;
        if live.refresh(&database).await == Ok(true) {
            let settings = live.current().matchmaker_settings();
            _ = matchmaker.tell(|matchmaker, now| matchmaker.reconfigure(now, settings)).await;
        }
    }
}
