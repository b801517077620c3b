use muster_game::{BadSnapshot, Ending, Game, Rejected, Seat, Setup, StateHash, Team, Verdict};
use prost::Message;

use crate::{Base, Command, Hero, Vector, World};

const BASE_HEALTH: u32 = 500;
const BASE_DISTANCE: i32 = 2000;
/// Heroes spawn at most this far to either side of their base.
const SPAWN_SPREAD: i32 = 600;

/// One match of the reference game.
#[derive(Debug, Clone)]
pub struct Arena {
    seed: u64,
    length: u32,
    first_seats: usize,
    world: World,
}

impl Arena {
    pub const NAME: &str = "arena";

    pub fn new(setup: &Setup) -> Self {
        let teams = || (0..setup.teams).map(Team);
        let size = |team| setup.seats.iter().filter(|&&seat| seat == team).count() as u32;
        let health = BASE_HEALTH * (1 + teams().map(size).max().unwrap_or(0));
        let base = |team| Base { health, full_health: health, position: Some(base_position(team)) };
        let world = World { elapsed: 0, heroes: Vec::new(), bases: teams().map(base).collect() };
        let Setup { seed, length, .. } = *setup;
        let mut arena = Self { seed, length, first_seats: setup.seats.len(), world };
        setup.seats.iter().for_each(|&team| arena.join(team));
        arena
    }

    /// Makes a game for [`Registry::with`](muster_game::Registry::with).
    pub fn boxed(setup: &Setup) -> Box<dyn Game> {
        Box::new(Self::new(setup))
    }

    pub fn world(&self) -> &World {
        &self.world
    }
}

impl Base {
    pub fn at(&self) -> Vector {
        self.position.unwrap_or_default()
    }
}

/// Bases face each other in pairs, and further pairs stand on further lanes.
fn base_position(team: Team) -> Vector {
    let x = if team.0.is_multiple_of(2) { -BASE_DISTANCE } else { BASE_DISTANCE };
    Vector { x, y: [0, 1500, -1500, 3000, -3000][team.index() / 2 % 5] }
}

fn spawn_point(seed: u64, seat: Seat, team: Team) -> Vector {
    let lot = StateHash::EMPTY.with(&seat.0.to_le_bytes()).with(&seed.to_le_bytes()).0;
    let y = (lot % (2 * SPAWN_SPREAD as u64 + 1)) as i32 - SPAWN_SPREAD;
    base_position(team).after(Vector { x: 0, y })
}

impl Game for Arena {
    fn input(&mut self, seat: Seat, payload: &[u8]) -> Result<(), Rejected> {
        let order = Command::decode(payload).ok().and_then(|command| command.kind);
        self.world.obey(seat.index(), order.ok_or(Rejected)?)
    }

    fn join(&mut self, team: Team) {
        let seat = Seat(self.world.heroes.len() as u16);
        self.world.heroes.push(Hero::new(team.0.into(), spawn_point(self.seed, seat, team)));
    }

    fn leave(&mut self, seat: Seat) {
        if let Some(hero) = self.world.heroes.get_mut(seat.index()) {
            (hero.gone, hero.health) = (true, 0);
        }
    }

    fn advance(&mut self) {
        self.world.elapsed = self.world.elapsed.saturating_add(1);
        for (seat, hero) in Seat::all().zip(&mut self.world.heroes).filter(|(_, hero)| !hero.gone) {
            let team = Team(hero.team as u16);
            hero.rest(|| spawn_point(self.seed, seat, team));
        }
    }

    fn verdict(&self) -> Option<Verdict> {
        let bases = &self.world.bases;
        let ending = if bases.len() > 1 && bases.iter().filter(|base| base.health > 0).count() < 2 {
            Ending::Victory
        } else if self.world.elapsed >= self.length {
            Ending::TimeLimit
        } else {
            return None;
        };
        let mut scores: Vec<_> = bases.iter().map(|base| (base.health, 0)).collect();
        for hero in &self.world.heroes {
            scores[hero.team as usize].1 += u64::from(hero.kills);
        }
        Some(Verdict::by_score(ending, &scores))
    }

    fn statistics(&self) -> Vec<u8> {
        self.snapshot()
    }

    fn score(&self, seat: Seat) -> Option<f64> {
        self.world
            .heroes
            .get(seat.index())
            .map(|hero| f64::from(hero.kills) - f64::from(hero.deaths))
    }

    fn snapshot(&self) -> Vec<u8> {
        self.world.encode_to_vec()
    }

    /// The snapshot may be from before or after a player joined.
    fn restore(&mut self, snapshot: &[u8]) -> Result<(), BadSnapshot> {
        let world = World::decode(snapshot).map_err(|_| BadSnapshot)?;
        let teams = self.world.bases.len();
        let fits = world.bases.len() == teams
            && world.heroes.len() >= self.first_seats
            && world.heroes.iter().all(|hero| (hero.team as usize) < teams);
        fits.then(|| self.world = world).ok_or(BadSnapshot)
    }
}
