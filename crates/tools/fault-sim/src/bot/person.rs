//! What outlasts a bot's app: who it is, and how it behaves.

use std::collections::BTreeSet;

use muster_client_core::Datagrams;
use muster_messages::v1;
use muster_types::{MatchId, PlayerId, ServerName};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

/// The smaller mode comes first.
pub(crate) const HOSTED_MODES: [&str; 2] = ["1v1", "2v2"];
pub(crate) const DEDICATED_MODE: &str = "duel";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Mood {
    /// The player may lose their connection, kill their app, dodge, or walk out of a match.
    #[default]
    Whimsical,
    Steady,
    /// The player leaves as soon as they can, and stays away.
    Finished,
}

pub(crate) enum Told {
    /// A login has given this account, and the player's first login gave `first`.
    Account {
        first: PlayerId,
        given: PlayerId,
    },
    /// This code leads to a match, and the player gives it to all the others.
    Code(String),
    Match(MatchId),
    Result(v1::MatchResult),
}

pub(crate) struct Person {
    /// Failed assertions name the storm's seed.
    pub(crate) seed: u64,
    pub(crate) number: usize,
    pub(crate) rng: ChaCha8Rng,
    pub(crate) mood: Mood,
    pub(crate) datagrams: Datagrams,
    pub(crate) gateways: usize,
    pub(crate) servers: Vec<ServerName>,
    pub(crate) account: Option<PlayerId>,
    pub(crate) friends: BTreeSet<PlayerId>,
    /// The player has played a match to its end since they became steady.
    pub(crate) has_got_through: bool,
    pub(crate) told: Vec<Told>,
    pub(crate) match_code: Option<String>,
    pub(crate) seen: Seen,
}

/// This counts what a player has had, to show that a storm has tried it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Seen {
    pub(crate) messages: u64,
    pub(crate) watched_slots: u64,
    pub(crate) rematches: u64,
}

impl Person {
    pub(crate) fn has_whim(&mut self, chance: f64) -> bool {
        self.mood == Mood::Whimsical && self.rng.random_bool(chance)
    }
}
