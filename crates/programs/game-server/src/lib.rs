//! Muster's game server as a library, for a studio that hosts its own games: see [`run`].

// This crate drives one `GameServer`, and a `HostedMatch` for each match.

mod cluster;
mod links;
mod lobby;
mod matches;
mod metrics;
mod outbox;
mod outlets;
mod play;
mod program;
mod sessions;
mod watch;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use muster_arena::Arena;
use muster_config::Config;
use muster_game::Registry;
use muster_messages::Rpc;
use muster_messages::v1::{PlayRequest, WatchRequest};
use muster_model::{Endpoints, Peer, QuicEndpoint, Refusal, SessionId, SessionItem};
use muster_net::{Audience, Listener, Peers, Readiness, Request, Routes, Service};
use muster_process::{Failure, Mailbox, Tasks, Work, incarnation, mailbox, now};
use muster_secrets::{Secret, SelfSigned, Verifier};
use muster_server_core::{Effect, GameServer};
use muster_types::{RegionName, ServerName};
use tokio_util::sync::CancellationToken;

use crate::links::Links;
use crate::matches::Matches;
use crate::outbox::Outbox;
use crate::outlets::Outlets;
use crate::play::Crowd;
pub use crate::program::run;

/// The wall clock is read this often, since it may jump.
const RENEWAL_CHECK: Duration = Duration::from_secs(10);
const STOPPING: Refusal = Refusal::unavailable("the server is stopping");

/// Returns `arena` and `passthrough`. A studio adds its own with [`Registry::with`].
pub fn built_in_games() -> Registry {
    Registry::default().with(Arena::NAME, Arena::boxed)
}

/// The state that the services and the machines' drivers share.
struct Node {
    name: ServerName,
    region: Option<RegionName>,
    server: Mailbox<GameServer>,
    /// This is `None` until a gateway has answered.
    verifier: tokio::sync::watch::Sender<Option<Verifier>>,
    sessions: Outlets<Box<SessionItem>>,
    matches: Matches,
    outbox: Outbox,
    links: Links,
    realtime: Crowd,
    peers: Peers,
    readiness: Readiness,
    /// This is cancelled when the process stops, or this server has drained.
    stop: CancellationToken,
}

/// Starts a game server among `tasks`. It is ready once it has registered with a gateway.
#[doc(hidden)]
pub fn start<'a>(config: &'a Config, games: Registry, tasks: &'a mut Tasks) -> Work<'a, Readiness> {
    Box::pin(async move {
        require_games(config, &games)?;
        let own = &config.game_server;
        let secret = Secret::wait_for(&config.cluster_token_file()).await?;
        let (players, certificates) = Listener::bind_with_quic(own.listen, config)?;
        let cluster = Listener::bind(own.cluster_listen, Audience::Cluster, config)?;

        let address = cluster.advertised(own.cluster_url.as_ref());
        let me = Peer {
            name: own.name.clone(),
            incarnation: incarnation()?,
            address,
            region: config.region.clone(),
        };
        let internal = own.internal_url.clone().map(|url| url.0);
        let public = players.advertised(own.public_url.as_ref());
        let quic = QuicEndpoint {
            url: own.quic_url.as_ref().map_or(&public, |url| &url.0).over_quic(),
            certificate_hashes: certificates.iter().flat_map(|own| own.hashes()).collect(),
        };
        let endpoints = Endpoints { public, internal, quic: Some(quic) };
        let mut machine = GameServer::new(now(), me, endpoints, config.server_settings(), games);
        let (outbox, unsent) =
            Outbox::open(config.data_dir.join("outbox").join(own.name.as_str()), tasks)?;
        machine.recover(unsent);
        let (server, inbox) = mailbox();
        let node = Arc::new(Node {
            name: own.name.clone(),
            region: config.region.clone(),
            server,
            verifier: Default::default(),
            sessions: Outlets::default(),
            matches: Matches::default(),
            outbox,
            links: Links::default(),
            realtime: Crowd::new(config.threads()),
            peers: Peers::new(
                config,
                secret.clone(),
                own.gateways.iter().map(|url| url.0.clone()).collect(),
            ),
            readiness: Readiness::new().await,
            stop: tasks.stop_token().child_token(),
        });

        tasks.metrics().add(node.clone(), metrics::read);
        players.serve(player_routes(&node), &node.readiness, tasks);
        cluster.serve(cluster::routes(&node, &secret), &node.readiness, tasks);
        let readiness = node.readiness.clone();
        let (drain, process_stops) = (tasks.drain(), tasks.stop_token());
        tasks.spawn("game server", async move {
            let drain_when_asked = async {
                drain.asked.cancelled().await;
                _ = node.start_draining().await;
                std::future::pending().await
            };
            tokio::select! {
                () = inbox.drive(&mut machine, &node.stop, |effect| node.perform(effect)) => {}
                () = drain_when_asked => {}
                () = node.keep_renewing(certificates) => {}
            }
            node.sessions.close_all(&STOPPING);
            node.stop.cancel();
            drain.done.cancel();
            process_stops.cancelled().await;
        });
        Ok(readiness)
    })
}

