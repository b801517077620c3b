use muster_game::{Seat, Team};

use crate::rules::{RANGE, SPEED};
use crate::{Arena, Order, Vector, Walker};

/// A bot fights the heroes within this distance, and otherwise goes for a base.
const SIGHT: u32 = 2 * RANGE;
/// It comes closer than it must, because the target moves while the strike is on its way.
const REACH: u32 = RANGE - 4 * SPEED;

/// What a simple bot does in this slot, given the confirmed arena and its own predicted hero.
pub fn choose_command(arena: &Arena, seat: Seat, me: &Walker) -> Order {
    let (world, team) = (arena.world(), arena.team_of(seat));
    let heroes = Seat::all()
        .zip(&world.heroes)
        .filter(|&(other, hero)| arena.team_of(other) != team && hero.is_alive())
        .map(|(other, hero)| (me.position.to(hero.at()), Order::AttackHero(other.0.into())))
        .filter(|(way, _)| way.length() <= SIGHT);
    let bases = (0..=u16::MAX)
        .map(Team)
        .zip(&world.bases)
        .filter(|&(other, base)| other != team && base.health > 0)
        .map(|(other, _)| {
            (me.position.to(Arena::base_position(other)), Order::AttackBase(other.0.into()))
        });
    match nearest(heroes).or_else(|| nearest(bases)) {
        Some((way, _)) if way.length() > REACH => Order::Step(way.shortened(SPEED)),
        Some((_, attack)) if me.can_strike => attack,
        Some((way, _)) => Order::Step(Vector { x: -way.y, y: way.x }.shortened(SPEED / 2)),
        None => Order::Step(Vector::default()),
    }
}

fn nearest(targets: impl Iterator<Item = (Vector, Order)>) -> Option<(Vector, Order)> {
    targets.min_by_key(|(way, _)| way.length())
}
