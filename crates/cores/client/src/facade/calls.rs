//! The game's calls of the cluster. They take effect in the order in which they were made, so a game
//! need not wait for one answer before it makes the next call.

use bytes::Bytes;
use muster_messages::sdk::v1::{Answer, LoginWithTokenRequest, LoginWithTokenResponse};
use muster_messages::v1::{self, Reason};
use muster_messages::{Error, PLAYER_METHODS, Rpc};
use prost::Message;

use crate::client::Client;
use crate::credentials::Credentials;
use crate::io::Id;

/// At most this many calls may be under way, or have answers that the game has not taken.
const MAX_CALLS: usize = 64;
const GATEWAY_SERVICES: [&str; 3] = ["AuthService", "GatewayService", "ProfileService"];

#[derive(Default)]
pub(super) struct Calls {
    last_number: u64,
    calls: Vec<Call>,
    session: Option<Id>,
    has_left: bool,
}

struct Call {
    number: u64,
    method: &'static str,
    stage: Stage,
}

enum Stage {
    Waiting(Bytes),
    Started(Id),
    Answered(Result<Bytes, Error>),
}

impl Calls {
    pub(super) fn add(&mut self, method: &str, request: Bytes) -> Result<u64, Error> {
        let mut known = PLAYER_METHODS.iter().chain([&LoginWithTokenRequest::METHOD]);
        let &method = known.find(|&&own| own == method).ok_or_else(|| no_such_method(method))?;
        if self.calls.len() == MAX_CALLS {
            let cause = format!("{MAX_CALLS} calls wait for the game to poll their answers");
            return Err(Error::new(Reason::LimitExceeded, cause));
        }
        self.last_number += 1;
        self.calls.push(Call { number: self.last_number, method, stage: Stage::Waiting(request) });
        Ok(self.last_number)
    }

    pub(super) fn has(&self, number: u64) -> bool {
        self.calls.iter().any(|call| call.number == number)
    }

    pub(super) fn session(&self) -> Option<Id> {
        self.session
    }

    /// Says whether the game itself has ended the session.
    pub(super) fn has_left(&self) -> bool {
        self.has_left
    }

    pub(super) fn started(&self) -> impl Iterator<Item = Id> {
        self.calls.iter().filter_map(|call| match call.stage {
            Stage::Started(id) => Some(id),
            _ => None,
        })
    }

    /// Takes the answer of the call with this number, or else the oldest.
    pub(super) fn take_answer(&mut self, number: Option<u64>) -> Option<Answer> {
        let is_wanted = |call: &mut Call| {
            matches!(call.stage, Stage::Answered(_)) && number.is_none_or(|own| own == call.number)
        };
        let Call { number, method, stage: Stage::Answered(outcome) } =
            self.calls.extract_if(.., is_wanted).next()?
        else {
            return None;
        };
        let (response, error) = (outcome.clone().unwrap_or_default(), outcome.err());
        Some(Answer { call: number, method: method.into(), response, error: error.map(Into::into) })
    }

    /// Collects the answers that have come, and starts the calls whose turn it is.
    pub(super) fn poll(&mut self, client: &mut Client) {
        for place in 0..self.calls.len() {
            let (earlier, Call { method, stage, .. }) = (&self.calls[..place], &self.calls[place]);
            let method = *method;
            self.calls[place].stage = match stage {
                Stage::Waiting(request) if !earlier.iter().any(|call| call.holds_up(method)) => {
                    let started = self.start(client, method, request.clone());
                    started.map_or_else(|error| Stage::Answered(Err(error)), Stage::Started)
                }
                &Stage::Started(id) => match client.take_answer(id) {
                    Some(outcome) => Stage::Answered(self.finish(client, id, method, outcome)),
                    None => continue,
                },
                _ => continue,
            };
        }
    }

