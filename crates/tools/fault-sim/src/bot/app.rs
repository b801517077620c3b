//! One run of a bot's game, from its login until it is closed.

use std::collections::BTreeSet;

use muster_client_core::{Client, Credentials, Event, Id};
use muster_messages::v1::{self, Outcome};
use muster_messages::{Error, Rpc};
use muster_types::Time;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::lobby::Lobby;
use super::person::{Mood, Person, Told};
use super::play::Playing;
use super::request::request;

pub(super) struct App {
    pub(super) client: Client,
    stage: Stage,
    /// This login renews a token that may have expired during an outage.
    renewal: Option<Id>,
    is_admitted: bool,
    lobby: Lobby,
    playing: Option<Playing>,
    watching: Option<Playing>,
    /// It holds the ids of the matches that have been found, and of those that have ended.
    found: BTreeSet<String>,
    ended: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy)]
enum Stage {
    LoggingIn(Id),
    Connecting(Id),
    InSession(Id),
    Leaving(Id),
}

fn device(person: &Person) -> Credentials {
    Credentials::guest(format!("a simulated device, number {}", person.number))
}

impl App {
    pub(super) fn start(person: &mut Person) -> Self {
        let info = v1::ClientInfo { protocol_version: 1, ..Default::default() };
        let mut client = Client::new(person.gateways, info, person.rng.random());
        let stage = Stage::LoggingIn(client.log_in(device(person)));
        let (lobby, found, ended) = Default::default();
        Self {
            client,
            stage,
            renewal: None,
            is_admitted: false,
            lobby,
            playing: None,
            watching: None,
            found,
            ended,
        }
    }

    pub(super) fn describe(&self) -> String {
        let Self { stage, is_admitted, lobby, playing, .. } = self;
        format!("{stage:?}, admitted: {is_admitted}, {lobby:?}, {playing:?}")
    }

    pub(super) fn act(&mut self, now: Time, person: &mut Person) {
        let Stage::InSession(session) = self.stage else { return };
        self.watching.take_if(|watching| watching.has_ended());
        let is_busy =
            self.playing.is_some() || self.watching.is_some() || self.lobby.friends.has_plans();
        let has_had_enough = self.ended.len() > person.number % 2 && !is_busy;
        if person.mood == Mood::Finished || has_had_enough || person.has_whim(0.004) {
            let leave = self.client.call_in(session, v1::LeaveRequest::METHOD, Default::default());
            self.stage = Stage::Leaving(leave);
        } else if person.has_whim(0.005) {
            self.client.session(session).expect("the session is held").reconnect();
        } else if let Some(playing) = &mut self.playing {
            playing.act(now, &mut self.client, person);
            // A session outlives its token, but only a valid one finds a missed result in the history.
            if playing.has_failed && self.renewal.is_none() {
                self.renewal = Some(self.client.log_in(device(person)));
            }
            if person.has_whim(0.1) {
                let share =
                    v1::ShareMatchRequest { spectate: playing.found.rated || person.has_whim(0.3) };
                self.lobby.call(&mut self.client, session, request(&share));
            }
        } else if self.watching.is_some() {
            if person.mood == Mood::Steady || person.has_whim(0.03) {
                self.lobby.call(&mut self.client, session, request(&v1::StopWatchingRequest {}));
            }
        } else if self.is_admitted {
            self.lobby.act(&mut self.client, session, person);
        }
    }

    /// Takes one piece of news, and says whether there was any. An error ends the game.
    pub(super) fn take_news(&mut self, person: &mut Person) -> Result<bool, Error> {
        let request = match self.stage {
            Stage::InSession(session) => return self.follow(session, person),
            Stage::LoggingIn(request) | Stage::Connecting(request) | Stage::Leaving(request) => {
                request
            }
        };
        if self.client.take_answer(request).transpose()?.is_none() {
            return Ok(false);
        }
        self.stage = match self.stage {
            Stage::LoggingIn(_) => Stage::Connecting(self.connect(person)),
            Stage::Connecting(session) => Stage::InSession(session),
            _ => return Err(Error::session_over()),
        };
        Ok(true)
    }

