//! One attempt at a play stream, from its first request to its welcome.

use std::sync::Arc;
use std::time::Duration;

use muster_messages::Error;
use muster_messages::v1::{self, Reason, play_response};
use muster_types::Time;

use super::carrier::Carrier;
use crate::call::decode;
use crate::io::{Io, Link};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Tcp,
    Quic,
    /// The attempt is over QUIC, and TCP is there if it fails.
    Upgrade,
}

pub(super) struct Join {
    pub(super) link: Arc<Link>,
    pub(super) way: Way,
    /// It is given up once the server has said nothing for this long.
    patience: Duration,
    request: v1::Join,
    carrier: Option<Carrier>,
    /// The join is due at this time. Once it is sent, this is when the server last said something.
    time: Time,
}

pub(super) enum Outcome {
    Welcomed(Carrier, Box<v1::Welcome>),
    Failed(Error),
    Unanswered,
}

impl Join {
    pub(super) fn new(
        link: &Arc<Link>,
        way: Way,
        request: v1::Join,
        due: Time,
        patience: Duration,
    ) -> Self {
        Self { link: link.clone(), way, patience, request, carrier: None, time: due }
    }

    pub(super) fn hurry(&mut self, now: Time, patience: Duration) {
        self.time = now;
        self.patience = patience;
    }

    pub(super) fn poll(&mut self, io: &mut Io) -> Option<Outcome> {
        if self.carrier.is_none() && io.is_due(self.time) {
            self.time = io.now;
            self.carrier = match self.way {
                Way::Tcp => Some(Carrier::over_tcp(io, &self.link, self.request.clone())),
                Way::Quic | Way::Upgrade => {
                    Carrier::over_quic(io, &self.link, self.request.clone())
                }
            };
            if self.carrier.is_none() {
                let error = Error::new(Reason::UnsupportedVersion, "the server takes no QUIC");
                return Some(Outcome::Failed(error));
            }
        }
        let carrier = self.carrier.as_mut()?;
        while let Some(received) = carrier.receive(io) {
            self.time = io.now;
            match received.and_then(|response| decode(response.ok_or_else(Error::closed)?)) {
                Ok(v1::PlayResponse { kind: Some(play_response::Kind::Welcome(welcome)) }) => {
                    return Some(Outcome::Welcomed(self.carrier.take()?, welcome));
                }
                Ok(_) => {}
                Err(error) => return Some(Outcome::Failed(error)),
            }
        }
        carrier.flush(io);
        io.is_due(self.time + self.patience).then_some(Outcome::Unanswered)
    }
}
