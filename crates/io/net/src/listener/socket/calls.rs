//! The calls that are under way on one socket.

use std::task::{Context, Poll, ready};
use std::time::Instant;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, StreamExt};
use muster_grpc::status_of;
use muster_messages::Error;
use muster_messages::socket::{self, Received};
use muster_messages::v1::client_message::Kind;
use muster_messages::v1::{self, Reason};
use muster_model::Refusal;
use prost::Message;
use tokio::sync::mpsc;
use tokio_util::sync::PollSender;
use tonic::Code;

use super::too_large;
use crate::listener::caller::Head;
use crate::listener::gate::Gate;
use crate::service::{Messages, Method, Request};

/// The socket is not read while this many requests of one call wait for its handler.
const WAITING_REQUESTS: usize = 16;

pub(super) struct Calls {
    gate: Gate,
    head: Head,
    open: Vec<Call>,
    last_number: u64,
}

struct Call {
    number: u64,
    stage: Stage,
    /// This is set if the method takes a stream of requests.
    requests: Option<Box<Requests>>,
}

enum Stage {
    Starting(BoxFuture<'static, Result<Messages, Error>>),
    Answering(Messages),
}

struct Requests {
    sender: PollSender<Result<Bytes, Refusal>>,
    limit: usize,
}

impl Calls {
    pub(super) fn new(gate: Gate, head: Head) -> Self {
        Self { gate, head, open: Vec::new(), last_number: 0 }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Says whether any message could be taken now. A call past the limit is first told its refusal.
    pub(super) fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<()> {
        for requests in self.open.iter_mut().flat_map(|call| &mut call.requests) {
            _ = ready!(requests.sender.poll_reserve(context));
        }
        let has_room = self.open.len() <= self.gate.caller.site.calls_at_once;
        if has_room { Poll::Ready(()) } else { Poll::Pending }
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
                let call = self.start(number, start);
                self.open.push(call);
            }
            Some(Kind::Request(request)) => {
                let call = self.open.iter_mut().find(|call| call.number == number);
                if let Some(Requests { sender, limit }) =
                    call.and_then(|own| own.requests.as_deref_mut())
                    && !sender.is_closed()
                {
                    _ = sender.send_item(within(*limit, request).map_err(Refusal::from));
                }
            }
            Some(Kind::Cancel(_)) => self.open.retain(|call| call.number != number),
            None => {}
        }
        Ok(())
    }

    /// Gives the next message for the client.
    pub(super) fn poll_answer(&mut self, context: &mut Context<'_>) -> Poll<Bytes> {
        for place in 0..self.open.len() {
            let Poll::Ready(answer) = self.open[place].stage.poll(context) else { continue };
            let number = self.open[place].number;
            if !matches!(answer, Ok(Some(_))) {
                self.open.remove(place);
            }
            return Poll::Ready(socket::answer(number, answer));
        }
        Poll::Pending
    }

    fn start(&self, number: u64, start: v1::StartCall) -> Call {
        let v1::StartCall { method: name, token, request } = start;
        let (gate, began) = (self.gate.clone(), Instant::now());
        let context = crate::Context::new(gate.caller.clone(), self.head.clone(), token);
        let mut requests = None;
        let answer = self.find(&name, &context).and_then(|(method, limit)| {
            let (context, first) = (context.clone(), within(limit, request)?);
            Ok(match method {
                Method::OneRequest(method) => method(Request { context, message: first }),
                Method::ManyRequests(method) => {
                    let (sender, mut later) = mpsc::channel(WAITING_REQUESTS);
                    requests = Some(Box::new(Requests { sender: PollSender::new(sender), limit }));
                    let later = stream::poll_fn(move |context| later.poll_recv(context));
                    method(Request {
                        context,
                        message: stream::iter([Ok(first)]).chain(later).boxed(),
                    })
                }
            })
        });
        let starting = async move {
            let outcome = match answer {
                Ok(answer) => {
                    context.revocation().enforce(answer).await.map_err(|own| (&own).into())
                }
                Err(error) => Err(error),
            };
            let code = outcome.as_ref().map_or_else(|error| status_of(error).code(), |_| Code::Ok);
            gate.record(&name, code, began);
            outcome
        };
        Call { number, stage: Stage::Starting(Box::pin(starting)), requests }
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

impl Stage {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Received> {
        loop {
            match self {
                Self::Starting(answer) => {
                    *self = Self::Answering(ready!(answer.as_mut().poll(context))?)
                }
                Self::Answering(responses) => {
                    let next = ready!(responses.poll_next_unpin(context));
                    return Poll::Ready(next.transpose().map_err(|refusal| (&refusal).into()));
                }
            }
        }
    }
}

fn within(limit: usize, request: Bytes) -> Result<Bytes, Error> {
    if request.len() <= limit { Ok(request) } else { Err(too_large(limit)) }
}
