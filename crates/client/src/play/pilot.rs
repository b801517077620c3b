//! The task that follows a match, from stream to stream and from server to server.

use std::collections::BTreeMap;
use std::future::pending;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use muster_game::{Action, Event, JudgedSlot, Seat};
use muster_proto::v1::play_response::Kind;
use muster_proto::v1::{self, Reason, inputs_dropped};
use muster_types::Slot;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};
use tonic::{Status, Streaming};

use super::stream::{self, Joined};
use super::{Reset, Shared, Update};
use crate::Error;
use crate::backoff::Backoff;
use crate::keeper::{Link, Watch, Way};

/// Pings come each second.
const SILENCE_LIMIT: Duration = Duration::from_secs(3);
/// It outlasts a session's resume window, so that the session's own error is the one that is told.
const PATIENCE: Duration = Duration::from_secs(90);

type Joining = Pin<Box<dyn Future<Output = Result<Joined, Error>> + Send>>;

pub(super) struct Pilot {
    session: Watch,
    id: String,
    shared: Arc<Shared>,
    updates: mpsc::Sender<Result<Update, Error>>,
    stream: Option<Stream>,
    /// An attempt at a newer stream, and the number of its link. Until it is welcomed, the older one
    /// plays on.
    joining: Option<(u64, Joining)>,
    /// Set from the first attempt at a newer stream until one is welcomed.
    outage: Option<Backoff>,
    attempts: u32,
    paused: bool,
    /// Set once there has been a welcome.
    resume: Option<v1::Resume>,
    last_frame: Instant,
    pause: Pause,
    /// The last input of each seat that has been shown early.
    early: BTreeMap<Seat, u32>,
}

struct Stream {
    link: Link,
    mirror: u32,
    responses: Streaming<v1::PlayResponse>,
    heard: Instant,
}

/// How long play stood still for a move to another server.
#[derive(Clone, Copy)]
enum Pause {
    None,
    Measuring,
    Untold(Duration),
}

impl Pilot {
    pub(super) fn new(
        session: Watch,
        id: String,
        shared: Arc<Shared>,
        updates: mpsc::Sender<Result<Update, Error>>,
    ) -> Self {
        Self {
            session,
            id,
            shared,
            updates,
            stream: None,
            joining: None,
            outage: None,
            attempts: 0,
            paused: false,
            resume: None,
            last_frame: Instant::now(),
            pause: Pause::None,
            early: BTreeMap::new(),
        }
    }

    pub(super) async fn run(mut self) {
        if let Err(error) = self.fly().await {
            _ = self.updates.send(Err(error)).await;
        }
    }

    async fn fly(&mut self) -> Result<(), Error> {
        let (shared, mut alarm) = (self.shared.clone(), pin!(sleep(Duration::ZERO)));
        let (mut has_session, mut replan) = (true, true);
        loop {
            if std::mem::take(&mut replan) && !self.plan()? {
                return Ok(());
            }
            let turn = shared.outbox().flush(Instant::now());
            // The alarm is moved only to make it earlier, which spares the timer a change for each frame.
            if let Some(turn) = turn.filter(|&turn| turn < alarm.deadline()) {
                alarm.as_mut().reset(turn);
            }
            tokio::select! {
                biased;
                joined = next_joined(&mut self.joining) => {
                    self.joining = None;
                    match joined {
                        Ok(joined) => self.welcome(joined).await?,
                        Err(error) if self.shared.outbox().is_leaving() && error.reason() == Reason::NotFound => return Ok(()),
                        Err(error) => self.retry(error)?,
                    }
                    replan = true;
                }
                response = next_response(&mut self.stream) => match response {
                    Ok(Some(response)) => self.receive(response).await?,
                    Ok(None) => return Ok(()),
                    Err(status) => {
                        self.lose_stream(status.into()).await?;
                        replan = true;
                    }
                },
                alive = self.session.changed(), if has_session => (has_session, replan) = (alive, true),
                () = shared.waiting.notified() => {}
                () = &mut alarm => {
                    alarm.as_mut().reset(Instant::now() + SILENCE_LIMIT / 6);
                    self.check_silence().await;
                    replan = true;
                }
            }
        }
    }

