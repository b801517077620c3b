//! The made-up players of the store. All that is known of one follows from their number.

use muster_messages::backend::v1::{self as pb, player_ref};
use muster_rating::{Points, PoolRating, Season, Standing};
use muster_records::{Account, Candidate, Identity, IdentityKind, NewRating};
use muster_types::{PlayerId, PoolName};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

/// One player in this many has an account with a name. The others are guests.
const NAMED_ONE_IN: u64 = 5;

#[derive(Clone, Copy)]
pub(crate) struct Player(pub(crate) u64);

impl Player {
    /// Real ids are random, which scatters them over the indexes.
    pub(crate) fn id(self) -> PlayerId {
        PlayerId((self.0 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    pub(crate) fn reference(self) -> pb::PlayerRef {
        pb::PlayerRef { id: Some(player_ref::Id::PlayerId(self.id().to_string())) }
    }

    pub(crate) fn device_secret(self) -> String {
        format!("the device of player {}", self.0)
    }

    /// Makes a name such as `torvenka42`. Many players share each of its short parts.
    pub(crate) fn name(self) -> String {
        const PARTS: [&str; 24] = [
            "tor", "ven", "ka", "dark", "wolf", "mi", "ra", "zed", "lu", "nox", "fire", "el",
            "sha", "do", "king", "ix", "sto", "rm", "ace", "yu", "bel", "gri", "pro", "an",
        ];
        let (mut rest, mut name) = (self.0 as usize / NAMED_ONE_IN as usize, String::new());
        for _ in 0..3 {
            name += PARTS[rest % PARTS.len()];
            rest /= PARTS.len();
        }
        format!("{name}{rest:02}")
    }

    pub(crate) fn candidate(self) -> Candidate {
        let identity = if self.0.is_multiple_of(NAMED_ONE_IN) {
            Identity { kind: IdentityKind::Password, subject: self.name().into() }
        } else {
            let subject = Sha256::digest(self.device_secret()).to_vec();
            Identity { kind: IdentityKind::Guest, subject }
        };
        let account = Account { player: self.id(), password_hash: None };
        Candidate { identity, account, is_test: true }
    }

    pub(crate) fn rating(self) -> NewRating {
        let mut rng = ChaCha8Rng::seed_from_u64(self.0);
        let points = Points((0..3).map(|_| rng.random_range(0..1000)).sum());
        let mut rating = PoolRating::default();
        rating.progress.standing =
            Some(Standing { points, is_placed: true, ..Standing::at_start_of(Season::FIRST) });
        (self.id(), PoolName::from_static("default"), rating)
    }
}

/// Draws players at random, so that their rows are no likelier to be cached than any others.
pub(crate) struct Draw {
    pub(crate) players: u64,
    rng: ChaCha8Rng,
}

impl Draw {
    pub(crate) fn new(players: u64) -> Self {
        Self { players, rng: ChaCha8Rng::from_rng(&mut rand::rng()) }
    }

    pub(crate) fn several(&mut self, count: usize) -> Vec<Player> {
        let numbers = rand::seq::index::sample(&mut self.rng, self.players as usize, count);
        numbers.iter().map(|number| Player(number as u64)).collect()
    }

    pub(crate) fn named(&mut self) -> Player {
        Player(self.rng.random_range(0..self.players / NAMED_ONE_IN) * NAMED_ONE_IN)
    }

    pub(crate) fn guest(&mut self) -> Player {
        Player(self.named().0 + self.rng.random_range(1..NAMED_ONE_IN))
    }
}
