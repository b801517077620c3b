//! Keeps a session alive: follows its stream, sends heartbeats, and reconnects.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use muster_messages::v1::open_session_response::Item;
use muster_messages::v1::session_event::Kind;
use muster_messages::v1::{self, Reason};
use muster_messages::{Error, Rpc};
use muster_types::Time;
use prost::Message;
use rand::RngExt;

use super::events::{Event, EventTracker};
use super::missed_result::ResultSearch;
use crate::backoff::Backoff;
use crate::call::{Call, TIMEOUT, decode};
use crate::clock::ClockOffset;
use crate::io::{Exchange, Id, Io, Link, Pass, Shape};
use crate::play::Route;

/// While a server does not answer, the gateway is asked about this often whether it still lives.
const SECOND_OPINION: Duration = Duration::from_secs(1);
/// Until a server names its resume window, this is as long as it holds a seat for a newcomer.
const FIRST_RESUME_WINDOW: Duration = Duration::from_secs(10);
/// With this many events unread, the stream is read no further. Heartbeats go on.
const UNREAD_EVENTS: usize = 64;

pub(super) struct Connection {
    request: v1::ConnectRequest,
    pass: v1::Pass,
    link: Arc<Link>,
    /// The game or a match has given the link up. That holds until there is another.
    is_abandoned: bool,
    stage: Stage,
    stream: Option<Exchange>,
    /// This is a heartbeat while the stream is open, and otherwise a request for a pass.
    call: Option<Call>,
    /// This is set from the loss of a stream until another has opened.
    backoff: Option<Backoff>,
    resume_window: Duration,
    /// This holds the gateways' last refusal, and the end of the delay that it asked for.
    gateway_refusal: Option<(Error, Time)>,
    clock: ClockOffset,
    tracker: EventTracker,
    result_search: Option<ResultSearch>,
    events: VecDeque<Event>,
    ended_by: Option<Error>,
}

#[derive(Clone, Copy)]
enum Stage {
    Opening { until: Time, next_opinion: Option<Time> },
    Open { interval: Duration, next_heartbeat: Time },
    Pausing { until: Time, is_gone: bool, asks_gateway: bool },
    AskingGateway { is_gone: bool },
    Over { is_told: bool },
}

impl Connection {
    pub(super) fn new(
        io: &mut Io,
        request: v1::ConnectRequest,
        pass: v1::Pass,
        clock: ClockOffset,
    ) -> Result<Self, Error> {
        let mut connection = Self {
            request,
            link: link_for(io, &pass)?,
            pass,
            is_abandoned: false,
            stage: Stage::Over { is_told: false },
            stream: None,
            call: None,
            backoff: None,
            resume_window: FIRST_RESUME_WINDOW,
            gateway_refusal: None,
            clock,
            tracker: EventTracker::default(),
            result_search: None,
            events: VecDeque::new(),
            ended_by: None,
        };
        connection.open(io, None);
        Ok(connection)
    }

    pub(super) fn link(&self) -> &Arc<Link> {
        &self.link
    }

    pub(super) fn generation(&self) -> u64 {
        self.pass.generation
    }

    pub(super) fn clock(&self) -> ClockOffset {
        self.clock
    }

    pub(super) fn is_searching(&self) -> bool {
        self.tracker.searching
    }

