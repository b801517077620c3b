//! The game's calls to its server, and the options that must reach the matchmaker before some.
//!
//! One call sets the game's own options and the measured round trips together. A ticket takes each
//! member's options as they are when it opens, so they go before a search, and before following a
//! leader or a host who may start one.

use std::time::Duration;

use bytes::Bytes;
use muster_messages::{Error, v1};
use muster_types::Time;

use super::connection::Connection;
use crate::call::Call;
use crate::distance::{Measurement, RoundTrips};
use crate::io::{Id, Io};

/// Servers come and go, and phones change networks.
const MEASUREMENT_LIFETIME: Duration = Duration::from_mins(10);

pub(super) struct Lobby {
    requests: Vec<Request>,
    options: Options,
}

struct Request {
    id: Id,
    call: Call,
    needs: Option<Need>,
    /// This call sends the options to the session of this generation.
    sending: Option<(Call, u64)>,
}

/// The way in which a call depends on the options.
enum Need {
    /// The call itself sets these.
    Sets(v1::SetPlayerOptionsRequest),
    /// The matchmaker must have the options first.
    OptionsSent,
    /// A search is likely to follow, so a measurement may as well begin.
    Measuring,
}

#[derive(Default)]
struct Options {
    /// The game set these last.
    own: v1::SetPlayerOptionsRequest,
    round_trips: RoundTrips,
    measured_at: Option<Time>,
    measuring: Option<Box<Measurement>>,
    /// The session of this generation has these options. The matchmaker forgets a session that is lost.
    sent_in: Option<u64>,
}

impl Lobby {
    /// Round trips that the game connected with count as the first measurement.
    pub(super) fn new(now: Time, round_trips: RoundTrips) -> Self {
        let measured_at = (!round_trips.is_empty()).then_some(now);
        let options = Options { round_trips, measured_at, ..Options::default() };
        Self { requests: Vec::new(), options }
    }

    pub(super) fn add(&mut self, id: Id, call: Call) {
        let may_open_ticket = call.request::<v1::FindMatchRequest>().is_some()
            || call.request::<v1::JoinPartyRequest>().is_some()
            || call.request::<v1::OpenRoomRequest>().is_some()
            || call.request::<v1::JoinRoomRequest>().is_some()
            || call.request::<v1::JoinMatchRequest>().is_some()
            || call.request::<v1::AnswerInvitationRequest>().is_some_and(|answer| answer.accept);
        let needs = (call.request().map(Need::Sets))
            .or(may_open_ticket.then_some(Need::OptionsSent))
            .or(call.request().map(|v1::CreatePartyRequest {}| Need::Measuring));
        self.requests.push(Request { id, call, needs, sending: None });
    }

    pub(super) fn remove(&mut self, id: Id) {
        self.requests.retain(|request| request.id != id);
    }

    pub(super) fn poll(&mut self, io: &mut Io, connection: &Connection) {
        self.options.poll_measurement(io);
        // Calls take the options in turn, so that an older version never follows a newer one.
        let mut is_turn_taken = false;
        self.requests.retain_mut(|request| {
            if is_turn_taken && request.needs.is_some() {
                return true;
            }
            let answer = request.poll(io, connection, &mut self.options);
            let is_pending = answer.is_none();
            is_turn_taken |= is_pending && request.needs.is_some();
            io.answers.extend(answer.map(|answer| (request.id, answer)));
            is_pending
        });
        if self.requests.is_empty() {
            self.requests.shrink_to_fit();
        }
    }
}

impl Request {
    fn poll(
        &mut self,
        io: &mut Io,
        connection: &Connection,
        options: &mut Options,
    ) -> Option<Result<Bytes, Error>> {
        match &self.needs {
            Some(Need::Sets(own)) => {
                let answer = options.send(io, connection, own, &mut self.sending)?;
                options.start_measuring(io, connection);
                return Some(answer);
            }
            // With other options, a search that is repeated would get a new ticket and lose its wait.
            Some(Need::OptionsSent) if connection.is_searching() && self.sending.is_none() => {}
            Some(Need::OptionsSent) => {
                options.start_measuring(io, connection);
                if options.measuring.is_some() {
                    return None;
                }
                if options.are_unsent(connection) {
                    let own = options.own.clone();
                    if let Err(error) = options.send(io, connection, &own, &mut self.sending)? {
                        return Some(Err(error));
                    }
                }
            }
            Some(Need::Measuring) => options.start_measuring(io, connection),
            None => {}
        }
        self.needs = None;
        self.call.poll(io, Some(connection.link()))
    }
}

impl Options {
    fn are_unsent(&self, connection: &Connection) -> bool {
        let is_blank = self.round_trips.is_empty() && self.own == Default::default();
        !is_blank && self.sent_in != Some(connection.generation())
    }

    fn send(
        &mut self,
        io: &mut Io,
        connection: &Connection,
        own: &v1::SetPlayerOptionsRequest,
        sending: &mut Option<(Call, u64)>,
    ) -> Option<Result<Bytes, Error>> {
        let (call, generation) = sending.get_or_insert_with(|| {
            let mut request = own.clone();
            if request.round_trips_ms.is_empty() {
                request.round_trips_ms.clone_from(&self.round_trips);
            }
            (Call::of(&request), connection.generation())
        });
        let answer = call.poll(io, Some(connection.link()))?;
        if answer.is_ok() {
            self.own = own.clone();
            // A measurement that has ended meanwhile is still to be sent.
            let sent = call.request::<v1::SetPlayerOptionsRequest>().unwrap_or_default();
            let is_whole =
                !own.round_trips_ms.is_empty() || sent.round_trips_ms == self.round_trips;
            self.sent_in = is_whole.then_some(*generation);
        }
        Some(answer)
    }

    fn start_measuring(&mut self, io: &mut Io, connection: &Connection) {
        let is_fresh = self.measured_at.is_some_and(|at| io.now.since(at) < MEASUREMENT_LIFETIME);
        if !is_fresh && self.own.round_trips_ms.is_empty() {
            self.measured_at = Some(io.now);
            self.measuring = Some(Measurement::sample(io, connection.link().clone()).into());
            self.poll_measurement(io);
        }
    }

    fn poll_measurement(&mut self, io: &mut Io) {
        let Some(outcome) = self.measuring.as_mut().and_then(|sample| sample.poll(io)) else {
            return;
        };
        self.measuring = None;
        if let Ok(round_trips) = outcome {
            self.round_trips = round_trips;
            self.sent_in = None;
        }
    }
}
