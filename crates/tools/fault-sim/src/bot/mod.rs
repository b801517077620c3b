//! A player in a storm: a small game on the real client core, and a person who uses it.
//!
//! It logs in, queues, forms parties and rooms, searches, plays, watches and leaves. Resuming, retrying and moving are
//! all left to the core.

mod app;
mod friends;
mod letters;
mod lobby;
mod person;
mod play;
mod request;

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use muster_client_core::Id;
use muster_messages::Error;
use muster_model::Machine;
use muster_types::Time;
use rand::RngExt;

use self::app::App;
pub(crate) use self::person::{DEDICATED_MODE, HOSTED_MODES, Mood, Person, Seen, Told};

/// A person decides something this often.
const TICK_MILLIS: std::ops::Range<u64> = 200..700;
/// A closed app stays closed for this long.
const REST_MILLIS: std::ops::Range<u64> = 0..4000;

pub(crate) enum Effect {
    Network(muster_client_core::Effect),
    /// The app is gone, and its connections with it.
    Quit,
    /// Every open stream breaks.
    LoseSignal,
    /// The cluster has told the player something, which the referee checks.
    Told(Told),
}

pub(crate) struct Bot {
    pub(crate) person: Person,
    app: Option<App>,
    next_tick: Option<Time>,
    effects: VecDeque<Effect>,
}

impl Bot {
    pub(crate) fn new(now: Time, person: Person) -> Self {
        Self { person, app: None, next_tick: Some(now), effects: VecDeque::new() }
    }

    pub(crate) fn receive(&mut self, now: Time, id: Id, received: Result<Option<Bytes>, Error>) {
        if let Some(app) = &mut self.app {
            app.client.receive(id, received);
        }
        self.settle(now);
    }

    /// Says where the player stands, unless their app is closed.
    pub(crate) fn describe(&self) -> Option<String> {
        self.app.as_ref().map(App::describe)
    }

    fn tick(&mut self, now: Time) {
        let pause = Duration::from_millis(self.person.rng.random_range(TICK_MILLIS));
        self.next_tick = Some(now + pause);
        match &mut self.app {
            None if self.person.mood == Mood::Finished => self.next_tick = None,
            None => self.app = Some(App::start(&mut self.person)),
            Some(_) if self.person.has_whim(0.004) => self.quit(now),
            Some(_) if self.person.has_whim(0.005) => self.effects.push_back(Effect::LoseSignal),
            Some(app) => app.act(now, &mut self.person),
        }
    }

    /// Runs the core and the game in turn, until neither has anything more for the other.
    fn settle(&mut self, now: Time) {
        while let Some(app) = &mut self.app {
            self.effects.extend(app.client.advance(now).map(Effect::Network));
            let had_news = app.take_news(&mut self.person);
            self.effects.extend(self.person.told.drain(..).map(Effect::Told));
            match had_news {
                Ok(true) => {}
                Ok(false) => return,
                Err(cause) => {
                    tracing::info!(%cause, "the game ends");
                    self.quit(now);
                }
            }
        }
    }

    fn quit(&mut self, now: Time) {
        tracing::info!("the app closes");
        self.app = None;
        self.effects.push_back(Effect::Quit);
        let rest = Duration::from_millis(self.person.rng.random_range(REST_MILLIS));
        self.next_tick = Some(now + rest);
    }
}

impl Machine for Bot {
    type Effect = Effect;

    fn next_deadline(&self) -> Option<Time> {
        let client = self.app.as_ref().and_then(|app| app.client.next_deadline());
        client.into_iter().chain(self.next_tick).min()
    }

    fn wake(&mut self, now: Time) {
        if self.next_tick.is_some_and(|due| due <= now) {
            self.tick(now);
        }
        self.settle(now);
    }

    fn poll_effect(&mut self, _now: Time) -> Option<Effect> {
        self.effects.pop_front()
    }
}
