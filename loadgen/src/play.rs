//! One player in one match.

use std::time::Duration;

use muster_client::{Error, Play, Session, Update, v1};
use muster_game::{Action, ConfirmedSlot, Phase, Replica};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use tokio::time::Instant;

use crate::bots::Bot;
use crate::run::{Shared, sleep_until_some};
use crate::tally::{Counted, Doing};
use crate::witness::Witness;

const INPUT_INTERVAL: Duration = Duration::from_millis(50);

struct Seated<'a> {
    shared: &'a Shared,
    witness: &'a Witness,
    play: Play,
    replica: Replica,
    bot: Bot,
    /// The last of this player's inputs that the server has taken or rejected.
    judged: u32,
    /// Set from the first slot of play.
    schedule: Option<Schedule<'a>>,
}

/// Inputs are due on a fixed beat, whether or not this process keeps up with it.
struct Schedule<'a> {
    shared: &'a Shared,
    started: Instant,
    next: Instant,
    _playing: Counted<'a>,
}

impl Drop for Schedule<'_> {
    fn drop(&mut self) {
        let report = &mut self.shared.tally.figures().report;
        report.play_seconds += self.started.elapsed().as_secs_f64();
        report.inputs.scheduled += self.next.elapsed().div_duration_f64(INPUT_INTERVAL) as u64;
    }
}

/// Plays until the match is over.
pub(crate) async fn play(
    shared: &Shared,
    session: &Session,
    found: &v1::Match,
    rng: &mut ChaCha8Rng,
) -> Result<(), Error> {
    let (witness, first) = shared.witnesses.of(found);
    if first {
        let matches = &mut shared.tally.figures().report.matches;
        matches.started += 1;
        matches.mirrored +=
            u64::from(found.seats.iter().any(|seat| seat.server != found.seats[0].server));
    }
    let play = session.play(found).await?;
    let replica = play.replica(&shared.games)?;
    play.loaded()?;
    let bot = Bot::new(found, play.seat(), &replica);
    let mut seated =
        Seated { shared, witness: &witness, play, replica, bot, judged: 0, schedule: None };
    loop {
        let due = seated.schedule.as_ref().map(|schedule| schedule.next);
        tokio::select! {
            update = seated.play.next() => match update? {
                Some(Update::Slot(slot)) => seated.confirm(&slot, rng)?,
                Some(Update::Dropped(sequences)) => {
                    shared.tally.figures().report.inputs.rejected += sequences.count() as u64;
                }
                Some(_) => {}
                None => return Ok(()),
            },
            () = sleep_until_some(due) => seated.act(rng),
        }
    }
}

impl Seated<'_> {
    fn act(&mut self, rng: &mut ChaCha8Rng) {
        let Some(schedule) = &mut self.schedule else { return };
        let due = schedule.next;
        schedule.next += INPUT_INTERVAL;
        if !self.bot.can_act() {
            return;
        }
        let sent = self.bot.act(&mut self.play, &self.replica, rng);
        if let Ok(sequence) = sent {
            self.witness.sent(self.play.seat(), sequence, due);
        }
        let inputs = &mut self.shared.tally.figures().report.inputs;
        inputs.scheduled += 1;
        inputs.sent += u64::from(sent.is_ok());
    }

    fn confirm(&mut self, slot: &ConfirmedSlot, rng: &mut ChaCha8Rng) -> Result<(), Error> {
        let (now, me, shared) = (Instant::now(), self.play.seat(), self.shared);
        let desync = self.witness.is_new_desync(slot, self.replica.follow(slot));
        let mut rejected = 0;
        for own in slot.events.iter().filter(|it| it.event.seat == me) {
            if let Action::Input { sequence, .. } = own.event.action {
                self.judged = sequence;
                rejected += u64::from(!own.accepted);
            }
        }
        let correction = self.bot.observe(&self.play, &self.replica, self.judged)?;
        if slot.phase == Phase::Playing && self.schedule.is_none() {
            // Real clients are not in phase with the slots, or with each other.
            let next = now + INPUT_INTERVAL.mul_f64(rng.random());
            self.schedule = Some(Schedule {
                shared,
                started: now,
                next,
                _playing: shared.tally.count(Doing::Playing),
            });
        }
        let peers_inputs = self.witness.peers_inputs(me, slot);
        let mut figures = shared.tally.figures();
        figures.report.desyncs += u64::from(desync);
        figures.report.inputs.rejected += rejected;
        peers_inputs.into_iter().for_each(|due| figures.input_to_peer.record_ms(now - due));
        if let Some(distance) = correction.filter(|_| slot.phase != Phase::Loading) {
            figures.prediction_error.record(distance.into());
        }
        Ok(())
    }
}