    /// Starts a join if the session has a newer link than the stream. Says whether the match goes on.
    fn plan(&mut self) -> Result<bool, Error> {
        let newest = self.joining.as_ref().map(|(number, _)| *number);
        let newest = newest.or(self.stream.as_ref().map(|stream| stream.link.number));
        match self.session.way_to(&self.id) {
            Way::Open(link) if Some(link.number) != newest => self.attempt(link, Duration::ZERO),
            // The last frames may come after the result.
            _ if self.stream.is_some() && !self.paused => {}
            Way::Open(_) => {}
            Way::Awaited if self.stream.is_some() => {}
            Way::Awaited => self.backoff().check(Error::unavailable("no server has the match"))?,
            Way::MatchOver => return Ok(false),
            Way::SessionOver(cause) => return Err(cause),
        }
        Ok(true)
    }

    fn backoff(&mut self) -> &mut Backoff {
        self.outage.get_or_insert_with(|| Backoff::urgent(PATIENCE))
    }

    fn attempt(&mut self, link: Link, delay: Duration) {
        self.backoff();
        let (number, join) =
            (link.number, v1::Join { match_id: self.id.clone(), resume: self.resume });
        // A large welcome takes long on a slow network, so each attempt waits longer.
        self.attempts += 1;
        let (session, patience) = (self.session.clone(), SILENCE_LIMIT * self.attempts);
        let joining = async move {
            if !delay.is_zero() {
                sleep(delay).await;
            }
            stream::join(session, link, join, patience).await
        };
        self.joining = Some((number, Box::pin(joining)));
    }

    fn retry(&mut self, error: Error) -> Result<(), Error> {
        // The match's end, or the session's, is what tells whether these are for good.
        let passes = matches!(
            error.reason(),
            Reason::Unavailable | Reason::LimitExceeded | Reason::NotFound | Reason::SessionUnknown
        );
        let has_left = self.resume.is_none() && error.reason() == Reason::NotFound;
        if !passes || has_left {
            return Err(error);
        }
        let delay = self.backoff().pause_after(error)?;
        if let Way::Open(link) = self.session.way_to(&self.id) {
            self.attempt(link, delay);
        }
        Ok(())
    }

    async fn lose_stream(&mut self, error: Error) -> Result<(), Error> {
        self.stream = None;
        self.shared.outbox().close();
        match error.reason() {
            // By an attempt of our own.
            Reason::Superseded if self.outage.is_some() => Ok(()),
            Reason::NotFound => Err(error),
            _ => {
                self.set_paused(Some(error.clone())).await;
                if self.joining.is_some() { Ok(()) } else { self.retry(error) }
            }
        }
    }

    /// A connection can die without a word. The stream is kept, in case it is only slow.
    async fn check_silence(&mut self) {
        let Some(stream) = self.stream.as_mut().filter(|it| it.heard.elapsed() >= SILENCE_LIMIT)
        else {
            return;
        };
        stream.heard = Instant::now();
        self.session.doubt(&stream.link);
        self.set_paused(Some(Error::unavailable("the server is silent"))).await;
    }

    async fn set_paused(&mut self, cause: Option<Error>) {
        if std::mem::replace(&mut self.paused, cause.is_some()) != self.paused {
            self.emit(cause.map_or(Update::Resumed, Update::Paused)).await;
        }
    }

    async fn welcome(&mut self, joined: Joined) -> Result<(), Error> {
        let Joined { link, requests, responses, welcome } = joined;
        if self.resume.is_some_and(|resume| resume.mirror != welcome.mirror) {
            self.pause = Pause::Measuring;
        }
        self.shared.outbox().open(requests, &welcome);
        self.stream =
            Some(Stream { link, mirror: welcome.mirror, responses, heard: Instant::now() });
        (self.outage, self.attempts) = (None, 0);
        self.set_paused(None).await;
        match welcome.snapshot {
            Some(snapshot) => self.reset(snapshot).await,
            None => Ok(()),
        }
    }

