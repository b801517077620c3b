//! Follows a match from stream to stream, and from server to server.

use std::sync::Arc;
use std::time::Duration;

use muster_messages::Error;
use muster_messages::v1::{self, Reason};
use muster_types::Time;

use super::carrier::Carrier;
use super::fallback::{Datagrams, Fallback, STALL};
use super::join::{Join, Outcome, Way};
use super::outbox::Outbox;
use super::progress::{Progress, Setback};
use super::route::Route;
use super::update::{UNREAD_UPDATES, Update};
use crate::backoff::Backoff;
use crate::call::decode;
use crate::io::{Id, Io, Link};

/// Pings come each second, so a server that says nothing for this long is out of reach.
const SILENCE_LIMIT: Duration = Duration::from_secs(3);
/// This outlasts a session's resume window, so that the game gets the session's own error.
const PATIENCE: Duration = Duration::from_secs(90);
/// QUIC's handshake and the join take three round trips, which on 2G is over two seconds.
const UPGRADE_PATIENCE: Duration = Duration::from_secs(5);
/// A join that was given up may still reach the server for this long.
const STRAY_LIFE: Duration = Duration::from_secs(10);

pub(super) struct Streams {
    pub(super) match_id: String,
    pub(super) outbox: Outbox,
    pub(super) progress: Progress,
    pub(super) silent_link: Option<Id>,
    pub(super) uses_datagrams: bool,
    datagrams: Datagrams,
    fallback: Fallback,
    stream: Option<Stream>,
    /// This is an attempt at a newer stream. Until that is welcomed, the older one plays on.
    joining: Option<Join>,
    /// This is set from the first attempt at a newer stream until one is welcomed. An upgrade to
    /// datagrams does not count.
    outage: Option<Backoff>,
    attempts: u32,
    /// Until this time, an attempt that was given up may still replace the stream.
    strays_until: Time,
    is_paused: bool,
}

struct Stream {
    link: Id,
    /// The stream is of the session with this generation.
    generation: Option<u64>,
    carrier: Carrier,
    heard: Time,
}

/// The reason to stop following the match: `None` if it is over, and otherwise the failure.
type Stop = Option<Error>;

impl Streams {
    pub(super) fn new(match_id: String, datagrams: Datagrams) -> Self {
        Self {
            match_id,
            outbox: Outbox::default(),
            progress: Progress::default(),
            silent_link: None,
            uses_datagrams: false,
            datagrams,
            fallback: Fallback::new(),
            stream: None,
            joining: None,
            outage: None,
            attempts: 0,
            strays_until: Time::ZERO,
            is_paused: false,
        }
    }

    pub(super) fn is_backlogged(&self, exchange: Id) -> bool {
        let is_own = |stream: &Stream| stream.carrier.id() == exchange;
        self.progress.unread() >= UNREAD_UPDATES && self.stream.as_ref().is_some_and(is_own)
    }

    /// Gives how the match has ended for the player, if it has.
    pub(super) fn poll(&mut self, io: &mut Io, route: &Route<'_>) -> Option<Result<(), Error>> {
        let stop = self.run(io, route).err()?;
        self.stream = None;
        self.joining = None;
        self.fallback.stop_probing();
        Some(stop.map_or(Ok(()), Err))
    }

    fn run(&mut self, io: &mut Io, route: &Route<'_>) -> Result<(), Stop> {
        loop {
            self.follow_stream(io, route)?;
            self.plan(io, route)?;
            self.choose_way(io, route);
            let outcome = self.joining.as_mut().and_then(|join| join.poll(io));
            let Some((outcome, join)) = outcome.and_then(|own| Some((own, self.joining.take()?)))
            else {
                break;
            };
            self.conclude_join(io, route, &join, outcome)?;
        }
        if self.is_paused || self.stream.is_none() {
            self.outbox.messages.drop_unreliable();
        }
        let Some(Stream { carrier, .. }) = &mut self.stream else { return Ok(()) };
        while carrier.has_room()
            && let Some(request) = self.outbox.next_request(io)
        {
            carrier.send(io, request);
        }
        self.outbox
            .take_unreliable(io.now)
            .for_each(|request| carrier.send_unreliable(io, request));
        carrier.flush(io);
        Ok(())
    }

    fn follow_stream(&mut self, io: &mut Io, route: &Route<'_>) -> Result<(), Stop> {
        while let Some(stream) = &mut self.stream {
            let Some(received) = stream.carrier.receive(io) else {
                self.check_silence(io);
                break;
            };
            stream.heard = io.now;
            let lost = match received.and_then(|response| response.map(decode).transpose()) {
                Ok(Some(response)) => self.take(io.now, response)?,
                Ok(None) => return Err(None),
                Err(error) => Some(error),
            };
            lost.map_or(Ok(()), |cause| self.lose_stream(io, route, cause))?;
        }
        Ok(())
    }