    fn connect(&mut self, person: &mut Person) -> Id {
        let (player, _) = self.client.player().expect("the login has succeeded");
        let given = player.parse().expect("a player's id");
        person.told.push(Told::Account { first: *person.account.get_or_insert(given), given });
        let preferred = person.servers.choose(&mut person.rng).map(ToString::to_string);
        self.client.connect(v1::ConnectRequest {
            demand_thousandths: if person.number.is_multiple_of(4) { 500 } else { 0 },
            preferred_servers: preferred.into_iter().collect(),
            ..Default::default()
        })
    }

    fn follow(&mut self, session: Id, person: &mut Person) -> Result<bool, Error> {
        let Self { client, lobby, playing, watching, .. } = self;
        if playing.iter_mut().chain(watching).any(|playing| playing.take_update(client, person))
            || lobby.take_answer(client, person)
        {
            return Ok(true);
        }
        if let Some(answer) = self.renewal.and_then(|login| client.take_answer(login)) {
            self.renewal = None;
            playing.iter_mut().for_each(|playing| playing.has_failed &= answer.is_err());
            return Ok(true);
        }
        let event = client.session(session).expect("the session is held").next_event();
        let Some(event) = event.transpose()? else { return Ok(false) };
        tracing::debug!(?event);
        match event {
            Event::Connected(state) => lobby.start_over(*state, person),
            Event::Queue(_) => self.is_admitted = false,
            Event::Admitted => self.is_admitted = true,
            Event::Party(party) => lobby.party = party,
            Event::Search(search) => lobby.hear(search, person),
            Event::Room(room) => lobby.friends.room = room,
            Event::Rematch(rematch) => lobby.friends.rematch = rematch,
            Event::Watching(watching) => self.watch(session, watching, person),
            Event::MatchFound(found) => self.enter(session, found, person),
            Event::MatchEnded(result) => self.take_result(result, person),
            _ => {}
        }
        Ok(true)
    }

    fn enter(&mut self, session: Id, found: v1::Match, person: &mut Person) {
        let is_new = self.found.insert(found.id.clone());
        assert!(is_new, "seed {}: match {} is found twice", person.seed, found.id);
        person.told.push(Told::Match(found.id.parse().expect("a match's id")));
        self.lobby.note_match(&found, person);
        self.lobby.friends.note_match(&found, person);
        if let Some(earlier) = self.playing.take() {
            earlier.release(&mut self.client);
        }
        let play =
            self.client.join(session, &found, person.datagrams).expect("the session is held");
        self.playing = Some(Playing::new(play, found, person));
    }

    fn watch(&mut self, session: Id, watching: v1::Watching, person: &mut Person) {
        self.watching.take().into_iter().for_each(|earlier| earlier.release(&mut self.client));
        let Some(found) = watching.r#match.filter(|_| watching.token.is_empty()) else { return };
        let play = self.client.watch(session, &found).expect("the session is held");
        self.watching = Some(Playing::new(play, found, person));
    }

    fn take_result(&mut self, result: v1::MatchResult, person: &mut Person) {
        let is_new = self.ended.insert(result.match_id.clone());
        assert!(is_new, "seed {}: match {} ends twice", person.seed, result.match_id);
        if let Some(playing) = self.playing.take_if(|playing| playing.found.id == result.match_id) {
            let me = person.account.map(|account| account.to_string());
            let own = result.players.iter().find(|player| Some(&player.player_id) == me.as_ref());
            let has_played = own.is_some_and(|own| {
                matches!(own.outcome(), Outcome::Win | Outcome::Loss | Outcome::Draw)
            });
            person.has_got_through |= playing.counts && has_played;
            playing.release(&mut self.client);
            self.lobby.friends.last_match = Some(result.match_id.clone());
        } else if result
            .players
            .iter()
            .any(|own| person.account.is_some_and(|me| own.player_id == me.to_string()))
        {
            // A match can end before the player has heard of it.
            self.lobby.close_search();
        }
        person.told.push(Told::Result(result));
    }
}
