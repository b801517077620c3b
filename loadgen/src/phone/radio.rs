//! The one way out that all of a phone's connections share.

use std::net::SocketAddr;
use std::sync::Mutex;
use std::time::Duration;

use muster_workload::{Direction, Link};
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Home;
use crate::lock;

/// Why nothing passes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Outage {
    Background,
    NetworkChange,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Signal {
    pub(super) outage: Option<Outage>,
    /// The last outage ended at this time.
    pub(super) back_at: Option<Instant>,
    /// The app last came back from the background at this time.
    pub(super) woke_at: Option<Instant>,
}

pub(super) struct Radio {
    started: Instant,
    link: Option<Mutex<Link>>,
    home: Option<Home>,
    signal: watch::Sender<Signal>,
    /// This is cancelled when the phone's address changes.
    address: Mutex<CancellationToken>,
}

impl Radio {
    pub(super) fn new(link: Option<Link>) -> Self {
        let (link, signal) = (link.map(Mutex::new), watch::Sender::default());
        Self { started: Instant::now(), link, home: None, signal, address: Mutex::default() }
    }

    pub(super) fn living_in(self, home: Option<Home>) -> Self {
        Self { home, ..self }
    }

    /// Gives the time that a packet takes between the radio's network and a server.
    pub(super) fn way_to(&self, server: SocketAddr) -> Duration {
        self.home.as_ref().map(|home| home.one_way_to(server)).unwrap_or_default()
    }

    /// Says when a packet that is sent now arrives.
    pub(super) fn arrival(&self, direction: Direction, bytes: usize) -> Instant {
        match &self.link {
            Some(link) => {
                self.started + lock(link).arrival(direction, self.started.elapsed(), bytes)
            }
            None => Instant::now(),
        }
    }

    /// Says when TCP delivers a packet that is sent now, after any losses.
    pub(super) fn delivery(&self, direction: Direction, bytes: usize) -> Instant {
        let delay =
            self.link.as_ref().map(|link| lock(link).retransmissions(self.started.elapsed()));
        self.arrival(direction, bytes) + delay.unwrap_or_default()
    }

    pub(super) fn loses(&self) -> bool {
        self.link.as_ref().is_some_and(|link| lock(link).loses())
    }

    pub(super) fn signal(&self) -> Signal {
        *self.signal.borrow()
    }

    pub(super) async fn on_air(&self) {
        if self.signal().outage.is_some() {
            _ = self.signal.subscribe().wait_for(|signal| signal.outage.is_none()).await;
        }
    }

    pub(super) fn address(&self) -> CancellationToken {
        lock(&self.address).clone()
    }

    /// Nothing passes until the returned guard is dropped.
    pub(super) fn interrupt(&self, outage: Outage) -> Interruption<'_> {
        self.signal.send_modify(|signal| signal.outage = Some(outage));
        Interruption(self)
    }
}

pub(super) struct Interruption<'a>(&'a Radio);

impl Drop for Interruption<'_> {
    fn drop(&mut self) {
        self.0.signal.send_modify(|signal| {
            signal.back_at = Some(Instant::now());
            match signal.outage.take() {
                Some(Outage::Background) => signal.woke_at = signal.back_at,
                _ => std::mem::take(&mut *lock(&self.0.address)).cancel(),
            }
        });
    }
}
