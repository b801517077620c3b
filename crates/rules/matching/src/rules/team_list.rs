//! A mode's teams: a number of like ones, or a list.

use std::time::Duration;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Limit;

#[derive(Debug, Clone, PartialEq)]
pub enum TeamList {
    /// This many teams have `team_size` players each.
    Alike(usize),
    Named(Vec<NamedTeam>),
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedTeam {
    pub name: String,
    /// A match has this many such teams.
    #[serde(default = "one")]
    pub count: usize,
    /// The default is `max`.
    #[serde(default)]
    pub min: Limit,
    pub max: Limit,
}

fn one() -> usize {
    1
}

impl NamedTeam {
    /// Gives its least and its greatest size in a match of this age.
    pub(crate) fn sizes(&self, age: Duration) -> (usize, usize) {
        let most = self.max.at(age).unwrap_or_default();
        (self.min.at(age).unwrap_or(most) as usize, most as usize)
    }

    pub(crate) fn largest(&self) -> usize {
        self.max.values().into_iter().flatten().fold(0.0, f64::max) as usize
    }
}

impl From<usize> for TeamList {
    fn from(count: usize) -> Self {
        Self::Alike(count)
    }
}

/// An untagged enum would hide what is wrong inside the list.
impl<'de> Deserialize<'de> for TeamList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NumberOrList)
    }
}

struct NumberOrList;

impl<'de> Visitor<'de> for NumberOrList {
    type Value = TeamList;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a number of teams, or a list of them")
    }

    fn visit_i64<E: Error>(self, count: i64) -> Result<TeamList, E> {
        count.try_into().map(TeamList::Alike).map_err(E::custom)
    }

    fn visit_u64<E: Error>(self, count: u64) -> Result<TeamList, E> {
        count.try_into().map(TeamList::Alike).map_err(E::custom)
    }

    /// A flag or a variable gives the number as text.
    fn visit_str<E: Error>(self, count: &str) -> Result<TeamList, E> {
        count.parse().map(TeamList::Alike).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, teams: A) -> Result<TeamList, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(teams)).map(TeamList::Named)
    }
}