    async fn receive(&mut self, response: v1::PlayResponse) -> Result<(), Error> {
        let now = Instant::now();
        self.stream.iter_mut().for_each(|stream| stream.heard = now);
        self.set_paused(None).await;
        match response.kind {
            Some(Kind::Frame(frame)) if self.contradicts(&frame) => {
                // Joining again from the slot in question brings a snapshot.
                self.lose_stream(Error::unavailable("the last server's slots were taken back"))
                    .await?;
            }
            Some(Kind::Frame(frame)) => self.frame(frame).await,
            Some(Kind::Snapshot(snapshot)) => self.reset(*snapshot).await?,
            Some(Kind::EarlyInputs(early)) => self.show_early(early).await,
            Some(Kind::InputsDropped(dropped)) => {
                let sequences = dropped.first_sequence..=dropped.last_sequence;
                self.shared.outbox().forget(&sequences);
                let is_late = dropped.cause() == inputs_dropped::Cause::Late;
                self.emit(if is_late {
                    Update::Late(sequences)
                } else {
                    Update::Dropped(sequences)
                })
                .await;
            }
            Some(Kind::Ping(ping)) => {
                let pause = match self.pause {
                    Pause::Untold(pause) => Some(pause),
                    Pause::None | Pause::Measuring => None,
                };
                self.pause = pause.map_or(self.pause, |_| Pause::None);
                self.shared.outbox().echo(now, &ping, pause);
            }
            Some(Kind::Welcome(_)) | None => {}
        }
        Ok(())
    }

    /// Whether a slot that an older stream brought after this one was asked for is not the match's.
    fn contradicts(&self, frame: &v1::Frame) -> bool {
        let differs = |seen: v1::Resume| {
            frame
                .confirmed
                .iter()
                .any(|it| it.slot == seen.slot && it.state_hash != seen.state_hash)
        };
        self.resume.is_some_and(differs)
    }

    async fn frame(&mut self, v1::Frame { confirmed, provisional }: v1::Frame) {
        for slot in confirmed.into_iter().map(JudgedSlot::from) {
            // The older stream has played on since this one was asked for.
            if self.is_news(slot.slot) {
                self.advance(slot.slot, slot.hash.0);
                let skipped = self.shared.outbox().settle(&slot);
                for sequences in skipped {
                    self.emit(Update::Late(sequences)).await;
                }
                self.emit(Update::Slot(slot)).await;
            }
        }
        for slot in provisional.into_iter().map(JudgedSlot::from) {
            if self.is_news(slot.slot) {
                self.emit(Update::Provisional(slot)).await;
            }
        }
    }

    async fn reset(&mut self, snapshot: v1::Snapshot) -> Result<(), Error> {
        let reset = Reset::try_from(snapshot)?;
        self.advance(reset.snapshot.slot, reset.snapshot.hash.0);
        self.shared.outbox().forget(&(0..=reset.judged));
        self.emit(Update::Reset(reset.into())).await;
        Ok(())
    }

    async fn show_early(&mut self, early: v1::EarlyInputs) {
        let own = self.shared.outbox().seat;
        for v1::SlottedEvent { slot, event } in early.inputs {
            let Some(Ok(event)) = event.map(Event::try_from) else { continue };
            let Action::Input { sequence, .. } = event.action else { continue };
            let is_news = self.is_news(Slot(slot));
            let shown = self.early.entry(event.seat).or_default();
            if event.seat != own && is_news && sequence > *shown {
                *shown = sequence;
                self.emit(Update::Early(Slot(slot), event)).await;
            }
        }
    }

    fn is_news(&self, slot: Slot) -> bool {
        self.resume.is_none_or(|resume| slot.0 > resume.slot)
    }

    fn advance(&mut self, Slot(slot): Slot, state_hash: u64) {
        let now = Instant::now();
        if let Pause::Measuring = self.pause {
            self.pause = Pause::Untold(now - self.last_frame);
        }
        let mirror = self.stream.as_ref().map_or(0, |stream| stream.mirror);
        (self.resume, self.last_frame) = (Some(v1::Resume { slot, state_hash, mirror }), now);
    }

    async fn emit(&mut self, update: Update) {
        _ = self.updates.send(Ok(update)).await;
    }
}

async fn next_joined(joining: &mut Option<(u64, Joining)>) -> Result<Joined, Error> {
    match joining {
        Some((_, joining)) => joining.await,
        None => pending().await,
    }
}

async fn next_response(stream: &mut Option<Stream>) -> Result<Option<v1::PlayResponse>, Status> {
    match stream {
        Some(stream) => stream.responses.message().await,
        None => pending().await,
    }
}
