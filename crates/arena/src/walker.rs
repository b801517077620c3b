use muster_game::{Predict, Seat};

use crate::{Arena, Order, Vector};

/// What a client predicts: where its own hero is, and whether it has just struck.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Walker {
    pub position: Vector,
    pub alive: bool,
    pub can_strike: bool,
}

impl Walker {
    /// The confirmed state of this seat's hero.
    pub fn of(arena: &Arena, seat: Seat) -> Self {
        let hero = &arena.world().heroes[seat.index()];
        Self { position: hero.at(), alive: hero.is_alive(), can_strike: hero.cooldown == 0 }
    }
}

impl Predict for Walker {
    type Input = Order;

    fn predict(&mut self, order: &Order) {
        match order {
            Order::Step(step) if self.alive => self.position = self.position.after(*step),
            Order::Step(_) => {}
            Order::AttackHero(_) | Order::AttackBase(_) => self.can_strike = false,
        }
    }
}
