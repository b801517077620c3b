//! Joins the client, its facade and its sockets into one machine that takes steps.

use muster_client_core::{Client, Datagrams, Facade};
use muster_messages::Error;
use muster_messages::sdk::v1::step::Kind;
use muster_messages::sdk::v1::{Answer, ClientEvent, Open, Step, StepResult, Transport};
use muster_messages::v1::{self, Reason};
use muster_types::{PROTOCOL_VERSION, Time};

use crate::sockets::Sockets;

pub(crate) struct Machine {
    client: Client,
    facade: Facade,
    sockets: Sockets,
}

pub(crate) fn step(machine: &mut Option<Machine>, Step { now_us, kind }: Step) -> StepResult {
    let mut result = StepResult::default();
    let answer = match (kind, machine.as_mut()) {
        (Some(Kind::Open(open)), _) => {
            Machine::new(open).map(|new| *machine = Some(new)).map(|()| Answer::default())
        }
        (kind, Some(machine)) => machine.step(Time::from_micros(now_us), kind, &mut result),
        (_, None) => Err(invalid("the client is not open")),
    };
    let failed = |error: Error| Answer { error: Some(error.into()), ..Answer::default() };
    StepResult { answer: Some(answer.unwrap_or_else(failed)), ..result }
}

fn invalid(cause: impl ToString) -> Error {
    Error::new(Reason::InvalidRequest, cause)
}

impl Machine {
    fn new(Open { config, seed, has_webtransport }: Open) -> Result<Self, Error> {
        let config = config.unwrap_or_default();
        let datagrams = match (config.transport(), has_webtransport) {
            (Transport::Unspecified, true) => Datagrams::Preferred,
            (Transport::Unspecified, false) | (Transport::Websocket, _) => Datagrams::Never,
            (Transport::Quic, true) => Datagrams::Only,
            (Transport::Quic, false) => return Err(invalid("transport: there is no WebTransport")),
            (Transport::Grpc, _) => return Err(invalid("transport: JavaScript has no gRPC")),
        };
        let info = v1::ClientInfo {
            protocol_version: PROTOCOL_VERSION,
            build: config.build,
            platform: "web".into(),
            test: config.test,
        };
        Ok(Self {
            sockets: Sockets::new(&config.gateways)?,
            client: Client::new(config.gateways.len(), info, seed),
            facade: Facade::new(datagrams, Transport::Websocket),
        })
    }

    fn step(
        &mut self,
        now: Time,
        kind: Option<Kind>,
        result: &mut StepResult,
    ) -> Result<Answer, Error> {
        let Self { client, facade, sockets } = self;
        let mut answer = Ok(Answer::default());
        match kind {
            Some(Kind::StartCall(call)) => {
                let number = facade.start_call(client, &call.method, call.request);
                answer = number.map(|call| Answer { call, ..Answer::default() });
            }
            Some(Kind::LocalCall(call)) => {
                let response = facade.local_call(client, now, &call.method, call.request);
                answer = response.map(|response| Answer { response, ..Answer::default() });
            }
            Some(Kind::Received(data)) => sockets.receive(client, data.socket, data.data),
            Some(Kind::Closed(closed)) => {
                sockets.fail(client, closed.socket, &Error::unreachable(closed.cause));
            }
            Some(Kind::Open(_)) | None => {
                // Each event may start something, which may be answered at once.
                loop {
                    sockets.advance(client, now);
                    result.event =
                        facade.next_event(client).map(|kind| ClientEvent { kind: Some(kind) });
                    sockets.advance(client, now);
                    if result.event.is_some() || !facade.awaited().any(|id| client.has_news(id)) {
                        break;
                    }
                }
            }
        }
        sockets.advance(client, now);
        result.actions = sockets.take_actions();
        let deadline = client.next_deadline().into_iter().chain(sockets.next_deadline()).min();
        result.wait_us = deadline.map(|deadline| deadline.since(now).as_micros() as u64);
        answer
    }
}