    pub(super) fn route_to(&self, id: &str) -> Route<'_> {
        match &self.ended_by {
            _ if self.tracker.playing.as_deref() != Some(id) => Route::MatchOver,
            Some(cause) => Route::SessionOver(cause),
            None if self.tracker.hosted => Route::Open(&self.link),
            None => Route::Awaited,
        }
    }

    pub(super) fn route_to_watched(&self, id: &str) -> Route<'_> {
        let [is_running, is_ending] =
            [&self.tracker.watched, &self.tracker.ending].map(|own| own.as_deref() == Some(id));
        match &self.ended_by {
            _ if !is_running && !is_ending => Route::MatchOver,
            Some(cause) => Route::SessionOver(cause),
            None if is_ending => Route::Ending(&self.link),
            None => Route::Open(&self.link),
        }
    }

    /// Stops watching a match that has its result, of which the server has nothing more to say.
    pub(super) fn skip_ending(&mut self) {
        self.tracker.ending = None;
    }

    pub(super) fn has_news(&self) -> bool {
        !self.events.is_empty() || self.ended_by.is_some()
    }

    pub(super) fn is_backlogged(&self, exchange: Id) -> bool {
        self.events.len() >= UNREAD_EVENTS
            && self.stream.as_ref().map(Exchange::id) == Some(exchange)
    }

    pub(super) fn next_event(&mut self) -> Option<Result<Event, Error>> {
        if let Some(event) = self.events.pop_front() {
            // Events are large and rare, so an idle session keeps no room for them.
            if self.events.is_empty() {
                self.events.shrink_to_fit();
            }
            return Some(Ok(event));
        }
        let Stage::Over { is_told } = &mut self.stage else { return None };
        let cause = self.ended_by.clone().filter(|_| !std::mem::replace(is_told, true));
        Some(Err(cause.unwrap_or_else(Error::session_over)))
    }

    /// Asks for a new connection, unless the session has left this link already. Says whether it asked.
    pub(super) fn abandon(&mut self, link: Id) -> bool {
        link == self.link.id && !std::mem::replace(&mut self.is_abandoned, true)
    }

    pub(super) fn end(&mut self, cause: Error) {
        if self.ended_by.is_none() {
            self.ended_by = Some(cause);
            self.enter(Stage::Over { is_told: false }, None);
        }
    }

    fn enter(&mut self, stage: Stage, stream: Option<Exchange>) {
        self.stage = stage;
        self.stream = stream;
        self.call = None;
        self.result_search = None;
    }

    pub(super) fn poll(&mut self, io: &mut Io) {
        loop {
            match self.step(io) {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => self.recover(io, error),
            }
        }
    }

    /// Says whether anything has happened. An error means that the stream is lost.
    fn step(&mut self, io: &mut Io) -> Result<bool, Error> {
        match self.stage {
            Stage::Opening { .. } | Stage::Open { .. } if self.is_abandoned => {
                Err(Error::unavailable("the connection was given up"))
            }
            Stage::Opening { until, next_opinion } => self.await_state(io, until, next_opinion),
            Stage::Open { interval, next_heartbeat } => Ok(self.follow_stream(io)?
                || self.search_for_result(io)
                || self.send_heartbeat(io, interval, next_heartbeat)?),
            Stage::Pausing { until, .. } if !io.is_due(until) => Ok(false),
            Stage::Pausing { is_gone, asks_gateway: true, .. } => {
                self.enter(Stage::AskingGateway { is_gone }, None);
                Ok(true)
            }
            Stage::AskingGateway { is_gone } if !self.is_abandoned => {
                match self.ask_for_pass(io) {
                    None => return Ok(false),
                    Some(Ok(pass)) => self.reopen(io, pass)?,
                    // A session outlives its login token, so only one that is gone needs the gateway.
                    Some(Err(error)) if is_gone && error.reason() != Reason::Unavailable => {
                        self.end(error)
                    }
                    Some(Err(_)) => self.reopen(io, self.pass.clone())?,
                }
                Ok(true)
            }
            Stage::Pausing { .. } | Stage::AskingGateway { .. } => {
                self.reopen(io, self.pass.clone()).map(|()| true)
            }
            Stage::Over { .. } => Ok(false),
        }
    }

    fn recover(&mut self, io: &mut Io, error: Error) {
        let is_gone = matches!(
            error.reason(),
            Reason::SessionUnknown | Reason::SessionExpired | Reason::InvalidToken
        );
        if !is_gone && !matches!(error.reason(), Reason::Unavailable | Reason::LimitExceeded) {
            return self.end(error);
        }
        // The server gets one more try by itself. After that the gateway knows whether it lives.
        let asks_gateway = is_gone || self.backoff.is_some();
        let backoff = self.backoff.get_or_insert_with(|| {
            self.events.push_back(Event::Reconnecting(error.clone()));
            let start =
                if self.tracker.playing.is_some() { Backoff::urgent_until } else { Backoff::until };
            start(io.now + self.resume_window)
        });
        match backoff.after(io, error) {
            Ok(until) => self.enter(Stage::Pausing { until, is_gone, asks_gateway }, None),
            Err(error) => self.end(error),
        }
    }

    /// Within a delay that the gateways have asked for, their refusal is repeated in place of a call.
    fn ask_for_pass(&mut self, io: &mut Io) -> Option<Result<v1::Pass, Error>> {
        if let Some((refusal, _)) = self.gateway_refusal.as_ref().filter(|(_, end)| io.now < *end) {
            return Some(Err(refusal.clone()));
        }
        let call = self.call.get_or_insert_with(|| {
            if !matches!(self.stage, Stage::AskingGateway { is_gone: true }) {
                io.avoid_region(&self.link.endpoint.region);
            }
            let lost_generation = self.pass.generation;
            Call::of(&v1::ConnectRequest { lost_generation, ..self.request.clone() }).once()
        });
        let answer = call.poll_for::<v1::ConnectResponse>(io, None)?;
        self.call = None;
        let delayed = |error: &Error| Some((error.clone(), io.now + error.retry_after()?));
        self.gateway_refusal = answer.as_ref().err().and_then(delayed);
        Some(answer.map(|response| response.session_pass.unwrap_or_default()))
    }

    /// Opens the session on a new connection. A player in a match cannot wait to find out whether
    /// its server has died in silence, and so asks the gateway meanwhile.
    fn reopen(&mut self, io: &mut Io, pass: v1::Pass) -> Result<(), Error> {
        self.switch_to(io, pass, false)?;
        let next_opinion = self.tracker.playing.is_some().then(|| next_opinion(io));
        self.open(io, next_opinion);
        Ok(())
    }

    fn switch_to(
        &mut self,
        io: &mut Io,
        pass: v1::Pass,
        is_handed_over: bool,
    ) -> Result<(), Error> {
        self.link = link_for(io, &pass)?;
        if pass.generation != self.pass.generation {
            self.tracker.change_session(is_handed_over);
        }
        self.pass = pass;
        self.is_abandoned = false;
        self.tracker.hosted = false;
        Ok(())
    }

    fn open(&mut self, io: &mut Io, next_opinion: Option<Time>) {
        let request = v1::OpenSessionRequest { after: self.tracker.seen }.encode_to_vec().into();
        let stream =
            io.start(&self.link, Shape::ServerStream, v1::OpenSessionRequest::METHOD, request);
        self.enter(Stage::Opening { until: io.now + TIMEOUT, next_opinion }, Some(stream));
    }

    fn receive(&mut self, io: &mut Io) -> Result<Option<v1::OpenSessionResponse>, Error> {
        let received = self.stream.as_ref().and_then(|stream| io.receive(stream));
        received.map(|received| decode(received?.ok_or_else(Error::closed)?)).transpose()
    }

    fn await_state(
        &mut self,
        io: &mut Io,
        until: Time,
        opinion: Option<Time>,
    ) -> Result<bool, Error> {
        if let Some(response) = self.receive(io)? {
            let Some(Item::State(state)) = response.item else {
                return Err(Error::malformed("session state"));
            };
            let interval = Duration::from_millis(state.heartbeat_interval_ms);
            self.resume_window = Duration::from_millis(state.resume_window_ms);
            self.backoff = None;
            self.events.extend(self.tracker.connected(state));
            let stream = self.stream.take();
            self.enter(Stage::Open { interval, next_heartbeat: io.now + interval }, stream);
            return Ok(true);
        }
        if io.is_due(until) {
            return Err(Error::unanswered());
        }
        if !opinion.is_some_and(|due| io.is_due(due)) {
            return Ok(false);
        }
        match self.ask_for_pass(io) {
            None => return Ok(false),
            Some(Ok(pass)) if pass.generation != self.pass.generation => self.reopen(io, pass)?,
            Some(_) => self.stage = Stage::Opening { until, next_opinion: Some(next_opinion(io)) },
        }
        Ok(true)
    }

    fn follow_stream(&mut self, io: &mut Io) -> Result<bool, Error> {
        let Some(response) = self.receive(io)? else { return Ok(false) };
        // An item of a kind that this version does not know is skipped.
        let Some(Item::Event(event)) = response.item else { return Ok(true) };
        if let Some(Kind::Move(v1::Move { session_pass: Some(pass) })) = event.kind {
            self.switch_to(io, pass, true)?;
            self.events.push_back(Event::Moved(self.link.endpoint.server.clone()));
            self.open(io, None);
        } else {
            self.events.extend(self.tracker.event(event.number, event.kind));
        }
        Ok(true)
    }

    fn search_for_result(&mut self, io: &mut Io) -> bool {
        let missing = self.tracker.missing();
        self.result_search.take_if(|search| Some(search.missing()) != missing.as_ref());
        let Some(missing) = missing else { return false };
        let search = self.result_search.get_or_insert_with(|| ResultSearch::new(io.now, missing));
        let Some(result) = search.poll(io) else { return false };
        self.result_search = None;
        self.events.extend(self.tracker.recall(result));
        true
    }

    fn send_heartbeat(
        &mut self,
        io: &mut Io,
        interval: Duration,
        due: Time,
    ) -> Result<bool, Error> {
        if !io.is_due(due) {
            return Ok(false);
        }
        let call = self.call.get_or_insert_with(|| Call::of(&v1::HeartbeatRequest {}).once());
        let Some(answer) = call.poll_for::<v1::HeartbeatResponse>(io, Some(&self.link)) else {
            return Ok(false);
        };
        self.clock.refine(call.sent_at(), Time::from_micros(answer?.server_time_us), io.now);
        self.call = None;
        self.stage = Stage::Open { interval, next_heartbeat: io.now + interval };
        Ok(true)
    }
}

fn link_for(io: &mut Io, pass: &v1::Pass) -> Result<Arc<Link>, Error> {
    let endpoint = pass.endpoint.clone().ok_or_else(|| Error::malformed("pass"))?;
    let v1::Pass { token, generation, quic, .. } = pass.clone();
    Ok(io.link(endpoint, Some(Pass { token, generation, quic })))
}

fn next_opinion(io: &mut Io) -> Time {
    io.now + SECOND_OPINION.mul_f64(io.rng.random_range(0.5..1.0))
}
