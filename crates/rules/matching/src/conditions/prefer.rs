use muster_types::Attribute;
use serde::Deserialize;

use super::AttributeKind::{Map, Number};
use super::reading::require;
use super::{Check, Declared, Party, Reading, Set, hash};

/// Orders the candidates for a match, and rules none out.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Prefer {
    attribute: String,
    first: Order,
    /// In a map, the value counts whose key the searching ticket has as its highest, or its lowest.
    #[serde(default)]
    key: Key,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Order {
    Lowest,
    Highest,
    Nearest,
    Farthest,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Key {
    #[default]
    Highest,
    Lowest,
}

impl Check for Prefer {
    fn validate(&self, declared: &[Declared]) -> Result<(), String> {
        require(declared, &self.attribute, &[Number, Map]).map(drop)
    }

    /// A reading has one set of keys, and the party's value for each. A number is a map with one key.
    fn read(&self, party: &Party<'_>) -> Reading {
        let mut values = std::collections::BTreeMap::<u64, Vec<f64>>::new();
        for value in party.values(&self.attribute) {
            match &*value {
                Attribute::Map(map) => {
                    map.iter()
                        .for_each(|(key, &own)| values.entry(hash(key)).or_default().push(own));
                }
                &Attribute::Number(own) => values.entry(0).or_default().push(own),
                _ => {}
            }
        }
        let merge = |own: &Vec<f64>| party.value.merge(own).or(super::PartyValue::Mean.merge(own));
        let numbers = values.values().filter_map(merge).collect();
        Reading { numbers, sets: [Set::from_iter(values.into_keys())].into(), other: None }
    }

    fn rank(&self, anchor: &Reading, candidate: &Reading) -> Option<f64> {
        let sign = if self.key == Key::Highest { 1.0 } else { -1.0 };
        let entries = anchor.sets[0].iter().zip(&anchor.numbers);
        let (key, own) =
            entries.max_by(|one, other| (sign * one.1).total_cmp(&(sign * other.1)))?;
        let Ok(place) = candidate.sets[0].binary_search(key) else { return Some(f64::MAX) };
        let theirs = candidate.numbers[place];
        Some(match self.first {
            Order::Lowest => theirs,
            Order::Highest => -theirs,
            Order::Nearest => (theirs - own).abs(),
            Order::Farthest => -(theirs - own).abs(),
        })
    }
}
