use std::time::Duration;

use serde::Deserialize;

use super::reading::{common, require};
use super::{AttributeKind, Check, Declared, Party, Reading, Set};
use crate::draft::View;
use crate::rules::{Limit, check_bounds};

/// Limits the number of values that all the players have.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Overlap {
    attribute: String,
    #[serde(default)]
    min: Limit,
    #[serde(default)]
    max: Limit,
}

impl Overlap {
    pub(super) fn some_value() -> Self {
        Self { attribute: String::new(), min: Limit::fixed(1.0), max: Limit::default() }
    }
}

impl Check for Overlap {
    fn validate(&self, declared: &[Declared]) -> Result<(), String> {
        require(declared, &self.attribute, AttributeKind::TEXTS)?;
        check_bounds(&self.min, &self.max)
    }

    fn limits(&self) -> Vec<&Limit> {
        vec![&self.min, &self.max]
    }

    fn read(&self, party: &Party<'_>) -> Reading {
        party.sets(&self.attribute)
    }

    fn shortfall(&self, view: View<'_>) -> f64 {
        common(view.sets()).map_or(0.0, |all| view.miss(&self.min, &self.max, all.len() as f64))
    }

    fn is_hopeless(&self, view: View<'_>) -> bool {
        common(view.sets()).is_some_and(|all| self.min.lack(view.age(), all.len() as f64) > 0.0)
    }

    fn keys(&self, reading: &Reading, age: Duration) -> Option<Set> {
        (self.min.at(age)? > 0.0).then(|| common(reading.sets.iter()))?
    }
}
