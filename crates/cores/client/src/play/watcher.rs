//! Fetches a match for a spectator, and shows its slots at the pace at which they were played.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use muster_game::{JudgedSlot, Phase};
use muster_messages::Error;
use muster_messages::v1::{self, play_response};
use muster_types::{Slot, Time};

use super::route::Route;
use super::update::{Reset, UNREAD_UPDATES, Update, Updates};
use crate::call::Call;
use crate::io::{Io, Link};

const INTERVAL: Duration = Duration::from_millis(200);
/// A slot is shown this long after the soonest that it could have come, which hides the fetching.
const CUSHION: Duration = Duration::from_millis(350);
/// The spectator is told of a pause once nothing has come for this long.
const PAUSE: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(90);

pub(super) struct Watcher {
    pub(super) match_id: String,
    pub(super) updates: Updates,
    slot_length: Duration,
    call: Option<Call>,
    next_call: Time,
    stage: Stage,
    last_fetched: Option<Slot>,
    /// These wait for their time. The mode's delay bounds them.
    fetched: VecDeque<(Slot, Update)>,
    /// Slot 0 was shown at this time, or would have been.
    pub(super) origin: Option<Time>,
    /// Every call since this time has failed.
    failing_since: Option<Time>,
    is_paused: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Fetching,
    /// All that there is has been fetched.
    PlayingOut,
    Leaving,
}

impl Watcher {
    pub(super) fn new(match_id: String, slot_length: Duration) -> Self {
        Self {
            match_id,
            updates: Updates::default(),
            slot_length,
            call: None,
            next_call: Time::ZERO,
            stage: Stage::Fetching,
            last_fetched: None,
            fetched: VecDeque::new(),
            origin: None,
            failing_since: None,
            is_paused: false,
        }
    }

    pub(super) fn leave(&mut self) {
        self.stage = Stage::Leaving;
        self.call = Some(Call::of(&v1::StopWatchingRequest {}));
    }

    /// Gives how the match has ended for the spectator, if it has.
    pub(super) fn poll(&mut self, io: &mut Io, route: &Route<'_>) -> Option<Result<(), Error>> {
        let end = match *route {
            Route::MatchOver => Some(Ok(())),
            Route::SessionOver(cause) => Some(Err(cause.clone())),
            Route::Awaited => None,
            Route::Open(link) if self.stage == Stage::Leaving => {
                self.call.as_mut()?.poll(io, Some(link)).map(|answer| answer.map(drop))
            }
            Route::Ending(_) if self.stage == Stage::Leaving => Some(Ok(())),
            Route::Open(link) | Route::Ending(link) => {
                let failure = self.fetch(io, link, matches!(route, Route::Ending(_))).err();
                self.show(io);
                failure
                    .map(Err)
                    .or((self.stage == Stage::PlayingOut && self.fetched.is_empty())
                        .then_some(Ok(())))
            }
        };
        end.inspect(|_| self.call = None)
    }

    fn fetch(&mut self, io: &mut Io, link: &Arc<Link>, has_result: bool) -> Result<(), Error> {
        while self.stage == Stage::Fetching && io.is_due(self.next_call) {
            // Taking an update does not wake the client, so it looks again.
            if self.call.is_none() && self.updates.len() >= UNREAD_UPDATES {
                self.next_call = io.now + INTERVAL;
                continue;
            }
            let call = self.call.get_or_insert_with(|| {
                let after_slot = self.last_fetched.map(|slot| slot.0);
                Call::of(&v1::WatchRequest { match_id: self.match_id.clone(), after_slot }).once()
            });
            let Some(answer) = call.poll_for(io, Some(link)) else { break };
            self.next_call = call.sent_at() + INTERVAL;
            self.call = None;
            match answer {
                Ok(response) => self.take(io.now, response)?,
                Err(error) => self.note_failure(io.now, error, has_result)?,
            }
        }
        Ok(())
    }

    fn take(&mut self, now: Time, response: v1::WatchResponse) -> Result<(), Error> {
        self.failing_since = None;
        if std::mem::take(&mut self.is_paused) {
            self.updates.push(Update::Resumed);
        }
        if response.over && response.items.is_empty() {
            self.stage = Stage::PlayingOut;
        }
        for item in response.items {
            match item.kind {
                Some(play_response::Kind::Snapshot(snapshot)) => {
                    let reset = Reset::from_wire(*snapshot)?;
                    self.keep(reset.snapshot.slot, reset.phase, Update::Reset(reset.into()));
                }
                Some(play_response::Kind::Frame(frame)) => {
                    for slot in frame.confirmed.into_iter().map(JudgedSlot::from) {
                        self.keep(slot.slot, slot.phase, Update::Confirmed(slot));
                    }
                }
                _ => {}
            }
        }
        // Slot 0 is shown before the delay has passed, and the end comes early, so neither tells the time.
        let sample = match response.over {
            true => self.fetched.front().map(|&(slot, _)| slot).filter(|_| self.origin.is_none()),
            false => self.last_fetched.filter(|slot| slot.0 > 0),
        };
        let origin = sample.map(|slot| now + CUSHION - self.slot_length * slot.0);
        self.origin = self.origin.into_iter().chain(origin).min();
        Ok(())
    }

    fn keep(&mut self, slot: Slot, phase: Phase, update: Update) {
        self.last_fetched = Some(slot);
        self.fetched.push_back((slot, update));
        if phase == Phase::Final {
            self.stage = Stage::PlayingOut;
        }
    }

    /// The mirrors keep a match only for moments after its result.
    fn note_failure(&mut self, now: Time, error: Error, has_result: bool) -> Result<(), Error> {
        let failing_for = now.since(*self.failing_since.get_or_insert(now));
        if failing_for >= PAUSE && has_result {
            self.stage = Stage::PlayingOut;
        } else if failing_for >= PATIENCE {
            return Err(error);
        } else if failing_for >= PAUSE
            && self.last_fetched.is_some()
            && !std::mem::replace(&mut self.is_paused, true)
        {
            self.updates.push(Update::Paused(error));
        }
        Ok(())
    }

    fn show(&mut self, io: &mut Io) {
        let mut is_due = |slot: Slot| {
            self.origin.is_none_or(|origin| io.is_due(origin + self.slot_length * slot.0))
        };
        while let Some((_, update)) = self.fetched.pop_front_if(|&mut (slot, _)| is_due(slot)) {
            self.updates.push(update);
        }
    }
}
