use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// Something about a player that a mode's rules can read. Its numbers are finite.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number, a text, a list of texts or a map of numbers")]
pub enum Attribute {
    Number(f64),
    Text(String),
    List(BTreeSet<String>),
    Map(BTreeMap<String, f64>),
}

impl Eq for Attribute {}

impl Attribute {
    /// Larger numbers could overflow in a sum, and lose whole units.
    pub const LARGEST: f64 = 1e15;

    pub fn has_sane_numbers(&self) -> bool {
        let is_sane = |number: &f64| number.abs() <= Self::LARGEST;
        match self {
            Self::Number(number) => is_sane(number),
            Self::Map(map) => map.values().all(is_sane),
            Self::Text(_) | Self::List(_) => true,
        }
    }
}
