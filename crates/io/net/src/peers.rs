//! Carries out the machines' calls to other processes.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use dashmap::DashMap;
use muster_config::{Config, Emulation};
use muster_grpc::{Client, error_of};
use muster_messages::cluster::v1 as pb;
use muster_messages::{Rpc, v1};
use muster_model::calls::Call;
use muster_model::wire::{Wire, from_all, required, to_all};
use muster_model::{Address, Machine, Refusal, Step};
use muster_process::Mailbox;
use muster_secrets::Secret;
use muster_types::RegionName;
use prost::Message;
use tonic::transport::Channel;
use tonic::{ConnectError, Status};

use crate::dial::{TIMEOUT, connect_within};
use crate::encode;

/// Addresses come and go with their servers. At this size the cache starts afresh.
const MAX_CHANNELS: usize = 4096;

/// The other processes of the cluster, with one connection to each.
#[derive(Clone)]
pub struct Peers(Arc<Shared>);

struct Shared {
    secret: Secret,
    channels: DashMap<Address, Channel>,
    gateways: Vec<Address>,
    /// Counts the gateways' failures, and so moves on from one that has failed.
    gateway_turn: AtomicUsize,
    /// This process is in that region.
    emulated: Option<(Emulation, RegionName)>,
}

impl Peers {
    pub fn new(config: &Config, secret: Secret, gateways: Vec<Address>) -> Self {
        let (channels, gateway_turn) = Default::default();
        let emulated = config.emulation.clone().zip(config.region.clone());
        Self(Arc::new(Shared { secret, channels, gateways, gateway_turn, emulated }))
    }

    /// Returns the connection to a cluster listener, for calls that bring their own credential.
    pub fn connection(&self, address: &Address) -> Result<Channel, Refusal> {
        let Shared { secret, channels, emulated, .. } = &*self.0;
        if let Some(channel) = channels.get(address) {
            return Ok(channel.clone());
        }
        if channels.len() >= MAX_CHANNELS {
            channels.clear();
        }
        let connect = || connect_within(address, secret, emulated.as_ref());
        Ok(channels.entry(address.clone()).or_try_insert_with(connect)?.clone())
    }

    /// Gives a client of a cluster listener, which presents the cluster's token.
    pub fn client(&self, address: &Address) -> Result<Client, Refusal> {
        Ok(Client::new(self.connection(address)?).presenting(self.0.secret.presenter()))
    }

    /// Makes one call of another process, and does not wait long for the response.
    pub async fn ask<R: Rpc>(&self, to: &Address, request: R) -> Result<R::Response, Refusal> {
        decoded(self.send(to, R::METHOD, encode(&request)).await?)
    }

    /// Asks a game server, and tells one that is gone from one that does not answer.
    async fn ask_server<R: Rpc>(&self, to: &Address, request: R) -> Result<R::Response, Refusal> {
        match self.send(to, R::METHOD, encode(&request)).await? {
            Err(status) if could_not_connect(&status) => {
                tracing::debug!(%to, cause = %error_of(&status), "a game server takes no connection");
                Err(Refusal::SERVER_GONE)
            }
            outcome => decoded(outcome),
        }
    }

    async fn send(
        &self,
        to: &Address,
        method: &'static str,
        request: Bytes,
    ) -> Result<Result<Bytes, Status>, Refusal> {
        let call = self.client(to)?.send(method, tonic::Request::new(request));
        let outcome = tokio::time::timeout(TIMEOUT, call).await;
        outcome.map_err(|_| Refusal::unavailable("no answer came in time"))
    }

    async fn ask_gateway<R: Rpc>(&self, request: R) -> Result<R::Response, Refusal> {
        let Shared { gateways, gateway_turn, .. } = &*self.0;
        let turn = gateway_turn.load(Ordering::Relaxed).checked_rem(gateways.len());
        let turn = turn.ok_or(Refusal::unavailable("no gateway is configured"))?;
        self.ask(&gateways[turn], request).await
    }

