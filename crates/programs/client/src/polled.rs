//! The client of the native SDKs. Its I/O runs on a thread of its own, and the game polls it.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use muster_client_core::Facade;
use muster_messages::Rpc;
use muster_messages::sdk::v1::client_event::Kind;
use muster_messages::sdk::v1::{self as sdk, ClientEvent, Config};
#[cfg(unix)]
use nix::sys::signal::{SigSet, Signal};
use tokio::runtime::{Builder, Runtime};

use crate::clock::now;
use crate::driver::Driver;
use crate::{Error, Gateway, Protocol, Transport, Trust};

/// Dropping it closes its connections and joins its thread.
pub struct PolledClient {
    facade: Facade,
    driver: Arc<Driver>,
    /// This keeps the connections to the gateways open.
    _gateway: Gateway,
    runtime: Runtime,
}

impl PolledClient {
    pub fn open(config: Config) -> Result<Self, Error> {
        let mut builder = Builder::new_multi_thread();
        // A write to a lost connection raises SIGPIPE, which ends a game that is not written in Rust.
        #[cfg(unix)]
        builder.on_thread_start(|| _ = SigSet::from(Signal::SIGPIPE).thread_block());
        let runtime = builder.worker_threads(1).thread_name("muster").enable_all().build();
        let runtime = runtime.map_err(|error| Error::unavailable(format!("no thread: {error}")))?;
        let (protocol, over_tcp) = match config.transport() {
            sdk::Transport::Unspecified => (Protocol::Auto, sdk::Transport::Grpc),
            sdk::Transport::Grpc => (Protocol::Grpc, sdk::Transport::Grpc),
            sdk::Transport::Websocket => (Protocol::WebSocket, sdk::Transport::Websocket),
            sdk::Transport::Quic => (Protocol::Quic, sdk::Transport::Grpc),
        };
        let mut transport = Transport::default().using(protocol);
        if !config.trusted_certificates.is_empty() {
            let trust = Trust::system_and(config.trusted_certificates.as_bytes())?;
            transport = transport.trusting(trust);
        }
        let facade = Facade::new(transport.datagrams(), over_tcp);
        let handle = runtime.handle().clone();
        let _entered = handle.enter();
        let gateway = Gateway::among(config.gateways, transport)?.with_build(config.build);
        let gateway = if config.test { gateway.for_testing() } else { gateway };
        Ok(Self { facade, driver: gateway.driver(), _gateway: gateway, runtime })
    }

    /// Starts a call of the cluster, and gives the number that its answer will have.
    pub fn start_call(&mut self, method: &str, request: Bytes) -> Result<u64, Error> {
        self.driver.update(|client| self.facade.start_call(client, method, request))
    }

    /// Answers a call of `LocalService`.
    pub fn local_call(&mut self, method: &str, request: Bytes) -> Result<Bytes, Error> {
        if method == sdk::ReconnectRequest::METHOD {
            self.driver.rebind_datagrams();
        }
        self.driver.update(|client| self.facade.local_call(client, now(), method, request))
    }

    /// Waits at most this long for the next event or, given a call's number, for its answer.
    pub fn poll(
        &mut self,
        call: Option<u64>,
        patience: Duration,
    ) -> Result<Option<ClientEvent>, Error> {
        let Self { facade, driver, runtime, .. } = self;
        let mut take = |waker: &Waker| -> Result<Option<Kind>, Error> {
            let kind = driver.update(|client| match call {
                Some(call) => facade.take_answer(client, call),
                None => Ok(facade.next_event(client)),
            });
            match call {
                Some(_) => driver.wake_on(facade.awaited_requests(), waker),
                None => driver.wake_on(facade.awaited(), waker),
            }
            kind
        };
        let kind = if patience.is_zero() {
            take(Waker::noop())?
        } else {
            let next = poll_fn(|context| {
                take(context.waker()).transpose().map_or(Poll::Pending, Poll::Ready)
            });
            runtime
                .block_on(async { tokio::time::timeout(patience, next).await })
                .ok()
                .transpose()?
        };
        Ok(kind.map(|kind| ClientEvent { kind: Some(kind) }))
    }
}
