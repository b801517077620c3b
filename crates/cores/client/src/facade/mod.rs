//! The client as the SDKs of other languages see it: encoded calls go in, and one sequence of events
//! comes out. It has one session at a time, and follows each match that it finds or watches.

mod calls;
mod local;
mod playing;

use bytes::Bytes;
use muster_messages::Error;
use muster_messages::sdk::v1::client_event::Kind;
use muster_messages::sdk::v1::{self as sdk, Transport};
use muster_messages::v1::{self, Reason};
use muster_types::Time;

use self::calls::Calls;
use self::playing::Playing;
use crate::client::Client;
use crate::io::Id;
use crate::play::Datagrams;
use crate::session::Event;

/// The driver [advances](Client::advance) the client after each method that takes it.
pub struct Facade {
    datagrams: Datagrams,
    over_tcp: Transport,
    calls: Calls,
    /// The game has been told the end of this session.
    ended_session: Option<Id>,
    playing: Option<Playing>,
    /// This event of the session waits until the game has had the last slot of its match.
    held: Option<Event>,
    /// A spectator may be minutes behind, so this result waits without holding up other events.
    watched_result: Option<Event>,
}

impl Facade {
    pub fn new(datagrams: Datagrams, over_tcp: Transport) -> Self {
        let calls = Calls::default();
        Self {
            datagrams,
            over_tcp,
            calls,
            ended_session: None,
            playing: None,
            held: None,
            watched_result: None,
        }
    }

    /// Starts a call of the cluster, and gives the number that its answer will have.
    pub fn start_call(
        &mut self,
        client: &mut Client,
        method: &str,
        request: Bytes,
    ) -> Result<u64, Error> {
        let number = self.calls.add(method, request)?;
        self.calls.poll(client);
        Ok(number)
    }

    /// Answers a call of `LocalService`.
    pub fn local_call(
        &mut self,
        client: &mut Client,
        now: Time,
        method: &str,
        request: Bytes,
    ) -> Result<Bytes, Error> {
        let (session, playing) = (self.session(), self.playing.as_mut());
        local::Scope { client, now, session, playing, over_tcp: self.over_tcp }
            .call(method, request)
    }

    /// Takes one call's answer, ahead of any other events. Fails if no such call is under way.
    pub fn take_answer(&mut self, client: &mut Client, call: u64) -> Result<Option<Kind>, Error> {
        self.calls.poll(client);
        if !self.calls.has(call) {
            return Err(Error::new(Reason::InvalidRequest, "no such call is under way"));
        }
        Ok(self.calls.take_answer(Some(call)).map(Kind::Answer))
    }

    pub fn next_event(&mut self, client: &mut Client) -> Option<Kind> {
        self.calls.poll(client);
        (self.calls.take_answer(None).map(Kind::Answer))
            .or_else(|| self.next_of_play(client))
            .or_else(|| self.next_of_session(client))
    }

    /// Lists the requests of whose [news](Client::has_news) an answer may come.
    pub fn awaited_requests(&self) -> impl Iterator<Item = Id> {
        self.calls.started()
    }

    /// Lists all of whose news an event may come.
    pub fn awaited(&self) -> impl Iterator<Item = Id> {
        let session = self.session().filter(|_| self.held.is_none());
        self.awaited_requests().chain(session).chain(self.playing.as_ref().map(Playing::id))
    }

    fn session(&self) -> Option<Id> {
        self.calls.session().filter(|&id| Some(id) != self.ended_session)
    }

    fn next_of_play(&mut self, client: &mut Client) -> Option<Kind> {
        let event = self.playing.as_mut()?.next_event(client)?;
        if let Some(ended) = self.playing.take_if(|_| matches!(event, Kind::PlayEnded(_))) {
            client.release(ended.id());
        }
        Some(event)
    }

    fn next_of_session(&mut self, client: &mut Client) -> Option<Kind> {
        if let Some(result) = self.watched_result.take_if(|_| self.playing.is_none()) {
            return Some(encode(result));
        }
        loop {
            let event = match self.held.take() {
                Some(held) => held,
                None => match client.session(self.session()?)?.next_event()? {
                    Ok(event) => event,
                    Err(error) => {
                        self.ended_session = self.session();
                        let error = (!self.calls.has_left()).then(|| error.into());
                        return Some(Kind::SessionEnded(sdk::SessionEnded { error }));
                    }
                },
            };
            if self.must_wait(&event) {
                if matches!(event, Event::MatchEnded(_))
                    && self.playing.as_ref().is_some_and(Playing::is_watched)
                {
                    self.watched_result = Some(event);
                    continue;
                }
                self.held = Some(event);
                return None;
            }
            if let Some(found) = match_to_follow(&event) {
                let is_watched = matches!(event, Event::Watching(_));
                let play = self.session().and_then(|own| match is_watched {
                    true => client.watch(own, found),
                    false => client.join(own, found, self.datagrams),
                });
                // A session that a new one has replaced meanwhile has no match to play.
                let Some(play) = play else { continue };
                self.playing = Some(Playing::new(play, found, is_watched));
            }
            return Some(encode(event));
        }
    }

    fn must_wait(&self, event: &Event) -> bool {
        self.playing.as_ref().is_some_and(|playing| match event {
            Event::MatchEnded(result) => result.match_id == playing.match_id(),
            _ => match_to_follow(event).is_some(),
        })
    }
}

fn match_to_follow(event: &Event) -> Option<&v1::Match> {
    match event {
        Event::MatchFound(found) => Some(found),
        // A token is for one of the studio's own servers.
        Event::Watching(watching) => {
            watching.r#match.as_ref().filter(|_| watching.token.is_empty())
        }
        _ => None,
    }
}

fn encode(event: Event) -> Kind {
    match event {
        Event::Connected(state) => Kind::Connected(*state),
        Event::Reconnecting(cause) => {
            Kind::Reconnecting(sdk::Reconnecting { cause: Some(cause.into()) })
        }
        Event::Queue(position) => Kind::Queue(position),
        Event::Admitted => Kind::Admitted(Default::default()),
        Event::Moved(server) => Kind::Moved(sdk::Moved { server }),
        Event::Party(party) => Kind::Party(party),
        Event::Search(search) => Kind::Search(search),
        Event::MatchFound(found) => Kind::MatchFound(sdk::MatchFound { r#match: Some(found) }),
        Event::MatchChanged(new) => Kind::MatchChanged(sdk::MatchChanged { r#match: Some(new) }),
        Event::MatchEnded(result) => Kind::MatchEnded(sdk::MatchEnded { result: Some(result) }),
        Event::IdleWarning(warning) => Kind::IdleWarning(warning),
        Event::Room(room) => Kind::Room(room),
        Event::Rematch(rematch) => Kind::Rematch(rematch),
        Event::Watching(watching) => Kind::Watching(watching),
    }
}