    /// Makes the call on a task of its own, and gives its outcome to the machine.
    pub fn perform<M: Machine>(&self, call: Call<M>, mailbox: &Mailbox<M>) {
        let (peers, mailbox) = (self.clone(), mailbox.clone());
        tokio::spawn(async move { mailbox.tell(peers.call(call).await).await });
    }

    async fn call<M: Machine>(&self, call: Call<M>) -> Step<M> {
        match call {
            Call::Report(listing, then) => {
                let outcome = self.ask_gateway(listing.to_wire()).await.and_then(Wire::from_wire);
                self.0.gateway_turn.fetch_add(outcome.is_err().into(), Ordering::Relaxed);
                then.with(outcome)
            }
            Call::Transfer(transfer, then) => {
                let response = self.ask_gateway(transfer.to_wire()).await;
                then.with(
                    response.and_then(|own| own.session_pass.map(Wire::from_wire).transpose()),
                )
            }
            Call::Reserve(to, request, then) => {
                then.with(self.ask_server(&to, request.to_wire()).await.and_then(Wire::from_wire))
            }
            Call::Release(to, session, cause, then) => {
                let request = pb::ReleaseRequest {
                    session: Some(session.to_wire()),
                    cause: cause.as_ref().map(Wire::to_wire),
                };
                then.with(self.ask(&to, request).await.map(drop))
            }
            Call::Prioritize(to, session, priority, then) => {
                let request = pb::PrioritizeRequest {
                    session: Some(session.to_wire()),
                    priority: priority.to_wire(),
                };
                then.with(self.ask(&to, request).await.map(drop))
            }
            Call::Deliver(to, delivery, then) => {
                let response = self.ask_server(&to, delivery.to_wire()).await;
                then.with(response.and_then(|response| from_all(response.absent)))
            }
            Call::Command(to, command, then) => {
                then.with(self.ask(&to, command.to_wire()).await.and_then(Wire::from_wire))
            }
            Call::Notify(to, origin, notices, then) => {
                let request =
                    pb::NotifyRequest { origin: Some(origin.to_wire()), notices: to_all(&notices) };
                then.with(self.ask(&to, request).await.map(drop))
            }
            Call::Eject(to, player, ejection, then) => {
                then.with(self.ask(&to, (player, ejection).to_wire()).await.map(drop))
            }
            Call::NoteRenaming(to, player, then) => then
                .with(self.ask(&to, pb::NoteRenamingRequest { player: player.0 }).await.map(drop)),
            Call::AppendLogs(to, parts, then) => then.with(
                self.ask(&to, pb::AppendLogsRequest { parts: to_all(&parts) }).await.map(drop),
            ),
            Call::Spectate(to, id, after, then) => {
                let request = v1::WatchRequest {
                    match_id: id.to_string(),
                    after_slot: after.map(|slot| slot.0),
                };
                let response = self.ask(&to, pb::SpectateRequest { request: Some(request) }).await;
                then.with(response.map(|own| own.response))
            }
            Call::Conclude(to, report, then) => {
                let response = self.ask(&to, report.to_wire()).await;
                then.with(response.and_then(|own| required("result", own.result).map(Arc::new)))
            }
        }
    }
}

fn decoded<T: Message + Default>(outcome: Result<Bytes, Status>) -> Result<T, Refusal> {
    let response = outcome.map_err(|status| error_of(&status))?;
    T::decode(response).map_err(|_| Refusal::unavailable("a server's answer is unreadable"))
}

/// A connection that times out does not count, since a server under load can cause that.
fn could_not_connect(status: &Status) -> bool {
    let causes = || std::iter::successors(status.source(), |&cause| cause.source());
    let kinds = causes().filter_map(|cause| cause.downcast_ref().map(io::Error::kind));
    causes().any(<dyn Error>::is::<ConnectError>)
        && !{ kinds }.any(|kind| kind == io::ErrorKind::TimedOut)
}