    fn start(
        &mut self,
        client: &mut Client,
        method: &'static str,
        request: Bytes,
    ) -> Result<Id, Error> {
        Ok(match method {
            v1::LoginRequest::METHOD => {
                let missing = Error::new(Reason::InvalidRequest, "credentials: none are given");
                let credentials = read::<v1::LoginRequest>(request)?.credentials.ok_or(missing)?;
                client.log_in(Credentials(credentials))
            }
            LoginWithTokenRequest::METHOD => {
                client.resume(read::<LoginWithTokenRequest>(request)?.token)
            }
            v1::ConnectRequest::METHOD => client.connect(read(request)?),
            _ if is_for_gateway(method) => client.call(method, request),
            _ => {
                let session = self.session.ok_or_else(no_session)?;
                self.has_left |= method == v1::LeaveRequest::METHOD;
                client.call_in(session, method, request)
            }
        })
    }

    fn finish(
        &mut self,
        client: &mut Client,
        id: Id,
        method: &str,
        outcome: Result<Bytes, Error>,
    ) -> Result<Bytes, Error> {
        let response = outcome?;
        if method == v1::ConnectRequest::METHOD {
            self.has_left = false;
            if let Some(old) = self.session.replace(id) {
                client.release(old);
            }
        } else if method == LoginWithTokenRequest::METHOD {
            let player_id = client.player().map(|(id, _)| id.into()).unwrap_or_default();
            return Ok(LoginWithTokenResponse { player_id }.encode_to_vec().into());
        }
        Ok(response)
    }
}

impl Call {
    /// A slow gateway holds up no call of the session, unless that call needs its answer.
    fn holds_up(&self, later: &str) -> bool {
        let is_in_both_lines = |method| {
            [v1::LoginRequest::METHOD, LoginWithTokenRequest::METHOD, v1::ConnectRequest::METHOD]
                .contains(&method)
        };
        !matches!(self.stage, Stage::Answered(_))
            && (is_in_both_lines(self.method)
                || is_in_both_lines(later)
                || is_for_gateway(self.method) == is_for_gateway(later))
    }
}

fn is_for_gateway(method: &str) -> bool {
    method.split(['.', '/']).any(|word| GATEWAY_SERVICES.contains(&word))
}

pub(super) fn read<R: Rpc>(request: Bytes) -> Result<R, Error> {
    R::decode(request).map_err(|error| Error::new(Reason::InvalidRequest, error))
}

pub(super) fn no_such_method(method: &str) -> Error {
    Error::new(Reason::InvalidRequest, format!("this client has no such method: {method:?}"))
}

pub(super) fn no_session() -> Error {
    Error::new(Reason::SessionUnknown, "there is no session: connect first")
}

#[cfg(test)]
mod tests {
    use muster_types::Time;

    use super::*;
    use crate::io::{Effect, Start};

    fn started(calls: &mut Calls, client: &mut Client) -> Vec<Start> {
        client.advance(Time::ZERO).for_each(drop);
        calls.poll(client);
        let start = |effect| if let Effect::Start(start) = effect { Some(start) } else { None };
        client.advance(Time::ZERO).filter_map(start).collect()
    }

    #[test]
    fn a_call_waits_for_the_login_before_it_and_carries_its_token() {
        let (mut calls, mut client) = (Calls::default(), Client::new(1, Default::default(), 1));
        let credentials = Some(Credentials::guest("a secret").0);
        let login = v1::LoginRequest { client: None, credentials }.encode_to_vec();
        calls.add(v1::LoginRequest::METHOD, login.into()).unwrap();
        calls.add(v1::ConnectRequest::METHOD, Bytes::new()).unwrap();
        calls.add(v1::CreatePartyRequest::METHOD, Bytes::new()).unwrap();

        let [login] = &started(&mut calls, &mut client)[..] else { panic!() };
        let response = v1::LoginResponse { token: "ann's".into(), ..Default::default() };
        client.receive(login.exchange, Ok(Some(response.encode_to_vec().into())));
        let [connect] = &started(&mut calls, &mut client)[..] else { panic!() };
        assert_eq!(connect.method, v1::ConnectRequest::METHOD);
        assert_eq!(connect.token.as_deref(), Some("ann's"));
        assert_eq!(calls.take_answer(None).map(|answer| answer.call), Some(1));
        assert_eq!(calls.take_answer(None), None);
    }
}
