//! Decides when play moves to datagrams, and when it falls back to TCP.
//!
//! Play begins on the session's connection, and moves once QUIC has proved itself, so blocked UDP
//! costs no time. When datagrams stop, a probe over TCP tells a blocked path from a silent radio:
//! only the first is a reason to fall back.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use muster_messages::PROBE_METHOD;
use muster_types::Time;

use crate::io::{Exchange, Id, Io, Link, Shape};

/// Datagrams have stalled after this long, in which three are due.
pub(super) const STALL: Duration = Duration::from_millis(450);
/// Datagrams that were held up with the probe have this long to follow its answer.
const GRACE: Duration = Duration::from_millis(100);
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(80);

/// Whether play uses datagrams.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Datagrams {
    Never,
    /// They are used whenever they pass.
    Preferred,
    Only,
}

pub(super) struct Fallback {
    /// Datagrams are next tried at this time.
    next_upgrade: Time,
    pause: Duration,
    probe: Option<Probe>,
}

struct Probe {
    link: Id,
    exchange: Exchange,
    answered: Option<Time>,
}

impl Fallback {
    pub(super) fn new() -> Self {
        Self { next_upgrade: Time::ZERO, pause: FIRST_PAUSE, probe: None }
    }

    pub(super) fn may_upgrade(&self, io: &mut Io) -> bool {
        io.is_due(self.next_upgrade)
    }

    /// Datagrams have failed. Each failure doubles the time until they are tried again.
    pub(super) fn note_failure(&mut self, now: Time) {
        self.next_upgrade = now + self.pause;
        self.pause = (2 * self.pause).min(LONGEST_PAUSE);
        self.probe = None;
    }

    pub(super) fn stop_probing(&mut self) {
        self.probe = None;
    }

    /// Probes while datagrams are stalled. Says whether TCP passes where they do not.
    pub(super) fn finds_udp_blocked(&mut self, io: &mut Io, link: &Arc<Link>) -> bool {
        self.probe.take_if(|probe| probe.link != link.id);
        let probe = self.probe.get_or_insert_with(|| Probe {
            link: link.id,
            exchange: io.start(link, Shape::Unary, PROBE_METHOD, Bytes::new()),
            answered: None,
        });
        // After a failure the session gets a new link, or the stream's silence asks for one.
        if let Some(Ok(_)) = io.receive(&probe.exchange) {
            probe.answered.get_or_insert(io.now);
        }
        probe.answered.is_some_and(|answered| io.is_due(answered + GRACE))
    }
}