fn require_games(config: &Config, games: &Registry) -> Result<(), Failure> {
    let known: Vec<_> = games.names().map(|name| name.as_str()).collect();
    match config
        .modes
        .iter()
        .find(|(_, mode)| mode.is_hosted() && !known.contains(&mode.game.as_str()))
    {
        Some((name, mode)) => Err(Failure::usage(format!(
            "modes.{name}.game: there is no game `{}`; this server has {}",
            mode.game,
            known.join(", ")
        ))),
        None => Ok(()),
    }
}

fn player_routes(node: &Arc<Node>) -> Routes {
    let service = Service::new(node)
        .streaming(Node::open_session)
        .unary(Node::heartbeat)
        .unary(Node::leave)
        .encoded(WatchRequest::METHOD, Node::watch)
        .duplex(PlayRequest::METHOD, Node::play);
    Routes::new(service).with(lobby::service(node))
}

impl Node {
    fn perform(self: &Arc<Self>, effect: Effect) {
        match effect {
            Effect::Answer(answer) => answer.deliver(),
            Effect::Call(call) => self.peers.perform(call, &self.server),
            Effect::Send(stream, item) => self.sessions.send(stream, item),
            Effect::Close(stream, cause) => self.sessions.close(stream, cause),
            Effect::Host(hosted) => self.host(*hosted),
            Effect::Revise(id, roster) => {
                self.matches.tell(id, |hosted, now| hosted.revise(now, roster))
            }
            Effect::Release(id, seat) => {
                self.matches.tell(id, move |hosted, _| hosted.release(seat))
            }
            Effect::Vacate(id, seat) => {
                self.matches.tell(id, move |hosted, now| hosted.vacate(now, seat))
            }
            Effect::WindUp(id) => self.matches.tell(id, |hosted, now| hosted.wind_up(now)),
            Effect::Dismiss(id) => self.matches.tell(id, |hosted, _| hosted.dismiss()),
            Effect::Keep(report) => self.outbox.keep(report),
            Effect::Discard(id) => self.outbox.discard(id),
            Effect::Trust(public_keys) => {
                self.verifier.send_replace(Some(Verifier::new(&public_keys)));
                let readiness = self.readiness.clone();
                tokio::spawn(async move { readiness.set_ready().await });
            }
        }
    }

    /// Keeps the server's own certificates valid, if it has any. It never returns.
    async fn keep_renewing(&self, certificates: Option<Arc<SelfSigned>>) {
        let Some(certificates) = certificates else { return std::future::pending().await };
        loop {
            tokio::time::sleep(RENEWAL_CHECK).await;
            if let Err(error) = certificates.renew(SystemTime::now()) {
                tracing::error!(%error, "cannot renew the certificate for QUIC");
            }
            let hashes = certificates.hashes();
            self.server.resume(Box::new(|server, _| server.set_certificate_hashes(hashes)));
        }
    }

    async fn start_draining(&self) -> Result<(), Refusal> {
        self.readiness.set_unready().await;
        self.server.wait(|server, now| server.drain(now)).await
    }

    /// Returns the session whose pass a call carries.
    fn caller<T>(&self, request: &Request<T>) -> Result<SessionId, Refusal> {
        let verifier = self.verifier.borrow().clone();
        let verifier = verifier.ok_or(Refusal::unavailable("the server is starting"))?;
        let pass = verifier.pass(request.context.token())?;
        if pass.server == self.name { Ok(pass.session) } else { Err(Refusal::InvalidToken) }
    }
}
