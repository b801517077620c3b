//! One player in one match.

use std::ops::RangeInclusive;
use std::pin::pin;
use std::time::Duration;

use muster_client::v1::snapshot::Cause;
use muster_client::{Error, Follower, Play, Reset, Slot, Update, v1};
use muster_game::{Action, Event, JudgedSlot, Phase};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use tokio::time::{Instant, sleep_until, timeout};

use super::beat::{Beat, Due};
use super::bot::Bot;
use super::presence::Presence;
use super::{Player, messages};
use crate::measure::{Count, Measure, Observer};
use crate::scenario::{Inputs, TransportName};

/// The last slots may trail the result by this long, and the result the last slots.
const STRAGGLING: Duration = Duration::from_secs(5);

/// An input that is older than this, and unseen when play ends, was not merely on its way.
const OVERDUE: Duration = Duration::from_secs(1);

/// Plays until the match is over. The error is one that ends the session.
pub(super) async fn play(
    presence: &mut Presence<'_>,
    found: &v1::Match,
    rng: &mut ChaCha8Rng,
) -> Result<(), Error> {
    let player = presence.player;
    let loading = player.run.scenario.mobile.map_loading.map(|loading| loading.draw(rng));
    let loaded_at = Instant::now() + loading.unwrap_or_default();
    if let Inputs::Recorded(recording) = &player.run.scenario.traffic.inputs
        && recording.game != found.game
    {
        let (recorded, v1::Match { mode, game, .. }) = (recording.game.escape_debug(), found);
        player
            .run
            .give_up(format_args!("replay: the log is of `{recorded}`, and {mode} plays `{game}`"));
    }
    let witness = player.run.tally.matches.join(found, &presence.player_id);
    let joined = presence.session.play(found).await;
    let mut playing = pin!(async {
        let play = joined?;
        let game = match Follower::new(&play, &player.run.games) {
            // The rules of a studio's own game are on its servers alone.
            Err(unknown) if unknown.reason() == v1::Reason::NotFound => None,
            game => Some(game?),
        };
        let observer = Observer::new(witness, play.seat());
        let bot =
            Bot::new(player, found, &play, game.as_ref().map(Follower::confirmed), rng.random());
        let seated = Seated {
            player,
            rng,
            play,
            game,
            bot,
            observer,
            stage: Stage::Loading,
            paused_at: None,
            reset_at: Instant::now(),
        };
        seated.play(loaded_at).await
    });
    let played = tokio::select! {
        biased;
        played = &mut playing => played,
        ended = presence.await_result() => {
            ended?;
            timeout(STRAGGLING, playing).await.unwrap_or(Ok(()))
        }
    };
    // The match goes on without a player whose stream failed, and its result still comes.
    if let Err(error) = played
        && !player.phone.explains_a_loss()
    {
        player.cohort.error(format_args!("play: {error}"));
    }
    timeout(STRAGGLING, presence.await_result()).await.unwrap_or(Ok(()))
}

struct Seated<'a> {
    player: &'a Player,
    rng: &'a mut ChaCha8Rng,
    play: Play,
    game: Option<Follower>,
    bot: Bot,
    observer: Observer,
    stage: Stage<'a>,
    paused_at: Option<Instant>,
    /// The last snapshot, apart from those of `timed`, stands for the inputs before it.
    reset_at: Instant,
}

enum Stage<'a> {
    Loading,
    Loaded,
    /// This begins with the first slot of play after the map has loaded.
    Playing(Beat<'a>),
}

/// Inputs that never came count with their age, or a stall at the end would show in no percentile.
impl Drop for Seated<'_> {
    fn drop(&mut self) {
        let Player { phone, cohort, .. } = self.player;
        let since = self.looking_since();
        let missed = |due: &Instant| *due > since && due.elapsed() > OVERDUE;
        if !phone.is_in_background() {
            let unseen = self.observer.unseen().into_iter().filter(missed);
            unseen.for_each(|due| cohort.time(Measure::InputToPeer, due.elapsed()));
        }
    }
}

