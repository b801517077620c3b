//! What a simulated player does in each game.

use muster_arena::{Arena, Walker};
use muster_client::{Error, Follower, Play, v1};
use muster_game::{Passthrough, Prediction, Registry, Replica, Seat};
use muster_types::{Rating, Slot};
use rand_chacha::ChaCha8Rng;

use super::Player;
use super::messages::noise;
use super::screen::Screen;
use crate::measure::Measure;
use crate::scenario::{Inputs, Mix};

/// One player of each team in a passthrough match uploads its state this often, in slots.
const CHECKPOINT_SLOTS: u32 = 200;

pub(crate) fn games() -> Registry {
    Registry::default().with(Arena::NAME, Arena::boxed)
}

/// Gives the result of a match that nobody can judge. Every player and stand-in comes to the same.
pub(crate) fn ranks_of(found: &v1::Match) -> Vec<u32> {
    let winner = found.seed % u64::from(found.team_count.max(1));
    (0..found.team_count).map(|team| if u64::from(team) == winner { 1 } else { 2 }).collect()
}

pub(super) enum Bot {
    Arena(Box<Fighter>),
    /// Sends noise, and at the time limit reports the same ranks as everyone else.
    Passthrough {
        /// These seats of the player's team take turns at the checkpoints.
        team: Vec<Seat>,
        length: u32,
        unreported: Option<Vec<u32>>,
    },
    /// Only sends what the scenario says, to a game that the servers judge.
    Blind,
}

/// Plays to win at the player's skill, from what a real client would show.
pub(super) struct Fighter {
    mind: muster_arena::Bot,
    hero: Prediction<Walker>,
    screen: Screen,
    /// The state that is shown is from this slot.
    newest: Slot,
}

/// Maps a rating of 800 to the worst bot, and 2200 to the best.
fn skill(rating: Rating) -> u8 {
    ((rating.points() - 800.0) / 14.0).clamp(0.0, muster_arena::Bot::BEST.into()) as u8
}

impl Bot {
    pub(super) fn new(
        player: &Player,
        found: &v1::Match,
        play: &Play,
        start: Option<&Replica>,
        seed: u64,
    ) -> Self {
        let is_scripted = matches!(player.run.scenario.traffic.inputs, Inputs::Recorded(_));
        if let Some(start) = start.filter(|_| !is_scripted)
            && let Some(arena) = start.game()
        {
            return Self::Arena(Box::new(Fighter {
                mind: muster_arena::Bot::new(skill(player.arrival.rating), seed),
                hero: Prediction::new(Walker::of(arena, play.seat())),
                screen: Screen::default(),
                newest: start.slot(),
            }));
        }
        if found.game != Passthrough::NAME {
            return Self::Blind;
        }
        let own_team = found.seats.get(play.seat().index()).map(|seat| seat.team);
        let teammates = (0..).zip(&found.seats).filter(|(_, seat)| Some(seat.team) == own_team);
        let team = teammates.map(|(number, _)| Seat(number)).collect();
        Self::Passthrough { team, length: found.length_slots, unreported: Some(ranks_of(found)) }
    }

    /// A dead hero has nothing to send.
    pub(super) fn can_act(&self) -> bool {
        match self {
            Self::Arena(fighter) => fighter.hero.shown().alive,
            Self::Passthrough { .. } | Self::Blind => true,
        }
    }

    /// Sends one input, and gives its sequence number.
    pub(super) fn act(
        &mut self,
        play: &Play,
        game: Option<&mut Follower>,
        bytes: &Mix<usize>,
        rng: &mut ChaCha8Rng,
    ) -> Result<u32, Error> {
        if let Self::Arena(fighter) = self
            && let Some(game) = game
            && let Some(arena) = game.newest()?.game::<Arena>()
        {
            fighter.screen.glance(&arena.world().heroes, play.seat(), play.now());
            let order = fighter.mind.choose(arena, play.seat(), fighter.hero.shown());
            let sequence = play.send(order.to_payload())?;
            // Too far ahead of the server, the hero stands still on screen until the slots catch up.
            _ = fighter.hero.act(sequence, order);
            return Ok(sequence);
        }
        play.send(noise(*bytes.draw(rng), rng))
    }

    /// Reacts to each confirmed state.
    pub(super) fn confirm(
        &mut self,
        player: &Player,
        play: &Play,
        confirmed: &Replica,
    ) -> Result<(), Error> {
        let (slot, played) = (confirmed.slot(), confirmed.played());
        match self {
            Self::Arena(fighter) => {
                let Some(arena) = confirmed.game::<Arena>() else { return Ok(()) };
                let (at, mut sum, mut samples) = (play.time_of(slot), 0.0, 0.0);
                let mut figures = player.cohort.figures();
                fighter.screen.settle(slot, &arena.world().heroes, at, |errors| {
                    figures.record(Measure::PredictionError, errors.shown);
                    figures.record(Measure::LastKnownError, errors.last_known);
                    (sum, samples) = (sum + errors.shown, samples + 1.0);
                });
                if samples > 0.0 {
                    play.report_prediction_error((sum / samples) as f32);
                }
            }
            Self::Blind => {}
            Self::Passthrough { team, length, unreported } => {
                let turn = (played / CHECKPOINT_SLOTS) as usize % team.len().max(1);
                let is_my_turn = team.get(turn) == Some(&play.seat());
                if is_my_turn
                    && played > 0
                    && played.is_multiple_of(CHECKPOINT_SLOTS)
                    && play.history().is_some()
                {
                    play.checkpoint(slot, confirmed.snapshot().game)?;
                }
                if let Some(ranks) = unreported.take_if(|_| played >= *length) {
                    play.report(ranks)?;
                }
            }
        }
        Ok(())
    }

    /// Draws the newest state, once the updates that came together have all been applied.
    pub(super) fn redraw(
        &mut self,
        player: &Player,
        play: &Play,
        game: &mut Follower,
    ) -> Result<(), Error> {
        let Self::Arena(fighter) = self else { return Ok(()) };
        let (judged, newest) = (game.judged(), game.newest()?);
        let is_news = newest.slot() > fighter.newest;
        let Some(arena) = newest.game::<Arena>().filter(|_| is_news) else { return Ok(()) };
        fighter.newest = newest.slot();
        let at = play.time_of(newest.slot());
        fighter.screen.observe(arena, at, play.now());
        let before = fighter.hero.reconcile(Walker::of(arena, play.seat()), judged);
        // A respawn is a jump by the rules, not a wrong guess.
        if before.alive && newest.played() > 0 {
            let correction = before.position.to(fighter.hero.shown().position).length();
            player.cohort.figures().record(Measure::OwnCorrection, correction.into());
        }
        Ok(())
    }
}
