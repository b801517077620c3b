use std::time::Duration;

use serde::Deserialize;

use super::AttributeKind::{List, Number, Text};
use super::reading::require;
use super::{Check, Declared, Party, Reading, Set};
use crate::draft::View;

/// All the players have the same value, or else no two have.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sameness<const IS_SAME: bool> {
    attribute: String,
}

impl<const IS_SAME: bool> Check for Sameness<IS_SAME> {
    fn validate(&self, declared: &[Declared]) -> Result<(), String> {
        require(declared, &self.attribute, &[Number, Text, List]).map(drop)
    }

    fn read(&self, party: &Party<'_>) -> Reading {
        party.numbers(&self.attribute)
    }

    fn shortfall(&self, view: View<'_>) -> f64 {
        let first = view.numbers().next();
        let is_wrong = |&(place, value): &(usize, f64)| match IS_SAME {
            true => Some(value) != first,
            false => view.numbers().take(place).any(|earlier| earlier == value),
        };
        view.numbers().enumerate().filter(is_wrong).count() as f64
    }

    fn is_hopeless(&self, view: View<'_>) -> bool {
        self.shortfall(view) > 0.0
    }

    fn keys(&self, reading: &Reading, _: Duration) -> Option<Set> {
        IS_SAME.then(|| reading.numbers.iter().take(1).map(|value| value.to_bits()).collect())
    }
}
