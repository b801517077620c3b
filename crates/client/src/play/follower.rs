use muster_game::{Action, JudgedSlot, Registry, Replica, Seat};
use muster_proto::v1;

use super::{Play, Update, replica};
use crate::Error;

/// A client's copy of the game, kept by every kind of [`Update`].
pub struct Follower {
    found: v1::Match,
    games: Registry,
    seat: Seat,
    confirmed: Replica,
    judged: u32,
    provisional: Vec<JudgedSlot>,
    /// After the first so many provisional slots. It is made again when one of those changes.
    ahead: Option<(Replica, usize)>,
}

impl Follower {
    /// Starts from the snapshot of `play`, before any of its updates.
    pub fn new(play: &Play, games: &Registry) -> Result<Self, Error> {
        Ok(Self {
            confirmed: play.replica(games)?,
            found: play.found.clone(),
            games: games.clone(),
            seat: play.seat,
            judged: 0,
            provisional: Vec::new(),
            ahead: None,
        })
    }

    /// Fails if the game, as this client has it, does not come to the servers' state.
    pub fn apply(&mut self, update: &Update) -> Result<(), Error> {
        match update {
            Update::Slot(slot) => {
                if self.confirmed.follow(slot) != slot.hash {
                    return Err(Error::malformed("slot: this client's game is out of step"));
                }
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
                self.confirmed = replica(&self.found, &self.games, &reset.snapshot)?;
                (self.judged, self.provisional, self.ahead) = (reset.judged, Vec::new(), None);
            }
            _ => {}
        }
        Ok(())
    }

    /// The state that will never be taken back.
    pub fn confirmed(&self) -> &Replica {
        &self.confirmed
    }

    /// The newest state, which under rollback is provisional, and the player's last input that it has
    /// taken or rejected. Those are what [`Prediction::reconcile`](muster_game::Prediction::reconcile)
    /// needs.
    pub fn newest(&mut self) -> Result<(&Replica, u32), Error> {
        let judged = self.provisional.iter().rev().find_map(|slot| self.judged_in(slot));
        let judged = judged.unwrap_or(self.judged);
        if self.provisional.is_empty() {
            return Ok((&self.confirmed, judged));
        }
        let (mut ahead, applied) = match self.ahead.take() {
            Some(kept) => kept,
            None => (replica(&self.found, &self.games, &self.confirmed.snapshot())?, 0),
        };
        self.provisional[applied..].iter().for_each(|slot| _ = ahead.follow(slot));
        Ok((&self.ahead.insert((ahead, self.provisional.len())).0, judged))
    }

    fn judged_in(&self, slot: &JudgedSlot) -> Option<u32> {
        slot.events.iter().rev().find_map(|judged| match judged.event.action {
            Action::Input { sequence, .. } if judged.event.seat == self.seat => Some(sequence),
            _ => None,
        })
    }
}