impl Seated<'_> {
    async fn play(mut self, loaded_at: Instant) -> Result<(), Error> {
        // One timer serves the map and then all the inputs, since a new one per update costs more.
        let mut alarm = pin!(sleep_until(loaded_at));
        loop {
            let due = match &self.stage {
                Stage::Loading => Some(loaded_at),
                Stage::Loaded => None,
                Stage::Playing(beat) => beat.next(),
            };
            if let Some(due) = due.filter(|&due| due != alarm.deadline()) {
                alarm.as_mut().reset(due);
            }
            tokio::select! {
                biased;
                () = &mut alarm, if due.is_some() => self.act(),
                update = self.play.next() => {
                    let Some(update) = update? else { return Ok(()) };
                    self.note_transport();
                    self.apply(&update)?;
                    while let Some(update) = self.play.try_next()? {
                        self.apply(&update)?;
                    }
                    if let Some(game) = &mut self.game { self.bot.redraw(self.player, &self.play, game)?; }
                }
            }
        }
    }

    fn note_transport(&mut self) {
        let Stage::Playing(beat) = &mut self.stage else { return };
        let transport = TransportName::of(self.play.protocol());
        if transport != self.player.cohort.transport() {
            beat.account();
            self.player.cohort.switch_to(transport);
        }
    }

    /// Says that the map has loaded, or sends what is due.
    fn act(&mut self) {
        let Stage::Playing(beat) = &mut self.stage else {
            self.stage = Stage::Loaded;
            return self.play.loaded();
        };
        let Some(next @ (at, due)) = beat.pass().filter(|_| !self.player.phone.is_in_background())
        else {
            return;
        };
        let Self { player, play, observer, rng, .. } = self;
        let note =
            |sent: Result<u32, Error>| sent.map(|sequence| observer.sent(sequence, at)).is_ok();
        match due {
            Due::Input(_) if !self.bot.can_act() => {}
            Due::Input(bytes) => {
                beat.strike(next, || note(self.bot.act(play, self.game.as_mut(), bytes, rng)))
            }
            Due::Recorded(payload) => beat.strike(next, || note(play.send(payload.clone()))),
            Due::Message(flow) => {
                if let Some(to) = messages::recipient(flow, play, &play.snapshot().seats, rng) {
                    beat.strike(next, || {
                        messages::send(&player.run, flow, play, to, at, rng).is_ok()
                    });
                }
            }
        }
    }

    fn apply(&mut self, update: &Update) -> Result<(), Error> {
        self.game.iter_mut().try_for_each(|game| game.apply(update))?;
        let cohort = &self.player.cohort;
        match update {
            Update::Confirmed(slot) => {
                self.see(slot.events.iter().map(|judged| &judged.event));
                self.observer.confirm(slot, self.game.as_ref().is_none_or(Follower::is_in_step));
                self.count_own_inputs(slot);
                self.time_the_way_of(slot.slot);
                self.confirm(slot.phase)?;
            }
            Update::Provisional(slot) => {
                self.see(slot.events.iter().map(|judged| &judged.event));
                self.start_in(slot.phase);
            }
            Update::Early(_, event) => self.see([event]),
            Update::Reset(reset) if reset.cause == Cause::Timed => {
                self.see_state(reset);
                self.time_the_way_of(reset.snapshot.slot);
                self.confirm(reset.phase)?;
            }
            Update::Reset(reset) => {
                self.reset_at = Instant::now();
                if reset.cause == Cause::TakenBack {
                    self.observer.reset();
                }
                cohort.count(Count::Resets);
                self.confirm(reset.phase)?;
            }
            Update::Dropped(inputs) => self.discard(inputs, Count::InputsRejected),
            Update::Late(inputs) => self.discard(inputs, Count::InputsLate),
            Update::Message(message) => {
                cohort.count(Count::MessagesReceived);
                let age = messages::age(&self.player.run, message);
                let was_looking = |age: &Duration| {
                    self.player.phone.woke_at().is_none_or(|at| at.elapsed() > *age)
                };
                age.filter(was_looking).inspect(|&age| cohort.time(Measure::MessageToPeer, age));
            }
            Update::Paused(_) => self.paused_at = Some(Instant::now()),
            Update::Resumed => {
                _ = self.paused_at.take().inspect(|at| cohort.time(Measure::Pause, at.elapsed()))
            }
            _ => {}
        }
        Ok(())
    }

    fn discard(&self, inputs: &RangeInclusive<u32>, count: Count) {
        self.observer.discarded(inputs);
        self.player.cohort.figures().add(count, inputs.clone().count() as u64);
    }

    fn confirm(&mut self, phase: Phase) -> Result<(), Error> {
        self.start_in(phase);
        self.game
            .iter()
            .try_for_each(|game| self.bot.confirm(self.player, &self.play, game.confirmed()))
    }

    fn start_in(&mut self, phase: Phase) {
        if matches!(self.stage, Stage::Loaded) && phase == Phase::Playing {
            self.player.cohort.switch_to(TransportName::of(self.play.protocol()));
            self.stage = Stage::Playing(Beat::start(self.player, self.play.seat(), self.rng));
        }
    }

    fn see<'e>(&mut self, events: impl IntoIterator<Item = &'e Event>) {
        let (now, woke_at) = (Instant::now(), self.player.phone.woke_at());
        let mut figures = self.player.cohort.figures();
        self.observer.see(events, |due| {
            // Nobody was looking while the app was in the background.
            if woke_at.is_none_or(|woke_at| woke_at < due) {
                figures.time(Measure::InputToPeer, now - due);
            }
        });
    }

    fn see_state(&mut self, state: &Reset) {
        let since = self.looking_since();
        let mut figures = self.player.cohort.figures();
        self.observer.see_state(state.snapshot.slot, state.judged, Instant::now(), |due, seen| {
            if due > since {
                figures.time(Measure::InputToPeer, seen - due);
            }
        });
    }

    fn looking_since(&self) -> Instant {
        self.player.phone.woke_at().map_or(self.reset_at, |woke_at| woke_at.max(self.reset_at))
    }

    fn time_the_way_of(&self, slot: Slot) {
        let way = self.play.now().since(self.play.time_of(slot));
        let was_looking = self.player.phone.woke_at().is_none_or(|woke_at| woke_at.elapsed() > way);
        if was_looking && matches!(self.stage, Stage::Playing(_)) {
            self.player.cohort.time(Measure::SlotToPlayer, way);
        }
    }

    fn count_own_inputs(&self, slot: &JudgedSlot) {
        let own = slot.events.iter().filter(|judged| judged.event.seat == self.play.seat());
        for input in own.filter(|judged| matches!(judged.event.action, Action::Input { .. })) {
            self.player.cohort.count(if input.accepted {
                Count::InputsAccepted
            } else {
                Count::InputsRejected
            });
        }
    }
}
