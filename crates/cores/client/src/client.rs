//! One player's client, and the contract with its driver.

use bytes::Bytes;
use muster_messages::{Error, v1};
use muster_types::Time;
use prost::Message;

use crate::account::{Account, AccountRequest};
use crate::call::{Call, decode};
use crate::clock::ClockOffset;
use crate::credentials::Credentials;
use crate::distance::Measurement;
use crate::io::{Effect, Id, Io};
use crate::play::{Datagrams, Play};
use crate::session::Session;

/// After any method that takes `&mut self`, and at [`next_deadline`](Self::next_deadline), the driver
/// calls [`advance`](Self::advance) and carries out the effects. The time never goes back.
///
/// A request gives an [`Id`], by which its [answer](Self::take_answer) is taken. Whoever has no more
/// use for a request, a session or a play [releases](Self::release) it.
pub struct Client {
    io: Io,
    account: Account,
    requests: Vec<(Id, Request)>,
    sessions: Vec<(Id, Session)>,
}

enum Request {
    Account(Box<AccountRequest>),
    /// The regions are measured first. That begins with the next poll, which knows the time.
    FindRegion(Option<Box<Measurement>>, v1::ConnectRequest),
    Connect(Call, v1::ConnectRequest),
    Measure(Measurement),
}

impl Client {
    /// Takes the number of gateways in the driver's list, at least one. The seed spreads out retries.
    pub fn new(gateways: usize, info: v1::ClientInfo, seed: u64) -> Self {
        let io = Io::new(gateways, seed);
        Self { io, account: Account::new(info), requests: Vec::new(), sessions: Vec::new() }
    }

    /// Gives the player's id, and the servers' clock as it was measured at login.
    pub fn player(&self) -> Option<(&str, ClockOffset)> {
        self.account.player.as_ref().map(|(id, clock)| (id.as_str(), *clock))
    }

    pub fn token(&self) -> Option<&str> {
        self.io.token.as_deref()
    }

    fn add(&mut self, request: Request) -> Id {
        let id = self.io.next_id();
        self.requests.push((id, request));
        id
    }

    /// Logs in, or logs the same player in again. The credentials are kept for the calls that need
    /// a recent login.
    pub fn log_in(&mut self, credentials: Credentials) -> Id {
        self.add(Request::Account(self.account.log_in(credentials).into()))
    }

    /// Goes on with a token from an earlier run of the game.
    pub fn resume(&mut self, token: String) -> Id {
        self.add(Request::Account(self.account.resume(token).into()))
    }

    /// Asks each gateway once for its servers, until one answers.
    pub fn probe(&mut self) -> Id {
        let call = Call::of(&v1::ListServersRequest {}).once();
        self.add(Request::Account(AccountRequest::plain(call).into()))
    }

    /// Makes any unary call of a gateway.
    pub fn call(&mut self, method: &'static str, request: Bytes) -> Id {
        self.add(Request::Account(self.account.request(Call::new(method, request)).into()))
    }

    /// Measures the round trips to the game servers. The answer is a `ConnectRequest` that has them.
    pub fn measure(&mut self) -> Id {
        self.add(Request::Measure(Measurement::of_all()))
    }

    /// Asks for a seat or a place in a queue, in the nearest region. Once it is answered, the id names the session.
    pub fn connect(&mut self, request: v1::ConnectRequest) -> Id {
        if request.round_trips_ms.is_empty() && self.io.regions.all().len() > 1 {
            return self.add(Request::FindRegion(None, request));
        }
        self.add(Request::Connect(Call::of(&request), request))
    }

    /// Makes any unary call of a session's game server.
    pub fn call_in(&mut self, session: Id, method: &'static str, request: Bytes) -> Id {
        let id = self.io.next_id();
        match self.session(session) {
            Some(session) => session.call(id, Call::new(method, request)),
            None => self.io.answers.push((id, Err(Error::session_over()))),
        }
        id
    }

    /// Joins a match that a session has found. The play's first update is a reset.
    pub fn join(&mut self, session: Id, found: &v1::Match, datagrams: Datagrams) -> Option<Id> {
        self.add_play(session, Play::new(found, datagrams))
    }

    /// Follows the match that a session watches. The play's first update is a reset.
    pub fn watch(&mut self, session: Id, watched: &v1::Match) -> Option<Id> {
        self.add_play(session, Play::watching(watched))
    }