    /// Returns the cause if the response means that the stream is lost.
    fn take(&mut self, now: Time, response: v1::PlayResponse) -> Result<Option<Error>, Error> {
        self.set_paused(None);
        let taken = response.kind.map(|kind| self.progress.take(now, kind, &mut self.outbox));
        match taken {
            None | Some(Ok(())) => Ok(None),
            Some(Err(Setback::Contradicted)) => {
                Ok(Some(Error::unavailable("the last server's slots were taken back")))
            }
            Some(Err(Setback::Fatal(error))) => Err(error),
        }
    }

    /// A connection can die without a word. The stream is kept, in case it is only slow.
    fn check_silence(&mut self, io: &mut Io) {
        while let Some(stream) = &mut self.stream
            && io.is_due(stream.heard + SILENCE_LIMIT)
        {
            stream.heard = io.now;
            // A stream that the game does not read is not the server's fault.
            if self.progress.unread() < UNREAD_UPDATES {
                self.silent_link = Some(stream.link);
                self.set_paused(Some(silence()));
            }
        }
    }

    fn lose_stream(&mut self, io: &mut Io, route: &Route<'_>, error: Error) -> Result<(), Error> {
        if self.stream.take().is_some_and(|stream| stream.carrier.is_quic())
            && self.joining.is_none()
        {
            self.fallback.note_failure(io.now);
        }
        let patience = STALL + self.round_trip();
        if let Some(upgrade) = self.joining.as_mut().filter(|join| join.way == Way::Upgrade) {
            if error.reason() == Reason::Superseded {
                upgrade.hurry(io.now, patience);
                return Ok(());
            }
            self.give_up_join(io.now);
        }
        match error.reason() {
            // An attempt of our own has replaced it.
            Reason::Superseded if self.outage.is_some() => Ok(()),
            Reason::Superseded if io.now < self.strays_until => {
                self.strays_until = io.now;
                self.retry(io, route, Error::unavailable(error))
            }
            Reason::NotFound => Err(error),
            _ => {
                self.set_paused(Some(error.clone()));
                if self.joining.is_some() { Ok(()) } else { self.retry(io, route, error) }
            }
        }
    }

    /// Starts a join if the session has a newer link than the stream.
    fn plan(&mut self, io: &mut Io, route: &Route<'_>) -> Result<(), Stop> {
        self.keep_quic_across_links(route);
        let newest = self.joining.as_ref().map(|join| join.link.id);
        let newest = newest.or(self.stream.as_ref().map(|stream| stream.link));
        match *route {
            Route::Open(link) if Some(link.id) != newest => self.attempt(io.now, link, io.now),
            // The last frames may come after the result.
            _ if self.stream.is_some() && !self.is_paused => {}
            Route::Open(_) => {}
            Route::Awaited => {
                if self.stream.is_none() && io.is_due(self.outage(io.now).give_up_at) {
                    return Err(Some(Error::unavailable("no server has the match")));
                }
            }
            Route::Ending(_) | Route::MatchOver => return Err(None),
            Route::SessionOver(cause) => return Err(Some(cause.clone())),
        }
        Ok(())
    }

    /// QUIC survives a change of address, so a new connection for the same session is no reason to
    /// leave it. Without TCP to fall back on, only a new handshake can end a pause.
    fn keep_quic_across_links(&mut self, route: &Route<'_>) {
        if let (Route::Open(link), Some(stream)) = (route, &mut self.stream)
            && stream.carrier.is_quic()
            && stream.generation == generation_of(link)
            && (self.datagrams == Datagrams::Preferred || !self.is_paused)
        {
            stream.link = link.id;
        }
    }

    /// Moves from TCP to datagrams when they are due a try, and back when they are blocked.
    fn choose_way(&mut self, io: &mut Io, route: &Route<'_>) {
        let Some(stream) = self.stream.as_ref().filter(|_| self.joining.is_none()) else {
            return self.fallback.stop_probing();
        };
        let is_read = self.progress.unread() < UNREAD_UPDATES;
        let quiet_since = stream.carrier.quiet_since(self.round_trip());
        let is_stalled = is_read && quiet_since.is_some_and(|since| io.is_due(since + STALL));
        if !is_stalled {
            self.fallback.stop_probing();
        }
        match *route {
            Route::Awaited if is_stalled => self.set_paused(Some(silence())),
            _ if self.datagrams != Datagrams::Preferred => {}
            Route::Open(link) if is_stalled && self.fallback.finds_udp_blocked(io, link) => {
                self.fallback.note_failure(io.now);
                self.attempt(io.now, link, io.now);
            }
            Route::Open(link)
                if quiet_since.is_none()
                    && is_read
                    && !self.is_paused
                    && !self.outbox.is_leaving()
                    && link.pass.as_ref().is_some_and(|pass| pass.quic.is_some())
                    && self.fallback.may_upgrade(io) =>
            {
                let request = self.join_request();
                self.joining =
                    Some(Join::new(link, Way::Upgrade, request, io.now, UPGRADE_PATIENCE));
            }
            _ => {}
        }
    }

