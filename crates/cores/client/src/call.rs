//! One unary call, through its timeouts and retries. Every call of the protocol is safe to repeat.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use muster_messages::v1::Reason;
use muster_messages::{Error, Rpc};
use muster_types::Time;
use prost::Message;

use crate::backoff::Backoff;
use crate::io::{Exchange, Io, Link, Shape};

/// One attempt may take this long, which allows for a new connection on a very slow network.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(15);
/// A call is tried again for this long while the cluster is unavailable. It outlasts a change of leader.
const PATIENCE: Duration = Duration::from_secs(10);

/// A call sends nothing until it is first polled. It goes to the link that it is polled with, or else
/// to each gateway in turn, until one is available.
pub(crate) struct Call {
    method: &'static str,
    request: Bytes,
    /// It carries this token to a gateway, in place of the client's.
    token: Option<Box<str>>,
    patience: Duration,
    backoff: Option<Backoff>,
    /// The attempt that is under way was sent at this time, or else the next one is due then.
    time: Option<Time>,
    attempt: Option<Exchange>,
    first_gateway: usize,
    /// This many attempts of this round have failed.
    failures: usize,
    /// This is the round's refusal with the longest delay, so that the next round comes too soon
    /// for no gateway.
    refusal: Option<Error>,
}

impl Call {
    pub(crate) fn new(method: &'static str, request: Bytes) -> Self {
        Self {
            method,
            request,
            token: None,
            patience: PATIENCE,
            backoff: None,
            time: None,
            attempt: None,
            first_gateway: 0,
            failures: 0,
            refusal: None,
        }
    }

    pub(crate) fn of<R: Rpc>(request: &R) -> Self {
        Self::new(R::METHOD, request.encode_to_vec().into())
    }

    /// Makes the call give up after one round.
    pub(crate) fn once(self) -> Self {
        Self { patience: Duration::ZERO, ..self }
    }

    pub(crate) fn with_token(self, token: String) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    pub(crate) fn afresh(&self) -> Self {
        Self::new(self.method, self.request.clone())
    }

    /// Gives the request, if it is of this kind.
    pub(crate) fn request<R: Rpc>(&self) -> Option<R> {
        (self.method == R::METHOD).then(|| R::decode(self.request.clone()).ok())?
    }

    /// Gives the time at which the attempt that was answered had been sent.
    pub(crate) fn sent_at(&self) -> Time {
        self.time.unwrap_or_default()
    }

    pub(crate) fn poll(
        &mut self,
        io: &mut Io,
        link: Option<&Arc<Link>>,
    ) -> Option<Result<Bytes, Error>> {
        loop {
            let error = match self.poll_attempt(io, link)? {
                Err(error) if error.reason() == Reason::Unavailable => error,
                outcome if link.is_some() => return Some(outcome),
                outcome => {
                    io.favourite_gateway = self.gateway(io);
                    return Some(outcome);
                }
            };
            let longer = self.refusal.take().filter(|old| old.retry_after() > error.retry_after());
            let error = longer.unwrap_or(error);
            self.failures += 1;
            if link.is_none() && self.failures < io.gateways() {
                self.refusal = Some(error);
                continue;
            }
            self.failures = 0;
            match self.backoff.as_mut()?.after(io, error) {
                Ok(due) => self.time = Some(due),
                Err(error) => return Some(Err(error)),
            }
        }
    }

    pub(crate) fn poll_for<T: Message + Default>(
        &mut self,
        io: &mut Io,
        link: Option<&Arc<Link>>,
    ) -> Option<Result<T, Error>> {
        Some(self.poll(io, link)?.and_then(decode))
    }

    fn gateway(&self, io: &Io) -> usize {
        (self.first_gateway + self.failures) % io.gateways()
    }

    fn poll_attempt(
        &mut self,
        io: &mut Io,
        link: Option<&Arc<Link>>,
    ) -> Option<Result<Bytes, Error>> {
        if self.attempt.is_none() && self.time.is_none_or(|due| io.is_due(due)) {
            self.backoff.get_or_insert(Backoff::until(io.now + self.patience));
            if self.failures == 0 {
                self.first_gateway = io.favourite_gateway;
            }
            self.time = Some(io.now);
            self.attempt = Some(match link {
                Some(link) => io.start(link, Shape::Unary, self.method, self.request.clone()),
                None => {
                    let token = self.token.as_deref().or(io.token.as_deref()).map(Into::into);
                    io.call_gateway(self.gateway(io), token, self.method, self.request.clone())
                }
            });
        }
        let outcome = match io.receive(self.attempt.as_ref()?) {
            Some(received) => received.and_then(|response| response.ok_or_else(Error::closed)),
            None if io.is_due(self.sent_at() + TIMEOUT) => Err(Error::unanswered()),
            None => return None,
        };
        self.attempt = None;
        Some(outcome)
    }
}

pub(crate) fn decode<T: Message + Default>(response: Bytes) -> Result<T, Error> {
    T::decode(response).map_err(|_| Error::malformed("message"))
}
