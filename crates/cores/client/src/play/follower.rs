use muster_game::{Action, JudgedSlot, Registry, Replica, Script, Seat, Setup, Snapshot};
use muster_messages::Error;
use muster_messages::v1::{self, Reason};
use muster_types::Slot;

use super::update::{Reset, Update};

/// A player's place in a match, from which a [`Follower`] starts.
#[derive(Debug, Clone)]
pub struct Joined {
    pub found: v1::Match,
    pub seat: Seat,
    /// This is the first reset, or the last that has been taken.
    pub reset: Box<Reset>,
}

impl AsRef<Self> for Joined {
    fn as_ref(&self) -> &Self {
        self
    }
}

/// A client's copy of the game, kept by every kind of [`Update`].
pub struct Follower {
    script: Script,
    seat: Seat,
    confirmed: Replica,
    is_in_step: bool,
    judged: u32,
    provisional: Vec<JudgedSlot>,
    /// This is the state after that many provisional slots. It is rebuilt when one of them changes.
    ahead: Option<(Replica, usize)>,
}

impl Follower {
    /// Starts from the snapshot of `play`, before any of its updates.
    pub fn new(play: &impl AsRef<Joined>, games: &Registry) -> Result<Self, Error> {
        let play = play.as_ref();
        let v1::Match { game, team_count, seed, length_slots, loading_slots, .. } = &play.found;
        let mut setup =
            Setup::new(play.reset.snapshot.seats.clone(), *team_count as u16, *seed, *length_slots);
        for (team, (bots, left)) in (0..).zip(setup.bots.iter_mut().zip(&play.found.bots_per_team))
        {
            let replaced =
                play.found.seats.iter().filter(|seat| seat.replaces_bot && seat.team == team);
            *bots = left + replaced.count() as u32;
        }
        let script =
            game.parse().ok().and_then(|name| games.script(&name, setup, Slot(*loading_slots)));
        let missing = || Error::new(Reason::NotFound, format!("this client has no game `{game}`"));
        let script = script.ok_or_else(missing)?;
        Ok(Self {
            confirmed: replica(&script, &play.reset.snapshot)?,
            script,
            seat: play.seat,
            is_in_step: true,
            judged: play.reset.judged,
            provisional: Vec::new(),
            ahead: None,
        })
    }

    /// Fails if the game, as this client has it, cannot read a snapshot.
    pub fn apply(&mut self, update: &Update) -> Result<(), Error> {
        match update {
            Update::Confirmed(slot) => {
                self.is_in_step = self.confirmed.follow(slot) == slot.hash;
                self.judged = self.judged_in(slot).unwrap_or(self.judged);
                let foreseen = self.provisional.first() == Some(slot);
                self.provisional.retain(|ahead| ahead.slot > slot.slot);
                let kept = self.ahead.take().filter(|&(_, applied)| foreseen && applied > 0);
                self.ahead = kept.map(|(replica, applied)| (replica, applied - 1));
            }
            Update::Provisional(slot) => {
                self.provisional.retain(|ahead| ahead.slot < slot.slot);
                self.ahead.take_if(|(_, applied)| *applied > self.provisional.len());
                self.provisional.push(slot.clone());
            }
            Update::Reset(reset) => {
                self.confirmed = replica(&self.script, &reset.snapshot)?;
                self.is_in_step = true;
                (self.judged, self.provisional, self.ahead) = (reset.judged, Vec::new(), None);
            }
            _ => {}
        }
        Ok(())
    }

    /// Says whether this copy has the server's hash. If not, play on: a server that has gone wrong
    /// is repaired within moments, and sends a reset. If none comes, this client's game differs.
    pub fn is_in_step(&self) -> bool {
        self.is_in_step
    }

    /// Returns the state after the confirmed slots. Only an [`Update::Reset`] takes it back.
    pub fn confirmed(&self) -> &Replica {
        &self.confirmed
    }

    /// Returns the player's last input that the [`newest`](Self::newest) state has taken or rejected,
    /// for [`Prediction::reconcile`](muster_game::Prediction::reconcile).
    pub fn judged(&self) -> u32 {
        self.provisional.iter().rev().find_map(|slot| self.judged_in(slot)).unwrap_or(self.judged)
    }

    /// Returns the state to draw. Under rollback it is provisional, and is computed only on demand.
    pub fn newest(&mut self) -> Result<&Replica, Error> {
        if self.provisional.is_empty() {
            return Ok(&self.confirmed);
        }
        let (mut ahead, applied) = match self.ahead.take() {
            Some(kept) => kept,
            None => (replica(&self.script, &self.confirmed.snapshot())?, 0),
        };
        self.provisional[applied..].iter().for_each(|slot| _ = ahead.follow(slot));
        Ok(&self.ahead.insert((ahead, self.provisional.len())).0)
    }

    fn judged_in(&self, slot: &JudgedSlot) -> Option<u32> {
        slot.events.iter().rev().find_map(|judged| match judged.event.action {
            Action::Input { sequence, .. } if judged.event.seat == self.seat => Some(sequence),
            _ => None,
        })
    }
}

fn replica(script: &Script, snapshot: &Snapshot) -> Result<Replica, Error> {
    script.replica(snapshot).map_err(|_| Error::malformed("snapshot"))
}
