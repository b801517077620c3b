use muster_game::{BadSnapshot, Ending, Game, Rejected, Seat, Setup, Team, Verdict};
use prost::Message;

use crate::{Base, Command, Hero, Order, Vector, World};

pub(crate) const SPEED: u32 = 40;
pub(crate) const RANGE: u32 = 600;
/// Enough for a second of steps that the network delivers at once.
const MAX_STAMINA: u32 = 20 * SPEED;
const DAMAGE: u32 = 20;
const STRIKE_SLOTS: u32 = 10;
const RESPAWN_SLOTS: u32 = 60;
const HERO_HEALTH: u32 = 100;
const BASE_HEALTH: u32 = 1000;
const BASE_DISTANCE: i32 = 2000;

/// One match of the reference game.
#[derive(Debug, Clone)]
pub struct Arena {
    setup: Setup,
    world: World,
}

impl Arena {
    pub const NAME: &str = "arena";

    pub fn new(setup: &Setup) -> Self {
        let spawn = |(seat, &team)| spawn(setup.seed, seat, team);
        let heroes = Seat::all().zip(&setup.seats).map(spawn).collect();
        let bases = vec![Base { health: BASE_HEALTH }; setup.teams.into()];
        Self { setup: setup.clone(), world: World { elapsed: 0, heroes, bases } }
    }

    /// For [`Registry::with`](muster_game::Registry::with).
    pub fn boxed(setup: &Setup) -> Box<dyn Game> {
        Box::new(Self::new(setup))
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    pub fn team_of(&self, seat: Seat) -> Team {
        self.setup.seats[seat.index()]
    }

    /// Bases face each other in pairs, and further pairs stand on further lanes.
    pub fn base_position(team: Team) -> Vector {
        let x = if team.0.is_multiple_of(2) { -BASE_DISTANCE } else { BASE_DISTANCE };
        Vector { x, y: [0, 1500, -1500, 3000, -3000][team.index() / 2 % 5] }
    }

    fn walk(&mut self, seat: Seat, step: Vector) -> Result<(), Rejected> {
        let hero = &mut self.world.heroes[seat.index()];
        hero.stamina = hero.stamina.checked_sub(step.length()).ok_or(Rejected)?;
        hero.position = Some(hero.at().after(step));
        hero.facing = Some(step);
        Ok(())
    }

    fn attack_hero(&mut self, seat: Seat, target: Seat) -> Result<(), Rejected> {
        let victim = self.world.heroes.get(target.index()).filter(|hero| hero.is_alive());
        let position = victim.ok_or(Rejected)?.at();
        self.strike(seat, self.team_of(target), position)?;
        let victim = &mut self.world.heroes[target.index()];
        victim.health = victim.health.saturating_sub(DAMAGE);
        if !victim.is_alive() {
            victim.cooldown = RESPAWN_SLOTS;
            self.world.heroes[seat.index()].kills += 1;
        }
        Ok(())
    }

    fn attack_base(&mut self, seat: Seat, target: Team) -> Result<(), Rejected> {
        self.world.bases.get(target.index()).filter(|base| base.health > 0).ok_or(Rejected)?;
        self.strike(seat, target, Self::base_position(target))?;
        let base = &mut self.world.bases[target.index()];
        base.health = base.health.saturating_sub(DAMAGE);
        Ok(())
    }

    /// Spends the hero's strike, if it is ready and reaches an enemy.
    fn strike(&mut self, seat: Seat, target: Team, position: Vector) -> Result<(), Rejected> {
        let friendly = self.team_of(seat) == target;
        let hero = &mut self.world.heroes[seat.index()];
        if friendly || hero.cooldown > 0 || hero.at().to(position).length() > RANGE {
            return Err(Rejected);
        }
        hero.cooldown = STRIKE_SLOTS;
        Ok(())
    }
}

fn spawn(seed: u64, seat: Seat, team: Team) -> Hero {
    let lane = (seed.rotate_right(u32::from(seat.0) * 7) % 1201) as i32 - 600;
    let position = Arena::base_position(team).after(Vector { x: 0, y: lane });
    Hero { position: Some(position), health: HERO_HEALTH, stamina: MAX_STAMINA, ..Hero::default() }
}

impl Hero {
    pub fn at(&self) -> Vector {
        self.position.unwrap_or_default()
    }

    pub fn is_alive(&self) -> bool {
        self.health > 0
    }
}

impl Order {
    /// The bytes to send as an input.
    pub fn to_payload(self) -> Vec<u8> {
        Command { kind: Some(self) }.encode_to_vec()
    }
}

impl Game for Arena {
    fn input(&mut self, seat: Seat, payload: &[u8]) -> Result<(), Rejected> {
        let order = Command::decode(payload).ok().and_then(|command| command.kind);
        let index = |number: u32| u16::try_from(number).map_err(|_| Rejected);
        match order.filter(|_| self.world.heroes[seat.index()].is_alive()).ok_or(Rejected)? {
            Order::Step(step) => self.walk(seat, step),
            Order::AttackHero(target) => self.attack_hero(seat, Seat(index(target)?)),
            Order::AttackBase(target) => self.attack_base(seat, Team(index(target)?)),
        }
    }

    fn join(&mut self, team: Team) {
        let seat = Seat(self.setup.seats.len() as u16);
        self.setup.seats.push(team);
        self.world.heroes.push(spawn(self.setup.seed, seat, team));
    }