    fn add_play(&mut self, session: Id, play: Play) -> Option<Id> {
        let id = self.io.next_id();
        self.session(session)?.plays.push((id, play));
        Some(id)
    }

    pub fn take_answer(&mut self, request: Id) -> Option<Result<Bytes, Error>> {
        let place = self.io.answers.iter().position(|&(id, _)| id == request)?;
        Some(self.io.answers.swap_remove(place).1)
    }

    pub fn session(&mut self, id: Id) -> Option<&mut Session> {
        self.sessions.iter_mut().find(|(own, _)| *own == id).map(|(_, session)| session)
    }

    pub fn play(&mut self, id: Id) -> Option<&mut Play> {
        let mut plays = self.sessions.iter_mut().flat_map(|(_, session)| &mut session.plays);
        plays.find(|(own, _)| *own == id).map(|(_, play)| play)
    }

    /// Says whether a request, a session or a play has something to be taken.
    pub fn has_news(&self, id: Id) -> bool {
        let has_update = |(own, play): &(Id, Play)| *own == id && play.has_news();
        self.io.answers.iter().any(|&(own, _)| own == id)
            || self.sessions.iter().any(|(own, session)| {
                *own == id && session.has_news() || session.plays.iter().any(has_update)
            })
    }

    /// Says whether the game is so far behind a stream that the driver must read no more of it yet.
    pub fn is_backlogged(&self, exchange: Id) -> bool {
        self.sessions.iter().any(|(_, session)| session.is_backlogged(exchange))
    }

    /// Gives up a request, a session or a play. A session's plays go on while their streams last.
    pub fn release(&mut self, id: Id) {
        self.requests.retain(|&(own, _)| own != id);
        self.io.answers.retain(|&(own, _)| own != id);
        self.sessions.retain_mut(|(own, session)| session.release(id, *own == id));
    }

    /// Takes an exchange's next response, its failure, or `None` at its clean end.
    pub fn receive(&mut self, exchange: Id, received: Result<Option<Bytes>, Error>) {
        self.io.deliver(exchange, received);
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.io.deadline()
    }

    /// Does all that can be done now.
    pub fn advance(&mut self, now: Time) -> impl Iterator<Item = Effect> {
        self.io.begin_poll(now);
        let mut requests = std::mem::take(&mut self.requests);
        requests.retain_mut(|(id, request)| {
            let answer = self.poll_request(*id, request);
            let is_pending = answer.is_none();
            self.io.answers.extend(answer.map(|answer| (*id, answer)));
            is_pending
        });
        // An idle client keeps no room for requests.
        self.requests = if requests.is_empty() { Vec::new() } else { requests };
        self.account.keep_token_fresh(&mut self.io);
        self.sessions.iter_mut().for_each(|(_, session)| session.poll(&mut self.io));
        self.io.end_poll()
    }

    fn poll_request(&mut self, id: Id, request: &mut Request) -> Option<Result<Bytes, Error>> {
        Some(match request {
            Request::Account(request) => self.account.poll_request(&mut self.io, request)?,
            Request::FindRegion(measurement, asked) => {
                let measurement =
                    measurement.get_or_insert_with(|| Measurement::of_regions(&mut self.io).into());
                // Without round trips, the gateway seats the player in its own region.
                let round_trips_ms = measurement.poll(&mut self.io)?.unwrap_or_default();
                let asked = v1::ConnectRequest { round_trips_ms, ..std::mem::take(asked) };
                *request = Request::Connect(Call::of(&asked), asked);
                return self.poll_request(id, request);
            }
            Request::Connect(call, request) => {
                call.poll(&mut self.io, None)?.and_then(|response| {
                    let pass = decode::<v1::ConnectResponse>(response.clone())?.session_pass;
                    let (_, clock) = self.player().ok_or_else(|| Error::malformed("login"))?;
                    let session = Session::new(
                        &mut self.io,
                        request.clone(),
                        pass.unwrap_or_default(),
                        clock,
                    )?;
                    self.sessions.reserve_exact(1);
                    self.sessions.push((id, session));
                    Ok(response)
                })
            }
            Request::Measure(measurement) => {
                measurement.poll(&mut self.io)?.map(|round_trips_ms| {
                    v1::ConnectRequest { round_trips_ms, ..Default::default() }
                        .encode_to_vec()
                        .into()
                })
            }
        })
    }
}
