use std::any::Any;

use muster_types::Slot;

use crate::{Action, BadSnapshot, Event, Game, JudgedSlot, Phase, Snapshot, StateHash, Team};

/// A client's copy of the game, which follows the slots that the servers confirmed.
pub struct Replica {
    game: Box<dyn Game>,
    played: u32,
    slot: Slot,
    seats: Vec<Team>,
}

impl Replica {
    /// `game` must have been set up with the snapshot's seats.
    pub(crate) fn new(mut game: Box<dyn Game>, snapshot: &Snapshot) -> Result<Self, BadSnapshot> {
        game.restore(&snapshot.game)?;
        Ok(Self {
            game,
            played: snapshot.played,
            slot: snapshot.slot,
            seats: snapshot.seats.clone(),
        })
    }

    /// Applies the next slot. The hash equals the slot's own unless this copy is out of step.
    pub fn follow(&mut self, slot: &JudgedSlot) -> StateHash {
        for judged in slot.events.iter().filter(|judged| judged.accepted) {
            let Event { seat, action } = &judged.event;
            // A copy that rejects what the servers took shows it in its hash.
            match action {
                Action::Input { payload, .. } => _ = self.game.input(*seat, payload),
                Action::Report { ranks } => _ = self.game.report(*seat, ranks),
                Action::Left | Action::Absent => self.game.leave(*seat),
                Action::Joined { seats } => {
                    for &team in seats.iter().skip(self.seats.len()) {
                        self.game.join(team);
                        self.seats.push(team);
                    }
                }
                Action::ReplacedBot => self.game.replace_bot(*seat),
                Action::Loaded | Action::BecameHost => {}
            }
        }
        if slot.phase != Phase::Loading {
            self.game.advance();
            self.played += 1;
        }
        self.slot = slot.slot;
        self.game.hash()
    }

    /// Returns the last slot that it has followed.
    pub fn slot(&self) -> Slot {
        self.slot
    }

    /// Returns a snapshot to start another copy from.
    pub fn snapshot(&self) -> Snapshot {
        let (game, hash) = (self.game.snapshot().into(), self.game.hash());
        Snapshot { slot: self.slot, played: self.played, seats: self.seats.clone(), game, hash }
    }

    /// Counts the slots of play so far.
    pub fn played(&self) -> u32 {
        self.played
    }

    /// Returns the game's state, if it is a `G`.
    pub fn game<G: Game>(&self) -> Option<&G> {
        (self.game.as_ref() as &dyn Any).downcast_ref()
    }
}