    fn leave(&mut self, seat: Seat) {
        let hero = &mut self.world.heroes[seat.index()];
        (hero.gone, hero.health) = (true, 0);
    }

    fn advance(&mut self) {
        self.world.elapsed += 1;
        for (seat, hero) in Seat::all().zip(&mut self.world.heroes).filter(|(_, hero)| !hero.gone) {
            hero.stamina = (hero.stamina + SPEED).min(MAX_STAMINA);
            hero.cooldown = hero.cooldown.saturating_sub(1);
            if !hero.is_alive() && hero.cooldown == 0 {
                let team = self.setup.seats[seat.index()];
                *hero = Hero { kills: hero.kills, ..spawn(self.setup.seed, seat, team) };
            }
        }
    }

    fn verdict(&self) -> Option<Verdict> {
        let bases = &self.world.bases;
        let ending = if bases.len() > 1 && bases.iter().filter(|base| base.health > 0).count() < 2 {
            Ending::Victory
        } else if self.world.elapsed >= self.setup.length {
            Ending::TimeLimit
        } else {
            return None;
        };
        let mut scores: Vec<_> = bases.iter().map(|base| (base.health, 0)).collect();
        for (team, hero) in self.setup.seats.iter().zip(&self.world.heroes) {
            scores[team.index()].1 += hero.kills;
        }
        Some(Verdict::by_score(ending, &scores))
    }

    fn statistics(&self) -> Vec<u8> {
        self.snapshot()
    }

    fn snapshot(&self) -> Vec<u8> {
        self.world.encode_to_vec()
    }

    fn restore(&mut self, snapshot: &[u8]) -> Result<(), BadSnapshot> {
        let world = World::decode(snapshot).map_err(|_| BadSnapshot)?;
        let shape = |world: &World| (world.heroes.len(), world.bases.len());
        if shape(&world) != shape(&self.world) {
            return Err(BadSnapshot);
        }
        self.world = world;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Walker, choose_command};

    const BLUE: Seat = Seat(0);
    const RED: Seat = Seat(1);

    fn duel() -> Arena {
        Arena::new(&Setup { seats: vec![Team(0), Team(1)], teams: 2, seed: 9, length: 2000 })
    }

    fn face_to_face() -> Arena {
        let mut arena = duel();
        arena.world.heroes[0].position = arena.world.heroes[1].position;
        arena
    }

    fn order(arena: &mut Arena, seat: Seat, order: Order) -> Result<(), Rejected> {
        arena.input(seat, &order.to_payload())
    }

    #[test]
    fn what_breaks_a_rule_is_rejected_and_changes_nothing() {
        let mut arena = duel();
        let before = arena.hash();
        for cheat in [
            Order::Step(Vector { x: 801, y: 0 }),
            Order::AttackHero(1),
            Order::AttackHero(0),
            Order::AttackHero(65_537),
            Order::AttackBase(0),
            Order::AttackBase(1),
            Order::AttackBase(2),
        ] {
            assert_eq!(order(&mut arena, BLUE, cheat), Err(Rejected), "{cheat:?}");
        }
        assert_eq!(arena.input(BLUE, b"\xff\xff"), Err(Rejected));
        assert_eq!(arena.hash(), before);
    }

    #[test]
    fn many_steps_in_a_slot_are_no_faster_than_the_speed_limit() {
        let mut arena = duel();
        for _ in 0..50 {
            while order(&mut arena, BLUE, Order::Step(Vector { x: 1, y: 0 })).is_ok() {}
            arena.advance();
        }
        let walked = arena.world.heroes[0].at().x + BASE_DISTANCE;
        assert_eq!(walked as u32, MAX_STAMINA + 49 * SPEED);
    }

    #[test]
    fn strikes_wait_for_the_cooldown_and_the_dead_return_at_their_base() {
        let mut arena = face_to_face();
        let mut slots = 0;
        while arena.world.heroes[1].is_alive() {
            _ = order(&mut arena, BLUE, Order::AttackHero(1));
            arena.advance();
            slots += 1;
        }
        assert_eq!((slots, arena.world.heroes[0].kills), (4 * STRIKE_SLOTS + 1, 1));
        assert_eq!(order(&mut arena, RED, Order::AttackHero(0)), Err(Rejected));
        (0..RESPAWN_SLOTS).for_each(|_| arena.advance());
        assert_eq!(arena.world.heroes[1], duel().world.heroes[1]);
    }

    #[test]
    fn a_bot_destroys_the_base_of_an_idle_opponent() {
        let mut arena = duel();
        arena.leave(RED);
        while arena.verdict().is_none() {
            let command = choose_command(&arena, BLUE, &Walker::of(&arena, BLUE));
            order(&mut arena, BLUE, command).unwrap();
            arena.advance();
        }
        assert_eq!(arena.verdict(), Some(Verdict { ending: Ending::Victory, ranks: vec![1, 2] }));
    }

    #[test]
    fn at_the_time_limit_equal_teams_tie() {
        let mut arena = duel();
        (0..2000).for_each(|_| arena.advance());
        assert_eq!(arena.verdict(), Some(Verdict { ending: Ending::TimeLimit, ranks: vec![1, 1] }));
    }

    #[test]
    fn a_snapshot_restores_the_state_of_the_same_match_only() {
        let (original, mut copy) = (face_to_face(), duel());
        assert_eq!(copy.restore(&World::default().encode_to_vec()), Err(BadSnapshot));
        copy.restore(&original.snapshot()).unwrap();
        assert_eq!(copy.hash(), original.hash());
    }
}
