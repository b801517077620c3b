//! The calls that are under way on one socket.

use std::task::{Context, Poll, ready};
use std::time::Instant;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, TryFutureExt};
use muster_grpc::status_of;
use muster_messages::Error;
use muster_messages::socket::{self, Received};
use muster_messages::v1::client_message::Kind;
use muster_messages::v1::{self, Reason};
use muster_model::Refusal;
use muster_process::Wait;
use prost::Message;
use tonic::Code;

use super::too_large;
use crate::listener::caller::Head;
use crate::listener::gate::Gate;
use crate::listener::revocation::Revoked;
use crate::listener::wake_flag::WakeFlag;
use crate::service::{Inlet, Messages, Method, Request};

pub(super) struct Calls {
    gate: Gate,
    head: Head,
    open: Vec<Call>,
    last_number: u64,
    /// The next message waits for this.
    hold_up: Option<HoldUp>,
}

enum HoldUp {
    /// A request has come before its call has started.
    Early(u64, Bytes),
    Busy(Wait),
}

struct Call {
    number: u64,
    woke: WakeFlag,
    stage: Stage,
}

enum Stage {
    Starting(BoxFuture<'static, Result<Started, Error>>),
    Started(Started),
}

struct Started {
    responses: Messages,
    revoked: Revoked,
    /// This is set if the method takes a stream of requests.
    inlet: Option<Inlet>,
    limit: usize,
}

impl Calls {
    pub(super) fn new(gate: Gate, head: Head) -> Self {
        Self { gate, head, open: Vec::new(), last_number: 0, hold_up: None }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Says whether a message could be taken now. If not, that may change with the next answer.
    pub(super) fn is_ready(&mut self, context: &mut Context<'_>) -> bool {
        if let Some(HoldUp::Early(number, request)) =
            self.hold_up.take_if(|own| matches!(own, HoldUp::Early(..)))
        {
            self.pass_on(number, request);
        }
        self.hold_up.take_if(|own| match own {
            HoldUp::Busy(wait) => wait.poll_unpin(context).is_ready(),
            HoldUp::Early(..) => false,
        });
        // A call past the limit is told its refusal before another is read.
        self.hold_up.is_none() && self.open.len() <= self.gate.caller.site.calls_at_once
    }

    /// Takes a client's message. What is for a call that has ended, or of an unknown kind, is skipped.
    pub(super) fn receive(&mut self, message: Bytes) -> Result<(), Error> {
        let invalid = |cause: &str| Error::new(Reason::InvalidRequest, cause);
        let v1::ClientMessage { call: number, kind } =
            v1::ClientMessage::decode(message).map_err(|_| invalid("this is no ClientMessage"))?;
        match kind {
            Some(Kind::Start(_)) if number <= self.last_number => {
                return Err(invalid("call: must be above the last on this socket"));
            }
            Some(Kind::Start(start)) => {
                self.last_number = number;
                let stage = Stage::Starting(self.start(start));
                self.open.push(Call { number, woke: WakeFlag::default(), stage });
            }
            Some(Kind::Request(request)) => self.pass_on(number, request),
            Some(Kind::Cancel(_)) => self.open.retain(|call| call.number != number),
            None => {}
        }
        Ok(())
    }

    fn pass_on(&mut self, number: u64, request: Bytes) {
        let call = self.open.iter_mut().find(|call| call.number == number);
        self.hold_up = match call.map(|call| &mut call.stage) {
            Some(Stage::Starting(_)) => Some(HoldUp::Early(number, request)),
            Some(Stage::Started(Started { inlet: Some(inlet), limit, .. })) => {
                inlet(within(*limit, request).map_err(Refusal::from)).map(HoldUp::Busy)
            }
            _ => None,
        };
    }

    /// Gives the next message for the client.
    pub(super) fn poll_answer(&mut self, context: &mut Context<'_>) -> Poll<Bytes> {
        for (place, Call { number, woke, stage }) in self.open.iter_mut().enumerate() {
            let Poll::Ready(answer) = woke.poll(context, |context| stage.poll(context)) else {
                continue;
            };
            let number = *number;
            if !matches!(answer, Ok(Some(_))) {
                self.open.remove(place);
            }
            return Poll::Ready(socket::answer(number, answer));
        }
        Poll::Pending
    }

    fn start(&self, start: v1::StartCall) -> BoxFuture<'static, Result<Started, Error>> {
        let v1::StartCall { method: name, token, request } = start;
        let (gate, began) = (self.gate.clone(), Instant::now());
        let context = crate::Context::new(gate.caller.clone(), self.head.clone(), token);
        let found = self.find(&name, &context);
        Box::pin(async move {
            let outcome = async { call(found?, context, request).await }.await;
            let code = outcome.as_ref().map_or_else(|error| status_of(error).code(), |_| Code::Ok);
            gate.record(&name, code, began);
            outcome
        })
    }

    fn find(&self, name: &str, context: &crate::Context) -> Result<(Method, usize), Error> {
        let site = &self.gate.caller.site;
        self.gate.admit(name)?;
        if self.open.len() == site.calls_at_once {
            return Err(Error::new(
                Reason::LimitExceeded,
                "too many calls are open on one connection",
            ));
        }
        if site.stop.is_cancelled() {
            return Err(Error::unavailable("the server is stopping"));
        }
        site.routes.find(name, context)
    }
}

async fn call(
    (method, limit): (Method, usize),
    context: crate::Context,
    first: Bytes,
) -> Result<Started, Error> {
    let request = Request { context: context.clone(), message: within(limit, first)? };
    let answer = match method {
        Method::OneRequest(method) => {
            method(request).map_ok(|responses| (responses, None)).left_future()
        }
        Method::ManyRequests(method) => {
            method(request).map_ok(|(responses, inlet)| (responses, Some(inlet))).right_future()
        }
    };
    let answer = context.revocation().race(answer).await.unwrap_or(Err(Refusal::InvalidToken));
    let (responses, inlet) = answer.map_err(|refusal| Error::from(&refusal))?;
    Ok(Started { responses, revoked: context.revocation().take(), inlet, limit })
}

impl Stage {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Received> {
        loop {
            match self {
                Self::Starting(starting) => {
                    *self = Self::Started(ready!(starting.poll_unpin(context))?)
                }
                Self::Started(Started { responses, revoked, .. }) => {
                    let next = if revoked.has_happened(context) {
                        Some(Err(Refusal::InvalidToken))
                    } else {
                        ready!(responses.poll_next_unpin(context))
                    };
                    return Poll::Ready(next.transpose().map_err(|refusal| (&refusal).into()));
                }
            }
        }
    }
}

fn within(limit: usize, request: Bytes) -> Result<Bytes, Error> {
    if request.len() <= limit { Ok(request) } else { Err(too_large(limit)) }
}