    fn round_trip(&self) -> Duration {
        self.outbox.clock.round_trip.unwrap_or_default()
    }

    fn outage(&mut self, now: Time) -> &mut Backoff {
        self.outage.get_or_insert_with(|| Backoff::urgent_until(now + PATIENCE))
    }

    fn attempt(&mut self, now: Time, link: &Arc<Link>, due: Time) {
        self.give_up_join(now);
        self.outage(now);
        self.attempts += 1;
        let (way, patience) = match self.datagrams {
            Datagrams::Only => (Way::Quic, UPGRADE_PATIENCE),
            Datagrams::Never | Datagrams::Preferred => (Way::Tcp, SILENCE_LIMIT),
        };
        let request = self.join_request();
        // A large welcome takes long on a slow network, so each attempt waits longer.
        self.joining = Some(Join::new(link, way, request, due, patience * self.attempts));
    }

    fn join_request(&mut self) -> v1::Join {
        let last_messages = self.progress.last_messages().collect();
        v1::Join { match_id: self.match_id.clone(), resume: self.progress.ask(), last_messages }
    }

    fn give_up_join(&mut self, now: Time) {
        if self.joining.take().is_some() {
            self.strays_until = now + STRAY_LIFE;
        }
    }

    fn retry(&mut self, io: &mut Io, route: &Route<'_>, error: Error) -> Result<(), Error> {
        // Only the end of the match or of the session shows whether these errors are permanent.
        let may_pass = matches!(
            error.reason(),
            Reason::Unavailable
                | Reason::LimitExceeded
                | Reason::NotFound
                | Reason::SessionUnknown
                | Reason::InvalidToken
        );
        let has_left = !self.progress.has_begun() && error.reason() == Reason::NotFound;
        if !may_pass || has_left {
            return Err(error);
        }
        let due = self.outage(io.now).after(io, error)?;
        if let Route::Open(link) = route {
            self.attempt(io.now, link, due);
        }
        Ok(())
    }

    fn conclude_join(
        &mut self,
        io: &mut Io,
        route: &Route<'_>,
        join: &Join,
        outcome: Outcome,
    ) -> Result<(), Stop> {
        let error = match outcome {
            Outcome::Welcomed(carrier, welcome) => {
                let generation = generation_of(&join.link);
                let stream = Stream { link: join.link.id, generation, carrier, heard: io.now };
                return Ok(self.welcome(io.now, stream, *welcome)?);
            }
            Outcome::Failed(error) => error,
            Outcome::Unanswered => {
                self.silent_link = (join.way != Way::Upgrade).then_some(join.link.id);
                silence()
            }
        };
        if error.reason() == Reason::Unavailable {
            self.strays_until = io.now + STRAY_LIFE;
        }
        if join.way == Way::Upgrade {
            // If the older stream is gone by now, the next plan joins over TCP.
            self.fallback.note_failure(io.now);
            self.progress.stop_asking();
            return Ok(());
        }
        if self.outbox.is_leaving() && error.reason() == Reason::NotFound {
            return Err(None);
        }
        Ok(self.retry(io, route, error)?)
    }

    fn welcome(&mut self, now: Time, stream: Stream, welcome: v1::Welcome) -> Result<(), Error> {
        self.progress.welcome(welcome.mirror);
        self.outbox.open(&welcome);
        self.uses_datagrams = stream.carrier.is_quic();
        self.stream = Some(stream);
        self.outage = None;
        self.attempts = 0;
        self.set_paused(None);
        if let Some(state) = welcome.snapshot {
            self.progress.reset(now, state, &mut self.outbox)?;
        }
        if welcome.messages_missed {
            self.progress.tell(Update::MessagesMissed);
        }
        Ok(())
    }

    fn set_paused(&mut self, cause: Option<Error>) {
        if std::mem::replace(&mut self.is_paused, cause.is_some()) != self.is_paused {
            self.progress.tell(cause.map_or(Update::Resumed, Update::Paused));
        }
    }
}

fn silence() -> Error {
    Error::unavailable("the server is silent")
}

fn generation_of(link: &Link) -> Option<u64> {
    link.pass.as_ref().map(|pass| pass.generation)
}
